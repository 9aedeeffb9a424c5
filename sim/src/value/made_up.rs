//! How a value that only a real cloud knows is written: an id, an address, a data source's result.
//!
//! A made-up string holds a character that no real text does. So when `cidrsubnet` rejects one,
//! [`crate::assumptions`] can tell that the fault is ours and not the configuration's.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use rustc_hash::FxHasher;

use super::{Text, Value};

/// A Unicode noncharacter.
const SIGN: char = '\u{FDD0}';
const RANK_DIGITS: usize = 5;
const DIGEST_DIGITS: usize = 12;

/// A hash from which values are made up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(u64);

impl Digest {
    /// The start of all that a seed decides. The seed is hashed before anything is added to it, as
    /// otherwise seed 2 with case 0 would be seed 0 with case 2.
    pub fn of_seed(seed: u64) -> Digest {
        Digest::default().and(seed)
    }

    pub fn bits(self) -> u64 {
        self.0
    }

    /// A position in a collection of this length.
    pub fn below(self, length: usize) -> usize {
        self.0 as usize % length.max(1)
    }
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

/// Decides how made-up strings sort, before their digests do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rank(pub u32);

pub fn made_up_text(rank: Rank, digest: Digest) -> Text {
    let mut bytes = [0; SIGN.len_utf8() + RANK_DIGITS + DIGEST_DIGITS];
    SIGN.encode_utf8(&mut bytes);
    let mut digits = u128::from(rank.0) << (4 * DIGEST_DIGITS) | u128::from(digest.0 >> 16);
    for byte in bytes[SIGN.len_utf8()..].iter_mut().rev() {
        *byte = b"0123456789abcdef"[(digits & 15) as usize];
        digits >>= 4;
    }
    Text::new_inline(std::str::from_utf8(&bytes).unwrap_or_default())
}

/// Whether `text` is ASCII but for made-up parts, and so already in normal form.
pub(super) fn is_plain(text: &str) -> bool {
    text.is_ascii() || text.chars().all(|c| c.is_ascii() || c == SIGN)
}

pub fn is_made_up(text: &str) -> bool {
    text.contains(SIGN)
}

/// Whether `text` starts with a made-up string of the default rank, which no written object has.
pub fn is_of_first_rank(text: &str) -> bool {
    text.strip_prefix(SIGN)
        .is_some_and(|digits| digits.bytes().take(RANK_DIGITS).all(|it| it == b'0'))
}

/// The made-up strings that stand whole within `text`.
pub fn made_up_parts(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(SIGN)
        .filter_map(|(at, _)| text.get(at..at + SIGN.len_utf8() + RANK_DIGITS + DIGEST_DIGITS))
}

/// The characters of `text` in `range`. All made-up parts start alike, so one that is cut through
/// gives way to another, which differs wherever the whole does.
pub fn cut_made_up(text: &str, range: Range<usize>) -> String {
    let (characters, mut cut, mut at) = (Vec::from_iter(text.chars()), String::new(), 0);
    while let Some(&first) = characters.get(at) {
        let length = if first == SIGN { 1 + RANK_DIGITS + DIGEST_DIGITS } else { 1 };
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

/// `text` with each made-up part written as an ordinary short id.
pub fn without_made_up(text: &str) -> String {
    let mut pieces = text.split(SIGN);
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        plain.push_str("sim-");
        plain.push_str(piece.get(RANK_DIGITS + DIGEST_DIGITS / 2..).unwrap_or(piece));
    }
    plain
}

/// A known value whose type we have no facts for. It serves as a string, it has every attribute
/// and element, and it cannot be counted or iterated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Opaque(pub Digest);

impl Opaque {
    pub fn member(self, key: impl Hash) -> Value {
        Value::Opaque(Opaque(self.0.and(key)))
    }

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
