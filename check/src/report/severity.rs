//! Decides the severity of a finding. No other file does.

use std::fmt;

use serde::{Deserialize, Serialize};
use tfchurn_oracles::edit::Occasion;
use tfchurn_oracles::invariants::Harm;
use tfchurn_project::FailOn;
use tfchurn_sim::semantics::Version;

use self::Severity::{Error, Note, Warning};
use super::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

/// What causes a finding.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FindingTrigger {
    /// An edit breaks an oracle's promise.
    Edit { occasion: Occasion, harm: Harm, stakes: Stakes },
    /// A change destroys an instance.
    Destruction { verdict: Verdict, holds_data: bool },
    /// The head cannot be planned, or rejects the variable values that the base is deployed with.
    Failure,
    /// A change moves a root's state to another location.
    MovedState,
    /// Two roots keep their state in the same location.
    SharedState,
}

/// The facts that decide the severity of a loss which occurs only after a taint or a manual
/// deletion.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Stakes {
    pub loses_data: bool,
    /// Whether a victim has another instance key than the tainted instance, as when tainting
    /// `node[0]` replaces `disk[1]`.
    pub harms_others: bool,
    /// The replacement is needless, or can never be applied.
    pub is_avoidable: bool,
}

/// Why a finding is a warning or a note, and not an error.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Downgrade {
    #[error("assumed: {0}")]
    Assumed(String),
    #[error("assumed: this change forces replacement; `tfchurn learn` asks the provider")]
    AssumedReplacement,
    #[error(
        "a warning, since it relies on stored data about the two provider versions; `--ask-providers` checks with the providers"
    )]
    ProviderNotAsked,
    #[error(
        "a warning, since it relies on data about version {0} of the provider; `tfchurn learn` asks the version that you use"
    )]
    OtherVersion(Version),
    /// A reason that an oracle gives.
    #[error("a warning, since {0}")]
    Because(&'static str),
    /// The code requests the behaviour, for example with `ignore_changes`.
    #[error("{0} asks for it")]
    AskedFor(&'static str),
    #[error("a warning, since whoever makes this edit expects a replacement")]
    ReplacementExpected,
    #[error("a warning, since it is in a downloaded module")]
    Downloaded,
    #[error("a warning, since it is in an example, and does not affect the module's callers")]
    InExample,
    #[error("a note, since it is in an example")]
    OnlyInExample,

    #[error(
        "a warning, since a caller passes values that are not known until apply, which cannot be keys"
    )]
    ComputedElements,
    #[error("a warning, since it happens only when the count drops to 0")]
    CountDropsToZero,
    #[error("a warning, since none of the module's examples or tests passes such a value")]
    NoCaller,
    #[error("a warning, since it happens only after a manual change, and no data is lost")]
    ByHand,
    #[error("a warning, since only older releases that `required_version` allows do this")]
    OlderRelease,
    #[error("a warning, since the initial values fail one of the conditions in the code")]
    RefusedStart,
    #[error("a warning, since it depends on a value that is not known here")]
    UnknownValue,
    #[error("a warning, since tfchurn invented those values")]
    InventedValues,
    #[error("a warning, since this root gets other values from elsewhere too")]
    ValuesElsewhere,
    #[error("a warning, since nothing shows that it is deployed with these values")]
    AssumedEnvironment,
    #[error("a warning, since no plan destroys it, and it may be gone already")]
    Abandoned,
}

/// Returns the severity, and the reason to give the reader if something lowered it.
pub(crate) fn grade(
    trigger: FindingTrigger,
    downgrade: Option<Downgrade>,
) -> (Severity, Option<Downgrade>) {
    let (highest, trigger_downgrade) = match trigger {
        FindingTrigger::Edit { occasion, harm, stakes } => of_edit(occasion, harm, stakes),
        FindingTrigger::Destruction { verdict: Verdict::Undecided, .. }
        | FindingTrigger::MovedState => (Warning, None),
        FindingTrigger::Destruction { verdict, holds_data } => {
            (if verdict.is_avoidable() || holds_data { Error } else { Warning }, None)
        }
        FindingTrigger::Failure | FindingTrigger::SharedState => (Error, None),
    };
    let occurs_without_edit =
        !matches!(trigger, FindingTrigger::Edit { occasion, .. } if occasion != Occasion::Given);
    let severity = match &downgrade {
        Some(Downgrade::AskedFor(_) | Downgrade::OnlyInExample) if !occurs_without_edit => Note,
        Some(_) => highest.min(Warning),
        None => highest,
    };
    let reason = match (downgrade, trigger_downgrade) {
        (
            Some(Downgrade::Because(_) | Downgrade::AskedFor(_)),
            trigger_downgrade @ Some(Downgrade::AssumedReplacement),
        ) => trigger_downgrade,
        (downgrade, trigger_downgrade) => downgrade.or(trigger_downgrade),
    };
    // A reason such as "a warning, since ..." would be wrong on a note. So a note keeps its reason
    // only if that is an assumption, or says that the code asks for the behaviour.
    (
        severity,
        reason.filter(|it| {
            severity > Note || it.is_assumption() || matches!(it, Downgrade::AskedFor(_))
        }),
    )
}

fn of_edit(occasion: Occasion, harm: Harm, stakes: Stakes) -> (Severity, Option<Downgrade>) {
    let (severity_of_loss, why) = match occasion {
        Occasion::Given | Occasion::Everyday => (Error, None),
        Occasion::ByHand if stakes.loses_data || stakes.harms_others => (Error, None),
        Occasion::ByHand if stakes.is_avoidable => (Warning, Some(Downgrade::ByHand)),
        Occasion::ByHand => (Note, None),
        Occasion::CountLoweredToZero => (Warning, Some(Downgrade::CountDropsToZero)),
        Occasion::Caller => (Warning, Some(Downgrade::NoCaller)),
        Occasion::UnlikelyCaller => (Note, None),
        Occasion::DataSourceChange => (Warning, None),
    };
    match harm {
        Harm::InPlace => (if occasion == Occasion::Given { Warning } else { Note }, None),
        Harm::Rebuild => (Warning, None),
        Harm::AssumedLoss => (severity_of_loss.min(Warning), Some(Downgrade::AssumedReplacement)),
        Harm::Loss => (severity_of_loss, why),
    }
}

impl Downgrade {
    pub(crate) fn is_assumption(&self) -> bool {
        matches!(self, Downgrade::Assumed(_) | Downgrade::AssumedReplacement)
    }
}

impl Severity {
    /// Whether a finding of this severity gives exit status 2.
    pub fn fails(self, threshold: FailOn) -> bool {
        matches!((threshold, self), (FailOn::Warning, Warning | Error) | (FailOn::Error, Error))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_trigger_has_its_severity_and_a_doubt_caps_it() {
        let edit = |occasion, harm, stakes| FindingTrigger::Edit { occasion, harm, stakes };
        let destruction = |verdict, holds_data| FindingTrigger::Destruction { verdict, holds_data };
        let none = Stakes::default();
        let data = Stakes { loses_data: true, ..none };
        for (trigger, wanted) in [
            (edit(Occasion::Everyday, Harm::Loss, none), Error),
            (edit(Occasion::Everyday, Harm::AssumedLoss, data), Warning),
            (edit(Occasion::Everyday, Harm::Rebuild, data), Warning),
            (edit(Occasion::Everyday, Harm::InPlace, data), Note),
            (edit(Occasion::Given, Harm::InPlace, none), Warning),
            (edit(Occasion::ByHand, Harm::Loss, data), Error),
            (edit(Occasion::ByHand, Harm::Loss, Stakes { harms_others: true, ..none }), Error),
            (edit(Occasion::ByHand, Harm::Loss, Stakes { is_avoidable: true, ..none }), Warning),
            (edit(Occasion::ByHand, Harm::Loss, none), Note),
            (edit(Occasion::ByHand, Harm::AssumedLoss, none), Note),
            (edit(Occasion::DataSourceChange, Harm::Loss, data), Warning),
            (edit(Occasion::Caller, Harm::Loss, data), Warning),
            (edit(Occasion::UnlikelyCaller, Harm::Loss, data), Note),
            (edit(Occasion::CountLoweredToZero, Harm::Loss, data), Warning),
            (destruction(Verdict::Needed, true), Error),
            (destruction(Verdict::Needed, false), Warning),
            (destruction(Verdict::Removed, true), Error),
            (destruction(Verdict::Removed, false), Warning),
            (destruction(Verdict::Needless, false), Error),
            (destruction(Verdict::Shifted, false), Error),
            (destruction(Verdict::Moved, false), Error),
            (destruction(Verdict::Undecided, true), Warning),
            (FindingTrigger::Failure, Error),
            (FindingTrigger::MovedState, Warning),
            (FindingTrigger::SharedState, Error),
        ] {
            assert_eq!(grade(trigger, None).0, wanted, "{trigger:?}");
            let reason = (wanted > Note).then_some(Downgrade::OlderRelease);
            assert_eq!(
                grade(trigger, Some(Downgrade::OlderRelease)),
                (wanted.min(Warning), reason)
            );
        }
        let asked =
            |it| grade(edit(it, Harm::Loss, data), Some(Downgrade::AskedFor("a trigger"))).0;
        assert_eq!([Occasion::Everyday, Occasion::Given].map(asked), [Note, Warning]);
    }
}
