//! Fetches the remote modules that a command needs, before it runs. A fetched module may call
//! other modules, so the roots are reloaded until they request nothing new.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;
use tfchurn_project::revisions::{Revisions, RootPair, Side};
use tfchurn_project::{CaseFolder, Project, RootModule, RootOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{PackageRequest, Reads};

use super::options::Options;
use super::roots::Selection;

/// Calls `open_project` to get the project. If the user allows fetching, downloads the remote modules that
/// its roots call, and opens the project again until nothing more can be downloaded.
pub fn with_modules(
    open_project: impl Fn() -> Project,
    is_recursive: bool,
    options: &Options,
) -> Project {
    loop {
        let project = open_project();
        if !project.may_fetch()
            || !project.fetch(requests_of_project(&project, is_recursive, options))
        {
            return project;
        }
    }
}

/// Fetches the modules of the roots that a change reaches, in both the base and the head.
pub fn fetch_reached_modules(
    open_revisions: impl Fn() -> Result<Revisions, Diagnostic>,
    is_recursive: bool,
    options: &Options,
) -> Result<(), Diagnostic> {
    loop {
        let revisions = open_revisions()?;
        if !revisions.head.may_fetch()
            || !revisions.head.fetch(requests_of_change(&revisions, is_recursive, options)?)
        {
            return Ok(());
        }
    }
}

fn requests_of_project(
    project: &Project,
    is_recursive: bool,
    options: &Options,
) -> BTreeSet<PackageRequest> {
    let of_root = |relative_path: &Path| {
        let read_tracker = project.tracking_reads();
        let code = CaseFolder::of(&read_tracker, relative_path)
            .and_then(|it| it.root_module(options.given.clone(), &read_tracker));
        load_environments(
            code.and_then(|(folder, given)| RootModule::in_folder(&read_tracker, folder, &given))
                .ok(),
        );
        requests_in(project, read_tracker.vfs.reads())
    };
    if !is_recursive {
        return of_root(Path::new(""));
    }
    let layout = project.layout_below();
    let Ok(selection) = Selection::new(project, &layout, options.shard, false) else {
        return BTreeSet::new();
    };
    layout
        .to_check()
        .par_iter()
        .filter(|it| selection.takes(&it.name))
        .flat_map_iter(|it| of_root(&it.name))
        .collect()
}

fn requests_of_change(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
) -> Result<BTreeSet<PackageRequest>, Diagnostic> {
    let of_pair = |pair: &RootPair| {
        let projects = [&revisions.base, &revisions.head].map(Project::tracking_reads);
        let mut reads_files = false;
        for side in [Side::Base, Side::Head] {
            let module =
                revisions.load(&projects[side as usize], pair, side, &options.given).ok().flatten();
            // Only evaluation shows which files the code reads, so any change in its folder counts.
            reads_files |= module.as_ref().is_some_and(|it| {
                it.config.reads_files() && revisions.changes.differs_under(&it.home())
            });
            load_environments(module);
        }
        let reads = revisions.reads_of(&projects);
        match reads_files || revisions.changes.affect(&reads, true) {
            true => requests_in(&revisions.head, reads),
            false => BTreeSet::new(),
        }
    };
    if !is_recursive {
        return Ok(of_pair(&revisions.only_pair()?));
    }
    let (pairs, [_, layout]) = revisions.all_pairs()?;
    let selection = Selection::new(&revisions.head, &layout, options.shard, true)?;
    Ok(pairs
        .par_iter()
        .filter(|it| it.head.is_some() && selection.takes(it.place()))
        .flat_map_iter(of_pair)
        .collect())
}

/// Loads `module` in each of its environments, since a module's source may differ between them.
fn load_environments(module: Option<RootModule>) {
    let Some(module) = module else { return };
    drop(module.environment_values());
    for environment in module.declared_environments().unwrap_or_default() {
        let given: RootOptions = module.given.in_environment(Some(&environment));
        drop(module.reload(&module.project, &given));
    }
}

fn requests_in(project: &Project, reads: Reads) -> BTreeSet<PackageRequest> {
    &project.submodules_in(&reads) | &reads.packages
}
