//! Renders errors and findings for a terminal, with their source lines, in the style of rustc.

use std::borrow::Cow;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use tfchurn_check::finding::{Finding, Severity};
use tfchurn_oracles::wording::{address_list, counted};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::Place;

use super::{
    Detail, Page, Tone, context_fields, impact_fields, is_unprintable, location, printable,
    printable_lines, without_colour,
};

const MOST_SAME_CAUSE: usize = 4;
const MOST_DIFF_LINES: usize = 60;

/// Quotes and underlines the first line of `place`. No other line of the file is shown.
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
pub fn findings(group: &[&Finding], detail: Detail) -> String {
    let Some((first, same_cause)) = group.split_first() else { return String::new() };
    let level = match first.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let excerpts = first.text.labels.iter().enumerate().map(|(at, (place, label))| {
        let kind = if at == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        excerpt(place, kind, Some(&label.to_string()))
    });
    let same_cause_field = |it: &&Finding| {
        let victims = if it.impact.victims.is_empty() {
            it.site.resource.to_string()
        } else {
            address_list(&it.impact.victims)
        };
        let oracle =
            if it.oracle == first.oracle { String::new() } else { format!(", {}", it.oracle) };
        ("same cause", format!("{victims} ({}{oracle})", location(&it.site.declaration)))
    };
    let listed_count = if detail == Detail::Full {
        same_cause.len()
    } else {
        same_cause.len().min(MOST_SAME_CAUSE)
    };
    let mut leading_fields = impact_fields(first);
    leading_fields.extend(same_cause[..listed_count].iter().map(same_cause_field));
    leading_fields.extend((listed_count < same_cause.len()).then(|| {
        ("same cause", format!("and {}", counted(same_cause.len() - listed_count, "more resource")))
    }));
    let note = |(name, text): (&'static str, String)| {
        Level::NOTE.with_name(name).message(printable(&text))
    };
    let title =
        level.primary_title(printable(&super::edits::joint_headline(group))).id(first.oracle);
    let notes =
        Group::with_title(title).elements(leading_fields.into_iter().map(note)).elements(excerpts);

    let mut page = Page::default();
    let rendered = render(notes.elements(context_fields(first, detail).into_iter().map(note)));
    // Drop the empty margin line that the renderer puts between the title and the first note.
    let is_margin = |(at, line): &(usize, &str)| *at == 1 && without_colour(line).trim() == "|";
    let lines = rendered.split_inclusive('\n').enumerate().filter(|it| !is_margin(it));
    lines.for_each(|(_, line)| page.verbatim(line));
    printable_lines(&super::moved_blocks(group)).for_each(|line| page.line(Tone::Good, line));
    if let Some(fix) = &first.fix {
        page.line(
            Tone::Strong,
            "With these values, this rewrite fixes the finding and changes no instance:",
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
