//! A template as a flat list of pieces, the form in which `~` and `<<-` strip whitespace. The
//! pieces are then assembled into a tree.
//!
//! In a heredoc or a template file, each line of text is a separate literal, so `~` strips
//! whitespace from one line at most. `~` is applied before `<<-` removes indentation. If `~` has
//! joined a line to the one above, `<<-` does not see it as a line and leaves its indentation.

use std::borrow::Cow;

use super::parser::normalized;
use super::{Expr, ExprKind, ForHeader, TemplatePart};

/// A literal, an interpolation or one directive of a template.
pub(super) enum Piece<'a> {
    Literal(Cow<'a, str>),
    Interpolation(Expr),
    If(Expr),
    For(Box<ForHeader>),
    Else,
    End,
}

#[derive(Default)]
pub(super) struct Pieces<'a> {
    pieces: Vec<Piece<'a>>,
    /// Whether the last `${ … }` or `%{ … }` ended with `~}`, which strips the start of the next literal.
    strips_next: bool,
}

impl<'a> Pieces<'a> {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    /// Adds a literal. It is kept even if `~` strips all of its text, because it still affects the type:
    /// `" ${~x}"` is always a string, whereas `"${x}"` has the type of `x`.
    pub fn push_literal(&mut self, mut text: Cow<'a, str>) {
        if text.is_empty() {
            return;
        }
        if std::mem::take(&mut self.strips_next) {
            text = text.trim_start().to_owned().into();
        }
        self.pieces.push(Piece::Literal(text));
    }

    pub fn push_sequence(&mut self, piece: Piece<'a>, strips_after: bool) {
        self.pieces.push(piece);
        self.strips_next = strips_after;
    }

    pub fn strip_before(&mut self) {
        if let Some(Piece::Literal(text)) = self.pieces.last_mut() {
            *text = text.trim_end().to_owned().into();
        }
    }

    /// Removes the indent that all lines share. Blank lines neither count nor change.
    pub fn remove_indent(&mut self) {
        let mut common_indent = usize::MAX;
        let mut indented_lines = Vec::new();
        let mut starts_line = true;
        for piece in &mut self.pieces {
            let ends_line = matches!(piece, Piece::Literal(text) if text.ends_with('\n'));
            match piece {
                _ if !starts_line => {}
                Piece::Literal(text) if ends_line && text.trim_start().is_empty() => {}
                Piece::Literal(text) => {
                    common_indent =
                        common_indent.min(text.chars().take_while(|c| c.is_whitespace()).count());
                    indented_lines.push(text);
                }
                _ => return,
            }
            starts_line = ends_line;
        }
        for text in indented_lines {
            let bytes = text.chars().take(common_indent).map(char::len_utf8).sum();
            match text {
                Cow::Borrowed(text) => *text = &text[bytes..],
                Cow::Owned(text) => text.replace_range(..bytes, ""),
            }
        }
    }

    /// Builds the tree. The directives must be balanced.
    pub fn assemble(mut self) -> ExprKind {
        if self.pieces.len() == 1 {
            match self.pieces.pop() {
                Some(Piece::Interpolation(lone)) => return ExprKind::Interpolation(Box::new(lone)),
                other => self.pieces.extend(other),
            }
        }
        let (parts, _) = parts_until_end(&mut self.pieces.into_iter());
        match parts.as_slice() {
            [] => ExprKind::String("".into()),
            [TemplatePart::Literal(text)] => ExprKind::String(text.clone()),
            _ => ExprKind::Template(parts),
        }
    }
}

/// The parts up to the end of the enclosing directive, and whether `else` ended them.
fn parts_until_end(pieces: &mut std::vec::IntoIter<Piece<'_>>) -> (Vec<TemplatePart>, bool) {
    let mut parts = Vec::new();
    let mut literal = Cow::Borrowed("");
    loop {
        let piece = pieces.next().unwrap_or(Piece::End);
        if !literal.is_empty() && !matches!(piece, Piece::Literal(_)) {
            parts.push(TemplatePart::Literal(normalized(&std::mem::take(&mut literal))));
        }
        match piece {
            Piece::Literal(text) => literal += text,
            Piece::Interpolation(value) => parts.push(TemplatePart::Interpolation(value)),
            Piece::If(condition) => {
                let (then, has_else) = parts_until_end(pieces);
                let otherwise = if has_else { parts_until_end(pieces).0 } else { Vec::new() };
                parts.push(TemplatePart::If { condition, then, otherwise });
            }
            Piece::For(header) => {
                parts.push(TemplatePart::For { header: *header, body: parts_until_end(pieces).0 });
            }
            Piece::Else => return (parts, true),
            Piece::End => return (parts, false),
        }
    }
}
