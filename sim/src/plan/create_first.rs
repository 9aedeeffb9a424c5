//! Detects the cycle that Terraform reports when the state lacks an inherited
//! `create_before_destroy`.
//!
//! The setting spreads to everything that its resource depends on. A deletion reads the setting
//! only from the state, and an apply can fail to store it there. The state lists such instances in
//! `missing_create_first`.

use std::collections::BTreeSet;

use super::{Action, Change, Plan};
use crate::address::Address;
use crate::config::{Config, NodeId};
use crate::eval::{Error, ErrorKind};

/// Fails if the plan deletes an instance whose `create_before_destroy` was not stored, and that
/// makes a cycle. Three operations then wait for each other. The deletion waits for a dependant to
/// be destroyed. The dependant creates before it destroys, so its destruction waits for a write to
/// a related resource. That write waits for the deletion.
pub(super) fn check_for_cycle(config: &Config, plan: &Plan) -> Result<(), Error> {
    let is_deletion_without_flag = |it: &Change| {
        it.action == Action::Delete && plan.prior.missing_create_first.contains(&it.address)
    };
    if !plan.changes.iter().any(is_deletion_without_flag) {
        return Ok(());
    }
    let creating_first = &config.creating_first;
    let deletions = representatives(plan, is_deletion_without_flag);
    let writes = representatives(plan, |it| it.action.writes());
    let late_destructions = representatives(plan, |it| {
        it.action.destroys()
            && !is_deletion_without_flag(it)
            && it.node.is_some_and(|it| creating_first[it])
    });
    for &(node, deletion) in &deletions {
        let (dependants, related) = (config.graph.downstream([node]), relatives(config, node));
        let is_dependant = |(other, change): &&(NodeId, &Change)| {
            *other != node
                && dependants[*other]
                && !are_in_sibling_modules(&change.address, &deletion.address)
        };
        for &(dependant, destruction) in late_destructions.iter().filter(is_dependant) {
            let related_to_dependant = relatives(config, dependant);
            let closes_cycle = |(written, write): &(NodeId, &Change)| {
                related(*written)
                    && (related_to_dependant(*written) || write.address == destruction.address)
                    && [deletion, destruction]
                        .iter()
                        .all(|end| !are_in_sibling_modules(&write.address, &end.address))
            };
            if writes.iter().any(closes_cycle) {
                let message = format!(
                    "deleting `{}` makes a cycle with `{}`, which creates before it destroys",
                    deletion.address, destruction.address
                );
                return Err(Error::new(ErrorKind::Cycle, config[node].span, message).in_node(node));
            }
        }
    }
    Ok(())
}

/// Returns one wanted change for each combination of resource, module instance and action. Changes
/// that agree in those have the same edges in the graph, so checking one of them is enough.
fn representatives(plan: &Plan, is_wanted: impl Fn(&Change) -> bool) -> Vec<(NodeId, &Change)> {
    let mut seen = BTreeSet::new();
    let wanted =
        plan.changes.iter().filter(|it| is_wanted(it)).filter_map(|it| Some((it.node?, it)));
    wanted.filter(|(node, it)| seen.insert((*node, &it.address.module_keys, it.action))).collect()
}

/// Returns a test of whether another node is a dependency or a dependant of `node`.
fn relatives(config: &Config, node: NodeId) -> impl Fn(NodeId) -> bool {
    let (needed, needing) = (config.graph.upstream([node]), config.graph.downstream([node]));
    move |other| needed[other] != needing[other]
}

/// Whether the two addresses are in different instances of one module.
fn are_in_sibling_modules(one: &Address, other: &Address) -> bool {
    one.resource.modules == other.resource.modules && one.module_keys != other.module_keys
}
