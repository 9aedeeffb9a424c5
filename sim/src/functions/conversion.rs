//! Functions that change the type of a value, or its sensitivity.

use super::call::{Call, CallResult, is_opaque};
use super::signature::MarkFlow::{Manual, Outer};
use super::signature::{ANY, ANYTHING, BOOL, Function, ParameterType, ReadCost};
use crate::semantics::Quirk;
use crate::value::{Marks, Refinement, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("ephemeralasnull", &[ANYTHING], ANY, |call| Ok(without_ephemeral(&call[0])))
        .nullable()
        .marks(Manual),
    Function::new("issensitive", &[ANYTHING], BOOL, issensitive).nullable().marks(Manual),
    Function::new("nonsensitive", &[ANYTHING], ANY, nonsensitive).marks(Manual),
    Function::new("sensitive", &[ANYTHING], ANY, |call| Ok(call[0].clone().sensitive()))
        .read_cost(ReadCost::Picks)
        .marks(Manual),
    Function::new("tobool", &[ANYTHING], ANY, |call| convert_to(call, ParameterType::Bool)),
    Function::new("tolist", &[ANYTHING], ANY, |call| {
        convert_to(call, ParameterType::List(&ParameterType::Any))
    })
    .marks(Outer),
    Function::new("tomap", &[ANYTHING], ANY, |call| {
        convert_to(call, ParameterType::Map(&ParameterType::Any))
    })
    .marks(Outer),
    Function::new("tonumber", &[ANYTHING], ANY, |call| convert_to(call, ParameterType::Number)),
    Function::new("toset", &[ANYTHING], ANY, |call| {
        convert_to(call, ParameterType::Set(&ParameterType::Any))
    })
    .marks(Outer),
    Function::new("tostring", &[ANYTHING], ANY, |call| convert_to(call, ParameterType::String)),
];

/// Converts the argument to `target`. If the argument is unknown, the result is an unknown of exactly
/// that type, with no refinement. So `tolist` turns an unknown `list(string)` into a `list(any)`.
fn convert_to(call: &Call, target: ParameterType) -> CallResult {
    let ty = target.ty();
    match call[0].convert(&ty, call.quirks)? {
        _ if call[0].is_unknown() => Ok(call.refined(ty, Refinement::default())),
        converted if is_opaque(&converted) => call.opaque(),
        converted => Ok(converted),
    }
}

fn issensitive(call: &Call) -> CallResult {
    let may_become_sensitive =
        call[0].is_unknown() && !call.quirks.has(Quirk::IssensitiveGuessesFalse);
    let answer = match call[0].is_sensitive() {
        false if may_become_sensitive => Value::unknown(Type::Bool),
        answer => answer.into(),
    };
    Ok(answer.with_marks(all_but_sensitivity(&call[0])))
}

fn without_ephemeral(value: &Value) -> Value {
    match value.marks() {
        Some(marks) if marks.ephemeral && value.is_unknown() => Value::unknown(value.ty()),
        Some(marks) if marks.ephemeral => Value::Null(value.ty()),
        _ if value.as_seq().is_some_and(|it| it.is_set()) && value.deep_marks().ephemeral => {
            Value::Null(value.ty())
        }
        _ if value.contents().marked => {
            value.bare().map_children(without_ephemeral).with_marks_of(value)
        }
        _ => value.clone(),
    }
}

fn nonsensitive(call: &Call) -> CallResult {
    let revealed = match call[0].as_seq() {
        // In Terraform a set is sensitive as a whole and its members are not, so they are cleared too.
        Some(seq) if seq.is_set() => call[0].bare().edit_marks(&|marks| marks.sensitive = false),
        _ => call[0].bare().clone(),
    };
    Ok(revealed.with_marks(all_but_sensitivity(&call[0])))
}

fn all_but_sensitivity(value: &Value) -> Marks {
    Marks { sensitive: false, ..value.marks().cloned().unwrap_or_default() }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn values_are_converted() {
        check(&[
            ("tostring(1.50)", r#""1.5""#),
            ("tostring([])", "invalid"),
            (r#"tonumber("1e3")"#, "1000"),
            (r#"tonumber("a")"#, "invalid"),
            ("tonumber(null)", "null"),
            (r#"tobool("true")"#, "true"),
            ("tobool(1)", "invalid"),
            (r#"tolist(["a", 1])"#, r#"tolist(["a", "1"])"#),
            (r#"tolist(["a", []])"#, "invalid"),
            (r#"toset(["b", "a", "b"])"#, r#"toset(["a", "b"])"#),
            (r#"tomap({ a = 1, b = "x" })"#, r#"tomap({a = "1", b = "x"})"#),
            ("tolist(opaque)", "opaque"),
        ]);
    }

    #[test]
    fn an_unknown_loses_what_was_known_of_it() {
        check(&[
            (r#"tostring(prefixed("a-"))"#, "?string"),
            ("tolist(ids)", "?list(any)"),
            (r#"tolist(["a", id])"#, r#"tolist(["a", ?string])"#),
            (r#"tolist(toset(["a", id]))"#, "?list(string)"),
        ]);
    }

    #[test]
    fn sensitivity_is_set_cleared_and_reported() {
        check(&[
            (r#"sensitive(from(1, "a"))"#, r#"sensitive("a"@1)"#),
            ("nonsensitive(sensitive(from(1, gap)))", "gap(?any@1)"),
            (r#"nonsensitive([sensitive("a")])"#, r#"[sensitive("a")]"#),
            (
                r#"toset([sensitive("a"), from(1, "b")])"#,
                r#"sensitive(toset([sensitive("a"), "b"@1]))"#,
            ),
            (r#"nonsensitive(toset([sensitive("a")]))"#, r#"toset(["a"])"#),
            ("issensitive(sensitive(id))", "true"),
            (r#"issensitive([sensitive("a")])"#, "false"),
            ("issensitive(id)", "?bool"),
            (r#"ephemeralasnull("a")"#, r#""a""#),
        ]);
    }

    #[test]
    fn issensitive_guessed_in_old_releases() {
        check_with(Quirk::IssensitiveGuessesFalse, &[("issensitive(id)", "false")]);
    }
}
