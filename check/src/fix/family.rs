//! The blocks that have one instance for each element of one list, and that are keyed anew together.

use tfchurn_sim::config::NodeId;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Expr, ExprKind, For};

use super::code::{Code, Declared, plain};

/// The ways to write "one instance for each element" that are sure to mean it.
#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// `count = length(list)`.
    Length,
    /// `count = condition ? length(list) : 0`, or the other way round.
    LengthIf { condition: &'a Expr, is_negated: bool },
    /// `for_each = { for position, item in list : position => … }`.
    ByPosition { position: &'a str, item: &'a str, key: Span },
    /// `for_each` over another of the family, which hands its keys on.
    Chained,
}

pub(super) struct Family<'a> {
    pub code: Code<'a>,
    pub list: &'a Expr,
    /// The first names the list itself.
    pub members: Vec<(Declared<'a>, Form<'a>)>,
}

impl<'a> Family<'a> {
    /// That of `node`, with all that depend on each other.
    pub fn of(code: Code<'a>, node: NodeId) -> Option<Family<'a>> {
        let own = code.declared(node)?;
        let (form, list) = form(code, &own)?;
        if let Some(leader) = code.named_by(list) {
            return Family::of(code, leader.node).filter(|it| it.has(node));
        }
        let mut family = Family { code, list, members: vec![(own, form)] };
        while let Some(next) =
            code.declarations().filter(|it| !family.has(it.node)).find_map(|it| family.admit(it))
        {
            family.members.push(next);
        }
        Some(family)
    }

    fn has(&self, node: NodeId) -> bool {
        self.members.iter().any(|it| it.0.node == node)
    }

    pub fn form(&self) -> Form<'a> {
        self.members[0].1
    }

    pub fn is_counted(&self) -> bool {
        matches!(self.form(), Form::Length | Form::LengthIf { .. })
    }

    fn admit(&self, other: Declared<'a>) -> Option<(Declared<'a>, Form<'a>)> {
        let (code, graph) = (self.code, &self.code.config.graph);
        let (form, list) = form(code, &other)?;
        let is_same = |one: &'a Expr, other: &'a Expr| {
            code.text(code.definition(one).span) == code.text(code.definition(other).span)
        };
        let follows = code.named_by(list).is_some_and(|it| self.has(it.node));
        let is_alike = match (self.form(), form) {
            (_, Form::Length) if follows => self.is_counted(),
            (_, Form::Chained) => follows && !self.is_counted(),
            (Form::Length, Form::Length) | (Form::ByPosition { .. }, Form::ByPosition { .. }) => {
                is_same(self.list, list)
            }
            (
                Form::LengthIf { condition: own, is_negated },
                Form::LengthIf { condition, is_negated: its },
            ) => {
                is_negated == its
                    && is_same(own, condition)
                    && (follows || is_same(self.list, list))
            }
            _ => false,
        };
        // A call's arguments are nodes inside its module, which its end waits for.
        let needs = |it: &Declared| {
            graph.upstream(
                code.config
                    .nodes_of(code.module)
                    .filter(|own| own.1.extent == it.block.span)
                    .map(|it| it.0),
            )
        };
        let is_related =
            || self.members.iter().any(|(it, _)| needs(&other)[it.node] || needs(it)[other.node]);
        (is_alike && is_related()).then_some((other, form))
    }
}

fn form<'a>(code: Code<'a>, own: &Declared<'a>) -> Option<(Form<'a>, &'a Expr)> {
    match (own.block.body.get("count"), own.block.body.get("for_each").map(plain)) {
        (Some(count), _) => of_count(code, count),
        (_, Some(Expr { kind: ExprKind::For(each), .. })) => of_for_each(code, each),
        (_, other) => other.filter(|it| code.named_by(it).is_some()).map(|it| (Form::Chained, it)),
    }
}

fn of_count<'a>(code: Code<'a>, count: &'a Expr) -> Option<(Form<'a>, &'a Expr)> {
    let measured = |expr: &'a Expr| match &code.definition(expr).kind {
        ExprKind::Call(call) if call.name.text == "length" && !call.spreads => {
            call.arguments.first()
        }
        _ => None,
    };
    let is_zero =
        |expr: &Expr| matches!(&plain(expr).kind, ExprKind::Number(it) if it.to_usize() == Some(0));
    match &code.definition(count).kind {
        ExprKind::Conditional { condition, then, otherwise } => {
            let is_negated = is_zero(then);
            let (length, zero) = if is_negated { (otherwise, then) } else { (then, otherwise) };
            is_zero(zero).then_some(Form::LengthIf { condition, is_negated }).zip(measured(length))
        }
        _ => Some((Form::Length, measured(count)?)),
    }
}

fn of_for_each<'a>(code: Code<'a>, each: &'a For) -> Option<(Form<'a>, &'a Expr)> {
    let (position, key, list) =
        (each.header.key_name.as_ref()?, each.key.as_ref()?, &each.header.collection);
    let written = match &plain(key).kind {
        ExprKind::Call(call) if call.name.text == "tostring" => call.arguments.first()?,
        _ => plain(key),
    };
    let is_position = matches!(&written.kind, ExprKind::Variable(name) if name == position);
    (is_position && !each.groups && code.is_list(list)).then_some((
        Form::ByPosition { position, item: &each.header.value_name, key: key.span },
        list,
    ))
}
