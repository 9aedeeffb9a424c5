//! The syntax tree. Names are not resolved here.

use crate::source::Span;
use crate::value::{Number, Text};

#[derive(Clone, Debug, Default)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
}

impl Body {
    pub fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name.text == name)
    }

    /// The expression given to the attribute `name`.
    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.attribute(name).map(|attribute| &attribute.value)
    }

    /// Every expression in it and in its blocks, at any depth.
    pub fn expressions(&self) -> Vec<&Expr> {
        let own = self.attributes.iter().flat_map(|it| it.value.descendants());
        own.chain(self.blocks.iter().flat_map(|it| it.body.expressions())).collect()
    }

    pub fn blocks_of<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind.text == kind)
    }
}

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Text,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub value: Expr,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    pub body: Body,
    /// From the kind to the closing brace.
    pub span: Span,
}

impl Block {
    /// The kind and the labels.
    pub fn header(&self) -> Span {
        self.kind.span.to(self.labels.last().unwrap_or(&self.kind).span)
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl Expr {
    /// The text of a string with nothing to interpolate.
    pub fn as_str(&self) -> Option<&str> {
        if let ExprKind::String(text) = &self.kind { Some(text) } else { None }
    }

    /// Itself, and every expression inside it at any depth.
    pub fn descendants(&self) -> Vec<&Expr> {
        let (mut all, mut pending) = (Vec::new(), vec![self]);
        while let Some(expr) = pending.pop() {
            all.push(expr);
            pending.extend(expr.children().into_iter().rev());
        }
        all
    }

    /// The expressions directly inside it, in the order in which they are written.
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

#[derive(Clone, Debug)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Number(Number),
    /// A quoted string or heredoc with nothing to interpolate, unescaped and in NFC.
    String(Text),
    /// A template with more than a lone interpolation. `~` and `<<-` are already applied.
    Template(Vec<TemplatePart>),
    /// `"${x}"`, which yields `x` itself and not a string.
    Interpolation(Box<Expr>),
    Tuple(Vec<Expr>),
    /// A bare name as a key is already a [`ExprKind::String`].
    Object(Vec<(Expr, Expr)>),
    Variable(Text),
    Parentheses(Box<Expr>),
    Attribute(Box<Expr>, Name),
    /// `a[k]`, and the older `a.0`.
    Index(Box<Expr>, Box<Expr>),
    /// `source[*].rest` or `source.*.rest`. `each` is the rest, applied to [`ExprKind::SplatItem`].
    Splat {
        source: Box<Expr>,
        each: Box<Expr>,
    },
    SplatItem,
    Call(Box<Call>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<Expr>, Box<Expr>),
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    For(Box<For>),
}

#[derive(Clone, Debug)]
pub struct Call {
    /// With its namespace, as in `provider::aws::arn_parse`.
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub spreads: bool,
}

#[derive(Clone, Debug)]
pub struct For {
    pub header: ForHeader,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// The value is followed by `...`.
    pub groups: bool,
    pub filter: Option<Expr>,
}

/// `for key, value in collection`.
#[derive(Clone, Debug)]
pub struct ForHeader {
    pub key_name: Option<Text>,
    pub value_name: Text,
    pub collection: Expr,
}

#[derive(Clone, Debug)]
pub enum TemplatePart {
    Literal(Text),
    Interpolation(Expr),
    If { condition: Expr, then: Vec<TemplatePart>, otherwise: Vec<TemplatePart> },
    For { header: ForHeader, body: Vec<TemplatePart> },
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Negate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}
