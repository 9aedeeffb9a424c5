//! Prints a value as one line of HCL that is safe to show: sensitive and private parts are hidden.

use std::fmt::{self, Write};

use super::{Privacy, Value, with_short_ids};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Marked(marked) if marked.marks.sensitive => f.write_str("(sensitive value)"),
            Value::Marked(marked) if marked.marks.privacy > Privacy::Public => {
                f.write_str("(not shown)")
            }
            Value::Marked(marked) => marked.value.fmt(f),
            Value::Null(_) => f.write_str("null"),
            Value::Bool(flag) => flag.fmt(f),
            Value::Number(number) => number.fmt(f),
            Value::String(text) => f.write_str(&quote(&with_short_ids(text))),
            Value::Opaque(opaque) => f.write_str(&quote(&with_short_ids(&opaque.to_text()))),
            Value::Unknown(_) => f.write_str("(known after apply)"),
            Value::Seq(seq) => {
                f.write_char('[')?;
                for (at, item) in seq.items().iter().enumerate() {
                    write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
                }
                f.write_char(']')
            }
            Value::Map(map) if map.values().is_empty() => f.write_str("{}"),
            Value::Map(map) => {
                for (at, (key, value)) in map.entries().enumerate() {
                    f.write_str(if at == 0 { "{ " } else { ", " })?;
                    if is_identifier(key) && key != "for" {
                        write!(f, "{key} = {value}")?;
                    } else {
                        write!(f, "{} = {value}", quote(&with_short_ids(key)))?;
                    }
                }
                f.write_str(" }")
            }
        }
    }
}

/// Whether `text` is a valid HCL name, which needs no quotes.
pub fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}

/// `text` as an HCL string literal, in which nothing is interpolated.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            '$' | '%' if chars.peek() == Some(&'{') => quoted.extend([c, c]),
            _ if c.is_control() => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => quoted.push(c),
        }
    }
    quoted.push('"');
    quoted
}
