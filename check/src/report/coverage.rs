//! Which resource blocks a check exercised.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::omission::{Omission, OmissionReason};

/// Identifies a resource block by its file's real path and its byte offset, so that a block in a
/// module that is called several times counts once.
pub(crate) type BlockId = (PathBuf, usize);

/// The resource blocks that were declared, had an instance, and were edited.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Every block, and whether it has `count` or `for_each`.
    pub(crate) declared: BTreeMap<BlockId, bool>,
    /// The blocks that had an instance.
    pub(crate) exercised: BTreeSet<BlockId>,
    /// The blocks for which every source that decides their instances was edited.
    pub(crate) edited: BTreeSet<BlockId>,
}

/// The sizes of the sets in [`Coverage`], for blocks with `count` or `for_each`.
#[derive(serde::Serialize)]
pub struct RepeatedBlockCounts {
    pub edited: usize,
    pub exercised: usize,
    pub declared: usize,
}

impl Coverage {
    pub fn declared(&self) -> usize {
        self.declared.len()
    }

    /// How many resource blocks had an instance.
    pub fn exercised(&self) -> usize {
        self.exercised.len()
    }

    /// The counts for the blocks with `count` or `for_each`.
    pub fn repeated(&self) -> RepeatedBlockCounts {
        let repeated = || self.declared.iter().filter(|(_, is_repeated)| **is_repeated);
        let among =
            |blocks: &BTreeSet<BlockId>| repeated().filter(|(it, _)| blocks.contains(it)).count();
        RepeatedBlockCounts {
            edited: among(&self.edited),
            exercised: among(&self.exercised),
            declared: repeated().count(),
        }
    }

    pub(crate) fn merge(&mut self, other: Coverage) {
        self.declared.extend(other.declared);
        self.exercised.extend(other.exercised);
        self.edited.extend(other.edited);
    }

    /// Whether `omission` can be dropped, because another call to the same module checked its block.
    pub(crate) fn covers(&self, omission: &Omission) -> bool {
        let blocks = match omission.reason {
            OmissionReason::NoInstance | OmissionReason::NoValuesWork => &self.exercised,
            OmissionReason::NoEditTried | OmissionReason::NothingToEdit => &self.edited,
            _ => return false,
        };
        omission.place.as_ref().is_some_and(|it| blocks.contains(&it.identity()))
    }
}
