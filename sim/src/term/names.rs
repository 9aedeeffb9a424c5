//! The symbol table of one module.

use rustc_hash::FxHashMap;

use super::Slot;
use super::{NodeId, RepetitionKind};
use crate::address::BlockName;
use crate::value::Text;

/// The node that each name in a module refers to.
#[derive(Debug, Default)]
pub(crate) struct Names {
    /// The module's first node. A node's slot is its distance from this one.
    pub(crate) first: NodeId,
    pub(crate) variables: FxHashMap<Text, NodeId>,
    pub(crate) locals: FxHashMap<Text, NodeId>,
    pub(crate) outputs: FxHashMap<Text, NodeId>,
    pub(crate) resources: FxHashMap<BlockName, (NodeId, RepetitionKind)>,
    pub(crate) calls: FxHashMap<Text, CallNames>,
    /// The value of `path.module`.
    pub(crate) path: Text,
}

/// What references to one module call resolve to.
#[derive(Debug)]
pub(crate) struct CallNames {
    /// The node that creates the instances.
    pub start: NodeId,
    /// The node that holds the call's whole value, once everything in the module is evaluated.
    pub end: NodeId,
    pub repetition: RepetitionKind,
    /// The node and the slot of each of the module's outputs. `None` if the module is not installed.
    pub outputs: Option<FxHashMap<Text, (NodeId, Slot)>>,
}

impl Names {
    pub(crate) fn slot(&self, node: NodeId) -> Slot {
        Slot(node.0 - self.first.0)
    }
}
