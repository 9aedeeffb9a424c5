//! Values that only a cloud knows: how they are made up, what happens when code inspects them, and
//! the record of each assumption that a run depends on.
//!
//! The evaluator has no rules for made-up values. Where an operation on one would fail, the
//! evaluator asks this module whether to assume that it succeeds on the real value.

mod fill;
pub(crate) mod inspection;
mod placeholders;
pub(crate) mod regions;

pub use fill::Filler;
pub(crate) use placeholders::Placeholders;

/// Something that a run assumed about a value that only a real run has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Assumption {
    /// The value can be parsed or converted as the code expects.
    #[error("a value that only the cloud knows is taken to have the form that the code expects")]
    HasForm,
    /// A list has the element that the code selects.
    #[error("what the cloud returns is taken to have the element that the code picks")]
    HasElement,
    /// A map has an entry for the real key.
    #[error("a table is taken to have an entry for the real region, account or id")]
    TableHasKey,
    /// A condition that reads a made-up value or a placeholder is true.
    #[error("a condition on a value that only the cloud knows is taken to hold")]
    ConditionHolds,
    /// A number is greater than zero.
    #[error("a number that only the cloud knows is taken to be more than zero")]
    IsPositive,
    /// A condition that failed on every guessed input is true for the real one.
    #[error("one of its conditions fails on every guessed value, and is assumed to be true")]
    GuessIsValid,
}

impl Assumption {
    pub(crate) const ALL: [Assumption; 6] = {
        use Assumption::*;
        [HasForm, HasElement, TableHasKey, ConditionHolds, IsPositive, GuessIsValid]
    };
}

/// Receives each assumption as it is made.
pub trait AssumptionRecorder {
    /// Records an assumption. The default discards it.
    fn assume(&self, _assumption: Assumption) {}
}

impl AssumptionRecorder for () {}
