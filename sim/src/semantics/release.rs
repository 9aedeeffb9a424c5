//! The table of releases. No version is compared anywhere else.

use std::sync::LazyLock;

use super::{Dialect, Quirk, Quirks, Requirement, Semantics, Version};
use super::{Feature, Features};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    Terraform,
    OpenTofu,
}

/// A run of versions that plan alike.
#[derive(Debug, PartialEq)]
pub struct Release {
    pub product: Product,
    pub first: Version,
    pub last: Version,
    /// The version whose binary confirmed it. With none, it rests on source alone.
    pub measured: Option<Version>,
    pub features: Features,
    /// Whether its planning time goes by the number of chains of `depends_on` between module calls.
    pub walks_each_module_chain: bool,
    quirks: Quirks,
    dialect: Dialect,
}

/// What changes from the row before.
struct Row {
    span: (Version, Version),
    measured: Option<Version>,
    gains: &'static [Quirk],
    loses: &'static [Quirk],
    /// Features that come or go.
    toggles: &'static [Feature],
    dialect: Option<Dialect>,
}

const fn measured(first: Version, last: Version) -> Row {
    Row {
        span: (first, last),
        measured: Some(last),
        gains: &[],
        loses: &[],
        toggles: &[],
        dialect: None,
    }
}

const fn from_source(first: Version, last: Version) -> Row {
    Row { measured: None, ..measured(first, last) }
}

#[rustfmt::skip]
const TERRAFORM: &[Row] = {
    use {Feature::*, Quirk::*, Version as V};
    &[
        Row {
            gains: &[
                ReferenceCollapses, CallCollapses, UnknownHaltsString, OutputCollapses,
                CountRejectsPartialLength, NoRefinements, NoShortCircuit, DataReadInRefresh,
                RefreshOmitsNewInstances, DataDependsOnAlwaysDefers, TargetTakesWholeResources,
                DestroyTargetByInstance, DataNotReadInPlan, TargetedApplySkipsChanges,
                TargetedApplyNeedsChangedTarget, TargetedApplyStopsAtUnchanged,
                TargetedApplyByInstance, UntakenArmFails,
            ],
            toggles: &[ListAndMap],
            dialect: Some(Dialect::Interpolation),
            ..measured(V(0, 8, 0), V(0, 9, 4))
        },
        Row {
            gains: &[
                ConditionalRejectsUnknownArm, InterpolationResultCollapses, BracketedSplatShrinks,
            ],
            loses: &[ReferenceCollapses],
            ..measured(V(0, 9, 5), V(0, 9, 5))
        },
        Row {
            gains: &[DeferredDataInstanceMissing, FirstRefreshOmitsResources],
            loses: &[ConditionalRejectsUnknownArm, RefreshOmitsNewInstances],
            toggles: &[BareSplats],
            measured: Some(V(0, 9, 6)),
            ..measured(V(0, 9, 6), V(0, 10, 2))
        },
        Row {
            gains: &[LocalCollapses, SplatSkipsUnknownMaps],
            toggles: &[Locals],
            measured: Some(V(0, 11, 14)),
            ..measured(V(0, 10, 3), V(0, 11, 15))
        },
        Row {
            gains: &[
                MergeCollapses, ContainsGuessesTrue, LookupCollapses, MapFunctionCollapses,
                SetUnknownsAreDistinct, FlattenTrustsUntyped, FormatlistTrustsUntyped,
                SplatWrapsUnknown, TryChecksReferences, TryResultCollapses, SetIterationGuesses,
                RefreshKeepsSurplusInstances, DataKeepsStaleRead, DataWaitsForNamedInstance,
                IgnoreChangesNeedsOldKey, MapArgumentCollapses,
            ],
            loses: &[
                CallCollapses, UnknownHaltsString, InterpolationResultCollapses,
                BracketedSplatShrinks, OutputCollapses, LocalCollapses, CountRejectsPartialLength,
                DeferredDataInstanceMissing, SplatSkipsUnknownMaps, TargetedApplyByInstance,
                UntakenArmFails, FirstRefreshOmitsResources,
            ],
            toggles: &[Expressions],
            dialect: Some(Dialect::LooseProviders),
            ..measured(V(0, 12, 0), V(0, 12, 31))
        },
        Row {
            gains: &[
                DeferredDataInstanceMissing, DataDependsOnTransitive, DataDependsOnInstanceIgnored,
                DataWaitsForSiblingModules, ModuleDependsOnInstanceIgnored, NoImpliedModuleMove,
                TargetDeletesOtherModules,
            ],
            loses: &[
                MergeCollapses, ContainsGuessesTrue, DataKeepsStaleRead, DataWaitsForNamedInstance,
                DataDependsOnAlwaysDefers, DestroyTargetByInstance, DataNotReadInPlan,
                MapArgumentCollapses,
            ],
            toggles: &[ModuleRepetition],
            dialect: Some(Dialect::PlainArms),
            ..measured(V(0, 13, 0), V(0, 13, 7))
        },
        Row {
            gains: &[DataReferenceDefers],
            loses: &[
                LookupCollapses, SetUnknownsAreDistinct, DataReadInRefresh,
                RefreshKeepsSurplusInstances, DeferredDataInstanceMissing,
                DataDependsOnInstanceIgnored, IgnoreChangesNeedsOldKey,
            ],
            ..from_source(V(0, 14, 0), V(0, 14, 0))
        },
        Row { gains: &[IgnoreChangesSkipsUnknownMap], ..from_source(V(0, 14, 1), V(0, 14, 11)) },
        Row {
            loses: &[MapFunctionCollapses, DataWaitsForSiblingModules],
            toggles: &[ListAndMap],
            ..from_source(V(0, 15, 0), V(1, 0, 0))
        },
        Row { loses: &[FlattenTrustsUntyped], ..from_source(V(1, 0, 1), V(1, 0, 4)) },
        Row { loses: &[FormatlistTrustsUntyped], ..from_source(V(1, 0, 5), V(1, 0, 11)) },
        Row {
            loses: &[SplatWrapsUnknown, DataDependsOnTransitive],
            toggles: &[Moved],
            ..from_source(V(1, 1, 0), V(1, 1, 9))
        },
        Row {
            gains: &[
                DataConditionsWidenWait, ReplaceTriggerNeedsInstance, CreateFirstNotStored,
                CreateFirstNeedsChangedDependant, CreateFirstSkipsReplacements,
                StoredDependenciesMerged, DeletionStillCreatesFirst,
            ],
            toggles: &[Triggers],
            ..from_source(V(1, 2, 0), V(1, 2, 9))
        },
        Row { measured: Some(V(1, 3, 9)), toggles: &[Optional], ..measured(V(1, 3, 0), V(1, 3, 10)) },
        Row {
            gains: &[TerraformDataOutput],
            toggles: &[TerraformData, Import],
            ..measured(V(1, 4, 0), V(1, 5, 7))
        },
        Row {
            loses: &[
                TryChecksReferences, NoRefinements, ModuleDependsOnInstanceIgnored,
                TargetedApplyStopsAtUnchanged,
            ],
            toggles: &[Removed],
            ..measured(V(1, 6, 0), V(1, 7, 5))
        },
        Row {
            gains: &[IssensitiveGuessesFalse],
            toggles: &[Issensitive],
            ..measured(V(1, 8, 0), V(1, 9, 8))
        },
        Row {
            gains: &[ForgettingOrderedAsDeletion],
            loses: &[
                IssensitiveGuessesFalse, TargetedApplyNeedsChangedTarget,
                CreateFirstNeedsChangedDependant,
            ],
            toggles: &[Ephemeral],
            measured: Some(V(1, 11, 2)),
            dialect: Some(Dialect::Current),
            ..measured(V(1, 10, 0), V(1, 11, 4))
        },
        Row { loses: &[NoShortCircuit], ..measured(V(1, 12, 0), V(1, 15, 5)) },
    ]
};

/// Terraform 1.7.5 plans a chain of modules quickly, and the row after it was measured to be slow.
const SLOW_MODULE_CHAINS: Version = Version(1, 8, 0);

/// OpenTofu's first row changes this Terraform version's.
const FORK: Version = Version(1, 5, 7);

#[rustfmt::skip]
const OPENTOFU: &[Row] = {
    use {Feature::*, Quirk::*, Version as V};
    &[
        Row {
            loses: &[TryChecksReferences, NoRefinements, TargetedApplyStopsAtUnchanged],
            ..from_source(V(1, 6, 0), V(1, 6, 3))
        },
        Row {
            gains: &[IssensitiveGuessesFalse],
            toggles: &[Removed, Issensitive],
            ..from_source(V(1, 7, 0), V(1, 9, 4))
        },
        Row {
            loses: &[NoShortCircuit, CreateFirstSkipsReplacements],
            ..from_source(V(1, 10, 0), V(1, 10, 9))
        },
        Row {
            loses: &[IssensitiveGuessesFalse, NoImpliedModuleMove],
            toggles: &[Ephemeral],
            dialect: Some(Dialect::Current),
            ..measured(V(1, 11, 0), V(1, 11, 5))
        },
    ]
};

static RELEASES: LazyLock<Vec<Release>> = LazyLock::new(|| {
    let mut releases: Vec<Release> = Vec::new();
    for row in TERRAFORM {
        releases.push(row.after(releases.last(), Product::Terraform));
    }
    let mut before = releases.iter().position(|release| release.last == FORK);
    for row in OPENTOFU {
        releases.push(row.after(before.map(|at| &releases[at]), Product::OpenTofu));
        before = Some(releases.len() - 1);
    }
    releases
});

impl Row {
    fn after(&self, before: Option<&Release>, product: Product) -> Release {
        let (quirks, features, dialect) =
            before.map(|it| (it.quirks, it.features, it.dialect)).unwrap_or_default();
        let kept = quirks.iter().filter(|quirk| !self.loses.contains(quirk));
        Release {
            product,
            first: self.span.0,
            last: self.span.1,
            measured: self.measured,
            walks_each_module_chain: product == Product::Terraform
                && self.span.0 >= SLOW_MODULE_CHAINS,
            features: Features(self.toggles.iter().fold(features.0, |all, &f| all ^ 1 << f as u16)),
            quirks: kept.chain(self.gains.iter().copied()).collect(),
            dialect: self.dialect.unwrap_or(dialect),
        }
    }
}

impl Release {
    /// Terraform's from the oldest, then OpenTofu's.
    pub fn all() -> &'static [Release] {
        &RELEASES
    }

    pub fn oldest() -> &'static Release {
        &RELEASES[0]
    }

    pub fn newest(product: Product) -> &'static Release {
        match product {
            Product::Terraform => &RELEASES[TERRAFORM.len() - 1],
            Product::OpenTofu => &RELEASES[RELEASES.len() - 1],
        }
    }

    /// The row for a version, and a notice if it is a stretch.
    pub(super) fn find(product: Product, text: &str) -> Option<(&'static Release, Option<String>)> {
        let (version, written) = Version::parse(text).filter(|(_, written)| *written > 1)?;
        let end = if written == 2 { Version(version.0, version.1, u32::MAX) } else { version };
        let release = RELEASES.iter().rfind(|it| it.product == product && it.first <= end)?;
        let notice = if version > Release::newest(product).last {
            Some(format!(
                "{text} is newer than any release modelled, so it runs as {}",
                release.name()
            ))
        } else {
            let unconfirmed =
                format!("no real binary has confirmed the model of {}", release.span());
            release.measured.is_none().then_some(unconfirmed)
        };
        Some((release, notice))
    }

    pub fn semantics(&self) -> Semantics {
        Semantics { quirks: self.quirks, dialect: self.dialect, bug: None }
    }

    /// The version that stands for it, as `--semantics` takes it.
    pub fn name(&self) -> String {
        format!("{}{}", self.prefix(), self.measured.unwrap_or(self.last))
    }

    /// Its first and last versions.
    pub fn span(&self) -> String {
        Release::describe([self])
    }

    /// The Terraform release that OpenTofu's first row starts from.
    pub fn forked_from(&self) -> Option<&'static Release> {
        let is_first = self.product == Product::OpenTofu && self.first == OPENTOFU[0].span.0;
        RELEASES.iter().find(|release| is_first && release.last == FORK)
    }

    pub fn is_stable(&self) -> bool {
        self.last >= Version(1, 0, 0)
    }

    /// The newest row of a product stands for all later versions too.
    pub fn is_admitted_by(&self, requirement: &Requirement) -> bool {
        let next = RELEASES.iter().find(|it| it.product == self.product && it.first > self.first);
        requirement.admits_any(self.first, next.map_or(Version(u32::MAX, 0, 0), |it| it.first))
    }

    /// Rows in table order as ranges, such as `0.12.0 to 1.5.7, tofu-1.6.0 to 1.11.5`.
    pub fn describe<'a>(releases: impl IntoIterator<Item = &'a Release>) -> String {
        let position = |release: &Release| RELEASES.iter().position(|it| it == release);
        let releases: Vec<_> = releases.into_iter().collect();
        let adjacent = |a: &&Release, b: &&Release| {
            a.product == b.product && position(a).map(|at| at + 1) == position(b)
        };
        let range = |run: &[&Release]| match (run[0].first, run[run.len() - 1].last) {
            (first, last) if first == last => run[0].name(),
            (first, last) => format!("{}{first} to {last}", run[0].prefix()),
        };
        releases.chunk_by(adjacent).map(range).collect::<Vec<_>>().join(", ")
    }

    fn prefix(&self) -> &'static str {
        if self.product == Product::OpenTofu { "tofu-" } else { "" }
    }
}
