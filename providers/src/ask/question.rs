//! The messages between the main process and the helper process.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tfchurn_sim::provider::{EditAdvice, InstanceRevision, UpgradeAdvice};
use tfchurn_sim::value::{Text, Value, is_made_up};

use super::binaries::ProviderBinary;
use super::store::hashed;
use crate::protocol::datum::Datum;

#[derive(Deserialize, Serialize)]
pub struct HelperQuestion {
    pub provider: ProviderBinary,
    /// The version that made the object, if the question is about an upgrade.
    pub earlier: Option<ProviderBinary>,
    pub kind: Text,
    pub sides: Sides,
}

/// An instance's arguments `before` and `after` an edit, and its attributes as `stored` in a real
/// state, or null. They are not yet converted to the types of the provider's schema.
#[derive(Deserialize, Serialize)]
pub struct Sides {
    pub before: Datum,
    pub after: Datum,
    pub stored: Datum,
}

/// An answer has only names from the provider's schema and never a value, so it is safe to cache.
#[derive(Clone, Deserialize, Serialize)]
pub enum HelperAnswer {
    Edit(EditAdvice),
    Upgrade(UpgradeAdvice),
}

impl HelperQuestion {
    /// The key under which the answer is cached.
    pub fn key(&self) -> String {
        let binaries =
            [Some(&self.provider), self.earlier.as_ref()].map(|it| it.map(|it| &it.fingerprint));
        hashed(&(binaries, &self.kind, &self.sides))
    }
}

impl Sides {
    /// Converts the values of `edit`. A made-up value, such as an id, that appears only after the edit
    /// is sent as unknown, since the provider could not parse it.
    pub fn of(edit: &InstanceRevision) -> Sides {
        let mut earlier = BTreeSet::new();
        edit.before.any(&mut |it| {
            earlier.extend(text_of(it));
            false
        });
        let after = datum(&edit.after).hiding(&|it| is_made_up(it) && !earlier.contains(it));
        Sides { before: datum(&edit.before), after, stored: datum(&edit.stored) }
    }
}

fn text_of(value: &Value) -> Option<Text> {
    match value.bare() {
        Value::Opaque(opaque) => Some(opaque.to_text()),
        other => other.as_text().cloned(),
    }
}

fn datum(value: &Value) -> Datum {
    match value.bare() {
        Value::Null(_) => Datum::Null,
        Value::Bool(flag) => Datum::Bool(*flag),
        Value::Number(number) => {
            let nearest_float = number.to_string().parse().ok().filter(|it: &f64| it.is_finite());
            nearest_float.map_or(Datum::Unknown, Datum::Number)
        }
        Value::Seq(seq) => Datum::List(seq.items().iter().map(datum).collect()),
        Value::Map(map) => {
            Datum::Map(map.entries().map(|(key, it)| (key.clone(), datum(it))).collect())
        }
        other => text_of(other).map_or(Datum::Unknown, |it| Datum::String(it.into())),
    }
}
