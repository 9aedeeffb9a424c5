use tfchurn_check::{Report, diff, mend_diff};
use tfchurn_project::Given;
use tfchurn_project::revisions::Revisions;

use super::{Outcome, reporting};
use crate::args::Diff;

pub fn run(Diff { base, head, allow_incomplete, scope }: &Diff, given: Given) -> Outcome {
    let falls_short = |report: &Report| !allow_incomplete && !report.is_complete();
    reporting::run(scope, given, falls_short, |project, options, meter| {
        let revisions =
            Revisions::open(base, head.as_deref(), project, options.checkouts.as_deref())?;
        match scope.fix {
            true => mend_diff(&revisions, scope.recursive, &options, meter),
            false => diff(&revisions, scope.recursive, &options, meter).map(Into::into),
        }
    })
}
