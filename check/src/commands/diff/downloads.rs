//! Collects the remote modules that would improve the answer of `diff`. No others are fetched.

use std::collections::BTreeSet;

use tfchurn_project::Project;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::PackageRequest;

use super::changed_paths::RootReads;
use crate::report::Report;
use crate::report::plan::ChangeOutcome;

/// The downloads that a comparison calls for.
#[derive(Default)]
pub struct PendingDownloads {
    /// The modules that the change reaches, and those already downloaded, whose copies may be out of date.
    needed: BTreeSet<PackageRequest>,
    /// Every module of a root whose answer is incomplete. Fetched only if `needed` brings nothing new.
    last_resort: BTreeSet<PackageRequest>,
}

impl PendingDownloads {
    /// Adds the downloads that the comparison of one root calls for.
    pub fn add(
        &mut self,
        project: &Project,
        report: &Result<Report, Diagnostic>,
        root_reads: &RootReads,
    ) {
        if !project.may_fetch() || report.as_ref().is_ok_and(|it| it.folders.is_empty()) {
            return;
        }
        let requested = &root_reads.reads.packages;
        let is_in_use = |it: &PackageRequest| project.vfs.files().package(it).is_ok();
        self.needed.extend(
            requested
                .iter()
                .filter(|it| root_reads.requests.contains(it) || is_in_use(it))
                .cloned(),
        );
        self.needed.extend(project.submodules_in(&root_reads.reads));
        let is_inconclusive = |it: &Report| {
            !it.is_complete() || it.plans.iter().any(|it| it.outcome == ChangeOutcome::Unknown)
        };
        if report.as_ref().map_or(true, is_inconclusive) {
            self.last_resort.extend(requested.iter().cloned());
        }
    }

    /// Fetches the modules. Returns whether comparing again could give another answer.
    pub fn fetch(self, project: &Project) -> bool {
        project.fetch(self.needed) || project.fetch(self.last_resort)
    }
}
