//! The dependencies between resources in one version of the code.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::{Address, ResourceName};
use tfchurn_sim::config::{Config, NodeId};

/// For each resource, the resources that it depends on, directly or indirectly. A reference to a
/// single instance, such as `a.b[0]`, does not count as a dependency on the resource.
pub struct ResourceDependencies<'a>(BTreeMap<&'a ResourceName, BTreeSet<&'a ResourceName>>);

/// Whether two resource instances are in the same instance of every module that contains both.
pub fn share_modules(one: &Address, other: &Address) -> bool {
    let shared =
        one.resource.modules.iter().zip(&other.resource.modules).take_while(|(a, b)| a == b);
    one.module_keys.iter().zip(other.module_keys.iter()).take(shared.count()).all(|(a, b)| a == b)
}

impl<'a> ResourceDependencies<'a> {
    pub fn of(config: &'a Config) -> ResourceDependencies<'a> {
        // A reference to one instance does not guarantee any order with that instance's siblings.
        let whole_dependencies = |node: NodeId| {
            let references = move || config[node].references.iter().chain(&config[node].depends_on);
            config.graph.needs(node).filter(move |&need| {
                let mut to_need = references().filter(|it| it.node == need).peekable();
                to_need.peek().is_none() || to_need.any(|it| it.key.is_none())
            })
        };
        let upstream = |node: NodeId| {
            let upstream_nodes = config.graph.closure(whole_dependencies(node), whole_dependencies);
            config.resources().filter(|it| upstream_nodes[it.0]).map(|it| &*it.1.name).collect()
        };
        ResourceDependencies(
            config.resources().map(|(node, it)| (&*it.name, upstream(node))).collect(),
        )
    }

    /// Whether the instance `user` depends on the instance `need`.
    pub fn depends_on(&self, user: &Address, need: &Address) -> bool {
        self.0.get(&*user.resource).is_some_and(|it| it.contains(&*need.resource))
            && share_modules(user, need)
    }

    /// Whether some dependency in `self` points the opposite way in `other`.
    pub fn is_reversed_in(&self, other: &ResourceDependencies) -> bool {
        let is_reversed = |user: &ResourceName, need: &ResourceName| {
            other.0.get(need).is_some_and(|it| it.contains(user))
        };
        self.0.iter().any(|(user, needs)| needs.iter().any(|need| is_reversed(user, need)))
    }

    /// Whether some dependency in `self` is missing from `other`, which still has both resources.
    pub fn is_dropped_in(&self, other: &ResourceDependencies) -> bool {
        let kept = self.0.iter().filter_map(|(user, needs)| Some((needs, other.0.get(user)?)));
        kept.flat_map(|(old, new)| old.difference(new)).any(|it| other.0.contains_key(it))
    }

    pub fn declares(&self, address: &Address) -> bool {
        self.0.contains_key(&*address.resource)
    }
}
