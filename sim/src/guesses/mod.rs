//! A guess travels, as sensitivity does.
//!
//! Say that `env` has no value and we guess `"a"`. Then `var.env == "prod" ? "x" : "y"` gives `"y"`,
//! and still does after `"x"` is changed to `"z"`. So each value that is made from a guess carries a
//! [formula](crate::value::Guess), a hash of how it was made. Here the two formulas differ, which
//! says that the two values may differ in a real run.

mod differences;
mod formulas;
mod structure;
mod tracker;

pub use differences::{differing_deciders, differing_guesses};
pub use formulas::{Choices, Formulas, UnresolvedPaths, fingerprint};
pub use tracker::{Decider, Tracked, Tracker, Unknowns};
