//! The promise of order: a dependant is destroyed before its dependency and written after it, and
//! `create_before_destroy` is honoured.

use tfchurn_providers::cloud::CloudOperation;
use tfchurn_sim::address::Address;

use super::needs::ObjectDependencies;
use super::timeline::{AppliedOperation, end_line, operation_of, start_line, words};
use super::{Breach, FaultEvidence, PlannerFaultKind};
use crate::dependencies::ResourceDependencies;
use crate::plan_output::{PlanAction, PlannedChange};
use crate::session::StepAttempt;

/// An operation in the plan, or one that the first apply performed.
struct ExpectedOperation<'a> {
    address: &'a Address,
    operation: CloudOperation,
    id: Option<&'a str>,
}

impl ExpectedOperation<'_> {
    fn ends_before(
        &self,
        later: &AppliedOperation,
        applied_operations: &[AppliedOperation],
    ) -> bool {
        let is_same_object = |it: &&AppliedOperation| {
            (it.operation, &it.address) == (self.operation, self.address)
                && (self.operation == CloudOperation::Create || it.id.as_deref() == self.id)
        };
        applied_operations
            .iter()
            .filter(is_same_object)
            .any(|it| it.ended.is_some_and(|it| it < later.started))
    }

    fn breach(&self, fault: PlannerFaultKind, early: &AppliedOperation) -> Breach {
        let (first, second) = (words(self.operation).past, words(early.operation).past);
        let expectation = match (fault, early.operation) {
            (PlannerFaultKind::ReplacementOrder, CloudOperation::Delete) => format!(
                "the old `{}` was to be {second} only once the new one was {first}",
                early.address
            ),
            (PlannerFaultKind::ReplacementOrder, _) => format!(
                "the new `{}` was to be {second} only once the old one was {first}",
                early.address
            ),
            _ => format!(
                "`{}` was to be {second} only once `{}` was {first}",
                early.address, self.address
            ),
        } + ", and it did not wait";
        let lines =
            (start_line(&early.address, early.operation), end_line(self.address, self.operation));
        Breach::new(fault, expectation, FaultEvidence::PrintsBefore(lines.0, lines.1))
            .on(&early.address)
    }
}

fn expected_operations<'a>(
    attempt: &'a StepAttempt,
    applied_operations: &'a [AppliedOperation],
) -> Vec<ExpectedOperation<'a>> {
    if attempt.observed.plan.is_none() {
        return applied_operations
            .iter()
            .map(|it| ExpectedOperation { address: &it.address, operation: it.operation, id: None })
            .collect();
    }
    let operations_of = |change: &'a PlannedChange| {
        let operations = change.verbs().iter().filter_map(|it| operation_of(*it));
        operations.map(|operation| ExpectedOperation {
            address: &change.address,
            operation,
            id: change.id(),
        })
    };
    attempt
        .observed
        .changes
        .iter()
        .filter(|it| {
            !it.may_be_no_op() || applied_operations.iter().any(|act| act.id.as_deref() == it.id())
        })
        .flat_map(operations_of)
        .collect()
}

pub fn check(
    attempt: &StepAttempt,
    applied_operations: &[AppliedOperation],
    dependencies: &ResourceDependencies,
    needs: &ObjectDependencies,
) -> Vec<Breach> {
    let (expected, mut all) = (expected_operations(attempt, applied_operations), Vec::new());
    for act in applied_operations {
        let is_delete = act.operation == CloudOperation::Delete;
        let is_same_object = |it: &&PlannedChange| match is_delete {
            true => it.id() == act.id.as_deref(),
            false => it.address == act.address,
        };
        let replacement =
            attempt.observed.changes.iter().filter(|it| it.replaces()).find(is_same_object);
        let sets_create_before_destroy = attempt
            .config
            .resource(&act.address.resource)
            .is_some_and(|it| it.lifecycle.create_before_destroy);
        let creates_first = replacement
            .is_some_and(|it| sets_create_before_destroy || it.verbs()[0] == PlanAction::Create);
        let is_needed_by = |user: &ExpectedOperation| {
            user.id.zip(act.id.as_deref()).is_some_and(|(user, id)| needs.depends_on(user, id))
        };
        let fault_if_late = |other: &ExpectedOperation| match (act.operation, other.operation) {
            (CloudOperation::Delete, CloudOperation::Create)
                if creates_first && other.address == &act.address =>
            {
                Some(PlannerFaultKind::ReplacementOrder)
            }
            (CloudOperation::Create, CloudOperation::Delete)
                if !creates_first && replacement.is_some_and(|it| it.id() == other.id) =>
            {
                Some(PlannerFaultKind::ReplacementOrder)
            }
            (CloudOperation::Delete, CloudOperation::Delete) => {
                is_needed_by(other).then_some(PlannerFaultKind::DestroyOrder)
            }
            // Under `create_before_destroy`, the old object must stay until its dependents are updated.
            (CloudOperation::Delete, CloudOperation::Update) => {
                (creates_first && is_needed_by(other)).then_some(PlannerFaultKind::DestroyOrder)
            }
            (CloudOperation::Delete, _) | (_, CloudOperation::Delete) => None,
            _ => dependencies
                .depends_on(&act.address, other.address)
                .then_some(PlannerFaultKind::CreateOrder),
        };
        let late = expected.iter().find_map(|other| {
            let fault =
                fault_if_late(other).filter(|_| !other.ends_before(act, applied_operations))?;
            let cause = if is_delete && other.operation == CloudOperation::Update {
                "before an update"
            } else {
                ""
            };
            Some(other.breach(fault, act).because(cause))
        });
        all.extend(late);
    }
    all
}
