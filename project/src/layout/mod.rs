//! Every folder of code under a top one: its role, whom it calls, and where its state is.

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
pub(crate) use outline::Tree;
pub use outline::{Outline, RemoteCall};
use rayon::prelude::*;
pub use reach::Reach;
use role::Callers;
pub(crate) use role::Signs;
pub use role::{EXAMPLE_FOLDERS, Role, configures_provider};
pub use state::StateLocation;

use crate::terragrunt::Units;

#[derive(Debug, Default)]
pub struct Layout {
    /// By real path.
    pub folders: BTreeMap<PathBuf, CodeFolder>,
    /// Paths are relative to the top folder.
    pub skipped: Vec<(PathBuf, Skip)>,
    /// The real paths of the folders whose files are links, or that other folders link to.
    pub sharing_files: BTreeSet<PathBuf>,
    /// The real paths of the folders whose files other folders link to.
    pub lending_files: BTreeSet<PathBuf>,
    /// The folders that call each one directly.
    callers: BTreeMap<PathBuf, Vec<PathBuf>>,
    reaches: Mutex<BTreeMap<PathBuf, Arc<Reach>>>,
}

#[derive(Clone, Debug)]
pub struct CodeFolder {
    /// From the top folder, by the plainest way that leads to it.
    pub name: PathBuf,
    pub role: Role,
    pub outline: Outline,
}

impl Layout {
    /// `known` gives the outline of a folder, by its real path, if another revision has the same.
    pub(crate) fn under(
        tree: &Tree,
        top: &Path,
        known: &(dyn Fn(&Path) -> Option<Outline> + Sync),
    ) -> Layout {
        let vfs = &tree.vfs;
        let mut found = discovery::search(vfs, top);
        let (units, real_top) = (Units::among(vfs, &found.terragrunt_files), vfs.real(top));
        found.code.retain(|it, _| !units.parts.contains(it));
        for unit in &units.all {
            let name = unit.strip_prefix(&real_top).ok().map(Path::to_owned);
            found.code.extend(name.map(|name| (unit.clone(), name)));
        }
        let outline = |(folder, name): (PathBuf, PathBuf)| {
            let outline = known(&folder)
                .unwrap_or_else(|| Outline::of(tree, &folder, units.all.contains(&folder)));
            (folder, CodeFolder { name, role: outline.signs.role_alone(), outline })
        };
        let mut folders: BTreeMap<_, _> = found.code.into_par_iter().map(outline).collect();
        // A file that units only include, or that has no code to run, is no unit.
        let included = folders.values().flat_map(|it| &it.outline.includes).cloned();
        let included: BTreeSet<PathBuf> = included.collect();
        folders.retain(|path, it| !included.contains(path) && it.outline.has_code);
        let discovery::Found { skipped, sharing_files, lending_files, .. } = found;
        let mut layout = Layout { skipped, sharing_files, lending_files, ..Layout::default() };
        for (caller, folder) in &folders {
            for called in &folder.outline.calls {
                layout.callers.entry(called.clone()).or_default().push(caller.clone());
            }
        }
        layout.folders = folders;
        layout.assign_roles();
        layout.set_cases_apart(tree, top);
        layout
    }

    /// The folders that `callers` lead to by one call or more.
    fn called_from<'a>(&'a self, callers: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<PathBuf> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(callers));
        while let Some(next) = pending.pop() {
            let calls = self.folders.get(next).into_iter().flat_map(|it| &it.outline.calls);
            pending.extend(calls.filter(|it| reached.insert(PathBuf::clone(it))));
        }
        reached
    }

    fn assign_roles(&mut self) {
        let is_visible = |it: &CodeFolder| !discovery::is_hidden(&it.name);
        let called =
            self.called_from(self.folders.iter().filter(|it| is_visible(it.1)).map(|it| it.0));
        // A folder has the role that it shows by itself if nothing calls it, or it is deployed anyway.
        let leaders = |is_wanted: fn(Role) -> bool| {
            let own = self.folders.iter().filter(|(path, it)| {
                is_visible(it)
                    && is_wanted(it.role)
                    && (!called.contains(*path) || it.outline.signs.has_deployment)
            });
            self.called_from(own.map(|it| it.0))
        };
        let deployed = leaders(|it| matches!(it, Role::Root | Role::Unit));
        let (examples, libraries) =
            (leaders(|it| it == Role::Example), leaders(|it| it == Role::Library));
        for (path, folder) in &mut self.folders {
            let [are_deployed, are_examples, are_libraries] =
                [&deployed, &examples, &libraries].map(|it| it.contains(path));
            folder.role =
                folder.outline.signs.role(Callers { are_deployed, are_examples, are_libraries });
        }
        for (path, folder) in self.folders.iter_mut().filter(|it| !is_visible(it.1)) {
            folder.role = Role::Part;
            self.skipped
                .extend((!called.contains(path)).then(|| (folder.name.clone(), Skip::Hidden)));
        }
    }

    fn set_cases_apart(&mut self, tree: &Tree, top: &Path) {
        let above: BTreeSet<&Path> =
            self.folders.values().flat_map(|it| it.name.ancestors()).collect();
        let is_case = |it: &&Path| role::is_case(&tree.vfs, &top.join(it));
        let cases: Vec<PathBuf> = above.into_iter().filter(is_case).map(Into::into).collect();
        let is_in_case = |folder: &CodeFolder| cases.iter().any(|it| folder.name.starts_with(it));
        // Someone who names a case, or a folder of nothing but cases, means to check them.
        if !self.folders.values().all(is_in_case) {
            self.folders
                .values_mut()
                .filter(|it| is_in_case(it))
                .for_each(|it| it.role = Role::Case);
            self.skipped.extend(cases.iter().map(|it| (it.clone(), Skip::Case)));
        }
    }

    /// The folders that are judged by themselves, in order of name.
    pub fn to_check(&self) -> Vec<&CodeFolder> {
        let mut all = Vec::from_iter(
            self.folders.values().filter(|it| !matches!(it.role, Role::Part | Role::Case)),
        );
        all.sort_by_key(|it| &it.name);
        all
    }

    /// Whether `folder` is among the modules that units run, though none runs it.
    pub fn is_spare_module(&self, folder: &Path) -> bool {
        let units = self.folders.values().filter(|it| it.role == Role::Unit);
        self.folders.get(folder).is_some_and(|it| it.role != Role::Unit)
            && units.flat_map(|it| &it.outline.calls).any(|it| it.parent() == folder.parent())
    }

    /// Each group of two roots or more that keep their state in one place.
    pub fn sharing_state(&self) -> Vec<Vec<&CodeFolder>> {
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
