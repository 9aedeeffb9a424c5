//! Functions on maps and objects.

use std::collections::BTreeMap;

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::MarkFlow::{Manual, Outer};
use super::signature::{
    ANY, ANYTHING, Function, LIST_OR_TUPLE, MAP_OR_OBJECT, Parameter, ParameterType, ReadCost,
    STRING, STRINGS,
};
use crate::semantics::Quirk;
use crate::value::{Map, MapKind, Refinement, SeqKind, Text, Type, Value};

const LISTS_BY_KEY: Parameter =
    Parameter::of(ParameterType::Map(&ParameterType::List(&ParameterType::String)));

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("keys", &[MAP_OR_OBJECT.or_unknown()], STRINGS, keys).marks(Outer),
    Function::new("lookup", &[MAP_OR_OBJECT.or_opaque(), STRING.parsed()], ANY, lookup)
        .read_cost(ReadCost::Picks)
        .optional(ANYTHING)
        .typed_by(lookup_type)
        .nullable()
        .marks(Outer),
    Function::new("map", &[], ANY, map).variadic(ANYTHING).marks(Manual),
    Function::new("merge", &[], ANY, merge)
        .variadic(MAP_OR_OBJECT.or_null())
        .typed_by(merge_type)
        .marks(Outer),
    Function::new("transpose", &[LISTS_BY_KEY.wholly_known()], LISTS_BY_KEY, transpose),
    Function::new("values", &[MAP_OR_OBJECT], ANY, values).typed_by(values_type).marks(Outer),
    Function::new("zipmap", &[STRINGS.wholly_known(), LIST_OR_TUPLE], ANY, zipmap)
        .typed_by(|call| Ok(call[1].ty().element().cloned().map_or(Type::Any, Type::map)))
        .marks(Outer),
];

/// The map or object in `value`. Fails for an open object, whose keys are not all known.
pub(super) fn map_with_known_keys(value: &Value) -> Result<&Map, FunctionError> {
    let map = value.as_map().filter(|map| !matches!(map.kind(), MapKind::Open(_)));
    map.ok_or_else(|| {
        FunctionError::Unsupported("cannot list the attributes without a schema".into())
    })
}

fn keys(call: &Call) -> CallResult {
    if let Some(unknown) = call[0].as_unknown() {
        let Type::Object(object) = &unknown.ty else { return call.unknown() };
        return Ok(Value::tuple(object.keys.iter().cloned().map(Value::String).collect()));
    }
    let map = map_with_known_keys(&call[0])?;
    let keys = (0..map.keys().len()).map(|at| map.key_as_value(at)).collect();
    Ok(match map.kind() {
        MapKind::Map(_) => Value::list(Type::String, keys),
        _ => Value::tuple(keys),
    })
}

fn lookup(call: &Call) -> CallResult {
    let key = call.text(1);
    if let Value::Opaque(opaque) = call[0].bare() {
        return Ok(opaque.member(key));
    }
    if !call[0].is_wholly_known() && call.quirks.has(Quirk::LookupCollapses) {
        return call.unknown();
    }
    let default = lookup_default(call)?;
    let found = call[0].as_map().and_then(|map| map.member(key));
    found.or(default).ok_or_else(|| invalid(crate::message!("there is no key ", &call[1])))
}

/// The default argument of `lookup`, converted to the map's element type. A default that does not
/// convert is an error even if the key is found.
fn lookup_default(call: &Call) -> Result<Option<Value>, FunctionError> {
    let ty = map_element(&call[0]).unwrap_or(Type::Any);
    let default = call.arguments.get(2).map(|default| default.convert(&ty, call.quirks));
    default.transpose().map_err(|why| invalid(format!("the default does not suit the map: {why}")))
}

fn lookup_type(call: &Call) -> Result<Type, FunctionError> {
    let default = lookup_default(call)?;
    if let Some(element) = map_element(&call[0]) {
        return Ok(element);
    }
    let Some(key) = call[1].as_str() else { return Ok(Type::Any) };
    let found = match call[0].as_unknown().map(|unknown| &unknown.ty) {
        Some(Type::Object(object)) => object.get(key).cloned(),
        _ => call[0].as_map().and_then(|map| map.member(key)).as_ref().map(Value::ty),
    };
    Ok(found.or(default.as_ref().map(Value::ty)).unwrap_or(Type::Any))
}

/// The element type of a known or unknown map. For an object, returns `None` without computing its type.
fn map_element(value: &Value) -> Option<Type> {
    match value.as_map().map(Map::kind) {
        Some(MapKind::Map(element)) => Some(element.clone()),
        Some(_) => None,
        None => value.ty().element().cloned(),
    }
}

/// Terraform 0.15 removed this function. It is here for earlier releases.
fn map(call: &Call) -> CallResult {
    let (pairs, []) = call.arguments.as_chunks() else {
        return Err(invalid("expected an even number of arguments"));
    };
    let values = Value::tuple(pairs.iter().map(|[_, value]| value.clone()).collect());
    let values = values.convert(&Type::list(Type::Any), call.quirks)?;
    let element = values.ty().element().cloned().unwrap_or(Type::Any);
    let collapses = !values.is_wholly_known() && call.quirks.has(Quirk::MapFunctionCollapses);
    if collapses || pairs.iter().any(|[key, _]| key.is_unknown()) {
        return Ok(call.refined(Type::map(element), Refinement::default()));
    }
    let keys = Value::tuple(pairs.iter().map(|[key, _]| key.clone()).collect());
    let keys = keys.convert(&Type::list(Type::String), call.quirks)?;
    let map = zip(MapKind::Map(element), &keys, values.children())?;
    if map.children().len() < pairs.len() {
        return Err(invalid("a key is repeated"));
    }
    Ok(map)
}

fn merge(call: &Call) -> CallResult {
    if !call.arguments.iter().all(Value::is_wholly_known) && call.quirks.has(Quirk::MergeCollapses)
    {
        return Ok(call.refined(Type::Any, Refinement::default()));
    }
    let maps = || call.arguments.iter().filter_map(Value::as_map);
    let open = maps().map(Map::kind).rfind(|kind| matches!(kind, MapKind::Open(_)));
    let kind = match (open, common_map_element(call)) {
        (Some(open), _) => open.clone(),
        (None, Some(element)) => MapKind::Map(element),
        (None, None) => MapKind::Object,
    };
    let entries = maps().flat_map(Map::entries).map(|(key, value)| (key.clone(), value.clone()));
    Ok(Value::from_entries(kind, entries))
}

/// The element type of all arguments, if they are maps of the very same type.
fn common_map_element(call: &Call) -> Option<Type> {
    let mut elements = call.arguments.iter().map(map_element);
    let first = elements.next()??;
    elements.all(|element| element.as_ref() == Some(&first)).then_some(first)
}

fn merge_type(call: &Call) -> Result<Type, FunctionError> {
    if let Some(element) = common_map_element(call) {
        return Ok(Type::map(element));
    }
    let mut attributes = Vec::new();
    for argument in call.arguments {
        match (argument.ty(), argument.as_map()) {
            (Type::Any, _) => return Ok(Type::Any),
            _ if argument.is_null() => {}
            (Type::Object(object), _) => {
                attributes.extend(object.keys.iter().cloned().zip(object.types.iter().cloned()));
            }
            (_, Some(map)) => attributes.extend(map.entries().map(|(k, v)| (k.clone(), v.ty()))),
            (_, None) => return Ok(Type::Any),
        }
    }
    Ok(Type::object(attributes))
}

fn transpose(call: &Call) -> CallResult {
    let mut keys_by_item: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
    for (key, list) in map_with_known_keys(&call[0])?.entries() {
        match list.bare() {
            Value::Opaque(_) => return call.opaque(),
            Value::Null(_) => return Err(invalid("a list is null")),
            _ => {}
        }
        for item in list.children() {
            let item = item.as_text().ok_or_else(|| invalid("an element of a list is null"))?;
            keys_by_item.entry(item.clone()).or_default().push(Value::String(key.clone()));
        }
    }
    let lists =
        keys_by_item.into_iter().map(|(item, keys)| (item, Value::list(Type::String, keys)));
    Ok(Value::map(Type::list(Type::String), lists))
}

fn values(call: &Call) -> CallResult {
    let kind = map_element(&call[0]).map_or(SeqKind::Tuple, SeqKind::List);
    Ok(Value::seq(kind, map_with_known_keys(&call[0])?.values().to_vec()))
}

fn values_type(call: &Call) -> Result<Type, FunctionError> {
    Ok(match call[0].ty() {
        Type::Map(element) => Type::List(element),
        object => Type::tuple(object.parts().to_vec()),
    })
}

fn zipmap(call: &Call) -> CallResult {
    let kind = match call.seq(1)?.kind() {
        SeqKind::List(element) => MapKind::Map(element.clone()),
        _ => MapKind::Object,
    };
    zip(kind, &call[0], call.items(1))
}

/// Builds a map from keys and values. A key cannot carry marks, so its value takes them, and a
/// sensitive key makes the whole map sensitive.
fn zip(kind: MapKind, keys: &Value, values: &[Value]) -> CallResult {
    let (key_count, value_count) = (keys.children().len(), values.len());
    if key_count != value_count {
        return Err(invalid(format!("there are {key_count} keys but {value_count} values")));
    }
    let entry = |(key, value): (&Value, &Value)| {
        let text = key.as_text().ok_or_else(|| invalid("a key is null"))?;
        Ok((text.clone(), value.clone().with_marks_of(key)))
    };
    let entries = keys.children().iter().zip(values).map(entry);
    let map = Value::from_entries(kind, entries.collect::<Result<Vec<_>, FunctionError>>()?);
    Ok(if keys.contents().sensitive { map.sensitive() } else { map })
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn lookup_falls_back_on_its_default() {
        check(&[
            (r#"lookup({ a = 1 }, "a")"#, "1"),
            (r#"lookup({ a = 1 }, "b")"#, "invalid"),
            (r#"lookup({ a = 1 }, "b", null)"#, "null"),
            (r#"lookup({ a = null }, "a", 1)"#, "null"),
            (r#"lookup(tomap({ a = "x" }), "b", 1)"#, r#""1""#),
            (r#"lookup(tomap({ a = "x" }), "a", [])"#, "invalid"),
            (r#"lookup({ a = made_up }, "b")"#, "invalid"),
            ("lookup({ a = 1 }, made_up)", "opaque"),
            (r#"lookup(opaque, "a", 1)"#, "opaque"),
            (r#"lookup(open, "b", 1)"#, "opaque"),
        ]);
    }

    #[test]
    fn maps_stay_maps_and_objects_give_tuples() {
        check(&[
            ("keys({ b = 1, a = 2 })", r#"["a", "b"]"#),
            ("keys(tomap({ a = 1 }))", r#"tolist(["a"])"#),
            (r#"values({ b = 1, a = "x" })"#, r#"["x", 1]"#),
            ("values(tomap({ a = 1 }))", "tolist([1])"),
            ("merge()", "{}"),
            (r#"merge({ a = 1, b = 1 }, null, { b = "x" })"#, r#"{a = 1, b = "x"}"#),
            ("merge(tomap({ a = 1 }), tomap({ b = 2 }))", "tomap({a = 1, b = 2})"),
            (r#"merge(tomap({ a = 1 }), tomap({ b = "x" }))"#, r#"{a = 1, b = "x"}"#),
            ("merge(tomap({ a = 1 }), null)", "{a = 1}"),
            ("merge(open, { b = 1 })", r#"{a = "x", b = 1, ...}"#),
            (r#"zipmap(["a", "b", "a"], [1, "x", 3])"#, r#"{a = 3, b = "x"}"#),
            (r#"zipmap(["a"], tolist([1]))"#, "tomap({a = 1})"),
            (r#"zipmap(["a"], [])"#, "invalid"),
            ("zipmap([null], [1])", "invalid"),
            (
                r#"transpose({ a = ["x", "y"], b = ["x"] })"#,
                r#"tomap({x = tolist(["a", "b"]), y = tolist(["a"])})"#,
            ),
            ("transpose({ a = null })", "invalid"),
            ("transpose({ a = opaque })", "opaque"),
            (r#"map("a", 1, "b", id)"#, r#"tomap({a = "1", b = ?string})"#),
            (r#"map("a", 1, "a", 2)"#, "invalid"),
            (r#"map("a")"#, "invalid"),
        ]);
    }

    #[test]
    fn unknown_values_are_harmless_and_unknown_keys_are_not() {
        check(&[
            (r#"lookup({ a = "x", b = id }, "a", id)"#, r#""x""#),
            (r#"lookup({ a = "x" }, id, "y")"#, "?any"),
            ("lookup(tomap({ a = 1 }), id, 2)", "?number"),
            (r#"lookup(unknown_like({ a = 1 }), "a")"#, "?number"),
            ("keys({ a = id })", r#"["a"]"#),
            ("keys(unknown_like({ a = 1 }))", r#"["a"]"#),
            ("keys(unknown_like(tomap({ a = 1 })))", "?list(string)!"),
            ("values(unknown_like(tomap({ a = 1 })))", "?list(number)!"),
            ("merge({ a = id }, { b = 1 })", "{a = ?string, b = 1}"),
            (
                r#"merge({ a = 1 }, unknown_like({ b = "x" }))"#,
                "?object({a = number, b = string})!",
            ),
            (r#"merge({ a = 1 }, unknown_like(tomap({ b = "x" })))"#, "?any"),
            ("merge({ a = 1 }, untyped)", "?any"),
            (r#"zipmap(["a", "b"], [1, id])"#, "{a = 1, b = ?string}"),
            (r#"zipmap(["a", id], [1, 2])"#, "?any"),
            ("zipmap([id], tolist([1]))", "?map(number)!"),
            (r#"transpose({ a = ["x"], b = [id] })"#, "?map(list(string))!"),
        ]);
    }

    #[test]
    fn lookup_collapsed_in_old_releases() {
        check_with(
            Quirk::LookupCollapses,
            &[
                (r#"lookup({ a = "x", b = id }, "a")"#, "?string"),
                (r#"lookup({ b = id }, "a", 1)"#, "?number"),
                (r#"lookup({ a = "x" }, "a", id)"#, r#""x""#),
            ],
        );
    }

    #[test]
    fn merge_collapsed_in_old_releases() {
        check_with(Quirk::MergeCollapses, &[("merge({ a = id }, { b = 1 })", "?any")]);
    }

    #[test]
    fn map_collapsed_in_old_releases() {
        check_with(
            Quirk::MapFunctionCollapses,
            &[
                (r#"map("a", "x", "b", id)"#, "?map(string)"),
                (r#"list("x", id)"#, r#"tolist(["x", ?string])"#),
            ],
        );
    }

    #[test]
    fn marks_move_with_their_values() {
        check(&[
            (r#"lookup({ a = from(1, id), b = sensitive(2) }, "a")"#, "?string@1"),
            (r#"lookup(sensitive({ a = 1 }), "a")"#, "sensitive(1)"),
            ("merge({ a = from(1, 1) }, { b = sensitive(2) })", "{a = 1@1, b = sensitive(2)}"),
            ("keys({ a = sensitive(1) })", r#"["a"]"#),
            ("keys({ a = from(1, 1), b = { id = from(2, 2) } })", r#"["a"@1, "b"@2]"#),
            (r#"zipmap([from(1, "a"), "b"], [1, from(2, 2)])"#, "{a = 1@1, b = 2@2}"),
            (r#"zipmap([sensitive("a")], [1])"#, "sensitive({a = sensitive(1)})"),
            (r#"transpose({ a = [sensitive("x")] })"#, r#"sensitive(tomap({x = tolist(["a"])}))"#),
        ]);
    }
}
