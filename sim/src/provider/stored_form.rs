//! Models how a cloud rewrites the values that it stores, and the format of the ids and other
//! strings that it generates.

use serde::{Deserialize, Serialize};

use crate::value::{Digest, Rank, Text, Value, made_up_text};

/// How a cloud changes a value before it stores it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalisation {
    /// It is put in lower case.
    LowerCase,
    /// Leading and trailing whitespace is removed.
    Trim,
    /// The comment after an SSH public key is removed.
    WithoutKeyComment,
    /// The trailing dot of a DNS name is removed.
    WithoutTrailingDot,
    /// A collection with fewer elements than this is padded with elements that the cloud chooses.
    FilledTo(usize),
    /// A string that starts with this text gets a prefix that the cloud chooses. For example, Azure
    /// puts the subscription in front of a role id that starts with `/providers/`.
    PrefixedIf(Text),
    /// A string that starts with this text is stored as a different string. For example, AWS stores
    /// a security group's name where the code gives an id that starts with `sg-`.
    RenamedIf(Text),
    /// The value is stored as given, or the provider ignores the difference. A facts file uses this
    /// to cancel a built-in normalisation of the same argument.
    Unchanged,
}

/// A made-up string that the cloud adds to `value`. It is the same in every run.
fn made_up_addition(value: &Value, at: usize) -> Text {
    made_up_text(Rank::default(), Digest::default().and((value, at)))
}

impl Normalisation {
    pub(crate) fn apply(&self, value: &Value) -> Value {
        if let (Normalisation::FilledTo(length), Some(given)) = (self, value.as_seq()) {
            let more =
                (given.items().len()..*length).map(|at| Value::String(made_up_addition(value, at)));
            let more = more.filter(|_| !given.items().is_empty());
            let all = given.items().iter().cloned().chain(more);
            return given.with_items(all.collect()).with_marks_of(value);
        }
        let Some(text) = value.as_str() else { return value.map_children(|it| self.apply(it)) };
        let stored = match self {
            Normalisation::LowerCase => text.to_lowercase(),
            Normalisation::Trim => text.trim().into(),
            Normalisation::WithoutKeyComment => {
                text.split_whitespace().take(2).collect::<Vec<_>>().join(" ")
            }
            Normalisation::WithoutTrailingDot => text.trim_end_matches('.').into(),
            Normalisation::PrefixedIf(start) if text.starts_with(&**start) => {
                format!("/{}{text}", made_up_addition(value, 0))
            }
            Normalisation::RenamedIf(start) if text.starts_with(&**start) => {
                made_up_addition(value, 0).into()
            }
            _ => text.into(),
        };
        Value::string(&stored).with_marks_of(value)
    }

    /// Advice for the user on how to write a value that the cloud stores unchanged.
    pub fn advice(&self) -> String {
        match self {
            Normalisation::FilledTo(length) => format!(
                "the cloud always stores {length} elements, so give {length} or list it in `ignore_changes`"
            ),
            Normalisation::PrefixedIf(start) => format!(
                "the cloud puts its scope in front of a value that starts with `{start}`, so give the whole value"
            ),
            Normalisation::RenamedIf(start) => format!(
                "the cloud stores names here, so give a value that starts with `{start}` to the argument for ids"
            ),
            _ => "give the value in the form that the cloud stores".into(),
        }
    }
}

/// Fills in a template from the `forms` fact: `made_up` replaces each `*`, and an argument's value
/// replaces each `${name}`. `None` if a value that is needed is not a known string.
pub(crate) fn fill_form<'v>(
    template: &str,
    made_up: &Value,
    argument: impl Fn(&str) -> &'v Value,
) -> Option<Value> {
    let literal = |text: &str| match text.contains('*') {
        true => Some(text.replace('*', made_up.as_str()?)),
        false => Some(text.to_owned()),
    };
    let (mut pieces, mut parts) = (template.split("${"), vec![made_up]);
    let mut text = literal(pieces.next()?)?;
    for piece in pieces {
        let (name, rest) = piece.split_once('}')?;
        let value = argument(name);
        text += if value.is_null() { "" } else { value.as_str()? };
        text += &literal(rest)?;
        parts.push(value);
    }
    Some(parts.into_iter().fold(Value::string(&text), Value::with_marks_of))
}
