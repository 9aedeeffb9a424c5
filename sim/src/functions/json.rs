//! `jsonencode` and `jsondecode`.

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::{ANY, ANYTHING, Function, STRING};
use super::text::BoundedString;
use crate::limits::{self, Limit};
use crate::value::{Map, MapKind, Refinement, Text, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("jsondecode", &[STRING.parsed()], ANY, jsondecode)
        .typed_by(decoded_type)
        .nullable(),
    Function::new("jsonencode", &[ANYTHING], STRING, jsonencode),
];

/// The nesting limit of `serde_json`.
const JSON_NESTING: Limit = Limit { unit: "levels of nesting in JSON", most: 127 };

fn jsondecode(call: &Call) -> CallResult {
    limits::VALUE_PARTS.check(call.text(0).bytes().filter(|byte| *byte == b',').count())?;
    match serde_json::from_str(call.text(0)) {
        Ok(json) => Ok(Value::from_json(&json)?),
        Err(error) if error.to_string().starts_with("recursion limit") => Err(JSON_NESTING.into()),
        Err(error) => Err(invalid(format!("invalid JSON: {error}"))),
    }
}

/// The result type. For an unknown document, a known first character can decide it.
fn decoded_type(call: &Call) -> Result<Type, FunctionError> {
    let prefix = call[0].as_unknown().map_or("", |unknown| &unknown.refinement.prefix);
    match prefix.trim_start().chars().next() {
        None | Some('{' | '[' | 'n') => Ok(Type::Any),
        Some('"') => Ok(Type::String),
        Some('t' | 'f') => Ok(Type::Bool),
        Some('-' | '.' | '0'..='9') => Ok(Type::Number),
        Some(other) => Err(invalid(format!("JSON cannot start with `{other}`"))),
    }
}

fn jsonencode(call: &Call) -> CallResult {
    Ok(if call[0].is_wholly_known() { encode(&call[0])?.into() } else { unknown_encoding(call) })
}

/// The encoding of an argument that contains an unknown: an unknown string, of which at most the
/// first character is known.
pub(super) fn unknown_encoding(call: &Call) -> Value {
    let prefix = match call[0].bare() {
        Value::Unknown(unknown) if !unknown.refinement.not_null => "",
        Value::Unknown(unknown) => match unknown.ty {
            Type::String => "\"",
            Type::Map(_) | Type::Object(_) => "{",
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => "[",
            _ => "",
        },
        Value::Map(_) => "{",
        _ => "[",
    };
    call.refined(Type::String, Refinement::starting_with(prefix))
}

/// Encodes a wholly known value as Go does. Sensitive and made-up text is not hidden.
pub(super) fn encode(value: &Value) -> Result<BoundedString, Limit> {
    let mut output = BoundedString::default();
    write(value, &mut output)?;
    Ok(output)
}

/// The members to encode. An open object gets an extra member, `...`, for the attributes that it
/// does not list, so that the text changes when they do.
pub(super) fn members(map: &Map) -> impl Iterator<Item = (&Text, &Value)> {
    static UNLISTED: Text = Text::new_static("...");
    let rest = if let MapKind::Open(rest) = map.kind() { Some((&UNLISTED, rest)) } else { None };
    map.entries().chain(rest)
}

fn write(value: &Value, output: &mut BoundedString) -> Result<(), Limit> {
    match value.bare() {
        Value::String(text) => write_string(text, output),
        Value::Opaque(opaque) => write_string(&opaque.to_text(), output),
        Value::Seq(seq) => {
            output.push("[")?;
            for (at, item) in seq.items().iter().enumerate() {
                output.push(if at == 0 { "" } else { "," })?;
                write(item, output)?;
            }
            output.push("]")
        }
        Value::Map(map) => {
            output.push("{")?;
            for (at, (key, member)) in members(map).enumerate() {
                output.push(if at == 0 { "" } else { "," })?;
                write_string(key, output)?;
                output.push(":")?;
                write(member, output)?;
            }
            output.push("}")
        }
        scalar => output.push(&scalar.to_string()),
    }
}

fn write_string(text: &str, output: &mut BoundedString) -> Result<(), Limit> {
    // Go also escapes whatever is unsafe inside HTML.
    let is_special =
        |c| matches!(c, ..' ' | '"' | '\\' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}');
    output.push("\"")?;
    let mut written = 0;
    for (at, c) in text.char_indices().filter(|(_, c)| is_special(*c)) {
        output.push(&text[written..at])?;
        written = at + c.len_utf8();
        match c {
            '"' => output.push("\\\""),
            '\\' => output.push("\\\\"),
            '\u{8}' => output.push("\\b"),
            '\u{c}' => output.push("\\f"),
            '\n' => output.push("\\n"),
            '\r' => output.push("\\r"),
            '\t' => output.push("\\t"),
            _ => output.push(&format!("\\u{:04x}", u32::from(c))),
        }?;
    }
    output.push(&text[written..])?;
    output.push("\"")
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn json_is_written_as_go_writes_it() {
        check(&[
            (
                r#"jsonencode({ b = [1.50, null, true], a = toset(["x"]), c = {} })"#,
                r#""{\"a\":[\"x\"],\"b\":[1.5,null,true],\"c\":{}}""#,
            ),
            (
                r#"jsonencode("<>&\"\\\n\u0008\u0001\u2028é")"#,
                r#""\"\\u003c\\u003e\\u0026\\\"\\\\\\n\\b\\u0001\\u2028é\"""#,
            ),
            ("jsonencode(1e21)", r#""1000000000000000000000""#),
            (r#"jsonencode([sensitive("a"), from(1, "b")])"#, r#"sensitive("[\"a\",\"b\"]"@1)"#),
            ("jsondecode(jsonencode([made_up]))", r#"["sim-0a945b"]"#),
        ]);
    }

    #[test]
    fn json_is_read() {
        check(&[
            (r#"jsondecode(" {\"a\": [1e2, null, \"\\u00e9\"]} ")"#, r#"{a = [100, null, "é"]}"#),
            (r#"jsondecode("[1,]")"#, "invalid"),
            (r#"jsondecode("")"#, "invalid"),
            ("jsondecode(made_up)", "opaque"),
            (r#"jsondecode(replace(format("%1000s", ""), " ", "["))"#, "too large"),
        ]);
    }

    #[test]
    fn the_first_character_survives_an_unknown() {
        check(&[
            ("jsonencode([id])", r#"?string! starting "[""#),
            ("jsonencode({ a = id })", r#"?string! starting "{""#),
            ("jsonencode(id)", "?string!"),
            ("jsonencode(upper(id))", r#"?string! starting "\"""#),
            ("jsonencode(untyped)", "?string!"),
            ("jsondecode(id)", "?any"),
            ("jsondecode(jsonencode(upper(id)))", "?string"),
        ]);
    }
}
