//! A state keeps what each instance depended on, and whether it creates before it destroys. Once
//! the code has changed, that can order a plan's operations in a circle.

use std::collections::BTreeMap;
use std::sync::Arc;

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::{Action, Plan, Planner};
use crate::address::ResourceName;
use crate::eval::{Error, ErrorKind};
use crate::semantics::Quirk;

/// What happens to the instances of one resource.
#[derive(Default)]
struct Fate {
    is_written: bool,
    is_destroyed: bool,
    /// Forgetting pays no heed to a stored `create_before_destroy`.
    is_forgotten: bool,
    /// Whether an instance that is in the state stays declared, so that the plan refreshes it.
    is_refreshed: bool,
    /// Whether the state lacks the `create_before_destroy` that had spread to an instance.
    is_unmarked: bool,
}

pub(super) fn check_for_cycle(planner: &Planner, plan: &Plan) -> Result<(), Error> {
    let (new, mut fates) = (&planner.config.order, BTreeMap::<&Arc<ResourceName>, Fate>::new());
    let Some(old) = plan.prior.order.as_ref().filter(|it| !Arc::ptr_eq(it, new)) else {
        return Ok(());
    };
    for change in plan.changes.iter().filter(|it| it.address.is_managed()) {
        let fate = fates.entry(&change.address.resource).or_default();
        fate.is_written |= change.action.writes();
        fate.is_forgotten |= change.action == Action::Forget
            && planner.semantics.has(Quirk::ForgettingOrderedAsDeletion);
        fate.is_destroyed |= change.action.destroys() || fate.is_forgotten;
        fate.is_refreshed |= change.action.alters();
        fate.is_unmarked |= plan.prior.unmarked.contains(&change.address);
    }
    if fates.len() < 2 || !fates.values().any(|it| it.is_destroyed) {
        return Ok(());
    }
    let merges = planner.semantics.has(Quirk::StoredDependenciesMerged);
    let remembers = planner.semantics.has(Quirk::DeletionStillCreatesFirst);
    let fates: Vec<_> = fates.into_iter().collect();
    let creates_first = |at: usize| match fates[at] {
        (name, Fate { is_refreshed: true, .. }) => new.creates_first(name),
        (name, Fate { is_forgotten, is_unmarked, .. }) => {
            remembers && !is_forgotten && !is_unmarked && old.creates_first(name)
        }
    };
    // An edge runs from what must come first.
    let (write, destroy, mut edges) =
        (|at: usize| 2 * at as u32, |at: usize| 2 * at as u32 + 1, Vec::new());
    let around = |written: usize, destroyed: usize| {
        let (edge, exists) = (
            (destroy(destroyed), write(written)),
            fates[written].1.is_written && fates[destroyed].1.is_destroyed,
        );
        exists.then(|| if creates_first(destroyed) { (edge.1, edge.0) } else { edge })
    };
    for (at, (name, fate)) in fates.iter().enumerate() {
        edges.extend(around(at, at).filter(|_| fate.is_refreshed));
        let [before, now] = [old, new].map(|it| it.dependencies(name));
        for (need, (other, its)) in fates.iter().enumerate().filter(|(need, _)| *need != at) {
            edges.extend(
                (now(other) && fate.is_written && its.is_written)
                    .then_some((write(need), write(at))),
            );
            if before(other) || (merges && fate.is_refreshed && now(other)) {
                edges.extend(
                    (fate.is_destroyed && its.is_destroyed).then_some((destroy(at), destroy(need))),
                );
                edges.extend(
                    around(need, at)
                        .into_iter()
                        .chain(around(at, need).filter(|_| fate.is_refreshed)),
                );
            }
        }
    }
    let Err(cycle) = toposort(&DiGraph::<(), ()>::from_edges(edges), None) else { return Ok(()) };
    let is_destroyed = |it: &&super::Change| matches!(it.action, Action::Replace | Action::Delete);
    let (name, node) = (
        fates[cycle.node_id().index() / 2].0,
        plan.changes.iter().filter(is_destroyed).find_map(|it| it.node),
    );
    let Some(node) = planner
        .config
        .node_of(name)
        .or(node)
        .or(plan.changes.iter().find_map(|it| it.node))
        .filter(|_| merges || remembers)
    else {
        return Ok(());
    };
    let message = format!(
        "the dependencies that the state keeps for `{name}` make a cycle with those of the code"
    );
    Err(Error::new(ErrorKind::Cycle, planner.config[node].span, message).in_node(node))
}
