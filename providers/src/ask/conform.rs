//! Converts arguments to the types of a provider's schema, as Terraform does before it sends them.

use serde_json::{Value as Json, json};
use tfchurn_sim::provider::learned::{Entry, NestingMode};
use tfchurn_sim::value::{Text, is_made_up, with_short_ids};

use crate::protocol::blocks::{absent, map_elements};
use crate::protocol::datum::Datum;

/// Converts a configuration. Arguments that the schema lacks are dropped, and read-only and
/// write-only attributes are null.
pub fn config(block: &Entry, given: &Datum) -> Datum {
    element(block, given, &|it| (it.required || it.optional) && !it.write_only)
}

/// Converts a state. Unlike `config`, this keeps the read-only attributes.
pub fn state(block: &Entry, given: &Datum) -> Datum {
    element(block, given, &|it| !it.write_only)
}

fn element(block: &Entry, given: &Datum, is_kept: &dyn Fn(&Entry) -> bool) -> Datum {
    let attributes = block.attributes.iter().map(|(name, entry)| {
        (
            name.clone(),
            if is_kept(entry) { convert(&entry.ty, given.get(name)) } else { Datum::Null },
        )
    });
    let blocks = block.blocks.iter().map(|(name, inner)| {
        let is_single = matches!(inner.nesting, Some(NestingMode::Single | NestingMode::Group));
        let all = match given.get(name) {
            _ if !is_kept(inner) => absent(inner),
            Datum::Unknown => Datum::Unknown,
            Datum::List(items) if is_single => items.first().cloned().unwrap_or(absent(inner)),
            one @ Datum::Map(_) if !is_single && inner.nesting != Some(NestingMode::Map) => {
                Datum::List(vec![one.clone()])
            }
            all @ (Datum::List(_) | Datum::Map(_)) => all.clone(),
            _ => absent(inner),
        };
        (name.clone(), map_elements(inner, &all, |_, it| element(inner, it, is_kept)))
    });
    Datum::Map(attributes.chain(blocks).collect())
}

pub fn kind_of(ty: &Json) -> &str {
    ty.as_str().or(ty[0].as_str()).unwrap_or_default()
}

/// Converts `given` to `ty`. A made-up value may have any shape, so a mismatch is no error: text
/// that is no number becomes 1, and a lone value becomes a list or a map of one element.
fn convert(ty: &Json, given: &Datum) -> Datum {
    let member = |(name, ty): (&String, &Json)| (Text::new(name), convert(ty, given.get(name)));
    match (kind_of(ty), given) {
        (_, Datum::Null | Datum::Unknown) => given.clone(),
        ("string", Datum::String(text)) => Datum::String(with_short_ids(text)),
        ("string", Datum::Bool(_) | Datum::Number(_)) => Datum::String(given.to_json().to_string()),
        ("number", Datum::Number(_)) | ("bool", Datum::Bool(_)) => given.clone(),
        ("number", Datum::String(text)) => Datum::Number(text.parse().unwrap_or(1.0)),
        ("bool", Datum::String(text)) => Datum::Bool(matches!(&**text, "true" | "1")),
        ("list" | "set", Datum::List(items)) => {
            let mut all = Vec::new();
            for item in items.iter().map(|it| convert(&ty[1], it)) {
                let is_repeat = ty[0] == "set" && !item.has_unknown() && all.contains(&item);
                all.extend((!is_repeat).then_some(item));
            }
            Datum::List(all)
        }
        ("list" | "set", _) => Datum::List(vec![convert(&ty[1], given)]),
        ("tuple", Datum::List(items)) => {
            Datum::List(items.iter().enumerate().map(|(at, it)| convert(&ty[1][at], it)).collect())
        }
        ("map", Datum::Map(map)) => Datum::Map(
            map.iter().map(|(key, it)| (with_short_ids(key).into(), convert(&ty[1], it))).collect(),
        ),
        ("map" | "object", Datum::List(items)) if items.len() == 1 => convert(ty, &items[0]),
        ("map", Datum::String(text)) if is_made_up(text) => {
            Datum::Map([("k".into(), convert(&ty[1], given))].into())
        }
        ("object", _) => Datum::Map(ty[1].as_object().into_iter().flatten().map(member).collect()),
        ("dynamic", _) => {
            let actual = type_of(given);
            Datum::List(vec![Datum::Bytes(actual.to_string().into()), convert(&actual, given)])
        }
        _ => Datum::Unknown,
    }
}

fn type_of(value: &Datum) -> Json {
    match value {
        Datum::Bool(_) => json!("bool"),
        Datum::Number(_) => json!("number"),
        Datum::List(items) => json!(["tuple", Json::from_iter(items.iter().map(type_of))]),
        Datum::Map(map) => json!([
            "object",
            Json::from_iter(map.iter().map(|(key, it)| (key.as_str(), type_of(it))))
        ]),
        _ => json!("string"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_take_the_types_and_the_nesting_of_the_schema() {
        let schema = json!({
            "attributes": {
                "arn": { "type": "string", "computed": true },
                "port": { "type": "string", "optional": true },
                "size": { "type": "number", "optional": true },
                "zones": { "type": ["set", "string"], "optional": true },
            },
            "blocks": {
                "disk": { "nesting": "list", "optional": true, "attributes": { "on": { "type": "bool", "optional": true } } },
                "timeouts": { "nesting": "single", "optional": true, "attributes": { "create": { "type": "string", "optional": true } } },
            },
        });
        let given = json!({ "arn": "a", "port": 80, "size": "5", "zones": ["a", "a"], "gone": 1, "timeouts": [{}] });
        let sent = config(&serde_json::from_value(schema).unwrap(), &Datum::from_json(&given));
        let wanted = json!({ "arn": null, "port": "80", "size": 5, "zones": ["a"], "disk": [], "timeouts": { "create": null } });
        assert_eq!(sent.to_json(), wanted);
    }
}
