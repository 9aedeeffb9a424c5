//! The syntax tree. Names are not resolved here.

use crate::source::Span;
use crate::value::{Number, Text};

/// The contents of a file or of a block.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// The attributes, in the order in which they are written. Their names are distinct.
    pub attributes: Vec<Attribute>,
    /// The nested blocks, in the order in which they are written.
    pub blocks: Vec<Block>,
}

impl Body {
    /// The attribute called `name`.
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name.text == name)
    }

    /// The expression given to the attribute `name`.
    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    /// Every expression in the body and in its blocks, at any depth.
    pub fn expressions(&self) -> Vec<&Expr> {
        let direct = self.attributes.iter().flat_map(|it| it.value.descendants());
        direct.chain(self.blocks.iter().flat_map(|it| it.body.expressions())).collect()
    }

    /// The blocks of one kind, such as `lifecycle`, directly in this body.
    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind.text == kind)
    }
}

/// An identifier or a block label.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name without quotes, in Unicode normal form C.
    pub text: Text,
    /// Where the name is written, with its quotes if it has any.
    pub span: Span,
}

/// `name = value`.
#[derive(Clone, Debug)]
pub struct Attribute {
    /// The name before the `=`.
    pub name: Name,
    /// The expression after the `=`.
    pub value: Expr,
}

/// `kind "label" ... { body }`.
#[derive(Clone, Debug)]
pub struct Block {
    /// The first word, such as `resource`.
    pub kind: Name,
    /// The names between the kind and the opening brace.
    pub labels: Vec<Name>,
    /// What is between the braces.
    pub body: Body,
    /// From the kind to the closing brace.
    pub span: Span,
}

impl Block {
    /// The span of the kind and the labels.
    pub fn header(&self) -> Span {
        self.kind.span.to(self.labels.last().unwrap_or(&self.kind).span)
    }
}

/// An expression and its place in the source.
#[derive(Clone, Debug)]
pub struct Expr {
    /// What the expression is.
    pub kind: ExprKind,
    /// Where the expression is written.
    pub span: Span,
}

impl Expr {
    /// The text of a string with nothing to interpolate.
    pub fn as_str(&self) -> Option<&str> {
        if let ExprKind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// This expression and every expression inside it, at any depth.
    pub fn descendants(&self) -> Vec<&Expr> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            all.push(expr);
            pending.extend(expr.children().into_iter().rev());
        }
        all
    }

    /// The expressions directly inside this one, in the order in which they are written.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Template(parts) => parts.iter().flat_map(TemplatePart::expressions).collect(),
            ExprKind::Tuple(items) => items.iter().collect(),
            ExprKind::Object(members) => members.iter().flat_map(|(key, it)| [key, it]).collect(),
            ExprKind::Interpolation(inner)
            | ExprKind::Parentheses(inner)
            | ExprKind::Attribute(inner, _)
            | ExprKind::Unary(_, inner) => vec![inner],
            ExprKind::Index(one, other)
            | ExprKind::Splat { source: one, each: other }
            | ExprKind::Binary(_, one, other) => vec![one, other],
            ExprKind::Call(call) => call.arguments.iter().collect(),
            ExprKind::Conditional { condition, then, otherwise } => {
                vec![condition, then, otherwise]
            }
            ExprKind::For(each) => {
                let leading = [&each.header.collection].into_iter().chain(&each.key);
                leading.chain([&each.value]).chain(&each.filter).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The forms of expression.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number. The parser reads a minus sign as [`UnaryOperator::Negate`].
    Number(Number),
    /// A quoted string or heredoc with nothing to interpolate, unescaped and in NFC.
    String(Text),
    /// A template with more than a lone interpolation. `~` and `<<-` are already applied.
    Template(Vec<TemplatePart>),
    /// `"${x}"`, which yields `x` itself and not a string.
    Interpolation(Box<Expr>),
    /// `[a, b]`.
    Tuple(Vec<Expr>),
    /// `{ key = value }`. A bare name as a key is already an [`ExprKind::String`].
    Object(Vec<(Expr, Expr)>),
    /// A bare name, such as the `var` of `var.x`.
    Variable(Text),
    /// `(a)`.
    Parentheses(Box<Expr>),
    /// `a.name`.
    Attribute(Box<Expr>, Name),
    /// `a[k]`, and the older `a.0`.
    Index(Box<Expr>, Box<Expr>),
    /// `source[*].rest` or `source.*.rest`.
    Splat {
        /// The collection.
        source: Box<Expr>,
        /// The rest, as an expression applied to [`ExprKind::SplatItem`].
        each: Box<Expr>,
    },
    /// The current element, within the `each` of an [`ExprKind::Splat`].
    SplatItem,
    /// `f(a, b)`.
    Call(Box<Call>),
    /// `!a` or `-a`.
    Unary(UnaryOperator, Box<Expr>),
    /// `a + b`, or another binary operator.
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    /// `condition ? then : otherwise`.
    Conditional {
        /// The expression before the `?`.
        condition: Box<Expr>,
        /// The result if the condition is true.
        then: Box<Expr>,
        /// The result if the condition is false.
        otherwise: Box<Expr>,
    },
    /// `[for ...]` or `{ for ... }`.
    For(Box<For>),
}

/// A function call.
#[derive(Clone, Debug)]
pub struct Call {
    /// The function's name with its namespace, as in `provider::aws::arn_parse`.
    pub name: Name,
    /// The arguments, in order.
    pub arguments: Vec<Expr>,
    /// Whether the last argument is followed by `...`.
    pub spreads: bool,
}

/// A `for` expression: `[for x in xs : value if filter]` or `{ for x in xs : key => value }`.
#[derive(Clone, Debug)]
pub struct For {
    /// The loop variables and the collection.
    pub header: ForHeader,
    /// The expression before `=>`, present when the result is an object.
    pub key: Option<Expr>,
    /// The expression for each element of the result.
    pub value: Expr,
    /// Whether the value is followed by `...`, which groups the values by key.
    pub groups: bool,
    /// The condition after `if`.
    pub filter: Option<Expr>,
}

/// `for key, value in collection`.
#[derive(Clone, Debug)]
pub struct ForHeader {
    /// The variable for the key or index, if there is one.
    pub key_name: Option<Text>,
    /// The variable for the element.
    pub value_name: Text,
    /// The expression after `in`.
    pub collection: Expr,
}

/// One part of a template.
#[derive(Clone, Debug)]
pub enum TemplatePart {
    /// Literal text, unescaped.
    Literal(Text),
    /// `${ … }`.
    Interpolation(Expr),
    /// `%{ if condition } then %{ else } otherwise %{ endif }`.
    If {
        /// The expression after `if`.
        condition: Expr,
        /// The parts to use if the condition is true.
        then: Vec<TemplatePart>,
        /// The parts after `else`, if any.
        otherwise: Vec<TemplatePart>,
    },
    /// `%{ for x in xs } body %{ endfor }`.
    For {
        /// The loop variables and the collection.
        header: ForHeader,
        /// The parts to repeat for each element.
        body: Vec<TemplatePart>,
    },
}

impl TemplatePart {
    fn expressions(&self) -> Vec<&Expr> {
        let (first, inner) = match self {
            TemplatePart::Literal(_) => return Vec::new(),
            TemplatePart::Interpolation(expr) => return vec![expr],
            TemplatePart::If { condition, then, otherwise } => (condition, [&then[..], otherwise]),
            TemplatePart::For { header, body } => (&header.collection, [&body[..], &[]]),
        };
        [first].into_iter().chain(inner.into_iter().flatten().flat_map(Self::expressions)).collect()
    }
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    /// `!`.
    Not,
    /// `-`.
    Negate,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    /// `||`.
    Or,
    /// `&&`.
    And,
    /// `==`.
    Equal,
    /// `!=`.
    NotEqual,
    /// `<`.
    Less,
    /// `<=`.
    LessOrEqual,
    /// `>`.
    Greater,
    /// `>=`.
    GreaterOrEqual,
    /// `+`.
    Add,
    /// `-`.
    Subtract,
    /// `*`.
    Multiply,
    /// `/`.
    Divide,
    /// `%`.
    Modulo,
}
