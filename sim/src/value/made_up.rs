//! Placeholders for values that only a real cloud knows, such as ids, addresses and the results
//! of data sources.
//!
//! A made-up string is a marker character that no real text contains, then a [`Rank`] and a
//! [`Digest`] in hexadecimal. When a function such as `cidrsubnet` rejects a string, the marker
//! lets [`crate::assumptions`] blame the placeholder instead of the configuration.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHasher;

use super::{Text, Value};

/// The first character of every made-up string. It is a Unicode noncharacter.
const MARKER: char = '\u{FDD0}';
const RANK_DIGITS: usize = 5;
const DIGEST_DIGITS: usize = 12;

/// A deterministic hash, from which values are made up and random choices are drawn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u64);

impl Digest {
    /// The digest from which all of a seed's choices derive. The seed is hashed before anything is
    /// added to it, because otherwise seed 2 with case 0 would equal seed 0 with case 2.
    pub fn of_seed(seed: u64) -> Digest {
        Digest::default().and(seed)
    }

    /// The hash as a number.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// Picks an index below `length`, or 0 if `length` is 0.
    pub fn index_below(self, length: usize) -> usize {
        self.0 as usize % length.max(1)
    }
    /// Mixes `more` into the hash.
    #[must_use]
    pub fn and(self, more: impl Hash) -> Digest {
        let mut hasher = FxHasher::with_seed(self.0 as usize);
        more.hash(&mut hasher);
        // Fx alone leaves similar inputs with similar bits.
        let mixed = hasher.finish().wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (mixed ^ (mixed >> 31)).wrapping_mul(0xD6E8_FEB8_6659_FD93);
        Digest(mixed ^ (mixed >> 32))
    }
}

/// The leading digits of a made-up string, which decide how it sorts among other made-up strings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rank(pub u32);

/// Builds the made-up string for a rank and a digest.
pub fn made_up_text(rank: Rank, digest: Digest) -> Text {
    let mut bytes = [0; MARKER.len_utf8() + RANK_DIGITS + DIGEST_DIGITS];
    MARKER.encode_utf8(&mut bytes);
    let mut digits = u128::from(rank.0) << (4 * DIGEST_DIGITS) | u128::from(digest.0 >> 16);
    for byte in bytes[MARKER.len_utf8()..].iter_mut().rev() {
        *byte = b"0123456789abcdef"[(digits & 15) as usize];
        digits >>= 4;
    }
    Text::new_inline(std::str::from_utf8(&bytes).unwrap_or_default())
}

/// Whether `text` is ASCII apart from its made-up parts, and so needs no Unicode normalization.
pub(super) fn is_ascii_or_made_up(text: &str) -> bool {
    text.is_ascii() || text.chars().all(|c| c.is_ascii() || c == MARKER)
}

/// Whether `text` contains a made-up string.
pub fn is_made_up(text: &str) -> bool {
    text.contains(MARKER)
}

/// Whether `text` starts with a made-up string of rank 0, as a data source's result does. The
/// attributes of an object that was created or imported have a higher rank.
pub fn has_default_rank(text: &str) -> bool {
    text.strip_prefix(MARKER)
        .is_some_and(|digits| digits.bytes().take(RANK_DIGITS).all(|it| it == b'0'))
}

/// The complete made-up strings within `text`.
pub fn made_up_parts(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(MARKER)
        .filter_map(|(at, _)| text.get(at..at + MARKER.len_utf8() + RANK_DIGITS + DIGEST_DIGITS))
}

/// The substring of `text` with the characters in `range`.
///
/// All made-up strings start alike, so a piece of one could equal a piece of another by accident.
/// A made-up string that the range cuts through is therefore replaced by a new one, derived from
/// the whole string and the position of the cut.
pub fn cut_made_up(text: &str, range: Range<usize>) -> String {
    let (characters, mut cut, mut at) = (Vec::from_iter(text.chars()), String::new(), 0);
    while let Some(&first) = characters.get(at) {
        let length = if first == MARKER { 1 + RANK_DIGITS + DIGEST_DIGITS } else { 1 };
        let part = &characters[at..characters.len().min(at + length)];
        let kept = range.start.saturating_sub(at)..range.end.saturating_sub(at).min(part.len());
        match kept.len() {
            0 => {}
            all if all == part.len() => cut.extend(part),
            _ => cut += &made_up_text(Rank::default(), Digest::default().and((part, kept))),
        }
        at += length;
    }
    cut
}

/// Rewrites each made-up part of `text` as a short id for display, such as `sim-0a945b`.
pub fn with_short_ids(text: &str) -> String {
    let mut pieces = text.split(MARKER);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        plain.push_str("sim-");
        plain.push_str(piece.get(RANK_DIGITS + DIGEST_DIGITS / 2..).unwrap_or(piece));
    }
    plain
}

/// A value that Terraform would know, but whose type the simulator does not. It converts to a
/// string and has every attribute and element, but cannot be counted or iterated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opaque(pub Digest);

impl Opaque {
    /// The attribute or element `key`, which is opaque too.
    pub fn member(self, key: impl Hash) -> Value {
        Value::Opaque(Opaque(self.0.and(key)))
    }

    /// The made-up string that this value converts to.
    pub fn to_text(self) -> Text {
        made_up_text(Rank::default(), self.0)
    }
}

impl Value {
    /// An opaque value that is a function of `name` and `inputs`.
    pub fn opaque(name: &str, inputs: &[Value]) -> Value {
        Value::Opaque(Opaque(Digest::default().and(name).and(inputs)))
    }

    /// Whether anything in the value is made up or opaque.
    pub fn has_made_up(&self) -> bool {
        self.any(&mut |part| match part {
            Value::String(text) => is_made_up(text),
            other => matches!(other, Value::Opaque(_)),
        })
    }
}
