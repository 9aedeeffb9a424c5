//! Changes the literals in a tree, and leaves its shape alone.

use super::{Expr, ExprKind, TemplatePart};
use crate::value::Text;

type Replace<'a> = dyn FnMut(&str) -> Text + 'a;

impl Expr {
    /// Replaces each string, number and literal part of a template with what `replace` returns for
    /// its text. A number whose replacement is not a number becomes 0.
    pub fn replace_literals(&mut self, replace: &mut Replace) {
        let inner: Vec<&mut Expr> = match &mut self.kind {
            ExprKind::String(text) => return *text = replace(text),
            ExprKind::Number(number) => {
                return *number = replace(&number.to_string()).parse().unwrap_or(0usize.into());
            }
            ExprKind::Template(parts) => return in_template(parts, replace),
            ExprKind::Tuple(items) => items.iter_mut().collect(),
            ExprKind::Object(members) => {
                members.iter_mut().flat_map(|(key, it)| [key, it]).collect()
            }
            ExprKind::Interpolation(inner)
            | ExprKind::Parentheses(inner)
            | ExprKind::Attribute(inner, _)
            | ExprKind::Unary(_, inner) => vec![inner],
            ExprKind::Index(one, other)
            | ExprKind::Splat { source: one, each: other }
            | ExprKind::Binary(_, one, other) => vec![one, other],
            ExprKind::Call(call) => call.arguments.iter_mut().collect(),
            ExprKind::Conditional { condition, then, otherwise } => {
                vec![condition, then, otherwise]
            }
            ExprKind::For(each) => {
                let always = [&mut each.header.collection, &mut each.value];
                always.into_iter().chain(&mut each.key).chain(&mut each.filter).collect()
            }
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Variable(_) | ExprKind::SplatItem => {
                Vec::new()
            }
        };
        inner.into_iter().for_each(|expr| expr.replace_literals(replace));
    }
}

fn in_template(parts: &mut [TemplatePart], replace: &mut Replace) {
    for part in parts {
        match part {
            TemplatePart::Literal(text) => *text = replace(text),
            TemplatePart::Interpolation(expr) => expr.replace_literals(replace),
            TemplatePart::If { condition, then, otherwise } => {
                condition.replace_literals(replace);
                in_template(then, replace);
                in_template(otherwise, replace);
            }
            TemplatePart::For { header, body } => {
                header.collection.replace_literals(replace);
                in_template(body, replace);
            }
        }
    }
}
