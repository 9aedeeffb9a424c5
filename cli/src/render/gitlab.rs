//! GitLab's Code Quality report.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value as Json, json};
use tfchurn_check::Report;
use tfchurn_check::finding::Severity;
use tfchurn_sim::source::Place;

use super::{
    destroyed, edits, fingerprint, hashed, in_repository, json::pretty, printable, report,
};

pub fn check(report: &Report, named_folder: &Path) -> String {
    // GitLab merges entries with the same fingerprint, so repeats of an identity are numbered.
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let mut entry = |rule: &str,
                     severity: &str,
                     text: &str,
                     identity: String,
                     place: Option<&Place>| {
        let number = seen.entry(identity.clone()).and_modify(|it| *it += 1).or_default();
        json!({
            "description": printable(text),
            "check_name": rule,
            "fingerprint": hashed(&format!("{identity}:{number}")),
            "severity": severity,
            "location": { "path": in_repository(place.map_or(named_folder, |it| &it.file.path), named_folder), "lines": { "begin": place.map_or(1, Place::line) } },
        })
    };
    let mut all: Vec<Json> = Vec::new();
    for it in &report.findings {
        let severity = match it.severity {
            Severity::Error => "major",
            Severity::Warning => "minor",
            Severity::Note => "info",
        };
        let text = format!("{}: {}. Help: {}", it.site.resource, edits::headline(it), it.text.help);
        all.push(entry(
            it.oracle,
            severity,
            &text,
            fingerprint(it, named_folder),
            Some(it.place_in_user_code()),
        ));
    }
    for line in destroyed::lines(report) {
        all.push(entry("destroyed", "info", &line, line.clone(), None));
    }
    for (folder, why) in &report.failures {
        let text = format!("the folder {} is not checked: {}", folder.display(), why.message);
        all.push(entry(
            "not-checked",
            "critical",
            &text,
            in_repository(folder, named_folder),
            why.place.as_ref(),
        ));
    }
    if !report.is_complete() {
        let text = format!("Not checked: {}", report::omissions(report).join("; "));
        all.push(entry(
            "not-checked",
            if report.ran_without_errors() { "info" } else { "critical" },
            &text,
            "incomplete".into(),
            None,
        ));
    }
    pretty(&all)
}
