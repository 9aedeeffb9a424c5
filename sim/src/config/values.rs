//! Loads variables, locals and outputs, and parses the settings that several kinds of block share.

use std::borrow::Cow;

use super::Loader;
use super::editable::ValueRole;
use super::{
    Callee, Condition, Constraint, Lowering, NodeId, NodeKind, Reference, Term, TermKind, Variable,
};
use crate::diagnostic::SpanError;
use crate::eval;
use crate::semantics::{Feature, Quirk, Quirks};
use crate::source::Span;
use crate::syntax::{self, Attribute, Block, Body, Expr, ExprKind};
use crate::value::Type;

/// The attributes of a body, with the old `name { … }` read as `name = { … }`.
pub(super) fn settings(body: &Body) -> impl Iterator<Item = Cow<'_, Attribute>> {
    let as_attribute = |block: &Block| {
        let member = |setting: Cow<Attribute>| {
            let key =
                Expr { kind: ExprKind::String(setting.name.text.clone()), span: setting.name.span };
            (key, setting.value.clone())
        };
        let members = settings(&block.body).collect::<Vec<_>>().into_iter().map(member).collect();
        let value = Expr { kind: ExprKind::Object(members), span: block.span };
        Cow::Owned(Attribute { name: block.kind.clone(), value })
    };
    body.attributes.iter().map(Cow::Borrowed).chain(body.blocks.iter().map(as_attribute))
}

/// A setting that must be a literal true or false.
pub(super) fn flag(body: &Body, name: &str) -> Result<Option<bool>, SpanError> {
    let Some(expr) = body.get(name) else { return Ok(None) };
    let value = eval::literal(expr)?.convert(&Type::Bool, Quirks::NONE).ok();
    let flag = value.and_then(|value| value.as_bool());
    flag.map(Some)
        .ok_or_else(|| SpanError::new(expr.span, format!("`{name}` must be true or false")))
}

/// The items of a list of references, each with its span. Before 0.12 they were quoted.
pub(super) fn reference_list<'a>(
    body: &'a Body,
    name: &str,
) -> Result<Vec<(Cow<'a, Expr>, Span)>, SpanError> {
    let item = |item: &'a Expr| match &item.kind {
        ExprKind::String(text) => match syntax::parse_expression(text, item.span.file) {
            Ok(parsed) => Ok((Cow::Owned(parsed), item.span)),
            Err(_) => Err(SpanError::new(item.span, "expected a reference")),
        },
        _ => Ok((Cow::Borrowed(item), item.span)),
    };
    match body.get(name) {
        None => Ok(Vec::new()),
        Some(Expr { kind: ExprKind::Tuple(items), .. }) => items.iter().map(item).collect(),
        Some(other) => {
            Err(SpanError::new(other.span, format!("`{name}` must be a list written out")))
        }
    }
}

/// An estimate of the number of expressions in a variable's type and default.
pub(super) fn literal_expressions(variable: &Block) -> usize {
    const BYTES_PER_EXPRESSION: usize = 8;
    let literals = ["type", "default"].into_iter().filter_map(|name| variable.body.get(name));
    literals.map(|expr| expr.span.range().len() / BYTES_PER_EXPRESSION).sum()
}

pub(super) fn variable(block: &Block) -> Result<NodeKind, SpanError> {
    let declared =
        block.body.get("type").map(|it| Constraint::from_expr(it, eval::literal)).transpose()?;
    let is_typed = declared.is_some();
    let constraint = declared.unwrap_or_else(|| Constraint::of(Type::Any));
    let admit = |expr: &Expr| {
        let admitted = constraint.convert_with_defaults(&eval::literal(expr)?, Quirks::NONE);
        admitted.map_err(|why| {
            SpanError::new(expr.span, format!("the default does not fit the type: {why}"))
        })
    };
    let default = match block.body.get("default") {
        Some(expr) => Some(admit(expr)?),
        None => settings(&block.body)
            .find(|it| it.name.text == "default")
            .map(|it| admit(&it.value))
            .transpose()?,
    };
    let is_secret = |name| Ok::<_, SpanError>(flag(&block.body, name)?.unwrap_or(false));
    Ok(NodeKind::Variable(Box::new(Variable {
        is_sensitive: is_secret("sensitive")? || is_secret("ephemeral")?,
        is_ephemeral: is_secret("ephemeral")?,
        is_nullable: flag(&block.body, "nullable")?.unwrap_or(true),
        argument: None,
        default_name: None,
        constraint,
        is_typed,
        default,
    })))
}

/// Wraps `term` so that a partly unknown value becomes wholly unknown in releases with `quirk`.
fn collapsing(quirk: Quirk, term: Term) -> Term {
    Term { span: term.span, kind: TermKind::Collapses(quirk, Box::new(term)) }
}

impl Loader {
    pub(super) fn local(
        &mut self,
        node: NodeId,
        local: &Attribute,
        lowering: &mut Lowering,
    ) -> Result<NodeKind, SpanError> {
        self.features.add(Feature::Locals);
        let term =
            self.editable(node, &format!("local.{}", local.name.text), &local.value, lowering)?;
        Ok(NodeKind::Local(collapsing(Quirk::LocalCollapses, term)))
    }

    pub(super) fn output(
        &mut self,
        node: NodeId,
        block: &Block,
        lowering: &mut Lowering,
    ) -> Result<NodeKind, SpanError> {
        let value = settings(&block.body).find(|it| it.name.text == "value");
        let value =
            value.ok_or_else(|| SpanError::new(block.header(), "an output needs a `value`"))?;
        self.note_bare_splat(&value.value);
        self.nodes[node.0].depends_on = lowering.depends_on(&block.body)?;
        let (name, mut term) =
            (format!("output.{}", self.nodes[node.0].name), lowering.term(&value.value)?);
        self.name_sources(node, &name, ValueRole::Collection, &mut term, lowering);
        if let Some(ty) = block.body.get("type") {
            let (constraint, span) = (Constraint::from_expr(ty, eval::literal)?, term.span);
            term = Term {
                kind: TermKind::Call {
                    callee: Callee::Convert(Box::new(constraint)),
                    arguments: vec![term],
                    spreads: false,
                },
                span,
            };
        }
        Ok(NodeKind::Output {
            value: collapsing(Quirk::OutputCollapses, lowering.finish(term)),
            is_sensitive: flag(&block.body, "sensitive")?.unwrap_or(false),
            conditions: lowering.conditions(&block.body, "precondition")?,
        })
    }

    /// Records the use of `"${a.*.b}"` as a whole value, which not every release accepts.
    pub(super) fn note_bare_splat(&mut self, expr: &Expr) {
        if matches!(&expr.kind, ExprKind::Interpolation(inner) if matches!(inner.kind, ExprKind::Splat { .. }))
        {
            self.features.add(Feature::BareSplats);
        }
    }
}

impl Lowering<'_> {
    pub(super) fn conditions(
        &mut self,
        body: &Body,
        kind: &str,
    ) -> Result<Vec<Condition>, SpanError> {
        let mut conditions = Vec::new();
        for block in body.blocks_of(kind) {
            self.features.add(if kind == "validation" {
                Feature::ModuleRepetition
            } else {
                Feature::Triggers
            });
            let test = block.body.get("condition");
            let test =
                test.ok_or_else(|| SpanError::new(block.header(), "a `condition` is required"))?;
            let message = match block.body.get("error_message").map(|expr| &expr.kind) {
                Some(ExprKind::String(message)) => Some(message.trim().into()),
                _ => None,
            };
            conditions.push(Condition {
                test: self.whole_expression(test)?,
                message,
                dependencies: Default::default(),
            });
        }
        Ok(conditions)
    }

    pub(super) fn depends_on(&self, body: &Body) -> Result<Vec<Reference>, SpanError> {
        let mut all = Vec::new();
        for (item, span) in reference_list(body, "depends_on")? {
            let mut lowering = Lowering::new(self.names);
            lowering.term(&item).map_err(|fault| SpanError { span, ..fault })?;
            all.extend(
                lowering.references.into_iter().map(|reference| Reference { span, ..reference }),
            );
        }
        Ok(all)
    }
}
