//! GitHub Actions annotations.

use std::path::Path;

use tfchurn_check::Report;
use tfchurn_sim::source::Place;

use super::{destroyed, in_repository, message, printable, report};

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

pub fn check(report: &Report) -> String {
    let findings = report.findings.iter().map(|it| {
        annotation(
            &it.severity.to_string(),
            &format!("tfchurn ({})", it.oracle),
            Some(it.place()),
            &message(it),
        )
    });
    let failures = report
        .failures
        .iter()
        .map(|(_, it)| annotation("error", "tfchurn", it.place.as_ref(), &printable(&it.message)));
    let omissions =
        report::omissions(report).into_iter().map(|it| format!("not checked: {}", printable(&it)));
    let summary: Vec<String> = [report::verdict(report), printable(&report::coverage(report))]
        .into_iter()
        .chain(destroyed::lines(report).iter().map(|it| printable(it)))
        .chain(omissions)
        .collect();
    let faults = report::faults(report);
    let faults = faults.iter().map(|it| annotation("error", "tfchurn", None, &printable(it)));
    let level = if report.is_complete() { "notice" } else { "warning" };
    let summary = annotation(level, "tfchurn", None, &summary.join("\n"));
    findings.chain(failures).chain(faults).chain([summary]).collect()
}
