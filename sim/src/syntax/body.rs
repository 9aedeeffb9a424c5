//! Parses bodies: the attributes and blocks of a file or of a block.

use rustc_hash::FxHashSet;

use super::faults::backticked;
use super::parser::{Lines, ParseResult, Parser};
use super::{Attribute, Block, Body, ExprKind, Name};
use crate::diagnostic::SpanError;

/// Up to this many names, comparing every pair is faster than hashing.
const FEW_NAMES: usize = 16;

impl Parser<'_> {
    /// Parses the whole text as a body.
    pub fn whole_body(&mut self) -> ParseResult<Body> {
        let body = self.body(false)?;
        match self.peek() {
            None => Ok(body),
            Some(_) => Err(self.fault(self.token(), "this `}` closes nothing")),
        }
    }

    /// Parses attributes and blocks up to a `}` or the end of the text. If the block is `on_one_line`,
    /// they need no separator, because Terraform 0.11 accepts `tags { a = 1 b = 2 }`.
    fn body(&mut self, on_one_line: bool) -> ParseResult<Body> {
        let mut body = Body::default();
        while !matches!(self.peek_past_lines(), None | Some(b'}')) {
            let name = self.label("an attribute or a block")?;
            if self.eat("=") {
                body.attributes.push(Attribute { name, value: self.expression()? });
            } else {
                body.blocks.push(self.nested(|parser| parser.block(name))?);
            }
            let has_ended = self.eat(",") || matches!(self.peek(), None | Some(b'\n' | b'}'));
            if !has_ended && !on_one_line {
                return Err(self.unexpected("the end of the line"));
            }
        }
        reject_duplicates(body.attributes.iter().map(|attribute| &attribute.name))?;
        Ok(body)
    }

    fn block(&mut self, kind: Name) -> ParseResult<Block> {
        let mut labels = Vec::new();
        while !self.reaches_brace() {
            labels.push(self.label(if labels.is_empty() { "`=` or `{`" } else { "`{`" })?);
        }
        let outer = self.open("{", Lines::Separate);
        let on_one_line = self.peek() != Some(b'\n');
        let body = self.body(on_one_line)?;
        self.close(outer, "`}`")?;
        let span = kind.span.to(self.span(self.at..self.at));
        Ok(Block { kind, labels, body, span })
    }

    /// Moves to the block's `{` if that comes next. Before 0.12, the brace could be on a line by itself.
    fn reaches_brace(&mut self) -> bool {
        let end_of_header = self.next_start();
        self.peek_past_lines();
        let is_brace = self.peek() == Some(b'{');
        if !is_brace {
            self.at = end_of_header;
        }
        is_brace
    }

    /// Parses a name, with or without quotes.
    fn label(&mut self, expected: &str) -> ParseResult<Name> {
        if self.peek() != Some(b'"') {
            return self.name(expected);
        }
        let quoted = self.quoted("\"")?;
        match quoted.kind {
            ExprKind::String(text) => Ok(Name { text, span: quoted.span }),
            _ => Err(SpanError::new(quoted.span, "a name or label cannot contain `${` or `%{`")),
        }
    }
}

/// Fails on the first name that duplicates an earlier one.
pub(super) fn reject_duplicates<'a>(
    names: impl ExactSizeIterator<Item = &'a Name> + Clone,
) -> ParseResult<()> {
    let mut seen = FxHashSet::default();
    for (at, name) in names.clone().enumerate() {
        let is_duplicate = if names.len() <= FEW_NAMES {
            names.clone().take(at).any(|earlier| earlier.text == name.text)
        } else {
            !seen.insert(&name.text)
        };
        if is_duplicate {
            return Err(SpanError::new(
                name.span,
                format!("{} is already set", backticked(&name.text)),
            ));
        }
    }
    Ok(())
}
