//! Turns an edit into the steps that could carry it out. There are several where a value has to be
//! invented, and a search takes the first that works.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashSet;
use tfchurn_oracles::edit::{Edit, Source, SourceShape};
use tfchurn_oracles::inputs::{SEPARATORS, input_value, part, position};
use tfchurn_sim::address::Key;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{MapKind, Text, Value};

use crate::inputs::{self, Input, InputKind};
use crate::invent::ValueOptions;
use crate::neighbour::{Neighbours, Vocabulary};
use crate::{hiding, switches};

type StepIter<'a> = Box<dyn Iterator<Item = Step> + 'a>;

/// Builds the steps for the edits of one start.
pub struct StepBuilder<'a> {
    /// The start's inputs. A later world has the same inputs, with other values.
    pub inputs: Vec<Input>,
    vocabulary: &'a Vocabulary,
    options: &'a ValueOptions<'a>,
    /// Every string in the inputs.
    in_use: OnceLock<FxHashSet<Text>>,
}

impl<'a> StepBuilder<'a> {
    pub fn new(
        inputs: Vec<Input>,
        vocabulary: &'a Vocabulary,
        options: &'a ValueOptions,
    ) -> StepBuilder<'a> {
        StepBuilder { inputs, vocabulary, options, in_use: OnceLock::new() }
    }

    /// The alternative steps that carry out `edit` in `world`, the likeliest first.
    pub fn steps<'s>(&'s self, world: &'s World, edit: &'s Edit) -> StepIter<'s> {
        let only = |step| Box::new(std::iter::once(step));
        match (edit, edit.source()) {
            (Edit::Taint(it), _) => only(Step { taint: vec![it.clone()], ..Step::default() }),
            (Edit::Vanish(it), _) => only(Step { vanish: vec![it.clone()], ..Step::default() }),
            (Edit::Hide(hidden), _) => Box::new(hiding::steps(world, hidden).into_iter()),
            (_, None) => only(Step::default()),
            (_, Some(source)) => {
                let plain = move || self.of_source(world, edit, source).into_iter().flatten();
                let with_tables = std::iter::once_with(plain).flatten().take(2);
                let with_tables =
                    with_tables.filter_map(move |it| self.with_tables(world, source, it));
                Box::new(plain().chain(with_tables))
            }
        }
    }

    /// Adjusts `edit` to a later `world`, in which its collection may have another length.
    pub fn adjusted_to(&self, world: &World, edit: &Edit) -> Arc<Edit> {
        let mut edit = edit.clone();
        let is_insert = matches!(edit, Edit::Insert(..));
        if let Edit::Insert(source, at) | Edit::Remove(source, at) = &mut edit {
            let length = |name: &Text| {
                let whole = input_value(world, name)?;
                let edited = part(&whole, &source.path)?;
                let parts = edited.as_str().map(|it| it.split(separator(it)).count());
                Some(inputs::count(edited).or(parts).unwrap_or(edited.children().len()))
            };
            let length = source.inputs.iter().filter_map(length).max().unwrap_or(0);
            let was_last = *at + usize::from(!is_insert) == source.length;
            let last = length.saturating_sub(usize::from(!is_insert));
            (*at, source.length) = (if was_last { last } else { last.min(*at) }, length);
        }
        Arc::new(edit)
    }

    fn of_source<'s>(
        &self,
        world: &'s World,
        edit: &Edit,
        source: &'s Source,
    ) -> Option<StepIter<'s>> {
        let mut members = Vec::new();
        for name in &source.inputs {
            let whole = input_value(world, name)?;
            let options = self.edited(world, name, part(&whole, &source.path)?, edit);
            members.push((name, whole, options));
        }
        let attempts = members.iter().map(|(.., options)| options.len()).max()?;
        Some(Box::new((0..attempts).filter_map(move |attempt| {
            let mut step = Step::default();
            for (name, whole, options) in &members {
                let new = options.get(attempt).or(options.first())?.clone();
                inputs::assign(
                    world.config(),
                    &mut step,
                    name,
                    replaced(whole, &source.path, new)?,
                );
            }
            Some(step)
        })))
    }

    /// The possible results of making `edit` to `value`, which is a part of the input `name`.
    fn edited(&self, world: &World, name: &Text, value: &Value, edit: &Edit) -> Vec<Value> {
        let config = world.config();
        let variable = config.root_variable(name).and(config.nodes_of_input(name).first().copied());
        let (count, shape) = (inputs::count(value), edit.source().map(|it| it.shape));
        match (edit, count) {
            _ if shape == Some(SourceShape::Blank) => {
                variable.map(|it| self.options.of(it)).unwrap_or_default()
            }
            (Edit::Insert(..), Some(count)) => vec![(count + 1).into()],
            (Edit::Remove(..), Some(count)) => {
                count.checked_sub(1).map(Value::from).into_iter().collect()
            }
            (Edit::Change(_), _) if let Some(flipped) = switches::flipped(value) => vec![flipped],
            (Edit::Change(_), _) => {
                let modes = variable.map(|it| switches::other_settings(config, it, value));
                let next = self.neighbours().after(std::slice::from_ref(value), false);
                modes.into_iter().flatten().chain(next).collect()
            }
            (Edit::Reorder(_), Some(_)) => vec![value.clone()],
            _ if let Some(text) = value.as_str() => {
                let separator = separator(text);
                let list = Value::tuple(text.split(separator).map(Value::string).collect());
                let join = |list: Value| {
                    let parts: Vec<&str> =
                        list.children().iter().filter_map(Value::as_str).collect();
                    Value::string(&parts.join(separator))
                };
                self.rearranged(&list, edit, false).into_iter().map(join).collect()
            }
            _ => self.rearranged(value, edit, InputKind::of(config, name) == InputKind::Arranged),
        }
    }

    /// The possible results of an insertion, a removal or a reordering. With `only_copies`, a new
    /// member of a map is a copy of an existing one.
    fn rearranged(&self, value: &Value, edit: &Edit, only_copies: bool) -> Vec<Value> {
        let mut items = value.children().to_vec();
        match (value.as_map(), edit) {
            (Some(map), Edit::Remove(_, at)) => {
                map.keys().get(*at).map(|key| map.with_member(key, None)).into_iter().collect()
            }
            (Some(map), Edit::Insert(_, at)) => {
                let keys: Vec<Value> = map.keys().iter().cloned().map(Value::String).collect();
                let keys = self.neighbours().after(&keys, *at == 0);
                let new =
                    if only_copies { Vec::new() } else { self.neighbours().after(&items, false) };
                let members = new.into_iter().take(3).chain(items.last().cloned());
                let pairs =
                    members.flat_map(|it| keys.iter().map(move |key| (key.as_text(), it.clone())));
                pairs
                    .filter_map(|(key, member)| Some(map.with_member(key?, Some(member))))
                    .collect()
            }
            (None, Edit::Remove(_, at)) if *at < items.len() => {
                items.remove(*at);
                vec![Value::tuple(items)]
            }
            (None, Edit::Insert(_, at)) if *at <= items.len() => {
                // Providers sort the results of a data source, so a new item comes first only if it sorts first.
                let is_result = edit.source().is_some_and(|it| it.is_result);
                let is_sorted = is_result || value.as_seq().is_some_and(|seq| seq.is_set());
                let sorts_first = *at == 0 && is_sorted;
                let with = |new| Value::tuple([&items[..*at], &[new], &items[*at..]].concat());
                let given = items.first().filter(|it| sorts_first && !it.has_made_up());
                if let Some(first) = given.and_then(Value::as_str).filter(|_| is_result) {
                    return before(first).map(with).into_iter().collect();
                }
                let neighbours = self.neighbours();
                let mut all = neighbours.after(&items, sorts_first);
                // This list is concatenated with others, which may already contain the likeliest new element. So
                // prefer an element with a string that no input has.
                if edit.source().is_some_and(|it| it.has_more_concatenated) {
                    let is_in_use =
                        |it: &Value| it.as_text().is_some_and(|it| neighbours.in_use.contains(it));
                    all.sort_by_key(|new| {
                        !new.any(&mut |it| it.as_text().is_some() && !is_in_use(it))
                    });
                }
                all.into_iter().map(with).collect()
            }
            (None, Edit::Reorder(_)) if items.len() > 1 => {
                items.swap(0, 1);
                vec![Value::tuple(items)]
            }
            // A list that is edited together with a longer one may have nothing at that position.
            _ => vec![value.clone()],
        }
    }

    fn neighbours(&self) -> Neighbours<'_> {
        let strings = || {
            let mut all = FxHashSet::default();
            for input in &self.inputs {
                input.value.any(&mut |part| {
                    all.extend(part.as_text().cloned());
                    false
                });
            }
            all
        };
        Neighbours { vocabulary: self.vocabulary, in_use: self.in_use.get_or_init(strings) }
    }

    /// Extends `step`, which adds an element to a collection, to update lookup tables too. For example,
    /// if a name is added to `var.names`, and `var.sizes` has a key for every old name, it gets one for
    /// the new name. Returns `None` if there is no such table.
    fn with_tables(&self, world: &World, source: &Source, mut step: Step) -> Option<Step> {
        let name = source.inputs.first()?;
        let (_, edited) = step.assignments().find(|(assigned, _)| *assigned == name)?;
        let old = names(part(&input_value(world, name)?, &source.path)?);
        let new = names(part(edited, &source.path)?).into_iter().find(|it| !old.contains(it))?;
        let (last, plain) = (old.last()?, step.clone());
        for table in self.inputs.iter().filter(|it| !source.inputs.contains(&it.name)) {
            if table.kind != InputKind::Result
                && old.iter().all(|key| table.value.get(key).is_some())
                && let Some(value) = input_value(world, &table.name)
                && let Some(map) = value.as_map().filter(|map| map.get(&new).is_none())
            {
                let with_entry = map.with_member(&new, map.get(last).cloned());
                inputs::assign(world.config(), &mut step, &table.name, with_entry);
            }
        }
        (step != plain).then_some(step)
    }
}

/// Returns a name that sorts before `first`, as the local zone `us-east-1-new-a` does before `us-east-1a`.
fn before(first: &str) -> Option<Value> {
    let (at, last) = first.char_indices().next_back()?;
    Some(Value::string(&format!("{}-new-{last}", &first[..at]))).filter(|_| last > '-')
}

fn separator(list: &str) -> &'static str {
    SEPARATORS.into_iter().find(|it| list.contains(it)).unwrap_or(",")
}

/// The names by which the elements of a collection would be looked up in a map.
fn names(collection: &Value) -> Vec<Text> {
    let name = |it: &Value| it.get("name").unwrap_or(it).as_text().cloned();
    match collection.as_map() {
        Some(map) => map.keys().to_vec(),
        None => collection.children().iter().filter_map(name).collect(),
    }
}

fn replaced(value: &Value, path: &[Key], new: Value) -> Option<Value> {
    let Some((key, rest)) = path.split_first() else { return Some(new) };
    let (at, mut children) = (position(value, key)?, value.children().to_vec());
    children[at] = replaced(&children[at], rest, new)?;
    Some(match value.as_map() {
        Some(map) => Value::keyed(MapKind::Object, map.keys().clone(), children),
        None => Value::tuple(children),
    })
}
