//! One module for each command, and what they share.

pub mod check;
pub mod diff;
pub mod downloads;
mod gaps;
mod ignores;
pub mod mend;
pub mod options;
pub mod plan;
mod roots;
mod states;
mod units;
mod verdicts;
pub mod why;
