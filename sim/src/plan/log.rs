//! The plan that a walk is building, with an index of its changes by resource.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Change, Plan, Scope};
use crate::address::Key;
use crate::config::NodeId;

pub(super) struct Log {
    /// The plan so far. Its changes are in walk order until `finish` sorts them.
    pub plan: Plan,
    /// The changes to the instances in `PlanRequest::muted`, which dependants must not notice. They
    /// join the plan only at the end, so that they fire no `replace_triggered_by` and defer no data
    /// source's read.
    pub muted_changes: Vec<Change>,
    /// The range of `plan.changes` for each resource that has changes.
    ranges: FxHashMap<NodeId, Range<usize>>,
}

impl Log {
    pub fn within(scope: Option<Arc<Scope>>) -> Log {
        let (muted_changes, ranges) = Default::default();
        Log { plan: Plan { scope, ..Plan::default() }, muted_changes, ranges }
    }

    /// Records that the changes from position `first` on belong to `resource`.
    pub fn close(&mut self, resource: NodeId, first: usize) {
        if first < self.plan.changes.len() {
            self.ranges.insert(resource, first..self.plan.changes.len());
        }
    }

    /// Returns the resources that have changes, in no particular order.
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

    /// Returns the finished plan, with its lists sorted.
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
