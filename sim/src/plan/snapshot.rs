//! A configuration as it evaluates at rest, so that a later walk need visit only what differs.
//!
//! A declaration that is at rest comes out the same in every phase, and under every semantics that
//! answers its questions alike. So a walk starts from the inputs and resources that differ and from
//! the declarations that are not at rest, and goes on for as long as values come out differently.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::resting::Resting;
use super::{Inputs, Phase, Plan, Planner, Run, Walk};
use crate::config::{Config, NodeId, NodeKind, NodeSet};
use crate::eval::{Layout, Unobserved};
use crate::rivals::Rivals;
use crate::semantics::{Consulted, Quirks, Semantics};
use crate::state::State;
use crate::value::{Text, Value};

pub struct Snapshot {
    semantics: Semantics,
    inputs: Inputs,
    pub(crate) state: State,
    pub(super) layout: Layout,
    /// What the declarations noted on the way: ignored changes, gaps and assumptions.
    notes: Plan,
    /// Those that have a change pending, or are new in each run. Every walk visits them.
    restless: Vec<NodeId>,
    by_questions: BTreeMap<Consulted, Vec<NodeId>>,
    /// The data sources that may wait for a resource which they do not name.
    waiting: Vec<NodeId>,
    /// Each with the questions that it asked.
    resting: FxHashMap<NodeId, (Resting, Consulted)>,
    rivals: OnceLock<Rivals>,
}

impl Snapshot {
    /// `None` if the state was not made by this code, or cannot be planned. It serves for `state`
    /// as this leaves it, and for the states that are made from that.
    pub fn take(planner: &Planner, state: &mut State) -> Option<Snapshot> {
        state.share();
        let state = &*state;
        let (config, semantics) = (planner.config, planner.semantics.with_quirks(Quirks::NONE));
        (state.code == Some(config.digest)).then_some(())?;
        let (planner, mut observer) = (Planner { semantics, ..*planner }, Unobserved);
        let mut walk = Walk::new(planner.run(state, Phase::Plan), None, &mut observer);
        walk.enter_root();
        let mut restless = Vec::new();
        let mut by_questions: BTreeMap<Consulted, Vec<NodeId>> = BTreeMap::new();
        let mut resting = FxHashMap::default();
        let notes = |it: &Plan| it.unchecked.len() + it.ignored.len() + it.assumptions.len();
        for &id in config.graph.order() {
            let (gaps, noted) = (walk.log.plan.unchecked.len(), notes(&walk.log.plan));
            walk.each_values = Some(Vec::new());
            let (visited, asked) = Consulted::during(|| walk.visit(id));
            visited.ok()?;
            by_questions.entry(asked).or_default().push(id);
            // The resources in a module look in the log for a gap in its call.
            let has_gap = walk.log.plan.unchecked.len() > gaps && config[id].resource().is_none();
            let is_volatile = walk.evaluator.surroundings.work.take_volatile();
            if has_gap || is_volatile || !walk.log.changes_of(id).is_empty() {
                restless.push(id);
            } else if notes(&walk.log.plan) == noted
                && let Some((resource, each)) = config[id].resource().zip(walk.each_values.take())
            {
                let own = Resting::of(resource, state.instances_of(&resource.name), each);
                resting.extend(own.map(|it| (id, (it, asked))));
            }
        }
        restless.extend(walk.next.changed_since(state)?.filter_map(|name| config.node_of(name)));
        let data = config.resources().filter(|(_, it)| !it.is_managed()).map(|(id, _)| id);
        Some(Snapshot {
            waiting: data.filter(|&id| may_wait_from_afar(config, id)).collect(),
            inputs: planner.inputs.clone(),
            state: state.clone(),
            notes: walk.log.plan,
            layout: walk.evaluator.frames.into_layout(),
            rivals: OnceLock::new(),
            semantics,
            restless,
            resting,
            by_questions,
        })
    }

    pub(crate) fn rivals(&self, config: &Config) -> &Rivals {
        self.rivals.get_or_init(|| Rivals::of(config, &self.state))
    }

    /// Where `run` has to start. `None` if it has too little in common with this.
    pub(super) fn agenda<'a>(&'a self, run: &Run<'a>) -> Option<Agenda<'a>> {
        let (config, inputs) = (run.config, run.inputs);
        let is_alike = run.prior.code == Some(config.digest)
            && self.state.code == run.prior.code
            && inputs.workspace == self.inputs.workspace
            && inputs.excused == self.inputs.excused;
        let resources = run.prior.changed_since(&self.state).filter(|_| is_alike)?;
        let mut agenda = Agenda {
            snapshot: self,
            config,
            semantics: run.semantics,
            edited: Vec::new(),
            pending: BinaryHeap::new(),
            listed: NodeSet::for_nodes(config.nodes.len()),
        };
        resources.filter_map(|name| config.node_of(name)).for_each(|id| agenda.add(id));
        let edited = differing(&inputs.variables, &self.inputs.variables)
            .chain(differing(&inputs.literals, &self.inputs.literals));
        let hidden = run.hidden.iter().filter_map(|it| it.split('.').next());
        let edited = edited.map(Text::as_str).chain(hidden);
        let edited: Vec<NodeId> = edited.flat_map(|name| config.nodes_of_input(name)).collect();
        edited.iter().for_each(|&id| agenda.add(id));
        agenda.edited = edited;
        for &id in &self.restless {
            agenda.add(id);
            // A trigger can tell a resource with a change from one without, whatever its value.
            if config[id].resource().is_some() {
                agenda.add_users_of(id);
            }
        }
        for (asked, nodes) in &self.by_questions {
            asked.again();
            if !asked.cannot_tell(self.semantics, run.semantics) {
                nodes.iter().for_each(|&id| agenda.add(id));
            }
        }
        if let Phase::Apply(plan) = run.phase {
            plan.changes.iter().filter_map(|it| it.node).for_each(|id| agenda.add(id));
        }
        Some(agenda)
    }
}

fn may_wait_from_afar(config: &Config, data: NodeId) -> bool {
    let has_conditions = config[data].resource().is_some_and(|it| {
        !it.lifecycle.preconditions.is_empty() || !it.lifecycle.postconditions.is_empty()
    });
    let is_managed = |id: NodeId| config[id].resource().is_some_and(|it| it.is_managed());
    has_conditions
        || config.calls_around(data).chain([data]).any(|it| !config[it].depends_on.is_empty())
        || config[data].references.iter().any(|it| is_managed(it.node))
}

/// The names that only one side has, or whose values differ.
fn differing<'a>(
    one: &'a BTreeMap<Text, Value>,
    other: &'a BTreeMap<Text, Value>,
) -> impl Iterator<Item = &'a Text> {
    let (mut one, mut other) = (one.iter().peekable(), other.iter().peekable());
    std::iter::from_fn(move || {
        loop {
            let Some(&(name, value)) = one.peek() else { return Some(other.next()?.0) };
            if let Some((earlier, _)) = other.next_if(|(own, _)| *own < name) {
                return Some(earlier);
            }
            one.next();
            let twin = other.next_if(|(own, _)| *own == name);
            if twin.is_none_or(|(_, own)| !own.is_identical_to(value)) {
                return Some(name);
            }
        }
    })
}

/// The declarations that a walk has yet to visit.
pub(super) struct Agenda<'a> {
    snapshot: &'a Snapshot,
    config: &'a Config,
    semantics: Semantics,
    /// Those that hold an input which differs.
    edited: Vec<NodeId>,
    /// By their positions in the graph's order.
    pending: BinaryHeap<Reverse<usize>>,
    listed: NodeSet,
}

impl<'a> Agenda<'a> {
    pub fn layout(&self) -> &'a Layout {
        &self.snapshot.layout
    }

    pub fn resting(&self, id: NodeId) -> Option<&'a Resting> {
        let (resting, asked) = self.snapshot.resting.get(&id)?;
        let is_edited = resting.has_inputs && self.edited.contains(&id);
        (!is_edited && asked.cannot_tell(self.snapshot.semantics, self.semantics))
            .then_some(resting)
    }

    pub fn next(&mut self) -> Option<NodeId> {
        self.pending.pop().map(|Reverse(at)| self.config.graph.order()[at])
    }

    fn add(&mut self, id: NodeId) {
        if self.listed.insert(id) {
            self.pending.push(Reverse(self.config.graph.position(id)));
        }
    }

    pub fn add_users_of(&mut self, id: NodeId) {
        let config = self.config;
        for user in config.graph.needed_by(id) {
            // The end of a call comes after all that is inside, but reads only the outputs.
            let is_unread = matches!(config[user].kind, NodeKind::CallEnd)
                && config[user].module != config[id].module
                && !matches!(config[id].kind, NodeKind::Output { .. });
            if !is_unread {
                self.add(user);
            }
        }
    }

    pub fn add_waiting_for(&mut self, resource: NodeId) {
        for &data in &self.snapshot.waiting {
            if self.config.graph.ancestry(data)[resource] {
                self.add(data);
            }
        }
    }

    /// Adds to `plan` what the declarations that were passed over would have noted.
    pub fn finish(self, plan: &mut Plan) {
        let (notes, is_passed) = (&self.snapshot.notes, |id: NodeId| !self.listed[id]);
        let ignored = notes.ignored.iter();
        let ignored =
            ignored.filter(|(it, _)| self.config.node_of(&it.resource).is_some_and(is_passed));
        plan.ignored.extend(ignored.cloned());
        plan.unchecked.extend(notes.unchecked.iter().filter(|it| is_passed(it.node)).cloned());
        plan.assumptions.extend(notes.assumptions.iter().filter(|(id, _)| is_passed(*id)));
    }
}
