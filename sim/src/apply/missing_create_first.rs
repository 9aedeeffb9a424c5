//! Finds the instances that inherit `create_before_destroy` from a dependant, but that an apply
//! stores without that flag. Deleting one later can make a cycle (see `plan/create_first.rs`).

use std::collections::BTreeSet;

use super::{Operation, Stage, reach};
use crate::address::Address;
use crate::plan::{Change, Plan, Planner};
use crate::semantics::Quirk;

/// Returns the instances whose inherited flag is missing from the state after `plan` is applied.
pub(super) fn after_apply(planner: &Planner, plan: &Plan) -> BTreeSet<Address> {
    let (setters, creating_first) =
        (&planner.config.sets_create_before_destroy, &planner.config.creating_first);
    let should_store_flag =
        |it: &Change| it.action.writes() && it.node.is_some_and(|node| creating_first[node]);
    let may_lack_flag =
        plan.changes.iter().any(should_store_flag) || !plan.prior.missing_create_first.is_empty();
    if setters.is_empty() || !may_lack_flag || !planner.semantics.has(Quirk::CreateFirstNotStored) {
        return BTreeSet::new();
    }
    let flagged_operations = reach::of_create_first(planner, plan, setters);
    let lacks_stored_flag = |(change, it): &(usize, &Change)| {
        should_store_flag(it)
            && !flagged_operations.contains(&Operation { change: *change, stage: Stage::Write })
    };
    let written =
        plan.changes.iter().enumerate().filter(lacks_stored_flag).map(|(_, it)| &it.address);
    // A plan restores the flag on every instance that it visits, so an instance that lacked it
    // before still does only if it is outside the plan's targets.
    let is_out_of_scope =
        |it: &&Address| plan.scope.as_ref().is_some_and(|scope| !scope.includes(it));
    written.chain(plan.prior.missing_create_first.iter().filter(is_out_of_scope)).cloned().collect()
}
