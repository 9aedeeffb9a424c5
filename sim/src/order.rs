//! The dependencies between resources, as a state records them. Terraform still follows them after
//! the code has changed, for example to destroy the resources of removed blocks in order.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::ResourceName;
use crate::term::{NodeId, NodeSet};

/// A copy of a configuration's dependency graph and its `create_before_destroy` settings.
#[derive(Debug, Default)]
pub(crate) struct StoredOrder {
    pub resources: BTreeMap<Arc<ResourceName>, NodeId>,
    /// The direct dependencies of each node, indexed by node.
    pub needs: Vec<Vec<NodeId>>,
    /// The nodes that set or inherit `create_before_destroy`.
    pub creating_first: NodeSet,
}

impl StoredOrder {
    pub fn creates_first(&self, resource: &ResourceName) -> bool {
        self.resources.get(resource).is_some_and(|it| self.creating_first[*it])
    }

    /// Returns a test of whether `resource` depends on another resource, directly or indirectly.
    pub fn dependencies(
        &self,
        resource: &ResourceName,
    ) -> impl Fn(&ResourceName) -> bool + use<'_> {
        let (mut reached, mut pending) =
            (NodeSet::for_nodes(self.needs.len()), Vec::from_iter(self.resources.get(resource)));
        while let Some(node) = pending.pop() {
            pending.extend(self.needs[node.0].iter().filter(|it| reached.insert(**it)));
        }
        move |other| self.resources.get(other).is_some_and(|it| reached[*it])
    }
}
