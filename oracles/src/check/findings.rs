//! From the many hits of a search to one finding for each oracle and resource.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tfchurn_sim::apply::{Interleaving, contests};
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::plan::Request;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::{Named, Semantics};
use tfchurn_sim::source::Sources;
use tfchurn_sim::state::State;

use super::ignores::Ignores;
use super::reproduction::Reproduction;
use super::{Damage, Entry, Options, Report, SavedCase};
use crate::explore::{self, Hit, Search, Starts};
use crate::finding::{Blame, Finding, Severity};
use crate::fix::{Deployment, Fix, Refusal};
use crate::invariants::{
    self, Harm, Oracle, RootCause, Violation, plannable, single_writer, stable_identity,
};
use crate::picture::Picture;
use crate::repository::Repository;
use crate::secrets::Secrets;
use crate::trial::{self, Trial};

/// How many hits on one resource are explained in search of one that rests on no guess.
const MOST_EXPLAINED: usize = 12;

pub(super) struct Reporter<'a> {
    pub search: &'a Search<'a>,
    /// In the order of the search's semantics.
    pub named: &'a [&'a Named],
    pub starts: &'a Starts<'a>,
    pub secrets: &'a Secrets,
    pub shown: &'a Sources,
    /// What the baseline calls this root.
    pub baseline_folder: String,
    pub repository: &'a Repository,
    pub options: &'a Options,
}

impl Reporter<'_> {
    pub fn report(&self, hits: Vec<Hit>, ignores: &mut Ignores, report: &mut Report) {
        let Some(config) = self.search.starts.first().map(|start| start.standing.world.config())
        else {
            return;
        };
        let mut groups: BTreeMap<(&str, NodeId), Vec<Hit>> = BTreeMap::new();
        hits.into_iter().for_each(|hit| {
            groups.entry((hit.violation.oracle, hit.violation.node)).or_default().push(hit)
        });
        let mut open = Vec::new();
        for ((oracle, node), mut hits) in groups {
            if ignores.covers(config, oracle, node) {
                report.ignored += 1;
                continue;
            }
            // Which sequences are tried varies with the code, so they add no inputs to a baseline.
            let is_sequence = |hit: &Hit| hit.steps.len() > 1;
            let worst_single =
                hits.iter().filter(|hit| !is_sequence(hit)).map(|hit| self.grade(hit)).max();
            hits.retain(|hit| !is_sequence(hit) || Some(self.grade(hit)) > worst_single);
            // What shows with no edit at all shows with every edit, so the input says nothing.
            let is_first_plan =
                |hit: &Hit| hit.steps.is_empty() && oracle == plannable::Plannable.name();
            if hits.iter().any(|hit| hit.edit.subjects.is_empty() && !is_first_plan(hit)) {
                hits.retain(|hit| hit.edit.subjects.is_empty());
            }
            hits.sort_by_key(|hit| std::cmp::Reverse(self.grade(hit)));
            open.push(hits);
        }
        let weighed: Vec<_> =
            open.into_par_iter().map(|hits| self.against_baseline(config, hits)).collect();
        report.baselined = weighed.iter().filter(|(hits, _)| hits.is_empty()).count();
        report.seen = weighed.iter().flat_map(|(_, seen)| seen).cloned().collect();
        let best = weighed.par_iter().filter_map(|(hits, _)| self.best(hits.iter()));
        let mut found: Vec<_> = best.map(|(hit, finding)| self.complete(hit, finding)).collect();
        found.sort_by_cached_key(|(finding, _)| finding.rank());
        for (finding, case) in found {
            match case {
                Some(Some(case)) => report.cases.push(case),
                Some(None) => report.notices.push(format!(
                    "`{}` on `{}` is not saved, as no case without your real values shows it",
                    finding.oracle, finding.resource
                )),
                None => {}
            }
            report.findings.push(finding);
        }
    }

    /// Of the hits on one resource, those that the baseline does not excuse; and the entries that
    /// would excuse them all.
    fn against_baseline(&self, config: &Config, mut hits: Vec<Hit>) -> (Vec<Hit>, Vec<Entry>) {
        let inputs = |hit: &Hit| match &hit.edit.subjects[..] {
            inputs @ [_, ..] if hit.steps.len() <= 1 => inputs.to_vec(),
            _ => vec![String::new()],
        };
        let (mut seen, mut excused) = (Vec::new(), BTreeSet::new());
        for input in hits.iter().flat_map(inputs).collect::<BTreeSet<_>>() {
            let Violation { oracle, node, .. } = hits[0].violation;
            let (folder, resource) = (self.baseline_folder.clone(), config.describe(node));
            let entry = Entry {
                folder,
                oracle: oracle.into(),
                resource,
                input,
                harm: None,
                replaces: false,
            };
            let own = hits.iter().filter(|hit| inputs(hit).contains(&entry.input));
            let is_wanted = self.options.writes_baseline
                || self.options.baseline.alike(&entry).next().is_some();
            if let Some((_, finding)) = is_wanted.then(|| self.best(own)).flatten() {
                let entry =
                    Entry { harm: Some(Damage::of(&finding)), replaces: finding.replaces, ..entry };
                excused.extend(self.options.baseline.excuses(&entry).then(|| entry.input.clone()));
                seen.push(entry);
            }
        }
        hits.retain(|hit| !inputs(hit).iter().any(|input| excused.contains(input)));
        (hits, seen)
    }

    fn grade(&self, hit: &Hit) -> (bool, Harm) {
        (hit.semantics < self.search.checked, hit.violation.harm)
    }

    /// `hits` are on one resource, the gravest first.
    fn best<'h>(&self, hits: impl Iterator<Item = &'h Hit>) -> Option<(&'h Hit, Finding)> {
        let (mut hits, mut starts) = (hits.peekable(), BTreeSet::new());
        let gravest = self.grade(hits.peek()?);
        let rivals = hits.filter(|hit| {
            self.grade(hit) == gravest && starts.insert((hit.start, &hit.edit.subjects))
        });
        let mut best: Option<(&Hit, Finding)> = None;
        for hit in rivals.take(MOST_EXPLAINED) {
            let Some(finding) = self.explain(hit) else { continue };
            let is_final =
                finding.severity == Severity::Error || self.grade(hit) < (true, Harm::Loss);
            if best.as_ref().is_none_or(|(_, own)| finding.severity > own.severity) {
                best = Some((hit, finding));
            }
            if is_final {
                break;
            }
        }
        best
    }

    /// Runs `steps`, and calls `visit` with the last if it shows the hit's violation.
    fn rerun<T>(
        &self,
        hit: &Hit,
        steps: &[Step],
        semantics: Semantics,
        visit: impl Fn(&Trial, &dyn Oracle, &Violation) -> T,
    ) -> Option<T> {
        let (start, oracle) =
            (&self.search.starts[hit.start], invariants::named(hit.violation.oracle)?);
        let judge = |trial: &Trial| {
            let violations = if trial.plan.is_ok() || trial.is_feasible() {
                oracle.judge(trial)
            } else {
                Vec::new()
            };
            violations
                .iter()
                .find(|it| it.node == hit.violation.node)
                .map(|violation| visit(trial, oracle, violation))
        };
        if let [only] = steps {
            return judge(&Trial::new(&start.standing, only, semantics).ok()?);
        }
        let mut world = start.standing.world.clone();
        if steps.is_empty() {
            world.state = start.first_state.clone();
        }
        trial::follow(world, steps, semantics, |trial, at| {
            (at == steps.len().checked_sub(1)).then(|| judge(trial))
        })
        .ok()??
    }

    fn explain(&self, hit: &Hit) -> Option<Finding> {
        let semantics = self.search.semantics[hit.semantics];
        let mut steps = hit.steps.to_vec();
        for at in (0..steps.len().saturating_sub(1)).rev() {
            let fewer = [&steps[..at], &steps[at + 1..]].concat();
            let is_as_grave = self.rerun(hit, &fewer, semantics, |_, _, violation| {
                violation.harm >= hit.violation.harm
            });
            steps = if is_as_grave == Some(true) { fewer } else { steps };
        }
        let mut finding = self.rerun(hit, &steps, semantics, |trial, oracle, violation| {
            Finding::new(
                trial,
                violation,
                oracle.explain(trial, violation),
                &hit.edit.phrase,
                self.shown,
            )
        })?;
        finding
            .edits
            .splice(..0, steps.iter().rev().skip(1).rev().map(|step| format!("first {step}")));
        if hit.semantics >= self.search.checked {
            finding.severity = Severity::Warning;
            finding.details.push(
                "a warning, since only older releases that `required_version` admits do this"
                    .into(),
            );
        }
        Some(Finding { steps, ..finding })
    }

    fn fix(&self, hit: &Hit, steps: &[Step]) -> Result<Fix, Refusal> {
        let start = &self.search.starts[hit.start];
        let deployment = Deployment {
            world: &start.standing.world,
            real_state: &start.first_state,
            guessed: &start.not_given(&self.starts.given),
            release: self.named[0],
            repository: self.repository,
            secrets: self.secrets,
            shown: self.shown,
        };
        let [step] = steps else { return Err(Refusal::FailsInSimulation) };
        deployment.rekey(hit.violation.node, step)
    }

    /// Adds what is worked out only once, and leaves out what may not be shown. Also gives the
    /// case to save, if one is asked for, or `Some(None)` if none can be made.
    fn complete(&self, hit: &Hit, mut finding: Finding) -> (Finding, Option<Option<SavedCase>>) {
        let (start, semantics) =
            (&self.search.starts[hit.start], self.search.semantics[hit.semantics]);
        let world = &start.standing.world;
        finding.blame = Blame::of(world.config(), semantics, |other| {
            self.rerun(hit, &finding.steps, other, |_, _, _| ()).is_some()
        });
        if let Some(release) = finding.blame.fixed_in() {
            finding.help =
                format!("require Terraform {} or later; or {}", release.first, finding.help);
        }
        if finding.oracle == stable_identity::StableIdentity.name() {
            match self.fix(hit, &finding.steps) {
                Ok(fix) => finding.fix = Some(fix),
                Err(Refusal::NoList) => {}
                Err(why) => finding.details.push(format!("no rewrite is offered: {why}")),
            }
            let config = world.config();
            let mut gates = explore::gates(config, hit.violation.node).map(|it| &config[it]);
            let output = gates.find(|it| matches!(it.kind, NodeKind::Output { .. }));
            finding.key_maker = output.map(|it| self.shown.place(it.span));
            let label = finding.key_maker.clone().map(|it| (it, "the keys come from here".into()));
            finding.labels.extend(label);
        }
        if self.options.draws {
            finding.picture = self.rerun(hit, &finding.steps, semantics, |trial, _, violation| {
                Picture::of(trial, &violation.victims)
            });
        }
        finding.details.extend(survivor(world, &finding, semantics, self.options.seed));
        if hit.follows_shift {
            let step = finding.steps.last().into_iter().flat_map(Step::assignments);
            finding.cause = RootCause::Inputs(step.map(|(name, _)| name.clone()).collect());
        }
        if finding.steps.is_empty() && !finding.victims.is_empty() {
            finding.steps.push(Step::default());
        }
        finding.inputs = hit.edit.subjects.clone();
        finding.on = self.named[hit.semantics].name.clone();
        let reproduction = Reproduction::new(self.starts, hit, &finding, semantics, self.secrets);
        let case = self.options.saves.then(|| SavedCase::of(&finding, &reproduction));
        reproduction.present(&mut finding);
        finding
            .details
            .extend(start.origin.as_ref().map(|origin| format!("starting from {origin}")));
        (finding, case)
    }
}

/// Whose value a fought-over slot is left with, when everything is applied in the seed's order.
fn survivor(world: &World, finding: &Finding, semantics: Semantics, seed: u64) -> Option<String> {
    let mut world =
        (finding.oracle == single_writer::SingleWriter.name()).then(|| world.clone())?;
    finding
        .steps
        .iter()
        .try_for_each(|step| {
            world.edit(&Step { taint: Vec::new(), vanish: Vec::new(), ..step.clone() })
        })
        .ok()?;
    let (planner, order) = (world.planner(semantics), Interleaving::Seeded(seed));
    let plan = planner.plan(&State::default(), Request::default()).ok()?;
    let contests = contests(world.config(), &planner.apply(&plan, Interleaving::Lucky).state);
    let contest = contests
        .iter()
        .find(|it| it.writers.iter().any(|writer| finding.victims.contains(writer)))?;
    Some(format!(
        "in the order of seed {seed}, only {} sticks",
        contest.survivor(&planner, &plan, order)?
    ))
}
