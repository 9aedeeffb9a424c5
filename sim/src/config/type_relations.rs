//! Finds the cloud's rules between two resource types (`owns` and `dies_with`) that apply to this
//! configuration. Most configurations have none, so finding them at load saves work in every step.

use std::collections::BTreeMap;

use super::{Config, NodeId, Resource};
use crate::provider::Owned;
use crate::provider::paths::stem;
use crate::value::Text;

/// Stores in `config` the rules for which both types are declared.
pub(super) fn collect(config: &mut Config) {
    let mut by_kind: BTreeMap<&Text, Vec<NodeId>> = BTreeMap::new();
    let managed = || config.resources().filter(|(_, it)| it.is_managed());
    for (id, resource) in managed() {
        by_kind
            .entry(config.knowledge().main_name(&resource.name.block.kind))
            .or_default()
            .push(id);
    }
    let (mut ownerships, mut parentages) = (Vec::new(), Vec::new());
    for (id, resource, facts) in managed().filter_map(|(id, it)| Some((id, it, it.facts.as_ref()?)))
    {
        let rules = facts.owns.iter().enumerate().filter(|(_, rule)| may_own(resource, rule));
        ownerships.extend(
            rules.filter_map(|(at, rule)| Some((id, at, by_kind.get(&rule.kind)?.clone()))),
        );
        for rule in facts
            .dies_with
            .iter()
            .filter(|it| by_kind.keys().any(|kind| stem(&it.kind, kind).is_some()))
        {
            let pair = (resource.name.block.kind.clone(), rule.clone());
            parentages.extend((!parentages.contains(&pair)).then_some(pair));
        }
    }
    (config.ownership_rules, config.parent_rules) = (ownerships, parentages);
}

/// Whether `resource` may act as an owner under `rule`. If the rule names an argument in `when`,
/// the resource must set that argument and not list it in `ignore_changes`.
fn may_own(resource: &Resource, rule: &Owned) -> bool {
    let Some(name) = &rule.when else { return true };
    let mut ignored = resource.lifecycle.ignored.iter();
    resource.argument(name).is_some()
        && !ignored.any(|it| it.path.first().is_none_or(|it| it.key.as_str() == Some(name)))
}
