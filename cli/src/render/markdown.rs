//! Markdown, for a pull request's comment or a job's summary.

use std::fmt::Write;

use tfchurn_check::finding::{self, Finding};
use tfchurn_check::{Destroyed, Report};
use tfchurn_oracles::wording::address_list;

use super::{destroyed, location, particulars, printable, printable_lines, report};

const MOST_ROWS: usize = 10;

/// Backticks that nothing in `text` can close.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(least - 1) + 1)
}

/// All that comes from a user's files goes in code, where no link, mention or tag is made of it.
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
    let mut page =
        format!("## tfchurn\n\n**{}** {}\n\n", report::verdict(report), sentence(report));
    page += &table(report);
    let findings: String =
        finding::by_cause(&report.findings).iter().map(|it| findings(it)).collect();
    // The table has said what matters, and a reviewer should see it without scrolling.
    page += &match report.destroyed.as_ref().is_some_and(|it| !it.is_empty())
        && !findings.is_empty()
    {
        true => format!(
            "<details><summary>The findings, and what to do</summary>\n\n{findings}</details>\n\n"
        ),
        false => findings,
    };
    for (title, lines) in
        [("Notices", report.notices.clone()), ("Not checked", report::omissions(report))]
    {
        if !lines.is_empty() {
            _ = write!(
                page,
                "### {title}\n\n{}",
                block("text", &lines.iter().map(|it| printable(it) + "\n").collect::<String>())
            );
        }
    }
    page
}

/// The name of a revision is the only part of it that is not ours.
fn sentence(report: &Report) -> String {
    let (all, name) = (report::coverage(report), report.base.as_ref().map(|it| &it.name));
    name.map_or(all.clone(), |it| {
        ["with", "from"].iter().fold(all, |all, word| {
            all.replacen(&format!("{word} {it}"), &format!("{word} {}", code(it)), 1)
        })
    })
}

/// What a change destroys, the gravest first.
fn table(report: &Report) -> String {
    let mut groups = destroyed::groups(report);
    groups.sort_by_key(|it| (!it[0].holds_data(), it[0].verdict));
    let has_places = groups.iter().any(|it| destroyed::place(it[0]) != ".");
    let cell = |text: &str| code(text).replace('|', "\\|");
    let row = |group: &Vec<&Destroyed>| {
        let (first, addresses) = (group[0], address_list(group.iter().map(|it| &it.address)));
        let place = if has_places {
            format!(" {} |", cell(&destroyed::place(first)))
        } else {
            String::new()
        };
        let loss = if first.holds_data() { ", **loses data**" } else { "" };
        let reason = cell(&destroyed::why(group).replace('`', ""));
        format!(
            "|{place} {} | {}{loss} | {} | {reason} | {} |\n",
            cell(&addresses),
            first.action,
            first.verdict,
            cell(&first.line.to_string())
        )
    };
    let (place, rule) = if has_places { (" In |", " --- |") } else { ("", "") };
    let head = format!(
        "|{place} Instances | Action | Verdict | Why | Changed line |\n|{rule} --- | --- | --- | --- | --- |\n"
    );
    let rows = |groups: &[Vec<&Destroyed>]| {
        format!("{head}{}\n", groups.iter().map(row).collect::<String>())
    };
    match groups.split_at(groups.len().min(MOST_ROWS)) {
        ([], _) => String::new(),
        (first, []) => rows(first),
        (first, rest) => format!(
            "{}<details><summary>{} more</summary>\n\n{}</details>\n\n",
            rows(first),
            rest.len(),
            rows(rest)
        ),
    }
}

fn findings(group: &[&Finding]) -> String {
    let (first, mut page) = (group[0], String::new());
    _ = write!(
        page,
        "### {}: {} in {}\n\n",
        first.severity,
        first.oracle,
        code(&first.site.resource)
    );
    let labels =
        first.account.labels.iter().map(|(place, label)| format!("{}: {label}", location(place)));
    let notes = particulars(first).into_iter().map(|(name, text)| format!("{name}: {text}"));
    let fellows = group[1..].iter().map(|it| {
        format!(
            "same cause: {} {} ({})",
            it.site.resource,
            address_list(&it.impact.victims),
            it.oracle
        )
    });
    let lines: Vec<String> = [super::edits::headline(first)]
        .into_iter()
        .chain(labels)
        .chain(notes)
        .chain(fellows)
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
