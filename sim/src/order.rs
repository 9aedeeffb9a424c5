//! Which resource depends on which, as a state keeps it once the code is gone.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::ResourceName;
use crate::term::{NodeId, NodeSet};

#[derive(Debug, Default)]
pub(crate) struct Order {
    pub resources: BTreeMap<Arc<ResourceName>, NodeId>,
    /// By node.
    pub needs: Vec<Vec<NodeId>>,
    pub creating_first: NodeSet,
}

impl Order {
    pub fn creates_first(&self, resource: &ResourceName) -> bool {
        self.resources.get(resource).is_some_and(|it| self.creating_first[*it])
    }

    /// Tells of another resource whether `resource` depends on it, however indirectly.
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
