//! Which resources can get in each other's way in the cloud: by a name, by a slot, or by holding
//! on to an object. With this, a step's clashes are sought among a few resources and not all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::address::ResourceName;
use crate::config::Config;
use crate::provider::paths::value_at;
use crate::provider::{TypeFacts, Unique};
use crate::state::{Instance, State};
use crate::value::{Digest, Text, Value};

pub(crate) type Names = BTreeSet<Arc<ResourceName>>;

/// Two instances that could meet have an equal claim. Some that could not may have one too, since
/// a type is told by the source of its facts, which all its names share.
#[derive(PartialEq, Eq, Hash)]
enum Claim {
    Name(Digest),
    Slot(Digest),
    Hold(Digest),
}

#[derive(Default)]
pub(crate) struct Rivals {
    by_claim: FxHashMap<Claim, Vec<Arc<ResourceName>>>,
    /// Those that share a slot as things stand.
    pub sharing_slots: Names,
}

impl Rivals {
    pub fn of(config: &Config, state: &State) -> Rivals {
        let mut holding: BTreeMap<&Text, BTreeSet<&Text>> = BTreeMap::new();
        let facts = config.resources().filter_map(|(_, it)| it.facts.as_ref());
        for rule in facts.flat_map(|it| &it.in_use_by) {
            holding.entry(&rule.kind).or_default().insert(&rule.argument);
        }
        let mut rivals = Rivals::default();
        for instance in state.managed() {
            let name = &instance.address.resource;
            let mut claims = Vec::new();
            if let Some(facts) = config.resource(name).and_then(|it| it.facts.as_ref()) {
                claims.extend(names(facts, instance).chain(slots(facts, instance)));
            }
            let arguments =
                holding.get(config.knowledge().main_name(&name.block.kind)).into_iter().flatten();
            for held in arguments.map(|it| value_at(&instance.value, it)).filter(|it| !it.is_null())
            {
                held.any(&mut |part| {
                    claims.push(Claim::Hold(Digest::default().and(part)));
                    false
                });
            }
            for claim in claims {
                let is_slot = matches!(claim, Claim::Slot(_));
                let own = rivals.by_claim.entry(claim).or_default();
                if let Some(other) = own.last().filter(|_| is_slot) {
                    rivals.sharing_slots.extend([other.clone(), name.clone()]);
                }
                own.extend((own.last() != Some(name)).then(|| name.clone()));
            }
        }
        rivals
    }

    /// Those that may stand in the way when `written` is made.
    pub fn for_name(&self, facts: &TypeFacts, written: &Instance, found: &mut Names) {
        self.find(names(facts, written), found);
    }

    pub fn for_slot(&self, facts: &TypeFacts, written: &Instance, found: &mut Names) {
        self.find(slots(facts, written), found);
    }

    pub fn holders(&self, facts: &TypeFacts, doomed: &Instance, found: &mut Names) {
        let handles = facts.in_use_by.iter().map(|it| value_at(&doomed.value, &it.attribute));
        self.find(handles.map(|it| Claim::Hold(Digest::default().and(it))), found);
    }

    fn find(&self, claims: impl Iterator<Item = Claim>, found: &mut Names) {
        let mut lists: Vec<_> = claims.filter_map(|claim| self.by_claim.get(&claim)).collect();
        lists.dedup_by_key(|it| it.as_ptr());
        found.extend(lists.into_iter().flatten().cloned());
    }
}

fn names(facts: &TypeFacts, instance: &Instance) -> impl Iterator<Item = Claim> {
    let all = facts.unique.iter().flat_map(|rule| unique_names(rule, instance));
    all.map(|parts| {
        Claim::Name(parts.iter().fold(Digest::default().and(&facts.source), Digest::and))
    })
}

/// The names that `instance` takes under `rule`, each as its parts.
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

fn slots(facts: &TypeFacts, instance: &Instance) -> impl Iterator<Item = Claim> {
    facts.slot.iter().map(|rule| {
        let kind = Digest::default().and(&facts.source);
        Claim::Slot(rule.key.iter().map(|it| slot_attribute(instance, it)).fold(kind, Digest::and))
    })
}

/// What the provider makes up for an unset argument would tell equal slots apart, so it is null.
/// A name that it generates really is apart.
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
