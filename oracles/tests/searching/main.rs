//! Campaigns over generated graphs, and the faults that they must catch.

#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod campaigns;
mod deployed;
mod incremental;
mod quirks;
mod seeded_bugs;

const NOTHING: [&str; 0] = [];
