//! Where a file's comments and strings are. It takes any text, so it serves files that do not parse.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub kind: RegionKind,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RegionKind {
    /// With its `#`, `//` or `/* */`, and without its line end.
    Comment,
    /// Literal text between quotes. An interpolation ends one, and another follows it.
    Quoted,
    /// The same within one line of a heredoc.
    Heredoc,
}

enum Context<'a> {
    /// Within an interpolation, or within braces there.
    Braces,
    Quotes,
    Heredoc {
        marker: &'a str,
    },
}

/// In the order of the text.
pub fn regions(text: &str) -> Vec<Region> {
    let (mut found, mut open, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let (kind, length, skipped) = match open.last() {
            Some(Context::Heredoc { marker })
                if text[..at].ends_with('\n') && first_line(rest).trim() == *marker =>
            {
                open.pop();
                (None, 0, first_line(rest).len())
            }
            Some(Context::Heredoc { .. }) => literal(rest, RegionKind::Heredoc, &mut open),
            Some(Context::Quotes) => literal(rest, RegionKind::Quoted, &mut open),
            Some(Context::Braces) | None => code(rest, &mut open),
        };
        found.extend(
            kind.filter(|_| length > 0).map(|kind| Region { kind, range: at..at + length }),
        );
        at += length + skipped;
    }
    found
}

/// A region and its length, and how many bytes after it belong to none.
type Piece = (Option<RegionKind>, usize, usize);

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn code<'a>(rest: &'a str, open: &mut Vec<Context<'a>>) -> Piece {
    let comment = |length| (Some(RegionKind::Comment), length, 0);
    match rest.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => return comment(first_line(rest).len()),
        [b'/', b'*', ..] => return comment(rest[2..].find("*/").map_or(rest.len(), |at| at + 4)),
        [b'<', b'<', ..] => {
            let line = rest.split_inclusive('\n').next().unwrap_or(rest);
            open.push(Context::Heredoc { marker: line[2..].trim_start_matches('-').trim() });
            return (None, 0, line.len());
        }
        [b'"', ..] => open.push(Context::Quotes),
        [b'{', ..] if !open.is_empty() => open.push(Context::Braces),
        [b'}', ..] => _ = open.pop(),
        _ => {}
    }
    (None, 0, rest.ceil_char_boundary(1))
}

fn literal(rest: &str, kind: RegionKind, open: &mut Vec<Context>) -> Piece {
    let (bytes, is_quoted, mut at) = (rest.as_bytes(), kind == RegionKind::Quoted, 0);
    while at < bytes.len() {
        match bytes[at..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => at += 3,
            [b'$' | b'%', b'{', ..] => {
                open.push(Context::Braces);
                return (Some(kind), at, 2);
            }
            [b'\\', b'"' | b'\\', ..] if is_quoted => at += 2,
            [b'"' | b'\r' | b'\n', ..] if is_quoted => {
                open.pop();
                return (Some(kind), at, 1);
            }
            [b'\r' | b'\n', ..] => return (Some(kind), at, 1),
            _ => at += 1,
        }
    }
    (Some(kind), at, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_strings_are_told_apart() {
        for (text, wanted) in [
            ("a = \"x # y\" # z\r\n", &["x # y", "# z"][..]),
            (r#"a = "x${f({ b = "y" })}z\"$${w}" // c"#, &["x", "y", r#"z\"$${w}"#, "// c"]),
            ("a = <<-E\n  # é ${b}!\n  E\n/* \" */", &["  # é ", "!", "/* \" */"]),
            ("a = \"open\nb = \"c\"", &["open", "c"]),
            ("/*/ é", &["/*/ é"]),
        ] {
            let found: Vec<&str> = regions(text).into_iter().map(|it| &text[it.range]).collect();
            assert_eq!(found, wanted);
        }
    }
}
