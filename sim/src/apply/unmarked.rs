//! Finds the *unmarked* instances: those that inherit `create_before_destroy` from a dependant, but
//! that an apply stores without it. Deleting one later can make a cycle (see
//! `plan/create_first.rs`).

use std::collections::BTreeSet;

use super::{Operation, Stage, reach};
use crate::address::Address;
use crate::plan::{Change, Plan, Planner};
use crate::semantics::Quirk;

/// Returns the instances that are unmarked after `plan` is applied.
pub(super) fn left_unmarked(planner: &Planner, plan: &Plan) -> BTreeSet<Address> {
    let (asking, spread) =
        (&planner.config.sets_create_before_destroy, &planner.config.creating_first);
    let is_reached = |it: &Change| it.action.writes() && it.node.is_some_and(|node| spread[node]);
    let is_concerned = plan.changes.iter().any(is_reached) || !plan.prior.unmarked.is_empty();
    if asking.is_empty() || !is_concerned || !planner.semantics.has(Quirk::CreateFirstNotStored) {
        return BTreeSet::new();
    }
    let marked = reach::of_create_first(planner, plan, asking);
    let is_unmarked = |(change, it): &(usize, &Change)| {
        is_reached(it) && !marked.contains(&Operation { change: *change, stage: Stage::Write })
    };
    let written = plan.changes.iter().enumerate().filter(is_unmarked).map(|(_, it)| &it.address);
    // A plan marks every instance that it visits, so only those out of scope stay unmarked.
    let is_out_of_scope =
        |it: &&Address| plan.scope.as_ref().is_some_and(|scope| !scope.includes(it));
    written.chain(plan.prior.unmarked.iter().filter(is_out_of_scope)).cloned().collect()
}
