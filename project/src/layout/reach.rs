//! Who runs the code in a folder, found by following calls backwards.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{CodeFolder, Layout, RemoteCall, Role};

/// Whom a change to the code in one folder reaches. All paths are real.
#[derive(Debug)]
pub struct Reach {
    /// The folders, other than parts, that run the code. It may be one of them.
    pub roots: Arc<BTreeSet<PathBuf>>,
    /// Whether one of those is a library, an example, or a root that another calls.
    pub is_shared: bool,
    /// A folder that may call it by an address which we do not follow, or whose calls cannot be read.
    pub unfollowed_caller: Option<PathBuf>,
}

impl Layout {
    /// `folder`, and all that lead to it by one call or more.
    fn leading_to(&self, folder: &Path) -> Vec<(&PathBuf, &CodeFolder)> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![folder]);
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(self.callers.get(next).into_iter().flatten().map(PathBuf::as_path));
            }
        }
        reached.into_iter().filter_map(|it| self.folders.get_key_value(it)).collect()
    }

    /// The folders, other than parts, that run the code in `folder`. It may be one of them.
    pub fn running(&self, folder: &Path) -> Vec<(&PathBuf, &CodeFolder)> {
        let mut all = self.leading_to(folder);
        all.retain(|(_, it)| it.role != Role::Part);
        all
    }

    /// Every root that shares a module asks this, so the answer is kept. `top` is that of the repository.
    pub fn reach(&self, folder: &Path, top: &Path) -> Arc<Reach> {
        if let Some(known) = self.reaches.lock().ok().and_then(|it| it.get(folder).cloned()) {
            return known;
        }
        let roots = self.running(folder);
        let is_shared = |(path, it): &(&PathBuf, &CodeFolder)| {
            matches!(it.role, Role::Library | Role::Example) || self.running(path).len() > 1
        };
        let reach = Arc::new(Reach {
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

    /// A folder that may call `folder` by an address which we do not follow, or whose calls cannot be read.
    pub fn unfollowed_caller(&self, folder: &Path, top: &Path) -> Option<&PathBuf> {
        let leading = self.leading_to(folder);
        let may_call = |(path, it): &(&PathBuf, &CodeFolder)| {
            let names = |call: &RemoteCall| {
                leading.iter().any(|(own, it)| own != path && call.may_name(own, top, &it.outline))
            };
            it.role != Role::Case
                && (it.outline.has_unread_calls || it.outline.remote_calls.iter().any(names))
        };
        self.folders.iter().find(may_call).map(|it| it.0)
    }
}
