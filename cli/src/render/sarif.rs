//! SARIF 2.1.0, for code scanning.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use tfchurn_check::finding::Finding;
use tfchurn_check::rules::{self, FindingRule};
use tfchurn_check::{OmissionKind, Report};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_sim::config::tidy;
use tfchurn_sim::source::Place;

use super::{
    destroyed, fingerprint, hashed, in_repository, json::pretty, message, printable, report,
};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A SARIF message. Brackets would make a link and braces a placeholder, so both are escaped.
fn text(plain: &str) -> Json {
    let escaped = plain
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": escaped })
}

fn location(place: &Place, named_folder: &Path) -> Json {
    let uri = utf8_percent_encode(&in_repository(&place.file.path, named_folder), ESCAPED_IN_PATHS)
        .to_string();
    let end = place.end();
    let region = json!({ "startLine": place.line(), "startColumn": place.column(), "endLine": end.line(), "endColumn": end.column() });
    json!({ "artifactLocation": { "uri": uri }, "region": region })
}

fn result(finding: &Finding, named_folder: &Path) -> Json {
    let related = finding.text.labels.iter().enumerate().map(|(id, (place, label))| {
        json!({ "id": id, "physicalLocation": location(place, named_folder), "message": text(&printable(&label.to_string())) })
    });
    let mut result = json!({
            "ruleId": finding.oracle,
            "level": finding.severity,
            "message": text(&message(finding)),
            "locations": [{
                "physicalLocation": location(finding.place_in_user_code(), named_folder),
                "logicalLocations": [{ "fullyQualifiedName": finding.site.resource, "kind": "resource" }],
            }],
            "relatedLocations": related.collect::<Vec<_>>(),
            // GitHub ignores every fingerprint except `primaryLocationLineHash`.
            "partialFingerprints": { "tfchurn/v1": fingerprint(finding, named_folder), "primaryLocationLineHash": hashed(&fingerprint(finding, named_folder)) },
    });
    if let changes @ [_, ..] = &changes(finding, named_folder)[..] {
        result["fixes"] = json!([{ "description": text("A rewrite that changes no instance"), "artifactChanges": changes }]);
    }
    result
}

/// The edits that fix a finding: its patch, or else its missing `moved` blocks, provided that they
/// all belong in the folder of the declaration.
fn changes(finding: &Finding, named_folder: &Path) -> Vec<Json> {
    let (declaration, moved) = (&finding.site.declaration, &finding.text.moved);
    let is_beside = |(folder, _): &(PathBuf, MovedBlock)| {
        tidy(folder) == declaration.file.path.parent().map(tidy).unwrap_or_default()
    };
    let blocks =
        (finding.scenario.edit == Edit::Revise && !moved.is_empty() && moved.iter().all(is_beside))
            .then(|| {
                let start = Place {
                    file: declaration.file.clone(),
                    range: declaration.range.start..declaration.range.start,
                };
                vec![(start, moved.iter().map(|it| format!("{}\n", it.1)).collect())]
            });
    let all = finding.fix.as_ref().map(|it| it.replacements.clone()).or(blocks).unwrap_or_default();
    let change = |in_file: &[(Place, String)]| {
        let replacements = in_file.iter().map(|(place, new)| json!({ "deletedRegion": location(place, named_folder)["region"], "insertedContent": { "text": new } }));
        json!({ "artifactLocation": location(&in_file[0].0, named_folder)["artifactLocation"], "replacements": replacements.collect::<Vec<_>>() })
    };
    all.chunk_by(|a, b| a.0.file.path == b.0.file.path).map(change).collect()
}

pub fn check(report: &Report, named_folder: &Path) -> String {
    let rule = |name: &str| {
        let manual = invariants::manual(name).unwrap_or_default();
        json!({ "id": name, "shortDescription": { "text": invariants::promise(name) }, "fullDescription": { "text": invariants::promise(name) }, "help": { "text": manual, "markdown": manual } })
    };
    let failures = report
        .failures
        .iter()
        .map(|(folder, why)| format!("not checked: the folder {}: {why}", folder.display()));
    let errors = failures.chain(report::reasons_to_distrust(report)).map(|it| ("error", it));
    let of_kind = |level, kind| {
        report::lines(report, |it| it == kind)
            .into_iter()
            .map(move |it| (level, format!("not checked: {it}")))
    };
    let summary = [report::coverage(report), report::conclusion(report)].map(|it| ("note", it));
    let notes = errors
        .chain(of_kind("warning", OmissionKind::Untried))
        .chain(of_kind("warning", OmissionKind::Open))
        .chain(of_kind("note", OmissionKind::Unlisted))
        .chain(of_kind("note", OmissionKind::Guess))
        .chain(destroyed::lines(report).into_iter().map(|it| ("note", it)))
        .chain(summary);
    let other = |FindingRule { name, promise }| json!({ "id": name, "shortDescription": { "text": promise }, "fullDescription": { "text": promise }, "help": { "text": promise } });
    pretty(&json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "tfchurn",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": invariants::ALL.iter().map(|oracle| rule(oracle.name())).chain(rules::ALL.map(other)).collect::<Vec<_>>(),
            } },
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.ran_without_errors(),
                "properties": { "complete": report.is_complete() },
                "toolExecutionNotifications": notes.map(|(level, it)| json!({ "level": level, "message": text(&printable(&it)) })).collect::<Vec<_>>(),
            }],
            "results": report.findings.iter().map(|finding| result(finding, named_folder)).collect::<Vec<_>>(),
        }],
    }))
}
