//! What a walk has found so far.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Change, Plan, Scope};
use crate::address::Key;
use crate::config::NodeId;

pub(super) struct Log {
    /// Its changes are in the order of the walk until the end.
    pub plan: Plan,
    /// Kept apart until the end, so that nothing is triggered or put off by them.
    pub muted_changes: Vec<Change>,
    /// Where the changes are of each resource that has any.
    ranges: FxHashMap<NodeId, Range<usize>>,
}

impl Log {
    pub fn within(scope: Option<Arc<Scope>>) -> Log {
        let (muted_changes, ranges) = Default::default();
        Log { plan: Plan { scope, ..Plan::default() }, muted_changes, ranges }
    }

    /// The changes from position `first` on are all those of `resource`.
    pub fn close(&mut self, resource: NodeId, first: usize) {
        if first < self.plan.changes.len() {
            self.ranges.insert(resource, first..self.plan.changes.len());
        }
    }

    /// Those that have changes, in no order.
    pub fn resources(&self) -> impl Iterator<Item = NodeId> {
        self.ranges.keys().copied()
    }

    pub fn changes_of(&self, resource: NodeId) -> &[Change] {
        self.ranges.get(&resource).map_or(&[], |range| &self.plan.changes[range.clone()])
    }

    /// The changes to a resource in one module instance, in key order.
    pub fn changes_within(&self, resource: NodeId, module_keys: &[Key]) -> &[Change] {
        let changes = self.changes_of(resource);
        let start = changes.partition_point(|it| *it.address.module_keys < *module_keys);
        &changes[start..changes.partition_point(|it| *it.address.module_keys <= *module_keys)]
    }

    pub fn finish(mut self) -> Plan {
        let plan = &mut self.plan;
        plan.changes.append(&mut self.muted_changes);
        plan.changes.sort_by(|a, b| a.address.cmp(&b.address));
        plan.unchecked.dedup();
        plan.unchecked.sort();
        plan.unchecked.dedup();
        plan.ignored.sort();
        plan.assumptions.sort();
        self.plan
    }
}
