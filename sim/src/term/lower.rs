//! Lowers an expression: turns its syntax tree into a term.

use std::collections::BTreeMap;

use super::constraint::Constraint;
use super::names::Names;
use super::{Callee, Loop, Term, TermKind};
use super::{Reference, RepetitionKind, hoist};
use crate::diagnostic::SpanError;
use crate::functions;
use crate::semantics::{Feature, Features};
use crate::source::Span;
use crate::syntax::{BinaryOperator, Call, Expr, ExprKind, ForHeader, TemplatePart};
use crate::value::{MapKind, Text, Value};

/// Lowers the expressions of one declaration, and gathers what they refer to.
pub(crate) struct Lowering<'a> {
    pub(crate) names: &'a Names,
    pub(crate) references: Vec<Reference>,
    pub(crate) features: Features,
    /// How many [`TermKind::Shared`] terms have been made so far. Each needs a slot for its result.
    pub(crate) shared_term_count: usize,
    /// How many expressions have been lowered.
    pub(crate) expressions: usize,
    /// Which of `count` and `each` is in scope.
    pub(crate) repetition: RepetitionKind,
    /// Whether `self` is in scope.
    pub(crate) has_self: bool,
    /// Whether another tool, such as Terragrunt, supplies more functions when the term is evaluated.
    pub(crate) has_other_functions: bool,
    /// The names bound around the expression, outermost first.
    pub(crate) bound: Vec<Binding>,
    /// Whether the expression is inside a string template.
    is_quoted: bool,
}

/// A variable that a `for`, a splat or a `dynamic` block binds.
#[derive(PartialEq)]
pub(crate) enum Binding {
    Named(Text),
    Unnamed,
    /// A `dynamic` block's iterator, which holds the element's value. The binding just before this
    /// one holds the element's key.
    Iterator(Text),
    SplatItem,
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(names: &'a Names) -> Lowering<'a> {
        Lowering {
            names,
            references: Vec::new(),
            features: Features::default(),
            shared_term_count: 0,
            expressions: 0,
            repetition: RepetitionKind::Single,
            has_self: false,
            has_other_functions: false,
            bound: Vec::new(),
            is_quoted: false,
        }
    }

    /// Brings `variables` into scope, in this order, as a template file needs.
    pub(crate) fn with_variables(mut self, variables: &[Text]) -> Lowering<'a> {
        self.bound = variables.iter().cloned().map(Binding::Named).collect();
        self
    }

    /// Lowers an expression that is not part of another, and marks the parts that need to be
    /// evaluated only once for all instances and iterations.
    pub(crate) fn whole_expression(&mut self, expr: &Expr) -> Result<Term, SpanError> {
        let term = self.term(expr)?;
        Ok(self.finish(term))
    }

    /// Marks the parts of a whole term that need to be evaluated only once.
    pub(crate) fn finish(&mut self, mut term: Term) -> Term {
        hoist::hoist(
            &mut term,
            self.repetition != RepetitionKind::Single,
            &mut self.shared_term_count,
        );
        term
    }

    /// Lowers an expression without marking its shared parts.
    pub(crate) fn term(&mut self, expr: &Expr) -> Result<Term, SpanError> {
        self.expressions += 1;
        self.note_syntax(expr);
        let kind = match &expr.kind {
            ExprKind::Null => TermKind::Constant(Value::NULL),
            ExprKind::Bool(flag) => TermKind::Constant(Value::Bool(*flag)),
            ExprKind::Number(number) => TermKind::Constant(Value::Number(number.clone())),
            ExprKind::String(text) => TermKind::Constant(Value::String(text.clone())),
            ExprKind::Template(parts) => {
                return self.quoted(|this| this.template(parts, expr.span));
            }
            ExprKind::Interpolation(inner) => {
                TermKind::Interpolation(Box::new(self.quoted(|this| this.term(inner))?))
            }
            ExprKind::Tuple(items) => tuple(self.terms(items)?),
            ExprKind::Object(members) => {
                let keys_and_values = members.iter().flat_map(|(key, value)| [key, value]);
                object(self.terms(keys_and_values)?)
            }
            ExprKind::Parentheses(inner) => return self.term(inner),
            ExprKind::Variable(_)
            | ExprKind::SplatItem
            | ExprKind::Attribute(..)
            | ExprKind::Index(..)
            | ExprKind::Splat { .. } => return self.traversal(expr),
            ExprKind::Call(call) => self.call(call)?,
            ExprKind::Unary(operator, operand) => {
                TermKind::Unary(*operator, Box::new(self.term(operand)?))
            }
            ExprKind::Binary(operator, left, right) => {
                let operands = Box::new([self.term(left)?, self.term(right)?]);
                match operator {
                    BinaryOperator::Divide if self.is_quoted => TermKind::QuotedDivide(operands),
                    _ => TermKind::Binary(*operator, operands),
                }
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let parts = [self.term(condition)?, self.term(then)?, self.term(otherwise)?];
                TermKind::Conditional(Box::new(parts))
            }
            ExprKind::For(each) => self.lower_loop(&each.header, |this, collection| {
                let key = each.key.as_ref().map(|key| this.term(key)).transpose()?;
                let filter = each.filter.as_ref().map(|filter| this.term(filter)).transpose()?;
                Ok(Loop {
                    collection,
                    key,
                    value: this.term(&each.value)?,
                    filter,
                    groups: each.groups,
                    dependencies: Default::default(),
                })
            })?,
        };
        Ok(Term { kind, span: expr.span })
    }

    /// Records syntax that needs 0.12. Before that, only literals were allowed outside quotes.
    fn note_syntax(&mut self, expr: &Expr) {
        use ExprKind::*;
        let needs_new_syntax = match expr.kind {
            Bool(_) | Number(_) | String(_) | Template(_) | Interpolation(_) => false,
            Null | For(_) => true,
            Tuple(_) | Object(_) => self.is_quoted,
            _ => !self.is_quoted,
        };
        if needs_new_syntax {
            self.features.add(Feature::Expressions);
        }
    }

    fn terms<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Vec<Term>, SpanError> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    fn quoted<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let was_quoted = std::mem::replace(&mut self.is_quoted, true);
        let lowered = lower(self);
        self.is_quoted = was_quoted;
        lowered
    }

    /// Lowers a loop's collection, then runs `body` with the loop's variables in scope.
    fn lower_loop(
        &mut self,
        header: &ForHeader,
        body: impl FnOnce(&mut Self, Term) -> Result<Loop, SpanError>,
    ) -> Result<TermKind, SpanError> {
        let collection = self.term(&header.collection)?;
        self.bound.push(header.key_name.clone().map_or(Binding::Unnamed, Binding::Named));
        self.bound.push(Binding::Named(header.value_name.clone()));
        let lowered = body(self, collection);
        self.bound.truncate(self.bound.len() - 2);
        Ok(TermKind::For(Box::new(lowered?)))
    }

    fn template(&mut self, parts: &[TemplatePart], span: Span) -> Result<Term, SpanError> {
        let mut terms = Vec::with_capacity(parts.len());
        for part in parts {
            let kind = match part {
                TemplatePart::Literal(text) => TermKind::Constant(Value::String(text.clone())),
                TemplatePart::Interpolation(expr) => {
                    terms.push(self.term(expr)?);
                    continue;
                }
                TemplatePart::If { condition, then, otherwise } => {
                    let arms = (self.template(then, span)?, self.template(otherwise, span)?);
                    TermKind::Conditional(Box::new([self.term(condition)?, arms.0, arms.1]))
                }
                TemplatePart::For { header, body } => {
                    let kind = self.lower_loop(header, |this, collection| {
                        let value = this.template(body, span)?;
                        Ok(Loop {
                            collection,
                            key: None,
                            value,
                            filter: None,
                            groups: false,
                            dependencies: Default::default(),
                        })
                    })?;
                    TermKind::Join(Box::new(Term { kind, span }))
                }
            };
            terms.push(Term { kind, span });
        }
        Ok(Term { kind: TermKind::Template(terms), span })
    }

    fn call(&mut self, call: &Call) -> Result<TermKind, SpanError> {
        let name = &call.name.text;
        let mut arguments = &call.arguments[..];
        let callee = match (name.trim_start_matches("core::"), arguments) {
            ("try" | "can", []) | ("can", [_, _, ..]) => {
                return Err(SpanError::new(
                    call.name.span,
                    format!("wrong number of arguments for `{name}`"),
                ));
            }
            ("try", _) => Callee::Try,
            ("can", _) => Callee::Can,
            ("convert", [_, ty]) => {
                arguments = &arguments[..1];
                let constraint = Constraint::from_expr(ty, |_| Ok(Value::NULL))?;
                if constraint.has_optionals {
                    self.terms(arguments)?;
                    let reason = "`convert` is not simulated for optional attributes";
                    return Ok(TermKind::Constant(Value::unsupported(ty.span, reason)));
                }
                Callee::Convert(Box::new(constraint))
            }
            _ => match functions::lookup(name) {
                Some(function) => Callee::BuiltIn(function),
                None if name.starts_with("provider::") => Callee::Provider(name.clone()),
                None if self.has_other_functions => Callee::Other(name.clone()),
                None => {
                    self.terms(arguments)?;
                    let reason = format!("the function `{name}` is not known");
                    return Ok(TermKind::Constant(Value::unsupported(call.name.span, reason)));
                }
            },
        };
        match name.as_str() {
            "list" | "map" => self.features.add(Feature::ListAndMap),
            "issensitive" => self.features.add(Feature::Issensitive),
            "try" | "can" | "toset" | "tolist" | "tomap" => self.features.add(Feature::Expressions),
            _ => {}
        }
        Ok(TermKind::Call { callee, arguments: self.terms(arguments)?, spreads: call.spreads })
    }
}

fn constants(terms: &[Term]) -> Option<Vec<Value>> {
    terms.iter().map(|term| term.constant().cloned()).collect()
}

/// A tuple term, folded to a constant if every item is constant.
pub(crate) fn tuple(items: Vec<Term>) -> TermKind {
    constants(&items)
        .map_or(TermKind::Tuple(items), |values| TermKind::Constant(Value::tuple(values)))
}

/// The term for an object expression. `keys_and_values` alternates between a key and its value.
fn object(keys_and_values: Vec<Term>) -> TermKind {
    let name = |key: &Term| match key.constant()? {
        Value::Number(number) => Some(number.to_usize()?.to_string().into()),
        other => other.as_text().cloned(),
    };
    match keys_and_values.iter().step_by(2).map(name).collect::<Option<Vec<_>>>() {
        Some(names) => {
            record(names.into_iter().zip(keys_and_values.into_iter().skip(1).step_by(2)).collect())
        }
        None => TermKind::Object(keys_and_values),
    }
}

/// An object term with known keys, folded to a constant if every member is constant.
pub(crate) fn record(members: BTreeMap<Text, Term>) -> TermKind {
    let (keys, terms): (Vec<_>, Vec<_>) = members.into_iter().unzip();
    match constants(&terms) {
        Some(values) => TermKind::Constant(Value::keyed(MapKind::Object, keys.into(), values)),
        None => TermKind::Record(keys.into(), terms),
    }
}
