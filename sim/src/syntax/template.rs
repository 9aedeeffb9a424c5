//! Parses quoted strings, heredocs and bare templates into [`Pieces`].
//!
//! As in HCL's specification, a *sequence* is an interpolation `${ … }` or a directive `%{ … }`.

use std::borrow::Cow;
use std::ops::Range;

use super::faults::backticked;
use super::parser::{Lines, ParseResult, Parser, leading_name, normalized};
use super::pieces::{Piece, Pieces};
use super::{Expr, ExprKind};
use crate::diagnostic::SpanError;

/// A template being read.
#[derive(Default)]
struct PartialTemplate<'a> {
    pieces: Pieces<'a>,
    /// The `if` and `for` directives that have not ended yet, outermost first.
    directives: Vec<OpenDirective>,
}

/// An `if` or `for` directive whose end has not been read yet.
struct OpenDirective {
    /// The latest keyword: `if`, `else` or `for`.
    keyword: &'static str,
    /// Where the directive was opened.
    opener: Range<usize>,
}

impl<'a> Parser<'a> {
    /// Parses the whole text as a template without quotes.
    pub fn whole_template(&mut self) -> ParseResult<Expr> {
        self.nested(|parser| {
            let start = parser.at;
            let mut template = PartialTemplate::default();
            while parser.byte(0).is_some() {
                parser.line(&mut template, false)?;
            }
            parser.finish(start, template)
        })
    }

    /// Parses a string delimited by `quote`. That is normally `"`, but very old code escapes the quotes
    /// inside an interpolation, as in `"${file(\"a\")}"`, and then it is `\"`.
    pub fn quoted(&mut self, quote: &str) -> ParseResult<Expr> {
        let start = self.at;
        self.at += quote.len();
        let mut template = PartialTemplate::default();
        loop {
            let literal = self.quoted_literal(quote)?;
            let has_ended = self.take(quote);
            if has_ended && template.pieces.is_empty() {
                return Ok(self.node(start, ExprKind::String(normalized(&literal))));
            }
            template.pieces.push_literal(literal);
            if has_ended {
                return self.finish(start, template);
            }
            if !self.sees_sequence() {
                return Err(self.unclosed_string(start..start + quote.len()));
            }
            self.sequence(&mut template)?;
        }
    }

    #[cold]
    fn unclosed_string(&self, quote: Range<usize>) -> SpanError {
        match self.bracket.opener {
            // In `"${a + "`, the last quote was meant to close a string and not to open one.
            opener @ ("${" | "%{") => {
                let start = self.bracket.start;
                self.fault(start..start + opener.len(), format!("unclosed `{opener}`"))
            }
            _ if self.text[quote.end..self.at].contains(['“', '”']) => {
                self.fault(quote, "unclosed string; a curly quote does not close it")
            }
            _ => self.fault(quote, "unclosed string"),
        }
    }

    /// Reads up to the closing quote, a sequence or the end of the line.
    fn quoted_literal(&mut self, quote: &str) -> ParseResult<Cow<'a, str>> {
        let mut literal = Cow::Borrowed("");
        loop {
            let start = self.at;
            self.skip_while(|byte| !matches!(byte, b'"' | b'\\' | b'$' | b'%' | b'\n'));
            literal += &self.text[start..self.at];
            match self.byte(0) {
                Some(b'\\') if !self.sees(quote) => literal.to_mut().push(self.escape()?),
                Some(b'$' | b'%') if !self.sees_sequence() => literal += self.sigil(),
                _ => return Ok(literal),
            }
        }
    }

    fn escape(&mut self) -> ParseResult<char> {
        let start = self.at;
        let code = if self.take("\\u") {
            self.hex_digits(start, 4)?
        } else if self.take("\\U") {
            self.hex_digits(start, 8)?
        } else {
            return self.simple_escape();
        };
        char::from_u32(code).ok_or_else(|| self.bad_escape(start, "is not a character"))
    }

    /// Parses one of the single-letter escapes that HCL and JSON share.
    pub fn simple_escape(&mut self) -> ParseResult<char> {
        let start = self.at;
        self.at += 1;
        let letter = self.rest().chars().next().filter(|c| !c.is_control());
        self.at += letter.map_or(0, char::len_utf8);
        match letter {
            Some('n') => Ok('\n'),
            Some('r') => Ok('\r'),
            Some('t') => Ok('\t'),
            Some(itself @ ('"' | '\\')) => Ok(itself),
            _ => Err(self.bad_escape(start, "is not an escape; write `\\\\` for a backslash")),
        }
    }

    /// Parses the `count` hexadecimal digits of the escape that began at `start`.
    pub fn hex_digits(&mut self, start: usize, count: usize) -> ParseResult<u32> {
        let mut code = 0;
        for _ in 0..count {
            let Some(digit) = self.byte(0).and_then(|byte| char::from(byte).to_digit(16)) else {
                return Err(self.bad_escape(start, &format!("needs {count} hexadecimal digits")));
            };
            code = code << 4 | digit;
            self.at += 1;
        }
        Ok(code)
    }

    fn bad_escape(&self, start: usize, complaint: &str) -> SpanError {
        self.fault(
            start..self.at,
            format!("{} {complaint}", backticked(&self.text[start..self.at])),
        )
    }

    pub fn heredoc(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        self.at += "<<".len();
        let is_indented = self.take("-");
        let marker = leading_name(self.rest());
        if marker.is_empty() {
            return Err(self.unexpected("a marker such as `EOT` after `<<`"));
        }
        self.at += marker.len();
        let opener = start..self.at;
        if !self.take("\n") && !self.take("\r\n") {
            return Err(self.mismatch("the end of the line after the heredoc's marker"));
        }
        let mut template = PartialTemplate::default();
        while !self.take_end_marker(marker) {
            if self.byte(0).is_none() {
                let message = format!("unclosed heredoc; no line has only {}", backticked(marker));
                return Err(self.fault(opener, message));
            }
            self.line(&mut template, true)?;
        }
        if is_indented {
            template.pieces.remove_indent();
        }
        self.finish(start, template)
    }

    /// Moves past `marker` if it is alone on this line. The line break is left, because it also ends
    /// the attribute.
    fn take_end_marker(&mut self, marker: &str) -> bool {
        let is_blank = |c: char| c != '\n' && c.is_whitespace();
        let Some(after) = self.rest().trim_start_matches(is_blank).strip_prefix(marker) else {
            return false;
        };
        let is_alone =
            matches!(after.trim_start_matches(is_blank).chars().next(), None | Some('\n'));
        if is_alone {
            self.at = self.text.len() - after.len();
        }
        is_alone
    }

    /// Parses one line of a template in which backslashes are plain text.
    fn line(&mut self, template: &mut PartialTemplate<'a>, folds_crlf: bool) -> ParseResult<()> {
        let mut literal = Cow::Borrowed("");
        loop {
            let start = self.at;
            self.skip_while(|byte| !matches!(byte, b'$' | b'%' | b'\n'));
            let has_ended = self.take("\n") || self.byte(0).is_none();
            literal += &self.text[start..self.at];
            if has_ended {
                if folds_crlf && literal.ends_with("\r\n") {
                    let carriage_return = literal.len() - 2;
                    literal.to_mut().remove(carriage_return);
                }
                template.pieces.push_literal(literal);
                return Ok(());
            }
            if self.sees_sequence() {
                template.pieces.push_literal(std::mem::take(&mut literal));
                self.sequence(template)?;
            } else {
                literal += self.sigil();
            }
        }
    }

    fn sees_sequence(&self) -> bool {
        self.sees("${") || self.sees("%{")
    }

    /// Consumes a `$` or `%` that opens no sequence, and returns the literal text that it means.
    fn sigil(&mut self) -> &'a str {
        let start = self.at;
        if self.take("$${") || self.take("%%{") {
            return &self.text[start + 1..self.at];
        }
        self.at += 1;
        &self.text[start..self.at]
    }

    /// Parses `${ … }` or `%{ … }`.
    fn sequence(&mut self, template: &mut PartialTemplate<'a>) -> ParseResult<()> {
        let is_directive = self.sees("%");
        let outer = self.open(if is_directive { "%{" } else { "${" }, Lines::Ignored);
        let was_in_template = std::mem::replace(&mut self.in_template, true);
        if self.take("~") {
            template.pieces.strip_before();
        }
        let piece = if is_directive {
            self.directive(&mut template.directives)?
        } else {
            Piece::Interpolation(self.expression()?)
        };
        self.peek();
        let strips_after = self.sees("~}") && self.take("~");
        template.pieces.push_sequence(piece, strips_after);
        self.in_template = was_in_template;
        self.close(outer, "`}`")
    }

    /// Parses the inside of `%{ … }`. An `if` or a `for` adds a level of nesting until its end. The limit
    /// needs no check here, because parsing the directive's expression checks it.
    fn directive(&mut self, open_directives: &mut Vec<OpenDirective>) -> ParseResult<Piece<'a>> {
        let keywords = ["if", "for", "else", "endif", "endfor"];
        let Some(keyword) = keywords.into_iter().find(|keyword| self.eat_keyword(keyword)) else {
            return Err(self.unexpected("`if`, `else`, `endif`, `for` or `endfor`"));
        };
        let written = self.bracket.start..self.at;
        match (keyword, open_directives.last_mut().map(|directive| &mut directive.keyword)) {
            ("if" | "for", _) => {
                open_directives.push(OpenDirective { keyword, opener: written });
                self.depth += 1;
                Ok(match keyword {
                    "if" => Piece::If(self.expression()?),
                    _ => Piece::For(Box::new(self.for_header()?)),
                })
            }
            ("else", Some(latest @ &mut "if")) => {
                *latest = "else";
                Ok(Piece::Else)
            }
            ("endif", Some(&mut ("if" | "else"))) | ("endfor", Some(&mut "for")) => {
                open_directives.pop();
                self.depth -= 1;
                Ok(Piece::End)
            }
            (_, Some(latest)) => {
                let message = format!("expected `{}`, found `{keyword}`", end_of(latest));
                Err(self.fault(written, message))
            }
            ("endfor", None) => Err(self.fault(written, "this `endfor` has no `for`")),
            (_, None) => Err(self.fault(written, format!("this `{keyword}` has no `if`"))),
        }
    }

    fn finish(&self, start: usize, mut template: PartialTemplate<'a>) -> ParseResult<Expr> {
        match template.directives.pop() {
            None => Ok(self.node(start, template.pieces.assemble())),
            Some(OpenDirective { keyword, opener }) => {
                let message = format!("unclosed directive; add `%{{ {} }}`", end_of(keyword));
                Err(self.fault(opener, message))
            }
        }
    }
}

fn end_of(keyword: &str) -> &'static str {
    if keyword == "for" { "endfor" } else { "endif" }
}
