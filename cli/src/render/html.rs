//! `--format html`: one self-contained page, with no scripts or external resources.

use std::fmt::Write;
use std::path::Path;

use tfchurn_check::Report;
use tfchurn_check::finding::{self, Finding};
use tfchurn_check::picture::Picture;
use tfchurn_check::plan::PlanComparison;
use tfchurn_oracles::wording::address_list;
use tfchurn_sim::plan::Action;
use tfchurn_sim::source::Place;

use super::{
    Tone, destroyed, drawing, escape, fields, location, plans, printable_lines, report, summary,
};

/// How many groups of findings are expanded when the page is opened. The rest are collapsed.
const EXPANDED_GROUPS: usize = 3;
const LONGEST_LINE: usize = 300;

fn page(title: &str, body: &str) -> String {
    let actions = [
        None,
        Some(Action::Create),
        Some(Action::Update),
        Some(Action::Replace),
        Some(Action::Delete),
        Some(Action::Read),
    ];
    let key = |action: Option<Action>| {
        format!(
            "<span style=\"background:{}\">{}</span>",
            drawing::colour(action),
            action.map_or("unchanged".into(), |it| it.to_string())
        )
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{title}</title>\n<style>\n{}</style>\n<h1>{title}</h1>\n\
         <p class=\"legend\">{}<small>Red lines lead from the edit to the instances that it harms, which have red borders.</small></p>\n{body}</html>\n",
        include_str!("page.css"),
        actions.map(key).concat(),
        title = escape(title),
    )
}

fn graph(picture: &Picture) -> String {
    format!("<div class=\"graph\" tabindex=\"0\">{}</div>\n", drawing::svg(picture))
}

fn list(lines: &[String]) -> String {
    format!(
        "<ul>{}</ul>\n",
        lines.iter().map(|line| format!("<li>{}</li>", escape(line))).collect::<String>()
    )
}

fn excerpt(place: &Place, label: &str) -> String {
    let (text, start) = (&*place.file.text, place.range.start);
    let before =
        text.get(..start).and_then(|it| it.rsplit('\n').next()).unwrap_or_default().trim_start();
    let highlighted = place.text().lines().next().unwrap_or_default();
    let after =
        text.get(start + highlighted.len()..).and_then(|it| it.lines().next()).unwrap_or_default();
    let [before, highlighted, after] = [before, highlighted, after]
        .map(|it| escape(&it[..it.floor_char_boundary(LONGEST_LINE)].replace('\t', " ")));
    format!(
        "<pre><small>{}: {}</small>\n{before}<mark>{highlighted}</mark>{after}</pre>\n",
        escape(&location(place)),
        escape(label)
    )
}

fn findings(group: &[&Finding], is_expanded: bool) -> String {
    let first = group[0];
    let mut html = format!(
        "<details{}><summary><span class=\"{severity}\">{severity}</span> {}: {} <small>{}</small></summary>\n",
        if is_expanded { " open" } else { "" },
        escape(first.site.resource.as_str()),
        escape(&super::edits::joint_headline(group)),
        first.oracle,
        severity = first.severity,
    );
    html.extend(first.picture.iter().map(graph));
    html.extend(first.text.labels.iter().map(|(place, label)| excerpt(place, &label.to_string())));
    let same_cause = group[1..].iter().map(|it| {
        (
            "same cause",
            format!(
                "{} ({}, {})",
                address_list(&it.impact.victims),
                location(&it.site.declaration),
                it.oracle
            ),
        )
    });
    let rows = fields(first)
        .into_iter()
        .chain(same_cause)
        .map(|(name, text)| format!("<dt>{name}</dt><dd>{}</dd>", escape(&text)));
    _ = writeln!(html, "<dl>{}</dl>", rows.collect::<String>());
    let moved: String =
        printable_lines(&super::moved_blocks(group)).map(|it| escape(&it) + "\n").collect();
    html.extend((!moved.is_empty()).then(|| format!("<pre>{moved}</pre>\n")));
    if let Some(fix) = &first.fix {
        let line = |line: String| match line.chars().next() {
            Some('+') => format!("<ins>{}</ins>\n", escape(&line)),
            Some('-') => format!("<del>{}</del>\n", escape(&line)),
            _ => escape(&line) + "\n",
        };
        let diff: String = printable_lines(&fix.diff).map(line).collect();
        _ = writeln!(
            html,
            "<details><summary>A simulated rewrite that changes no instance</summary><pre>{diff}</pre></details>"
        );
    }
    html + "</details>\n"
}

pub fn check(report: &Report, folder: &Path) -> String {
    let mut body = format!(
        "<p><b>{}</b> {}</p>\n",
        escape(&report::conclusion(report)),
        escape(&report::coverage(report))
    );
    let row = |it: &summary::RootRow| {
        format!(
            "<tr><td>{}</td><td>{}</td><td>{}</td></tr>\n",
            escape(&it.place),
            summary::outcome(it.outcome),
            it.counts
        )
    };
    let rows = String::from_iter(summary::rows(report).iter().map(row));
    if report.destroyed.is_some() && !rows.is_empty() {
        _ = writeln!(
            body,
            "<table><tr><th>Root</th><th>Outcome</th><th>Plan</th></tr>\n{rows}</table>"
        );
    }
    let plan_lines = report.plans.iter().flat_map(|plan| {
        let place = summary::place(&plan.folder, plan.environment.as_ref());
        summary::lines(report, plan, false).into_iter().map(move |it| format!("{place}: {it}"))
    });
    body.extend(
        finding::by_cause(&report.findings)
            .iter()
            .enumerate()
            .map(|(at, group)| findings(group, at < EXPANDED_GROUPS)),
    );
    for (title, lines) in [
        ("Destroyed", destroyed::lines(report)),
        ("The rest of the plan", plan_lines.collect()),
        ("Notices", report.notices.clone()),
        ("Not checked", report::omissions(report)),
    ] {
        if !lines.is_empty() {
            _ = writeln!(body, "<section><h2>{title}</h2>{}</section>", list(&lines));
        }
    }
    page(&format!("tfchurn {} {}", report::command(report), folder.display()), &body)
}

pub fn plan(comparison: &PlanComparison, name: &str) -> String {
    let mut body = list(&plans::notes(comparison));
    for (at, step) in comparison.steps.iter().enumerate() {
        let cell = |(tone, text): &(Tone, String)| match tone {
            Tone::Strong => format!("<th>{}</th>", escape(text)),
            Tone::Bad => format!("<td class=\"needless\">{}</td>", escape(text)),
            _ => format!("<td>{}</td>", escape(text)),
        };
        let rows: String = plans::rows(comparison, at)
            .iter()
            .map(|row| format!("<tr>{}</tr>\n", row.iter().map(cell).collect::<String>()))
            .collect();
        _ = write!(
            body,
            "<section><h2>Step {}: {}</h2>\n<div class=\"graph\"><table>{rows}</table></div>\n",
            at + 1,
            escape(&step.to_string())
        );
        body += &list(&plans::remarks(comparison, at));
        for (name, picture) in comparison
            .results_of_step(at)
            .filter_map(|(name, step_result)| Some((name, step_result?.picture.as_ref()?)))
        {
            _ = writeln!(
                body,
                "<details open><summary>Under {}</summary>{}</details>",
                escape(name),
                graph(picture)
            );
        }
        body += "</section>\n";
    }
    page(&format!("tfchurn plan {name}"), &body)
}
