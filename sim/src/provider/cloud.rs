//! What only the cloud knows, as data. `docs/formats.md` describes the format.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use crate::address::Mode;
use crate::format::{FormatVersion, is_default};
use crate::value::{Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cloud {
    pub format: FormatVersion,
    #[serde(skip_serializing_if = "is_default")]
    pub resources: BTreeMap<Text, Arc<TypeFacts>>,
    #[serde(skip_serializing_if = "is_default")]
    pub data_sources: BTreeMap<Text, Arc<TypeFacts>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeFacts {
    #[serde(skip_serializing_if = "is_default")]
    pub source: String,
    #[serde(skip_serializing_if = "is_default")]
    pub slot: Option<Slot>,
    #[serde(skip_serializing_if = "is_default")]
    pub unique: Vec<Unique>,
    #[serde(skip_serializing_if = "is_default")]
    pub in_use_by: Vec<InUse>,
    #[serde(skip_serializing_if = "is_default")]
    pub normalises: BTreeMap<Text, Normalisation>,
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_changes: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub updates: Vec<Text>,
    /// Computed attributes that outlive a replacement while the listed arguments are unchanged.
    #[serde(skip_serializing_if = "is_default")]
    pub survives: BTreeMap<Text, Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub known_at_plan: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub holds: Option<Holding>,
    #[serde(skip_serializing_if = "is_default")]
    pub renews: Option<Renewal>,
    /// What a data source gives for attributes that are not configured.
    #[serde(skip_serializing_if = "is_default")]
    pub returns: BTreeMap<Text, Value>,
    /// The region that `returns` is written for. The provider's own takes its place.
    #[serde(skip_serializing_if = "is_default")]
    pub region: Option<Text>,
    /// A data source's attributes that change by themselves, each with the arguments that must be
    /// set for that, and what their values must start with.
    #[serde(skip_serializing_if = "is_default")]
    pub moves: BTreeMap<Text, BTreeMap<Text, Text>>,
}

/// The arguments that say how long an object lasts, and how long before its end it is replaced.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    pub lasts: Text,
    pub early: Text,
}

impl TypeFacts {
    /// These facts, with `earlier` for each kind that they say nothing of.
    pub(super) fn over(&self, earlier: &TypeFacts) -> TypeFacts {
        fn either<T: Clone + Default + PartialEq>(own: &T, earlier: &T) -> T {
            if is_default(own) { earlier } else { own }.clone()
        }
        TypeFacts {
            source: either(&self.source, &earlier.source),
            slot: either(&self.slot, &earlier.slot),
            renews: either(&self.renews, &earlier.renews),
            unique: either(&self.unique, &earlier.unique),
            in_use_by: either(&self.in_use_by, &earlier.in_use_by),
            normalises: either(&self.normalises, &earlier.normalises),
            ignores_changes: either(&self.ignores_changes, &earlier.ignores_changes),
            replaces: either(&self.replaces, &earlier.replaces),
            updates: either(&self.updates, &earlier.updates),
            survives: either(&self.survives, &earlier.survives),
            known_at_plan: either(&self.known_at_plan, &earlier.known_at_plan),
            holds: either(&self.holds, &earlier.holds),
            returns: either(&self.returns, &earlier.returns),
            // Someone who says what is returned means just that.
            region: if self.returns.is_empty() {
                either(&self.region, &earlier.region)
            } else {
                self.region.clone()
            },
            moves: either(&self.moves, &earlier.moves),
        }
    }
}

/// A place that holds one value, so that the last writer wins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Vec<Text>,
    /// An argument that names one slot with each of its elements.
    #[serde(default, skip_serializing_if = "is_default")]
    pub each: Option<Text>,
    pub holds: Vec<Text>,
}

/// Creation fails while another object has the same `key` and `within` arguments.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Unique {
    pub key: Vec<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub within: Vec<Text>,
}

/// Deletion fails while the `argument` of an object of type `kind` holds this one's `attribute`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct InUse {
    #[serde(rename = "type")]
    pub kind: Text,
    pub argument: Text,
    pub attribute: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalisation {
    LowerCase,
    Trim,
    WithoutKeyComment,
    WithoutTrailingDot,
    /// Stored as given, or the provider no longer minds. It overrides an earlier fact.
    Unchanged,
}

impl Normalisation {
    pub(crate) fn apply(self, value: &Value) -> Value {
        let Some(text) = value.as_str() else { return value.map_children(|it| self.apply(it)) };
        let stored = match self {
            Normalisation::LowerCase => text.to_lowercase(),
            Normalisation::Unchanged => text.into(),
            Normalisation::Trim => text.trim().into(),
            Normalisation::WithoutKeyComment => {
                text.split_whitespace().take(2).collect::<Vec<_>>().join(" ")
            }
            Normalisation::WithoutTrailingDot => text.trim_end_matches('.').into(),
        };
        Value::string(&stored).with_marks_of(value)
    }
}

/// What is lost with an object, the worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holding {
    Compute,
    Address,
    Data,
}

impl Cloud {
    pub fn built_in() -> &'static Cloud {
        #[expect(clippy::expect_used, reason = "the file is ours, and a test reads it")]
        static BUILT_IN: LazyLock<Cloud> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../data/cloud.json")).expect("valid facts")
        });
        &BUILT_IN
    }

    pub(super) fn get(&self, mode: Mode, kind: &str) -> Option<Arc<TypeFacts>> {
        if mode == Mode::Data { &self.data_sources } else { &self.resources }.get(kind).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::super::measured;
    use super::*;

    #[test]
    fn every_built_in_fact_has_a_source_and_names_real_fields() {
        let cloud = Cloud::built_in();
        assert!(cloud.resources.len() >= 100);
        for (kind, facts) in &cloud.resources {
            assert!(facts.source.starts_with("https://"), "{kind}");
            let Some(schema) = measured::schema(Mode::Managed, kind) else { continue };
            let slots =
                facts.slot.iter().flat_map(|it| it.key.iter().chain(&it.each).chain(&it.holds));
            let names = facts.unique.iter().flat_map(|it| it.key.iter().chain(&it.within));
            let survivors =
                facts.survives.iter().flat_map(|(name, with)| with.iter().chain([name]));
            for name in slots.chain(names).chain(survivors).chain(&facts.known_at_plan) {
                assert!(schema.field(name).is_some(), "{kind}.{name}");
            }
            for user in &facts.in_use_by {
                let holder = measured::schema(Mode::Managed, &user.kind).unwrap();
                assert!(holder.field(&user.argument).and(schema.field(&user.attribute)).is_some());
            }
        }
    }

    #[test]
    fn a_misspelt_key_is_named() {
        let error = serde_json::from_str::<Cloud>(r#"{"resources": {"a": {"uniqe": []}}}"#);
        assert!(error.unwrap_err().to_string().contains("unknown field `uniqe`"));
    }
}
