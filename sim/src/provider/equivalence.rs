//! Detects values that differ as written but that a provider may treat as equal, such as
//! `West Europe` and `westeurope`.

use crate::value::Value;

/// Whether two values have the same shape, and `is_alike` is true of each pair of differing strings.
fn only_texts_differ(a: &Value, b: &Value, is_alike: &dyn Fn(&str, &str) -> bool) -> bool {
    match a.as_str().zip(b.as_str()) {
        _ if a == b => true,
        Some((a, b)) => is_alike(a, b),
        None => {
            let mut pairs = a.children().iter().zip(b.children());
            a.has_same_length_and_keys(b)
                && !a.children().is_empty()
                && pairs.all(|(a, b)| only_texts_differ(a, b, is_alike))
        }
    }
}

/// Whether `long` is a URL, an ARN or a long path that ends with `short`.
fn is_link_to(long: &str, short: &str) -> bool {
    let start = long.strip_suffix(short).filter(|it| !short.is_empty() && it.ends_with('/'));
    start.is_some_and(|it| it.contains(':') || it.matches('/').count() > 2)
}

pub(super) fn is_same_json(a: &str, b: &str) -> bool {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
    json(a).is_some_and(|a| Some(a) == json(b))
}

/// A single line in lower case, without spaces or trailing dots. A text of several lines is only
/// trimmed, since the whitespace inside it probably matters.
fn normalised(text: &str) -> String {
    match text.trim() {
        lines if lines.contains('\n') => lines.into(),
        line => line.trim_end_matches('.').to_lowercase().split_whitespace().collect(),
    }
}

/// Whether the values differ only in ways that many providers normalise before they compare.
pub(super) fn may_be_equivalent(a: &Value, b: &Value) -> bool {
    only_texts_differ(a, b, &|a, b| {
        is_link_to(a, b) || is_link_to(b, a) || normalised(a) == normalised(b) || is_same_json(a, b)
    })
}

/// Whether the only change is that names become links to the same names. A real state may already
/// hold the links.
pub(crate) fn becomes_link(old: &Value, new: &Value) -> bool {
    only_texts_differ(old, new, &|old, new| is_link_to(new, old))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_difference_of_form_may_be_none() {
        for (a, b, wanted) in [
            ("West Europe", "westeurope", true),
            ("example.com", "Example.com.", true),
            (r#"{"a":1,"b":[2]}"#, "{\n  \"b\": [2],\n  \"a\": 1\n}", true),
            ("a\nb\n", "a\nb", true),
            ("main", "projects/shop/global/networks/main", true),
            ("main", "old/main", false),
            ("a\n  b", "a\nb", false),
            ("1.10", "11.0", false),
            (r#"{"a":1}"#, r#"{"a":2}"#, false),
        ] {
            let [a, b] = [a, b].map(|it| Value::tuple(vec![Value::string(it), Value::NULL]));
            assert_eq!(may_be_equivalent(&a, &b), wanted, "{a:?} and {b:?}");
        }
    }
}
