//! Stars out the secrets that are written in the code.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use tfchurn_sim::config::Config;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::{FileId, SourceFile, Sources};
use tfchurn_sim::syntax::{self, Expr, ExprKind, Region, RegionKind};

/// The configuration's files, with the literals that pass `is_secret` starred out. So are those
/// that an override file has replaced, since nothing tells where they would have gone.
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
        let own = by_file.remove(&id).unwrap_or_default();
        let formats: BTreeSet<_> = own.iter().filter_map(|it| Some(format_of(it)?.span)).collect();
        let mut bytes = file.text.as_bytes().to_vec();
        for literal in own.iter().filter(|it| is_literal(it) && is_secret(it)) {
            star_out(&mut bytes, &file.text, literal, formats.contains(&literal.span));
        }
        let is_in_force = |text: &Range<usize>| {
            own.iter().any(|it| it.span.range().contains(&text.start) && is_literal(it))
        };
        let values = if has_overrides { literal_values(file) } else { Vec::new() };
        values.into_iter().filter(|it| !is_in_force(it)).for_each(|it| bytes[it].fill(b'*'));
        masked.add(file.path.clone(), String::from_utf8_lossy(&bytes).into());
    }
    masked
}

/// A failure to load, with the text of every string starred out of the line that it quotes. Until
/// the code is loaded there is no telling which of them are secrets.
pub fn without_literals(mut failure: Diagnostic) -> Diagnostic {
    if let Some(place) = &mut failure.place {
        let mut bytes = place.file.text.as_bytes().to_vec();
        let is_local_path = |it: &Range<usize>| {
            let text = &place.file.text[it.clone()];
            text.starts_with("./") || text.starts_with("../")
        };
        let values = literal_values(&place.file).into_iter().filter(|it| !is_local_path(it));
        values.for_each(|range| bytes[range].fill(b'*'));
        let (path, text) = (place.file.path.clone(), String::from_utf8_lossy(&bytes).into());
        place.file = Arc::new(SourceFile { path, text });
    }
    failure
}

/// Where a file has literal text, other than the labels of blocks and the names in JSON.
fn literal_values(file: &SourceFile) -> Vec<Range<usize>> {
    let (text, is_json) = (&*file.text, file.path.extension().is_some_and(|it| it == "json"));
    let is_name = |Region { range, .. }: &Region| {
        let after = text[range.end..].strip_prefix('"').unwrap_or_default().trim_start_matches(' ');
        let mut before = text[..range.start].bytes().rev().take_while(|&byte| byte != b'\n');
        match is_json {
            true => after.starts_with(':'),
            false => after.starts_with(['{', '"']) && before.all(|byte| byte != b'='),
        }
    };
    let is_value = |region: &Region| match region.kind {
        RegionKind::Comment => false,
        RegionKind::Quoted => !is_name(region),
        RegionKind::Heredoc => true,
    };
    syntax::regions(text).into_iter().filter(is_value).map(|it| it.range).collect()
}

fn is_override(file: &SourceFile) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    tfchurn_sim::config::ModuleFile::named(&name).is_some_and(|it| it.is_override())
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::String(_) | ExprKind::Template(_) | ExprKind::Number(_))
}

/// The first argument of a call to `format` or `formatlist`.
fn format_of(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Call(call) = &expr.kind else { return None };
    call.arguments.first().filter(|_| matches!(call.name.text.as_str(), "format" | "formatlist"))
}

/// Keeps the length in bytes, and all that the code needs to mean the same: quotes, heredoc
/// markers, interpolations, directives and a format's verbs.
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

/// The part of a literal between its delimiters, and what may stand there.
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
