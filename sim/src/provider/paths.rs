//! How facts name an argument inside nested blocks, such as `metadata.name`, and a group of types.

use crate::value::Value;

/// What is at `path` in `value`, through the first of each kind of block. Null if nothing is.
pub(crate) fn value_at<'v>(value: &'v Value, path: &str) -> &'v Value {
    path.split('.').filter(|it| !it.is_empty()).fold(value, |outer, name| {
        let block = outer.as_seq().and_then(|it| it.items().first()).unwrap_or(outer);
        match block.bare() {
            Value::Unknown(_) | Value::Opaque(_) => block,
            _ => block.get(name).unwrap_or(&Value::NULL),
        }
    })
}

/// The argument of the resource itself that `path` starts with.
pub fn outermost(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// What the one `*` of `pattern` stands for in `name`, if it matches.
pub(crate) fn stem<'n>(pattern: &str, name: &'n str) -> Option<&'n str> {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}
