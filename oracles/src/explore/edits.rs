//! Every single add, remove and taint that can be made to a world.

use std::collections::BTreeSet;

use tfchurn_sim::config::NodeId;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{MapKind, Text, Type, Value};

use super::inputs::{self, Input};
use super::neighbour::{Vocabulary, candidates};
use super::parallel;
use crate::trace::{Indexing, Trace};
use crate::wording::part_name;

/// Up to this size every position is tried, and past it the first, the middle and the last.
const SMALL: usize = 6;
const DEEPEST: usize = 4;
/// Past this, a count is more likely a port or a size.
const LARGEST_COUNT: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// What it does, as the subject of a sentence.
    pub phrase: String,
    /// The inputs that it changes, or the resource that it taints.
    pub subjects: Vec<String>,
    /// Ways to make it. The first that can be carried out is used.
    pub steps: Vec<Step>,
    pub kind: EditKind,
    pub(super) nodes: Vec<NodeId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum EditKind {
    /// Worth judging only if instances come or go, since the number may be a port or a size.
    Number,
    /// A member of a map, which may be no more than a tag or a setting.
    Member,
    #[default]
    Other,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Insert(usize),
    Remove(usize),
}

#[derive(Default)]
pub struct Edits {
    pub sample: Vec<Edit>,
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

impl Edit {
    pub fn nothing() -> Edit {
        Edit {
            phrase: "the code as it stands".into(),
            steps: vec![Step::default()],
            ..Edit::default()
        }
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
        let names: Vec<String> = members.iter().map(|it| format!("`{}`", it.name)).collect();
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
            edits.sample.push(edit(
                members,
                phrase(&leader.value, change, &list_in_words(&names)),
                steps,
                &leader.value,
            ));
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
                    edits.sample.push(edit(
                        &[input],
                        phrase(child, change, &format!("`{}`", place(input, path))),
                        steps,
                        child,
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
                let taint = (
                    "replacing",
                    "taint",
                    Step { taint: vec![address.clone()], ..Step::default() },
                );
                let vanish = self.vanishes.then(|| {
                    ("losing", "vanish", Step { vanish: vec![address.clone()], ..Step::default() })
                });
                edits.sample.extend([taint].into_iter().chain(vanish).map(|(verb, kind, step)| {
                    Edit {
                        phrase: format!("{verb} `{address}`"),
                        subjects: vec![format!("{kind} {name}")],
                        steps: vec![step],
                        kind: EditKind::Other,
                        nodes: nodes.clone(),
                    }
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

fn edit(members: &[&Input], phrase: String, steps: Vec<Step>, edited: &Value) -> Edit {
    let kind = match edited.as_map() {
        Some(_) => EditKind::Member,
        None if inputs::count(edited).is_some() => EditKind::Number,
        None => EditKind::Other,
    };
    let (subjects, nodes) = members.iter().map(|it| (it.name.to_string(), it.node)).unzip();
    Edit { phrase, subjects, steps, kind, nodes }
}

fn list_in_words(names: &[String]) -> String {
    match names {
        [first, _, _, _, ..] => {
            format!("{first} and the {} inputs that go with it", names.len() - 1)
        }
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}

fn phrase(value: &Value, change: Change, place: &str) -> String {
    let length = value.children().len();
    let is_list = value.as_seq().is_some_and(|seq| !seq.is_set());
    match change {
        Change::Insert(_) if inputs::count(value).is_some() => format!("raising {place} by one"),
        Change::Remove(_) if inputs::count(value).is_some() => format!("lowering {place} by one"),
        Change::Insert(at) if is_list && at == length => format!("appending to {place}"),
        Change::Insert(0) if is_list => format!("adding to the front of {place}"),
        Change::Insert(_) => format!("adding an element to {place}"),
        Change::Remove(at) if at + 1 == length => format!("removing the last element of {place}"),
        Change::Remove(0) => format!("removing the first element of {place}"),
        Change::Remove(_) => format!("removing an element from the middle of {place}"),
    }
}

fn place(input: &Input, path: &[usize]) -> String {
    let (mut value, mut text) = (&input.value, input.name.to_string());
    for &at in path {
        text += &part_name(value, at);
        value = &value.children()[at];
    }
    text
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
