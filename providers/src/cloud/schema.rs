//! The test cloud's resource types, and how each attribute behaves.

use serde_json::{Value as Json, json};

use super::{PROVIDER, SENSITIVE_ATTRIBUTE};
use crate::protocol::datum::Datum;
use crate::protocol::wire::{
    Attribute6, Block, Capabilities, NamedSchema, NestedBlock, Schema, SchemaReply,
};

#[derive(Clone, Copy, PartialEq)]
pub enum AttributeRole {
    /// An argument that changes in place.
    Updates,
    /// An argument that forces replacement.
    Replaces,
    /// An attribute that is computed when the object is created.
    Computed,
    /// Like `Computed`, and sensitive.
    Secret,
    /// An attribute that is computed again whenever the object is written.
    RecomputedOnWrite,
}

#[derive(Clone, Copy)]
enum AttributeType {
    String,
    Number,
    Strings,
    Labels,
}

pub struct CloudAttribute {
    pub name: &'static str,
    pub role: AttributeRole,
    shape: AttributeType,
}

/// The values are those of the plugin protocol.
#[derive(Clone, Copy)]
enum BlockNesting {
    List = 2,
    Set = 3,
}

pub struct NestedBlockType {
    pub name: &'static str,
    pub fields: &'static [CloudAttribute],
    nesting: BlockNesting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CloudType {
    Server,
    /// Its `public_key` is stored without the comment.
    Key,
    /// A server has at most one attachment, and a new one displaces the previous one.
    Attachment,
}

const fn field(name: &'static str, shape: AttributeType, role: AttributeRole) -> CloudAttribute {
    CloudAttribute { name, role, shape }
}

const ID: CloudAttribute = field("id", AttributeType::String, AttributeRole::Computed);
const NAME: CloudAttribute = field("name", AttributeType::String, AttributeRole::Updates);

const SERVER: &[CloudAttribute] = &[
    ID,
    NAME,
    field("image", AttributeType::Number, AttributeRole::Replaces),
    field("parents", AttributeType::Strings, AttributeRole::Replaces),
    field("size", AttributeType::Number, AttributeRole::Updates),
    field("peers", AttributeType::Strings, AttributeRole::Updates),
    field("keys", AttributeType::Strings, AttributeRole::Updates),
    field("tags", AttributeType::Labels, AttributeRole::Updates),
    field("revision", AttributeType::String, AttributeRole::RecomputedOnWrite),
    field(SENSITIVE_ATTRIBUTE, AttributeType::String, AttributeRole::Secret),
];
const NESTED_BLOCK_FIELDS: &[CloudAttribute] = &[
    field("label", AttributeType::String, AttributeRole::Updates),
    field("serial", AttributeType::String, AttributeRole::Computed),
];
const SERVER_BLOCKS: &[NestedBlockType] = &[
    NestedBlockType { name: "disk", fields: NESTED_BLOCK_FIELDS, nesting: BlockNesting::List },
    NestedBlockType { name: "rule", fields: NESTED_BLOCK_FIELDS, nesting: BlockNesting::Set },
];
const KEY: &[CloudAttribute] =
    &[ID, NAME, field("public_key", AttributeType::String, AttributeRole::Replaces)];
const ATTACHMENT: &[CloudAttribute] = &[
    ID,
    NAME,
    field("server", AttributeType::String, AttributeRole::Replaces),
    field("key", AttributeType::String, AttributeRole::Replaces),
];
/// A data source that returns its `query` as its `ids`.
const LOOKUP: &[CloudAttribute] = &[
    field("query", AttributeType::Strings, AttributeRole::Updates),
    field("ids", AttributeType::Strings, AttributeRole::Computed),
];
/// An ephemeral resource.
const SESSION: &[CloudAttribute] = &[
    field("query", AttributeType::Strings, AttributeRole::Updates),
    field(SENSITIVE_ATTRIBUTE, AttributeType::String, AttributeRole::Secret),
];
const SETTINGS: &[CloudAttribute] =
    &[field("endpoints", AttributeType::Strings, AttributeRole::Updates)];

impl CloudType {
    const ALL: [CloudType; 3] = [CloudType::Server, CloudType::Key, CloudType::Attachment];

    pub fn named(type_name: &str) -> Option<CloudType> {
        let name = type_name.strip_prefix(PROVIDER)?.strip_prefix('_')?;
        CloudType::ALL.into_iter().find(|it| it.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            CloudType::Server => "server",
            CloudType::Key => "key",
            CloudType::Attachment => "attachment",
        }
    }

    pub fn fields(self) -> &'static [CloudAttribute] {
        match self {
            CloudType::Server => SERVER,
            CloudType::Key => KEY,
            CloudType::Attachment => ATTACHMENT,
        }
    }

    pub fn blocks(self) -> &'static [NestedBlockType] {
        if self == CloudType::Server { SERVER_BLOCKS } else { &[] }
    }

    /// An object on which nothing is set.
    pub fn blank(self) -> Datum {
        let fields = self.fields().iter().map(|it| (it.name.into(), Datum::Null));
        let blocks = self.blocks().iter().map(|it| (it.name.into(), Datum::List(Vec::new())));
        Datum::Map(fields.chain(blocks).collect())
    }
}

impl CloudAttribute {
    pub fn is_computed(&self) -> bool {
        !matches!(self.role, AttributeRole::Updates | AttributeRole::Replaces)
    }

    fn attribute(&self) -> Attribute6 {
        let ty: Json = match self.shape {
            AttributeType::String => "string".into(),
            AttributeType::Number => "number".into(),
            AttributeType::Strings => json!(["list", "string"]),
            AttributeType::Labels => json!(["map", "string"]),
        };
        Attribute6 {
            name: self.name.into(),
            ty: ty.to_string().into(),
            optional: !self.is_computed(),
            computed: self.is_computed(),
            sensitive: self.role == AttributeRole::Secret,
            ..Attribute6::default()
        }
    }
}

fn block(fields: &[CloudAttribute], blocks: &[NestedBlockType]) -> Option<Block<Attribute6>> {
    let nested = |it: &NestedBlockType| NestedBlock {
        name: it.name.into(),
        block: block(it.fields, &[]),
        nesting: it.nesting as i32,
        least: 0,
    };
    let attributes = fields.iter().map(CloudAttribute::attribute).collect();
    Some(Block { attributes, blocks: blocks.iter().map(nested).collect() })
}

pub fn all() -> SchemaReply<Attribute6> {
    let named = |name: &str, block| NamedSchema {
        name: format!("{PROVIDER}_{name}"),
        schema: Some(Schema { version: 0, block }),
    };
    SchemaReply {
        provider: Some(Schema { version: 0, block: block(SETTINGS, &[]) }),
        resources: CloudType::ALL
            .map(|it| named(it.name(), block(it.fields(), it.blocks())))
            .into(),
        data_sources: vec![named("lookup", block(LOOKUP, &[]))],
        ephemerals: vec![named("session", block(SESSION, &[]))],
        capabilities: Some(Capabilities { may_cache_schema: true, takes_moves: false }),
        ..SchemaReply::default()
    }
}
