//! Objects that are part of others: those that an owner sweeps away, and those that die with a parent.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::clashes::of_kind;
use crate::address::Address;
use crate::config::{Config, NodeId, Resource};
use crate::plan::{Action, Plan};
use crate::provider::paths::{stem, value_at};
use crate::provider::{ALL, Owned};
use crate::rivals::slot_attribute;
use crate::semantics::Quirks;
use crate::state::{Instance, State};
use crate::value::{Type, Value};

/// The attributes by which an object of any type may be named.
const NAMING: [&str; 5] = ["id", "name", "arn", "self_link", "fully_qualified_name"];

/// For each owner that has others to sweep away: what they all name, and the owner and those others.
pub(super) fn owned(config: &Config, state: &State) -> impl Iterator<Item = (Value, Vec<Address>)> {
    let of_rule = move |(owner, rule, others): &(NodeId, usize, Vec<NodeId>)| {
        let owner = config[*owner].resource()?;
        let others = others.iter().filter_map(|it| config[*it].resource());
        let rule = &owner.facts.as_ref()?.owns[*rule];
        let holds_one =
            others.clone().all(|it| it.facts.as_ref().is_some_and(|it| it.slot.is_some()));
        Some(swept(state, owner, (rule, holds_one), others))
    };
    config.ownerships.iter().filter_map(of_rule).flatten()
}

/// The values in `value` that are set, whatever their arguments are called. An inline block and the
/// type that stands for it name theirs differently, and one has a flag where the other has a status.
fn settings(value: &Value, all: &mut BTreeSet<String>) {
    value.any(&mut |part| {
        let text = part.convert(&Type::String, Quirks::NONE).ok();
        match text.as_ref().and_then(Value::as_str) {
            None | Some("" | "0" | "false" | "Disabled" | "Suspended") => {}
            Some("Enabled") => _ = all.insert("true".into()),
            Some(text) => _ = all.insert(text.into()),
        }
        false
    });
}

/// Whether `other` asks for just what the argument of `owner` does.
fn agree(owner: &Instance, other: &Instance, rule: &Owned) -> bool {
    let (mut own, mut others) = Default::default();
    let Some(inline) = rule.when.as_ref().and_then(|it| owner.arguments.get(it)) else {
        return false;
    };
    settings(inline, &mut own);
    let arguments = other.arguments.as_map().into_iter().flat_map(|it| it.entries());
    arguments
        .filter(|(name, _)| rule.matching.values().all(|it| it != *name))
        .for_each(|it| settings(it.1, &mut others));
    own == others
}

/// With `holds_one`, the owned type is one setting of its owner, and not one of many parts.
fn swept<'a>(
    state: &State,
    owner: &Resource,
    (rule, holds_one): (&Owned, bool),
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
                !value.is_null()
                    && value.as_str() != Some("")
                    && (value.as_seq().is_none() || !value.children().is_empty())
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
                .filter(|other| other.address != it.address && !is_listed(other))
                .filter(|other| !(holds_one && agree(it, other, rule)));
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
            stem(&rule.kind, config.knowledge().main_name(&it.address.resource.block.kind))
                .is_some()
                && rule
                    .when
                    .as_ref()
                    .is_none_or(|flag| it.value.get(flag).and_then(Value::as_bool) == Some(true))
        };
        let attributes = if rule.attribute == ALL { &NAMING[..] } else { &[&*rule.attribute] };
        let mut parents: FxHashMap<&Value, Vec<NodeId>> = FxHashMap::default();
        for parent in replaced().filter(is_parent) {
            let names = attributes.iter().map(|it| value_at(&parent.value, it));
            for name in names.filter(|it| !it.is_null()) {
                parents.entry(name).or_default().extend(config.node_of(&parent.address.resource));
            }
        }
        // The same name may be another object's, in another region or account.
        let is_child = |it: &&Arc<Instance>| {
            let Some(own) = config.node_of(&it.address.resource) else { return false };
            let mut is_parent = |name: &Value| {
                parents.get(name).is_some_and(|all| {
                    all.iter().any(|it| *it != own && config.graph.upstream([own])[*it])
                })
            };
            plan.change(&it.address).is_none()
                && match &*rule.argument {
                    ALL => it.arguments.any(&mut is_parent),
                    path => is_parent(value_at(&it.value, path)),
                }
        };
        if !parents.is_empty() {
            lost.extend(of_kind(config, state, kind).filter(is_child).map(|it| it.address.clone()));
        }
    }
    lost.iter().for_each(|it| state.put(it, None));
}
