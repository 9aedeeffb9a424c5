//! Upstream roots, whose outputs another root reads. Each is applied once in simulation to get its
//! outputs, and the result is cached.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_sim::config::Config;
use tfchurn_sim::files::Reads;
use tfchurn_sim::guesses::{GuessedInputs, Tracker};
use tfchurn_sim::plan::{Inputs, Planner};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Guess, GuessSource, Marks, Text, Value};

use crate::memo::Memo;
use crate::settings::Environment;

/// Cached results for upstream roots.
#[derive(Debug, Default)]
pub(crate) struct UpstreamCache {
    /// The result of applying each root, keyed by the root's real path and a hash of its
    /// environment and options.
    pub outcomes: Memo<(PathBuf, Digest), UpstreamResult>,
    /// The environments in which each root is deployed, by its real path.
    pub deployments: Memo<PathBuf, Vec<Option<Environment>>>,
}

/// The result of loading and applying one upstream root.
#[derive(Clone, Debug)]
pub(crate) struct UpstreamResult {
    /// `None` if the root fails, or depends on roots that read each other.
    pub applied: Option<Arc<AppliedRoot>>,
    /// Whether the root is in a dependency cycle, or reads a root that is. Such a root gets no
    /// outputs, so that results do not depend on which root is loaded first.
    pub is_circular: bool,
    pub reads: Arc<Reads>,
    /// A hash of the files that the root read. Where its outputs are unknown, this shows whether
    /// they may differ between two versions.
    pub files: Digest,
}

/// An upstream root after a successful simulated apply.
#[derive(Debug)]
pub(crate) struct AppliedRoot {
    /// The root's outputs. Any part of a value that depends on a guess is marked with that guess.
    pub outputs: BTreeMap<Text, Value>,
    state: State,
    missing_modules: usize,
}

impl AppliedRoot {
    /// Applies the root on top of the state of its `earlier` version, so that resources which a
    /// change keeps have the same ids. `name` is the root's name, which is the same in both versions.
    pub fn of(
        config: &Config,
        name: &str,
        mut inputs: Inputs,
        mut unknowns: GuessedInputs,
        semantics: Semantics,
        earlier: Option<&AppliedRoot>,
    ) -> Option<AppliedRoot> {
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
        let output = |(output_name, value): (Text, Value)| {
            // A sensitive output loses its sensitivity when another root reads it, and could then
            // appear in a report. So it is replaced with an opaque value.
            let is_secret = value.contents().sensitive;
            let guesses = Marks { guesses: value.deep_marks().guesses, ..Marks::default() };
            let value = if is_secret {
                Value::opaque(&output_name, &[value]).with_marks(guesses)
            } else {
                value
            };
            (
                output_name,
                value
                    .edit_marks(&|it| it.guesses.iter_mut().for_each(|it| as_dependency(it, name))),
            )
        };
        let outputs = tracked.root_outputs.into_iter().map(output).collect();
        // If the base and the head have different numbers of modules installed, their outputs could
        // differ for that reason alone, which would look like a change.
        let is_comparable = earlier.is_none_or(|it| it.missing_modules == missing_modules);
        is_comparable.then_some(AppliedRoot { outputs, state, missing_modules })
    }
}

/// Turns a guess about a variable of `root` into a guess about the dependency as a whole, because
/// the reading root has no such variable.
fn as_dependency(guess: &mut Guess, root: &str) {
    if matches!(*guess.source, GuessSource::Variable(_)) {
        guess.source = Arc::new(GuessSource::Dependency(root.into()));
    }
    guess.is_unmodified = false;
}

/// Whether an output depends on a variable whose value we had to make up.
pub(crate) fn depends_on_made_up_variable(output: &Value) -> bool {
    output.deep_marks().guesses.iter().any(|it| matches!(*it.source, GuessSource::Dependency(_)))
}

/// An empty state whose serial depends on `name`. Ids are derived from the address and the serial,
/// and two roots with the same code must not get the same ids.
fn first_state(name: &str) -> State {
    let mut state = State::default();
    state.serial = 100 + name.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 99_991);
    state
}
