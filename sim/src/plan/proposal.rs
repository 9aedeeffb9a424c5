//! A provider's view of one instance: how its arguments differ from the state, and what its
//! attributes are after a change.

use super::advice::{self, ChangedArgument};
use super::{Cause, Uncertainty, ignore};
use crate::assumptions::Filler;
use crate::config::{Config, Resource};
use crate::functions::Host;
use crate::provider::{
    Derivation, Differ, Effect, Field, InstanceRevision, OnUpdate, Renewal, Shape, Siblings,
    VersionFit, fill_form, sets_new_argument,
};
use crate::semantics::{Quirk, Semantics};
use crate::state::Instance;
use crate::value::{Digest, MapKind, Text, Type, Value};

/// The comparison of one instance's configured arguments with its stored attributes.
pub(super) struct Proposal<'a> {
    resource: &'a Resource,
    old: Option<&'a Instance>,
    /// The configured value of each field of the schema.
    wanted: Vec<Value>,
    /// `wanted` with the ignored changes undone. `None` if no change is ignored.
    wanted_after_ignores: Option<Vec<Value>>,
    /// The arguments that change.
    pub causes: Vec<Cause>,
    /// The arguments whose changes are wholly or partly ignored.
    pub ignored: Vec<Text>,
}

/// Whether an argument has the same value, sensitivity and collection kinds as when last applied.
pub(super) fn is_as_written(now: &Value, then: &Value) -> bool {
    now.is_wholly_known()
        && now == then
        && now.contents().sensitive == then.contents().sensitive
        && now.has_kinds_of(then)
}

impl<'a> Proposal<'a> {
    pub fn new(
        resource: &'a Resource,
        arguments: &Value,
        old: Option<&'a Instance>,
        semantics: Semantics,
    ) -> Proposal<'a> {
        let mut given = resource.arguments.iter().zip(arguments.children()).peekable();
        let conform = |(at, field): (usize, &Field)| {
            let value = given.next_if(|(argument, _)| argument.field == at).map(|(_, value)| value);
            field.conform(value.unwrap_or(&Value::NULL), semantics.quirks)
        };
        let wanted = resource.schema.fields.iter().enumerate().map(conform).collect();
        let mut proposal = Proposal {
            resource,
            old,
            wanted,
            wanted_after_ignores: None,
            causes: Vec::new(),
            ignored: Vec::new(),
        };
        if old.is_some() {
            proposal.compare(arguments, semantics);
            proposal.causes.extend(proposal.renewal());
        }
        proposal
    }

    /// Compares each field with the state, and fills in `causes`, `ignored` and `wanted_after_ignores`.
    fn compare(&mut self, arguments: &Value, semantics: Semantics) {
        let written = self.old.map_or(&Value::NULL, |old| &old.arguments);
        let is_normalised = |name| {
            self.resource.facts.as_ref().is_some_and(|facts| facts.normalises.contains_key(name))
        };
        let schema = &self.resource.schema;
        let (mut causes, mut ignored, mut with_ignored_undone) = (Vec::new(), Vec::new(), None);
        let old = |name: &str| schema.position(name).map_or(&Value::NULL, |at| self.stored(at));
        let differ = Differ {
            siblings: Siblings { old: &old, new: &|name| self.wanted_for(name) },
            is_reversed: false,
            is_in_whole_block: false,
            may_normalise: false,
            distinguishes_null_from_empty: schema.is_exact
                && semantics.distinguishes_null_from_empty(),
            is_from_real_state: written.is_null(),
        };
        for (at, (name, field)) in schema.entries().enumerate() {
            let (stored, wanted) = (self.stored(at), &self.wanted[at]);
            let (then, now) = (written.get(name), arguments.get(name));
            let is_same = now.zip(then).map_or(now == then, |(now, then)| is_as_written(now, then));
            // Skip an argument that the code does not set, if the state is a real one. The cloud
            // may have given it a value that our facts cannot predict, and that is not a change.
            let is_set_by_cloud =
                differ.is_from_real_state && !schema.is_exact && now.is_none_or(Value::is_null);
            if is_set_by_cloud || (is_same && !is_normalised(name) && !differ.is_from_real_state) {
                continue;
            }
            let differ =
                Differ { may_normalise: !schema.is_exact && !is_normalised(name), ..differ };
            let mut effect = differ.effect(field, stored, wanted);
            if effect != Effect::None
                && let Some(kept) = ignore::undo(self.resource, name, stored, wanted, semantics)
            {
                effect = differ.effect(field, stored, &kept);
                ignored.push(name.clone());
                with_ignored_undone.get_or_insert_with(|| self.wanted.clone())[at] = kept;
            }
            if effect != Effect::None {
                let effect = if field.replaces_if.as_ref().is_some_and(|flag| self.is_on(flag)) {
                    Effect::Replace
                } else {
                    effect
                };
                // If an upgrade of the provider added this argument, the state lacks it. A real
                // plan's refresh may fill it in, so the replacement is uncertain.
                let is_new = |old: &Instance| sets_new_argument(name, field, &old.value, wanted);
                let (effect, uncertainty) = match effect.replaces() && self.old.is_some_and(is_new)
                {
                    true => (Effect::AssumedReplace, Some(Uncertainty::NewArgument)),
                    false => (effect, self.uncertainty(name, field, effect)),
                };
                causes.push(Cause { argument: name.clone(), effect, uncertainty });
            }
        }
        (self.causes, self.ignored, self.wanted_after_ignores) =
            (causes, ignored, with_ignored_undone);
    }

    fn wanted_for(&self, name: &str) -> &Value {
        self.resource.schema.position(name).map_or(&Value::NULL, |at| &self.wanted[at])
    }

    /// Returns why a real plan may give the change to `name` another effect, if there is a doubt.
    fn uncertainty(&self, name: &Text, field: &Field, effect: Effect) -> Option<Uncertainty> {
        let is_effect_in_facts = || {
            let facts = self.resource.facts.as_ref();
            facts.is_some_and(|it| it.replaces.contains(name) || it.updates.contains(name))
                || (effect == Effect::Update && Field::assumed(name).on_change == effect)
        };
        match effect {
            Effect::MayReplace | Effect::AssumedReplace => {
                let is_known = field.depends_on_values() || field.on_change == Effect::Replace;
                Some(if is_known { Uncertainty::ByValues } else { Uncertainty::NoFacts })
            }
            _ => {
                let other = self.resource.fallback_version.as_ref().filter(|_| {
                    self.resource.fit != VersionFit::SameMajor && !is_effect_in_facts()
                });
                other.map(|it| Uncertainty::OtherMajor(it.version.0))
            }
        }
    }

    /// Asks the real provider about the changed arguments, if `config` has an adviser, and corrects
    /// `causes` by its answer.
    pub fn consult(&mut self, config: &Config, arguments: &Value) {
        let (Some(adviser), Some(old), [_, ..]) = (&config.adviser, self.old, &self.causes[..])
        else {
            return;
        };
        let (schema, wanted) =
            (&self.resource.schema, self.wanted_after_ignores.as_ref().unwrap_or(&self.wanted));
        let with_member = |all: Value, name: &Text, value: &Value| {
            all.as_map().map_or(Value::NULL, |it| it.with_member(name, Some(value.clone())))
        };
        let changed = Vec::from_iter(
            self.causes.iter().filter_map(|it| Some((it, schema.position(&it.argument)?))),
        );
        let partly_ignored =
            changed.iter().filter(|(cause, _)| self.ignored.contains(&cause.argument));
        let after = partly_ignored.fold(self.arguments_written(arguments), |all, (cause, at)| {
            with_member(all, &cause.argument, &wanted[*at])
        });
        // A real state does not record the old arguments, so they are assumed to have matched the
        // stored attributes.
        let (before, stored) = match old.arguments.is_null() {
            true => (
                changed.iter().fold(after.clone(), |all, (it, at)| {
                    with_member(all, &it.argument, self.stored(*at))
                }),
                old.value.clone(),
            ),
            false => (old.arguments.clone(), Value::NULL),
        };
        // The code gives the same arguments as before, so the change comes from the cloud's
        // normalisation or from a renewal. There is no edit to ask the provider about.
        if before == after {
            return;
        }
        let edit = InstanceRevision { kind: &self.resource.name.block.kind, before, after, stored };
        let Some(advice) = adviser.edit(&config.dependency(&self.resource.provider_source), &edit)
        else {
            return;
        };
        let compared = changed.into_iter().map(|(cause, at)| ChangedArgument {
            cause: cause.clone(),
            stored: self.stored(at),
            wanted: &wanted[at],
            effect_depends_on_values: schema.fields[at].depends_on_values(),
        });
        self.causes = advice::correct_causes(&advice, compared.collect());
    }

    fn is_on(&self, flag: &str) -> bool {
        self.wanted_for(flag).as_bool() == Some(true)
    }

    /// Returns the cause of an early renewal, as of a certificate. If the early-renewal window is
    /// at least the lifetime, every plan replaces the object.
    fn renewal(&self) -> Option<Cause> {
        let Renewal { lasts, early } = self.resource.facts.as_ref()?.renews.as_ref()?;
        let number = |name| self.wanted[self.resource.schema.position(name)?].as_number();
        (number(early)? >= number(lasts)?).then(|| Cause::certain(early.clone(), Effect::Replace))
    }

    /// Returns the stored value of the schema's field number `at`, or null.
    fn stored(&self, at: usize) -> &'a Value {
        let keys = &self.resource.schema.keys;
        let stored =
            self.old.and_then(|old| old.value.as_map()).and_then(
                |map| match std::sync::Arc::ptr_eq(map.keys(), keys) {
                    true => map.values().get(at),
                    false => map.get(&keys[at]),
                },
            );
        stored.unwrap_or(&Value::NULL)
    }

    /// Returns the attributes of a new object, or a data source's result. A replacement uses the
    /// configured values even where changes are ignored.
    pub fn created(&self, filler: Filler, host: &dyn Host) -> Value {
        let attribute = |(at, (name, field)): (usize, (&Text, &Field))| {
            let predicted = self.wanted[at].is_null().then(|| self.predicted(at, filler)).flatten();
            predicted.unwrap_or_else(|| match &field.derivation {
                Some(derivation) => self
                    .derivation(derivation, &self.wanted, filler, host)
                    .unwrap_or_else(|| filler.fresh(name, field)),
                None if !self.wanted[at].is_wholly_known()
                    && matches!(field.ty(), Type::Map(_))
                    && host.quirks().has(Quirk::MapArgumentCollapses) =>
                {
                    Value::unknown(field.ty()).with_deep_marks_of(&self.wanted[at])
                }
                None if field.is_never_null && matches!(filler, Filler::Unknown) => {
                    Value::unknown_result(field.ty(), host.quirks())
                }
                None => {
                    self.normalised(name, filler.fill(name, field, &self.wanted[at], None), filler)
                }
            })
        };
        let values = self.resource.schema.entries().enumerate().map(attribute).collect();
        self.object(values, filler.rest())
    }

    /// Takes `created`, the attributes of a replacement, and restores the old value of each
    /// attribute that is built only from unchanged names. For example, a role that is recreated
    /// under the same name gets the same ARN.
    pub fn keep_name_derived(&self, created: Value) -> Value {
        let schema = &self.resource.schema;
        // A type that accepts a name prefix generates a new name whenever no name is set.
        let is_generated = |name: &Text| {
            schema.position(name).is_some_and(|at| self.wanted[at].is_null())
                && schema.position(&format!("{name}_prefix")).is_some()
        };
        let is_kept =
            |name: &Text| !is_generated(name) && self.causes.iter().all(|it| it.argument != *name);
        let rules = self
            .resource
            .facts
            .iter()
            .flat_map(|it| &it.comes_back)
            .filter(|(_, parts)| parts.iter().all(is_kept));
        let kept = rules.filter_map(|(name, _)| Some((name, self.old?.value.get(name)?)));
        kept.fold(created, |all, (name, old)| {
            all.as_map().map_or(Value::NULL, |it| it.with_member(name, Some(old.clone())))
        })
    }

    /// Returns the attributes after an update in place.
    pub fn updated(&self, filler: Filler, host: &dyn Host) -> Value {
        let wanted = self.wanted_after_ignores.as_ref().unwrap_or(&self.wanted);
        let is_changed = |name: &Text| self.causes.iter().any(|cause| cause.argument == *name);
        // A provider does not see sensitivity, so a change of sensitivity alone recomputes nothing.
        let has_new_value = |name: &Text| {
            let position = self.resource.schema.position(name).filter(|_| is_changed(name));
            position.is_some_and(|at| {
                !wanted[at].is_wholly_known()
                    || wanted[at] != *self.stored(at)
                    || !wanted[at].has_kinds_of(self.stored(at))
            })
        };
        let attribute = |(at, (name, field)): (usize, (&Text, &Field))| {
            let is_recomputed = match &field.on_update {
                OnUpdate::Always => self.causes.iter().any(|cause| has_new_value(&cause.argument)),
                OnUpdate::After(arguments) => arguments.iter().any(has_new_value),
            } || field
                .on_update_if
                .iter()
                .any(|(flag, arguments)| self.is_on(flag) && arguments.iter().any(has_new_value));
            match &field.derivation {
                Some(derivation) if is_recomputed => self
                    .derivation(derivation, wanted, filler, host)
                    .unwrap_or_else(|| filler.fresh(name, field)),
                _ if self.is_derived_from_changed(name, filler, &has_new_value) => {
                    self.templated(at, filler).unwrap_or_else(|| filler.fresh(name, field))
                }
                _ if is_recomputed => filler.fill(name, field, &wanted[at], None),
                _ if is_changed(name) => self.normalised(
                    name,
                    filler.fill(name, field, &wanted[at], Some(self.stored(at))),
                    filler,
                ),
                _ => self.stored(at).clone(),
            }
        };
        let values = self.resource.schema.entries().enumerate().map(attribute).collect();
        let rest = match self.old.and_then(|old| old.value.as_map()).map(|map| map.kind()) {
            Some(MapKind::Open(rest)) => rest.clone(),
            _ => filler.rest(),
        };
        self.object(values, rest)
    }

    /// Whether `attribute` is derived from an argument that this update changes. This is false
    /// while planning: most providers plan the old value and change it during the apply, so the
    /// attribute's dependants change only in the next plan.
    fn is_derived_from_changed(
        &self,
        attribute: &Text,
        filler: Filler,
        has_new_value: &dyn Fn(&Text) -> bool,
    ) -> bool {
        let Some(facts) =
            self.resource.facts.as_ref().filter(|_| matches!(filler, Filler::Written(..)))
        else {
            return false;
        };
        let mut named =
            facts.forms.get(attribute).into_iter().flat_map(|it| it.split("${").skip(1));
        facts.comes_back.get(attribute).is_some_and(|it| it.iter().any(has_new_value))
            || named.any(|it| it.split_once('}').is_some_and(|it| has_new_value(&it.0.into())))
    }

    /// Builds the attribute number `at` from the template that the facts give for it, if any.
    fn templated(&self, at: usize, filler: Filler) -> Option<Value> {
        let (name, field) = (&self.resource.schema.keys[at], &self.resource.schema.fields[at]);
        let template = self.resource.facts.as_ref()?.forms.get(name)?;
        let made_up =
            filler.fresh(name, &Field { shape: Shape::Attribute(Type::String), ..field.clone() });
        fill_form(template, &made_up, |it| self.wanted_for(it))
    }

    /// Returns the arguments to store after an update. An argument whose change is ignored keeps
    /// its old value, and the others are taken from `arguments`.
    pub fn arguments_written(&self, arguments: &Value) -> Value {
        self.ignored.iter().fold(arguments.clone(), |all, name| {
            let old = self.old.and_then(|old| old.arguments.get(name));
            all.as_map().map_or(Value::NULL, |map| map.with_member(name, old.cloned()))
        })
    }

    fn object(&self, values: Vec<Value>, rest: Value) -> Value {
        let schema = &self.resource.schema;
        Value::keyed(
            if schema.is_exact { MapKind::Object } else { MapKind::Open(rest) },
            schema.keys.clone(),
            values,
        )
    }

    /// Returns the value that the facts predict for an attribute that is not configured, if any.
    fn predicted(&self, at: usize, filler: Filler) -> Option<Value> {
        let (name, field) = (&self.resource.schema.keys[at], &self.resource.schema.fields[at]);
        // If the name is set, the name prefix is unused and is stored as an empty string.
        let is_named = |it: &str| field.is_computed && self.wanted_for(it).as_str().is_some();
        if matches!(filler, Filler::Written(..))
            && name.strip_suffix("_prefix").is_some_and(is_named)
        {
            return Some(Value::string(""));
        }
        let facts = self.resource.facts.as_ref()?;
        let is_known = !matches!(filler, Filler::Unknown) || facts.known_at_plan.contains(name);
        match filler {
            _ if is_known && facts.forms.contains_key(name) => self.templated(at, filler),
            _ if is_known && let Some(value) = facts.returns.get(name) => {
                Some(field.conform(value, Default::default()))
            }
            Filler::Read(_) => None,
            _ if facts.known_at_plan.contains(name) => {
                let digest = Digest::default().and(&self.resource.name).and(&self.wanted);
                self.wanted
                    .iter()
                    .all(Value::is_wholly_known)
                    .then(|| Filler::Read(digest).fresh(name, field))
            }
            Filler::Unknown => None,
            Filler::Written(..) => {
                let is_same =
                    |argument: &Text| self.causes.iter().all(|cause| cause.argument != *argument);
                let survives = facts.survives.get(name)?.iter().all(is_same) && self.old.is_some();
                survives.then(|| self.stored(at).clone())
            }
        }
    }

    /// Returns `value` in the form in which the cloud stores it.
    fn normalised(&self, name: &Text, value: Value, filler: Filler) -> Value {
        match (self.resource.facts.as_ref().and_then(|facts| facts.normalises.get(name)), filler) {
            (Some(normalisation), Filler::Written(..)) => normalisation.apply(&value),
            _ => value,
        }
    }

    /// Computes an attribute that follows from the arguments. `None` if it cannot be computed.
    fn derivation(
        &self,
        derivation: &Derivation,
        wanted: &[Value],
        filler: Filler,
        host: &dyn Host,
    ) -> Option<Value> {
        let argument = |name: &Text| self.resource.schema.position(name).map(|at| &wanted[at]);
        let is_plan = matches!(filler, Filler::Unknown);
        match derivation {
            Derivation::Copy { of } => argument(of).map(|given| {
                let is_withheld =
                    || !self.resource.is_managed() || host.quirks().has(Quirk::TerraformDataOutput);
                match is_plan && !given.is_null() && is_withheld() {
                    true => Value::unknown(given.ty()),
                    false => given.clone(),
                }
            }),
            Derivation::Between { least, most } => {
                let Filler::Written(_, digest) = filler else { return None };
                let (least, most) = (
                    argument(least)?.as_number()?.to_usize()?,
                    argument(most)?.as_number()?.to_usize()?,
                );
                Some(
                    (least + digest.bits() as usize % most.checked_sub(least)?.checked_add(1)?)
                        .into(),
                )
            }
            Derivation::Render { .. } if is_plan => None,
            Derivation::Render { template, variables } => {
                let (template, variables) = (argument(template)?, argument(variables)?);
                let rendered = host.render(template.as_str()?, variables).ok()?;
                let text = rendered.convert(&Type::String, host.quirks()).ok()?;
                Some(text.with_marks_of(template).with_marks_of(variables))
            }
        }
    }
}
