//! Finds instances that overwrite each other. A *slot* is a place in the cloud that holds one
//! value, such as a bucket's policy, so two resources that write it with different values conflict.

use rustc_hash::FxHashMap;

use super::{SlotConflict, ownership};
use crate::config::Config;
use crate::conflict_index::slot_attribute as attribute;
use crate::plan::Planner;
use crate::state::State;
use crate::value::Value;

impl Planner<'_> {
    /// Returns the slots that instances in `state` write with different values.
    pub fn slot_conflicts(&self, state: &State) -> Vec<SlotConflict> {
        let mut all = self.slot_conflicts_of_one_type(state);
        all.extend(ownership::conflicts(self, state));
        all
    }

    /// Finds the conflicts between instances of the same type. With a snapshot, it searches only
    /// the resources that already shared a slot or that a changed resource could conflict with.
    fn slot_conflicts_of_one_type(&self, state: &State) -> Vec<SlotConflict> {
        let changed = self.snapshot.and_then(|it| Some((it, state.changed_since(&it.state)?)));
        let Some((snapshot, changed)) = changed else {
            return find_slot_conflicts(self.config, state);
        };
        let conflict_index = snapshot.conflict_index(self.config);
        let mut candidates = conflict_index.sharing_slots.clone();
        for name in changed {
            let facts = self.config.resource(name).and_then(|it| it.facts.as_ref());
            if let Some(facts) = facts.filter(|it| it.slot.is_some()) {
                candidates.insert(name.clone());
                let instances = state.instances_of(name).iter();
                instances.for_each(|it| conflict_index.for_slot(facts, it, &mut candidates));
            }
        }
        find_slot_conflicts(self.config, &state.only(&candidates))
    }
}

/// The instances that write one slot, and the values that each of them writes.
struct SlotWrites {
    conflict: SlotConflict,
    values: Vec<Vec<Value>>,
}

fn find_slot_conflicts(config: &Config, state: &State) -> Vec<SlotConflict> {
    let (mut positions, mut slots) = (FxHashMap::default(), Vec::<SlotWrites>::new());
    let resources = state.resources().filter_map(|(name, _)| config.resource(name));
    for resource in resources.filter(|it| it.is_managed()) {
        let Some(rule) = resource.facts.as_ref().and_then(|facts| facts.slot.as_ref()) else {
            continue;
        };
        for instance in state.instances_of(&resource.name) {
            let key: Vec<_> =
                rule.key.iter().map(|name| (name.clone(), attribute(instance, name))).collect();
            let written_values: Vec<_> =
                rule.holds.iter().map(|name| attribute(instance, name)).collect();
            let elements = match &rule.each {
                Some(name) => attribute(instance, name)
                    .children()
                    .iter()
                    .map(|it| Some((name.clone(), it.clone())))
                    .collect(),
                None => vec![None],
            };
            for element in elements {
                let slot = Value::object(key.iter().cloned().chain(element));
                let identity = (
                    config.knowledge().main_name(&resource.name.block.kind),
                    resource.account(&instance.address),
                    slot.clone(),
                );
                let at = *positions.entry(identity).or_insert(slots.len());
                if at == slots.len() {
                    let conflict = SlotConflict { slot, writers: Vec::new(), is_owned: false };
                    slots.push(SlotWrites { conflict, values: Vec::new() });
                }
                slots[at].conflict.writers.push(instance.address.clone());
                slots[at].values.push(written_values.clone());
            }
        }
    }
    let differ = |values: &[Vec<Value>]| values.windows(2).any(|pair| pair[0] != pair[1]);
    slots.into_iter().filter(|it| differ(&it.values)).map(|it| it.conflict).collect()
}
