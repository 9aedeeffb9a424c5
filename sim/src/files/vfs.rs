//! Paths as users write them, resolved within one version of their files.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, RwLock};

use rustc_hash::FxHashMap;

use super::{Disk, Files, Kind, Package, Reads, Request, Tracking, Unavailable, tidy};
use crate::diagnostic::Diagnostic;
use crate::format;
use crate::limits::{self, Limit};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A relative path starts at the working directory. A clone is cheap, and records in the same place.
#[derive(Clone, Debug)]
pub struct Vfs {
    shared: Arc<Shared>,
    reads: Option<Arc<Mutex<Reads>>>,
}

#[derive(Debug)]
struct Shared {
    files: Arc<dyn Files>,
    working_folder: PathBuf,
    /// Every path goes through the same few folders, so each is looked at once.
    folders: RwLock<FxHashMap<PathBuf, Kind>>,
}

impl Vfs {
    pub fn new(files: Arc<dyn Files>) -> Vfs {
        let working_folder = std::env::current_dir().unwrap_or_else(|_| "/".into());
        let shared = Shared { files, working_folder, folders: RwLock::default() };
        Vfs { shared: Arc::new(shared), reads: None }
    }

    pub fn disk() -> Vfs {
        Vfs::new(Arc::new(Disk))
    }

    /// The same view of other files.
    #[must_use]
    pub fn with_files(&self, files: Arc<dyn Files>) -> Vfs {
        Vfs { reads: self.reads.clone(), ..Vfs::new(files) }
    }

    pub fn files(&self) -> &Arc<dyn Files> {
        &self.shared.files
    }

    /// The same files, with a new and empty record of what is read.
    #[must_use]
    pub fn recording(&self) -> Vfs {
        Vfs { shared: self.shared.clone(), reads: Some(Arc::default()) }
    }

    /// For a search of our own, which is nothing that Terraform would read.
    #[must_use]
    pub fn unrecorded(&self) -> Vfs {
        Vfs { shared: self.shared.clone(), reads: None }
    }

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

    fn resolve(&self, path: &Path) -> (PathBuf, Option<Kind>) {
        let (mut real, mut links_left) = (self.shared.working_folder.clone(), MOST_LINKS);
        let kind = self.follow(&mut real, path, &mut links_left);
        (real, kind)
    }

    /// Moves `real`, which is a folder, along `path`. Gives what is at the end.
    fn follow(&self, real: &mut PathBuf, path: &Path, links_left: &mut usize) -> Option<Kind> {
        let mut kind = Some(Kind::Folder);
        for part in path.components() {
            match part {
                Component::CurDir => {}
                // Terraform cleans a path before it opens it, so `..` undoes a name that is not there.
                Component::ParentDir => {
                    real.pop();
                    kind = kind.map_or_else(|| self.own_kind(real), |_| Some(Kind::Folder));
                }
                Component::Prefix(_) | Component::RootDir => real.push(part),
                Component::Normal(name) => {
                    real.push(name);
                    kind = kind.filter(|it| *it == Kind::Folder).and_then(|_| self.own_kind(real));
                }
            }
            if kind == Some(Kind::Link) {
                self.record(|it| _ = it.contents.insert(real.clone()));
                *links_left = links_left.checked_sub(1)?;
                let target = self.files().link_target(real).ok()?;
                real.pop();
                kind = self.follow(real, &target, links_left);
            }
        }
        kind
    }

    fn own_kind(&self, path: &Path) -> Option<Kind> {
        let known = self.shared.folders.read().ok().and_then(|it| it.get(path).copied());
        known.or_else(|| {
            let kind = self.files().kind(path)?;
            if kind == Kind::Folder {
                self.shared.folders.write().ok()?.insert(path.into(), kind);
            }
            Some(kind)
        })
    }

    /// What `path` leads to.
    pub fn kind(&self, path: &Path) -> Option<Kind> {
        let (real, kind) = self.resolve(path);
        self.record(|it| _ = it.probed.insert(real));
        kind
    }

    pub fn is_file(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::File)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.kind(path) == Some(Kind::Folder)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.kind(path).is_some()
    }

    /// Whether the last name of `path` is a link.
    pub fn is_link(&self, path: &Path) -> bool {
        let own = path.parent().zip(path.file_name());
        own.and_then(|(folder, name)| self.files().kind(&self.real(folder).join(name)))
            == Some(Kind::Link)
    }

    /// The names in a folder, sorted. Links among them are not followed.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
        let real = self.real(folder);
        let entries = self.files().list(&real);
        self.record(|it| _ = it.listed.insert(real));
        let mut entries = entries?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    /// Every file under `top`, relative to it and sorted. `enters` is asked about each folder, by
    /// the same kind of path. Links to folders are not followed.
    pub fn walk(&self, top: &Path, enters: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let (top, mut files, mut pending) = (self.real(top), Vec::new(), vec![PathBuf::new()]);
        while let Some(folder) = pending.pop() {
            for (name, kind) in self.files().list(&tidy(&top.join(&folder))).unwrap_or_default() {
                let path = folder.join(&name);
                match kind {
                    Kind::Folder if name != ".git" && enters(&path) => pending.push(path),
                    Kind::File => files.push(path),
                    Kind::Link if self.is_file(&top.join(&path)) => files.push(path),
                    _ => {}
                }
            }
        }
        self.record(|it| _ = it.walked.insert(top));
        files.sort();
        files
    }

    pub fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        let (real, kind) = self.resolve(path);
        self.record(|it| _ = it.contents.insert(real.clone()));
        match kind {
            Some(Kind::File) => self.files().read(&real, limit),
            Some(Kind::Folder) => Err(io::ErrorKind::IsADirectory.into()),
            Some(_) => Err(io::Error::other("it is not a regular file")),
            None => Err(io::Error::new(io::ErrorKind::NotFound, "there is no such file")),
        }
    }

    pub fn read_text(&self, path: &Path) -> Result<String, Diagnostic> {
        format::decode(path, self.read(path, limits::FILE_BYTES))
    }

    pub fn tracking(&self, path: &Path) -> Tracking {
        self.files().tracking(&self.real(path))
    }

    pub fn package(&self, request: &Request) -> Result<Package, Unavailable> {
        self.record(|it| _ = it.packages.insert(request.clone()));
        self.files().package(request)
    }

    /// The top of the git checkout that holds `path`.
    pub fn checkout_of(&self, path: &Path) -> Option<PathBuf> {
        let real = self.real(path);
        real.ancestors().find(|it| self.own_kind(&it.join(".git")).is_some()).map(Into::into)
    }
}
