//! `--fix`: tries rewrites on unsaved text, one after another, and keeps each only if a new analysis
//! finds fewer problems. No file is written until every rewrite is accepted or refused.

mod forgotten_moves;
mod hazards;
mod outcome;

pub use forgotten_moves::fix_diff;
pub use hazards::fix_check;
pub use outcome::{FixOutcome, FixedFinding};
