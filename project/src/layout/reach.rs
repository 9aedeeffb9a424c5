//! Finds the roots that run the code in a folder, by following module calls backwards.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CodeFolder, Layout, RemoteCall, Role};

/// The roots that a change to the code in one folder affects. All paths have their links
/// resolved.
#[derive(Debug)]
pub struct AffectedRoots {
    /// The folders that run the code, except those with the role `Part`. The folder that holds the
    /// code is included, unless it is a part.
    pub roots: Arc<BTreeSet<PathBuf>>,
    /// Whether any of `roots` is a library, an example, or a root that another root calls.
    pub is_shared: bool,
    /// A folder that may call the code by a remote address, or whose calls cannot be read.
    pub unfollowed_caller: Option<PathBuf>,
}

impl Layout {
    /// `folder` and every folder that calls it, directly or indirectly.
    fn with_transitive_callers(&self, folder: &Path) -> Vec<(&PathBuf, &CodeFolder)> {
        let (mut callers_found, mut pending) = (BTreeSet::new(), vec![folder]);
        while let Some(next) = pending.pop() {
            if callers_found.insert(next) {
                pending.extend(self.callers.get(next).into_iter().flatten().map(PathBuf::as_path));
            }
        }
        callers_found.into_iter().filter_map(|it| self.folders.get_key_value(it)).collect()
    }

    /// `folder` and its direct and indirect callers, without the folders whose role is `Part`.
    pub fn roots_running(&self, folder: &Path) -> Vec<(&PathBuf, &CodeFolder)> {
        let mut all = self.with_transitive_callers(folder);
        all.retain(|(_, it)| it.role != Role::Part);
        all
    }

    /// The roots that a change to the code in `folder` affects. `top` is the top of the repository.
    /// The result is cached, since it is needed again for each root that calls the module.
    pub fn reach(&self, folder: &Path, top: &Path) -> Arc<AffectedRoots> {
        if let Some(cached) = self.reaches.lock().ok().and_then(|it| it.get(folder).cloned()) {
            return cached;
        }
        let roots = self.roots_running(folder);
        let is_shared = |(path, it): &(&PathBuf, &CodeFolder)| {
            matches!(it.role, Role::Library | Role::Example) || self.roots_running(path).len() > 1
        };
        let reach = Arc::new(AffectedRoots {
            is_shared: roots.iter().any(is_shared),
            roots: Arc::new(roots.into_iter().map(|it| it.0.clone()).collect()),
            unfollowed_caller: self.unfollowed_caller(folder, top).cloned(),
        });
        self.reaches
            .lock()
            .into_iter()
            .for_each(|mut it| _ = it.insert(folder.into(), reach.clone()));
        reach
    }

    /// A folder that may call `folder` by a remote address, or whose calls cannot be read.
    pub fn unfollowed_caller(&self, folder: &Path, top: &Path) -> Option<&PathBuf> {
        let modules = self.with_transitive_callers(folder);
        let may_call = |(path, it): &(&PathBuf, &CodeFolder)| {
            let names = |call: &RemoteCall| {
                modules
                    .iter()
                    .any(|(module, it)| module != path && call.may_name(module, top, &it.outline))
            };
            it.role != Role::Case
                && (it.outline.has_unread_calls || it.outline.remote_calls.iter().any(names))
        };
        self.folders.iter().find(may_call).map(|it| it.0)
    }
}
