//! `--fix`: rewrites are tried on unsaved text, one after another, and each is kept only if a new
//! look at the code finds less. Nothing is written until all are settled.

mod forgotten_moves;
mod hazards;
mod mending;

pub use forgotten_moves::mend_diff;
pub use hazards::mend_check;
pub use mending::{Mended, Mending};
