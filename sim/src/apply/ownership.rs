//! The cloud's rules for objects that are part of other objects.
//!
//! An *owner* removes or overwrites the parts that it does not list itself, as a security group
//! with inline rules removes those of a separate rule resource. A *child* is deleted with its
//! parent.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::SlotConflict;
use super::clashes::of_kind;
use crate::address::Address;
use crate::config::{Config, NodeId, Resource};
use crate::conflict_index::slot_attribute;
use crate::plan::{Action, Plan, Planner};
use crate::provider::paths::{stem, value_at};
use crate::provider::{ALL, Owned};
use crate::semantics::Quirks;
use crate::state::{Instance, State};
use crate::value::{Type, Value};

/// The attributes by which an object of any type may be named.
const NAMING_ATTRIBUTES: [&str; 5] = ["id", "name", "arn", "self_link", "fully_qualified_name"];

/// Returns a conflict for each owner that removes or overwrites other instances. With a snapshot,
/// it skips each rule that had no conflict there and whose resources have not changed since.
pub(super) fn conflicts(planner: &Planner, state: &State) -> Vec<SlotConflict> {
    let (config, rules) = (planner.config, &planner.config.ownership_rules);
    let of_rule = |(owner, rule, others): &(NodeId, usize, Vec<NodeId>), state: &State| {
        let owner = config[*owner].resource()?;
        let others = others.iter().filter_map(|it| config[*it].resource());
        let rule = &owner.facts.as_ref()?.owns[*rule];
        let is_single_setting =
            others.clone().all(|it| it.facts.as_ref().is_some_and(|it| it.slot.is_some()));
        Some(conflicts_under_rule(state, owner, rule, is_single_setting, others))
    };
    let since = planner.snapshot.filter(|_| !rules.is_empty()).and_then(|snapshot| {
        let changed = state.changed_since(&snapshot.state)?.filter_map(|it| config.node_of(it));
        let had_conflict = snapshot.has_ownership_conflict.get_or_init(|| {
            let found = rules.iter().map(|it| of_rule(it, &snapshot.state));
            found.map(|it| it.is_some_and(|it| !it.is_empty())).collect()
        });
        Some((had_conflict, BTreeSet::from_iter(changed)))
    });
    let may_conflict = rules.iter().enumerate().filter(|(at, (owner, _, others))| {
        since.as_ref().is_none_or(|(had_conflict, changed)| {
            had_conflict[*at] || others.iter().chain([owner]).any(|it| changed.contains(it))
        })
    });
    may_conflict.filter_map(|(_, it)| of_rule(it, state)).flatten().collect()
}

/// Adds to `all` the values that are set in `value`, without their argument names, so that an
/// inline block can be compared with the equivalent separate resource. The two name their arguments
/// differently, and may spell a setting differently: `enabled = true` in one is
/// `status = "Enabled"` in the other.
fn collect_set_values(value: &Value, all: &mut BTreeSet<String>) {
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

/// Whether `other` sets exactly the same values as the inline argument of `owner`.
fn set_same_values(owner: &Instance, other: &Instance, rule: &Owned) -> bool {
    let (mut owner_settings, mut other_settings) = Default::default();
    let Some(inline) = rule.when.as_ref().and_then(|it| owner.arguments.get(it)) else {
        return false;
    };
    collect_set_values(inline, &mut owner_settings);
    let arguments = other.arguments.as_map().into_iter().flat_map(|it| it.entries());
    arguments
        .filter(|(name, _)| rule.matching.values().all(|it| it != *name))
        .for_each(|it| collect_set_values(it.1, &mut other_settings));
    owner_settings == other_settings
}

/// Returns a conflict for each instance of `owner` that overwrites instances of `others`.
/// `is_single_setting` says that an owner has only one of the owned type, as a bucket has one
/// policy. There is then no conflict if both set the same values.
fn conflicts_under_rule<'a>(
    state: &State,
    owner: &Resource,
    rule: &Owned,
    is_single_setting: bool,
    others: impl Iterator<Item = &'a Resource>,
) -> Vec<SlotConflict> {
    // `slot_attribute` drops made-up values, but a made-up id still identifies its object.
    let owner_attribute = |it: &Instance, name| {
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
    let conflict_of = |instance: &Instance| {
        let is_set = |value: &Value| {
            !value.is_null()
                && value.as_str() != Some("")
                && (value.as_seq().is_none() || !value.children().is_empty())
        };
        rule.when
            .as_ref()
            .is_none_or(|name| instance.arguments.get(name).is_some_and(is_set))
            .then_some(())?;
        let key: Vec<Value> =
            rule.matching.keys().map(|name| owner_attribute(instance, name)).collect();
        let is_listed = |other: &Instance| {
            rule.unless_listed.iter().any(|(list, name)| {
                instance.value.get(list).zip(other.value.get(name)).is_some_and(|(list, item)| {
                    item.is_null() || list.any(&mut |part| part == item)
                })
            })
        };
        key.iter().any(|it| !it.is_null()).then_some(())?;
        let others = by_slot
            .get(&(owner.account(&instance.address), key.clone()))?
            .iter()
            .filter(|other| other.address != instance.address && !is_listed(other))
            .filter(|other| !(is_single_setting && set_same_values(instance, other, rule)));
        let writers: Vec<Address> =
            [instance].iter().chain(others).map(|it| it.address.clone()).collect();
        let named = rule.matching.values().cloned().zip(key).filter(|(_, value)| {
            !value.is_null() && value.children().is_empty() && value.as_seq().is_none()
        });
        (writers.len() > 1).then(|| SlotConflict {
            slot: Value::object(named),
            writers,
            is_owned: true,
        })
    };
    state.instances_of(&owner.name).iter().filter_map(|it| conflict_of(it)).collect()
}

/// Removes from `state` the children that the cloud deleted with a replaced parent, unless `plan`
/// changes them too.
pub(super) fn drop_lost_children(config: &Config, plan: &Plan, state: &mut State) {
    let replaced = || {
        plan.changes
            .iter()
            .filter(|it| it.action == Action::Replace)
            .filter_map(|it| it.before.as_ref())
    };
    let mut lost = Vec::new();
    for (kind, rule) in config.parent_rules.iter().filter(|_| replaced().next().is_some()) {
        let is_parent = |it: &&Arc<Instance>| {
            stem(&rule.kind, config.knowledge().main_name(&it.address.resource.block.kind))
                .is_some()
                && rule
                    .when
                    .as_ref()
                    .is_none_or(|flag| it.value.get(flag).and_then(Value::as_bool) == Some(true))
        };
        let attributes =
            if rule.attribute == ALL { &NAMING_ATTRIBUTES[..] } else { &[&*rule.attribute] };
        let mut parents: FxHashMap<&Value, Vec<NodeId>> = FxHashMap::default();
        for parent in replaced().filter(is_parent) {
            let names = attributes.iter().map(|it| value_at(&parent.value, it));
            for name in names.filter(|it| !it.is_null()) {
                parents.entry(name).or_default().extend(config.node_of(&parent.address.resource));
            }
        }
        // An object in another region or account may have the same name, so the child must also
        // depend on the parent.
        let is_child = |it: &&Arc<Instance>| {
            let Some(child) = config.node_of(&it.address.resource) else { return false };
            let mut is_parent = |name: &Value| {
                parents.get(name).is_some_and(|all| {
                    all.iter().any(|it| *it != child && config.graph.upstream([child])[*it])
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
