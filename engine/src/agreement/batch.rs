//! Runs many generated cases in one real run, each as a module of a shared root.
//!
//! Each case keeps its own part of the state, so any set of cases can take a step together. Cases
//! are grouped by the plan options that they need. A case that is expected to fail runs alone, and
//! a group that fails is split in half and retried from the same states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use tfchurn_oracles::generate::GeneratedCase;
use tfchurn_sim::address::{Address, Pattern, ResourceName};
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::Text;

use crate::engine::Engine;
use crate::error::EngineError;
use crate::observation::Observation;
use crate::outcome::{RunComparison, RunOutcome};
use crate::state::RealState;
use crate::workspace::{ModuleFolders, VariableValues, Workspace, calls_of};

/// One generated case in a batch, with its simulated run and its real run so far.
pub(crate) struct BatchedCase {
    pub index: u64,
    pub generated: GeneratedCase,
    config: Config,
    simulated: RunOutcome,
    /// The name of its module.
    name: Text,
    variables: VariableValues,
    state: RealState,
    real: RunOutcome,
    is_over: bool,
}

/// What must be the same for cases to take a step together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum BatchKey {
    Shared {
        has_targets: bool,
        destroy: bool,
    },
    /// The case with this index is expected to fail.
    Alone(u64),
}

impl BatchedCase {
    pub fn new(
        index: u64,
        generated: GeneratedCase,
        semantics: Semantics,
    ) -> Result<BatchedCase, EngineError> {
        let config = generated.load()?;
        let inputs = generated.case.inputs(&config)?;
        let variables = inputs.variables.clone();
        let configs = std::slice::from_ref(&config);
        let simulated = RunOutcome::simulate(configs, inputs, &generated.case.steps, semantics)?;
        let (name, state, real) =
            (format!("case{index}").into(), RealState::default(), RunOutcome::default());
        Ok(BatchedCase {
            index,
            generated,
            config,
            simulated,
            name,
            variables,
            state,
            real,
            is_over: false,
        })
    }

    /// A sort key that puts similar cases in one batch, which saves commands and provider starts.
    pub fn similarity_key(&self) -> (bool, bool, usize) {
        let steps = &self.generated.case.steps;
        let has_data = self.config.resources().any(|(_, it)| !it.is_managed());
        (has_data, steps.iter().any(|step| !step.is_complete()), self.simulated.steps.len())
    }

    pub fn comparison(&self, engine: &Engine) -> RunComparison {
        let disagreement = self.real.disagreement(&self.simulated, engine.dialect());
        RunComparison { recorded: self.real.records(), disagreement }
    }

    pub fn has_failed(&self) -> bool {
        self.real.start_error.is_some() || self.real.steps.iter().any(|it| it.record.ends_run())
    }

    /// The case's module and the modules that it calls, as seen from the batch's root.
    fn calls(&self) -> ModuleFolders {
        let within = |(path, folder): (Vec<Text>, _)| {
            ([vec![self.name.clone()], path].concat(), Path::new(&self.name).join(folder))
        };
        let case_module = (vec![self.name.clone()], self.name.as_str().into());
        calls_of(&self.config).into_iter().map(within).chain([case_module]).collect()
    }

    fn providers(&self) -> impl Iterator<Item = String> {
        let kinds = self.config.resources().map(|(_, it)| &it.name.block.kind);
        kinds.filter_map(|it| it.split('_').next()).map(String::from)
    }

    fn step(&self) -> &Step {
        &self.generated.case.steps[self.real.steps.len()]
    }

    fn batch_key(&self) -> BatchKey {
        match self.simulated.steps[self.real.steps.len()].record.ends_run() {
            true => BatchKey::Alone(self.index),
            false => BatchKey::Shared {
                has_targets: !self.step().target.is_empty(),
                destroy: self.step().destroy,
            },
        }
    }

    /// Sets the next step's variables, and carries out its taints and removals in the state. Returns
    /// false if the case has ended.
    fn prepare(&mut self) -> bool {
        if self.is_over || self.real.steps.len() >= self.simulated.steps.len() {
            return false;
        }
        let step = self.step().clone();
        self.variables.extend(step.set.clone());
        self.is_over = !self.state.edit(std::slice::from_ref(&self.name), &step);
        !self.is_over
    }

    /// The `module` block that calls this case. Generated values are numbers and plain names, so
    /// their JSON is valid in every version of HCL.
    fn call(&self) -> String {
        let arguments =
            self.variables.iter().map(|(name, it)| format!("  {name} = {}\n", it.to_json()));
        let (name, arguments) = (&self.name, arguments.collect::<String>());
        format!("module \"{name}\" {{\n  source = \"./{name}\"\n{arguments}}}\n")
    }

    fn targets(&self) -> Vec<Pattern> {
        self.state.targets(std::slice::from_ref(&self.name), self.step())
    }

    /// Strips this case's module from an address in the batch. `None` if it belongs to another case.
    fn local_address(&self, address: &Address) -> Option<Address> {
        let modules = address.resource.modules.strip_prefix(std::slice::from_ref(&self.name))?;
        let name = ResourceName { modules: modules.into(), block: address.resource.block.clone() };
        let module_keys = address.module_keys.get(1..)?.into();
        Some(Address { resource: Arc::new(name), module_keys, key: address.key.clone() })
    }
}

struct BatchRunner<'a> {
    engine: &'a Engine,
    workspace: Workspace<'a>,
}

/// Runs each case until it ends, or until the binary and the simulator disagree on it.
pub(crate) fn run(engine: &Engine, members: &mut [BatchedCase]) -> Result<(), EngineError> {
    let mut batch = BatchRunner { engine, workspace: engine.workspace()? };
    for member in &*members {
        batch.workspace.write_all(Path::new(&member.name), &member.generated.code)?;
    }
    batch.write_root(&members.iter_mut().collect::<Vec<_>>())?;
    let calls = members.iter().flat_map(BatchedCase::calls).collect();
    let providers = BTreeSet::from_iter(members.iter().flat_map(BatchedCase::providers));
    match (batch.workspace.prepare(&calls, &providers)?, &mut *members) {
        (Ok(_), _) => {}
        (Err(why), [only]) => {
            only.real.start_error = Some(why);
            return Ok(());
        }
        (Err(_), _) => {
            return members
                .chunks_mut(members.len().div_ceil(2))
                .try_for_each(|half| run(engine, half));
        }
    }
    let (mut failing, mut succeeding): (Vec<_>, Vec<_>) =
        members.iter_mut().partition(|it| it.simulated.start_error.is_some());
    failing.chunks_mut(1).try_for_each(|alone| batch.start(alone))?;
    batch.start(&mut succeeding)?;
    loop {
        let mut groups: BTreeMap<BatchKey, Vec<&mut BatchedCase>> = BTreeMap::new();
        for member in members.iter_mut() {
            if member.prepare() {
                groups.entry(member.batch_key()).or_default().push(member);
            }
        }
        if groups.is_empty() {
            return Ok(());
        }
        groups.values_mut().try_for_each(|group| batch.step(group))?;
    }
}

impl BatchRunner<'_> {
    fn write_root(&self, group: &[&mut BatchedCase]) -> Result<(), EngineError> {
        let calls: String = group.iter().map(|member| member.call()).collect();
        self.workspace.write(Path::new("main.tf"), calls)
    }

    fn start(&self, group: &mut [&mut BatchedCase]) -> Result<(), EngineError> {
        if group.is_empty() {
            return Ok(());
        }
        self.write_root(group)?;
        let (observed, state) = self.workspace.first_apply()?;
        match (observed.outcome.record.apply_error, &mut *group) {
            (None, _) => group.iter_mut().for_each(|it| it.state = state.part(&it.name)),
            (Some(why), [only]) => (only.real.start_error, only.is_over) = (Some(why), true),
            (Some(_), _) => {
                group.chunks_mut(group.len().div_ceil(2)).try_for_each(|half| self.start(half))?
            }
        }
        Ok(())
    }

    fn step(&self, group: &mut [&mut BatchedCase]) -> Result<(), EngineError> {
        self.write_root(group)?;
        let state = RealState::joined(group.iter().map(|member| &member.state));
        let targets: Vec<Pattern> = group.iter().flat_map(|member| member.targets()).collect();
        let shared = Step { destroy: group[0].step().destroy, ..Step::default() };
        let (Observation { outcome, .. }, state) =
            self.workspace.step(&state, &shared, &targets)?;
        if outcome.record.ends_run() && group.len() > 1 {
            return group.chunks_mut(group.len().div_ceil(2)).try_for_each(|half| self.step(half));
        }
        for member in group {
            let real = outcome.readdressed(|address| member.local_address(address));
            let real =
                self.engine.with_modern_addresses(real, std::slice::from_ref(&member.config));
            let expected = &member.simulated.steps[member.real.steps.len()];
            member.is_over = !real.differences(expected, self.engine.dialect()).is_empty();
            member.real.steps.push(real);
            member.state = state.part(&member.name);
        }
        Ok(())
    }
}
