//! Limits on the size of input. Each is far above what real code needs. They keep a run's time to
//! seconds and its memory under 1 GiB.

use std::fmt;

/// A bound that a user's input can exceed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is counted, worded to follow the number in a message.
    pub unit: &'static str,
    /// The largest amount that is allowed.
    pub most: usize,
}

/// The size of one file of code, variables or data.
pub const FILE_BYTES: Limit = Limit { unit: "bytes in a file", most: 8 << 20 };
/// The number of punctuation marks in a module or a document. It estimates the size of the syntax
/// tree before parsing, and does so better than the number of bytes.
pub const PUNCTUATION: Limit =
    Limit { unit: "punctuation marks in a module or a document", most: 2_000_000 };
/// The size of a state file or a saved plan.
pub const STATE_BYTES: Limit = Limit { unit: "bytes in a state or plan file", most: 64 << 20 };
/// The depth of an expression or a value.
pub const NESTING: Limit = Limit { unit: "levels of nesting", most: 256 };
/// The depth of nested module calls.
pub const MODULE_DEPTH: Limit = Limit { unit: "levels of module calls", most: 32 };
/// The number of declarations in a configuration.
pub const DECLARATIONS: Limit = Limit { unit: "declarations in all modules", most: 500_000 };
/// The number of expressions in a configuration.
pub const EXPRESSIONS: Limit = Limit { unit: "expressions in all modules", most: 3_000_000 };
/// The number of resource and module instances in one walk.
pub const INSTANCES: Limit = Limit { unit: "instances", most: 500_000 };
/// The length of one string.
pub const STRING_BYTES: Limit = Limit { unit: "bytes in a string", most: 16 << 20 };
/// The number of elements in one value, at all depths.
pub const VALUE_PARTS: Limit = Limit { unit: "parts in a value", most: 4_000_000 };
/// The length of one number.
pub const NUMBER_DIGITS: Limit = Limit { unit: "digits in a number", most: 10_000 };
/// The work of one walk, in evaluation steps.
pub const WORK: Limit = Limit { unit: "evaluation steps in one plan", most: 100_000_000 };

/// Every fixed limit.
pub const ALL: [Limit; 12] = [
    FILE_BYTES,
    STATE_BYTES,
    PUNCTUATION,
    NESTING,
    MODULE_DEPTH,
    DECLARATIONS,
    EXPRESSIONS,
    INSTANCES,
    STRING_BYTES,
    VALUE_PARTS,
    NUMBER_DIGITS,
    WORK,
];

/// How many allocated bytes count as one evaluation step towards `WORK`. Evaluating one term, or
/// reading one part of a value, also counts as one step.
pub(crate) const BYTES_PER_STEP: usize = 4;

/// How many parts of a value can be compared in one step. Comparing is faster than other reading.
pub(crate) const COMPARED_PER_STEP: usize = 4;

/// Returns the evaluation steps to charge for reading a whole value with this many `parts`. The
/// function that reads the value may sort it, so the cost grows as n log n.
pub(crate) fn steps_to_visit(parts: usize) -> usize {
    parts * (parts.max(16).ilog2() as usize / 4)
}

/// Returns the work limit for evaluating a literal value, such as a variable's default, whose text
/// is `bytes` long. It is far below `WORK`, since a configuration can have many such values.
pub(crate) fn literal_work(bytes: usize) -> Limit {
    let most = WORK.most.min(10_000 + 32 * bytes);
    Limit { unit: "evaluation steps in a literal value of this length", most }
}

/// Counts the punctuation marks in `text`, for [`PUNCTUATION`].
pub fn punctuation(text: &str) -> usize {
    text.bytes().filter(|byte| byte.is_ascii_punctuation() && !b"_\"".contains(byte)).count()
}

impl Limit {
    /// Fails with this limit when `amount` is past it.
    pub fn check(self, amount: usize) -> Result<(), Limit> {
        if amount > self.most { Err(self) } else { Ok(()) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "past the limit of {} {}", self.most, self.unit)
    }
}

impl std::error::Error for Limit {}

/// How many results a function's cache holds before it is emptied.
pub(crate) const MOST_CACHED: usize = 64;
