//! The ids by which terms and the graph refer to declarations and modules.

use fixedbitset::FixedBitSet;

use crate::address::Key;
use crate::source::Span;

/// One declaration in one module: a variable, a local, an output, a resource or a module call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) usize);

/// One module of a configuration. A folder that is called twice has two ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(pub(crate) usize);

impl ModuleId {
    /// The root module.
    pub const ROOT: ModuleId = ModuleId(0);
}

/// A set of nodes. `set[node]` is true if the node is in it.
#[derive(Clone, Debug, Default)]
pub struct NodeSet(FixedBitSet);

impl NodeSet {
    pub(crate) fn for_nodes(count: usize) -> NodeSet {
        NodeSet(FixedBitSet::with_capacity(count))
    }

    /// Returns whether the node was not in the set before.
    pub(crate) fn insert(&mut self, node: NodeId) -> bool {
        !self.0.put(node.0)
    }

    /// The nodes in the set, in order of id.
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

/// A reference from an expression or a `depends_on` to a declaration.
#[derive(Clone, Debug)]
pub struct Reference {
    /// The declaration that is referred to.
    pub node: NodeId,
    /// The instance, when it is named by a literal.
    pub key: Option<Key>,
    /// Where the reference is written.
    pub span: Span,
}

/// How the instances of a resource or a module call are keyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RepetitionKind {
    /// At most one instance, with no key.
    Single,
    /// By number.
    Count,
    /// By string.
    ForEach,
}
