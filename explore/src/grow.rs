//! Looks for values that make a configuration work at all, or that give a resource instances.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::eval::{Error, ErrorKind};
use tfchurn_sim::plan::{Eager, Inputs, Planner, Scope};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Text, Value, is_identifier};

use crate::{inputs, invent, switches};

pub type Values = BTreeMap<Text, Value>;

/// Bounds on the search, in runs of hindsight.
const MOST_REPAIRS: usize = 40;
const MOST_GUESSES: usize = 150;

pub struct Grower<'a> {
    pub config: &'a Config,
    pub semantics: Semantics,
    /// What the user gave. Of that, only empty collections are changed.
    pub given: &'a Inputs,
    /// Values that examples give each variable.
    pub seen: BTreeMap<Text, Vec<Value>>,
}

/// A choice of an option for some variables, over a base.
#[derive(Clone, Default)]
struct Guess {
    choices: BTreeMap<NodeId, usize>,
    members: BTreeSet<Text>,
}

fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || inputs::count(value) == Some(0)
        || is_empty_collection(value)
}

fn is_empty_collection(value: &Value) -> bool {
    (value.as_seq().is_some() || value.as_map().is_some()) && value.children().is_empty()
}

impl Grower<'_> {
    /// `base` with whatever it takes to be carried out: required variables, and blanks that fail.
    pub fn repair(&self, base: &Values) -> Result<Values, Error> {
        let missing = self
            .config
            .root_variables()
            .filter(|(_, name, it)| it.default.is_none() && !base.contains_key(*name));
        let guess =
            Guess { choices: missing.map(|(node, ..)| (node, 0)).collect(), ..Guess::default() };
        self.mend(base, guess, None, MOST_REPAIRS).map(|(guess, _)| self.values(base, &guess))
    }

    /// `base` with as little more as gives `resource` instances.
    pub fn exercise(&self, base: &Values, resource: NodeId) -> Option<Values> {
        let scope = Arc::new(Scope::around(self.config, [resource]));
        let name = &self.config[resource].resource()?.name;
        let free = self.free(base, inputs::gates(self.config, resource));
        let is_switch = |node: &NodeId| !self.other_settings(base, *node).is_empty();
        let is_off =
            |node: &NodeId| self.current(base, *node).and_then(switches::flag) == Some(false);
        let is_collection = |node: &NodeId| {
            self.options(base, *node, &BTreeSet::new())
                .first()
                .is_some_and(|it| !it.children().is_empty())
        };
        let choosing = |test: &dyn Fn(&NodeId) -> bool| {
            free.iter().filter(|it| test(it)).map(|&it| (it, 0)).collect::<BTreeMap<_, _>>()
        };
        let centres = [
            choosing(&is_collection),
            choosing(&|it| is_collection(it) || is_off(it)),
            choosing(&|it| !is_switch(it) || is_off(it)),
            choosing(&|it| !is_switch(it)),
        ];
        let deviations = centres.iter().flat_map(|centre| {
            free.iter().flat_map(move |&node| {
                [None, Some(0), Some(1), Some(2)].map(|choice| deviation(centre, node, choice))
            })
        });
        let mut tried = BTreeSet::new();
        let is_valid = |choices: &BTreeMap<NodeId, usize>| {
            choices.iter().all(|(&node, &at)| {
                at == 0 || at < self.options(base, node, &BTreeSet::new()).len()
            })
        };
        let guesses = centres
            .iter()
            .cloned()
            .chain(deviations)
            .filter(|it| !it.is_empty() && is_valid(it) && tried.insert(it.clone()));
        let works = |guess: Guess, scope, repairs| {
            self.mend(base, guess, scope, repairs)
                .ok()
                .filter(|(_, state)| !state.instances_of(name).is_empty())
        };
        guesses.take(MOST_GUESSES).find_map(|choices| {
            let (mut guess, _) =
                works(Guess { choices, ..Guess::default() }, Some(&scope), MOST_REPAIRS / 4)?;
            for node in guess.choices.clone().into_keys() {
                let leaner =
                    Guess { choices: deviation(&guess.choices, node, None), ..guess.clone() };
                guess = works(leaner, Some(&scope), 0).map_or(guess, |(leaner, _)| leaner);
            }
            works(guess, None, MOST_REPAIRS / 2).map(|(guess, _)| self.values(base, &guess))
        })
    }

    /// Changes `guess` at each failure, until there is none.
    fn mend(
        &self,
        base: &Values,
        mut guess: Guess,
        scope: Option<&Arc<Scope>>,
        repairs: usize,
    ) -> Result<(Guess, State), Error> {
        let mut outcome = self.run(base, &guess, scope);
        let mut spent = 0;
        while let Err(error) = &outcome {
            let is_progress = |next: &Result<State, Error>| {
                next.as_ref().err().is_none_or(|it| self.is_later(it, error))
            };
            let attempts =
                self.remedies(base, &guess, error).into_iter().take(repairs.saturating_sub(spent));
            let mut runs = attempts
                .inspect(|_| spent += 1)
                .map(|remedy| (self.run(base, &remedy, scope), remedy));
            (outcome, guess) =
                runs.find(|(next, _)| is_progress(next)).ok_or_else(|| error.clone())?;
        }
        outcome.map(|state| (guess, state))
    }

    fn is_later(&self, new: &Error, old: &Error) -> bool {
        let position = |error: &Error| {
            self.config.graph.order().iter().position(|&node| Some(node) == error.node())
        };
        position(new) > position(old)
            || (new.node() == old.node() && new.fault().span != old.fault().span)
    }

    /// Guesses that might get past `error`: a member that the code reads, a blank filled, or
    /// another option for something invented.
    fn remedies(&self, base: &Values, guess: &Guess, error: &Error) -> Vec<Guess> {
        // Reaching a limit is slow, and no guess of ours is the cure.
        let is_limit = matches!(error.kind(), ErrorKind::TooLarge(_));
        let Some(node) = error.node().filter(|_| !is_limit) else { return Vec::new() };
        let (span, place) = (error.fault().span, self.config.sources.place(error.fault().span));
        let last_word = place
            .text()
            .trim_end_matches(['"', ']', ')'])
            .rsplit(['.', '"'])
            .next()
            .filter(|it| is_identifier(it));
        let with_member = last_word.filter(|it| !guess.members.contains(*it)).map(|word| Guess {
            members: guess.members.iter().cloned().chain([word.into()]).collect(),
            ..guess.clone()
        });
        let near: Vec<NodeId> = self.config[node]
            .references
            .iter()
            .filter(|it| span.contains(it.span))
            .map(|it| it.node)
            .collect();
        let mut suspects = self.free(base, near.iter().copied());
        suspects.sort_by_key(|it| !near.contains(it));
        suspects.extend(
            self.free(base, [node])
                .into_iter()
                .filter(|it| guess.choices.contains_key(it) || near.is_empty()),
        );
        let mut seen = BTreeSet::new();
        let others = suspects.into_iter().filter(|it| seen.insert(*it)).flat_map(|suspect| {
            let first = guess.choices.get(&suspect).map_or(0, |at| at + 1);
            let is_switch = !self.other_settings(base, suspect).is_empty();
            let options =
                if is_switch { 0 } else { self.options(base, suspect, &guess.members).len() };
            (first..options).map(move |at| Guess {
                choices: deviation(&guess.choices, suspect, Some(at)),
                ..guess.clone()
            })
        });
        with_member.into_iter().chain(others).collect()
    }

    /// The root variables behind `nodes` that we may set, by name.
    fn free(&self, base: &Values, nodes: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let upstream = self.config.graph.upstream(nodes);
        let is_free = |(node, name, _): &(NodeId, &Text, _)| {
            upstream[*node]
                && match self.given.variables.get(*name) {
                    Some(given) => is_empty_collection(given),
                    None => {
                        self.current(base, *node).is_none_or(is_blank)
                            || !self.other_settings(base, *node).is_empty()
                    }
                }
        };
        let sorted: BTreeMap<&Text, NodeId> = self
            .config
            .root_variables()
            .filter(is_free)
            .map(|(node, name, _)| (name, node))
            .collect();
        sorted.into_values().collect()
    }

    fn current<'v>(&'v self, base: &'v Values, node: NodeId) -> Option<&'v Value> {
        base.get(&self.config[node].name).or(self.config[node].variable()?.default.as_ref())
    }

    fn other_settings(&self, base: &Values, node: NodeId) -> Vec<Value> {
        let current = self.current(base, node);
        current.map(|it| switches::other_settings(self.config, node, it)).unwrap_or_default()
    }

    fn options(&self, base: &Values, node: NodeId, members: &BTreeSet<Text>) -> Vec<Value> {
        let settings = self.other_settings(base, node);
        if !settings.is_empty() {
            return settings;
        }
        let seen = self
            .seen
            .get(&self.config[node].name)
            .into_iter()
            .flatten()
            .filter(|it| !is_blank(it))
            .take(1);
        seen.cloned().chain(invent::options(self.config, node, members)).collect()
    }

    fn values(&self, base: &Values, guess: &Guess) -> Values {
        let chosen = |(&node, &at): (&NodeId, &usize)| {
            Some((
                self.config[node].name.clone(),
                self.options(base, node, &guess.members).into_iter().nth(at)?,
            ))
        };
        base.clone().into_iter().chain(guess.choices.iter().filter_map(chosen)).collect()
    }

    fn run(
        &self,
        base: &Values,
        guess: &Guess,
        scope: Option<&Arc<Scope>>,
    ) -> Result<State, Error> {
        let inputs = Inputs {
            variables: self.values(base, guess),
            workspace: self.given.workspace.clone(),
            ..Inputs::default()
        };
        let planner = Planner::new(self.config, &inputs, self.semantics);
        Ok(planner.carry_out(&State::default(), Eager { scope, ..Eager::default() })?.1)
    }
}

fn deviation(
    choices: &BTreeMap<NodeId, usize>,
    node: NodeId,
    choice: Option<usize>,
) -> BTreeMap<NodeId, usize> {
    choices
        .clone()
        .into_iter()
        .filter(|(own, _)| *own != node)
        .chain(choice.map(|at| (node, at)))
        .collect()
}
