//! Errors and findings with their source lines.

use std::borrow::Cow;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use tfchurn_check::finding::{Finding, Severity};
use tfchurn_oracles::wording::{address_list, counted};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::Place;

use super::{Page, Tone, is_unprintable, location, particulars, printable, printable_lines};

const MOST_FELLOWS: usize = 8;
const MOST_DIFF_LINES: usize = 60;

/// Only the first line of a place is underlined. The rest of the file is not looked at.
fn excerpt<'a>(
    place: &'a Place,
    kind: AnnotationKind,
    label: Option<&str>,
) -> Snippet<'a, Annotation<'a>> {
    let text = &*place.file.text;
    let start = text.floor_char_boundary(place.range.start);
    let line_start = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let line = text[line_start..].lines().next().unwrap_or_default();
    let safe = |part: &str| {
        part.chars()
            .map(|c| if is_unprintable(c) && c != '\t' { '\u{FFFD}' } else { c })
            .collect::<String>()
    };
    let offset =
        |at: usize| safe(&line[..line.floor_char_boundary(at.saturating_sub(line_start))]).len();
    let annotation = kind.span(offset(start)..offset(place.range.end)).label(label.map(printable));
    Snippet::source(Cow::Owned(safe(line) + "\n"))
        .line_start(place.line())
        .path(printable(&place.file.path.to_string_lossy()))
        .annotation(annotation)
}

fn render(group: Group) -> String {
    Renderer::styled().render(&[group]) + "\n"
}

pub fn failure(failure: &Diagnostic) -> String {
    let group = Group::with_title(Level::ERROR.primary_title(printable(&failure.message)));
    let help = failure.help.iter().map(|help| Level::HELP.message(printable(help)));
    render(
        group
            .elements(
                failure.place.iter().map(|place| excerpt(place, AnnotationKind::Primary, None)),
            )
            .elements(help),
    )
}

/// Findings with one root cause: the first in full, and a line for each of the others.
pub fn findings(group: &[&Finding]) -> String {
    let Some((first, fellows)) = group.split_first() else { return String::new() };
    let level = if first.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let excerpts = first.account.labels.iter().enumerate().map(|(at, (place, label))| {
        excerpt(
            place,
            if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context },
            Some(label),
        )
    });
    let mut notes = particulars(first);
    let fellow = |it: &&Finding| {
        let victims = if it.impact.victims.is_empty() {
            it.site.resource.clone()
        } else {
            address_list(&it.impact.victims)
        };
        let oracle =
            if it.oracle == first.oracle { String::new() } else { format!(", {}", it.oracle) };
        ("same cause", format!("{victims} ({}{oracle})", location(&it.site.declaration)))
    };
    let rest = fellows
        .len()
        .checked_sub(MOST_FELLOWS)
        .filter(|rest| *rest > 0)
        .map(|rest| ("same cause", format!("and {}", counted(rest, "more resource"))));
    let at = notes
        .iter()
        .position(|(name, _)| !matches!(*name, "edit" | "victims" | "cascade"))
        .unwrap_or(0);
    notes.splice(at..at, fellows.iter().take(MOST_FELLOWS).map(fellow).chain(rest));
    let notes =
        notes.into_iter().map(|(name, text)| Level::NOTE.with_name(name).message(printable(&text)));
    let title = level.primary_title(printable(&super::edits::headline(first))).id(first.oracle);

    let mut page = Page::default();
    page.verbatim(&render(Group::with_title(title).elements(excerpts).elements(notes)));
    if let Some(fix) = &first.fix {
        page.line(
            Tone::Strong,
            "Applied with these values, this rewrite changes no instance and ends the shift:",
        );
        let lines: Vec<String> = printable_lines(&fix.diff).collect();
        for line in lines.iter().take(MOST_DIFF_LINES) {
            page.line(
                if line.starts_with('+') {
                    Tone::Good
                } else if line.starts_with('-') {
                    Tone::Doubtful
                } else {
                    Tone::Plain
                },
                line,
            );
        }
        if lines.len() > MOST_DIFF_LINES {
            page.line(
                Tone::Faint,
                format!(
                    "… {} more lines; `--format json` has them all",
                    lines.len() - MOST_DIFF_LINES
                ),
            );
        }
    }
    page.line(Tone::Plain, "");
    page.finish()
}
