//! The part of a configuration that a plan covers, such as the part that `-target` selects.

use std::collections::BTreeSet;

use crate::address::{Address, Pattern};
use crate::config::{Config, NodeId, NodeSet};

/// The declarations and instances that a partial plan may change.
#[derive(Debug)]
pub struct Scope {
    pub(super) targets: Vec<Pattern>,
    /// The targeted declarations and their dependencies.
    pub(super) nodes: NodeSet,
    /// The instances that the targets depend on. `None` includes every instance of each dependency.
    pub(super) needed: Option<BTreeSet<Address>>,
}

impl Scope {
    /// Creates a scope of `nodes` and their dependencies, with all their instances.
    pub fn around(config: &Config, nodes: impl IntoIterator<Item = NodeId>) -> Scope {
        Scope { targets: Vec::new(), nodes: config.graph.upstream(nodes), needed: None }
    }

    /// Whether a target matches `address` directly.
    pub fn is_targeted(&self, address: &Address) -> bool {
        self.targets.iter().any(|target| target.matches(address))
    }

    pub(crate) fn targeted_nodes(&self, config: &Config) -> impl Iterator<Item = NodeId> {
        targeted_nodes(config, &self.targets).collect::<Vec<_>>().into_iter()
    }

    /// Whether the declaration is targeted, or is a dependency of a targeted one.
    pub fn has_node(&self, node: NodeId) -> bool {
        self.nodes[node]
    }

    /// Whether the plan covers `address`, given that its resource is in scope.
    pub(crate) fn includes(&self, address: &Address) -> bool {
        self.is_targeted(address)
            || match &self.needed {
                Some(needed) => needed.contains(address),
                None => !self.targets.iter().any(|target| target.may_match(&address.resource)),
            }
    }
}

pub(super) fn targeted_nodes<'a>(
    config: &'a Config,
    targets: &'a [Pattern],
) -> impl Iterator<Item = NodeId> {
    config
        .resources()
        .filter(|(_, it)| targets.iter().any(|target| target.may_match(&it.name)))
        .map(|(id, _)| id)
}
