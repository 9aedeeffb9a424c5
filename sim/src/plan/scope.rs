//! The part of a configuration that a plan takes in.

use std::collections::BTreeSet;

use crate::address::{Address, Pattern};
use crate::config::{Config, NodeId, NodeSet};

#[derive(Debug)]
pub struct Scope {
    pub(super) targets: Vec<Pattern>,
    pub(super) nodes: NodeSet,
    /// The instances that the targets draw on. `None` takes whole resources.
    pub(super) needed: Option<BTreeSet<Address>>,
}

impl Scope {
    /// All of some declarations and what they need, and nothing else.
    pub fn around(config: &Config, nodes: impl IntoIterator<Item = NodeId>) -> Scope {
        Scope { targets: Vec::new(), nodes: config.graph.upstream(nodes), needed: None }
    }

    pub fn names(&self, address: &Address) -> bool {
        self.targets.iter().any(|target| target.matches(address))
    }

    pub(crate) fn targeted_nodes(&self, config: &Config) -> impl Iterator<Item = NodeId> {
        targeted_nodes(config, &self.targets).collect::<Vec<_>>().into_iter()
    }

    pub fn has_node(&self, node: NodeId) -> bool {
        self.nodes[node]
    }

    /// For an instance of a resource that is in scope.
    pub(crate) fn includes(&self, address: &Address) -> bool {
        self.names(address)
            || match &self.needed {
                Some(needed) => needed.contains(address),
                None => !self.targets.iter().any(|target| target.reaches(&address.resource)),
            }
    }
}

pub(super) fn targeted_nodes<'a>(
    config: &'a Config,
    targets: &'a [Pattern],
) -> impl Iterator<Item = NodeId> {
    config
        .resources()
        .filter(|(_, it)| targets.iter().any(|target| target.reaches(&it.name)))
        .map(|(id, _)| id)
}
