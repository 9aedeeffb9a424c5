//! Finds the comments and string literals in a file. It accepts any text, so it also works on
//! files that do not parse.

use std::ops::Range;

/// A comment, or a stretch of literal text in a string.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// What the text is.
    pub kind: RegionKind,
    /// Where the text is, in bytes.
    pub range: Range<usize>,
}

/// What a [`Region`] contains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RegionKind {
    /// A comment, with its `#`, `//` or `/* */` and without its line ending.
    Comment,
    /// Literal text between quotes. An interpolation splits a string into two regions.
    Quoted,
    /// Literal text within one line of a heredoc. An interpolation splits it in the same way.
    Heredoc,
}

/// A construct that the scan has entered and not yet left.
enum Enclosure<'a> {
    /// A `${ … }` or `%{ … }`, or a pair of braces nested inside one.
    Braces,
    Quotes,
    Heredoc {
        marker: &'a str,
    },
}

/// Finds the regions of `text`, in order.
pub fn regions(text: &str) -> Vec<Region> {
    let (mut found, mut enclosures, mut at) = (Vec::new(), Vec::new(), 0);
    while at < text.len() {
        let rest = &text[at..];
        let Scanned { kind, length, skipped } = match enclosures.last() {
            Some(Enclosure::Heredoc { marker })
                if text[..at].ends_with('\n') && first_line(rest).trim() == *marker =>
            {
                enclosures.pop();
                Scanned::skip(first_line(rest).len())
            }
            Some(Enclosure::Heredoc { .. }) => literal(rest, RegionKind::Heredoc, &mut enclosures),
            Some(Enclosure::Quotes) => literal(rest, RegionKind::Quoted, &mut enclosures),
            Some(Enclosure::Braces) | None => code(rest, &mut enclosures),
        };
        found.extend(
            kind.filter(|_| length > 0).map(|kind| Region { kind, range: at..at + length }),
        );
        at += length + skipped;
    }
    found
}

/// What one step of the scan consumed.
struct Scanned {
    /// The kind of region found, if any.
    kind: Option<RegionKind>,
    /// The length of the region.
    length: usize,
    /// How many bytes after the region belong to no region.
    skipped: usize,
}

impl Scanned {
    fn skip(skipped: usize) -> Scanned {
        Scanned { kind: None, length: 0, skipped }
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn code<'a>(rest: &'a str, enclosures: &mut Vec<Enclosure<'a>>) -> Scanned {
    let comment = |length| Scanned { kind: Some(RegionKind::Comment), length, skipped: 0 };
    match rest.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => return comment(first_line(rest).len()),
        [b'/', b'*', ..] => return comment(rest[2..].find("*/").map_or(rest.len(), |at| at + 4)),
        [b'<', b'<', ..] => {
            let line = rest.split_inclusive('\n').next().unwrap_or(rest);
            enclosures
                .push(Enclosure::Heredoc { marker: line[2..].trim_start_matches('-').trim() });
            return Scanned::skip(line.len());
        }
        [b'"', ..] => enclosures.push(Enclosure::Quotes),
        [b'{', ..] if !enclosures.is_empty() => enclosures.push(Enclosure::Braces),
        [b'}', ..] => _ = enclosures.pop(),
        _ => {}
    }
    Scanned::skip(rest.ceil_char_boundary(1))
}

fn literal(rest: &str, kind: RegionKind, enclosures: &mut Vec<Enclosure>) -> Scanned {
    let region = |length, skipped| Scanned { kind: Some(kind), length, skipped };
    let (bytes, is_quoted, mut at) = (rest.as_bytes(), kind == RegionKind::Quoted, 0);
    while at < bytes.len() {
        match bytes[at..] {
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => at += 3,
            [b'$' | b'%', b'{', ..] => {
                enclosures.push(Enclosure::Braces);
                return region(at, 2);
            }
            [b'\\', b'"' | b'\\', ..] if is_quoted => at += 2,
            [b'"' | b'\r' | b'\n', ..] if is_quoted => {
                enclosures.pop();
                return region(at, 1);
            }
            [b'\r' | b'\n', ..] => return region(at, 1),
            _ => at += 1,
        }
    }
    region(at, 0)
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
