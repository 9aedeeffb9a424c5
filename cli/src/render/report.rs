//! The terminal report of `check` and `diff`, and the summary sentences that other formats share.

use std::collections::BTreeMap;

use tfchurn_check::finding::{self, Severity};
use tfchurn_check::{Base, Omission, OmissionKind, RepeatedBlockCounts, Report, rules};
use tfchurn_oracles::wording::counted;

use super::{Detail, Page, Tone, destroyed, location, snippet, summary};

const MOST_SUBJECTS: usize = 5;

pub fn text(report: &Report, is_verbose: bool) -> String {
    let mut page = Page::default();
    let detail = if is_verbose { Detail::Full } else { Detail::Brief };
    if let Some(edited) = edited(report) {
        page.line(Tone::Strong, edited);
        page.line(Tone::Plain, "");
    }
    for group in finding::by_cause(&report.findings) {
        page.verbatim(&snippet::findings(&group, detail));
    }
    destroyed::text(report, &mut page);
    summary::text(report, &mut page);
    for notice in &report.notices {
        page.line(Tone::Doubtful, format!("note: {notice}"));
    }
    let omissions = omissions(report);
    if !omissions.is_empty() {
        page.line(Tone::Strong, "Not checked:");
        omissions.iter().for_each(|line| page.line(Tone::Plain, format!("  {line}")));
        page.line(Tone::Plain, "");
    }
    page.line(Tone::Plain, tried_sentences(report));
    let has_errors = report.findings.iter().any(|it| it.severity == Severity::Error);
    let is_clean = report.findings.is_empty() && report.is_complete();
    page.line(
        if has_errors {
            Tone::Bad
        } else if is_clean {
            Tone::Good
        } else {
            Tone::Doubtful
        },
        conclusion(report),
    );
    page.finish()
}

/// The reasons why the run cannot be trusted. Folders that failed are left out, since an error is
/// already printed for each of them.
pub fn reasons_to_distrust(report: &Report) -> Vec<String> {
    let is_empty = !report.has_checked() && report.failures.is_empty();
    let faults = lines(report, |kind| kind == OmissionKind::Fault);
    let first = report
        .omissions
        .iter()
        .find(|it| is_empty && faults.is_empty() && it.kind() == OmissionKind::Untried);
    let causes =
        faults.into_iter().chain(first.map(|it| format!("{}: {}", subject(it), it.reason)));
    let what = if is_empty { "nothing was checked" } else { "not checked" };
    causes.map(|cause| format!("{what}: {cause}")).collect()
}

fn subject(omission: &Omission) -> String {
    let place = omission.place.as_ref().map(|place| format!(" ({})", location(place)));
    format!("{}{}", omission.subject, place.unwrap_or_default())
}

pub(super) fn failures(report: &Report) -> impl Iterator<Item = String> {
    report
        .failures
        .iter()
        .map(|(folder, failure)| format!("the folder {}: {failure}", folder.display()))
}

pub(super) fn omissions(report: &Report) -> Vec<String> {
    failures(report).chain(lines(report, |_| true)).collect()
}

/// The lines under "Not checked" for the omissions whose kind passes `is_wanted`. Each line has one
/// reason, and the first few subjects that it applies to.
pub(super) fn lines(report: &Report, is_wanted: impl Fn(OmissionKind) -> bool) -> Vec<String> {
    let mut by_reason: BTreeMap<(OmissionKind, String), Vec<String>> = BTreeMap::new();
    for omission in report.omissions.iter().filter(|it| is_wanted(it.kind())) {
        by_reason
            .entry((omission.kind(), omission.reason.to_string()))
            .or_default()
            .push(subject(omission));
    }
    let line = |((_, reason), mut subjects): ((_, String), Vec<String>)| {
        let rest = subjects.split_off(subjects.len().min(MOST_SUBJECTS)).len();
        let rest = if rest > 0 { format!(" and {rest} more") } else { String::new() };
        format!("{}{rest}: {reason}", subjects.join(", "))
    };
    by_reason.into_iter().map(line).collect()
}

/// The sentences on how much was edited and tried.
pub(super) fn coverage(report: &Report) -> String {
    edited(report).into_iter().chain([tried_sentences(report)]).collect::<Vec<_>>().join(" ")
}

fn edited(report: &Report) -> Option<String> {
    let RepeatedBlockCounts { edited, declared, .. } = report.coverage.repeated();
    (declared > 0).then(|| {
        format!(
            "Tried edits on {edited} of {} with count or for_each.",
            counted(declared, "resource")
        )
    })
}

fn tried_sentences(report: &Report) -> String {
    let releases = report.semantics.iter().cloned().collect::<Vec<_>>().join(", ");
    let Some(Base { name, unreached, .. }) = &report.base else {
        return search_sentences(report, &releases);
    };
    let others = match (unreached, report.folders.len()) {
        (_, 0) if !report.is_complete() => {
            return format!("No root module could be compared with {name}.");
        }
        (0, _) => String::new(),
        (_, 0) => return format!("The change from {name} reaches no root module."),
        (count, _) => {
            format!(" The change does not reach {}.", counted(*count, "other root module"))
        }
    };
    let roots = counted(report.folders.len(), "root module");
    match (&report.destroyed, report.scenarios) {
        (None, _) => search_sentences(report, &releases) + &others,
        (Some(_), 0) => format!("Compared {roots} with {name}.{others}"),
        (Some(_), count) => format!(
            "Compared {roots} with {name} on {releases}, with {} of values.{others}",
            counted(count, "set")
        ),
    }
}

fn search_sentences(report: &Report, releases: &str) -> String {
    let folders = match report.folders.len() {
        0 | 1 => String::new(),
        count => format!(" in {count} folders"),
    };
    let impossible = match report.impossible_edits {
        0 => String::new(),
        count => format!(", and skipped {} that could not be applied", counted(count, "edit")),
    };
    let releases = if releases.is_empty() { String::new() } else { format!(" on {releases}") };
    format!(
        "Tried {}{folders}{releases}{impossible}. Covered {} of {}.",
        counted(report.scenarios, "scenario"),
        report.coverage.exercised(),
        counted(report.coverage.declared(), "resource"),
    )
}

/// The last line of a report, such as `1 error and 0 warnings; 2 more ignored.`
pub(super) fn conclusion(report: &Report) -> String {
    let causes = finding::by_cause(&report.findings);
    let count = |severity| causes.iter().filter(|it| it[0].severity == severity).count();
    let mut conclusion = match (report.findings.len(), report.has_checked()) {
        (0, false) if report.is_cut_short() => {
            "The time ran out before anything was checked".into()
        }
        (0, false) => "No resource had an instance, so nothing was checked".into(),
        (0, _) if report.hidden_notes > 0 => "No errors or warnings".into(),
        (0, _) if report.is_complete() => "No findings".into(),
        (0, _) => "No findings in what was checked".into(),
        _ => {
            format!(
                "{} and {}",
                counted(count(Severity::Error), "error"),
                counted(count(Severity::Warning), "warning")
            )
        }
    };
    match (count(Severity::Note), report.hidden_notes) {
        (0, 0) => {}
        (shown, 0) => conclusion += &format!("; {}", counted(shown, "note")),
        (_, hidden) => conclusion += &format!("; `--verbose` shows {}", counted(hidden, "note")),
    }
    if let Some(all) = report.destroyed.as_ref().filter(|_| report.has_checked()) {
        let findings =
            if report.findings.is_empty() { String::new() } else { format!(". {conclusion}") };
        let moves_state = report.findings.iter().any(|it| it.oracle == rules::MOVED_STATE.name);
        let condition = if moves_state { ", if the state is migrated" } else { "" };
        let headline = summary::headline(report, summary::in_backticks);
        conclusion = format!("{headline}. {}{condition}{findings}", destroyed::count(report, all));
    }
    let known = if report.base.is_some() && report.destroyed.is_none() {
        "known already"
    } else {
        "in the baseline"
    };
    for (count, what) in [(report.baselined, known), (report.ignored, "ignored")] {
        conclusion += &if count > 0 { format!("; {count} more {what}") } else { String::new() };
    }
    match (report.is_interrupted, report.is_complete() || !report.has_checked()) {
        (true, _) => conclusion + ". The run was interrupted.",
        (false, false) => conclusion + ". The check is incomplete.",
        (false, true) => conclusion + ".",
    }
}

pub(super) fn command(report: &Report) -> &'static str {
    if report.destroyed.is_some() { "diff" } else { "check" }
}
