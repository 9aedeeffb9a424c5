//! The files of a configuration: on disk, in memory, or on disk with some replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::{format, limits};

/// Paths are relative to the root module. Nothing is ever written.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    root: Option<PathBuf>,
    /// Hides what is on disk under the same path.
    overlay: BTreeMap<PathBuf, Arc<[u8]>>,
    /// Another folder whose files are laid over the root, as a Terragrunt unit's are.
    home: Option<PathBuf>,
    from_home: BTreeSet<PathBuf>,
}

impl Folder {
    pub fn on_disk(root: impl Into<PathBuf>) -> Folder {
        Folder { root: Some(root.into()), ..Folder::default() }
    }

    pub fn in_memory<P: AsRef<Path>, B: AsRef<[u8]>>(
        files: impl IntoIterator<Item = (P, B)>,
    ) -> Folder {
        files.into_iter().fold(Folder::default(), |folder, (path, bytes)| folder.with(path, bytes))
    }

    #[must_use]
    pub fn with(mut self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Folder {
        self.overlay.insert(tidy(path.as_ref()), bytes.as_ref().into());
        self
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_deref()
    }

    #[must_use]
    pub fn with_home(self, home: impl Into<PathBuf>) -> Folder {
        Folder { home: Some(home.into()), ..self }
    }

    #[must_use]
    pub fn with_from_home(mut self, path: &Path, bytes: impl AsRef<[u8]>) -> Folder {
        self.from_home.insert(tidy(path));
        self.with(path, bytes)
    }

    /// The folder in which its user runs Terraform or Terragrunt.
    pub fn home(&self) -> Option<&Path> {
        self.home.as_deref().or(self.root())
    }

    /// Where a file is, as seen from the working directory.
    pub fn full_path(&self, path: &Path) -> PathBuf {
        let base = if self.from_home.contains(&tidy(path)) { self.home() } else { self.root() };
        base.map_or_else(|| path.into(), |root| tidy(&root.join(path)))
    }

    pub fn has_file(&self, path: &Path) -> bool {
        self.overlay.contains_key(&tidy(path))
            || self.root.as_ref().is_some_and(|root| root.join(path).is_file())
    }

    /// The names in a folder that are not themselves folders, sorted.
    pub fn file_names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let folder = tidy(folder);
        let inside = self.overlay.keys().filter(|path| path.parent() == Some(&folder));
        let mut names: Vec<_> =
            inside.filter_map(|path| path.file_name()).map(Into::into).collect();
        match &self.root {
            Some(root) => {
                for entry in std::fs::read_dir(root.join(&folder))? {
                    let entry = entry?;
                    names.extend((!entry.path().is_dir()).then(|| entry.file_name()));
                }
            }
            None if names.is_empty() => return Err(io::ErrorKind::NotFound.into()),
            None => {}
        }
        names.sort();
        names.dedup();
        Ok(names
            .into_iter()
            .filter_map(|name: std::ffi::OsString| name.into_string().ok())
            .collect())
    }

    /// For a name that [`Folder::file_names`] gave: whether it is a link that leads nowhere.
    pub(crate) fn is_dead_link(&self, path: &Path) -> bool {
        let is_gone = |root: &PathBuf| root.join(path).try_exists().is_ok_and(|exists| !exists);
        !self.overlay.contains_key(&tidy(path)) && self.root.as_ref().is_some_and(is_gone)
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match (self.overlay.get(&tidy(path)), &self.root) {
            (Some(bytes), _) => Ok(bytes.to_vec()),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
            (None, Some(root)) if root.join(path).is_dir() => {
                Err(io::ErrorKind::IsADirectory.into())
            }
            // A pipe or a device could block for ever.
            (None, Some(root)) if !root.join(path).metadata()?.is_file() => {
                Err(io::Error::other("it is not a regular file"))
            }
            (None, Some(root)) => format::read_bytes(&root.join(path), limits::FILE_BYTES),
        }
    }

    /// Reads a file of code or variables. Errors quote its lines, so a link may lead only to a
    /// file of the same kind, or to one within the repository.
    pub fn read_text(&self, path: &Path) -> Result<String, Diagnostic> {
        let real = self.root.as_ref().and_then(|root| root.join(path).canonicalize().ok());
        let is_disguised = real.is_some_and(|real| {
            real.extension() != path.extension()
                && !self.boundaries(&[]).iter().any(|it| holds(it, &real))
        });
        let bytes = if is_disguised {
            Err(io::Error::other("it links to another kind of file outside the repository"))
        } else {
            self.read(path)
        };
        format::decode(&self.full_path(path), bytes)
    }

    /// Where the configuration's own `file()` may read: the repository, or with none the root
    /// module, and the folders of the `modules` that it calls.
    pub(crate) fn boundaries(&self, modules: &[&Path]) -> Vec<PathBuf> {
        let Some(root) = self.root.as_ref().and_then(|root| root.canonicalize().ok()) else {
            return Vec::new();
        };
        let repository = root.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&root);
        let modules = modules.iter().filter_map(|module| root.join(module).canonicalize().ok());
        modules.chain([repository.into()]).collect()
    }

    pub fn is_in_repository(&self, path: &Path) -> bool {
        self.is_within(path, &self.boundaries(&[]))
    }

    /// Whether `path`, with links followed as far as it exists, is within one of `boundaries`.
    pub(crate) fn is_within(&self, path: &Path, boundaries: &[PathBuf]) -> bool {
        let Some(root) = &self.root else {
            return tidy(path).components().all(|part| matches!(part, Component::Normal(_)));
        };
        let real = root.join(path).ancestors().find_map(|part| part.canonicalize().ok());
        real.is_some_and(|real| boundaries.iter().any(|boundary| holds(boundary, &real)))
    }

    /// Every file under `folder`, relative to it and sorted. Links to folders are not followed.
    pub fn files_under(&self, folder: &Path) -> Vec<PathBuf> {
        let folder = tidy(folder);
        let inside = self.overlay.keys().filter_map(|path| path.strip_prefix(&folder).ok());
        let mut files: Vec<PathBuf> = inside.map(Into::into).collect();
        if let Some(top) = self.root.as_ref().map(|root| root.join(&folder)) {
            let walk = walkdir::WalkDir::new(&top).into_iter();
            let entries = walk.filter_entry(|entry| entry.file_name() != ".git").flatten();
            let on_disk = entries.map(|entry| entry.into_path()).filter(|path| path.is_file());
            files.extend(on_disk.filter_map(|path| Some(path.strip_prefix(&top).ok()?.into())));
        }
        files.sort();
        files.dedup();
        files
    }
}

/// `.git` is left out because CI systems keep credentials there.
fn holds(boundary: &Path, real: &Path) -> bool {
    real.strip_prefix(boundary).is_ok_and(|rest| rest.iter().all(|name| name != ".git"))
}

/// `path` without `.`, and without `..` where a name comes before it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied
}
