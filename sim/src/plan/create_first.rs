//! `create_before_destroy` spreads to all that its resource depends on. A deletion learns of that
//! only from the state, and an apply can fail to store it there.

use std::collections::BTreeSet;

use super::{Action, Change, Plan};
use crate::address::Address;
use crate::config::{Config, NodeId};
use crate::eval::{Error, ErrorKind};

/// An unmarked instance is deleted after its dependants are destroyed, and before anything that
/// is related to it is written. A marked dependant is destroyed after such a write.
pub(super) fn check_for_cycle(config: &Config, plan: &Plan) -> Result<(), Error> {
    let is_unmarked_deletion =
        |it: &Change| it.action == Action::Delete && plan.prior.unmarked.contains(&it.address);
    if !plan.changes.iter().any(is_unmarked_deletion) {
        return Ok(());
    }
    let spread = &config.creating_first;
    let deletions = representatives(plan, is_unmarked_deletion);
    let writes = representatives(plan, |it| it.action.writes());
    let late = representatives(plan, |it| {
        it.action.destroys() && !is_unmarked_deletion(it) && it.node.is_some_and(|it| spread[it])
    });
    for &(node, deletion) in &deletions {
        let (dependants, related) = (config.graph.downstream([node]), relatives(config, node));
        let follows = |(own, it): &&(NodeId, &Change)| {
            *own != node && dependants[*own] && !are_apart(&it.address, &deletion.address)
        };
        for &(dependant, destruction) in late.iter().filter(follows) {
            let around = relatives(config, dependant);
            let closes = |(own, it): &(NodeId, &Change)| {
                related(*own)
                    && (around(*own) || it.address == destruction.address)
                    && [deletion, destruction]
                        .iter()
                        .all(|end| !are_apart(&it.address, &end.address))
            };
            if writes.iter().any(closes) {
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

/// One change for each resource, module instance and action, since the edges depend on no more.
fn representatives(plan: &Plan, is_wanted: impl Fn(&Change) -> bool) -> Vec<(NodeId, &Change)> {
    let mut seen = BTreeSet::new();
    let wanted =
        plan.changes.iter().filter(|it| is_wanted(it)).filter_map(|it| Some((it.node?, it)));
    wanted.filter(|(node, it)| seen.insert((*node, &it.address.module_keys, it.action))).collect()
}

/// Tells of another node whether it needs `node` or is needed by it.
fn relatives(config: &Config, node: NodeId) -> impl Fn(NodeId) -> bool {
    let (needed, needing) = (config.graph.upstream([node]), config.graph.downstream([node]));
    move |other| needed[other] != needing[other]
}

/// Whether they are in different instances of one module.
fn are_apart(one: &Address, other: &Address) -> bool {
    one.resource.modules == other.resource.modules && one.module_keys != other.module_keys
}
