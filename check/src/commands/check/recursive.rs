//! Checks every root module and example under a folder.

use std::path::Path;

use tfchurn_explore::Progress;
use tfchurn_oracles::edit::Edit;
use tfchurn_project::layout::{CodeFolder, EXAMPLE_FOLDERS, Layout};
use tfchurn_project::paths::joined;
use tfchurn_project::{Project, RootModule};
use tfchurn_sim::diagnostic::Diagnostic;

use super::folder::check_root;
use super::time_sharing::check_in_rounds;
use crate::commands::ignores::apply_ignores_and_baseline;
use crate::commands::options::Options;
use crate::commands::roots::Selection;
use crate::commands::states;
use crate::report::Report;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, OmissionReason};

/// Checks every root under the project's folder. A root that cannot be checked is listed under
/// `failures`, and does not stop the others.
pub fn check_tree(
    project: &Project,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let layout = project.layout_below();
    let roots_sharing_state = states::roots_sharing_state(&layout);
    let check = |root: &Path, options: &Options, progress: &dyn Progress| {
        progress.phase("load");
        let module = RootModule::load(project, root, &options.given)?;
        let mut report = check_root(&module, root, options, progress)?;
        let shared = roots_sharing_state
            .get(root)
            .and_then(|it| states::shared(&module, &joined(&project.folder, it)));
        let mut state_report =
            Report { findings: shared.into_iter().collect(), ..Report::default() };
        state_report.findings.iter_mut().for_each(|it| it.scenario.edit = Edit::Nothing);
        if !state_report.findings.is_empty() {
            apply_ignores_and_baseline(
                &mut state_report,
                Some(&module.config),
                &options.baseline,
                &joined(&project.folder, root),
                root,
            );
        }
        report.merge(state_report);
        Ok(report)
    };
    let mut all = check_roots(project, &layout, options, progress, check)?;
    all.close(&project.folder_at(Path::new("")), progress);
    Ok(all)
}

/// Runs `check` on each selected root, and merges the reports. `check` receives the root's path
/// relative to the project's folder.
pub(super) fn check_roots(
    project: &Project,
    layout: &Layout,
    options: &Options,
    progress: &dyn Progress,
    check: impl Fn(&Path, &Options, &dyn Progress) -> Result<Report, Diagnostic> + Sync,
) -> Result<Report, Diagnostic> {
    let (selection, options) =
        (Selection::new(project, layout, options.shard, false)?, options.with_facts_of(project)?);
    let roots =
        Vec::from_iter(layout.to_check().into_iter().filter(|it| selection.takes(&it.name)));
    let outcomes = check_in_rounds(&roots, progress, |root: &&CodeFolder, progress| {
        let mut root_options = options.clone();
        root_options.given.role = Some(root.role);
        check(&root.name, &root_options, progress)
    });
    let mut all = Report { may_be_empty: options.shard.shard_count() > 1, ..Report::default() };
    for (root, outcome) in roots.iter().zip(outcomes) {
        let folder = joined(&project.folder, &root.name);
        match outcome {
            Some(Ok(report)) => all.merge(report),
            Some(Err(_)) if layout.symlink_target_folders.contains(&project.vfs.real(&folder)) => {
                all.notices.push(format!(
                    "`{}` is no module by itself, and is checked where its files are linked",
                    folder.display()
                ));
            }
            Some(Err(failure)) if layout.is_beside_unit_source(&project.vfs.real(&folder)) => {
                all.omissions.push(Omission::of_folder(
                    &folder,
                    OmissionReason::SpareModule(failure.message),
                ));
            }
            Some(Err(failure))
                if folder != project.folder
                    && EXAMPLE_FOLDERS[..2].iter().any(|it| folder.ends_with(it)) =>
            {
                all.omissions
                    .push(Omission::of_folder(&folder, OmissionReason::Snippets(failure.message)));
            }
            Some(Err(failure)) => all.failures.push((folder, failure)),
            None => all.omissions.push(Omission::of_folder(&folder, OmissionReason::OutOfTime)),
        }
    }
    all.findings.sort_by_cached_key(Finding::rank);
    all.merge_repeats();
    all.omissions.extend(
        selection
            .skipped()
            .map(|(folder, why)| Omission::of_folder(&folder, OmissionReason::Skipped(why))),
    );
    all.notices.extend(selection.notices());
    Ok(all)
}
