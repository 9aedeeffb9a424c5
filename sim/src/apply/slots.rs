//! Places in the cloud that hold one value, and the instances that fight over them.

use rustc_hash::FxHashMap;

use super::{Interleaving, Schedule, Stage, kin};
use crate::address::Address;
use crate::config::Config;
use crate::plan::{Plan, Planner};
use crate::rivals::slot_attribute as attribute;
use crate::state::State;
use crate::value::Value;

/// A slot to which instances write different values.
#[derive(Clone, Debug)]
pub struct Contest {
    /// The arguments that name the slot, as an object.
    pub slot: Value,
    pub writers: Vec<Address>,
    /// Whether the first writer holds all that there is, and removes what the others add.
    pub is_owned: bool,
}

impl Contest {
    /// Whose value stands after `plan` is applied, if that writes the slot at all.
    pub fn survivor(
        &self,
        planner: &Planner,
        plan: &Plan,
        interleaving: Interleaving,
    ) -> Option<Address> {
        let (order, _) = Schedule::new(planner, plan).run(&[], interleaving);
        let writes = order.iter().rev().filter(|it| it.stage == Stage::Write);
        writes
            .map(|it| &plan.changes[it.change].address)
            .find(|it| self.writers.contains(it))
            .cloned()
    }
}

impl Planner<'_> {
    pub fn contests(&self, state: &State) -> Vec<Contest> {
        let mut all = self.contests_of_one_type(state);
        all.extend(kin::owned(self.config, state).map(|(slot, writers)| Contest {
            slot,
            writers,
            is_owned: true,
        }));
        all
    }

    fn contests_of_one_type(&self, state: &State) -> Vec<Contest> {
        let changed = self.snapshot.and_then(|it| Some((it, state.changed_since(&it.state)?)));
        let Some((snapshot, changed)) = changed else { return contests(self.config, state) };
        let rivals = snapshot.rivals(self.config);
        let mut concerned = rivals.sharing_slots.clone();
        for name in changed {
            let facts = self.config.resource(name).and_then(|it| it.facts.as_ref());
            if let Some(facts) = facts.filter(|it| it.slot.is_some()) {
                concerned.insert(name.clone());
                let instances = state.instances_of(name).iter();
                instances.for_each(|it| rivals.for_slot(facts, it, &mut concerned));
            }
        }
        contests(self.config, &state.only(&concerned))
    }
}

fn contests(config: &Config, state: &State) -> Vec<Contest> {
    let (mut positions, mut slots) =
        (FxHashMap::default(), Vec::<(Contest, Vec<Vec<Value>>)>::new());
    let resources = state.resources().filter_map(|(name, _)| config.resource(name));
    for resource in resources.filter(|it| it.is_managed()) {
        let Some(rule) = resource.facts.as_ref().and_then(|facts| facts.slot.as_ref()) else {
            continue;
        };
        for instance in state.instances_of(&resource.name) {
            let key: Vec<_> =
                rule.key.iter().map(|name| (name.clone(), attribute(instance, name))).collect();
            let held: Vec<_> = rule.holds.iter().map(|name| attribute(instance, name)).collect();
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
                    slots
                        .push((Contest { slot, writers: Vec::new(), is_owned: false }, Vec::new()));
                }
                slots[at].0.writers.push(instance.address.clone());
                slots[at].1.push(held.clone());
            }
        }
    }
    let differ = |values: &[Vec<Value>]| values.windows(2).any(|pair| pair[0] != pair[1]);
    slots.into_iter().filter(|(_, values)| differ(values)).map(|(contest, _)| contest).collect()
}
