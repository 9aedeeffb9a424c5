//! The plans of one scenario under several semantics, side by side.

use std::collections::BTreeSet;

use tfchurn_oracles::outline::{Outline, Played};
use tfchurn_sim::address::Address;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::Named;

use super::{Page, Tone, location};

const MOST_ROWS: usize = 200;

pub struct Comparison<'a> {
    pub semantics: &'a [Named],
    pub steps: &'a [Step],
    /// One for each semantics.
    pub outlines: &'a [Result<Outline, Diagnostic>],
}

impl Comparison<'_> {
    /// Step `at` under each semantics that gets that far.
    pub fn played(&self, at: usize) -> impl Iterator<Item = (&str, Option<&Played>)> {
        self.semantics.iter().zip(self.outlines).map(move |(named, outline)| {
            (&*named.name, outline.as_ref().ok().and_then(|it| it.steps.get(at)))
        })
    }

    /// What went wrong before the first step.
    pub fn notes(&self) -> Vec<String> {
        let note = |(named, outline): (&Named, &Result<Outline, Diagnostic>)| {
            match outline {
            Err(failure) => Some(format!("under {}, the scenario cannot be run: {failure}", named.name)),
            Ok(outline) => (outline.first_failure.as_ref())
                .map(|why| format!("under {}, the first apply fails ({why}), so hindsight built the starting state", named.name)),
        }
        };
        self.semantics.iter().zip(self.outlines).filter_map(note).collect()
    }

    /// A heading row, and one for each instance that some semantics changes.
    pub fn rows(&self, at: usize) -> Vec<Vec<(Tone, String)>> {
        let addresses: BTreeSet<&Address> = self
            .played(at)
            .filter_map(|(_, it)| it)
            .flat_map(|it| it.record.actions.keys())
            .collect();
        let cell = |played: Option<&Played>, address| match (
            played,
            played.and_then(|it| it.record.actions.get(address)),
        ) {
            (Some(played), Some(action)) if played.needless.contains(address) => {
                (Tone::Bad, format!("{action} (needless)"))
            }
            (_, Some(action)) => (Tone::Plain, action.to_string()),
            (Some(played), None) if played.record.error.is_none() => (Tone::Faint, "-".into()),
            _ => (Tone::Faint, "(no plan)".into()),
        };
        let row = |address| {
            let name: &Address = address;
            [(Tone::Plain, name.to_string())]
                .into_iter()
                .chain(self.played(at).map(|(_, it)| cell(it, address)))
                .collect()
        };
        let heading = [""]
            .into_iter()
            .chain(self.played(at).map(|(name, _)| name))
            .map(|it| (Tone::Strong, it.into()))
            .collect();
        // However many rows there are, each that destroys something is shown.
        let destroys = |address: &Address| {
            self.played(at).any(|(_, it)| {
                it.and_then(|it| it.record.actions.get(address)).is_some_and(|it| it.destroys())
            })
        };
        let (mut shown, total) = (addresses, &mut 0);
        shown.retain(|address| {
            *total += 1;
            *total <= MOST_ROWS || destroys(address)
        });
        let rest = Some(*total - shown.len()).filter(|rest| *rest > 0);
        let rest = rest
            .map(|rest| vec![(Tone::Faint, format!("and {rest} more, none of them destroyed"))]);
        [heading].into_iter().chain(shown.into_iter().map(row)).chain(rest).collect()
    }

    /// What step `at` could not evaluate under some semantics.
    fn unevaluated_in(&self, at: usize) -> BTreeSet<String> {
        let all = self.played(at).filter_map(|(_, it)| it).flat_map(|it| &it.unevaluated);
        all.map(|it| format!("not evaluated, so it may change: {}: {}", it.subject, it.reason))
            .collect()
    }

    pub fn unevaluated(&self) -> BTreeSet<String> {
        (0..self.steps.len()).flat_map(|at| self.unevaluated_in(at)).collect()
    }

    /// Failures, and with `lists_findings` what the oracles say.
    pub fn remarks(&self, at: usize, lists_findings: bool) -> Vec<String> {
        let mut remarks = Vec::new();
        for (name, played) in self.played(at).filter_map(|(name, it)| Some((name, it?))) {
            remarks.extend(
                played.record.error.iter().map(|why| format!("{name}: the plan fails: {why}")),
            );
            remarks.extend(
                played
                    .record
                    .apply_error
                    .iter()
                    .map(|why| format!("{name}: the apply fails: {why}")),
            );
            remarks.extend(played.survivors.iter().map(|line| format!("{name}: {line}")));
            let findings = played.findings.iter().filter(|_| lists_findings);
            remarks.extend(findings.map(|it| {
                format!(
                    "{name}: [{}] {}: {} ({})",
                    it.oracle,
                    it.resource,
                    it.headline,
                    location(it.place())
                )
            }));
        }
        remarks.extend(self.unevaluated_in(at));
        remarks
    }

    pub fn text(&self, lists_findings: bool) -> String {
        let mut page = Page::default();
        self.notes().iter().for_each(|note| page.line(Tone::Doubtful, format!("note: {note}")));
        for (at, step) in self
            .steps
            .iter()
            .enumerate()
            .filter(|(at, _)| self.played(*at).any(|(_, it)| it.is_some()))
        {
            page.line(Tone::Strong, format!("Step {}: {step}", at + 1));
            let (rows, remarks) = (self.rows(at), self.remarks(at, lists_findings));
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
}
