//! Functions on strings. Those that take a format or a regular expression have their own files.

use super::call::{Call, CallResult, invalid};
use super::signature::{BOOL, Function, NUMBER, STRING, STRINGS};
use super::text::{BoundedString, characters};
use crate::limits;
use crate::value::{Type, Value, cut_made_up, is_made_up};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("chomp", &[STRING], STRING, |call| {
        Ok(call.text(0).trim_end_matches(['\r', '\n']).into())
    }),
    Function::new("endswith", &[STRING, STRING], BOOL, |call| {
        Ok(call.text(0).ends_with(call.text(1)).into())
    }),
    Function::new("indent", &[NUMBER, STRING], STRING, indent),
    Function::new("join", &[STRING, STRINGS.wholly_known()], STRING, join)
        .variadic(STRINGS.wholly_known()),
    Function::new("lower", &[STRING], STRING, |call| Ok(each_char(call.text(0), lower))),
    Function::new("split", &[STRING, STRING], STRINGS, split),
    Function::new("startswith", &[STRING.or_unknown(), STRING], BOOL, startswith),
    Function::new("strcontains", &[STRING, STRING], BOOL, |call| {
        Ok(call.text(0).contains(call.text(1)).into())
    })
    .nullable(),
    Function::new("strrev", &[STRING], STRING, strrev),
    Function::new("substr", &[STRING, NUMBER, NUMBER], STRING, substr),
    Function::new("title", &[STRING], STRING, title),
    Function::new("trim", &[STRING, STRING], STRING, trim),
    Function::new("trimprefix", &[STRING, STRING], STRING, |call| {
        Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    Function::new("trimspace", &[STRING], STRING, |call| Ok(call.text(0).trim().into())),
    Function::new("trimsuffix", &[STRING, STRING], STRING, |call| {
        Ok(call.text(0).strip_suffix(call.text(1)).unwrap_or(call.text(0)).into())
    }),
    Function::new("upper", &[STRING], STRING, |call| Ok(each_char(call.text(0), upper))),
];

fn each_char(text: &str, change: impl FnMut(char) -> char) -> Value {
    Value::string(&text.chars().map(change).collect::<String>())
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Go maps one code point to one code point, so `ß` does not become `SS`.
fn upper(c: char) -> char {
    let mut capitals = c.to_uppercase();
    if capitals.len() == 1 { capitals.next().unwrap_or(c) } else { c }
}

fn title(call: &Call) -> CallResult {
    let mut starts_word = true;
    Ok(each_char(call.text(0), |c| {
        let changed = if starts_word { upper(c) } else { c };
        starts_word = c.is_whitespace() || c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_';
        changed
    }))
}

fn indent(call: &Call) -> CallResult {
    let (spaces, mut output) = (call.count(0)?, BoundedString::default());
    for line in call.text(1).split_inclusive('\n') {
        output.push(line)?;
        output.repeat(" ", if line.ends_with('\n') { spaces } else { 0 })?;
    }
    Ok(output.into())
}

fn join(call: &Call) -> CallResult {
    let mut output = BoundedString::default();
    for (at, item) in call.arguments[1..].iter().flat_map(Value::children).enumerate() {
        output.push(if at == 0 { "" } else { call.text(0) })?;
        output.push(item.as_str().ok_or_else(|| invalid("cannot join a null element"))?)?;
    }
    Ok(output.into())
}

fn split(call: &Call) -> CallResult {
    let (separator, text) = (call.text(0), call.text(1));
    // Rust finds an empty separator at both ends too, and Go does not.
    let pieces =
        || text.split(separator).filter(|piece| !(separator.is_empty() && piece.is_empty()));
    limits::VALUE_PARTS.check(pieces().count())?;
    Ok(Value::list(Type::String, pieces().map(Value::string).collect()))
}

fn startswith(call: &Call) -> CallResult {
    let wanted = call.text(1);
    match call[0].as_unknown().map(|unknown| &unknown.refinement.prefix) {
        Some(known) if known.len() < wanted.len() => call.unknown(),
        Some(known) => Ok(known.starts_with(wanted).into()),
        None => Ok(call.text(0).starts_with(wanted).into()),
    }
}

fn strrev(call: &Call) -> CallResult {
    let mut reversed: Vec<&str> = characters(call.text(0)).collect();
    reversed.reverse();
    Ok(Value::string(&reversed.concat()))
}

fn substr(call: &Call) -> CallResult {
    let (text, offset, length) = (call.text(0), call.whole(1)?, call.whole(2)?);
    let from_end = || characters(text).count().saturating_sub(offset.unsigned_abs() as usize);
    let skipped = usize::try_from(offset).unwrap_or_else(|_| from_end());
    // With a negative offset, Terraform takes a length of zero to mean all the rest.
    let is_to_end = length < 0 || length == 0 && offset < 0;
    let taken = if is_to_end { usize::MAX } else { length as usize };
    Ok(Value::string(&match is_made_up(text) {
        true => cut_made_up(text, skipped..skipped.saturating_add(taken)),
        false => characters(text).skip(skipped).take(taken).collect(),
    }))
}

fn trim(call: &Call) -> CallResult {
    let mut cut: Vec<char> = call.text(1).chars().collect();
    cut.sort_unstable();
    Ok(call.text(0).trim_matches(|c| cut.binary_search(&c).is_ok()).into())
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn strings_are_changed() {
        check(&[
            (r#"upper("straße é")"#, r#""STRAßE É""#),
            (r#"lower("İΣ")"#, r#""iσ""#),
            (r#"title("hello wORLD a_b c-d 1e o'f é")"#, r#""Hello WORLD A_b C-D 1e O'F É""#),
            (r#"chomp("a\n\r\n")"#, r#""a""#),
            (r#"trimspace(" \t a\n")"#, r#""a""#),
            (r#"trim("?!a?b!", "!?")"#, r#""a?b""#),
            (r#"trimprefix("aab", "a")"#, r#""ab""#),
            (r#"trimsuffix("a", "b")"#, r#""a""#),
            (r#"indent(2, "a\nb\n")"#, r#""a\n  b\n  ""#),
            (r#"strrev("ae\u0301👾")"#, r#""👾éa""#),
            (r#"substr("héllo", 1, 3)"#, r#""éll""#),
            (r#"substr("hello", -3, -1)"#, r#""llo""#),
            (r#"substr("hello", -9, 2)"#, r#""he""#),
            (r#"substr("hello", -2, 0)"#, r#""lo""#),
            (r#"substr("hello", 1, 0)"#, r#""""#),
            (r#"substr("hello", 9, 1)"#, r#""""#),
        ]);
    }

    #[test]
    fn strings_are_split_joined_and_searched() {
        check(&[
            (r#"split(",", "a,,b")"#, r#"tolist(["a", "", "b"])"#),
            (r#"split(",", "")"#, r#"tolist([""])"#),
            (r#"split("", "ab")"#, r#"tolist(["a", "b"])"#),
            (r#"split("", "")"#, "tolist([])"),
            (r#"join("-", ["a", 1], toset(["b"]))"#, r#""a-1-b""#),
            (r#"join("-", [null])"#, "invalid"),
            (r#"startswith("ab", "a")"#, "true"),
            (r#"endswith("ab", "a")"#, "false"),
            (r#"strcontains("ab", "")"#, "true"),
            (r#"join("-", [from(1, "a"), sensitive("b")])"#, r#"sensitive("a-b"@1)"#),
        ]);
    }

    #[test]
    fn only_startswith_uses_a_prefix() {
        check(&[
            (r#"join("-", ["a", id])"#, "?string!"),
            (r#"startswith(prefixed("ab-"), "a")"#, "true"),
            (r#"startswith(prefixed("ab-"), "b")"#, "false"),
            (r#"startswith(prefixed("ab-"), "xyzw")"#, "?bool!"),
            (r#"startswith(id, "")"#, "true"),
            (r#"strcontains(prefixed("ab-"), "a")"#, "?bool"),
            (r#"substr(prefixed("ab-"), 0, 1)"#, "?string!"),
        ]);
    }

    #[test]
    fn huge_results_are_refused() {
        check(&[
            (r#"indent(1000000000000, "a\nb")"#, "too large"),
            (r#"join(format("%100000s", ""), range(1000))"#, "too large"),
        ]);
    }
}
