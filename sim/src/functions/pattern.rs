//! Functions that take a regular expression.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Captures, Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::call::{Call, CallResult, invalid};
use super::signature::{ANY, Function, STRING};
use super::text::{BoundedString, collect_within_limit, eat, eat_while};
use super::{FunctionError, go_regex};
use crate::limits::Limit;
use crate::limits::MOST_CACHED;
use crate::value::{Text, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("regex", &[STRING.parsed(), STRING.parsed()], ANY, regex).typed_by(match_type),
    Function::new("regexall", &[STRING, STRING], ANY, regexall)
        .typed_by(|call| match_type(call).map(Type::list)),
    Function::new("replace", &[STRING, STRING, STRING], STRING, replace),
];

const PATTERN_BYTES: Limit = Limit { unit: "bytes in a regular expression", most: 64 << 10 };
const COMPILED_BYTES: Limit = Limit { unit: "bytes in a compiled pattern", most: 8 << 20 };
/// The size limits, in bytes, that compiling is tried with, smallest first. The `regex` crate does not
/// report a pattern's size, so the first limit that succeeds is used to estimate the work.
const SIZES: [usize; 4] = [8 << 10, 64 << 10, 1 << 20, COMPILED_BYTES.most];
/// The steps charged for a pattern that fails to compile.
const STEPS_PER_ERROR: usize = 256;

struct CompiledRegex {
    regex: Regex,
    /// The name of each capturing group in order. The name of an unnamed group is empty.
    names: Vec<Text>,
    /// The steps to charge for compiling the pattern.
    steps: usize,
}

impl CompiledRegex {
    fn cached(source: &str, call: &Call) -> Result<Rc<CompiledRegex>, FunctionError> {
        thread_local! {
            static CACHE: RefCell<FxHashMap<Text, Rc<CompiledRegex>>> = RefCell::default();
        }
        let pattern: Result<_, FunctionError> = CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.get(source) {
                return Ok(pattern.clone());
            }
            let pattern = Rc::new(CompiledRegex::compile(source)?);
            if cache.len() == MOST_CACHED {
                cache.clear();
            }
            cache.insert(source.into(), pattern.clone());
            Ok(pattern)
        });
        match &pattern {
            Ok(pattern) => call.host.spend_on_cached(source, pattern.steps)?,
            Err(_) => call.host.spend(STEPS_PER_ERROR + source.len())?,
        }
        pattern
    }

    fn compile(source: &str) -> Result<CompiledRegex, FunctionError> {
        PATTERN_BYTES.check(source.len())?;
        let malformed = |why: &str| invalid(format!("invalid regular expression: {why}"));
        let (translated, names) = go_regex::translate(source).map_err(malformed)?;
        for size in SIZES {
            match RegexBuilder::new(&translated).size_limit(size).build() {
                Ok(regex) => return Ok(CompiledRegex { regex, names, steps: size / 2 }),
                Err(regex::Error::CompiledTooBig(_)) => {}
                // Keep only the error's last line. The others show the translation, which the user never wrote.
                Err(error) => {
                    return Err(malformed(
                        error.to_string().rsplit("error: ").next().unwrap_or(""),
                    ));
                }
            }
        }
        Err(COMPILED_BYTES.into())
    }

    fn match_type(&self) -> Result<Type, FunctionError> {
        match self.names.iter().filter(|name| name.is_empty()).count() {
            _ if self.names.is_empty() => Ok(Type::String),
            0 => Ok(Type::object(self.names.iter().map(|name| (name.clone(), Type::String)))),
            all if all == self.names.len() => Ok(Type::tuple(vec![Type::String; all])),
            _ => Err(invalid("a regular expression cannot mix named and unnamed groups")),
        }
    }

    fn match_value(&self, captures: &Captures) -> Value {
        let mut groups = captures
            .iter()
            .map(|group| group.map_or(Value::Null(Type::String), |found| found.as_str().into()));
        let whole = groups.next().unwrap_or(Value::NULL);
        match self.names.first() {
            None => whole,
            Some(name) if name.is_empty() => Value::tuple(groups.collect()),
            Some(_) => Value::object(self.names.iter().cloned().zip(groups)),
        }
    }

    /// Writes `template` with `$1`, `$name` and `${name}` filled in. As in Go, a name runs as far
    /// as it can, so `$1_a` is the missing group `1_a`, and a missing group is empty.
    fn expand(
        &self,
        template: &str,
        captures: &Captures,
        to: &mut BoundedString,
    ) -> Result<(), Limit> {
        let mut rest = template;
        while let Some((literal, after)) = rest.split_once('$') {
            to.push(literal)?;
            rest = after;
            let is_braced = eat(&mut rest, '{');
            let name = eat_while(&mut rest, |c| c.is_alphanumeric() || c == '_');
            if name.is_empty() || is_braced && !eat(&mut rest, '}') {
                to.push("$")?;
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            }
            let group = match name.parse() {
                Ok(number) if name == "0" || !name.starts_with('0') => captures.get(number),
                _ => (self.names.iter().zip(1..))
                    .find_map(|(group, number)| captures.get(number).filter(|_| group == name)),
            };
            to.push(group.map_or("", |found| found.as_str()))?;
        }
        to.push(rest)
    }
}

fn match_type(call: &Call) -> Result<Type, FunctionError> {
    call[0]
        .as_str()
        .map_or(Ok(Type::Any), |source| CompiledRegex::cached(source, call)?.match_type())
}

fn regex(call: &Call) -> CallResult {
    let pattern = CompiledRegex::cached(call.text(0), call)?;
    pattern.match_type()?;
    let captures = pattern.regex.captures(call.text(1));
    Ok(pattern.match_value(&captures.ok_or_else(|| invalid("the pattern does not match"))?))
}

fn regexall(call: &Call) -> CallResult {
    let pattern = CompiledRegex::cached(call.text(0), call)?;
    let matches = pattern.regex.captures_iter(call.text(1));
    let matches = matches.map(|captures| Ok::<_, Limit>(pattern.match_value(&captures)));
    Ok(Value::list(pattern.match_type()?, collect_within_limit(matches)?))
}

fn replace(call: &Call) -> CallResult {
    let (text, sought, replacement) = (call.text(0), call.text(1), call.text(2));
    let (mut output, mut written) = (BoundedString::default(), 0);
    if let Some(source) = sought.strip_prefix('/').and_then(|rest| rest.strip_suffix('/')) {
        let pattern = CompiledRegex::cached(source, call)?;
        for captures in pattern.regex.captures_iter(text) {
            // Each match is charged as work. The limit on the output's size is not enough, because a
            // replacement such as `$1$1$1` takes time even if the group is empty.
            call.host.spend(8 + replacement.len())?;
            let whole = captures.get_match();
            output.push(&text[written..whole.start()])?;
            pattern.expand(replacement, &captures, &mut output)?;
            written = whole.end();
        }
    } else {
        for (at, _) in text.match_indices(sought) {
            output.push(&text[written..at])?;
            output.push(replacement)?;
            written = at + sought.len();
        }
    }
    output.push(&text[written..])?;
    Ok(output.into())
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn groups_decide_the_shape_of_a_match() {
        check(&[
            (r#"regex("[a-z]+", "1ab2")"#, r#""ab""#),
            (r#"regex("(a)(b)?", "a")"#, r#"["a", null]"#),
            (r#"regex("(?P<x>a)(?<1>b)", "ab")"#, r#"{1 = "b", x = "a"}"#),
            (r#"regex("(?P<x>a)(b)", "ab")"#, "invalid"),
            (r#"regex("a", "b")"#, "invalid"),
            (r#"regexall("a*", "baab")"#, r#"tolist(["", "aa", ""])"#),
            (r#"regexall("(a)", "b")"#, "tolist([])"),
            (r#"regex("(a)", id)"#, "?tuple([string])!"),
            (r#"regex(id, "a")"#, "?any"),
            (r#"regexall("a", id)"#, "?list(string)!"),
            (r#"regex("^ami-", made_up)"#, "opaque"),
            (r#"regex("(", made_up)"#, "invalid"),
        ]);
    }

    #[test]
    fn replace_follows_go() {
        check(&[
            (r#"replace("a.b.", ".", "$1")"#, r#""a$1b$1""#),
            (r#"replace("ab", "", "-")"#, r#""-a-b-""#),
            (r#"replace("a/b", "/", "-")"#, r#""a-b""#),
            (r#"replace("ab", "//", "-")"#, r#""-a-b-""#),
            (
                r#"replace("ab", "/(a)/", "[$1|$1x|$${1}x|$2|$0|$01|$|$$|$${1]")"#,
                r#""[a||ax||a||$|$|$${1]b""#,
            ),
            (r#"replace("ab", "/(?P<x>a)/", "$x$x")"#, r#""aab""#),
            (r#"replace("baab", "/a*/", "-")"#, r#""-b-b-""#),
            (r#"replace(format("%10000s", ""), " ", format("%10000s", ""))"#, "too large"),
        ]);
    }
}
