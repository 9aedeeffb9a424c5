//! What comparing one root with one set of values comes to.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Request;
use tfchurn_sim::guesses::Choices;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::value::{GuessSource, Text};

use super::unresolved::Unresolved;
use crate::report::destroyed::Destroyed;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, Reason, Subject};
use crate::report::plan::{Certainty, ChangeOutcome, Planned, PlannedAction, RootPlan};
use crate::report::verdict::Verdict;

#[derive(Default)]
pub struct Outcome {
    pub destroyed: Vec<Destroyed>,
    /// All that the plan does. `destroyed` has the last word on what it destroys.
    pub planned: Vec<Planned>,
    pub outputs: Vec<Text>,
    /// The missing modules that would make the answer better.
    pub requests: BTreeSet<Request>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// The name of its environment.
    pub environment: Option<String>,
    /// Whether it only adds to another outcome, for values that nobody may be using.
    pub is_side_trip: bool,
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
        let Outcome { mut destroyed, mut findings, mut omissions, scenarios, requests, .. } = self;
        omissions.retain(|it| {
            matches!(
                it.reason,
                Reason::ReachesMissingModule | Reason::NoCode | Reason::Unavailable(_)
            )
        });
        destroyed.retain(|it| known.iter().all(|known| known.address != it.address));
        findings.retain(|it| {
            it.impact.victims.iter().any(|victim| destroyed.iter().any(|it| it.address == *victim))
        });
        Outcome {
            destroyed,
            findings,
            omissions,
            scenarios,
            requests,
            is_side_trip: true,
            ..Outcome::default()
        }
    }

    /// Fills in `plan`, which names the root and the environment.
    pub fn summarise(&self, plan: &mut RootPlan) {
        let listed = BTreeMap::from_iter(self.planned.iter().map(|it| (&it.address, it)));
        let destroyed = BTreeSet::from_iter(self.destroyed.iter().map(|it| &it.address));
        let as_planned = |own: &Destroyed| {
            Some(Planned {
                previous: listed.get(&own.address).and_then(|it| it.previous.clone()),
                arguments: own.arguments.clone(),
                certainty: Certainty::of(own.is_certain()),
                ..Planned::new(&own.address, PlannedAction::of(own.action)?)
            })
        };
        let successors =
            BTreeSet::from_iter(self.destroyed.iter().filter_map(|it| it.successor.as_ref()));
        let others =
            self.planned.iter().filter(|it| !destroyed.contains(&it.address)).map(|it| Planned {
                certainty: if successors.contains(&it.address) {
                    Certainty::Certain
                } else {
                    it.certainty
                },
                ..it.clone()
            });
        plan.changes = self.destroyed.iter().filter_map(as_planned).chain(others).collect();
        plan.changes.sort_by(|a, b| a.address.cmp(&b.address));
        plan.outputs.clone_from(&self.outputs);
        let deleted_call = |it: &Omission| match (&it.subject, &it.reason) {
            (
                Subject::Declaration(call),
                Reason::MissingModuleGone(_) | Reason::MissingModuleAccepted,
            ) => Some(call.clone()),
            _ => None,
        };
        plan.deleted_calls = BTreeSet::from_iter(self.omissions.iter().filter_map(deleted_call))
            .into_iter()
            .collect();
        let own =
            if self.destroyed.iter().any(Destroyed::is_certain) || !plan.deleted_calls.is_empty() {
                ChangeOutcome::Destroys
            } else if !self.destroyed.is_empty() || self.failure.is_some() {
                ChangeOutcome::Unknown
            } else if !plan.changes.is_empty() || !plan.outputs.is_empty() {
                ChangeOutcome::Safe
            } else {
                ChangeOutcome::NoChange
            };
        plan.outcome = self.omissions.iter().map(|it| it.kind().outcome()).fold(own, Ord::max);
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
                (all.choices, all.open, all.outputs) =
                    (outcome.choices, outcome.open, outcome.outputs);
            }
            // The first start has the root's own values, and the others show what could be.
            let listed =
                BTreeSet::from_iter(all.planned.iter().map(|it| it.address.resource.clone()));
            let more =
                outcome.planned.into_iter().filter(|it| !listed.contains(&it.address.resource));
            all.planned.extend(more.map(|it| Planned {
                certainty: if at == 0 { it.certainty } else { Certainty::Possible },
                ..it
            }));
            all.requests.extend(outcome.requests);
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
