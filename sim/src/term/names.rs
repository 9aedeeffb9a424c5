//! What the names in one module stand for.

use rustc_hash::FxHashMap;

use super::Slot;
use super::{NodeId, RepetitionKind};
use crate::address::BlockName;
use crate::value::Text;

#[derive(Debug, Default)]
pub(crate) struct Names {
    /// The module's first node. A node's slot is its distance from this one.
    pub(crate) first: NodeId,
    pub(crate) variables: FxHashMap<Text, NodeId>,
    pub(crate) locals: FxHashMap<Text, NodeId>,
    pub(crate) outputs: FxHashMap<Text, NodeId>,
    pub(crate) resources: FxHashMap<BlockName, (NodeId, RepetitionKind)>,
    pub(crate) calls: FxHashMap<Text, CallNames>,
    /// What `path.module` gives.
    pub(crate) path: Text,
}

#[derive(Debug)]
pub(crate) struct CallNames {
    /// Makes the instances.
    pub start: NodeId,
    /// Holds the whole value, once all within is done.
    pub end: NodeId,
    pub repetition: RepetitionKind,
    /// `None` if the module is not installed.
    pub outputs: Option<FxHashMap<Text, (NodeId, Slot)>>,
}

impl Names {
    pub(crate) fn slot(&self, node: NodeId) -> Slot {
        Slot(node.0 - self.first.0)
    }
}
