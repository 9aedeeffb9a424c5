//! Facts about how clouds treat resource types, which no provider schema reveals. These types mirror
//! the JSON format that `docs/formats.md` describes.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Normalisation, ValueRules};
use crate::address::Mode;
use crate::format::{FormatVersion, is_default};
use crate::value::{Text, Value};

/// The contents of a facts file.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cloud {
    /// The version of the file format.
    pub format: FormatVersion,
    /// Maps an alias of a type, or of a provider that reaches the same objects, to its main name.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: BTreeMap<Text, Text>,
    /// Facts that several types share.
    #[serde(skip_serializing_if = "is_default")]
    pub families: Vec<Family>,
    /// The facts of each resource type.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: BTreeMap<Text, Arc<TypeFacts>>,
    /// The facts of each data source type.
    #[serde(skip_serializing_if = "is_default")]
    pub data_sources: BTreeMap<Text, Arc<TypeFacts>>,
}

/// What is known of how the cloud treats one type.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeFacts {
    /// Where the facts come from, usually a link.
    #[serde(skip_serializing_if = "is_default")]
    pub source: String,
    /// The single-valued setting that an instance writes, such as a bucket's policy, if other
    /// instances can overwrite it.
    #[serde(skip_serializing_if = "is_default")]
    pub slot: Option<SharedSetting>,
    /// The objects of other types that an instance removes or overwrites.
    #[serde(skip_serializing_if = "is_default")]
    pub owns: Vec<Owned>,
    /// The parents whose deletion also deletes the object.
    #[serde(skip_serializing_if = "is_default")]
    pub dies_with: Vec<Parent>,
    /// The combinations of arguments that no two objects can share.
    #[serde(skip_serializing_if = "is_default")]
    pub unique: Vec<Unique>,
    /// The references to an object that block its deletion.
    #[serde(skip_serializing_if = "is_default")]
    pub in_use_by: Vec<InUse>,
    /// How the cloud rewrites each of these arguments when it stores it.
    #[serde(skip_serializing_if = "is_default")]
    pub normalises: BTreeMap<Text, Normalisation>,
    /// The arguments whose changes the provider ignores after creation.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_changes: Vec<Text>,
    /// The arguments whose change replaces the object, whatever the schema says.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces: Vec<Text>,
    /// The arguments whose change is made in place, whatever the schema says.
    #[serde(skip_serializing_if = "is_default")]
    pub updates: Vec<Text>,
    /// Rules for the arguments whose effect depends on the old and new values, by path.
    #[serde(skip_serializing_if = "is_default")]
    pub replaces_when: BTreeMap<Text, Arc<ValueRules>>,
    /// Templates for the values of computed attributes, such as `/groups/*/disks/${name}`.
    #[serde(skip_serializing_if = "is_default")]
    pub forms: BTreeMap<Text, Text>,
    /// Computed attributes that outlive a replacement while the listed arguments are unchanged.
    #[serde(skip_serializing_if = "is_default")]
    pub survives: BTreeMap<Text, Vec<Text>>,
    /// Like `survives`, for an attribute that is built from the object's name, such as an ARN. A
    /// replacement gets the same value back, but objects that refer to it must still be recreated,
    /// so hindsight treats the value as new. Renaming the object in place changes the value.
    #[serde(skip_serializing_if = "is_default")]
    pub comes_back: BTreeMap<Text, Vec<Text>>,
    /// The computed attributes that the provider fills in while planning.
    #[serde(skip_serializing_if = "is_default")]
    pub known_at_plan: Vec<Text>,
    /// What is lost when the object is destroyed.
    #[serde(skip_serializing_if = "is_default")]
    pub holds: Option<Holding>,
    /// For a type that holds data, what kind of data. A report shows the most serious loss first.
    #[serde(skip_serializing_if = "is_default")]
    pub stores: Stores,
    /// The arguments that schedule the object's renewal, as for a certificate.
    #[serde(skip_serializing_if = "is_default")]
    pub renews: Option<Renewal>,
    /// The values that the cloud returns for attributes that are not configured.
    #[serde(skip_serializing_if = "is_default")]
    pub returns: BTreeMap<Text, Value>,
    /// The region that `returns` is written for. The provider's region is substituted for it.
    #[serde(skip_serializing_if = "is_default")]
    pub region: Option<Text>,
    /// The attributes of a data source whose values change over time. This is unrelated to `moved`
    /// blocks. Each attribute maps to the arguments that must be set for it to change, with a
    /// required prefix: `{"value": {"name": "/aws/service/"}}` says that `value` changes if `name`
    /// starts so.
    #[serde(skip_serializing_if = "is_default")]
    pub moves: BTreeMap<Text, BTreeMap<Text, Text>>,
}

/// Facts that several types share.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    /// Names, or patterns with one `*`.
    pub types: Vec<Text>,
    /// The facts of each of those types.
    pub facts: Arc<TypeFacts>,
}

/// Objects of another type that an instance removes or overwrites in every apply.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Owned {
    /// The owned type.
    #[serde(rename = "type")]
    pub kind: Text,
    /// The owner's argument that must be set, and not ignored, for the rule to apply.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<Text>,
    /// Maps attributes of the owner to the arguments of the owned object that must equal them.
    #[serde(rename = "match")]
    pub matching: BTreeMap<Text, Text>,
    /// Values that the owned object's arguments must have.
    #[serde(default, rename = "where", skip_serializing_if = "is_default")]
    pub having: BTreeMap<Text, Value>,
    /// Maps a collection of the owner to an argument of the owned object. The object is kept if the
    /// collection contains that argument's value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unless_listed: BTreeMap<Text, Text>,
}

/// A parent whose deletion also deletes the child that refers to it. A `*` matches any type, any
/// argument, or any attribute that names an object.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Parent {
    /// The parent's type.
    #[serde(rename = "type")]
    pub kind: Text,
    /// The child's argument that refers to the parent.
    pub argument: Text,
    /// The parent's attribute that the argument equals.
    pub attribute: Text,
    /// The parent's flag that must be true.
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Option<Text>,
}

/// The arguments that schedule a renewal. If the early-renewal window is at least the lifetime, every
/// plan replaces the object.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Renewal {
    /// The argument that gives the lifetime.
    pub lasts: Text,
    /// The argument that gives the early-renewal window.
    pub early: Text,
}

impl TypeFacts {
    /// Whether `argument` identifies the object, by its name or by its location.
    pub fn is_naming(&self, argument: &str) -> bool {
        let name = argument.strip_suffix("_prefix").unwrap_or(argument);
        self.unique.iter().flat_map(|it| it.key.iter().chain(&it.within)).any(|it| it == name)
    }

    /// The standalone resource type for what `argument` declares inline, such as `aws_route` for
    /// the `route` of a route table.
    pub fn standalone_type(&self, argument: &str) -> Option<&Text> {
        self.owns.iter().find(|it| it.when.as_deref() == Some(argument)).map(|it| &it.kind)
    }

    /// These facts, with `earlier` as the fallback for each kind of fact that they omit.
    pub(super) fn over(&self, earlier: &TypeFacts) -> TypeFacts {
        fn either<T: Clone + Default + PartialEq>(later: &T, earlier: &T) -> T {
            if is_default(later) { earlier } else { later }.clone()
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
            // If the later facts give `returns`, the earlier `region` is dropped, since it
            // describes the earlier `returns`.
            region: if self.returns.is_empty() {
                either(&self.region, &earlier.region)
            } else {
                self.region.clone()
            },
            moves: either(&self.moves, &earlier.moves),
        }
    }
}

/// A *slot*: a setting in the cloud that holds one value, such as a bucket's policy. If several
/// instances write it, the last one wins.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SharedSetting {
    /// The arguments that identify the slot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Vec<Text>,
    /// A collection argument, each element of which identifies a separate slot.
    #[serde(default, skip_serializing_if = "is_default")]
    pub each: Option<Text>,
    /// The arguments that are written to the slot.
    pub holds: Vec<Text>,
}

/// Creation fails while another object has the same `key` and `within` arguments.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Unique {
    /// The arguments that name the object.
    pub key: Vec<Text>,
    /// The arguments that give the scope in which the name must be unique.
    #[serde(default, skip_serializing_if = "is_default")]
    pub within: Vec<Text>,
    /// A collection argument, each element of which forms a separate name with the other arguments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub each: Option<Text>,
}

/// Deletion fails while another object refers to this one.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct InUse {
    /// The type of the referring object.
    #[serde(rename = "type")]
    pub kind: Text,
    /// The referring object's argument that holds the reference.
    pub argument: Text,
    /// This object's attribute that the argument equals.
    pub attribute: Text,
}

/// What is lost when an object is destroyed, from least to most serious.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Holding {
    /// A running workload, such as a server.
    Compute,
    /// An address that others rely on.
    Address,
    /// Stored data.
    Data,
}

/// What kind of data is lost with an object, from least to most serious.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stores {
    /// Log records.
    Logs,
    /// The contents of a cache, a queue or a registry of builds, which can often be recreated.
    Copies,
    /// Files, as on a disk or in a bucket.
    #[default]
    Files,
    /// The contents of a database.
    Database,
}

impl Cloud {
    pub(super) fn get(&self, mode: Mode, kind: &str) -> Option<Arc<TypeFacts>> {
        if mode == Mode::Data {
            return self.data_sources.get(kind).cloned();
        }
        self.with_families(kind, self.resources.get(kind).cloned())
    }

    /// The facts `specific` to a type, with those of its families as the fallback.
    pub(super) fn with_families(
        &self,
        kind: &str,
        specific: Option<Arc<TypeFacts>>,
    ) -> Option<Arc<TypeFacts>> {
        let families = self.families.iter().filter_map(|it| it.facts_of(kind));
        families.chain(specific).reduce(|earlier, later| Arc::new(later.over(&earlier)))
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
