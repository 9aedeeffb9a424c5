//! The facts that were measured from real provider binaries, decoded one type at a time.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use flate2::read::DeflateDecoder;
use serde::Deserialize;
use serde_json::Value as Json;

use super::{Derivation, Effect, Field, Nesting, OnUpdate, Schema, Shape};
use crate::address::Mode;
use crate::semantics::Quirks;
use crate::value::{Digest, Rank, Text, Type, Value, made_up_text};

include!(concat!(env!("OUT_DIR"), "/providers.rs"));
static PACKED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/providers.bin"));

/// Providers whose types barely change between versions.
const EXACT_PREFIXES: [&str; 3] = ["null_", "random_", "tls_"];

pub(super) fn schema(mode: Mode, kind: &str) -> Option<Arc<Schema>> {
    static DECODED: LazyLock<Vec<OnceLock<Option<Arc<Schema>>>>> =
        LazyLock::new(|| vec![OnceLock::new(); RESOURCES.len() + DATA_SOURCES.len()]);
    static TERRAFORM_DATA: LazyLock<Arc<Schema>> = LazyLock::new(|| Arc::new(terraform_data()));

    let (table, offset) = match mode {
        Mode::Managed if kind == "terraform_data" => return Some(TERRAFORM_DATA.clone()),
        Mode::Managed => (RESOURCES, 0),
        Mode::Data => (DATA_SOURCES, RESOURCES.len()),
    };
    let at = table.binary_search_by_key(&kind, |(name, _)| name).ok()?;
    DECODED[offset + at].get_or_init(|| decode(kind, &PACKED[table[at].1.clone()])).clone()
}

fn decode(kind: &str, packed: &[u8]) -> Option<Arc<Schema>> {
    let json = std::io::read_to_string(DeflateDecoder::new(packed)).ok()?;
    let mut fields = serde_json::from_str::<Facts>(&json).ok()?.into_fields();
    let derivation = match kind {
        "null_data_source" => Some(("outputs", Derivation::Copy { of: "inputs".into() })),
        "random_integer" => {
            Some(("result", Derivation::Between { least: "min".into(), most: "max".into() }))
        }
        "template_file" => Some((
            "rendered",
            Derivation::Render { template: "template".into(), variables: "vars".into() },
        )),
        _ => None,
    };
    if let Some((name, derivation)) = derivation {
        fields.get_mut(name)?.derivation = Some(derivation);
    }
    let is_exact = EXACT_PREFIXES.iter().any(|prefix| kind.starts_with(prefix));
    Some(Arc::new(Schema::new(fields, is_exact)))
}

/// Built into Terraform, so there was no provider to measure.
fn terraform_data() -> Schema {
    let output = Field {
        on_update: OnUpdate::After(vec!["input".into()]),
        derivation: Some(Derivation::Copy { of: "input".into() }),
        ..Field::computed(Type::Any)
    };
    let fields = [
        ("id".into(), Field { is_never_null: true, ..Field::computed(Type::String) }),
        ("input".into(), Field::argument(Type::Any, Effect::Update)),
        ("output".into(), output),
        ("triggers_replace".into(), Field::argument(Type::Any, Effect::Replace)),
    ];
    Schema::new(fields.into(), true)
}

/// An attribute or a block.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Facts {
    #[serde(rename = "type")]
    ty: Json,
    nesting: Option<Nesting>,
    attributes: BTreeMap<Text, Facts>,
    blocks: BTreeMap<Text, Facts>,
    computed: bool,
    sensitive: bool,
    write_only: bool,
    default: Option<Value>,
    default_from_provider: bool,
    forces_replacement: Json,
    forces_replacement_if: Option<Text>,
    conditional: Probes,
    depends_on_other_arguments: bool,
    asks_api: bool,
    unknown_on_update: Json,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Probes {
    unknown: Option<bool>,
    up: Option<bool>,
    down: Option<bool>,
    add: Option<bool>,
}

impl Facts {
    fn into_fields(self) -> BTreeMap<Text, Field> {
        let field = |(name, facts): (Text, Facts)| (name.clone(), facts.into_field(&name));
        self.attributes.into_iter().chain(self.blocks).map(field).collect()
    }

    fn into_field(mut self, name: &str) -> Field {
        let ty = json_type(&self.ty);
        let default = match self.default.take() {
            Some(default) => default.convert(&ty, Quirks::NONE).ok(),
            None if self.default_from_provider => {
                Some(Value::String(made_up_text(Rank::default(), Digest::default().and(name))))
            }
            None => None,
        };
        let Probes { unknown, up, down, add } = self.conditional;
        Field {
            is_computed: self.computed,
            is_sensitive: self.sensitive,
            is_never_null: false,
            default,
            on_change: self.effect(&[up, down, add]),
            on_unknown: self.effect(&[unknown]),
            replaces_if: self.forces_replacement_if.take(),
            on_update: match self.unknown_on_update.take() {
                Json::Bool(true) => OnUpdate::Always,
                names => OnUpdate::After(serde_json::from_value(names).unwrap_or_default()),
            },
            derivation: None,
            shape: match self.nesting {
                Some(nesting) => {
                    Shape::Block(nesting, Arc::new(Schema::new(self.into_fields(), false)))
                }
                None => Shape::Attribute(ty),
            },
        }
    }

    /// Where the probes disagree, the effect depends on the values, and is only assumed.
    fn effect(&self, probes: &[Option<bool>]) -> Effect {
        let replaced: Vec<bool> = match probes.iter().flatten().copied().collect::<Vec<_>>() {
            none if none.is_empty() => self.forces_replacement.as_bool().into_iter().collect(),
            some => some,
        };
        let is_unsure =
            self.asks_api || self.depends_on_other_arguments || replaced.contains(&false);
        match replaced.contains(&true) {
            _ if self.write_only => Effect::None,
            false => Effect::Update,
            true if is_unsure => Effect::AssumedReplace,
            true => Effect::Replace,
        }
    }
}

/// Terraform's JSON notation for a type.
pub(super) fn json_type(json: &Json) -> Type {
    match (json.as_str().or(json[0].as_str()), &json[1]) {
        (Some("string"), _) => Type::String,
        (Some("number"), _) => Type::Number,
        (Some("bool"), _) => Type::Bool,
        (Some("list"), element) => Type::list(json_type(element)),
        (Some("set"), element) => Type::set(json_type(element)),
        (Some("map"), element) => Type::map(json_type(element)),
        (Some("object"), Json::Object(attributes)) => {
            Type::object(attributes.iter().map(|(name, ty)| (name.into(), json_type(ty))))
        }
        _ => Type::Any,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_decodes() {
        for (name, range) in RESOURCES.iter().chain(DATA_SOURCES) {
            assert!(decode(name, &PACKED[range.clone()]).is_some(), "{name}");
        }
    }

    #[test]
    fn an_unknown_and_a_new_value_are_different_questions() {
        let volume = schema(Mode::Managed, "aws_ebs_volume").unwrap();
        let effects = |name| volume.field(name).map(|it| (it.on_change, it.on_unknown)).unwrap();
        assert_eq!(effects("availability_zone"), (Effect::Replace, Effect::Replace));
        assert_eq!(effects("region"), (Effect::Replace, Effect::Update));
        assert_eq!(effects("size"), (Effect::Update, Effect::Update));
    }
}
