//! Stars out the secrets that are written in the code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use tfchurn_project::literals::literal_values;
use tfchurn_sim::config::Config;
use tfchurn_sim::source::{FileId, SourceFile, Sources};
use tfchurn_sim::syntax::{self, Expr, ExprKind, RegionKind};

/// Returns the configuration's files with the literals that pass `is_secret` starred out. A literal
/// that an override file overrides is starred out too. It is never evaluated, so we cannot tell
/// whether it is a secret.
pub(super) fn starred(config: &Config, is_secret: impl Fn(&Expr) -> bool) -> Sources {
    let blocks = config.modules.iter().flat_map(|module| module.blocks.iter());
    let mut seen = BTreeSet::new();
    let mut by_file: BTreeMap<FileId, Vec<&Expr>> = BTreeMap::new();
    for expr in blocks.filter(|it| seen.insert(it.span)).flat_map(|it| it.body.expressions()) {
        by_file.entry(expr.span.file).or_default().push(expr);
    }
    let has_overrides = config.sources.files().any(|(_, file)| is_override(file));
    let mut masked = Sources::default();
    for (id, file) in config.sources.files() {
        let expressions = by_file.remove(&id).unwrap_or_default();
        let formats: BTreeSet<_> =
            expressions.iter().filter_map(|it| Some(format_of(it)?.span)).collect();
        let mut bytes = file.text.as_bytes().to_vec();
        for literal in
            expressions.iter().filter(|it| is_literal(it) && (file.is_secret || is_secret(it)))
        {
            star_out(&mut bytes, &file.text, literal, formats.contains(&literal.span));
        }
        let is_in_force = |text: &Range<usize>| {
            expressions.iter().any(|it| it.span.range().contains(&text.start) && is_literal(it))
        };
        let values = if has_overrides { literal_values(file) } else { Vec::new() };
        values.into_iter().filter(|it| !is_in_force(it)).for_each(|it| bytes[it].fill(b'*'));
        if file.is_secret {
            let comments =
                syntax::regions(&file.text).into_iter().filter(|it| it.kind == RegionKind::Comment);
            let texts = literal_values(file)
                .into_iter()
                .chain(comments.map(|it| it.range.start + 1..it.range.end));
            texts.for_each(|it| {
                bytes[it].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b'*')
            });
        }
        masked.add_file(SourceFile {
            text: String::from_utf8_lossy(&bytes).into(),
            ..SourceFile::clone(file)
        });
    }
    masked
}

fn is_override(file: &SourceFile) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    tfchurn_sim::config::ModuleFile::named(&name).is_some_and(|it| it.is_override())
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::String(_) | ExprKind::Template(_) | ExprKind::Number(_))
}

/// Returns the format string, if `expr` is a call to `format` or `formatlist`.
fn format_of(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    call.arguments.first().filter(|_| matches!(call.name.text.as_str(), "format" | "formatlist"))
}

/// Overwrites a literal in place. Keeps its length in bytes and its structure: quotes, heredoc
/// markers, interpolations, directives and format verbs.
fn star_out(bytes: &mut [u8], text: &str, literal: &Expr, is_format: bool) {
    let Some((Range { start: mut at, end }, filler)) = contents(text, literal) else { return };
    let mut embedded = literal.children().into_iter().map(|it| it.span.range()).peekable();
    let source = &text.as_bytes()[..end];
    let after = |from: usize, is_last: &dyn Fn(u8) -> bool| {
        (from..end).find(|&at| is_last(source[at])).map_or(end, |last| last + 1)
    };
    while at < end {
        let is_escaped = at > 0 && source[at - 1] == source[at];
        at = match source[at..] {
            [b'$' | b'%', b'{', ..]
                if !is_escaped && !matches!(literal.kind, ExprKind::String(_)) =>
            {
                let close = |from| after(from, &|byte| byte == b'}');
                embedded.next_if(|it| it.start < close(at)).map_or(close(at), |it| close(it.end))
            }
            [b'%', ..] if is_format => {
                after(at + 1, &|byte| byte.is_ascii_alphabetic() || byte == b'%')
            }
            [b'\r' | b'\n', ..] => at + 1,
            _ => {
                bytes[at] = filler;
                at + 1
            }
        };
    }
}

/// Returns the range between a literal's delimiters, and a filler byte that is valid there.
fn contents(text: &str, literal: &Expr) -> Option<(Range<usize>, u8)> {
    let Range { start, end } = literal.span.range();
    let written = text.get(start..end)?;
    match (written.find('\n'), written.trim_end().rfind('\n')) {
        (Some(first), Some(last)) if written.starts_with("<<") => {
            Some((start + first..start + last, b'*'))
        }
        _ if written.starts_with('"') && written.len() > 1 => Some((start + 1..end - 1, b'*')),
        _ if matches!(literal.kind, ExprKind::Number(_)) => Some((start..end, b'1')),
        _ => Some((start..end, b'x')),
    }
}
