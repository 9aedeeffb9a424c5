//! All that is known of one type, from its provider's schema and from the cloud's facts.

use std::sync::Arc;

use super::{Effect, Field, Knowledge, Schema, StandIn, TypeFacts, Wanted, families};
use crate::address::Mode;
use crate::value::{Text, Type};

pub struct KnownType {
    /// With a field assumed for each argument that the provider's own lacks.
    pub schema: Arc<Schema>,
    /// Whether the provider's schema is known.
    pub has_schema: bool,
    pub facts: Option<Arc<TypeFacts>>,
    pub stand_in: Option<StandIn>,
}

impl Knowledge {
    /// `arguments` are those that a block of this type sets.
    pub(crate) fn of_type<'a>(
        &self,
        mode: Mode,
        kind: &Text,
        wanted: &Wanted,
        arguments: impl Iterator<Item = &'a Text> + Clone,
    ) -> Result<KnownType, String> {
        let (known, stand_in) = self.choose(mode, kind, wanted)?.unzip();
        let (has_schema, facts) = (known.is_some(), self.facts(mode, kind));
        let schema = complete(known, arguments, facts.as_deref());
        let facts = facts.map(|it| families::spelt_out(it, &schema));
        Ok(KnownType { has_schema, schema, facts, stand_in: stand_in.flatten() })
    }
}

/// The schema with what the cloud's facts say, and a field for each of `arguments`.
fn complete<'a, 'f>(
    known: Option<Arc<Schema>>,
    arguments: impl Iterator<Item = &'a Text> + Clone,
    facts: Option<&'f TypeFacts>,
) -> Arc<Schema> {
    let effects = facts.iter().flat_map(|facts| {
        let with = |names: &'f [Text], effect| names.iter().map(move |name| (name, effect));
        with(&facts.replaces, Effect::Replace).chain(with(&facts.updates, Effect::Update))
    });
    let effects: Vec<_> = effects.collect();
    if let Some(schema) = &known
        && effects.is_empty()
        && arguments.clone().all(|name| schema.position(name).is_some())
    {
        return schema.clone();
    }
    let mut fields = known.as_ref().map(|schema| schema.to_fields()).unwrap_or_default();
    for name in arguments {
        fields.entry(name.clone()).or_insert_with(|| Field::assumed(name));
    }
    let computed = facts.iter().flat_map(|facts| facts.survives.keys().chain(facts.returns.keys()));
    for name in computed {
        fields.entry(name.clone()).or_insert_with(|| Field::computed(Type::Any));
    }
    fields.entry("id".into()).or_insert_with(|| Field::computed(Type::String));
    for (name, effect) in effects {
        if let Some(field) = fields.get_mut(name) {
            (field.on_change, field.on_unknown) = (effect, effect);
            field.settle(effect);
        }
    }
    Arc::new(Schema::new(fields, known.is_some_and(|schema| schema.is_exact)))
}
