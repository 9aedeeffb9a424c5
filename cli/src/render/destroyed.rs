//! Describes the instances that a change destroys, for all formats.

use std::collections::BTreeMap;

use tfchurn_check::{ChangeOutcome, Destroyed, Report, Verdict};
use tfchurn_oracles::wording::{all_addresses, counted};

use super::{Page, Tone, summary};

/// Groups the destroyed instances by resource, environment and reason.
pub fn groups(report: &Report) -> Vec<Vec<&Destroyed>> {
    let mut groups: BTreeMap<_, Vec<&Destroyed>> = BTreeMap::new();
    for instance in report.destroyed.iter().flatten() {
        let reason = instance.successor.is_none().then_some(&instance.reason);
        let severity_order = (std::cmp::Reverse(instance.severity_key()), instance.verdict);
        groups
            .entry((
                &instance.folder,
                &instance.environment,
                severity_order,
                &instance.address.resource,
                instance.action,
                reason,
            ))
            .or_default()
            .push(instance);
    }
    groups.into_values().collect()
}

/// The folder, and the environment if there is one.
pub fn place(destroyed: &Destroyed) -> String {
    summary::place(&destroyed.folder, destroyed.environment.as_ref())
}

/// Why a group is destroyed, with which values, and whether it holds data or is accepted.
pub fn reason(group: &[&Destroyed]) -> String {
    let first = group[0];
    let values = first.values.iter().map(|it| format!(", with {it}"));
    let data = if first.holds_data() { "; it holds data" } else { "" };
    let accepted = if first.is_accepted { "; this is accepted" } else { "" };
    format!("{}{}{data}{accepted}", why(group), values.collect::<String>())
}

/// A line for each group, with every instance named.
pub fn lines(report: &Report) -> Vec<String> {
    let line = |group: Vec<&Destroyed>| {
        let (first, addresses) = (group[0], all_addresses(group.iter().map(|it| &it.address)));
        format!(
            "{}: {} {addresses} ({}): {} ({})",
            place(first),
            first.action,
            first.verdict,
            reason(&group),
            first.line
        )
    };
    groups(report).into_iter().map(line).collect()
}

pub fn text(report: &Report, page: &mut Page) {
    let groups = groups(report);
    for in_one_place in groups.chunk_by(|a, b| place(a[0]) == place(b[0])) {
        let heading = place(in_one_place[0][0]);
        page.line(
            Tone::Strong,
            if heading == "." { "Destroyed:".into() } else { format!("Destroyed in {heading}:") },
        );
        for group in in_one_place {
            let first = group[0];
            let tone = if first.verdict.is_avoidable() || first.holds_data() {
                Tone::Bad
            } else {
                Tone::Doubtful
            };
            page.span(tone, format!("  {:<9} {:<7}", first.verdict.to_string(), first.action));
            page.line(
                Tone::Plain,
                format!(" {}", all_addresses(group.iter().map(|it| &it.address))),
            );
            page.line(Tone::Faint, format!("{:20}{}: {}", "", first.line, reason(group)));
        }
        page.line(Tone::Plain, "");
    }
}

/// Counts the verdicts, as in `This change destroys 3 instances: 2 moved, 1 needed`.
pub fn count(report: &Report, all: &[Destroyed]) -> String {
    let calls = report.plans.iter().map(|it| it.deleted_calls.len()).sum::<usize>();
    if calls > 0 && all.is_empty() {
        return format!(
            "This change deletes {} and every resource inside",
            counted(calls, "module call")
        );
    }
    let mut counts: BTreeMap<Verdict, usize> = BTreeMap::new();
    all.iter().for_each(|it| *counts.entry(it.verdict).or_default() += 1);
    let verb = if !all.iter().any(Destroyed::is_certain) { "may destroy" } else { "destroys" };
    let counts: Vec<String> =
        counts.iter().map(|(verdict, count)| format!("{count} {verdict}")).collect();
    match (all.len(), report.is_complete() && report.outcome() != ChangeOutcome::Unknown) {
        (0, true) => "This change destroys nothing".into(),
        (0, false) => "This change destroys nothing in what could be compared".into(),
        (count, _) => {
            format!("This change {verb} {}: {}", counted(count, "instance"), counts.join(", "))
        }
    }
}

/// The reason why the first instance in `group` is destroyed. If the other reasons differ, as they
/// do when each names a new address, this adds "and so on".
pub fn why(group: &[&Destroyed]) -> String {
    let reasons_differ = group.iter().any(|it| it.reason != group[0].reason);
    group[0].reason.clone() + if reasons_differ { ", and so on" } else { "" }
}
