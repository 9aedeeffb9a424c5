//! `--accept`: what someone agrees to destroy. It stays in the plan, and is no longer a finding.

use std::collections::BTreeMap;

use tfchurn_sim::address::Address;

use super::outcome::Outcome;
use crate::commands::options::{Acceptance, Options};
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::omission::{Reason, Subject};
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

/// `plan` says which root and environment `outcome` is of.
pub fn apply(accepted: &[Acceptance], plan: &RootPlan, outcome: &mut Outcome) {
    let accepted = Vec::from_iter(accepted.iter().filter(|it| it.applies_in(plan)));
    for own in &mut outcome.destroyed {
        own.is_accepted = accepted.iter().any(|it| it.pattern.matches(&own.address));
    }
    for own in &mut outcome.omissions {
        if let (Subject::Declaration(call), Reason::MissingModuleGone(_)) =
            (&own.subject, &own.reason)
            && accepted.iter().any(|it| it.covers_call(call))
        {
            own.reason = Reason::MissingModuleAccepted;
        }
    }
    let destroyed = BTreeMap::from_iter(outcome.destroyed.iter().map(|it| (&it.address, it)));
    // Agreeing to lose one object agrees to no loss of data that follows from it, and to no failed apply.
    let is_settled = |finding: &Finding| {
        let victims =
            Vec::from_iter(finding.impact.victims.iter().filter_map(|it| destroyed.get(it)));
        let followers = finding
            .impact
            .cascade
            .iter()
            .filter_map(|it| destroyed.get(it))
            .filter(|it| it.holds_data());
        !finding.spares_victims()
            && !victims.is_empty()
            && victims.into_iter().chain(followers).all(|it| it.is_accepted)
    };
    outcome.findings.retain(|it| !is_settled(it));
}

/// A notice for each that agrees to nothing. In a shard, it may be for another part.
pub fn unused(options: &Options, report: &Report) -> Vec<String> {
    let is_used = |own: &Acceptance| {
        report.plans.iter().filter(|it| own.applies_in(it)).any(|plan| {
            plan.deleted_calls.iter().any(|it| own.covers_call(it))
                || plan
                    .changes
                    .iter()
                    .any(|it| it.action.destroys() && own.pattern.matches(&it.address))
        })
    };
    let unused = options.accepted.iter().filter(|it| options.shard.parts() == 1 && !is_used(it));
    unused.map(|it| format!("`{it}` is accepted, but this change destroys nothing there")).collect()
}
