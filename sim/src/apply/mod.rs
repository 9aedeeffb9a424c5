//! Applying a plan. The values come from one walk; the order of operations then decides whether
//! the simulated cloud accepts them all.

mod clashes;
mod failures;
mod missing_create_first;
mod operation;
mod ownership;
mod reach;
mod schedule;
mod slot_conflict;
mod slots;

use std::collections::BTreeSet;

pub use clashes::{Clash, ClashKind};
pub use failures::{InjectedFailure, InjectedFailures};
pub use operation::{Operation, Stage};
pub use schedule::{Interleaving, Schedule};
pub use slot_conflict::SlotConflict;

use crate::eval::{Error, ErrorKind, Unobserved};
use crate::plan::{Action, Change, Phase, Plan, Planner, Walk};
use crate::semantics::Quirk;
use crate::state::State;

/// The result of an apply.
#[derive(Debug)]
pub struct Applied {
    /// The state after the apply. It is partial if an operation failed.
    pub state: State,
    /// Why the apply failed, unless the step asked for the failure.
    pub error: Option<Error>,
    /// The failure that the step asked for. The code is not at fault, and later steps still run.
    pub interruption: Option<Error>,
    /// Operations that fail unless another comes first.
    pub clashes: Vec<Clash>,
}

impl Applied {
    /// Why the apply did not succeed, whatever the reason.
    pub fn failure(&self) -> Option<&Error> {
        self.error.as_ref().or(self.interruption.as_ref())
    }
}

impl Planner<'_> {
    /// Applies `plan`, and makes the operations named in `failures` fail.
    pub fn apply_failing(
        &self,
        plan: &Plan,
        failures: &InjectedFailures,
        interleaving: Interleaving,
    ) -> Applied {
        let applied = self.apply(plan, interleaving);
        let may_fail = applied.error.is_none() && !failures.is_empty();
        match may_fail.then(|| failures::interrupt(self, plan, &applied.state, failures)).flatten()
        {
            Some((state, error)) => Applied { state, interruption: Some(error), ..applied },
            None => applied,
        }
    }

    /// Applies `plan`. `interleaving` orders the operations that the graph leaves unordered.
    pub fn apply(&self, plan: &Plan, interleaving: Interleaving) -> Applied {
        let mut state = match self.outcome(plan) {
            Ok(state) => {
                state.with_missing_create_first(missing_create_first::after_apply(self, plan))
            }
            Err(error) => {
                return Applied {
                    state: plan.prior.clone(),
                    error: Some(error),
                    interruption: None,
                    clashes: Vec::new(),
                };
            }
        };
        let clashes = clashes::find(self, plan, &state);
        ownership::drop_lost_children(self.config, plan, &mut state);
        if clashes.is_empty() {
            return Applied { state, error: None, interruption: None, clashes };
        }
        let (done, refused) = Schedule::new(self, plan).run(&clashes, interleaving);
        let Some(refused) = refused else {
            return Applied { state, error: None, interruption: None, clashes };
        };
        let change = &plan.changes[refused.operation.change];
        let span = change.node.map(|node| self.config[node].span).unwrap_or_default();
        let error = Error::new(ErrorKind::Refused, span, refused.describe(plan));
        Applied {
            state: partial(plan, &state, done),
            error: Some(error),
            interruption: None,
            clashes: clashes.clone(),
        }
    }

    /// The state once every operation is done.
    fn outcome(&self, plan: &Plan) -> Result<State, Error> {
        if plan.is_destroy {
            return Ok(plan.prior.rebuilt(
                plan.prior.instances().filter(|it| plan.change(&it.address).is_none()).cloned(),
            ));
        }
        if plan.changes.is_empty() && plan.prior.code == Some(self.config.digest) {
            return Ok(plan.prior.clone());
        }
        let is_pruned = |_: &&_| self.semantics.has(Quirk::TargetedApplySkipsChanges);
        let Some(scope) = plan.scope.as_ref().filter(is_pruned) else { return self.walk(plan) };
        let kept = reach::of_targets(self, plan, scope);
        let is_kept = |change, stage| kept.contains(&Operation { change, stage });
        let changes = || plan.changes.iter().enumerate();
        let written = changes().filter(|(at, _)| is_kept(*at, Stage::Write));
        let written = written.map(|(_, change)| change.clone()).collect();
        let mut state = self.walk(&Plan { changes: written, ..plan.clone() })?;
        for (at, change) in changes() {
            if is_kept(at, Stage::Destroy) && !is_kept(at, Stage::Write) {
                state.put(&change.address, None);
            } else if change.action == Action::Replace
                && is_kept(at, Stage::Write)
                && !is_kept(at, Stage::Destroy)
            {
                state.deposed.insert(change.address.clone());
            }
        }
        Ok(state)
    }

    fn walk(&self, plan: &Plan) -> Result<State, Error> {
        let run = self.run(&plan.prior, Phase::Apply(plan));
        let (_, state) = Walk::new(run, plan.scope.clone(), &mut Unobserved).finish()?;
        Ok(state)
    }
}

/// Returns the state after only the operations in `done`. `outcome` is the state after all of them.
fn partial(plan: &Plan, outcome: &State, done: Vec<Operation>) -> State {
    let done: BTreeSet<_> = done.into_iter().collect();
    let mut state = outcome.clone().with_missing_create_first(BTreeSet::new());
    let changes: Vec<_> = plan.changes.iter().enumerate().collect();
    for of_resource in changes.chunk_by(|(_, a), (_, b)| a.address.resource == b.address.resource) {
        let resource = &of_resource[0].1.address.resource;
        let all = outcome.instances_of(resource).iter();
        let unchanged = all.filter(|it| plan.change(&it.address).is_none());
        let changed = of_resource.iter().filter_map(|&(at, change)| {
            let is_done = |stage| done.contains(&Operation { change: at, stage });
            match change.action {
                Action::Read | Action::Forget => outcome.get(&change.address),
                _ if is_done(Stage::Write) => outcome.get(&change.address),
                _ if is_done(Stage::Destroy) => None,
                _ => change.before.as_ref(),
            }
        });
        let mut instances: Vec<_> = unchanged.chain(changed).cloned().collect();
        instances.sort_by(|a, b| a.address.keys().cmp(&b.address.keys()));
        state.set_instances(resource, instances);
    }
    let is_half_replaced = |&&(change, it): &&(usize, &Change)| {
        let is_done = |stage| done.contains(&Operation { change, stage });
        it.action == Action::Replace && is_done(Stage::Write) && !is_done(Stage::Destroy)
    };
    state.deposed.extend(changes.iter().filter(is_half_replaced).map(|it| it.1.address.clone()));
    state.code = None;
    state
}
