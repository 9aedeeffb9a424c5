//! Avoids trying the same edit in two starts where it would do the same. For example, if two starts
//! differ only in `var.dns`, and no resource depends on both `var.dns` and `var.subnets`, then edits
//! to `var.subnets` are tried in only the first.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::value::{Digest, Text};

use crate::starts::Start;

/// For each edited declaration, the inputs that could change the effect of editing it: those that
/// differ between starts, and that feed a resource which the declaration feeds too.
pub(crate) struct InputContext {
    /// For each such input, a digest of its value in each start.
    values: Vec<Vec<Option<Digest>>>,
    /// For each edited declaration, its inputs, as positions in `values`.
    inputs_by_node: FxHashMap<NodeId, Vec<usize>>,
    cache: FxHashMap<(usize, NodeId), Digest>,
}

impl InputContext {
    pub fn of(starts: &[Start], edited: &BTreeSet<NodeId>) -> InputContext {
        let mut by_name: BTreeMap<&Text, Vec<Option<Digest>>> = BTreeMap::new();
        for (at, start) in starts.iter().enumerate() {
            let inputs = &start.deployed.world.inputs;
            for (name, value) in inputs.variables.iter().chain(&inputs.literals) {
                by_name.entry(name).or_insert_with(|| vec![None; starts.len()])[at] =
                    Some(Digest::default().and(value));
            }
        }
        by_name.retain(|_, values| values.iter().any(|it| *it != values[0]));
        let mut inputs_by_node: FxHashMap<NodeId, Vec<usize>> = FxHashMap::default();
        for (at, name) in by_name.keys().enumerate() {
            let config = starts[0].deployed.world.config();
            let downstream = config.graph.downstream(config.nodes_of_input(name));
            let resources = downstream.iter().filter(|it| config[*it].repetition().is_some());
            let upstream = config.graph.upstream(resources);
            for &node in edited.iter().filter(|it| upstream[**it]) {
                inputs_by_node.entry(node).or_default().push(at);
            }
        }
        let values = by_name.into_values().collect();
        InputContext { values, inputs_by_node, cache: FxHashMap::default() }
    }

    /// A digest of the values that an edit of `node` interacts with in the start at position `start`.
    pub fn digest(&mut self, start: usize, node: NodeId) -> Digest {
        *self.cache.entry((start, node)).or_insert_with(|| {
            let inputs = self.inputs_by_node.get(&node).into_iter().flatten();
            inputs.map(|&at| self.values[at][start]).fold(Digest::default(), Digest::and)
        })
    }
}
