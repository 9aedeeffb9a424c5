//! Filters out changes that were already pending, so that an edit is not blamed for them.

use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Plan, Planner};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::state::State;

use super::Violation;
use crate::trial::Trial;

/// Removes the victims whose change in `plan` would also happen with no edit. `plan_without_edit`
/// makes the same kind of plan as `plan`, for the world before the step.
pub(super) fn without_pending(
    trial: &Trial,
    mut violations: Vec<Violation>,
    plan: &Plan,
    plan_without_edit: impl FnOnce(Planner, &State) -> Option<Plan>,
) -> Vec<Violation> {
    let is_edit = !trial.is_revision() && *trial.step != Step::default();
    let world = &trial.before.world;
    let pending = (is_edit && !violations.is_empty())
        .then(|| plan_without_edit(world.planner(trial.semantics), &world.state));
    let Some(pending) = pending.flatten() else { return violations };
    let is_new = |address: &Address| {
        let both = plan.change(address).zip(pending.change(address));
        both.is_none_or(|(now, then)| now.action != then.action || now.arguments != then.arguments)
    };
    violations.iter_mut().for_each(|it| it.victims.retain(is_new));
    violations.retain(|it| !it.victims.is_empty());
    violations
}
