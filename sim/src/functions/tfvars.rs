//! The functions of the built-in `terraform` provider, which write values as HCL.

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::json::{members, unknown_encoding};
use super::map::map_with_known_keys;
use super::signature::{ANY, Function, MAP_OR_OBJECT, STRING};
use super::text::{BoundedString, characters};
use crate::limits::Limit;
use crate::value::{Map, Text, Value, is_identifier, quote};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("provider::terraform::decode_tfvars", &[STRING], ANY, |_| {
        Err(FunctionError::Unsupported("decoding a variables file is not simulated".into()))
    }),
    Function::new(
        "provider::terraform::encode_expr",
        &[ANY.or_unknown().or_untyped()],
        STRING,
        encode_expr,
    ),
    Function::new(
        "provider::terraform::encode_tfvars",
        &[MAP_OR_OBJECT.or_untyped().wholly_known()],
        STRING,
        encode_tfvars,
    ),
];

fn encode_expr(call: &Call) -> CallResult {
    if !call[0].is_wholly_known() {
        return Ok(unknown_encoding(call));
    }
    let mut output = BoundedString::default();
    write(&call[0], 0, false, &mut output)?;
    Ok(output.into())
}

fn encode_tfvars(call: &Call) -> CallResult {
    let variables = map_with_known_keys(&call[0])?;
    if let Some(name) = variables.keys().iter().find(|name| !is_identifier(name)) {
        return Err(invalid(format!("`{name}` is not a valid name for a variable")));
    }
    let mut output = BoundedString::default();
    write_members(variables, 0, &mut output)?;
    Ok(output.into())
}

fn spans_lines(value: &Value) -> bool {
    value.any(&mut |part| part.as_map().is_some_and(|map| !map.keys().is_empty()))
}

/// Writes `value` as HCL. `precedes_object` says that another object opens on the line where this value
/// ends, as in `}, {`. Terraform indents that line one level deeper than a plain `}`.
fn write(
    value: &Value,
    depth: usize,
    precedes_object: bool,
    to: &mut BoundedString,
) -> Result<(), Limit> {
    match value.bare() {
        Value::String(text) => to.push(&quote(text)),
        Value::Opaque(opaque) => to.push(&quote(&opaque.to_text())),
        Value::Seq(seq) => {
            let last_object = seq.items().iter().rposition(spans_lines);
            to.push("[")?;
            for (at, item) in seq.items().iter().enumerate() {
                to.push(if at == 0 { "" } else { ", " })?;
                write(item, depth, precedes_object || Some(at) < last_object, to)?;
            }
            to.push("]")
        }
        Value::Map(map) if !map.keys().is_empty() => {
            to.push("{\n")?;
            write_members(map, depth + 1, to)?;
            to.repeat("  ", depth + usize::from(precedes_object))?;
            to.push("}")
        }
        plain => to.push(&plain.to_string()),
    }
}

/// Writes one `key = value` for each member. The `=` signs line up in each run of one-line members.
fn write_members(map: &Map, depth: usize, to: &mut BoundedString) -> Result<(), Limit> {
    let spelling = |key: &Text| if is_identifier(key) { key.to_string() } else { quote(key) };
    let lines = members(map).map(|(key, value)| (spelling(key), value, spans_lines(value)));
    for run in lines.collect::<Vec<_>>().chunk_by(|a, b| !a.2 && !b.2) {
        let width = run.iter().map(|(key, ..)| characters(key).count()).max().unwrap_or(0);
        for (key, value, _) in run {
            to.repeat("  ", depth)?;
            to.push(key)?;
            to.repeat(" ", width - characters(key).count())?;
            to.push(" = ")?;
            write(value, depth, false, to)?;
            to.push("\n")?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn values_are_written_as_hcl() {
        check(&[
            (
                r#"provider::terraform::encode_expr([1, "$${a}\n", null, {}])"#,
                r#""[1, \"$$${a}\\n\", null, {}]""#,
            ),
            (
                r#"provider::terraform::encode_expr([{ a = 1 }, { "b c" = 2 }])"#,
                r#""[{\n  a = 1\n  }, {\n  \"b c\" = 2\n}]""#,
            ),
            ("provider::terraform::encode_expr([id])", r#"?string! starting "[""#),
            ("provider::terraform::encode_expr(null)", "invalid"),
            (
                "provider::terraform::encode_tfvars({ a = 1, bcd = 2, ef = { g = 3 } })",
                r#""a   = 1\nbcd = 2\nef = {\n  g = 3\n}\n""#,
            ),
            (r#"provider::terraform::encode_tfvars({ "a b" = 1 })"#, "invalid"),
            ("provider::terraform::encode_tfvars({ a = id })", "?string!"),
        ]);
    }
}
