//! The hunt for a planner's own faults: sound cases that are drawn at random, run several at a time,
//! held to the promises, and shrunk.

mod batch;
mod dice;
mod draw;
mod edits;
mod growth;
mod print;
mod program;
mod shapes;
mod shrink;
mod steps;

use std::collections::BTreeMap;

pub(crate) use batch::{Verdict, judge};
pub(crate) use draw::{BATCH, draw};
pub(crate) use growth::measure;
pub(crate) use program::Program;
pub(crate) use shapes::Shape;
pub(crate) use shrink::shrink;
use tfchurn_sim::scenario::{CASE_FILE, Case};

/// A case, with its code by path.
#[derive(Default)]
pub(crate) struct Written {
    pub code: BTreeMap<String, String>,
    pub case: Case,
}

impl Written {
    pub fn into_files(self) -> BTreeMap<String, String> {
        self.code.into_iter().chain([(CASE_FILE.into(), self.case.to_json())]).collect()
    }
}
