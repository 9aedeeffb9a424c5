//! Terraform's numbers: binary floats with 512 bits of mantissa. Small whole numbers, which are
//! nearly all that real code has, stay machine integers.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::sync::Arc;

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::limits::{self, Limit};

type Float = FBig<HalfEven, 2>;

const PRECISION: usize = 512;
/// Enough decimal digits to tell any two such floats apart.
const MAX_DIGITS: usize = 156;

/// A finite Terraform number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(Repr);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Repr {
    Small(i64),
    /// Finite, and never a value that `Small` can hold.
    Large(Arc<Float>),
}

/// Why parsing or arithmetic failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NumberError {
    /// The text is not a number.
    #[error("not a number")]
    Malformed,
    /// The divisor is zero.
    #[error("division by zero")]
    DivisionByZero,
    /// The number has too many digits to work with.
    #[error(transparent)]
    TooLarge(#[from] Limit),
}

impl Number {
    /// The number 0.
    pub const ZERO: Number = Number(Repr::Small(0));

    /// The number as an `i64`, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        if let Repr::Small(whole) = self.0 { Some(whole) } else { None }
    }

    /// The number as a `usize`, if it is whole, not negative and fits in an `i64`.
    pub fn to_usize(&self) -> Option<usize> {
        self.to_i64()?.try_into().ok()
    }

    /// The nearest `f64`, which may be infinite.
    pub fn to_f64(&self) -> f64 {
        self.float().to_f64().value()
    }

    /// The number with the same decimal digits as `float`, or `None` if `float` is not finite.
    pub fn from_f64(float: f64) -> Option<Number> {
        format!("{float:e}").parse().ok()
    }

    /// The whole part, rounded towards zero.
    pub fn to_integer(&self) -> IBig {
        self.float().trunc().to_int().value()
    }

    /// Converts a big integer, rounding it to 512 bits.
    pub fn from_integer(whole: IBig) -> Result<Number, NumberError> {
        Number::checked(rounded(Float::from(whole)))
    }

    /// The number's contribution to `Contents::parts`, which measures the work of visiting a value. A
    /// fraction or a long number counts for more than a small integer, since it is far slower to print.
    #[inline]
    pub(crate) fn parts(&self) -> usize {
        match &self.0 {
            Repr::Small(_) => 1,
            Repr::Large(float) => 16 + float.repr().exponent().unsigned_abs() / 8,
        }
    }

    /// Whether the number is an integer.
    pub fn is_whole(&self) -> bool {
        match &self.0 {
            Repr::Small(_) => true,
            Repr::Large(float) => float.repr().exponent() >= 0,
        }
    }

    /// Rounds down to an integer.
    pub fn floor(&self) -> Number {
        self.round_with(Float::floor)
    }

    /// Rounds up to an integer.
    pub fn ceil(&self) -> Number {
        self.round_with(Float::ceil)
    }

    /// Rounds towards zero.
    pub fn trunc(&self) -> Number {
        self.round_with(Float::trunc)
    }

    /// `-self`.
    pub fn negated(&self) -> Number {
        match self.to_i64().and_then(i64::checked_neg) {
            Some(whole) => whole.into(),
            None => Number::from_float(-self.float()),
        }
    }

    /// `self + other`.
    pub fn plus(&self, other: &Number) -> Result<Number, NumberError> {
        self.combine(other, i64::checked_add, |a, b| {
            with_unlimited_precision(a) + with_unlimited_precision(b)
        })
    }

    /// `self - other`.
    pub fn minus(&self, other: &Number) -> Result<Number, NumberError> {
        self.combine(other, i64::checked_sub, |a, b| {
            with_unlimited_precision(a) - with_unlimited_precision(b)
        })
    }

    /// `self * other`.
    pub fn times(&self, other: &Number) -> Result<Number, NumberError> {
        self.combine(other, i64::checked_mul, |a, b| a * b)
    }

    /// `self / other`.
    pub fn divided_by(&self, other: &Number) -> Result<Number, NumberError> {
        if *other == Number::ZERO {
            return Err(NumberError::DivisionByZero);
        }
        let exactly = |a: i64, b: i64| (a.checked_rem(b)? == 0).then(|| a / b);
        self.combine(other, exactly, |a, b| quotient(&a, &b))
    }

    /// `self % other`, which has the sign of `self`. Terraform defines `x % 0` as `x`.
    pub fn modulo(&self, other: &Number) -> Result<Number, NumberError> {
        if *other == Number::ZERO {
            return Ok(self.clone());
        }
        self.combine(other, i64::checked_rem, |a, b| {
            let multiple = rounded(rounded(quotient(&a, &b).trunc()) * b);
            with_unlimited_precision(a) - with_unlimited_precision(multiple)
        })
    }

    /// The fewest decimal digits that read back as this number's magnitude, and the position of
    /// the point: 12.5 is `("125", 2)` and 0.01 is `("1", -1)`.
    pub fn decimal_digits(&self) -> (String, isize) {
        let (mantissa, exponent) = self.float().into_repr().into_parts();
        let (mantissa, shift) = (mantissa.unsigned_abs(), exponent.unsigned_abs());
        // m / 2^k is exactly m * 5^k / 10^k.
        let (exact, scale) = match exponent {
            0.. => (mantissa << shift, 0),
            _ => (mantissa * UBig::from(5u8).pow(shift), exponent),
        };
        let length = exact.to_string().len();
        let magnitude = if *self < Number::ZERO { self.negated() } else { self.clone() };
        let round_to = |kept: usize| {
            let unit = UBig::from(10u8).pow(length - kept);
            ((&exact + (&unit >> 1)) / unit, scale + (length - kept) as isize)
        };
        let choices: Vec<usize> = (1..=length.min(MAX_DIGITS)).collect();
        let too_few = choices.partition_point(|&kept| {
            let (digits, scale) = round_to(kept);
            Number::from_float(scaled(digits.into(), scale)) != magnitude
        });
        let (digits, scale) = round_to((too_few + 1).min(length));
        let digits = digits.to_string();
        (digits.trim_end_matches('0').to_owned(), digits.len() as isize + scale)
    }

    /// Applies a binary operation: `small` if both numbers and the result fit in an `i64`, else `large`.
    fn combine(
        &self,
        other: &Number,
        small: impl Fn(i64, i64) -> Option<i64>,
        large: impl Fn(Float, Float) -> Float,
    ) -> Result<Number, NumberError> {
        match self.to_i64().zip(other.to_i64()).and_then(|(a, b)| small(a, b)) {
            Some(whole) => Ok(whole.into()),
            None => Number::checked(rounded(large(self.float(), other.float()))),
        }
    }

    fn round_with(&self, round: impl Fn(&Float) -> Float) -> Number {
        match &self.0 {
            Repr::Small(_) => self.clone(),
            Repr::Large(float) => Number::from_float(round(float)),
        }
    }

    fn float(&self) -> Float {
        match &self.0 {
            Repr::Small(whole) => rounded(Float::from(*whole)),
            Repr::Large(float) => Float::clone(float),
        }
    }

    fn checked(float: Float) -> Result<Number, NumberError> {
        let bits = float.repr().exponent().unsigned_abs().saturating_sub(PRECISION);
        limits::NUMBER_DIGITS.check(bits * 3 / 10)?;
        Ok(Number::from_float(float))
    }

    fn from_float(float: Float) -> Number {
        let (mantissa, exponent) = (float.repr().significand(), float.repr().exponent());
        if mantissa.is_zero() {
            return Number::ZERO;
        }
        let fits = (0..64).contains(&exponent) && mantissa.bit_len() <= 64;
        match fits.then(|| i64::try_from(mantissa << exponent as usize)) {
            Some(Ok(whole)) => whole.into(),
            _ => Number(Repr::Large(Arc::new(rounded(float)))),
        }
    }
}

fn rounded(float: Float) -> Float {
    float.with_precision(PRECISION).value()
}

/// `digits` times ten to the power `scale`, rounded once.
fn scaled(digits: IBig, scale: isize) -> Float {
    let power = IBig::from(10).pow(scale.unsigned_abs());
    if scale >= 0 {
        return rounded(Float::from(digits * power));
    }
    ratio(digits, &power, 0)
}

/// Lifts the limit on precision, so that a sum is exact. `dashu`'s limited sums and quotients may
/// keep one bit too many, and rounding that off afterwards would round twice.
fn with_unlimited_precision(float: Float) -> Float {
    float.with_precision(0).value()
}

fn quotient(a: &Float, b: &Float) -> Float {
    let (a, b) = (a.repr(), b.repr());
    ratio(a.significand().clone(), b.significand(), a.exponent() - b.exponent())
}

/// `numerator / denominator` times two to the power `exponent`, rounded once.
fn ratio(numerator: IBig, denominator: &IBig, exponent: isize) -> Float {
    // The quotient is computed with more bits than are kept. One more bit is appended, which is 1 if
    // the division left a remainder, so that rounding does not mistake the result for an exact tie.
    let spare = PRECISION + 2 + denominator.bit_len();
    let shifted = numerator << spare;
    let sign = shifted.signum() * denominator.signum();
    let sticky = if (&shifted % denominator).is_zero() { IBig::ZERO } else { sign };
    rounded(Float::from_parts(
        ((shifted / denominator) << 1) + sticky,
        exponent - spare as isize - 1,
    ))
}

impl FromStr for Number {
    type Err = NumberError;

    fn from_str(text: &str) -> Result<Number, NumberError> {
        if let Ok(whole) = text.parse::<i64>() {
            return Ok(whole.into());
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = format!("{whole}{fraction}");
        let exponent_digits = exponent.strip_prefix(['-', '+']).unwrap_or(exponent);
        let is_decimal = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        if !is_decimal(&digits) || !is_decimal(exponent_digits) {
            return Err(NumberError::Malformed);
        }
        let exponent: i32 = exponent.parse().map_err(|_| limits::NUMBER_DIGITS)?;
        limits::NUMBER_DIGITS.check(digits.len() + exponent.unsigned_abs() as usize)?;
        let digits: IBig = digits.parse().map_err(|_| NumberError::Malformed)?;
        let digits = if mantissa.starts_with('-') { -digits } else { digits };
        Number::checked(scaled(digits, exponent as isize - fraction.len() as isize))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Repr::Small(whole) = self.0 {
            return write!(f, "{whole}");
        }
        let sign = if *self < Number::ZERO { "-" } else { "" };
        let (digits, point) = self.decimal_digits();
        match usize::try_from(point) {
            Ok(0) | Err(_) => write!(f, "{sign}0.{}{digits}", "0".repeat(point.unsigned_abs())),
            Ok(point) if point >= digits.len() => write!(f, "{sign}{digits:0<point$}"),
            Ok(point) => write!(f, "{sign}{}.{}", &digits[..point], &digits[point..]),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        match (&self.0, &other.0) {
            (Repr::Small(a), Repr::Small(b)) => a.cmp(b),
            _ => self.float().cmp(&other.float()),
        }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Number {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Small(whole) => whole.hash(state),
            Repr::Large(float) => (float.repr().significand(), float.repr().exponent()).hash(state),
        }
    }
}

impl From<i64> for Number {
    fn from(whole: i64) -> Number {
        Number(Repr::Small(whole))
    }
}

impl From<usize> for Number {
    fn from(whole: usize) -> Number {
        i64::try_from(whole).map_or_else(|_| Number::from_float(whole.into()), Number::from)
    }
}

impl From<NumberError> for super::message::Message {
    fn from(error: NumberError) -> super::message::Message {
        error.to_string().into()
    }
}
#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Number {
        text.parse().unwrap()
    }

    #[test]
    fn prints_the_shortest_form_without_an_exponent() {
        for (written, printed) in [
            ("1.50", "1.5"),
            ("-0.001", "-0.001"),
            ("1e3", "1000"),
            ("-0.0", "0"),
            ("1e21", "1000000000000000000000"),
            ("12345678901234567890123", "12345678901234567890123"),
            ("9.99e-1", "0.999"),
        ] {
            assert_eq!(number(written).to_string(), printed);
        }
    }

    #[test]
    fn arithmetic_has_512_bits() {
        assert_eq!(number("0.1").plus(&number("0.2")).unwrap().to_string(), "0.3");
        assert!(number("1").divided_by(&number("3")).unwrap().to_string().len() > 150);
        assert_eq!(number("-7").modulo(&number("3")), Ok(number("-1")));
        assert_eq!(number("7.5").modulo(&number("2")), Ok(number("1.5")));
        assert_eq!(number("2.5").times(&number("2")), Ok(number("5")));
        assert_eq!(number("-2.5").floor(), number("-3"));
        let past_i64 = Number::from(i64::MAX).plus(&number("1")).unwrap();
        assert_eq!(past_i64.to_string(), "9223372036854775808");
    }

    #[test]
    fn refuses_what_is_not_a_number_or_is_too_large() {
        for malformed in ["", ".", "1e", "0x10", "1_000", " 1", "--1"] {
            assert_eq!(malformed.parse::<Number>(), Err(NumberError::Malformed), "{malformed}");
        }
        assert_eq!("1e999999999999".parse::<Number>(), Err(limits::NUMBER_DIGITS.into()));
    }
}
