//! An instance that a change destroys, as `diff` reports it.

use std::path::PathBuf;

use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;
use tfchurn_sim::provider::Holding;
use tfchurn_sim::source::Place;

use crate::report::verdict::Verdict;

#[derive(Clone, Debug)]
pub struct Destroyed {
    pub address: Address,
    pub action: Action,
    pub verdict: Verdict,
    pub reason: String,
    /// What is created in its place, at another address.
    pub successor: Option<Address>,
    /// Whether it is surely destroyed, and only what it becomes is undecided.
    pub is_tied: bool,
    pub holds: Option<Holding>,
    /// The changed line that causes it.
    pub line: Line,
    pub folder: PathBuf,
    pub environment: Option<String>,
    /// Where the values are from, if they are not the folder's own.
    pub values: Option<String>,
}

impl Destroyed {
    pub fn holds_data(&self) -> bool {
        self.holds == Some(Holding::Data)
    }
}

/// It is named and never quoted, as it may be in a file of values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Line {
    pub file: PathBuf,
    pub number: usize,
}

impl From<&Place> for Line {
    fn from(place: &Place) -> Line {
        Line { file: place.file.path.clone(), number: place.line() }
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.number)
    }
}
