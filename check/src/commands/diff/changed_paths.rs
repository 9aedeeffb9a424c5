//! Classifies each changed path as compared, irrelevant or not checked, by what the roots really read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tfchurn_project::layout::{Layout, Role, Skip};
use tfchurn_project::paths::{
    file_name, is_in_tool_folder, is_terraform_file, is_variable_file, named_like,
};
use tfchurn_project::revisions::{ChangedPaths, Revisions};
use tfchurn_project::{Project, RootModule, SETTINGS_FILE, Settings};
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{FileKind, PackageRequest, Reads};
use tfchurn_sim::value::Text;

use super::named_paths;
use super::passed_values::PassedValues;
use super::unresolved::UnresolvedPath;
use crate::commands::options::Options;
use crate::commands::roots::Selection;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::{PathStatus, Report};

/// What one root read, in all its environments and in both versions.
#[derive(Default)]
pub struct RootReads {
    folder: PathBuf,
    pub reads: Reads,
    pub unresolved: BTreeSet<UnresolvedPath>,
    /// The missing modules of this root that the change reaches.
    pub requests: BTreeSet<PackageRequest>,
    /// The real paths that the root's code mentions.
    mentioned_paths: BTreeSet<PathBuf>,
    /// The root's variables, which a script or a file may set.
    variables: BTreeSet<Text>,
    /// The features of its Terragrunt unit, which a script may set.
    features: BTreeSet<Text>,
    /// The root's real path, if its backend takes the state's location from `-backend-config`.
    with_partial_backend: Option<PathBuf>,
}

impl RootReads {
    pub fn new(folder: PathBuf) -> RootReads {
        RootReads { folder, ..RootReads::default() }
    }

    pub fn note_inputs(&mut self, module: &RootModule) {
        self.mentioned_paths = named_paths::of(module);
        if module.role.is_deployed() {
            self.variables.extend(module.config.root_variables().map(|it| it.1.clone()));
            self.features.extend(module.unit.iter().flat_map(|it| it.features.clone()));
            self.with_partial_backend = module.state_location().is_partial().then(|| module.home());
        }
    }

    /// Returns why the change to `path` may affect this root, although nothing read that file.
    fn may_be_passed(&self, path: &Path, values: &PassedValues) -> Option<OmissionReason> {
        let root = self.folder.clone();
        if let Some(name) = values.feature_among(&self.features).cloned() {
            return Some(OmissionReason::MaySetFeature { root, name });
        }
        let is_inside = self.with_partial_backend.as_ref().is_some_and(|it| path.starts_with(it));
        match (values.variable_among(&self.variables).cloned(), values.state_setting().cloned()) {
            (Some(name), _) => Some(OmissionReason::MayBePassed { root, name }),
            (None, name) => {
                Some(OmissionReason::MayMoveState { root, name: name.filter(|_| is_inside)? })
            }
        }
    }

    /// Returns the `changed` paths that this root did not read, but may read in a real run.
    fn may_read<'c>(
        &self,
        changed: &'c BTreeSet<PathBuf>,
        changes: &ChangedPaths,
    ) -> Vec<&'c PathBuf> {
        let globs = Vec::from_iter(self.unresolved.iter().filter_map(UnresolvedPath::matcher));
        let is_data = |it: &Path| {
            !is_terraform_file(&file_name(it))
                && !self.reads.contents.contains(it)
                && !is_walked(&self.reads, it)
        };
        changed
            .iter()
            .filter(|it| globs.iter().any(|glob| glob.is_match(changes.in_base(it))) && is_data(it))
            .collect()
    }
}

pub(super) fn has_read(reads: &Reads, path: &Path) -> bool {
    reads.contents.contains(path) || reads.probed.contains(path) || is_walked(reads, path)
}

fn is_walked(reads: &Reads, path: &Path) -> bool {
    path.ancestors().any(|it| reads.walked.contains(it))
}

/// Whether Terraform takes code, values or the state's location from a file of this name.
fn is_terraform_input(path: &Path, options: &Options) -> bool {
    let name = file_name(path);
    let has_chosen_values = options.given.has_variable_file() || options.given.state.is_some();
    name.ends_with(".tfbackend")
        || (is_terraform_file(&name) && !(has_chosen_values && is_variable_file(&name)))
}

/// Records the status of `path`. An `Err` is the reason why the path is not checked.
fn record(
    revisions: &Revisions,
    report: &mut Report,
    path: &Path,
    status: Result<PathStatus, OmissionReason>,
) {
    let name = named_like(&revisions.head.vfs, path, &revisions.head.folder);
    let entry = report.paths.entry(name.clone()).or_insert(PathStatus::Irrelevant);
    *entry = status.as_ref().map_or(PathStatus::NotChecked, |it| *it).max(*entry);
    report
        .omissions
        .extend(status.err().map(|reason| Omission::new(OmissionSubject::Path(name), reason)));
}

fn record_unresolved(
    revisions: &Revisions,
    root_reads: &RootReads,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let is_unread =
        |it: &&PathBuf| !has_read(&root_reads.reads, it) && !is_terraform_file(&file_name(it));
    for path in root_reads
        .mentioned_paths
        .iter()
        .filter(|it| revisions.changes.differs_at_or_under(it))
        .filter(is_unread)
    {
        record(
            revisions,
            report,
            path,
            Err(OmissionReason::MayBeReadByProvider(root_reads.folder.clone())),
        );
    }
    if !root_reads.unresolved.is_empty() {
        for path in root_reads.may_read(revisions.changes.all()?, &revisions.changes) {
            record(
                revisions,
                report,
                path,
                Err(OmissionReason::MayBeRead(root_reads.folder.clone())),
            );
        }
    }
    Ok(())
}

/// Reports a change to `exclude` or `facts` in the settings file at `path`. `diff` runs with the
/// head's settings, so such a change could hide a destruction from it.
fn record_settings(revisions: &Revisions, path: &Path, report: &mut Report) {
    let read = |project: &Project, file: &Path| {
        Settings::read(&Folder::new(&project.vfs, file.parent().unwrap_or(file)))
            .unwrap_or_default()
    };
    if path.ends_with(SETTINGS_FILE) && revisions.changes.differs(path) {
        let (old, new) =
            (read(&revisions.base, &revisions.changes.in_base(path)), read(&revisions.head, path));
        let excludes_more = new.exclude.iter().any(|it| !old.exclude.contains(it));
        let name = [("exclude", excludes_more), ("facts", old.facts != new.facts)]
            .into_iter()
            .find(|it| it.1);
        name.into_iter().for_each(|it| {
            record(revisions, report, path, Err(OmissionReason::SettingsChange(it.0)))
        });
    }
}

/// Classifies the paths for a single root: the files that it read, and those in its folder. The
/// rest of the repository is not examined.
pub fn of_folder(
    revisions: &Revisions,
    root_reads: &RootReads,
    options: &Options,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let (folder, changes) = (revisions.head.real_folder(), &revisions.changes);
    let listed = [&revisions.base, &revisions.head]
        .into_iter()
        .flat_map(|it| it.vfs.list(&it.folder).unwrap_or_default());
    let in_folder = listed
        .filter(|it| it.1 != FileKind::Folder)
        .map(|it| folder.join(it.0))
        .filter(|it| is_terraform_input(it, options));
    for path in in_folder
        .chain(root_reads.reads.contents.iter().cloned())
        .collect::<BTreeSet<_>>()
        .iter()
        .filter(|it| !is_in_tool_folder(it) && changes.differs(it))
    {
        record(
            revisions,
            report,
            path,
            has_read(&root_reads.reads, path)
                .then_some(PathStatus::Compared)
                .ok_or(OmissionReason::Unread),
        );
    }
    record_settings(revisions, &folder.join(SETTINGS_FILE), report);
    record_unresolved(revisions, root_reads, report)
}

/// Classifies every changed path under the user's folder. `of_others` returns the reads of the roots
/// that this run leaves out.
pub fn of_tree(
    revisions: &Revisions,
    selection: &Selection,
    layouts: &[Layout; 2],
    reads_by_root: &[RootReads],
    of_others: impl FnOnce() -> Vec<Reads>,
    options: &Options,
    report: &mut Report,
) -> Result<(), Diagnostic> {
    let (top, mut reads, mut unread) = (revisions.head.real_folder(), Reads::default(), Vec::new());
    reads_by_root.iter().for_each(|it| reads.extend(&it.reads));
    let cases = Vec::from_iter(
        layouts.iter().flat_map(|it| &it.skipped).filter(|it| it.1 == Skip::Case).map(|it| &it.0),
    );
    let units = Vec::from_iter(
        layouts
            .iter()
            .flat_map(|it| it.folders.values())
            .filter(|it| it.role == Role::Unit)
            .map(|it| &it.name),
    );
    // A unit may include or read any `.hcl` file in a folder above it.
    let is_terragrunt_input = |relative_path: &Path| {
        file_name(relative_path).split_once('.').is_some_and(|it| !it.0.is_empty() && it.1 == "hcl")
            && relative_path
                .parent()
                .is_some_and(|folder| units.iter().any(|it| it.starts_with(folder)))
    };
    for path in revisions.changes.all()? {
        if path.starts_with(&top) || path.parent().is_some_and(|it| top.starts_with(it)) {
            record_settings(revisions, path, report);
        }
        match path.strip_prefix(&top) {
            _ if has_read(&reads, path) => {
                record(revisions, report, path, Ok(PathStatus::Compared))
            }
            Ok(relative_path)
                if (is_terraform_input(path, options) || is_terragrunt_input(relative_path))
                    && !cases.iter().any(|it| relative_path.starts_with(it))
                    && !selection.excludes(relative_path) =>
            {
                unread.push(path);
            }
            Ok(relative_path) => {
                let values = (!selection.excludes(relative_path)
                    && !is_terraform_file(&file_name(path)))
                .then(|| PassedValues::of(revisions, path));
                let reason = values.and_then(|values| {
                    reads_by_root.iter().find_map(|it| it.may_be_passed(path, &values))
                });
                record(revisions, report, path, reason.map_or(Ok(PathStatus::Irrelevant), Err));
            }
            Err(_) => {}
        }
    }
    if !unread.is_empty() && options.shard.has(0) {
        let others = of_others();
        for path in unread.into_iter().filter(|path| !others.iter().any(|it| has_read(it, path))) {
            record(revisions, report, path, Err(OmissionReason::Unread));
        }
    }
    reads_by_root.iter().try_for_each(|it| record_unresolved(revisions, it, report))
}
