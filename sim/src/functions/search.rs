//! Functions that count, search, filter or sort a collection.
//!
//! Most must read every element, so one unknown element can make the whole result unknown. This is
//! where current Terraform loses most of its precision.

use rustc_hash::FxHashSet;

use super::FunctionError;
use super::call::{Call, CallResult, deep_marks, invalid, is_untyped};
use super::map::map_with_known_keys;
use super::signature::MarkFlow::{Manual, Outer, OuterAndSensitivity};
use super::signature::{
    ANY, ANYTHING, BOOL, Function, LIST, LIST_OR_TUPLE, NUMBER, Parameter, ParameterType, ReadCost,
    SEQUENCE, STRINGS,
};
use super::text::characters;
use crate::semantics::Quirk;
use crate::semantics::Quirks;
use crate::value::Seq;
use crate::value::{Refinement, Type, Unknown, Value, unify};

const BOOLS: Parameter = Parameter::of(ParameterType::List(&ParameterType::Bool)).parsed();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("alltrue", &[BOOLS], BOOL, alltrue),
    Function::new("anytrue", &[BOOLS], BOOL, anytrue),
    Function::new("coalesce", &[ANYTHING], ANY, coalesce)
        .variadic(ANYTHING)
        .typed_by(coalesce_type)
        .marks(OuterAndSensitivity),
    Function::new("compact", &[STRINGS.wholly_known()], STRINGS, compact)
        .marks(OuterAndSensitivity),
    Function::new("contains", &[SEQUENCE, ANY], BOOL, contains).read_cost(ReadCost::Compares),
    Function::new("distinct", &[LIST.wholly_known()], LIST, distinct)
        .typed_by(|call| Ok(call[0].ty()))
        .marks(OuterAndSensitivity),
    Function::new("index", &[LIST_OR_TUPLE.parsed(), ANY.parsed()], NUMBER, index)
        .read_cost(ReadCost::Compares)
        .marks(Manual),
    Function::new("length", &[ANY.or_unknown().or_untyped()], NUMBER, length)
        .read_cost(ReadCost::Picks)
        .marks(Outer),
    Function::new("matchkeys", &[LIST, LIST, LIST], LIST, matchkeys)
        .typed_by(|call| Ok(call[0].ty()))
        .marks(OuterAndSensitivity),
    Function::new("sort", &[STRINGS.or_unknown()], STRINGS, sort).marks(OuterAndSensitivity),
];

/// Returns an unknown at the first unknown element, even if a later `false` would decide the result.
fn alltrue(call: &Call) -> CallResult {
    for item in call.items(0) {
        match element_as_bool(item)? {
            Some(true) => {}
            Some(false) => return Ok(false.into()),
            None => return call.unknown(),
        }
    }
    Ok(true.into())
}

fn anytrue(call: &Call) -> CallResult {
    if call.items(0).iter().any(|item| item.as_bool() == Some(true)) {
        return Ok(true.into());
    }
    if !call[0].is_wholly_known() {
        return call.unknown();
    }
    call.items(0).iter().try_for_each(|item| element_as_bool(item).map(drop))?;
    Ok(false.into())
}

fn element_as_bool(item: &Value) -> Result<Option<bool>, FunctionError> {
    match item.bare() {
        Value::Bool(flag) => Ok(Some(*flag)),
        Value::Null(_) => Ok(Some(false)),
        Value::Unknown(_) => Ok(None),
        _ => Err(invalid("every element must be a bool")),
    }
}

fn coalesce(call: &Call) -> CallResult {
    let ty = coalesce_type(call)?;
    match call.arguments.iter().find(|value| !value.is_null() && value.as_str() != Some("")) {
        Some(value) if value.is_unknown() => call.unknown(),
        Some(value) => Ok(value.convert(&ty, call.quirks)?),
        None => Err(invalid("every argument is null or an empty string")),
    }
}

fn coalesce_type(call: &Call) -> Result<Type, FunctionError> {
    let types: Vec<Type> = call.arguments.iter().map(Value::ty).collect();
    // If an argument has no type and none is a primitive, Terraform does not convert the collections.
    if types.contains(&Type::Any) && !types.iter().any(Type::is_primitive) {
        return Ok(Type::Any);
    }
    unify(&types).ok_or_else(|| invalid("all arguments must have the same type"))
}

fn compact(call: &Call) -> CallResult {
    let kept = call.items(0).iter().filter(|item| item.as_str().is_some_and(|s| !s.is_empty()));
    Ok(Value::list(Type::String, kept.cloned().collect()))
}

fn contains(call: &Call) -> CallResult {
    let mut is_undecided = false;
    for item in call.items(0) {
        match item.equals(&call[1]) {
            Some(true) => return Ok(true.into()),
            Some(false) => {}
            None if call.quirks.has(Quirk::ContainsGuessesTrue) => return Ok(true.into()),
            None => is_undecided = true,
        }
    }
    if is_undecided { call.unknown() } else { Ok(false.into()) }
}

fn distinct(call: &Call) -> CallResult {
    let mut seen = ValueSet::default();
    let first_occurrences = call.items(0).iter().filter(|item| seen.insert(item));
    Ok(call.seq(0)?.with_items(first_occurrences.cloned().collect()))
}

/// Returns an unknown at the first unknown element, which might be the value sought.
fn index(call: &Call) -> CallResult {
    for (at, item) in call.items(0).iter().enumerate() {
        match item.equals(&call[1]) {
            Some(true) => {
                // The result gets the marks of the element that matched, and not those of the others.
                // If it had their origins, an oracle would accept an edit to an unrelated element as
                // a good reason for the index to change.
                let mut marks = deep_marks([item, &call[1]]);
                marks.add_outer(&call[0]);
                marks.sensitive |= call[0].contents().sensitive;
                return Ok(Value::from(at).with_marks(marks));
            }
            Some(false) => {}
            None => return call.unknown(),
        }
    }
    Err(invalid("the value is not in the list"))
}

fn length(call: &Call) -> CallResult {
    match call[0].bare() {
        Value::String(text) => Ok(characters(text).count().into()),
        Value::Seq(seq) if !is_length_known(seq, call.quirks) => {
            Ok(call.refined(Type::Number, Refinement::between(1, Some(seq.items().len()))))
        }
        Value::Seq(seq) => Ok(seq.items().len().into()),
        Value::Map(_) => Ok(map_with_known_keys(&call[0])?.keys().len().into()),
        Value::Opaque(_) => {
            Err(FunctionError::Unsupported("it takes the length of a value that is not known here, such as an output of a module that is not installed".into()))
        }
        value if is_untyped(value) => call.unknown(),
        Value::Unknown(unknown) => match &unknown.ty {
            ty @ (Type::Tuple(_) | Type::Object(_)) => Ok(ty.parts().len().into()),
            Type::Bool | Type::Number => Err(has_no_length(&call[0])),
            _ => Ok(call.refined(Type::Number, length_bounds(unknown))),
        },
        other => Err(has_no_length(other)),
    }
}

fn has_no_length(value: &Value) -> FunctionError {
    invalid(format!("a string or a collection is required, not {}", value.kind_name()))
}

/// The bounds on the length of an unknown string or collection.
fn length_bounds(unknown: &Unknown) -> Refinement {
    let Refinement { prefix, least, most, .. } = &unknown.refinement;
    let least = least.clone().unwrap_or_else(|| characters(prefix).count().into());
    Refinement { least: Some(least), most: most.clone(), ..Refinement::not_null() }
}

fn matchkeys(call: &Call) -> CallResult {
    let ty = unify(&[call[1].ty(), call[2].ty()])
        .ok_or_else(|| invalid("the keys and the search set must have the same type"))?;
    let (keys, search) = (call[1].convert(&ty, call.quirks)?, call[2].convert(&ty, call.quirks)?);
    let (values, keys, search) = (call.seq(0)?, keys.children(), search.children());
    if values.items().len() != keys.len() {
        return Err(invalid("there must be as many keys as values"));
    }
    if !(search.is_empty() || call[0].is_wholly_known() && call[1].is_wholly_known()) {
        return call.unknown();
    }
    let wanted: ValueSet = search.iter().filter(|key| key.is_wholly_known()).collect();
    // If a key is compared with an unknown in the search set before it finds a match, Terraform
    // returns an empty list. Without that quirk, the result is unknown.
    if let Some(at) = search.iter().position(|key| !key.is_wholly_known()) {
        let earlier: ValueSet = search[..at].iter().collect();
        if keys.iter().any(|key| !earlier.contains(key) && key.equals(&search[at]).is_none()) {
            let returns_empty_list = call.quirks.has(Quirk::SetIterationGuesses);
            return if returns_empty_list {
                Ok(values.with_items(Vec::new()))
            } else {
                call.unknown()
            };
        }
    }
    let pairs = values.items().iter().zip(keys).filter(|(_, key)| wanted.contains(key));
    Ok(values.with_items(pairs.map(|(value, _)| value.clone()).collect()))
}

/// Sorts strings. If any element is unknown, it could sort anywhere, so only the result's length is known.
fn sort(call: &Call) -> CallResult {
    if !call[0].is_wholly_known() {
        let length = call.items(0).len();
        let exact = || Refinement::between(length, Some(length));
        let bounds = call[0].as_unknown().map_or_else(exact, length_bounds);
        return Ok(call.refined(Type::list(Type::String), bounds));
    }
    let mut items = call.items(0).to_vec();
    if items.iter().any(Value::is_null) {
        return Err(invalid("cannot sort a null element"));
    }
    items.sort_by(|a, b| a.as_str().cmp(&b.as_str()));
    Ok(Value::list(Type::String, items))
}

/// A set of values, compared by content, for membership tests. It offers no iteration, because
/// hash order is not deterministic.
#[derive(Default)]
pub(super) struct ValueSet<'a>(FxHashSet<&'a Value>);

impl<'a> ValueSet<'a> {
    fn insert(&mut self, value: &'a Value) -> bool {
        self.0.insert(value)
    }

    pub fn contains(&self, value: &Value) -> bool {
        self.0.contains(value)
    }
}

impl<'a> FromIterator<&'a Value> for ValueSet<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Value>>(values: I) -> ValueSet<'a> {
        ValueSet(values.into_iter().collect())
    }
}

/// Whether the release treats the number of items as the sequence's length. For a set that
/// contains unknowns, only some releases do.
pub(super) fn is_length_known(seq: &Seq, quirks: Quirks) -> bool {
    seq.is_length_known() || unknowns_are_distinct(quirks)
}

pub(super) fn unknowns_are_distinct(quirks: Quirks) -> bool {
    quirks.has(Quirk::SetUnknownsAreDistinct)
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn length_counts_characters_and_elements() {
        check(&[
            (r#"length("e\u0301👾🕹️")"#, "3"),
            (r#"length("क्षि")"#, "2"),
            (r#"length("한\r\n")"#, "2"),
            ("length({ a = 1 })", "1"),
            ("length(1)", "invalid"),
            (r#"length(["a", id])"#, "2"),
            ("length(toset([id]))", "1"),
            (r#"length(toset(["a", id]))"#, "?number! from 1 to 2"),
            ("length(ids)", "?number! from 0"),
            ("length(untyped)", "?number!"),
            (r#"length(prefixed("ab-"))"#, "?number! from 3"),
            ("length(unknown_like({ a = 1 }))", "1"),
            ("length(opaque)", "unsupported"),
            ("length(open)", "unsupported"),
        ]);
    }

    #[test]
    fn searches_never_convert() {
        check(&[
            (r#"contains(["1"], 1)"#, "false"),
            (r#"contains(toset(["a"]), "a")"#, "true"),
            (r#"contains(["a", null], null)"#, "invalid"),
            (r#"index(["a", "b"], "b")"#, "1"),
            (r#"index(["a"], "b")"#, "invalid"),
            (r#"index([made_up], "b")"#, "opaque"),
            ("alltrue([])", "true"),
            (r#"alltrue(["true", null])"#, "false"),
            (r#"anytrue([null, "true"])"#, "true"),
            ("anytrue([opaque])", "opaque"),
        ]);
    }

    #[test]
    fn some_searches_look_past_an_unknown() {
        check(&[
            (r#"contains([id, "a"], "a")"#, "true"),
            (r#"contains([id, "a"], "b")"#, "?bool!"),
            (r#"contains([prefixed("a-")], "b")"#, "false"),
            ("contains([], id)", "?bool!"),
            (r#"contains(["a"], untyped)"#, "?any"),
            (r#"index(["a", id], "a")"#, "0"),
            (r#"index([id, "a"], "a")"#, "?number!"),
            ("alltrue([false, unknown_like(true)])", "false"),
            ("alltrue([unknown_like(true), false])", "?bool!"),
            ("anytrue([unknown_like(true), true])", "true"),
            ("anytrue([unknown_like(true), false])", "?bool!"),
            (r#"coalesce("a", id)"#, r#""a""#),
            (r#"coalesce("", prefixed("a-"), "b")"#, "?string!"),
            (r#"coalesce(untyped, "b")"#, "?string!"),
            (r#"coalesce(untyped, ["b"])"#, "?any"),
        ]);
    }

    #[test]
    fn contains_guessed_in_old_releases() {
        check_with(
            Quirk::ContainsGuessesTrue,
            &[(r#"contains([id], "a")"#, "true"), (r#"contains(["b"], "a")"#, "false")],
        );
    }

    #[test]
    fn lists_are_filtered_and_sorted() {
        check(&[
            (r#"coalesce(null, "", 1)"#, r#""1""#),
            (r#"coalesce(null, "")"#, "invalid"),
            (r#"coalesce(["a"], [])"#, r#"tolist(["a"])"#),
            (r#"coalesce(null, ["a"], [])"#, r#"["a"]"#),
            (r#"coalesce("a", [])"#, "invalid"),
            (r#"compact(["a", "", null, 1])"#, r#"tolist(["a", "1"])"#),
            (r#"distinct(["b", 1, "b", "1"])"#, r#"tolist(["b", "1"])"#),
            (r#"sort([10, 9, "B", "a"])"#, r#"tolist(["10", "9", "B", "a"])"#),
            (r#"sort(["a", null])"#, "invalid"),
            (r#"matchkeys(["a", "b", "c"], [1, 2, 1], ["1"])"#, r#"tolist(["a", "c"])"#),
            (r#"matchkeys(["a"], [1, 2], [1])"#, "invalid"),
        ]);
    }

    #[test]
    fn one_unknown_makes_a_filtered_list_unknown() {
        check(&[
            (r#"compact(["a", prefixed("a-")])"#, "?list(string)!"),
            (r#"distinct(["a", id])"#, "?list(string)!"),
            (r#"sort(["a", id])"#, "tolist([?string, ?string])"),
            (r#"sort(toset(["a", id]))"#, "?list(string)! from 0"),
            (r#"matchkeys(["a", id], [1, 2], [1])"#, "?list(string)!"),
            (r#"matchkeys(["a", id], [1, 2], [])"#, "tolist([])"),
            (r#"matchkeys(["a", "b"], ["x", "y"], ["x", id])"#, "?list(string)!"),
        ]);
        let guess = (r#"matchkeys(["a", "b"], ["x", "y"], ["x", id])"#, "tolist([])");
        check_with(Quirk::SetIterationGuesses, &[guess]);
    }

    #[test]
    fn origins_stay_on_elements_and_sensitivity_spreads() {
        check(&[
            (r#"length([from(1, "a"), sensitive("b")])"#, "2"),
            (r#"length(sensitive("a"))"#, "sensitive(1)"),
            (r#"compact([from(1, "a"), from(2, "")])"#, r#"tolist(["a"@1])"#),
            (r#"distinct([from(1, "a"), sensitive("a")])"#, r#"sensitive(tolist(["a"@1]))"#),
            (r#"sort([from(1, "b"), from(2, "a")])"#, r#"tolist(["a"@2, "b"@1])"#),
            (r#"sort([from(1, "b"), gap])"#, "gap(tolist([?string, ?string])@1)"),
            (r#"contains([from(1, "a"), from(2, "b")], "a")"#, "true@1@2"),
            (r#"index([from(1, "a"), from(2, "b")], from(3, "b"))"#, "1@2@3"),
            (r#"index(["a", sensitive("b")], "a")"#, "sensitive(0)"),
        ]);
    }
}
