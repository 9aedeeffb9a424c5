//! Which resource blocks a check exercised.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::omission::{Omission, Reason};

/// A resource block by its real file and its offset, so that it counts once however it is reached.
pub(crate) type Block = (PathBuf, usize);

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Whether each has `count` or `for_each`.
    pub(crate) declared: BTreeMap<Block, bool>,
    pub(crate) exercised: BTreeSet<Block>,
    /// Those on which every source that decides the instances was edited.
    pub(crate) edited: BTreeSet<Block>,
}

#[derive(serde::Serialize)]
pub struct Repeated {
    /// Those on which every source that decides the instances was edited.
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

    /// The same for the blocks with `count` or `for_each`.
    pub fn repeated(&self) -> Repeated {
        let repeated = || self.declared.iter().filter(|(_, is_repeated)| **is_repeated);
        let among =
            |blocks: &BTreeSet<Block>| repeated().filter(|(it, _)| blocks.contains(it)).count();
        Repeated {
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

    /// Whether another call to the same code did what this one could not.
    pub(crate) fn covers(&self, omission: &Omission) -> bool {
        let blocks = match omission.reason {
            Reason::NoInstance | Reason::NoValuesWork => &self.exercised,
            Reason::NoEditTried | Reason::NothingToEdit => &self.edited,
            _ => return false,
        };
        omission.place.as_ref().is_some_and(|it| blocks.contains(&it.identity()))
    }
}
