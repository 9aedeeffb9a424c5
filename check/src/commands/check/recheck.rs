//! Reruns a scenario with other values, to rule out findings that only our invented values cause.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_explore::{Hit, RedrawScope, Redrawn, Start, redrawn};
use tfchurn_oracles::invariants::Violation;
use tfchurn_oracles::trial::Trial;
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::Text;

use super::rerun;

/// What one run of a scenario showed.
struct Observation {
    violations: BTreeMap<NodeId, Violation>,
    sizes: Sizes,
}

/// The size of a scenario, which must match for two runs to be comparable.
#[derive(PartialEq)]
struct Sizes {
    /// How many instances each resource has before the step.
    instances: Vec<usize>,
    /// How many changes the step needs in hindsight.
    changes: Option<usize>,
}

/// Returns the `invented` variables that reach `node`.
pub fn invented_inputs_affecting(
    config: &Config,
    node: NodeId,
    invented: &BTreeSet<Text>,
) -> Vec<Text> {
    let upstream = config.graph.upstream([node]);
    let reaches = |name: &&Text| config.nodes_of_input(name).iter().any(|it| upstream[*it]);
    invented.iter().filter(reaches).cloned().collect()
}

/// Takes a second look at `hit`, and returns the nodes whose violations are false alarms. A violation
/// is one if it disappears with other invented values. For an edit that hides a value, it is also
/// one if it still occurs when the value is not hidden.
pub fn refuted(
    hit: &Hit,
    start: &Start,
    steps: &[Step],
    semantics: Semantics,
    nodes: &[NodeId],
) -> BTreeSet<NodeId> {
    let run = |start: &Start, steps: &[Step]| {
        let seen = |trial: &Trial| {
            trial.is_feasible().then(|| Observation {
                violations: rerun::violations(hit.oracle, trial),
                sizes: sizes(trial),
            })
        };
        rerun::last_trial(start, steps, semantics, seen).flatten()
    };
    let mut refuted = BTreeSet::new();
    // A failure that also occurs with the value known is not caused by a caller computing it.
    if steps.iter().any(|it| !it.hide.is_empty()) {
        let known = Vec::from_iter(steps.iter().map(|it| Step { hide: Vec::new(), ..it.clone() }));
        refuted.extend(run(start, &known).into_iter().flat_map(|it| it.violations.into_keys()));
    }
    let (config, invented) = (start.deployed.world.config(), hit.invented(start));
    let doubted = Vec::from_iter(
        nodes.iter().filter(|it| !invented_inputs_affecting(config, **it, &invented).is_empty()),
    );
    if doubted.is_empty() || !start.first_state.is_empty() {
        return refuted;
    }
    let first = rerun::last_trial(start, steps, semantics, sizes);
    // The second run counts only if it has as many instances and changes as the first. Otherwise the
    // code depends on the invented values matching each other, and the two runs cannot be compared.
    let redrawn_run =
        [RedrawScope::Members, RedrawScope::Variables].into_iter().find_map(|scope| {
            let Redrawn { start, steps } = redrawn((start, steps), &invented, scope, semantics)?;
            run(&start, &steps).filter(|it| Some(&it.sizes) == first.as_ref())
        });
    refuted.extend(
        doubted.into_iter().filter(|node| {
            redrawn_run.as_ref().is_some_and(|it| !it.violations.contains_key(node))
        }),
    );
    refuted
}

fn sizes(trial: &Trial) -> Sizes {
    let instances = trial.before.world.state.resources().map(|it| it.1.len()).collect();
    Sizes { instances, changes: trial.hindsight().ok().map(|it| it.needed_changes.changes.len()) }
}
