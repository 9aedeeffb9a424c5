//! Errors in a user's input, with their places in the source.

use std::fmt;

use crate::message::Message;
use crate::source::{Place, Sources, Span};

/// An error in the user's code, at a span. The message is one line in lower case, and puts any text
/// that it quotes from the code in backticks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SpanError {
    /// What is wrong.
    pub message: Message,
    /// Where it is wrong.
    pub span: Span,
}

impl SpanError {
    /// Creates a fault from a plain message.
    pub fn new(span: Span, message: impl ToString) -> SpanError {
        SpanError { message: message.to_string().into(), span }
    }

    /// Converts the fault to a diagnostic, by looking up its span in `sources`.
    pub fn locate(self, sources: &Sources) -> Diagnostic {
        let place = Some(sources.place(self.span));
        Diagnostic { message: self.message.to_string(), place, help: None }
    }
}

/// An error that carries its source text, so that it can be shown without the configuration.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// What is wrong.
    pub message: String,
    /// Where it is wrong, if the error is at one place in a file.
    pub place: Option<Place>,
    /// What the user can do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    /// Creates a diagnostic with no place and no help.
    pub fn new(message: impl ToString) -> Diagnostic {
        Diagnostic { message: message.to_string(), place: None, help: None }
    }

    /// Adds advice on how to fix the error.
    pub fn with_help(self, help: impl ToString) -> Diagnostic {
        Diagnostic { help: Some(help.to_string()), ..self }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{}:{}: ", place.file.path.display(), place.line())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
