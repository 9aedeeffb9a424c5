//! A commit, read from git's objects on demand and shown at the paths of its checkout. Nothing is
//! copied, so nothing is left behind, and files that are not read cost nothing.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tfchurn_sim::files::{Files, Kind, Package, Request, Tracking, Unavailable};
use tfchurn_sim::limits::{self, Limit};

use super::Checkout;
use super::git::{Commit, Git, Settings};
use super::git_batch::Batch;
use crate::paths::is_in_tool_folder;

const LARGE_FILE_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Debug)]
pub(crate) struct CommitFiles {
    git: Git,
    commit: Commit,
    /// Where its top is shown.
    top: PathBuf,
    /// Gives what is outside it, and what git ignores, which is the user's own in every version.
    checkout: Option<(Arc<Checkout>, Settings)>,
    objects: Batch,
    /// By the text of a path, which is quicker to compare than its parts.
    trees: Mutex<HashMap<OsString, Option<Arc<Tree>>>>,
    submodules: Mutex<BTreeMap<PathBuf, Option<Arc<dyn Files>>>>,
}

type Tree = BTreeMap<String, Entry>;

#[derive(Clone, Debug)]
struct Entry {
    kind: Kind,
    is_submodule: bool,
    object: String,
}

/// Who answers for a path.
enum Holder<'a> {
    Own(Entry),
    Submodule(Arc<dyn Files>),
    Checkout(&'a Checkout),
    Nobody,
}

impl CommitFiles {
    pub fn in_checkout(
        git: &Git,
        commit: Commit,
        checkout: Arc<Checkout>,
        settings: Settings,
    ) -> Self {
        CommitFiles {
            checkout: Some((checkout, settings)),
            ..CommitFiles::at(git, commit, &git.top)
        }
    }

    /// With nothing but the commit's own files, under `top`.
    pub fn at(git: &Git, commit: Commit, top: &Path) -> CommitFiles {
        let (objects, (trees, submodules)) = (Batch::of_objects(git), Default::default());
        CommitFiles {
            git: git.clone(),
            commit,
            top: top.into(),
            checkout: None,
            objects,
            trees,
            submodules,
        }
    }

    /// The commit of the submodule at `path`, if there is one.
    pub fn submodule_at(&self, path: &Path) -> Option<String> {
        self.entry(path).filter(|it| it.is_submodule).map(|it| it.object)
    }

    /// Whether the files of the submodule at `path` can be read at its commit.
    pub fn has_submodule_files(&self, path: &Path) -> bool {
        self.submodule(path).is_some()
    }

    /// Gives it the files of the submodule at `path`.
    pub fn attach(&self, path: &Path, files: Arc<dyn Files>) {
        self.submodules
            .lock()
            .into_iter()
            .for_each(|mut it| _ = it.insert(path.into(), Some(files.clone())));
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        if path == self.top {
            let object = format!("{}^{{tree}}", self.commit.0);
            return Some(Entry { kind: Kind::Folder, is_submodule: false, object });
        }
        let folder = path.parent().filter(|it| it.starts_with(&self.top))?;
        self.tree(folder)?.get(path.file_name()?.to_str()?).cloned()
    }

    fn tree(&self, folder: &Path) -> Option<Arc<Tree>> {
        if let Some(known) = self.trees.lock().ok()?.get(folder.as_os_str()) {
            return known.clone();
        }
        let entry = self.entry(folder).filter(|it| it.kind == Kind::Folder && !it.is_submodule);
        let bytes = entry.and_then(|it| self.objects.object(&it.object, limits::STATE_BYTES).ok());
        let tree = bytes.map(|it| Arc::new(parse_tree(&it, self.commit.0.len() / 2)));
        self.trees.lock().ok()?.insert(folder.into(), tree.clone());
        tree
    }

    fn submodule(&self, path: &Path) -> Option<Arc<dyn Files>> {
        let (commit, (checkout, settings)) = (self.submodule_at(path)?, self.checkout.as_ref()?);
        let open = || -> Option<Arc<dyn Files>> {
            checkout.kind(&path.join(".git"))?;
            let git = Git { top: path.into() };
            let commit = git.find(&commit).ok()??;
            Some(Arc::new(CommitFiles::in_checkout(
                &git,
                commit,
                checkout.clone(),
                settings.clone(),
            )))
        };
        self.submodules.lock().ok()?.entry(path.into()).or_insert_with(open).clone()
    }

    fn holder(&self, path: &Path) -> Holder<'_> {
        if !path.starts_with(&self.top) {
            return self.checkout.as_ref().map_or(Holder::Nobody, |it| Holder::Checkout(&it.0));
        }
        match path.ancestors().find_map(|it| Some((it, self.entry(it)?))) {
            Some((top, entry)) if entry.is_submodule => {
                let unfetched = || if top == path { Holder::Own(entry) } else { Holder::Nobody };
                return self.submodule(top).map_or_else(unfetched, Holder::Submodule);
            }
            Some((nearest, entry)) if nearest.as_os_str() == path.as_os_str() => {
                return Holder::Own(entry);
            }
            _ => {}
        }
        let is_local = |checkout: &Checkout| {
            is_in_tool_folder(path)
                || checkout.kind(path).is_some_and(|kind| {
                    kind == Kind::Folder || checkout.tracking(path) == Tracking::Ignored
                })
        };
        let checkout = self.checkout.as_ref().map(|it| &*it.0).filter(|it| is_local(it));
        checkout.map_or(Holder::Nobody, Holder::Checkout)
    }

    /// Git may change line ends on checkout, or store a file through a filter. Neither is a change.
    fn as_checked_out(&self, path: &Path, entry: &Entry, limit: Limit) -> io::Result<Vec<u8>> {
        let stored = self.objects.object(&entry.object, limit);
        let on_disk = self.checkout.as_ref().and_then(|it| it.0.read(path, limit).ok());
        let is_same = |own: &Vec<u8>| {
            let without_returns = || own.iter().filter(|it| **it != b'\r');
            // Once other line ends are staged or committed, they are everyone's.
            let is_converted = || self.git.staged(path).is_some_and(|it| it.object == entry.object);
            stored
                .as_ref()
                .is_ok_and(|it| it == own || (without_returns().eq(it) && is_converted()))
        };
        if let Some(own) = on_disk.clone().filter(is_same) {
            return Ok(own);
        }
        let filters = self.checkout.as_ref().map(|it| &it.1.filters).filter(|it| !it.is_empty());
        let filter = filters.and_then(|all| self.git.filter_of(path).filter(|it| all.contains(it)));
        if let Some(own) = on_disk.filter(|_| filter.is_some() && self.is_untouched(path, entry)) {
            return Ok(own);
        }
        match (stored?, filter) {
            (bytes, _) if bytes.starts_with(LARGE_FILE_POINTER) => {
                Err(io::Error::other("this version of it is in Git LFS, which is not fetched"))
            }
            (_, Some(filter)) => Err(io::Error::other(format!(
                "git stores it through the filter `{filter}`, which is not run"
            ))),
            (bytes, _) => Ok(bytes),
        }
    }

    /// Whether the file on disk is still the one that git made `entry` from.
    fn is_untouched(&self, path: &Path, entry: &Entry) -> bool {
        let now = path.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len())));
        let staged = self.git.staged(path).filter(|it| it.object == entry.object);
        staged.is_some_and(|it| Some((it.modified, it.size)) == now)
    }
}

/// Each entry is a mode, a space, a name, a zero and the bytes of an id.
fn parse_tree(mut bytes: &[u8], id_length: usize) -> Tree {
    let mut tree = Tree::new();
    while let Some(end) = bytes.iter().position(|it| *it == 0)
        && let Some((id, rest)) = bytes[end + 1..].split_at_checked(id_length)
    {
        let header = std::str::from_utf8(&bytes[..end]).ok().and_then(|it| it.split_once(' '));
        let is_plain = |name: &str| !matches!(name, "." | ".." | ".git") && !name.contains('/');
        if let Some((mode, name)) = header.filter(|it| is_plain(it.1)) {
            let kind = match mode {
                "40000" | "160000" => Kind::Folder,
                "120000" => Kind::Link,
                _ => Kind::File,
            };
            tree.insert(
                name.into(),
                Entry { kind, is_submodule: mode == "160000", object: hex::encode(id) },
            );
        }
        bytes = rest;
    }
    tree
}

impl Files for CommitFiles {
    fn kind(&self, path: &Path) -> Option<Kind> {
        match self.holder(path) {
            Holder::Own(entry) => Some(entry.kind),
            Holder::Submodule(files) => files.kind(path),
            Holder::Checkout(files) => files.kind(path),
            Holder::Nobody => None,
        }
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        match self.holder(path) {
            Holder::Own(entry) => {
                let target = self.objects.object(&entry.object, limits::FILE_BYTES)?;
                Ok(String::from_utf8_lossy(&target).as_ref().into())
            }
            Holder::Submodule(files) => files.link_target(path),
            Holder::Checkout(files) => files.link_target(path),
            Holder::Nobody => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
        let tree = match self.holder(folder) {
            Holder::Submodule(files) => return files.list(folder),
            Holder::Nobody => return Err(io::ErrorKind::NotFound.into()),
            Holder::Own(entry) if entry.is_submodule => return Ok(Vec::new()),
            Holder::Own(_) => self.tree(folder).ok_or(io::Error::other("this clone lacks it"))?,
            Holder::Checkout(_) => Arc::default(),
        };
        let on_disk = self.checkout.iter().flat_map(|it| it.0.list(folder).unwrap_or_default());
        let local = on_disk.filter(|(name, _)| {
            !tree.contains_key(name)
                && matches!(self.holder(&folder.join(name)), Holder::Checkout(_))
        });
        Ok(tree.iter().map(|(name, it)| (name.clone(), it.kind)).chain(local).collect())
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        match self.holder(path) {
            Holder::Own(entry) => self.as_checked_out(path, &entry, limit),
            Holder::Submodule(files) => files.read(path, limit),
            Holder::Checkout(files) => files.read(path, limit),
            Holder::Nobody => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn tracking(&self, path: &Path) -> Tracking {
        match self.holder(path) {
            Holder::Own(_) | Holder::Nobody => Tracking::Tracked,
            Holder::Submodule(files) => files.tracking(path),
            Holder::Checkout(files) => files.tracking(path),
        }
    }

    fn package(&self, request: &Request) -> Result<Package, Unavailable> {
        self.checkout.as_ref().ok_or(Unavailable::NotFetched)?.0.package(request)
    }
}
