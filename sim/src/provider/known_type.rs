//! All that is known of one type, from its provider's schema and from the cloud's facts.

use std::sync::Arc;

use super::choice::newest_built_in_major;
use super::{
    Effect, Field, Fit, Knowledge, Schema, Shape, StandIn, TypeFacts, ValueRules, Wanted, families,
};
use crate::address::Mode;
use crate::value::{Text, Type};

pub struct KnownType {
    /// With a field assumed for each argument that the provider's own lacks.
    pub schema: Arc<Schema>,
    /// Whether the provider's schema is known.
    pub has_schema: bool,
    pub facts: Option<Arc<TypeFacts>>,
    pub stand_in: Option<StandIn>,
    pub fit: Fit,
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
        let (chosen, facts) = (self.choose(mode, kind, wanted)?, self.facts(mode, kind));
        let major = chosen.as_ref().and_then(|it| it.version).map(|it| it.0);

        let hold = |rules: &ValueRules| {
            rules.since.zip(major).is_none_or(|(since, own)| {
                since <= own && newest_built_in_major(kind).is_none_or(|it| own <= it.max(since))
            })
        };
        let known = chosen.as_ref().map(|it| it.schema.clone());
        let schema = complete(known, arguments, facts.as_deref(), &hold);
        Ok(KnownType {
            has_schema: chosen.is_some(),
            facts: facts.map(|it| families::spelt_out(it, &schema)),
            fit: chosen.as_ref().map(|it| it.fit).unwrap_or_default(),
            stand_in: chosen.and_then(|it| it.stand_in),
            schema,
        })
    }
}

/// The schema with what the cloud's facts say, and a field for each of `arguments`.
fn complete<'a, 'f>(
    known: Option<Arc<Schema>>,
    arguments: impl Iterator<Item = &'a Text> + Clone,
    facts: Option<&'f TypeFacts>,
    rules_hold: &dyn Fn(&ValueRules) -> bool,
) -> Arc<Schema> {
    let effects = facts.iter().flat_map(|facts| {
        let with = |names: &'f [Text], effect| names.iter().map(move |name| (name, effect));
        with(&facts.replaces, Effect::Replace).chain(with(&facts.updates, Effect::Update))
    });
    let effects: Vec<_> = effects.collect();
    if let Some(schema) = &known
        && effects.is_empty()
        && facts.is_none_or(|it| it.replaces_when.is_empty())
        && arguments.clone().all(|name| schema.position(name).is_some())
    {
        return schema.clone();
    }
    let mut fields = known.as_ref().map(|schema| schema.to_fields()).unwrap_or_default();
    for name in arguments {
        fields.entry(name.clone()).or_insert_with(|| Field::assumed(name));
    }
    let computed = facts.iter().flat_map(|facts| {
        facts.survives.keys().chain(facts.returns.keys()).chain(facts.forms.keys())
    });
    for name in computed {
        fields.entry(name.clone()).or_insert_with(|| Field::computed(Type::Any));
    }
    fields.entry("id".into()).or_insert_with(|| Field::computed(Type::String));
    for (path, rules) in facts.iter().flat_map(|it| &it.replaces_when) {
        let names = Vec::from_iter(path.split('.'));
        if let Some(field) = fields.get_mut(names[0]).and_then(|it| it.inner_mut(&names[1..])) {
            field.value_rules = Some(match rules_hold(rules) {
                true => rules.clone(),
                false => Arc::new(ValueRules { are_borrowed: true, ..ValueRules::clone(rules) }),
            });
        }
    }
    for (name, effect) in effects {
        if let Some(field) = fields.get_mut(name) {
            (field.on_change, field.on_unknown) = (effect, effect);
            field.settle(effect);
            if matches!(field.shape, Shape::Attribute(_)) {
                field.value_rules = None;
            }
        }
    }
    let (is_exact, refuses_moves) =
        known.map_or((false, false), |it| (it.is_exact, it.refuses_moves));
    Arc::new(Schema { refuses_moves, ..Schema::new(fields, is_exact) })
}
