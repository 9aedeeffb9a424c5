//! The corpus: reported Terraform issues as test cases, and the code that replays them in the simulator.

mod built_in;
mod known;
mod replay;

pub use built_in::built_in;
pub use known::KnownDifference;
pub use replay::{ReplayMismatch, ReplayResult, differences, replay};
