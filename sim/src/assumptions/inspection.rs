//! What comes of code that looks into a made-up value. Each function is asked after the code has
//! failed on ours, and tells what it would have made of the real one.

use std::cmp::Ordering;

use super::fill::FOUND;
use super::{Assumption, Placeholders, Record};
use crate::source::Span;
use crate::value::{Value, is_made_up, is_of_first_rank};

/// The gap for an opaque value where a collection's shape or a decision is needed.
pub fn undecidable(span: Span) -> Value {
    Value::unsupported(span, "this depends on a value that only the cloud or a missing module has")
}

/// Whether this is what a data source is taken to find. The real list may have any length.
pub fn is_guessed_list(value: &Value) -> bool {
    let is_read = |item: &Value| item.as_str().is_some_and(is_of_first_rank);
    value.as_seq().is_some_and(|seq| seq.items().len() == FOUND && seq.items().iter().all(is_read))
}

/// For `list[key]`: a real id has more parts to split than ours, and a data source may find more.
pub fn missing_element(
    list: &Value,
    key: &Value,
    is_split: bool,
    record: &impl Record,
) -> Option<Value> {
    ((is_split && list.has_made_up()) || is_guessed_list(list)).then(|| {
        record.assume(Assumption::HasElement);
        Value::opaque("split", &[list.clone(), key.clone()]).with_deep_marks_of(list)
    })
}

/// For a function that refuses a guessed list.
pub fn refused_list(function: &str, list: &Value, record: &impl Record) -> Value {
    record.assume(Assumption::HasElement);
    Value::opaque(function, std::slice::from_ref(list)).with_deep_marks_of(list)
}

/// For `table[key]` with a made-up key: the real one might well have found an element, but there
/// is no telling which.
pub fn by_made_up_key(table: &Value, key: &Value, record: &impl Record) -> Option<Value> {
    let is_ours = match (table.as_map(), key.bare()) {
        (Some(map), Value::String(name)) => {
            is_made_up(name) && !map.keys().iter().any(|it| is_made_up(it))
        }
        (_, key) => matches!(key, Value::Opaque(_)),
    };
    is_ours.then(|| {
        record.assume(Assumption::TableHasKey);
        let chosen = Value::opaque("index", std::slice::from_ref(key));
        if table.contents().sensitive { chosen.sensitive() } else { chosen }
    })
}

/// For a comparison with zero: an id, a size or a length that only the cloud knows is above it.
pub fn order(operands: &[Value; 2], record: &impl Record) -> Option<Ordering> {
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

/// For a function that fails to parse `text`.
pub fn parses(text: &Value, record: &(impl Record + ?Sized)) -> bool {
    holds(text.has_made_up(), Assumption::HasForm, record)
}

/// For a function that would take the one made-up word in `text` for a whole document.
pub fn is_document(text: &str, record: &(impl Record + ?Sized)) -> bool {
    holds(is_made_up(text), Assumption::HasForm, record)
}

/// For the two results of a conditional: our types for what providers compute are only near the
/// real ones.
pub fn types_agree(one: &Value, other: &Value, record: &impl Record) -> bool {
    holds(one.has_made_up() || other.has_made_up(), Assumption::HasForm, record)
}

fn holds(is_ours: bool, assumption: Assumption, record: &(impl Record + ?Sized)) -> bool {
    if is_ours {
        record.assume(assumption);
    }
    is_ours
}

impl Placeholders {
    /// What a table by region or account gives for our placeholder, as it would list the real one.
    /// `span` is where the key is worked out.
    pub fn entry(
        &self,
        table: &Value,
        key: &Value,
        span: Span,
        record: &impl Record,
    ) -> Option<Value> {
        let first = table.as_map()?.values().first()?;
        let is_ours = key.as_str().is_some() && self.include(key) && self.are_read_in(span);
        holds(is_ours, Assumption::TableHasKey, record)
            .then(|| first.clone().with_marks_of(table).with_marks_of(key))
    }

    /// For the condition at `span`, which refers to `values`.
    pub fn excuse_condition(&self, values: &[Value], span: Span, record: &impl Record) -> bool {
        let is_ours = values.iter().any(Value::has_made_up) || self.are_read_in(span);
        holds(is_ours, Assumption::ConditionHolds, record)
    }
}
