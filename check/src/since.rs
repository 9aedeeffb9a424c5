//! `check --base`: only the findings that a change brings in.

use std::path::Path;

use tfchurn_explore::Progress;
use tfchurn_project::repository::Repository;
use tfchurn_project::revisions::{Pair, Revisions, Side};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::baseline::{Baseline, Entry};
use crate::folder::check_module;
use crate::options::Options;
use crate::recursive::check_roots;
use crate::report::{Base, Report};

/// The head of `revisions` is the folder as it is on disk.
pub fn check_since(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let top = Folder::on_disk(&revisions.head.folder);
    let repository = Repository::around(&top);
    let check = |pair: &Pair, options: &Options| {
        let head = revisions.load(pair, Side::Head, &options.given)?;
        let head = head.ok_or_else(|| {
            Diagnostic::new(format!("`{}` has no .tf file", revisions.head.folder.display()))
        })?;
        // A base that cannot be checked has no findings to excuse.
        let base = revisions.load(pair, Side::Base, &options.given).ok().flatten();
        if base.as_ref().is_some_and(|base| !revisions.reaches(base, &head)) {
            return Ok(Report::unreached(revisions));
        }
        let listing = Options {
            baseline: Baseline::default(),
            writes_baseline: true,
            saves: false,
            draws: false,
            offers_fixes: false,
            ..options.clone()
        };
        let known = base.and_then(|it| {
            check_module(&it, pair.place(), &Repository::default(), &listing, progress).ok()
        });
        let (mut own, folder) = (
            options.clone(),
            options.baseline.folder_name(&revisions.head.path(pair.place()), pair.place()),
        );
        own.baseline.findings.extend(
            known
                .into_iter()
                .flat_map(|it| it.seen)
                .map(|it| Entry { folder: folder.clone(), ..it }),
        );
        check_module(&head, pair.place(), &repository, &own, progress)
    };
    let mut report = if is_recursive {
        let (pairs, _) = revisions.all_pairs();
        let check = |root: &Path, options: &Options| match pairs
            .iter()
            .find(|it| it.head.as_deref() == Some(root))
        {
            Some(pair) => check(pair, options),
            None => check(&Pair { base: None, head: Some(root.into()) }, options),
        };
        check_roots(&revisions.head.folder, options, progress, check)?
    } else {
        check(&revisions.only_pair()?, options)?
    };
    report.base.get_or_insert_with(|| Base::named(revisions));
    report.close(&top, progress);
    Ok(report)
}
