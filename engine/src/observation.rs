//! All that a real binary was seen to do in one step.

use std::collections::BTreeSet;

use tfchurn_providers::cloud::Call;
use tfchurn_sim::address::Address;

use crate::outcome::Outcome;
use crate::plan_output::PlannedChange;
use crate::state::Object;
use crate::transcript::{Ending, Transcript};

#[derive(Debug, Default)]
pub(crate) struct Observation {
    /// What the state held, after the step's own edits to it.
    pub before: Vec<Object>,
    /// `None` for the first apply, which makes no separate plan. If showing the plan failed, it is
    /// that command's.
    pub plan: Option<Transcript>,
    /// Those that change nothing are listed too, unless the whole plan is empty.
    pub changes: Vec<PlannedChange>,
    /// What the plan says was changed outside Terraform.
    pub drifted: Vec<Address>,
    pub apply: Option<Transcript>,
    pub after: Vec<Object>,
    /// What the test cloud was asked to do.
    pub calls: Vec<Call>,
    /// The ids of all that is then in the test cloud.
    pub in_cloud: BTreeSet<String>,
    pub outcome: Outcome,
}

impl Observation {
    pub fn transcripts(&self) -> impl Iterator<Item = &Transcript> {
        self.plan.iter().chain(&self.apply)
    }

    pub fn is_success(&self) -> bool {
        self.transcripts().all(Transcript::is_success)
    }

    /// Whether no command crashed or hung, so that what it printed and stored is all that it did.
    pub fn ends_by_itself(&self) -> bool {
        self.transcripts().all(|it| matches!(it.ending, Ending::Exited(_)) && it.panic().is_none())
    }

    /// Whether its apply failed only because the test cloud or a provisioner did.
    pub fn fails_as_asked(&self) -> bool {
        let problems = || self.apply.iter().flat_map(Transcript::problems);
        self.ends_by_itself() && problems().count() > 0 && problems().all(|it| it.is_asked_for())
    }

    pub fn is_plan_empty(&self) -> bool {
        self.plan.as_ref().is_some_and(|it| it.is_success() && !it.has_changes())
    }
}
