//! Chooses which hit to report for a resource. A hit is one violation that the search found, with
//! the edit that caused it. The most harmful hit wins, and among equals the most ordinary edit does.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use tfchurn_explore::{Hit, Search, StartOrigin};
use tfchurn_oracles::edit::{Edit, Occasion};
use tfchurn_oracles::invariants::Harm;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::layout::Role;
use tfchurn_sim::source::Sources;

use crate::commands::check::{adjustments, recheck, rerun};
use crate::report::finding::{Downgrade, Finding, Severity};

/// The most hits on one resource that are rerun in search of one whose finding is an error.
const MAX_EXPLAINED: usize = 12;

/// Ranks the hits of one search, and turns the best into findings.
pub(crate) struct Chooser<'a> {
    pub search: &'a Search<'a>,
    pub masked_code: &'a Sources,
    pub role: Role,
}

impl Chooser<'_> {
    /// Ranks a hit first by whether it occurs under a checked release and not only an older one, then by harm.
    fn grade(&self, hit: &Hit) -> (bool, Harm) {
        (hit.semantics < self.search.checked_semantics_count, hit.violation.harm)
    }

    /// Drops the redundant hits on one resource, and sorts the rest with the best first.
    pub fn sort(&self, hits: &mut Vec<Hit>) {
        // Which sequences are tried varies with the code, which would make a baseline unstable. So a
        // sequence is kept only if it is worse than every single edit.
        let is_sequence = |hit: &Hit| hit.steps.len() > 1;
        let weight = |hit: &Hit| (self.grade(hit), hit.edit.occasion() == Occasion::Everyday);
        let worst_single = hits.iter().filter(|hit| !is_sequence(hit)).map(weight).max();
        hits.retain(|hit| !is_sequence(hit) || Some(weight(hit)) > worst_single);
        // A violation that needs no edit occurs with every edit, so naming an input would mislead.
        let needs_no_edit = |hit: &Hit| matches!(*hit.edit, Edit::FirstApply | Edit::Nothing);
        let is_failed_first_plan =
            |hit: &Hit| hit.steps.is_empty() && hit.violation.victims.is_empty();
        if hits.iter().any(|hit| needs_no_edit(hit) && !is_failed_first_plan(hit)) {
            hits.retain(needs_no_edit);
        }
        hits.sort_by_key(|hit| {
            let is_grown = self.search.starts.all[hit.start].origin == StartOrigin::Grown;
            let is_everyday = hit.edit.occasion() == Occasion::Everyday;
            let is_unlikely = hit.edit.occasion() == Occasion::UnlikelyCaller;
            (
                Reverse((self.grade(hit), is_everyday)),
                is_unlikely,
                is_grown,
                hit.start > 0,
                hit.edit.rarity(),
            )
        });
    }

    /// Returns the best hit of each sorted list, with its finding. A list's hits are rerun and turned
    /// into findings in order, until one of them gives an error.
    pub fn best<'h>(&self, lists: Vec<Vec<&'h Hit>>) -> Vec<Option<(&'h Hit, Finding)>> {
        let mut candidates: Vec<_> =
            lists.into_iter().map(|hits| self.candidates(hits).into_iter()).collect();
        let mut best: Vec<Option<(&Hit, Finding)>> = candidates.iter().map(|_| None).collect();
        loop {
            let lacks_error =
                |at: &usize| best[*at].as_ref().is_none_or(|(_, it)| it.severity < Severity::Error);
            let without_error: Vec<usize> = (0..best.len()).filter(lacks_error).collect();
            let round: Vec<(&Hit, usize)> = without_error
                .into_iter()
                .filter_map(|at| Some((candidates[at].next()?, at)))
                .collect();
            if round.is_empty() {
                return best;
            }
            let explained = rerun::by_scenario(round.clone(), |hits| self.explain(&hits));
            for ((hit, at), finding) in round.into_iter().zip(explained) {
                let is_better = |new: &Finding| {
                    best[at].as_ref().is_none_or(|(_, it)| new.severity > it.severity)
                };
                if let Some(finding) = finding.filter(is_better) {
                    best[at] = Some((hit, finding));
                }
            }
        }
    }

    /// Returns the first of `hits`, and any others that may be more severe once they are explained.
    fn candidates<'h>(&self, hits: Vec<&'h Hit>) -> Vec<&'h Hit> {
        let mut seen = BTreeSet::new();
        let may_be_worse = |hit: &Hit| {
            self.grade(hit) == (true, Harm::Loss)
                && matches!(
                    hit.edit.occasion(),
                    Occasion::Everyday | Occasion::ByHand | Occasion::Caller
                )
        };
        let candidates = hits.into_iter().enumerate().filter(|(at, hit)| {
            (*at == 0 || may_be_worse(hit)) && seen.insert((hit.start, hit.edit.subjects()))
        });
        candidates.take(MAX_EXPLAINED).map(|(_, hit)| hit).collect()
    }

    /// Reruns a scenario and builds a finding for each of `hits`, which share that scenario and an oracle.
    fn explain(&self, hits: &[(&Hit, usize)]) -> Vec<Option<Finding>> {
        let first = hits[0].0;
        let (start, semantics) =
            (&self.search.starts.all[first.start], self.search.semantics[first.semantics]);
        let steps = rerun::shrunk(start, first, semantics);
        let nodes = Vec::from_iter(hits.iter().map(|it| it.0.violation.node));
        let refuted = recheck::refuted(first, start, &steps, semantics, &nodes);
        let explain = |trial: &Trial| {
            let violations = rerun::violations(first.oracle, trial);
            let finding = |(hit, _): &(&Hit, usize)| {
                let violation =
                    violations.get(&hit.violation.node).filter(|it| !refuted.contains(&it.node))?;
                let mut finding = Finding::new(
                    trial,
                    hit.oracle,
                    violation,
                    Edit::clone(&hit.edit),
                    self.masked_code,
                );
                if hit.semantics >= self.search.checked_semantics_count {
                    finding.downgrade(Downgrade::OlderRelease);
                } else if start.is_refused {
                    finding.downgrade(Downgrade::RefusedStart);
                }
                if let Some(address) = adjustments::assumed_origin(trial, violation.node) {
                    finding
                        .cap_at_warning(Downgrade::Assumed(format!("this replaces `{address}`")));
                }
                adjustments::adjust(hit, self.search.starts, self.role, &mut finding);
                finding.scenario.steps = steps.clone();
                Some(finding)
            };
            hits.iter().map(finding).collect()
        };
        rerun::last_trial(start, &steps, semantics, explain)
            .unwrap_or_else(|| vec![None; hits.len()])
    }
}
