//! Messages that keep the values they quote apart from their words, so that the renderer can
//! decide whether to show each value before anything is formatted.

use std::fmt;

use super::{Privacy, Value};
use crate::limits::Limit;

const MAX_CHARACTERS: usize = 100;

/// A sentence made of words and values. Build one with the `message!` macro.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Message(Vec<MessagePart>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum MessagePart {
    Words(String),
    Value(Value),
    /// An old value and a new one.
    Change([Value; 2]),
}

impl Message {
    /// Appends words, a value or another message.
    #[must_use]
    pub fn and(mut self, more: impl Into<Message>) -> Message {
        self.0.extend(more.into().0);
        self
    }

    /// The values in the message, so that the caller can mark those that must be hidden.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.0.iter_mut().flat_map(|part| match part {
            MessagePart::Words(_) => &mut [],
            MessagePart::Value(value) => std::slice::from_mut(value),
            MessagePart::Change(both) => both,
        })
    }

    /// A message that prints as `: old -> new`, or as ` changes` if both values are private.
    pub fn change(old: &Value, new: &Value) -> Message {
        Message(vec![MessagePart::Change([old.clone(), new.clone()])])
    }
}

/// Joins words and values into a [`Message`], as in `message!("there is no key ", key)`.
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => { $crate::message::Message::default()$(.and($part))+ };
}

impl From<String> for Message {
    fn from(words: String) -> Message {
        Message(vec![MessagePart::Words(words)])
    }
}

impl From<&str> for Message {
    fn from(words: &str) -> Message {
        words.to_owned().into()
    }
}

impl From<&Value> for Message {
    fn from(value: &Value) -> Message {
        Message(vec![MessagePart::Value(value.clone())])
    }
}

impl From<Limit> for Message {
    fn from(limit: Limit) -> Message {
        limit.to_string().into()
    }
}

/// Truncates `text` with an ellipsis if it is too long to quote in a sentence.
pub fn shortened(text: String) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            MessagePart::Words(words) => f.write_str(words),
            MessagePart::Value(value) => f.write_str(&shortened(value.to_string())),
            MessagePart::Change(both)
                if both.iter().all(|value| {
                    value
                        .marks()
                        .is_some_and(|marks| !marks.sensitive && marks.privacy > Privacy::Public)
                }) =>
            {
                f.write_str(" changes")
            }
            MessagePart::Change([old, new]) => message!(": ", old, " -> ", new).fmt(f),
        })
    }
}

impl Ord for Message {
    fn cmp(&self, other: &Message) -> std::cmp::Ordering {
        // Equality is tested first because printing is slow, and equal messages are common: every
        // instance of a resource may report the same gap.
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
