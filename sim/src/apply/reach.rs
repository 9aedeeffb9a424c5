//! Reachability in the graph that Terraform builds to apply a plan. It decides which operations a
//! targeted apply keeps, and which inherit `create_before_destroy`.
//!
//! That graph has a vertex for each changed instance, so it is finer than the graph of
//! declarations.

use std::collections::{BTreeMap, BTreeSet};

use super::{Operation, Stage};
use crate::address::Key;
use crate::config::{Config, NodeId, NodeSet, Reference};
use crate::plan::{Action, Change, Plan, Planner, Scope};
use crate::semantics::{Quirk, Semantics};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ApplyVertex {
    /// A declaration, apart from the changes to its instances.
    Node(NodeId),
    /// The writes to all the instances of a resource.
    Writes(NodeId),
    /// The destructions of all the instances of a resource.
    Destroys(NodeId),
    Operation(Operation),
}

/// The apply graph. Its edges are worked out on demand, by `needs`.
struct ApplyGraph<'a> {
    config: &'a Config,
    semantics: Semantics,
    changes: &'a [Change],
    changes_of: BTreeMap<NodeId, Vec<usize>>,
    /// The resources that create before they destroy, so that no write waits for their
    /// destructions.
    destroyed_last: Option<&'a NodeSet>,
}

/// Returns the operations that a targeted apply carries out. Terraform applies `-target` again to
/// the apply graph, which can drop planned operations.
pub(super) fn of_targets(planner: &Planner, plan: &Plan, scope: &Scope) -> BTreeSet<Operation> {
    let mut starts: Vec<ApplyVertex> =
        scope.targeted_nodes(planner.config).map(ApplyVertex::Node).collect();
    if planner.semantics.has(Quirk::TargetedApplyNeedsChangedTarget) {
        starts.clear();
    }
    for (change, _) in
        plan.changes.iter().enumerate().filter(|(_, it)| scope.is_targeted(&it.address))
    {
        starts.extend([Stage::Write, Stage::Destroy].map(|stage| vertex(change, stage)));
    }
    reached(planner, plan, starts, Some(&planner.config.creating_first))
}

/// Returns the operations that inherit `create_before_destroy` from `setters`, the resources that
/// set it.
pub(super) fn of_create_first(
    planner: &Planner,
    plan: &Plan,
    setters: &[NodeId],
) -> BTreeSet<Operation> {
    let mut starts: Vec<ApplyVertex> = setters.iter().copied().map(ApplyVertex::Writes).collect();
    if !planner.semantics.has(Quirk::CreateFirstNeedsChangedDependant) {
        starts.extend(setters.iter().copied().map(ApplyVertex::Node));
    }
    if !planner.semantics.has(Quirk::CreateFirstSkipsReplacements) {
        let creating_first = &planner.config.creating_first;
        let creates_first = |it: &Change| {
            it.action == Action::Replace && it.node.is_some_and(|node| creating_first[node])
        };
        let replaced = plan.changes.iter().enumerate().filter(|(_, it)| creates_first(it));
        starts.extend(replaced.map(|(change, _)| vertex(change, Stage::Write)));
    }
    reached(planner, plan, starts, None)
}

/// Returns the operations that the `pending` vertices depend on, directly or indirectly.
fn reached(
    planner: &Planner,
    plan: &Plan,
    mut pending: Vec<ApplyVertex>,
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
    let operation =
        |it| if let ApplyVertex::Operation(operation) = it { Some(operation) } else { None };
    reached.into_iter().filter_map(operation).collect()
}

fn vertex(change: usize, stage: Stage) -> ApplyVertex {
    ApplyVertex::Operation(Operation { change, stage })
}

impl ApplyGraph<'_> {
    fn exists(&self, vertex: ApplyVertex) -> bool {
        let ApplyVertex::Operation(Operation { change, stage }) = vertex else { return true };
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

    /// Returns the vertices that `from` depends on directly.
    fn needs(&self, from: ApplyVertex) -> Vec<ApplyVertex> {
        let all = |node, stage| self.changes_of(node).map(|it| vertex(it, stage)).collect();
        match from {
            ApplyVertex::Writes(node) => all(node, Stage::Write),
            ApplyVertex::Destroys(node) => all(node, Stage::Destroy),
            ApplyVertex::Node(node) => self.node_needs(node),
            ApplyVertex::Operation(Operation { change, stage }) => {
                match self.changes[change].node {
                    None => Vec::new(),
                    Some(node) if stage == Stage::Write => self
                        .write_needs(change, node)
                        .into_iter()
                        .flat_map(|it| self.without_siblings(change, it))
                        .collect(),
                    Some(_) if self.is_by_instance() => self.referrers(change),
                    Some(node) => destroys(self.config.graph.downstream([node]), node)
                        .into_iter()
                        .flat_map(|it| self.without_siblings(change, it))
                        .collect(),
                }
            }
        }
    }

    /// If `need` covers all instances of a resource in the same module as `change`, narrows it to
    /// those in the same module instance. Terraform has no edges between `module.a[0]` and
    /// `module.a[1]`.
    fn without_siblings(&self, change: usize, need: ApplyVertex) -> Vec<ApplyVertex> {
        let (node, stage) = match need {
            ApplyVertex::Writes(node) => (node, Stage::Write),
            ApplyVertex::Destroys(node) => (node, Stage::Destroy),
            _ => return vec![need],
        };
        let Change { address, node: changed, .. } = &self.changes[change];
        let has_siblings = address.module_keys.iter().any(|key| *key != Key::None);
        if !has_siblings
            || changed.is_none_or(|changed| self.config[changed].module != self.config[node].module)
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

    fn node_needs(&self, id: NodeId) -> Vec<ApplyVertex> {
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
            .chain(implied.flat_map(|id| [ApplyVertex::Node(id), ApplyVertex::Writes(id)]))
            .collect()
    }

    fn write_needs(&self, change: usize, id: NodeId) -> Vec<ApplyVertex> {
        let (node, graph) = (&self.config[id], &self.config.graph);
        let references = || node.references.iter().chain(&node.depends_on);
        let mut needs = vec![ApplyVertex::Node(id), vertex(change, Stage::Destroy)];
        needs.extend(references().flat_map(|it| self.referents(it)));
        if self.is_by_instance() {
            let splats = references().filter(|it| it.key.is_none());
            needs.extend(splats.map(|it| ApplyVertex::Destroys(it.node)));
        } else {
            needs.extend(destroys(graph.upstream([id]), id));
            needs.extend(destroys(graph.downstream([id]), id));
        }
        let is_destroyed_last =
            |node: NodeId| !self.is_by_instance() && self.destroyed_last.is_some_and(|it| it[node]);
        needs.retain(|it| match it {
            ApplyVertex::Destroys(node) => !is_destroyed_last(*node),
            other => *other != vertex(change, Stage::Destroy) || !is_destroyed_last(id),
        });
        needs
    }

    /// Returns the vertices that a reference depends on. A reference with a literal index depends
    /// only on that instance, if the plan writes it.
    fn referents(&self, reference: &Reference) -> Vec<ApplyVertex> {
        let is_named = |at: &usize| reference.key.as_ref() == Some(&self.changes[*at].address.key);
        let named = self.changes_of(reference.node).filter(is_named);
        let named: Vec<_> =
            named.map(|at| vertex(at, Stage::Write)).filter(|it| self.exists(*it)).collect();
        let is_indexed = reference.key.is_some()
            && self.config[reference.node].resource().is_some()
            && self.config[reference.node].repetition().is_some_and(|it| it.term().is_some());
        match named.is_empty() && !(is_indexed && self.is_by_instance()) {
            true => vec![ApplyVertex::Node(reference.node), ApplyVertex::Writes(reference.node)],
            false => named,
        }
    }

    /// Returns the destructions of the resources that refer to the instance of `change`, directly
    /// or through locals and modules.
    fn referrers(&self, change: usize) -> Vec<ApplyVertex> {
        let (config, Change { address, node, .. }) = (self.config, &self.changes[change]);
        let (mut pending, mut seen) = (Vec::from_iter(*node), BTreeSet::new());
        let mut referrers = Vec::new();
        while let Some(referent) = pending.pop() {
            let refers_to_it = |it: &Reference| {
                it.node == referent
                    && (Some(referent) != *node
                        || it.key.as_ref().is_none_or(|key| *key == address.key))
            };
            for user in config.graph.needed_by(referent) {
                let mut references = config[user].references.iter().chain(&config[user].depends_on);
                if references.any(refers_to_it) && seen.insert(user) {
                    match config[user].resource() {
                        Some(_) => referrers.push(ApplyVertex::Destroys(user)),
                        None => pending.push(user),
                    }
                }
            }
        }
        referrers
    }
}

fn destroys(nodes: NodeSet, except: NodeId) -> Vec<ApplyVertex> {
    nodes.iter().filter(|id| *id != except).map(ApplyVertex::Destroys).collect()
}
