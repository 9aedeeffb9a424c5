//! Runs a hit's scenario again. A scenario that produces many findings is run once for all of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use tfchurn_explore::{Hit, Start};
use tfchurn_oracles::invariants::{self, Oracle, Violation};
use tfchurn_oracles::trial::{self, Trial};
use tfchurn_sim::config::NodeId;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Semantics;

/// Calls `visit` with the trial of the last of `steps`, or of the first apply if there are none.
pub fn last_trial<T>(
    start: &Start,
    steps: &[Step],
    semantics: Semantics,
    mut visit: impl FnMut(&Trial) -> T,
) -> Option<T> {
    if let [only] = steps {
        return Some(visit(&Trial::new(&start.deployed, only, semantics).ok()?));
    }
    let mut world = start.deployed.world.clone();
    if steps.is_empty() {
        world.state = start.first_state.clone();
    }
    let visit = |trial: &Trial, at| (at == steps.len().checked_sub(1)).then(|| visit(trial));
    trial::follow(world, steps, semantics, visit).ok()?
}

/// Returns the violations that `oracle` sees in a step that is known to be feasible on some release.
pub fn violations(oracle: &dyn Oracle, trial: &Trial) -> BTreeMap<NodeId, Violation> {
    let all = match trial.plan {
        Ok(_) => oracle.judge(trial),
        Err(_) => invariants::judge(trial, &[oracle]),
    };
    all.into_iter().map(|it| (it.node, it)).collect()
}

/// Returns the hit's steps without those that are not needed to do the same harm.
pub fn shrunk(start: &Start, hit: &Hit, semantics: Semantics) -> Vec<Step> {
    let mut steps = hit.steps.to_vec();
    for at in (0..steps.len().saturating_sub(1)).rev() {
        let fewer = [&steps[..at], &steps[at + 1..]].concat();
        let harm =
            |trial: &Trial| Some(violations(hit.oracle, trial).get(&hit.violation.node)?.harm);
        if last_trial(start, &fewer, semantics, harm).flatten() >= Some(hit.violation.harm) {
            steps = fewer;
        }
    }
    steps
}

/// Groups `items` by scenario and oracle, and calls `work` on the groups in parallel. `work` must
/// return one result for each item. The results are returned in the order of `items`.
pub fn by_scenario<'h, I: Send, T: Send>(
    items: Vec<(&'h Hit, I)>,
    work: impl Fn(Vec<(&'h Hit, I)>) -> Vec<T> + Sync,
) -> Vec<T> {
    let mut groups: BTreeMap<_, (Vec<usize>, Vec<_>)> = BTreeMap::new();
    for (at, (hit, item)) in items.into_iter().enumerate() {
        // A sequence of steps is shrunk for one finding, so it cannot be shared with another.
        let sequence_id = (hit.steps.len() > 1).then_some(at);
        let steps = Arc::as_ptr(&hit.steps).addr();
        let group = groups
            .entry((hit.start, hit.semantics, steps, hit.violation.oracle, sequence_id))
            .or_default();
        group.0.push(at);
        group.1.push((hit, item));
    }
    let groups: Vec<_> = groups.into_values().collect();
    let results = groups.into_par_iter().with_max_len(1);
    let results =
        results.flat_map_iter(|(positions, items)| positions.into_iter().zip(work(items)));
    let mut results: Vec<(usize, T)> = results.collect();
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
