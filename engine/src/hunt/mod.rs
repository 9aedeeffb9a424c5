//! The hunt for faults in a real planner. It generates random cases with no hazards, runs them in
//! batches, checks the promises, and shrinks each case that breaks one.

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

pub(crate) use batch::{ProgramResult, judge};
pub(crate) use draw::{BATCH, draw};
pub(crate) use growth::measure;
pub(crate) use program::Program;
pub(crate) use shapes::ScalingShape;
pub(crate) use shrink::shrink;
use tfchurn_sim::scenario::{CASE_FILE, Case};

/// A program written out as a case, with its HCL files by path.
#[derive(Default)]
pub(crate) struct WrittenCase {
    pub code: BTreeMap<String, String>,
    pub case: Case,
}

impl WrittenCase {
    pub fn into_files(self) -> BTreeMap<String, String> {
        self.code.into_iter().chain([(CASE_FILE.into(), self.case.to_json())]).collect()
    }
}
