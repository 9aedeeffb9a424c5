//! A virtual file system that resolves relative paths and links within one version of a user's
//! files, and can record every access.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};

use rustc_hash::FxHashMap;

use super::{Disk, FileKind, Files, Package, PackageRequest, Reads, Tracking, Unavailable, tidy};
use crate::diagnostic::Diagnostic;
use crate::format;
use crate::limits::{self, Limit};

/// The most links to follow in one path, which is the same as on Linux.
const MAX_LINKS: usize = 40;

/// A view of a [`Files`] that accepts any path. A relative path starts at the working directory.
/// A clone is cheap, and shares the record of reads.
#[derive(Clone, Debug)]
pub struct Vfs {
    shared: Arc<SharedState>,
    reads: Option<Arc<Mutex<Reads>>>,
}

#[derive(Debug)]
struct SharedState {
    files: Arc<dyn Files>,
    working_folder: PathBuf,
    /// Caches the paths that are known to be folders, since most paths go through the same few.
    folders: RwLock<FxHashMap<PathBuf, FileKind>>,
}

impl Vfs {
    /// A view of `files` that records nothing.
    pub fn new(files: Arc<dyn Files>) -> Vfs {
        let working_folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let shared = SharedState { files, working_folder, folders: RwLock::default() };
        Vfs { shared: Arc::new(shared), reads: None }
    }

    /// A view of the real disk that records nothing.
    pub fn disk() -> Vfs {
        Vfs::new(Arc::new(Disk))
    }

    /// A view of other files that shares this view's record of reads.
    #[must_use]
    pub fn with_files(&self, files: Arc<dyn Files>) -> Vfs {
        Vfs { reads: self.reads.clone(), ..Vfs::new(files) }
    }

    /// The underlying files.
    pub fn files(&self) -> &Arc<dyn Files> {
        &self.shared.files
    }

    /// The same files, with a new and empty record of what is read.
    #[must_use]
    pub fn tracking_reads(&self) -> Vfs {
        Vfs { shared: self.shared.clone(), reads: Some(Arc::default()) }
    }

    /// The same files without recording, for reads that Terraform itself would not make.
    #[must_use]
    pub fn unrecorded(&self) -> Vfs {
        Vfs { shared: self.shared.clone(), reads: None }
    }

    /// A copy of the record so far. It is empty if this view does not record.
    pub fn reads(&self) -> Reads {
        self.reads.as_ref().and_then(|it| Some(it.lock().ok()?.clone())).unwrap_or_default()
    }

    /// Adds to the record, if one is kept.
    pub fn record(&self, add: impl FnOnce(&mut Reads)) {
        if let Some(Ok(mut reads)) = self.reads.as_ref().map(|it| it.lock()) {
            add(&mut reads);
        }
    }

    /// The absolute path, with links followed as far as it exists.
    pub fn real(&self, path: &Path) -> PathBuf {
        self.resolve(path).0
    }

    fn resolve(&self, path: &Path) -> (PathBuf, Option<FileKind>) {
        let (mut real, mut links_left) = (self.shared.working_folder.clone(), MAX_LINKS);
        let kind = self.follow(&mut real, path, &mut links_left);
        (real, kind)
    }

    /// Advances the folder `real` along `path`, following links. Returns the type of the last entry.
    fn follow(&self, real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<FileKind> {
        let mut kind = Some(FileKind::Folder);
        for part in path.components() {
            match part {
                Component::CurDir => {}
                // Terraform cleans a path before it opens it, so `..` cancels even a missing folder.
                Component::ParentDir => {
                    real.pop();
                    kind = kind.map_or_else(|| self.entry_kind(real), |_| Some(FileKind::Folder));
                }
                Component::Prefix(_) | Component::RootDir => real.push(part),
                Component::Normal(name) => {
                    real.push(name);
                    kind = kind
                        .filter(|it| *it == FileKind::Folder)
                        .and_then(|_| self.entry_kind(real));
                }
            }
            if kind == Some(FileKind::Link) {
                self.record(|it| _ = it.contents.insert(real.clone()));
                *links_left = links_left.checked_sub(1)?;
                let target = self.files().link_target(real).ok()?;
                real.pop();
                kind = self.follow(real, &target, links_left);
            }
        }
        kind
    }

    /// The type of the entry at a real path, without following a link or recording the access.
    fn entry_kind(&self, path: &Path) -> Option<FileKind> {
        let known = self.shared.folders.read().ok().and_then(|it| it.get(path).copied());
        known.or_else(|| {
            let kind = self.files().kind(path)?;
            if kind == FileKind::Folder {
                self.shared.folders.write().ok()?.insert(path.into(), kind);
            }
            Some(kind)
        })
    }

    /// The type of the entry that `path` leads to, after following links.
    pub fn kind(&self, path: &Path) -> Option<FileKind> {
        let (real, kind) = self.resolve(path);
        self.record(|it| _ = it.probed.insert(real));
        kind
    }

    /// Whether `path` leads to a regular file.
    pub fn is_file(&self, path: &Path) -> bool {
        self.kind(path) == Some(FileKind::File)
    }

    /// Whether `path` leads to a folder.
    pub fn is_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(FileKind::Folder)
    }

    /// Whether `path` leads to anything. A broken link does not.
    pub fn exists(&self, path: &Path) -> bool {
        self.kind(path).is_some()
    }

    /// Whether the last component of `path` is a link.
    pub fn is_link(&self, path: &Path) -> bool {
        let split = path.parent().zip(path.file_name());
        split.and_then(|(folder, name)| self.files().kind(&self.real(folder).join(name)))
            == Some(FileKind::Link)
    }

    /// The names in a folder, sorted. Links among them are not followed.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let real = self.real(folder);
        let entries = self.files().list(&real);
        self.record(|it| _ = it.listed.insert(real));
        let mut entries = entries?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Every file under `top`, relative to it and sorted. `enters` gets each folder's relative path,
    /// and decides whether to descend. Links to folders are not followed.
    pub fn walk(&self, top: &Path, enters: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (top, mut files, mut pending) = (self.real(top), Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = pending.pop() {
            for (name, kind) in self.files().list(&tidy(&top.join(&folder))).unwrap_or_default() {
                let path = folder.join(&name);
                match kind {
                    FileKind::Folder if name != ".git" && enters(&path) => pending.push(path),
                    FileKind::File => files.push(path),
                    FileKind::Link if self.is_file(&top.join(&path)) => files.push(path),
                    _ => {}
                }
            }
        }
        self.record(|it| _ = it.walked.insert(top));
        files.sort();
        files
    }

    /// The contents of a regular file. It fails if the file is larger than `limit`.
    pub fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        let (real, kind) = self.resolve(path);
        self.record(|it| _ = it.contents.insert(real.clone()));
        match kind {
            Some(FileKind::File) => self.files().read(&real, limit),
            Some(FileKind::Folder) => Err(io::ErrorKind::IsADirectory.into()),
            Some(_) => Err(io::Error::other("it is not a regular file")),
            None => Err(io::Error::new(io::ErrorKind::NotFound, "there is no such file")),
        }
    }

    /// The contents of a text file, within the usual limit on size.
    pub fn read_text(&self, path: &Path) -> Result<String, Diagnostic> {
        format::decode(path, self.read(path, limits::FILE_BYTES))
    }

    /// How git treats the file that `path` leads to.
    pub fn tracking(&self, path: &Path) -> Tracking {
        self.files().tracking(&self.real(path))
    }

    /// Records `request`, and finds a local copy of the package. It never downloads.
    pub fn package(&self, request: &PackageRequest) -> Result<Package, Unavailable> {
        self.record(|it| _ = it.packages.insert(request.clone()));
        self.files().package(request)
    }

    /// The top of the git checkout that holds `path`.
    pub fn checkout_of(&self, path: &Path) -> Option<PathBuf> {
        let real = self.real(path);
        real.ancestors().find(|it| self.entry_kind(&it.join(".git")).is_some()).map(Into::into)
    }
}
