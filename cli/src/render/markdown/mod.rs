//! Markdown, for a pull request's comment or a job's summary.

pub mod comment;

use std::fmt::Write;

use tfchurn_check::Report;
use tfchurn_check::finding::{self, Finding};
use tfchurn_check::why::{ExplainedReplacement, PlanExplanation};
use tfchurn_oracles::wording::address_list;

use super::{account, fields, location, printable, printable_lines, report};

const MOST_ROWS: usize = 10;
/// The size limits, in bytes, of a table, the findings and each list. A GitHub comment holds 65,536
/// characters, and tfchurn's GitHub Action puts two reports in one comment.
const TABLE_ROOM: usize = 6_000;
const FINDINGS_ROOM: usize = 12_000;
const LIST_ROOM: usize = 3_000;

/// Returns the `parts` that fit in `room` bytes, and a sentence that counts the rest.
fn fit_to_size(mut parts: Vec<String>, room: usize) -> (Vec<String>, String) {
    let mut used = 0;
    let fitting = parts.iter().take_while(|it| {
        used += it.len();
        used <= room
    });
    let rest = parts.split_off(fitting.count()).len();
    (
        parts,
        if rest == 0 {
            String::new()
        } else {
            format!("There is no room for {rest} more, which `--format text` shows.\n\n")
        },
    )
}

fn fitted_findings(groups: &[Vec<&Finding>]) -> String {
    let (visible_text, rest) =
        fit_to_size(groups.iter().map(|it| findings(it)).collect(), FINDINGS_ROOM);
    visible_text.concat() + &rest
}

fn list(title: &str, lines: impl IntoIterator<Item = String>) -> String {
    match fit_to_size(lines.into_iter().map(|it| printable(&it) + "\n").collect(), LIST_ROOM) {
        (visible_text, rest) if visible_text.is_empty() && rest.is_empty() => rest,
        (visible_text, rest) => {
            format!("### {title}\n\n{}{rest}", block("text", &visible_text.concat()))
        }
    }
}

/// Renders a table, with the rows after the first [`MOST_ROWS`] collapsed.
fn collapsible_table(head: &str, rows: Vec<String>) -> String {
    let (rows, rest) = fit_to_size(rows, TABLE_ROOM);
    let table = |rows: &[String]| format!("{head}{}\n", rows.concat());
    let visible_text = match rows.split_at(rows.len().min(MOST_ROWS)) {
        ([], _) => String::new(),
        (first, []) => table(first),
        (first, more) => format!(
            "{}<details><summary>{} more</summary>\n\n{}</details>\n\n",
            table(first),
            more.len(),
            table(more)
        ),
    };
    visible_text + &rest
}

fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// A run of at least `least` backticks that is longer than any run in `text`.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(least - 1) + 1)
}

/// Renders inline code. Text from a user's files must be rendered as code, where it cannot become a
/// link, an @-mention or an HTML tag.
fn code(text: &str) -> String {
    let (text, fence) = (printable(text), fence(text, 1));
    let padding = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn block(language: &str, text: &str) -> String {
    let (lines, fence): (String, _) =
        (printable_lines(text).map(|line| line + "\n").collect(), fence(text, 3));
    format!("{fence}{language}\n{lines}{fence}\n\n")
}

pub fn check(report: &Report) -> String {
    format!("## tfchurn\n\n**{}** {}\n\n", report::conclusion(report), coverage_sentences(report))
        + &fitted_findings(&finding::by_cause(&report.findings))
        + &list("Notices", report.notices.clone())
        + &list("Not checked", report::omissions(report))
}

pub fn why(explanation: &PlanExplanation) -> String {
    let mut replacements: Vec<&ExplainedReplacement> = explanation.replacements.iter().collect();
    replacements.sort_by_key(|it| !it.verdict.is_avoidable());
    let row = |it: &ExplainedReplacement| {
        format!(
            "| {} | {} | {} |\n",
            cell(&it.address.to_string()),
            it.verdict,
            cell(&it.reason.replace('`', ""))
        )
    };
    let partial =
        if explanation.is_partial { format!(" {}", account::PARTIAL) } else { String::new() };
    format!("## tfchurn\n\n**{}.**{partial}\n\n", account::summary(explanation))
        + &collapsible_table(
            "| Instance | Verdict | Why |\n| --- | --- | --- |\n",
            replacements.into_iter().map(row).collect(),
        )
        + &fitted_findings(&Vec::from_iter(explanation.causes.iter().map(|it| vec![it])))
        + &list(account::DIFFERS, account::differences(explanation))
}

/// The sentences on how much was checked. The only text in them that comes from the user is the
/// name of the base, so that is rendered as code.
fn coverage_sentences(report: &Report) -> String {
    let (all, name) = (report::coverage(report), report.base.as_ref().map(|it| &it.name));
    name.map_or(all.clone(), |it| {
        ["with", "from"].iter().fold(all, |all, word| {
            all.replacen(&format!("{word} {it}"), &format!("{word} {}", code(it)), 1)
        })
    })
}

fn findings(group: &[&Finding]) -> String {
    let (first, mut page) = (group[0], String::new());
    _ = write!(
        page,
        "### {}: {} in {}\n\n",
        first.severity,
        first.oracle,
        code(first.site.resource.as_str())
    );
    let labels =
        first.text.labels.iter().map(|(place, label)| format!("{}: {label}", location(place)));
    let notes = fields(first).into_iter().map(|(name, text)| format!("{name}: {text}"));
    let same_cause = group[1..].iter().map(|it| {
        format!(
            "same cause: {} {} ({})",
            it.site.resource,
            address_list(&it.impact.victims),
            it.oracle
        )
    });
    let lines: Vec<String> = [super::edits::joint_headline(group)]
        .into_iter()
        .chain(labels)
        .chain(notes)
        .chain(same_cause)
        .map(|it| printable(&it))
        .collect();
    page += &block("text", &lines.join("\n"));
    let moved = super::moved_blocks(group);
    page.extend((!moved.is_empty()).then(|| block("hcl", &moved)));
    if let Some(fix) = &first.fix {
        _ = write!(
            page,
            "<details><summary>A simulated rewrite that changes no instance</summary>\n\n{}</details>\n\n",
            block("diff", &fix.diff)
        );
    }
    page
}
