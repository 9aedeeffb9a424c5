//! The summary of a `diff` that all formats share: the headline, a row for each root, and the plan.

use std::collections::BTreeMap;

use tfchurn_check::{
    ChangeOutcome, Destroyed, PlanCounts, PlannedAction, PlannedChange, Report, RootPlan,
};
use tfchurn_oracles::wording::{address_list, counted};

use super::{Page, Tone};

/// Formats a name from a user's files as code.
pub type Quote = fn(&str) -> String;

pub fn in_backticks(name: &str) -> String {
    format!("`{name}`")
}

pub fn outcome(outcome: ChangeOutcome) -> &'static str {
    match outcome {
        ChangeOutcome::NoChange => "no change",
        ChangeOutcome::Safe => "safe",
        ChangeOutcome::Unknown => "unknown",
        ChangeOutcome::Destroys => "destroys",
    }
}

/// Formats the counts of `plans`, such as `+3 ~2 -0, 1 moved`.
pub fn counts<'a>(plans: impl IntoIterator<Item = &'a RootPlan>) -> String {
    let PlanCounts { add, change, destroy, moves, import, forget, possible } =
        PlanCounts::of(plans);
    let others =
        [(moves, "moved"), (import, "imported"), (forget, "forgotten"), (possible, "possible")];
    let others =
        others.iter().filter(|it| it.0 > 0).map(|(count, what)| format!(", {count} {what}"));
    format!("+{add} ~{change} -{destroy}{}", String::from_iter(others))
}

/// Names the worst loss, as in ``Destroys the data in `aws_db_instance.main` and 1 more: +1 ~0 -2``.
pub fn headline(report: &Report, quote: Quote) -> String {
    let all = Vec::from_iter(report.destroyed.iter().flatten());
    let call = report.plans.iter().flat_map(|it| &it.deleted_calls).next();
    let worst = all.iter().rev().max_by_key(|it| it.severity_key());
    let named = |worst: &Destroyed| {
        let is_as_severe = |it: &&&Destroyed| {
            it.is_certain() == worst.is_certain() && (it.holds_data() || !worst.holds_data())
        };
        let others = Some(all.iter().filter(is_as_severe).count() - 1).filter(|it| *it > 0);
        quote(&worst.address.to_string())
            + &others.map(|it| format!(" and {it} more")).unwrap_or_default()
    };
    let lead = match (worst, call, report.outcome()) {
        (Some(it), ..) if it.is_certain() && it.holds_data() => {
            format!("Destroys the data in {}", named(it))
        }
        (_, Some(call), _) => format!("Destroys everything in {}", quote(call.as_str())),
        (Some(it), ..) if it.is_certain() => format!("Destroys {}", named(it)),
        (Some(it), ..) if it.holds_data() => {
            format!("Unknown, and may destroy the data in {}", named(it))
        }
        (Some(it), ..) => format!("Unknown, and may destroy {}", named(it)),
        (.., ChangeOutcome::NoChange) => "No change".into(),
        (.., ChangeOutcome::Safe) => "Safe".into(),
        _ => "Unknown".into(),
    };
    format!("{lead}: {}", counts(&report.plans))
}

/// The folder, and the environment if there is one.
pub fn place(folder: &std::path::Path, environment: Option<&String>) -> String {
    match (folder.to_string_lossy(), environment) {
        (folder, Some(name)) if folder == "." => name.clone(),
        (folder, Some(name)) => format!("{folder} ({name})"),
        (folder, None) => folder.into(),
    }
}

/// One root in one environment.
pub struct RootRow {
    pub place: String,
    pub outcome: ChangeOutcome,
    pub counts: String,
}

/// The rows, worst outcome first. A root that could not be compared also gets one.
pub fn rows(report: &Report) -> Vec<RootRow> {
    let compared = report.plans.iter().map(|it| RootRow {
        place: place(&it.folder, it.environment.as_ref()),
        outcome: it.outcome,
        counts: counts([it]),
    });
    let failed = report.failures.iter().map(|it| RootRow {
        place: place(&it.0, None),
        outcome: ChangeOutcome::Unknown,
        counts: "not compared".into(),
    });
    let mut rows = Vec::from_iter(compared.chain(failed));
    rows.sort_by_key(|it| std::cmp::Reverse(it.outcome));
    rows
}

/// Such as `update` or `may update`.
fn verb(planned: &PlannedChange) -> String {
    format!("{}{}", if planned.is_certain() { "" } else { "may " }, planned.action)
}

fn details(planned: &PlannedChange) -> String {
    let previous = planned.previous.iter().map(|it| format!("from {it}"));
    let all = Vec::from_iter(previous.chain(planned.arguments.iter().map(ToString::to_string)));
    if all.is_empty() { String::new() } else { format!(" ({})", all.join(", ")) }
}

/// Describes the changes in `plan`, except those that the report already lists as destroyed. If
/// `by_call` is true, resources in one module call that get the same change are counted on a single
/// line.
pub fn lines(report: &Report, plan: &RootPlan, by_call: bool) -> Vec<String> {
    let is_listed = |change: &PlannedChange| {
        let mut all = report.destroyed.iter().flatten();
        change.action.destroys()
            && all.any(|it| {
                it.address == change.address
                    && (&it.folder, &it.environment) == (&plan.folder, &plan.environment)
            })
    };
    let mut groups: BTreeMap<_, Vec<&PlannedChange>> = BTreeMap::new();
    for change in plan.changes.iter().filter(|it| !is_listed(it)) {
        let call = change.address.resource.modules.first().filter(|_| by_call);
        let owner = call.ok_or(&change.address.resource);
        let is_alone = change.previous.is_some() && call.is_none();
        groups
            .entry((
                change.action,
                !change.is_certain(),
                owner,
                &change.arguments,
                is_alone.then_some(&change.address),
            ))
            .or_default()
            .push(change);
    }
    let line = |((action, _, owner, ..), all): (
        (PlannedAction, _, Result<_, _>, _, _),
        Vec<&PlannedChange>,
    )| {
        match owner {
            Ok(call) if all.len() > 1 => {
                let first = PlannedChange { previous: None, action, ..all[0].clone() };
                format!(
                    "{} {} in module.{call}{}",
                    verb(&first),
                    counted(all.len(), "instance"),
                    details(&first)
                )
            }
            _ => format!(
                "{} {}{}",
                verb(all[0]),
                address_list(all.iter().map(|it| &it.address)),
                details(all[0])
            ),
        }
    };
    let outputs = match &plan.outputs[..] {
        [] => None,
        [only] => Some(format!("change the output {only}")),
        all if by_call => Some(format!("change {} outputs", all.len())),
        all => Some(format!("change the outputs {}", all.join(", "))),
    };
    groups.into_iter().map(line).chain(outputs).collect()
}

pub fn text(report: &Report, page: &mut Page) {
    for plan in &report.plans {
        let place = Some(place(&plan.folder, plan.environment.as_ref())).filter(|it| it != ".");
        let place = place.map(|it| format!(" for {it}")).unwrap_or_default();
        page.line(
            Tone::Strong,
            format!("Plan{place}: {} ({})", counts([plan]), outcome(plan.outcome)),
        );
        lines(report, plan, false).iter().for_each(|it| page.line(Tone::Plain, format!("  {it}")));
    }
    if !report.plans.is_empty() {
        page.line(Tone::Plain, "");
    }
}
