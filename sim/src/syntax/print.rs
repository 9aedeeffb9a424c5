//! Prints a syntax tree as HCL. Parsing the output gives the same tree, apart from its spans.
//!
//! A tree that was built rather than parsed also gets the parentheses that its meaning needs.

use std::fmt::{self, Display, Formatter, Write};

use super::parser::leading_name;
use super::{Body, Call, Expr, ExprKind, For, ForHeader, TemplatePart, UnaryOperator};
use crate::value::{Number, quote};

/// The precedence of the expressions that are not binary operators, which use 1 to 6. Higher binds
/// tighter. `PRIMARY` is for what never needs parentheses, such as a name, a literal or a call.
const CONDITIONAL: u8 = 0;
const UNARY: u8 = 7;
const SPLAT: u8 = 8;
const PRIMARY: u8 = 9;

/// Prints each attribute on one line, and then the blocks.
impl Display for Body {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        body(f, self, 0)
    }
}

fn body(f: &mut Formatter<'_>, items: &Body, indent: usize) -> fmt::Result {
    for attribute in &items.attributes {
        writeln!(f, "{:indent$}{} = {}", "", NameOrKey(&attribute.name.text), attribute.value)?;
    }
    for block in &items.blocks {
        write!(f, "{:indent$}{}", "", NameOrKey(&block.kind.text))?;
        for label in &block.labels {
            write!(f, " {}", quote(&label.text))?;
        }
        if block.body.attributes.is_empty() && block.body.blocks.is_empty() {
            f.write_str(" {}\n")?;
        } else {
            f.write_str(" {\n")?;
            body(f, &block.body, indent + 2)?;
            writeln!(f, "{:indent$}}}", "")?;
        }
    }
    Ok(())
}

/// A name or key, in quotes only if it needs them.
struct NameOrKey<'a>(&'a str);

impl Display for NameOrKey<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_bare = !matches!(self.0, "" | "for") && leading_name(self.0) == self.0;
        if is_bare { f.write_str(self.0) } else { f.write_str(&quote(self.0)) }
    }
}

/// Prints the expression on a single line.
impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Null => f.write_str("null"),
            ExprKind::Bool(flag) => write!(f, "{flag}"),
            ExprKind::Number(number) => write!(f, "{number}"),
            ExprKind::String(text) => f.write_str(&quote(text)),
            ExprKind::Template(parts) => template(f, parts),
            ExprKind::Interpolation(inner) => write!(f, "\"${{{inner}}}\""),
            ExprKind::Tuple(items) => write!(f, "[{}]", Commas(items)),
            ExprKind::Object(entries) => object(f, entries),
            ExprKind::Variable(name) => f.write_str(name),
            ExprKind::Parentheses(inner) => write!(f, "({inner})"),
            ExprKind::Attribute(source, name) => {
                // A space follows a number, or else the attribute `e2` of `1` would print as the number `1.e2`.
                let space = if matches!(source.kind, ExprKind::Number(_)) { " " } else { "" };
                write!(f, "{}{space}.{}", operand(source, PRIMARY), name.text)
            }
            ExprKind::Index(source, key) => write!(f, "{}[{key}]", BeforeBracket(source)),
            ExprKind::Splat { source, each } => write!(f, "{}[*]{each}", BeforeBracket(source)),
            ExprKind::SplatItem => Ok(()),
            ExprKind::Call(call) => {
                let Call { name, arguments, spreads } = &**call;
                write!(f, "{}({}{})", name.text, Commas(arguments), ellipsis(*spreads))
            }
            ExprKind::Unary(UnaryOperator::Not, inner) => write!(f, "!{}", operand(inner, UNARY)),
            ExprKind::Unary(UnaryOperator::Negate, inner) => {
                write!(f, "-{}", operand(inner, UNARY))
            }
            ExprKind::Binary(operator, left, right) => {
                let left = operand(left, operator.precedence());
                let right = operand(right, operator.precedence() + 1);
                write!(f, "{left} {} {right}", operator.symbol())
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                write!(f, "{} ? {then} : {otherwise}", operand(condition, CONDITIONAL + 1))
            }
            ExprKind::For(inner) => for_expression(f, inner),
        }
    }
}

/// An expression that is put in parentheses if it binds less tightly than its position requires.
struct Operand<'a> {
    expr: &'a Expr,
    min_precedence: u8,
}

fn operand(expr: &Expr, min_precedence: u8) -> Operand<'_> {
    Operand { expr, min_precedence }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let precedence = match &self.expr.kind {
            ExprKind::Conditional { .. } => CONDITIONAL,
            ExprKind::Binary(operator, ..) => operator.precedence(),
            ExprKind::Unary(..) => UNARY,
            ExprKind::Number(number) if *number < Number::ZERO => UNARY,
            ExprKind::Splat { .. } => SPLAT,
            _ => PRIMARY,
        };
        if precedence < self.min_precedence {
            write!(f, "({})", self.expr)
        } else {
            self.expr.fmt(f)
        }
    }
}

/// Prints an expression that is followed by `[`. A splat is written with `.*` here, because
/// `a.*.id[0]` is the first id, whereas `a[*].id[0]` would index each id.
struct BeforeBracket<'a>(&'a Expr);

impl Display for BeforeBracket<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let ExprKind::Splat { source, each } = &self.0.kind
            && let Some(steps) = dotted_steps(each)
        {
            return write!(f, "{}.*{steps}", operand(source, PRIMARY));
        }
        operand(self.0, PRIMARY).fmt(f)
    }
}

/// Prints what a splat applies to each element in the form `.a.0.b`. Returns `None` if that needs
/// brackets, as `["a"]` does.
fn dotted_steps(each: &Expr) -> Option<String> {
    match &each.kind {
        ExprKind::SplatItem => Some(String::new()),
        ExprKind::Attribute(source, name) => Some(dotted_steps(source)? + "." + &name.text),
        ExprKind::Index(source, key) => match &key.kind {
            ExprKind::Number(index) if index.is_whole() && *index >= Number::ZERO => {
                Some(dotted_steps(source)? + "." + &index.to_string())
            }
            _ => None,
        },
        _ => None,
    }
}

struct Commas<'a>(&'a [Expr]);

impl Display for Commas<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if at == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

fn ellipsis(is_present: bool) -> &'static str {
    if is_present { "..." } else { "" }
}

fn object(f: &mut Formatter<'_>, entries: &[(Expr, Expr)]) -> fmt::Result {
    for (at, (key, value)) in entries.iter().enumerate() {
        f.write_str(if at == 0 { "{ " } else { ", " })?;
        match &key.kind {
            ExprKind::String(text) => write!(f, "{} = {value}", NameOrKey(text))?,
            ExprKind::Variable(_) | ExprKind::Null => write!(f, "({key}) = {value}")?,
            _ => write!(f, "{key} = {value}")?,
        }
    }
    f.write_str(if entries.is_empty() { "{}" } else { " }" })
}

fn for_expression(f: &mut Formatter<'_>, inner: &For) -> fmt::Result {
    let For { header, key, value, groups, filter } = inner;
    match key {
        Some(key) => write!(f, "{{ {header} : {key} => {value}{}", ellipsis(*groups))?,
        None => write!(f, "[{header} : {value}")?,
    }
    if let Some(filter) = filter {
        write!(f, " if {filter}")?;
    }
    f.write_str(if key.is_some() { " }" } else { "]" })
}

impl Display for ForHeader {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("for ")?;
        if let Some(key_name) = &self.key_name {
            write!(f, "{key_name}, ")?;
        }
        write!(f, "{} in {}", self.value_name, self.collection)
    }
}

fn template(f: &mut Formatter<'_>, all: &[TemplatePart]) -> fmt::Result {
    // A template always gives a string, but `"${x}"` would parse back as `x` itself, of any type. So
    // this prints `" ${~x}"`: the space makes it a template, and `~` removes the space from the result.
    if let [TemplatePart::Interpolation(only)] = all {
        return write!(f, "\" ${{~{only}}}\"");
    }
    f.write_char('"')?;
    parts(f, all, '"')?;
    f.write_char('"')
}

/// `closer` is the character that will follow the last part.
fn parts(f: &mut Formatter<'_>, run: &[TemplatePart], closer: char) -> fmt::Result {
    for (at, part) in run.iter().enumerate() {
        match part {
            TemplatePart::Literal(text) => match run.get(at + 1) {
                None => literal(f, text, closer)?,
                Some(TemplatePart::Interpolation(_)) => literal(f, text, '$')?,
                Some(_) => literal(f, text, '%')?,
            },
            TemplatePart::Interpolation(inner) => write!(f, "${{{inner}}}")?,
            TemplatePart::If { condition, then, otherwise } => {
                write!(f, "%{{if {condition}}}")?;
                parts(f, then, '%')?;
                if !otherwise.is_empty() {
                    f.write_str("%{else}")?;
                    parts(f, otherwise, '%')?;
                }
                f.write_str("%{endif}")?;
            }
            TemplatePart::For { header, body } => {
                write!(f, "%{{{header}}}")?;
                parts(f, body, '%')?;
                f.write_str("%{endfor}")?;
            }
        }
    }
    Ok(())
}

/// Writes literal text that the character `next` follows. A `$` just before `${` would escape
/// the interpolation, so it is written as a `\u` escape. The same goes for `%` before `%{`.
fn literal(f: &mut Formatter<'_>, text: &str, next: char) -> fmt::Result {
    let quoted = quote(text);
    let escaped = &quoted[1..quoted.len() - 1];
    match escaped.strip_suffix(next) {
        Some(most) if next != '"' => write!(f, "{most}\\u{:04x}", u32::from(next)),
        _ => f.write_str(escaped),
    }
}
