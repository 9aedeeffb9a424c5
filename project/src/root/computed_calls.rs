//! Module calls whose `source` or `version` is an expression, as newer releases allow.

use tfchurn_sim::config::{ComputedCall, Config, MissingModule};
use tfchurn_sim::guesses::{Tracked, Tracker, Unknowns};
use tfchurn_sim::plan::{Inputs, Planner};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Privacy, Text, Value};

/// A first apply, in which each variable that has no value is opaque.
pub(super) fn run_unaided(config: &Config, inputs: &Inputs) -> Tracked {
    let mut inputs = inputs.clone();
    for (_, name, _) in config.root_variables().filter(|it| it.2.default.is_none()) {
        inputs.variables.entry(name.clone()).or_insert_with(|| Value::opaque(name, &[]));
    }
    Tracker::run(
        &Planner::new(config, &inputs, Semantics::FIXED),
        &State::default(),
        &Unknowns::default(),
    )
}

/// What the calls that `config` could not follow come to with `inputs`, by their addresses.
pub(super) fn resolve(config: &Config, inputs: &Inputs) -> Vec<(Text, ComputedCall)> {
    let open = || config.missing_modules.iter().filter(|it| *it.1 == MissingModule::Computed);
    if open().next().is_none() {
        return Vec::new();
    }
    let tracked = run_unaided(config, inputs);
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
    open().filter_map(|it| resolved(it.0)).collect()
}
