//! Lists the single edits to try in a world: insertions, removals, reorderings and changes in its
//! inputs, and taints of its instances.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_oracles::edit::{Edit, Source, SourceShape};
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

const MAX_DEPTH: usize = 8;
/// A number at least this large is more likely a port or a size than a count.
const MAX_COUNT: usize = 100_000;
/// The largest number inside a collection that is treated as a count.
const MAX_INNER_COUNT: usize = 12;

/// What people change in the course of their work, unlike a name, a region or a network.
const EVERYDAY_WORDS: [&str; 8] =
    ["ami", "description", "family", "image", "labels", "size", "tags", "version"];
const EVERYDAY_NAMES: [&str; 4] = ["custom_data", "instance_type", "machine_type", "user_data"];

/// Whether `name` suggests a setting that people change routinely.
pub fn is_everyday(name: &str) -> bool {
    name.split('_').any(|word| EVERYDAY_WORDS.contains(&word))
        || EVERYDAY_NAMES.iter().any(|it| name.contains(it))
}

/// An edit that the search may try.
#[derive(Clone, Debug)]
pub struct CandidateEdit {
    pub edit: Arc<Edit>,
    /// The step that carries it out, if that cannot be derived from the edit.
    pub step: Option<Arc<Step>>,
    /// The declarations that it changes.
    pub nodes: Vec<NodeId>,
    /// Whether it can reach a `count` or a `for_each`.
    pub decides_instances: bool,
    /// Whether it changes one count alone, though other counts usually change with it.
    pub is_out_of_step: bool,
}

impl CandidateEdit {
    pub fn new(edit: Edit, nodes: Vec<NodeId>) -> CandidateEdit {
        CandidateEdit {
            edit: Arc::new(edit),
            step: None,
            nodes,
            decides_instances: false,
            is_out_of_step: false,
        }
    }
}

#[derive(Default)]
pub struct EditList {
    pub all: Vec<CandidateEdit>,
    /// How many elements and instances of long collections are skipped, because similar ones are tried.
    pub skipped_as_similar: usize,
    /// The data files that are not edited because similar ones are.
    pub skipped_files: Vec<Text>,
}

/// Collects the edits of one world.
pub struct EditLister<'a> {
    world: &'a World<'a>,
    trace: &'a Trace,
    /// Inputs that are edited only at their end.
    append_only: &'a BTreeSet<Text>,
    footprints: Footprints<'a>,
    /// The members of the current input that already have an `Edit::Change`, by depth and name. For
    /// example, `size` is changed in only the first element of a list of objects.
    changed: BTreeSet<(usize, Text)>,
    pub edits: EditList,
}

/// A part of an input.
#[derive(Clone, Copy)]
struct InputPart<'a> {
    value: &'a Value,
    ty: &'a Type,
    path: &'a [Key],
    /// The context from which a trace computes the identities of its elements.
    context: Digest,
}

impl<'a> EditLister<'a> {
    pub fn new(
        world: &'a World,
        trace: &'a Trace,
        append_only: &'a BTreeSet<Text>,
    ) -> EditLister<'a> {
        let (footprints, changed, edits) =
            (Footprints::new(trace), BTreeSet::new(), EditList::default());
        EditLister { world, trace, append_only, footprints, changed, edits }
    }

    pub fn add_input_edits(&mut self, inputs: &[Input]) {
        let groups = together::groups(self.world, inputs, self.trace);
        for group in &groups {
            self.edit_group(&group.iter().map(|&at| &inputs[at]).collect::<Vec<_>>());
        }
        let grouped: BTreeSet<usize> = groups.into_iter().flatten().collect();
        let skipped = self.footprints.similar_files(inputs);
        self.edits.skipped_as_similar += skipped.len();
        self.edits.skipped_files.extend(skipped.iter().map(|&at| inputs[at].name.clone()));
        for (at, input) in inputs.iter().enumerate().filter(|(at, _)| !skipped.contains(at)) {
            let variable = self.world.config().root_variable(&input.name);
            let part = whole(input, variable.map_or(&Type::Any, |it| it.constraint.ty()));
            if !grouped.contains(&at) {
                self.edit_alone(input, part);
            }
            self.changed.clear();
            if matches!(input.kind, InputKind::Variable | InputKind::Written) {
                self.edit_within(input, part);
            }
        }
    }

    pub fn add_taints(&mut self, vanishes: bool) {
        let managed = self.world.state.resources().filter(|(_, it)| it[0].address.is_managed());
        for (name, instances) in managed {
            let nodes: Vec<NodeId> = self.world.config().node_of(name).into_iter().collect();
            let positions_to_try = self.footprints.instances(instances);
            self.edits.skipped_as_similar += instances.len() - positions_to_try.len();
            for address in positions_to_try.into_iter().map(|at| &instances[at].address) {
                let vanish = vanishes.then(|| Edit::Vanish(address.clone()));
                let edits = [Edit::Taint(address.clone())].into_iter().chain(vanish);
                self.edits.all.extend(edits.map(|edit| CandidateEdit::new(edit, nodes.clone())));
            }
        }
    }

    /// Adds the edits for a group of inputs that are usually edited together.
    fn edit_group(&mut self, members: &[&Input]) {
        self.edit_together(members);
        // A list that is indexed with wrap-around, as `element()` does, may match a count only by chance,
        // as with two nodes in two zones. So the lists and the counts are also edited apart.
        let (lists, counts): (Vec<&Input>, Vec<&Input>) =
            members.iter().partition(|it| it.count().is_none());
        let may_wrap = |it: &&Input| self.trace.indexing(&it.name) == Some(Indexing::Wrapping);
        if !lists.is_empty() && !counts.is_empty() {
            if lists.iter().all(may_wrap) {
                self.edit_together(&lists);
            }
            self.edit_together(&counts);
        }
        let first = self.edits.all.len();
        counts.iter().filter(|_| counts.len() > 1).for_each(|count| self.edit_together(&[count]));
        self.edits.all[first..].iter_mut().for_each(|it| it.is_out_of_step = true);
    }

    /// Adds edits that make the same change at the top level of each of `members`.
    fn edit_together(&mut self, members: &[&Input]) {
        let is_editable = |it: &&&Input| {
            it.count().is_some_and(|count| count < MAX_COUNT) || !it.value.children().is_empty()
        };
        let rank = |it: &&&Input| (it.count().is_some(), usize::MAX - it.value.children().len());
        if let Some(leader) = members.iter().filter(is_editable).min_by_key(rank) {
            self.edit_collection(members, whole(leader, &Type::Any));
        }
    }

    /// Adds the edits for the top level of an input that is in no group.
    fn edit_alone(&mut self, input: &Input, part: InputPart) {
        let is_variable = input.kind == InputKind::Variable;
        let is_wanted = is_variable && (input.decides_instances || is_everyday(&input.name));
        match SourceShape::of(part.value) {
            _ if input.count().is_some() => self.edit_together(&[input]),
            SourceShape::List | SourceShape::Set | SourceShape::Map if is_collection(part) => {
                self.edit_together(&[input])
            }
            SourceShape::Text if self.is_joined(part.value) => self.edit_collection(&[input], part),
            SourceShape::Blank if is_wanted && inputs::is_empty_collection(part.value) => {
                self.add(&[input], Edit::Insert(source(&[input], part), 0));
            }
            SourceShape::Blank if is_wanted => self.change(input, part),
            SourceShape::Flag if input.decides_instances => self.change(input, part),
            SourceShape::Text | SourceShape::Number | SourceShape::Flag if is_variable => {
                self.change(input, part)
            }
            // A constant in a resource is listed as an input only if changing it is costly, so it is worth trying.
            SourceShape::Text | SourceShape::Number if self.is_resource_setting(input) => {
                self.change(input, part)
            }
            // Nobody adds or removes the members of a fixed record of settings.
            _ => {}
        }
    }

    /// Whether the input is an argument of a resource, with a value that no resource of another type shares.
    fn is_resource_setting(&self, input: &Input) -> bool {
        let resource = input.nodes.first().and_then(|it| self.world.config()[*it].resource());
        let (Some(resource), Some((_, name))) = (resource, input.name.rsplit_once('.')) else {
            return false;
        };
        let shares = |it: &Arc<Instance>| {
            it.address.resource.block.kind != resource.name.block.kind
                && it.arguments.get(name) == Some(&input.value)
        };
        resource.argument(name).is_some() && !self.world.state.managed().any(shares)
    }

    fn is_joined(&self, value: &Value) -> bool {
        value.as_text().is_some_and(|text| self.trace.split_strings.contains_key(text))
    }

    fn change(&mut self, input: &Input, part: InputPart) {
        self.add(&[input], Edit::Change(source(&[input], part)));
    }

    /// Adds edits to the collections, counts and everyday settings inside `part`.
    fn edit_within(&mut self, input: &Input, part: InputPart) {
        let InputPart { value, ty, path, context } = part;
        // The members of an untyped object in a collection are settings, even if all are strings.
        let holds_records = is_collection(part)
            && value.children().iter().all(|it| it.as_map().is_some())
            && !matches!(ty.element(), Some(Type::Map(of)) if !of.is_primitive());
        let contexts: Vec<Digest> = elements(value, context).map(|it| it.context).collect();
        let positions_to_try = match is_collection(part) {
            true => self.footprints.elements(value, context),
            false => (0..contexts.len()).collect(),
        };
        for at in positions_to_try.into_iter().filter(|_| path.len() < MAX_DEPTH) {
            let name = value.as_map().map(|map| &map.keys()[at]);
            let key = name.map_or(Key::Index(at), |name| Key::Name(name.clone()));
            let inner = InputPart {
                value: &value.children()[at],
                ty: ty.parts().get(at).or(ty.element()).unwrap_or(&Type::Any),
                path: &[path, &[key]].concat(),
                context: contexts[at],
            };
            let is_count = inputs::count(inner.value).is_some_and(|it| it <= MAX_INNER_COUNT);
            let is_setting = match SourceShape::of(inner.value) {
                SourceShape::Number if is_count && input.decides_instances => false,
                SourceShape::Text if self.is_joined(inner.value) => false,
                SourceShape::List | SourceShape::Set => !is_collection(inner),
                SourceShape::Map => {
                    !is_collection(inner)
                        || (holds_records && inner.value.children()[0].children().is_empty())
                }
                _ => true,
            };
            let is_changed = |name: &&Text| match SourceShape::of(inner.value) {
                SourceShape::Flag => input.decides_instances,
                shape => shape == SourceShape::Text && is_everyday(name),
            };
            if !is_setting {
                self.edit_collection(&[input], inner);
            } else if let Some(name) = name.filter(is_changed)
                && self.changed.insert((path.len(), name.clone()))
            {
                self.change(input, inner);
            }
            if !inner.value.children().is_empty() {
                self.edit_within(input, inner);
            }
        }
    }

    /// Adds, removes and reorders the elements of `part`, which is in the first of `members`.
    fn edit_collection(&mut self, members: &[&Input], part: InputPart) {
        let separator =
            part.value.as_text().and_then(|text| Some((text, self.trace.split_strings.get(text)?)));
        let mut source = source(members, part);
        let mut positions = self.footprints.elements(part.value, part.context);
        if let Some(count) = inputs::count(part.value) {
            (source.shape, source.length) = (SourceShape::Number, count);
        } else if let Some((text, separator)) = separator {
            (source.shape, source.length) = (SourceShape::List, text.split(&**separator).count());
            positions = (0..source.length).collect();
        }
        let length = source.length;
        let is_at_end = source.shape == SourceShape::Number
            || members.iter().any(|it| self.append_only.contains(&it.name));
        if is_at_end {
            positions = length.checked_sub(1).into_iter().collect();
        } else {
            self.edits.skipped_as_similar += length - positions.len();
        }
        let is_ordered = source.shape == SourceShape::List && !is_at_end;
        let is_made_up = part.value.children().iter().all(Value::has_made_up);
        let inserts = match source.shape {
            // This list is written as expressions, and we cannot guess what expression someone would add.
            SourceShape::List if members.iter().any(|it| it.kind == InputKind::Arranged) => {
                Vec::new()
            }
            // A new item could sort before those that the provider facts list only if it were of another
            // kind, such as a local zone. The data source's `filter` would exclude that, so only append.
            _ if source.is_result && !is_made_up && self.is_filtered(members) => vec![length],
            _ if is_ordered && source.is_result => vec![length, 0],
            _ if is_ordered => [&[length], &positions[..]].concat(),
            SourceShape::Set | SourceShape::Map if !is_at_end && self.is_positional(members) => {
                vec![length, 0]
            }
            _ => vec![length],
        };
        // Nothing is removed from a data source's result. Whoever deletes an object in the cloud expects
        // that to have consequences.
        let removals = positions.into_iter().filter(|_| !source.is_result);
        // A result that comes from the facts has a fixed order.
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
            members.iter().filter_map(|it| config[config.external_result(&it.name)?.0].resource());
        lookups.any(|it| it.argument("filter").is_some())
    }

    /// Whether the order of the keys may matter, because an input decides instances or is indexed.
    fn is_positional(&self, members: &[&Input]) -> bool {
        members.iter().any(|it| it.decides_instances || self.trace.indexing(&it.name).is_some())
    }

    fn add(&mut self, members: &[&Input], edit: Edit) {
        let nodes = members.iter().flat_map(|it| &it.nodes).copied().collect();
        let decides_instances = members.iter().any(|it| it.decides_instances);
        self.edits.all.push(CandidateEdit { decides_instances, ..CandidateEdit::new(edit, nodes) });
    }
}

fn whole<'a>(input: &'a Input, ty: &'a Type) -> InputPart<'a> {
    InputPart { value: &input.value, ty, path: &[], context: Digest::default().and(&input.name) }
}

fn source(members: &[&Input], part: InputPart) -> Source {
    Source {
        inputs: members.iter().map(|it| it.name.clone()).collect(),
        path: part.path.to_vec(),
        shape: SourceShape::of(part.value),
        length: part.value.children().len(),
        is_result: members.iter().any(|it| it.kind == InputKind::Result),
        has_more_concatenated: part.path.is_empty() && members.iter().any(|it| it.is_followed),
    }
}

/// Whether members can be added and removed, as in a list or a map but not in a record of settings.
fn is_collection(InputPart { value, ty, .. }: InputPart) -> bool {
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
