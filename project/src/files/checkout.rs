//! The files on disk, together with whether git tracks or ignores each of them.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, RwLock};

use tfchurn_sim::files::{Disk, FileKind, Files, Package, PackageRequest, Tracking, Unavailable};
use tfchurn_sim::limits::Limit;

use super::git::Git;
use super::git_batch::GitBatch;
use crate::paths::{is_in_tool_folder, relative};

/// The disk, plus any commits or downloads that are mounted at virtual paths.
#[derive(Debug, Default)]
pub struct Checkout {
    /// Caches the repository that contains each folder.
    repositories: Mutex<BTreeMap<PathBuf, Option<Arc<GitRepository>>>>,
    mounts: RwLock<Vec<Mount>>,
    packages: Option<Arc<dyn Packages>>,
}

/// Files from elsewhere that are shown under `path`, in place of what the disk has there.
#[derive(Debug)]
struct Mount {
    path: PathBuf,
    files: Arc<dyn Files>,
}

/// Finds local copies of remote code, and may mount them in the checkout.
pub(crate) trait Packages: std::fmt::Debug + Send + Sync {
    fn find(&self, request: &PackageRequest, checkout: &Checkout) -> Result<Package, Unavailable>;
}

#[derive(Debug)]
struct GitRepository {
    git: Git,
    /// `None` if git cannot read the index.
    index: OnceLock<Option<GitIndex>>,
    ignores: GitBatch,
}

/// The output of `git ls-files -z -t`. It is kept as one string, so that a repository with many
/// files does not need an allocation for each path.
#[derive(Debug)]
struct GitIndex {
    listing: String,
    /// The range of each path in `listing`, sorted by path.
    paths: Vec<Range<usize>>,
}

impl GitIndex {
    fn parse(listing: String) -> GitIndex {
        let mut start = 0;
        let ends = listing.match_indices('\0').map(|it| it.0);
        let paths = ends.map(|end| std::mem::replace(&mut start, end + 1) + 2..end).collect();
        GitIndex { listing, paths }
    }

    fn path(&self, range: &Range<usize>) -> &str {
        self.listing.get(range.clone()).unwrap_or_default()
    }

    /// The entries that are `path`, or are under it.
    fn entries<'a>(&'a self, path: &str) -> impl Iterator<Item = &'a Range<usize>> + use<'a> {
        let from = |first: &str| self.paths.partition_point(|it| self.path(it) < first);
        let exact = self.paths.get(from(path)).filter(|it| self.path(it) == path);
        // `0` is the character after `/`, so the paths under `path` sort between `path/` and
        // `path0`.
        let under = match path {
            "." => &self.paths[..],
            _ => &self.paths[from(&format!("{path}/"))..from(&format!("{path}0"))],
        };
        exact.into_iter().chain(under)
    }

    /// Whether a sparse checkout leaves the entry out.
    fn is_left_out(&self, entry: &Range<usize>) -> bool {
        self.listing.get(entry.start - 2..entry.start) == Some("S ")
    }
}

impl Checkout {
    pub(crate) fn with_packages(packages: Arc<dyn Packages>) -> Checkout {
        Checkout { packages: Some(packages), ..Checkout::default() }
    }

    /// The repository that contains `folder`.
    fn repository(&self, folder: &Path) -> Option<Arc<GitRepository>> {
        if let Some(cached) = self.repositories.lock().ok()?.get(folder) {
            return cached.clone();
        }
        let found = match Disk.kind(&folder.join(".git")) {
            Some(_) => {
                let git = Git { top: folder.into() };
                let (index, ignores) = (OnceLock::new(), GitBatch::of_ignores(&git));
                Some(Arc::new(GitRepository { git, index, ignores }))
            }
            None => self.repository(folder.parent()?),
        };
        self.repositories.lock().ok()?.entry(folder.into()).or_insert(found).clone()
    }

    /// The files that the repository at `top` tracks and whose paths pass `is_wanted`, or `None` if
    /// git cannot list them.
    pub(crate) fn tracked(&self, top: &Path, is_wanted: fn(&str) -> bool) -> Option<Vec<PathBuf>> {
        let repository = self.repository(top)?;
        let index = repository.index()?;
        let paths = index.paths.iter().map(|it| index.path(it)).filter(|it| is_wanted(it));
        Some(paths.map(|it| repository.git.top.join(it)).collect())
    }

    pub(crate) fn mount(&self, path: &Path, files: Arc<dyn Files>) {
        let mount = Mount { path: path.into(), files };
        _ = self.mounts.write().map(|mut all| all.push(mount));
    }

    pub(crate) fn unmount(&self, path: &Path) {
        self.mounts.write().into_iter().for_each(|mut all| all.retain(|it| it.path != path));
    }

    fn mount_containing(&self, path: &Path) -> Option<Arc<dyn Files>> {
        self.mounts
            .read()
            .ok()?
            .iter()
            .find(|it| path.starts_with(&it.path))
            .map(|it| it.files.clone())
    }

    /// Whether a sparse checkout leaves out `path`, or something under it.
    pub(crate) fn is_left_out(&self, path: &Path) -> bool {
        self.repository(path).is_some_and(|repository| {
            let name = relative(path, &repository.git.top);
            repository
                .index()
                .is_some_and(|it| it.entries(&name).any(|entry| it.is_left_out(entry)))
        })
    }
}

/// Whether git tracks the file at `path`, or a parent folder of it that is a symlink. Returns true
/// if the repository's index cannot be read.
pub fn is_committed(path: &Path) -> bool {
    let checkout = Checkout::default();
    let is_tracked = |path: &Path| {
        let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
        let repository = checkout.repository(real.parent()?)?;
        let name = relative(&real, &repository.git.top);
        Some(repository.index().is_none_or(|it| it.entries(&name).next().is_some()))
    };
    let mut steps = path.ancestors().filter(|it| *it == path || it.is_symlink());
    steps.any(|it| is_tracked(it) == Some(true))
}

impl GitRepository {
    fn index(&self) -> Option<&GitIndex> {
        self.index.get_or_init(|| self.git.index().map(GitIndex::parse)).as_ref()
    }
}

impl Files for Checkout {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        self.mount_containing(path).map_or_else(|| Disk.kind(path), |it| it.kind(path))
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        self.mount_containing(path)
            .map_or_else(|| Disk.link_target(path), |it| it.link_target(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        self.mount_containing(folder).map_or_else(|| Disk.list(folder), |it| it.list(folder))
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        self.mount_containing(path)
            .map_or_else(|| Disk.read(path, limit), |it| it.read(path, limit))
    }

    fn tracking(&self, path: &Path) -> Tracking {
        // Downloaded code is published, so it counts as tracked although git ignores the copy.
        if is_in_tool_folder(path) || self.mount_containing(path).is_some() {
            return Tracking::Tracked;
        }
        let Some(repository) = path.parent().and_then(|it| self.repository(it)) else {
            return Tracking::Unversioned;
        };
        let name = relative(path, &repository.git.top);
        match repository.index() {
            Some(index) if index.entries(&name).next().is_some() => Tracking::Tracked,
            Some(_) if repository.ignores.is_ignored(name.as_ref()).unwrap_or(false) => {
                Tracking::Ignored
            }
            _ => Tracking::Untracked,
        }
    }

    fn package(&self, request: &PackageRequest) -> Result<Package, Unavailable> {
        self.packages.as_ref().ok_or(Unavailable::NotFetched)?.find(request, self)
    }
}

/// The files of a sparse checkout. A file that the checkout leaves out is read from `commit`
/// instead.
#[derive(Debug)]
pub(crate) struct Sparse {
    pub checkout: Arc<Checkout>,
    pub commit: Arc<dyn Files>,
}

impl Sparse {
    fn source_of(&self, path: &Path) -> &dyn Files {
        match self.checkout.kind(path).is_none() && self.checkout.is_left_out(path) {
            true => &*self.commit,
            false => &*self.checkout,
        }
    }
}

impl Files for Sparse {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        self.source_of(path).kind(path)
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        self.source_of(path).link_target(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let mut entries: BTreeMap<_, _> =
            self.source_of(folder).list(folder)?.into_iter().collect();
        let others = self.commit.list(folder).unwrap_or_default().into_iter();
        entries.extend(others.filter(|it| self.checkout.is_left_out(&folder.join(&it.0))));
        Ok(entries.into_iter().collect())
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        self.source_of(path).read(path, limit)
    }

    fn tracking(&self, path: &Path) -> Tracking {
        self.checkout.tracking(path)
    }

    fn package(&self, request: &PackageRequest) -> Result<Package, Unavailable> {
        self.checkout.package(request)
    }
}
