//! What a check found, and how much of the folder that speaks for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_explore::Progress;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::baseline::Entry;
use crate::coverage::{Coverage, OUT_OF_TIME, Omission, OmissionKind};
use crate::finding::Finding;
use crate::saved_case::SavedCase;

#[derive(Default)]
pub struct Report {
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    pub notices: Vec<String>,
    /// The folders that could not be checked at all.
    pub failures: Vec<(PathBuf, Diagnostic)>,
    pub scenarios: usize,
    /// How many single edits nobody could apply.
    pub impossible: usize,
    /// The root modules that were checked.
    pub folders: Vec<PathBuf>,
    pub is_interrupted: bool,
    pub coverage: Coverage,
    /// The names of the semantics that were checked.
    pub semantics: BTreeSet<String>,
    /// Everything that was seen and not ignored, if a baseline is to be written.
    pub seen: BTreeSet<Entry>,
    pub ignored: usize,
    pub baselined: usize,
    pub cases: Vec<SavedCase>,
}

impl Report {
    /// Whether everything that was found to try was tried.
    pub fn is_complete(&self) -> bool {
        self.is_sound() && self.omissions.iter().all(|it| it.kind == OmissionKind::Guess)
    }

    /// Whether the run did its job, though it may have left some things out.
    pub fn is_sound(&self) -> bool {
        !self.is_interrupted
            && self.failures.is_empty()
            && self.coverage.exercised() > 0
            && self.omissions.iter().all(|it| it.kind != OmissionKind::Fault)
    }

    /// Whether the time ran out before all was tried.
    pub fn is_cut_short(&self) -> bool {
        self.omissions.iter().any(|it| it.reason == OUT_OF_TIME)
    }

    /// Adds what concerns the run as a whole.
    pub(crate) fn close(&mut self, top: &Folder, progress: &dyn Progress) {
        self.is_interrupted = progress.is_interrupted();
        if self.is_interrupted {
            let reason = "it was interrupted, so this is only what was found so far";
            self.omissions.insert(0, Omission::new(OmissionKind::Fault, "the run".into(), reason));
        }
        if self.coverage.declared() == 0
            && self.failures.is_empty()
            && self.omissions.iter().all(|it| it.kind == OmissionKind::Guess)
        {
            let is_code_below = |file: &PathBuf| {
                file.iter().count() > 1
                    && file.extension().is_some_and(|it| it == "tf" || it == "tofu")
            };
            let reason = match self.folders.len() == 1
                && top.files_under(Path::new("")).iter().any(is_code_below)
            {
                true => "it declares no resource; `--recursive` checks the folders under it",
                false => "it declares no resource",
            };
            let subject = format!("the folder {}", top.root().unwrap_or(Path::new(".")).display());
            self.omissions.push(Omission::new(OmissionKind::Fault, subject, reason));
        }
    }

    pub(crate) fn merge(&mut self, other: Report) {
        self.findings.extend(other.findings);
        self.omissions.extend(other.omissions);
        self.notices.extend(
            other.notices.into_iter().filter(|it| !self.notices.contains(it)).collect::<Vec<_>>(),
        );
        self.scenarios += other.scenarios;
        self.impossible += other.impossible;
        self.folders.extend(other.folders);
        self.coverage.merge(other.coverage);
        self.semantics.extend(other.semantics);
        self.seen.extend(other.seen);
        self.ignored += other.ignored;
        self.baselined += other.baselined;
        self.cases.extend(other.cases);
    }
}
