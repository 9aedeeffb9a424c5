//! From the many hits of a search to one finding for each oracle and resource.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::{Named, Semantics};
use tfchurn_sim::source::Sources;

use crate::baseline::{Damage, Entry};
use crate::finding::{Blame, Finding, Severity};
use crate::fix::{Fix, Fixer, Refusal};
use crate::ignores::Ignores;
use crate::options::Options;
use crate::picture::Picture;
use crate::report::Report;
use crate::reproduction::Reproduction;
use crate::saved_case::SavedCase;
use crate::secrets::Secrets;
use tfchurn_explore::{Hit, Search, Starts};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::{self, Harm, RootCause, Violation};
use tfchurn_oracles::trial::{self, Trial};
use tfchurn_project::repository::Repository;

/// How many hits on one resource are explained in search of one that rests on no guess.
const MOST_EXPLAINED: usize = 12;

pub(crate) struct Reporter<'a> {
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
        let Some(config) = self.search.starts.first().map(|start| start.deployed.world.config())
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
            let needs_no_edit = |hit: &Hit| matches!(*hit.edit, Edit::FirstApply | Edit::Nothing);
            let is_failed_first_plan =
                |hit: &Hit| hit.steps.is_empty() && hit.violation.victims.is_empty();
            if hits.iter().any(|hit| needs_no_edit(hit) && !is_failed_first_plan(hit)) {
                hits.retain(needs_no_edit);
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
                    finding.oracle, finding.site.resource
                )),
                None => {}
            }
            report.findings.push(finding);
        }
    }

    /// Of the hits on one resource, those that the baseline does not excuse; and the entries that
    /// would excuse them all.
    fn against_baseline(&self, config: &Config, mut hits: Vec<Hit>) -> (Vec<Hit>, Vec<Entry>) {
        let inputs = |hit: &Hit| match &hit.edit.subjects()[..] {
            inputs @ [_, ..] if hit.steps.len() <= 1 => {
                inputs.iter().map(ToString::to_string).collect()
            }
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
                let entry = Entry {
                    harm: Some(Damage::of(&finding)),
                    replaces: finding.impact.replaces,
                    ..entry
                };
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
            self.grade(hit) == gravest && starts.insert((hit.start, hit.edit.subjects()))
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
        visit: impl Fn(&Trial, &Violation) -> T,
    ) -> Option<T> {
        let start = &self.search.starts[hit.start];
        let judge = |trial: &Trial| {
            let violations = match trial.plan {
                Ok(_) => hit.oracle.judge(trial),
                Err(_) => invariants::judge(trial, &[hit.oracle]),
            };
            violations.iter().find(|it| it.node == hit.violation.node).map(|it| visit(trial, it))
        };
        if let [only] = steps {
            return judge(&Trial::new(&start.deployed, only, semantics).ok()?);
        }
        let mut world = start.deployed.world.clone();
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
            let is_as_grave = self
                .rerun(hit, &fewer, semantics, |_, violation| violation.harm >= hit.violation.harm);
            steps = if is_as_grave == Some(true) { fewer } else { steps };
        }
        let mut finding = self.rerun(hit, &steps, semantics, |trial, violation| {
            Finding::new(trial, hit.oracle, violation, Edit::clone(&hit.edit), self.shown)
        })?;
        if hit.semantics >= self.search.checked {
            finding.severity = Severity::Warning;
            finding.account.details.push(
                "a warning, since only older releases that `required_version` admits do this"
                    .into(),
            );
        }
        finding.scenario.steps = steps;
        Some(finding)
    }

    fn fix(&self, hit: &Hit, steps: &[Step]) -> Result<Fix, Refusal> {
        let start = &self.search.starts[hit.start];
        let fixer = Fixer {
            world: &start.deployed.world,
            real_state: &start.first_state,
            guessed: &start.not_given(&self.starts.given),
            release: self.named[0],
            repository: self.repository,
            secrets: self.secrets,
            shown: self.shown,
        };
        let [step] = steps else { return Err(Refusal::FailsInSimulation) };
        fixer.rekey(hit.violation.node, step)
    }

    /// Adds what is worked out only once, and leaves out what may not be shown. Also gives the
    /// case to save, if one is asked for, or `Some(None)` if none can be made.
    fn complete(&self, hit: &Hit, mut finding: Finding) -> (Finding, Option<Option<SavedCase>>) {
        let (start, semantics) =
            (&self.search.starts[hit.start], self.search.semantics[hit.semantics]);
        let world = &start.deployed.world;
        finding.cause.blame = Blame::of(world.config(), semantics, |other| {
            self.rerun(hit, &finding.scenario.steps, other, |_, _| ()).is_some()
        });
        if let Some(release) = finding.cause.blame.fixed_in() {
            finding.account.help = format!(
                "require Terraform {} or later; or {}",
                release.first, finding.account.help
            );
        }
        if hit.oracle.traits().finds_shifts {
            match self.fix(hit, &finding.scenario.steps) {
                Ok(fix) => finding.fix = Some(fix),
                Err(Refusal::NoList) => {}
                Err(why) => finding.account.details.push(format!("no rewrite is offered: {why}")),
            }
            let config = world.config();
            let mut gates =
                tfchurn_explore::gates(config, hit.violation.node).map(|it| &config[it]);
            let output = gates.find(|it| matches!(it.kind, NodeKind::Output { .. }));
            finding.cause.key_maker = output.map(|it| self.shown.place(it.span));
            let label =
                finding.cause.key_maker.clone().map(|it| (it, "the keys come from here".into()));
            finding.account.labels.extend(label);
        }
        if self.options.draws {
            finding.picture =
                self.rerun(hit, &finding.scenario.steps, semantics, |trial, violation| {
                    Picture::of(trial, &violation.victims)
                });
        }
        let remark =
            |trial: &Trial, it: &Violation| hit.oracle.remark(trial, it, self.options.seed);
        finding
            .account
            .details
            .extend(self.rerun(hit, &finding.scenario.steps, semantics, remark).flatten());
        if hit.follows_shift {
            let step = finding.scenario.steps.last().into_iter().flat_map(Step::assignments);
            finding.cause.root = RootCause::Inputs(step.map(|(name, _)| name.clone()).collect());
        }
        if finding.scenario.steps.is_empty() && !finding.impact.victims.is_empty() {
            finding.scenario.steps.push(Step::default());
        }
        finding.scenario.on = self.named[hit.semantics].name.clone();
        let reproduction = Reproduction::new(self.starts, hit, &finding, semantics, self.secrets);
        let case = self.options.saves.then(|| SavedCase::of(&finding, &reproduction));
        reproduction.present(&mut finding);
        finding
            .account
            .details
            .extend(start.origin.as_ref().map(|origin| format!("starting from {origin}")));
        (finding, case)
    }
}
