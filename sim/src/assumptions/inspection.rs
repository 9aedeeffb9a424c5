//! Fallbacks for code that inspects a made-up value.
//!
//! The evaluator calls these functions where an operation cannot handle a value. If the value is
//! made up, the function returns what the real value would probably have given, and records that
//! assumption.

use std::cmp::Ordering;

use super::fill::MADE_UP_LIST_LENGTH;
use super::{Assumption, AssumptionRecorder, Placeholders};
use crate::source::Span;
use crate::value::{Value, has_default_rank, is_made_up};

/// Returns the gap for an opaque value that is used as a condition or iterated over. An *opaque*
/// value is one that a real run knows, but whose type and contents the simulator does not.
pub fn undecidable(span: Span) -> Value {
    Value::unsupported(span, "this depends on a value that only the cloud or a missing module has")
}

/// Whether `value` is a made-up list from a data source. The real list may have any length.
pub fn is_guessed_list(value: &Value) -> bool {
    let is_read = |item: &Value| item.as_str().is_some_and(has_default_rank);
    value.as_seq().is_some_and(|seq| {
        seq.items().len() == MADE_UP_LIST_LENGTH && seq.items().iter().all(is_read)
    })
}

/// The fallback for a `list[key]` that is out of range. A real id may split into more parts than a
/// made-up one, and a real data source may return more elements.
pub fn missing_element(
    list: &Value,
    key: &Value,
    is_split: bool,
    record: &impl AssumptionRecorder,
) -> Option<Value> {
    ((is_split && list.has_made_up()) || is_guessed_list(list)).then(|| {
        record.assume(Assumption::HasElement);
        Value::opaque("split", &[list.clone(), key.clone()]).with_deep_marks_of(list)
    })
}

/// The fallback for a function that rejects a made-up list from a data source.
pub fn refused_list(function: &str, list: &Value, record: &impl AssumptionRecorder) -> Value {
    record.assume(Assumption::HasElement);
    Value::opaque(function, std::slice::from_ref(list)).with_deep_marks_of(list)
}

/// The fallback for `table[key]` with a made-up key. The real key probably selects an element, but
/// which one is not known, so the result is opaque.
pub fn index_by_made_up_key(
    table: &Value,
    key: &Value,
    record: &impl AssumptionRecorder,
) -> Option<Value> {
    let is_key_made_up = match (table.as_map(), key.bare()) {
        (Some(map), Value::String(name)) => {
            is_made_up(name) && !map.keys().iter().any(|it| is_made_up(it))
        }
        (_, key) => matches!(key, Value::Opaque(_)),
    };
    is_key_made_up.then(|| {
        record.assume(Assumption::TableHasKey);
        let chosen = Value::opaque("index", std::slice::from_ref(key));
        if table.contents().sensitive { chosen.sensitive() } else { chosen }
    })
}

/// The fallback for comparing an opaque number with zero. An id, a size or a length that only the
/// cloud knows is assumed to be positive.
pub fn compare_with_zero(
    operands: &[Value; 2],
    record: &impl AssumptionRecorder,
) -> Option<Ordering> {
    let is_above = |one: &Value, other: &Value| {
        matches!(one.bare(), Value::Opaque(_)) && *other == 0usize.into()
    };
    let order = match operands {
        [one, other] if is_above(one, other) => Ordering::Greater,
        [one, other] if is_above(other, one) => Ordering::Less,
        _ => return None,
    };
    record.assume(Assumption::IsPositive);
    Some(order)
}

/// Called after a function has failed to parse `text`. Returns whether to assume that a real run
/// would succeed, which is so if `text` contains a made-up value.
pub fn parses(text: &Value, record: &(impl AssumptionRecorder + ?Sized)) -> bool {
    assume_if(text.has_made_up(), Assumption::HasForm, record)
}

/// Whether to assume that the made-up `text` is a whole document in a real run. A decoder such as
/// `yamldecode` would otherwise accept it as a plain string.
pub fn is_document(text: &str, record: &(impl AssumptionRecorder + ?Sized)) -> bool {
    assume_if(is_made_up(text), Assumption::HasForm, record)
}

/// Whether to assume that the two results of a conditional have compatible types. Our types for
/// computed attributes only approximate the real ones.
pub fn types_agree(one: &Value, other: &Value, record: &impl AssumptionRecorder) -> bool {
    assume_if(one.has_made_up() || other.has_made_up(), Assumption::HasForm, record)
}

/// Records `assumption` if `applies`, and returns `applies`.
fn assume_if(
    applies: bool,
    assumption: Assumption,
    record: &(impl AssumptionRecorder + ?Sized),
) -> bool {
    if applies {
        record.assume(assumption);
    }
    applies
}

impl Placeholders {
    /// The fallback for `table[key]` where `key` is a placeholder, such as a region or an account
    /// id, that the table lacks. The table presumably has the user's real key, so its first entry
    /// is returned. `span` is the key's expression.
    pub fn entry(
        &self,
        table: &Value,
        key: &Value,
        span: Span,
        record: &impl AssumptionRecorder,
    ) -> Option<Value> {
        let first = table.as_map()?.values().first()?;
        let is_placeholder = key.as_str().is_some() && self.include(key) && self.are_read_in(span);
        assume_if(is_placeholder, Assumption::TableHasKey, record)
            .then(|| first.clone().with_marks_of(table).with_marks_of(key))
    }

    /// Whether to assume that the failed condition at `span` is true, because it reads a
    /// placeholder or one of the `values` that it refers to is made up.
    pub fn excuse_condition(
        &self,
        values: &[Value],
        span: Span,
        record: &impl AssumptionRecorder,
    ) -> bool {
        let reads_made_up = values.iter().any(Value::has_made_up) || self.are_read_in(span);
        assume_if(reads_made_up, Assumption::ConditionHolds, record)
    }
}
