//! What leads to what in the graph that Terraform builds from a plan's changes. It has a vertex
//! for each changed instance, so it is finer than the graph of declarations.

use std::collections::{BTreeMap, BTreeSet};

use super::{Operation, Stage};
use crate::address::Key;
use crate::config::{Config, NodeId, NodeSet, Reference};
use crate::plan::{Action, Change, Plan, Planner, Scope};
use crate::semantics::{Quirk, Semantics};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Vertex {
    /// A declaration, apart from the changes to its instances.
    Node(NodeId),
    /// The writes to all the instances of a resource.
    Writes(NodeId),
    /// Likewise, their destructions.
    Destroys(NodeId),
    Operation(Operation),
}

struct ApplyGraph<'a> {
    config: &'a Config,
    semantics: Semantics,
    changes: &'a [Change],
    changes_of: BTreeMap<NodeId, Vec<usize>>,
    /// The resources whose destructions no write waits for, as they come after it.
    destroyed_last: Option<&'a NodeSet>,
}

/// A targeted apply applies `-target` again, and carries out only these operations.
pub(super) fn of_targets(planner: &Planner, plan: &Plan, scope: &Scope) -> BTreeSet<Operation> {
    let mut starts: Vec<Vertex> = scope.targeted_nodes(planner.config).map(Vertex::Node).collect();
    if planner.semantics.has(Quirk::TargetedApplyNeedsChangedTarget) {
        starts.clear();
    }
    for (change, _) in plan.changes.iter().enumerate().filter(|(_, it)| scope.names(&it.address)) {
        starts.extend([Stage::Write, Stage::Destroy].map(|stage| vertex(change, stage)));
    }
    reached(planner, plan, starts, Some(&planner.config.creating_first))
}

/// The operations to which `create_before_destroy` spreads from the resources `asking` for it.
pub(super) fn of_create_first(
    planner: &Planner,
    plan: &Plan,
    asking: &[NodeId],
) -> BTreeSet<Operation> {
    let mut starts: Vec<Vertex> = asking.iter().copied().map(Vertex::Writes).collect();
    if !planner.semantics.has(Quirk::CreateFirstNeedsChangedDependant) {
        starts.extend(asking.iter().copied().map(Vertex::Node));
    }
    if !planner.semantics.has(Quirk::CreateFirstSkipsReplacements) {
        let spread = &planner.config.creating_first;
        let creates_first =
            |it: &Change| it.action == Action::Replace && it.node.is_some_and(|node| spread[node]);
        let replaced = plan.changes.iter().enumerate().filter(|(_, it)| creates_first(it));
        starts.extend(replaced.map(|(change, _)| vertex(change, Stage::Write)));
    }
    reached(planner, plan, starts, None)
}

fn reached(
    planner: &Planner,
    plan: &Plan,
    mut pending: Vec<Vertex>,
    destroyed_last: Option<&NodeSet>,
) -> BTreeSet<Operation> {
    let (config, changes) = (planner.config, plan.changes.as_slice());
    let mut changes_of: BTreeMap<NodeId, Vec<usize>> = BTreeMap::new();
    for (change, it) in changes.iter().enumerate() {
        it.node.into_iter().for_each(|node| changes_of.entry(node).or_default().push(change));
    }
    let graph =
        ApplyGraph { config, semantics: planner.semantics, changes, changes_of, destroyed_last };
    let mut reached = BTreeSet::new();
    while let Some(next) = pending.pop() {
        if graph.exists(next) && reached.insert(next) {
            pending.extend(graph.needs(next));
        }
    }
    let operation = |it| if let Vertex::Operation(operation) = it { Some(operation) } else { None };
    reached.into_iter().filter_map(operation).collect()
}

fn vertex(change: usize, stage: Stage) -> Vertex {
    Vertex::Operation(Operation { change, stage })
}

impl ApplyGraph<'_> {
    fn exists(&self, vertex: Vertex) -> bool {
        let Vertex::Operation(Operation { change, stage }) = vertex else { return true };
        match stage {
            Stage::Write => self.changes[change].action != Action::Delete,
            Stage::Destroy => self.changes[change].action.destroys(),
        }
    }

    fn changes_of(&self, node: NodeId) -> impl Iterator<Item = usize> {
        self.changes_of.get(&node).into_iter().flatten().copied()
    }

    fn is_by_instance(&self) -> bool {
        self.semantics.has(Quirk::TargetedApplyByInstance)
    }

    fn needs(&self, from: Vertex) -> Vec<Vertex> {
        let all = |node, stage| self.changes_of(node).map(|it| vertex(it, stage)).collect();
        match from {
            Vertex::Writes(node) => all(node, Stage::Write),
            Vertex::Destroys(node) => all(node, Stage::Destroy),
            Vertex::Node(node) => self.node_needs(node),
            Vertex::Operation(Operation { change, stage }) => match self.changes[change].node {
                None => Vec::new(),
                Some(node) if stage == Stage::Write => self
                    .write_needs(change, node)
                    .into_iter()
                    .flat_map(|it| self.beside(change, it))
                    .collect(),
                Some(_) if self.is_by_instance() => self.holders(change),
                Some(node) => destroys(self.config.graph.downstream([node]), node)
                    .into_iter()
                    .flat_map(|it| self.beside(change, it))
                    .collect(),
            },
        }
    }

    /// An instance has no edges to those in other instances of its own module.
    fn beside(&self, change: usize, need: Vertex) -> Vec<Vertex> {
        let (node, stage) = match need {
            Vertex::Writes(node) => (node, Stage::Write),
            Vertex::Destroys(node) => (node, Stage::Destroy),
            _ => return vec![need],
        };
        let Change { address, node: own, .. } = &self.changes[change];
        let has_siblings = address.module_keys.iter().any(|key| *key != Key::None);
        if !has_siblings
            || own.is_none_or(|own| self.config[own].module != self.config[node].module)
        {
            return vec![need];
        }
        let all = self.changes_of.get(&node).map_or(&[][..], Vec::as_slice);
        let keys = |at: &usize| &self.changes[*at].address.module_keys;
        let from = &all[all.partition_point(|at| *keys(at) < address.module_keys)..];
        from.iter()
            .take_while(|at| *keys(at) == address.module_keys)
            .map(|&at| vertex(at, stage))
            .collect()
    }

    fn node_needs(&self, id: NodeId) -> Vec<Vertex> {
        let node = &self.config[id];
        let stops =
            node.resource().is_some() && self.semantics.has(Quirk::TargetedApplyStopsAtUnchanged);
        let repetition = node.repetition().and_then(|it| it.term()).map(|it| it.span);
        let is_followed =
            |it: &&Reference| !stops || repetition.is_some_and(|span| span.contains(it.span));
        let references = || node.references.iter().chain(&node.depends_on);
        let implied =
            self.config.graph.needs(id).filter(|id| references().all(|it| it.node != *id));
        (references().filter(is_followed).flat_map(|it| self.referents(it)))
            .chain(implied.flat_map(|id| [Vertex::Node(id), Vertex::Writes(id)]))
            .collect()
    }

    fn write_needs(&self, change: usize, id: NodeId) -> Vec<Vertex> {
        let (node, graph) = (&self.config[id], &self.config.graph);
        let references = || node.references.iter().chain(&node.depends_on);
        let mut needs = vec![Vertex::Node(id), vertex(change, Stage::Destroy)];
        needs.extend(references().flat_map(|it| self.referents(it)));
        if self.is_by_instance() {
            let splats = references().filter(|it| it.key.is_none());
            needs.extend(splats.map(|it| Vertex::Destroys(it.node)));
        } else {
            needs.extend(destroys(graph.upstream([id]), id));
            needs.extend(destroys(graph.downstream([id]), id));
        }
        let is_last =
            |node: NodeId| !self.is_by_instance() && self.destroyed_last.is_some_and(|it| it[node]);
        needs.retain(|it| match it {
            Vertex::Destroys(node) => !is_last(*node),
            own => *own != vertex(change, Stage::Destroy) || !is_last(id),
        });
        needs
    }

    /// A literal index leads to that instance alone, if it is written.
    fn referents(&self, reference: &Reference) -> Vec<Vertex> {
        let is_named = |at: &usize| reference.key.as_ref() == Some(&self.changes[*at].address.key);
        let named = self.changes_of(reference.node).filter(is_named);
        let named: Vec<_> =
            named.map(|at| vertex(at, Stage::Write)).filter(|it| self.exists(*it)).collect();
        let is_indexed = reference.key.is_some()
            && self.config[reference.node].resource().is_some()
            && self.config[reference.node].repetition().is_some_and(|it| it.term().is_some());
        match named.is_empty() && !(is_indexed && self.is_by_instance()) {
            true => vec![Vertex::Node(reference.node), Vertex::Writes(reference.node)],
            false => named,
        }
    }

    /// The destructions of what refers to the instance of `change`, through any locals and modules.
    fn holders(&self, change: usize) -> Vec<Vertex> {
        let (config, Change { address, node, .. }) = (self.config, &self.changes[change]);
        let (mut pending, mut seen) = (Vec::from_iter(*node), BTreeSet::new());
        let mut holders = Vec::new();
        while let Some(held) = pending.pop() {
            let is_held = |it: &Reference| {
                it.node == held
                    && (Some(held) != *node
                        || it.key.as_ref().is_none_or(|key| *key == address.key))
            };
            for user in config.graph.needed_by(held) {
                let mut references = config[user].references.iter().chain(&config[user].depends_on);
                if references.any(is_held) && seen.insert(user) {
                    match config[user].resource() {
                        Some(_) => holders.push(Vertex::Destroys(user)),
                        None => pending.push(user),
                    }
                }
            }
        }
        holders
    }
}

fn destroys(nodes: NodeSet, except: NodeId) -> Vec<Vertex> {
    nodes.iter().filter(|id| *id != except).map(Vertex::Destroys).collect()
}
