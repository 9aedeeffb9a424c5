//! The cloud's types, and what each attribute does.

use serde_json::{Value as Json, json};

use super::{PROVIDER, SENSITIVE_ATTRIBUTE};
use crate::protocol::datum::Datum;
use crate::protocol::wire::{
    Attribute6, Block, Capabilities, NamedSchema, NestedBlock, Schema, SchemaReply,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// An argument that changes in place.
    Updates,
    /// An argument that forces replacement.
    Replaces,
    /// It is made up when the object is created.
    Computed,
    /// The same, and it is sensitive.
    Secret,
    /// It is made up anew whenever the object is written.
    Revised,
}

#[derive(Clone, Copy)]
enum Shape {
    String,
    Number,
    Strings,
    Labels,
}

pub struct Field {
    pub name: &'static str,
    pub role: Role,
    shape: Shape,
}

/// As the protocol numbers them.
#[derive(Clone, Copy)]
enum Nesting {
    List = 2,
    Set = 3,
}

pub struct Nested {
    pub name: &'static str,
    pub fields: &'static [Field],
    nesting: Nesting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Server,
    /// Its `public_key` is stored without the comment.
    Key,
    /// A server holds one attachment, and a new one takes the place of the last.
    Attachment,
}

const fn field(name: &'static str, shape: Shape, role: Role) -> Field {
    Field { name, role, shape }
}

const ID: Field = field("id", Shape::String, Role::Computed);
const NAME: Field = field("name", Shape::String, Role::Updates);

const SERVER: &[Field] = &[
    ID,
    NAME,
    field("image", Shape::Number, Role::Replaces),
    field("parents", Shape::Strings, Role::Replaces),
    field("size", Shape::Number, Role::Updates),
    field("peers", Shape::Strings, Role::Updates),
    field("keys", Shape::Strings, Role::Updates),
    field("tags", Shape::Labels, Role::Updates),
    field("revision", Shape::String, Role::Revised),
    field(SENSITIVE_ATTRIBUTE, Shape::String, Role::Secret),
];
const PART: &[Field] =
    &[field("label", Shape::String, Role::Updates), field("serial", Shape::String, Role::Computed)];
const SERVER_BLOCKS: &[Nested] = &[
    Nested { name: "disk", fields: PART, nesting: Nesting::List },
    Nested { name: "rule", fields: PART, nesting: Nesting::Set },
];
const KEY: &[Field] = &[ID, NAME, field("public_key", Shape::String, Role::Replaces)];
const ATTACHMENT: &[Field] = &[
    ID,
    NAME,
    field("server", Shape::String, Role::Replaces),
    field("key", Shape::String, Role::Replaces),
];
/// A data source that gives back what it is given.
const LOOKUP: &[Field] =
    &[field("query", Shape::Strings, Role::Updates), field("ids", Shape::Strings, Role::Computed)];
/// An ephemeral resource.
const SESSION: &[Field] = &[
    field("query", Shape::Strings, Role::Updates),
    field(SENSITIVE_ATTRIBUTE, Shape::String, Role::Secret),
];
const SETTINGS: &[Field] = &[field("endpoints", Shape::Strings, Role::Updates)];

impl Kind {
    const ALL: [Kind; 3] = [Kind::Server, Kind::Key, Kind::Attachment];

    pub fn named(type_name: &str) -> Option<Kind> {
        let name = type_name.strip_prefix(PROVIDER)?.strip_prefix('_')?;
        Kind::ALL.into_iter().find(|it| it.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Server => "server",
            Kind::Key => "key",
            Kind::Attachment => "attachment",
        }
    }

    pub fn fields(self) -> &'static [Field] {
        match self {
            Kind::Server => SERVER,
            Kind::Key => KEY,
            Kind::Attachment => ATTACHMENT,
        }
    }

    pub fn blocks(self) -> &'static [Nested] {
        if self == Kind::Server { SERVER_BLOCKS } else { &[] }
    }

    /// An object on which nothing is set.
    pub fn blank(self) -> Datum {
        let fields = self.fields().iter().map(|it| (it.name.into(), Datum::Null));
        let blocks = self.blocks().iter().map(|it| (it.name.into(), Datum::List(Vec::new())));
        Datum::Map(fields.chain(blocks).collect())
    }
}

impl Field {
    pub fn is_computed(&self) -> bool {
        !matches!(self.role, Role::Updates | Role::Replaces)
    }

    fn attribute(&self) -> Attribute6 {
        let ty: Json = match self.shape {
            Shape::String => "string".into(),
            Shape::Number => "number".into(),
            Shape::Strings => json!(["list", "string"]),
            Shape::Labels => json!(["map", "string"]),
        };
        Attribute6 {
            name: self.name.into(),
            ty: ty.to_string().into(),
            optional: !self.is_computed(),
            computed: self.is_computed(),
            sensitive: self.role == Role::Secret,
            ..Attribute6::default()
        }
    }
}

fn block(fields: &[Field], blocks: &[Nested]) -> Option<Block<Attribute6>> {
    let nested = |it: &Nested| NestedBlock {
        name: it.name.into(),
        block: block(it.fields, &[]),
        nesting: it.nesting as i32,
        least: 0,
    };
    let attributes = fields.iter().map(Field::attribute).collect();
    Some(Block { attributes, blocks: blocks.iter().map(nested).collect() })
}

pub fn all() -> SchemaReply<Attribute6> {
    let named = |name: &str, block| NamedSchema {
        name: format!("{PROVIDER}_{name}"),
        schema: Some(Schema { version: 0, block }),
    };
    SchemaReply {
        provider: Some(Schema { version: 0, block: block(SETTINGS, &[]) }),
        resources: Kind::ALL.map(|it| named(it.name(), block(it.fields(), it.blocks()))).into(),
        data_sources: vec![named("lookup", block(LOOKUP, &[]))],
        ephemerals: vec![named("session", block(SESSION, &[]))],
        capabilities: Some(Capabilities { may_cache_schema: true, takes_moves: false }),
        ..SchemaReply::default()
    }
}
