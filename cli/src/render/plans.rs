//! The plans of one scenario under several semantics, side by side.

use std::collections::BTreeSet;

use tfchurn_check::plan::{PlanComparison, ScenarioResult, StepResult};
use tfchurn_sim::address::Address;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::NamedSemantics;

use super::edits::headline;
use super::{Page, Tone, location};

const MOST_ROWS: usize = 200;

/// Notes on what failed before the first step.
pub fn notes(comparison: &PlanComparison) -> Vec<String> {
    let note = |(named, outline): (&NamedSemantics, &Result<ScenarioResult, Diagnostic>)| {
        match outline {
        Err(failure) => {
            Some(format!("under {}, the scenario cannot be run: {failure}", named.name))
        }
        Ok(outline) => (outline.first_failure.as_ref()).map(|why| {
            format!(
                "under {}, the first apply fails ({why}), so the starting state was built as if every value were known",
                named.name
            )
        }),
    }
    };
    comparison.semantics.iter().zip(&comparison.results).filter_map(note).collect()
}

/// The table for step `at`: a heading, and a row for each instance that any semantics changes.
pub fn rows(comparison: &PlanComparison, at: usize) -> Vec<Vec<(Tone, String)>> {
    let addresses: BTreeSet<&Address> = comparison
        .results_of_step(at)
        .filter_map(|(_, it)| it)
        .flat_map(|it| it.record.actions.keys())
        .collect();
    let cell = |step_result: Option<&StepResult>, address| match (
        step_result,
        step_result.and_then(|it| it.record.actions.get(address)),
    ) {
        (Some(step_result), Some(action)) if step_result.needless.contains(address) => {
            (Tone::Bad, format!("{action} (needless)"))
        }
        (_, Some(action)) => (Tone::Plain, action.to_string()),
        (Some(step_result), None) if step_result.record.error.is_none() => {
            (Tone::Faint, "-".into())
        }
        _ => (Tone::Faint, "(no plan)".into()),
    };
    let row = |address| {
        let name: &Address = address;
        [(Tone::Plain, name.to_string())]
            .into_iter()
            .chain(comparison.results_of_step(at).map(|(_, it)| cell(it, address)))
            .collect()
    };
    let heading = [""]
        .into_iter()
        .chain(comparison.results_of_step(at).map(|(name, _)| name))
        .map(|it| (Tone::Strong, it.into()))
        .collect();
    // Rows that destroy something are shown even past the row limit.
    let destroys = |address: &Address| {
        comparison.results_of_step(at).any(|(_, it)| {
            it.and_then(|it| it.record.actions.get(address)).is_some_and(|it| it.destroys())
        })
    };
    let (mut visible_addresses, total) = (addresses, &mut 0);
    visible_addresses.retain(|address| {
        *total += 1;
        *total <= MOST_ROWS || destroys(address)
    });
    let rest = Some(*total - visible_addresses.len()).filter(|rest| *rest > 0);
    let rest =
        rest.map(|rest| vec![(Tone::Faint, format!("and {rest} more, none of them destroyed"))]);
    [heading].into_iter().chain(visible_addresses.into_iter().map(row)).chain(rest).collect()
}

/// What step `at` could not evaluate under some semantics.
fn unevaluated_in(comparison: &PlanComparison, at: usize) -> BTreeSet<String> {
    let all =
        comparison.results_of_step(at).filter_map(|(_, it)| it).flat_map(|it| &it.unevaluated);
    all.map(|it| format!("not evaluated, so it may change: {}: {}", it.subject, it.reason))
        .collect()
}

pub fn unevaluated(comparison: &PlanComparison) -> BTreeSet<String> {
    (0..comparison.steps.len()).flat_map(|at| unevaluated_in(comparison, at)).collect()
}

/// The failures and findings of step `at`, and what it could not evaluate.
pub fn remarks(comparison: &PlanComparison, at: usize) -> Vec<String> {
    let mut remarks = Vec::new();
    for (name, step_result) in
        comparison.results_of_step(at).filter_map(|(name, it)| Some((name, it?)))
    {
        remarks.extend(
            step_result.record.error.iter().map(|why| format!("{name}: the plan fails: {why}")),
        );
        remarks.extend(
            step_result
                .record
                .apply_error
                .iter()
                .map(|why| format!("{name}: the apply fails: {why}")),
        );
        remarks.extend(step_result.last_writers.iter().map(|line| format!("{name}: {line}")));
        let findings = step_result.findings.iter();
        remarks.extend(findings.map(|it| {
            format!(
                "{name}: [{}] {}: {} ({})",
                it.oracle,
                it.site.resource,
                headline(it),
                location(it.place())
            )
        }));
    }
    remarks.extend(unevaluated_in(comparison, at));
    remarks
}

pub fn text(comparison: &PlanComparison) -> String {
    let mut page = Page::default();
    notes(comparison).iter().for_each(|note| page.line(Tone::Doubtful, format!("note: {note}")));
    for (at, step) in comparison
        .steps
        .iter()
        .enumerate()
        .filter(|(at, _)| comparison.results_of_step(*at).any(|(_, it)| it.is_some()))
    {
        page.line(Tone::Strong, format!("Step {}: {step}", at + 1));
        let (rows, remarks) = (rows(comparison, at), remarks(comparison, at));
        match rows.len() {
            1 if remarks.is_empty() => page.line(Tone::Faint, "  no changes"),
            1 => {}
            _ => page.table(&rows),
        }
        remarks.iter().for_each(|remark| page.line(Tone::Doubtful, format!("  {remark}")));
        page.line(Tone::Plain, "");
    }
    page.finish()
}
