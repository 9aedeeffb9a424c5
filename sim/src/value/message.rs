//! A sentence that keeps the values in it apart from its words, so that whoever shows it can decide
//! on each value before anything is formatted.

use std::fmt;

use super::{Privacy, Value};
use crate::limits::Limit;

const MOST_CHARACTERS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Part {
    Words(String),
    Value(Value),
    /// An old value and a new one.
    Change([Value; 2]),
}

impl Message {
    /// This, followed by more words or by a value.
    #[must_use]
    pub fn and(mut self, more: impl Into<Message>) -> Message {
        self.0.extend(more.into().0);
        self
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().flat_map(|part| match part {
            Part::Words(_) => &mut [],
            Part::Value(value) => std::slice::from_mut(value),
            Part::Change(both) => both,
        })
    }

    /// `: old -> new`, or ` changes` if neither may be shown.
    pub fn change(old: &Value, new: &Value) -> Message {
        Message(vec![Part::Change([old.clone(), new.clone()])])
    }
}

/// Joins words and values into a [`Message`], as in `message!("there is no key ", key)`.
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => { $crate::message::Message::default()$(.and($part))+ };
}

impl From<String> for Message {
    fn from(words: String) -> Message {
        Message(vec![Part::Words(words)])
    }
}

impl From<&str> for Message {
    fn from(words: &str) -> Message {
        words.to_owned().into()
    }
}

impl From<&Value> for Message {
    fn from(value: &Value) -> Message {
        Message(vec![Part::Value(value.clone())])
    }
}

impl From<Limit> for Message {
    fn from(limit: Limit) -> Message {
        limit.to_string().into()
    }
}

/// `text`, cut short if it is too long for a sentence.
pub fn shortened(text: String) -> String {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Words(words) => f.write_str(words),
            Part::Value(value) => f.write_str(&shortened(value.to_string())),
            Part::Change(both)
                if both.iter().all(|it| {
                    it.marks().is_some_and(|it| !it.sensitive && it.privacy > Privacy::Public)
                }) =>
            {
                f.write_str(" changes")
            }
            Part::Change([old, new]) => message!(": ", old, " -> ", new).fmt(f),
        })
    }
}

impl Ord for Message {
    fn cmp(&self, other: &Message) -> std::cmp::Ordering {
        // Every instance of a resource may have the same gap, and printing is slow.
        if self == other {
            std::cmp::Ordering::Equal
        } else {
            self.to_string().cmp(&other.to_string())
        }
    }
}

impl PartialOrd for Message {
    fn partial_cmp(&self, other: &Message) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}
