//! Stand-ins for the values that a case needs, but that may not be shown.
//!
//! They are numbered in the order of the real values, so equal values stay equal and sorting gives
//! the same order, and nothing else about a value can be told from its stand-in.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::value::{Text, Value};

use super::Disclosure;
use super::vocabulary::{keys_in, text_of, texts_in, words};

/// Longer words are replaced even where the form of a value is kept.
const LONGEST_KEPT: usize = 3;
const FIRST_NUMBER: usize = 100_000;

/// How closely a stand-in follows the real value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Likeness {
    Nothing,
    /// It keeps the punctuation and the shortest words, so that code can take it apart.
    Form,
    Itself,
}

pub struct StandIns<'a> {
    disclosure: &'a Disclosure<'a>,
    /// Each text that may not be shown, with its number.
    texts: BTreeMap<Text, (usize, Likeness)>,
    words: BTreeMap<Text, usize>,
}

impl<'a> StandIns<'a> {
    /// For `texts` and all that is in `values`. Each starts as itself.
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
        let own_words: BTreeSet<Text> =
            hidden.iter().flat_map(|it| words(it)).map(Into::into).collect();
        StandIns {
            disclosure,
            texts: hidden
                .into_iter()
                .zip(1..)
                .map(|(it, at)| (it, (at, Likeness::Itself)))
                .collect(),
            words: own_words.into_iter().zip(1..).collect(),
        }
    }

    /// The texts that are at `likeness`.
    pub fn at(&self, likeness: Likeness) -> Vec<Text> {
        let own = self.texts.iter().filter(|(_, (_, own))| *own == likeness);
        own.map(|(text, _)| text.clone()).collect()
    }

    pub fn set(&mut self, texts: &[Text], likeness: Likeness) {
        for text in texts {
            self.texts.entry(text.clone()).and_modify(|(_, own)| *own = likeness);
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
                    let is_kept = (word.len() <= LONGEST_KEPT && word != text)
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
        let own = text_of(value).map(|text| (self.text(&text), text));
        match (value.bare(), own) {
            (Value::Map(map), _) => {
                let key = |key: &Text| match self.disclosure.hides_key(key) {
                    true => self.text(key),
                    false => key.clone(),
                };
                Value::object(map.entries().map(|(own, it)| (key(own), self.value(it))))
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

/// The `at`th of `total` stand-ins. That of a number is a number.
fn numbered(prefix: &str, real: &str, at: usize, total: usize) -> Text {
    match real.bytes().all(|it| it.is_ascii_digit()) {
        true => (FIRST_NUMBER + at).to_string().into(),
        false => format!("{prefix}{at:00$}", total.to_string().len()).into(),
    }
}
