//! Tracks which values depend on a guess, in the way that Terraform tracks sensitivity.
//!
//! Say that `env` has no value and we guess `"a"`. Then `var.env == "prod" ? "x" : "y"` returns
//! `"y"`, and still does after `"x"` is changed to `"z"`. So each value that is computed from a
//! guess carries a [formula](crate::value::Guess), a hash of how it was computed. Here the two
//! formulas differ, which shows that the two values may differ in a real run.

mod differences;
mod formulas;
mod structure;
mod tracker;

pub use differences::{differing_guesses, differing_repetition_guesses};
pub use formulas::{Formulas, GuessChoices, UnresolvedPaths, fingerprint};
pub use tracker::{GuessedInputs, RepetitionSummary, TrackedRun, Tracker};
