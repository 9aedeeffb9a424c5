//! The interface for questions that only a real provider binary can answer for certain. The
//! simulator runs no programs, so its caller supplies an [`Adviser`] that does.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::semantics::Requirement;
use crate::value::{Text, Value};

/// Asks real providers about changes. It must always give the same answer to the same question, and
/// return `None` if it has no binary for the provider.
pub trait Adviser: Debug + Send + Sync {
    /// Asks what the provider plans when an instance's arguments change.
    fn edit(&self, provider: &ProviderDependency, edit: &InstanceRevision) -> Option<EditAdvice>;

    /// Asks what an upgrade does to an instance. `providers` are the old version and the new one.
    fn upgrade(
        &self,
        providers: [&ProviderDependency; 2],
        edit: &InstanceRevision,
    ) -> Option<UpgradeAdvice>;
}

/// A root module's dependency on a provider: everything needed to find its binary.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProviderDependency {
    /// Such as `hashicorp/aws`.
    pub source: Text,
    /// The registry that the code names, if it names one.
    pub host: Option<Text>,
    /// The registry that the lock file names.
    pub locked_host: Option<Text>,
    /// Whether the root module is run with OpenTofu, which has another default registry.
    pub is_tofu: bool,
    /// The versions that may be in use.
    pub versions: Requirement,
    /// The checksums that the lock file accepts, each with its scheme, such as `h1:`.
    pub checksums: BTreeSet<Text>,
    /// Where `terraform init` may have put the providers of the root module.
    pub installed_in: Vec<PathBuf>,
}

/// One instance in two versions of the code.
pub struct InstanceRevision<'a> {
    /// The resource type.
    pub kind: &'a Text,
    /// The old arguments, as an object.
    pub before: Value,
    /// The new arguments, as an object.
    pub after: Value,
    /// Its attributes in a real state, or else null.
    pub stored: Value,
}

/// A provider's answer about a change to one instance.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum EditAdvice {
    /// The provider planned the change. The sets hold names of top-level arguments.
    Planned {
        /// The arguments that force replacement.
        replacing: BTreeSet<Text>,
        /// Whether the plan changes anything at all.
        is_change: bool,
        /// The arguments that the old code leaves for the cloud to choose.
        left_to_cloud: BTreeSet<Text>,
    },
    /// The answer depends on the cloud, or on what a real state holds.
    NeedsCloud,
    /// The provider plans the old arguments, and rejects the new ones.
    Refused,
    /// The provider cannot plan the old arguments, or it calls the cloud for every question.
    Unanswered,
}

/// What a new version of a provider plans for an object that the old version created.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct UpgradeAdvice {
    /// Why the new version rejects the code, if it does.
    pub refusal: Option<UpgradeRefusal>,
    /// The arguments that are updated in place because their default changed.
    pub updating: BTreeSet<Text>,
    /// The arguments that force replacement.
    pub replacing: BTreeSet<Text>,
    /// The arguments that force replacement, unless the cloud already has the value that the new
    /// version wants.
    pub may_replace: BTreeSet<Text>,
    /// The top-level blocks that the new version requires to be written with `=`.
    pub no_longer_blocks: BTreeSet<Text>,
    /// Whether the provider could not plan the instance, so that nothing more is known.
    pub is_unanswered: bool,
}

/// Why a new provider version rejects a resource. Each message completes a sentence whose subject is
/// the new version.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, thiserror::Error,
)]
pub enum UpgradeRefusal {
    /// The resource type was removed.
    #[error("no longer has this type")]
    TypeGone,
    /// The argument at this path was removed.
    #[error("no longer has the argument `{0}`")]
    ArgumentGone(Text),
    /// The argument at this path became required, and is not set.
    #[error("requires the argument `{0}`")]
    ArgumentRequired(Text),
    /// The value at this path fails validation.
    #[error("no longer accepts this `{0}`")]
    Invalid(Text),
    /// The block at this path became an attribute.
    #[error("takes `{0}` as an argument, with `=`, and no longer as a block")]
    NoLongerBlock(Text),
}

impl UpgradeRefusal {
    /// The path of the argument that is rejected, if the refusal is about an argument.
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
