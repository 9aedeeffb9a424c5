//! Formats the magnitude of a number as Go's `%e`, `%f` and `%g` do.

use dashu_int::IBig;
use dashu_int::ops::UnsignedAbs;

use crate::value::{Number, NumberError};

/// A non-negative number as decimal digits and the position of the point.
pub(super) struct Decimal {
    /// ASCII digits, with no leading or trailing zeros. Empty for zero.
    digits: Vec<u8>,
    /// How many digits come before the point. It is negative for a number such as 0.01.
    point: isize,
}

impl Decimal {
    /// The fewest digits that distinguish `number` from every other number.
    pub fn shortest(number: &Number) -> Decimal {
        let (digits, point) = number.decimal_digits();
        Decimal::new(digits.into_bytes(), point)
    }

    /// The exact decimal expansion of the binary float. Rounding needs this, because 2.675 is stored as
    /// slightly more or less than 2.675, which decides whether it rounds up or down.
    pub fn exact(number: &Number) -> Result<Decimal, NumberError> {
        let leading_zeros = number.decimal_digits().1.min(0).unsigned_abs();
        let shift = if number.is_whole() { 0 } else { 520 + 4 * leading_zeros };
        // The shift covers the 512 bits of the mantissa with a margin, and four bits for each leading
        // zero, so multiplying by 2^shift exactly gives a whole number. Multiplying that by 5^shift
        // gives the digits of the number times 10^shift.
        let whole = number.times(&Number::from_integer(IBig::ONE << shift)?)?.to_integer();
        let digits = (whole * IBig::from(5).pow(shift)).unsigned_abs().to_string();
        let point = digits.len() as isize - shift as isize;
        Ok(Decimal::new(digits.into_bytes(), point))
    }

    fn new(mut digits: Vec<u8>, point: isize) -> Decimal {
        digits.truncate(digits.iter().rposition(|digit| *digit != b'0').map_or(0, |at| at + 1));
        Decimal { point: if digits.is_empty() { 1 } else { point }, digits }
    }

    /// Keeps `kept` digits, and rounds a half to even.
    fn rounded(mut self, kept: isize) -> Decimal {
        let Ok(kept) = usize::try_from(kept) else { return Decimal::new(Vec::new(), 0) };
        if kept >= self.digits.len() {
            return self;
        }
        let dropped = self.digits.split_off(kept);
        let is_odd = self.digits.last().is_some_and(|digit| digit % 2 == 1);
        if dropped[..] > b"5"[..] || dropped == b"5" && is_odd {
            while self.digits.pop_if(|digit| *digit == b'9').is_some() {}
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => return Decimal::new(vec![b'1'], self.point + 1),
            }
        }
        Decimal::new(self.digits, self.point)
    }

    fn digits_at(&self, positions: std::ops::Range<isize>) -> String {
        let digit = |at| usize::try_from(at).ok().and_then(|at| self.digits.get(at)).copied();
        positions.map(|at| char::from(digit(at).unwrap_or(b'0'))).collect()
    }

    /// Formats as `%f` does, with `places` digits after the point.
    pub fn fixed(self, places: usize) -> String {
        let kept = self.point + places as isize;
        let rounded = self.rounded(kept);
        let point = rounded.point;
        let whole = if point > 0 { rounded.digits_at(0..point) } else { "0".into() };
        with_fraction(whole, &rounded.digits_at(point..point + places as isize))
    }

    /// Formats as `%e` does, with `places` digits after the point.
    pub fn scientific(self, places: usize) -> String {
        let rounded = self.rounded(places as isize + 1);
        let mantissa =
            with_fraction(rounded.digits_at(0..1), &rounded.digits_at(1..places as isize + 1));
        format!("{mantissa}e{:+03}", rounded.point - 1)
    }

    /// Formats as `%g` does: scientific for a large or small exponent, and never with trailing zeros.
    pub fn general(self, precision: Option<usize>) -> String {
        let precision = precision.map(|digits| digits.max(1) as isize);
        let rounded = self.rounded(precision.unwrap_or(isize::MAX));
        let (count, point) = (rounded.digits.len(), rounded.point);
        if (-4..precision.unwrap_or(6)).contains(&(point - 1)) {
            rounded.fixed((count as isize - point).max(0) as usize)
        } else {
            rounded.scientific(count.saturating_sub(1))
        }
    }
}

fn with_fraction(whole: String, fraction: &str) -> String {
    if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") }
}
