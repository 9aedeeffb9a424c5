//! `tfchurn plan`: simulates one scenario under several semantics, for display side by side.

use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_explore::Progress;
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::{self, unchanged_referent};
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::RootModule;
use tfchurn_sim::address::Address;
use tfchurn_sim::apply::Interleaving;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::eval::Error;
use tfchurn_sim::message;
use tfchurn_sim::message::Message;
use tfchurn_sim::scenario::{Record, Step, World};
use tfchurn_sim::semantics::{NamedSemantics, Semantics};
use tfchurn_sim::source::Sources;
use tfchurn_sim::state::State;

use super::gaps::unevaluated;
use crate::report::finding::Finding;
use crate::report::omission::Omission;
use crate::report::picture::Picture;
use crate::secrets::{Disclosure, Secrets};

/// How much to compute about each step. Each level includes the ones before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Records,
    Findings,
    Pictures,
}

/// The result of a scenario under one semantics.
#[derive(Default)]
pub struct ScenarioResult {
    /// The steps that ran. The list ends at the first plan or apply that fails.
    pub steps: Vec<StepResult>,
    /// The error of the first plan, if it failed. The starting state then comes from hindsight.
    pub first_failure: Option<String>,
}

/// The result of one step under one semantics.
#[derive(Default)]
pub struct StepResult {
    pub record: Record,
    /// The instances whose planned changes hindsight avoids.
    pub needless: BTreeSet<Address>,
    pub findings: Vec<Finding>,
    /// A message for each slot that several instances write to, naming the one that writes last. A
    /// slot is a setting in the cloud that has room for one value, so the last writer wins.
    pub last_writers: Vec<Message>,
    pub picture: Option<Picture>,
    /// What could not be evaluated, and so may change too.
    pub unevaluated: Vec<Omission>,
}

/// The results of one scenario under each semantics.
pub struct PlanComparison {
    pub semantics: Vec<NamedSemantics>,
    /// The scenario's steps, with their secrets hidden.
    pub steps: Vec<Step>,
    /// One result for each entry of `semantics`.
    pub results: Vec<Result<ScenarioResult, Diagnostic>>,
}

/// A scenario, and how to simulate it.
pub struct Script<'a> {
    pub steps: &'a [Step],
    pub semantics: &'a [NamedSemantics],
    pub interleaving: Interleaving,
    pub depth: Depth,
}

impl Script<'_> {
    /// Starts from the `state` file, or else from a first apply. Fails if no semantics can start.
    pub fn play_on(
        &self,
        module: &RootModule,
        state: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<PlanComparison, Diagnostic> {
        let state = state.map(|path| module.import_state(path));
        let world = World::new(&module.config).with_inputs(module.inputs.clone());
        let comparison = self.play(world, state.transpose()?, progress);
        match comparison.results.last() {
            Some(Err(failure)) if comparison.results.iter().all(Result::is_err) => {
                Err(failure.clone())
            }
            _ => Ok(comparison),
        }
    }

    /// Runs the steps under each semantics, starting from `state`, or else from a first apply.
    pub fn play(
        &self,
        mut world: World,
        state: Option<State>,
        progress: &dyn Progress,
    ) -> PlanComparison {
        let Script { steps, semantics, interleaving, depth } = *self;
        let applies_first = state.is_none();
        world.state = state.unwrap_or_default();
        // At `Depth::Records` the output has no values except those in error messages, so it is enough to
        // collect the secrets in the code and in sensitive variables.
        let mut secrets = match semantics.first().filter(|_| depth > Depth::Records) {
            Some(first) => Secrets::of(&world, steps, first.semantics),
            None => Secrets::in_code(world.config()),
        };
        secrets.add(&world, None);
        let (secrets, masked_code) = (&secrets, &secrets.mask(world.config()));
        let play = |&NamedSemantics { semantics, .. }: &NamedSemantics| {
            let player = Player { semantics, interleaving, depth, secrets, masked_code, progress };
            player.play(world.clone(), applies_first, steps)
        };
        PlanComparison {
            semantics: semantics.to_vec(),
            steps: steps.iter().map(|step| secrets.hide(step, world.config())).collect(),
            results: semantics.iter().map(play).collect(),
        }
    }
}

impl PlanComparison {
    /// Returns the name of each semantics with its step `at`, or `None` if it did not get that far.
    pub fn results_of_step(&self, at: usize) -> impl Iterator<Item = (&str, Option<&StepResult>)> {
        self.semantics.iter().zip(&self.results).map(move |(named, result)| {
            (&*named.name, result.as_ref().ok().and_then(|it| it.steps.get(at)))
        })
    }
}

/// Runs a scenario under one semantics.
struct Player<'a> {
    semantics: Semantics,
    interleaving: Interleaving,
    depth: Depth,
    secrets: &'a Secrets,
    /// The code to quote, with its secrets masked.
    masked_code: &'a Sources,
    progress: &'a dyn Progress,
}

impl Player<'_> {
    /// With `applies_first`, the configuration is applied before the steps.
    fn play(
        &self,
        world: World,
        applies_first: bool,
        steps: &[Step],
    ) -> Result<ScenarioResult, Diagnostic> {
        let (mut deployed, mut result) = (Deployed::new(world), ScenarioResult::default());
        if applies_first {
            self.progress.phase("first apply");
            let first = Trial::first_apply(&deployed, self.semantics);
            let failure = first.failure().map(|error| self.failure(&first, error));
            result.first_failure = failure.as_ref().map(|it| it.message.clone());
            let failure = || failure.unwrap_or_else(|| Diagnostic::new("the first apply fails"));
            deployed = Deployed::new(first.after().ok_or_else(failure)?);
        }
        self.progress.world_applied(&deployed.world, self.semantics);
        for step in steps {
            self.progress.phase("plan");
            let trial = Trial::interleaved(&deployed, step, self.semantics, self.interleaving)?;
            result.steps.push(self.step_result(&trial));
            let Some(world) = trial.after() else { break };
            deployed = Deployed::new(world);
        }
        Ok(result)
    }

    fn failure(&self, trial: &Trial, error: &Error) -> Diagnostic {
        Disclosure::of(&trial.edited_world, self.secrets)
            .failure(error.fault(), &self.masked_code_in(trial))
    }

    /// Returns the masked code to quote for `trial`, whose step may have replaced the code.
    fn masked_code_in(&self, trial: &Trial) -> Sources {
        match trial.edited_world.is_swapped() {
            true => Secrets::in_code(trial.config()).mask(trial.config()),
            false => self.masked_code.clone(),
        }
    }

    fn step_result(&self, trial: &Trial) -> StepResult {
        self.progress.phase("apply");
        let mut record = trial
            .plan
            .as_ref()
            .map_or_else(Record::failed, |plan| Record::of(plan, trial.failure()));
        for message in record.error.iter_mut().chain(&mut record.apply_error) {
            *message =
                trial.failure().map(|it| self.failure(trial, it).message).unwrap_or_default();
        }
        let (config, unchecked) = (trial.config(), trial.plan.iter().flat_map(|it| &it.unchecked));
        let (masked_code, disclosure) =
            (&self.masked_code_in(trial), Disclosure::of(&trial.edited_world, self.secrets));
        let mut unevaluated = unevaluated(config, unchecked, masked_code);
        unevaluated
            .iter_mut()
            .filter_map(|it| it.reason.message_mut())
            .for_each(|it| disclosure.restrict(it));
        if self.depth == Depth::Records {
            return StepResult { record, unevaluated, ..StepResult::default() };
        }
        self.progress.phase("oracles");
        let mut survivors = survivors(trial);
        survivors.iter_mut().for_each(|it| disclosure.restrict(it));
        let finding = |violation: &invariants::Violation| {
            let oracle = invariants::named(violation.oracle)?;
            let mut finding = Finding::new(trial, oracle, violation, Edit::GivenStep, masked_code);
            finding.restrict(&disclosure);
            Some(finding)
        };
        let findings: Vec<Finding> =
            invariants::judge(trial, invariants::ALL).iter().filter_map(finding).collect();
        let victims: Vec<Address> =
            findings.iter().flat_map(|it| it.impact.victims.clone()).collect();
        let picture = (self.depth == Depth::Pictures).then(|| Picture::of(trial, &victims));
        StepResult {
            record,
            needless: unchanged_referent::needless(trial),
            last_writers: survivors,
            unevaluated,
            findings,
            picture,
        }
    }
}

/// Describes which instance wrote last to each slot that several instances write to.
fn survivors(trial: &Trial) -> Vec<Message> {
    let (Ok(plan), Some(applied)) = (&trial.plan, trial.applied()) else { return Vec::new() };
    let line = |conflict: tfchurn_sim::apply::SlotConflict| {
        let survivor = conflict.last_writer(&trial.planner(), plan, trial.interleaving())?;
        Some(message!(
            format!("{survivor} is the last of {} writers to ", conflict.writers.len()),
            &conflict.slot
        ))
    };
    trial.planner().slot_conflicts(&applied.state).into_iter().filter_map(line).collect()
}
