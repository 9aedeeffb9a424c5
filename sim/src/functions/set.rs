//! Functions on sets, where an unknown member may turn out equal to any other.

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::search::{ValueSet, is_length_known, unknowns_are_distinct};
use super::signature::MarkFlow::{Outer, OuterAndSensitivity};
use super::signature::{ANY, Function, Parameter, SEQUENCE, SET};
use super::text::collect_within_limit;
use crate::limits;
use crate::semantics::Quirks;
use crate::value::{Refinement, SeqKind, Type, Value, unify};

const PRODUCT_ARGUMENT: Parameter = SEQUENCE.or_unknown();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("setintersection", &[SET], SET, |call| filter_members(call, true))
        .variadic(SET)
        .typed_by(common_type)
        .marks(OuterAndSensitivity),
    Function::new("setproduct", &[PRODUCT_ARGUMENT, PRODUCT_ARGUMENT], ANY, setproduct)
        .variadic(PRODUCT_ARGUMENT)
        .typed_by(product_type)
        .marks(Outer),
    Function::new("setsubtract", &[SET, SET], SET, |call| filter_members(call, false))
        .typed_by(common_type)
        .marks(OuterAndSensitivity),
    Function::new("setunion", &[SET], SET, setunion)
        .variadic(SET)
        .typed_by(common_type)
        .marks(OuterAndSensitivity),
];

fn common_element(call: &Call) -> Result<Type, FunctionError> {
    let types: Vec<Type> = call.arguments.iter().map(Value::ty).collect();
    unify(types.iter().filter_map(Type::element))
        .ok_or_else(|| invalid("the sets must have elements of the same type"))
}

fn common_type(call: &Call) -> Result<Type, FunctionError> {
    common_element(call).map(Type::set)
}

fn members_as(element: &Type, set: &Value, quirks: Quirks) -> Result<Vec<Value>, FunctionError> {
    set.children().iter().map(|member| Ok(member.convert(element, quirks)?)).collect()
}

fn setunion(call: &Call) -> CallResult {
    let element = common_element(call)?;
    let mut members = Vec::new();
    for set in call.arguments {
        members.extend(members_as(&element, set, call.quirks)?);
    }
    Ok(Value::set(element, members))
}

/// Keeps the members of the first set that are in all the others if `keeps_shared`, and else those
/// that are in none of them.
fn filter_members(call: &Call, keeps_shared: bool) -> CallResult {
    if !unknowns_are_distinct(call.quirks) && !call.arguments.iter().all(Value::is_wholly_known) {
        return call.unknown();
    }
    let element = common_element(call)?;
    let mut kept = members_as(&element, &call[0], call.quirks)?;
    for other in &call.arguments[1..] {
        let other = members_as(&element, other, call.quirks)?;
        let other: ValueSet = other.iter().filter(|member| member.is_wholly_known()).collect();
        kept.retain(|member| other.contains(member) == keeps_shared);
    }
    Ok(Value::set(element, kept))
}

fn setproduct(call: &Call) -> CallResult {
    let has_known_length = |seq| is_length_known(seq, call.quirks);
    if !call.arguments.iter().all(|factor| factor.as_seq().is_some_and(has_known_length)) {
        return Ok(call.refined(product_type(call)?, product_bounds(call)));
    }
    let types = factor_elements(call)?;
    let factors = types.iter().zip(call.arguments);
    let factors = factors.map(|(element, factor)| members_as(element, factor, call.quirks));
    let factors = factors.collect::<Result<Vec<_>, _>>()?;
    let count = factors.iter().map(Vec::len).fold(1, usize::saturating_mul);
    limits::VALUE_PARTS.check(count.saturating_mul(factors.len() + 1))?;
    // Read `position` as a mixed-radix number, whose digits are the indexes into the factors.
    let row = |position: usize| {
        let mut stride = count;
        let pick = |factor: &Vec<Value>| {
            stride /= factor.len();
            factor[position / stride % factor.len()].clone()
        };
        Ok::<_, FunctionError>(Value::tuple(factors.iter().map(pick).collect()))
    };
    let kind = if has_set(call) { SeqKind::Set } else { SeqKind::List };
    Ok(Value::seq(kind(Type::tuple(types)), collect_within_limit((0..count).map(row))?))
}

fn has_set(call: &Call) -> bool {
    call.arguments.iter().any(|factor| matches!(factor.ty(), Type::Set(_)))
}

fn factor_elements(call: &Call) -> Result<Vec<Type>, FunctionError> {
    let mixed = || invalid("all elements of an argument must have the same type");
    call.arguments.iter().map(|factor| unify(factor.ty().parts()).ok_or_else(mixed)).collect()
}

fn product_type(call: &Call) -> Result<Type, FunctionError> {
    let row = Type::tuple(factor_elements(call)?);
    Ok(if has_set(call) { Type::set(row) } else { Type::list(row) })
}

/// The bounds on the length of a `setproduct` whose length is unknown. Terraform gives bounds only if
/// each argument has at most 1024 elements and the product has at most 2048.
fn product_bounds(call: &Call) -> Refinement {
    let longest = |factor: &Value| match factor.as_unknown() {
        Some(unknown) if matches!(unknown.ty, Type::Tuple(_)) => Some(unknown.ty.parts().len()),
        Some(unknown) => unknown.refinement.most.as_ref()?.to_usize(),
        None => Some(factor.children().len()),
    };
    let most = call.arguments.iter().try_fold(1, |product, factor| {
        let length = longest(factor).filter(|length| *length <= 1024)?;
        Some(product * length).filter(|product| *product <= 2048)
    });
    most.map_or_else(Refinement::not_null, |most| Refinement::between(most.min(1), Some(most)))
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn sets_are_combined() {
        check(&[
            (r#"setunion(["b"], [1], [])"#, r#"toset(["1", "b"])"#),
            ("setunion([true], [1])", "invalid"),
            (r#"setintersection(["a", "b"], ["b", "c"], ["b"])"#, r#"toset(["b"])"#),
            (r#"setsubtract([1, 2], ["2"])"#, r#"toset(["1"])"#),
            (
                r#"setproduct(["b", "a"], [1, 2])"#,
                r#"tolist([["b", 1], ["b", 2], ["a", 1], ["a", 2]])"#,
            ),
            (r#"setproduct(toset(["a"]), [2, "1"])"#, r#"toset([["a", "1"], ["a", "2"]])"#),
            (r#"setproduct(["a"], [])"#, "tolist([])"),
            (r#"setproduct(["a"])"#, "invalid"),
            ("setproduct(range(1000), range(1000), range(1000))", "too large"),
        ]);
    }

    #[test]
    fn an_unknown_member_may_equal_any_other() {
        check(&[
            (r#"setunion(["a"], [id])"#, r#"toset(["a", ?string])"#),
            (r#"setunion(["a"], untyped)"#, "?set(string)!"),
            (r#"setintersection(["a", id], ["a"])"#, "?set(string)!"),
            (r#"setsubtract(["a"], [id])"#, "?set(string)!"),
            (r#"setproduct(["a", id], [1])"#, r#"tolist([["a", 1], [?string, 1]])"#),
            (
                r#"setproduct(toset(["a", id]), [1, 2])"#,
                "?set(tuple([string, number]))! from 1 to 4",
            ),
            ("setproduct(ids, [1])", "?list(tuple([string, number]))!"),
        ]);
    }

    #[test]
    fn unknown_members_are_distinct_in_old_releases() {
        check_with(
            Quirk::SetUnknownsAreDistinct,
            &[
                ("length(toset([id, id]))", "2"),
                (r#"setintersection(["a", id], ["a", id])"#, r#"toset(["a"])"#),
                (r#"setsubtract(["a", id], [id])"#, r#"toset(["a", ?string])"#),
                (r#"setproduct(toset(["a", id]), [1])"#, r#"toset([["a", 1], [?string, 1]])"#),
                (r#"flatten([toset(["a", id])])"#, r#"["a", ?string]"#),
            ],
        );
    }

    #[test]
    fn origins_stay_on_members() {
        check(&[
            (r#"setunion([from(1, "a")], [from(2, "a"), "b"])"#, r#"toset(["a"@1@2, "b"])"#),
            (r#"setsubtract([from(1, "a"), from(2, "b")], ["b"])"#, r#"toset(["a"@1])"#),
            (r#"setsubtract(["a"], [sensitive("b")])"#, r#"sensitive(toset(["a"]))"#),
            (r#"setproduct([from(1, "a"), "b"], [1])"#, r#"tolist([["a"@1, 1], ["b", 1]])"#),
        ]);
    }
}
