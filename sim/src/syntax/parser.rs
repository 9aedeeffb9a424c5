//! The parser's state, and the helpers that the grammar rules share: skipping blanks, reading
//! names, matching brackets and limiting depth.

use std::ops::Range;

use unicode_ident::{is_xid_continue, is_xid_start};
use unicode_normalization::UnicodeNormalization;

use super::{Expr, ExprKind, Name};
use crate::diagnostic::SpanError;
use crate::limits;
use crate::source::{FileId, Span};
use crate::value::Text;

pub(super) type ParseResult<T> = Result<T, SpanError>;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    /// The current byte offset, always on a character boundary. Blanks are skipped before a token,
    /// never after it.
    pub at: usize,
    pub bracket: Bracket,
    /// Whether the parser is inside `${ … }` or `%{ … }`.
    pub in_template: bool,
    /// The level in the tree of the node being read.
    pub depth: usize,
    /// The deepest level that any descendant of the node being read has reached so far.
    deepest: usize,
    file: FileId,
    placement: Placement<'a>,
}

/// Where the text being read lies in its file.
#[derive(Clone, Copy)]
pub(super) enum Placement<'a> {
    /// The text is contiguous in the file, and starts at this offset.
    From(u32),
    /// The text is a JSON string that had escapes. These are the file offsets of each byte and of the end.
    Scattered(&'a [u32]),
}

/// The innermost bracket that is still open.
#[derive(Clone, Copy)]
pub(super) struct Bracket {
    /// Empty outside all brackets.
    pub opener: &'static str,
    pub start: usize,
    pub lines: Lines,
}

/// Whether a line break separates items, as in a block, or is a blank, as in parentheses.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lines {
    Separate,
    Ignored,
}

impl<'a> Parser<'a> {
    pub fn of_file(text: &'a str, file: FileId) -> ParseResult<Parser<'a>> {
        let mut parser = Parser::new(text, file, Placement::From(0), 0);
        // This also keeps every offset within a span's 32 bits.
        limits::FILE_BYTES.check(text.len()).map_err(|limit| parser.fault(0..0, limit))?;
        parser.take("\u{feff}");
        Ok(parser)
    }

    pub fn new(text: &'a str, file: FileId, placement: Placement<'a>, depth: usize) -> Parser<'a> {
        let bracket = Bracket { opener: "", start: 0, lines: Lines::Separate };
        Parser { text, at: 0, bracket, in_template: false, depth, deepest: depth, file, placement }
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        let place = |at: usize| match self.placement {
            Placement::From(start) => start + at as u32,
            Placement::Scattered(offsets) => offsets[at],
        };
        Span { file: self.file, start: place(range.start), end: place(range.end) }
    }

    /// A node that runs from `start` to the last byte read.
    pub fn node(&self, start: usize, kind: ExprKind) -> Expr {
        Expr { kind, span: self.span(start..self.at) }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn byte(&self, ahead: usize) -> Option<u8> {
        self.text.as_bytes().get(self.at + ahead).copied()
    }

    pub fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while self.byte(0).is_some_and(&test) {
            self.at += 1;
        }
    }

    /// Moves past blanks and comments, and returns the first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte(0)? {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' if self.bracket.lines == Lines::Ignored => self.at += 1,
                b'#' => self.skip_while(|byte| byte != b'\n'),
                b'/' if self.byte(1) == Some(b'/') => self.skip_while(|byte| byte != b'\n'),
                b'/' if self.byte(1) == Some(b'*') => match self.rest()[2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    // The comment is never closed. No grammar rule accepts a `/` here, so the caller
                    // ends up in `unexpected`, which reports the unclosed comment.
                    None => return Some(b'/'),
                },
                byte => return Some(byte),
            }
        }
    }

    pub fn peek_past_lines(&mut self) -> Option<u8> {
        while self.eat("\n") {}
        self.byte(0)
    }

    /// Where the next token starts.
    pub fn next_start(&mut self) -> usize {
        self.peek();
        self.at
    }

    /// Whether `text` comes next, with no blank before it.
    #[inline]
    pub fn sees(&self, text: &str) -> bool {
        self.text.as_bytes()[self.at..].starts_with(text.as_bytes())
    }

    /// Moves past `text` if it comes next, with no blank before it.
    #[inline]
    pub fn take(&mut self, text: &str) -> bool {
        let found = self.sees(text);
        if found {
            self.at += text.len();
        }
        found
    }

    /// Moves past `token` if it is the next one.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        self.peek();
        self.take(token)
    }

    pub fn expect(&mut self, token: &str) -> ParseResult<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek();
        self.sees(keyword) && leading_name(self.rest()) == keyword && self.take(keyword)
    }

    pub fn name(&mut self, expected: &str) -> ParseResult<Name> {
        let start = self.next_start();
        let written = leading_name(self.rest());
        if written.is_empty() {
            return Err(self.unexpected(expected));
        }
        self.at += written.len();
        Ok(Name { text: normalized(written), span: self.span(start..self.at) })
    }

    /// Enters the bracket `opener`, which comes next. Returns the outer bracket, for [`Parser::close`].
    pub fn open(&mut self, opener: &'static str, lines: Lines) -> Bracket {
        let inner = Bracket { opener, start: self.at, lines };
        self.at += opener.len();
        std::mem::replace(&mut self.bracket, inner)
    }

    /// Moves past the current bracket's closer, and makes `outer` the current bracket again.
    pub fn close(&mut self, outer: Bracket, expected: &str) -> ParseResult<()> {
        if self.peek() != Some(self.bracket.closer()) {
            return Err(self.unexpected(expected));
        }
        self.at += 1;
        self.bracket = outer;
        Ok(())
    }

    /// Runs `read` one level deeper, to parse a child of the current node.
    #[inline]
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        self.depth += 1;
        let deepest_sibling = std::mem::replace(&mut self.deepest, self.depth);
        self.check_depth()?;
        let child = read(self);
        self.depth -= 1;
        self.deepest = self.deepest.max(deepest_sibling);
        child
    }

    /// Records that the expression parsed so far moves one level down the tree, as `a + b` does when
    /// `+ c` follows it. Such chains are parsed in a loop and not through `nested`, but they must
    /// still count towards the limit on nesting.
    pub fn deepen(&mut self) -> ParseResult<()> {
        self.deepest += 1;
        self.check_depth()
    }

    fn check_depth(&mut self) -> ParseResult<()> {
        limits::NESTING.check(self.deepest).map_err(|limit| {
            self.peek();
            self.fault(self.token(), limit)
        })
    }
}

impl Bracket {
    pub fn closer(self) -> u8 {
        match self.opener {
            "(" => b')',
            "[" => b']',
            _ => b'}',
        }
    }
}

/// The identifier that `text` starts with, or an empty string.
pub(super) fn leading_name(text: &str) -> &str {
    if !text.starts_with(|c: char| c == '_' || is_xid_start(c)) {
        return "";
    }
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let plain = text.bytes().take_while(is_plain).count();
    let rest = text[plain..].trim_start_matches(|c: char| c == '-' || is_xid_continue(c));
    &text[..text.len() - rest.len()]
}

/// `text` in Unicode normal form C.
pub(super) fn normalized(text: &str) -> Text {
    if text.is_ascii() { Text::new(text) } else { text.nfc().collect() }
}
