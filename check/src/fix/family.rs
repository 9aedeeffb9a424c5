//! The blocks that have one instance for each element of one list, and that are keyed anew together.

use std::collections::BTreeSet;

use tfchurn_sim::config::NodeId;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Expr, ExprKind, For};
use tfchurn_sim::value::Type;

use super::code::{Code, Declared, pick, plain, reference};

/// The ways to write "one instance for each element" that are sure to mean it.
#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// `count = length(list)`.
    Length,
    /// `count = condition ? length(list) : 0`, or the other way round.
    LengthIf { condition: &'a Expr, is_negated: bool },
    /// `for_each = { for position, item in list : position => … }`.
    ByPosition { item: &'a str, key: Span, unused_position: Option<Span> },
    /// `count = number`, with `element(list, count.index)` in the block.
    Number(&'a Expr),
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
        matches!(self.form(), Form::Length | Form::LengthIf { .. } | Form::Number(_))
    }

    /// The list with one element for each instance. A number that is too large for it fails the plan.
    pub fn list_text(&self) -> String {
        let list = self.code.text(self.list.span);
        match self.form() {
            Form::Number(count) => format!("slice({list}, 0, {})", self.code.text(count.span)),
            _ => list.into(),
        }
    }

    /// Whether `expr` is the list that it is repeated over.
    pub fn is_list(&self, expr: &'a Expr) -> bool {
        let text = |it| self.code.text(self.code.definition(it).span);
        text(expr) == text(self.list)
    }

    /// The members that the first block reads from its element with `lookup` and a fallback.
    pub fn members_with_fallback(&self) -> BTreeSet<&'a str> {
        let is_element = |it: &'a Expr| {
            reference(plain(it)) == Some(("each", "value"))
                || pick(plain(it)).is_some_and(|(from, _)| self.is_list(from))
        };
        let member = |it: &'a Expr| match &it.kind {
            ExprKind::Call(call) if call.name.text == "lookup" => match &call.arguments[..] {
                [from, name, _] if is_element(from) => name.as_str(),
                _ => None,
            },
            _ => None,
        };
        self.members[0].0.block.body.expressions().into_iter().filter_map(member).collect()
    }

    /// Whether the type of the list lets an element leave out `member`.
    pub fn is_optional(&self, member: &str) -> bool {
        let Some(("var", name)) = reference(self.code.definition(self.list)) else { return false };
        let mut own = self.code.config.nodes_of(self.code.module).filter(|it| it.1.name == name);
        let element = own.find_map(|it| it.1.variable()?.constraint.parts().first());
        element.is_some_and(|element| match element.ty() {
            Type::Object(object) => object
                .keys
                .iter()
                .zip(element.parts())
                .any(|it| it.0 == member && it.1.is_optional()),
            _ => false,
        })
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
            (Form::Number(own), Form::Number(its)) => {
                is_same(own, its) && (follows || is_same(self.list, list))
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
        (Some(count), _) => of_count(code, count).or_else(|| of_number(code, own, count)),
        (_, Some(Expr { kind: ExprKind::For(each), span })) => of_for_each(code, each, *span),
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

/// The list is a block with the same count that it picks from, or else the first list that it does.
/// Where the position itself tells instances apart, a list is only something to spread them over.
fn of_number<'a>(
    code: Code<'a>,
    own: &Declared<'a>,
    count: &'a Expr,
) -> Option<(Form<'a>, &'a Expr)> {
    let all = own.block.body.expressions();
    let picks = all.iter().copied().filter_map(pick);
    let picks = picks.filter(|it| reference(plain(it.1)) == Some(("count", "index")));
    let lists =
        Vec::from_iter(picks.map(|(from, _)| code.splat(from).map_or(plain(from), |it| it.0)));
    let positions = all.iter().filter(|it| reference(it) == Some(("count", "index"))).count();
    let is_sibling = |it: &&&Expr| {
        let its = code
            .named_by(it)
            .filter(|it| it.node != own.node)
            .and_then(|it| it.block.body.get("count"));
        its.is_some_and(|it| code.text(it.span) == code.text(count.span))
    };
    let is_input = |it: &&&Expr| {
        positions == lists.len() && matches!(reference(it), Some(("var" | "local", _)))
    };
    lists
        .iter()
        .find(is_sibling)
        .or(lists.iter().find(is_input))
        .map(|it| (Form::Number(count), *it))
}

fn of_for_each<'a>(code: Code<'a>, each: &'a For, whole: Span) -> Option<(Form<'a>, &'a Expr)> {
    let (position, key, list) =
        (each.header.key_name.as_ref()?, each.key.as_ref()?, &each.header.collection);
    let written = match &plain(key).kind {
        ExprKind::Call(call) if call.name.text == "tostring" => call.arguments.first()?,
        _ => plain(key),
    };
    let is_position = |it: &Expr| matches!(&it.kind, ExprKind::Variable(name) if name == position);
    let is_used = [&each.value]
        .into_iter()
        .chain(&each.filter)
        .flat_map(|it| it.descendants())
        .any(is_position);
    let header = code.text(Span { end: list.span.start, ..whole });
    let unused_position = header.find(&format!(" {position},")).filter(|_| !is_used).map(|at| {
        let start = whole.start + at as u32;
        Span { start, end: start + position.len() as u32 + 2, ..whole }
    });
    (is_position(written) && !each.groups && code.is_list(list)).then_some((
        Form::ByPosition { item: &each.header.value_name, key: key.span, unused_position },
        list,
    ))
}
