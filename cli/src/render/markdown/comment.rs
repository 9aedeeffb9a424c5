//! The pull request comment for `diff`. It shows the outcome, a row for each root and what is
//! destroyed, and collapses the rest.

use std::collections::BTreeMap;
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tfchurn_check::destroyed::SourceLine;
use tfchurn_check::finding::{self, Severity};
use tfchurn_check::{ChangeOutcome, Destroyed, OmissionKind, Report};
use tfchurn_oracles::wording::{address_list, counted};
use tfchurn_project::paths::{file_name, is_in_tool_folder};

use tfchurn_sim::files::Vfs;

use super::{
    LIST_ROOM, TABLE_ROOM, block, cell, code, collapsible_table, fit_to_size, fitted_findings,
};
use crate::render::{destroyed, in_repository, printable, report, summary};

/// The size limit, in bytes, of the list of destroyed instances. They matter most, so the limit is
/// higher than that of any other section.
const LOSSES_ROOM: usize = 3 * TABLE_ROOM;
/// If more roots than this have an empty plan, they share one row.
const MOST_UNCHANGED: usize = 4;
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// Renders the comment. A link to a file is `url_prefix`, such as `https://github.com/o/r/blob`,
/// followed by the commit and the path.
pub fn of(report: &Report, url_prefix: Option<&str>) -> String {
    let count = |severity, noun| {
        let all = report.findings.iter().filter(|it| it.severity == severity).count();
        (all > 0).then(|| counted(all, noun))
    };
    let findings = Vec::from_iter(
        count(Severity::Error, "error").into_iter().chain(count(Severity::Warning, "warning")),
    );
    let remarks = [
        (!findings.is_empty()).then(|| format!(" It has {}.", findings.join(" and "))),
        (!report.is_complete())
            .then(|| " Some of it could not be compared, so the check is incomplete.".into()),
        (report.folders.is_empty() && report.outcome() == ChangeOutcome::NoChange)
            .then(|| " The change reaches no root module.".into()),
    ];
    let remarks = String::from_iter(remarks.into_iter().flatten());

    format!("**{}.**{remarks}\n\n", summary::headline(report, code))
        + &table(report)
        + &losses(report, url_prefix)
        + &collapsed_section(
            "What was found, and what to do",
            fitted_findings(&finding::by_cause(&report.findings)),
        )
        + &collapsed_section("The plan", listing(plan(report)))
        + &collapsed_section("Not checked", listing(not_checked(report)))
}

fn table(report: &Report) -> String {
    let mut rows = summary::rows(report);
    let changed = rows.iter().take_while(|it| it.outcome > ChangeOutcome::NoChange).count();
    let unchanged = rows
        .split_off(if rows.len() - changed > MOST_UNCHANGED { changed } else { rows.len() })
        .len();
    let row = |it: &summary::RootRow| {
        format!("| {} | {} | {} |\n", cell(&it.place), summary::outcome(it.outcome), it.counts)
    };
    let more = if changed > 0 { " more" } else { "" };
    let rest = (unchanged > 0)
        .then(|| format!("| {unchanged}{more} roots or environments | no change | +0 ~0 -0 |\n"));
    collapsible_table(
        "| Root | Outcome | Plan |\n|---|---|---|\n",
        rows.iter().map(row).chain(rest).collect(),
    )
}

fn collapsed_section(title: &str, body: String) -> String {
    if body.is_empty() {
        body
    } else {
        format!("<details><summary>{title}</summary>\n\n{body}</details>\n\n")
    }
}

fn listing(lines: Vec<String>) -> String {
    let (visible_lines, rest) =
        fit_to_size(lines.iter().map(|it| printable(it) + "\n").collect(), LIST_ROOM);
    if visible_lines.is_empty() { rest } else { block("text", &visible_lines.concat()) + &rest }
}

fn plan(report: &Report) -> Vec<String> {
    let is_harmless = report.outcome() <= ChangeOutcome::Safe;
    let of_root = |plan: &tfchurn_check::RootPlan| {
        let lines = summary::lines(report, plan, is_harmless);
        let heading = (report.plans.len() > 1 && !lines.is_empty())
            .then(|| summary::place(&plan.folder, plan.environment.as_ref()) + ":");
        heading.into_iter().chain(lines)
    };
    report.plans.iter().flat_map(of_root).collect()
}

/// The lines under "Not checked". If the change is harmless, guesses and notices are left out.
fn not_checked(report: &Report) -> Vec<String> {
    let is_harmless = report.outcome() <= ChangeOutcome::Safe;
    let notices = report.notices.iter().filter(|_| !is_harmless).cloned();
    report::failures(report)
        .chain(report::lines(report, |it| !is_harmless || it != OmissionKind::Guess))
        .chain(notices)
        .collect()
}

/// Lists the destroyed instances by module call, worst first.
fn losses(report: &Report, url_prefix: Option<&str>) -> String {
    let mut by_call: BTreeMap<_, Vec<Vec<&Destroyed>>> = BTreeMap::new();
    for group in destroyed::groups(report) {
        by_call
            .entry((destroyed::place(group[0]), group[0].address.resource.modules.first()))
            .or_default()
            .push(group);
    }
    let mut by_call = Vec::from_iter(by_call);
    by_call.sort_by_key(|it| std::cmp::Reverse(it.1[0][0].severity_key()));
    let mut lines = Vec::new();
    for ((place, call), groups) in by_call {
        let owners = call
            .map(|it| format!("module.{it}"))
            .into_iter()
            .chain(Some(place).filter(|_| report.plans.len() > 1));
        let owners = Vec::from_iter(owners.map(|it| code(&it)));
        let title = if groups[0][0].is_certain() { "Destroyed" } else { "May be destroyed" };
        let place =
            if owners.is_empty() { String::new() } else { format!(" in {}", owners.join(" of ")) };
        let mut heading =
            Some(format!("{}**{title}**{place}:\n\n", if lines.is_empty() { "" } else { "\n" }));
        lines.extend(
            groups
                .iter()
                .map(|it| heading.take().unwrap_or_default() + &loss(it, report, url_prefix)),
        );
    }
    let (visible_lines, rest) = fit_to_size(lines, LOSSES_ROOM);
    if visible_lines.is_empty() { rest } else { visible_lines.concat() + "\n" + &rest }
}

fn loss(group: &[&Destroyed], report: &Report, url_prefix: Option<&str>) -> String {
    let first = group[0];
    let may = if first.is_certain() { "" } else { "may " };
    let data = if first.holds_data() { " **with its data**" } else { "" };
    let accepted = if first.is_accepted { " (accepted)" } else { "" };
    let values = first.values.iter().map(|it| format!(", with {it}"));
    format!(
        "- {may}{} {}{data}{accepted}: {} ({})\n",
        first.action,
        code(&address_list(group.iter().map(|it| &it.address))),
        prose(&(destroyed::why(group) + &String::from_iter(values))),
        link(&first.line, report, url_prefix),
    )
}

/// Renders a sentence for Markdown. Text in backticks becomes inline code, and so does any other
/// stretch of text with a character that could be markup.
fn prose(text: &str) -> String {
    let is_plain =
        |part: &str| part.chars().all(|it| it.is_ascii_alphanumeric() || " ,;'".contains(it));
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 0 && is_plain(part) { part.into() } else { format!(" {} ", code(part.trim())) }
    };
    String::from_iter(text.split('`').enumerate().map(part))
        .replace("  ", " ")
        .replace("` ,", "`,")
        .trim()
        .into()
}

/// Links to `line`, or only names it if the repository's website does not have the file.
fn link(line: &SourceLine, report: &Report, url_prefix: Option<&str>) -> String {
    let path = in_repository(&line.file, Path::new("."));
    let commit = report
        .base
        .as_ref()
        .and_then(|it| it.commits.as_ref())
        .map(|it| &it[usize::from(!line.is_in_base)]);
    let start = url_prefix
        .zip(commit)
        .map(|(url_prefix, commit)| format!("{url_prefix}/{commit}/"))
        .unwrap_or_default();
    let name = code(&format!("{}:{}", file_name(&line.file), line.number));
    let (disk, submodules) = (Vfs::disk(), report.base.iter().flat_map(|it| &it.submodules));
    let is_in_submodule = submodules.into_iter().any(|it| disk.real(&line.file).starts_with(it))
        || report.folders.iter().all(|it| disk.checkout_of(it) != disk.checkout_of(&line.file));
    match is_in_tool_folder(&line.file) || is_in_submodule || path.starts_with("../") {
        true => code(&line.to_string()),
        false => {
            format!("[{name}]({start}{}#L{})", utf8_percent_encode(&path, IN_PATH), line.number)
        }
    }
}
