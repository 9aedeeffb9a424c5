//! Every single add, remove and taint that can be made to a world.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_sim::config::NodeId;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{MapKind, Text, Type, Value};

use crate::inputs::{self, Input};
use crate::neighbour::{Vocabulary, candidates};
use crate::parallel;
use tfchurn_oracles::edit::{Edit, Shape, Source};
use tfchurn_oracles::trace::{Indexing, Trace};
use tfchurn_sim::address::Key;

/// Up to this size every position is tried, and past it the first, the middle and the last.
const SMALL: usize = 6;
const DEEPEST: usize = 4;
/// Past this, a count is more likely a port or a size.
const LARGEST_COUNT: usize = 100_000;

/// An edit, and the ways to make it.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub edit: Arc<Edit>,
    /// The first that can be carried out is used.
    pub steps: Vec<Step>,
    /// The declarations that it changes.
    pub nodes: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Insert(usize),
    Remove(usize),
}

#[derive(Default)]
pub struct Edits {
    pub sample: Vec<Candidate>,
    /// How many more there are, in the middle of long collections.
    pub left_out: usize,
}

pub struct Editor<'a> {
    pub vocabulary: &'a Vocabulary,
    /// Inputs that are edited only at their end.
    pub append_only: &'a BTreeSet<Text>,
    pub vanishes: bool,
}

fn sample(length: usize) -> Vec<usize> {
    if length <= SMALL { (0..length).collect() } else { vec![0, length / 2, length - 1] }
}

impl Candidate {
    pub fn new(edit: Edit, step: Step, nodes: Vec<NodeId>) -> Candidate {
        Candidate { edit: Arc::new(edit), steps: vec![step], nodes }
    }
}

impl Editor<'_> {
    pub fn all(&self, world: &World, trace: Option<&Trace>) -> Edits {
        let inputs = inputs::all(world);
        let groups = trace.map(|trace| parallel::groups(world, &inputs, trace)).unwrap_or_default();
        let mut edits = Edits::default();
        for group in &groups {
            let members: Vec<&Input> = group.iter().map(|&at| &inputs[at]).collect();
            self.together(&members, &mut edits);
            // Lists that may wrap round can match a number by chance, as with two nodes in two zones.
            let (lists, counts): (Vec<&Input>, Vec<&Input>) =
                members.iter().partition(|it| it.count().is_none());
            let may_wrap = |it: &&Input| {
                trace.and_then(|trace| trace.indexing(&it.name)) == Some(Indexing::Wrapping)
            };
            if !lists.is_empty() && !counts.is_empty() {
                if lists.iter().all(may_wrap) {
                    self.together(&lists, &mut edits);
                }
                self.together(&counts, &mut edits);
            }
        }
        for (at, input) in inputs.iter().enumerate() {
            let ty = world
                .config()
                .root_variable(&input.name)
                .map_or(Type::Any, |it| it.constraint.ty().clone());
            if groups.iter().all(|group| !group.contains(&at)) && is_open(&input.value, &ty) {
                self.together(&[input], &mut edits);
            }
            self.within(input, &input.value, &ty, &mut Vec::new(), &mut edits);
        }
        self.taints(world, &mut edits);
        edits
    }

    fn changes(&self, members: &[&Input], value: &Value, edits: &mut Edits) -> Vec<Change> {
        let length = inputs::count(value).unwrap_or(value.children().len());
        let at_end = members.iter().any(|it| self.append_only.contains(&it.name))
            || inputs::count(value).is_some();
        let mut inserts = if at_end { vec![length] } else { vec![length, 0, length / 2] };
        inserts.dedup();
        let removals: Vec<usize> =
            if at_end { length.checked_sub(1).into_iter().collect() } else { sample(length) };
        edits.left_out += if at_end { 0 } else { length - removals.len() };
        removals
            .into_iter()
            .map(Change::Remove)
            .chain(inserts.into_iter().map(Change::Insert))
            .collect()
    }

    /// The same change at the top of each of `members`.
    fn together(&self, members: &[&Input], edits: &mut Edits) {
        let is_editable = |it: &&&Input| {
            it.count().is_some_and(|count| count < LARGEST_COUNT) || !it.value.children().is_empty()
        };
        let Some(leader) = members
            .iter()
            .filter(is_editable)
            .min_by_key(|it| (it.count().is_some(), usize::MAX - it.value.children().len()))
        else {
            return;
        };
        let mut changes = self.changes(members, &leader.value, edits);
        if leader.count().is_some() {
            changes.reverse();
        }
        for change in changes {
            let options: Vec<Vec<Value>> =
                members.iter().map(|it| self.changed(&it.value, change)).collect();
            let step = |attempt: usize| {
                let mut step = Step::default();
                for (input, own) in members.iter().zip(&options) {
                    input.assign(&mut step, own.get(attempt).or(own.first())?.clone());
                }
                Some(step)
            };
            let steps =
                (0..options.iter().map(Vec::len).max().unwrap_or(0)).filter_map(step).collect();
            edits.sample.push(candidate(members, Vec::new(), &leader.value, change, steps));
        }
    }

    /// Changes to the collections and counts inside `value`, which is at `path` in `input`.
    fn within(
        &self,
        input: &Input,
        value: &Value,
        ty: &Type,
        path: &mut Vec<usize>,
        edits: &mut Edits,
    ) {
        let is_record = !is_open(value, ty);
        // The members of an untyped object in a collection are settings, even if all are strings.
        let holds_records = !is_record
            && value.children().iter().all(|it| it.as_map().is_some())
            && !matches!(ty.element(), Some(Type::Map(of)) if !of.is_primitive());
        let length = value.children().len();
        // In a long table, two siblings are enough to show what one does to the other.
        let is_visited = |at: &usize| is_record || length <= SMALL || *at == 0 || at + 1 == length;
        let passed = (0..length).filter(|at| !is_visited(at)).map(|at| &value.children()[at]);
        edits.left_out +=
            passed.filter(|it| it.children().iter().any(|it| !it.children().is_empty())).count();
        for at in (0..if path.len() < DEEPEST { length } else { 0 }).filter(is_visited) {
            let (child, child_type) =
                (&value.children()[at], ty.parts().get(at).or(ty.element()).unwrap_or(&Type::Any));
            path.push(at);
            let is_count = input.decides_instances
                && child.as_number().is_some()
                && inputs::count(child).is_some_and(|it| it <= 2 * SMALL);
            if is_count
                || (!child.children().is_empty()
                    && is_open(child, child_type)
                    && !(holds_records && child.children()[0].children().is_empty()))
            {
                for change in self.changes(&[input], child, edits) {
                    let step = |new: Value| {
                        let mut step = Step::default();
                        input.assign(&mut step, replaced(&input.value, path, new));
                        step
                    };
                    let steps = self.changed(child, change).into_iter().map(step).collect();
                    edits.sample.push(candidate(
                        &[input],
                        keys(&input.value, path),
                        child,
                        change,
                        steps,
                    ));
                }
            }
            self.within(input, child, child_type, path, edits);
            path.pop();
        }
    }

    /// `value` after `change`, in each way that is worth trying.
    fn changed(&self, value: &Value, change: Change) -> Vec<Value> {
        if let Some(count) = inputs::count(value) {
            return vec![
                if matches!(change, Change::Insert(_)) {
                    count + 1
                } else {
                    count.saturating_sub(1)
                }
                .into(),
            ];
        }
        let mut items = value.children().to_vec();
        match (value.as_map(), change) {
            // A shorter list that goes with a longer one has nothing at that position.
            (None, Change::Remove(at)) if at >= items.len() => vec![value.clone()],
            (None, Change::Insert(at)) if at > items.len() => vec![value.clone()],
            (Some(map), Change::Remove(at)) => vec![map.with_member(&map.keys()[at], None)],
            (None, Change::Remove(at)) => {
                items.remove(at);
                vec![Value::tuple(items)]
            }
            (Some(map), Change::Insert(at)) => {
                let keys: Vec<Value> = map.keys().iter().cloned().map(Value::String).collect();
                let members = candidates(&items, self.vocabulary, false)
                    .into_iter()
                    .take(2)
                    .chain(items.last().cloned());
                let keys = candidates(&keys, self.vocabulary, at == 0);
                let pairs = members
                    .flat_map(|member| keys.iter().map(move |key| (key.as_text(), member.clone())));
                pairs
                    .filter_map(|(key, member)| Some(map.with_member(key?, Some(member))))
                    .collect()
            }
            (None, Change::Insert(at)) => {
                let is_set = value.as_seq().is_some_and(|seq| seq.is_set());
                let with = |new| Value::tuple([&items[..at], &[new], &items[at..]].concat());
                candidates(&items, self.vocabulary, at == 0 && is_set)
                    .into_iter()
                    .map(with)
                    .collect()
            }
        }
    }

    fn taints(&self, world: &World, edits: &mut Edits) {
        for (name, instances) in
            world.state.resources().filter(|(_, it)| it[0].address.is_managed())
        {
            let nodes: Vec<NodeId> = world.config().node_of(name).into_iter().collect();
            edits.left_out += instances.len() - sample(instances.len()).len();
            for address in sample(instances.len()).into_iter().map(|at| &instances[at].address) {
                let taint = Step { taint: vec![address.clone()], ..Step::default() };
                edits.sample.push(Candidate::new(
                    Edit::Taint(address.clone()),
                    taint,
                    nodes.clone(),
                ));
                edits.sample.extend(self.vanishes.then(|| {
                    let step = Step { vanish: vec![address.clone()], ..Step::default() };
                    Candidate::new(Edit::Vanish(address.clone()), step, nodes.clone())
                }));
            }
        }
    }
}

/// Whether members can come and go, as in a list or a table, and unlike in a record of settings.
fn is_open(value: &Value, ty: &Type) -> bool {
    let kind = |member: &Value| std::mem::discriminant(member.bare());
    !matches!(ty, Type::Object(_) | Type::Tuple(_))
        && value.children().windows(2).all(|pair| kind(&pair[0]) == kind(&pair[1]))
}

/// `edited` is what is at `path` in the first of `members`.
fn candidate(
    members: &[&Input],
    path: Vec<Key>,
    edited: &Value,
    change: Change,
    steps: Vec<Step>,
) -> Candidate {
    let (inputs, nodes) = members.iter().map(|it| (it.name.clone(), it.node)).unzip();
    let length = inputs::count(edited).unwrap_or(edited.children().len());
    let source = Source { inputs, path, shape: Shape::of(edited), length };
    let edit = match change {
        Change::Insert(at) => Edit::Insert(source, at),
        Change::Remove(at) => Edit::Remove(source, at),
    };
    Candidate { edit: Arc::new(edit), steps, nodes }
}

fn keys(mut value: &Value, positions: &[usize]) -> Vec<Key> {
    let step = |&at: &usize| {
        let key = value.as_map().map_or(Key::Index(at), |map| Key::Name(map.keys()[at].clone()));
        value = &value.children()[at];
        key
    };
    positions.iter().map(step).collect()
}

fn replaced(value: &Value, path: &[usize], new: Value) -> Value {
    let Some((&at, rest)) = path.split_first() else { return new };
    let mut children = value.children().to_vec();
    children[at] = replaced(&children[at], rest, new);
    match value.as_map() {
        Some(map) => Value::keyed(MapKind::Object, map.keys().clone(), children),
        None => Value::tuple(children),
    }
}
