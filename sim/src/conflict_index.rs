//! An index of the resources that can conflict in the cloud. Two objects conflict if they need the
//! same unique name, if they write the same *slot* (a setting that holds one value, such as a
//! bucket's policy), or if one is deleted while the other uses it. The index lets a step search a
//! few likely resources for conflicts, and not the whole state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::address::ResourceName;
use crate::config::Config;
use crate::provider::paths::value_at;
use crate::provider::{TypeFacts, Unique};
use crate::state::{Instance, State};
use crate::value::{Digest, Text, Value};

pub(crate) type ResourceNames = BTreeSet<Arc<ResourceName>>;

/// A hash of something that an instance occupies or uses. Instances that can conflict always have
/// an equal key, but an equal key does not prove a conflict. That is because the hash identifies a
/// resource type by the `source` link of its facts, so that all aliases of the type match, and
/// other types may cite the same link.
#[derive(PartialEq, Eq, Hash)]
enum ConflictKey {
    /// A name that must be unique.
    Name(Digest),
    /// A slot that the instance writes.
    Slot(Digest),
    /// A value by which the instance may refer to an object that it uses.
    Use(Digest),
}

/// The resources of one state, by the names, slots and objects that their instances use.
#[derive(Default)]
pub(crate) struct ConflictIndex {
    by_key: FxHashMap<ConflictKey, Vec<Arc<ResourceName>>>,
    /// The resources that already share a slot in that state.
    pub sharing_slots: ResourceNames,
}

impl ConflictIndex {
    pub fn of(config: &Config, state: &State) -> ConflictIndex {
        let mut using_arguments: BTreeMap<&Text, BTreeSet<&Text>> = BTreeMap::new();
        let facts = config.resources().filter_map(|(_, it)| it.facts.as_ref());
        for rule in facts.flat_map(|it| &it.in_use_by) {
            using_arguments.entry(&rule.kind).or_default().insert(&rule.argument);
        }
        let mut conflict_index = ConflictIndex::default();
        for instance in state.managed() {
            let name = &instance.address.resource;
            let mut keys = Vec::new();
            if let Some(facts) = config.resource(name).and_then(|it| it.facts.as_ref()) {
                keys.extend(names(facts, instance).chain(slots(facts, instance)));
            }
            let arguments = using_arguments
                .get(config.knowledge().main_name(&name.block.kind))
                .into_iter()
                .flatten();
            for argument_value in
                arguments.map(|it| value_at(&instance.value, it)).filter(|it| !it.is_null())
            {
                argument_value.any(&mut |part| {
                    keys.push(ConflictKey::Use(Digest::default().and(part)));
                    false
                });
            }
            for key in keys {
                let is_slot = matches!(key, ConflictKey::Slot(_));
                let resources = conflict_index.by_key.entry(key).or_default();
                if let Some(other) = resources.last().filter(|_| is_slot) {
                    conflict_index.sharing_slots.extend([other.clone(), name.clone()]);
                }
                resources.extend((resources.last() != Some(name)).then(|| name.clone()));
            }
        }
        conflict_index
    }

    /// Adds to `found` the resources that may already have a name that `written` needs.
    pub fn for_name(&self, facts: &TypeFacts, written: &Instance, found: &mut ResourceNames) {
        self.find(names(facts, written), found);
    }

    /// Adds to `found` the resources that may write the same slot as `written`.
    pub fn for_slot(&self, facts: &TypeFacts, written: &Instance, found: &mut ResourceNames) {
        self.find(slots(facts, written), found);
    }

    /// Adds to `found` the resources that may use `destroyed`, and so block its deletion.
    pub fn for_users(&self, facts: &TypeFacts, destroyed: &Instance, found: &mut ResourceNames) {
        let handles = facts.in_use_by.iter().map(|it| value_at(&destroyed.value, &it.attribute));
        self.find(handles.map(|it| ConflictKey::Use(Digest::default().and(it))), found);
    }

    fn find(&self, keys: impl Iterator<Item = ConflictKey>, found: &mut ResourceNames) {
        let mut lists: Vec<_> = keys.filter_map(|key| self.by_key.get(&key)).collect();
        lists.dedup_by_key(|it| it.as_ptr());
        found.extend(lists.into_iter().flatten().cloned());
    }
}

fn names(facts: &TypeFacts, instance: &Instance) -> impl Iterator<Item = ConflictKey> {
    let all = facts.unique.iter().flat_map(|rule| unique_names(rule, instance));
    all.map(|parts| {
        ConflictKey::Name(parts.iter().fold(Digest::default().and(&facts.source), Digest::and))
    })
}

/// Returns the names that `instance` occupies under `rule`, each as a list of its parts.
pub(crate) fn unique_names(rule: &Unique, instance: &Instance) -> Vec<Vec<Value>> {
    let part = |path: &Text| value_at(&instance.value, path);
    if rule.key.iter().map(part).any(|it| it.is_null() || it.as_str() == Some("")) {
        return Vec::new();
    }
    let parts = || rule.key.iter().chain(&rule.within).map(part);
    match &rule.each {
        Some(each) => {
            part(each).children().iter().map(|it| parts().chain([it]).cloned().collect()).collect()
        }
        None => vec![parts().cloned().collect()],
    }
}

fn slots(facts: &TypeFacts, instance: &Instance) -> impl Iterator<Item = ConflictKey> {
    facts.slot.iter().map(|rule| {
        let kind = Digest::default().and(&facts.source);
        ConflictKey::Slot(
            rule.key.iter().map(|it| slot_attribute(instance, it)).fold(kind, Digest::and),
        )
    })
}

/// Returns the attribute `name`, for comparing the slots of two instances. If the code does not set
/// it and the simulator made up its value, this returns null, since two made-up values would make
/// one slot look like two. The exception is a name that can be generated from a `<name>_prefix`
/// argument, which differs in a real cloud too.
pub(crate) fn slot_attribute(instance: &Instance, name: &Text) -> Value {
    let is_set = instance.arguments.get(name).is_some_and(|it| !it.is_null());
    let is_generated = || instance.value.get(&format!("{name}_prefix")).is_some();
    let value =
        instance.value.get(name).filter(|value| is_set || !value.has_made_up() || is_generated());
    let value = value.cloned().unwrap_or(Value::NULL);
    if instance.arguments.get(name).is_some_and(Value::is_sensitive) {
        value.sensitive()
    } else {
        value
    }
}
