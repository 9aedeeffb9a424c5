//! The files of a commit, read from git's object store on demand and shown at the paths of the
//! checkout. Nothing is copied to disk, and files that are not read cost nothing.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tfchurn_sim::files::{FileKind, Files, Package, PackageRequest, Tracking, Unavailable};
use tfchurn_sim::limits::{self, Limit};

use super::Checkout;
use super::git::{Commit, Git, GitSettings};
use super::git_batch::GitBatch;
use crate::paths::is_in_tool_folder;

const LARGE_FILE_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

#[derive(Debug)]
pub(crate) struct CommitFiles {
    git: Git,
    commit: Commit,
    /// The path at which the top of the commit is shown.
    top: PathBuf,
    fallback: Option<Fallback>,
    objects: GitBatch,
    /// Cached by the folder's path as text, which is faster to compare than its components.
    trees: Mutex<HashMap<OsString, Option<Arc<GitTree>>>>,
    submodules: Mutex<BTreeMap<PathBuf, Option<Arc<dyn Files>>>>,
}

/// A commit together with its files.
pub(crate) struct OpenCommit {
    pub id: Commit,
    pub files: Arc<CommitFiles>,
}

/// The checkout on disk, which supplies what a commit cannot: paths outside the repository, and
/// files that git ignores. Such files are taken to be the same in every revision.
#[derive(Debug)]
struct Fallback {
    checkout: Arc<Checkout>,
    settings: GitSettings,
}

/// The entries of one folder, by name.
type GitTree = BTreeMap<String, TreeEntry>;

#[derive(Clone, Debug)]
struct TreeEntry {
    kind: FileKind,
    is_submodule: bool,
    object: String,
}

/// Where a path is read from.
enum PathSource<'a> {
    Commit(TreeEntry),
    Submodule(Arc<dyn Files>),
    Checkout(&'a Checkout),
    Missing,
}

impl CommitFiles {
    pub fn in_checkout(
        git: &Git,
        commit: Commit,
        checkout: Arc<Checkout>,
        settings: GitSettings,
    ) -> Self {
        CommitFiles {
            fallback: Some(Fallback { checkout, settings }),
            ..CommitFiles::at(git, commit, &git.top)
        }
    }

    /// Shows only the commit's files, under `top`, with no fallback to a checkout.
    pub fn at(git: &Git, commit: Commit, top: &Path) -> CommitFiles {
        let (objects, (trees, submodules)) = (GitBatch::of_objects(git), Default::default());
        CommitFiles {
            git: git.clone(),
            commit,
            top: top.into(),
            fallback: None,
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

    /// Makes `files`, such as a downloaded copy, the contents of the submodule at `path`.
    pub fn attach(&self, path: &Path, files: Arc<dyn Files>) {
        self.submodules
            .lock()
            .into_iter()
            .for_each(|mut it| _ = it.insert(path.into(), Some(files.clone())));
    }

    fn entry(&self, path: &Path) -> Option<TreeEntry> {
        if path == self.top {
            let object = format!("{}^{{tree}}", self.commit.0);
            return Some(TreeEntry { kind: FileKind::Folder, is_submodule: false, object });
        }
        let folder = path.parent().filter(|it| it.starts_with(&self.top))?;
        self.tree(folder)?.get(path.file_name()?.to_str()?).cloned()
    }

    fn tree(&self, folder: &Path) -> Option<Arc<GitTree>> {
        if let Some(cached) = self.trees.lock().ok()?.get(folder.as_os_str()) {
            return cached.clone();
        }
        let entry = self.entry(folder).filter(|it| it.kind == FileKind::Folder && !it.is_submodule);
        let bytes = entry.and_then(|it| self.objects.object(&it.object, limits::STATE_BYTES).ok());
        let tree = bytes.map(|it| Arc::new(parse_tree(&it, self.commit.0.len() / 2)));
        self.trees.lock().ok()?.insert(folder.into(), tree.clone());
        tree
    }

    fn submodule(&self, path: &Path) -> Option<Arc<dyn Files>> {
        let (commit, Fallback { checkout, settings }) =
            (self.submodule_at(path)?, self.fallback.as_ref()?);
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

    fn checkout(&self) -> Option<&Checkout> {
        self.fallback.as_ref().map(|it| &*it.checkout)
    }

    fn source_of(&self, path: &Path) -> PathSource<'_> {
        if !path.starts_with(&self.top) {
            return self.checkout().map_or(PathSource::Missing, PathSource::Checkout);
        }
        match path.ancestors().find_map(|it| Some((it, self.entry(it)?))) {
            Some((top, entry)) if entry.is_submodule => {
                let unfetched =
                    || if top == path { PathSource::Commit(entry) } else { PathSource::Missing };
                return self.submodule(top).map_or_else(unfetched, PathSource::Submodule);
            }
            Some((nearest, entry)) if nearest.as_os_str() == path.as_os_str() => {
                return PathSource::Commit(entry);
            }
            _ => {}
        }
        let is_local = |checkout: &Checkout| {
            is_in_tool_folder(path)
                || checkout.kind(path).is_some_and(|kind| {
                    kind == FileKind::Folder || checkout.tracking(path) == Tracking::Ignored
                })
        };
        let checkout = self.checkout().filter(|it| is_local(it));
        checkout.map_or(PathSource::Missing, PathSource::Checkout)
    }

    /// Reads a file as `git checkout` would have written it. Git may convert line endings or store
    /// a file through a filter, so the stored bytes can differ from those on disk although nobody
    /// edited the file.
    fn as_checked_out(&self, path: &Path, entry: &TreeEntry, limit: Limit) -> io::Result<Vec<u8>> {
        let stored = self.objects.object(&entry.object, limit);
        let on_disk = self.checkout().and_then(|it| it.read(path, limit).ok());
        let is_same = |local: &Vec<u8>| {
            let without_carriage_returns = || local.iter().filter(|it| **it != b'\r');
            // Git converted the line endings only if the index has the same object as this commit.
            // Otherwise someone staged or committed other line endings, which is a real change.
            let is_converted = || self.git.staged(path).is_some_and(|it| it.object == entry.object);
            stored.as_ref().is_ok_and(|it| {
                it == local || (without_carriage_returns().eq(it) && is_converted())
            })
        };
        if let Some(bytes) = on_disk.clone().filter(is_same) {
            return Ok(bytes);
        }
        let filters =
            self.fallback.as_ref().map(|it| &it.settings.filters).filter(|it| !it.is_empty());
        let filter = filters.and_then(|all| self.git.filter_of(path).filter(|it| all.contains(it)));
        if let Some(bytes) = on_disk.filter(|_| filter.is_some() && self.is_untouched(path, entry))
        {
            return Ok(bytes);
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

    /// Whether the file on disk is unchanged since git stored it as `entry`, judging by its
    /// modification time and size.
    fn is_untouched(&self, path: &Path, entry: &TreeEntry) -> bool {
        let now = path.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len())));
        let staged = self.git.staged(path).filter(|it| it.object == entry.object);
        staged.is_some_and(|it| Some((it.modified, it.size)) == now)
    }
}

/// Parses a git tree object. Each entry is a mode, a space, a name, a zero byte and a binary id.
fn parse_tree(mut bytes: &[u8], id_length: usize) -> GitTree {
    let mut tree = GitTree::new();
    while let Some(end) = bytes.iter().position(|it| *it == 0)
        && let Some((id, rest)) = bytes[end + 1..].split_at_checked(id_length)
    {
        let header = std::str::from_utf8(&bytes[..end]).ok().and_then(|it| it.split_once(' '));
        let is_plain = |name: &str| !matches!(name, "." | ".." | ".git") && !name.contains('/');
        if let Some((mode, name)) = header.filter(|it| is_plain(it.1)) {
            let kind = match mode {
                "40000" | "160000" => FileKind::Folder,
                "120000" => FileKind::Link,
                _ => FileKind::File,
            };
            tree.insert(
                name.into(),
                TreeEntry { kind, is_submodule: mode == "160000", object: hex::encode(id) },
            );
        }
        bytes = rest;
    }
    tree
}

impl Files for CommitFiles {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        match self.source_of(path) {
            PathSource::Commit(entry) => Some(entry.kind),
            PathSource::Submodule(files) => files.kind(path),
            PathSource::Checkout(files) => files.kind(path),
            PathSource::Missing => None,
        }
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        match self.source_of(path) {
            PathSource::Commit(entry) => {
                let target = self.objects.object(&entry.object, limits::FILE_BYTES)?;
                Ok(String::from_utf8_lossy(&target).as_ref().into())
            }
            PathSource::Submodule(files) => files.link_target(path),
            PathSource::Checkout(files) => files.link_target(path),
            PathSource::Missing => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let tree = match self.source_of(folder) {
            PathSource::Submodule(files) => return files.list(folder),
            PathSource::Missing => return Err(io::ErrorKind::NotFound.into()),
            PathSource::Commit(entry) if entry.is_submodule => return Ok(Vec::new()),
            PathSource::Commit(_) => {
                self.tree(folder).ok_or(io::Error::other("this clone lacks it"))?
            }
            PathSource::Checkout(_) => Arc::default(),
        };
        let on_disk =
            self.checkout().into_iter().flat_map(|it| it.list(folder).unwrap_or_default());
        let local = on_disk.filter(|(name, _)| {
            !tree.contains_key(name)
                && matches!(self.source_of(&folder.join(name)), PathSource::Checkout(_))
        });
        Ok(tree.iter().map(|(name, it)| (name.clone(), it.kind)).chain(local).collect())
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        match self.source_of(path) {
            PathSource::Commit(entry) => self.as_checked_out(path, &entry, limit),
            PathSource::Submodule(files) => files.read(path, limit),
            PathSource::Checkout(files) => files.read(path, limit),
            PathSource::Missing => Err(io::ErrorKind::NotFound.into()),
        }
    }

    fn tracking(&self, path: &Path) -> Tracking {
        match self.source_of(path) {
            PathSource::Commit(_) | PathSource::Missing => Tracking::Tracked,
            PathSource::Submodule(files) => files.tracking(path),
            PathSource::Checkout(files) => files.tracking(path),
        }
    }

    fn package(&self, request: &PackageRequest) -> Result<Package, Unavailable> {
        self.checkout().ok_or(Unavailable::NotFetched)?.package(request)
    }
}
