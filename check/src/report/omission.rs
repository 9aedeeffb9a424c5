//! What was not checked, or was checked on a guess, and why.

use std::path::{Path, PathBuf};

use tfchurn_explore::MOST_TRIED_SINGLY;
use tfchurn_oracles::wording::counted;
use tfchurn_project::layout::Skip;
use tfchurn_sim::assumptions::Assumption;
use tfchurn_sim::config::{Config, NodeId, VersionConflict};
use tfchurn_sim::message::Message;
use tfchurn_sim::source::{Place, Sources};
use tfchurn_sim::value::{GuessSource, Text};

use super::plan::ChangeOutcome;
use super::resource_id::ResourceId;

#[derive(Clone, Debug)]
pub struct Omission {
    pub subject: Subject,
    pub reason: Reason,
    pub place: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OmissionKind {
    /// The run is not to be trusted until this is mended.
    Fault,
    Untried,
    /// Nothing is missing that the user could give, and still nothing shows that it is harmless.
    Open,
    /// The change may create or update more there than is listed, and destroys nothing there.
    Unlisted,
    /// It was checked on a guess, or does not bear on the answer.
    Guess,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Subject {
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
    #[error("{0} by `{1}`")]
    EditsBy(ResourceId, Text),
    /// A resource type, or a part of a data source's result.
    #[error("{0}")]
    Named(Text),
    #[error("an expression")]
    Expression,
    /// Something in a Terragrunt unit, as the unit names it.
    #[error("{0}")]
    InUnit(String),
    #[error("{} in {}", counted(*count, noun), folder.display())]
    Several { count: usize, noun: &'static str, folder: PathBuf },
}

/// Why the binaries of a provider's two versions did not compare an upgrade.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Asking {
    #[error("`--ask-providers` compares its plans")]
    NotAsked,
    #[error("its binaries did not answer for every instance")]
    Unanswered,
}

const INSTALL: &str = "give `--fetch`, or run `terraform init`";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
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

    #[error("the run was stopped first; a longer `--time` tries more")]
    OutOfTime,
    #[error("there are too many to try them all")]
    TooManyStarts,
    #[error("{0}")]
    Skipped(Skip),
    #[error("no unit runs it, and it may need what a unit generates: {0}")]
    SpareModule(String),
    #[error("its files do not load together, so they are taken to be separate snippets: {0}")]
    Snippets(String),
    #[error("it is not installed; {INSTALL}")]
    NotInstalled,
    #[error("{0}")]
    Unavailable(String),
    #[error(
        "its folder has no .tf file; mend its `source`, or give `--fetch` if it is in a submodule"
    )]
    NoCode,
    #[error("its `source` or `version` cannot be worked out from the values at hand")]
    ComputedSource,
    #[error("{0}")]
    Gap(Message),
    #[error("it may be updated or created with a value that cannot be worked out: {0}")]
    HarmlessGap(Message),
    #[error("no guess at the missing variables works ({0}); give them with `-var-file`")]
    NoGuessWorks(Message),
    #[error("its default is refused ({0}); mend that, or give another value")]
    DefaultRefused(Message),
    #[error("no values that were tried give it an instance")]
    NoInstance,
    #[error("no values that were tried work")]
    NoValuesWork,
    #[error("no edit of what decides its instances could be tried")]
    NoEditTried,
    #[error("nothing that can be edited decides its instances")]
    NothingToEdit,
    #[error("the code in this checkout stands in for the version that it may name")]
    CheckoutStandsIn,

    #[error("{0}")]
    Fails(String),
    #[error("the head cannot be planned with some values, so there is no telling what it destroys")]
    HeadFails,
    #[error("the change reaches it, and it is not installed; {INSTALL}")]
    ReachesMissingModule,
    #[error("its version changes, and both copies are needed to compare them; give `--fetch`")]
    VersionChanges,
    #[error("the call is gone, and with it all that it made, which cannot be listed: {0}")]
    MissingModuleGone(String),
    #[error("the call is gone, and it is accepted that all it made is destroyed")]
    MissingModuleAccepted,
    #[error("all that it made is moved or forgotten, and cannot be listed as it is not installed")]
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
        "its `{0}` changes; if that leads to another account or server, all that it has made is abandoned and made again"
    )]
    ProviderMayMove(Text),
    #[error("`terraform init` fails, as {0}")]
    ProviderConflict(VersionConflict),
    #[error("it changes `{0}`, and so what this check sees; the check goes by the new settings")]
    SettingsChange(&'static str),
    #[error("it changes, and `{}` names it, so a provider may read it and plan an update", .0.display())]
    MayBeReadByProvider(PathBuf),
    #[error("its version changes, and what the new one plans differently is not compared; {0}")]
    ProviderVersion(Asking),
    #[error(
        "its major version changes, and there are no facts on both, which `tfchurn learn` would give; {0}"
    )]
    MajorVersion(Asking),
    #[error("its major version changes, and only types, arguments and defaults were compared; {0}")]
    UpgradeBySchemas(Asking),
    #[error("its provider refuses the move, so there is no telling what the mended code does")]
    MoveRefused,
    #[error(
        "its version changes; the plans of both were compared, but not what they read from the cloud"
    )]
    UpgradeAsked,
    #[error("its new version refuses the code, so there is no telling what the mended code does")]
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
        "the code tells apart too many values of {0} to try each; declare the environments in .tfchurn.hcl"
    )]
    TooManyEnvironments(GuessSource),
    #[error("it changes, and {0}")]
    UnreadChanges(String),
    #[error(
        "it changes, and no root that was compared reads it; name it in an `environment`, or `exclude` its folder"
    )]
    Unread,
    #[error("it changes, and `{}` may read it by a path that depends on a value that is not known here", .0.display())]
    MayBeRead(PathBuf),
    #[error("it changes what it may pass to `{}` as `{name}`; give the values in an `environment`", root.display())]
    MayBePassed { root: PathBuf, name: Text },
    #[error("it changes `{name}`, which may be a setting of the backend of `{}`", root.display())]
    MayMoveState { root: PathBuf, name: Text },
    #[error("its `{0}` changes, so what it has made may be replaced, or abandoned and made again")]
    ProviderMoves(Text),
    #[error("this submodule's commit changes, and both commits are needed; give `--fetch`")]
    UnfetchedSubmodule,

    #[error("the change does not reach it, and {0}")]
    BrokenBefore(String),
    #[error("it has no value, so one was guessed")]
    Guessed,
    #[error("it decides instances and only the cloud has it, so a value was guessed")]
    GuessedResult,
    #[error("it fails with the values and files at hand, and is passed over")]
    PassedOver,
    #[error(
        "there are no facts on this type, so what replaces it is assumed; `tfchurn learn` would settle that"
    )]
    NoFacts,
    #[error("{0}")]
    Assumed(Assumption),
    #[error("assumed, since {0}")]
    AssumedInUnit(String),
    #[error(
        "in a collection of over {MOST_TRIED_SINGLY}, those that reach the same resources are taken to be alike, and three are tried"
    )]
    Alike,
    #[error("a default picks from too many values to try each, so only some were compared")]
    SomeDefaults,
}

impl OmissionKind {
    /// Whether something may be destroyed, or be a finding, that the report does not name.
    pub fn leaves_incomplete(self) -> bool {
        self <= OmissionKind::Untried
    }

    /// The best that a change can come to with such an omission.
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

impl Reason {
    pub fn kind(&self) -> OmissionKind {
        use Reason::*;
        match self {
            Interrupted | NoResource | OnlyCodeBelow | OtherSource | OtherVersion { .. } => {
                OmissionKind::Fault
            }
            BrokenBefore(_) | Guessed | GuessedResult | PassedOver | NoFacts | Assumed(_)
            | AssumedInUnit(_) | Alike | SomeDefaults | UntrustedProvider => OmissionKind::Guess,
            ProviderMayMove(_) | SettingsChange(_) | UpgradeRefused | MoveRefused => {
                OmissionKind::Open
            }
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

    pub(crate) fn message_mut(&mut self) -> Option<&mut Message> {
        if let Reason::Gap(it)
        | Reason::HarmlessGap(it)
        | Reason::NoGuessWorks(it)
        | Reason::DefaultRefused(it) = self
        {
            Some(it)
        } else {
            None
        }
    }
}

impl Omission {
    pub(crate) fn new(subject: Subject, reason: Reason) -> Omission {
        Omission { subject, reason, place: None }
    }

    pub(crate) fn of_folder(folder: &Path, reason: Reason) -> Omission {
        Omission::new(Subject::Folder(folder.into()), reason)
    }

    /// `shown` is the code to quote.
    pub(crate) fn of_node(
        config: &Config,
        shown: &Sources,
        node: NodeId,
        reason: Reason,
    ) -> Omission {
        Omission::new(Subject::Declaration(ResourceId::of(config, node)), reason)
            .at(shown.place(config[node].span))
    }

    pub(crate) fn at(self, place: Place) -> Omission {
        Omission { place: Some(place), ..self }
    }

    pub fn kind(&self) -> OmissionKind {
        self.reason.kind()
    }
}
