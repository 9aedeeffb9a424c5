//! The file that holds what one version of a provider answered. `docs/formats.md` describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::format::{FormatVersion, is_default};
use crate::semantics::Version;
use crate::value::{Text, Value};

/// By default a type is left as text until it is needed.
#[derive(Clone, Debug, Deserialize)]
pub struct ProviderFile<T = Box<RawValue>> {
    pub format: FormatVersion,
    /// Its source without the host, such as `hashicorp/aws`.
    pub provider: Text,
    pub version: Version,
    pub resources: BTreeMap<Text, T>,
    pub data_sources: BTreeMap<Text, T>,
}

/// A type, a nested block or an attribute.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Entry {
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub ty: Json,
    #[serde(skip_serializing_if = "is_default")]
    pub nesting: Option<Layout>,
    /// Nested, but written as an attribute, and null when it is left out.
    #[serde(skip_serializing_if = "is_default")]
    pub is_attribute: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub computed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub write_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub default_from_provider: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub forces_replacement: Option<Answer>,
    /// The flag under which it does.
    #[serde(skip_serializing_if = "is_default")]
    pub forces_replacement_if: Option<Text>,
    /// Each answer, where they are not all the same.
    #[serde(skip_serializing_if = "is_default")]
    pub conditional: BTreeMap<Question, bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_other_arguments: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub asks_api: bool,
    /// Some of the values that the provider accepts got another answer than the rest.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_values: bool,
    /// For a type, whether a `moved` block from another type is an error.
    #[serde(skip_serializing_if = "is_default")]
    pub refuses_moves: bool,
    /// It keeps its value when it is taken out of the code.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_removal: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub unknown_on_update: Option<Recomputed>,
    /// For each flag, the further arguments after which it is unknown while the flag is true.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown_on_update_if: BTreeMap<Text, Vec<Text>>,
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: BTreeMap<Text, Entry>,
    #[serde(skip_serializing_if = "is_default")]
    pub blocks: BTreeMap<Text, Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    Single,
    List,
    Set,
    Map,
    /// Single, and never null.
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Unknown,
    #[serde(untagged)]
    Measured(bool),
}

/// A change to an argument that a provider is asked to plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Question {
    /// To a value that is not known until apply.
    Unknown,
    /// To another value: a larger number, or true.
    Up,
    Down,
    /// From nothing to a value, or to one block.
    Add,
    Remove,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Recomputed {
    Always(bool),
    After(Vec<Text>),
}

impl ProviderFile<Entry> {
    /// JSON with a line for each attribute, so that a new version makes a diff that can be read.
    pub fn to_json(&self) -> String {
        let ProviderFile { provider, version, resources, data_sources, .. } = self;
        let (provider, format) = (Json::from(provider.as_str()), u32::from(self.format));
        format!(
            "{{\n  \"format\": {format},\n  \"provider\": {provider},\n  \"version\": \"{version}\",\n  \"resources\": {},\n  \"data_sources\": {}\n}}\n",
            table(resources, 1),
            table(data_sources, 1)
        )
    }
}

fn table(entries: &BTreeMap<Text, Entry>, depth: usize) -> String {
    let margin = "  ".repeat(depth);
    let line = |(name, entry): (&Text, &Entry)| {
        let own = Entry { attributes: BTreeMap::new(), blocks: BTreeMap::new(), ..entry.clone() };
        let own = serde_json::to_string(&own).unwrap_or_default();
        let own =
            own.get(1..own.len().saturating_sub(1)).filter(|it| !it.is_empty()).map(String::from);
        let inner = [("attributes", &entry.attributes), ("blocks", &entry.blocks)];
        let inner = inner
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(key, all)| format!("\"{key}\": {}", table(all, depth + 1)));
        let parts: Vec<String> = own.into_iter().chain(inner).collect();
        format!("\n{margin}  {}: {{{}}}", Json::from(name.as_str()), parts.join(", "))
    };
    format!("{{{}\n{margin}}}", entries.iter().map(line).collect::<Vec<_>>().join(","))
}
