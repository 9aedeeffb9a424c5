//! Which quirks and rules of dialect a piece of work asked about. Its result holds for every
//! semantics that gives the same answers.
//!
//! The record is kept beside the work and not passed through it, since quirks are asked about in
//! the depths of conversions and functions. Nothing in it can change a result.

use std::cell::Cell;

use super::{Dialect, Quirk, Semantics};

thread_local! {
    static ASKED: Cell<u64> = const { Cell::new(0) };
}

/// The questions that tell dialects apart. They take the bits that quirks leave.
#[derive(Clone, Copy)]
pub(super) enum Rule {
    IsOldest = 61,
    HasNewProviders,
    SpreadsSensitivity,
}

const QUIRK_BITS: u64 = (1 << Rule::IsOldest as u32) - 1;
const _: () = assert!(Quirk::ALL.len() <= Rule::IsOldest as usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Consulted(u64);

impl Consulted {
    /// Does `work`, which must stay on this thread.
    pub fn during<T>(work: impl FnOnce() -> T) -> (T, Consulted) {
        let earlier = ASKED.replace(0);
        let result = work();
        let own = ASKED.get();
        ASKED.set(earlier | own);
        (result, Consulted(own))
    }

    /// Whether the work would go the same way under both.
    pub fn cannot_tell(self, one: Semantics, other: Semantics) -> bool {
        one.bug == other.bug && (answers(one) ^ answers(other)) & self.0 == 0
    }

    /// For work that leans on the result of the work that asked these.
    pub fn again(self) {
        ASKED.set(ASKED.get() | self.0);
    }
}

#[inline]
pub(super) fn note(bit: u32) {
    Consulted(1 << bit).again();
}

/// Does `work`, which sets all quirks aside and so cannot depend on any.
pub(crate) fn free_of_quirks<T>(work: impl FnOnce() -> T) -> T {
    let earlier = ASKED.get();
    let result = work();
    ASKED.set(earlier | (ASKED.get() & !QUIRK_BITS));
    result
}

impl Rule {
    pub(super) fn holds_in(self, dialect: Dialect) -> bool {
        match self {
            Rule::IsOldest => dialect == Dialect::Interpolation,
            Rule::HasNewProviders => dialect.has_new_providers(),
            Rule::SpreadsSensitivity => dialect == Dialect::Current,
        }
    }
}

fn answers(semantics: Semantics) -> u64 {
    let rules = [Rule::IsOldest, Rule::HasNewProviders, Rule::SpreadsSensitivity];
    let holding = rules.into_iter().filter(|rule| rule.holds_in(semantics.dialect));
    holding.fold(semantics.quirks.bits(), |bits, rule| bits | 1 << rule as u32)
}

/// The results of one piece of work, each for all the semantics that it cannot tell apart.
pub struct BySemantics<T>(Vec<(Semantics, Consulted, T)>);

impl<T> Default for BySemantics<T> {
    fn default() -> Self {
        BySemantics(Vec::new())
    }
}

impl<T> BySemantics<T> {
    pub fn get_or(&mut self, semantics: Semantics, work: impl FnOnce() -> T) -> &T {
        let known = self.0.iter().position(|(own, asked, _)| asked.cannot_tell(*own, semantics));
        let at = known.unwrap_or_else(|| {
            let (result, asked) = Consulted::during(work);
            self.0.push((semantics, asked, result));
            self.0.len() - 1
        });
        self.0[at].1.again();
        &self.0[at].2
    }
}
