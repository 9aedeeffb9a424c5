//! Markdown, for a pull request's comment or a job's summary.

use std::fmt::Write;

use tfchurn_check::Report;
use tfchurn_check::finding;
use tfchurn_oracles::wording::address_list;

use super::{location, particulars, printable, printable_lines, report};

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
        format!("## tfchurn\n\n**{}** {}\n\n", report::verdict(report), report::coverage(report));
    for group in finding::by_cause(&report.findings) {
        let first = group[0];
        _ = write!(
            page,
            "### {}: {} in {}\n\n",
            first.severity,
            first.oracle,
            code(&first.site.resource)
        );
        let labels = first
            .account
            .labels
            .iter()
            .map(|(place, label)| format!("{}: {label}", location(place)));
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
        if let Some(fix) = &first.fix {
            _ = write!(
                page,
                "<details><summary>A simulated rewrite that changes no instance</summary>\n\n{}</details>\n\n",
                block("diff", &fix.diff)
            );
        }
    }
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
