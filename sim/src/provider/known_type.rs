//! Combines a provider's schema and the cloud's facts for one resource type.

use std::sync::Arc;

use super::choice::newest_built_in_major;
use super::{
    Effect, FallbackVersion, Field, Knowledge, RequiredProvider, Schema, Shape, TypeFacts,
    ValueRules, VersionFit, families,
};
use crate::address::Mode;
use crate::value::{Text, Type};

/// Everything that is known about one resource type, for the provider version in use.
pub struct KnownType {
    /// The provider's schema, with an assumed field for each argument that it lacks.
    pub schema: Arc<Schema>,
    /// Whether the provider's schema is known.
    pub has_schema: bool,
    /// What is known of how the cloud treats the type.
    pub facts: Option<Arc<TypeFacts>>,
    /// The provider version that the schema is from, if the code does not allow that version.
    pub fallback_version: Option<FallbackVersion>,
    /// How well the schema matches the major version in use.
    pub fit: VersionFit,
}

impl Knowledge {
    /// Looks up the type `kind`. `arguments` are the names that the resource's block sets.
    pub(crate) fn of_type<'a>(
        &self,
        mode: Mode,
        kind: &Text,
        wanted: &RequiredProvider,
        arguments: impl Iterator<Item = &'a Text> + Clone,
    ) -> Result<KnownType, String> {
        let (chosen_schema, facts) = (self.choose(mode, kind, wanted)?, self.facts(mode, kind));
        let major = chosen_schema.as_ref().and_then(|it| it.version).map(|it| it.0);

        // Value rules apply from the major version in their `since` up to the newest major version
        // that has built-in facts. A later version may behave differently.
        let rules_apply = |rules: &ValueRules| {
            rules.since.zip(major).is_none_or(|(since, major)| {
                since <= major
                    && newest_built_in_major(kind).is_none_or(|it| major <= it.max(since))
            })
        };
        let known = chosen_schema.as_ref().map(|it| it.schema.clone());
        let schema = complete(known, arguments, facts.as_deref(), &rules_apply);
        Ok(KnownType {
            has_schema: chosen_schema.is_some(),
            facts: facts.map(|it| families::expand_wildcards(it, &schema)),
            fit: chosen_schema.as_ref().map(|it| it.fit).unwrap_or_default(),
            fallback_version: chosen_schema.and_then(|it| it.fallback_version),
            schema,
        })
    }
}

/// The `known` schema with the cloud's facts applied, and with a field for each of `arguments`.
fn complete<'a, 'f>(
    known: Option<Arc<Schema>>,
    arguments: impl Iterator<Item = &'a Text> + Clone,
    facts: Option<&'f TypeFacts>,
    rules_apply: &dyn Fn(&ValueRules) -> bool,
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
            field.value_rules = Some(match rules_apply(rules) {
                true => rules.clone(),
                false => {
                    Arc::new(ValueRules { are_for_other_version: true, ..ValueRules::clone(rules) })
                }
            });
        }
    }
    for (name, effect) in effects {
        if let Some(field) = fields.get_mut(name) {
            (field.on_change, field.on_unknown) = (effect, effect);
            field.replace_assumed(effect);
            if matches!(field.shape, Shape::Attribute(_)) {
                field.value_rules = None;
            }
        }
    }
    let (is_exact, refuses_moves) =
        known.map_or((false, false), |it| (it.is_exact, it.refuses_moves));
    Arc::new(Schema { refuses_moves, ..Schema::new(fields, is_exact) })
}
