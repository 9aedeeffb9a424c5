//! Detects cycles that come from the state. A state records each instance's dependencies and
//! `create_before_destroy`. After the code changes, those can contradict the order that the new
//! code requires.

use std::collections::BTreeMap;
use std::sync::Arc;

use petgraph::algo::toposort;
use petgraph::graph::DiGraph;

use super::{Action, Plan, Planner};
use crate::address::ResourceName;
use crate::eval::{Error, ErrorKind};
use crate::semantics::Quirk;

/// A summary of the changes to one resource's instances.
#[derive(Default)]
struct ChangeSummary {
    is_written: bool,
    is_destroyed: bool,
    /// Whether an instance is forgotten but ordered like a deletion. Forgetting ignores a stored
    /// `create_before_destroy`.
    is_forgotten: bool,
    /// Whether an instance is updated or replaced. It stays declared, so the plan refreshes it.
    is_refreshed: bool,
    /// Whether an instance inherited `create_before_destroy`, but was stored without it.
    lacks_stored_flag: bool,
}

/// Fails if the stored dependencies and those of the code put the plan's operations in a cycle.
pub(super) fn check_for_cycle(planner: &Planner, plan: &Plan) -> Result<(), Error> {
    let (new, mut summaries) =
        (&planner.config.order, BTreeMap::<&Arc<ResourceName>, ChangeSummary>::new());
    let Some(old) = plan.prior.order.as_ref().filter(|it| !Arc::ptr_eq(it, new)) else {
        return Ok(());
    };
    for change in plan.changes.iter().filter(|it| it.address.is_managed()) {
        let summary = summaries.entry(&change.address.resource).or_default();
        summary.is_written |= change.action.writes();
        summary.is_forgotten |= change.action == Action::Forget
            && planner.semantics.has(Quirk::ForgettingOrderedAsDeletion);
        summary.is_destroyed |= change.action.destroys() || summary.is_forgotten;
        summary.is_refreshed |= change.action.alters();
        summary.lacks_stored_flag |= plan.prior.missing_create_first.contains(&change.address);
    }
    if summaries.len() < 2 || !summaries.values().any(|it| it.is_destroyed) {
        return Ok(());
    }
    let merges_dependencies = planner.semantics.has(Quirk::StoredDependenciesMerged);
    let keeps_create_first = planner.semantics.has(Quirk::DeletionStillCreatesFirst);
    let summaries: Vec<_> = summaries.into_iter().collect();
    let creates_first = |at: usize| match summaries[at] {
        (name, ChangeSummary { is_refreshed: true, .. }) => new.creates_first(name),
        (name, ChangeSummary { is_forgotten, lacks_stored_flag, .. }) => {
            keeps_create_first && !is_forgotten && !lacks_stored_flag && old.creates_first(name)
        }
    };
    // Each resource has one vertex for its writes and one for its destructions. An edge points from
    // the operation that must come first.
    let (write, destroy, mut edges) =
        (|at: usize| 2 * at as u32, |at: usize| 2 * at as u32 + 1, Vec::new());
    let write_destroy_edge = |written: usize, destroyed: usize| {
        let (destruction, writing) = (destroy(destroyed), write(written));
        let exists = summaries[written].1.is_written && summaries[destroyed].1.is_destroyed;
        exists.then(|| {
            if creates_first(destroyed) { (writing, destruction) } else { (destruction, writing) }
        })
    };
    for (at, (name, summary)) in summaries.iter().enumerate() {
        edges.extend(write_destroy_edge(at, at).filter(|_| summary.is_refreshed));
        let [depended_on, depends_on] = [old, new].map(|it| it.dependencies(name));
        for (need, (other, other_summary)) in
            summaries.iter().enumerate().filter(|(need, _)| *need != at)
        {
            edges.extend(
                (depends_on(other) && summary.is_written && other_summary.is_written)
                    .then_some((write(need), write(at))),
            );
            if depended_on(other)
                || (merges_dependencies && summary.is_refreshed && depends_on(other))
            {
                edges.extend(
                    (summary.is_destroyed && other_summary.is_destroyed)
                        .then_some((destroy(at), destroy(need))),
                );
                edges.extend(
                    write_destroy_edge(need, at)
                        .into_iter()
                        .chain(write_destroy_edge(at, need).filter(|_| summary.is_refreshed)),
                );
            }
        }
    }
    let Err(cycle) = toposort(&DiGraph::<(), ()>::from_edges(edges), None) else { return Ok(()) };
    let is_destroyed = |it: &&super::Change| matches!(it.action, Action::Replace | Action::Delete);
    let (name, node) = (
        summaries[cycle.node_id().index() / 2].0,
        plan.changes.iter().filter(is_destroyed).find_map(|it| it.node),
    );
    let Some(node) = planner
        .config
        .node_of(name)
        .or(node)
        .or(plan.changes.iter().find_map(|it| it.node))
        .filter(|_| merges_dependencies || keeps_create_first)
    else {
        return Ok(());
    };
    let message =
        format!("the dependencies of `{name}` in the state make a cycle with those in the code");
    Err(Error::new(ErrorKind::Cycle, planner.config[node].span, message).in_node(node))
}
