//! Repairs invented values until the configuration accepts them.
//!
//! It runs a guess, and when an expression fails, it looks at which invented values that expression
//! read and what it compared them with. That suggests changes, and each change that gets further is
//! the next guess. A failure that no change fixes, and that an invented value may have caused, is
//! excused: the expression becomes a gap.

mod column;
mod evidence;
mod remedies;
mod samples;

use std::collections::BTreeSet;
use std::sync::Arc;

use evidence::{FailureEvidence, FailureObserver};
use rustc_hash::FxHashSet;
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::eval::{Error, ErrorKind};
use tfchurn_sim::plan::{HindsightOptions, Inputs, Plan, Planner, Scope};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Text, Value};

use crate::inputs::{InputValues, is_blank, is_empty_collection};
use crate::invent::ValueOptions;

const MAX_EXCUSED_FAILURES: usize = 40;
const MAX_DEPTH: usize = 150;

/// How long to search, in terms evaluated.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// The values are the user's, and are not to be changed.
    None = 0,
    Little = 200_000,
    Much = 2_000_000,
}

/// Runs a configuration with guessed values, and repairs them.
#[derive(Clone)]
pub struct Repairer<'a> {
    pub config: &'a Config,
    pub semantics: Semantics,
    /// The user's values. Only the empty collections among them may be changed.
    pub given: &'a Inputs,
    pub options: &'a ValueOptions<'a>,
    /// The expressions whose failures are treated as gaps.
    pub excused: Arc<BTreeSet<Span>>,
}

/// The guess that got furthest, and the error that stopped it.
pub struct Stuck {
    values: InputValues,
    error: Error,
}

impl<'a> Repairer<'a> {
    pub fn new(
        config: &'a Config,
        semantics: Semantics,
        given: &'a Inputs,
        options: &'a ValueOptions,
    ) -> Self {
        Repairer { config, semantics, given, options, excused: Arc::default() }
    }

    /// Converts `values`, which may name results of data sources as well as variables, to `Inputs`.
    pub fn inputs(&self, values: &InputValues) -> Inputs {
        let is_variable = |(name, _): &(Text, Value)| !name.contains('.');
        let (variables, literals) = values.clone().into_iter().partition(is_variable);
        Inputs {
            variables,
            literals,
            excused: self.excused.clone(),
            workspace: self.given.workspace.clone(),
            privacy: self.given.privacy.clone(),
        }
    }

    /// Runs hindsight with `values` from an empty state.
    pub fn run(
        &self,
        values: &InputValues,
        scope: Option<&Arc<Scope>>,
    ) -> Result<(Plan, State), Error> {
        let (inputs, hindsight_options) =
            (self.inputs(values), HindsightOptions { scope, ..HindsightOptions::default() });
        Planner::new(self.config, &inputs, self.semantics)
            .run_hindsight(&State::default(), hindsight_options)
    }

    /// `values` with a first guess for each required variable.
    pub fn with_required(&self, values: &InputValues) -> InputValues {
        let missing = self.config.root_variables();
        let missing =
            missing.filter(|(_, name, it)| it.default.is_none() && !values.contains_key(*name));
        let guess = |(node, name, _): (NodeId, &Text, _)| {
            Some((name.clone(), self.options.of(node).into_iter().next()?))
        };
        values.clone().into_iter().chain(missing.filter_map(guess)).collect()
    }

    /// Whether a repair may change the input `name`, because its value is invented or blank.
    pub fn is_free(&self, name: &Text, values: &InputValues) -> bool {
        let default = || self.config.root_variable(name)?.default.as_ref();
        match (self.given.variables.get(name), values.get(name)) {
            (Some(given), _) => is_empty_collection(given),
            (None, Some(value)) => {
                is_blank(value) || !self.options.seen.get(name).is_some_and(|it| it.contains(value))
            }
            (None, None) => default().is_some_and(is_blank),
        }
    }

    /// Changes `values` until all within `scope` can be carried out, or `effort` is spent.
    pub fn repair(
        &self,
        values: InputValues,
        scope: Option<&Arc<Scope>>,
        effort: &mut usize,
    ) -> Result<(InputValues, State), Stuck> {
        RepairSearch { repairer: self, scope, effort, tried: FxHashSet::default() }.from(values, 0)
    }

    /// Repairs `values`, and excuses the remaining failures that invented values may have caused.
    pub fn repair_or_excuse(
        &self,
        mut values: InputValues,
        effort: Effort,
    ) -> Result<Inputs, Error> {
        let mut repairer = self.clone();
        for excuses in 0.. {
            let mut left = effort as usize / (1 + excuses);
            let stuck = match repairer.repair(values, None, &mut left) {
                Ok((repaired, _)) => return Ok(repairer.inputs(&repaired)),
                Err(stuck) => stuck,
            };
            let is_excusable = excuses < MAX_EXCUSED_FAILURES
                && repairer.may_be_simulation_fault(&stuck, effort == Effort::Much);
            if !is_excusable
                || !Arc::make_mut(&mut repairer.excused).insert(stuck.error.fault().span)
            {
                return Err(stuck.error);
            }
            values = stuck.values;
        }
        Ok(repairer.inputs(&values))
    }

    /// Whether the simulation may be to blame for a failure, and not the user's code: a file is
    /// missing, or the expression depends on a made-up value. With `or_guessed`, depending on a guessed
    /// variable counts too.
    fn may_be_simulation_fault(&self, Stuck { values, error }: &Stuck, or_guessed: bool) -> bool {
        let (config, span) = (self.config, error.fault().span);
        let Some(node) = error.node().filter(|_| error.kind() == ErrorKind::Invalid) else {
            return false;
        };
        let named = config[node].references.iter().filter(|it| span.contains(it.span));
        let named: Vec<NodeId> = named.map(|it| it.node).collect();
        let upstream = config.graph.upstream(if named.is_empty() { vec![node] } else { named });
        let is_guess = |id: NodeId| {
            let name = &config[id].name;
            config[id].variable().is_some()
                && config[id].module == Default::default()
                && values.contains_key(name)
                && !self.given.variables.contains_key(name)
        };
        let (evidence, _) = self.watch(values, &[node], span, false);
        let is_made_up = |id: NodeId| match config[id].resource() {
            Some(it) if it.facts.as_ref().is_some_and(|facts| !facts.returns.is_empty()) => true,
            // With no schema, even the shape of its blocks is our guess.
            Some(it) => (evidence.has_made_up || !it.has_schema) && !it.schema.is_exact,
            None => evidence.has_made_up && config.missing_modules.contains_key(&id),
        };
        evidence.reads_file
            || upstream.iter().any(|id| {
                (or_guessed && is_guess(id)) || (!evidence.is_condition && is_made_up(id))
            })
    }

    /// Evaluates `nodes` and their dependencies, and gathers evidence about the expression at `span`,
    /// which is in `nodes[0]`. With `traces`, the evidence includes which changeable inputs it read.
    fn watch(
        &self,
        values: &InputValues,
        nodes: &[NodeId],
        span: Span,
        traces: bool,
    ) -> (FailureEvidence, Option<Error>) {
        let is_traced = |name: &Text| traces && self.is_free(name, values);
        let (mut observer, inputs) =
            (FailureObserver::new(nodes[0], span, &is_traced), self.inputs(values));
        let scope = Arc::new(Scope::around(self.config, nodes.iter().copied()));
        let hindsight_options =
            HindsightOptions { scope: Some(&scope), ..HindsightOptions::default() };
        let planner = Planner::new(self.config, &inputs, self.semantics);
        let error = planner
            .run_hindsight_observed(&State::default(), hindsight_options, &mut observer)
            .err();
        (observer.finish(), error)
    }
}

/// A depth-first search, which backtracks when no change fixes a later failure.
struct RepairSearch<'a> {
    repairer: &'a Repairer<'a>,
    scope: Option<&'a Arc<Scope>>,
    effort: &'a mut usize,
    tried: FxHashSet<Digest>,
}

impl RepairSearch<'_> {
    fn from(&mut self, values: InputValues, depth: usize) -> Result<(InputValues, State), Stuck> {
        const TERMS_PER_NODE: usize = 4;
        let (repairer, config) = (self.repairer, self.repairer.config);
        let error = match repairer.run(&values, self.scope) {
            Ok((_, state)) => return Ok((values, state)),
            Err(error) => error,
        };
        let mut furthest = Stuck { values: values.clone(), error: error.clone() };
        let is_curable =
            error.kind() == ErrorKind::Invalid && *self.effort > 0 && depth < MAX_DEPTH;
        let Some(node) = error.node().filter(|_| is_curable) else { return Err(furthest) };
        let (evidence, _) = repairer.watch(&values, &[node], error.fault().span, true);
        self.spend(evidence.terms + config.graph.position(node) * TERMS_PER_NODE);
        if evidence.reads_file {
            return Err(furthest);
        }
        for (name, value) in remedies::all(repairer, &values, &evidence) {
            if *self.effort == 0 {
                break;
            }
            let mut guess = values.clone();
            guess.insert(name.clone(), value);
            if self.tried.insert(Digest::default().and(&guess))
                && self.gets_further(&guess, &name, &error, &evidence)
            {
                let stuck = match self.from(guess, depth + 1) {
                    Err(stuck) => stuck,
                    done => return done,
                };
                let position = |it: &Stuck| it.error.node().map(|it| config.graph.position(it));
                if position(&stuck) > position(&furthest) {
                    furthest = stuck;
                }
            }
        }
        Err(furthest)
    }

    /// Whether `guess`, which changes the input `name`, gets further than the run that failed with `old`.
    fn gets_further(
        &mut self,
        guess: &InputValues,
        name: &Text,
        old: &Error,
        before: &FailureEvidence,
    ) -> bool {
        let (config, span) = (self.repairer.config, old.fault().span);
        let users =
            config.nodes_of_input(name).into_iter().flat_map(|it| config.graph.needed_by(it));
        let validations = users.filter(|it| matches!(config[*it].kind, NodeKind::Validation(_)));
        let nodes: Vec<NodeId> = old.node().into_iter().chain(validations).collect();
        let (evidence, error) = self.repairer.watch(guess, &nodes, span, false);
        self.spend(evidence.terms + guess.len() + config.nodes().len() / 16);
        let position = |error: &Error| error.node().map(|it| config.graph.position(it));
        match error {
            None => true,
            Some(new) if new.kind() != ErrorKind::Invalid => false,
            Some(new) if new.node() != old.node() => position(&new) > position(old),
            Some(new) if new.fault().span == span => evidence.nearness() > before.nearness(),
            Some(_) => {
                evidence.terms_in_node > before.terms_in_node || evidence.passes > before.passes
            }
        }
    }

    fn spend(&mut self, terms: usize) {
        *self.effort = self.effort.saturating_sub(terms);
    }
}
