//! The layout of a repository: every folder of code, with its role, the modules that it calls, and
//! where its state is kept.

mod discovery;
mod outline;
mod reach;
mod role;
mod shards;
mod state;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

pub use discovery::Skip;
pub(crate) use outline::LayoutFiles;
pub use outline::{Outline, RemoteCall};
use rayon::prelude::*;
pub use reach::AffectedRoots;
use role::CallerRoles;
pub(crate) use role::RoleHints;
pub use role::{EXAMPLE_FOLDERS, Role, configures_provider};
pub use state::StateLocation;

use crate::terragrunt::Units;

/// The folders of code under one top folder, and the calls between them.
#[derive(Debug, Default)]
pub struct Layout {
    /// Every folder of code, keyed by its real path.
    pub folders: BTreeMap<PathBuf, CodeFolder>,
    /// The folders that are not checked, each with the reason. Paths are relative to the top
    /// folder.
    pub skipped: Vec<(PathBuf, Skip)>,
    /// The real paths of the folders that hold a symlink to a module file in another folder, or the
    /// target of such a symlink.
    pub symlinked_folders: BTreeSet<PathBuf>,
    /// The real paths of the folders that hold the targets of those symlinks.
    pub symlink_target_folders: BTreeSet<PathBuf>,
    /// The direct callers of each folder.
    callers: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// Caches the results of `reach`.
    reaches: Mutex<BTreeMap<PathBuf, Arc<AffectedRoots>>>,
}

/// A folder that holds a module or a Terragrunt unit.
#[derive(Clone, Debug)]
pub struct CodeFolder {
    /// The path relative to the top folder. If symlinks give the folder several such paths, a path
    /// that is not hidden is preferred, and then a path without symlinks.
    pub name: PathBuf,
    pub role: Role,
    pub outline: Outline,
}

impl Layout {
    /// Finds the folders under `top`. `cached_outline` takes a folder's real path, and returns its
    /// outline from another revision if the folder is unchanged.
    pub(crate) fn under(
        tree: &LayoutFiles,
        top: &Path,
        cached_outline: &(dyn Fn(&Path) -> Option<Outline> + Sync),
    ) -> Layout {
        let vfs = &tree.vfs;
        let mut found = discovery::search(vfs, top);
        let (units, real_top) = (Units::among(vfs, &found.terragrunt_files), vfs.real(top));
        found.code.retain(|it, _| !units.templates.contains(it));
        for unit in &units.all {
            let name = unit.strip_prefix(&real_top).ok().map(Path::to_owned);
            found.code.extend(name.map(|name| (unit.clone(), name)));
        }
        let outline = |(folder, name): (PathBuf, PathBuf)| {
            let outline = cached_outline(&folder)
                .unwrap_or_else(|| Outline::of(tree, &folder, units.all.contains(&folder)));
            (folder, CodeFolder { name, role: outline.hints.role_without_callers(), outline })
        };
        let mut folders: BTreeMap<_, _> = found.code.into_par_iter().map(outline).collect();
        // A folder with a `terragrunt.hcl` is not a unit if other units include that file, or if
        // the folder has no code to run.
        let included = folders.values().flat_map(|it| &it.outline.includes).cloned();
        let included: BTreeSet<PathBuf> = included.collect();
        folders.retain(|path, it| !included.contains(path) && it.outline.has_code);
        let discovery::DiscoveredFolders {
            skipped, symlinked_folders, symlink_target_folders, ..
        } = found;
        let mut layout =
            Layout { skipped, symlinked_folders, symlink_target_folders, ..Layout::default() };
        for (caller, folder) in &folders {
            for called in &folder.outline.calls {
                layout.callers.entry(called.clone()).or_default().push(caller.clone());
            }
        }
        layout.folders = folders;
        layout.assign_roles();
        layout.mark_cases(tree, top);
        layout
    }

    /// The folders that `callers` call, directly or indirectly.
    fn called_from<'a>(&'a self, callers: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
        let (mut called_folders, mut pending) = (BTreeSet::new(), Vec::from_iter(callers));
        while let Some(next) = pending.pop() {
            let calls = self.folders.get(next).into_iter().flat_map(|it| &it.outline.calls);
            pending.extend(calls.filter(|it| called_folders.insert(PathBuf::clone(it))));
        }
        called_folders
    }

    fn assign_roles(&mut self) {
        let is_visible = |it: &CodeFolder| !discovery::is_hidden(&it.name);
        let called =
            self.called_from(self.folders.iter().filter(|it| is_visible(it.1)).map(|it| it.0));
        // Finds the folders that are called from a folder with a wanted role. A folder that is
        // itself called as a module does not count as a caller, since its role so far is only
        // provisional. The exception is a folder with a backend, a state or variables files, which
        // is also deployed by itself.
        let called_by_role = |is_wanted: fn(Role) -> bool| {
            let callers = self.folders.iter().filter(|(path, it)| {
                is_visible(it)
                    && is_wanted(it.role)
                    && (!called.contains(*path) || it.outline.hints.has_deployment)
            });
            self.called_from(callers.map(|it| it.0))
        };
        let deployed = called_by_role(|it| matches!(it, Role::Root | Role::Unit));
        let (examples, libraries) =
            (called_by_role(|it| it == Role::Example), called_by_role(|it| it == Role::Library));
        for (path, folder) in &mut self.folders {
            let [are_deployed, are_examples, are_libraries] =
                [&deployed, &examples, &libraries].map(|it| it.contains(path));
            folder.role = folder.outline.hints.role(CallerRoles {
                are_deployed,
                are_examples,
                are_libraries,
            });
        }
        for (path, folder) in self.folders.iter_mut().filter(|it| !is_visible(it.1)) {
            folder.role = Role::Part;
            self.skipped
                .extend((!called.contains(path)).then(|| (folder.name.clone(), Skip::Hidden)));
        }
    }

    /// Gives the folders of cases the role `Case`, and lists them as skipped.
    fn mark_cases(&mut self, tree: &LayoutFiles, top: &Path) {
        let folders_and_parents: BTreeSet<&Path> =
            self.folders.values().flat_map(|it| it.name.ancestors()).collect();
        let is_case = |it: &&Path| role::is_case(&tree.vfs, &top.join(it));
        let cases: Vec<PathBuf> =
            folders_and_parents.into_iter().filter(is_case).map(Into::into).collect();
        let is_in_case = |folder: &CodeFolder| cases.iter().any(|it| folder.name.starts_with(it));
        // If there is nothing but cases, the user named them on purpose and wants them checked.
        if !self.folders.values().all(is_in_case) {
            self.folders
                .values_mut()
                .filter(|it| is_in_case(it))
                .for_each(|it| it.role = Role::Case);
            self.skipped.extend(cases.iter().map(|it| (it.clone(), Skip::Case)));
        }
    }

    /// The folders that are checked directly and not through a caller, sorted by name.
    pub fn to_check(&self) -> Vec<&CodeFolder> {
        let mut all = Vec::from_iter(
            self.folders.values().filter(|it| !matches!(it.role, Role::Part | Role::Case)),
        );
        all.sort_by_key(|it| &it.name);
        all
    }

    /// Whether `folder` is not a unit, and is in the same parent folder as a module that a unit runs.
    pub fn is_beside_unit_source(&self, folder: &Path) -> bool {
        let units = self.folders.values().filter(|it| it.role == Role::Unit);
        self.folders.get(folder).is_some_and(|it| it.role != Role::Unit)
            && units.flat_map(|it| &it.outline.calls).any(|it| it.parent() == folder.parent())
    }

    /// The groups of two or more roots that keep their state in the same place.
    pub fn roots_sharing_state(&self) -> Vec<Vec<&CodeFolder>> {
        let mut groups: BTreeMap<_, Vec<&CodeFolder>> = BTreeMap::new();
        for folder in
            self.to_check().into_iter().filter(|it| matches!(it.role, Role::Root | Role::Unit))
        {
            let state = &folder.outline.state;
            (state.identity().filter(|_| !state.is_template))
                .into_iter()
                .for_each(|it| groups.entry(it).or_default().push(folder));
        }
        groups.into_values().filter(|it| it.len() > 1).collect()
    }
}
