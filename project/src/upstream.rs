//! The roots that others read. Each is applied once in simulation, for its outputs.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::Config;
use tfchurn_sim::files::Reads;
use tfchurn_sim::guesses::{Tracker, Unknowns};
use tfchurn_sim::plan::{Inputs, Planner};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Guess, GuessSource, Marks, Text, Value};

use crate::settings::Environment;

/// What has been worked out so far, by a root's real path and by what it was given.
#[derive(Debug, Default)]
pub(crate) struct Upstream {
    pub outcomes: Memo<(PathBuf, Digest), Outcome>,
    pub deployments: Memo<PathBuf, Vec<Option<Environment>>>,
}

#[derive(Debug)]
pub(crate) struct Memo<K, V>(Mutex<BTreeMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Memo<K, V> {
        Memo(Mutex::default())
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    /// `None` if it fails, or leads to roots that read each other.
    pub applied: Option<Arc<Applied>>,
    /// No root in a cycle gets outputs, so that results do not depend on order.
    pub is_circular: bool,
    pub reads: Arc<Reads>,
    /// A hash of the files that it read, which stands for outputs that we lack.
    pub files: Digest,
}

#[derive(Debug)]
pub(crate) struct Applied {
    /// With their guesses marked.
    pub outputs: BTreeMap<Text, Value>,
    state: State,
    missing_modules: usize,
}

impl<K: Ord, V: Clone> Memo<K, V> {
    /// No lock is held while `work_out` runs, since it may ask for more.
    pub fn get(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        let known = self.0.lock().ok().and_then(|it| it.get(&key).cloned());
        known.unwrap_or_else(|| {
            let value = work_out();
            self.0.lock().ok().map(|mut it| it.insert(key, value.clone()));
            value
        })
    }
}

impl Applied {
    /// Over the state of the `earlier` version, so that what a change keeps has the same ids. `name`
    /// is the root's, the same in both versions.
    pub fn of(
        (config, name): (&Config, &str),
        (mut inputs, mut unknowns): (Inputs, Unknowns),
        semantics: Semantics,
        earlier: Option<&Applied>,
    ) -> Option<Applied> {
        for (_, name, _) in config.root_variables().filter(|it| it.2.default.is_none()) {
            if !inputs.variables.contains_key(name) {
                inputs.variables.insert(name.clone(), Value::opaque(name, &[]));
                let guess = Guess::of(GuessSource::Variable(name.clone()));
                unknowns.variables.entry(name.clone()).or_insert(Value::NULL.with_guess(guess));
            }
        }
        let prior = earlier.map_or_else(|| first_state(name), |it| it.state.clone());
        let tracked = Tracker::run(&Planner::new(config, &inputs, semantics), &prior, &unknowns);
        let (state, missing_modules) = (tracked.outcome?.1, config.missing_modules.len());
        let output = |(own, value): (Text, Value)| {
            // A reader does not know which outputs are secrets, so it is not given them.
            let is_secret = value.contents().sensitive;
            let guesses = Marks { guesses: value.deep_marks().guesses, ..Marks::default() };
            let value =
                if is_secret { Value::opaque(&own, &[value]).with_marks(guesses) } else { value };
            (
                own,
                value
                    .edit_marks(&|it| it.guesses.iter_mut().for_each(|it| as_dependency(it, name))),
            )
        };
        let outputs = tracked.root_outputs.into_iter().map(output).collect();
        // A module that only one version has installed would look like a change.
        let is_comparable = earlier.is_none_or(|it| it.missing_modules == missing_modules);
        is_comparable.then_some(Applied { outputs, state, missing_modules })
    }
}

/// The reader has no such variable, so to it the guess is one about the other root.
fn as_dependency(guess: &mut Guess, root: &str) {
    if matches!(*guess.source, GuessSource::Variable(_)) {
        guess.source = Arc::new(GuessSource::Dependency(root.into()));
    }
    guess.is_itself = false;
}

/// Whether an output is made from a variable that we had to make up.
pub(crate) fn is_invented(output: &Value) -> bool {
    output.deep_marks().guesses.iter().any(|it| matches!(*it.source, GuessSource::Dependency(_)))
}

/// Ids follow from an address and the number of applies, and two roots with the same code must not share them.
fn first_state(name: &str) -> State {
    let mut state = State::default();
    state.serial = 100 + name.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 99_991);
    state
}
