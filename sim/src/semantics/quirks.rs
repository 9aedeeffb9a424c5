//! A set of quirks.

use super::{Quirk, consulted};

/// A set of quirks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Quirks(u64);

impl Quirks {
    /// The empty set.
    pub const NONE: Quirks = Quirks(0);

    /// Whether the set contains `quirk`. The call is recorded, and a cached result of the current
    /// work is then not reused for releases that differ in this quirk. So call this only where the
    /// answer matters.
    #[inline]
    pub fn has(self, quirk: Quirk) -> bool {
        consulted::note(quirk as u32);
        self.0 & 1 << quirk as u32 != 0
    }

    pub(super) fn bits(self) -> u64 {
        self.0
    }

    /// Returns the set with `quirk` added.
    #[must_use]
    pub const fn with(self, quirk: Quirk) -> Quirks {
        Quirks(self.0 | 1 << quirk as u32)
    }

    /// Returns the set with `quirk` removed.
    #[must_use]
    pub const fn without(self, quirk: Quirk) -> Quirks {
        Quirks(self.0 & !(1 << quirk as u32))
    }

    /// Returns the quirks in declaration order, without recording them as consulted.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Quirk> {
        Quirk::ALL.iter().copied().filter(move |&quirk| self.with(quirk) == self)
    }
}

impl FromIterator<Quirk> for Quirks {
    fn from_iter<I: IntoIterator<Item = Quirk>>(quirks: I) -> Quirks {
        quirks.into_iter().fold(Quirks::NONE, Quirks::with)
    }
}
