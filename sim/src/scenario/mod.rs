//! Scenarios: a [`World`], the [`Step`]s that edit, plan and apply it, and the case files that
//! store them. This module also reads variable values and real state.

mod case;
mod deployed;
mod error_class;
mod record;
mod step;
mod variables;

use std::sync::Arc;

pub use case::{CASE_FILE, Case, CodeLocation, ExpectedFinding};
pub use deployed::{SavedPlan, import_state};
pub use error_class::ErrorClass;
pub use record::Record;
pub use step::{Refresh, Step};
pub use variables::{
    VariableSource, automatic_files, from_input, gather_variables, parse_setting, read_variables,
};

use crate::apply::Interleaving;
use crate::config::Config;
use crate::diagnostic::Diagnostic;
use crate::eval::Error;
use crate::plan::{Inputs, PlanRequest, Planner, Snapshot};
use crate::semantics::{Features, Semantics};
use crate::state::{Instance, State};
use crate::value::Text;

/// Code, inputs and state at one moment. A clone is cheap.
#[derive(Clone)]
pub struct World<'a> {
    first_config: &'a Config,
    /// The code after the latest `swap`.
    swapped: Option<Arc<Config>>,
    /// The current variables and edited values.
    pub inputs: Inputs,
    /// What has been applied so far.
    pub state: State,
    snapshot: Option<Arc<Snapshot>>,
}

impl<'a> World<'a> {
    /// Creates a world with no inputs and an empty state.
    pub fn new(config: &'a Config) -> World<'a> {
        World {
            first_config: config,
            swapped: None,
            inputs: Inputs::default(),
            state: State::default(),
            snapshot: None,
        }
    }

    /// Returns the world with its inputs replaced.
    #[must_use]
    pub fn with_inputs(self, inputs: Inputs) -> World<'a> {
        World { inputs, ..self }
    }

    /// Returns the current code, which a step's `swap` may have changed.
    pub fn config(&self) -> &Config {
        self.swapped.as_deref().unwrap_or(self.first_config)
    }

    /// Whether a step has swapped a file of the code.
    pub fn is_swapped(&self) -> bool {
        self.swapped.is_some()
    }

    /// Returns a planner for the current code and inputs, which uses the snapshot if there is one.
    pub fn planner(&self, semantics: Semantics) -> Planner<'_> {
        let snapshot = self.snapshot.as_deref();
        Planner { config: self.config(), inputs: &self.inputs, semantics, snapshot }
    }

    /// Evaluates the world once and caches the values, so that each later step evaluates only what
    /// it affects.
    pub fn take_snapshot(&mut self, semantics: Semantics) {
        let mut state = std::mem::take(&mut self.state);
        self.snapshot = Snapshot::take(&self.planner(semantics), &mut state).map(Arc::new);
        self.state = state;
    }

    /// Returns the snapshot, so that another world can share it.
    pub fn snapshot(&self) -> Option<Arc<Snapshot>> {
        self.snapshot.clone()
    }

    /// Returns the world with its snapshot replaced. A snapshot saves work only for the code and
    /// the state that it was taken of.
    #[must_use]
    pub fn with_snapshot(self, snapshot: Option<Arc<Snapshot>>) -> World<'a> {
        World { snapshot, ..self }
    }

    /// Converts an error in the current code to a diagnostic that has its source text.
    pub fn locate(&self, error: &Error) -> Diagnostic {
        error.fault().clone().locate(&self.config().sources)
    }

    /// Plans and applies the current configuration, with no edit.
    pub fn start(&mut self, semantics: Semantics) -> Result<(), Error> {
        let planner = self.planner(semantics);
        let applied =
            planner.apply(&planner.plan(&self.state, PlanRequest::default())?, Interleaving::Lucky);
        self.state = applied.state;
        applied.error.map_or(Ok(()), Err)
    }

    /// Makes a step's edits to the code, the inputs and the state, and plans nothing.
    pub fn edit(&mut self, step: &Step) -> Result<(), Diagnostic> {
        if let Some(key) = step.key_not_simulated() {
            let why = format!("this use of `{key}` in a step is not simulated");
            return Err(Diagnostic::new(why).with_help("run the case with `replay --against`"));
        }
        if !step.swap.is_empty() {
            let mut folder = self.config().folder.clone();
            for (file, replacement) in &step.swap {
                folder = folder.with(file, self.first_config.folder.read_text(replacement)?);
            }
            self.swapped = Some(Arc::new(Config::load(folder, self.config().options.clone())?));
        }
        let config = self.config();
        let hidden = step.hide.iter().filter_map(|it| it.split('.').next());
        let mut variables = step.set.keys().map(Text::as_str).chain(hidden);
        if let Some(name) = variables.find(|name| config.root_variable(name).is_none()) {
            return Err(Diagnostic::new(format!("cannot set `{name}`: there is no such variable")));
        }
        let exists = |name: &str| {
            config.literal(name).is_some()
                || config.external_result(name).is_some()
                || config.is_data_file(name)
        };
        if let Some(name) = step.edit.keys().find(|name| !exists(name)) {
            return Err(Diagnostic::new(format!(
                "cannot edit `{name}`: there is no such list, map, count, data file or data source"
            )));
        }
        self.inputs.variables.extend(step.set.clone());
        self.inputs.literals.extend(step.edit.clone());
        for (addresses, verb) in [(&step.taint, "taint"), (&step.vanish, "remove")] {
            for address in addresses {
                let missing = || {
                    Diagnostic::new(format!("cannot {verb} `{address}`: there is no such instance"))
                };
                let instance =
                    self.state.get(address).filter(|_| address.is_managed()).ok_or_else(missing)?;
                let tainted = (verb == "taint")
                    .then(|| Instance { is_tainted: true, ..Instance::clone(instance) });
                self.state.put(address, tainted);
            }
        }
        // Terraform accepts a `-replace` that names no existing instance.
        for old in Vec::from_iter(step.replace.iter().filter_map(|it| self.state.get(it).cloned()))
        {
            self.state
                .put(&old.address, Some(Instance { is_tainted: true, ..Instance::clone(&old) }));
        }
        Ok(())
    }

    /// Applies the configuration, and then edits, plans and applies each step. Returns one record
    /// for each step that ran. A failed plan or apply ends the run, unless the step asked for the
    /// failure.
    pub fn run(self, semantics: Semantics, steps: &[Step]) -> Result<Vec<Record>, Diagnostic> {
        self.run_with_features(None, semantics, steps)
    }

    /// Like [`World::run`], for a release that supports only the features in `language`. A step
    /// that swaps in code with other features fails.
    pub fn run_with_features(
        mut self,
        language: Option<Features>,
        semantics: Semantics,
        steps: &[Step],
    ) -> Result<Vec<Record>, Diagnostic> {
        self.start(semantics).map_err(|error| self.locate(&error))?;
        let mut records = Vec::new();
        for step in steps {
            self.edit(step)?;
            if self.is_swapped() && language.is_some_and(|it| !it.covers(self.config().features)) {
                let error = Some("the code has syntax that this release does not read".into());
                records.push(Record { error, ..Record::default() });
                break;
            }
            let planner = self.planner(semantics);
            let plan = match planner.plan(&self.state, step.request()) {
                Ok(plan) => plan,
                Err(error) => {
                    records.push(Record::failed(&error));
                    break;
                }
            };
            let applied = planner.apply_failing(&plan, &step.fail, Interleaving::Lucky);
            records.push(Record::of(&plan, applied.failure()));
            if applied.error.is_some() {
                break;
            }
            self.state = applied.state;
        }
        Ok(records)
    }
}
