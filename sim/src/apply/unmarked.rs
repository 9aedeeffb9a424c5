//! An apply can fail to store that `create_before_destroy` has spread to an instance.

use std::collections::BTreeSet;

use super::{Operation, Stage, reach};
use crate::address::Address;
use crate::plan::create_first::{asking, nodes};
use crate::plan::{Change, Plan, Planner};
use crate::semantics::Quirk;

/// The instances that applying `plan` stores without the setting that has spread to them.
pub(super) fn left_unmarked(planner: &Planner, plan: &Plan) -> BTreeSet<Address> {
    let asking = asking(planner.config);
    if asking.is_empty() || !planner.semantics.has(Quirk::CreateFirstNotStored) {
        return BTreeSet::new();
    }
    let (spread, marked) = (nodes(planner.config), reach::of_create_first(planner, plan, &asking));
    let is_unmarked = |(change, it): &(usize, &Change)| {
        it.action.writes()
            && it.node.is_some_and(|node| spread[node])
            && !marked.contains(&Operation { change: *change, stage: Stage::Write })
    };
    let written = plan.changes.iter().enumerate().filter(is_unmarked).map(|(_, it)| &it.address);
    // A plan marks every instance that it visits.
    let is_passed_over =
        |it: &&Address| plan.scope.as_ref().is_some_and(|scope| !scope.includes(it));
    written.chain(plan.prior.unmarked.iter().filter(is_passed_over)).cloned().collect()
}
