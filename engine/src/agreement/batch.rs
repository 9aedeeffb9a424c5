//! Many generated cases in one real run, each as a module of the root.
//!
//! Each case keeps its own part of the state, so any of them can take a step together. Those go
//! together whose flags mean the same for all. One that is expected to fail goes alone, and a
//! group that fails is halved and tried again from the same states.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use tfchurn_oracles::generate::Generated;
use tfchurn_sim::address::{Address, Pattern, ResourceName};
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::Text;

use crate::engine::Engine;
use crate::error::EngineError;
use crate::observation::Observation;
use crate::outcome::{Comparison, Run};
use crate::state::RealState;
use crate::workspace::{Calls, Variables, Workspace, calls_of};

pub(crate) struct Member {
    pub index: u64,
    pub generated: Generated,
    config: Config,
    simulated: Run,
    /// The name of its module.
    name: Text,
    variables: Variables,
    state: RealState,
    real: Run,
    is_over: bool,
}

/// What must be the same for cases to take a step together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Company {
    Shared { has_targets: bool, destroy: bool },
    Alone(u64),
}

impl Member {
    pub fn new(
        index: u64,
        generated: Generated,
        semantics: Semantics,
    ) -> Result<Member, EngineError> {
        let config = generated.load()?;
        let inputs = generated.case.inputs(&config)?;
        let variables = inputs.variables.clone();
        let configs = std::slice::from_ref(&config);
        let simulated = Run::simulate(configs, inputs, &generated.case.steps, semantics)?;
        let (name, state, real) =
            (format!("case{index}").into(), RealState::default(), Run::default());
        Ok(Member {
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

    /// Cases that sort together by this take the fewest commands, and start the fewest providers.
    pub fn likeness(&self) -> (bool, bool, usize) {
        let steps = &self.generated.case.steps;
        let has_data = self.config.resources().any(|(_, it)| !it.is_managed());
        (has_data, steps.iter().any(|step| !step.is_complete()), self.simulated.steps.len())
    }

    pub fn comparison(&self, engine: &Engine) -> Comparison {
        let disagreement = self.real.disagreement(&self.simulated, engine.dialect());
        Comparison { recorded: self.real.records(), disagreement }
    }

    pub fn has_failed(&self) -> bool {
        self.real.start_error.is_some() || self.real.steps.iter().any(|it| it.record.ends_run())
    }

    /// Its module, and those that it calls, as the batch's root names them.
    fn calls(&self) -> Calls {
        let within = |(path, folder): (Vec<Text>, _)| {
            ([vec![self.name.clone()], path].concat(), Path::new(&self.name).join(folder))
        };
        let own = (vec![self.name.clone()], self.name.as_str().into());
        calls_of(&self.config).into_iter().map(within).chain([own]).collect()
    }

    fn providers(&self) -> impl Iterator<Item = String> {
        let kinds = self.config.resources().map(|(_, it)| &it.name.block.kind);
        kinds.filter_map(|it| it.split('_').next()).map(String::from)
    }

    fn step(&self) -> &Step {
        &self.generated.case.steps[self.real.steps.len()]
    }

    fn company(&self) -> Company {
        match self.simulated.steps[self.real.steps.len()].record.ends_run() {
            true => Company::Alone(self.index),
            false => Company::Shared {
                has_targets: !self.step().target.is_empty(),
                destroy: self.step().destroy,
            },
        }
    }

    /// Makes the edits of its next step, if it has one.
    fn prepare(&mut self) -> bool {
        if self.is_over || self.real.steps.len() >= self.simulated.steps.len() {
            return false;
        }
        let step = self.step().clone();
        self.variables.extend(step.set.clone());
        self.is_over = !self.state.edit(std::slice::from_ref(&self.name), &step);
        !self.is_over
    }

    /// Generated values are numbers and plain names, which JSON and every HCL write alike.
    fn call(&self) -> String {
        let arguments =
            self.variables.iter().map(|(name, it)| format!("  {name} = {}\n", it.to_json()));
        let (name, arguments) = (&self.name, arguments.collect::<String>());
        format!("module \"{name}\" {{\n  source = \"./{name}\"\n{arguments}}}\n")
    }

    fn targets(&self) -> Vec<Pattern> {
        self.state.targets(std::slice::from_ref(&self.name), self.step())
    }

    /// An address in the batch as the case itself would write it, if it is the case's.
    fn own(&self, address: &Address) -> Option<Address> {
        let modules = address.resource.modules.strip_prefix(std::slice::from_ref(&self.name))?;
        let name = ResourceName { modules: modules.into(), block: address.resource.block.clone() };
        let module_keys = address.module_keys.get(1..)?.into();
        Some(Address { resource: Arc::new(name), module_keys, key: address.key.clone() })
    }
}

struct Batch<'a> {
    engine: &'a Engine,
    workspace: Workspace<'a>,
}

/// Runs each member until it ends or disagrees.
pub(crate) fn run(engine: &Engine, members: &mut [Member]) -> Result<(), EngineError> {
    let mut batch = Batch { engine, workspace: engine.workspace()? };
    for member in &*members {
        batch.workspace.write_all(Path::new(&member.name), &member.generated.code)?;
    }
    batch.write_root(&members.iter_mut().collect::<Vec<_>>())?;
    let calls = members.iter().flat_map(Member::calls).collect();
    let providers = BTreeSet::from_iter(members.iter().flat_map(Member::providers));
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
    let (mut doomed, mut sound): (Vec<_>, Vec<_>) =
        members.iter_mut().partition(|it| it.simulated.start_error.is_some());
    doomed.chunks_mut(1).try_for_each(|alone| batch.start(alone))?;
    batch.start(&mut sound)?;
    loop {
        let mut groups: BTreeMap<Company, Vec<&mut Member>> = BTreeMap::new();
        for member in members.iter_mut() {
            if member.prepare() {
                groups.entry(member.company()).or_default().push(member);
            }
        }
        if groups.is_empty() {
            return Ok(());
        }
        groups.values_mut().try_for_each(|group| batch.step(group))?;
    }
}

impl Batch<'_> {
    fn write_root(&self, group: &[&mut Member]) -> Result<(), EngineError> {
        let calls: String = group.iter().map(|member| member.call()).collect();
        self.workspace.write(Path::new("main.tf"), calls)
    }

    fn start(&self, group: &mut [&mut Member]) -> Result<(), EngineError> {
        if group.is_empty() {
            return Ok(());
        }
        self.write_root(group)?;
        let (seen, state) = self.workspace.first_apply()?;
        match (seen.outcome.record.apply_error, &mut *group) {
            (None, _) => group.iter_mut().for_each(|it| it.state = state.part(&it.name)),
            (Some(why), [only]) => (only.real.start_error, only.is_over) = (Some(why), true),
            (Some(_), _) => {
                group.chunks_mut(group.len().div_ceil(2)).try_for_each(|half| self.start(half))?
            }
        }
        Ok(())
    }

    fn step(&self, group: &mut [&mut Member]) -> Result<(), EngineError> {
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
            let own = outcome.readdressed(|address| member.own(address));
            let own = self.engine.in_todays_notation(own, std::slice::from_ref(&member.config));
            let expected = &member.simulated.steps[member.real.steps.len()];
            member.is_over = !own.differences(expected, self.engine.dialect()).is_empty();
            member.real.steps.push(own);
            member.state = state.part(&member.name);
        }
        Ok(())
    }
}
