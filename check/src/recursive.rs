//! Checks every root module and example under a folder.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_oracles::wording::counted;
use tfchurn_project::RootModule;
use tfchurn_project::paths::real;
use tfchurn_project::repository::Repository;
use tfchurn_project::roots::Roots;
use tfchurn_project::tree::Tree;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::coverage::{Omission, OmissionKind};
use crate::finding::Finding;
use crate::folder::check_module;
use crate::options::Options;
use crate::report::Report;

/// A folder that cannot be checked is listed under `failures`, and stops no other.
pub fn check_tree(
    top: &Path,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let tree = Folder::on_disk(top);
    let repository = Repository::around(&tree);
    let check = |root: &Path, options: &Options| {
        progress.phase("load");
        let module =
            RootModule::load(Folder::on_disk(Tree::on_disk(top).path(root)), &options.given)?;
        check_module(&module, root, &repository, options, progress)
    };
    let mut all = check_roots(top, options, progress, check)?;
    all.close(&tree, progress);
    Ok(all)
}

/// `check` is given each root's path under `top`.
pub(crate) fn check_roots(
    top: &Path,
    options: &Options,
    progress: &dyn Progress,
    check: impl Fn(&Path, &Options) -> Result<Report, Diagnostic> + Sync,
) -> Result<Report, Diagnostic> {
    let (tree, mut roots) = (Folder::on_disk(top), Roots::under(top));
    if roots.to_check.is_empty() && roots.skipped.is_empty() {
        return Err(Diagnostic::new(format!("there is no .tf file under `{}`", top.display())));
    }
    let is_own = options.owner(&roots);
    roots.to_check.retain(|it| is_own(it));
    roots.skipped.retain(|it| is_own(&it.0));
    let options = options.with_facts_of(&tree)?;
    let check_one = |root: &PathBuf| {
        (Tree::on_disk(top).path(root), (!progress.should_stop()).then(|| check(root, &options)))
    };
    let mut all = Report { is_part: options.shard.parts() > 1, ..Report::default() };
    for (folder, outcome) in
        roots.to_check.par_iter().with_max_len(1).map(check_one).collect::<Vec<_>>()
    {
        match outcome {
            Some(Ok(report)) => all.merge(report),
            Some(Err(_)) if roots.lending_files.contains(&real(&folder)) => {
                all.notices.push(format!(
                    "`{}` is no module by itself, and is checked where its files are linked",
                    folder.display()
                ))
            }
            Some(Err(failure)) if roots.is_spare_module(&folder) => {
                let reason = format!(
                    "no unit runs it, and it may need what a unit generates: {}",
                    failure.message
                );
                all.omissions.push(Omission::new(
                    OmissionKind::Untried,
                    format!("the folder {}", folder.display()),
                    reason,
                ));
            }
            Some(Err(failure)) => all.failures.push((folder, failure)),
            None => all.omissions.push(Omission::out_of_time(&folder)),
        }
    }
    all.findings.sort_by_cached_key(Finding::rank);
    all.merge_repeats();
    all.omissions.extend(roots.skipped.iter().map(|(folder, why)| {
        let subject = format!("the folder {}", tree.full_path(folder).display());
        Omission::new(OmissionKind::Untried, subject, why)
    }));
    all.notices.extend(roots.cases.first().map(|first| {
        let (cases, first) = (counted(roots.cases.len(), "case"), tree.full_path(first));
        format!("passed over {cases}, such as `{}`, which `tfchurn replay` runs", first.display())
    }));
    Ok(all)
}
