//! Turns the many hits of a search into one finding for each oracle and resource.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_explore::{Hit, Search, StartOrigin};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::{Harm, RootCause};
use tfchurn_oracles::trial::Trial;
use tfchurn_oracles::wording::name_list;
use tfchurn_project::RootModule;
use tfchurn_project::layout::Role;
use tfchurn_sim::config::{Config, NodeId, NodeKind};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::semantics::{NamedSemantics, SemanticsCache};
use tfchurn_sim::source::Sources;

use super::saved_case;
use crate::commands::check::choice::Chooser;
use crate::commands::check::reproduction::{ReplayCache, Reproduction};
use crate::commands::check::rerun;
use crate::commands::ignores::Ignores;
use crate::commands::options::Options;
use crate::fix::{Fixer, PatchRequest, first_working_remedy};
use crate::report::Report;
use crate::report::baseline::{BaselineEntry, Damage};
use crate::report::finding::{Blame, Caveat, Downgrade, Finding, FindingText, ResourceId};
use crate::report::picture::Picture;
use crate::report::refusal::Refusal;
use crate::report::saved_case::SavedCase;
use crate::secrets::{Disclosure, Secrets};

/// Each remedy is simulated on the whole folder, so remedies are tried only for the most severe findings.
const MAX_FINDINGS_WITH_REMEDIES: usize = 20;

/// Builds the findings of one root from its search.
pub(crate) struct Reporter<'a> {
    pub search: &'a Search<'a>,
    /// The names of the search's semantics, in the same order.
    pub named_semantics: &'a [&'a NamedSemantics],
    pub secrets: &'a Secrets,
    pub masked_code: &'a Sources,
    pub role: Role,
    /// What the baseline calls this root.
    pub baseline_folder: String,
    pub module: &'a RootModule,
    pub options: &'a Options,
}

/// `None` if no saved case was requested, and `Some(None)` if none could be made.
type SaveResult = Option<Option<SavedCase>>;

/// Returns help for the caller of a downloaded module, who cannot edit the code at fault.
fn help_for_caller(hit: &Hit, finding: &Finding) -> String {
    let inputs = hit.edit.source().filter(|it| !it.is_result).map(|it| name_list(&it.inputs));
    let advice = match (&*hit.edit, inputs) {
        (Edit::Remove(..) | Edit::Insert(..) | Edit::Reorder(_), Some(inputs)) if finding.is_shift() || hit.follows_shift => {
            format!("edit {inputs} only at the end, and say so with `append_only` in the settings; for any other edit, write a `moved` block for each instance")
        }
        (Edit::FirstApply, _) => "pass it only values that are known while planning, or apply what it reads first, with `-target`".into(),
        _ => "read the plan before you apply this edit".into(),
    };
    format!("{advice}; or see whether a later version of the module fixes it")
}

impl Reporter<'_> {
    pub fn report(
        &self,
        config: &Config,
        hits: Vec<Hit>,
        ignores: &mut Ignores,
        report: &mut Report,
    ) {
        let chooser =
            Chooser { search: self.search, masked_code: self.masked_code, role: self.role };
        let mut groups: BTreeMap<(&str, NodeId), Vec<Hit>> = BTreeMap::new();
        for hit in hits {
            groups.entry((hit.violation.oracle, hit.violation.node)).or_default().push(hit);
        }
        report.ignored = groups
            .extract_if(.., |&(oracle, node), _| ignores.covers(config, oracle, node))
            .count();
        groups.values_mut().for_each(|hits| chooser.sort(hits));
        let mut hit_lists: Vec<Vec<&Hit>> =
            groups.values().map(|hits| hits.iter().collect()).collect();
        report.baseline_entries = self.apply_baseline(config, &chooser, &mut hit_lists);
        report.baselined = hit_lists.iter().filter(|hits| hits.is_empty()).count();
        let mut best: Vec<(&Hit, Finding)> =
            chooser.best(hit_lists).into_iter().flatten().collect();
        best.sort_by_cached_key(|(_, finding)| finding.rank());
        let with_remedies = best.iter_mut().filter(|it| !it.1.text.remedies.is_empty());
        with_remedies.skip(MAX_FINDINGS_WITH_REMEDIES).for_each(|it| it.1.text.remedies.clear());
        if self.options.offers_fixes {
            self.offer_fixes(&mut best);
        }
        let used: BTreeSet<usize> = best.iter().map(|(hit, _)| hit.start).collect();
        let disclosure = |at: usize| {
            (at, Disclosure::of(&self.search.starts.all[at].deployed.world, self.secrets))
        };
        let disclosures: BTreeMap<usize, Disclosure> = used.into_iter().map(disclosure).collect();
        let complete =
            |found: Vec<(&Hit, Finding)>| self.complete(&disclosures[&found[0].0.start], found);
        for (finding, case) in rerun::by_scenario(best, complete) {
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

    /// Removes the hits that the baseline covers from `hit_lists`, which has a list for each oracle and
    /// resource. Returns the baseline entries for the hits that it examined.
    fn apply_baseline(
        &self,
        config: &Config,
        chooser: &Chooser,
        hit_lists: &mut [Vec<&Hit>],
    ) -> BTreeSet<BaselineEntry> {
        let Options { baseline, writes_baseline, .. } = self.options;
        if !writes_baseline && baseline.findings.is_empty() {
            return BTreeSet::new();
        }
        let inputs = |hit: &Hit| match &hit.edit.subjects()[..] {
            inputs @ [_, ..] if hit.steps.len() <= 1 => {
                inputs.iter().map(ToString::to_string).collect()
            }
            _ => vec![String::new()],
        };
        let (mut entries, mut lists) = (Vec::new(), Vec::new());
        for (at, hits) in hit_lists.iter().enumerate() {
            let mut by_input: BTreeMap<String, Vec<&Hit>> = BTreeMap::new();
            hits.iter().for_each(|hit| {
                inputs(hit).into_iter().for_each(|it| by_input.entry(it).or_default().push(hit))
            });
            for (input, input_hits) in by_input {
                let (folder, violation) = (self.baseline_folder.clone(), &input_hits[0].violation);
                let (oracle, resource) =
                    (violation.oracle.into(), ResourceId::of(config, violation.node));
                let entry =
                    BaselineEntry { folder, oracle, resource, input, harm: None, replaces: false };
                if *writes_baseline || baseline.matching(&entry).next().is_some() {
                    entries.push((at, entry));
                    lists.push(input_hits);
                }
            }
        }
        let mut seen = BTreeSet::new();
        for ((at, entry), best) in entries.into_iter().zip(chooser.best(lists)) {
            let Some((_, finding)) = best else { continue };
            let entry = BaselineEntry {
                harm: Some(Damage::of(&finding)),
                replaces: finding.impact.replaces,
                ..entry
            };
            if baseline.accepts(&entry) {
                hit_lists[at].retain(|hit| !inputs(hit).contains(&entry.input));
            }
            seen.insert(entry);
        }
        seen
    }

    /// Adds the details that are computed only for chosen findings, and hides the values that may not
    /// be shown. All of `found` share a scenario and an oracle.
    fn complete(
        &self,
        disclosure: &Disclosure,
        mut found: Vec<(&Hit, Finding)>,
    ) -> Vec<(Finding, SaveResult)> {
        let (first, steps) = (found[0].0, found[0].1.scenario.steps.clone());
        let (start, semantics) =
            (&self.search.starts.all[first.start], self.search.semantics[first.semantics]);
        let config = start.deployed.world.config();
        rerun::last_trial(start, &steps, semantics, |trial: &Trial| {
            for (hit, finding) in &mut found {
                finding.picture = self
                    .options
                    .draws_pictures
                    .then(|| Picture::of(trial, &finding.impact.victims));
                finding.text.details.extend(
                    hit.oracle.remark(trial, &hit.violation, self.options.seed).map(Into::into),
                );
            }
        });
        let (mut violations_by_semantics, mut replays) =
            (SemanticsCache::default(), ReplayCache::default());
        let finish = |(hit, mut finding): (&Hit, Finding)| {
            finding.cause.blame = Blame::of(config, semantics, |other| {
                let run = || {
                    rerun::last_trial(start, &steps, other, |it| rerun::violations(hit.oracle, it))
                };
                violations_by_semantics
                    .get_or_compute(other, run)
                    .as_ref()
                    .is_some_and(|it| it.contains_key(&hit.violation.node))
            });
            if finding.site.call.is_some() {
                finding.text.help = help_for_caller(hit, &finding);
            } else if !finding.text.remedies.is_empty() {
                let remedy = first_working_remedy(&finding, start, semantics);
                finding.text.help = FindingText::help_with(remedy, &finding.text.fallback);
            }
            if let Some(release) = finding.cause.blame.fixed_in() {
                finding.text.help = format!(
                    "require Terraform {} or later; or {}",
                    release.first, finding.text.help
                );
            }
            if hit.oracle.traits().finds_shifts && hit.violation.harm != Harm::Rebuild {
                self.label_key_source(hit, &mut finding);
            }
            if hit.follows_shift {
                let step = steps.last().into_iter().flat_map(Step::assignments);
                finding.cause.root =
                    RootCause::Inputs(step.map(|(name, _)| name.clone()).collect());
            }
            if steps.is_empty() && !finding.impact.victims.is_empty() {
                finding.scenario.steps.push(Step::default());
            }
            finding.scenario.semantics = self.named_semantics[hit.semantics].name.clone();
            let reproduction =
                Reproduction::new(self.search.starts, hit, &finding, semantics, disclosure);
            let case = self.options.saves_cases.then(|| saved_case::of(&finding, &reproduction));
            reproduction.present(&mut finding, &mut replays);
            finding.scenario.has_other_values = start.origin != StartOrigin::Given;
            finding.text.details.extend(match &start.origin {
                StartOrigin::Given => None,
                StartOrigin::Example(path) => {
                    Some(format!("starting from {}", path.display()).into())
                }
                StartOrigin::Grown => {
                    Some("starting from values generated from their types".into())
                }
            });
            (finding, case)
        };
        found.into_iter().map(finish).collect()
    }

    fn offer_fixes(&self, found: &mut [(&Hit, Finding)]) {
        let is_fixable = |hit: &Hit| hit.violation.harm != Harm::Rebuild;
        let wanted =
            found.iter().filter(|(hit, _)| is_fixable(hit)).map(|(hit, finding)| PatchRequest {
                oracle: hit.oracle,
                node: hit.violation.node,
                steps: &finding.scenario.steps,
            });
        let wanted = Vec::from_iter(wanted);
        // Proving rewrites can take longer than the search, and would use the time of other folders.
        let offers = match self.search.progress.should_stop() {
            true => vec![Err(Refusal::OutOfTime); wanted.len()],
            false => Fixer::new(self.module, self.masked_code).offers(&wanted),
        };
        for ((_, finding), offer) in found.iter_mut().filter(|it| is_fixable(it.0)).zip(offers) {
            let is_computed =
                finding.text.caveats.contains(&Caveat::Doubt(Downgrade::ComputedElements));
            match offer {
                Ok(fix) => finding.fix = Some(fix),
                Err(Refusal::NoList | Refusal::NoRewrite | Refusal::InstalledModule) => {}
                Err(why) if finding.is_shift() && !is_computed => {
                    finding.text.caveats.push(Caveat::NoPatch(why))
                }
                Err(_) => {}
            }
        }
    }

    /// If the resource's keys come from a module output, points the finding at that output.
    fn label_key_source(&self, hit: &Hit, finding: &mut Finding) {
        let config = self.search.starts.all[hit.start].deployed.world.config();
        let mut gates = tfchurn_explore::repetition_references(config, hit.violation.node)
            .map(|it| &config[it]);
        let output = gates.find(|it| matches!(it.kind, NodeKind::Output { .. }));
        finding.cause.key_output = output.map(|it| self.masked_code.place(it.span));
        let label =
            finding.cause.key_output.clone().map(|it| (it, "the keys come from here".into()));
        finding.text.labels.extend(label);
    }
}
