//! Evaluates the arithmetic, comparison and logical operators.

use std::cmp::Ordering;

use super::error::droppable;
use super::{Error, EvalResult, Evaluator, Observer};
use crate::assumptions::inspection;
use crate::limits;
use crate::semantics::Quirk;
use crate::source::Span;
use crate::syntax::{BinaryOperator, UnaryOperator};
use crate::term::Term;
use crate::value::{Number, NumberError, Type, Value};

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &Term) -> EvalResult {
        let ty = if operator == UnaryOperator::Not { Type::Bool } else { Type::Number };
        let operand = self.required(operand, &ty)?;
        let result = match operand.bare() {
            Value::Bool(flag) => Value::Bool(!flag),
            Value::Number(number) => Value::Number(number.negated()),
            _ => self.unknown_or_opaque(ty, "negate", std::slice::from_ref(&operand)),
        };
        Ok(result.with_marks_of(&operand))
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        [left, right]: &[Term; 2],
        span: Span,
    ) -> EvalResult {
        use BinaryOperator::*;
        let arithmetic = match operator {
            And | Or => return self.logic(operator == Or, left, right),
            Equal | NotEqual => return self.equality(operator == Equal, left, right),
            Less => return self.comparison(left, right, Ordering::is_lt),
            LessOrEqual => return self.comparison(left, right, Ordering::is_le),
            Greater => return self.comparison(left, right, Ordering::is_gt),
            GreaterOrEqual => return self.comparison(left, right, Ordering::is_ge),
            Add => Number::plus,
            Subtract => Number::minus,
            Multiply => Number::times,
            Divide => Number::divided_by,
            Modulo => Number::modulo,
        };
        self.arithmetic(left, right, span, arithmetic)
    }

    pub(super) fn quoted_divide(&mut self, [left, right]: &[Term; 2], span: Span) -> EvalResult {
        let truncates = self.is_oldest_dialect();
        self.arithmetic(left, right, span, |a, b| {
            let quotient = a.divided_by(b)?;
            Ok(if truncates && a.is_whole() && b.is_whole() { quotient.trunc() } else { quotient })
        })
    }

    fn arithmetic(
        &mut self,
        left: &Term,
        right: &Term,
        span: Span,
        operation: impl Fn(&Number, &Number) -> Result<Number, NumberError>,
    ) -> EvalResult {
        let operands = [self.number(left)?, self.number(right)?];
        let result = match operands[0]
            .as_number()
            .zip(operands[1].as_number())
            .map(|(a, b)| operation(a, b))
        {
            Some(Ok(number)) => Value::Number(number),
            Some(Err(NumberError::TooLarge(limit))) => return Err(Error::too_large(span, limit)),
            Some(Err(NumberError::DivisionByZero))
                if operands[0].as_number() != Some(&Number::ZERO) =>
            {
                Value::unsupported(span, "a division by zero is infinite, which is not simulated")
            }
            Some(Err(why)) => return Err(Error::invalid(span, why)),
            None => self.unknown_or_opaque(Type::Number, "arithmetic", &operands),
        };
        self.spend(result.contents().parts() - 1, span)?;
        Ok(result.with_marks_of(&operands[0]).with_marks_of(&operands[1]))
    }

    /// The value of `term` as a number. The oldest dialect also converts true to 1 and false to 0.
    pub fn number(&mut self, term: &Term) -> EvalResult {
        let value = self.value(term)?;
        match value.as_bool() {
            Some(flag) if self.is_oldest_dialect() => Ok(usize::from(flag).into()),
            _ => self.require(value, &Type::Number, term.span),
        }
    }

    fn comparison(
        &mut self,
        left: &Term,
        right: &Term,
        accepts: fn(Ordering) -> bool,
    ) -> EvalResult {
        let operands = [self.number(left)?, self.number(right)?];
        let ((least, most), (other_least, other_most)) =
            (bounds(&operands[0]), bounds(&operands[1]));
        let lowest = least.zip(other_most).map_or(Ordering::Less, |(a, b)| a.cmp(b));
        let highest = most.zip(other_least).map_or(Ordering::Greater, |(a, b)| a.cmp(b));
        let are_numbers = operands.iter().all(|it| it.as_number().is_some());
        // With an unknown operand, Terraform knows the result only if the operands' ranges of possible
        // values do not overlap. For example, an unknown that is at least 2 is greater than 1.
        let result = match are_numbers || (lowest == highest && lowest.is_ne()) {
            true => Value::Bool(accepts(lowest)),
            false => match inspection::compare_with_zero(&operands, &self.host) {
                Some(order) => Value::Bool(accepts(order)),
                None => self.unknown_or_opaque(Type::Bool, "compare", &operands),
            },
        };
        Ok(result.with_marks_of(&operands[0]).with_marks_of(&operands[1]))
    }

    fn equality(&mut self, wants_equal: bool, left: &Term, right: &Term) -> EvalResult {
        let span = left.span.to(right.span);
        let (mut left, mut right) = (self.value(left)?, self.value(right)?);
        let sizes = [left.contents(), right.contents()];
        let marked_sizes = sizes.iter().filter(|it| it.marked).map(|it| it.parts());
        let parts = sizes[0].parts().min(sizes[1].parts()) + marked_sizes.sum::<usize>();
        self.spend(parts / limits::COMPARED_PER_STEP, span)?;
        let quirks = self.host.semantics.quirks;
        let is_primitive = |it: &Value| it.children().is_empty() && it.ty().is_primitive();
        if is_primitive(&left)
            && is_primitive(&right)
            && left.ty() != right.ty()
            && self.is_oldest_dialect()
        {
            right = right.convert(&left.ty(), quirks).unwrap_or(right);
            left = left.convert(&right.ty(), quirks).unwrap_or(left);
        }
        let result = match left.equals(&right) {
            Some(are_equal) => Value::Bool(are_equal == wants_equal),
            None => Value::unknown_result(Type::Bool, quirks),
        };
        Ok(result.with_deep_marks_of(&left).with_deep_marks_of(&right))
    }

    /// Evaluates `&&` or `||`. `decisive` is the value that decides the result alone: true for `||`.
    fn logic(&mut self, decisive: bool, left: &Term, right: &Term) -> EvalResult {
        let first = self.logic_operand(left)?;
        let earlier_may_fail = self.may_fail_later;
        let second = self.logic_operand(right)?;
        if let (Ok(Value::Bool(a)), Ok(Value::Bool(b))) = (&first, &second)
            && earlier_may_fail == self.may_fail_later
        {
            return Ok(if decisive { *a || *b } else { *a && *b }.into());
        }
        let short_circuits = !self.has(Quirk::NoShortCircuit);
        let short_circuit_result = |outcome: &EvalResult| {
            // `&&` treats null as false.
            let is_decisive =
                |it: &&Value| it.as_bool() == Some(decisive) || (it.is_null() && !decisive);
            let operand = outcome.as_ref().ok().filter(is_decisive).filter(|_| short_circuits)?;
            Some(Value::Bool(decisive).with_marks_of(operand))
        };
        if let Some(result) = short_circuit_result(&first) {
            self.may_fail_later = earlier_may_fail;
            return Ok(result);
        }
        if let Some(result) = short_circuit_result(&second) {
            return Ok(result);
        }
        let operands = match (first, second) {
            (Ok(first), Err(_)) if short_circuits && first.is_unknown() => [first.clone(), first],
            (first, second) => [
                self.require(first?, &Type::Bool, left.span)?,
                self.require(second?, &Type::Bool, right.span)?,
            ],
        };
        let flags = operands.each_ref().map(Value::as_bool);
        let result = match flags {
            _ if flags.contains(&Some(decisive)) && !operands.iter().any(Value::is_unknown) => {
                decisive.into()
            }
            [Some(_), Some(_)] => (!decisive).into(),
            _ => self.unknown_or_opaque(Type::Bool, "logic", &operands),
        };
        Ok(result.with_marks_of(&operands[0]).with_marks_of(&operands[1]))
    }

    /// Evaluates an operand of `&&` or `||`. The inner error can be dropped if the other operand
    /// decides the result. The outer error, such as a wrong type, cannot.
    fn logic_operand(&mut self, operand: &Term) -> Result<EvalResult, Error> {
        match droppable(self.value(operand))? {
            Ok(value) if !value.is_null() => self.require(value, &Type::Bool, operand.span).map(Ok),
            other => Ok(other),
        }
    }

    /// The result of an operation that cannot be computed. It is unknown if an operand is unknown.
    /// Otherwise it is opaque: Terraform would know it, but the simulator does not.
    fn unknown_or_opaque(&self, ty: Type, operation: &str, operands: &[Value]) -> Value {
        match operands.iter().any(Value::is_unknown) {
            true => Value::unknown_result(ty, self.host.semantics.quirks),
            false => Value::opaque(operation, operands),
        }
    }
}

/// The lower and upper bounds of a number that may be unknown.
pub(super) fn bounds(value: &Value) -> (Option<&Number>, Option<&Number>) {
    match value.bare() {
        Value::Number(number) => (Some(number), Some(number)),
        Value::Unknown(unknown) => {
            (unknown.refinement.least.as_ref(), unknown.refinement.most.as_ref())
        }
        _ => (None, None),
    }
}
