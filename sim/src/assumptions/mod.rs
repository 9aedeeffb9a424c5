//! What only a cloud knows: how such a value is made up, what happens when code inspects it, and
//! the record of each assumption that a run leaned on.
//!
//! The evaluator knows values, unknowns and errors. Where it would fail, it asks here whether the
//! real value would have passed.

mod fill;
pub(crate) mod inspection;
mod placeholders;
pub(crate) mod regions;

pub use fill::Filler;
pub(crate) use placeholders::Placeholders;

/// Something that a run took on trust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Assumption {
    #[error("a value that only the cloud knows is taken to have the form that the code expects")]
    HasForm,
    #[error("what the cloud returns is taken to have the element that the code picks")]
    HasElement,
    #[error("a table is taken to have an entry for the real region, account or id")]
    TableHasKey,
    #[error("a condition on a value that only the cloud knows is taken to hold")]
    ConditionHolds,
    #[error("a number that only the cloud knows is taken to be more than zero")]
    IsPositive,
    #[error("no values that we made up meet one of its conditions, which is taken to hold")]
    GuessIsValid,
}

impl Assumption {
    pub(crate) const ALL: [Assumption; 6] = {
        use Assumption::*;
        [HasForm, HasElement, TableHasKey, ConditionHolds, IsPositive, GuessIsValid]
    };
}

/// Hears of each assumption as it is made.
pub trait Record {
    fn assume(&self, _assumption: Assumption) {}
}

impl Record for () {}
