//! What any planner must do. Each promise is checked against what the binary printed, what its
//! state held and what the test cloud recorded. Of the code, only its dependencies and lifecycle
//! settings are used, so no model of planning is involved.

mod breach;
mod declared;
mod errors;
mod execution;
mod needs;
mod order;
mod planning;
mod timeline;

pub(crate) use breach::Evidence;
pub use breach::{Breach, Fault};

use needs::Needs;
use tfchurn_providers::cloud::SECRET;
use tfchurn_sim::semantics::{Feature, Release};

use crate::dependencies::Dependencies;
use crate::session::Turn;

/// Every breach, step by step, and within a step the gravest first. `is_sound` says that the code
/// has no hazard of its own.
pub(crate) fn broken(turns: &[Turn], is_sound: bool, release: &Release) -> Vec<Breach> {
    let (mut all, mut needs) = (Vec::new(), Needs::default());
    for (at, turn) in turns.iter().enumerate() {
        let mut own = errors::check(turn, is_sound);
        let has_plan = turn.seen.plan.as_ref().is_none_or(|it| it.is_success());
        // Older releases print and store their objects in other ways.
        if release.features.has(Feature::TerraformData) && has_plan && turn.seen.ends_by_itself() {
            let (acts, dependencies) = (timeline::of(&turn.seen), Dependencies::of(turn.config));
            own.extend(leaks(turn));
            own.extend(execution::check(turn, &acts));
            own.extend(order::check(turn, &acts, &dependencies, &needs));
            own.extend(planning::check(
                turn,
                turns[..at].iter().rfind(|it| it.number < turn.number),
                is_sound,
            ));
            own.extend(declared::check(turn, is_sound));
            needs.update(turn, &acts, &dependencies);
        }
        all.extend(own.into_iter().map(|it| Breach { step: turn.number, ..it }));
    }
    all
}

/// A sensitive value is never printed. Cases start each such value with [`SECRET`].
fn leaks(turn: &Turn) -> Vec<Breach> {
    let lines = turn.seen.transcripts().flat_map(|it| it.output.lines().chain(it.errors.lines()));
    // An error or a warning quotes the code, after the number of its line.
    let is_code =
        |line: &str| line.split_once(':').is_some_and(|it| it.0.trim().parse::<u32>().is_ok());
    let leak = |line: &str| {
        let due = format!("a sensitive value was to be hidden, and `{}` was printed", line.trim());
        Breach::new(Fault::Leak, due, Evidence::Prints(SECRET.into()))
    };
    lines.filter(|it| it.contains(SECRET) && !is_code(it)).map(leak).collect()
}
