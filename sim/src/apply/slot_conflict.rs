//! A conflict over a *slot*: a place in the cloud that holds one value, such as a bucket's policy.
//! `slots.rs` and `ownership.rs` find these conflicts.

use super::{Interleaving, Schedule, Stage};
use crate::address::Address;
use crate::plan::{Plan, Planner};
use crate::value::Value;

/// A slot to which instances write different values.
#[derive(Clone, Debug)]
pub struct SlotConflict {
    /// The arguments that name the slot, as an object.
    pub slot: Value,
    /// The instances that write the slot.
    pub writers: Vec<Address>,
    /// Whether the first writer owns the whole slot, and removes what the others add.
    pub is_owned: bool,
}

impl SlotConflict {
    /// Returns the writer whose value remains after `plan` is applied, if the plan writes the slot.
    pub fn last_writer(
        &self,
        planner: &Planner,
        plan: &Plan,
        interleaving: Interleaving,
    ) -> Option<Address> {
        let (order, _) = Schedule::new(planner, plan).run(&[], interleaving);
        let writes = order.iter().rev().filter(|it| it.stage == Stage::Write);
        writes
            .map(|it| &plan.changes[it.change].address)
            .find(|it| self.writers.contains(it))
            .cloned()
    }
}
