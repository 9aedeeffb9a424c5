//! Parses expressions: operators, traversals, calls, names and numbers.

use super::parser::{Lines, ParseResult, Parser};
use super::{BinaryOperator, Call, Expr, ExprKind, Name, UnaryOperator};
use crate::value::Number;

impl BinaryOperator {
    /// The operator as it is written, such as `&&`.
    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOperator::Or => "||",
            BinaryOperator::And => "&&",
            BinaryOperator::Equal => "==",
            BinaryOperator::NotEqual => "!=",
            BinaryOperator::Less => "<",
            BinaryOperator::LessOrEqual => "<=",
            BinaryOperator::Greater => ">",
            BinaryOperator::GreaterOrEqual => ">=",
            BinaryOperator::Add => "+",
            BinaryOperator::Subtract => "-",
            BinaryOperator::Multiply => "*",
            BinaryOperator::Divide => "/",
            BinaryOperator::Modulo => "%",
        }
    }

    /// Higher binds tighter. All operators group to the left.
    pub(super) fn precedence(self) -> u8 {
        use BinaryOperator::*;
        match self {
            Or => 1,
            And => 2,
            Equal | NotEqual => 3,
            Less | LessOrEqual | Greater | GreaterOrEqual => 4,
            Add | Subtract => 5,
            Multiply | Divide | Modulo => 6,
        }
    }
}

impl Parser<'_> {
    /// Parses the whole text as one expression.
    pub fn whole_expression(&mut self) -> ParseResult<Expr> {
        self.bracket.lines = Lines::Ignored;
        let expression = self.expression()?;
        match self.peek() {
            None => Ok(expression),
            Some(_) => Err(self.unexpected("the end of the expression")),
        }
    }

    pub fn expression(&mut self) -> ParseResult<Expr> {
        self.nested(Parser::conditional)
    }

    fn conditional(&mut self) -> ParseResult<Expr> {
        let condition = self.binary(0)?;
        if self.peek() != Some(b'?') {
            return Ok(condition);
        }
        self.deepen()?;
        self.at += 1;
        let then = Box::new(self.expression()?);
        self.expect(":")?;
        let otherwise = Box::new(self.expression()?);
        let span = condition.span.to(otherwise.span);
        let condition = Box::new(condition);
        Ok(Expr { kind: ExprKind::Conditional { condition, then, otherwise }, span })
    }

    /// Parses a chain of binary operators that bind tighter than `precedence`.
    fn binary(&mut self, precedence: u8) -> ParseResult<Expr> {
        let mut left = self.unary()?;
        while let Some(operator) = self.operator().filter(|next| next.precedence() > precedence) {
            self.deepen()?;
            self.at += operator.symbol().len();
            let right = self.nested(|parser| parser.binary(operator.precedence()))?;
            let span = left.span.to(right.span);
            left = Expr { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), span };
        }
        Ok(left)
    }

    fn operator(&mut self) -> Option<BinaryOperator> {
        Some(match (self.peek()?, self.byte(1)) {
            (b'|', Some(b'|')) => BinaryOperator::Or,
            (b'&', Some(b'&')) => BinaryOperator::And,
            (b'=', Some(b'=')) => BinaryOperator::Equal,
            (b'!', Some(b'=')) => BinaryOperator::NotEqual,
            (b'<', Some(b'=')) => BinaryOperator::LessOrEqual,
            (b'>', Some(b'=')) => BinaryOperator::GreaterOrEqual,
            (b'/', Some(b'*')) | (b'<', Some(b'<')) | (b'%', Some(b'{')) => return None,
            (b'<', _) => BinaryOperator::Less,
            (b'>', _) => BinaryOperator::Greater,
            (b'+', _) => BinaryOperator::Add,
            (b'-', _) => BinaryOperator::Subtract,
            (b'*', _) => BinaryOperator::Multiply,
            (b'/', _) => BinaryOperator::Divide,
            (b'%', _) => BinaryOperator::Modulo,
            _ => return None,
        })
    }

    fn unary(&mut self) -> ParseResult<Expr> {
        let operator = match self.peek() {
            Some(b'!') => UnaryOperator::Not,
            Some(b'-') => UnaryOperator::Negate,
            _ => {
                let primary = self.primary()?;
                return self.traversal(primary);
            }
        };
        let sign = self.span(self.at..self.at + 1);
        self.at += 1;
        let operand = Box::new(self.nested(Parser::unary)?);
        Ok(Expr { span: sign.to(operand.span), kind: ExprKind::Unary(operator, operand) })
    }

    /// Applies to `source` all the attributes, indexes and splats that follow it.
    fn traversal(&mut self, mut source: Expr) -> ParseResult<Expr> {
        loop {
            source = match self.peek() {
                Some(b'[') => self.bracket_step(source)?,
                Some(b'.') if !self.sees("...") => self.dot_step(source)?,
                _ => return Ok(source),
            };
        }
    }

    fn bracket_step(&mut self, source: Expr) -> ParseResult<Expr> {
        self.deepen()?;
        let start = self.at;
        let outer = self.open("[", Lines::Ignored);
        let key = if self.eat("*") { None } else { Some(Box::new(self.expression()?)) };
        self.close(outer, "`]`")?;
        let Some(key) = key else {
            let item = self.node(start, ExprKind::SplatItem);
            return Ok(splat(source, self.nested(|parser| parser.traversal(item))?));
        };
        let span = source.span.to(self.span(start..self.at));
        Ok(Expr { kind: ExprKind::Index(Box::new(source), key), span })
    }

    fn dot_step(&mut self, source: Expr) -> ParseResult<Expr> {
        self.deepen()?;
        let start = self.at;
        self.at += 1;
        if !self.eat("*") {
            return self.member(source);
        }
        let item = self.node(start, ExprKind::SplatItem);
        Ok(splat(source, self.nested(|parser| parser.dotted_members(item))?))
    }

    /// Parses the `.name` and `.0` accesses that follow a `.*` splat and apply to each element. A `[`
    /// ends them, whereas after `[*]` an index applies to each element too.
    fn dotted_members(&mut self, mut each: Expr) -> ParseResult<Expr> {
        while self.peek() == Some(b'.') && !self.sees("...") {
            self.deepen()?;
            self.at += 1;
            if self.peek() == Some(b'*') {
                return Err(self.fault(self.token(), "`.*` cannot follow another `.*`; use `[*]`"));
            }
            each = self.member(each)?;
        }
        Ok(each)
    }

    /// Parses the name or index after a dot.
    fn member(&mut self, source: Expr) -> ParseResult<Expr> {
        if !self.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            let name = self.name("an attribute name")?;
            let span = source.span.to(name.span);
            return Ok(Expr { kind: ExprKind::Attribute(Box::new(source), name), span });
        }
        // Only digits are read, so that `a.0.1` is two indexes and not the index `0.1`.
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        let key = Box::new(self.decimal_since(start)?);
        Ok(Expr { span: source.span.to(key.span), kind: ExprKind::Index(Box::new(source), key) })
    }

    fn primary(&mut self) -> ParseResult<Expr> {
        match self.peek() {
            Some(b'"') => self.quoted("\""),
            Some(b'\\') if self.sees("\\\"") && self.in_template => self.quoted("\\\""),
            Some(b'<') if self.sees("<<") => self.heredoc(),
            Some(b'0'..=b'9') => self.number(),
            Some(b'[') => self.tuple(),
            Some(b'{') => self.object(),
            Some(b'(') => self.parentheses(),
            Some(b'$') if self.sees("${") && !self.in_template => {
                Err(self.fault(self.at..self.at + 2, "`${` can only be used inside a string"))
            }
            _ => self.name_or_call(),
        }
    }

    fn parentheses(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        let outer = self.open("(", Lines::Ignored);
        let inner = Box::new(self.expression()?);
        self.close(outer, "`)`")?;
        Ok(self.node(start, ExprKind::Parentheses(inner)))
    }

    fn name_or_call(&mut self) -> ParseResult<Expr> {
        let mut name = self.name("an expression")?;
        self.peek();
        if self.sees("::") {
            name = self.namespaced_name(name)?;
        }
        if self.sees("(") {
            return self.call(name);
        }
        let kind = match name.text.as_str() {
            "null" => ExprKind::Null,
            "true" => ExprKind::Bool(true),
            "false" => ExprKind::Bool(false),
            _ => ExprKind::Variable(name.text),
        };
        Ok(Expr { kind, span: name.span })
    }

    /// Parses the rest of a name such as `provider::aws::arn_parse`, which only a function can have.
    fn namespaced_name(&mut self, first: Name) -> ParseResult<Name> {
        let (mut text, mut span) = (first.text.to_string(), first.span);
        while self.eat("::") {
            let part = self.name("a function name")?;
            text.extend(["::", &part.text]);
            span = span.to(part.span);
        }
        if self.sees("(") {
            Ok(Name { text: text.into(), span })
        } else {
            Err(self.unexpected("`(`"))
        }
    }

    fn call(&mut self, name: Name) -> ParseResult<Expr> {
        let outer = self.open("(", Lines::Ignored);
        let mut call = Box::new(Call { name, arguments: Vec::new(), spreads: false });
        while self.peek() != Some(b')') {
            call.arguments.push(self.expression()?);
            call.spreads = self.eat("...");
            if call.spreads || !self.eat(",") {
                break;
            }
        }
        self.close(outer, if call.spreads { "`)` after `...`" } else { "`,` or `)`" })?;
        let span = call.name.span.to(self.span(self.at..self.at));
        Ok(Expr { kind: ExprKind::Call(call), span })
    }

    fn number(&mut self) -> ParseResult<Expr> {
        let start = self.at;
        if self.byte(2).is_some_and(|byte| byte.is_ascii_hexdigit())
            && (self.take("0x") || self.take("0X"))
        {
            self.skip_while(|byte| byte.is_ascii_hexdigit());
            let whole = i64::from_str_radix(&self.text[start + 2..self.at], 16)
                .map_err(|_| self.fault(start..self.at, "this hexadecimal number is too large"))?;
            return Ok(self.node(start, ExprKind::Number(whole.into())));
        }
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.sees(".") && (self.is_digit(1) || self.exponent_prefix_length(1) > 0) {
            self.at += 1;
            self.skip_while(|byte| byte.is_ascii_digit());
        }
        self.at += self.exponent_prefix_length(0);
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.sees(".") && self.is_digit(1) {
            self.skip_while(|byte| byte.is_ascii_digit() || byte == b'.');
            return Err(self.fault(start..self.at, "not a number; a string needs quotes"));
        }
        self.decimal_since(start)
    }

    /// The length of the `e`, `e+` or `e-` that starts an exponent `ahead` bytes on, or 0 if there is none.
    fn exponent_prefix_length(&self, ahead: usize) -> usize {
        let length = if matches!(self.byte(ahead + 1), Some(b'+' | b'-')) { 2 } else { 1 };
        let is_e = matches!(self.byte(ahead), Some(b'e' | b'E'));
        if is_e && self.is_digit(ahead + length) { length } else { 0 }
    }

    fn is_digit(&self, ahead: usize) -> bool {
        self.byte(ahead).is_some_and(|byte| byte.is_ascii_digit())
    }

    /// Turns the text from `start` to the current position into a number.
    pub fn decimal_since(&self, start: usize) -> ParseResult<Expr> {
        match self.text[start..self.at].parse::<Number>() {
            Ok(number) => Ok(self.node(start, ExprKind::Number(number))),
            Err(error) => Err(self.fault(start..self.at, error)),
        }
    }
}

fn splat(source: Expr, each: Expr) -> Expr {
    let span = source.span.to(each.span);
    Expr { kind: ExprKind::Splat { source: Box::new(source), each: Box::new(each) }, span }
}
