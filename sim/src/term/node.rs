//! How terms and the graph name a configuration's declarations.

use fixedbitset::FixedBitSet;

use crate::address::Key;
use crate::source::Span;

/// One declaration in one module: a variable, a local, an output, a resource or a module call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub(crate) usize);

impl ModuleId {
    pub const ROOT: ModuleId = ModuleId(0);
}

/// `set[node]` tells whether a node is in it.
#[derive(Clone, Debug, Default)]
pub struct NodeSet(FixedBitSet);

impl NodeSet {
    pub(crate) fn for_nodes(count: usize) -> NodeSet {
        NodeSet(FixedBitSet::with_capacity(count))
    }

    /// Tells whether it is new.
    pub(crate) fn insert(&mut self, node: NodeId) -> bool {
        !self.0.put(node.0)
    }

    pub fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.0.ones().map(NodeId)
    }
}

impl std::ops::Index<NodeId> for NodeSet {
    type Output = bool;

    fn index(&self, node: NodeId) -> &bool {
        &self.0[node.0]
    }
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub node: NodeId,
    /// The instance, when it is named by a literal.
    pub key: Option<Key>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepetitionKind {
    Single,
    Count,
    ForEach,
}
