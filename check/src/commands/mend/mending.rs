//! The rewrites that have been settled, and their way to a patch or to the disk.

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

#[derive(Default)]
pub struct Mending {
    /// What is left to find in the mended code.
    pub report: Report,
    pub mended: Vec<Mended>,
    /// Whether a published module has new keys.
    pub is_breaking: bool,
    pub(super) files: BTreeMap<PathBuf, File>,
}

pub struct Mended {
    pub finding: Finding,
    /// What its user must know from now on.
    pub note: Option<String>,
}

/// What stays the same about a finding from one search to the next.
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

pub(super) struct File {
    /// From the top of the repository.
    name: String,
    /// As it was read, and the same with its secrets starred out. `None` if it is new.
    old: Option<(Arc<str>, Arc<str>)>,
    new: Arc<str>,
}

impl From<Report> for Mending {
    fn from(report: Report) -> Mending {
        Mending { report, ..Mending::default() }
    }
}

impl Mending {
    pub(super) fn unsaved(&self) -> Unsaved {
        self.files.iter().map(|(path, it)| (path.clone(), it.new.clone())).collect()
    }

    /// `old` gives a file's text before any rewrite, as [`File::old`] has it.
    pub(super) fn keep(
        &mut self,
        texts: Unsaved,
        project: &Project,
        old: impl Fn(&Path) -> Option<(Arc<str>, Arc<str>)>,
    ) {
        for (path, new) in texts {
            let first = || File { name: project.name_of(&path), old: old(&path), new: new.clone() };
            let file = self.files.entry(path.clone()).or_insert_with(first);
            file.new = new;
        }
    }

    /// Says on each finding that is left why it is, in place of why no patch is offered.
    pub(super) fn explain(&mut self, refusals: &BTreeMap<FindingId, Refusal>) {
        for finding in &mut self.report.findings {
            let mut why = refusals.get(&FindingId::of(finding)).cloned();
            for caveat in finding
                .account
                .caveats
                .extract_if(.., |it| matches!(it, Caveat::NoPatch(_) | Caveat::NoBlocks(_)))
            {
                if let Caveat::NoBlocks(own) = caveat {
                    why = Some(own);
                }
            }
            finding.account.caveats.push(Caveat::NotFixed(why.unwrap_or(Refusal::NoRewrite)));
            finding.fix = None;
        }
    }

    /// From the top of the repository.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        self.files.values().map(|it| &*it.name)
    }

    /// Nothing in a patch can be starred out, so there is none if it would show a secret.
    pub fn patch(&self) -> Result<String, Diagnostic> {
        let of_file = |File { name, old, new }: &File| {
            let patch = fix::patch_of(
                name,
                old.as_ref().map(|it| &*it.0),
                old.as_ref().map_or("", |it| &it.1),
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
            old: it.old.as_ref().map(|it| &*it.0),
            new: &it.new,
        });
        rewrite_all(&all.collect::<Vec<_>>(), is_interrupted)
    }
}
