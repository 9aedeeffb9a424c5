//! Records which quirks and dialect rules a piece of work *consulted*, that is, checked while it
//! ran. Its result is valid for every semantics that agrees on those, so it can be reused across
//! releases.
//!
//! The record is a thread-local and not a parameter, since quirks are consulted deep inside
//! conversions and functions. It never changes a result.

use std::cell::Cell;

use super::{Dialect, Quirk, Semantics};

thread_local! {
    static CONSULTED: Cell<u64> = const { Cell::new(0) };
}

/// The rules in which dialects differ. Each value is a bit position above those of the quirks.
#[derive(Clone, Copy)]
pub(super) enum DialectRule {
    IsOldest = 61,
    HasNewProviders,
    SpreadsSensitivity,
}

const QUIRK_BITS: u64 = (1 << DialectRule::IsOldest as u32) - 1;
const _: () = assert!(Quirk::ALL.len() <= DialectRule::IsOldest as usize);

/// The set of quirks and dialect rules that a piece of work consulted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Consulted(u64);

impl Consulted {
    /// Runs `work`, and returns its result and what it consulted. The work must stay on this
    /// thread.
    pub fn during<T>(work: impl FnOnce() -> T) -> (T, Consulted) {
        let earlier = CONSULTED.replace(0);
        let result = work();
        let consulted = CONSULTED.get();
        CONSULTED.set(earlier | consulted);
        (result, Consulted(consulted))
    }

    /// Whether both semantics agree on everything that was consulted, so that the work has the same
    /// result under both.
    pub fn is_same_under(self, one: Semantics, other: Semantics) -> bool {
        one.bug == other.bug && (enabled_bits(one) ^ enabled_bits(other)) & self.0 == 0
    }

    /// Records this set as consulted by the current work. Call it when reusing a cached result.
    pub fn record(self) {
        CONSULTED.set(CONSULTED.get() | self.0);
    }
}

/// Records that the current work consulted the quirk or rule with this bit.
#[inline]
pub(super) fn note(bit: u32) {
    Consulted(1 << bit).record();
}

/// Runs `work` without recording the quirks that it consults. The work must run with all quirks
/// off, so that its result is the same whichever quirks the release has.
pub(crate) fn without_recording_quirks<T>(work: impl FnOnce() -> T) -> T {
    let earlier = CONSULTED.get();
    let result = work();
    CONSULTED.set(earlier | (CONSULTED.get() & !QUIRK_BITS));
    result
}

impl DialectRule {
    pub(super) fn is_on_in(self, dialect: Dialect) -> bool {
        match self {
            DialectRule::IsOldest => dialect == Dialect::Interpolation,
            DialectRule::HasNewProviders => dialect.distinguishes_null_from_empty(),
            DialectRule::SpreadsSensitivity => dialect == Dialect::Current,
        }
    }
}

/// Returns the bits of the quirks and dialect rules that are on in `semantics`.
fn enabled_bits(semantics: Semantics) -> u64 {
    let rules =
        [DialectRule::IsOldest, DialectRule::HasNewProviders, DialectRule::SpreadsSensitivity];
    let enabled = rules.into_iter().filter(|rule| rule.is_on_in(semantics.dialect));
    enabled.fold(semantics.quirks.bits(), |bits, rule| bits | 1 << rule as u32)
}

/// A cache of one computation's results. Each result is reused for every semantics that agrees on
/// what the computation consulted.
pub struct SemanticsCache<T>(Vec<CachedResult<T>>);

struct CachedResult<T> {
    semantics: Semantics,
    consulted: Consulted,
    result: T,
}

impl<T> Default for SemanticsCache<T> {
    fn default() -> Self {
        SemanticsCache(Vec::new())
    }
}

impl<T> SemanticsCache<T> {
    /// Returns a cached result that is valid for `semantics`, or else runs `work` and caches its
    /// result.
    pub fn get_or_compute(&mut self, semantics: Semantics, work: impl FnOnce() -> T) -> &T {
        let known =
            self.0.iter().position(|it| it.consulted.is_same_under(it.semantics, semantics));
        let at = known.unwrap_or_else(|| {
            let (result, consulted) = Consulted::during(work);
            self.0.push(CachedResult { semantics, consulted, result });
            self.0.len() - 1
        });
        self.0[at].consulted.record();
        &self.0[at].result
    }
}
