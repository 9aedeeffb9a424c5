//! Invents results for data sources and missing modules: a collection or a flag where a result decides
//! instances, and a new value where a result changes over time, as the newest image does.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tfchurn_oracles::edit::{Edit, Source, SourceShape};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, Constraint, NodeId, Resource, Term, TermKind};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::plan::{HindsightOptions, Plan, Planner, Scope, Unchecked};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{MapKind, Opaque, Text, Type, Value, is_identifier};

use crate::edits::CandidateEdit;
use crate::hints::Hints;
use crate::inputs::InputValues;
use crate::invent::{Inventor, OptionalMembers};
use crate::repair::{Effort, Repairer};

const MAX_SHAPED_RESULTS: usize = 60;
const INVENTOR: Inventor =
    Inventor { optional_members: OptionalMembers::Lean, network: 251, hints: &Hints::new() };

/// Adds to `values` a collection or a flag for each result that a `count` or a `for_each` needs.
pub fn with_needed_results(
    repairer: &Repairer,
    mut values: InputValues,
    mut done: Plan,
) -> InputValues {
    let mut tried: Vec<Unchecked> = Vec::new();
    while let Some(gap) =
        done.unchecked.iter().find(|it| it.argument.is_none() && !tried.contains(it))
        && tried.len() < MAX_SHAPED_RESULTS
    {
        tried.push(gap.clone());
        if let Some(better) = close_gap(repairer, &values, gap)
            && let Ok((plan, _)) = repairer.run(&better, None)
        {
            (values, done) = (better, plan);
        }
    }
    values
}

/// `values` with a guess for the result that causes `gap`, if some guess works.
fn close_gap(repairer: &Repairer, values: &InputValues, gap: &Unchecked) -> Option<InputValues> {
    let (config, inputs) = (repairer.config, repairer.inputs(values));
    let scope = Arc::new(Scope::around(config, [gap.node]));
    let mut follower = OpaqueTracker {
        config,
        gap: gap.gap.span,
        names: FxHashMap::default(),
        pending: Vec::new(),
        found: None,
    };
    let hindsight_options = HindsightOptions { scope: Some(&scope), ..HindsightOptions::default() };
    _ = Planner::new(config, &inputs, repairer.semantics).run_hindsight_observed(
        &State::default(),
        hindsight_options,
        &mut follower,
    );
    let name = follower
        .found
        .filter(|it| config.external_result(it).is_some() && !values.contains_key(it))?;
    // A map is tried first because it assumes less: a violation that occurs with a map would occur
    // with a list too, but not the other way round.
    let shapes = [Type::map(Type::String), Type::list(Type::String), Type::Bool, Type::Number];
    let last = name.rsplit('.').next()?;
    let guesses = shapes.map(|ty| {
        let guess = (name.clone(), INVENTOR.value(last, &Constraint::of(ty), 0, 0));
        values.clone().into_iter().chain([guess]).collect::<InputValues>()
    });
    let as_it_is = guesses.iter().find(|it| repairer.run(it, None).is_ok());
    let repaired = |it: &InputValues| {
        Some(repairer.repair(it.clone(), None, &mut (Effort::Little as usize)).ok()?.0)
    };
    as_it_is.cloned().or_else(|| [1, 0].into_iter().find_map(|at| repaired(&guesses[at])))
}

/// The part of a result that an opaque value comes from.
#[derive(Clone)]
struct ResultPart {
    name: Text,
    /// Whether the value is that part itself, and not something computed from it.
    is_exact: bool,
}

/// Follows opaque values through a run, to find the result that causes a gap.
struct OpaqueTracker<'a> {
    config: &'a Config,
    gap: Span,
    names: FxHashMap<Opaque, ResultPart>,
    /// For each term being evaluated, the part that its first opaque child comes from.
    pending: Vec<Option<ResultPart>>,
    found: Option<Text>,
}

fn opaque(value: &Value) -> Option<Opaque> {
    match (value.bare(), value.as_map().map(|map| map.kind())) {
        (Value::Opaque(opaque), _) => Some(*opaque),
        (_, Some(MapKind::Open(rest))) => opaque(rest),
        _ => None,
    }
}

impl Observer for OpaqueTracker<'_> {
    fn enter(&mut self) {
        self.pending.push(None);
    }

    fn leave(&mut self, term: &Term, outcome: Result<Value, Error>) -> Result<Value, Error> {
        let (inner, value) = (self.pending.pop().flatten(), outcome?);
        let member = match &term.kind {
            TermKind::Attribute(_, name) => Some(name),
            TermKind::Index(pair) => {
                pair[1].constant().and_then(Value::as_text).filter(|it| is_identifier(it))
            }
            _ => None,
        };
        let derived =
            inner.map(|ResultPart { name, is_exact }| match member.filter(|_| is_exact) {
                Some(member) => {
                    ResultPart { name: format!("{name}.{member}").into(), is_exact: true }
                }
                None => ResultPart { name, is_exact: false },
            });
        let part = opaque(&value).and_then(|it| {
            self.names
                .get(&it)
                .cloned()
                .or_else(|| Some(self.names.entry(it).or_insert(derived?).clone()))
        });
        if term.span == self.gap && self.found.is_none() {
            self.found = part.as_ref().map(|it| it.name.clone());
        }
        if let Some(first) = self.pending.last_mut().filter(|it| it.is_none()) {
            *first = part;
        }
        Ok(value)
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        if let Some(map) = value.as_map().filter(|_| !address.is_managed()) {
            let name = &address.resource;
            let members =
                map.entries().filter_map(|(key, it)| Some((opaque(it)?, format!("{name}.{key}"))));
            let all = members.chain(opaque(&value).map(|it| (it, name.to_string())));
            self.names.extend(
                all.map(|(opaque, name)| {
                    (opaque, ResultPart { name: name.into(), is_exact: true })
                }),
            );
        }
        value
    }

    fn missing_module(&mut self, call: NodeId, outputs: Value) -> Value {
        let part = || ResultPart { name: self.config.describe(call).into(), is_exact: true };
        self.names.extend(opaque(&outputs).map(|it| (it, part())));
        outputs
    }
}

/// An edit for each data source that will return something new one day, such as a newer image.
pub fn edits_over_time(world: &World) -> Vec<CandidateEdit> {
    let candidate = |(node, resource): (NodeId, &Resource)| {
        let read =
            world.state.instances_of(&resource.name).first().filter(|_| !resource.is_managed())?;
        let starts_with = |(name, start): (&Text, &Text)| {
            read.arguments
                .get(name)
                .and_then(Value::as_str)
                .is_some_and(|it| it.starts_with(start.as_str()))
        };
        let known = resource.facts.iter().flat_map(|facts| &facts.moves);
        let known =
            known.filter(|(_, needs)| needs.iter().all(starts_with)).map(|(name, _)| name.as_str());
        let is_newest = read.arguments.get("most_recent").and_then(Value::as_bool) == Some(true);
        let names = known.chain(["id", "image_id"].into_iter().filter(|_| is_newest));
        let new = |name: &str| (format!("{}.{name}", resource.name).into(), INVENTOR.text(name, 0));
        let edit: InputValues = names.filter(|it| read.value.get(it).is_some()).map(new).collect();
        let inputs: Vec<Text> = edit.keys().take(1).cloned().collect();
        let source = Source {
            inputs,
            path: Vec::new(),
            shape: SourceShape::Text,
            length: 0,
            is_result: true,
            has_more_concatenated: false,
        };
        let step = (!edit.is_empty()).then(|| Arc::new(Step { edit, ..Step::default() }))?;
        Some(CandidateEdit {
            step: Some(step),
            ..CandidateEdit::new(Edit::Change(source), vec![node])
        })
    };
    world.config().resources().filter_map(candidate).collect()
}
