//! `--format json` for `check`, `diff`, `plan` and `why`. Paths in the output are relative to the
//! folder that the user named.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};
use tfchurn_check::finding::{self, Finding};
use tfchurn_check::plan::PlanComparison;
use tfchurn_check::why::{ExplainedReplacement, PlanExplanation};
use tfchurn_check::{Certainty, Destroyed, Omission, PlanCounts, PlannedChange, Report, RootPlan};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_sim::message::Message;
use tfchurn_sim::scenario::Record;
use tfchurn_sim::source::Place;

use super::{is_unprintable, relative};

/// Pretty-prints JSON, and escapes the control characters that JSON allows, since the output may
/// go to a terminal.
pub(super) fn pretty(value: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(value).unwrap_or_default() + "\n";
    json.chars().fold(String::with_capacity(json.len()), |mut safe, c| {
        match is_unprintable(c) && c != '\n' {
            true => safe += &format!("\\u{:04x}", u32::from(c)),
            false => safe.push(c),
        }
        safe
    })
}

fn finding(finding: &Finding, named_folder: &Path) -> Json {
    let file = |place: &Place| relative(&place.file.path, named_folder);
    let label = |(place, text): &(Place, Message)| json!({ "file": file(place), "line": place.line(), "column": place.column(), "text": text.to_string() });
    let fix = finding.fix.as_ref().map(|fix| {
        json!({ "diff": fix.diff, "moved": fix.moves.iter().map(|(from, to)| json!({ "from": from, "to": to })).collect::<Vec<_>>() })
    });
    let mut json = json!({
        "oracle": finding.oracle,
        "severity": finding.severity,
        "resource": finding.site.resource,
        "file": file(finding.place()),
        "line": finding.place().line(),
        "victims": finding.impact.victims,
        "vars": finding.scenario.vars,
        "steps": finding.scenario.steps,
        "releases": finding.cause.blame.releases.iter().map(|release| release.name()).collect::<Vec<_>>(),
        "quirks": finding.cause.blame.quirks.iter().map(|quirk| quirk.name()).collect::<Vec<_>>(),
        "semantics": finding.scenario.semantics,
        "folder": relative(&finding.site.folder, named_folder),
        "other_folders": finding.site.other_folders.iter().map(|it| relative(it, named_folder)).collect::<Vec<_>>(),
        "message": super::edits::headline(finding),
        "inputs": finding.scenario.edit.subjects().iter().map(ToString::to_string).collect::<Vec<_>>(),
        "cascade": finding.impact.cascade,
        "holds": finding.impact.holds,
        "labels": finding.text.labels.iter().map(label).collect::<Vec<_>>(),
        "notes": finding.text.notes().collect::<Vec<_>>(),
        "help": finding.text.help,
        "fix": fix,
    });
    if finding.scenario.edit == Edit::Revise || !finding.text.moved.is_empty() {
        let block = |(folder, it): &(PathBuf, MovedBlock)| json!({ "folder": relative(folder, named_folder), "from": it.from, "to": it.to });
        json["moved"] = finding.text.moved.iter().map(block).collect();
        json["environments"] = json!(finding.site.environments);
    }
    json
}

pub fn check(report: &Report, named_folder: &Path) -> String {
    let groups = finding::by_cause(&report.findings).into_iter().enumerate();
    let causes = groups
        .flat_map(|(at, group)| group.into_iter().map(move |it| (std::ptr::from_ref(it), at)));
    let causes: HashMap<*const Finding, usize> = causes.collect();
    let with_cause = |found: &Finding| {
        let mut json = finding(found, named_folder);
        json["cause"] = causes.get(&std::ptr::from_ref(found)).copied().into();
        json
    };
    let unchecked = |subject: &str, reason: &str, place: Option<&Place>| json!({ "subject": subject, "reason": reason, "file": place.map(|it| relative(&it.file.path, named_folder)), "line": place.map(Place::line) });
    let failures = report.failures.iter().map(|(folder, it)| {
        unchecked(&relative(folder, named_folder), &it.message, it.place.as_ref())
    });
    let omissions = report.omissions.iter().map(|Omission { subject, reason, place, .. }| {
        unchecked(&subject.to_string(), &reason.to_string(), place.as_ref())
    });
    let coverage = &report.coverage;
    let mut json = json!({
        "findings": report.findings.iter().map(with_cause).collect::<Vec<_>>(),
        "unchecked": failures.chain(omissions).collect::<Vec<_>>(),
        "complete": report.is_complete(),
        "scenarios": report.scenarios,
        "folders": report.folders.len(),
        "failed_folders": report.failures.len(),
        "semantics": report.semantics,
        "notices": report.notices,
        "baselined": report.baselined,
        "ignored": report.ignored,
    });
    if let Some(all) = &report.destroyed {
        json["destroyed"] = all.iter().map(|it| destroyed(it, named_folder)).collect();
        json["outcome"] = json!(report.outcome());
        json["counts"] = json!(PlanCounts::of(&report.plans));
        for (key, are_possible) in [("changes", false), ("possible_changes", true)] {
            json[key] = report
                .plans
                .iter()
                .flat_map(|it| changes(it, are_possible, named_folder))
                .collect();
        }
        json["roots"] = report.plans.iter().map(|it| root(it, named_folder)).collect();
        json["paths"] = report
            .paths
            .iter()
            .map(|(path, status)| json!({ "path": relative(path, named_folder), "status": status }))
            .collect();
    } else {
        let resources =
            json!({ "exercised": coverage.exercised(), "declared": coverage.declared() });
        json["coverage"] = json!({ "resources": resources, "repeated": coverage.repeated() });
        json["impossible_edits"] = report.impossible_edits.into();
    }
    report.base.iter().for_each(|it| json["unreached_folders"] = it.unreached.into());
    pretty(&json)
}

fn root(plan: &RootPlan, named_folder: &Path) -> Json {
    json!({
        "folder": relative(&plan.folder, named_folder),
        "environment": plan.environment,
        "outcome": plan.outcome,
        "counts": PlanCounts::of([plan]),
        "outputs": plan.outputs,
        "deleted_calls": plan.deleted_calls,
    })
}

fn changes(plan: &RootPlan, are_possible: bool, named_folder: &Path) -> Vec<Json> {
    let folder = relative(&plan.folder, named_folder);
    let change = |planned: &PlannedChange| {
        json!({
            "address": planned.address,
            "action": planned.action,
            "previous_address": planned.previous,
            "arguments": planned.arguments,
            "certain": planned.is_certain(),
            "folder": folder,
            "environment": plan.environment,
        })
    };
    plan.changes
        .iter()
        .filter(|it| (it.certainty == Certainty::Possible) == are_possible)
        .map(change)
        .collect()
}

fn destroyed(destroyed: &Destroyed, named_folder: &Path) -> Json {
    json!({
        "address": destroyed.address,
        "resource": destroyed.address.resource.to_string(),
        "action": destroyed.action,
        "verdict": destroyed.verdict,
        "reason": destroyed.reason,
        "holds": destroyed.holds,
        "accepted": destroyed.is_accepted,
        "file": relative(&destroyed.line.file, named_folder),
        "line": destroyed.line.number,
        "folder": relative(&destroyed.folder, named_folder),
        "environment": destroyed.environment,
        "values": destroyed.values,
    })
}

pub fn plan(comparison: &PlanComparison) -> String {
    struct BySemantics<'a>(&'a PlanComparison);

    impl Serialize for BySemantics<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_map(self.0.semantics.iter().zip(&self.0.results).map(
                |(named, outline)| {
                    let records = match outline {
                        Ok(outline) => outline
                            .steps
                            .iter()
                            .map(|step_result| step_result.record.clone())
                            .collect(),
                        Err(failure) => {
                            vec![Record { error: Some(failure.to_string()), ..Record::default() }]
                        }
                    };
                    (&named.name, records)
                },
            ))
        }
    }

    pretty(&BySemantics(comparison))
}

pub fn why(explanation: &PlanExplanation, named_folder: &Path) -> String {
    let replacement =
        |ExplainedReplacement { address, verdict, reason, cause }: &ExplainedReplacement| {
            let place = cause.map(|at| explanation.causes[at].place());
            let (file, line) =
                (place.map(|it| relative(&it.file.path, named_folder)), place.map(Place::line));
            json!({ "address": address, "verdict": verdict, "reason": reason, "cause": cause, "file": file, "line": line })
        };
    let differences = explanation.differences.iter().map(|(address, real, simulated)| json!({ "address": address, "real": real, "simulated": simulated }));
    pretty(&json!({
        "semantics": explanation.semantics.name,
        "complete": !explanation.is_partial,
        "replacements": explanation.replacements.iter().map(replacement).collect::<Vec<_>>(),
        "causes": explanation.causes.iter().map(|cause| finding(cause, named_folder)).collect::<Vec<_>>(),
        "differences": differences.collect::<Vec<_>>(),
    }))
}
