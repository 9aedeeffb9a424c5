//! Dependants are destroyed first and written last, and `create_before_destroy` is kept.

use tfchurn_providers::cloud::Operation;
use tfchurn_sim::address::Address;

use super::needs::Needs;
use super::timeline::{Act, end_line, operation_of, start_line, words};
use super::{Breach, Evidence, Fault};
use crate::dependencies::Dependencies;
use crate::plan_output::{PlannedChange, Verb};
use crate::session::Turn;

/// An operation that the plan holds, or that the first apply did.
struct Due<'a> {
    address: &'a Address,
    operation: Operation,
    id: Option<&'a str>,
}

impl Due<'_> {
    fn ends_before(&self, later: &Act, acts: &[Act]) -> bool {
        let is_own = |it: &&Act| {
            (it.operation, &it.address) == (self.operation, self.address)
                && (self.operation == Operation::Create || it.id.as_deref() == self.id)
        };
        acts.iter().filter(is_own).any(|it| it.ended.is_some_and(|it| it < later.started))
    }

    fn breach(&self, fault: Fault, early: &Act) -> Breach {
        let (first, second) = (words(self.operation).past, words(early.operation).past);
        let due = match (fault, early.operation) {
            (Fault::ReplacementOrder, Operation::Delete) => format!(
                "the old `{}` was to be {second} only once the new one was {first}",
                early.address
            ),
            (Fault::ReplacementOrder, _) => format!(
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
        Breach::new(fault, due, Evidence::PrintsBefore(lines.0, lines.1)).on(&early.address)
    }
}

fn all_due<'a>(turn: &'a Turn, acts: &'a [Act]) -> Vec<Due<'a>> {
    if turn.seen.plan.is_none() {
        return acts
            .iter()
            .map(|it| Due { address: &it.address, operation: it.operation, id: None })
            .collect();
    }
    let own = |change: &'a PlannedChange| {
        let operations = change.verbs().iter().filter_map(|it| operation_of(*it));
        operations.map(|operation| Due { address: &change.address, operation, id: change.id() })
    };
    turn.seen
        .changes
        .iter()
        .filter(|it| !it.may_be_idle() || acts.iter().any(|act| act.id.as_deref() == it.id()))
        .flat_map(own)
        .collect()
}

pub fn check(turn: &Turn, acts: &[Act], dependencies: &Dependencies, needs: &Needs) -> Vec<Breach> {
    let (due, mut all) = (all_due(turn, acts), Vec::new());
    for act in acts {
        let is_delete = act.operation == Operation::Delete;
        let is_own = |it: &&PlannedChange| match is_delete {
            true => it.id() == act.id.as_deref(),
            false => it.address == act.address,
        };
        let replacement = turn.seen.changes.iter().filter(|it| it.replaces()).find(is_own);
        let asks = turn
            .config
            .resource(&act.address.resource)
            .is_some_and(|it| it.lifecycle.create_before_destroy);
        let creates_first = replacement.is_some_and(|it| asks || it.verbs()[0] == Verb::Create);
        let is_needed_by = |user: &Due| {
            user.id.zip(act.id.as_deref()).is_some_and(|(user, id)| needs.holds(user, id))
        };
        let fault_if_late = |other: &Due| match (act.operation, other.operation) {
            (Operation::Delete, Operation::Create)
                if creates_first && other.address == &act.address =>
            {
                Some(Fault::ReplacementOrder)
            }
            (Operation::Create, Operation::Delete)
                if !creates_first && replacement.is_some_and(|it| it.id() == other.id) =>
            {
                Some(Fault::ReplacementOrder)
            }
            (Operation::Delete, Operation::Delete) => {
                is_needed_by(other).then_some(Fault::DestroyOrder)
            }
            // The old object stays until its users have been given the new one.
            (Operation::Delete, Operation::Update) => {
                (creates_first && is_needed_by(other)).then_some(Fault::DestroyOrder)
            }
            (Operation::Delete, _) | (_, Operation::Delete) => None,
            _ => dependencies.holds(&act.address, other.address).then_some(Fault::CreateOrder),
        };
        let late = due.iter().find_map(|other| {
            let fault = fault_if_late(other).filter(|_| !other.ends_before(act, acts))?;
            let cause = if is_delete && other.operation == Operation::Update {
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
