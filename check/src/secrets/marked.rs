//! Collects the values that Terraform or a provider marks sensitive, and the inputs they are made from.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tfchurn_explore::Starts;
use tfchurn_oracles::inputs::{elements, input_value};
use tfchurn_oracles::trace::{Provenance, Trace};
use tfchurn_sim::config::Config;
use tfchurn_sim::provider::{Schema, Shape};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::{Sources, Span};
use tfchurn_sim::syntax::{Expr, ExprKind};
use tfchurn_sim::value::{Digest, MapKind, Text, Value};

use super::flow::SyntaxIndex;
use super::vocabulary::{self, text_of, texts_in};
use super::{mask, sinks};

/// A shorter secret is matched only as a whole, since it would occur inside too much harmless text.
const MIN_SUBSTRING_LENGTH: usize = 5;

/// The secret texts and literals of one configuration.
pub struct Secrets {
    /// Strings that the code uses as keys or compares values with, such as `"prod"` in
    /// `var.env == "prod"`. They are not treated as secrets.
    pub(super) vocabulary: BTreeSet<Text>,
    texts: BTreeSet<Text>,
    /// The literals in the code that a secret is made from.
    literals: BTreeSet<Span>,
}

impl Secrets {
    /// Collects the secrets that are written in the code.
    pub fn in_code(config: &Config) -> Secrets {
        let code = SyntaxIndex::of(config);
        let written = code.ingredients(sinks::all(config, &code));
        let vocabulary = vocabulary::of(config);
        let mut texts = Vec::new();
        for literal in written
            .iter()
            .filter(|it| matches!(it.kind, ExprKind::String(_) | ExprKind::Template(_)))
        {
            Expr::clone(literal).replace_literals(&mut |text| {
                texts.extend(text.contains(char::is_alphanumeric).then(|| Text::new(text)));
                text.into()
            });
        }
        Secrets {
            texts: texts.into_iter().filter(|text| !vocabulary.contains(text)).collect(),
            // Provider and backend settings include harmless values such as a region. So they are
            // masked where they are written, but their text is not a secret elsewhere.
            literals: written
                .into_iter()
                .chain(code.ingredients(sinks::settings(config)))
                .map(|it| it.span)
                .collect(),
            vocabulary,
        }
    }

    /// Collects the secrets of a world, before and after each of `steps`.
    pub fn of(world: &World, steps: &[Step], semantics: Semantics) -> Secrets {
        let (mut secrets, mut world) = (Secrets::in_code(world.config()), world.clone());
        secrets.add_applied(&world, semantics);
        for step in steps.iter().filter(|step| step.assignments().next().is_some()) {
            let (set, edit) = (step.set.clone(), step.edit.clone());
            _ = world.edit(&Step { set, edit, ..Step::default() });
            secrets.add_applied(&world, semantics);
        }
        secrets
    }

    /// Collects the secrets of the `given` world and of each start.
    pub(crate) fn of_starts(given: &World, starts: &Starts, semantics: Semantics) -> Secrets {
        let mut secrets = Secrets::in_code(given.config());
        secrets.add(given, None);
        let traces: Vec<_> =
            starts.all.par_iter().map(|it| it.deployed.trace_without_edit(semantics)).collect();
        starts
            .all
            .iter()
            .zip(traces)
            .for_each(|(start, trace)| secrets.add(&start.deployed.world, trace));
        secrets
    }

    /// Applies `world` in hindsight, and adds the inputs that flow into a secret.
    pub(crate) fn add_applied(&mut self, world: &World, semantics: Semantics) {
        self.add(world, Trace::of_hindsight(&world.planner(semantics), &world.state).as_ref());
    }

    /// Merges the secret texts of two versions of the code, so that both have them all.
    pub(crate) fn share(&mut self, other: &mut Secrets) {
        self.texts.append(&mut other.texts);
        other.texts.clone_from(&self.texts);
    }

    /// Adds the world's sensitive variables, and the inputs that `trace` follows into a secret.
    pub fn add(&mut self, world: &World, trace: Option<&Trace>) {
        let config = world.config();
        for (_, name, _) in config.root_variables().filter(|(_, _, it)| it.is_sensitive) {
            input_value(world, name).iter().for_each(|value| self.add_whole(value));
        }
        let flowing = trace.map(|trace| flowing_into_secrets(config, trace)).unwrap_or_default();
        for source in &flowing {
            if let Provenance::Input(name) = source
                && let Some(value) = input_value(world, name)
            {
                self.add_flowing(name, &value, Digest::default().and(name), &flowing);
            }
        }
    }

    fn add_whole(&mut self, value: &Value) {
        self.texts.extend(texts_in(value));
        value.any(&mut |part| {
            let table = part.as_map().filter(|map| !matches!(map.kind(), MapKind::Object));
            self.texts.extend(table.into_iter().flat_map(|map| map.keys().iter().cloned()));
            false
        });
    }

    fn add_flowing(
        &mut self,
        input: &Text,
        value: &Value,
        context: Digest,
        flowing: &BTreeSet<&Provenance>,
    ) {
        let text = text_of(value).filter(|_| value.as_text().is_some());
        self.texts.extend(text.filter(|text| !self.vocabulary.contains(text)));
        for element in elements(value, context) {
            let source = Provenance::Element { input: input.clone(), identity: element.identity };
            if !element.value.children().is_empty() || flowing.contains(&source) {
                self.add_flowing(input, element.value, element.context, flowing);
            }
        }
    }

    /// Whether `text` is a secret or contains one.
    pub fn are_in(&self, text: &str) -> bool {
        let is_inside = |it: &Text| it.len() >= MIN_SUBSTRING_LENGTH && text.contains(it.as_str());
        !text.is_empty() && (self.texts.contains(text) || self.texts.iter().any(is_inside))
    }

    /// Returns the configuration's files with their secrets starred out. Spans stay valid.
    pub fn mask(&self, config: &Config) -> Sources {
        mask::starred(config, |literal| {
            self.literals.contains(&literal.span)
                || literal.as_str().is_some_and(|text| self.texts.contains(text))
        })
    }

    /// Returns `step` with its secrets marked sensitive, so that printing it does not show them.
    pub fn hide(&self, step: &Step, config: &Config) -> Step {
        let mut hidden = step.clone();
        for (name, value) in hidden.set.iter_mut().chain(&mut hidden.edit) {
            let is_declared = config.root_variable(name).is_some_and(|it| it.is_sensitive);
            if is_declared || value.any(&mut |it| it.as_str().is_some_and(|it| self.are_in(it))) {
                *value = value.clone().sensitive();
            }
        }
        hidden
    }
}

fn flowing_into_secrets<'t>(config: &Config, trace: &'t Trace) -> BTreeSet<&'t Provenance> {
    let mut found = Vec::new();
    for (address, arguments) in trace.instances() {
        if let Some(resource) = config.resource(&address.resource) {
            sensitive_arguments(&resource.schema, arguments, &mut found);
        }
    }
    let by_providers = found.into_iter().flat_map(|value| trace.sources_of(value));
    by_providers.chain(trace.sensitive_sources()).collect()
}

fn sensitive_arguments<'v>(schema: &Schema, block: &'v Value, found: &mut Vec<&'v Value>) {
    for (name, value) in block.as_map().into_iter().flat_map(|map| map.entries()) {
        match schema.field(name) {
            Some(field) if field.is_sensitive => found.push(value),
            Some(field) if let Shape::Block(_, inner) = &field.shape => {
                value.children().iter().for_each(|it| sensitive_arguments(inner, it, found));
            }
            _ => {}
        }
    }
}
