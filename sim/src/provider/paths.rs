//! Helpers for the two notations that facts use: paths through nested blocks, such as
//! `metadata.name`, and patterns of type names, such as `google_*_iam_member`.

use crate::value::Value;

/// The value at `path`, or null if there is none. In a list of blocks, the first block is used.
pub(crate) fn value_at<'v>(value: &'v Value, path: &str) -> &'v Value {
    path.split('.').filter(|it| !it.is_empty()).fold(value, |outer, name| {
        let block = outer.as_seq().and_then(|it| it.items().first()).unwrap_or(outer);
        match block.bare() {
            Value::Unknown(_) | Value::Opaque(_) => block,
            _ => block.get(name).unwrap_or(&Value::NULL),
        }
    })
}

/// The top-level argument that `path` starts with.
pub fn outermost(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// The text that the single `*` of `pattern` matches in `name`. `None` if `name` does not match.
pub(crate) fn stem<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}
