//! What data sources and missing modules give: a shape for a result that decides instances, and a
//! new value for one that moves by itself.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use tfchurn_oracles::edit::{Edit, Shape, Source};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, Constraint, NodeId, Resource, Term, TermKind};
use tfchurn_sim::eval::{Error, Observer};
use tfchurn_sim::plan::{Eager, Plan, Planner, Scope, Unchecked};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{MapKind, Opaque, Text, Type, Value, is_identifier};

use crate::edits::Candidate;
use crate::hints::Hints;
use crate::inputs::Values;
use crate::invent::{Fullness, Inventor};
use crate::repair::{Effort, Repairer};

const MOST_SHAPED: usize = 60;
const INVENTOR: Inventor =
    Inventor { fullness: Fullness::Lean, network: 251, hints: &Hints::new() };

/// `values` with a collection or a flag for each result without which instances cannot be told.
pub fn shaped(repairer: &Repairer, mut values: Values, mut done: Plan) -> Values {
    let mut tried: Vec<Unchecked> = Vec::new();
    while let Some(gap) =
        done.unchecked.iter().find(|it| it.argument.is_none() && !tried.contains(it))
        && tried.len() < MOST_SHAPED
    {
        tried.push(gap.clone());
        if let Some(better) = closing(repairer, &values, gap)
            && let Ok((plan, _)) = repairer.run(&better, None)
        {
            (values, done) = (better, plan);
        }
    }
    values
}

fn closing(repairer: &Repairer, values: &Values, gap: &Unchecked) -> Option<Values> {
    let (config, inputs) = (repairer.config, repairer.inputs(values));
    let scope = Arc::new(Scope::around(config, [gap.node]));
    let mut follower = Follower {
        config,
        gap: gap.gap.span,
        names: FxHashMap::default(),
        pending: Vec::new(),
        found: None,
    };
    let eager = Eager { scope: Some(&scope), ..Eager::default() };
    _ = Planner::new(config, &inputs, repairer.semantics).carry_out_observed(
        &State::default(),
        eager,
        &mut follower,
    );
    let name =
        follower.found.filter(|it| config.result(it).is_some() && !values.contains_key(it))?;
    // What is true of a map is true of a list, but not the other way round, so a map comes first.
    let shapes = [Type::map(Type::String), Type::list(Type::String), Type::Bool, Type::Number];
    let last = name.rsplit('.').next()?;
    let guesses = shapes.map(|ty| {
        let guess = (name.clone(), INVENTOR.value(last, &Constraint::of(ty), 0, 0));
        values.clone().into_iter().chain([guess]).collect::<Values>()
    });
    let as_it_is = guesses.iter().find(|it| repairer.run(it, None).is_ok());
    let repaired = |it: &Values| {
        Some(repairer.repair(it.clone(), None, &mut (Effort::Little as usize)).ok()?.0)
    };
    as_it_is.cloned().or_else(|| [1, 0].into_iter().find_map(|at| repaired(&guesses[at])))
}

/// Follows opaque values from the results that they are parts of, to where one stops a run.
struct Follower<'a> {
    config: &'a Config,
    gap: Span,
    /// The part of a result that each is, or was computed from, and whether it is that part itself.
    names: FxHashMap<Opaque, (Text, bool)>,
    /// For each term being evaluated, the same for the first of its children that has any.
    pending: Vec<Option<(Text, bool)>>,
    found: Option<Text>,
}

fn opaque(value: &Value) -> Option<Opaque> {
    match (value.bare(), value.as_map().map(|map| map.kind())) {
        (Value::Opaque(opaque), _) => Some(*opaque),
        (_, Some(MapKind::Open(rest))) => opaque(rest),
        _ => None,
    }
}

impl Observer for Follower<'_> {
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
        let derived = inner.map(|(name, is_part)| match member.filter(|_| is_part) {
            Some(member) => (format!("{name}.{member}").into(), true),
            None => (name, false),
        });
        let own = opaque(&value).and_then(|it| {
            self.names
                .get(&it)
                .cloned()
                .or_else(|| Some(self.names.entry(it).or_insert(derived?).clone()))
        });
        if term.span == self.gap && self.found.is_none() {
            self.found = own.as_ref().map(|(name, _)| name.clone());
        }
        if let Some(first) = self.pending.last_mut().filter(|it| it.is_none()) {
            *first = own;
        }
        Ok(value)
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        if let Some(map) = value.as_map().filter(|_| !address.is_managed()) {
            let name = &address.resource;
            let members =
                map.entries().filter_map(|(key, it)| Some((opaque(it)?, format!("{name}.{key}"))));
            let all = members.chain(opaque(&value).map(|it| (it, name.to_string())));
            self.names.extend(all.map(|(opaque, name)| (opaque, (name.into(), true))));
        }
        value
    }

    fn missing_module(&mut self, call: NodeId, outputs: Value) -> Value {
        self.names
            .extend(opaque(&outputs).map(|it| (it, (self.config.describe(call).into(), true))));
        outputs
    }
}

/// An edit for each data source that will give something new one day, such as a newer image.
pub fn moving(world: &World) -> Vec<Candidate> {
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
        let edit: Values = names.filter(|it| read.value.get(it).is_some()).map(new).collect();
        let inputs: Vec<Text> = edit.keys().take(1).cloned().collect();
        let source = Source {
            inputs,
            path: Vec::new(),
            shape: Shape::Text,
            length: 0,
            is_result: true,
            is_followed: false,
        };
        let step = (!edit.is_empty()).then(|| Arc::new(Step { edit, ..Step::default() }))?;
        Some(Candidate { step: Some(step), ..Candidate::new(Edit::Change(source), vec![node]) })
    };
    world.config().resources().filter_map(candidate).collect()
}
