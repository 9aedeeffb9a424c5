use tfchurn_check::{Options, Report, fetch_and_diff, mend_diff};
use tfchurn_project::Given;
use tfchurn_project::revisions::Revisions;

use super::{Outcome, reporting};
use crate::args::Diff;

pub fn run(Diff { base, head, allow_incomplete, accept, scope }: &Diff, given: Given) -> Outcome {
    let falls_short = |report: &Report| !allow_incomplete && !report.is_complete();
    reporting::run(scope, given, falls_short, |opener, options, meter| {
        let options = Options { accepted: accept.clone(), ..options };
        let open = || Revisions::open(base, head.as_deref(), &opener.open());
        let (revisions, report) = fetch_and_diff(open, scope.recursive, &options, meter)?;
        match scope.fix {
            true => mend_diff(&revisions, report, scope.recursive, &options, meter),
            false => Ok(report.into()),
        }
    })
}
