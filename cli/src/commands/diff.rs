use tfchurn_check::{diff, mend_diff};
use tfchurn_project::Given;
use tfchurn_project::revisions::Revisions;

use super::{Outcome, reporting};
use crate::args::Diff;

pub fn run(Diff { base, head, scope }: &Diff, given: Given) -> Outcome {
    reporting::run(scope, given, |options, meter| {
        let revisions =
            Revisions::open(base, head.as_deref(), &scope.dir, scope.loading.checkouts.as_deref())?;
        match scope.fix {
            true => mend_diff(&revisions, scope.recursive, &options, meter),
            false => diff(&revisions, scope.recursive, &options, meter).map(Into::into),
        }
    })
}
