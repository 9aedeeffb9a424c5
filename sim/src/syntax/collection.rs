//! Parses tuples, objects and the `for` expressions that build them.

use super::parser::{Bracket, Lines, ParseResult, Parser};
use super::{Expr, ExprKind, For, ForHeader};

impl Parser<'_> {
    pub fn tuple(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        let outer = self.open("[", Lines::Ignored);
        if self.eat_keyword("for") {
            return self.for_expression(outer);
        }
        let mut items = Vec::new();
        while self.peek() != Some(b']') {
            items.push(self.expression()?);
            if !self.eat(",") {
                break;
            }
        }
        self.close(outer, "`,` or `]`")?;
        Ok(self.node(start, ExprKind::Tuple(items)))
    }

    pub fn object(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        let outer = self.open("{", Lines::Ignored);
        if self.eat_keyword("for") {
            return self.for_expression(outer);
        }
        self.bracket.lines = Lines::Separate;
        let mut entries = Vec::new();
        while self.peek_past_lines() != Some(b'}') {
            let key = as_key(self.expression()?);
            if !self.eat("=") && !self.eat(":") {
                return Err(self.unexpected("`=` after the key"));
            }
            entries.push((key, self.expression()?));
            if !self.eat(",") && !self.eat("\n") {
                break;
            }
        }
        self.close(outer, "`,`, `}` or the end of the line")?;
        Ok(self.node(start, ExprKind::Object(entries)))
    }

    /// Parses what follows `[for` or `{for`.
    fn for_expression(&mut self, outer: Bracket) -> ParseResult<Expr> {
        let Bracket { opener, start, .. } = self.bracket;
        let header = self.for_header()?;
        self.expect(":")?;
        let value = self.expression()?;
        let mut built = Box::new(For { header, key: None, value, groups: false, filter: None });
        if opener == "{" {
            self.expect("=>")?;
            built.key = Some(std::mem::replace(&mut built.value, self.expression()?));
            built.groups = self.eat("...");
        }
        if self.eat_keyword("if") {
            built.filter = Some(self.expression()?);
        }
        self.close(outer, if opener == "{" { "`}`" } else { "`]`" })?;
        Ok(self.node(start, ExprKind::For(built)))
    }

    /// Parses what follows the keyword `for`, in an expression or a template.
    pub fn for_header(&mut self) -> ParseResult<ForHeader> {
        let mut key_name = None;
        let mut value_name = self.name("a name after `for`")?.text;
        if self.eat(",") {
            key_name = Some(value_name);
            value_name = self.name("a name after `,`")?.text;
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected("`in`"));
        }
        Ok(ForHeader { key_name, value_name, collection: self.expression()? })
    }
}

/// Turns a bare word into a string, as its position as an object key requires.
pub(super) fn as_key(key: Expr) -> Expr {
    let word = match key.kind {
        ExprKind::Variable(name) => name,
        ExprKind::Null => "null".into(),
        ExprKind::Bool(flag) => if flag { "true" } else { "false" }.into(),
        _ => return key,
    };
    Expr { kind: ExprKind::String(word), span: key.span }
}
