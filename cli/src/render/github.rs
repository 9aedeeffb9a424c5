//! GitHub Actions annotations.

use std::path::Path;

use tfchurn_check::Report;
use tfchurn_check::finding::Severity;
use tfchurn_sim::source::Place;

use super::{destroyed, edits, in_repository, location, message, printable, report};

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}

fn annotation(level: &str, title: &str, place: Option<&Place>, text: &str) -> String {
    let position = place.map(|place| {
        let (file, end) = (property(&in_repository(&place.file.path, Path::new("."))), place.end());
        // GitHub drops an annotation that has columns and spans lines.
        let columns = if end.line() == place.line() {
            format!(",col={},endColumn={}", place.column(), end.column())
        } else {
            String::new()
        };
        format!(",file={file},line={},endLine={}{columns}", place.line(), end.line())
    });
    format!("::{level} title={}{}::{}\n", property(title), position.unwrap_or_default(), data(text))
}

/// GitHub shows at most this many annotations of each level for one workflow step.
const MOST_ANNOTATIONS: usize = 10;
/// The most lines of a list in one annotation, which keeps it well within GitHub's limit of 64 KB.
const MOST_LINES: usize = 100;

fn listing(mut lines: Vec<String>) -> String {
    if lines.len() > MOST_LINES {
        let rest = lines.split_off(MOST_LINES).len();
        lines.push(format!("and {rest} more, which `--format text` lists"));
    }
    lines.join("\n")
}

/// A finding or a failure, in both of the forms in which it may be shown.
struct Annotated {
    annotation: String,
    /// The line that lists it if there is no room for its annotation.
    summary: String,
}

/// Renders at most `room` annotations. If there are more entries, the last one lists the rest.
fn annotations_within_limit(level: &str, room: usize, mut entries: Vec<Annotated>) -> String {
    let rest = entries.split_off(if entries.len() > room { room - 1 } else { entries.len() });
    let title = format!("tfchurn: {} more", rest.len());
    let last = (!rest.is_empty()).then(|| {
        annotation(level, &title, None, &listing(rest.into_iter().map(|it| it.summary).collect()))
    });
    entries.into_iter().map(|it| it.annotation).chain(last).collect()
}

pub fn check(report: &Report) -> String {
    let findings = |severity: Severity| {
        report.findings.iter().filter(move |it| it.severity == severity).map(move |it| {
            let whole = annotation(
                &severity.to_string(),
                &format!("tfchurn ({})", it.oracle),
                Some(it.place_in_user_code()),
                &message(it),
            );
            Annotated {
                annotation: whole,
                summary: printable(&format!(
                    "{}: {}: {}",
                    location(it.place_in_user_code()),
                    it.site.resource,
                    edits::headline(it)
                )),
            }
        })
    };
    let failure = |place, text: &str| Annotated {
        annotation: annotation("error", "tfchurn", place, &printable(text)),
        summary: printable(text),
    };
    let failures = report.failures.iter().map(|(_, it)| failure(it.place.as_ref(), &it.message));
    let omissions =
        report::omissions(report).into_iter().map(|it| format!("not checked: {}", printable(&it)));
    let summary: Vec<String> = [report::conclusion(report), printable(&report::coverage(report))]
        .into_iter()
        .chain(destroyed::lines(report).iter().map(|it| printable(it)))
        .chain(omissions)
        .collect();
    let faults = report::reasons_to_distrust(report).into_iter().map(|it| failure(None, &it));
    let level = if report.is_complete() { "notice" } else { "warning" };
    annotations_within_limit(
        "error",
        MOST_ANNOTATIONS,
        findings(Severity::Error).chain(failures).chain(faults).collect(),
    ) + &annotations_within_limit(
        "warning",
        MOST_ANNOTATIONS - usize::from(!report.is_complete()),
        findings(Severity::Warning).collect(),
    ) + &annotation(level, "tfchurn", None, &listing(summary))
}
