//! The result of `--fix`: the accepted rewrites, which can be printed as a patch or written to disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_project::Project;
use tfchurn_project::files::Unsaved;
use tfchurn_project::writing::{Rewritten, rewrite_all};
use tfchurn_sim::diagnostic::Diagnostic;

use crate::fix;
use crate::report::Report;
use crate::report::finding::{Caveat, Finding, ResourceId};
use crate::report::refusal::Refusal;

/// The fixes that were accepted, and the findings that remain.
#[derive(Default)]
pub struct FixOutcome {
    /// The report on the fixed code.
    pub report: Report,
    pub fixed: Vec<FixedFinding>,
    /// Whether a fix changes the instance keys of a published module.
    pub is_breaking: bool,
    pub(super) files: BTreeMap<PathBuf, ChangedFile>,
}

/// A finding that a rewrite fixed.
pub struct FixedFinding {
    pub finding: Finding,
    /// What the user must know when editing the rewritten code.
    pub note: Option<String>,
}

/// Identifies a finding across searches.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct FindingId {
    folder: PathBuf,
    oracle: &'static str,
    resource: ResourceId,
}

impl FindingId {
    pub fn of(Finding { oracle, site, .. }: &Finding) -> FindingId {
        FindingId { folder: site.folder.clone(), oracle, resource: site.resource.clone() }
    }
}

pub(super) struct ChangedFile {
    /// The path from the top of the repository.
    name: String,
    /// `None` if the file is new.
    old: Option<OriginalText>,
    new: Arc<str>,
}

/// A file's text before any rewrite.
#[derive(Clone)]
pub(super) struct OriginalText {
    pub text: Arc<str>,
    /// The same text with its secrets starred out.
    pub masked: Arc<str>,
}

impl From<Report> for FixOutcome {
    fn from(report: Report) -> FixOutcome {
        FixOutcome { report, ..FixOutcome::default() }
    }
}

impl FixOutcome {
    pub(super) fn unsaved(&self) -> Unsaved {
        self.files.iter().map(|(path, it)| (path.clone(), it.new.clone())).collect()
    }

    /// Accepts the rewritten `texts`. `old` returns a file's original text, or `None` for a new file.
    pub(super) fn keep(
        &mut self,
        texts: Unsaved,
        project: &Project,
        old: impl Fn(&Path) -> Option<OriginalText>,
    ) {
        for (path, new) in texts {
            let first =
                || ChangedFile { name: project.name_of(&path), old: old(&path), new: new.clone() };
            let file = self.files.entry(path.clone()).or_insert_with(first);
            file.new = new;
        }
    }

    /// Adds a caveat to each remaining finding that says why `--fix` did not fix it. Any caveat about
    /// why no patch or `moved` block is offered is removed.
    pub(super) fn explain(&mut self, refusals: &BTreeMap<FindingId, Refusal>) {
        for finding in &mut self.report.findings {
            let mut why = refusals.get(&FindingId::of(finding)).cloned();
            for caveat in finding
                .text
                .caveats
                .extract_if(.., |it| matches!(it, Caveat::NoPatch(_) | Caveat::NoBlocks(_)))
            {
                if let Caveat::NoBlocks(refusal) = caveat {
                    why = Some(refusal);
                }
            }
            finding.text.caveats.push(Caveat::NotFixed(why.unwrap_or(Refusal::NoRewrite)));
            finding.fix = None;
        }
    }

    /// Returns the paths of the changed files, from the top of the repository.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|it| &*it.name)
    }

    /// Returns all fixes as one patch. Fails if that would show a secret, since a masked patch would not apply.
    pub fn patch(&self) -> Result<String, Diagnostic> {
        let of_file = |ChangedFile { name, old, new }: &ChangedFile| {
            let patch = fix::patch_of(
                name,
                old.as_ref().map(|it| &*it.text),
                old.as_ref().map_or("", |it| &it.masked),
                new,
            );
            patch.ok_or_else(|| {
                Diagnostic::new(format!("the patch of `{name}` would show a sensitive value"))
                    .with_help("run `--fix` without `--dry-run`, and read `git diff`")
            })
        };
        self.files.values().map(of_file).collect()
    }

    /// Writes every file, or none.
    pub fn write(&self, is_interrupted: &dyn Fn() -> bool) -> Result<(), Diagnostic> {
        let all = self.files.iter().map(|(path, it)| Rewritten {
            path,
            old: it.old.as_ref().map(|it| &*it.text),
            new: &it.new,
        });
        rewrite_all(&all.collect::<Vec<_>>(), is_interrupted)
    }
}
