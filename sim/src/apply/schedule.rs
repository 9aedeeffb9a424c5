//! The order that Terraform's graph imposes on a plan's operations, and a simulated run in one of
//! the orders that the graph allows.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::Dfs;

use super::{Clash, Operation, Stage};
use crate::config::NodeId;
use crate::plan::{Plan, Planner};
use crate::semantics::Bug;
use crate::value::Digest;

/// How to order the operations that the graph leaves unordered.
#[derive(Clone, Copy, Debug, Default)]
pub enum Interleaving {
    /// Picks an order that avoids clashes, so that the apply fails only if every order fails.
    #[default]
    Lucky,
    /// Picks a pseudo-random order from this seed.
    Seeded(u64),
}

/// The synchronisation points of one declaration. If one resource depends on another, each of its
/// instances waits for every instance of the other. Routing those edges through a barrier takes
/// n + m edges in place of n * m.
#[derive(Clone, Copy)]
enum Barrier {
    BeforeWrites,
    AfterWrites,
    BeforeDestroys,
    AfterDestroys,
    /// The declaration and all its dependants have been written.
    AfterDependants,
}

const BARRIERS: usize = 5;

/// The dependency graph of a plan's operations.
pub struct Schedule {
    /// An edge points from the vertex that must come first. A `None` vertex is a barrier.
    graph: DiGraph<Option<Operation>, ()>,
    operations: BTreeMap<Operation, NodeIndex>,
    /// For each barrier, the vertices that come after it. It is filled in on demand.
    reached: Vec<OnceCell<FixedBitSet>>,
}

impl Schedule {
    /// Builds the graph for the changes in `plan`.
    pub fn new(planner: &Planner, plan: &Plan) -> Schedule {
        use Barrier::*;
        let (config, mut graph) = (planner.config, DiGraph::new());
        let has_bug = |bug| planner.semantics.has_bug(bug);
        // Every path between two operations runs through dependencies of the changed resources, so
        // the other declarations can be left out.
        let nodes = config.graph.upstream(plan.changes.iter().filter_map(|it| it.node));
        let nodes: Vec<NodeId> = nodes.iter().collect();
        let at = |node: NodeId, barrier: Barrier| {
            NodeIndex::new(nodes.partition_point(|it| *it < node) * BARRIERS + barrier as usize)
        };
        (0..nodes.len() * BARRIERS).for_each(|_| _ = graph.add_node(None));
        let creates_first = &config.creating_first;
        let mut edges = Vec::new();
        for &node in &nodes {
            edges.extend(
                [(BeforeWrites, AfterWrites), (BeforeDestroys, AfterDestroys)]
                    .map(|(a, b)| (at(node, a), at(node, b))),
            );
            if !creates_first[node] && config[node].resource().is_some() {
                edges.push((at(node, BeforeDestroys), at(node, BeforeWrites)));
            }
            for need in config.graph.needs(node) {
                edges.push((at(need, AfterWrites), at(node, BeforeWrites)));
                edges.push((at(node, AfterDependants), at(need, AfterDependants)));
                if !has_bug(Bug::DestroyInWrongOrder) {
                    edges.push((at(node, AfterDestroys), at(need, BeforeDestroys)));
                }
            }
        }
        let mut operations = BTreeMap::new();
        for (position, change) in plan.changes.iter().enumerate() {
            let mut add = |stage| {
                let operation = Operation { change: position, stage };
                *operations.entry(operation).or_insert(graph.add_node(Some(operation)))
            };
            let destroy = change.action.destroys().then(|| add(Stage::Destroy));
            let write = change.action.writes().then(|| add(Stage::Write));
            let Some(node) = change.node else { continue };
            if let Some(write) = write {
                edges.extend([
                    (at(node, BeforeWrites), write),
                    (write, at(node, AfterWrites)),
                    (write, at(node, AfterDependants)),
                ]);
            }
            let Some(destroy) = destroy else { continue };
            edges.extend([(at(node, BeforeDestroys), destroy), (destroy, at(node, AfterDestroys))]);
            if creates_first[node] {
                edges.push((at(node, AfterDependants), destroy));
            } else {
                edges.push((destroy, at(node, AfterWrites)));
                edges.extend(
                    write
                        .filter(|_| !has_bug(Bug::CreateDoesNotWaitForDestroy))
                        .map(|write| (destroy, write)),
                );
            }
        }
        graph.extend_with_edges(edges);
        Schedule { graph, operations, reached: vec![OnceCell::new(); nodes.len() * BARRIERS] }
    }

    /// Returns every operation, in the order of the plan's changes.
    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        self.operations.keys().copied()
    }

    /// Returns the operations that wait, directly or indirectly, for an operation that `is_chosen`.
    pub fn after_any(&self, is_chosen: impl Fn(Operation) -> bool) -> BTreeSet<Operation> {
        let chosen = self.operations.iter().filter(|it| is_chosen(*it.0));
        let mut pending = Vec::from_iter(chosen.flat_map(|it| self.graph.neighbors(*it.1)));
        let mut reached = BTreeSet::new();
        while let Some(index) = pending.pop() {
            if reached.insert(index) {
                pending.extend(self.graph.neighbors(index));
            }
        }
        reached.into_iter().filter_map(|it| self.graph[it]).collect()
    }

    /// Whether `first` comes before `second` in every order.
    pub fn always_precedes(&self, first: Operation, second: Operation) -> bool {
        let (first, second) = (self.operations[&first], self.operations[&second]);
        // An operation's edges lead only to barriers, or from the destruction in a replacement to
        // its write. There are few barriers, so the vertices that come after each one are cached.
        self.graph.neighbors(first).any(|next| {
            let reach = || {
                let mut search = Dfs::new(&self.graph, next);
                while search.next(&self.graph).is_some() {}
                FixedBitSet::from_iter(search.discovered.ones())
            };
            next == second
                || (self.graph[next].is_none()
                    && self.reached[next.index()].get_or_init(reach).contains(second.index()))
                || self.graph[next].is_some_and(|it| {
                    self.graph[second].is_some_and(|second| self.always_precedes(it, second))
                })
        })
    }

    /// Runs the operations. Returns those that succeeded, in order, and the first clash that was
    /// hit. Operations that do not depend on a refused one still run.
    pub fn run<'a>(
        &self,
        clashes: &'a [Clash],
        interleaving: Interleaving,
    ) -> (Vec<Operation>, Option<&'a Clash>) {
        let mut clashes_by_operation: BTreeMap<Operation, Vec<&Clash>> = BTreeMap::new();
        clashes
            .iter()
            .for_each(|clash| clashes_by_operation.entry(clash.operation).or_default().push(clash));
        let priority = |index: NodeIndex| match (self.graph[index], interleaving) {
            (None, _) => (0, index),
            (Some(operation), Interleaving::Lucky) => (1 + operation.stage as u64, index),
            (Some(operation), Interleaving::Seeded(seed)) => {
                (Digest::of_seed(seed).and(operation).bits() | 1, index)
            }
        };
        let waiting = |index| self.graph.neighbors_directed(index, Direction::Incoming).count();
        let mut waiting: Vec<usize> = self.graph.node_indices().map(waiting).collect();
        let mut ready: BTreeSet<_> =
            self.graph.node_indices().filter(|it| waiting[it.index()] == 0).map(priority).collect();
        let (mut order, mut done, mut refused) = (Vec::new(), BTreeSet::new(), None);
        loop {
            let obstacle = |index: NodeIndex| {
                let clashes = clashes_by_operation.get(&self.graph[index]?)?;
                clashes
                    .iter()
                    .copied()
                    .find(|clash| clash.cleared_by.is_none_or(|it| !done.contains(&it)))
            };
            let is_lucky = matches!(interleaving, Interleaving::Lucky);
            let next = ready
                .iter()
                .find(|(_, index)| !is_lucky || obstacle(*index).is_none())
                .or(ready.first());
            let Some(&(rank, index)) = next else { return (order, refused) };
            ready.remove(&(rank, index));
            if let Some(clash) = obstacle(index) {
                refused.get_or_insert(clash);
                continue;
            }
            order.extend(self.graph[index]);
            done.extend(self.graph[index]);
            for later in self.graph.neighbors(index) {
                waiting[later.index()] -= 1;
                ready.extend((waiting[later.index()] == 0).then(|| priority(later)));
            }
        }
    }
}
