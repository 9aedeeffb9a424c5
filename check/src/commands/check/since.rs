//! `check --base`: reports only the findings that a change introduces.

use std::path::Path;

use tfchurn_explore::Progress;
use tfchurn_project::revisions::{Revisions, RootPair, Side};
use tfchurn_sim::diagnostic::Diagnostic;

use super::folder::check_root;
use super::recursive::check_roots;
use crate::commands::options::Options;
use crate::report::baseline::{Baseline, BaselineEntry};
use crate::report::{Base, Report};

/// Checks the head, which is the folder on disk, using the base's findings as a baseline.
pub fn check_since(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let mut report = if is_recursive {
        let (pairs, [_, layout]) = revisions.all_pairs()?;
        let check = |root: &Path, options: &Options, progress: &dyn Progress| {
            let new = RootPair { base: None, head: Some(root.into()), role: options.given.role };
            check_pair(
                revisions,
                pairs.iter().find(|it| it.head == new.head).unwrap_or(&new),
                options,
                progress,
            )
        };
        check_roots(&revisions.head, &layout, options, progress, check)?
    } else {
        check_pair(revisions, &revisions.only_pair()?, options, progress)?
    };
    report.may_be_empty |= is_recursive;
    report.base.get_or_insert_with(|| Base::named(revisions));
    report.close(&revisions.head.folder_at(Path::new("")), progress);
    Ok(report)
}

fn check_pair(
    revisions: &Revisions,
    pair: &RootPair,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let projects = [&revisions.base, &revisions.head].map(|it| it.tracking_reads());
    let is_reached = || revisions.changes.affect(&revisions.reads_of(&projects), true);
    let head = match revisions.load(&projects[1], pair, Side::Head, &options.given) {
        Err(_) if pair.base == pair.head && !is_reached() => {
            return Ok(Report::unreached(revisions));
        }
        loaded => loaded?,
    };
    let head = head.ok_or_else(|| {
        Diagnostic::new(format!("`{}` has no .tf file", revisions.head.folder.display()))
    })?;
    // A base that cannot be checked has no findings to excuse.
    let base = revisions.load(&projects[0], pair, Side::Base, &options.given).ok().flatten();
    base.iter()
        .chain([&head])
        .for_each(|it| drop((it.environment_values(), it.declared_environments())));
    if base.is_some() && !head.config.reads_files() && !is_reached() {
        return Ok(Report::unreached(revisions));
    }
    let base_options = Options {
        baseline: Baseline::default(),
        writes_baseline: true,
        saves_cases: false,
        draws_pictures: false,
        offers_fixes: false,
        ..options.clone()
    };
    let known = base.and_then(|it| check_root(&it, pair.place(), &base_options, progress).ok());
    // Only evaluation shows which files the code reads, so ask again after checking the base.
    if known.is_some() && !is_reached() {
        return Ok(Report::unreached(revisions));
    }
    let is_emptied = known.as_ref().is_some_and(|it| it.coverage.declared() > 0);
    let (mut head_options, folder) =
        (options.clone(), options.baseline.folder_name(&revisions.folder_of(pair), pair.place()));
    head_options.baseline.findings.extend(
        known
            .into_iter()
            .flat_map(|it| it.baseline_entries)
            .map(|it| BaselineEntry { folder: folder.clone(), ..it }),
    );
    Ok(Report {
        may_be_empty: is_emptied,
        ..check_root(&head, pair.place(), &head_options, progress)?
    })
}
