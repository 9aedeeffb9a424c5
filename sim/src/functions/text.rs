//! Helpers for the functions on strings: Terraform's idea of a character, output of bounded size,
//! and simple scanning.

use unicode_segmentation::UnicodeSegmentation;

use crate::limits::{self, Limit};
use crate::value::Value;

/// The grapheme clusters of Unicode 15.0, which Terraform counts as characters.
pub(super) fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut cluster| {
        std::iter::from_fn(move || {
            let (first, rest) = cluster.split_at(conjunct_end(cluster));
            cluster = rest;
            (!first.is_empty()).then_some(first)
        })
    })
}

/// The offset at which Unicode 15.0 would split `cluster`, or its length. Later versions of Unicode
/// join Indic consonants across a virama.
fn conjunct_end(cluster: &str) -> usize {
    let extends = |c: char| format!("a{c}").graphemes(true).count() == 1;
    let mut pairs = cluster.chars().zip(cluster.char_indices().skip(1));
    let joint = pairs.find(|&(before, (_, c))| c.is_alphabetic() && extends(before) && !extends(c));
    joint.map_or(cluster.len(), |(_, (at, _))| at)
}

/// A string that refuses to grow past the limit.
#[derive(Default)]
pub(super) struct BoundedString(String);

impl BoundedString {
    pub fn push(&mut self, text: &str) -> Result<(), Limit> {
        limits::STRING_BYTES.check(self.0.len() + text.len())?;
        self.0.push_str(text);
        Ok(())
    }

    pub fn push_char(&mut self, c: char) -> Result<(), Limit> {
        self.push(c.encode_utf8(&mut [0; 4]))
    }

    pub fn repeat(&mut self, text: &str, times: usize) -> Result<(), Limit> {
        limits::STRING_BYTES
            .check(text.len().saturating_mul(times).saturating_add(self.0.len()))?;
        self.0.extend(std::iter::repeat_n(text, times));
        Ok(())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<BoundedString> for Value {
    fn from(output: BoundedString) -> Value {
        Value::string(&output.0)
    }
}

/// Collects new elements, and fails as soon as they exceed the size limit for one value.
pub(super) fn collect_within_limit<E: From<Limit>>(
    elements: impl Iterator<Item = Result<Value, E>>,
) -> Result<Vec<Value>, E> {
    let mut parts = 0;
    let weigh = |element: Result<Value, E>| {
        let element = element?;
        parts += element.contents().parts();
        limits::VALUE_PARTS.check(parts)?;
        Ok(element)
    };
    elements.map(weigh).collect()
}

/// Moves past `wanted` if it comes next.
pub(super) fn eat(rest: &mut &str, wanted: char) -> bool {
    rest.strip_prefix(wanted).map(|after| *rest = after).is_some()
}

/// Moves past the characters that pass `test`, and returns them.
pub(super) fn eat_while<'a>(rest: &mut &'a str, test: impl Fn(char) -> bool) -> &'a str {
    let (eaten, after) = rest.split_at(rest.find(|c| !test(c)).unwrap_or(rest.len()));
    *rest = after;
    eaten
}

/// Moves past the next character, and returns it.
pub(super) fn eat_any(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|next| *rest = &rest[next.len_utf8()..])
}
