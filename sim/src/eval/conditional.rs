//! Evaluates `condition ? then : otherwise`.

use super::error::droppable;
use super::operators::bounds;
use super::{Error, EvalResult, Evaluator, Observer};
use crate::assumptions::inspection;
use crate::semantics::Quirk;
use crate::source::Span;
use crate::term::Term;
use crate::value::{Number, Refinement, Type, Value, unify};

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    /// Evaluates a condition to true, false or unknown. An opaque condition becomes a gap.
    pub fn evaluate_condition(&mut self, condition: &Term) -> EvalResult {
        let condition_value = self.required(condition, &Type::Bool)?;
        Ok(if matches!(condition_value.bare(), Value::Opaque(_)) {
            inspection::undecidable(condition.span)
        } else {
            condition_value
        })
    }

    pub(super) fn conditional(
        &mut self,
        [condition, then, otherwise]: &[Term; 3],
        span: Span,
    ) -> EvalResult {
        let condition_value = self.evaluate_condition(condition)?;
        let result = match condition_value.as_bool() {
            Some(true) => self.with_known_condition(then, otherwise, span)?,
            Some(false) => self.with_known_condition(otherwise, then, span)?,
            None => self.with_unknown_condition(then, otherwise, span)?,
        };
        Ok(result.with_marks_of(&condition_value))
    }

    /// The result when the condition is known. The other arm is still evaluated for its type and
    /// sensitivity, and its errors are normally dropped.
    fn with_known_condition(&mut self, taken: &Term, other: &Term, span: Span) -> EvalResult {
        let value = self.value(taken)?;
        let (earlier_may_fail, is_taken_first) = (self.may_fail_later, taken.span < other.span);
        let other = droppable(self.value(other))?;
        self.may_fail_later = earlier_may_fail;
        let other = match other {
            Ok(other) => other,
            Err(error)
                if self.fails_on_untaken_arm() && !(is_taken_first && value.is_unknown()) =>
            {
                return Err(error);
            }
            Err(_) => return Ok(value),
        };
        if value.is_unknown() != other.is_unknown() && self.has(Quirk::ConditionalRejectsUnknownArm)
        {
            return Err(Error::invalid(
                span,
                "one result of the conditional is known and the other is not",
            ));
        }
        if other.is_unknown() && self.has(Quirk::UnknownHaltsString) {
            return Ok(Value::unknown(Type::Any).with_marks_of(&other));
        }
        let inherits_sensitivity =
            other.is_sensitive() && self.host.semantics.spreads_sensitivity();
        let value = if inherits_sensitivity { value.sensitive() } else { value };
        let value_type = value.ty();
        match self.common_type(&value, &other, span)? {
            common if common == value_type => Ok(value),
            common => match value.convert(&common, self.host.semantics.quirks) {
                Ok(converted) => self.charge_for_deep_build(converted, span),
                Err(_) if inspection::types_agree(&value, &other, &self.host) => Ok(value),
                Err(why) => Err(Error::invalid(
                    span,
                    format!("the results of a conditional have different types: {why}"),
                )),
            },
        }
    }

    /// Whether an error in the arm that is not taken fails the conditional. Newer code relies on
    /// such errors being dropped, so the quirk applies only to code in 0.11's syntax.
    fn fails_on_untaken_arm(&self) -> bool {
        self.host.environment.is_some_and(|it| it.is_old_syntax) && self.has(Quirk::UntakenArmFails)
    }

    /// The result when the condition is unknown. It is an unknown that keeps whatever is true of both
    /// arms. For example, `unknown ? 1 : 3` is a number from 1 to 3 that is not null.
    fn with_unknown_condition(&mut self, then: &Term, otherwise: &Term, span: Span) -> EvalResult {
        let mut arm = |term| {
            Ok::<_, Error>(
                droppable(self.value(term))?.unwrap_or_else(|_| Value::unknown(Type::Any)),
            )
        };
        let arms = [arm(then)?, arm(otherwise)?];
        let marked = arms.iter().map(Value::contents).filter(|it| it.marked);
        self.spend(marked.map(|it| it.parts()).sum(), span)?;
        let ty = self.common_type(&arms[0], &arms[1], span)?;
        let quirks = self.host.semantics.quirks;
        let result = match arms.iter().all(Value::is_null) && !self.has(Quirk::NoRefinements) {
            true => Value::Null(ty),
            false => Value::refined(ty, shared_refinement(&arms), quirks),
        };
        self.charge_for_shallow_build(
            result.with_deep_marks_of(&arms[0]).with_deep_marks_of(&arms[1]),
            span,
        )
    }

    fn common_type(&self, a: &Value, b: &Value, span: Span) -> Result<Type, Error> {
        let types = [a.ty(), b.ty()];
        if (types[0] == Type::Any && !a.is_null()) || (types[1] == Type::Any && !b.is_null()) {
            return Ok(Type::Any);
        }
        types.iter().try_for_each(|ty| self.spend_on_type(ty, span))?;
        let common = unify(&types).or_else(|| collection_of_any(&types));
        common
            .or_else(|| inspection::types_agree(a, b, &self.host).then_some(Type::Any))
            .ok_or_else(|| {
                Error::invalid(
                    span,
                    format!(
                        "the results of a conditional have different types: {} and {}",
                        a.kind_name(),
                        b.kind_name()
                    ),
                )
            })
    }
}

/// The fallback type for two collections that do not unify and that contain something with no type,
/// such as a bare `null`. It is `map(any)` or `list(any)`.
fn collection_of_any(types: &[Type; 2]) -> Option<Type> {
    types.iter().flat_map(Type::parts).find(|part| **part == Type::Any)?;
    match types {
        [Type::Object(_) | Type::Map(_), Type::Object(_) | Type::Map(_)] => {
            Some(Type::map(Type::Any))
        }
        [Type::Tuple(_) | Type::List(_), Type::Tuple(_) | Type::List(_)] => {
            Some(Type::list(Type::Any))
        }
        _ => None,
    }
}

/// The refinement that is true of the result whichever arm is taken.
fn shared_refinement(arms: &[Value; 2]) -> Refinement {
    let is_not_null =
        |arm: &Value| arm.as_unknown().map_or(!arm.is_null(), |it| it.refinement.not_null);
    let mut refinement =
        Refinement { not_null: arms.iter().all(is_not_null), ..Refinement::default() };
    let ty = arms[0].ty();
    if ty == arms[1].ty() && (ty == Type::Number || ty.element().is_some()) {
        let [(least, most), (other_least, other_most)] =
            arms.each_ref().map(number_or_length_bounds);
        refinement.least = least.zip(other_least).map(|(a, b)| a.min(b));
        refinement.most = most.zip(other_most).map(|(a, b)| a.max(b));
    }
    refinement
}

/// The bounds of a number, or of a collection's length.
fn number_or_length_bounds(arm: &Value) -> (Option<Number>, Option<Number>) {
    let length = Some(Number::from(arm.children().len()));
    match arm.bare() {
        Value::Seq(seq) if !seq.is_length_known() => (Some(1usize.into()), length),
        Value::Seq(_) | Value::Map(_) => (length.clone(), length),
        _ => (bounds(arm).0.cloned(), bounds(arm).1.cloned()),
    }
}
