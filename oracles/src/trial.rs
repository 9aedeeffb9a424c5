//! A trial is one step under one semantics, with everything that an oracle may ask about it. The
//! plan is made at once, and the rest is computed on first use.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock, OnceLock};

use tfchurn_sim::address::Address;
use tfchurn_sim::apply::{Applied, Interleaving};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::eval::{Error, ErrorKind};
use tfchurn_sim::plan::{HindsightOptions, Plan, PlanRequest, Planner, Snapshot};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::{Dialect, Semantics};
use tfchurn_sim::state::State;

use crate::hindsight::Hindsight;
use crate::recreation::{self, Recreations};
use crate::trace::Trace;

/// A world between steps, in which everything planned has been applied. Many trials may start from one.
pub struct Deployed<'a> {
    /// The code, the inputs and the state.
    pub world: World<'a>,
    /// The cache for `trace_without_edit`. Hindsight ignores quirks, so one trace for each dialect is enough.
    steady_traces: [OnceLock<Option<Trace>>; Dialect::COUNT],
    /// Whether the world after each trial comes with a snapshot.
    takes_snapshots: bool,
}

impl<'a> Deployed<'a> {
    /// Wraps a world whose trials take no new snapshots.
    pub fn new(world: World<'a>) -> Deployed<'a> {
        Deployed { world, steady_traces: Default::default(), takes_snapshots: false }
    }

    /// Like [`Deployed::new`], for a run of many steps. After each apply it takes a snapshot, which
    /// serves both for the plan that checks convergence and as the start of the next step.
    pub fn in_sequence(world: World<'a>) -> Deployed<'a> {
        Deployed { takes_snapshots: true, ..Deployed::new(world) }
    }

    /// A cached trace of hindsight with no edit. It shows where each argument comes from, and which
    /// changes are already pending. `None` if hindsight fails.
    pub fn trace_without_edit(&self, semantics: Semantics) -> Option<&Trace> {
        self.steady_traces[semantics.dialect as usize]
            .get_or_init(|| Trace::of_hindsight(&self.world.planner(semantics), &self.world.state))
            .as_ref()
    }
}

/// The state and the snapshot after a step.
struct StepResult {
    state: State,
    snapshot: Option<Arc<Snapshot>>,
}

/// The kind of a trial's step.
#[derive(Clone, Copy, PartialEq)]
enum StepKind {
    FirstApply,
    /// Only inputs or objects change.
    Edit,
    /// The code changes too, or may have.
    Revision,
}

/// One step under one semantics, which the oracles judge.
pub struct Trial<'a, 'w> {
    /// The world before the step.
    pub before: &'a Deployed<'w>,
    /// The world after the step's edits, and before its plan.
    pub edited_world: World<'w>,
    /// The step that is tried.
    pub step: &'a Step,
    /// The semantics that it is planned and applied under.
    pub semantics: Semantics,
    /// The step's plan, or why planning failed.
    pub plan: Result<Plan, Error>,
    kind: StepKind,
    interleaving: Interleaving,
    applied: OnceCell<Option<Applied>>,
    after: OnceCell<Option<StepResult>>,
    replan: OnceCell<Option<Result<Plan, Error>>>,
    hindsight: OnceCell<Result<Hindsight, Error>>,
    recreations: OnceCell<Recreations>,
}

impl<'a, 'w> Trial<'a, 'w> {
    /// Edits the world and plans the step. Fails if the step names something that does not exist.
    pub fn new(
        before: &'a Deployed<'w>,
        step: &'a Step,
        semantics: Semantics,
    ) -> Result<Self, Diagnostic> {
        Trial::interleaved(before, step, semantics, Interleaving::Lucky)
    }

    /// Like [`Trial::new`], but its apply runs concurrent operations in the order of `interleaving`.
    pub fn interleaved(
        before: &'a Deployed<'w>,
        step: &'a Step,
        semantics: Semantics,
        interleaving: Interleaving,
    ) -> Result<Self, Diagnostic> {
        let mut edited = before.world.clone();
        edited.edit(step)?;
        let kind = if step.swap.is_empty() { StepKind::Edit } else { StepKind::Revision };
        Ok(Trial { kind, interleaving, ..Trial::of_revision(before, edited, step, semantics) })
    }

    /// The first apply of `before`, with no edit.
    pub fn first_apply(before: &'a Deployed<'w>, semantics: Semantics) -> Self {
        static NO_EDIT: LazyLock<Step> = LazyLock::new(Step::default);
        let trial = Trial::of_revision(before, before.world.clone(), &NO_EDIT, semantics);
        Trial { kind: StepKind::FirstApply, ..trial }
    }

    /// A trial of a change to the code. `edited` has the new code and the state of `before`, and
    /// `step` lists the inputs that differ.
    pub fn of_revision(
        before: &'a Deployed<'w>,
        edited: World<'w>,
        step: &'a Step,
        semantics: Semantics,
    ) -> Self {
        Trial {
            kind: StepKind::Revision,
            plan: edited.planner(semantics).plan(&edited.state, step.request()),
            interleaving: Interleaving::Lucky,
            before,
            edited_world: edited,
            step,
            semantics,
            applied: OnceCell::new(),
            after: OnceCell::new(),
            replan: OnceCell::new(),
            hindsight: OnceCell::new(),
            recreations: OnceCell::new(),
        }
    }

    /// Whether it was made by [`Trial::first_apply`].
    pub fn is_first_apply(&self) -> bool {
        self.kind == StepKind::FirstApply
    }

    /// Whether the code changes too, or may have.
    pub fn is_revision(&self) -> bool {
        self.kind == StepKind::Revision
    }

    /// The order in which its apply runs concurrent operations.
    pub fn interleaving(&self) -> Interleaving {
        self.interleaving
    }

    /// The configuration after the step's edits.
    pub fn config(&self) -> &Config {
        self.edited_world.config()
    }

    /// A planner for the edited world, under the trial's semantics.
    pub fn planner(&self) -> Planner<'_> {
        self.edited_world.planner(self.semantics)
    }

    /// The result of applying the plan. `None` if planning failed or the apply was skipped.
    pub fn applied(&self) -> Option<&Applied> {
        self.applied
            .get_or_init(|| {
                Some(self.planner().apply_failing(
                    self.plan.as_ref().ok()?,
                    &self.step.fail,
                    self.interleaving,
                ))
            })
            .as_ref()
    }

    /// The plan that follows the apply. `None` if the apply failed or was partial, as with `-target`.
    pub fn replan(&self) -> Option<&Result<Plan, Error>> {
        let compute = || {
            let applied =
                self.applied().filter(|it| it.failure().is_none() && self.step.is_complete())?;
            // An apply that wrote nothing leaves the same state, so the next plan is the same too.
            if let Ok(plan) = &self.plan
                && plan.changes.is_empty()
                && applied.state.serial == plan.prior.serial
                && self.step.hide.is_empty()
            {
                return Some(Ok(plan.clone()));
            }
            let StepResult { state, snapshot } = self.step_result()?;
            let planner = Planner { snapshot: snapshot.as_deref(), ..self.planner() };
            Some(planner.plan(state, PlanRequest::default()))
        };
        self.replan.get_or_init(compute).as_ref()
    }

    /// The same step run with every value known.
    pub fn hindsight(&self) -> Result<&Hindsight, &Error> {
        let scope = self.plan.as_ref().ok().and_then(|plan| plan.scope.clone());
        self.hindsight
            .get_or_init(|| Hindsight::of(&self.planner(), &self.edited_world.state, scope))
            .as_ref()
    }

    /// The objects that the step destroys at one address and creates again at another.
    pub fn recreations(&self) -> &Recreations {
        self.recreations.get_or_init(|| {
            let step = self.plan.as_ref().ok().map(|plan| recreation::RecreationSearch {
                old_planner: self.before.world.planner(self.semantics),
                old_state: &self.before.world.state,
                planner: self.planner(),
                plan,
                is_revision: self.is_revision(),
            });
            step.filter(recreation::RecreationSearch::may_recreate)
                .and_then(|step| Some(step.find(&self.hindsight().ok()?.needed_changes)))
                .unwrap_or_default()
        })
    }

    /// Traces where the plan's unknowns came from. With `only`, it plans just what that node needs.
    pub fn plan_trace(&self, only: Option<NodeId>) -> Trace {
        Trace::of_plan(
            &self.planner(),
            &self.edited_world.state,
            PlanRequest { only, ..self.step.request() },
        )
    }

    /// Returns the changes in `among` that are not mere consequences of the others. To find them, it
    /// plans again with references to these instances giving their old values, and keeps the changes
    /// that are still planned.
    pub fn direct_changes(&self, plan: &Plan, among: BTreeSet<Address>) -> BTreeSet<Address> {
        // The instances of one resource cannot depend on each other.
        if among.first().map(|it| &it.resource) == among.last().map(|it| &it.resource) {
            return among;
        }
        let targets = if plan.scope.is_some() { &self.step.target[..] } else { &[] };
        let request =
            PlanRequest { targets, destroy: false, muted: Some(&among), ..self.step.request() };
        match self.planner().plan(&plan.prior, request) {
            Ok(isolated_plan) => among
                .iter()
                .filter(|it| isolated_plan.action(it) >= plan.action(it))
                .cloned()
                .collect(),
            Err(_) => among.clone(),
        }
    }

    /// Whether the step can be carried out at all, so that the oracles should judge it. A step that
    /// fails even with every value known cannot, and neither can one that `prevent_destroy` stops.
    pub fn is_feasible(&self) -> bool {
        match (&self.plan, self.applied().and_then(|applied| applied.error.as_ref())) {
            (Err(error), _) => {
                matches!(
                    error.kind(),
                    ErrorKind::Invalid
                        | ErrorKind::UnknownInstances
                        | ErrorKind::UnknownProvider
                        | ErrorKind::Cycle
                ) && self.hindsight().is_ok()
            }
            (Ok(_), Some(error)) => {
                matches!(error.kind(), ErrorKind::PlanNotKept | ErrorKind::Refused)
            }
            (Ok(_), None) => true,
        }
    }

    /// Skips the apply of a step that is known to be feasible, so that only its plan is judged.
    pub fn leave_unapplied(&self) {
        self.applied.get_or_init(|| None);
    }

    /// The world after the step, or `None` if it failed. If only the very first plan or apply
    /// fails, and the step is valid, the state comes from hindsight, as if a person had deployed in
    /// stages with `-target`.
    pub fn after(&self) -> Option<World<'w>> {
        let StepResult { state, snapshot } = self.step_result()?;
        let mut world = self.edited_world.clone().with_snapshot(snapshot.clone());
        world.state = state.clone();
        Some(world)
    }

    fn step_result(&self) -> Option<&StepResult> {
        self.after.get_or_init(|| self.advance()).as_ref()
    }

    fn advance(&self) -> Option<StepResult> {
        let mut state = match self.applied() {
            Some(applied) if applied.error.is_none() => applied.state.clone(),
            _ if self.is_first_apply() && self.is_feasible() => {
                self.planner()
                    .run_hindsight(&self.edited_world.state, HindsightOptions::default())
                    .ok()?
                    .1
            }
            _ => return None,
        };
        let snapshot = match self.before.takes_snapshots {
            true => Snapshot::take(&self.planner(), &mut state).map(Arc::new),
            false => self.edited_world.snapshot(),
        };
        Some(StepResult { state, snapshot })
    }

    /// The error that stopped the plan or the apply, if any.
    pub fn failure(&self) -> Option<&Error> {
        match &self.plan {
            Err(error) => {
                Some(self.hindsight().err().filter(|_| self.is_first_apply()).unwrap_or(error))
            }
            Ok(_) => self.applied()?.error.as_ref(),
        }
    }
}

/// Calls `visit` with the first apply, if nothing is applied yet, and then with each step, until
/// one fails or `visit` returns `Some`. Fails if the first apply cannot be made at all.
pub fn follow<T>(
    world: World,
    steps: &[Step],
    semantics: Semantics,
    mut visit: impl FnMut(&Trial, Option<usize>) -> Option<T>,
) -> Result<Option<T>, Diagnostic> {
    let first_apply = (world.state.serial == 0).then_some(None);
    let mut deployed = Deployed::new(world);
    for position in first_apply.into_iter().chain((0..steps.len()).map(Some)) {
        let trial = match position {
            None => Trial::first_apply(&deployed, semantics),
            Some(at) => Trial::new(&deployed, &steps[at], semantics)?,
        };
        if let Some(found) = visit(&trial, position) {
            return Ok(Some(found));
        }
        deployed = match (trial.after(), trial.failure()) {
            (Some(world), _) => Deployed::new(world),
            (None, Some(error)) if trial.is_first_apply() => {
                return Err(trial.edited_world.locate(error));
            }
            (None, _) => break,
        };
    }
    Ok(None)
}
