//! The messages of plugin protocols 5 and 6 that a client needs. For these messages, the two
//! versions differ only in how a schema describes an attribute.

use std::collections::BTreeMap;
use std::fmt::Debug;

use prost::Message;
use tfchurn_sim::provider::learned::{Entry, NestingMode};
use tfchurn_sim::value::Text;

use super::datum::Datum;

#[derive(Clone, PartialEq, Message)]
pub struct SchemaReply<A: Message + Default + Debug> {
    #[prost(message, optional, tag = "1")]
    pub provider: Option<Schema<A>>,
    #[prost(message, repeated, tag = "2")]
    pub resources: Vec<NamedSchema<A>>,
    #[prost(message, repeated, tag = "3")]
    pub data_sources: Vec<NamedSchema<A>>,
    #[prost(message, repeated, tag = "4")]
    pub diagnostics: Vec<Diagnostic>,
    #[prost(message, optional, tag = "5")]
    pub meta: Option<Schema<A>>,
    #[prost(message, optional, tag = "6")]
    pub capabilities: Option<Capabilities>,
    #[prost(message, repeated, tag = "8")]
    pub ephemerals: Vec<NamedSchema<A>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Capabilities {
    #[prost(bool, tag = "2")]
    pub may_cache_schema: bool,
    #[prost(bool, tag = "3")]
    pub takes_moves: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct NamedSchema<A: Message + Default + Debug> {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub schema: Option<Schema<A>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Schema<A: Message + Default + Debug> {
    #[prost(int64, tag = "1")]
    pub version: i64,
    #[prost(message, optional, tag = "2")]
    pub block: Option<Block<A>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Block<A: Message + Default + Debug> {
    #[prost(message, repeated, tag = "2")]
    pub attributes: Vec<A>,
    #[prost(message, repeated, tag = "3")]
    pub blocks: Vec<NestedBlock<A>>,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedBlock<A: Message + Default + Debug> {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub block: Option<Block<A>>,
    #[prost(int32, tag = "3")]
    pub nesting: i32,
    #[prost(int64, tag = "4")]
    pub least: i64,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute5 {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "vec", tag = "2")]
    pub ty: Vec<u8>,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(bool, tag = "5")]
    pub optional: bool,
    #[prost(bool, tag = "6")]
    pub computed: bool,
    #[prost(bool, tag = "7")]
    pub sensitive: bool,
    #[prost(bool, tag = "10")]
    pub write_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct Attribute6 {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(bytes = "vec", tag = "2")]
    pub ty: Vec<u8>,
    #[prost(bool, tag = "4")]
    pub required: bool,
    #[prost(bool, tag = "5")]
    pub optional: bool,
    #[prost(bool, tag = "6")]
    pub computed: bool,
    #[prost(bool, tag = "7")]
    pub sensitive: bool,
    #[prost(message, optional, tag = "10")]
    pub nested: Option<NestedType>,
    #[prost(bool, tag = "11")]
    pub write_only: bool,
}

#[derive(Clone, PartialEq, Message)]
pub struct NestedType {
    #[prost(message, repeated, tag = "1")]
    pub attributes: Vec<Attribute6>,
    #[prost(int32, tag = "3")]
    pub nesting: i32,
}

#[derive(Clone, PartialEq, Message)]
pub struct Packed {
    #[prost(bytes = "vec", tag = "1")]
    pub msgpack: Vec<u8>,
}

/// A request to validate or to configure. `name` is the resource type in the first case, and
/// Terraform's version in the second.
#[derive(Clone, PartialEq, Message)]
pub struct Config {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub config: Option<Packed>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostics {
    #[prost(message, repeated, tag = "1")]
    pub all: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PlanRequest {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(message, optional, tag = "2")]
    pub prior: Option<Packed>,
    #[prost(message, optional, tag = "3")]
    pub proposed: Option<Packed>,
    #[prost(message, optional, tag = "4")]
    pub config: Option<Packed>,
    #[prost(message, optional, tag = "6")]
    pub meta: Option<Packed>,
}

#[derive(Clone, PartialEq, Message)]
pub struct PlanReply {
    #[prost(message, optional, tag = "1")]
    pub planned: Option<Packed>,
    #[prost(message, repeated, tag = "2")]
    pub replacing: Vec<Steps>,
    #[prost(message, repeated, tag = "4")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct StoredState {
    #[prost(bytes = "vec", tag = "1")]
    pub json: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UpgradeRequest {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
    #[prost(message, optional, tag = "3")]
    pub state: Option<StoredState>,
}

#[derive(Clone, PartialEq, Message)]
pub struct MoveRequest {
    #[prost(string, tag = "2")]
    pub from: String,
    #[prost(message, optional, tag = "4")]
    pub state: Option<StoredState>,
    #[prost(string, tag = "5")]
    pub to: String,
}

/// The reply to an upgrade, and to a move.
#[derive(Clone, PartialEq, Message)]
pub struct StateReply {
    #[prost(message, optional, tag = "1")]
    pub state: Option<Packed>,
    #[prost(message, repeated, tag = "2")]
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Diagnostic {
    #[prost(int32, tag = "1")]
    pub severity: i32,
    #[prost(string, tag = "2")]
    pub summary: String,
    #[prost(string, tag = "3")]
    pub detail: String,
    #[prost(message, optional, tag = "4")]
    pub attribute: Option<Steps>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Steps {
    #[prost(message, repeated, tag = "1")]
    pub all: Vec<Step>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Step {
    #[prost(string, optional, tag = "1")]
    pub name: Option<String>,
}

impl Packed {
    pub fn of(value: &Datum) -> Option<Packed> {
        Some(Packed { msgpack: value.pack() })
    }
}

impl Steps {
    /// The attribute names in the path, without element keys.
    pub fn names(&self) -> Vec<Text> {
        self.all.iter().filter_map(|it| it.name.as_ref()).map(Text::new).collect()
    }
}

impl Diagnostic {
    const ERROR: i32 = 1;

    pub fn error(summary: String) -> Diagnostic {
        Diagnostic { severity: Diagnostic::ERROR, summary, ..Diagnostic::default() }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Diagnostic::ERROR
    }
}

/// The parts of a provider's schema that describe the provider itself, and not its types.
#[derive(Default, serde::Deserialize, serde::Serialize)]
pub struct Preamble {
    pub settings: Entry,
    pub meta: Option<Entry>,
    /// Whether the provider works without being asked for its schema first.
    pub may_skip_schema: bool,
    pub takes_moves: bool,
}

#[derive(Default)]
pub struct Schemas {
    pub preamble: Preamble,
    /// The version of the state's layout, for each resource type.
    pub versions: BTreeMap<Text, i64>,
    pub resources: BTreeMap<Text, Entry>,
    pub data_sources: BTreeMap<Text, Entry>,
}

impl<A: Message + Default + Debug + Into<Attribute6>> SchemaReply<A> {
    pub fn into_schemas(self) -> Schemas {
        let entry =
            |schema: Option<Schema<A>>| block(schema.and_then(|it| it.block).unwrap_or_default());
        let all = |named: Vec<NamedSchema<A>>| {
            named.into_iter().map(|it| (it.name.into(), entry(it.schema))).collect()
        };
        let capabilities = self.capabilities.unwrap_or_default();
        Schemas {
            preamble: Preamble {
                settings: entry(self.provider),
                meta: self.meta.map(|it| entry(Some(it))),
                may_skip_schema: capabilities.may_cache_schema,
                takes_moves: capabilities.takes_moves,
            },
            versions: self
                .resources
                .iter()
                .filter_map(|it| Some((Text::new(&it.name), it.schema.as_ref()?.version)))
                .collect(),
            resources: all(self.resources),
            data_sources: all(self.data_sources),
        }
    }
}

impl From<Attribute5> for Attribute6 {
    fn from(
        Attribute5 { name, ty, required, optional, computed, sensitive, write_only }: Attribute5,
    ) -> Attribute6 {
        Attribute6 { name, ty, required, optional, computed, sensitive, write_only, nested: None }
    }
}

fn layout(nesting: i32) -> NestingMode {
    match nesting {
        2 => NestingMode::List,
        3 => NestingMode::Set,
        4 => NestingMode::Map,
        5 => NestingMode::Group,
        _ => NestingMode::Single,
    }
}

fn block<A: Message + Default + Debug + Into<Attribute6>>(message: Block<A>) -> Entry {
    let mut entry = Entry::default();
    for Attribute6 { name, ty, required, optional, computed, sensitive, nested, write_only } in
        message.attributes.into_iter().map(Into::into)
    {
        let flags =
            Entry { required, optional, computed, sensitive, write_only, ..Entry::default() };
        let Some(NestedType { attributes, nesting }) = nested else {
            entry.attributes.insert(
                name.into(),
                Entry { ty: serde_json::from_slice(&ty).unwrap_or_default(), ..flags },
            );
            continue;
        };
        let Entry { attributes, blocks, .. } = block(Block { attributes, blocks: Vec::new() });
        entry.blocks.insert(
            name.into(),
            Entry {
                nesting: Some(layout(nesting)),
                is_attribute: true,
                attributes,
                blocks,
                ..flags
            },
        );
    }
    for NestedBlock { name, block: inner, nesting, least } in message.blocks {
        let inner = block(inner.unwrap_or_default());
        entry.blocks.insert(
            name.into(),
            Entry {
                nesting: Some(layout(nesting)),
                required: least > 0,
                optional: least == 0,
                ..inner
            },
        );
    }
    entry
}
