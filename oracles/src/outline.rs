//! One scenario played under one semantics, in the form that `tfchurn plan` shows.

use std::collections::BTreeSet;

use tfchurn_sim::address::Address;
use tfchurn_sim::apply::{Interleaving, contests};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::eval::Error;
use tfchurn_sim::scenario::{Record, Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Sources;

use crate::check::{Omission, Progress, unevaluated};
use crate::finding::Finding;
use crate::invariants::{self, unchanged_referent};
use crate::picture::Picture;
use crate::secrets::{Disclosure, Secrets};
use crate::trial::{Standing, Trial};
use crate::wording::brief;

/// How much to work out about each step, from the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Records,
    Findings,
    Pictures,
}

#[derive(Default)]
pub struct Outline {
    /// A failed plan or apply is the last.
    pub steps: Vec<Played>,
    /// Why the first plan failed, if hindsight had to build the starting state.
    pub first_failure: Option<String>,
}

#[derive(Default)]
pub struct Played {
    pub record: Record,
    pub needless: BTreeSet<Address>,
    pub findings: Vec<Finding>,
    /// Who wrote last to each slot that is fought over.
    pub survivors: Vec<String>,
    pub picture: Option<Picture>,
    /// What could not be evaluated, and so may change too.
    pub unevaluated: Vec<Omission>,
}

pub struct Player<'a> {
    pub semantics: Semantics,
    pub interleaving: Interleaving,
    pub depth: Depth,
    pub secrets: &'a Secrets,
    /// The code to quote, with its secrets masked.
    pub shown: &'a Sources,
    pub progress: &'a dyn Progress,
}

impl Player<'_> {
    /// With `applies_first`, the configuration is applied before the steps.
    pub fn play(
        &self,
        world: World,
        applies_first: bool,
        steps: &[Step],
    ) -> Result<Outline, Diagnostic> {
        let (mut standing, mut outline, nothing) =
            (Standing::new(world), Outline::default(), Step::default());
        if applies_first {
            self.progress.phase("first apply");
            let mut first = Trial::new(&standing, &nothing, self.semantics)?;
            first.is_start = true;
            let failure = first.failure().map(|error| self.failure(&first, error));
            outline.first_failure = failure.as_ref().map(|it| it.message.clone());
            let failure = || failure.unwrap_or_else(|| Diagnostic::new("the first apply fails"));
            standing = Standing::new(first.after().ok_or_else(failure)?);
        }
        self.progress.settled(&standing.world, self.semantics);
        for step in steps {
            self.progress.phase("plan");
            let mut trial = Trial::new(&standing, step, self.semantics)?;
            trial.interleaving = self.interleaving;
            outline.steps.push(self.played(&trial));
            let Some(world) = trial.after() else { break };
            standing = Standing::new(world);
        }
        Ok(outline)
    }

    fn failure(&self, trial: &Trial, error: &Error) -> Diagnostic {
        Disclosure::of(&trial.edited, self.secrets).failure(trial.edited.locate(error), self.shown)
    }

    fn played(&self, trial: &Trial) -> Played {
        self.progress.phase("apply");
        let mut record = trial
            .plan
            .as_ref()
            .map_or_else(Record::failed, |plan| Record::of(plan, trial.failure()));
        for message in record.error.iter_mut().chain(&mut record.apply_error) {
            *message =
                trial.failure().map(|it| self.failure(trial, it).message).unwrap_or_default();
        }
        let (config, unchecked) = (trial.config(), trial.plan.iter().flat_map(|it| &it.unchecked));
        let shown = if trial.edited.is_swapped() {
            &Secrets::in_code(config).mask(config)
        } else {
            self.shown
        };
        let unevaluated = unevaluated(config, unchecked, shown);
        if self.depth == Depth::Records {
            return Played { record, unevaluated, ..Played::default() };
        }
        self.progress.phase("oracles");
        let disclosure = Disclosure::of(&trial.edited, self.secrets);
        let finding = |violation: &invariants::Violation| {
            let explanation = invariants::named(violation.oracle)?.explain(trial, violation);
            let mut finding = Finding::new(trial, violation, explanation, "this step", shown);
            finding.censor(&disclosure);
            Some(finding)
        };
        let findings: Vec<Finding> =
            trial.judge(invariants::ALL).iter().filter_map(finding).collect();
        let victims: Vec<Address> = findings.iter().flat_map(|it| it.victims.clone()).collect();
        let picture = (self.depth == Depth::Pictures).then(|| Picture::of(trial, &victims));
        Played {
            record,
            needless: unchanged_referent::needless(trial),
            survivors: survivors(trial).iter().map(|it| disclosure.censor(it)).collect(),
            unevaluated,
            findings,
            picture,
        }
    }
}

fn survivors(trial: &Trial) -> Vec<String> {
    let (Ok(plan), Some(applied)) = (&trial.plan, trial.applied()) else { return Vec::new() };
    let line = |contest: tfchurn_sim::apply::Contest| {
        let survivor = contest.survivor(&trial.planner(), plan, trial.interleaving)?;
        Some(format!(
            "{survivor} is the last of {} writers to {}",
            contest.writers.len(),
            brief(&contest.slot)
        ))
    };
    contests(trial.config(), &applied.state).into_iter().filter_map(line).collect()
}
