//! `tfchurn diff`: reports what a change between two revisions does and destroys.
use tfchurn_check::{Options, Report, fetch_and_diff, fix_diff};
use tfchurn_project::RootOptions;
use tfchurn_project::revisions::Revisions;

use super::{CommandResult, reporting};
use crate::args::DiffArgs;

pub fn run(
    DiffArgs { base, head, allow_incomplete, accept, asking, scope }: &DiffArgs,
    given: RootOptions,
) -> CommandResult {
    let is_incomplete = |report: &Report| !allow_incomplete && !report.is_complete();
    reporting::run(scope, given, is_incomplete, |opener, options, meter| {
        let asker = asking.asker(opener.downloader.clone(), &opener.variables)?;
        let options = Options {
            accepted: accept.clone(),
            adviser: asker.clone().map(|it| it as _),
            trusted_providers: asking.trust_provider.iter().map(Into::into).collect(),
            ..options
        };
        let open = || Revisions::open(base, head.as_deref(), &opener.open());
        let (revisions, mut report) = fetch_and_diff(open, scope.recursive, &options, meter)?;
        report.notices.extend(asker.iter().flat_map(|it| it.notices()));
        match scope.fix {
            true => fix_diff(&revisions, report, scope.recursive, &options, meter),
            false => Ok(report.into()),
        }
    })
}
