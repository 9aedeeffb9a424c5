//! What only the cloud knows, as data. `docs/formats.md` describes the format.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Normalisation, ValueRules};
use crate::address::Mode;
use crate::format::{FormatVersion, is_default};
use crate::value::{Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cloud {
    pub format: FormatVersion,
    /// Other names of types, and of providers that reach the same objects.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: BTreeMap<Text, Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub families: Vec<Family>,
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
    pub owns: Vec<Owned>,
    #[serde(skip_serializing_if = "is_default")]
    pub dies_with: Vec<Parent>,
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
    /// By their paths, the arguments for which the provider goes by the values.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces_when: BTreeMap<Text, Arc<ValueRules>>,
    /// Templates of computed attributes.
    #[serde(skip_serializing_if = "is_default")]
    pub forms: BTreeMap<Text, Text>,
    /// Computed attributes that outlive a replacement while the listed arguments are unchanged.
    #[serde(skip_serializing_if = "is_default")]
    pub survives: BTreeMap<Text, Vec<Text>>,
    /// The same for an attribute that names the object, such as an ARN. What holds it must still be
    /// made again, so hindsight takes it to be new. It is also new once the object is renamed in place.
    #[serde(skip_serializing_if = "is_default")]
    pub comes_back: BTreeMap<Text, Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub known_at_plan: Vec<Text>,
    #[serde(skip_serializing_if = "is_default")]
    pub holds: Option<Holding>,
    /// For a type that holds data, what kind. It decides which loss a report leads with.
    #[serde(skip_serializing_if = "is_default")]
    pub stores: Stores,
    #[serde(skip_serializing_if = "is_default")]
    pub renews: Option<Renewal>,
    /// What the cloud gives for attributes that are not configured.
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

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    /// Names, or patterns with one `*`.
    pub types: Vec<Text>,
    pub facts: Arc<TypeFacts>,
}

/// Objects of another type that an instance removes or overwrites in every apply.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Owned {
    #[serde(rename = "type")]
    pub kind: Text,
    /// The owner's argument that must be set, and not ignored.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<Text>,
    /// The owner's attributes, each with the other's argument that must equal it.
    #[serde(rename = "match")]
    pub matching: BTreeMap<Text, Text>,
    /// Values that the other's arguments must have.
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub having: BTreeMap<Text, Value>,
    /// The owner's collections, each with the other's argument that is spared by being in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unless_listed: BTreeMap<Text, Text>,
}

/// An object is gone once one of type `kind`, whose `attribute` is its `argument`, is deleted.
/// A `*` stands for any type, any argument, or any attribute that names an object.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Parent {
    #[serde(rename = "type")]
    pub kind: Text,
    pub argument: Text,
    pub attribute: Text,
    /// The parent's flag that must be true.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<Text>,
}

/// The arguments that say how long an object lasts, and how long before its end it is replaced.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    pub lasts: Text,
    pub early: Text,
}

impl TypeFacts {
    /// Whether `argument` says which object this is, by its name or by where it is.
    pub fn is_naming(&self, argument: &str) -> bool {
        let name = argument.strip_suffix("_prefix").unwrap_or(argument);
        self.unique.iter().flat_map(|it| it.key.iter().chain(&it.within)).any(|it| it == name)
    }

    /// The type that declares by itself what the `argument` of this one declares inline.
    pub fn type_apart(&self, argument: &str) -> Option<&Text> {
        self.owns.iter().find(|it| it.when.as_deref() == Some(argument)).map(|it| &it.kind)
    }

    /// These facts, with `earlier` for each kind that they say nothing of.
    pub(super) fn over(&self, earlier: &TypeFacts) -> TypeFacts {
        fn either<T: Clone + Default + PartialEq>(own: &T, earlier: &T) -> T {
            if is_default(own) { earlier } else { own }.clone()
        }
        TypeFacts {
            source: either(&self.source, &earlier.source),
            slot: either(&self.slot, &earlier.slot),
            owns: either(&self.owns, &earlier.owns),
            dies_with: either(&self.dies_with, &earlier.dies_with),
            renews: either(&self.renews, &earlier.renews),
            unique: either(&self.unique, &earlier.unique),
            in_use_by: either(&self.in_use_by, &earlier.in_use_by),
            normalises: either(&self.normalises, &earlier.normalises),
            ignores_changes: either(&self.ignores_changes, &earlier.ignores_changes),
            replaces: either(&self.replaces, &earlier.replaces),
            updates: either(&self.updates, &earlier.updates),
            replaces_when: either(&self.replaces_when, &earlier.replaces_when),
            forms: either(&self.forms, &earlier.forms),
            survives: either(&self.survives, &earlier.survives),
            comes_back: either(&self.comes_back, &earlier.comes_back),
            known_at_plan: either(&self.known_at_plan, &earlier.known_at_plan),
            holds: either(&self.holds, &earlier.holds),
            stores: either(&self.stores, &earlier.stores),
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
    /// A collection, each element of which makes a name of its own with the rest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub each: Option<Text>,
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

/// What is lost with an object, the worst last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holding {
    Compute,
    Address,
    Data,
}

/// What kind of data is lost with an object, the worst last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stores {
    Logs,
    /// What a cache, a queue or a registry of builds holds, which can often be made again.
    Copies,
    #[default]
    Files,
    Database,
}

impl Cloud {
    pub(super) fn get(&self, mode: Mode, kind: &str) -> Option<Arc<TypeFacts>> {
        if mode == Mode::Data {
            return self.data_sources.get(kind).cloned();
        }
        self.with_families(kind, self.resources.get(kind).cloned())
    }

    /// A type's `own` facts, over those of its families.
    pub(super) fn with_families(
        &self,
        kind: &str,
        own: Option<Arc<TypeFacts>>,
    ) -> Option<Arc<TypeFacts>> {
        let families = self.families.iter().filter_map(|it| it.facts_of(kind));
        families.chain(own).reduce(|earlier, own| Arc::new(own.over(&earlier)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_key_is_named() {
        let error = serde_json::from_str::<Cloud>(r#"{"resources": {"a": {"uniqe": []}}}"#);
        assert!(error.unwrap_err().to_string().contains("unknown field `uniqe`"));
    }
}
