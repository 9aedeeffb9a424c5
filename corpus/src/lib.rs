//! Reported issues as cases, and their replay.

mod built_in;
mod known;
mod replay;

pub use built_in::built_in;
pub use known::KnownDifference;
pub use replay::{Mismatch, Replayed, differences, replay};
