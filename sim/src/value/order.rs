//! The order in which a set yields its members.

use std::fmt::Write;

use super::{MapKind, Number, SeqKind, Text, Value};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SortKey {
    Bool(bool),
    Number(Number),
    Text(Text),
    Unknown,
    Null,
}

/// Sorts `items` and drops duplicates. Members that contain unknowns are all kept, since they may
/// turn out to differ.
pub(super) fn as_set(mut items: Vec<Value>) -> Vec<Value> {
    items.sort_by_cached_key(sort_key);
    items.dedup_by(|later, kept| {
        let is_duplicate = later.is_wholly_known() && later == kept;
        if is_duplicate {
            *kept = kept.clone().with_marks_of(later);
        }
        is_duplicate
    });
    items.shrink_to_fit();
    items
}

fn sort_key(value: &Value) -> SortKey {
    match value.bare() {
        Value::Null(_) => SortKey::Null,
        Value::Unknown(_) => SortKey::Unknown,
        Value::Bool(flag) => SortKey::Bool(*flag),
        Value::Number(number) => SortKey::Number(number.clone()),
        Value::String(text) => SortKey::Text(text.clone()),
        structure => {
            let (mut sort_text, mut tie_breaker) = (String::new(), String::new());
            write_sort_text(structure, &mut sort_text, &mut tie_breaker);
            sort_text.push_str(&tie_breaker);
            SortKey::Text(sort_text.into())
        }
    }
}

/// Writes to `out` the text by which Terraform sorts a collection or an object within a set. The
/// order is that of the text, so `{a=10}` comes before `{a=9}`.
///
/// The text has only ten digits of each number, so two different members can have the same text. The
/// full digits are written to `tie_breaker`. Sorting by both puts equal members next to each other,
/// which `as_set` needs in order to drop duplicates.
fn write_sort_text(value: &Value, out: &mut String, tie_breaker: &mut String) {
    let (open, close, keys) = match value.bare() {
        Value::Seq(seq) if matches!(seq.kind(), SeqKind::Tuple) => ('<', '>', None),
        Value::Seq(_) => ('[', ']', None),
        Value::Map(map) if matches!(map.kind(), MapKind::Map(_)) => ('{', '}', Some(map.keys())),
        Value::Map(_) => ('<', '>', None),
        leaf => {
            let _ = match leaf {
                Value::Bool(flag) => out.write_char(if *flag { 'T' } else { 'F' }),
                Value::Number(number) => match number.to_i64() {
                    Some(whole) if whole.unsigned_abs() < 10_000_000_000 => write!(out, "{whole}"),
                    _ => write!(tie_breaker, "{number};").and(out.write_str(&ten_digits(number))),
                },
                Value::String(text) => write!(out, "{:?}", text.as_str()),
                Value::Opaque(opaque) => write!(out, "{:?}", opaque.to_text().as_str()),
                Value::Unknown(_) => out.write_char('?'),
                _ => out.write_char('~'),
            };
            return;
        }
    };
    out.push(open);
    for (at, child) in value.children().iter().enumerate() {
        if let Some(keys) = keys {
            let _ = write!(out, "{:?}:", keys[at].as_str());
        }
        write_sort_text(child, out, tie_breaker);
        out.push(';');
    }
    out.push(close);
}

/// Formats `number` as Go's `%.10g` does.
fn ten_digits(number: &Number) -> String {
    let rounded = format!("{:.9e}", number.to_f64());
    let (digits, exponent) = rounded.split_once('e').unwrap_or((&rounded, "0"));
    match exponent.parse().unwrap_or(0) {
        -4..10 => rounded.parse::<f64>().unwrap_or_default().to_string(),
        exponent => {
            format!("{}e{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
        }
    }
}
