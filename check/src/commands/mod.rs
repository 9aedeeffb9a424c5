//! One module for each command, and what they share.

pub mod check;
pub mod diff;
pub mod downloads;
pub mod fixing;
mod gaps;
mod ignores;
pub mod options;
pub mod plan;
mod roots;
mod states;
mod units;
mod verdicts;
pub mod why;
