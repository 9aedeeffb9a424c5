//! Whether a finding is the code's doing, and not that of the values which we invented.

use std::collections::BTreeSet;

use tfchurn_explore::{Apart, Hit, Redrawn, Start, redrawn};
use tfchurn_oracles::trial::Trial;
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::Text;

use super::rerun;

/// Those of the `invented` variables that reach `node`.
pub fn reaching(config: &Config, node: NodeId, invented: &BTreeSet<Text>) -> Vec<Text> {
    let upstream = config.graph.upstream([node]);
    let reaches = |name: &&Text| config.nodes_of_input(name).iter().any(|it| upstream[*it]);
    invented.iter().filter(reaches).cloned().collect()
}

/// Those of `nodes` in which the oracle of `hit` no longer sees anything at a second look.
pub fn refuted(
    hit: &Hit,
    (start, steps): (&Start, &[Step]),
    semantics: Semantics,
    nodes: &[NodeId],
) -> BTreeSet<NodeId> {
    let look = |start: &Start, steps: &[Step]| {
        let seen = |trial: &Trial| {
            trial.is_feasible().then(|| (rerun::violations(hit.oracle, trial), sizes(trial)))
        };
        rerun::last_trial(start, steps, semantics, seen).flatten()
    };
    let mut refuted = BTreeSet::new();
    // What fails with the value known too is not the fault of a caller who computes it.
    if steps.iter().any(|it| !it.hide.is_empty()) {
        let known = Vec::from_iter(steps.iter().map(|it| Step { hide: Vec::new(), ..it.clone() }));
        refuted.extend(look(start, &known).into_iter().flat_map(|it| it.0.into_keys()));
    }
    let (config, invented) = (start.deployed.world.config(), hit.invented(start));
    let doubted =
        Vec::from_iter(nodes.iter().filter(|it| !reaching(config, **it, &invented).is_empty()));
    if doubted.is_empty() || !start.first_state.is_empty() {
        return refuted;
    }
    let first = rerun::last_trial(start, steps, semantics, sizes);
    // If other instances come of the new values, the code needs the likeness, and the look shows nothing.
    let again = [Apart::Members, Apart::Variables].into_iter().find_map(|apart| {
        let Redrawn { start, steps } = redrawn((start, steps), &invented, apart, semantics)?;
        look(&start, &steps).filter(|it| Some(&it.1) == first.as_ref())
    });
    refuted.extend(
        doubted.into_iter().filter(|it| again.as_ref().is_some_and(|own| !own.0.contains_key(it))),
    );
    refuted
}

/// How many instances each resource has before the step, and how many changes the step needs.
fn sizes(trial: &Trial) -> (Vec<usize>, Option<usize>) {
    let before = trial.before.world.state.resources().map(|it| it.1.len()).collect();
    (before, trial.hindsight().ok().map(|it| it.done.changes.len()))
}
