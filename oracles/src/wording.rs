//! Small helpers for the sentences in findings.

use tfchurn_sim::address::Address;
use tfchurn_sim::message::shortened;
use tfchurn_sim::value::{Text, Value};

const MAX_ADDRESSES: usize = 6;
const MAX_NAMES: usize = 3;

/// A count with its noun: `1 instance`, `2 instances`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lists addresses, with only the key for further instances of one resource: `a.b[0], [1], c.d`.
pub fn all_addresses<'a>(addresses: impl IntoIterator<Item = &'a Address>) -> String {
    let mut previous: Option<&Address> = None;
    let items = addresses.into_iter().map(|address| {
        let is_sibling =
            |it: &Address| it.resource == address.resource && it.module_keys == address.module_keys;
        match previous.replace(address).is_some_and(is_sibling) {
            true => address.key.to_string(),
            false => address.to_string(),
        }
    });
    items.collect::<Vec<_>>().join(", ")
}

/// Like [`all_addresses`], but a long list ends with `and 3 more`.
pub fn address_list<'a>(addresses: impl IntoIterator<Item = &'a Address>) -> String {
    let mut all = addresses.into_iter();
    let items = all_addresses(all.by_ref().take(MAX_ADDRESSES));
    match all.count() {
        0 => items,
        rest => format!("{items} and {rest} more"),
    }
}

/// The first few of `names` in backticks, and how many more there are.
pub fn name_list(names: &[Text]) -> String {
    let mut items = Vec::from_iter(names.iter().take(MAX_NAMES).map(|it| format!("`{it}`")));
    items.extend((names.len() > MAX_NAMES).then(|| format!("{} more", names.len() - MAX_NAMES)));
    and_list(&items)
}

/// Joins items as a sentence does: `a`, `a and b`, `a, b and c`.
pub fn and_list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// Whether a value is short enough to be shown whole in a sentence.
pub fn is_brief(value: &Value) -> bool {
    let whole = value.to_string();
    shortened(whole.clone()) == whole
}

/// `.key` or `[2]`, for the child of a collection at a position.
pub fn part_name(collection: &Value, at: usize) -> String {
    collection.as_map().map_or(format!("[{at}]"), |map| format!(".{}", map.keys()[at]))
}
