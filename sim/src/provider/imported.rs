//! Reads schemas from the output of `terraform providers schema -json`. That gives the types and
//! says what is computed. It does not say what forces replacement, so that is assumed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::fields::json_type;
use super::{Field, Nesting, Schema, Shape};
use crate::address::Mode;
use crate::value::Text;

#[derive(Deserialize)]
struct Dump {
    provider_schemas: BTreeMap<String, Provider>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    resource_schemas: BTreeMap<Text, Entry>,
    data_source_schemas: BTreeMap<Text, Entry>,
}

/// A type, an attribute or a nested block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    ty: serde_json::Value,
    computed: bool,
    sensitive: bool,
    nesting_mode: Option<Nesting>,
    block: Block,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<Text, Entry>,
    block_types: BTreeMap<Text, Entry>,
}

pub(super) fn schemas(
    json: &str,
) -> Result<BTreeMap<(Mode, Text), Arc<Schema>>, serde_json::Error> {
    let dump: Dump = serde_json::from_str(json.trim_start_matches('\u{FEFF}'))?;
    let mut schemas = BTreeMap::new();
    for provider in dump.provider_schemas.into_values() {
        let managed = provider.resource_schemas.into_iter().map(|it| (Mode::Managed, it));
        let data = provider.data_source_schemas.into_iter().map(|it| (Mode::Data, it));
        let both = managed.chain(data);
        schemas.extend(both.map(|(mode, (kind, entry))| ((mode, kind), schema(entry.block))));
    }
    Ok(schemas)
}

fn schema(block: Block) -> Arc<Schema> {
    let field = |(name, entry): (Text, Entry)| {
        let shape = match entry.nesting_mode {
            Some(nesting) => Shape::Block(nesting, schema(entry.block)),
            None => Shape::Attribute(json_type(&entry.ty)),
        };
        let (is_computed, is_sensitive) = (entry.computed, entry.sensitive);
        let field = Field { shape, is_computed, is_sensitive, ..Field::assumed(&name) };
        (name, field)
    };
    Arc::new(Schema::new(
        block.attributes.into_iter().chain(block.block_types).map(field).collect(),
        false,
    ))
}
