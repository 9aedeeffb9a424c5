//! Finds a family: blocks that depend on each other and each have one instance for each element of
//! the same list, such as servers and their disks. The blocks of a family must get their new keys
//! together.

use std::collections::BTreeMap;

use tfchurn_sim::config::NodeId;
use tfchurn_sim::eval;
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Expr, ExprKind, For};
use tfchurn_sim::value::{Text, Type};

use super::code::{Declared, ModuleCode, pick, plain, reference};

/// The recognised ways to write "one instance for each element".
#[derive(Clone, Copy)]
pub(super) enum RepetitionForm<'a> {
    /// `count = length(list)`.
    Length,
    /// `count = condition ? length(list) : 0`, or the other way round.
    LengthIf { condition: &'a Expr, is_negated: bool },
    /// `for_each = { for position, item in list : position => … }`.
    ByPosition { item: &'a str, key: Span, unused_position: Option<Span> },
    /// `count = number`, with `element(list, count.index)` in the block.
    Number(&'a Expr),
    /// `for_each` over another block of the family, whose keys it inherits.
    Chained,
}

pub(super) struct BlockFamily<'a> {
    pub code: ModuleCode<'a>,
    pub list: &'a Expr,
    /// The blocks in the family. The first is called the leader. It repeats over the list itself,
    /// whereas the others may repeat over another member.
    pub members: Vec<FamilyMember<'a>>,
}

pub(super) struct FamilyMember<'a> {
    pub declared: Declared<'a>,
    pub form: RepetitionForm<'a>,
}

impl<'a> BlockFamily<'a> {
    /// The family of `node`: its block, and the blocks that repeat over the same list and are
    /// linked to it by dependencies.
    pub fn of(code: ModuleCode<'a>, node: NodeId) -> Option<BlockFamily<'a>> {
        let declared = code.declared(node)?;
        let (form, list) = form(code, &declared)?;
        if let Some(leader) = code.named_by(list) {
            return BlockFamily::of(code, leader.node).filter(|it| it.has(node));
        }
        let mut family = BlockFamily { code, list, members: vec![FamilyMember { declared, form }] };
        while let Some(next) =
            code.declarations().filter(|it| !family.has(it.node)).find_map(|it| family.admit(it))
        {
            family.members.push(next);
        }
        Some(family)
    }

    fn has(&self, node: NodeId) -> bool {
        self.members.iter().any(|it| it.declared.node == node)
    }

    pub fn leader(&self) -> &Declared<'a> {
        &self.members[0].declared
    }

    /// The form of the leader.
    pub fn form(&self) -> RepetitionForm<'a> {
        self.members[0].form
    }

    pub fn is_counted(&self) -> bool {
        matches!(
            self.form(),
            RepetitionForm::Length | RepetitionForm::LengthIf { .. } | RepetitionForm::Number(_)
        )
    }

    /// HCL for the list that has one element for each instance. For `count = number` this is a
    /// `slice` of the list, so the plan fails if the count ever exceeds the list's length.
    pub fn list_text(&self) -> String {
        let list = self.code.text(self.list.span);
        match self.form() {
            RepetitionForm::Number(count) => {
                format!("slice({list}, 0, {})", self.code.text(count.span))
            }
            _ => list.into(),
        }
    }

    /// Whether `expr` is the list that the family repeats over.
    pub fn is_list(&self, expr: &'a Expr) -> bool {
        let text = |it| self.code.text(self.code.definition(it).span);
        text(expr) == text(self.list)
    }

    /// The attributes of a list element that the leader reads with a default, such as `size` in
    /// `lookup(each.value, "size", 10)`.
    /// Each comes with its fallback as text, which is empty unless the fallback is a literal.
    pub fn members_with_fallback(&self) -> BTreeMap<&'a str, Text> {
        let is_element = |it: &'a Expr| {
            reference(plain(it)) == Some(("each", "value"))
                || pick(plain(it)).is_some_and(|(from, _)| self.is_list(from))
        };
        let member = |it: &'a Expr| match &it.kind {
            ExprKind::Call(call) if call.name.text == "lookup" => match &call.arguments[..] {
                [from, name, fallback] if is_element(from) => {
                    let text = eval::constant(fallback).ok().and_then(|it| {
                        it.convert(&Type::String, Quirks::NONE).ok()?.as_text().cloned()
                    });
                    Some((name.as_str()?, text.unwrap_or_default()))
                }
                _ => None,
            },
            _ => None,
        };
        self.leader().block.body.expressions().into_iter().filter_map(member).collect()
    }

    /// Whether the list's type declares the attribute `member` of its elements as `optional`.
    pub fn is_optional(&self, member: &str) -> bool {
        let Some(("var", name)) = reference(self.code.definition(self.list)) else { return false };
        let mut named = self.code.config.nodes_of(self.code.module).filter(|it| it.1.name == name);
        let element = named.find_map(|it| it.1.variable()?.constraint.parts().first());
        element.is_some_and(|element| match element.ty() {
            Type::Object(object) => object
                .keys
                .iter()
                .zip(element.parts())
                .any(|it| it.0 == member && it.1.is_optional()),
            _ => false,
        })
    }

    /// Returns `other` with its form, if it belongs in the family.
    fn admit(&self, other: Declared<'a>) -> Option<FamilyMember<'a>> {
        let (code, graph) = (self.code, &self.code.config.graph);
        let (form, list) = form(code, &other)?;
        let is_same = |one: &'a Expr, other: &'a Expr| {
            code.text(code.definition(one).span) == code.text(code.definition(other).span)
        };
        let repeats_over_member = code.named_by(list).is_some_and(|it| self.has(it.node));
        let repeats_the_same_way = match (self.form(), form) {
            (_, RepetitionForm::Length) if repeats_over_member => self.is_counted(),
            (_, RepetitionForm::Chained) => repeats_over_member && !self.is_counted(),
            (RepetitionForm::Length, RepetitionForm::Length)
            | (RepetitionForm::ByPosition { .. }, RepetitionForm::ByPosition { .. }) => {
                is_same(self.list, list)
            }
            (
                RepetitionForm::LengthIf { condition: leader_condition, is_negated },
                RepetitionForm::LengthIf { condition, is_negated: is_other_negated },
            ) => {
                is_negated == is_other_negated
                    && is_same(leader_condition, condition)
                    && (repeats_over_member || is_same(self.list, list))
            }
            (RepetitionForm::Number(leader_count), RepetitionForm::Number(count)) => {
                is_same(leader_count, count) && (repeats_over_member || is_same(self.list, list))
            }
            _ => false,
        };
        // The arguments of a module call are nodes inside the called module. So look up every node
        // that the block declares, including the end of the call, which depends on those arguments.
        let dependencies_of = |it: &Declared| {
            graph.upstream(
                code.config
                    .nodes_of(code.module)
                    .filter(|(_, node)| node.extent == it.block.span)
                    .map(|it| it.0),
            )
        };
        let is_related = || {
            self.members
                .iter()
                .map(|it| &it.declared)
                .any(|it| dependencies_of(&other)[it.node] || dependencies_of(it)[other.node])
        };
        (repeats_the_same_way && is_related()).then_some(FamilyMember { declared: other, form })
    }
}

/// How `declared` is repeated, and over which list.
fn form<'a>(
    code: ModuleCode<'a>,
    declared: &Declared<'a>,
) -> Option<(RepetitionForm<'a>, &'a Expr)> {
    match (declared.block.body.get("count"), declared.block.body.get("for_each").map(plain)) {
        (Some(count), _) => of_count(code, count).or_else(|| of_number(code, declared, count)),
        (_, Some(Expr { kind: ExprKind::For(each), span })) => of_for_each(code, each, *span),
        (_, other) => {
            other.filter(|it| code.named_by(it).is_some()).map(|it| (RepetitionForm::Chained, it))
        }
    }
}

fn of_count<'a>(code: ModuleCode<'a>, count: &'a Expr) -> Option<(RepetitionForm<'a>, &'a Expr)> {
    let argument_of_length = |expr: &'a Expr| match &code.definition(expr).kind {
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
            is_zero(zero)
                .then_some(RepetitionForm::LengthIf { condition, is_negated })
                .zip(argument_of_length(length))
        }
        _ => Some((RepetitionForm::Length, argument_of_length(count)?)),
    }
}

/// Finds the list that a block with `count = number` repeats over, from the lists that it indexes
/// with `count.index`. Another block with the same count is preferred, and otherwise the first
/// variable or local is used. A variable or local does not qualify if `count.index` is also used
/// for something else, such as a name, because the instances are then identified by their numbers.
fn of_number<'a>(
    code: ModuleCode<'a>,
    declared: &Declared<'a>,
    count: &'a Expr,
) -> Option<(RepetitionForm<'a>, &'a Expr)> {
    let all = declared.block.body.expressions();
    let picks = all.iter().copied().filter_map(pick);
    let picks = picks.filter(|it| reference(plain(it.1)) == Some(("count", "index")));
    let lists =
        Vec::from_iter(picks.map(|(from, _)| code.splat(from).map_or(plain(from), |it| it.0)));
    let positions = all.iter().filter(|it| reference(it) == Some(("count", "index"))).count();
    let is_sibling = |it: &&&Expr| {
        let other_count = code
            .named_by(it)
            .filter(|it| it.node != declared.node)
            .and_then(|it| it.block.body.get("count"));
        other_count.is_some_and(|it| code.text(it.span) == code.text(count.span))
    };
    let is_input = |it: &&&Expr| {
        positions == lists.len() && matches!(reference(it), Some(("var" | "local", _)))
    };
    lists
        .iter()
        .find(is_sibling)
        .or(lists.iter().find(is_input))
        .map(|it| (RepetitionForm::Number(count), *it))
}

fn of_for_each<'a>(
    code: ModuleCode<'a>,
    each: &'a For,
    whole: Span,
) -> Option<(RepetitionForm<'a>, &'a Expr)> {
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
        RepetitionForm::ByPosition {
            item: &each.header.value_name,
            key: key.span,
            unused_position,
        },
        list,
    ))
}
