//! Questions that only a provider's own binary can answer for certain. The simulator starts no
//! program, so whoever can is handed to it as an [`Adviser`].

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::semantics::Requirement;
use crate::value::{Text, Value};

/// It must give the same answer whenever it is asked the same, and `None` if it has no binary.
pub trait Adviser: Debug + Send + Sync {
    fn edit(&self, provider: &Dependency, edit: &Revision) -> Option<EditAdvice>;

    /// `providers` are the version that made the object, and the one that now plans it.
    fn upgrade(&self, providers: [&Dependency; 2], edit: &Revision) -> Option<UpgradeAdvice>;
}

/// A provider as one root module asks for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependency {
    /// Such as `hashicorp/aws`.
    pub source: Text,
    /// The registry that the code names, if it names one.
    pub host: Option<Text>,
    /// The registry that the lock file names.
    pub locked_host: Option<Text>,
    pub is_tofu: bool,
    pub versions: Requirement,
    /// What the lock file accepts, each with its scheme, such as `h1:`.
    pub checksums: BTreeSet<Text>,
    /// Where `terraform init` may have put the providers of the root module.
    pub installed_in: Vec<PathBuf>,
}

/// One instance in two versions of the code.
pub struct Revision<'a> {
    pub kind: &'a Text,
    /// The arguments, as objects.
    pub before: Value,
    pub after: Value,
    /// Its attributes in a real state, or else null.
    pub stored: Value,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum EditAdvice {
    /// Each set names arguments of the resource itself.
    Planned {
        replacing: BTreeSet<Text>,
        /// Whether the plan changes anything at all.
        is_change: bool,
        /// Those that the base leaves to the cloud.
        left_to_cloud: BTreeSet<Text>,
    },
    /// The answer goes by what the cloud says, or by what a real state holds.
    NeedsCloud,
    /// It plans the base, and gives an error for the head.
    Refused,
    /// It cannot plan the base, or it calls the cloud whatever it is asked.
    Unanswered,
}

/// What a new version of a provider makes of an object that the old one made.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct UpgradeAdvice {
    pub refusal: Option<UpgradeRefusal>,
    /// The arguments whose default is new.
    pub updating: BTreeSet<Text>,
    pub replacing: BTreeSet<Text>,
    /// Those that replace it, unless the cloud already has what the new version wants.
    pub may_replace: BTreeSet<Text>,
    /// The blocks of the resource itself that now have to be written with `=`.
    pub no_longer_blocks: BTreeSet<Text>,
    /// Whether it could not be planned, so that no more is known.
    pub is_unanswered: bool,
}

/// Each reads as the rest of a sentence about the new version, and has the argument's path.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, thiserror::Error,
)]
pub enum UpgradeRefusal {
    #[error("no longer has this type")]
    TypeGone,
    #[error("no longer has the argument `{0}`")]
    ArgumentGone(Text),
    #[error("requires the argument `{0}`")]
    ArgumentRequired(Text),
    #[error("no longer accepts this `{0}`")]
    Invalid(Text),
    #[error("takes `{0}` as an argument, with `=`, and no longer as a block")]
    NoLongerBlock(Text),
}

impl UpgradeRefusal {
    pub fn path(&self) -> Option<&Text> {
        match self {
            UpgradeRefusal::TypeGone => None,
            UpgradeRefusal::ArgumentGone(path)
            | UpgradeRefusal::ArgumentRequired(path)
            | UpgradeRefusal::NoLongerBlock(path)
            | UpgradeRefusal::Invalid(path) => Some(path),
        }
    }
}
