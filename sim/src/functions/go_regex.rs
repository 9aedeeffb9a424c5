//! Rewrites a regular expression from Go's syntax into that of the `regex` crate.
//!
//! In Go `\d`, `\s`, `\w` and `\b` are ASCII, `\Q…\E` quotes, a class has no set operations, a
//! stray brace is a literal, and group names may repeat or start with a digit.

use super::text::{eat, eat_any, eat_while};
use crate::value::Text;

type SyntaxError = &'static str;

/// Returns the translated pattern, in which no group has a name, and the name of each capturing
/// group in order. The name of an unnamed group is empty.
pub(super) fn translate(source: &str) -> Result<(String, Vec<Text>), SyntaxError> {
    let mut translator = Translator { rest: source, output: String::new(), names: Vec::new() };
    let mut follows_repeat = false;
    while !translator.rest.is_empty() {
        let is_repeat = translator.repeat()?;
        if is_repeat && follows_repeat {
            return Err("a repetition is repeated");
        }
        if !is_repeat {
            translator.atom()?;
        }
        follows_repeat = is_repeat;
    }
    Ok((translator.output, translator.names))
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
    names: Vec<Text>,
}

impl Translator<'_> {
    /// Copies a repetition operator, if one comes next.
    fn repeat(&mut self) -> Result<bool, SyntaxError> {
        let mut after = self.rest;
        match eat_any(&mut after) {
            Some('*' | '+' | '?') => {}
            Some('{') => {
                let least = eat_while(&mut after, |c| c.is_ascii_digit());
                eat(&mut after, ',');
                let most = eat_while(&mut after, |c| c.is_ascii_digit());
                if least.is_empty() || !eat(&mut after, '}') {
                    return Ok(false);
                }
                if [least, most].iter().any(|count| count.parse().is_ok_and(|n: u64| n > 1000)) {
                    return Err("a repetition count is over 1000");
                }
            }
            _ => return Ok(false),
        }
        eat(&mut after, '?');
        self.output.push_str(&self.rest[..self.rest.len() - after.len()]);
        self.rest = after;
        Ok(true)
    }

    fn atom(&mut self) -> Result<(), SyntaxError> {
        if self.named_class()? {
            return Ok(());
        }
        if let Some(quoted) = self.rest.strip_prefix("\\Q") {
            let (quoted, after) = quoted.split_once("\\E").unwrap_or((quoted, ""));
            quoted.chars().for_each(|c| self.literal(c));
            self.rest = after;
            return Ok(());
        }
        const OPERATORS: &[(&str, &str)] = &[
            ("\\b", "(?-u:\\b)"),
            ("\\B", "(?-u:\\B)"),
            ("\\A", "\\A"),
            ("\\z", "\\z"),
            (".", "."),
            ("^", "^"),
            ("$", "$"),
            ("|", "|"),
            (")", ")"),
        ];
        if self.rewrite(OPERATORS) {
            Ok(())
        } else if eat(&mut self.rest, '(') {
            self.group()
        } else if eat(&mut self.rest, '[') {
            self.class()
        } else {
            self.character().map(|c| self.literal(c))
        }
    }

    /// If the input starts with the first string of a pair in `table`, writes the second instead.
    fn rewrite(&mut self, table: &[(&str, &str)]) -> bool {
        let Some((from, to)) = table.iter().find(|(from, _)| self.rest.starts_with(from)) else {
            return false;
        };
        self.rest = &self.rest[from.len()..];
        self.output.push_str(to);
        true
    }

    fn literal(&mut self, c: char) {
        self.output.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
    }

    fn group(&mut self) -> Result<(), SyntaxError> {
        self.output.push('(');
        if let Some(named) = self.rest.strip_prefix("?P<").or(self.rest.strip_prefix("?<")) {
            self.rest = named;
            let name = eat_while(&mut self.rest, |c| c.is_ascii_alphanumeric() || c == '_');
            if name.is_empty() || !eat(&mut self.rest, '>') {
                return Err("a group has an invalid name");
            }
            self.names.push(name.into());
        } else if eat(&mut self.rest, '?') {
            let flags = eat_while(&mut self.rest, |c| "imsU-".contains(c));
            let end = eat_any(&mut self.rest).filter(|end| matches!(end, ':' | ')'));
            let end = end.ok_or("look-around and other Perl groups are not supported")?;
            self.output.push_str(&format!("?{flags}{end}"));
        } else {
            self.names.push(Text::default());
        }
        Ok(())
    }

    fn class(&mut self) -> Result<(), SyntaxError> {
        self.output.push_str(if eat(&mut self.rest, '^') { "[^" } else { "[" });
        let mut is_first = true;
        while std::mem::take(&mut is_first) || !eat(&mut self.rest, ']') {
            let posix = self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"));
            if let Some((name, after)) = posix {
                const NAMES: &str = "alnum alpha ascii blank cntrl digit graph lower print punct \
                                     space upper word xdigit";
                if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                    return Err("a character class has an unknown name");
                }
                self.output.push_str(&format!("[:{name}:]"));
                self.rest = after;
            } else if !self.named_class()? {
                self.character().map(|c| self.literal(c))?;
                if !self.rest.starts_with("-]") && eat(&mut self.rest, '-') {
                    self.output.push('-');
                    self.character().map(|c| self.literal(c))?;
                }
            }
        }
        self.output.push(']');
        Ok(())
    }

    /// Copies a class such as `\d` or `\p{Greek}`, if one comes next.
    fn named_class(&mut self) -> Result<bool, SyntaxError> {
        const ASCII: &[(&str, &str)] = &[
            ("\\d", "[0-9]"),
            ("\\D", "[^0-9]"),
            ("\\s", "[\\t\\n\\f\\r ]"),
            ("\\S", "[^\\t\\n\\f\\r ]"),
            ("\\w", "[0-9A-Za-z_]"),
            ("\\W", "[^0-9A-Za-z_]"),
        ];
        if self.rewrite(&[("\\p{^", "\\P{"), ("\\P{^", "\\p{"), ("\\p{", "\\p{"), ("\\P{", "\\P{")])
        {
            let (name, after) = self.rest.split_once('}').ok_or("a `{` is not closed")?;
            self.output.push_str(&format!("{name}}}"));
            self.rest = after;
            return Ok(true);
        }
        if self.rewrite(&[("\\p", "\\p"), ("\\P", "\\P")]) {
            self.output.extend(eat_any(&mut self.rest));
            return Ok(true);
        }
        Ok(self.rewrite(ASCII))
    }

    /// Reads one character, which may be escaped.
    fn character(&mut self) -> Result<char, SyntaxError> {
        const BAD_ESCAPE: SyntaxError = "an escape sequence is invalid";
        if !eat(&mut self.rest, '\\') {
            return eat_any(&mut self.rest).ok_or("a `[` is not closed");
        }
        let octal = self.rest.bytes().take(3).take_while(|b| (b'0'..=b'7').contains(b)).count();
        // A lone digit other than zero would be a backreference.
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (self.rest.split_at_checked(octal), 8)
        } else if let Some(braced) = self.rest.strip_prefix("x{") {
            (braced.split_once('}'), 16)
        } else if let Some(pair) = self.rest.strip_prefix('x') {
            (pair.split_at_checked(2), 16)
        } else {
            return match eat_any(&mut self.rest).ok_or(BAD_ESCAPE)? {
                'a' => Ok('\u{7}'),
                'f' => Ok('\u{c}'),
                'n' => Ok('\n'),
                'r' => Ok('\r'),
                't' => Ok('\t'),
                'v' => Ok('\u{b}'),
                c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
                _ => Err(BAD_ESCAPE),
            };
        };
        let (digits, after) = digits.ok_or(BAD_ESCAPE)?;
        self.rest = after;
        u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or(BAD_ESCAPE)
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn patterns_mean_what_they_do_in_go() {
        check(&[
            (r#"regexall("\\w+", "aéb_1")"#, r#"tolist(["a", "b_1"])"#),
            (r#"regexall("\\d|\\s", "1٣\u00a0 ")"#, r#"tolist(["1", " "])"#),
            (r#"regexall("\\b.", "éa b")"#, r#"tolist(["a", " ", "b"])"#),
            (r#"regexall("a\\B", "aé ab")"#, r#"tolist(["a"])"#),
            (r#"regex("\\Qa.*\\E+", "a.**")"#, r#""a.**""#),
            (r#"regex("{a}|b{,2}", "b{,2}")"#, r#""b{,2}""#),
            (r#"regex("\\<a\\>\\/\\_", "<a>/_")"#, r#""<a>/_""#),
            (r#"regex("[]a[&&~~]+", "][&~a")"#, r#""][&~a""#),
            (r#"regex("[\\w-.]+", "a-b.c,")"#, r#""a-b.c""#),
            (r#"regex("[+--]+[a-]+", "+,-a-")"#, r#""+,-a-""#),
            (r#"regex("[^\\D][[:alpha:]][[:^digit:]]", "1ab")"#, r#""1ab""#),
            (r#"regex("\\pL\\p{Greek}\\p{^Greek}", "aβc")"#, r#""aβc""#),
            (r#"regex("\\x41\\x{42}\\103", "ABC")"#, r#""ABC""#),
            (r#"regex("(?i)a(?s:.)b{1,2}?", "A\nBb")"#, r#""A\nB""#),
        ]);
    }

    #[test]
    fn what_go_refuses_is_refused() {
        check(&[
            (r#"regex("a**", "a")"#, "invalid"),
            (r#"regex("a{1001}", "a")"#, "invalid"),
            (r#"regex("(?=a)", "a")"#, "invalid"),
            (r#"regex("(?x)a", "a")"#, "invalid"),
            (r#"regex("(a)\\1", "aa")"#, "invalid"),
            (r#"regex("[a", "a")"#, "invalid"),
            (r#"regex("[[:word:][:no:]]", "a")"#, "invalid"),
            (r#"regex("a\\", "a")"#, "invalid"),
        ]);
    }
}
