//! What a real binary did in one step: its output, its plan, its state and its calls to the test cloud.

use std::collections::BTreeSet;

use tfchurn_providers::cloud::CloudCall;
use tfchurn_sim::address::Address;

use crate::outcome::StepOutcome;
use crate::plan_output::PlannedChange;
use crate::state::StateObject;
use crate::transcript::{Ending, Transcript};

#[derive(Debug, Default)]
pub(crate) struct Observation {
    /// The objects in the state before the plan, after the step's taints and removals.
    pub before: Vec<StateObject>,
    /// The transcript of `plan`, or of `show` if that failed. `None` for the first apply, which
    /// makes no separate plan.
    pub plan: Option<Transcript>,
    /// The planned changes. No-ops are included, unless the whole plan is empty.
    pub changes: Vec<PlannedChange>,
    /// What the plan says was changed outside Terraform.
    pub drifted: Vec<Address>,
    pub apply: Option<Transcript>,
    pub after: Vec<StateObject>,
    /// What the test cloud was asked to do.
    pub calls: Vec<CloudCall>,
    /// The ids of the objects in the test cloud after the step.
    pub in_cloud: BTreeSet<String>,
    pub outcome: StepOutcome,
}

impl Observation {
    pub fn transcripts(&self) -> impl Iterator<Item = &Transcript> {
        self.plan.iter().chain(&self.apply)
    }

    pub fn is_success(&self) -> bool {
        self.transcripts().all(Transcript::is_success)
    }

    /// Whether no command crashed or hung. Only then are the output and the state complete.
    pub fn exited_normally(&self) -> bool {
        self.transcripts().all(|it| matches!(it.ending, Ending::Exited(_)) && it.panic().is_none())
    }

    /// Whether the apply failed, and every error came from the test cloud or a provisioner.
    pub fn has_only_injected_failures(&self) -> bool {
        let problems = || self.apply.iter().flat_map(Transcript::problems);
        self.exited_normally() && problems().count() > 0 && problems().all(|it| it.is_injected())
    }

    pub fn is_plan_empty(&self) -> bool {
        self.plan.as_ref().is_some_and(|it| it.is_success() && !it.has_changes())
    }
}
