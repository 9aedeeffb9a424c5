//! The remote code that would make the answer on a change better. Nothing else is fetched.

use std::collections::BTreeSet;

use tfchurn_project::Project;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::Request;

use super::account::Reach;
use crate::report::Report;
use crate::report::plan::ChangeOutcome;

#[derive(Default)]
pub struct Wanted {
    /// What the change reaches, and the copies in use, which may be out of date.
    needed: BTreeSet<Request>,
    /// All else that a root asked for whose answer is still open.
    last_resort: BTreeSet<Request>,
}

impl Wanted {
    /// Takes in what comparing one root came to.
    pub fn add(&mut self, project: &Project, report: &Result<Report, Diagnostic>, reach: &Reach) {
        if !project.may_fetch() || report.as_ref().is_ok_and(|it| it.folders.is_empty()) {
            return;
        }
        let asked = &reach.reads.packages;
        let is_in_use = |it: &Request| project.vfs.files().package(it).is_ok();
        self.needed.extend(
            asked.iter().filter(|it| reach.requests.contains(it) || is_in_use(it)).cloned(),
        );
        self.needed.extend(project.submodules_in(&reach.reads));
        let is_open = |it: &Report| {
            !it.is_complete() || it.plans.iter().any(|it| it.outcome == ChangeOutcome::Unknown)
        };
        if report.as_ref().map_or(true, is_open) {
            self.last_resort.extend(asked.iter().cloned());
        }
    }

    /// Tells whether comparing again could give another answer.
    pub fn fetch(self, project: &Project) -> bool {
        project.fetch(self.needed) || project.fetch(self.last_resort)
    }
}
