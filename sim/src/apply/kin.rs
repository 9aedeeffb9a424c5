//! Objects that are part of others: those that an owner sweeps away, and those that die with a parent.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::clashes::of_kind;
use crate::address::Address;
use crate::config::{Config, NodeId, Resource};
use crate::plan::{Action, Plan};
use crate::provider::Owned;
use crate::rivals::slot_attribute;
use crate::state::{Instance, State};
use crate::value::Value;

/// For each owner that has others to sweep away: what they all name, and the owner and those others.
pub(super) fn owned(config: &Config, state: &State) -> impl Iterator<Item = (Value, Vec<Address>)> {
    let of_rule = move |(owner, rule, others): &(NodeId, usize, Vec<NodeId>)| {
        let owner = config[*owner].resource()?;
        let others = others.iter().filter_map(|it| config[*it].resource());
        Some(swept(state, owner, &owner.facts.as_ref()?.owns[*rule], others))
    };
    config.ownerships.iter().filter_map(of_rule).flatten()
}

fn swept<'a>(
    state: &State,
    owner: &Resource,
    rule: &Owned,
    others: impl Iterator<Item = &'a Resource>,
) -> Vec<(Value, Vec<Address>)> {
    // An id is made up, and still names its object.
    let own_part = |it: &Instance, name| {
        if name == "id" {
            it.value.get("id").cloned().unwrap_or(Value::NULL)
        } else {
            slot_attribute(it, name)
        }
    };
    let mut by_slot: FxHashMap<_, Vec<&Instance>> = FxHashMap::default();
    for resource in others {
        for other in state.instances_of(&resource.name).iter() {
            if rule.having.iter().all(|(name, value)| other.value.get(name) == Some(value)) {
                let key: Vec<Value> =
                    rule.matching.values().map(|it| slot_attribute(other, it)).collect();
                by_slot.entry((resource.account(&other.address), key)).or_default().push(other);
            }
        }
    }
    let sweeps =
        |it: &Instance| {
            let is_set = |value: &Value| {
                !value.is_null() && (value.as_seq().is_none() || !value.children().is_empty())
            };
            rule.when
                .as_ref()
                .is_none_or(|name| it.arguments.get(name).is_some_and(is_set))
                .then_some(())?;
            let key: Vec<Value> = rule.matching.keys().map(|name| own_part(it, name)).collect();
            let is_listed = |other: &Instance| {
                rule.unless_listed.iter().any(|(list, name)| {
                    it.value.get(list).zip(other.value.get(name)).is_some_and(|(list, own)| {
                        own.is_null() || list.any(&mut |part| part == own)
                    })
                })
            };
            key.iter().any(|it| !it.is_null()).then_some(())?;
            let others = by_slot
                .get(&(owner.account(&it.address), key.clone()))?
                .iter()
                .filter(|other| other.address != it.address && !is_listed(other));
            let writers: Vec<Address> =
                [it].iter().chain(others).map(|it| it.address.clone()).collect();
            let named = rule.matching.values().cloned().zip(key).filter(|it| {
                !it.1.is_null() && it.1.children().is_empty() && it.1.as_seq().is_none()
            });
            (writers.len() > 1).then(|| (Value::object(named), writers))
        };
    state.instances_of(&owner.name).iter().filter_map(|it| sweeps(it)).collect()
}

/// Takes out of `state` what went with a parent that `plan` replaced, and that it did not write again.
pub(super) fn drop_lost_children(config: &Config, plan: &Plan, state: &mut State) {
    let replaced = || {
        plan.changes
            .iter()
            .filter(|it| it.action == Action::Replace)
            .filter_map(|it| it.before.as_ref())
    };
    let mut lost = Vec::new();
    for (kind, rule) in config.parentages.iter().filter(|_| replaced().next().is_some()) {
        let is_parent = |it: &&Arc<Instance>| {
            *config.knowledge().main_name(&it.address.resource.block.kind) == rule.kind
                && rule
                    .when
                    .as_ref()
                    .is_none_or(|flag| it.value.get(flag).and_then(Value::as_bool) == Some(true))
        };
        let parents = replaced().filter(is_parent).filter_map(|it| {
            Some((
                it.value.get(&rule.attribute).filter(|it| !it.is_null())?,
                config.node_of(&it.address.resource)?,
            ))
        });
        let parents: FxHashMap<&Value, NodeId> = parents.collect();
        // The same name may be another object's, in another region or account.
        let is_child = |it: &&Arc<Instance>| {
            let both = it
                .value
                .get(&rule.argument)
                .and_then(|name| parents.get(name))
                .zip(config.node_of(&it.address.resource));
            plan.change(&it.address).is_none()
                && both.is_some_and(|(parent, own)| config.graph.upstream([own])[*parent])
        };
        if !parents.is_empty() {
            lost.extend(of_kind(config, state, kind).filter(is_child).map(|it| it.address.clone()));
        }
    }
    lost.iter().for_each(|it| state.put(it, None));
}
