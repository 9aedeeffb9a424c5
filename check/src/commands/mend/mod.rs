//! `--fix`: tries rewrites on unsaved text, one after another, and keeps each only if a new analysis
//! finds fewer problems. No file is written until every rewrite is accepted or refused.

mod forgotten_moves;
mod hazards;
mod mending;

pub use forgotten_moves::mend_diff;
pub use hazards::mend_check;
pub use mending::{Mended, Mending};
