//! Stand-ins for the values that a case needs, but that may not be shown.
//!
//! Stand-ins such as `stand-in-1` are numbered in the order of the real values. So equal values stay
//! equal and sort in the same order, but a stand-in reveals nothing else.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::value::{Text, Value};

use super::Disclosure;
use super::vocabulary::{keys_in, text_of, texts_in, words};

/// With `Likeness::Form`, words up to this length are kept, such as `arn` and `aws` in an ARN.
const MAX_KEPT_WORD_LENGTH: usize = 3;
const FIRST_NUMBER: usize = 100_000;

/// How closely a stand-in resembles the real value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    /// Keeps nothing but the sort order.
    Nothing,
    /// Keeps the punctuation and the shortest words, so that code can still parse the value.
    Form,
    /// Keeps the real value.
    Itself,
}

/// The stand-ins for a set of texts. The likeness of each can be set separately.
pub struct StandIns<'a> {
    disclosure: &'a Disclosure<'a>,
    /// Each text that may not be shown, with its number and its current likeness.
    texts: BTreeMap<Text, (usize, Likeness)>,
    /// The number of each word in those texts.
    words: BTreeMap<Text, usize>,
}

impl<'a> StandIns<'a> {
    /// Covers `texts` and every text in `values`. Each starts at [`Likeness::Itself`].
    pub fn new<'v>(
        disclosure: &'a Disclosure<'a>,
        texts: impl IntoIterator<Item = Text>,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> StandIns<'a> {
        let mut hidden: BTreeSet<Text> = texts.into_iter().collect();
        for value in values {
            hidden.extend(texts_in(value));
            hidden.extend(keys_in(value).into_iter().filter(|key| disclosure.hides_key(key)));
        }
        hidden.retain(|text| !disclosure.allows(text));
        let hidden_words: BTreeSet<Text> =
            hidden.iter().flat_map(|it| words(it)).map(Into::into).collect();
        StandIns {
            disclosure,
            texts: hidden
                .into_iter()
                .zip(1..)
                .map(|(it, at)| (it, (at, Likeness::Itself)))
                .collect(),
            words: hidden_words.into_iter().zip(1..).collect(),
        }
    }

    /// Returns the texts whose likeness is `likeness`.
    pub fn at(&self, likeness: Likeness) -> Vec<Text> {
        let matching = self.texts.iter().filter(|(_, (_, current))| *current == likeness);
        matching.map(|(text, _)| text.clone()).collect()
    }

    pub fn set(&mut self, texts: &[Text], likeness: Likeness) {
        for text in texts {
            self.texts.entry(text.clone()).and_modify(|(_, current)| *current = likeness);
        }
    }

    pub fn text(&self, text: &str) -> Text {
        match self.texts.get(text) {
            None | Some((_, Likeness::Itself)) => text.into(),
            Some(&(at, likeness))
                if likeness == Likeness::Nothing || self.disclosure.is_private(text) =>
            {
                numbered("stand-in-", text, at, self.texts.len())
            }
            Some(_) => {
                let is_secret = self.disclosure.secrets().are_in(text);
                let replaced = |word: &str| {
                    let is_kept = (word.len() <= MAX_KEPT_WORD_LENGTH && word != text)
                        || (self.disclosure.has_word(word) && !(is_secret && word == text));
                    let at = self.words.get(word).filter(|_| !is_kept);
                    at.map_or(word.into(), |&at| numbered("word", word, at, self.words.len()))
                };
                let mut kept = String::new();
                for piece in text.split_inclusive(|c: char| !c.is_alphanumeric()) {
                    let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric());
                    kept.extend([&replaced(word), &piece[word.len()..]]);
                }
                kept.into()
            }
        }
    }

    pub fn value(&self, value: &Value) -> Value {
        let replacement = text_of(value).map(|text| (self.text(&text), text));
        match (value.bare(), replacement) {
            (Value::Map(map), _) => {
                let key = |key: &Text| match self.disclosure.hides_key(key) {
                    true => self.text(key),
                    false => key.clone(),
                };
                Value::object(map.entries().map(|(name, it)| (key(name), self.value(it))))
            }
            (Value::Seq(seq), _) => {
                Value::tuple(seq.items().iter().map(|it| self.value(it)).collect())
            }
            (Value::Number(_), Some((new, old))) if new != old => {
                new.parse().map_or(FIRST_NUMBER.into(), Value::Number)
            }
            (_, Some((new, old))) if new != old => Value::String(new),
            (other, _) => other.clone(),
        }
    }
}

/// Returns stand-in number `at` of `total`. The stand-in for a number is a number.
fn numbered(prefix: &str, real: &str, at: usize, total: usize) -> Text {
    match real.bytes().all(|it| it.is_ascii_digit()) {
        true => (FIRST_NUMBER + at).to_string().into(),
        false => format!("{prefix}{at:00$}", total.to_string().len()).into(),
    }
}
