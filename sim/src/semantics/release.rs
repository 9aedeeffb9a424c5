//! The table of releases, with the quirks, features and dialect of each. No other code compares
//! Terraform versions.

use std::sync::LazyLock;

use super::{Dialect, Quirk, Quirks, Requirement, Semantics, Version};
use super::{Feature, Features};

/// The program that a release is of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// HashiCorp's Terraform.
    Terraform,
    /// OpenTofu, the fork of Terraform 1.5.
    OpenTofu,
}

/// A range of versions that plan in the same way.
#[derive(Debug, PartialEq)]
pub struct Release {
    /// The program that the versions are of.
    pub product: Product,
    /// The first version in the range.
    pub first: Version,
    /// The last version in the range.
    pub last: Version,
    /// The version whose real binary confirmed the model. `None` if the model is based only on
    /// reading the source code.
    pub measured: Option<Version>,
    /// The language features that the release supports.
    pub features: Features,
    /// Whether its planning time grows with the number of `depends_on` chains between module calls.
    pub walks_each_module_chain: bool,
    quirks: Quirks,
    dialect: Dialect,
}

/// One release in a table, as its differences from the row before.
struct ReleaseRow {
    first: Version,
    last: Version,
    measured: Option<Version>,
    gains: &'static [Quirk],
    loses: &'static [Quirk],
    /// The features that this release adds or removes.
    toggles: &'static [Feature],
    dialect: Option<Dialect>,
}

const fn measured(first: Version, last: Version) -> ReleaseRow {
    ReleaseRow {
        first,
        last,
        measured: Some(last),
        gains: &[],
        loses: &[],
        toggles: &[],
        dialect: None,
    }
}

const fn from_source(first: Version, last: Version) -> ReleaseRow {
    ReleaseRow { measured: None, ..measured(first, last) }
}

#[rustfmt::skip]
const TERRAFORM: &[ReleaseRow] = {
    use {Feature::*, Quirk::*, Version as V};
    &[
        ReleaseRow {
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
        ReleaseRow {
            gains: &[
                ConditionalRejectsUnknownArm, InterpolationResultCollapses, BracketedSplatShrinks,
            ],
            loses: &[ReferenceCollapses],
            ..measured(V(0, 9, 5), V(0, 9, 5))
        },
        ReleaseRow {
            gains: &[DeferredDataInstanceMissing, FirstRefreshOmitsResources],
            loses: &[ConditionalRejectsUnknownArm, RefreshOmitsNewInstances],
            toggles: &[BareSplats],
            measured: Some(V(0, 9, 6)),
            ..measured(V(0, 9, 6), V(0, 10, 2))
        },
        ReleaseRow {
            gains: &[LocalCollapses, SplatSkipsUnknownMaps],
            toggles: &[Locals],
            measured: Some(V(0, 11, 14)),
            ..measured(V(0, 10, 3), V(0, 11, 15))
        },
        ReleaseRow {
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
        ReleaseRow {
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
        ReleaseRow {
            gains: &[DataReferenceDefers],
            loses: &[
                LookupCollapses, SetUnknownsAreDistinct, DataReadInRefresh,
                RefreshKeepsSurplusInstances, DeferredDataInstanceMissing,
                DataDependsOnInstanceIgnored, IgnoreChangesNeedsOldKey,
            ],
            ..from_source(V(0, 14, 0), V(0, 14, 0))
        },
        ReleaseRow { gains: &[IgnoreChangesSkipsUnknownMap], ..from_source(V(0, 14, 1), V(0, 14, 11)) },
        ReleaseRow {
            loses: &[MapFunctionCollapses, DataWaitsForSiblingModules],
            toggles: &[ListAndMap],
            ..from_source(V(0, 15, 0), V(1, 0, 0))
        },
        ReleaseRow { loses: &[FlattenTrustsUntyped], ..from_source(V(1, 0, 1), V(1, 0, 4)) },
        ReleaseRow { loses: &[FormatlistTrustsUntyped], ..from_source(V(1, 0, 5), V(1, 0, 11)) },
        ReleaseRow {
            loses: &[SplatWrapsUnknown, DataDependsOnTransitive],
            toggles: &[Moved],
            ..from_source(V(1, 1, 0), V(1, 1, 9))
        },
        ReleaseRow {
            gains: &[
                DataConditionsWidenWait, ReplaceTriggerNeedsInstance, CreateFirstNotStored,
                CreateFirstNeedsChangedDependant, CreateFirstSkipsReplacements,
                StoredDependenciesMerged, DeletionStillCreatesFirst,
            ],
            toggles: &[Triggers],
            ..from_source(V(1, 2, 0), V(1, 2, 9))
        },
        ReleaseRow { measured: Some(V(1, 3, 9)), toggles: &[Optional], ..measured(V(1, 3, 0), V(1, 3, 10)) },
        ReleaseRow {
            gains: &[TerraformDataOutput],
            toggles: &[TerraformData, Import],
            ..measured(V(1, 4, 0), V(1, 5, 7))
        },
        ReleaseRow {
            loses: &[
                TryChecksReferences, NoRefinements, ModuleDependsOnInstanceIgnored,
                TargetedApplyStopsAtUnchanged,
            ],
            toggles: &[Removed],
            ..measured(V(1, 6, 0), V(1, 7, 5))
        },
        ReleaseRow {
            gains: &[IssensitiveGuessesFalse],
            toggles: &[Issensitive],
            ..measured(V(1, 8, 0), V(1, 9, 8))
        },
        ReleaseRow {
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
        ReleaseRow { loses: &[NoShortCircuit], ..measured(V(1, 12, 0), V(1, 15, 5)) },
    ]
};

/// The first version whose planning time grows with the number of `depends_on` chains between
/// module calls. Terraform 1.7.5 was measured to be fast, and the release that starts at 1.8.0 to
/// be slow.
const SLOW_MODULE_CHAINS: Version = Version(1, 8, 0);

/// The Terraform version that OpenTofu's first row is relative to.
const FORK: Version = Version(1, 5, 7);

#[rustfmt::skip]
const OPENTOFU: &[ReleaseRow] = {
    use {Feature::*, Quirk::*, Version as V};
    &[
        ReleaseRow {
            loses: &[TryChecksReferences, NoRefinements, TargetedApplyStopsAtUnchanged],
            ..from_source(V(1, 6, 0), V(1, 6, 3))
        },
        ReleaseRow {
            gains: &[IssensitiveGuessesFalse],
            toggles: &[Removed, Issensitive],
            ..from_source(V(1, 7, 0), V(1, 9, 4))
        },
        ReleaseRow {
            loses: &[NoShortCircuit, CreateFirstSkipsReplacements],
            ..from_source(V(1, 10, 0), V(1, 10, 9))
        },
        ReleaseRow {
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

impl ReleaseRow {
    /// Builds the release by applying this row's differences to the release `before` it.
    fn after(&self, before: Option<&Release>, product: Product) -> Release {
        let (quirks, features, dialect) =
            before.map(|it| (it.quirks, it.features, it.dialect)).unwrap_or_default();
        let kept = quirks.iter().filter(|quirk| !self.loses.contains(quirk));
        Release {
            product,
            first: self.first,
            last: self.last,
            measured: self.measured,
            walks_each_module_chain: product == Product::Terraform
                && self.first >= SLOW_MODULE_CHAINS,
            features: Features(self.toggles.iter().fold(features.0, |all, &f| all ^ 1 << f as u16)),
            quirks: kept.chain(self.gains.iter().copied()).collect(),
            dialect: self.dialect.unwrap_or(dialect),
        }
    }
}

impl Release {
    /// Returns Terraform's releases from the oldest, and then OpenTofu's.
    pub fn all() -> &'static [Release] {
        &RELEASES
    }

    /// Returns the oldest release of Terraform that is modelled.
    pub fn oldest() -> &'static Release {
        &RELEASES[0]
    }

    /// Returns the newest release of `product` that is modelled.
    pub fn newest(product: Product) -> &'static Release {
        match product {
            Product::Terraform => &RELEASES[TERRAFORM.len() - 1],
            Product::OpenTofu => &RELEASES[RELEASES.len() - 1],
        }
    }

    /// Returns the release for a version, and a notice if the version is newer than the table or
    /// the release is unconfirmed.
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

    /// Returns the release's quirks and dialect.
    pub fn semantics(&self) -> Semantics {
        Semantics { quirks: self.quirks, dialect: self.dialect, bug: None }
    }

    /// Returns the version that represents the release, in the form that `--semantics` accepts.
    pub fn name(&self) -> String {
        format!("{}{}", self.prefix(), self.measured.unwrap_or(self.last))
    }

    /// Returns the range of versions as text, such as `1.4.0 to 1.5.7`.
    pub fn span(&self) -> String {
        Release::describe([self])
    }

    /// For OpenTofu's first release, returns the Terraform release that it was forked from.
    pub fn forked_from(&self) -> Option<&'static Release> {
        let is_first = self.product == Product::OpenTofu && self.first == OPENTOFU[0].first;
        RELEASES.iter().find(|release| is_first && release.last == FORK)
    }

    /// Whether the release includes version 1.0 or a later one.
    pub fn is_stable(&self) -> bool {
        self.last >= Version(1, 0, 0)
    }

    /// Whether `requirement` allows some version of the release. The newest release of a product
    /// also covers all later versions.
    pub fn is_admitted_by(&self, requirement: &Requirement) -> bool {
        let next = RELEASES.iter().find(|it| it.product == self.product && it.first > self.first);
        requirement.admits_any(self.first, next.map_or(Version(u32::MAX, 0, 0), |it| it.first))
    }

    /// Formats releases, given in table order, as ranges such as
    /// `0.12.0 to 1.5.7, tofu-1.6.0 to 1.11.5`.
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
