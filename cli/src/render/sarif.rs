//! SARIF 2.1.0, for code scanning.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use tfchurn_check::destroyed::{RULE, RULE_PROMISE};
use tfchurn_check::finding::Finding;
use tfchurn_check::{OmissionKind, Report};
use tfchurn_oracles::invariants;
use tfchurn_sim::source::Place;

use super::{destroyed, in_repository, json::pretty, message, printable, report};

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// In SARIF's plain text, brackets make a link and braces a placeholder.
fn text(plain: &str) -> Json {
    let escaped = plain
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": escaped })
}

fn location(place: &Place, base: &Path) -> Json {
    let uri =
        utf8_percent_encode(&in_repository(&place.file.path, base), ESCAPED_IN_PATHS).to_string();
    let end = place.end();
    let region = json!({ "startLine": place.line(), "startColumn": place.column(), "endLine": end.line(), "endColumn": end.column() });
    json!({ "artifactLocation": { "uri": uri }, "region": region })
}

fn result(finding: &Finding, base: &Path) -> Json {
    let related = finding.account.labels.iter().enumerate().map(|(id, (place, label))| {
        json!({ "id": id, "physicalLocation": location(place, base), "message": text(&printable(label)) })
    });
    json!({
        "ruleId": finding.oracle,
        "level": finding.severity,
        "message": text(&message(finding)),
        "locations": [{
            "physicalLocation": location(finding.place(), base),
            "logicalLocations": [{ "fullyQualifiedName": finding.site.resource, "kind": "resource" }],
        }],
        "relatedLocations": related.collect::<Vec<_>>(),
        "partialFingerprints": { "tfchurn/v1": format!("{}:{}:{}", in_repository(&finding.site.folder, base), finding.oracle, finding.site.resource) },
    })
}

pub fn check(report: &Report, base: &Path) -> String {
    let rule = |name: &str| {
        let manual = invariants::manual(name).unwrap_or_default();
        json!({ "id": name, "shortDescription": { "text": invariants::promise(name) }, "help": { "text": manual, "markdown": manual } })
    };
    let failures = report
        .failures
        .iter()
        .map(|(folder, why)| format!("not checked: the folder {}: {why}", folder.display()));
    let errors = failures.chain(report::faults(report)).map(|it| ("error", it));
    let of_kind = |level, kind| {
        report::lines(report, |own| own == kind)
            .into_iter()
            .map(move |it| (level, format!("not checked: {it}")))
    };
    let summary = [report::coverage(report), report::verdict(report)].map(|it| ("note", it));
    let notes = errors
        .chain(of_kind("warning", OmissionKind::Untried))
        .chain(of_kind("note", OmissionKind::Guess))
        .chain(destroyed::lines(report).into_iter().map(|it| ("note", it)))
        .chain(summary);
    let destroys = report.destroyed.iter().map(|_| json!({ "id": RULE, "shortDescription": { "text": RULE_PROMISE }, "help": { "text": RULE_PROMISE } }));
    pretty(&json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "tfchurn",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": invariants::ALL.iter().map(|oracle| rule(oracle.name())).chain(destroys).collect::<Vec<_>>(),
            } },
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.is_sound(),
                "properties": { "complete": report.is_complete() },
                "toolExecutionNotifications": notes.map(|(level, it)| json!({ "level": level, "message": text(&printable(&it)) })).collect::<Vec<_>>(),
            }],
            "results": report.findings.iter().map(|finding| result(finding, base)).collect::<Vec<_>>(),
        }],
    }))
}
