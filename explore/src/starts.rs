//! The worlds that a search starts from. A module's defaults usually make nothing, so after what
//! the user gave come its examples' values, and then values grown for each resource still missing.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tfchurn_sim::assumptions::Assumption;
use tfchurn_sim::config::{Config, ModuleId, Node, NodeId};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::{Eager, Inputs, Unchecked};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Text, Value};

use crate::examples::{self, Example};
use crate::grow::{Grower, Values};
use tfchurn_oracles::trial::Deployed;

/// A bound on the starts that only repeat resources, and on the resources that are grown for.
const MOST_EXTRA: usize = 400;

pub struct Start<'a> {
    /// Where its values are from, if not from the user.
    pub origin: Option<String>,
    /// Applied by hindsight, so the same under every release.
    pub deployed: Deployed<'a>,
    /// The resources to which no earlier start gave an instance.
    pub novel: Vec<NodeId>,
    /// Whether it adds to the first start's values, and so is an edit of it.
    pub is_grown: bool,
    /// The variables whose values come from neither the user nor an example.
    pub invented: BTreeSet<Text>,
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
}

pub struct Starts<'a> {
    pub all: Vec<Start<'a>>,
    pub exercised: BTreeSet<NodeId>,
    pub unchecked: BTreeSet<Unchecked>,
    pub assumptions: BTreeSet<(NodeId, Assumption)>,
    /// Required variables that were given no value.
    pub guessed: Vec<Text>,
    /// Why the user's own values make no start.
    pub failure: Option<Diagnostic>,
    /// How many sets of values, and resources to grow values for, there were too many of.
    pub untried: usize,
    config: &'a Config,
    semantics: Semantics,
    pub given: Inputs,
    /// The variables that get a value from outside the code: from the user, or a variables file.
    pub private: BTreeSet<Text>,
    /// Values that examples give each variable.
    seen: BTreeMap<Text, Vec<Value>>,
}

impl<'a> Starts<'a> {
    /// With a `real_state`, that is the only start. A variables file in the folder overrides
    /// what is `given`, as it would for Terraform, but for the variables that were `chosen`.
    pub fn find(
        config: &'a Config,
        semantics: Semantics,
        given: &Inputs,
        chosen: &BTreeSet<Text>,
        real_state: Option<State>,
    ) -> Starts<'a> {
        let missing = config
            .root_variables()
            .filter(|(_, name, it)| it.default.is_none() && !given.variables.contains_key(*name));
        let mut starts = Starts {
            all: Vec::new(),
            exercised: BTreeSet::new(),
            unchecked: BTreeSet::new(),
            assumptions: BTreeSet::new(),
            guessed: missing.map(|(_, name, _)| name.clone()).collect(),
            failure: None,
            untried: 0,
            given: given.clone(),
            private: given.variables.keys().cloned().collect(),
            seen: BTreeMap::new(),
            config,
            semantics,
        };
        let is_bare = given.variables.is_empty() && real_state.is_none();
        let examples = if real_state.is_none() || !starts.guessed.is_empty() {
            examples::harvest(config, semantics)
        } else {
            Vec::new()
        };
        for (name, value) in examples.iter().flat_map(|it| &it.values) {
            starts.seen.entry(name.clone()).or_default().push(value.clone());
        }
        let files = examples.iter().filter(|it| it.is_variable_file);
        starts.private.extend(files.flat_map(|it| it.values.keys().cloned()));
        let grower = Grower { config, semantics, given, seen: starts.seen.clone() };
        // Values that the user gave, and that are complete and fail, are the user's to mend.
        let first = match starts.guessed.is_empty() && !is_bare {
            true => Ok(given.variables.clone()),
            false => grower
                .repair(&given.variables)
                .map_err(|error| error.fault().clone().locate(&config.sources)),
        };
        if let Ok(values) = &first {
            starts.guessed = values
                .keys()
                .filter(|name| !given.variables.contains_key(*name))
                .cloned()
                .collect();
        }
        let is_real = real_state.is_some();
        starts.failure = first
            .and_then(|values| starts.add(None, values, real_state.unwrap_or_default(), false))
            .err();
        if is_real || (starts.failure.is_some() && !is_bare && starts.guessed.is_empty()) {
            return starts;
        }
        // Plain strings make `vars` that reproduce a finding, but some code takes ids apart.
        let repair =
            |values: &Values| grower.repair(&as_json(values)).or_else(|_| grower.repair(values));
        let with_given = |example: &Example| {
            let mut values = example.values.clone();
            let stands = |(name, _): &(Text, Value)| {
                !example.is_variable_file
                    || chosen.contains(name)
                    || !example.values.contains_key(name)
            };
            values.extend(given.variables.clone().into_iter().filter(stands));
            values
        };
        starts.untried = examples.len().saturating_sub(MOST_EXTRA);
        let examples = examples.par_iter().take(MOST_EXTRA);
        let repaired: Vec<_> = examples.map(|it| (&it.path, repair(&with_given(it)))).collect();
        for (path, values) in repaired {
            let origin = Some(config.folder.full_path(path).display().to_string());
            _ = values.map(|values| starts.add(origin, values, State::default(), false));
        }
        starts.grow(&grower);
        starts.leave_to_the_cloud();
        starts
    }

    /// An example that sets what the cloud would otherwise compute, such as an instance's zone,
    /// hides what happens to those who leave it out. So each start is also tried without it.
    fn leave_to_the_cloud(&mut self) {
        let config = self.config;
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
        };
        let names: Vec<&Text> =
            inherited.map(|it| &config[it.node]).filter(is_optional).map(|it| &it.name).collect();
        for at in 0..self.all.len() {
            let (start, is_set_by_us) = (&self.all[at], |name: &Text| {
                names.contains(&name) && !self.given.variables.contains_key(name)
            });
            let (mut values, novel) =
                (start.deployed.world.inputs.variables.clone(), start.novel.clone());
            let count = self.all.len();
            values.retain(|name, _| !is_set_by_us(name));
            _ = self.add(start.origin.clone(), values, State::default(), false);
            self.all[count..].iter_mut().for_each(|twin| twin.novel.extend(&novel));
        }
    }

    fn grow(&mut self, grower: &Grower) {
        let values = |start: &Start| start.deployed.world.inputs.variables.clone();
        let fullest = self
            .all
            .iter()
            .skip(1)
            .max_by_key(|start| start.deployed.world.state.resources().count());
        let bases: Vec<Values> = self.all.first().into_iter().chain(fullest).map(values).collect();
        let mut attempts = 0;
        for (node, _) in self.config.resources().filter(|(_, it)| it.is_managed()) {
            let has_unknown_keys = |it: &Unchecked| {
                it.argument.is_none()
                    && (it.node == node
                        || self.config.calls_around(node).any(|call| call == it.node))
            };
            if self.exercised.contains(&node) || self.unchecked.iter().any(has_unknown_keys) {
                continue;
            }
            attempts += 1;
            if attempts > MOST_EXTRA {
                self.untried += 1;
                continue;
            }
            if let Some((at, values)) = bases
                .iter()
                .enumerate()
                .find_map(|(at, base)| Some((at, grower.exercise(base, node)?)))
            {
                _ = self.add(
                    Some("values grown from their types".into()),
                    values,
                    State::default(),
                    at == 0,
                );
            }
        }
    }

    /// What the user and the examples give the variable `name`.
    pub fn real_values(&self, name: &Text) -> impl Iterator<Item = &Value> {
        self.seen.get(name).into_iter().flatten().chain(self.given.variables.get(name))
    }

    fn add(
        &mut self,
        origin: Option<String>,
        variables: Values,
        first_state: State,
        is_grown: bool,
    ) -> Result<(), Diagnostic> {
        let is_real = |name: &Text, value: &Value| self.real_values(name).any(|it| it == value);
        let invented = variables
            .iter()
            .filter(|(name, value)| !is_real(name, value))
            .map(|(name, _)| name.clone())
            .collect();
        let inputs =
            Inputs { variables, workspace: self.given.workspace.clone(), ..Inputs::default() };
        if self.all.iter().any(|start| start.deployed.world.inputs == inputs) {
            return Ok(());
        }
        let mut world = World::new(self.config).with_inputs(inputs);
        world.state = first_state.clone();
        let settled = world.planner(self.semantics).carry_out(&world.state, Eager::default());
        let settled = settled.map_err(|error| world.locate(&error))?;
        self.unchecked.extend(settled.0.unchecked);
        self.assumptions.extend(settled.0.assumptions);
        world.state = settled.1;
        world.take_snapshot(self.semantics);
        let present = world.state.resources().filter_map(|(name, _)| self.config.node_of(name));
        let novel = present.filter(|&node| self.exercised.insert(node)).collect();
        self.all.push(Start {
            origin,
            deployed: Deployed::new(world),
            novel,
            is_grown,
            invented,
            first_state,
        });
        Ok(())
    }
}

fn as_json(values: &Values) -> Values {
    let plain = |value: &Value| Value::from_json(&value.to_json()).unwrap_or(Value::NULL);
    values.iter().map(|(name, value)| (name.clone(), plain(value))).collect()
}
