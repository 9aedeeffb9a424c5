//! `format` and `formatlist`.

use dashu_int::ops::UnsignedAbs;

use super::call::{Call, CallResult, deep_marks, invalid, is_opaque, is_untyped};
use super::decimal::Decimal;
use super::search::is_length_known;
use super::sequence::is_sequence;
use super::signature::MarkFlow::OuterAndSensitivity;
use super::signature::{ANYTHING, Function, STRING, STRINGS};
use super::text::{BoundedString, characters, collect_within_limit, eat, eat_any, eat_while};
use super::{FunctionError, json};
use crate::limits;
use crate::semantics::{Quirk, Quirks};
use crate::value::{Number, Refinement, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("format", &[STRING], STRING, format).variadic(ANYTHING),
    Function::new("formatlist", &[STRING], STRINGS, formatlist)
        .variadic(ANYTHING)
        .marks(OuterAndSensitivity),
];

fn format(call: &Call) -> CallResult {
    let (template, values) = (call.text(0), &call.arguments[1..]);
    if !values.iter().all(Value::is_wholly_known) {
        let prefix = template.split_once('%').map_or("", |(before, _)| before);
        return Ok(call.refined(Type::String, Refinement::starting_with(prefix)));
    }
    render(template, values, call.quirks)
}

fn formatlist(call: &Call) -> CallResult {
    let columns = &call.arguments[1..];
    let has_unknown_length = |column: &Value| match column.bare() {
        Value::Seq(seq) => !is_length_known(seq, call.quirks),
        _ if is_untyped(column) => !call.quirks.has(Quirk::FormatlistTrustsUntyped),
        Value::Unknown(unknown) => is_sequence(&unknown.ty),
        _ => false,
    };
    if columns.iter().any(has_unknown_length) {
        return call.unknown();
    }
    let mut lengths = columns.iter().filter_map(Value::as_seq).map(|seq| seq.items().len());
    let length = match lengths.next() {
        // No argument is known to be a list, but an opaque one might be, so the length is not known.
        None if columns.iter().any(is_opaque) => return call.opaque(),
        first => first.unwrap_or(1),
    };
    if lengths.any(|other| other != length) {
        return Err(invalid("the lists must have the same length"));
    }
    let steps_per_row = columns.len().max(call.text(0).matches('%').count());
    call.host.spend(length.saturating_mul(steps_per_row))?;
    let row = |at: usize| {
        let cell = |column: &Value| column.as_seq().map_or(column, |seq| &seq.items()[at]).clone();
        let cells: Vec<Value> = columns.iter().map(cell).collect();
        let text = if cells.iter().all(Value::is_wholly_known) {
            render(call.text(0), &cells, call.quirks)?.convert(&Type::String, call.quirks)?
        } else {
            Value::unknown_result(Type::String, call.quirks)
        };
        Ok::<_, FunctionError>(text.with_marks(deep_marks(&cells)))
    };
    Ok(Value::list(Type::String, collect_within_limit((0..length).map(row))?))
}

/// Formats `values` by `template`. The result is opaque if a verb needs a number or a bool and its
/// argument is made up.
fn render(template: &str, values: &[Value], quirks: Quirks) -> CallResult {
    let (mut rest, mut output) = (template, BoundedString::default());
    let (mut next, mut used) = (0, 0);
    while let Some((literal, after)) = rest.split_once('%') {
        output.push(literal)?;
        rest = after;
        if eat(&mut rest, '%') {
            output.push("%")?;
            continue;
        }
        let verb = FormatVerb::parse(&mut rest)?;
        let at = verb.position.unwrap_or(next);
        let value = values.get(at).ok_or_else(|| invalid("the format needs more arguments"))?;
        let value = value.convert(&verb.operand_type()?, quirks)?;
        if is_opaque(&value) && verb.letter != 'v' {
            return Ok(Value::opaque(template, values));
        }
        verb.write(&value, &mut output)?;
        next = at + 1;
        used = used.max(next);
    }
    if used < values.len() {
        return Err(invalid(format!("the format uses {used} of {} arguments", values.len())));
    }
    output.push(rest)?;
    Ok(output.into())
}

fn eat_count(rest: &mut &str) -> Result<usize, FunctionError> {
    let digits = eat_while(rest, |c| c.is_ascii_digit());
    let count = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(usize::MAX) };
    limits::STRING_BYTES.check(count)?;
    Ok(count)
}

/// A format verb with its options: what follows a `%`, as in `%-5.2f`.
struct FormatVerb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// The argument that `[n]` chooses, counted from zero.
    position: Option<usize>,
    letter: char,
}

impl<'a> FormatVerb<'a> {
    fn parse(rest: &mut &'a str) -> Result<FormatVerb<'a>, FunctionError> {
        let malformed = || invalid("a `%` in the format is not followed by a verb");
        let flags = eat_while(rest, |c| "0#-+ ".contains(c));
        let width = eat_count(rest)?;
        let precision = eat(rest, '.').then(|| eat_count(rest)).transpose()?;
        let mut position = None;
        if eat(rest, '[') {
            let at = eat_count(rest)?.checked_sub(1).filter(|_| eat(rest, ']'));
            position = Some(at.ok_or_else(malformed)?);
        }
        let letter = eat_any(rest).ok_or_else(malformed)?;
        Ok(FormatVerb { flags, width, precision, position, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn operand_type(&self) -> Result<Type, FunctionError> {
        match self.letter {
            'v' => Ok(Type::Any),
            't' => Ok(Type::Bool),
            's' | 'q' => Ok(Type::String),
            'b' | 'd' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'g' | 'G' => Ok(Type::Number),
            other => Err(invalid(format!("`%{other}` is not a format verb"))),
        }
    }

    fn write(&self, value: &Value, output: &mut BoundedString) -> Result<(), FunctionError> {
        match (self.letter, value.bare()) {
            ('v', Value::String(text)) if !self.has('#') => self.pad(text, output),
            ('v', Value::Opaque(opaque)) if !self.has('#') => self.pad(&opaque.to_text(), output),
            ('v', Value::Number(number)) if !self.has('#') => {
                let sign = if *number < Number::ZERO { "-" } else { "" };
                self.pad(&format!("{sign}{}", Decimal::shortest(number).general(None)), output)
            }
            ('v', _) => self.pad(json::encode(value)?.as_str(), output),
            ('s', Value::String(text)) => self.pad(self.shorten(text), output),
            ('q', Value::String(text)) => {
                self.pad(json::encode(&self.shorten(text).into())?.as_str(), output)
            }
            (_, Value::Bool(flag)) => Ok(output.push(&flag.to_string())?),
            ('b' | 'd' | 'o' | 'x' | 'X', Value::Number(number)) => self.integer(number, output),
            (_, Value::Number(number)) => self.float(number, output),
            (letter, _) => Err(invalid(format!("`%{letter}` cannot format null"))),
        }
    }

    fn shorten<'t>(&self, text: &'t str) -> &'t str {
        match self.precision {
            None | Some(0) => text,
            Some(kept) => &text[..characters(text).take(kept).map(str::len).sum()],
        }
    }

    fn pad(&self, text: &str, output: &mut BoundedString) -> Result<(), FunctionError> {
        let missing = self.width - characters(text).take(self.width).count();
        let (before, after) = if self.has('-') { (0, missing) } else { (missing, 0) };
        let filler = if self.has('0') { "0" } else { " " };
        output.repeat(filler, before)?;
        output.push(text)?;
        Ok(output.repeat(filler, after)?)
    }

    fn integer(&self, number: &Number, output: &mut BoundedString) -> Result<(), FunctionError> {
        if !number.is_whole() {
            return Err(invalid(format!("`%{}` needs a whole number", self.letter)));
        }
        if self.precision == Some(0) && *number == Number::ZERO {
            return Ok(());
        }
        let whole = number.to_integer().unsigned_abs();
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{whole:b}")),
            'o' => ("0", format!("{whole:o}")),
            'x' => ("0x", format!("{whole:x}")),
            'X' => ("0X", format!("{whole:X}")),
            _ => ("", whole.to_string()),
        };
        let lead = [self.sign(number), if self.has('#') { base } else { "" }].concat();
        let zeros = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len()));
        let fills_with_zeros = self.has('0') && !self.has('-') && self.precision.is_none();
        self.pad_number(&lead, &(zeros + &digits), fills_with_zeros, output)
    }

    fn float(&self, number: &Number, output: &mut BoundedString) -> Result<(), FunctionError> {
        let mut digits = match (self.letter, self.precision) {
            ('f', places) => Decimal::exact(number)?.fixed(places.unwrap_or(6)),
            ('e' | 'E', places) => Decimal::exact(number)?.scientific(places.unwrap_or(6)),
            (_, None) => Decimal::shortest(number).general(None),
            (_, precision) => Decimal::exact(number)?.general(precision),
        };
        if self.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        self.pad_number(self.sign(number), &digits, self.has('0'), output)
    }

    fn sign(&self, number: &Number) -> &'static str {
        match (*number < Number::ZERO, self.has('+'), self.has(' ')) {
            (true, _, _) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn pad_number(
        &self,
        lead: &str,
        digits: &str,
        fills_with_zeros: bool,
        output: &mut BoundedString,
    ) -> Result<(), FunctionError> {
        let missing = self.width.saturating_sub(lead.len() + digits.len());
        let (before, between, after) = match (fills_with_zeros, self.has('-')) {
            (true, _) => (0, missing, 0),
            (false, true) => (0, 0, missing),
            (false, false) => (missing, 0, 0),
        };
        output.repeat(" ", before)?;
        output.push(lead)?;
        output.repeat("0", between)?;
        output.push(digits)?;
        Ok(output.repeat(" ", after)?)
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{check, check_with};
    use crate::semantics::Quirk;

    #[test]
    fn strings_and_values() {
        check(&[
            (r#"format("%s-%v-%t 100%%", 1, "a", "true")"#, r#""1-a-true 100%""#),
            (
                r#"format("%5s|%-5s|%05s|%.2s|%.0s|%6t", "é", "b", "c", "déf", "g", true)"#,
                r#""    é|b    |0000c|dé|g|true""#,
            ),
            (
                r#"format("%q %#v %v %v %5v", "a<\"", "b", [1, { a = null }], null, true)"#,
                r#""\"a\\u003c\\\"\" \"b\" [1,{\"a\":null}] null  true""#,
            ),
            (r#"format("%[2]s %[1]s %s", "a", "b")"#, r#""b a b""#),
            (
                r#"format("%v %v %v %v %#v", 1000000, 123456, 0.00001, -1.5, 1000000)"#,
                r#""1e+06 123456 1e-05 -1.5 1000000""#,
            ),
        ]);
    }

    #[test]
    fn integers() {
        check(&[
            (
                r#"format("%d %+d % d %5d|%-5d|%05d|%-05d|%.3d|%.0d", 1, 2, 3, -4, 5, -6, 7, 8, 0)"#,
                r#""1 +2  3    -4|5    |-0006|7    |008|""#,
            ),
            (
                r#"format("%b %o %x %X %#b %#o %#x %#06X", 5, 8, -255, 255, 5, 8, 255, 255)"#,
                r#""101 10 -ff FF 0b101 010 0xff 0X00FF""#,
            ),
            (r#"format("%d", 1e30)"#, r#""1000000000000000000000000000000""#),
        ]);
    }

    #[test]
    fn floats() {
        check(&[
            (
                r#"format("%f %.0f %.0f %.0f %.1f %.2f", 1.5, 0.5, 1.5, 2.5, 0.25, 999.999)"#,
                r#""1.500000 0 2 2 0.2 1000.00""#,
            ),
            (
                r#"format("%.2f %.2f %.2f %.2f %.2f", 2.675, 1.005, 0.005, -0.0001, 0)"#,
                r#""2.67 1.00 0.00 -0.00 0.00""#,
            ),
            (
                r#"format("%+8.2f|%-8.2f|%08.2f|%-08.2f", 1, 2, -3, 4)"#,
                r#""   +1.00|2.00    |-0003.00|00004.00""#,
            ),
            (
                r#"format("%e %.2E %.0e %e", 1234.5, 0.00012, 95, 0)"#,
                r#""1.234500e+03 1.20E-04 1e+02 0.000000e+00""#,
            ),
            (
                r#"format("%g %g %G %.3g %.3g %.10g %g", 100000, 1e21, 1e-7, 1234, 0.5, 1e6, 0)"#,
                r#""100000 1e+21 1E-07 1.23e+03 0.5 1000000 0""#,
            ),
        ]);
    }

    #[test]
    fn mistakes() {
        check(&[
            (r#"format("%s")"#, "invalid"),
            (r#"format("a", 1)"#, "invalid"),
            (r#"format("%", 1)"#, "invalid"),
            (r#"format("%z", 1)"#, "invalid"),
            (r#"format("%[0]s", 1)"#, "invalid"),
            (r#"format("%s", null)"#, "invalid"),
            (r#"format("%s", [])"#, "invalid"),
            (r#"format("%d", 1.5)"#, "invalid"),
            (r#"format("%d", "a")"#, "invalid"),
            (r#"format("%d", made_up)"#, "opaque"),
            (r#"format("%99999999999s", "a")"#, "too large"),
            (r#"format("%.99999999999f", 1)"#, "too large"),
        ]);
    }

    #[test]
    fn formatlist_works_row_by_row() {
        check(&[
            (r#"formatlist("%s=%s", ["a", "b"], 1)"#, r#"tolist(["a=1", "b=1"])"#),
            (r#"formatlist("%s", "a")"#, r#"tolist(["a"])"#),
            (r#"formatlist("%s", [])"#, "tolist([])"),
            (r#"formatlist("%s%s", ["a"], ["b", "c"])"#, "invalid"),
            (
                r#"formatlist("x%s", [from(1, "a"), from(2, gap), "c"])"#,
                r#"tolist(["xa"@1, gap(?string!@2), "xc"])"#,
            ),
            (r#"formatlist("x%s", [sensitive("a")])"#, r#"sensitive(tolist([sensitive("xa")]))"#),
            (r#"formatlist("%s", opaque)"#, "opaque"),
        ]);
    }

    #[test]
    fn unknowns() {
        check(&[
            (r#"format("a-%s", id)"#, r#"?string! starting "a-""#),
            (r#"format("ab%s", id)"#, r#"?string! starting "a""#),
            (r#"format("%s-a", [id])"#, "?string!"),
            (r#"formatlist("a-%s", ["b", id])"#, r#"tolist(["a-b", ?string!])"#),
            (r#"formatlist("%s%s", ["a"], id)"#, "tolist([?string!])"),
            (r#"formatlist("%s", ids)"#, "?list(string)!"),
            (r#"formatlist("%s%s", ["a"], untyped)"#, "?list(string)!"),
        ]);
    }

    #[test]
    fn formatlist_trusted_an_untyped_unknown_in_old_releases() {
        check_with(
            Quirk::FormatlistTrustsUntyped,
            &[(r#"formatlist("%s%s", ["a", "b"], untyped)"#, "tolist([?string!, ?string!])")],
        );
    }
}
