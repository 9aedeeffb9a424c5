//! A semantics is a set of named quirks, and a release is a row of them.

mod bug;
mod consulted;
mod feature;
mod quirk;
mod quirks;
mod release;
mod version;

pub use bug::Bug;
use consulted::Rule;
pub(crate) use consulted::free_of_quirks;
pub use consulted::{BySemantics, Consulted};
pub use feature::{Feature, Features};
pub use quirk::Quirk;
pub use quirks::Quirks;
pub use release::{Product, Release};
pub use version::{Requirement, Version};

/// Rules that change what a configuration means, not how much a plan knows. Hindsight keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// To 0.11: `["${list}"]` is flat, `"${5 / 2}"` is 2, and `1 == "1"`.
    Interpolation,
    /// 0.12: today's language, with providers that see no difference between null and empty.
    LooseProviders,
    /// 0.13 to 1.9: a conditional is sensitive only through the arm that it takes.
    PlainArms,
    #[default]
    Current,
}

impl Dialect {
    /// How many dialects there are, for tables that are indexed by one.
    pub const COUNT: usize = Dialect::Current as usize + 1;

    /// Whether it goes with the providers of 0.13 and later.
    pub fn has_new_providers(self) -> bool {
        matches!(self, Dialect::PlainArms | Dialect::Current)
    }
}

/// How to plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Semantics {
    pub quirks: Quirks,
    pub dialect: Dialect,
    bug: Option<Bug>,
}

impl Semantics {
    /// The planner that the reports ask for: no quirks.
    pub const FIXED: Semantics =
        Semantics { quirks: Quirks::NONE, dialect: Dialect::Current, bug: None };

    #[inline]
    pub fn has(self, quirk: Quirk) -> bool {
        self.quirks.has(quirk)
    }

    pub(crate) fn is_oldest_dialect(self) -> bool {
        self.follows(Rule::IsOldest)
    }

    pub(crate) fn has_new_providers(self) -> bool {
        self.follows(Rule::HasNewProviders)
    }

    /// Whether a conditional is sensitive through the arm that it does not take.
    pub(crate) fn spreads_sensitivity(self) -> bool {
        self.follows(Rule::SpreadsSensitivity)
    }

    fn follows(self, rule: Rule) -> bool {
        consulted::note(rule as u32);
        rule.holds_in(self.dialect)
    }

    #[must_use]
    pub fn with_quirks(self, quirks: Quirks) -> Semantics {
        Semantics { quirks, ..self }
    }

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
pub struct Named {
    pub name: String,
    pub semantics: Semantics,
    /// `None` for `fixed`.
    pub release: Option<&'static Release>,
    /// Says so when the release is newer than any modelled, or was never run.
    pub notice: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not a semantics: use `old`, `latest`, `fixed`, `all`, or a release such as `1.5` or \
     `tofu-1.11.5`"
)]
pub struct UnknownSemantics(String);

impl Named {
    pub fn fixed() -> Named {
        Named { name: "fixed".into(), semantics: Semantics::FIXED, release: None, notice: None }
    }

    pub fn old() -> Named {
        Named { name: "old".into(), ..Named::of(Release::oldest()) }
    }

    pub fn latest() -> Named {
        Named { name: "latest".into(), ..Named::of(Release::newest(Product::Terraform)) }
    }

    pub fn of(release: &'static Release) -> Named {
        let (name, semantics) = (release.name(), release.semantics());
        Named { name, semantics, release: Some(release), notice: None }
    }

    /// One name. `1.5` means the last release of 1.5.
    pub fn parse(name: &str) -> Result<Named, UnknownSemantics> {
        let (product, version) = match name {
            "old" => return Ok(Named::old()),
            "latest" => return Ok(Named::latest()),
            "fixed" => return Ok(Named::fixed()),
            "tofu" => {
                return Ok(Named {
                    name: name.into(),
                    ..Named::of(Release::newest(Product::OpenTofu))
                });
            }
            _ => match name.strip_prefix("tofu-") {
                Some(version) => (Product::OpenTofu, version),
                None => (Product::Terraform, name),
            },
        };
        let (release, notice) =
            Release::find(product, version).ok_or_else(|| UnknownSemantics(name.into()))?;
        Ok(Named { name: name.into(), notice, ..Named::of(release) })
    }

    /// A list with commas, in which `all` means every release and `fixed`.
    pub fn parse_list(list: &str) -> Result<Vec<Named>, UnknownSemantics> {
        let mut all: Vec<Named> = Vec::new();
        for name in list.split(',').map(str::trim) {
            let more = match name {
                "all" => Release::all().iter().map(Named::of).chain([Named::fixed()]).collect(),
                _ => vec![Named::parse(name)?],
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
