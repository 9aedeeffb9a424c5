//! Builds syntax errors. Each names the likeliest cause, such as an unclosed bracket, rather than
//! the token at which parsing stopped.

use std::ops::Range;

use super::parser::{Lines, Parser, leading_name};
use crate::diagnostic::SpanError;

const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
const LONGEST_QUOTED_WORD: usize = 60;

impl Parser<'_> {
    #[cold]
    pub fn fault(&self, range: Range<usize>, message: impl ToString) -> SpanError {
        SpanError::new(self.span(range), message)
    }

    /// The error for a next token that is not what was `expected`.
    #[cold]
    pub fn unexpected(&self, expected: &str) -> SpanError {
        if let Some(fault) = self.stray_text() {
            return fault;
        }
        if self.is_past_missing_closer() {
            let (opener, start) = (self.bracket.opener, self.bracket.start);
            return self.fault(start..start + opener.len(), format!("unclosed `{opener}`"));
        }
        self.mismatch(expected)
    }

    /// Like [`Parser::unexpected`], without guessing at a cause.
    #[cold]
    pub fn mismatch(&self, expected: &str) -> SpanError {
        let token = &self.text[self.token()];
        let found = match token.chars().next() {
            None if self.at == self.text.len() => "the end of the text".to_owned(),
            None => "the end of the line".to_owned(),
            Some(' ' | '\t') => "a space".to_owned(),
            Some(c) if c.is_ascii_graphic() || c.is_alphanumeric() => backticked(token),
            Some(c) => format!("the character U+{:04X}", u32::from(c)),
        };
        self.fault(self.token(), format!("expected {expected}, found {found}"))
    }

    /// The range of the next word or character. It is empty at the end of a line.
    pub fn token(&self) -> Range<usize> {
        let length = match (leading_name(self.rest()), self.rest().chars().next()) {
            (_, None | Some('\n' | '\r')) => 0,
            ("", Some(c)) => c.len_utf8(),
            (word, _) => word.len(),
        };
        self.at..self.at + length
    }

    /// The error for text that is wrong in any position, such as a conflict marker or a curly quote.
    pub fn stray_text(&self) -> Option<SpanError> {
        let line = self.line_start();
        if let Some(marker) = CONFLICT_MARKERS.iter().find(|m| self.text[line..].starts_with(**m)) {
            return Some(self.fault(line..line + marker.len(), "unresolved merge conflict"));
        }
        if self.sees("/*") {
            return Some(self.fault(self.at..self.at + 2, "unclosed comment"));
        }
        let message = match self.rest().chars().next()? {
            '“' | '”' | '„' | '‘' | '’' => {
                "curly quotes cannot enclose a string; use `\"`"
            }
            '\'' => "single quotes cannot enclose a string; use `\"`",
            '\0' => "found a NUL byte; the file may be binary or UTF-16 rather than UTF-8",
            _ => return None,
        };
        Some(self.fault(self.token(), message))
    }

    /// Whether the current bracket was evidently left unclosed: what comes next could only follow its
    /// closer. Examples are the end of the file, a different closer, and a new `name = …` line.
    fn is_past_missing_closer(&self) -> bool {
        let opener = self.bracket.opener;
        match self.byte(0) {
            _ if opener.is_empty() => false,
            None => true,
            Some(closer @ (b')' | b']' | b'}')) => closer != self.bracket.closer(),
            Some(b'"') => matches!(opener, "${" | "%{"),
            _ => self.bracket.lines == Lines::Ignored && self.line_starts_attribute(),
        }
    }

    fn line_starts_attribute(&self) -> bool {
        let line = self.text[self.line_start()..].trim_start();
        let name = leading_name(line);
        self.bracket.start < self.line_start()
            && self.bracket.opener != "{"
            && !name.is_empty()
            && line[name.len()..].trim_start().starts_with("= ")
    }

    fn line_start(&self) -> usize {
        self.text[..self.at].rfind('\n').map_or(0, |at| at + 1)
    }
}

/// Puts the user's text in backticks for a message, escaped and truncated to one short line.
pub(super) fn backticked(words: &str) -> String {
    let mut kept = String::new();
    for c in words.chars().take(LONGEST_QUOTED_WORD) {
        if c.is_control() { kept.extend(c.escape_default()) } else { kept.push(c) }
    }
    let more = if words.chars().nth(LONGEST_QUOTED_WORD).is_some() { "…" } else { "" };
    format!("`{kept}{more}`")
}
