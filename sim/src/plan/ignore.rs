//! Undoes the changes that `ignore_changes` covers, and those that a provider ignores by itself.

use crate::config::{IgnoredStep, Resource};
use crate::eval::follow;
use crate::semantics::{Quirk, Quirks, Semantics};
use crate::value::{MapKind, Text, Type, Value};

/// Returns `wanted` with the ignored parts taken from `stored`. Returns `None` if no part of the
/// argument `name` is ignored.
pub(super) fn undo(
    resource: &Resource,
    name: &Text,
    stored: &Value,
    wanted: &Value,
    semantics: Semantics,
) -> Option<Value> {
    if resource.facts.as_ref().is_some_and(|facts| facts.ignores_changes.contains(name)) {
        return Some(stored.clone());
    }
    let mut kept = None;
    for ignored in &resource.lifecycle.ignored {
        match ignored.path.split_first() {
            None => return Some(stored.clone()),
            Some((first, rest))
                if first.key.as_text() == Some(name)
                    && (is_effective_path(resource, wanted, rest)
                        || semantics.is_oldest_dialect()) =>
            {
                let keys: Vec<Value> = rest.iter().map(|step| step.key.clone()).collect();
                kept =
                    Some(restore(stored, kept.as_ref().unwrap_or(wanted), &keys, semantics.quirks));
            }
            Some(_) => {}
        }
    }
    kept
}

/// Whether an `ignore_changes` path takes effect on `value`. From 0.12 it does not if it uses
/// `.key` on a map, or `["key"]` on an object before its last step. The second rule needs an exact
/// schema, since otherwise what looks like an object may be a map.
fn is_effective_path(resource: &Resource, value: &Value, path: &[IgnoredStep]) -> bool {
    let Some((step, rest)) = path.split_first() else { return true };
    let has_wrong_syntax = match value.ty() {
        Type::Map(_) => !step.is_index,
        Type::Object(_) => step.is_index && !rest.is_empty() && resource.schema.is_exact,
        _ => false,
    };
    let inner = follow(value, std::slice::from_ref(&step.key));
    !has_wrong_syntax && inner.is_none_or(|inner| is_effective_path(resource, &inner, rest))
}

/// Returns `wanted` with the part at `path` taken from `stored`.
fn restore(stored: &Value, wanted: &Value, path: &[Value], quirks: Quirks) -> Value {
    let Some((key, rest)) = path.split_first() else {
        let is_unknown_map = wanted.is_unknown() && matches!(wanted.ty(), Type::Map(_));
        let is_skipped = is_unknown_map && quirks.has(Quirk::IgnoreChangesSkipsUnknownMap);
        return if is_skipped { wanted.clone() } else { stored.clone() };
    };
    let here = std::slice::from_ref(key);
    let (old, new) = (follow(stored, here), follow(wanted, here));
    let restored = match (wanted.bare(), key.as_text(), old, new) {
        (Value::Map(map), Some(name), Some(old), Some(new)) => {
            map.with_member(name, Some(restore(&old, &new, rest, quirks)))
        }
        (Value::Seq(seq), None, Some(old), Some(new)) => {
            let position = key.as_number().and_then(|number| number.to_usize());
            let item = |(at, item): (usize, &Value)| match Some(at) == position {
                true => restore(&old, &new, rest, quirks),
                false => item.clone(),
            };
            seq.with_items(seq.items().iter().enumerate().map(item).collect())
        }
        _ if !rest.is_empty() || quirks.has(Quirk::IgnoreChangesNeedsOldKey) => {
            return wanted.clone();
        }
        // Only a map can gain or lose a key. An object keeps its type.
        (Value::Map(map), Some(name), old, _) if matches!(map.kind(), MapKind::Map(_)) => {
            let restored = map.with_member(name, old);
            if restored.children().is_empty() && stored.is_null() {
                stored.clone()
            } else {
                restored
            }
        }
        (Value::Null(Type::Map(element)), Some(name), Some(old), _) => {
            Value::map(Type::clone(element), [(name.clone(), old)])
        }
        _ => return wanted.clone(),
    };
    restored.with_marks_of(wanted)
}
