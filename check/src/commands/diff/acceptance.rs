//! `--accept`: destructions that the user agrees to. They stay in the plan, but are not findings.

use std::collections::BTreeMap;

use tfchurn_sim::address::Address;

use super::outcome::DiffOutcome;
use crate::commands::options::{Acceptance, Options};
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::omission::{OmissionReason, OmissionSubject};
use crate::report::plan::RootPlan;
use crate::report::resource_id::ResourceId;

impl Acceptance {
    fn applies_in(&self, plan: &RootPlan) -> bool {
        let is_here = |place: &String| {
            plan.environment.as_ref() == Some(place)
                || plan.folder.ends_with(place.trim_start_matches("./"))
        };
        self.place.as_ref().is_none_or(is_here)
    }

    fn covers_call(&self, call: &ResourceId) -> bool {
        let inside = format!("{call}.any.resource").parse::<Address>();
        self.pattern.resource.is_none() && inside.is_ok_and(|it| self.pattern.matches(&it))
    }
}

/// Marks the accepted destructions in `outcome`, and drops their findings. `plan` names the root
/// and the environment of `outcome`.
pub fn apply(accepted: &[Acceptance], plan: &RootPlan, outcome: &mut DiffOutcome) {
    let accepted = Vec::from_iter(accepted.iter().filter(|it| it.applies_in(plan)));
    for destroyed in &mut outcome.destroyed {
        destroyed.is_accepted = accepted.iter().any(|it| it.pattern.matches(&destroyed.address));
    }
    for omission in &mut outcome.omissions {
        if let (OmissionSubject::Declaration(call), OmissionReason::MissingModuleGone(_)) =
            (&omission.subject, &omission.reason)
            && accepted.iter().any(|it| it.covers_call(call))
        {
            omission.reason = OmissionReason::MissingModuleAccepted;
        }
    }
    let destroyed = BTreeMap::from_iter(outcome.destroyed.iter().map(|it| (&it.address, it)));
    // A finding stays if it also destroys data, further down its cascade, that was not accepted. It
    // also stays if its harm is something other than destroying its victims, such as a failed apply.
    let is_accepted = |finding: &Finding| {
        let victims =
            Vec::from_iter(finding.impact.victims.iter().filter_map(|it| destroyed.get(it)));
        let followers = finding
            .impact
            .cascade
            .iter()
            .filter_map(|it| destroyed.get(it))
            .filter(|it| it.holds_data());
        !finding.victims_are_not_destroyed()
            && !victims.is_empty()
            && victims.into_iter().chain(followers).all(|it| it.is_accepted)
    };
    outcome.findings.retain(|it| !is_accepted(it));
}

/// Returns a notice for each acceptance that matches nothing. A sharded run returns none, since the
/// match may be in another shard.
pub fn unused(options: &Options, report: &Report) -> Vec<String> {
    let is_used = |acceptance: &Acceptance| {
        report.plans.iter().filter(|it| acceptance.applies_in(it)).any(|plan| {
            plan.deleted_calls.iter().any(|it| acceptance.covers_call(it))
                || plan
                    .changes
                    .iter()
                    .any(|it| it.action.destroys() && acceptance.pattern.matches(&it.address))
        })
    };
    let unused =
        options.accepted.iter().filter(|it| options.shard.shard_count() == 1 && !is_used(it));
    unused.map(|it| format!("`{it}` is accepted, but this change destroys nothing there")).collect()
}
