//! Compares one root between two versions: decides whether the change reaches it, compares each of
//! its environments, and builds its report.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_project::layout::Role;
use tfchurn_project::paths::{file_name, is_terraform_file, joined};
use tfchurn_project::revisions::{Revisions, RootPair, Side};
use tfchurn_project::{Environment, Project, RootModule, RootOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Reads;

use super::changed_paths::{RootReads, has_read};
use super::deployments::{BaseVariant, Deployments};
use super::environment::{self, ValueOrigin, VariantRun};
use super::outcome::DiffOutcome;
use super::trust::TrustGate;
use super::variants::{self, DeploymentVariant};
use super::{abandoned, acceptance, created, findings, moved_blocks, omissions, unresolved};
use crate::commands::ignores::apply_ignores_and_baseline;
use crate::commands::options::Options;
use crate::commands::states;
use crate::report::Report;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::plan::{ChangeOutcome, RootPlan};

pub struct RootDiff<'a> {
    pub revisions: &'a Revisions,
    pub pair: &'a RootPair,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
    /// Whether the root is one of several in a recursive run.
    pub is_in_recursive_run: bool,
    /// Whether a variables file may have changed. The root may read such a file in one environment only.
    pub has_changed_variable_file: bool,
    /// Another root that uses the same state as this one after the change.
    pub shares_state_with: Option<&'a Path>,
}

type LoadResult = Result<Option<RootModule>, Diagnostic>;

impl RootDiff<'_> {
    /// Returns the report, and the paths that the root read or may read.
    pub fn compare(&self) -> (Result<Report, Diagnostic>, RootReads) {
        let Revisions { head, changes, .. } = self.revisions;
        if !self.is_in_recursive_run
            || changes.differs_under(&head.real_folder().join(self.pair.place()))
        {
            return self.compare_once();
        }
        // The change reaches few roots of a large repository, so first compare without loading
        // downloaded modules.
        let mut options = self.options.clone();
        options.given.load.skips_downloads = true;
        let (report, root_reads) = RootDiff { options: &options, ..*self }.compare_once();
        if !root_reads.reads.packages.iter().any(|it| head.vfs.files().package(it).is_ok()) {
            return (report, root_reads);
        }
        if !report.as_ref().is_ok_and(|it| it.folders.is_empty()) {
            return self.compare_once();
        }
        // The root's own code does not reach the change, but a downloaded module may read a data file.
        let is_data = |path: &&PathBuf| !is_terraform_file(&file_name(path));
        let data_files = Vec::from_iter(changes.all().into_iter().flatten().filter(is_data));
        let with_downloads = (!data_files.is_empty()).then(|| self.compare_once());
        with_downloads
            .filter(|(_, full)| data_files.iter().any(|path| has_read(&full.reads, path)))
            .unwrap_or((report, root_reads))
    }

    fn compare_once(&self) -> (Result<Report, Diagnostic>, RootReads) {
        let (projects, root_reads) =
            (self.tracking_projects(), Mutex::new(RootReads::new(self.folder())));
        let report = self.report(&projects, &root_reads);
        let mut root_reads = root_reads.into_inner().unwrap_or_default();
        root_reads.reads.extend(&self.revisions.reads_of(&projects));
        (report, root_reads)
    }

    /// Returns the paths that loading the root reads, for a root that this run does not compare.
    pub fn reads(&self) -> Reads {
        let projects = self.tracking_projects();
        for module in [Side::Base, Side::Head]
            .map(|it| self.load(&projects, it, &self.options.given))
            .into_iter()
            .flatten()
            .flatten()
        {
            note_environment_files(&module, module.possible_deployments().unwrap_or_default());
        }
        self.revisions.reads_of(&projects)
    }

    fn folder(&self) -> PathBuf {
        self.revisions.folder_of(self.pair)
    }

    fn tracking_projects(&self) -> [Project; 2] {
        [&self.revisions.base, &self.revisions.head].map(Project::tracking_reads)
    }

    fn load(&self, projects: &[Project; 2], side: Side, given: &RootOptions) -> LoadResult {
        let loaded = self.revisions.load(&projects[side as usize], self.pair, side, given);
        loaded.map_err(|it| {
            if side == Side::Base {
                Diagnostic { message: format!("in the base: {}", it.message), ..it }
            } else {
                it
            }
        })
    }

    fn is_reached(&self, projects: &[Project; 2]) -> bool {
        self.pair.base != self.pair.head
            || self.revisions.changes.affect(&self.revisions.reads_of(projects), true)
    }

    /// Whether loading `module` has already read every file that a run of it could read.
    fn loading_reads_all_files(&self, module: &RootModule) -> bool {
        let in_environments = std::iter::once(module).flat_map(RootModule::environment_values);
        !module.config.reads_files()
            && !module
                .config
                .may_be_given_path(in_environments.flat_map(|it| it.1.variables.into_values()))
            && !unresolved::of_unit(module)
                .iter()
                .any(|it| it.is_changed(&self.revisions.changes, Path::to_owned))
            && module.declared_environments().is_ok_and(|it| it.is_empty())
    }

    fn report(
        &self,
        projects: &[Project; 2],
        root_reads: &Mutex<RootReads>,
    ) -> Result<Report, Diagnostic> {
        let (given, folder) = (&self.options.given, self.folder());
        let head = self.load(projects, Side::Head, given);
        if let (Ok(Some(head)), Ok(mut root_reads)) = (&head, root_reads.lock()) {
            root_reads.note_inputs(head);
        }
        // If no file that the head read has changed, the base would read the same files and be identical.
        // Then it need not be loaded.
        let has_read_everything = head.as_ref().map_or(true, |it| {
            it.as_ref().is_some_and(|it| self.loading_reads_all_files(it))
                && !self.has_changed_variable_file
        });
        if has_read_everything && self.shares_state_with.is_none() && !self.is_reached(projects) {
            return Ok(Report::unreached(self.revisions));
        }
        let (head, base) = (head?, self.load(projects, Side::Base, given)?);
        let mut report = Report {
            destroyed: Some(Vec::new()),
            folders: vec![folder.clone()],
            ..Report::default()
        };
        let changes = Some(&*self.revisions.changes).filter(|_| self.has_changed_variable_file);
        let deployments = Deployments::of(base.as_ref(), head.as_ref(), changes)?;
        head.iter().for_each(|it| note_environment_files(it, it.deployments().unwrap_or_default()));
        let earlier = base
            .as_ref()
            .map(|it| self.compare_environments(it, &deployments.in_base, root_reads, &mut report));
        let mut outcomes = earlier.transpose()?.unwrap_or_default();
        outcomes.par_extend(
            deployments.new.par_iter().map(|it| self.plan_new_environment(it, root_reads)),
        );
        if outcomes.is_empty() && base.is_some() && self.shares_state_with.is_none() {
            return Ok(Report::unreached(self.revisions));
        }
        outcomes.into_iter().for_each(|it| self.add(it, root_reads, &mut report));
        if base.is_none() && self.shares_state_with.is_none() {
            report.notices.push(format!("`{}` is new, so it destroys nothing", folder.display()));
        }
        if let Some(head) = &head {
            let other = self.shares_state_with.map(|it| joined(&self.revisions.head.folder, it));
            let of_state = base.as_ref().and_then(|it| states::moved(it, head)).into_iter();
            let of_state =
                Vec::from_iter(of_state.chain(other.and_then(|it| states::shared(head, &it))));
            if !of_state.is_empty() {
                self.mark_unknown(&mut report);
            }
            report.findings.extend(of_state);
            report.notices.extend(head.config.fallback_versions.iter().map(ToString::to_string));
            let load = |side, given: &RootOptions| {
                self.load(
                    &[&self.revisions.base, &self.revisions.head].map(Project::clone),
                    side,
                    given,
                )
            };
            base.iter().for_each(|base| {
                moved_blocks::withhold_unproved(&mut report.findings, [base, head], &load)
            });
        }
        report.notices.extend(self.rename_notice());
        report.semantics.extend(
            head.as_ref()
                .or(base.as_ref())
                .and_then(|it| it.semantics.first())
                .map(|it| it.name.clone()),
        );
        apply_ignores_and_baseline(
            &mut report,
            head.as_ref().map(|it| &it.config),
            &self.options.baseline,
            &folder,
            self.pair.place(),
        );
        Ok(report)
    }

    /// Marks every plan's outcome as unknown, for a root that switches to another state or starts to share one.
    fn mark_unknown(&self, report: &mut Report) {
        if report.plans.is_empty() {
            report.plans.push(RootPlan { folder: self.folder(), ..RootPlan::default() });
        }
        report.plans.iter_mut().for_each(|it| it.outcome = it.outcome.max(ChangeOutcome::Unknown));
    }

    fn rename_notice(&self) -> Option<String> {
        let earlier = self
            .pair
            .base
            .as_ref()
            .filter(|it| *it != self.pair.place() && self.shares_state_with.is_none())?;
        let earlier = joined(&self.revisions.head.folder, earlier);
        Some(format!(
            "`{}` is taken to be `{}` renamed",
            self.folder().display(),
            earlier.display()
        ))
    }

    /// Returns the outcomes of the environments that the change reaches. Fails if there is only one
    /// outcome and it is a failure.
    fn compare_environments(
        &self,
        base: &RootModule,
        environments: &[BaseVariant],
        root_reads: &Mutex<RootReads>,
        report: &mut Report,
    ) -> Result<Vec<DiffOutcome>, Diagnostic> {
        let compare = |BaseVariant { variant, is_kept }: &BaseVariant| {
            let value_origin = ValueOrigin::of(base, variant);
            let outcomes =
                variants::all(variant, &|it| self.run(it, value_origin, *is_kept, root_reads));
            let unresolved = outcomes.iter().flat_map(|it| it.unresolved.clone());
            root_reads
                .lock()
                .into_iter()
                .zip([unresolved])
                .for_each(|(mut all, paths)| all.unresolved.extend(paths));
            Vec::from_iter(
                outcomes
                    .into_iter()
                    .filter(|it| it.scenarios > 0 || it.failure.is_some())
                    .map(|it| (variant.name(), it)),
            )
        };

        let mut outcomes: Vec<_> = environments.par_iter().flat_map_iter(compare).collect();
        if let [(_, DiffOutcome { failure: Some(failure), .. })] = &outcomes[..] {
            return Err(failure.clone());
        }
        let is_reached = !outcomes.is_empty();
        let untouched = environments
            .par_iter()
            .filter(|it| is_reached && outcomes.iter().all(|(name, _)| *name != it.variant.name()));
        report
            .omissions
            .par_extend(untouched.filter_map(|it| self.already_broken(&it.variant, base)));
        // An environment's workspace may not have the environment's name, so the other workspaces
        // that the code names are tried too.
        if is_reached
            && base.config.reads_workspace()
            && base.inputs.workspace.is_none()
            && base.declared_environments()?.is_empty()
        {
            let kept =
                Vec::from_iter(environments.iter().filter(|it| it.is_kept).map(|it| &it.variant));
            for variant in DeploymentVariant::in_other_workspaces(&kept) {
                let value_origin = ValueOrigin::of(base, &variant);
                let extra = variants::in_named_workspaces(&variant, &|it| {
                    self.run(it, value_origin, true, root_reads)
                });
                for outcome in extra {
                    let known = Vec::from_iter(outcomes.iter().flat_map(|it| &it.1.destroyed));
                    outcomes.push((variant.name(), outcome.additions_to(&known)));
                }
            }
        }
        Ok(outcomes
            .into_iter()
            .map(|(name, it)| DiffOutcome { environment: it.environment.or(name), ..it })
            .collect())
    }

    fn plan_new_environment(
        &self,
        variant: &DeploymentVariant,
        root_reads: &Mutex<RootReads>,
    ) -> DiffOutcome {
        let (projects, folder) = (self.tracking_projects(), self.folder());
        let run = VariantRun {
            folder: &folder,
            variant,
            value_origin: ValueOrigin::AS_GIVEN,
            options: self.options,
            progress: self.progress,
        };
        let head =
            self.load(&projects, Side::Head, &variant.given(1, &self.options.given)).transpose();
        let mut outcome = head.map(|it| created::of(&run, it)).unwrap_or_default();
        run.locate(&mut outcome);
        root_reads.lock().into_iter().for_each(|mut it| it.reads.extend(&projects[1].vfs.reads()));
        outcome
    }

    /// Adds the outcome of one environment to the report.
    fn add(&self, mut outcome: DiffOutcome, root_reads: &Mutex<RootReads>, report: &mut Report) {
        let mut plan = RootPlan {
            folder: self.folder(),
            environment: outcome.environment.take(),
            ..RootPlan::default()
        };
        acceptance::apply(&self.options.accepted, &plan, &mut outcome);
        outcome.summarise(&mut plan);
        for mut finding in findings::of_deleted_calls(&outcome.omissions) {
            finding.site.folder = self.folder();
            finding.site.environments.extend(plan.environment.clone());
            report.findings.push(finding);
        }
        let subject =
            plan.environment.clone().map_or(OmissionSubject::Folder(self.folder()), |name| {
                OmissionSubject::Environment { folder: self.folder(), name }
            });
        report.omissions.extend(outcome.failure.map(|it| Omission {
            subject,
            reason: OmissionReason::Fails(it.message),
            place: it.place,
        }));
        report.plans.extend(
            Some(plan).filter(|it| !outcome.is_supplementary || it.outcome > ChangeOutcome::Safe),
        );
        report.scenarios += outcome.scenarios;
        report.findings.extend(outcome.findings);
        report.omissions.extend(outcome.omissions);
        report.destroyed.get_or_insert_default().extend(outcome.destroyed);
        root_reads.lock().into_iter().for_each(|mut it| it.requests.append(&mut outcome.requests));
    }

    /// Returns an omission for an environment that the change does not reach, if its base already fails.
    fn already_broken(&self, variant: &DeploymentVariant, base: &RootModule) -> Option<Omission> {
        let (folder, name) = (self.folder(), variant.name()?);
        let run = VariantRun {
            folder: &folder,
            variant,
            value_origin: ValueOrigin::of(base, variant),
            options: self.options,
            progress: self.progress,
        };
        let failure =
            match self.load(
                &self.tracking_projects(),
                Side::Base,
                &variant.given(0, &self.options.given),
            ) {
                Ok(base) => base.and_then(|it| {
                    Some(run.unapplied(
                        &it,
                        &run.starts(&it).ok().filter(|it| it.all.is_empty())?.failure?,
                    ))
                })?,
                Err(failure) => failure,
            };
        Some(Omission {
            subject: OmissionSubject::Environment { folder, name },
            reason: OmissionReason::BrokenBefore(failure.message),
            place: failure.place,
        })
    }

    /// Where a guess selects a file, as in `"${var.env}.yaml"`, adds the existing files' names as choices
    /// for that guess, so that each can be compared as an environment.
    fn add_path_choices(&self, variant: &DeploymentVariant, outcome: &mut DiffOutcome) {
        let (vfs, changes) = (self.revisions.base.vfs.unrecorded(), &self.revisions.changes);
        for path in std::mem::take(&mut outcome.unresolved) {
            // A new file counts too, since the base may work without it.
            let added = path.in_head(changes).choices(&self.revisions.head.vfs.unrecorded());
            let added = added.map(|it| it.1).unwrap_or_default();
            let choices = path
                .choices(&vfs)
                .map(|(source, keys)| (source, &keys | &added))
                .filter(|it| !it.1.is_empty());
            if choices.as_ref().is_some_and(|(source, keys)| variant.has_tried(source, keys)) {
                continue;
            }
            if path.is_changed(changes, |it| changes.in_base(it)) || outcome.failure.is_some() {
                // If the base could not be applied, it may have failed before reading the file. Any guess could
                // be the cause, so other values are tried for all of them.
                let may_have_failed = outcome.choices.keys().filter(|_| outcome.inputs.is_none());
                outcome.deciding_guesses.extend(
                    choices
                        .iter()
                        .map(|it| &it.0)
                        .chain(&path.repetition_guesses)
                        .chain(may_have_failed)
                        .cloned(),
                );
            }
            outcome.add_choices(&choices.into_iter().collect());
            outcome.unresolved.insert(path);
        }
    }

    /// Compares the root in one environment, with one choice of workspace and guesses.
    /// The outcome is empty if the change does not reach it.
    fn run(
        &self,
        variant: &DeploymentVariant,
        value_origin: ValueOrigin,
        is_kept: bool,
        root_reads: &Mutex<RootReads>,
    ) -> DiffOutcome {
        let (projects, folder) = (self.tracking_projects(), self.folder());
        let load =
            |side| self.load(&projects, side, &variant.given(side as usize, &self.options.given));
        let (mut base, mut head) =
            rayon::join(|| load(Side::Base), || if is_kept { load(Side::Head) } else { Ok(None) });
        let gate = match (&mut base, &mut head) {
            (Ok(Some(base)), Ok(Some(head))) => {
                TrustGate::install(self.options, [&mut base.config, &mut head.config])
            }
            _ => None,
        };
        let is_reached = || {
            !is_kept
                || variant.environments[0] != variant.environments[1]
                || self.is_reached(&projects)
        };
        let run = VariantRun {
            folder: &folder,
            variant,
            value_origin,
            options: self.options,
            progress: self.progress,
        };
        let mut outcome = match (&base, &head) {
            (Err(failure), _) | (_, Err(failure)) if is_reached() => {
                DiffOutcome::failed(failure.clone())
            }
            // A library that nothing here calls has no objects to abandon.
            (Ok(Some(base)), Ok(None)) if base.role == Role::Library => {
                DiffOutcome { scenarios: 1, ..DiffOutcome::default() }
            }
            (Ok(Some(base)), Ok(None)) => abandoned::of(&run, base, self.pair.head.is_some()),
            (Ok(Some(base)), Ok(Some(head))) => {
                environment::compare(&run, [base, head], &is_reached)
            }
            _ => DiffOutcome::default(),
        };
        outcome.omissions.extend(gate.iter().flat_map(|it| it.omissions()));
        let reads = self.revisions.reads_of(&projects);
        if let (Ok(Some(head)), true) = (&head, outcome.scenarios > 0) {
            outcome.omissions.extend(omissions::of_submodules(
                head,
                &reads,
                &self.revisions.changes,
            ));
        }
        self.add_path_choices(variant, &mut outcome);
        if let Ok(mut root_reads) = root_reads.lock() {
            root_reads.reads.extend(&reads);
        }
        outcome
    }
}

/// Records the variables files of `environments` as read, so that a change to one counts as compared.
fn note_environment_files(module: &RootModule, environments: Vec<Option<Environment>>) {
    let (vfs, home) = (&module.project.vfs, module.home());
    let files = environments.into_iter().flatten().flat_map(|it| it.var_files);
    let files = Vec::from_iter(files.map(|it| vfs.real(&home.join(it))));
    vfs.record(|it| it.contents.extend(files));
}
