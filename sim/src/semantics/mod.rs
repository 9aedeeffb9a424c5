//! How releases of Terraform and OpenTofu differ. A [`Semantics`] is a set of [`Quirk`]s and a
//! [`Dialect`], and each [`Release`] has one.

mod bug;
mod consulted;
mod feature;
mod quirk;
mod quirks;
mod release;
mod version;

pub use bug::Bug;
use consulted::DialectRule;
pub(crate) use consulted::without_recording_quirks;
pub use consulted::{Consulted, SemanticsCache};
pub use feature::{Feature, Features};
pub use quirk::Quirk;
pub use quirks::Quirks;
pub use release::{Product, Release};
pub use version::{Requirement, Version};

/// The rules of a release that change what a configuration means. Unlike quirks, which only limit
/// what a plan knows, they also apply in hindsight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// Up to 0.11: `["${list}"]` is flattened, `"${5 / 2}"` is 2, and `1 == "1"` is true.
    Interpolation,
    /// 0.12: today's language, with providers that see no difference between null and empty.
    LooseProviders,
    /// 0.13 to 1.9: a conditional is sensitive only through the arm that it takes.
    PlainArms,
    /// From Terraform 1.10 and OpenTofu 1.11: a conditional is sensitive if either arm is.
    #[default]
    Current,
}

impl Dialect {
    /// How many dialects there are, for tables that are indexed by one.
    pub const COUNT: usize = Dialect::Current as usize + 1;

    /// Whether providers distinguish null from empty, as they do from 0.13.
    pub fn distinguishes_null_from_empty(self) -> bool {
        matches!(self, Dialect::PlainArms | Dialect::Current)
    }
}

/// The rules by which to plan: a set of quirks and a dialect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Semantics {
    /// The ways in which plans know less than they could.
    pub quirks: Quirks,
    /// The rules that decide what the code means.
    pub dialect: Dialect,
    bug: Option<Bug>,
}

impl Semantics {
    /// An ideal planner: the current dialect with no quirks.
    pub const FIXED: Semantics =
        Semantics { quirks: Quirks::NONE, dialect: Dialect::Current, bug: None };

    /// Whether `quirk` is on. This records the quirk as [`Consulted`].
    #[inline]
    pub fn has(self, quirk: Quirk) -> bool {
        self.quirks.has(quirk)
    }

    pub(crate) fn is_oldest_dialect(self) -> bool {
        self.follows(DialectRule::IsOldest)
    }

    pub(crate) fn distinguishes_null_from_empty(self) -> bool {
        self.follows(DialectRule::HasNewProviders)
    }

    /// Whether a conditional is sensitive through the arm that it does not take.
    pub(crate) fn spreads_sensitivity(self) -> bool {
        self.follows(DialectRule::SpreadsSensitivity)
    }

    fn follows(self, rule: DialectRule) -> bool {
        consulted::note(rule as u32);
        rule.is_on_in(self.dialect)
    }

    /// Returns the semantics with its quirks replaced.
    #[must_use]
    pub fn with_quirks(self, quirks: Quirks) -> Semantics {
        Semantics { quirks, ..self }
    }

    /// Returns the semantics with a seeded bug switched on.
    #[cfg(feature = "seeded-bugs")]
    #[must_use]
    pub fn with_bug(self, bug: Bug) -> Semantics {
        Semantics { bug: Some(bug), ..self }
    }

    #[inline]
    pub(crate) fn has_bug(self, bug: Bug) -> bool {
        cfg!(feature = "seeded-bugs") && self.bug == Some(bug)
    }
}

/// A semantics under the name that a user gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedSemantics {
    /// The name, such as `latest` or `1.5`.
    pub name: String,
    /// The semantics that the name selects.
    pub semantics: Semantics,
    /// The release that the name selects. `None` for `fixed`.
    pub release: Option<&'static Release>,
    /// A note for the user if the version is newer than any that is modelled, or if no real binary
    /// has confirmed the model.
    pub notice: Option<String>,
}

/// The error for a name that selects no semantics.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not a semantics: use `old`, `latest`, `fixed`, `all`, or a release such as `1.5` or \
     `tofu-1.11.5`"
)]
pub struct UnknownSemantics(String);

impl NamedSemantics {
    /// Returns `fixed`, which has no quirks.
    pub fn fixed() -> NamedSemantics {
        NamedSemantics {
            name: "fixed".into(),
            semantics: Semantics::FIXED,
            release: None,
            notice: None,
        }
    }

    /// Returns `old`, the oldest release that is modelled.
    pub fn old() -> NamedSemantics {
        NamedSemantics { name: "old".into(), ..NamedSemantics::of(Release::oldest()) }
    }

    /// Returns `latest`, the newest release of Terraform that is modelled.
    pub fn latest() -> NamedSemantics {
        NamedSemantics {
            name: "latest".into(),
            ..NamedSemantics::of(Release::newest(Product::Terraform))
        }
    }

    /// Returns the semantics of `release`, under the release's name.
    pub fn of(release: &'static Release) -> NamedSemantics {
        let (name, semantics) = (release.name(), release.semantics());
        NamedSemantics { name, semantics, release: Some(release), notice: None }
    }

    /// Parses one name. `1.5` means the last release of 1.5.
    pub fn parse(name: &str) -> Result<NamedSemantics, UnknownSemantics> {
        let (product, version) = match name {
            "old" => return Ok(NamedSemantics::old()),
            "latest" => return Ok(NamedSemantics::latest()),
            "fixed" => return Ok(NamedSemantics::fixed()),
            "tofu" => {
                return Ok(NamedSemantics {
                    name: name.into(),
                    ..NamedSemantics::of(Release::newest(Product::OpenTofu))
                });
            }
            _ => match name.strip_prefix("tofu-") {
                Some(version) => (Product::OpenTofu, version),
                None => (Product::Terraform, name),
            },
        };
        let (release, notice) =
            Release::find(product, version).ok_or_else(|| UnknownSemantics(name.into()))?;
        Ok(NamedSemantics { name: name.into(), notice, ..NamedSemantics::of(release) })
    }

    /// Parses a comma-separated list of names, in which `all` means every release and `fixed`.
    pub fn parse_list(list: &str) -> Result<Vec<NamedSemantics>, UnknownSemantics> {
        let mut all: Vec<NamedSemantics> = Vec::new();
        for name in list.split(',').map(str::trim) {
            let more = match name {
                "all" => Release::all()
                    .iter()
                    .map(NamedSemantics::of)
                    .chain([NamedSemantics::fixed()])
                    .collect(),
                _ => vec![NamedSemantics::parse(name)?],
            };
            for named in more {
                if all.iter().all(|earlier| earlier.name != named.name) {
                    all.push(named);
                }
            }
        }
        Ok(all)
    }
}
