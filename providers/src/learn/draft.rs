//! Builds made-up configurations and states for one resource type. Each nested block has at most
//! one element.

use std::collections::BTreeSet;

use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::samples::Samples;
use crate::protocol::blocks::{SchemaPath, absent, child_path, elements, empty, wrap};
use crate::protocol::datum::Datum;

/// Whether a configuration can give `entry` a value that reaches a plan.
pub fn is_argument(path: &[Text], entry: &Entry) -> bool {
    (entry.required || entry.optional) && !entry.write_only && !(entry.computed && path == ["id"])
}

fn element<'a>(block: &Entry, value: &'a Datum) -> Option<&'a Datum> {
    elements(block, value).into_iter().next().filter(|it| matches!(it, Datum::Map(_)))
}

/// The element of the block at `path`.
pub fn inside<'a>(block: &Entry, value: &'a Datum, path: &[Text]) -> Option<&'a Datum> {
    let [name, rest @ ..] = path else { return Some(value) };
    let inner = block.blocks.get(name)?;
    inside(inner, element(inner, value.get(name))?, rest)
}

/// `value`, with `members` set in the element of the block at `path`.
pub fn with(
    block: &Entry,
    value: &Datum,
    path: &[Text],
    members: &[(Text, Datum)],
) -> Option<Datum> {
    let mut changed = value.clone();
    match path {
        [] => members.iter().for_each(|(name, it)| changed.set(name, it.clone())),
        [name, rest @ ..] => {
            let inner = block.blocks.get(name)?;
            changed.set(
                name,
                wrap(inner, with(inner, element(inner, value.get(name))?, rest, members)?),
            );
        }
    }
    Some(changed)
}

/// Adds to `found` the path of each unknown in `value`.
pub fn unknowns(block: &Entry, value: &Datum, at: &[Text], found: &mut BTreeSet<SchemaPath>) {
    for (name, entry) in block
        .attributes
        .iter()
        .chain(&block.blocks)
        .filter(|(name, _)| value.get(name).has_unknown())
    {
        match element(entry, value.get(name)).filter(|_| entry.nesting.is_some()) {
            Some(inner) => unknowns(entry, inner, &child_path(at, name), found),
            None => drop(found.insert(child_path(at, name))),
        }
    }
}

/// Which arguments of the probed block a configuration sets.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fill {
    Required,
    All,
    /// The required arguments except strings, so that the provider cannot reject their format.
    NoStrings,
}

/// Builds configurations and states, using what has been learned about the type so far.
#[derive(Default)]
pub struct Drafter {
    pub samples: Samples,
    /// The arguments that the provider turned out to require, though its schema says optional.
    pub actually_required: BTreeSet<SchemaPath>,
    /// Set after a crash. An older SDK passes nil for an empty block, which crashes some providers.
    pub avoids_empty_blocks: bool,
}

impl Drafter {
    /// Builds a configuration for one element of `block`, whose path is `at`. `target` is the path of
    /// the nested block that is being probed, and each block on the way to it gets one element.
    pub fn config(&self, block: &Entry, at: &[Text], target: &[Text], fill: Fill) -> Datum {
        let mut config = empty(block);
        let arguments = || {
            block
                .attributes
                .iter()
                .map(|(name, it)| (name, it, child_path(at, name)))
                .filter(|(_, it, path)| is_argument(path, it))
        };
        for (name, entry, path) in arguments() {
            let is_set = entry.required
                || self.actually_required.contains(&path)
                || (fill == Fill::All && at == target && !entry.computed);
            if is_set && !(fill == Fill::NoStrings && entry.ty == "string") {
                config.set(name, self.samples.value(&entry.ty, &path, false));
            }
        }
        for (name, inner, path) in
            block.blocks.iter().map(|(name, it)| (name, it, child_path(at, name)))
        {
            if inner.required || self.actually_required.contains(&path) || target.starts_with(&path)
            {
                config.set(name, wrap(inner, self.config(inner, &path, target, fill)));
            }
        }
        if self.avoids_empty_blocks && !at.is_empty() {
            self.with_some_argument(block, at, config)
        } else {
            config
        }
    }

    /// Returns `element` unchanged if it sets any argument, and otherwise with its first argument set.
    pub fn with_some_argument(&self, block: &Entry, at: &[Text], mut element: Datum) -> Datum {
        let first =
            block.attributes.iter().find(|(name, it)| is_argument(&child_path(at, name), it));
        if let Some((name, entry)) = first.filter(|_| element == empty(block)) {
            element.set(
                name,
                self.samples.value(&entry.ty, &child_path(at, name), entry.ty == "bool"),
            );
        }
        element
    }

    /// A plausible state after applying `planned`. With `prefers_zero`, computed arguments and
    /// collections get zero or empty values in place of samples.
    pub fn applied(
        &self,
        block: &Entry,
        planned: &Datum,
        at: &[Text],
        prefers_zero: bool,
    ) -> Datum {
        let mut state = planned.clone();
        for (name, entry) in &block.attributes {
            let current = planned.get(name);
            if current.has_unknown() || (entry.computed && *current == Datum::Null) {
                let (path, is_blank) =
                    (child_path(at, name), prefers_zero || entry.ty[1].is_array());
                let is_zero = prefers_zero && is_argument(&path, entry);
                let value = match entry.ty.as_str().or(entry.ty[0].as_str()) {
                    Some("list" | "set") if is_blank => Datum::List(Vec::new()),
                    Some("map") if is_blank => Datum::Map([].into()),
                    Some("string") if is_zero => Datum::String(String::new()),
                    Some("number") if is_zero => Datum::Number(0.0),
                    _ => self.samples.value(&entry.ty, &path, false),
                };
                state.set(name, value);
            }
        }
        for (name, inner) in &block.blocks {
            let nested = element(inner, planned.get(name));
            state.set(
                name,
                nested.map_or(absent(inner), |it| {
                    wrap(inner, self.applied(inner, it, &child_path(at, name), prefers_zero))
                }),
            );
        }
        state
    }
}
