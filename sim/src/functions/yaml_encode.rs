//! `yamlencode`, laid out as libyaml does it: block style, quoted strings, folded at 80 columns.

use super::call::{Call, CallResult};
use super::json::members;
use super::signature::{ANY, Function, STRING};
use super::text::BoundedString;
use crate::limits::Limit;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[Function::new(
    "yamlencode",
    &[ANY.or_null().or_untyped().wholly_known()],
    STRING,
    yamlencode,
)
.nullable()];

const WIDTH: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

fn yamlencode(call: &Call) -> CallResult {
    let mut emitter = Emitter::default();
    let is_block = !call.items(0).is_empty();
    emitter.node(&call[0], if is_block { 0 } else { 2 })?;
    emitter.start_line(0)?;
    if matches!(call[0].bare(), Value::Null(_) | Value::Bool(_) | Value::Number(_)) {
        emitter.output.push("...\n")?;
    }
    Ok(emitter.output.into())
}

#[derive(Default)]
struct Emitter {
    output: BoundedString,
    column: usize,
}

impl Emitter {
    fn write(&mut self, text: &str) -> Result<(), Limit> {
        self.column += text.chars().count();
        self.output.push(text)
    }

    fn end_line(&mut self) -> Result<(), Limit> {
        self.column = 0;
        self.output.push("\n")
    }

    fn start_line(&mut self, indent: usize) -> Result<(), Limit> {
        if self.column > 0 {
            self.end_line()?;
        }
        self.column = indent;
        self.output.repeat(" ", indent)
    }

    /// Writes a value at the current column. Any further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) -> Result<(), Limit> {
        match value.bare() {
            Value::String(text) => self.string(text, indent),
            Value::Opaque(opaque) => self.string(&opaque.to_text(), indent),
            Value::Seq(seq) if !seq.items().is_empty() => {
                for (at, item) in seq.items().iter().enumerate() {
                    if at > 0 {
                        self.start_line(indent)?;
                    }
                    self.write("- ")?;
                    self.node(item, indent + 2)?;
                }
                Ok(())
            }
            Value::Map(map) if !map.values().is_empty() => {
                for (at, (key, member)) in members(map).enumerate() {
                    if at > 0 {
                        self.start_line(indent)?;
                    }
                    self.entry(key, member, indent)?;
                }
                Ok(())
            }
            plain => self.write(&plain.to_string()),
        }
    }

    fn entry(&mut self, key: &str, value: &Value, indent: usize) -> Result<(), Limit> {
        if key.len() > LONGEST_SIMPLE_KEY || key.contains(is_break) {
            self.write("? ")?;
            self.string(key, indent + 2)?;
            self.start_line(indent)?;
            self.write(": ")?;
            return self.node(value, indent + 2);
        }
        self.quoted(key, None)?;
        if value.children().is_empty() {
            self.write(": ")?;
            return self.node(value, indent + 2);
        }
        let indent = if value.as_seq().is_some() { indent } else { indent + 2 };
        self.write(":")?;
        self.start_line(indent)?;
        self.node(value, indent)
    }

    fn string(&mut self, text: &str, indent: usize) -> Result<(), Limit> {
        let has_trailing_space = text.ends_with(' ') || text.contains(" \n");
        if !text.contains('\n') || has_trailing_space || !text.chars().all(is_printable) {
            return self.quoted(text, Some(indent));
        }
        self.write(if text.starts_with([' ', '\n']) { "|2" } else { "|" })?;
        self.write(match text.strip_suffix('\n') {
            None => "-",
            Some(body) if body.is_empty() || body.ends_with('\n') => "+",
            Some(_) => "",
        })?;
        for line in text.split('\n') {
            self.end_line()?;
            if !line.is_empty() {
                self.start_line(indent)?;
                self.write(line)?;
            }
        }
        Ok(())
    }

    /// Writes `text` in double quotes. With an `indent`, a space past column `WIDTH` becomes a line break.
    fn quoted(&mut self, text: &str, indent: Option<usize>) -> Result<(), Limit> {
        self.write("\"")?;
        for (at, c) in text.char_indices() {
            let is_inner_space = c == ' ' && at > 0 && at + 1 < text.len();
            let may_fold = is_inner_space && self.column > WIDTH && !text[..at].ends_with(' ');
            if let Some(indent) = indent.filter(|_| may_fold) {
                self.start_line(indent)?;
                self.write(if text[at + 1..].starts_with(' ') { "\\" } else { "" })?;
            } else if is_printable(c) && !is_break(c) && c != '"' && c != '\\' {
                self.write(c.encode_utf8(&mut [0; 4]))?;
            } else {
                self.write(&escape(c))?;
            }
        }
        self.write("\"")
    }
}

fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{FFFD}') && c != '\u{FEFF}'
}

fn escape(c: char) -> String {
    const SPECIAL: &str = "\0\u{7}\u{8}\t\n\u{B}\u{C}\r\u{1B}\"\\\u{85}\u{2028}\u{2029}";
    const LETTERS: &str = "0abtnvfre\"\\NLP";
    match (SPECIAL.chars().zip(LETTERS.chars()).find(|(special, _)| *special == c), u32::from(c)) {
        (Some((_, letter)), _) => format!("\\{letter}"),
        (None, code @ ..=0xFF) => format!("\\x{code:02X}"),
        (None, code @ ..=0xFFFF) => format!("\\u{code:04X}"),
        (None, code) => format!("\\U{code:08X}"),
    }
}

#[cfg(test)]
mod tests {
    use crate::functions::testing::check;

    #[test]
    fn values_are_laid_out_in_blocks() {
        check(&[
            ("yamlencode(1)", r#""1\n...\n""#),
            ("yamlencode(null)", r#""null\n...\n""#),
            (r#"yamlencode("a")"#, r#""\"a\"\n""#),
            ("yamlencode({})", r#""{}\n""#),
            (
                "yamlencode({ a = [1, [2, 3], { b = 1, c = [] }], d = { e = true } })",
                r#""\"a\":\n- 1\n- - 2\n  - 3\n- \"b\": 1\n  \"c\": []\n\"d\":\n  \"e\": true\n""#,
            ),
            ("yamlencode([id])", "?string"),
            ("yamlencode(untyped)", "?string"),
        ]);
    }

    #[test]
    fn strings_are_quoted_or_literal() {
        check(&[
            (r#"yamlencode("é😀\t\u0001\u0085\"")"#, r#""\"é\\U0001F600\\t\\x01\\N\\\"\"\n""#),
            (r#"yamlencode("a\nb")"#, r#""|-\n  a\n  b\n""#),
            (
                r#"yamlencode(["a\n", "a\n\n", "\n", " a\n\nb"])"#,
                r#""- |\n  a\n- |+\n  a\n\n- |2+\n\n- |2-\n   a\n\n  b\n""#,
            ),
            (
                r#"yamlencode({ a = "b \nc", d = "e\n\tf" })"#,
                r#""\"a\": \"b \\nc\"\n\"d\": \"e\\n\\tf\"\n""#,
            ),
            (r#"yamlencode(zipmap(["a\nb"], [[1, 2]]))"#, r#""? |-\n  a\n  b\n: - 1\n  - 2\n""#),
        ]);
    }

    #[test]
    fn long_strings_are_folded() {
        check(&[
            (r#"substr(yamlencode([join(" ", range(40))]), 76, 14)"#, r#"" 28 29\n  30 31""#),
            (
                r#"substr(yamlencode({ a = join("  ", range(40)) }), 76, 16)"#,
                r#""20  21\n  \\ 22  2""#,
            ),
            (r#"substr(yamlencode(zipmap([format("%0129d", 0)], [1])), 0, 4)"#, r#""? \"0""#),
        ]);
    }
}
