//! An instance that a change destroys, as `diff` reports it.

use std::path::PathBuf;

use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Action, Uncertainty};
use tfchurn_sim::provider::{Holding, Stores};
use tfchurn_sim::source::Place;
use tfchurn_sim::value::Text;

use crate::report::verdict::Verdict;

#[derive(Clone, Debug)]
pub struct Destroyed {
    pub address: Address,
    pub action: Action,
    pub verdict: Verdict,
    pub reason: String,
    /// The instance that is created in its place, at another address.
    pub successor: Option<Address>,
    /// Whether the instance is certainly destroyed, and its verdict is undecided only because
    /// several new instances match it equally well as its successor.
    pub has_ambiguous_successor: bool,
    /// What is not known about the provider, if that is why the verdict is undecided.
    pub uncertainty: Option<Uncertainty>,
    /// What is lost with the instance: data, an address or compute.
    pub holds: Option<Holding>,
    /// The kind of data that the instance stores.
    pub stores: Stores,
    /// The arguments that change, if it is replaced.
    pub arguments: Vec<Text>,
    /// Whether an `--accept` flag matches the instance.
    pub is_accepted: bool,
    /// The changed line that causes the instance to be destroyed.
    pub line: SourceLine,
    pub folder: PathBuf,
    pub environment: Option<String>,
    /// A description of the variable values with which the instance is destroyed, unless they are
    /// the folder's own values.
    pub values: Option<String>,
}

impl Destroyed {
    pub fn holds_data(&self) -> bool {
        self.holds == Some(Holding::Data)
    }

    pub fn is_certain(&self) -> bool {
        self.verdict != Verdict::Undecided || self.has_ambiguous_successor
    }

    /// A sort key that is greatest for the worst loss. Any certain loss outranks a possible one.
    pub fn severity_key(&self) -> impl Ord + use<> {
        (self.is_certain(), !self.is_accepted, self.holds, self.stores, self.verdict.is_avoidable())
    }
}

/// A file and a line number. The text is never quoted, since it may be in a variables file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SourceLine {
    pub file: PathBuf,
    pub number: usize,
    /// Whether the change deletes the line, so that only the base has it.
    pub is_in_base: bool,
}

impl SourceLine {
    pub(crate) fn new(file: PathBuf, number: usize) -> SourceLine {
        SourceLine { file, number, is_in_base: false }
    }

    pub(crate) fn in_base(place: &Place) -> SourceLine {
        SourceLine { is_in_base: true, ..SourceLine::from(place) }
    }
}

impl From<&Place> for SourceLine {
    fn from(place: &Place) -> SourceLine {
        SourceLine::new(place.file.path.clone(), place.line())
    }
}

impl std::fmt::Display for SourceLine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.number)
    }
}
