//! The result of `check` or `diff`: the findings, what was destroyed, and what was not checked.

pub mod baseline;
pub mod coverage;
pub mod destroyed;
pub mod finding;
pub mod omission;
pub mod picture;
pub mod plan;
pub mod refusal;
pub mod resource_id;
pub mod rules;
pub mod saved_case;
pub mod severity;
pub mod verdict;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_explore::Progress;
use tfchurn_project::paths::file_name;
use tfchurn_project::revisions::Revisions;
use tfchurn_sim::config::{Folder, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::source::Place;

use baseline::BaselineEntry;
use coverage::Coverage;
use destroyed::Destroyed;
use finding::Finding;
use omission::{Omission, OmissionKind, OmissionReason, OmissionSubject};
use plan::{ChangeOutcome, RootPlan};
use saved_case::SavedCase;
use severity::Severity;

/// The result for one folder, or the merged results for several.
#[derive(Default)]
pub struct Report {
    /// The most severe first.
    pub findings: Vec<Finding>,
    /// What was not checked, or was checked only on a guess.
    pub omissions: Vec<Omission>,
    pub notices: Vec<String>,
    /// The folders that could not be checked at all.
    pub failures: Vec<(PathBuf, Diagnostic)>,
    /// How many scenarios were tried.
    pub scenarios: usize,
    /// How many single edits were skipped because they could not be applied.
    pub impossible_edits: usize,
    /// The root modules that were checked.
    pub folders: Vec<PathBuf>,
    pub is_interrupted: bool,
    /// Whether it is acceptable that the run found nothing to check. That is so for one shard of a
    /// larger run, and when only the folders that a change reaches are checked.
    pub may_be_empty: bool,
    pub coverage: Coverage,
    /// The names of the semantics that were checked.
    pub semantics: BTreeSet<String>,
    /// A baseline entry for each finding that is not ignored. It is filled only for
    /// `--write-baseline`.
    pub baseline_entries: BTreeSet<BaselineEntry>,
    /// How many findings were ignored by a comment or a setting.
    pub ignored: usize,
    /// How many findings were left out because the baseline or the base revision has them.
    pub baselined: usize,
    /// How many notes have been taken out of `findings`. Notes with the same cause count as one.
    pub hidden_notes: usize,
    /// The findings as cases, for `--save`.
    pub cases: Vec<SavedCase>,
    /// The revision that was compared with, for `diff` and `check --base`.
    pub base: Option<Base>,
    /// The instances that the change destroys. It is `Some` for `diff` only.
    pub destroyed: Option<Vec<Destroyed>>,
    /// The plan of each root and environment that `diff` compared.
    pub plans: Vec<RootPlan>,
    /// For each path that the change touches, whether `diff` took it into account.
    pub paths: BTreeMap<PathBuf, PathStatus>,
}

/// How `diff` accounted for one changed path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum PathStatus {
    /// The path cannot affect a plan.
    Irrelevant,
    /// A root read it.
    Compared,
    /// The path may affect a plan, but was not compared.
    NotChecked,
}

/// The revision or folder that a change is compared with.
pub struct Base {
    /// Its name, as the user gave it.
    pub name: String,
    /// How many root modules were skipped because the change does not reach them.
    pub unreached: usize,
    /// The ids of the base's commit and the head's, if they are revisions.
    pub commits: Option<[String; 2]>,
    /// The real paths of the submodules that this clone lacks.
    pub submodules: Vec<PathBuf>,
}

impl Base {
    pub(crate) fn named(revisions: &Revisions) -> Base {
        Base {
            name: revisions.base_name.clone(),
            unreached: 0,
            commits: None,
            submodules: Vec::new(),
        }
    }
}

impl Report {
    /// The report for one root module that a change does not reach.
    pub(crate) fn unreached(revisions: &Revisions) -> Report {
        Report { base: Some(Base { unreached: 1, ..Base::named(revisions) }), ..Report::default() }
    }

    /// Removes the notes from `findings`, and counts them in `hidden_notes`.
    pub fn hide_notes(&mut self) {
        let notes = self.findings.extract_if(.., |it| it.severity == Severity::Note);
        self.hidden_notes += finding::by_cause(&Vec::from_iter(notes)).len();
    }

    /// Whether anything was checked, or there was legitimately nothing to check.
    pub fn has_checked(&self) -> bool {
        let is_untouched =
            self.base.as_ref().is_some_and(|it| it.unreached > 0) && self.folders.is_empty();
        match &self.destroyed {
            Some(_) => true,
            None => {
                (self.coverage.exercised() > 0 && (self.scenarios > 0 || !self.is_cut_short()))
                    || is_untouched
                    || (self.may_be_empty
                        && self.coverage.declared() == 0
                        && self.failures.is_empty())
            }
        }
    }

    /// Whether the run finished without errors (see [`Report::ran_without_errors`]) and left nothing untried.
    pub fn is_complete(&self) -> bool {
        self.ran_without_errors() && !self.omissions.iter().any(|it| it.kind().leaves_incomplete())
    }

    /// The overall outcome of the change. It is meaningful for `diff` only.
    pub fn outcome(&self) -> ChangeOutcome {
        let of_run =
            if self.is_complete() { ChangeOutcome::NoChange } else { ChangeOutcome::Unknown };
        let of_omissions = self.omissions.iter().map(|it| it.kind().outcome());
        self.plans.iter().map(|it| it.outcome).chain(of_omissions).fold(of_run, Ord::max)
    }

    /// Whether the run finished without errors, though it may have left some things out.
    pub fn ran_without_errors(&self) -> bool {
        !self.is_interrupted
            && self.failures.is_empty()
            && self.has_checked()
            && self.omissions.iter().all(|it| it.kind() != OmissionKind::Fault)
    }

    /// Whether the time limit was reached before everything was tried.
    pub fn is_cut_short(&self) -> bool {
        self.omissions.iter().any(|it| it.reason == OmissionReason::OutOfTime)
    }

    pub(crate) fn note_interrupt(&mut self, progress: &dyn Progress) {
        self.is_interrupted = progress.is_interrupted();
        if self.is_interrupted {
            self.omissions
                .insert(0, Omission::new(OmissionSubject::Run, OmissionReason::Interrupted));
        }
    }

    /// Adds the omissions that concern the whole check: an interrupt, or the lack of any resource.
    pub(crate) fn close(&mut self, top: &Folder, progress: &dyn Progress) {
        self.note_interrupt(progress);
        if self.coverage.declared() == 0
            && !self.has_checked()
            && self.failures.is_empty()
            && self.omissions.iter().all(|it| it.kind() == OmissionKind::Guess)
        {
            let is_code_below = |file: &PathBuf| {
                file.iter().count() > 1 && ModuleFile::named(&file_name(file)).is_some()
            };
            let reason = match self.folders.len() == 1
                && top.files_under(Path::new("")).iter().any(is_code_below)
            {
                true => OmissionReason::OnlyCodeBelow,
                false => OmissionReason::NoResource,
            };
            self.omissions.push(Omission::of_folder(top.root().unwrap_or(Path::new(".")), reason));
        }
    }

    pub(crate) fn merge(&mut self, other: Report) {
        self.findings.extend(other.findings);
        self.omissions.extend(other.omissions);
        self.notices.extend(
            other.notices.into_iter().filter(|it| !self.notices.contains(it)).collect::<Vec<_>>(),
        );
        self.scenarios += other.scenarios;
        self.impossible_edits += other.impossible_edits;
        self.folders.extend(other.folders);
        self.folders.dedup();
        self.failures.extend(other.failures);
        self.coverage.merge(other.coverage);
        self.semantics.extend(other.semantics);
        self.baseline_entries.extend(other.baseline_entries);
        self.ignored += other.ignored;
        self.baselined += other.baselined;
        self.cases.extend(other.cases);

        self.destroyed.iter_mut().zip(other.destroyed).for_each(|(all, more)| all.extend(more));
        self.plans.extend(other.plans);
        self.may_be_empty |= other.may_be_empty;
        if let Some(base @ Base { unreached, .. }) = other.base {
            self.base.get_or_insert(Base { unreached: 0, ..base }).unreached += unreached;
        }
    }

    /// Merges the duplicate findings and omissions that arise when several roots or environments
    /// share a declaration. The first finding is kept, and lists the others' roots and environments.
    pub(crate) fn merge_repeats(&mut self) {
        let (mut kept, mut positions) = (Vec::<Finding>::new(), BTreeMap::new());
        for finding in std::mem::take(&mut self.findings) {
            // In `diff`, one change may destroy different instances through each call to a module,
            // so findings from different calls are kept separate.
            let resource = self.destroyed.is_some().then(|| finding.site.resource.clone());
            let key = (finding.oracle, finding.site.declaration.identity(), resource);
            let position = *positions.entry(key).or_insert(kept.len());
            match kept.get_mut(position) {
                Some(first) => first.absorb(finding),
                None => kept.push(finding),
            }
        }
        let (mut listed, coverage) = (BTreeSet::new(), &self.coverage);
        self.omissions.retain(|it| {
            let place = it.place.as_ref().map(Place::identity).ok_or(it.subject.clone());
            !coverage.covers(it) && listed.insert((place, it.reason.clone()))
        });
        self.findings = kept;
    }
}
