//! What is wrong with a user's input, and where.

use std::fmt;

use crate::message::Message;
use crate::source::{Place, Sources, Span};

/// A fault at a span. The message is one line, in lower case, with the user's words in backticks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub message: Message,
    pub span: Span,
}

impl Fault {
    pub fn new(span: Span, message: impl ToString) -> Fault {
        Fault { message: message.to_string().into(), span }
    }

    pub fn locate(self, sources: &Sources) -> Diagnostic {
        let place = Some(sources.place(self.span));
        Diagnostic { message: self.message.to_string(), place, help: None }
    }
}

/// A fault that carries its own source text, ready to show.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub place: Option<Place>,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl ToString) -> Diagnostic {
        Diagnostic { message: message.to_string(), place: None, help: None }
    }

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
