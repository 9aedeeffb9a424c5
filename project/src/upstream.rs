//! The roots that others read: each is applied once in simulation, for its outputs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tfchurn_sim::config::{Config, ModuleId, NodeId, NodeKind, tidy};
use tfchurn_sim::eval::Observer;
use tfchurn_sim::plan::{Eager, Inputs, Planner};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Marks, Text, Value};

use crate::paths::{checkout_of, file_name, real, relative};
use crate::remote_state::{self, Location};

type Writers = Arc<Vec<(PathBuf, Location)>>;

/// What has been worked out so far. Clones share it. All paths are real.
#[derive(Clone, Default)]
pub struct Upstream {
    applied: Arc<Mutex<BTreeMap<PathBuf, Outcome>>>,
    /// By the top of the repository.
    writers: Arc<Mutex<BTreeMap<PathBuf, Writers>>>,
    /// The roots that are waiting for the one in hand.
    pub(crate) waiting: Vec<PathBuf>,
    /// For the head of a change: one folder of it, and the same in the base.
    pub(crate) base: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
pub(crate) enum Outcome {
    Applied(Arc<Applied>),
    Failed,
    /// It leads to roots that read each other. Which was asked for first must not matter, so none has outputs.
    Circular,
}

pub(crate) struct Applied {
    pub outputs: BTreeMap<Text, Value>,
    /// Whether every variable had a value.
    pub has_all_values: bool,
    state: State,
    missing_modules: usize,
}

impl Upstream {
    /// No lock is held while `apply` runs, since it asks for more.
    pub(crate) fn outcome(&self, folder: &Path, apply: impl FnOnce() -> Outcome) -> Outcome {
        const MOST_WAITING: usize = 64;
        if self.waiting.iter().any(|it| it == folder) || self.waiting.len() > MOST_WAITING {
            return Outcome::Circular;
        }
        let known = self.applied.lock().ok().and_then(|it| it.get(folder).cloned());
        known.unwrap_or_else(|| {
            let outcome = apply();
            self.applied
                .lock()
                .into_iter()
                .for_each(|mut it| _ = it.insert(folder.into(), outcome.clone()));
            outcome
        })
    }

    /// The same root before the change.
    pub(crate) fn in_base(&self, folder: &Path) -> Option<PathBuf> {
        let (head, base) = self.base.as_ref()?;
        Some(real(&tidy(&base.join(relative(folder, head))))).filter(|it| it != folder)
    }

    /// The one root that keeps its state at `location`, as seen from the root in `folder`.
    pub(crate) fn writer(&self, location: &Location, folder: &Path) -> Option<PathBuf> {
        let writes =
            |it: &&Path| remote_state::location_of(it).is_some_and(|it| it.is_same(location));
        if let Some(beside) = location.local_folder().filter(writes) {
            return Some(real(beside));
        }
        let top = checkout_of(folder)?;
        let all = self
            .writers
            .lock()
            .ok()?
            .entry(top.clone())
            .or_insert_with(|| remote_state::writers(&top).into())
            .clone();
        match Vec::from_iter(all.iter().filter(|it| it.1.is_same(location)))[..] {
            [(only, _)] => Some(only.clone()),
            _ => None,
        }
    }
}

struct Outputs<'a>(&'a Config, BTreeMap<Text, Value>);

impl Observer for Outputs<'_> {
    fn declared(&mut self, node: NodeId, value: &Value) {
        let node = &self.0[node];
        if node.module == ModuleId::ROOT
            && matches!(node.kind, NodeKind::Output { .. })
            && value.is_wholly_known()
        {
            // A reader does not know which outputs are secrets, so it is not given them.
            let own = match value.contents().sensitive {
                true => {
                    Value::opaque(&node.name, &[value.edit_marks(&|it| *it = Marks::default())])
                }
                false => value.clone(),
            };
            self.1.insert(node.name.clone(), own);
        }
    }
}

impl Applied {
    /// Over the state of the `earlier` version, so that what a change keeps has the same ids.
    pub fn of(
        config: &Config,
        mut inputs: Inputs,
        semantics: Semantics,
        earlier: Option<&Applied>,
    ) -> Option<Applied> {
        let required = config
            .root_variables()
            .filter(|(_, name, it)| it.default.is_none() && !inputs.variables.contains_key(*name));
        let missing: Vec<_> =
            required.map(|(_, name, _)| (name.clone(), Value::opaque(name, &[]))).collect();
        let (has_all_values, missing_modules) = (missing.is_empty(), config.missing_modules.len());
        inputs.variables.extend(missing);
        let prior = earlier.map_or_else(|| first_state(config), |it| it.state.clone());
        let mut outputs = Outputs(config, BTreeMap::new());
        let (_, state) = Planner::new(config, &inputs, semantics)
            .carry_out_observed(&prior, Eager::default(), &mut outputs)
            .ok()?;
        // A module that only one version has installed would look like a change.
        let is_comparable = earlier.is_none_or(|it| it.missing_modules == missing_modules);
        is_comparable.then_some(Applied {
            outputs: outputs.1,
            has_all_values,
            state,
            missing_modules,
        })
    }
}

/// Ids follow from an address and the number of applies, and two roots with the same code must not share them.
fn first_state(config: &Config) -> State {
    let home = real(config.folder.home().unwrap_or(Path::new("")));
    let name =
        checkout_of(&home).map_or_else(|| file_name(&home).into(), |top| relative(&home, &top));
    let mut state = State::default();
    state.serial = 100 + name.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 99_991);
    state
}
