//! Which resources depend on which, as one version of the code says.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::config::{Config, NodeId};

/// For each resource, all that it depends on as a whole, however indirectly.
pub struct Dependencies<'a>(BTreeMap<&'a ResourceName, BTreeSet<&'a ResourceName>>);

/// Whether two instances are in the same instance of each module that they share.
pub fn share_modules(one: &Address, other: &Address) -> bool {
    let shared =
        one.resource.modules.iter().zip(&other.resource.modules).take_while(|(a, b)| a == b);
    one.module_keys.iter().zip(other.module_keys.iter()).take(shared.count()).all(|(a, b)| a == b)
}

impl<'a> Dependencies<'a> {
    pub fn of(config: &'a Config) -> Dependencies<'a> {
        // A reference to one instance promises nothing about its siblings.
        let whole_needs = |node: NodeId| {
            let references = move || config[node].references.iter().chain(&config[node].depends_on);
            config.graph.needs(node).filter(move |&need| {
                let mut own = references().filter(|it| it.node == need).peekable();
                own.peek().is_none() || own.any(|it| it.key.is_none())
            })
        };
        let upstream = |node: NodeId| {
            let reached = config.graph.closure(whole_needs(node), whole_needs);
            config.resources().filter(|it| reached[it.0]).map(|it| &*it.1.name).collect()
        };
        Dependencies(config.resources().map(|(node, it)| (&*it.name, upstream(node))).collect())
    }

    pub fn holds(&self, user: &Address, need: &Address) -> bool {
        self.0.get(&*user.resource).is_some_and(|it| it.contains(&*need.resource))
            && share_modules(user, need)
    }

    /// Whether some resource depends in `other` on one that depends on it here.
    pub fn is_reversed_in(&self, other: &Dependencies) -> bool {
        let is_reversed = |user: &ResourceName, need: &ResourceName| {
            other.0.get(need).is_some_and(|it| it.contains(user))
        };
        self.0.iter().any(|(user, needs)| needs.iter().any(|need| is_reversed(user, need)))
    }

    /// Whether some resource depends on another here, and not in `other`, which has both.
    pub fn is_dropped_in(&self, other: &Dependencies) -> bool {
        let kept = self.0.iter().filter_map(|(user, needs)| Some((needs, other.0.get(user)?)));
        kept.flat_map(|(old, new)| old.difference(new)).any(|it| other.0.contains_key(it))
    }

    pub fn declares(&self, address: &Address) -> bool {
        self.0.contains_key(&*address.resource)
    }
}
