//! The promise that an apply does exactly what was planned, and that no object is lost from the
//! state or left behind by a destroy.

use std::collections::BTreeSet;

use tfchurn_providers::cloud::CloudOperation;
use tfchurn_sim::address::Address;

use super::timeline::{AppliedOperation, operation_of, start_line, words};
use super::{Breach, FaultEvidence, PlannerFaultKind};
use crate::observation::Observation;
use crate::plan_output::PlanAction;
use crate::session::StepAttempt;
use crate::state::is_in_cloud;

pub fn check(attempt: &StepAttempt, applied_operations: &[AppliedOperation]) -> Vec<Breach> {
    let observed = &attempt.observed;
    let mut all = lost(observed, applied_operations);
    if observed.plan.is_some() {
        all.extend(skipped(observed, applied_operations));
        all.extend(unplanned(observed, applied_operations));
    }
    if attempt.step.destroy && attempt.step.target.is_empty() && observed.is_success() {
        let is_real =
            |id: &String, address| !is_in_cloud(address) || observed.in_cloud.contains(id);
        all.extend(observed.after.iter().filter(|it| is_real(&it.id, &it.address)).map(|it| {
            let expectation =
                format!("`{}` was to be destroyed, and is still in the state", it.address);
            Breach::new(
                PlannerFaultKind::DestroyIncomplete,
                expectation,
                never_destroys(&it.address),
            )
            .on(&it.address)
        }));
    }
    all
}

fn never_destroys(address: &Address) -> FaultEvidence {
    FaultEvidence::PrintsWithout(String::new(), start_line(address, CloudOperation::Delete))
}

/// The line of the plan that announces the change of `address`.
pub fn heading(observed: &Observation, address: &Address) -> String {
    let start = format!("# {address} ");
    let mut lines = observed.plan.iter().flat_map(|it| it.output.lines()).map(str::trim);
    let line = lines.rfind(|it| it.starts_with(&start) && !it.contains("(deposed"));
    line.map_or(start.clone(), String::from)
}

fn lost(observed: &Observation, applied_operations: &[AppliedOperation]) -> Vec<Breach> {
    let kept = BTreeSet::from_iter(observed.after.iter().map(|it| it.id.as_str()));
    let is_forgotten = |id: &str| {
        observed.changes.iter().any(|it| it.id() == Some(id) && it.does(PlanAction::Forget))
    };
    let is_destroyed = |id: &str| {
        applied_operations
            .iter()
            .any(|it| it.operation == CloudOperation::Delete && it.id.as_deref() == Some(id))
    };
    let is_untracked = |id: &str| !kept.contains(id) && !is_forgotten(id);
    let old = observed.before.iter().filter(|it| is_untracked(&it.id)).filter(|it| {
        match &*it.address.resource.block.kind {
            _ if is_in_cloud(&it.address) => observed.in_cloud.contains(&it.id),
            // Other providers may rightly drop an object during a refresh, so only `terraform_data` is judged.
            kind => kind == "terraform_data" && !is_destroyed(&it.id),
        }
    });
    let old = old.map(|it| {
        let planned = observed.changes.iter().find(|change| change.id() == Some(&it.id));
        let address = planned.map_or(&it.address, |it| &it.address);
        let expectation = format!("the old object of `{address}` was to be destroyed or kept, and it still exists, though the state has lost it");
        Breach::new(PlannerFaultKind::ObjectLost, expectation, never_destroys(address)).on(address)
    });
    let created = observed
        .calls
        .iter()
        .filter(|it| it.operation == CloudOperation::Create)
        .filter_map(|it| it.id.as_ref());
    let new = created.filter(|id| is_untracked(id) && observed.in_cloud.contains(*id)).map(|id| {
        let expectation = format!("the new object `{id}` was to be stored, and the state lacks it");
        Breach::new(PlannerFaultKind::ObjectLost, expectation, FaultEvidence::Prints(id.clone()))
            .because("a new object")
    });
    old.chain(new).collect()
}

/// Reports planned operations that were not applied. Only a successful apply is judged, since a
/// failure rightly skips some operations.
fn skipped(observed: &Observation, applied_operations: &[AppliedOperation]) -> Vec<Breach> {
    let changes = observed.changes.iter().filter(|_| observed.is_success());
    let planned = changes.flat_map(|change| {
        change.verbs().iter().filter_map(move |it| Some((change, operation_of(*it)?)))
    });
    let skipped = planned.filter(|(change, operation)| {
        let is_same_object = |it: &&AppliedOperation| {
            *operation == CloudOperation::Create || it.id.as_deref() == change.id()
        };
        !change.may_be_no_op()
            && !applied_operations
                .iter()
                .filter(is_same_object)
                .any(|it| it.operation == *operation && it.address == change.address)
    });
    let breach = |(address, operation): (&Address, CloudOperation)| {
        let past = words(operation).past;
        let expectation =
            format!("`{address}` was to be {past}, and the apply succeeded without that");
        let evidence = FaultEvidence::PrintsWithout(
            heading(observed, address),
            start_line(address, operation),
        );
        Breach::new(PlannerFaultKind::PlanNotApplied, expectation, evidence)
            .on(address)
            .because(format!("not {past}"))
    };
    skipped.map(|(change, operation)| breach((&change.address, operation))).collect()
}

/// Reports applied operations that the plan did not include.
fn unplanned(observed: &Observation, applied_operations: &[AppliedOperation]) -> Vec<Breach> {
    let is_extra = |(at, act): &(usize, &AppliedOperation)| {
        let planned = observed
            .changes
            .iter()
            .filter(|it| it.address == act.address && it.does(words(act.operation).verb));
        let done = applied_operations[..=*at]
            .iter()
            .filter(|it| it.address == act.address && it.operation == act.operation);
        done.count() > planned.count()
    };
    let breach = |(_, AppliedOperation { address, operation, .. }): (usize, &AppliedOperation)| {
        let past = words(*operation).past;
        let expectation = format!("`{address}` was {past}, which the plan did not say");
        let evidence = FaultEvidence::Prints(start_line(address, *operation));
        Breach::new(PlannerFaultKind::PlanNotApplied, expectation, evidence)
            .on(address)
            .because(format!("{past} unplanned"))
    };
    applied_operations.iter().enumerate().filter(is_extra).map(breach).collect()
}
