//! How grave a finding is. This is the one place that decides it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tfchurn_oracles::edit::Occasion;
use tfchurn_oracles::invariants::Harm;
use tfchurn_project::FailOn;
use tfchurn_sim::semantics::Version;

use super::verdict::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

/// What sets a finding off.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trigger {
    /// An edit breaks an oracle's promise. It `is_grave` if a victim holds data or belongs to another element.
    Edit {
        occasion: Occasion,
        harm: Harm,
        is_grave: bool,
    },
    /// A change destroys an instance.
    Destruction {
        verdict: Verdict,
        holds_data: bool,
    },
    /// The head cannot be planned, or refuses the values of the base.
    Failure,
    MovedState,
    SharedState,
}

/// Why a finding is only a warning.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error("assumed: {0}")]
    Assumed(String),
    #[error("assumed: this change forces replacement; `tfchurn learn` asks the provider")]
    AssumedReplacement,
    #[error(
        "a warning, since it rests on our facts on the two versions; `--ask-providers` would settle it"
    )]
    ProviderNotAsked,
    #[error(
        "a warning, since it rests on version {0} of the provider; `tfchurn learn` asks your own"
    )]
    OtherVersion(Version),
    /// As an oracle words it.
    #[error("a warning, since {0}")]
    Since(&'static str),
    #[error("a warning, since it happens only when the count drops to 0")]
    LastOneGoes,
    #[error("a warning, since no caller in the repository does so")]
    NoCaller,
    #[error("a warning, since it takes a change by hand and no data is lost")]
    ByHand,
    #[error("a warning, since only older releases that `required_version` admits do this")]
    OlderRelease,
    #[error("a warning, since it starts from values that fail one of the code's own conditions")]
    RefusedStart,
    #[error("a warning, since it rests on a value that is not known here")]
    UnknownValue,
    #[error("a warning, since we invented those values")]
    InventedValues,
    #[error("a warning, since this root gets other values from elsewhere too")]
    ValuesElsewhere,
    #[error("a warning, since nothing shows that it is deployed with these values")]
    AssumedEnvironment,
    #[error("a warning, since no plan destroys it, and it may be gone already")]
    Abandoned,
}

/// The severity, and what to tell the reader if something lowers it.
pub(crate) fn grade(trigger: Trigger, doubt: Option<Doubt>) -> (Severity, Option<Doubt>) {
    let (is_error, own) = match trigger {
        Trigger::Edit { harm: Harm::AssumedLoss, .. } => (false, Some(Doubt::AssumedReplacement)),
        Trigger::Edit { harm: Harm::Loss, occasion, is_grave } => match occasion {
            Occasion::Everyday => (true, None),
            Occasion::ByHand => (is_grave, (!is_grave).then_some(Doubt::ByHand)),
            Occasion::LastOneGoes => (false, Some(Doubt::LastOneGoes)),
            Occasion::Caller => (false, Some(Doubt::NoCaller)),
            Occasion::World => (false, None),
        },
        Trigger::Edit { .. } | Trigger::MovedState => (false, None),
        Trigger::Destruction { verdict: Verdict::Undecided, .. } => (false, None),
        Trigger::Destruction { verdict, holds_data } => {
            (verdict.is_avoidable() || holds_data, None)
        }
        Trigger::Failure | Trigger::SharedState => (true, None),
    };
    let severity = if is_error && doubt.is_none() { Severity::Error } else { Severity::Warning };
    match (doubt, own) {
        (Some(Doubt::Since(_)), own @ Some(Doubt::AssumedReplacement)) => (severity, own),
        (doubt, own) => (severity, doubt.or(own)),
    }
}

impl Severity {
    pub fn fails(self, threshold: FailOn) -> bool {
        threshold == FailOn::Warning || (threshold == FailOn::Error && self == Severity::Error)
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::Severity::{Error, Warning};
    use super::*;

    #[test]
    fn each_trigger_has_its_severity_and_a_doubt_caps_it() {
        let edit = |occasion, harm, is_grave| Trigger::Edit { occasion, harm, is_grave };
        let destruction = |verdict, holds_data| Trigger::Destruction { verdict, holds_data };
        for (trigger, wanted) in [
            (edit(Occasion::Everyday, Harm::Loss, false), Error),
            (edit(Occasion::Everyday, Harm::AssumedLoss, true), Warning),
            (edit(Occasion::Everyday, Harm::InPlace, true), Warning),
            (edit(Occasion::ByHand, Harm::Loss, true), Error),
            (edit(Occasion::ByHand, Harm::Loss, false), Warning),
            (edit(Occasion::World, Harm::Loss, true), Warning),
            (edit(Occasion::Caller, Harm::Loss, true), Warning),
            (edit(Occasion::LastOneGoes, Harm::Loss, true), Warning),
            (destruction(Verdict::Needed, true), Error),
            (destruction(Verdict::Needed, false), Warning),
            (destruction(Verdict::Removed, true), Error),
            (destruction(Verdict::Removed, false), Warning),
            (destruction(Verdict::Needless, false), Error),
            (destruction(Verdict::Shifted, false), Error),
            (destruction(Verdict::Moved, false), Error),
            (destruction(Verdict::Undecided, true), Warning),
            (Trigger::Failure, Error),
            (Trigger::MovedState, Warning),
            (Trigger::SharedState, Error),
        ] {
            assert_eq!(grade(trigger, None).0, wanted, "{trigger:?}");
            assert_eq!(
                grade(trigger, Some(Doubt::OlderRelease)),
                (Warning, Some(Doubt::OlderRelease))
            );
        }
    }
}
