//! One root module in two versions: which values to compare them with, and what to report of that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_explore::{Breadth, Progress, Starts, gates, is_reusable};
use tfchurn_project::environments::{self, Environment};
use tfchurn_project::revisions::{Pair, Revisions, Side};
use tfchurn_project::{Deployment, RootModule};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::{World, import_state};

use super::changes::Changes;
use super::start::{Comparison, Outcome};
use super::{findings, omissions};
use crate::baseline::Entry;
use crate::coverage::Omission;
use crate::destroyed::{Destroyed, Line};
use crate::finding::Finding;
use crate::ignores::Ignores;
use crate::options::Options;
use crate::report::Report;
use crate::secrets::{Disclosure, Secrets};
use crate::verdict::Verdict;

struct Root<'a> {
    base: &'a RootModule,
    /// As the user names it.
    folder: &'a Path,
    options: &'a Options,
    progress: &'a dyn Progress,
}

pub fn compare(
    revisions: &Revisions,
    pair: &Pair,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let folder = revisions.head.shown(&revisions.head.path(pair.place()));
    let (head, base) = rayon::join(
        || revisions.load(pair, Side::Head, &options.given),
        || revisions.load(pair, Side::Base, &options.given),
    );
    let mut report =
        Report { destroyed: Some(Vec::new()), folders: vec![folder.clone()], ..Report::default() };
    let (base, head) = match (base, head) {
        // What was broken before, and has not been touched, is not for this change to answer for.
        (Err(_), Err(_)) if revisions.has_same_code(pair) => {
            return Ok(Report::unreached(revisions));
        }
        (base, head) => {
            let head = head?;
            (
                base.map_err(|it| Diagnostic {
                    message: format!("in the base: {}", it.message),
                    ..it
                })?,
                head,
            )
        }
    };
    let Some(base) = &base else {
        report.notices.push(format!("`{}` is new, so it destroys nothing", folder.display()));
        return Ok(report);
    };
    if head.as_ref().is_some_and(|head| !revisions.reaches(base, head)) {
        return Ok(Report::unreached(revisions));
    }
    if let Some(old) = pair.base.as_ref().filter(|it| *it != pair.place()) {
        let old = revisions.head.shown(&revisions.head.path(old));
        report.notices.push(format!(
            "`{}` is taken to be `{}` renamed, and to keep its state",
            folder.display(),
            old.display()
        ));
    }
    report
        .semantics
        .extend(head.as_ref().unwrap_or(base).semantics.first().map(|it| it.name.clone()));
    report.notices.extend(head.iter().flat_map(|it| &it.config.stand_ins).map(ToString::to_string));
    report.omissions.extend(head.iter().flat_map(crate::units::assumptions));
    let root = Root { base, folder: &folder, options, progress };
    let environments = root.environments(head.as_ref());
    let compare = |(old, new): &(Option<Environment>, Option<Environment>)| match &head {
        Some(head) if old.is_some() == new.is_some() => {
            root.compare(head, &base.deployment(old.as_ref())?, &head.deployment(new.as_ref())?)
        }
        _ => root.abandon(
            &base.deployment(old.as_ref())?,
            if head.is_some() { "environment" } else { "folder" },
        ),
    };
    for outcome in environments.par_iter().map(compare).collect::<Vec<_>>() {
        let outcome = outcome?;
        report.scenarios += outcome.scenarios;
        report.instances += outcome.instances;
        report.findings.extend(outcome.findings);
        report.omissions.extend(outcome.omissions);
        report.destroyed.get_or_insert_default().extend(outcome.destroyed);
    }
    excuse(
        &mut report,
        head.as_ref(),
        &options.baseline.folder_name(&folder, pair.place()),
        options,
    );
    Ok(report)
}

impl Root<'_> {
    /// Each in the base and in the head. The folder's own values are `None` on both sides.
    fn environments(
        &self,
        head: Option<&RootModule>,
    ) -> Vec<(Option<Environment>, Option<Environment>)> {
        let (base, is_chosen) =
            (self.base, self.base.has_chosen_file || self.options.given.state.is_some());
        let old = if is_chosen || base.has_examples() {
            Vec::new()
        } else {
            environments::of(&base.config)
        };
        let new = head.map(|it| environments::of(&it.config)).unwrap_or_default();
        let is_complete = || {
            base.config.root_variables().all(|(_, name, it)| {
                it.default.is_some() || base.inputs.variables.contains_key(name)
            })
        };
        let own =
            (old.is_empty() || (base.has_own_values() && is_complete())).then_some((None, None));
        let paired =
            old.into_iter().map(|old| (new.iter().find(|it| it.name == old.name).cloned(), old));
        own.into_iter().chain(paired.map(|(new, old)| (Some(old), new))).collect()
    }

    fn starts(&self, old: &Deployment) -> Result<(Starts<'_>, Breadth), Diagnostic> {
        let (config, state) = (&self.base.config, self.options.given.state.as_ref());
        let state = state.map(|path| import_state(config, &old.inputs, path)).transpose()?;
        let is_given = state.is_some()
            || old.environment.is_some()
            || self.base.has_own_values()
            || self.base.has_chosen_file;
        let breadth = if is_given { Breadth::Given } else { Breadth::All };
        let given = (&old.inputs, &self.base.chosen);
        let mut starts = Starts::find(
            config,
            self.base.semantics[0].semantics,
            given,
            (state, breadth),
            self.progress,
        );
        let Some(failure) = starts.failure.take().filter(|_| starts.all.is_empty()) else {
            return Ok((starts, breadth));
        };
        let world = World::new(config).with_inputs(old.inputs.clone());
        let secrets = Secrets::of(&world, &[], self.base.semantics[0].semantics);
        let failure = Disclosure::of(&world, &secrets).failure(failure, &secrets.mask(config));
        let place = old.environment.iter().map(|it| format!(" in `{it}`")).collect::<String>();
        Err(Diagnostic {
            message: format!("the base cannot be applied{place}: {}", failure.message),
            ..failure
        })
    }

    fn compare(
        &self,
        head: &RootModule,
        old: &Deployment,
        new: &Deployment,
    ) -> Result<Outcome, Diagnostic> {
        let ((starts, breadth), release) = (self.starts(old)?, &head.semantics[0]);
        let changes = Changes::between(&self.base.config, &head.config);
        let mut secrets = Secrets::of_starts(
            &World::new(changes.base).with_inputs(old.inputs.clone()),
            &starts,
            release.semantics,
        );
        let mut own = Secrets::in_code(&head.config);
        for start in &starts.all {
            let mut inputs = start.deployed.world.inputs.clone();
            inputs.variables.extend(new.inputs.variables.clone());
            own.add_applied(&World::new(&head.config).with_inputs(inputs), release.semantics);
        }
        secrets.share(&mut own);
        let shown = [secrets.mask(changes.base), own.mask(&head.config)];
        let comparison = Comparison {
            changes: &changes,
            starts: &starts,
            given: &new.inputs,
            deployments: [old, new],
            secrets: &own,
            shown: shown.each_ref(),
            folder: self.folder,
            environment: old.environment.as_deref(),
            is_module: breadth == Breadth::All && is_reusable(changes.base),
            draws: self.options.draws,
            release,
        };
        let tried = starts.all.par_iter().filter(|_| !self.progress.should_stop());
        let outcomes: Vec<Outcome> = tried.map(|it| comparison.of_start(it)).collect();
        let (count, mut outcome) = (outcomes.len(), merged(outcomes));
        outcome.omissions.extend(omissions::of_starts(
            &changes,
            &starts,
            breadth == Breadth::Given,
            &shown[0],
        ));
        outcome.omissions.extend(
            (count < starts.all.len() || starts.untried > 0)
                .then(|| Omission::out_of_time(self.folder)),
        );
        if let Some(unit) = &head.unit {
            let is_sure = unit.is_certain
                && head
                    .config
                    .root_variables()
                    .all(|it| unit.is_sure_of(it.1) || !decides_keys(&head.config, it.0));
            outcome.findings.iter_mut().for_each(|it| it.scenario.has_guessed_keys |= !is_sure);
        }
        let instances = starts.all.iter().map(|it| it.deployed.world.state.managed().count()).sum();
        Ok(Outcome { scenarios: count, instances, ..outcome })
    }

    /// All that a deleted folder or environment had made is left with no code.
    fn abandon(&self, old: &Deployment, what: &str) -> Result<Outcome, Diagnostic> {
        let (config, (starts, _)) = (&self.base.config, self.starts(old)?);
        let shown = Secrets::in_code(config).mask(config);
        let mut outcome = Outcome::default();
        let resources =
            starts.all.iter().take(1).flat_map(|it| it.deployed.world.state.resources());
        for (node, instances) in resources
            .filter(|it| it.1[0].address.is_managed())
            .filter_map(|(name, all)| Some((&config[config.node_of(name)?], all)))
        {
            let place = shown.place(node.span);
            let first = outcome.destroyed.len();
            outcome.destroyed.extend(instances.iter().map(|it| Destroyed {
                address: it.address.clone(),
                action: Action::Delete,
                verdict: Verdict::Removed,
                reason: format!(
                    "its {what} is deleted, so it stays only until someone runs `terraform destroy`"
                ),
                holds: node.resource().and_then(|it| it.facts.as_ref()?.holds),
                line: Line::from(&place),
                folder: self.folder.into(),
                environment: old.environment.clone(),
                values: None,
                successor: None,
            }));
            let lost: Vec<&Destroyed> =
                outcome.destroyed[first..].iter().filter(|it| it.holds_data()).collect();
            let mut finding =
                (!lost.is_empty()).then(|| findings::of_loss(&lost, (place, " in the base")));
            finding.iter_mut().for_each(|it| {
                (it.site.folder, it.site.environments) =
                    (PathBuf::from(self.folder), old.environment.iter().cloned().collect())
            });
            outcome.findings.extend(finding);
        }
        Ok(Outcome { scenarios: 1, instances: outcome.destroyed.len(), ..outcome })
    }
}

fn decides_keys(config: &Config, variable: NodeId) -> bool {
    config.graph.upstream(config.resources().flat_map(|it| gates(config, it.0)))[variable]
}

/// For each resource, what the first start that is sure of it shows.
fn merged(outcomes: Vec<Outcome>) -> Outcome {
    let (mut all, mut destroyed) = (Outcome::default(), BTreeMap::new());
    let mut findings: BTreeMap<_, Finding> = BTreeMap::new();
    let doubt = |all: &[Destroyed]| {
        all.iter().map(|it| (it.verdict == Verdict::Undecided, !it.verdict.is_avoidable())).min()
    };
    for outcome in outcomes {
        for own in outcome.destroyed.chunk_by(|a, b| a.address.resource == b.address.resource) {
            let best: &mut Vec<Destroyed> =
                destroyed.entry(own[0].address.resource.clone()).or_insert_with(|| own.to_vec());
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

/// Takes out the findings that an ignore or the baseline covers. What is destroyed stays listed.
fn excuse(report: &mut Report, head: Option<&RootModule>, folder: &str, options: &Options) {
    if let Some(config) = head.map(|it| &it.config) {
        let mut ignores = Ignores::read(config);
        let is_ignored = |finding: &mut Finding| {
            let is_declared = |span: tfchurn_sim::source::Span| {
                let place = &finding.site.declaration;
                span.range().contains(&place.range.start)
                    && config.sources[span.file].path == place.file.path
            };
            config.nodes().any(|(id, node)| {
                is_declared(node.extent) && ignores.covers(config, finding.oracle, id)
            })
        };
        report.ignored = report.findings.extract_if(.., is_ignored).count();
    }
    let entry = |finding: &Finding| Entry::of_revision(folder, finding);
    report.seen = report.findings.iter().map(entry).collect::<BTreeSet<_>>();
    report.baselined =
        report.findings.extract_if(.., |it| options.baseline.excuses(&entry(it))).count();
}
