//! A cache of every declaration's value in one world, so that a later walk visits only what
//! differs.
//!
//! A declaration is *stable* if it has no pending change and does not vary between runs, as
//! `timestamp()` does. It then has the same value in a refresh, a plan and an apply. It also has
//! the same value under another semantics, unless its evaluation checked a quirk in which the two
//! differ. So a walk starts from the edited inputs, the changed resources and the unstable
//! declarations, and follows their dependants until the values match the snapshot again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::cached_instances::CachedInstances;
use super::{Inputs, Phase, Plan, Planner, RunContext, Walk};
use crate::config::{Config, NodeId, NodeKind, NodeSet};
use crate::conflict_index::ConflictIndex;
use crate::eval::{FrameTable, Unobserved};
use crate::semantics::{Consulted, Quirks, Semantics};
use crate::state::State;
use crate::value::{Text, Value};

/// The value of every node for one state and one set of inputs.
pub struct Snapshot {
    semantics: Semantics,
    inputs: Inputs,
    pub(crate) state: State,
    /// The values, by module instance.
    pub(super) layout: FrameTable,
    /// The ignored changes, gaps and assumptions that the declarations recorded.
    notes: Plan,
    /// The declarations that every walk visits. Each has a pending change, or varies between runs,
    /// or has a gap and is not a resource.
    always_dirty: Vec<NodeId>,
    /// All declarations, grouped by the quirks and dialect rules that they consulted.
    by_consulted: BTreeMap<Consulted, Vec<NodeId>>,
    /// The data sources that a change to a resource may defer even if no value that they read
    /// changes.
    deferrable: Vec<NodeId>,
    /// The resources whose instances can be skipped one by one, each with the quirks and dialect
    /// rules that it consulted.
    cached: FxHashMap<NodeId, (CachedInstances, Consulted)>,
    conflict_index: OnceLock<ConflictIndex>,
    /// For each of the configuration's ownership rules, whether `state` has a conflict under it.
    pub(crate) has_ownership_conflict: OnceLock<Vec<bool>>,
}

impl Snapshot {
    /// Takes a snapshot. It is valid for `state` and for any state that is later derived from it.
    /// `state` is mutable only so that its storage can be shared with those states. Returns `None`
    /// if `state` is not the result of applying this code, or if planning fails.
    pub fn take(planner: &Planner, state: &mut State) -> Option<Snapshot> {
        state.share();
        let state = &*state;
        let (config, semantics) = (planner.config, planner.semantics.with_quirks(Quirks::NONE));
        (state.code == Some(config.digest)).then_some(())?;
        let (planner, mut observer) = (Planner { semantics, ..*planner }, Unobserved);
        let mut walk = Walk::new(planner.run(state, Phase::Plan), None, &mut observer);
        walk.enter_root();
        let mut always_dirty = Vec::new();
        let mut by_consulted: BTreeMap<Consulted, Vec<NodeId>> = BTreeMap::new();
        let mut cached = FxHashMap::default();
        let count_notes = |it: &Plan| it.unchecked.len() + it.ignored.len() + it.assumptions.len();
        for &id in config.graph.order() {
            let (gaps, notes_before) = (walk.log.plan.unchecked.len(), count_notes(&walk.log.plan));
            walk.each_values = Some(Vec::new());
            let (visited, consulted) = Consulted::during(|| walk.visit(id));
            visited.ok()?;
            by_consulted.entry(consulted).or_default().push(id);
            // A resource keeps its instances if the log has a gap for the `count` or `for_each` of
            // an enclosing module call. So every walk must visit that call, to log the gap again.
            let has_gap = walk.log.plan.unchecked.len() > gaps && config[id].resource().is_none();
            let is_volatile = walk.evaluator.host.work.take_volatile();
            if has_gap || is_volatile || !walk.log.changes_of(id).is_empty() {
                always_dirty.push(id);
            } else if count_notes(&walk.log.plan) == notes_before
                && let Some((resource, each)) = config[id].resource().zip(walk.each_values.take())
            {
                let instances =
                    CachedInstances::of(resource, state.instances_of(&resource.name), each);
                cached.extend(instances.map(|it| (id, (it, consulted))));
            }
        }
        always_dirty
            .extend(walk.next.changed_since(state)?.filter_map(|name| config.node_of(name)));
        let data = config.resources().filter(|(_, it)| !it.is_managed()).map(|(id, _)| id);
        Some(Snapshot {
            deferrable: data.filter(|&id| may_be_deferred_indirectly(config, id)).collect(),
            inputs: planner.inputs.clone(),
            state: state.clone(),
            notes: walk.log.plan,
            layout: walk.evaluator.frames.into_table(),
            conflict_index: OnceLock::new(),
            has_ownership_conflict: OnceLock::new(),
            semantics,
            always_dirty,
            cached,
            by_consulted,
        })
    }

    pub(crate) fn conflict_index(&self, config: &Config) -> &ConflictIndex {
        self.conflict_index.get_or_init(|| ConflictIndex::of(config, &self.state))
    }

    /// Returns the declarations from which `run` has to start. Returns `None` if the snapshot does
    /// not apply: the code, the workspace or the excused failures differ, or the state is not
    /// derived from the snapshot's.
    pub(super) fn worklist<'a>(&'a self, run: &RunContext<'a>) -> Option<Worklist<'a>> {
        let (config, inputs) = (run.config, run.inputs);
        let is_compatible = run.prior.code == Some(config.digest)
            && self.state.code == run.prior.code
            && inputs.workspace == self.inputs.workspace
            && inputs.excused == self.inputs.excused;
        let resources = run.prior.changed_since(&self.state).filter(|_| is_compatible)?;
        let mut worklist = Worklist {
            snapshot: self,
            config,
            semantics: run.semantics,
            edited: Vec::new(),
            pending: BinaryHeap::new(),
            added: NodeSet::for_nodes(config.nodes.len()),
        };
        resources.filter_map(|name| config.node_of(name)).for_each(|id| worklist.add(id));
        let edited = differing_names(&inputs.variables, &self.inputs.variables)
            .chain(differing_names(&inputs.literals, &self.inputs.literals));
        let hidden = run.hidden.iter().filter_map(|it| it.split('.').next());
        let edited = edited.map(Text::as_str).chain(hidden);
        let edited: Vec<NodeId> = edited.flat_map(|name| config.nodes_of_input(name)).collect();
        edited.iter().for_each(|&id| worklist.add(id));
        worklist.edited = edited;
        for &id in &self.always_dirty {
            worklist.add(id);
            // `replace_triggered_by` reacts to a pending change even if the value is the same.
            if config[id].resource().is_some() {
                worklist.add_users_of(id);
            }
        }
        for (consulted, nodes) in &self.by_consulted {
            consulted.record();
            if !consulted.is_same_under(self.semantics, run.semantics) {
                nodes.iter().for_each(|&id| worklist.add(id));
            }
        }
        if let Phase::Apply(plan) = run.phase {
            plan.changes.iter().filter_map(|it| it.node).for_each(|id| worklist.add(id));
        }
        Some(worklist)
    }
}

/// Whether a change to a resource can defer this data source without changing its arguments:
/// through a condition, a `depends_on` or a direct reference to a managed resource.
fn may_be_deferred_indirectly(config: &Config, data: NodeId) -> bool {
    let has_conditions = config[data].resource().is_some_and(|it| {
        !it.lifecycle.preconditions.is_empty() || !it.lifecycle.postconditions.is_empty()
    });
    let is_managed = |id: NodeId| config[id].resource().is_some_and(|it| it.is_managed());
    has_conditions
        || config.calls_around(data).chain([data]).any(|it| !config[it].depends_on.is_empty())
        || config[data].references.iter().any(|it| is_managed(it.node))
}

/// The names that only one side has, or whose values differ.
fn differing_names<'a>(
    one: &'a BTreeMap<Text, Value>,
    other: &'a BTreeMap<Text, Value>,
) -> impl Iterator<Item = &'a Text> {
    let (mut one, mut other) = (one.iter().peekable(), other.iter().peekable());
    std::iter::from_fn(move || {
        loop {
            let Some(&(name, value)) = one.peek() else { return Some(other.next()?.0) };
            if let Some((earlier, _)) = other.next_if(|(other_name, _)| *other_name < name) {
                return Some(earlier);
            }
            one.next();
            let counterpart = other.next_if(|(other_name, _)| *other_name == name);
            if counterpart.is_none_or(|(_, other_value)| !other_value.is_identical_to(value)) {
                return Some(name);
            }
        }
    })
}

/// The declarations that a walk has yet to visit.
pub(super) struct Worklist<'a> {
    snapshot: &'a Snapshot,
    config: &'a Config,
    semantics: Semantics,
    /// The declarations that contain an edited input.
    edited: Vec<NodeId>,
    /// The declarations still to visit, as positions in the graph's order.
    pending: BinaryHeap<Reverse<usize>>,
    /// Every declaration that has been added, whether or not it has been visited.
    added: NodeSet,
}

impl<'a> Worklist<'a> {
    pub fn layout(&self) -> &'a FrameTable {
        &self.snapshot.layout
    }

    /// Returns the snapshot's instances of the resource `id`, unless an edit or a quirk invalidates
    /// them all.
    pub fn cached(&self, id: NodeId) -> Option<&'a CachedInstances> {
        let (cached, consulted) = self.snapshot.cached.get(&id)?;
        let is_edited = cached.has_inputs && self.edited.contains(&id);
        (!is_edited && consulted.is_same_under(self.snapshot.semantics, self.semantics))
            .then_some(cached)
    }

    pub fn next(&mut self) -> Option<NodeId> {
        self.pending.pop().map(|Reverse(at)| self.config.graph.order()[at])
    }

    fn add(&mut self, id: NodeId) {
        if self.added.insert(id) {
            self.pending.push(Reverse(self.config.graph.position(id)));
        }
    }

    pub fn add_users_of(&mut self, id: NodeId) {
        let config = self.config;
        for user in config.graph.needed_by(id) {
            // The end of a call depends on every node in the module, but reads only the outputs.
            let is_unread = matches!(config[user].kind, NodeKind::CallEnd)
                && config[user].module != config[id].module
                && !matches!(config[id].kind, NodeKind::Output { .. });
            if !is_unread {
                self.add(user);
            }
        }
    }

    /// Adds the data sources that a change to `resource` may defer.
    pub fn add_deferrable_by(&mut self, resource: NodeId) {
        for &data in &self.snapshot.deferrable {
            if self.config.graph.ancestry(data)[resource] {
                self.add(data);
            }
        }
    }

    /// Adds to `plan` the ignored changes, gaps and assumptions of the declarations that were
    /// skipped.
    pub fn finish(self, plan: &mut Plan) {
        let (notes, is_skipped) = (&self.snapshot.notes, |id: NodeId| !self.added[id]);
        let ignored = notes.ignored.iter();
        let ignored =
            ignored.filter(|(it, _)| self.config.node_of(&it.resource).is_some_and(is_skipped));
        plan.ignored.extend(ignored.cloned());
        plan.unchecked.extend(notes.unchecked.iter().filter(|it| is_skipped(it.node)).cloned());
        plan.assumptions.extend(notes.assumptions.iter().filter(|(id, _)| is_skipped(*id)));
    }
}
