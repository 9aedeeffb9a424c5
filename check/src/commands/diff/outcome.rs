//! The result of comparing one root in one environment, before it is added to the report.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::PackageRequest;
use tfchurn_sim::guesses::GuessChoices;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::value::{GuessSource, Text};

use super::unresolved::UnresolvedPath;
use crate::report::destroyed::Destroyed;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::plan::{Certainty, ChangeOutcome, PlannedAction, PlannedChange, RootPlan};
use crate::report::verdict::Verdict;

#[derive(Default)]
pub struct DiffOutcome {
    pub destroyed: Vec<Destroyed>,
    /// Everything that the plan does. Where it disagrees with `destroyed`, that list is right.
    pub planned: Vec<PlannedChange>,
    /// The root's outputs that change.
    pub outputs: Vec<Text>,
    /// The missing modules that would improve the answer if they were fetched.
    pub requests: BTreeSet<PackageRequest>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// The name of the environment.
    pub environment: Option<String>,
    /// Whether this outcome is for values that perhaps nobody uses, and so lists only what it adds to
    /// the outcome for the usual values.
    pub is_supplementary: bool,
    /// How many sets of values were compared.
    pub scenarios: usize,
    /// Why the base cannot be loaded or applied with these values, or the head loaded.
    pub failure: Option<Diagnostic>,
    /// What the base was applied with.
    pub inputs: Option<Inputs>,
    /// For each guess, the values that the code singles out, such as `"prod"` in `var.env == "prod"`.
    pub choices: GuessChoices,
    /// The guesses for which another value could change the answer.
    pub deciding_guesses: BTreeSet<GuessSource>,
    /// The paths that the base may read with other values.
    pub unresolved: BTreeSet<UnresolvedPath>,
}

impl DiffOutcome {
    pub fn failed(failure: Diagnostic) -> DiffOutcome {
        DiffOutcome { failure: Some(failure), ..DiffOutcome::default() }
    }

    pub fn has_failing_head(&self) -> bool {
        self.omissions.iter().any(|it| it.reason == OmissionReason::HeadFails)
    }

    /// Keeps only the destructions that are not in `known`, their findings, and the missing modules
    /// that the change reaches.
    pub fn additions_to(self, known: &[&Destroyed]) -> DiffOutcome {
        let DiffOutcome { mut destroyed, mut findings, mut omissions, scenarios, requests, .. } =
            self;
        omissions.retain(|it| {
            matches!(
                it.reason,
                OmissionReason::ReachesMissingModule
                    | OmissionReason::MissingModuleMayRead
                    | OmissionReason::NoCode
                    | OmissionReason::Unavailable(_)
            )
        });
        destroyed.retain(|it| known.iter().all(|known| known.address != it.address));
        findings.retain(|it| {
            it.impact.victims.iter().any(|victim| destroyed.iter().any(|it| it.address == *victim))
        });
        DiffOutcome {
            destroyed,
            findings,
            omissions,
            scenarios,
            requests,
            is_supplementary: true,
            ..DiffOutcome::default()
        }
    }

    /// Fills in `plan`, which names the root and the environment.
    pub fn summarise(&self, plan: &mut RootPlan) {
        let listed = BTreeMap::from_iter(self.planned.iter().map(|it| (&it.address, it)));
        let destroyed = BTreeSet::from_iter(self.destroyed.iter().map(|it| &it.address));
        let as_planned = |instance: &Destroyed| {
            Some(PlannedChange {
                previous: listed.get(&instance.address).and_then(|it| it.previous.clone()),
                arguments: instance.arguments.clone(),
                certainty: Certainty::of(instance.is_certain()),
                ..PlannedChange::new(&instance.address, PlannedAction::of(instance.action)?)
            })
        };
        let successors =
            BTreeSet::from_iter(self.destroyed.iter().filter_map(|it| it.successor.as_ref()));
        let others = self.planned.iter().filter(|it| !destroyed.contains(&it.address)).map(|it| {
            PlannedChange {
                certainty: if successors.contains(&it.address) {
                    Certainty::Certain
                } else {
                    it.certainty
                },
                ..it.clone()
            }
        });
        plan.changes = self.destroyed.iter().filter_map(as_planned).chain(others).collect();
        plan.changes.sort_by(|a, b| a.address.cmp(&b.address));
        plan.outputs.clone_from(&self.outputs);
        let deleted_call = |it: &Omission| match (&it.subject, &it.reason) {
            (
                OmissionSubject::Declaration(call),
                OmissionReason::MissingModuleGone(_) | OmissionReason::MissingModuleAccepted,
            ) => Some(call.clone()),
            _ => None,
        };
        plan.deleted_calls = BTreeSet::from_iter(self.omissions.iter().filter_map(deleted_call))
            .into_iter()
            .collect();
        let of_changes =
            if self.destroyed.iter().any(Destroyed::is_certain) || !plan.deleted_calls.is_empty() {
                ChangeOutcome::Destroys
            } else if !self.destroyed.is_empty() || self.failure.is_some() {
                ChangeOutcome::Unknown
            } else if !plan.changes.is_empty() || !plan.outputs.is_empty() {
                ChangeOutcome::Safe
            } else {
                ChangeOutcome::NoChange
            };
        plan.outcome =
            self.omissions.iter().map(|it| it.kind().outcome()).fold(of_changes, Ord::max);
    }

    pub fn add_choices(&mut self, choices: &GuessChoices) {
        choices.iter().for_each(|(source, values)| {
            self.choices.entry(source.clone()).or_default().extend(values.clone())
        });
    }

    /// Merges the outcomes of several starts. For each resource, keeps the destructions from the start
    /// with the most certain verdict. The earlier start wins a tie.
    pub fn of_starts(outcomes: Vec<DiffOutcome>) -> DiffOutcome {
        let (mut all, mut destroyed) =
            (DiffOutcome { scenarios: outcomes.len(), ..DiffOutcome::default() }, BTreeMap::new());
        let mut findings: BTreeMap<_, Finding> = BTreeMap::new();
        let doubt = |all: &[Destroyed]| {
            all.iter()
                .map(|it| (it.verdict == Verdict::Undecided, !it.verdict.is_avoidable()))
                .min()
        };
        for (at, mut outcome) in outcomes.into_iter().enumerate() {
            if at == 0 {
                (all.choices, all.deciding_guesses, all.outputs) =
                    (outcome.choices, outcome.deciding_guesses, outcome.outputs);
            }
            // The first start has the root's real values. A change that only a later start plans is therefore
            // listed as possible, not certain.
            let listed =
                BTreeSet::from_iter(all.planned.iter().map(|it| it.address.resource.clone()));
            let more =
                outcome.planned.into_iter().filter(|it| !listed.contains(&it.address.resource));
            all.planned.extend(more.map(|it| PlannedChange {
                certainty: if at == 0 { it.certainty } else { Certainty::Possible },
                ..it
            }));
            all.requests.extend(outcome.requests);
            outcome.destroyed.sort_by(|a, b| a.address.cmp(&b.address));
            for instances in
                outcome.destroyed.chunk_by(|a, b| a.address.resource == b.address.resource)
            {
                let best: &mut Vec<Destroyed> = destroyed
                    .entry(instances[0].address.resource.clone())
                    .or_insert_with(|| instances.to_vec());
                if doubt(instances) < doubt(best) {
                    *best = instances.to_vec();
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
        DiffOutcome {
            destroyed: destroyed.into_values().flatten().collect(),
            findings: findings.into_values().collect(),
            ..all
        }
    }
}
