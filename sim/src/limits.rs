//! The bounds on input. Each is far above real use, and keeps a run within seconds and 1 GiB.

use std::fmt;

/// A bound that a user's input can exceed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limit {
    /// What is counted, as it reads after the number.
    pub unit: &'static str,
    pub most: usize,
}

pub const FILE_BYTES: Limit = Limit { unit: "bytes in a file", most: 8 << 20 };
/// Bounds the size of a syntax tree before it is built, as the number of bytes does not.
pub const PUNCTUATION: Limit =
    Limit { unit: "punctuation marks in a module or a document", most: 2_000_000 };
pub const STATE_BYTES: Limit = Limit { unit: "bytes in a state or plan file", most: 64 << 20 };
pub const NESTING: Limit = Limit { unit: "levels of nesting", most: 256 };
pub const MODULE_DEPTH: Limit = Limit { unit: "levels of module calls", most: 32 };
pub const DECLARATIONS: Limit = Limit { unit: "declarations in all modules", most: 500_000 };
pub const EXPRESSIONS: Limit = Limit { unit: "expressions in all modules", most: 3_000_000 };
pub const INSTANCES: Limit = Limit { unit: "instances", most: 500_000 };
pub const STRING_BYTES: Limit = Limit { unit: "bytes in a string", most: 16 << 20 };
pub const VALUE_PARTS: Limit = Limit { unit: "parts in a value", most: 4_000_000 };
pub const NUMBER_DIGITS: Limit = Limit { unit: "digits in a number", most: 10_000 };
pub const WORK: Limit = Limit { unit: "evaluation steps in one plan", most: 100_000_000 };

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

/// A step is one term evaluated, one part of a value read, or this many bytes allocated.
pub(crate) const BYTES_PER_STEP: usize = 4;

/// Comparing parts is this many times quicker than other reading.
pub(crate) const COMPARED_PER_STEP: usize = 4;

/// Whatever reads a value in full may sort it, which takes longer for each part of a large one.
pub(crate) fn steps_to_visit(parts: usize) -> usize {
    parts * (parts.max(16).ilog2() as usize / 4)
}

/// The work allowed for a default or a setting written in `bytes`. There can be many of those.
pub(crate) fn literal_work(bytes: usize) -> Limit {
    let most = WORK.most.min(10_000 + 32 * bytes);
    Limit { unit: "evaluation steps in a literal value of this length", most }
}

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
