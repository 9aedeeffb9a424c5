//! A read-only view of one configuration's files, by their paths from its root module.
//!
//! A file can come from memory, from a Terragrunt unit's folder, from a remote module that is
//! mounted into the tree, or from the root module's folder in a `Vfs`.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::files::{FileKind, Package, Tracking, Vfs, tidy};
use crate::value::Privacy;
use crate::{format, limits};

/// The files of one configuration. Nothing is ever written through it.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// The file system, and the root module's path in it. `None` if all files are in `overlay`.
    root: Option<(Vfs, PathBuf)>,
    /// Files in memory. Each hides any other file at the same path.
    overlay: BTreeMap<PathBuf, OverlayFile>,
    unit: Option<UnitFolders>,
    /// The path at which each remote module appears, with the folder that has its files.
    mounts: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Clone, Debug)]
struct OverlayFile {
    bytes: Arc<[u8]>,
    /// For a file that Terragrunt generates, who may see the values that went into it. `None` for
    /// any other file.
    generated: Option<Privacy>,
}

/// The folders of the Terragrunt unit that uses this code.
#[derive(Clone, Debug)]
struct UnitFolders {
    /// The folder in which the user runs Terragrunt.
    home: PathBuf,
    /// The folder whose files Terragrunt copies over the code. For a unit that a stack generates,
    /// this is the folder of the unit's template.
    unit_files: PathBuf,
}

impl Folder {
    /// Creates a view of the root module at `root` in `vfs`.
    pub fn new(vfs: &Vfs, root: impl Into<PathBuf>) -> Folder {
        Folder { root: Some((vfs.clone(), root.into())), ..Folder::default() }
    }

    /// Creates a view of the root module at `root` on the real disk.
    pub fn on_disk(root: impl Into<PathBuf>) -> Folder {
        Folder::new(&Vfs::disk(), root)
    }

    /// Creates a folder from paths and their contents, with nothing on disk.
    pub fn in_memory<P: AsRef<Path>, B: AsRef<[u8]>>(
        files: impl IntoIterator<Item = (P, B)>,
    ) -> Folder {
        files.into_iter().fold(Folder::default(), |folder, (path, bytes)| folder.with(path, bytes))
    }

    /// Adds a file in memory, which hides any other file at `path`.
    #[must_use]
    pub fn with(mut self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Folder {
        let file = OverlayFile { bytes: bytes.as_ref().into(), generated: None };
        self.overlay.insert(tidy(path.as_ref()), file);
        self
    }

    /// Adds a file that Terragrunt would generate.
    #[must_use]
    pub fn with_generated(mut self, path: &Path, text: &str, privacy: Privacy) -> Folder {
        let file = OverlayFile { bytes: text.as_bytes().into(), generated: Some(privacy) };
        self.overlay.insert(tidy(path), file);
        self
    }

    /// Makes this the code of the Terragrunt unit in `home`, with the files in the folder
    /// `unit_files` copied over it.
    #[must_use]
    pub fn of_unit(self, home: PathBuf, unit_files: PathBuf) -> Folder {
        Folder { unit: Some(UnitFolders { home, unit_files }), ..self }
    }

    /// The same folder in another version of the files.
    #[must_use]
    pub fn with_vfs(self, vfs: &Vfs) -> Folder {
        Folder { root: self.root.map(|(_, root)| (vfs.clone(), root)), ..self }
    }

    /// Makes the files in `target` appear at `path`.
    pub(crate) fn mount(&mut self, path: PathBuf, target: PathBuf) {
        if path != target {
            self.mounts.insert(path, target);
        }
    }

    #[must_use]
    pub(crate) fn without_mounts(self) -> Folder {
        Folder { mounts: BTreeMap::new(), ..self }
    }

    /// Returns the real location of `path`, if it is under a mount.
    pub(crate) fn mounted(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(path).filter(|_| !self.mounts.is_empty()).map(tidy)?;
        let mut nearest_mount = self.mounts.range(..=path.clone()).next_back().into_iter();
        nearest_mount
            .find_map(|(top, target)| Some(tidy(&target.join(path.strip_prefix(top).ok()?))))
    }

    fn unmounted(&self, path: &Path) -> PathBuf {
        self.mounted(path).unwrap_or_else(|| tidy(path))
    }

    /// Returns the file system, unless all files are in memory.
    pub fn vfs(&self) -> Option<&Vfs> {
        self.root.as_ref().map(|it| &it.0)
    }

    /// Returns the root module's path, unless all files are in memory.
    pub fn root(&self) -> Option<&Path> {
        self.root.as_ref().map(|it| &*it.1)
    }

    /// Returns the folder in which the user runs Terraform or Terragrunt.
    pub fn home(&self) -> Option<&Path> {
        self.unit.as_ref().map(|it| &*it.home).or(self.root())
    }

    /// Returns where `path` would be among the files that Terragrunt copies from the unit.
    fn in_unit(&self, path: &Path) -> Option<PathBuf> {
        let (unit, path) = (self.unit.as_ref()?, tidy(path));
        let is_copied = |part: Component| matches!(part, Component::Normal(_));
        path.components().all(is_copied).then(|| tidy(&unit.unit_files.join(path)))
    }

    /// Returns the path to show for a file, relative to the working directory. A file in a
    /// downloaded package gets the path that Terraform would give it, since the location of our
    /// cache means nothing to a report's reader.
    pub fn full_path(&self, path: &Path) -> PathBuf {
        let mounted = self.mounted(path).filter(|it| Package::top_containing(it).is_none());
        let place = self.place_of(mounted.as_deref().unwrap_or(path));
        let in_unit = |unit: &UnitFolders| {
            let inside = place.strip_prefix(Package::top_containing(&place)?).ok()?;
            Some(tidy(&unit.home.join(".terragrunt-cache").join(inside)))
        };
        self.unit.as_ref().and_then(in_unit).unwrap_or(place)
    }

    /// Returns where a file really is, even if that is in the cache of downloaded packages.
    pub(crate) fn full_path_on_disk(&self, path: &Path) -> PathBuf {
        self.place_of(&self.unmounted(path))
    }

    fn place_of(&self, path: &Path) -> PathBuf {
        let Some((vfs, root)) = &self.root else { return path.into() };
        match self.overlay.get(&tidy(path)).and_then(|it| it.generated).and(self.home()) {
            Some(home) => tidy(&home.join(path)),
            None => {
                self.in_unit(path).filter(|it| vfs.is_file(it)).unwrap_or(tidy(&root.join(path)))
            }
        }
    }

    /// Returns a file's path with links resolved, so that each file has one name.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        self.vfs().map_or_else(|| tidy(path), |vfs| vfs.real(&self.locate(path)))
    }

    /// Returns the path by which to open a file. Unlike [`Folder::full_path`], this does not
    /// simplify `link/..`, which leads to the parent of the link's target.
    fn locate(&self, path: &Path) -> PathBuf {
        match (&self.root, &self.unit) {
            (Some((_, root)), None) => root.join(self.unmounted(path)),
            _ => self.full_path_on_disk(path),
        }
    }

    /// Returns who may see the file's contents.
    pub fn privacy(&self, path: &Path) -> Privacy {
        match self.overlay.get(&self.unmounted(path)) {
            Some(file) => file.generated.unwrap_or_default(),
            None => self.privacy_at(&self.locate(path)),
        }
    }

    /// Like [`Folder::privacy`], for a path relative to the working directory.
    pub fn privacy_at(&self, path: &Path) -> Privacy {
        let Some((vfs, root)) = &self.root else { return Privacy::Public };
        match vfs.tracking(path) {
            Tracking::Ignored => Privacy::Secret,
            Tracking::Untracked => Privacy::Uncommitted,
            Tracking::Unversioned
                if vfs.checkout_of(root).is_some() && vfs.checkout_of(path).is_none() =>
            {
                Privacy::Uncommitted
            }
            Tracking::Tracked | Tracking::Unversioned => Privacy::Public,
        }
    }

    /// Whether `path` is a file.
    pub fn has_file(&self, path: &Path) -> bool {
        self.overlay.contains_key(&self.unmounted(path))
            || self.vfs().is_some_and(|vfs| vfs.is_file(&self.locate(path)))
    }

    /// Returns the sorted names of the entries in `folder` that are not folders.
    pub fn file_names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let folder = self.unmounted(folder);
        let inside = self.overlay.keys().filter(|path| path.parent() == Some(&folder));
        let mut names: Vec<String> =
            inside.filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect();
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        if let Some((vfs, root)) = &self.root {
            for place in self.in_unit(&folder).into_iter().chain([root.join(&folder)]) {
                let is_file = |(name, kind): &(String, FileKind)| match kind {
                    FileKind::Link => !vfs.is_folder(&place.join(name)),
                    kind => *kind != FileKind::Folder,
                };
                outcome = vfs.list(&place).map(|entries| {
                    names.extend(entries.into_iter().filter(is_file).map(|it| it.0));
                });
            }
        }
        names.sort();
        names.dedup();
        if names.is_empty() { outcome.map(|()| names) } else { Ok(names) }
    }

    /// Reads a file's bytes. Fails if a file that is not in memory exceeds [`limits::FILE_BYTES`].
    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match (self.overlay.get(&self.unmounted(path)), self.vfs()) {
            (Some(file), _) => Ok(file.bytes.to_vec()),
            (None, Some(vfs)) => vfs.read(&self.locate(path), limits::FILE_BYTES),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Reads a file of code or variables. An error message may quote the file's lines, so a link
    /// such as `main.tf -> ~/.aws/credentials` could leak a secret. A link is therefore followed
    /// only if its target has the same extension or is in the repository.
    pub fn read_text(&self, path: &Path) -> Result<String, Diagnostic> {
        let real = self.real_path(path);
        let is_unsafe_link = real.extension() != path.extension()
            && self.has_file(path)
            && !self.boundaries(&[]).iter().any(|it| is_inside(it, &real));
        let bytes = if is_unsafe_link {
            Err(io::Error::other("it links to another kind of file outside the repository"))
        } else {
            self.read(path)
        };
        format::decode(&self.full_path(path), bytes)
    }

    /// Returns the folders in which `file()` may read: the repository, or the root module if there
    /// is no repository, and the folders of the called `modules`.
    pub(crate) fn boundaries(&self, modules: &[&Path]) -> Vec<PathBuf> {
        let Some((vfs, root)) = &self.root else { return Vec::new() };
        let roots = self.unit.iter().map(|it| &it.unit_files).chain([root]);
        let top_of = |folder: &PathBuf| {
            let real = vfs.real(folder);
            let package = Package::top_containing(&real).map(Path::to_owned);
            package.or_else(|| vfs.checkout_of(&real)).unwrap_or(real)
        };
        let modules =
            modules.iter().map(|it| self.unmounted(it)).chain(self.mounts.values().cloned());
        modules.map(|module| vfs.real(&root.join(module))).chain(roots.map(top_of)).collect()
    }

    /// Whether `path` is in the repository or in a mounted module, once links are resolved.
    pub fn is_in_repository(&self, path: &Path) -> bool {
        self.is_within(path, &self.boundaries(&[]))
    }

    /// Whether `path`, with links followed as far as it exists, is within one of `boundaries`.
    pub(crate) fn is_within(&self, path: &Path, boundaries: &[PathBuf]) -> bool {
        if self.root.is_none() {
            return tidy(path).components().all(|part| matches!(part, Component::Normal(_)));
        }
        let real = self.real_path(path);
        boundaries.iter().any(|boundary| is_inside(boundary, &real))
    }

    /// Every file under `folder`, relative to it and sorted. Links to folders are not followed.
    pub fn files_under(&self, folder: &Path) -> Vec<PathBuf> {
        let folder = self.unmounted(folder);
        let inside = self.overlay.keys().filter_map(|path| path.strip_prefix(&folder).ok());
        let mut files: Vec<PathBuf> = inside.map(Into::into).collect();
        if let Some((vfs, root)) = &self.root {
            files.extend(vfs.walk(&root.join(&folder), |_| true));
            let is_copied = |it: &Path| it.iter().all(|it| !it.to_string_lossy().starts_with('.'));
            files.extend(self.in_unit(&folder).iter().flat_map(|it| vfs.walk(it, is_copied)));
        }
        files.sort();
        files.dedup();
        files
    }
}

/// Whether the path `real` is inside `boundary`. `.git` is excluded, because CI systems keep
/// credentials there.
fn is_inside(boundary: &Path, real: &Path) -> bool {
    real.strip_prefix(boundary).is_ok_and(|rest| rest.iter().all(|name| name != ".git"))
}
