//! What was not checked, or was checked only on a guess, and why.
//!
//! A report prints each omission under "Not checked" as `subject: reason`. So "it" in the text of a
//! reason refers to the subject.

use std::path::{Path, PathBuf};

use tfchurn_explore::MAX_TRIED_INDIVIDUALLY;
use tfchurn_oracles::wording::counted;
use tfchurn_project::layout::Skip;
use tfchurn_sim::assumptions::Assumption;
use tfchurn_sim::config::{Config, NodeId, VersionConflict};
use tfchurn_sim::message::Message;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{GuessSource, Text};

use super::plan::ChangeOutcome;
use super::resource_id::ResourceId;

/// One entry under "Not checked".
#[derive(Clone, Debug)]
pub struct Omission {
    pub subject: OmissionSubject,
    pub reason: OmissionReason,
    pub place: Option<Place>,
}

/// How much an omission weakens the result, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OmissionKind {
    /// The run cannot be trusted until this is fixed.
    Fault,
    /// Something was not tried, so the check is incomplete.
    Untried,
    /// The change cannot be shown to be harmless, and no further input from the user would settle
    /// that. The outcome is `unknown`, but the check counts as complete.
    Open,
    /// The change may create or update more instances than the report lists, but it destroys
    /// nothing in the subject.
    Unlisted,
    /// The subject was checked on a guess, or does not affect the result.
    Guess,
}

/// What was not checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum OmissionSubject {
    #[error("the run")]
    Run,
    #[error("the folder {}", .0.display())]
    Folder(PathBuf),
    #[error("the environment {name} of {}", folder.display())]
    Environment { folder: PathBuf, name: String },
    #[error("{}", .0.display())]
    Path(PathBuf),
    #[error("the folder's own values")]
    OwnValues,
    #[error("{0}")]
    Declaration(ResourceId),
    #[error("{0}.{1}")]
    Argument(ResourceId, Text),
    /// The edits of one input that decides a resource's instances.
    #[error("{0} by `{1}`")]
    EditsBy(ResourceId, Text),
    /// A resource type, or a part of a data source's result.
    #[error("{0}")]
    Named(Text),
    #[error("an expression")]
    Expression,
    /// A block or setting of a Terragrunt unit, such as "the block `before_hook x`".
    #[error("{0}")]
    InUnit(String),
    #[error("{} in {}", counted(*count, noun), folder.display())]
    Several { count: usize, noun: &'static str, folder: PathBuf },
}

/// Why a provider upgrade was not compared by running the binaries of both versions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum UpgradeNotCompared {
    #[error("`--ask-providers` compares the plans of both versions")]
    NotAsked,
    #[error("the provider binaries did not answer for every instance")]
    Unanswered,
}

const INSTALL: &str = "give `--fetch`, or run `terraform init`";

/// Why something was not checked. [`OmissionReason::kind`] says how much that matters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum OmissionReason {
    #[error("it was interrupted, so this is only what was found so far")]
    Interrupted,
    #[error("it declares no resource")]
    NoResource,
    #[error("it declares no resource; `--recursive` checks the folders under it")]
    OnlyCodeBelow,
    #[error("the installed copy is from another source; {INSTALL}")]
    OtherSource,
    #[error("version {installed} is installed, but the code asks for `{wanted}`; {INSTALL}")]
    OtherVersion { installed: Text, wanted: Text },

    #[error("the time ran out; a longer `--time` tries more")]
    OutOfTime,
    #[error("there are too many to try them all")]
    TooManyStarts,
    #[error("{0}")]
    Skipped(Skip),
    #[error("no Terragrunt unit uses it, and it may need files that a unit generates: {0}")]
    SpareModule(String),
    #[error("its files do not load together, so they are taken to be separate snippets: {0}")]
    Snippets(String),
    #[error("it is not installed; {INSTALL}")]
    NotInstalled,
    #[error("{0}")]
    Unavailable(String),
    #[error(
        "its folder has no .tf file; fix its `source`, or give `--fetch` if it is in a submodule"
    )]
    NoCode,
    #[error("its `source` or `version` cannot be evaluated with the available values")]
    ComputedSource,
    #[error("{0}")]
    Gap(Message),
    #[error("it may be updated or created with a value that cannot be evaluated: {0}")]
    HarmlessGap(Message),
    #[error("no guess at the missing variables works ({0}); give them with `-var-file`")]
    NoGuessWorks(Message),
    #[error("its default is rejected ({0}); fix that, or give another value")]
    DefaultRefused(Message),
    #[error("no values that were tried give it an instance")]
    NoInstance,
    #[error("it fails with all the values that were tried")]
    NoValuesWork,
    #[error("that input decides which instances it has, and no edit of it could be tried")]
    NoEditTried,
    #[error("nothing that can be edited decides which instances it has")]
    NothingToEdit,
    #[error("it may name another version, but the code in this checkout was used")]
    UsedLocalCheckout,

    #[error("{0}")]
    Fails(String),
    #[error("the new code cannot be planned with some values, so what it destroys is unknown")]
    HeadFails,
    #[error("the change reaches it, and it is not installed; {INSTALL}")]
    ReachesMissingModule,
    #[error(
        "one of its arguments matches the path of a file or a folder that changes, and it is not installed; {INSTALL}"
    )]
    MissingModuleMayRead,
    #[error("its version changes, and both copies are needed to compare them; give `--fetch`")]
    VersionChanges,
    #[error(
        "the module call is removed, which destroys its resources, and they cannot be listed: {0}"
    )]
    MissingModuleGone(String),
    #[error("the module call is removed, and the destruction of its resources is accepted")]
    MissingModuleAccepted,
    #[error(
        "its resources are moved or removed from the state, and cannot be listed as it is not installed"
    )]
    MissingModuleKept,
    #[error("it is new, and what it creates cannot be listed: {0}")]
    CreatesUnlisted(String),
    #[error(
        "it has no instance here, and with another value for {0} one may be created or updated"
    )]
    MayChangeWith(GuessSource),
    #[error("its `{0}` changes, so what it manages may be updated")]
    ProviderSetting(Text),
    #[error(
        "its `{0}` changes, and that may replace a resource which gets them, or one which depends on that; read the real plan"
    )]
    ProviderDefaultMayReplace(Text),
    #[error(
        "it reads an attribute in which the provider adds its defaults to another resource's `{0}`, and those `{0}` change, so it may be replaced; read the real plan"
    )]
    ReadsMergedAttribute(&'static str),
    #[error(
        "the change may replace it if `{0}` is not empty, as it is by default; give the real values in an `environment`"
    )]
    ReplacedUnlessEmpty(Text),
    #[error(
        "its `{0}` changes; if that selects another account or server, its resources are abandoned and created again"
    )]
    ProviderMayMove(Text),
    #[error("`terraform init` fails, as {0}")]
    ProviderConflict(VersionConflict),
    #[error("it changes `{0}`, which affects what this check sees; the new settings were used")]
    SettingsChange(&'static str),
    #[error("it changes, and `{}` names it, so a provider may read it and plan an update", .0.display())]
    MayBeReadByProvider(PathBuf),
    #[error("its version changes, and what the new one plans differently is not compared; {0}")]
    ProviderVersion(UpgradeNotCompared),
    #[error(
        "its major version changes, and tfchurn does not know both versions; `tfchurn learn` can add them; {0}"
    )]
    MajorVersion(UpgradeNotCompared),
    #[error("its major version changes, and only types, arguments and defaults were compared; {0}")]
    UpgradeBySchemas(UpgradeNotCompared),
    #[error("its provider rejects the move, so the plan is unknown until that is fixed")]
    MoveRefused,
    #[error(
        "its version changes; the plans of both were compared, but not what they read from the cloud"
    )]
    UpgradeAsked,
    #[error("its new version rejects the code, so the plan is unknown until that is fixed")]
    UpgradeRefused,
    #[error(
        "the base does not use this provider, so it is not run unless `--trust-provider` names it"
    )]
    UntrustedProvider,
    #[error("it changes, and no values that were tried give it an instance in the base")]
    ChangesWithNoInstance,
    #[error("it changes, and which instances it has depends on {0}, which is not known here")]
    ChangesWithGuessedInstances(GuessSource),
    #[error(
        "the code branches on too many values of {0} to try each; declare the environments in .tfchurn.hcl"
    )]
    TooManyEnvironments(GuessSource),
    #[error("it changes, and {0}")]
    UnevaluatedPartChanged(String),
    #[error(
        "it changes, and no root that was compared reads it; name it in an `environment`, or `exclude` its folder"
    )]
    Unread,
    #[error("it changes, and `{}` may read it by a path that depends on a value that is not known here", .0.display())]
    MayBeRead(PathBuf),
    #[error("it changes what it may pass to `{}` as `{name}`; give the values in an `environment`", root.display())]
    MayBePassed { root: PathBuf, name: Text },
    #[error("it changes what it may pass to `{}` as the feature `{name}`; read the real plan", root.display())]
    MaySetFeature { root: PathBuf, name: Text },
    #[error("it changes `{name}`, which may be a setting of the backend of `{}`", root.display())]
    MayMoveState { root: PathBuf, name: Text },
    #[error("its `{0}` changes, so its resources may be replaced, or abandoned and created again")]
    ProviderMoves(Text),
    #[error("this submodule's commit changes, and both commits are needed; give `--fetch`")]
    UnfetchedSubmodule,

    #[error("the change does not reach it, and {0}")]
    BrokenBefore(String),
    #[error("it has no value, so one was guessed")]
    Guessed,
    #[error("it decides a `count` or `for_each` and comes from the cloud, so a value was guessed")]
    GuessedResult,
    #[error("it fails with the available values and files, so it was skipped")]
    PassedOver,
    #[error(
        "it is not known which changes replace this type, so that was assumed; `tfchurn learn` asks the provider"
    )]
    NoFacts,
    #[error("{0}")]
    Assumed(Assumption),
    #[error("assumed, since {0}")]
    AssumedInUnit(String),
    #[error(
        "in a collection of over {MAX_TRIED_INDIVIDUALLY} elements, three are tried for each group of similar ones"
    )]
    Alike,
    #[error("a default picks from too many values to try each, so only some were compared")]
    SomeDefaults,
}

impl OmissionKind {
    /// Whether the report may be missing a finding or a destroyed instance.
    pub fn leaves_incomplete(self) -> bool {
        self <= OmissionKind::Untried
    }

    /// The best outcome that a change can have with an omission of this kind.
    pub(crate) fn outcome(self) -> ChangeOutcome {
        match self {
            OmissionKind::Fault | OmissionKind::Untried | OmissionKind::Open => {
                ChangeOutcome::Unknown
            }
            OmissionKind::Unlisted => ChangeOutcome::Safe,
            OmissionKind::Guess => ChangeOutcome::NoChange,
        }
    }
}

impl OmissionReason {
    pub fn kind(&self) -> OmissionKind {
        use OmissionReason::*;
        match self {
            Interrupted | NoResource | OnlyCodeBelow | OtherSource | OtherVersion { .. } => {
                OmissionKind::Fault
            }
            BrokenBefore(_) | Guessed | GuessedResult | PassedOver | NoFacts | Assumed(_)
            | AssumedInUnit(_) | Alike | SomeDefaults | UntrustedProvider => OmissionKind::Guess,
            ProviderMayMove(_)
            | ProviderDefaultMayReplace(_)
            | ReadsMergedAttribute(_)
            | ReplacedUnlessEmpty(_)
            | SettingsChange(_)
            | UpgradeRefused
            | MoveRefused => OmissionKind::Open,
            MayBeReadByProvider(_)
            | HarmlessGap(_)
            | MissingModuleAccepted
            | MissingModuleKept
            | CreatesUnlisted(_)
            | MayChangeWith(_)
            | ProviderSetting(_)
            | UpgradeBySchemas(_)
            | UpgradeAsked
            | ProviderVersion(_) => OmissionKind::Unlisted,
            _ => OmissionKind::Untried,
        }
    }

    /// The embedded message, which may contain values that must be masked.
    pub(crate) fn message_mut(&mut self) -> Option<&mut Message> {
        if let OmissionReason::Gap(it)
        | OmissionReason::HarmlessGap(it)
        | OmissionReason::NoGuessWorks(it)
        | OmissionReason::DefaultRefused(it) = self
        {
            Some(it)
        } else {
            None
        }
    }
}

impl Omission {
    pub(crate) fn new(subject: OmissionSubject, reason: OmissionReason) -> Omission {
        Omission { subject, reason, place: None }
    }

    pub(crate) fn of_folder(folder: &Path, reason: OmissionReason) -> Omission {
        Omission::new(OmissionSubject::Folder(folder.into()), reason)
    }

    /// An omission of the declaration `node`. Its place is taken from `masked_sources`, the code
    /// with its secrets masked.
    pub(crate) fn of_node(
        config: &Config,
        masked_sources: &Sources,
        node: NodeId,
        reason: OmissionReason,
    ) -> Omission {
        Omission::new(OmissionSubject::Declaration(ResourceId::of(config, node)), reason)
            .at(masked_sources.place(config[node].span))
    }

    pub(crate) fn at(self, place: Place) -> Omission {
        Omission { place: Some(place), ..self }
    }

    pub fn kind(&self) -> OmissionKind {
        self.reason.kind()
    }
}
