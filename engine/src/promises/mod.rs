//! The promises that any planner must keep. Each is checked against the binary's output, its state
//! and the test cloud's record. Only the dependencies and lifecycle settings of the code are used,
//! so no model of planning is involved.

mod breach;
mod declared;
mod errors;
mod execution;
mod needs;
mod order;
mod planning;
mod timeline;

pub(crate) use breach::FaultEvidence;
pub use breach::{Breach, PlannerFaultKind};

use needs::ObjectDependencies;
use tfchurn_providers::cloud::SECRET;
use tfchurn_sim::semantics::{Feature, Release};

use crate::dependencies::ResourceDependencies;
use crate::session::StepAttempt;

/// Returns every breach in step order, with the most severe first within a step. `is_sound` says
/// that the code has no hazard of its own.
pub(crate) fn breaches(attempts: &[StepAttempt], is_sound: bool, release: &Release) -> Vec<Breach> {
    let (mut all, mut needs) = (Vec::new(), ObjectDependencies::default());
    for (at, attempt) in attempts.iter().enumerate() {
        let mut in_step = errors::check(attempt, is_sound);
        let has_plan = attempt.observed.plan.as_ref().is_none_or(|it| it.is_success());
        // Older releases print and store their objects in other ways.
        if release.features.has(Feature::TerraformData)
            && has_plan
            && attempt.observed.exited_normally()
        {
            let (applied_operations, dependencies) =
                (timeline::of(&attempt.observed), ResourceDependencies::of(attempt.config));
            in_step.extend(leaks(attempt));
            in_step.extend(execution::check(attempt, &applied_operations));
            in_step.extend(order::check(attempt, &applied_operations, &dependencies, &needs));
            in_step.extend(planning::check(
                attempt,
                attempts[..at].iter().rfind(|it| it.number < attempt.number),
                is_sound,
            ));
            in_step.extend(declared::check(attempt, is_sound));
            needs.update(attempt, &applied_operations, &dependencies);
        }
        all.extend(in_step.into_iter().map(|it| Breach { step: attempt.number, ..it }));
    }
    all
}

/// Reports sensitive values that were printed. Cases start each sensitive value with [`SECRET`].
fn leaks(attempt: &StepAttempt) -> Vec<Breach> {
    let lines =
        attempt.observed.transcripts().flat_map(|it| it.output.lines().chain(it.errors.lines()));
    // An error or a warning quotes the code, as in `12: size = ...`. A secret in such a line is no leak.
    let is_code =
        |line: &str| line.split_once(':').is_some_and(|it| it.0.trim().parse::<u32>().is_ok());
    let leak = |line: &str| {
        let expectation =
            format!("a sensitive value was to be hidden, and `{}` was printed", line.trim());
        Breach::new(PlannerFaultKind::Leak, expectation, FaultEvidence::Prints(SECRET.into()))
    };
    lines.filter(|it| it.contains(SECRET) && !is_code(it)).map(leak).collect()
}
