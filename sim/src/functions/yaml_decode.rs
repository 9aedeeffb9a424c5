//! `yamldecode`. Terraform reads scalars by its own mixture of YAML 1.1 and 1.2.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use saphyr_parser::{Event, Parser, ScalarStyle, Tag};

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::encoding::from_base64;
use super::signature::{ANY, Function, STRING};
use super::time::Time;
use crate::assumptions::inspection::is_document;
use crate::limits;
use crate::semantics::Quirks;
use crate::value::{Number, NumberError, Type, Value};

pub(super) const FUNCTIONS: &[Function] =
    &[Function::new("yamldecode", &[STRING.parsed()], ANY, yamldecode).nullable()];

/// A sequence or mapping whose end has not come yet. A mapping's keys and values alternate.
struct OpenCollection {
    anchor: usize,
    children: Vec<Value>,
}

/// Parses `text` into events. Terraform lets a bracket or a quoted string continue at any
/// indentation, and lets a comment follow a quote directly. `saphyr_parser` does not, so after each
/// such error, spaces are inserted into `text` and it is parsed again.
fn events(text: &mut String) -> Result<Vec<Event<'static>>, FunctionError> {
    const MAX_REPAIRS: usize = 200;
    let mut repairs = 0..MAX_REPAIRS;
    loop {
        let all = Parser::new_from_iter(text.clone().chars().collect::<Vec<_>>().into_iter());
        let error = match all.map(|it| it.map(|(event, _)| event)).collect() {
            Ok(all) => return Ok(all),
            Err(error) if saphyr_parser::ScanError::info(&error) == "recursion limit exceeded" => {
                return Err(limits::NESTING.into());
            }
            Err(error) => error,
        };
        let (info, line) = (error.info(), error.marker().line());
        let start: usize =
            text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let column: usize =
            text[start..].chars().take(error.marker().col()).map(char::len_utf8).sum();
        let next_line = text[start..].find('\n').map(|it| start + it + 1);
        let repair = match info {
            "invalid indentation" => Some((start, 8)),
            _ if info.contains("indentation in quoted") => next_line.map(|it| (it, 8)),
            _ if text[start + column..].starts_with('#') => Some((start + column, 1)),
            _ => None,
        };
        let (at, spaces) = repair
            .filter(|_| repairs.next().is_some())
            .ok_or_else(|| invalid(format!("invalid YAML: {error}")))?;
        text.insert_str(at, &" ".repeat(spaces));
    }
}

fn yamldecode(call: &Call) -> CallResult {
    // The scanner buffers every token of a bracketed collection, so their number is limited first.
    limits::PUNCTUATION.check(limits::punctuation(call.text(0)))?;
    let (mut open_collections, mut anchors) =
        (Vec::<OpenCollection>::new(), BTreeMap::<usize, Value>::new());
    let (mut document, mut parts) = (None, 0);
    let mut text = call.text(0).trim_start_matches('\u{FEFF}').to_owned();
    for event in events(&mut text)? {
        let (anchor, value, new_parts) = match event {
            Event::SequenceStart(anchor, tag) | Event::MappingStart(anchor, tag) => {
                if !matches!(tag_name(tag.as_deref())?, None | Some("seq" | "map")) {
                    return Err(unsupported_tag());
                }
                open_collections.push(OpenCollection { anchor, children: Vec::new() });
                limits::NESTING.check(open_collections.len())?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(OpenCollection { anchor, children }) = open_collections.pop() else {
                    continue;
                };
                let is_mapping = event == Event::MappingEnd;
                let value = if is_mapping { mapping(&children)? } else { Value::tuple(children) };
                (anchor, value.within_limits()?, 1)
            }
            Event::Scalar(text, style, anchor, tag) => {
                (anchor, scalar(&text, style, tag_name(tag.as_deref())?)?, 1)
            }
            Event::Alias(anchor) => {
                let value = anchors.get(&anchor);
                let value = value.ok_or_else(|| invalid("an alias is inside its own anchor"))?;
                (0, value.clone(), value.contents().parts())
            }
            _ => continue,
        };
        parts += new_parts;
        limits::VALUE_PARTS.check(parts)?;
        if anchor != 0 {
            anchors.insert(anchor, value.clone());
        }
        match open_collections.last_mut() {
            Some(parent) => parent.children.push(value),
            None if document.is_some() => return Err(invalid("there is more than one document")),
            None => document = Some(value),
        }
    }
    match document {
        // A made-up string parses as one word, but the real text would have been a structured document.
        Some(Value::String(word)) if is_document(&word, call.host) => call.opaque(),
        document => document.ok_or_else(|| invalid("there is no YAML document")),
    }
}

fn tag_name(tag: Option<&Tag>) -> Result<Option<&str>, FunctionError> {
    match tag {
        Some(tag) if !tag.is_yaml_core_schema() => Err(unsupported_tag()),
        tag => Ok(tag.map(|tag| tag.suffix.as_str())),
    }
}

fn unsupported_tag() -> FunctionError {
    invalid("a YAML tag is not one that Terraform supports")
}

/// Builds an object from alternating keys and values. If a key is repeated, the later entry wins. That
/// is so even if the later entry comes from a `<<` merge and the earlier one is written out.
fn mapping(children: &[Value]) -> CallResult {
    let mut entries = Vec::new();
    for [key, value] in children.as_chunks().0 {
        let key = key.convert(&Type::String, Quirks::NONE).ok();
        match key.as_ref().and_then(Value::as_text) {
            Some(key) if key == "<<" => {
                let merged = value.as_map().ok_or_else(|| invalid("`<<` needs one mapping"))?;
                entries.extend(merged.entries().map(|(key, value)| (key.clone(), value.clone())));
            }
            Some(key) => entries.push((key.clone(), value.clone())),
            None => return Err(invalid("a key must be a string, a number or a bool")),
        }
    }
    Ok(Value::object(entries))
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&str>) -> CallResult {
    let is_quoted = matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted);
    let wanted = match tag {
        None if style == ScalarStyle::Plain => return plain_scalar(text),
        None | Some("str") => return Ok(text.into()),
        Some("binary") => return from_base64(text).map(|_| text.into()),
        Some("bool") => Type::Bool,
        Some("int" | "float") => Type::Number,
        Some("null") => Type::Any,
        Some("timestamp") => Type::String,
        Some(_) => return Err(unsupported_tag()),
    };
    match plain_scalar(text)? {
        _ if is_quoted => Ok(text.into()),
        value if value.ty() == wanted => Ok(value),
        _ => Err(invalid("a YAML scalar does not suit its tag")),
    }
}

fn plain_scalar(text: &str) -> CallResult {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Ok(Value::NULL),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Ok(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Ok(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Err(invalid("`.nan` is not a number")),
        _ if matches!(text.strip_prefix(['-', '+']).unwrap_or(text), ".inf" | ".Inf" | ".INF") => {
            Err(FunctionError::Unsupported("cannot represent an infinite number".into()))
        }
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            Ok(text.into())
        }
        _ => match number(text) {
            Err(NumberError::Malformed) => {
                timestamp(text).map_or_else(|| Ok(text.into()), |time| time.to_rfc_3339())
            }
            number => Ok(Value::Number(number?)),
        },
    }
}

fn number(text: &str) -> Result<Number, NumberError> {
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        _ => return text.parse(),
    };
    let whole = u64::from_str_radix(digits, radix).map_err(|_| NumberError::Malformed)?;
    Number::from_integer(whole.into())
}

fn timestamp(text: &str) -> Option<Time> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let clock = r"(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)?";
        Regex::new(&format!(r"(?-u)^(\d{{4}})-(\d\d?)-(\d\d?)(?:[Tt ]{clock})?$")).ok()
    });
    let groups = SHAPE.as_ref()?.captures(text)?;
    // A timestamp must have a time zone if it has a `T`, and must not have one otherwise.
    Time::from_groups(&groups).filter(|_| groups.get(8).is_some() == text.contains(['T', 't']))
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn scalars_are_resolved() {
        check(&[
            (
                r#"yamldecode("[yes, N, yEs, ~, '1', !!str 1, !!float 1, !!binary aGk=]")"#,
                r#"[true, false, "yEs", null, "1", "1", 1, "aGk="]"#,
            ),
            (
                r#"yamldecode("[017, 0o17, 0x1F, -0x1F, 1_000, +1, .5, 1e3, 1:20, 1.2.3]")"#,
                r#"[17, 15, 31, "-0x1F", "1_000", 1, 0.5, 1000, "1:20", "1.2.3"]"#,
            ),
            (
                r#"yamldecode("[2001-1-4, 2001-13-14]")"#,
                r#"["2001-01-04T00:00:00Z", "2001-13-14"]"#,
            ),
            (r#"yamldecode("2001-12-14t21:59:43.10-05:00")"#, r#""2001-12-14T21:59:43-05:00""#),
            (r#"yamldecode("2001-12-14T21:59:43")"#, r#""2001-12-14T21:59:43""#),
            (
                r#"yamldecode("a: |\n  1\nb: >-\n  c\n  d\ne:")"#,
                r#"{a = "1\n", b = "c d", e = null}"#,
            ),
            (r#"yamldecode("---")"#, "null"),
            ("yamldecode(id)", "?any"),
            ("yamldecode(yamlencode([made_up]))", r#"["sim-0a945b"]"#),
            ("yamldecode(made_up)", "opaque"),
        ]);
    }

    #[test]
    fn aliases_and_merges_are_followed() {
        check(&[
            (r#"yamldecode("[&a [1], *a]")"#, "[[1], [1]]"),
            (r#"yamldecode("{a: 2, <<: {a: 1, b: 1}, b: 2}")"#, "{a = 1, b = 2}"),
            (r#"yamldecode("{1.50: a, yes: b}")"#, r#"{1.5 = "a", true = "b"}"#),
        ]);
    }

    #[test]
    fn what_terraform_refuses_is_refused() {
        check(&[
            (r#"yamldecode("")"#, "invalid"),
            (r#"yamldecode("a\n---\nb")"#, "invalid"),
            (r#"yamldecode("&a [*a]")"#, "invalid"),
            (r#"yamldecode("!Ref a")"#, "invalid"),
            (r#"yamldecode("!!int a")"#, "invalid"),
            (r#"yamldecode("{null: a}")"#, "invalid"),
            (r#"yamldecode("{<<: [{a: 1}]}")"#, "invalid"),
            (r#"yamldecode("a: b: c")"#, "invalid"),
            (r#"yamldecode(replace(format("%1000s", ""), " ", "- "))"#, "too large"),
        ]);
    }

    #[test]
    fn aliases_cannot_multiply_without_bound() {
        let level = |n: usize| format!("&a{} [*a{n}, *a{n}], ", n + 1);
        let levels: String = (0..64).map(level).collect();
        check(&[(&format!(r#"yamldecode("[&a0 x, {levels}]")"#), "too large")]);
    }
}
