//! Small helpers for the sentences in findings.

use tfchurn_sim::address::Address;
use tfchurn_sim::value::Value;

const MOST_ADDRESSES: usize = 6;
const MOST_CHARACTERS: usize = 100;

/// `1 instance`, `2 instances`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a.b[0], [1], c.d`, shortened if long.
pub fn address_list<'a>(addresses: impl IntoIterator<Item = &'a Address>) -> String {
    let all: Vec<&Address> = addresses.into_iter().collect();
    let shown = all.iter().take(MOST_ADDRESSES).enumerate().map(|(at, address)| {
        let previous = at.checked_sub(1).map(|before| all[before]);
        match previous.is_some_and(|it| {
            it.resource == address.resource && it.module_keys == address.module_keys
        }) {
            true => address.key.to_string(),
            false => address.to_string(),
        }
    });
    let rest = all.len().checked_sub(MOST_ADDRESSES).filter(|rest| *rest > 0);
    shown.collect::<Vec<_>>().join(", ")
        + &rest.map(|rest| format!(" and {rest} more")).unwrap_or_default()
}

/// A value on one line, cut short if long.
pub fn brief(value: &Value) -> String {
    shortened(value.to_string())
}

pub fn shortened(text: String) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// Whether [`brief`] shows all of a value.
pub fn is_brief(value: &Value) -> bool {
    value.to_string().chars().count() <= MOST_CHARACTERS
}

/// `.key` or `[2]`, for the child of a collection at a position.
pub fn part_name(collection: &Value, at: usize) -> String {
    collection.as_map().map_or(format!("[{at}]"), |map| format!(".{}", map.keys()[at]))
}
