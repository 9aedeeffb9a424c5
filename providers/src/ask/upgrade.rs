//! Asks a new version of a provider to plan an object that the old version created.

use std::collections::BTreeSet;

use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::provider::{UpgradeAdvice, UpgradeRefusal};
use tfchurn_sim::value::{Text, is_made_up};

use super::conform;
use super::pool::{RunningProvider, TypeSchema};
use super::prior::{self, Filling};
use super::question::Sides;
use crate::client::ProviderError;
use crate::protocol::blocks::{SchemaPath, child_path, elements, map_elements};
use crate::protocol::datum::Datum;

pub fn answer(
    [old, new]: [&mut RunningProvider; 2],
    kind: &Text,
    sides: &Sides,
) -> Result<UpgradeAdvice, ProviderError> {
    let refused =
        |refusal| Ok(UpgradeAdvice { refusal: Some(refusal), ..UpgradeAdvice::default() });
    let unanswered = UpgradeAdvice { is_unanswered: true, ..UpgradeAdvice::default() };
    if old.has_type(kind) && !new.has_type(kind) {
        return refused(UpgradeRefusal::TypeGone);
    }
    let (Some(old_schema), Some(new_schema)) = (old.schema(kind), new.schema(kind)) else {
        return Ok(unanswered);
    };
    if let Some(refusal) =
        schema_mismatch([&old_schema.block, &new_schema.block], &sides.after, &[])
    {
        return refused(refusal);
    }
    // Made-up values would fail format checks, so they are validated as unknowns.
    let invalid_paths = |provider: &mut RunningProvider, schema: &TypeSchema, given: &Datum| {
        let all = provider
            .plugin
            .validate(kind, &conform::config(&schema.block, &given.hiding(&is_made_up)))?;
        Ok::<_, ProviderError>(BTreeSet::from_iter(all.into_iter().map(|it| it.path)))
    };
    let earlier = invalid_paths(old, &old_schema, &sides.before)?;
    if let Some(path) = invalid_paths(new, &new_schema, &sides.after)?
        .difference(&earlier)
        .find(|it| !it.is_empty())
    {
        return refused(UpgradeRefusal::Invalid(dotted(path)));
    }
    let retyped = new_schema.block.blocks.iter().filter(|(name, it)| {
        it.is_attribute && old_schema.block.blocks.get(*name).is_some_and(|it| !it.is_attribute)
    });
    let no_longer_blocks = retyped.map(|it| it.0.clone()).collect();
    let planned =
        plan([(old, &old_schema), (new, &new_schema)], kind, sides)?.unwrap_or(unanswered);
    Ok(UpgradeAdvice { no_longer_blocks, ..planned })
}

fn dotted(path: &[Text]) -> Text {
    path.join(".").into()
}

/// Finds an argument that the new schema has removed or newly requires. This compares schemas,
/// since the protocol cannot send an argument that the schema lacks.
fn schema_mismatch([old, new]: [&Entry; 2], given: &Datum, at: &[Text]) -> Option<UpgradeRefusal> {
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
        let (old, path) = (old.blocks.get(name)?, child_path(at, name));
        elements(inner, given.get(name))
            .into_iter()
            .find_map(|it| schema_mismatch([old, inner], it, &path))
    };
    (gone.map(|it| UpgradeRefusal::ArgumentGone(dotted(&child_path(at, it)))))
        .or_else(|| Some(UpgradeRefusal::ArgumentRequired(dotted(&child_path(at, missing()?.0)))))
        .or_else(|| new.blocks.iter().find_map(within))
}

/// Plans the upgraded object. `None` if either version rejects our made-up values.
fn plan(
    [(old, old_schema), (new, new_schema)]: [(&mut RunningProvider, &TypeSchema); 2],
    kind: &Text,
    sides: &Sides,
) -> Result<Option<UpgradeAdvice>, ProviderError> {
    let (before, after) = (
        conform::config(&old_schema.block, &sides.before),
        conform::config(&new_schema.block, &sides.after),
    );
    let Some(created) = old.plan(kind, &old_schema.block, &Datum::Null, &before)? else {
        return Ok(None);
    };
    let Some(created_by_new_version) = new.plan(kind, &new_schema.block, &Datum::Null, &after)?
    else {
        return Ok(None);
    };
    let state_from_new_version =
        prior::state(&new_schema.block, &created_by_new_version.value, Filling::Zeros);
    let state = prior::state(&old_schema.block, &created.value, Filling::Zeros);
    let Some(upgraded) = new.plugin.upgrade(kind, old_schema.version, &state)? else {
        return Ok(None);
    };
    let refreshed =
        refreshed([&old_schema.block, &new_schema.block], &upgraded, &state_from_new_version);
    let Some(planned) = new.plan(kind, &new_schema.block, &refreshed, &after)? else {
        return Ok(None);
    };
    // Plan with each version against a state that the same version created. Any change in those
    // plans comes from our made-up state and not from the upgrade, so it is ignored below.
    let controls = [
        old.plan(kind, &old_schema.block, &state, &before)?,
        new.plan(kind, &new_schema.block, &state_from_new_version, &after)?,
    ];
    let mut noise = BTreeSet::new();
    for (control, (schema, state)) in
        controls.iter().zip([(old_schema, &state), (new_schema, &state_from_new_version)])
    {
        noise.extend(
            control.iter().flat_map(|it| differences(&schema.block, [state, &it.value], &[])),
        );
        noise.extend(control.iter().flat_map(|it| it.replacing.clone()));
    }
    let is_due_to_upgrade = |path: &&SchemaPath| {
        !noise.contains(*path)
            && path.first().is_some_and(|it| sides.before.get(it) == sides.after.get(it))
    };
    let is_new_default = |path: &SchemaPath| {
        let [old, new] = [&created.value, &planned.value].map(|it| it.at(path));
        is_unset(&after.at(path)) && [old, new].iter().all(|it| !is_unset(it) && !it.has_unknown())
    };
    let mut advice = UpgradeAdvice::default();
    for path in planned.replacing.iter().filter(is_due_to_upgrade) {
        if is_new_default(path) { &mut advice.replacing } else { &mut advice.may_replace }
            .insert(dotted(path));
    }
    let changed = differences(&new_schema.block, [&refreshed, &planned.value], &[]);
    let updating = changed
        .iter()
        .filter(is_due_to_upgrade)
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

/// Imitates the refresh before a real plan, in which the new version fills in its new attributes.
fn refreshed([old, new]: [&Entry; 2], upgraded: &Datum, state_from_new_version: &Datum) -> Datum {
    let mut state = upgraded.clone();
    for (name, entry) in new.attributes.iter().chain(&new.blocks) {
        match old.blocks.get(name) {
            None if !old.attributes.contains_key(name) => {
                state.set(name, state_from_new_version.get(name).clone())
            }
            Some(old) if entry.nesting.is_some() => {
                let models = elements(entry, state_from_new_version.get(name));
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

/// The paths below `at` of the attributes that differ between two values of a whole object.
fn differences(block: &Entry, values: [&Datum; 2], at: &[Text]) -> BTreeSet<SchemaPath> {
    let members =
        block.attributes.iter().chain(&block.blocks).map(|(name, it)| (child_path(at, name), it));
    let differing = members.filter(|(path, _)| values[0].at(path) != values[1].at(path));
    let paths = |(path, entry): (SchemaPath, &Entry)| {
        if entry.nesting.is_some() { differences(entry, values, &path) } else { [path].into() }
    };
    differing.flat_map(paths).collect()
}
