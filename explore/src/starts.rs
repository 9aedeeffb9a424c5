//! The worlds that a search starts from. A module's defaults usually make nothing, so after what
//! the user gave come its examples' values, and then values grown for the resources still missing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rayon::prelude::*;
use std::sync::Arc;
use tfchurn_oracles::trial::Deployed;
use tfchurn_project::RootModule;
use tfchurn_sim::assumptions::Assumption;
use tfchurn_sim::config::{Config, ModuleId, Node, NodeId, Resource};
use tfchurn_sim::diagnostic::Fault;
use tfchurn_sim::eval::Error;
use tfchurn_sim::plan::{Eager, Inputs, Plan, Unchecked};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Text, Value, is_of_first_rank, made_up_parts};

use crate::examples::{self, Example};
use crate::inputs::Values;
use crate::invent::Options;
use crate::progress::Progress;
use crate::repair::{Effort, Repairer};
use crate::{grow, results};

/// A bound on the sets of values that are taken from examples.
const MOST_EXAMPLES: usize = 400;
/// How many terms all the resources that lack instances may evaluate together in search of values.
const TERMS_FOR_GROWING: usize = 24_000_000;
/// An invented number that makes more instances of one resource was not meant as a count.
const MOST_GROWN_INSTANCES: usize = 1000;

#[derive(Clone, PartialEq)]
pub enum Origin {
    /// What the user gave, with a guess for what is missing.
    Given,
    /// An example, a test or a spare variables file.
    Example(PathBuf),
    Grown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    /// Only what the user gave, with a guess for what is missing.
    Given,
    All,
}

/// The real values that starts are made from.
pub struct Seeds<'s> {
    pub given: &'s Inputs,
    /// A variables file overrides what is `given`, as it would for Terraform, but for these.
    pub chosen: BTreeSet<Text>,
    /// The values of each environment, with the file that it is known by.
    pub environments: Vec<(PathBuf, Inputs)>,
    /// If there is one, it is the only start.
    pub real_state: Option<State>,
    pub breadth: Breadth,
}

impl Seeds<'_> {
    /// One start, with a guess for what `given` lacks.
    pub fn only(given: &Inputs, real_state: Option<State>) -> Seeds<'_> {
        Seeds {
            given,
            chosen: BTreeSet::new(),
            environments: Vec::new(),
            real_state,
            breadth: Breadth::Given,
        }
    }

    pub fn of(module: &RootModule, real_state: Option<State>, breadth: Breadth) -> Seeds<'_> {
        let environments = module.environment_values();
        Seeds {
            given: &module.inputs,
            chosen: module.chosen.clone(),
            environments,
            real_state,
            breadth,
        }
    }

    /// What is given. Values pass from one start to another, so a variable is as private in each
    /// as it is in any.
    fn inputs(&self) -> Inputs {
        let mut inputs = self.given.clone();
        for (name, privacy) in self.environments.iter().flat_map(|it| it.1.privacy.iter()) {
            let own = Arc::make_mut(&mut inputs.privacy).entry(name.clone()).or_default();
            *own = (*own).max(*privacy);
        }
        inputs
    }
}

pub struct Start<'a> {
    pub origin: Origin,
    /// Applied by hindsight, so the same under every release.
    pub deployed: Deployed<'a>,
    /// The variables whose values come from neither the user nor an example.
    pub invented: BTreeSet<Text>,
    /// The variables to which its example passes nothing but what other resources compute.
    pub computed: BTreeSet<Text>,
    /// Whether its values fail one of the code's own conditions, as none that we made up pass.
    pub is_refused: bool,
    /// What was there before: nothing, or what is really deployed.
    pub first_state: State,
}

impl Start<'_> {
    /// The variables whose values here are not those that the user's own run has.
    pub fn not_given(&self, given: &Inputs) -> BTreeSet<Text> {
        let own = self.deployed.world.inputs.variables.iter();
        own.filter(|(name, it)| given.variables.get(*name) != Some(it))
            .map(|(name, _)| name.clone())
            .collect()
    }

    fn values(&self) -> Values {
        values_of(&self.deployed.world.inputs)
    }
}

pub struct Starts<'a> {
    pub all: Vec<Start<'a>>,
    pub exercised: BTreeSet<NodeId>,
    pub unchecked: BTreeSet<Unchecked>,
    pub assumptions: BTreeSet<(NodeId, Assumption)>,
    /// Required variables that were given no value.
    pub guessed: Vec<Text>,
    /// Why the user's own values make no start.
    pub failure: Option<Fault>,
    /// How many sets of values were left out, as there were too many or no time.
    pub untried: usize,
    pub given: Inputs,
    /// Whether a flag or a variables file gives values, so that no caller does.
    pub has_own_values: bool,
    /// The variables that get a value from outside the code: from the user, or a variables file.
    pub private: BTreeSet<Text>,
    /// What gives the first start one more resource each. These are edits too.
    pub(crate) growths: Vec<Values>,
    pub(crate) options: Options<'a>,
}

/// Works out starts, and may do so on many threads.
struct Maker<'a, 'r> {
    config: &'a Config,
    repairer: Repairer<'r>,
}

/// A start that is not yet among the others, with what its first apply came across.
type Made<'a> = (Start<'a>, Plan);

impl<'a> Starts<'a> {
    pub fn find(
        config: &'a Config,
        semantics: Semantics,
        seeds: Seeds,
        progress: &dyn Progress,
    ) -> Starts<'a> {
        let given = &seeds.inputs();
        let Seeds { chosen, environments, real_state, breadth, .. } = seeds;
        let has_own_values = !given.variables.is_empty() || !environments.is_empty();
        let variables = config.root_variables();
        let missing = variables
            .filter(|(_, name, it)| it.default.is_none() && !given.variables.contains_key(*name));
        let missing: Vec<Text> = missing.map(|(_, name, _)| name.clone()).collect();
        let is_alone = real_state.is_some() || breadth == Breadth::Given;
        let examples = if is_alone && missing.is_empty() {
            Vec::new()
        } else {
            examples::harvest(config, semantics, environments)
        };
        let mut seen: BTreeMap<Text, Vec<Value>> = BTreeMap::new();
        for (name, value) in examples.iter().flat_map(|it| &it.values) {
            seen.entry(name.clone()).or_default().extend([as_json(value), value.clone()]);
        }
        let files =
            examples.iter().filter(|it| it.is_variable_file).flat_map(|it| it.values.keys());
        let options = Options::new(config, seen);
        let maker = Maker { config, repairer: Repairer::new(config, semantics, given, &options) };
        // Values that the user gave, and that are complete and fail, are the user's to mend.
        let is_complete = missing.is_empty() && (is_alone || !given.variables.is_empty());
        let mut found = Found::default();
        let first = maker.first(is_complete, real_state).map(|made| found.add(made));
        let failure = first.err().map(|error| error.fault().clone());
        let guessed =
            found.all.first().map_or(missing, |it| it.not_given(given).into_iter().collect());
        if !is_alone && (failure.is_none() || !is_complete) {
            let tried = examples.par_iter().take(MOST_EXAMPLES).filter(|_| !progress.should_stop());
            let made: Vec<_> = tried.map(|it| maker.of_example(it, &chosen)).collect();
            found.untried = examples.len() - made.len();
            made.into_iter().flatten().for_each(|made| found.add(made));
            found.grow(&maker, progress);
            found.leave_to_the_cloud(&maker);
        }
        let Found { all, exercised, unchecked, assumptions, untried, growths } = found;
        let (given, private) =
            (given.clone(), given.variables.keys().chain(files).cloned().collect());
        Starts {
            all,
            has_own_values,
            exercised,
            unchecked,
            assumptions,
            guessed,
            failure,
            untried,
            given,
            private,
            growths,
            options,
        }
    }

    /// What the user and the examples give the variable `name`.
    pub fn real_values(&self, name: &Text) -> impl Iterator<Item = &Value> {
        self.options.seen.get(name).into_iter().flatten().chain(self.given.variables.get(name))
    }
}

impl<'a> Maker<'a, '_> {
    fn first(&self, is_complete: bool, real_state: Option<State>) -> Result<Made<'a>, Error> {
        let values = self.repairer.with_required(&self.repairer.given.variables);
        let inputs = match (is_complete, &real_state) {
            (true, Some(_)) => self.repairer.inputs(&values),
            (true, None) => self.repairer.settle(values, Effort::None)?,
            (false, _) => self.repairer.settle(values, Effort::Much)?,
        };
        self.applied(Origin::Given, inputs, real_state.unwrap_or_default())
    }

    fn of_example(&self, example: &Example, chosen: &BTreeSet<Text>) -> Option<Made<'a>> {
        let (repairer, mut values) = (&self.repairer, example.values.clone());
        let stands = |(name, _): &(Text, Value)| {
            !example.is_variable_file || chosen.contains(name) || !example.values.contains_key(name)
        };
        values.extend(repairer.given.variables.clone().into_iter().filter(stands));
        let values = repairer.with_required(&values);
        // Plain strings make `vars` that reproduce a finding, but some code takes ids apart.
        let plain: Values = values.iter().map(|(name, it)| (name.clone(), as_json(it))).collect();
        let inputs = match repairer.run(&plain, None) {
            Ok(_) => repairer.inputs(&plain),
            Err(_) => repairer.settle(values.clone(), Effort::Little).ok()?,
        };
        let origin = Origin::Example(example.path.clone());
        let (mut start, done) = self.applied(origin, inputs, State::default()).ok()?;
        start.computed =
            values.into_iter().filter(|(_, it)| is_computed(it)).map(|(name, _)| name).collect();
        Some((start, done))
    }

    fn applied(
        &self,
        origin: Origin,
        inputs: Inputs,
        first_state: State,
    ) -> Result<Made<'a>, Error> {
        let (semantics, mut world) =
            (self.repairer.semantics, World::new(self.config).with_inputs(inputs));
        let apply =
            |world: &World| world.planner(semantics).carry_out(&first_state, Eager::default());
        let (mut done, mut state) = apply(&world)?;
        if first_state.is_empty() && done.unchecked.iter().any(|it| it.argument.is_none()) {
            let repairer =
                Repairer { excused: world.inputs.excused.clone(), ..self.repairer.clone() };
            world.inputs =
                repairer.inputs(&results::shaped(&repairer, values_of(&world.inputs), done));
            (done, state) = apply(&world)?;
        }
        world.state = state;
        world.take_snapshot(semantics);
        let Repairer { given, options, .. } = &self.repairer;
        let is_real = |(name, value): &(&Text, &Value)| {
            options
                .seen
                .get(*name)
                .into_iter()
                .flatten()
                .chain(given.variables.get(*name))
                .any(|it| it == *value)
        };
        let invented = world.inputs.variables.iter().filter(|it| !is_real(it));
        let start = Start {
            invented: invented.map(|(name, _)| name.clone()).collect(),
            computed: BTreeSet::new(),
            is_refused: done.assumptions.iter().any(|(_, it)| *it == Assumption::GuessIsValid),
            deployed: Deployed::new(world),
            origin,
            first_state,
        };
        Ok((start, done))
    }
}

#[derive(Default)]
struct Found<'a> {
    all: Vec<Start<'a>>,
    exercised: BTreeSet<NodeId>,
    unchecked: BTreeSet<Unchecked>,
    assumptions: BTreeSet<(NodeId, Assumption)>,
    untried: usize,
    growths: Vec<Values>,
}

impl<'a> Found<'a> {
    fn add(&mut self, (start, done): Made<'a>) {
        let world = &start.deployed.world;
        if self.all.iter().all(|other| other.deployed.world.inputs != world.inputs) {
            self.unchecked.extend(done.unchecked);
            self.assumptions.extend(done.assumptions);
            self.exercised
                .extend(world.state.resources().filter_map(|(it, _)| world.config().node_of(it)));
            self.all.push(start);
        }
    }

    /// Grows the first start, and then the fullest of the others.
    fn grow(&mut self, maker: &Maker<'a, '_>, progress: &dyn Progress) {
        let config = maker.config;
        let fullness = |at: &usize| self.all[*at].deployed.world.state.resources().count();
        for base in (0..self.all.len()).take(1).chain((1..self.all.len()).max_by_key(fullness)) {
            let (values, excused) =
                (self.all[base].values(), self.all[base].deployed.world.inputs.excused.clone());
            let maker = Maker { config, repairer: Repairer { excused, ..maker.repairer.clone() } };
            // A lookup that finds something new by itself is as much worth having as a resource.
            let is_wanted = |it: &Resource| {
                it.is_managed() || it.facts.as_ref().is_some_and(|it| !it.moves.is_empty())
            };
            let wanted = config
                .resources()
                .filter(|(node, it)| is_wanted(it) && !self.exercised.contains(node));
            let idle: Vec<NodeId> = wanted.map(|(node, _)| node).collect();
            let allowance = TERMS_FOR_GROWING / idle.len().max(1);
            let tried = idle.par_iter().filter(|_| !progress.should_stop());
            let tried: Vec<_> = tried
                .map(|&it| Some((it, grow::additions(&maker.repairer, &values, it, allowance)?)))
                .collect();
            self.untried += idle.len() - tried.len();
            let wishes: Vec<(NodeId, Values)> = tried.into_iter().flatten().collect();
            if base == 0 && self.all[0].origin == Origin::Given {
                self.growths = wishes.iter().map(|(_, more)| more.clone()).collect();
            }
            self.bundle(&maker, &values, wishes);
        }
    }

    /// Makes as few starts as give each resource the additions that it wishes for.
    fn bundle(&mut self, maker: &Maker<'a, '_>, base: &Values, wishes: Vec<(NodeId, Values)>) {
        let mut pending = vec![wishes];
        while let Some(mut wishes) = pending.pop() {
            wishes.retain(|(node, _)| !self.exercised.contains(node));
            let mut all = Values::new();
            let (mut taken, later): (Vec<_>, Vec<_>) = wishes.into_iter().partition(|(_, more)| {
                let fits = more.iter().all(|(name, it)| all.get(name).is_none_or(|own| own == it));
                all.extend(more.clone().into_iter().filter(|_| fits));
                fits
            });
            if taken.is_empty() {
                continue;
            }
            let (repairer, values) =
                (&maker.repairer, base.clone().into_iter().chain(all).collect());
            let inputs = match taken.len() {
                1 => repairer.settle(values, Effort::Little).ok(),
                _ => repairer
                    .repair(values, None, &mut (Effort::Little as usize))
                    .ok()
                    .map(|it| repairer.inputs(&it.0)),
            };
            let made =
                inputs.and_then(|it| maker.applied(Origin::Grown, it, State::default()).ok());
            let has = |start: &Start, node: NodeId| {
                let resource = maker.config[node].resource();
                resource
                    .is_some_and(|it| !start.deployed.world.state.instances_of(&it.name).is_empty())
            };
            let is_modest = |(start, _): &Made| {
                let first = &self.all[0].deployed.world.state;
                let mut all = start.deployed.world.state.resources();
                all.all(|(name, it)| {
                    it.len() <= MOST_GROWN_INSTANCES + first.instances_of(name).len()
                })
            };
            match made
                .filter(is_modest)
                .filter(|(start, _)| taken.iter().any(|(node, _)| has(start, *node)))
            {
                Some(made) => {
                    self.add(made);
                    taken.retain(|(node, _)| !self.exercised.contains(node));
                    pending.push([later, taken].concat());
                }
                None if taken.len() == 1 => pending.push(later),
                None => {
                    let half = taken.split_off(taken.len() / 2);
                    pending.extend([later, half, taken]);
                }
            }
        }
    }

    /// An example that sets what the cloud would otherwise compute, such as an instance's zone,
    /// hides what happens to those who leave it out. So each start is also tried without it.
    fn leave_to_the_cloud(&mut self, maker: &Maker<'a, '_>) {
        let config = maker.config;
        let inherited = config.resources().flat_map(|(node, resource)| {
            let names = resource.facts.iter().flat_map(|facts| facts.survives.keys());
            let spans =
                names.filter_map(|name| resource.argument(name)).map(|argument| argument.span);
            spans.flat_map(move |span| {
                config[node].references.iter().filter(move |it| span.contains(it.span))
            })
        });
        let is_optional = |node: &&Node| {
            node.module == ModuleId::ROOT
                && node.variable().and_then(|it| it.default.as_ref()).is_some_and(Value::is_null)
                && !maker.repairer.given.variables.contains_key(&node.name)
        };
        let names: Vec<&Text> =
            inherited.map(|it| &config[it.node]).filter(is_optional).map(|it| &it.name).collect();
        let twin = |start: &Start| {
            let mut inputs = start.deployed.world.inputs.clone();
            inputs.variables.retain(|name, _| !names.contains(&name));
            (inputs != start.deployed.world.inputs).then_some(())?;
            maker.applied(start.origin.clone(), inputs, State::default()).ok()
        };
        let twins: Vec<Made> = self.all.par_iter().filter_map(twin).collect();
        twins.into_iter().for_each(|made| self.add(made));
    }
}

fn values_of(inputs: &Inputs) -> Values {
    inputs.variables.clone().into_iter().chain(inputs.literals.clone()).collect()
}

fn as_json(value: &Value) -> Value {
    Value::from_json(&value.to_json()).unwrap_or(Value::NULL)
}

/// Whether it is a string that a resource computes, or a collection of nothing else.
fn is_computed(value: &Value) -> bool {
    match value.as_str() {
        Some(text) => made_up_parts(text).any(|it| !is_of_first_rank(it)),
        None => !value.children().is_empty() && value.children().iter().all(is_computed),
    }
}
