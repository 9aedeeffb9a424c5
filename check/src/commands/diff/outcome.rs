//! What comparing one root with one set of values comes to.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::guesses::Choices;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::value::GuessSource;

use super::unresolved::Unresolved;
use crate::report::destroyed::Destroyed;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, Reason};
use crate::report::verdict::Verdict;

#[derive(Default)]
pub struct Outcome {
    pub destroyed: Vec<Destroyed>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// How many sets of values were compared.
    pub scenarios: usize,
    /// Why the base cannot be loaded or applied with these values, or the head loaded.
    pub failure: Option<Diagnostic>,
    /// What the base was applied with.
    pub inputs: Option<Inputs>,
    /// The values that the code tells apart for each guess.
    pub choices: Choices,
    /// The guesses with other values of which the answer could be another.
    pub open: BTreeSet<GuessSource>,
    /// The paths that the base may read with other values.
    pub unresolved: BTreeSet<Unresolved>,
}

impl Outcome {
    pub fn failed(failure: Diagnostic) -> Outcome {
        Outcome { failure: Some(failure), ..Outcome::default() }
    }

    pub fn has_failing_head(&self) -> bool {
        self.omissions.iter().any(|it| it.reason == Reason::HeadFails)
    }

    /// Only what it destroys beyond `known`, with the findings on that, and the missing modules that it reaches.
    pub fn news_beside(self, known: &[&Destroyed]) -> Outcome {
        let Outcome { mut destroyed, mut findings, mut omissions, scenarios, .. } = self;
        omissions.retain(|it| matches!(it.reason, Reason::ReachesMissingModule | Reason::NoCode));
        destroyed.retain(|it| known.iter().all(|known| known.address != it.address));
        findings.retain(|it| {
            it.impact.victims.iter().any(|victim| destroyed.iter().any(|it| it.address == *victim))
        });
        Outcome { destroyed, findings, omissions, scenarios, ..Outcome::default() }
    }

    pub fn add_choices(&mut self, choices: &Choices) {
        choices.iter().for_each(|(source, values)| {
            self.choices.entry(source.clone()).or_default().extend(values.clone())
        });
    }

    /// Of several starts: for each resource, what the first that is sure of it shows.
    pub fn of_starts(outcomes: Vec<Outcome>) -> Outcome {
        let (mut all, mut destroyed) =
            (Outcome { scenarios: outcomes.len(), ..Outcome::default() }, BTreeMap::new());
        let mut findings: BTreeMap<_, Finding> = BTreeMap::new();
        let doubt = |all: &[Destroyed]| {
            all.iter()
                .map(|it| (it.verdict == Verdict::Undecided, !it.verdict.is_avoidable()))
                .min()
        };
        for (at, mut outcome) in outcomes.into_iter().enumerate() {
            if at == 0 {
                (all.choices, all.open) = (outcome.choices, outcome.open);
            }
            outcome.destroyed.sort_by(|a, b| a.address.cmp(&b.address));
            for own in outcome.destroyed.chunk_by(|a, b| a.address.resource == b.address.resource) {
                let best: &mut Vec<Destroyed> = destroyed
                    .entry(own[0].address.resource.clone())
                    .or_insert_with(|| own.to_vec());
                if doubt(own) < doubt(best) {
                    *best = own.to_vec();
                }
            }
            for finding in outcome.findings {
                let key = (finding.oracle, finding.site.resource.clone());
                if findings.get(&key).is_none_or(|it| it.severity < finding.severity) {
                    findings.insert(key, finding);
                }
            }
            all.omissions.extend(outcome.omissions);
        }
        Outcome {
            destroyed: destroyed.into_values().flatten().collect(),
            findings: findings.into_values().collect(),
            ..all
        }
    }
}
