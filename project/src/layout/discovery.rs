//! Finds the folders that hold code. The search follows symlinks within the repository, and skips
//! the folders that git ignores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::ModuleFile;
use tfchurn_sim::files::{FileKind, Tracking, Vfs};

use crate::paths::{is_in_tool_folder, is_terraform_file, is_variable_file};
use crate::terragrunt::STACK_FOLDER;

/// Why a folder is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Skip {
    #[error("it is hidden; name it to check it")]
    Hidden,
    #[error("it links to a folder outside the repository; name it to check it")]
    LinksOutside,
    #[error("it cannot be read")]
    Unreadable,
    #[error("it is a case, which `tfchurn replay` runs")]
    Case,
}

#[derive(Default)]
pub(super) struct DiscoveredFolders {
    /// Maps the real path of each folder of code to its path relative to the top folder. If
    /// symlinks give a folder several such paths, `add_code` chooses one.
    pub code: BTreeMap<PathBuf, PathBuf>,
    /// The real paths of Terragrunt's unit and stack files.
    pub terragrunt_files: BTreeSet<PathBuf>,
    pub skipped: Vec<(PathBuf, Skip)>,
    /// The folders that hold a symlink to a module file in another folder, or the target of such a
    /// symlink.
    pub symlinked_folders: BTreeSet<PathBuf>,
    /// The folders that hold the targets of those symlinks.
    pub symlink_target_folders: BTreeSet<PathBuf>,
}

pub(super) fn is_hidden(folder: &Path) -> bool {
    folder.iter().any(|name| name.to_string_lossy().starts_with('.') && name != STACK_FOLDER)
}

pub(super) fn search(vfs: &Vfs, top: &Path) -> DiscoveredFolders {
    let (mut found, top) = (DiscoveredFolders::default(), vfs.real(top));
    let boundary = vfs.checkout_of(&top).unwrap_or(top.clone());
    let honours_ignores = vfs.tracking(&top) != Tracking::Ignored;
    let (mut pending, mut followed_links) = (vec![(PathBuf::new(), top.clone())], BTreeSet::new());
    while let Some((name, folder)) = pending.pop() {
        let entries = vfs.files().list(&folder);
        let is_unreadable = entries.is_err() && vfs.exists(&folder);
        found.skipped.extend(is_unreadable.then(|| (name.clone(), Skip::Unreadable)));
        for (entry, kind) in entries.unwrap_or_default() {
            if kind == FileKind::File && !is_terraform_file(&entry) {
                continue;
            }
            let (path, is_link) = (folder.join(&entry), kind == FileKind::Link);
            let target = if is_link { vfs.real(&path) } else { path.clone() };
            if kind == FileKind::Folder || (is_link && vfs.is_folder(&target)) {
                let is_skipped = is_in_tool_folder(entry.as_ref())
                    || (honours_ignores && vfs.tracking(&target) == Tracking::Ignored);
                if !target.starts_with(&boundary) && !is_skipped {
                    found.skipped.push((name.join(entry), Skip::LinksOutside));
                } else if !is_skipped && (!is_link || followed_links.insert(target.clone())) {
                    pending.push((name.join(entry), target));
                }
            } else if ModuleFile::named(&entry).is_some() {
                found.add_code(&folder, &name, &top);
                let link_target_folder = target.parent().filter(|it| **it != folder);
                found.symlink_target_folders.extend(link_target_folder.map(Into::into));
                found.symlinked_folders.extend(
                    link_target_folder.into_iter().flat_map(|it| [it.into(), folder.clone()]),
                );
            } else if is_terraform_file(&entry) && !is_variable_file(&entry) {
                found.terragrunt_files.insert(path);
            }
        }
    }
    found.skipped.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

impl DiscoveredFolders {
    /// Records that the real path `folder` can be reached as `name` from `top`. If it has several
    /// names, prefers a name that is not hidden, then a name without symlinks, then the name that
    /// sorts first.
    fn add_code(&mut self, folder: &Path, name: &Path, top: &Path) {
        let preference =
            |it: &Path| (!is_hidden(it), top.join(it) == folder, std::cmp::Reverse(it.to_owned()));
        if self.code.get(folder).is_none_or(|other| preference(name) > preference(other)) {
            self.code.insert(folder.into(), name.into());
        }
    }
}
