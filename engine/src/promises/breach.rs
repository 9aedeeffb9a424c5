//! A breach, which is a broken promise: its kind of fault, the instance, what was expected, and how
//! a script can detect it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tfchurn_sim::address::Address;

/// The kinds of planner fault. Baselines store the variants' names, and "it" in each message is the
/// planner.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, thiserror::Error,
)]
#[serde(rename_all = "kebab-case")]
pub enum PlannerFaultKind {
    #[error("it crashes")]
    Crash,
    #[error("it hangs")]
    Hang,
    #[error("it finds a cycle among destructions, which the code does not have")]
    CycleOfDestructions,
    #[error("it finds a cycle between a creation and a destruction, which the code does not have")]
    CycleWithCreation,
    #[error("it refuses to plan valid code")]
    PlanRefused,
    #[error("it accepts a plan, and does not apply it as planned")]
    PlanNotApplied,
    #[error("it prints a sensitive value")]
    Leak,
    #[error("it loses an object from the state without destroying it")]
    ObjectLost,
    #[error("a whole destroy leaves something behind")]
    DestroyIncomplete,
    #[error("it destroys an object before what depends on it")]
    DestroyOrder,
    #[error("it writes an object before what it depends on")]
    CreateOrder,
    #[error("it does the two halves of a replacement in the wrong order")]
    ReplacementOrder,
    #[error("it keeps an instance that it must replace")]
    NotReplaced,
    #[error("it leaves a state that does not match the code or the cloud")]
    WrongState,
    #[error("a second plan is not empty")]
    SecondPlan,
    #[error("a refresh reports a change where there is none")]
    FalseDrift,
    #[error("it changes an instance although nothing that it depends on changes")]
    NeedlessChange,
    #[error("a pure move changes something")]
    ImpureMove,
    #[error("`-target` changes another instance of the module")]
    OutsideTarget,
    #[error("its planning time grows faster than the code")]
    SlowPlan,
}

/// One occurrence of a fault in a run.
#[derive(Clone, Debug)]
pub struct Breach {
    pub fault: PlannerFaultKind,
    /// Counted from 1. The first apply is 0.
    pub step: usize,
    pub instance: Option<String>,
    /// Distinguishes faults of the same kind. Baselines store it, so it must not contain the names of
    /// the case's resources.
    pub cause: String,
    /// What should have happened, and what did.
    pub expectation: String,
    /// The full text of the binary's error, which may name the instances.
    pub(crate) details: String,
    pub(crate) evidence: FaultEvidence,
}

/// What a script looks for to detect a fault in a step.
#[derive(Clone, Debug)]
pub(crate) enum FaultEvidence {
    Prints(String),
    /// The step prints the first text, and never the second.
    PrintsWithout(String, String),
    /// The step prints the first text before the second.
    PrintsBefore(String, String),
    /// The state lists the instance afterwards, or does not.
    InState {
        address: String,
        is_listed: bool,
    },
    /// The plan is not empty.
    HasChanges,
    /// A command is still running after this long.
    Outlasts(Duration),
    /// A command ends on a signal or a panic.
    Crashes,
}

impl PlannerFaultKind {
    /// Whether the fault may depend on thread timing, so that one clean run proves little.
    pub(crate) fn may_be_a_race(self) -> bool {
        use PlannerFaultKind::*;
        matches!(self, DestroyOrder | CreateOrder | ReplacementOrder | NotReplaced | FalseDrift)
    }

    /// The name in JSON reports and baselines, such as `destroy-order`.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }
}

impl Breach {
    pub(crate) fn new(
        fault: PlannerFaultKind,
        expectation: String,
        evidence: FaultEvidence,
    ) -> Breach {
        let (cause, details) = (String::new(), String::new());
        Breach { fault, step: 0, instance: None, cause, expectation, details, evidence }
    }

    pub(crate) fn on(self, instance: &Address) -> Breach {
        Breach { instance: Some(instance.to_string()), ..self }
    }

    /// A copy with `prefix` stripped from the names in it.
    pub(crate) fn without(&self, prefix: &str) -> Breach {
        let plain = |text: &String| text.replace(prefix, "");
        let evidence = match &self.evidence {
            FaultEvidence::Prints(text) => FaultEvidence::Prints(plain(text)),
            FaultEvidence::PrintsWithout(a, b) => FaultEvidence::PrintsWithout(plain(a), plain(b)),
            FaultEvidence::PrintsBefore(a, b) => FaultEvidence::PrintsBefore(plain(a), plain(b)),
            FaultEvidence::InState { address, is_listed } => {
                FaultEvidence::InState { address: plain(address), is_listed: *is_listed }
            }
            other => other.clone(),
        };
        Breach {
            instance: self.instance.as_ref().map(plain),
            expectation: plain(&self.expectation),
            evidence,
            ..self.clone()
        }
    }

    pub(crate) fn because(self, cause: impl Into<String>) -> Breach {
        Breach { cause: cause.into(), ..self }
    }
}
