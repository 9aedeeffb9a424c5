//! What a step does to each input, narrowed to the part that differs.

use tfchurn_oracles::edit::{Edit, Source, SourceShape};
use tfchurn_oracles::inputs::{input_value, part};
use tfchurn_oracles::trial::Trial;
use tfchurn_oracles::wording::{is_brief, part_name};
use tfchurn_sim::address::Key;
use tfchurn_sim::config::LiteralForm;
use tfchurn_sim::value::{Text, Value};

use crate::secrets::privacy_of;

/// The old and new value of part of an input. A part that is added or removed has only one.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueChange {
    /// Such as `servers.web.disks[1]`.
    pub path: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl ValueChange {
    fn new(path: String, before: Option<&Value>, after: Option<&Value>) -> ValueChange {
        ValueChange { path, before: before.cloned(), after: after.cloned() }
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.before.iter_mut().chain(&mut self.after)
    }
}

/// If `edit` removes an entry from a map, rewrites it to identify the entry by its key instead of
/// its position, since a position in a map means nothing to a reader.
pub(super) fn with_member_named(trial: &Trial, mut edit: Edit) -> Edit {
    if let Edit::Remove(source @ Source { shape: SourceShape::Map, .. }, at) = &mut edit {
        let key = source.inputs.iter().find_map(|name| {
            let whole = input_value(&trial.before.world, name)?;
            part(&whole, &source.path)?.as_map()?.keys().get(*at).cloned()
        });
        if let Some(key) = key {
            source.path.push(Key::Name(key));
            source.shape = SourceShape::Member;
        }
    }
    edit
}

/// The change to each input that the trial's step assigns.
pub(super) fn changes(trial: &Trial) -> Vec<ValueChange> {
    let of_input = |(name, new): (&Text, &Value)| {
        let marked = |it: Value| it.with_privacy(privacy_of(&trial.before.world, name));
        match input_value(&trial.before.world, name).map(marked) {
            Some(old) => change(
                name,
                &old,
                &marked(input_value(&trial.edited_world, name).unwrap_or(new.clone())),
            ),
            None => ValueChange::new(name.to_string(), None, Some(&marked(new.clone()))),
        }
    };
    // An edit to a list of expressions, such as `[aws_subnet.a.id, aws_subnet.b.id]`, only
    // rearranges the expressions, so there are no values to show.
    let has_values = |(name, _): &(&Text, &Value)| {
        !trial
            .config()
            .literal(name)
            .is_some_and(|it| matches!(it.written, LiteralForm::Arranged(_)))
    };
    trial.step.assignments().filter(has_values).map(of_input).collect()
}

/// Describes a change. If the values are too long to show, only the differing part is kept.
fn change(name: &str, old: &Value, new: &Value) -> ValueChange {
    let is_hidden = old.hides_keys() || new.hides_keys();
    let is_long = !is_brief(old) || !is_brief(new);
    let narrowed = (is_long && !is_hidden).then(|| narrow(name, old, new));
    narrowed.flatten().unwrap_or_else(|| ValueChange::new(name.into(), Some(old), Some(new)))
}

/// The change to the one element that differs, or `None` unless exactly one does.
fn narrow(name: &str, old: &Value, new: &Value) -> Option<ValueChange> {
    let (before, after) = (old.children(), new.children());
    let is_same = |(a, b): (usize, usize)| {
        before[a] == after[b] && (old.as_map().is_none() || part_name(old, a) == part_name(new, b))
    };
    let shorter = before.len().min(after.len());
    let at = (0..shorter).take_while(|&at| is_same((at, at))).count();
    let ends = (0..before.len()).rev().zip((0..after.len()).rev());
    let rest = ends.take(shorter - at).take_while(|&pair| is_same(pair)).count();
    let path = |whole: &Value| format!("{name}{}", part_name(whole, at));
    match (before.len() - at - rest, after.len() - at - rest) {
        (1, 0) => Some(ValueChange::new(path(old), Some(&before[at]), None)),
        (0, 1) => Some(ValueChange::new(path(new), None, Some(&after[at]))),
        (1, 1) if path(old) == path(new) => Some(change(&path(old), &before[at], &after[at])),
        _ => None,
    }
}
