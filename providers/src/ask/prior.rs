//! Makes up a prior state for an object that was never created, by filling in a plan's unknowns.

use serde_json::Value as Json;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::conform::kind_of;
use crate::protocol::blocks::{absent, map_elements};
use crate::protocol::datum::Datum;

/// How to fill in the values that the cloud would choose. An answer that depends on this choice is
/// not trusted.
#[derive(Clone, Copy, PartialEq)]
pub enum Filling {
    /// Empty strings, zeros and `false`.
    Zeros,
    /// Plausible values in read-only attributes. Arguments still get zeros, since a made-up value in
    /// an argument would hide changes to it.
    Values,
}

/// Some resource types parse their id, so each filling uses a different common format.
const PATH_ID: &str = "/subscriptions/00000000-0000-0000-0000-000000000001/resourceGroups/v1";
const URL_ID: &str = "https://v1.example.com/v1";

/// The state after applying `created`, which is the plan that creates the object.
pub fn state(schema: &Entry, created: &Datum, filling: Filling) -> Datum {
    let mut state = element(schema, created, filling);
    if *created.get("id") == Datum::Unknown
        && schema.attributes.get("id").is_some_and(|it| it.ty == "string")
    {
        let id = if filling == Filling::Zeros { PATH_ID } else { URL_ID };
        state.set(&"id".into(), Datum::String(id.into()));
    }
    state
}

fn element(block: &Entry, planned: &Datum, filling: Filling) -> Datum {
    let mut state = planned.clone();
    for (name, entry) in &block.attributes {
        let is_filled = filling == Filling::Values && !entry.optional && !entry.required;
        state.set(name, fill_unknowns(&entry.ty, planned.get(name), is_filled));
    }
    for (name, inner) in &block.blocks {
        let filled = match planned.get(name) {
            Datum::Unknown => absent(inner),
            all => map_elements(inner, all, |_, it| element(inner, it, filling)),
        };
        state.set(name, filled);
    }
    state
}

fn fill_unknowns(ty: &Json, planned: &Datum, is_filled: bool) -> Datum {
    let within = |ty, it: &Datum| fill_unknowns(ty, it, is_filled);
    match (kind_of(ty), planned) {
        _ if !planned.has_unknown() => planned.clone(),
        ("string", _) => Datum::String(if is_filled { "v1" } else { "" }.into()),
        ("number", _) => Datum::Number(f64::from(is_filled)),
        ("bool", _) => Datum::Bool(is_filled),
        ("list" | "set", Datum::List(items)) => {
            Datum::List(items.iter().map(|it| within(&ty[1], it)).collect())
        }
        ("list" | "set", _) => Datum::List(Vec::new()),
        ("map", Datum::Map(map)) => {
            Datum::Map(map.iter().map(|(key, it)| (key.clone(), within(&ty[1], it))).collect())
        }
        ("map", _) => Datum::Map([].into()),
        ("object", Datum::Map(map)) => Datum::Map(
            map.iter()
                .map(|(key, it)| (Text::clone(key), within(&ty[1][key.as_str()], it)))
                .collect(),
        ),
        _ => Datum::Null,
    }
}
