//! The format of the file in which `tfchurn learn` stores the answers of one provider version.
//! `docs/formats.md` describes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

use crate::format::{FormatVersion, is_default};
use crate::semantics::Version;
use crate::value::{Text, Value};

/// The answers of one provider version. By default each type stays as raw JSON until it is needed.
#[derive(Clone, Debug, Deserialize)]
pub struct ProviderFile<T = Box<RawValue>> {
    /// The version of the file format.
    pub format: FormatVersion,
    /// Its source without the host, such as `hashicorp/aws`.
    pub provider: Text,
    /// The provider's version.
    pub version: Version,
    /// The resource types, by name.
    pub resources: BTreeMap<Text, T>,
    /// The data source types, by name.
    pub data_sources: BTreeMap<Text, T>,
}

/// What was learned about a type, a nested block or an attribute.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Entry {
    /// An attribute's type, in Terraform's JSON notation.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub ty: Json,
    /// How a nested block repeats. `None` for a plain attribute.
    #[serde(skip_serializing_if = "is_default")]
    pub nesting: Option<NestingMode>,
    /// Whether it is a nested attribute: it has members like a block, but is written with `=` and
    /// is null when it is left out.
    #[serde(skip_serializing_if = "is_default")]
    pub is_attribute: bool,
    /// Whether the code must set it.
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    /// Whether the code may set it.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    /// Whether the provider may choose its value.
    #[serde(skip_serializing_if = "is_default")]
    pub computed: bool,
    /// Whether its value is hidden in plans.
    #[serde(skip_serializing_if = "is_default")]
    pub sensitive: bool,
    /// Whether its value is never stored, so that a change to it plans nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub write_only: bool,
    /// The value that the provider plans when the code sets none.
    #[serde(skip_serializing_if = "is_default")]
    pub default: Option<Value>,
    /// Whether its default comes from the provider's configuration, as a region does.
    #[serde(skip_serializing_if = "is_default")]
    pub default_from_provider: bool,
    /// Whether a change to it replaces the object.
    #[serde(skip_serializing_if = "is_default")]
    pub forces_replacement: Option<Answer>,
    /// The flag that must be true for a change to replace the object.
    #[serde(skip_serializing_if = "is_default")]
    pub forces_replacement_if: Option<Text>,
    /// Whether each kind of change replaces the object, if the answers are not all the same.
    #[serde(skip_serializing_if = "is_default")]
    pub conditional: BTreeMap<ChangeKind, bool>,
    /// Whether `forces_replacement` depends on the values of other arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_other_arguments: bool,
    /// Whether the provider calls its cloud to plan a change to it.
    #[serde(skip_serializing_if = "is_default")]
    pub asks_api: bool,
    /// Whether a change to it replaces the object for some valid values and not for others.
    #[serde(skip_serializing_if = "is_default")]
    pub depends_on_values: bool,
    /// For a type, whether a `moved` block from another type is an error.
    #[serde(skip_serializing_if = "is_default")]
    pub refuses_moves: bool,
    /// It keeps its value when it is taken out of the code.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_removal: bool,
    /// Which updates in place make it unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown_on_update: Option<Recomputed>,
    /// Maps a boolean argument to further arguments. While the boolean is true, an update of one of
    /// those also makes this attribute unknown.
    #[serde(skip_serializing_if = "is_default")]
    pub unknown_on_update_if: BTreeMap<Text, Vec<Text>>,
    /// The attributes of a type or a block.
    #[serde(skip_serializing_if = "is_default")]
    pub attributes: BTreeMap<Text, Entry>,
    /// The nested blocks of a type or a block.
    #[serde(skip_serializing_if = "is_default")]
    pub blocks: BTreeMap<Text, Entry>,
}

/// The nesting mode of a block, as the plugin protocol has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NestingMode {
    /// At most one block.
    Single,
    /// Any number of blocks, in order.
    List,
    /// Any number of blocks, in no order.
    Set,
    /// Blocks that are keyed by their labels.
    Map,
    /// Single, and never null.
    Group,
}

/// A provider's answer to whether a change forces replacement.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// The provider gave no answer.
    Unknown,
    /// The provider planned the change. True means that it planned a replacement.
    #[serde(untagged)]
    Measured(bool),
}

/// A change to an argument that a provider is asked to plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    /// To a value that is not known until apply.
    Unknown,
    /// To another value: a larger number, or true.
    Up,
    /// To another value: a smaller number, or false.
    Down,
    /// From nothing to a value, or to one block.
    Add,
    /// From a value or a block to nothing.
    Remove,
}

/// Which updates in place make a computed attribute unknown.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Recomputed {
    /// Every update if true, and none if false.
    Always(bool),
    /// An update of one of these arguments.
    After(Vec<Text>),
}

impl ProviderFile<Entry> {
    /// JSON with one line for each attribute, so that the diff between two versions is readable.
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
        let flat = Entry { attributes: BTreeMap::new(), blocks: BTreeMap::new(), ..entry.clone() };
        let json = serde_json::to_string(&flat).unwrap_or_default();
        let members =
            json.get(1..json.len().saturating_sub(1)).filter(|it| !it.is_empty()).map(String::from);
        let inner = [("attributes", &entry.attributes), ("blocks", &entry.blocks)];
        let inner = inner
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(key, all)| format!("\"{key}\": {}", table(all, depth + 1)));
        let parts: Vec<String> = members.into_iter().chain(inner).collect();
        format!("\n{margin}  {}: {{{}}}", Json::from(name.as_str()), parts.join(", "))
    };
    format!("{{{}\n{margin}}}", entries.iter().map(line).collect::<Vec<_>>().join(","))
}
