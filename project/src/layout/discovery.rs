//! Finds the folders that hold code. It follows links within the repository, and passes over what
//! git ignores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::ModuleFile;
use tfchurn_sim::files::{Kind, Tracking, Vfs};

use crate::paths::{is_in_tool_folder, is_terraform_file, is_variable_file};
use crate::terragrunt::STACK_FOLDER;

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
pub(super) struct Found {
    /// By their real paths, each with the plainest name that leads to it.
    pub code: BTreeMap<PathBuf, PathBuf>,
    /// Real paths.
    pub terragrunt_files: BTreeSet<PathBuf>,
    pub skipped: Vec<(PathBuf, Skip)>,
    pub sharing_files: BTreeSet<PathBuf>,
    pub lending_files: BTreeSet<PathBuf>,
}

pub(super) fn is_hidden(folder: &Path) -> bool {
    folder.iter().any(|name| name.to_string_lossy().starts_with('.') && name != STACK_FOLDER)
}

pub(super) fn search(vfs: &Vfs, top: &Path) -> Found {
    let (mut found, top) = (Found::default(), vfs.real(top));
    let boundary = vfs.checkout_of(&top).unwrap_or(top.clone());
    let honours_ignores = vfs.tracking(&top) != Tracking::Ignored;
    let (mut pending, mut followed) = (vec![(PathBuf::new(), top.clone())], BTreeSet::new());
    while let Some((name, folder)) = pending.pop() {
        let entries = vfs.files().list(&folder);
        let is_unreadable = entries.is_err() && vfs.exists(&folder);
        found.skipped.extend(is_unreadable.then(|| (name.clone(), Skip::Unreadable)));
        for (own, kind) in entries.unwrap_or_default() {
            if kind == Kind::File && !is_terraform_file(&own) {
                continue;
            }
            let (path, is_link) = (folder.join(&own), kind == Kind::Link);
            let target = if is_link { vfs.real(&path) } else { path.clone() };
            if kind == Kind::Folder || (is_link && vfs.is_folder(&target)) {
                let is_passed_over = is_in_tool_folder(own.as_ref())
                    || (honours_ignores && vfs.tracking(&target) == Tracking::Ignored);
                if !target.starts_with(&boundary) && !is_passed_over {
                    found.skipped.push((name.join(own), Skip::LinksOutside));
                } else if !is_passed_over && (!is_link || followed.insert(target.clone())) {
                    pending.push((name.join(own), target));
                }
            } else if ModuleFile::named(&own).is_some() {
                found.add_code(&folder, &name, &top);
                let lender = target.parent().filter(|it| **it != folder);
                found.lending_files.extend(lender.map(Into::into));
                found
                    .sharing_files
                    .extend(lender.into_iter().flat_map(|it| [it.into(), folder.clone()]));
            } else if is_terraform_file(&own) && !is_variable_file(&own) {
                found.terragrunt_files.insert(path);
            }
        }
    }
    found.skipped.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

impl Found {
    fn add_code(&mut self, folder: &Path, name: &Path, top: &Path) {
        let plainness =
            |it: &Path| (!is_hidden(it), top.join(it) == folder, std::cmp::Reverse(it.to_owned()));
        if self.code.get(folder).is_none_or(|other| plainness(name) > plainness(other)) {
            self.code.insert(folder.into(), name.into());
        }
    }
}
