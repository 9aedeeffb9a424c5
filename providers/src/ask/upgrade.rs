//! Has a new version of a provider plan an object that the old one made.

use std::collections::BTreeSet;

use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::provider::{UpgradeAdvice, UpgradeRefusal};
use tfchurn_sim::value::{Text, is_made_up};

use super::conform;
use super::expert::{Expert, TypeSchema};
use super::prior::{self, Filling};
use super::question::Sides;
use crate::client::Breakdown;
use crate::protocol::blocks::{Path, below, elements, map_elements};
use crate::protocol::datum::Datum;

pub fn answer(
    [old, new]: [&mut Expert; 2],
    kind: &Text,
    sides: &Sides,
) -> Result<UpgradeAdvice, Breakdown> {
    let refused =
        |refusal| Ok(UpgradeAdvice { refusal: Some(refusal), ..UpgradeAdvice::default() });
    let unanswered = UpgradeAdvice { is_unanswered: true, ..UpgradeAdvice::default() };
    if old.has_type(kind) && !new.has_type(kind) {
        return refused(UpgradeRefusal::TypeGone);
    }
    let (Some(was), Some(is)) = (old.schema(kind), new.schema(kind)) else { return Ok(unanswered) };
    if let Some(refusal) = unfit([&was.block, &is.block], &sides.after, &[]) {
        return refused(refusal);
    }
    // What we made up would fail any check of its form.
    let objections = |expert: &mut Expert, schema: &TypeSchema, given: &Datum| {
        let all = expert
            .plugin
            .validate(kind, &conform::config(&schema.block, &given.hiding(&is_made_up)))?;
        Ok::<_, Breakdown>(BTreeSet::from_iter(all.into_iter().map(|it| it.path)))
    };
    let earlier = objections(old, &was, &sides.before)?;
    if let Some(path) =
        objections(new, &is, &sides.after)?.difference(&earlier).find(|it| !it.is_empty())
    {
        return refused(UpgradeRefusal::Invalid(dotted(path)));
    }
    let retyped = is.block.blocks.iter().filter(|(name, it)| {
        it.is_attribute && was.block.blocks.get(*name).is_some_and(|it| !it.is_attribute)
    });
    let no_longer_blocks = retyped.map(|it| it.0.clone()).collect();
    let planned = plan([(old, &was), (new, &is)], kind, sides)?.unwrap_or(unanswered);
    Ok(UpgradeAdvice { no_longer_blocks, ..planned })
}

fn dotted(path: &[Text]) -> Text {
    path.join(".").into()
}

/// The protocol cannot carry an argument that the schema lacks, so the provider never objects to one.
fn unfit([old, new]: [&Entry; 2], given: &Datum, at: &[Text]) -> Option<UpgradeRefusal> {
    let Datum::Map(members) = given else { return None };
    fn argument<'a>(block: &'a Entry, name: &str) -> Option<&'a Entry> {
        block
            .attributes
            .get(name)
            .or(block.blocks.get(name))
            .filter(|it| it.required || it.optional)
    }
    let gone = members.keys().find(|it| argument(old, it).is_some() && argument(new, it).is_none());
    let is_newly_required = |(name, entry): &(&Text, &Entry)| {
        entry.required
            && *given.get(name) == Datum::Null
            && !argument(old, name).is_some_and(|it| it.required)
    };
    let missing = || new.attributes.iter().chain(&new.blocks).find(is_newly_required);
    let within = |(name, inner): (&Text, &Entry)| {
        let (old, path) = (old.blocks.get(name)?, below(at, name));
        elements(inner, given.get(name)).into_iter().find_map(|it| unfit([old, inner], it, &path))
    };
    (gone.map(|it| UpgradeRefusal::ArgumentGone(dotted(&below(at, it)))))
        .or_else(|| Some(UpgradeRefusal::ArgumentRequired(dotted(&below(at, missing()?.0)))))
        .or_else(|| new.blocks.iter().find_map(within))
}

/// `None` if either version refuses what we made up.
fn plan(
    [(old, was), (new, is)]: [(&mut Expert, &TypeSchema); 2],
    kind: &Text,
    sides: &Sides,
) -> Result<Option<UpgradeAdvice>, Breakdown> {
    let (before, after) =
        (conform::config(&was.block, &sides.before), conform::config(&is.block, &sides.after));
    let Some(created) = old.plan(kind, &was.block, &Datum::Null, &before)? else { return Ok(None) };
    let Some(created_anew) = new.plan(kind, &is.block, &Datum::Null, &after)? else {
        return Ok(None);
    };
    let made_anew = prior::state(&is.block, &created_anew.value, Filling::Zeros);
    let state = prior::state(&was.block, &created.value, Filling::Zeros);
    let Some(upgraded) = new.plugin.upgrade(kind, was.version, &state)? else { return Ok(None) };
    let refreshed = refreshed([&was.block, &is.block], &upgraded, &made_anew);
    let Some(planned) = new.plan(kind, &is.block, &refreshed, &after)? else { return Ok(None) };
    // What a version plans against a state of its own making is not the upgrade's doing.
    let controls = [
        old.plan(kind, &was.block, &state, &before)?,
        new.plan(kind, &is.block, &made_anew, &after)?,
    ];
    let mut noise = BTreeSet::new();
    for (control, (schema, state)) in controls.iter().zip([(was, &state), (is, &made_anew)]) {
        noise.extend(
            control.iter().flat_map(|it| differences(&schema.block, [state, &it.value], &[])),
        );
        noise.extend(control.iter().flat_map(|it| it.replacing.clone()));
    }
    let is_own = |path: &&Path| {
        !noise.contains(*path)
            && path.first().is_some_and(|it| sides.before.get(it) == sides.after.get(it))
    };
    let is_new_default = |path: &Path| {
        let [old, new] = [&created.value, &planned.value].map(|it| it.at(path));
        is_unset(&after.at(path)) && [old, new].iter().all(|it| !is_unset(it) && !it.has_unknown())
    };
    let mut advice = UpgradeAdvice::default();
    for path in planned.replacing.iter().filter(is_own) {
        if is_new_default(path) { &mut advice.replacing } else { &mut advice.may_replace }
            .insert(dotted(path));
    }
    let changed = differences(&is.block, [&refreshed, &planned.value], &[]);
    let updating = changed
        .iter()
        .filter(is_own)
        .filter(|it| is_new_default(it) && !planned.replacing.contains(*it));
    advice.updating.extend(updating.map(|it| dotted(it)));
    Ok(Some(advice))
}

fn is_unset(value: &Datum) -> bool {
    match value {
        Datum::List(items) => items.iter().all(is_unset),
        other => other.is_blank(),
    }
}

/// A real plan first reads the object with the new version, which fills in what the old one lacks.
fn refreshed([old, new]: [&Entry; 2], upgraded: &Datum, made_anew: &Datum) -> Datum {
    let mut state = upgraded.clone();
    for (name, entry) in new.attributes.iter().chain(&new.blocks) {
        match old.blocks.get(name) {
            None if !old.attributes.contains_key(name) => {
                state.set(name, made_anew.get(name).clone())
            }
            Some(old) if entry.nesting.is_some() => {
                let models = elements(entry, made_anew.get(name));
                let each = |at: usize, it: &Datum| {
                    models.get(at).map_or(it.clone(), |model| refreshed([old, entry], it, model))
                };
                state.set(name, map_elements(entry, upgraded.get(name), each));
            }
            _ => {}
        }
    }
    state
}

/// The paths of the attributes below `at` that are not the same in two values of a whole object.
fn differences(block: &Entry, values: [&Datum; 2], at: &[Text]) -> BTreeSet<Path> {
    let members =
        block.attributes.iter().chain(&block.blocks).map(|(name, it)| (below(at, name), it));
    let differing = members.filter(|(path, _)| values[0].at(path) != values[1].at(path));
    let paths = |(path, entry): (Path, &Entry)| {
        if entry.nesting.is_some() { differences(entry, values, &path) } else { [path].into() }
    };
    differing.flat_map(paths).collect()
}
