//! Functions on numbers.

use dashu_int::IBig;

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::{ANY, Function, NUMBER, SEQUENCE};
use crate::limits;
use crate::value::{Number, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", &[NUMBER], NUMBER, abs),
    Function::new("ceil", &[NUMBER], NUMBER, |call| Ok(Value::Number(call.number(0).ceil()))),
    Function::new("floor", &[NUMBER], NUMBER, |call| Ok(Value::Number(call.number(0).floor()))),
    Function::new("log", &[NUMBER, NUMBER], NUMBER, |call| apply_as_f64(call, logarithm)),
    Function::new("max", &[NUMBER], NUMBER, |call| pick(call, Ord::max)).variadic(NUMBER),
    Function::new("min", &[NUMBER], NUMBER, |call| pick(call, Ord::min)).variadic(NUMBER),
    Function::new("parseint", &[ANY.parsed(), NUMBER], NUMBER, parseint),
    Function::new("pow", &[NUMBER, NUMBER], NUMBER, |call| apply_as_f64(call, power)),
    Function::new("signum", &[NUMBER], NUMBER, |call| Ok(call.whole(0)?.signum().into())),
    Function::new("sum", &[SEQUENCE.wholly_known().parsed()], NUMBER, sum),
];

fn abs(call: &Call) -> CallResult {
    let number = call.number(0);
    Ok(Value::Number(number.negated().max(number.clone())))
}

fn pick<'a>(call: &'a Call, choose: fn(&'a Number, &'a Number) -> &'a Number) -> CallResult {
    let numbers = call.arguments.iter().filter_map(Value::as_number);
    Ok(Value::Number(numbers.fold(call.number(0), choose).clone()))
}

/// Applies `operation` to 64-bit floats, as Terraform does here instead of using its usual 512 bits.
fn apply_as_f64(call: &Call, operation: fn(f64, f64) -> f64) -> CallResult {
    let (a, b) = (call.number(0).to_f64(), call.number(1).to_f64());
    if !a.is_finite() || !b.is_finite() {
        return Err(invalid("an argument is too large for a 64-bit float"));
    }
    let result = operation(a, b);
    if result.is_nan() {
        return Err(invalid("the result is not a number"));
    }
    let infinite = || FunctionError::Unsupported("cannot represent an infinite number".into());
    Number::from_f64(result).map(Value::Number).ok_or_else(infinite)
}

/// `libm` gives the same digits on every platform, which the standard library does not promise.
fn logarithm(number: f64, base: f64) -> f64 {
    libm::log(number) / libm::log(base)
}

/// Computes `pow`. Like Go, it uses repeated squaring for a whole exponent, since the result can differ
/// from `libm`'s in the last digit.
fn power(base: f64, exponent: f64) -> f64 {
    let closest = libm::pow(base, exponent);
    if exponent.fract() != 0.0 || exponent.abs() > 1024.0 {
        return closest;
    }
    let (mut product, mut square, mut bits) = (1.0, base, exponent.abs() as u32);
    while bits > 0 {
        product *= if bits & 1 == 1 { square } else { 1.0 };
        square *= square;
        bits >>= 1;
    }
    let product = if exponent < 0.0 { 1.0 / product } else { product };
    if product.is_normal() { product } else { closest }
}

fn parseint(call: &Call) -> CallResult {
    let text = call[0].as_str().ok_or_else(|| invalid("argument 1 must be a string"))?;
    let base = call.whole(1)?;
    if !(2..=62).contains(&base) {
        return Err(invalid("the base must be from 2 to 62"));
    }
    let malformed = || {
        invalid(crate::message!(
            "cannot parse ",
            &call[0],
            format!(" as an integer in base {base}")
        ))
    };
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    // Above base 36, capital letters are separate digits from small ones.
    let value_of = |digit: char| {
        let extra = if base > 36 && digit.is_ascii_uppercase() { 26 } else { 0 };
        digit.to_digit(36).map(|value| i64::from(value) + extra).filter(|value| *value < base)
    };
    if digits.is_empty() || !digits.chars().all(|digit| value_of(digit).is_some()) {
        return Err(malformed());
    }
    limits::NUMBER_DIGITS.check(digits.len())?;
    let whole = digits.chars().filter_map(value_of).fold(IBig::ZERO, |sum, next| sum * base + next);
    Ok(Value::Number(Number::from_integer(if text.starts_with('-') { -whole } else { whole })?))
}

fn sum(call: &Call) -> CallResult {
    if call.items(0).is_empty() {
        return Err(invalid("cannot sum an empty list"));
    }
    let mut total = Number::ZERO;
    for item in call.items(0) {
        let item = item.convert(&Type::Number, call.quirks)?;
        total = total.plus(item.as_number().ok_or_else(|| invalid("an element is null"))?)?;
    }
    Ok(Value::Number(total))
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn numbers_are_computed() {
        check(&[
            ("abs(-1.5)", "1.5"),
            ("ceil(-1.5)", "-1"),
            ("floor(-1.5)", "-2"),
            (r#"max(1, "3", 2)"#, "3"),
            ("min(1, -0.5)", "-0.5"),
            ("max()", "invalid"),
            ("signum(-7)", "-1"),
            ("signum(0.5)", "invalid"),
            ("log(8, 2)", "3"),
            ("log(243, 3)", "5"),
            ("log(1000, 10)", "2.9999999999999996"),
            ("log(-1, 2)", "invalid"),
            ("pow(2, 10)", "1024"),
            ("pow(1.1, 10)", "2.593742460100002"),
            ("pow(10, -2)", "0.01"),
            ("pow(9, 0.5)", "3"),
            ("pow(10, 400)", "unsupported"),
            (r#"sum([1, "2", 0.5])"#, "3.5"),
            ("sum([])", "invalid"),
            ("sum([null])", "invalid"),
            ("max(1, length(ids))", "?number!"),
            ("sum([1, untyped])", "?number!"),
            ("sum([1, made_up])", "opaque"),
            ("sum([from(1, 1), from(2, 2)])", "3@1@2"),
        ]);
    }

    #[test]
    fn integers_are_parsed_in_any_base() {
        check(&[
            (r#"parseint("-fF", 16)"#, "-255"),
            (r#"parseint("aA", 62)"#, "656"),
            (r#"parseint("ffffffffffffffffff", 16)"#, "4722366482869645213695"),
            (r#"parseint("2", 2)"#, "invalid"),
            (r#"parseint("", 10)"#, "invalid"),
            ("parseint(1, 10)", "invalid"),
            (r#"parseint("1", 63)"#, "invalid"),
            ("parseint(made_up, 10)", "opaque"),
            (r#"parseint(format("%020000d", 1), 10)"#, "too large"),
        ]);
    }
}
