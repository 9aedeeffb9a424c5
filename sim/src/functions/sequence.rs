//! Functions that select or rearrange the elements of lists. Known elements stay known, even next
//! to unknown ones.

use super::FunctionError;
use super::call::{Call, CallResult, invalid, is_untyped};
use super::search::is_length_known;
use super::signature::MarkFlow::{Manual, Outer, OuterAndSensitivity};
use super::signature::{
    ANY, ANYTHING, Function, LIST, LIST_OR_TUPLE, NUMBER, Parameter, ParameterType, ReadCost,
    SEQUENCE,
};
use crate::semantics::Quirk;
use crate::value::{Marks, Number, SeqKind, Type, Value, unify};

const NUMBERS: Parameter = Parameter::of(ParameterType::List(&ParameterType::Number));
const CANDIDATE: Parameter = LIST_OR_TUPLE.or_null().or_unknown().or_untyped();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("chunklist", &[LIST, NUMBER], LIST, chunklist)
        .typed_by(|call| Ok(Type::list(call[0].ty())))
        .marks(Outer),
    Function::new("coalescelist", &[CANDIDATE], ANY, coalescelist)
        .read_cost(ReadCost::Picks)
        .variadic(CANDIDATE)
        .marks(OuterAndSensitivity),
    Function::new("concat", &[LIST_OR_TUPLE], ANY, concat)
        .variadic(LIST_OR_TUPLE)
        .typed_by(concat_type)
        .marks(Outer),
    Function::new("element", &[LIST_OR_TUPLE.or_opaque(), NUMBER], ANY, element)
        .read_cost(ReadCost::Picks)
        .typed_by(element_type)
        .nullable()
        .marks(Outer),
    Function::new("flatten", &[SEQUENCE], ANY, flatten).marks(Outer),
    Function::new("list", &[], LIST, list).variadic(ANYTHING).marks(Manual),
    Function::new("one", &[SEQUENCE], ANY, one)
        .read_cost(ReadCost::Picks)
        .typed_by(one_type)
        .nullable()
        .marks(OuterAndSensitivity),
    Function::new("range", &[NUMBER], NUMBERS, range).variadic(NUMBER),
    Function::new("reverse", &[SEQUENCE], ANY, reverse).typed_by(reverse_type).marks(Outer),
    Function::new("slice", &[LIST_OR_TUPLE, NUMBER, NUMBER], ANY, slice)
        .read_cost(ReadCost::Picks)
        .typed_by(slice_type)
        .marks(Outer),
];

fn chunklist(call: &Call) -> CallResult {
    let list = call.seq(0)?;
    let size = match call.count(1)? {
        0 => usize::MAX,
        size => size,
    };
    let chunks = list.items().chunks(size).map(|chunk| list.with_items(chunk.to_vec()));
    Ok(Value::list(call[0].ty(), chunks.collect()))
}

fn coalescelist(call: &Call) -> CallResult {
    let mut known = call.arguments.iter().take_while(|list| !list.is_unknown());
    if known.any(|list| list.is_null() && list.ty() == Type::Any) {
        return Err(invalid("a list or tuple is required, not null"));
    }
    match call.arguments.iter().find(|list| list.is_unknown() || !list.children().is_empty()) {
        Some(list) if list.is_unknown() => call.unknown(),
        Some(list) => Ok(list.clone()),
        None => Err(invalid("every argument is null or empty")),
    }
}

fn concat(call: &Call) -> CallResult {
    let items = call.arguments.iter().flat_map(Value::children);
    let Some(element) = common_list_element(call) else {
        return Ok(Value::tuple(items.cloned().collect()));
    };
    let items = items.map(|item| item.convert(&element, call.quirks)).collect::<Result<_, _>>()?;
    Ok(Value::list(element, items))
}

/// The element type of all arguments, if they are lists that can share one.
fn common_list_element(call: &Call) -> Option<Type> {
    let element = |list: &Value| match list.as_seq().map(|seq| seq.kind()) {
        Some(SeqKind::Tuple) => None,
        _ => list.ty().element().cloned(),
    };
    unify(&call.arguments.iter().map(element).collect::<Option<Vec<_>>>()?)
}

fn concat_type(call: &Call) -> Result<Type, FunctionError> {
    if let Some(element) = common_list_element(call) {
        return Ok(Type::list(element));
    }
    let mut types = Vec::new();
    for list in call.arguments {
        match list.ty() {
            Type::Tuple(elements) => types.extend_from_slice(&elements),
            _ if list.as_seq().is_some() => types.extend(list.children().iter().map(Value::ty)),
            _ => return Ok(Type::Any),
        }
    }
    Ok(Type::tuple(types))
}

fn element(call: &Call) -> CallResult {
    if let Value::Opaque(opaque) = call[0].bare() {
        return Ok(opaque.member(call.whole(1)?.to_string().as_str()));
    }
    item_at_wrapped_index(call.items(0), call.whole(1)?).cloned()
}

/// The item at `index`, which wraps around at both ends.
fn item_at_wrapped_index<T>(items: &[T], index: i64) -> Result<&T, FunctionError> {
    let at = index.checked_rem_euclid(items.len() as i64);
    at.map(|at| &items[at as usize]).ok_or_else(|| invalid("the list is empty"))
}

fn element_type(call: &Call) -> Result<Type, FunctionError> {
    match (call[0].bare(), call[1].as_number()) {
        (Value::Seq(seq), _) if matches!(seq.kind(), SeqKind::Tuple) => Ok(Type::Any),
        (list, index) => match (list.ty(), index) {
            (Type::Tuple(types), Some(_)) => item_at_wrapped_index(&types, call.whole(1)?).cloned(),
            (ty, _) => Ok(ty.element().cloned().unwrap_or(Type::Any)),
        },
    }
}

fn flatten(call: &Call) -> CallResult {
    let mut flattener = Flattener { call, leaves: Vec::new(), is_sensitive: false };
    if flattener.add(call[0].bare(), &Marks::default()).is_none() {
        return call.unknown();
    }
    let flat = Value::tuple(flattener.leaves);
    Ok(if flattener.is_sensitive { flat.sensitive() } else { flat })
}

struct Flattener<'a> {
    call: &'a Call<'a>,
    leaves: Vec<Value>,
    is_sensitive: bool,
}

impl Flattener<'_> {
    /// Adds the leaves of `value`, each with the marks of the lists around it. Returns `None` if the
    /// number of leaves is unknown.
    fn add(&mut self, value: &Value, outer_marks: &Marks) -> Option<()> {
        match value.bare() {
            Value::Seq(seq) if !is_length_known(seq, self.call.quirks) => return None,
            Value::Seq(seq) => {
                let mut marks = outer_marks.clone();
                marks.add_outer(value);
                self.is_sensitive |= marks.sensitive || seq.is_set() && value.contents().sensitive;
                return seq.items().iter().try_for_each(|item| self.add(item, &marks));
            }
            Value::Unknown(unknown) if is_sequence(&unknown.ty) => return None,
            _ if is_untyped(value) && !self.call.quirks.has(Quirk::FlattenTrustsUntyped) => {
                return None;
            }
            _ => self.leaves.push(value.clone().with_marks(outer_marks.clone())),
        }
        Some(())
    }
}

pub(super) fn is_sequence(ty: &Type) -> bool {
    matches!(ty, Type::List(_) | Type::Set(_) | Type::Tuple(_))
}

/// Terraform 0.15 removed this function. It is here for earlier releases.
fn list(call: &Call) -> CallResult {
    Ok(Value::tuple(call.arguments.to_vec()).convert(&Type::list(Type::Any), call.quirks)?)
}

fn one(call: &Call) -> CallResult {
    match call.items(0) {
        [] => Ok(Value::Null(one_type(call)?)),
        [only] => Ok(only.clone()),
        _ if !is_length_known(call.seq(0)?, call.quirks) => call.unknown(),
        _ => Err(more_than_one()),
    }
}

fn one_type(call: &Call) -> Result<Type, FunctionError> {
    match call[0].ty().parts() {
        [] => Ok(Type::Any),
        [only] => Ok(only.clone()),
        _ => Err(more_than_one()),
    }
}

fn more_than_one() -> FunctionError {
    invalid("the collection has more than one element")
}

fn range(call: &Call) -> CallResult {
    const MAX_ELEMENTS: usize = 1024;
    let (start, end) = match call.arguments.len() {
        1 => (&Number::ZERO, call.number(0)),
        2 | 3 => (call.number(0), call.number(1)),
        given => return Err(invalid(format!("expected at most 3 arguments, not {given}"))),
    };
    let step = match call.arguments.len() {
        3 => call.number(2).clone(),
        _ => Number::from(if end < start { -1_i64 } else { 1 }),
    };
    let is_down = step < Number::ZERO;
    let precedes = |a: &Number, b: &Number| if is_down { a > b } else { a < b };
    if precedes(end, start) {
        return Err(invalid("the step leads away from the end"));
    }
    let (mut next, mut numbers) = (start.clone(), Vec::new());
    while precedes(&next, end) {
        if numbers.len() == MAX_ELEMENTS {
            return Err(invalid(format!("the range has more than {MAX_ELEMENTS} elements")));
        }
        numbers.push(Value::Number(next.clone()));
        next = next.plus(&step)?;
    }
    Ok(Value::list(Type::Number, numbers))
}

fn reverse(call: &Call) -> CallResult {
    if !call.seq(0)?.is_length_known() && !call.quirks.has(Quirk::SetIterationGuesses) {
        return call.unknown();
    }
    let items = call.items(0).iter().rev().cloned().collect();
    Ok(match call.seq(0)?.kind() {
        SeqKind::List(element) | SeqKind::Set(element) => Value::list(element.clone(), items),
        SeqKind::Tuple => Value::tuple(items),
    })
}

fn reverse_type(call: &Call) -> Result<Type, FunctionError> {
    Ok(match call[0].ty() {
        Type::Tuple(types) => Type::tuple(types.iter().rev().cloned().collect()),
        Type::Set(element) => Type::List(element),
        list => list,
    })
}

fn slice(call: &Call) -> CallResult {
    Ok(call.seq(0)?.with_items(between_indices(call, call.items(0))?))
}

fn between_indices<T: Clone>(call: &Call, items: &[T]) -> Result<Vec<T>, FunctionError> {
    let (start, end, length) = (call.count(1)?, call.count(2)?, items.len());
    let problem = || invalid(format!("cannot slice from {start} to {end} in a list of {length}"));
    items.get(start..end).map(<[T]>::to_vec).ok_or_else(problem)
}

fn slice_type(call: &Call) -> Result<Type, FunctionError> {
    match (call[0].ty(), call[1].as_number().and(call[2].as_number())) {
        (Type::Tuple(types), Some(_)) => between_indices(call, &types).map(Type::tuple),
        (Type::Tuple(_), None) => Ok(Type::Any),
        (list, _) => Ok(list),
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn elements_are_selected() {
        check(&[
            (r#"element(["a", "b"], 3)"#, r#""b""#),
            (r#"element(["a", "b"], -1)"#, r#""b""#),
            ("element([], 0)", "invalid"),
            (r#"element(["a"], 0.5)"#, "invalid"),
            (r#"element(toset(["a"]), 0)"#, "invalid"),
            (r#"slice(["a", 1, true], 1, 3)"#, "[1, true]"),
            (r#"slice(tolist(["a", "b"]), 2, 2)"#, "tolist([])"),
            (r#"slice(["a"], 1, 0)"#, "invalid"),
            ("one([])", "null"),
            (r#"one(toset(["a"]))"#, r#""a""#),
            (r#"one(["a", "b"])"#, "invalid"),
            (r#"coalescelist([], ["a"], ["b"])"#, r#"["a"]"#),
            ("coalescelist([], [])", "invalid"),
            (r#"coalescelist(null, ["a"])"#, "invalid"),
        ]);
    }

    #[test]
    fn lists_are_rearranged() {
        check(&[
            (r#"concat(["a"], tolist([1]))"#, r#"["a", 1]"#),
            (r#"concat(tolist(["a"]), tolist([1]))"#, r#"tolist(["a", "1"])"#),
            ("concat(tolist([]), tolist([1]))", "tolist([1])"),
            ("concat(tolist([true]), tolist([1]))", "[true, 1]"),
            (r#"concat(toset(["a"]))"#, "invalid"),
            (r#"chunklist(["a", "b", 3], 2)"#, r#"tolist([tolist(["a", "b"]), tolist(["3"])])"#),
            (r#"chunklist(["a", "b"], 0)"#, r#"tolist([tolist(["a", "b"])])"#),
            ("chunklist([], 2)", "tolist([])"),
            (r#"chunklist(["a"], -1)"#, "invalid"),
            (
                r#"flatten([["a", [tolist(["b"])]], toset([2, 1]), null, { a = [1] }])"#,
                r#"["a", "b", 1, 2, null, {a = [1]}]"#,
            ),
            (r#"reverse(["a", 1])"#, r#"[1, "a"]"#),
            (r#"reverse(toset(["a", "b"]))"#, r#"tolist(["b", "a"])"#),
        ]);
    }

    #[test]
    fn ranges_count_either_way() {
        check(&[
            ("range(3)", "tolist([0, 1, 2])"),
            ("range(-2)", "tolist([0, -1])"),
            ("range(1, 2, 0.5)", "tolist([1, 1.5])"),
            ("range(3, 1)", "tolist([3, 2])"),
            ("range(1, 3, -1)", "invalid"),
            ("range(1, 3, 0)", "invalid"),
            ("length(range(1024))", "1024"),
            ("range(1025)", "invalid"),
        ]);
    }

    #[test]
    fn known_elements_survive_unknown_neighbours() {
        check(&[
            (r#"element(["a", id], 0)"#, r#""a""#),
            (r#"element(["a", id], 1)"#, "?string"),
            ("element(ids, 0)", "?string"),
            (r#"element(tolist(["a"]), length(ids))"#, "?string"),
            (r#"element(unknown_like(["a", 1]), 1)"#, "?number"),
            (r#"slice(["a", id], 0, 1)"#, r#"["a"]"#),
            ("slice(ids, 0, 1)", "?list(string)!"),
            (r#"concat(["a"], [id])"#, r#"["a", ?string]"#),
            (r#"concat(["a"], ids)"#, "?any"),
            (r#"concat(tolist(["a"]), ids)"#, "?list(string)!"),
            (r#"chunklist(["a", id], 1)"#, r#"tolist([tolist(["a"]), tolist([?string])])"#),
            ("coalescelist([id], ids)", "[?string]"),
            (r#"coalescelist([], ids, ["a"])"#, "?any"),
            (r#"reverse(["a", id])"#, r#"[?string, "a"]"#),
            (r#"reverse(toset(["a", id]))"#, "?list(string)!"),
            ("reverse(ids)", "?list(string)!"),
            ("one([id])", "?string"),
            (r#"one(toset(["a", id]))"#, "?string"),
            (r#"flatten([["a"], [id], { a = ids }])"#, r#"["a", ?string, {a = ?list(string)}]"#),
            (r#"flatten([["a"], ids])"#, "?any"),
            (r#"flatten(["a", untyped])"#, "?any"),
            (r#"flatten([toset(["a", id])])"#, "?any"),
        ]);
    }

    #[test]
    fn flatten_trusted_an_untyped_unknown_in_old_releases() {
        check_with(
            Quirk::FlattenTrustsUntyped,
            &[
                (r#"flatten([["a"], [untyped]])"#, r#"["a", ?any]"#),
                (r#"flatten([["a"], ids])"#, "?any"),
            ],
        );
    }

    #[test]
    fn marks_move_with_their_elements() {
        check(&[
            (r#"element([from(1, "a"), from(2, id)], 1)"#, "?string@2"),
            (r#"element(from(1, [sensitive("a"), "b"]), from(2, 1))"#, r#""b"@1@2"#),
            (r#"concat([from(1, "a")], [sensitive("b")])"#, r#"["a"@1, sensitive("b")]"#),
            (r#"flatten([from(1, ["a", "b"]), [from(2, "c")]])"#, r#"["a"@1, "b"@1, "c"@2]"#),
            (r#"flatten([sensitive([]), "a"])"#, r#"sensitive(["a"])"#),
            (r#"flatten([from(1, "a"), gap])"#, "gap(?any@1)"),
            (
                r#"coalescelist([from(1, "a"), sensitive("b")])"#,
                r#"sensitive(["a"@1, sensitive("b")])"#,
            ),
            (r#"list(from(1, "a"), 1, id)"#, r#"tolist(["a"@1, "1", ?string])"#),
            ("element(opaque, 3)", "opaque"),
            (r#"flatten([[opaque], "a"])"#, r#"[opaque, "a"]"#),
        ]);
    }
}
