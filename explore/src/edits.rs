//! Every single edit that can be made to a world.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_oracles::edit::{Edit, Shape, Source};
use tfchurn_oracles::inputs::elements;
use tfchurn_oracles::trace::{Indexing, Trace};
use tfchurn_sim::address::Key;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::state::Instance;
use tfchurn_sim::value::{Digest, Text, Type, Value};

use crate::footprints::Footprints;
use crate::inputs::{self, Input, InputKind};
use crate::together;

const DEEPEST: usize = 8;
/// Past this, a count is more likely a port or a size.
const LARGEST_COUNT: usize = 100_000;
/// The same for a number inside a collection.
const LARGEST_INNER_COUNT: usize = 12;

/// What people change in the course of their work, unlike a name, a region or a network.
const EVERYDAY_WORDS: [&str; 8] =
    ["ami", "description", "family", "image", "labels", "size", "tags", "version"];
const EVERYDAY_NAMES: [&str; 4] = ["custom_data", "instance_type", "machine_type", "user_data"];

pub fn is_everyday(name: &str) -> bool {
    name.split('_').any(|word| EVERYDAY_WORDS.contains(&word))
        || EVERYDAY_NAMES.iter().any(|it| name.contains(it))
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub edit: Arc<Edit>,
    /// How to make it, where that does not follow from the edit.
    pub step: Option<Arc<Step>>,
    /// The declarations that it changes.
    pub nodes: Vec<NodeId>,
    /// Whether it can reach a `count` or a `for_each`.
    pub decides_instances: bool,
    /// Whether it puts a count out of step with those that usually move with it.
    pub is_apart: bool,
}

impl Candidate {
    pub fn new(edit: Edit, nodes: Vec<NodeId>) -> Candidate {
        Candidate {
            edit: Arc::new(edit),
            step: None,
            nodes,
            decides_instances: false,
            is_apart: false,
        }
    }
}

#[derive(Default)]
pub struct Edits {
    pub all: Vec<Candidate>,
    /// How many elements and instances of long collections others stand for.
    pub alike: usize,
    /// The data files that are not edited because similar ones are.
    pub represented: Vec<Text>,
}

pub struct Lister<'a> {
    world: &'a World<'a>,
    trace: &'a Trace,
    /// Inputs that are edited only at their end.
    append_only: &'a BTreeSet<Text>,
    footprints: Footprints<'a>,
    /// The members of the input in hand that are changed, by depth and name. One stands for a column.
    changed: BTreeSet<(usize, Text)>,
    pub edits: Edits,
}

/// A part of an input.
#[derive(Clone, Copy)]
struct Part<'a> {
    value: &'a Value,
    ty: &'a Type,
    path: &'a [Key],
    /// What its elements are known by in a trace.
    context: Digest,
}

impl<'a> Lister<'a> {
    pub fn new(world: &'a World, trace: &'a Trace, append_only: &'a BTreeSet<Text>) -> Lister<'a> {
        let (footprints, changed, edits) =
            (Footprints::new(trace), BTreeSet::new(), Edits::default());
        Lister { world, trace, append_only, footprints, changed, edits }
    }

    pub fn inputs(&mut self, inputs: &[Input]) {
        let groups = together::groups(self.world, inputs, self.trace);
        for group in &groups {
            self.group(&group.iter().map(|&at| &inputs[at]).collect::<Vec<_>>());
        }
        let grouped: BTreeSet<usize> = groups.into_iter().flatten().collect();
        let passed_over = self.footprints.similar_files(inputs);
        self.edits.alike += passed_over.len();
        self.edits.represented.extend(passed_over.iter().map(|&at| inputs[at].name.clone()));
        for (at, input) in inputs.iter().enumerate().filter(|(at, _)| !passed_over.contains(at)) {
            let variable = self.world.config().root_variable(&input.name);
            let part = whole(input, variable.map_or(&Type::Any, |it| it.constraint.ty()));
            if !grouped.contains(&at) {
                self.alone(input, part);
            }
            self.changed.clear();
            if matches!(input.kind, InputKind::Variable | InputKind::Written) {
                self.within(input, part);
            }
        }
    }

    pub fn taints(&mut self, vanishes: bool) {
        let managed = self.world.state.resources().filter(|(_, it)| it[0].address.is_managed());
        for (name, instances) in managed {
            let nodes: Vec<NodeId> = self.world.config().node_of(name).into_iter().collect();
            let chosen = self.footprints.instances(instances);
            self.edits.alike += instances.len() - chosen.len();
            for address in chosen.into_iter().map(|at| &instances[at].address) {
                let vanish = vanishes.then(|| Edit::Vanish(address.clone()));
                let edits = [Edit::Taint(address.clone())].into_iter().chain(vanish);
                self.edits.all.extend(edits.map(|edit| Candidate::new(edit, nodes.clone())));
            }
        }
    }

    fn group(&mut self, members: &[&Input]) {
        self.together(members);
        // Lists that may wrap round can match a number by chance, as with two nodes in two zones.
        let (lists, counts): (Vec<&Input>, Vec<&Input>) =
            members.iter().partition(|it| it.count().is_none());
        let may_wrap = |it: &&Input| self.trace.indexing(&it.name) == Some(Indexing::Wrapping);
        if !lists.is_empty() && !counts.is_empty() {
            if lists.iter().all(may_wrap) {
                self.together(&lists);
            }
            self.together(&counts);
        }
        let first = self.edits.all.len();
        counts.iter().filter(|_| counts.len() > 1).for_each(|count| self.together(&[count]));
        self.edits.all[first..].iter_mut().for_each(|it| it.is_apart = true);
    }

    /// The same change at the top of each of `members`.
    fn together(&mut self, members: &[&Input]) {
        let is_editable = |it: &&&Input| {
            it.count().is_some_and(|count| count < LARGEST_COUNT) || !it.value.children().is_empty()
        };
        let rank = |it: &&&Input| (it.count().is_some(), usize::MAX - it.value.children().len());
        if let Some(leader) = members.iter().filter(is_editable).min_by_key(rank) {
            self.collection(members, whole(leader, &Type::Any));
        }
    }

    fn alone(&mut self, input: &Input, part: Part) {
        let is_variable = input.kind == InputKind::Variable;
        let is_wanted = is_variable && (input.decides_instances || is_everyday(&input.name));
        match Shape::of(part.value) {
            _ if input.count().is_some() => self.together(&[input]),
            Shape::List | Shape::Set | Shape::Map if is_open(part) => self.together(&[input]),
            Shape::Text if self.is_joined(part.value) => self.collection(&[input], part),
            Shape::Blank if is_wanted && inputs::is_empty_collection(part.value) => {
                self.add(&[input], Edit::Insert(source(&[input], part), 0));
            }
            Shape::Blank if is_wanted => self.change(input, part),
            Shape::Flag if input.decides_instances => self.change(input, part),
            Shape::Text | Shape::Number | Shape::Flag if is_variable => self.change(input, part),
            // Of a resource's constants, only those that are costly to change have a name.
            Shape::Text | Shape::Number if self.is_own_setting(input) => self.change(input, part),
            // A record of settings decides nothing by its members' coming and going.
            _ => {}
        }
    }

    /// Whether it is an argument of a resource, and not a place that resources of other types share.
    fn is_own_setting(&self, input: &Input) -> bool {
        let own = input.nodes.first().and_then(|it| self.world.config()[*it].resource());
        let (Some(own), Some((_, name))) = (own, input.name.rsplit_once('.')) else { return false };
        let shares = |it: &Arc<Instance>| {
            it.address.resource.block.kind != own.name.block.kind
                && it.arguments.get(name) == Some(&input.value)
        };
        own.argument(name).is_some() && !self.world.state.managed().any(shares)
    }

    fn is_joined(&self, value: &Value) -> bool {
        value.as_text().is_some_and(|text| self.trace.joined.contains_key(text))
    }

    fn change(&mut self, input: &Input, part: Part) {
        self.add(&[input], Edit::Change(source(&[input], part)));
    }

    /// Edits to the collections, counts and everyday settings inside `part`.
    fn within(&mut self, input: &Input, part: Part) {
        let Part { value, ty, path, context } = part;
        // The members of an untyped object in a collection are settings, even if all are strings.
        let holds_records = is_open(part)
            && value.children().iter().all(|it| it.as_map().is_some())
            && !matches!(ty.element(), Some(Type::Map(of)) if !of.is_primitive());
        let contexts: Vec<Digest> = elements(value, context).map(|it| it.context).collect();
        let chosen = match is_open(part) {
            true => self.footprints.elements(value, context),
            false => (0..contexts.len()).collect(),
        };
        for at in chosen.into_iter().filter(|_| path.len() < DEEPEST) {
            let name = value.as_map().map(|map| &map.keys()[at]);
            let key = name.map_or(Key::Index(at), |name| Key::Name(name.clone()));
            let inner = Part {
                value: &value.children()[at],
                ty: ty.parts().get(at).or(ty.element()).unwrap_or(&Type::Any),
                path: &[path, &[key]].concat(),
                context: contexts[at],
            };
            let is_count = inputs::count(inner.value).is_some_and(|it| it <= LARGEST_INNER_COUNT);
            let is_setting = match Shape::of(inner.value) {
                Shape::Number if is_count && input.decides_instances => false,
                Shape::Text if self.is_joined(inner.value) => false,
                Shape::List | Shape::Set => !is_open(inner),
                Shape::Map => {
                    !is_open(inner)
                        || (holds_records && inner.value.children()[0].children().is_empty())
                }
                _ => true,
            };
            let is_changed = |name: &&Text| match Shape::of(inner.value) {
                Shape::Flag => input.decides_instances,
                shape => shape == Shape::Text && is_everyday(name),
            };
            if !is_setting {
                self.collection(&[input], inner);
            } else if let Some(name) = name.filter(is_changed)
                && self.changed.insert((path.len(), name.clone()))
            {
                self.change(input, inner);
            }
            if !inner.value.children().is_empty() {
                self.within(input, inner);
            }
        }
    }

    /// Adds, removes and reorders the elements of `part`, which is in the first of `members`.
    fn collection(&mut self, members: &[&Input], part: Part) {
        let separator =
            part.value.as_text().and_then(|text| Some((text, self.trace.joined.get(text)?)));
        let mut source = source(members, part);
        let mut positions = self.footprints.elements(part.value, part.context);
        if let Some(count) = inputs::count(part.value) {
            (source.shape, source.length) = (Shape::Number, count);
        } else if let Some((text, separator)) = separator {
            (source.shape, source.length) = (Shape::List, text.split(&**separator).count());
            positions = (0..source.length).collect();
        }
        let length = source.length;
        let is_at_end = source.shape == Shape::Number
            || members.iter().any(|it| self.append_only.contains(&it.name));
        if is_at_end {
            positions = length.checked_sub(1).into_iter().collect();
        } else {
            self.edits.alike += length - positions.len();
        }
        let is_ordered = source.shape == Shape::List && !is_at_end;
        let is_made_up = part.value.children().iter().all(Value::has_made_up);
        let inserts = match source.shape {
            // There is no telling what expression someone would add.
            Shape::List if members.iter().any(|it| it.kind == InputKind::Arranged) => Vec::new(),
            // Only something of another kind sorts before what the facts give, and a filter keeps that out.
            _ if source.is_result && !is_made_up && self.is_filtered(members) => vec![length],
            _ if is_ordered && source.is_result => vec![length, 0],
            _ if is_ordered => [&[length], &positions[..]].concat(),
            Shape::Set | Shape::Map if !is_at_end && self.is_positional(members) => vec![length, 0],
            _ => vec![length],
        };
        // What a lookup finds may grow. That something goes is no surprise to whoever removed it.
        let removals = positions.into_iter().filter(|_| !source.is_result);
        // Where facts give a result, they give its order too.
        let may_reorder = !source.is_result || is_made_up;
        let lists = members.iter().filter(|it| it.count().is_none()).map(|it| it.name.clone());
        let reorder = (is_ordered && length > 1 && may_reorder)
            .then(|| Edit::Reorder(Source { inputs: lists.collect(), ..source.clone() }));
        let inserts = inserts.into_iter().map(|at| Edit::Insert(source.clone(), at));
        for edit in
            inserts.chain(removals.map(|at| Edit::Remove(source.clone(), at))).chain(reorder)
        {
            self.add(members, edit);
        }
    }

    fn is_filtered(&self, members: &[&Input]) -> bool {
        let config = self.world.config();
        let mut lookups =
            members.iter().filter_map(|it| config[config.result(&it.name)?.0].resource());
        lookups.any(|it| it.argument("filter").is_some())
    }

    /// Whether it may matter where a new key sorts.
    fn is_positional(&self, members: &[&Input]) -> bool {
        members.iter().any(|it| it.decides_instances || self.trace.indexing(&it.name).is_some())
    }

    fn add(&mut self, members: &[&Input], edit: Edit) {
        let nodes = members.iter().flat_map(|it| &it.nodes).copied().collect();
        let decides_instances = members.iter().any(|it| it.decides_instances);
        self.edits.all.push(Candidate { decides_instances, ..Candidate::new(edit, nodes) });
    }
}

fn whole<'a>(input: &'a Input, ty: &'a Type) -> Part<'a> {
    Part { value: &input.value, ty, path: &[], context: Digest::default().and(&input.name) }
}

fn source(members: &[&Input], part: Part) -> Source {
    Source {
        inputs: members.iter().map(|it| it.name.clone()).collect(),
        path: part.path.to_vec(),
        shape: Shape::of(part.value),
        length: part.value.children().len(),
        is_result: members.iter().any(|it| it.kind == InputKind::Result),
        is_followed: part.path.is_empty() && members.iter().any(|it| it.is_followed),
    }
}

/// Whether members can come and go, as in a list or a table, and unlike in a record of settings.
fn is_open(Part { value, ty, .. }: Part) -> bool {
    let kind = |member: &Value| std::mem::discriminant(member.bare());
    let members = value.children().iter().filter(|it| !it.is_null());
    match ty {
        Type::Object(_) | Type::Tuple(_) => false,
        Type::Map(_) => true,
        _ => {
            value.as_seq().is_some()
                || members.clone().zip(members.skip(1)).all(|(a, b)| kind(a) == kind(b))
        }
    }
}
