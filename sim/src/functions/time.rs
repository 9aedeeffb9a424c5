//! Functions on dates and times. The "current" time is simulated: it depends only on how many applies
//! came before.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::DateTime;
use regex::{Captures, Regex};

use super::FunctionError;
use super::call::{Call, CallResult, invalid};
use super::signature::{Function, NUMBER, Parameter, STRING};
use super::text::{BoundedString, eat, eat_any, eat_while};

const TIME: Parameter = STRING.parsed();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("formatdate", &[STRING.parsed(), TIME], STRING, formatdate),
    Function::new("plantimestamp", &[], STRING, now).volatile(),
    Function::new("timeadd", &[TIME, TIME], STRING, timeadd).nullable(),
    Function::new("timecmp", &[TIME, TIME], NUMBER, timecmp),
    Function::new("timestamp", &[], STRING, |call| {
        if call.host.moment().is_plan { call.unknown() } else { now(call) }
    })
    .volatile(),
];

/// A local date and time, with its offset from UTC.
pub(super) struct Time {
    local: DateTime,
    offset_minutes: i64,
}

impl Time {
    /// Builds a time from the regex groups 1 to 8: year, month, day, hour, minute, second, fraction and
    /// offset. All but the date may be missing.
    pub fn from_groups(groups: &Captures) -> Option<Time> {
        let text = |group| groups.get(group).map_or("0", |found| found.as_str());
        let field = |group| text(group).parse::<i8>().ok();
        let nanoseconds = format!("{:0<9.9}", text(7)).parse().ok()?;
        let date = jiff::civil::Date::new(text(1).parse().ok()?, field(2)?, field(3)?).ok()?;
        let time = jiff::civil::Time::new(field(4)?, field(5)?, field(6)?, nanoseconds).ok()?;
        let (hours, minutes) = text(8).split_once(':').unwrap_or(("0", "0"));
        let (hours, minutes) = (hours.parse::<i64>().ok()?.abs(), minutes.parse::<i64>().ok()?);
        let sign = if text(8).starts_with('-') { -1 } else { 1 };
        let offset_minutes = sign * (hours * 60 + minutes);
        (hours < 24 && minutes < 60)
            .then_some(Time { local: date.to_datetime(time), offset_minutes })
    }

    fn argument(call: &Call, at: usize) -> Result<Time, FunctionError> {
        static RFC_3339: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let shape =
                r"^(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(Z|[-+]\d\d:\d\d)$";
            Regex::new(&format!("(?-u){shape}")).ok()
        });
        let groups = RFC_3339.as_ref().and_then(|shape| shape.captures(call.text(at)));
        let problem = || invalid(crate::message!(&call[at], " is not an RFC 3339 timestamp"));
        groups.as_ref().and_then(Time::from_groups).ok_or_else(problem)
    }

    fn plus(&self, duration: SignedDuration) -> Result<Time, FunctionError> {
        let local = self.local.checked_add(duration).ok().filter(|local| local.year() >= 0);
        let problem = || FunctionError::Unsupported("the year is not between 0 and 9999".into());
        Ok(Time { local: local.ok_or_else(problem)?, ..*self })
    }

    pub fn to_rfc_3339(&self) -> CallResult {
        self.format("YYYY-MM-DD'T'hh:mm:ssZ")
    }

    fn format(&self, mut rest: &str) -> CallResult {
        let mut output = BoundedString::default();
        while let Some(next) = eat_any(&mut rest) {
            match next {
                '\'' if eat(&mut rest, '\'') => output.push("'")?,
                '\'' => loop {
                    output.push(eat_while(&mut rest, |c| c != '\''))?;
                    if !eat(&mut rest, '\'') {
                        return Err(invalid("a `'` in the date format is not closed"));
                    }
                    if !eat(&mut rest, '\'') {
                        break;
                    }
                    output.push("'")?;
                },
                letter if letter.is_ascii_alphabetic() => {
                    let count = 1 + eat_while(&mut rest, |c| c == letter).len();
                    let verb = || letter.to_string().repeat(count);
                    let problem = || invalid(format!("`{}` is not a date format verb", verb()));
                    output.push(&self.field(letter, count).ok_or_else(problem)?)?;
                }
                other => output.push_char(other)?,
            }
        }
        Ok(output.into())
    }

    fn field(&self, letter: char, count: usize) -> Option<String> {
        let local = self.local;
        let padded = |number: i8| format!("{number:0count$}");
        let named = |directive: &str| local.strftime(directive).to_string();
        let offset = |separator: &str| {
            let sign = if self.offset_minutes < 0 { '-' } else { '+' };
            let minutes = self.offset_minutes.abs();
            format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
        };
        Some(match (letter, count) {
            ('Y', 2) => format!("{:02}", local.year() % 100),
            ('Y', 4) => format!("{:04}", local.year()),
            ('M', 1 | 2) => padded(local.month()),
            ('M', 3) => named("%b"),
            ('M', 4) => named("%B"),
            ('D', 1 | 2) => padded(local.day()),
            ('E', 3) => named("%a"),
            ('E', 4) => named("%A"),
            ('h', 1 | 2) => padded(local.hour()),
            ('H', 1 | 2) => padded((local.hour() + 11) % 12 + 1),
            ('A', 2) => named("%p"),
            ('a', 2) => named("%P"),
            ('m', 1 | 2) => padded(local.minute()),
            ('s', 1 | 2) => padded(local.second()),
            ('Z', 1) if self.offset_minutes == 0 => "Z".into(),
            ('Z', 3) if self.offset_minutes == 0 => "UTC".into(),
            ('Z', 1 | 5) => offset(":"),
            ('Z', 3 | 4) => offset(""),
            _ => return None,
        })
    }
}

fn now(call: &Call) -> CallResult {
    const FIRST: DateTime = DateTime::constant(2030, 1, 1, 0, 0, 0, 0);
    // The clock advances by 400 days, an hour, a minute and a second with each apply. That changes
    // every field of the date and time, and the day of the week too.
    const STEP_SECONDS: i64 = ((400 * 24 + 1) * 60 + 1) * 60 + 1;
    const RUNS_BEFORE_YEAR_9999: u32 = 7000;
    let steps = i64::from(call.host.moment().run % RUNS_BEFORE_YEAR_9999);
    let first = Time { local: FIRST, offset_minutes: 0 };
    first.plus(SignedDuration::from_secs(steps * STEP_SECONDS))?.to_rfc_3339()
}

fn formatdate(call: &Call) -> CallResult {
    Time::argument(call, 1)?.format(call.text(0))
}

fn timeadd(call: &Call) -> CallResult {
    let problem = || invalid(crate::message!(&call[1], " is not a duration"));
    let duration = SignedDuration::from_nanos(nanoseconds(call.text(1)).ok_or_else(problem)?);
    Time::argument(call, 0)?.plus(duration)?.to_rfc_3339()
}

/// Reads a duration in Go's notation, such as `-1h30.5m`.
fn nanoseconds(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: i64 = 0;
    loop {
        let amount = eat_while(&mut rest, |c| c.is_ascii_digit() || c == '.');
        let unit: i64 = match eat_while(&mut rest, char::is_alphabetic) {
            "ns" => 1,
            "us" | "\u{B5}s" | "\u{3BC}s" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        amount.parse::<f64>().ok()?;
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        let whole = format!("0{whole}").parse::<i64>().ok()?.checked_mul(unit)?;
        let fraction = format!("{fraction:0<18.18}").parse::<i128>().ok()? * i128::from(unit);
        total = total.checked_add(whole)?.checked_add((fraction / 10_i128.pow(18)) as i64)?;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
    }
}

fn timecmp(call: &Call) -> CallResult {
    let (a, b) = (Time::argument(call, 0)?, Time::argument(call, 1)?);
    let between_zones = SignedDuration::from_mins(a.offset_minutes - b.offset_minutes);
    Ok((a.local.duration_since(b.local).cmp(&between_zones) as i64).into())
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::{TestHost, check, check_on, evaluate};

    #[test]
    fn dates_are_formatted() {
        check(&[
            (
                r#"formatdate("YYYY YY MMMM MMM MM M DD D EEEE EEE", "2018-01-02T23:04:05Z")"#,
                r#""2018 18 January Jan 01 1 02 2 Tuesday Tue""#,
            ),
            (
                r#"formatdate("hh h HH H AA aa mm m ss s", "2018-01-02T00:04:05.5Z")"#,
                r#""00 0 12 12 AM am 04 4 05 5""#,
            ),
            (
                r#"formatdate("Z ZZZ ZZZZ ZZZZZ", "2018-01-02T23:04:05Z")"#,
                r#""Z UTC +0000 +00:00""#,
            ),
            (
                r#"formatdate("Z ZZZ ZZZZ ZZZZZ", "2018-01-02T23:04:05-00:30")"#,
                r#""-00:30 -0030 -0030 -00:30""#,
            ),
            (r#"formatdate("h 'o''clock' '' é", "2018-01-02T23:04:05Z")"#, r#""23 o'clock ' é""#),
            (r#"formatdate("YYY", "2018-01-02T23:04:05Z")"#, "invalid"),
            (r#"formatdate("'a", "2018-01-02T23:04:05Z")"#, "invalid"),
            (r#"formatdate("YY", "2018-02-30T23:04:05Z")"#, "invalid"),
            (r#"formatdate("YY", "2018-01-02")"#, "invalid"),
        ]);
    }

    #[test]
    fn times_are_added_and_compared() {
        check(&[
            (
                r#"timeadd("2020-02-28T23:00:00+02:00", "1h30.5m")"#,
                r#""2020-02-29T00:30:30+02:00""#,
            ),
            (r#"timeadd("2020-01-01T00:00:00Z", "-1ns")"#, r#""2019-12-31T23:59:59Z""#),
            (r#"timeadd("2020-01-01T00:00:00.6Z", "400ms")"#, r#""2020-01-01T00:00:01Z""#),
            (r#"timeadd("2020-01-01T00:00:00Z", "1d")"#, "invalid"),
            (r#"timeadd("2020-01-01T00:00:00Z", "1")"#, "invalid"),
            (r#"timeadd("2020-01-01T00:00:00Z", "9999999h")"#, "invalid"),
            (r#"timeadd(id, "1h")"#, "?string"),
            (r#"timeadd(made_up, "1h")"#, "opaque"),
            (r#"timecmp("2020-01-01T01:00:00+01:00", "2020-01-01T00:00:00Z")"#, "0"),
            (r#"timecmp("2020-01-01T00:00:00Z", "2020-01-01T00:00:00.1Z")"#, "-1"),
        ]);
    }

    #[test]
    fn every_field_of_the_present_changes_from_run_to_run() {
        let source = r#"split(" ", formatdate("YY M D EEE h H m s", timestamp()))"#;
        let fields = |run| {
            let mut host = TestHost::default();
            host.moment.run = run;
            evaluate(source, &host).unwrap()
        };
        for run in (0..100).chain([6998, u32::MAX - 1]) {
            let (before, after) = (fields(run), fields(run + 1));
            assert!(before.children().iter().zip(after.children()).all(|(a, b)| a != b), "{run}");
        }
    }

    #[test]
    fn a_plan_knows_only_its_own_time() {
        let mut host = TestHost::default();
        host.moment.is_plan = true;
        check_on(
            &host,
            &[("timestamp()", "?string!"), ("plantimestamp()", r#""2030-01-01T00:00:00Z""#)],
        );
    }
}
