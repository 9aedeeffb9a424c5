//! Resolves the module calls whose `source` or `version` is an expression, as newer releases allow.

use tfchurn_sim::config::{ComputedCall, Config, MissingModule};
use tfchurn_sim::guesses::{GuessedInputs, TrackedRun, Tracker};
use tfchurn_sim::plan::{Inputs, Planner};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Privacy, Text, Value};

/// Simulates a first apply, with an opaque value for each variable that has none.
pub(super) fn simulate_first_apply(config: &Config, inputs: &Inputs) -> TrackedRun {
    let mut inputs = inputs.clone();
    for (_, name, _) in config.root_variables().filter(|it| it.2.default.is_none()) {
        inputs.variables.entry(name.clone()).or_insert_with(|| Value::opaque(name, &[]));
    }
    Tracker::run(
        &Planner::new(config, &inputs, Semantics::FIXED),
        &State::default(),
        &GuessedInputs::default(),
    )
}

/// Evaluates the source and version of each unresolved call, and returns them by the call's address.
pub(super) fn resolve(config: &Config, inputs: &Inputs) -> Vec<(Text, ComputedCall)> {
    let unresolved = || config.missing_modules.iter().filter(|it| *it.1 == MissingModule::Computed);
    if unresolved().next().is_none() {
        return Vec::new();
    }
    let tracked = simulate_first_apply(config, inputs);
    let resolved = |call| {
        let arguments = tracked.side_inputs.get(call)?.values().next()?;
        let text = |it: &Value| it.as_text().filter(|_| !it.has_made_up()).cloned();
        let version = arguments.get("version").filter(|it| !it.is_null());
        let is_public = arguments
            .get("source")
            .into_iter()
            .chain(version)
            .all(|it| it.privacy() == Privacy::Public);
        let version = version.map_or(Some(None), |it| text(it).map(Some))?;
        Some((
            config.describe(*call).into(),
            ComputedCall { source: text(arguments.get("source")?)?, version, is_public },
        ))
    };
    unresolved().filter_map(|it| resolved(it.0)).collect()
}
