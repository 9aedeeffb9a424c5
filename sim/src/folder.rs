//! The files of one configuration, by their paths from its root module.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::files::{Kind, Package, Tracking, Vfs, tidy};
use crate::value::Privacy;
use crate::{format, limits};

/// Nothing is ever written.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// `None` if all files are in `overlay`.
    root: Option<(Vfs, PathBuf)>,
    /// Hides every other file of the same path.
    overlay: BTreeMap<PathBuf, Overlaid>,
    unit: Option<UnitFolders>,
    /// The folders in which remote modules are seen, each with where its files are.
    mounts: BTreeMap<PathBuf, PathBuf>,
}

#[derive(Clone, Debug)]
struct Overlaid {
    bytes: Arc<[u8]>,
    /// If Terragrunt generates it, who may see what it is made from.
    generated: Option<Privacy>,
}

#[derive(Clone, Debug)]
struct UnitFolders {
    home: PathBuf,
    /// Terragrunt copies these files over the code. For a stack's unit they are its template's.
    own_files: PathBuf,
}

impl Folder {
    pub fn new(vfs: &Vfs, root: impl Into<PathBuf>) -> Folder {
        Folder { root: Some((vfs.clone(), root.into())), ..Folder::default() }
    }

    pub fn on_disk(root: impl Into<PathBuf>) -> Folder {
        Folder::new(&Vfs::disk(), root)
    }

    pub fn in_memory<P: AsRef<Path>, B: AsRef<[u8]>>(
        files: impl IntoIterator<Item = (P, B)>,
    ) -> Folder {
        files.into_iter().fold(Folder::default(), |folder, (path, bytes)| folder.with(path, bytes))
    }

    #[must_use]
    pub fn with(mut self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Folder {
        let file = Overlaid { bytes: bytes.as_ref().into(), generated: None };
        self.overlay.insert(tidy(path.as_ref()), file);
        self
    }

    /// With a file that Terragrunt would write.
    #[must_use]
    pub fn with_generated(mut self, path: &Path, text: &str, privacy: Privacy) -> Folder {
        let file = Overlaid { bytes: text.as_bytes().into(), generated: Some(privacy) };
        self.overlay.insert(tidy(path), file);
        self
    }

    /// As the code of the Terragrunt unit in `home`, with the files of `own_files` laid over it.
    #[must_use]
    pub fn of_unit(self, home: PathBuf, own_files: PathBuf) -> Folder {
        Folder { unit: Some(UnitFolders { home, own_files }), ..self }
    }

    /// The same folder in another version of the files.
    #[must_use]
    pub fn with_vfs(self, vfs: &Vfs) -> Folder {
        Folder { root: self.root.map(|(_, root)| (vfs.clone(), root)), ..self }
    }

    /// Shows the files in `target` at `path`.
    pub(crate) fn mount(&mut self, path: PathBuf, target: PathBuf) {
        if path != target {
            self.mounts.insert(path, target);
        }
    }

    #[must_use]
    pub(crate) fn without_mounts(self) -> Folder {
        Folder { mounts: BTreeMap::new(), ..self }
    }

    /// Where the files of `path` are, if it is under a mount.
    pub(crate) fn mounted(&self, path: &Path) -> Option<PathBuf> {
        let path = Some(path).filter(|_| !self.mounts.is_empty()).map(tidy)?;
        let mut above = self.mounts.range(..=path.clone()).next_back().into_iter();
        above.find_map(|(top, target)| Some(tidy(&target.join(path.strip_prefix(top).ok()?))))
    }

    fn unmounted(&self, path: &Path) -> PathBuf {
        self.mounted(path).unwrap_or_else(|| tidy(path))
    }

    pub fn vfs(&self) -> Option<&Vfs> {
        self.root.as_ref().map(|it| &it.0)
    }

    pub fn root(&self) -> Option<&Path> {
        self.root.as_ref().map(|it| &*it.1)
    }

    /// The folder in which its user runs Terraform or Terragrunt.
    pub fn home(&self) -> Option<&Path> {
        self.unit.as_ref().map(|it| &*it.home).or(self.root())
    }

    /// Where `path` would be among the unit's own files.
    fn in_unit(&self, path: &Path) -> Option<PathBuf> {
        let (unit, path) = (self.unit.as_ref()?, tidy(path));
        let is_copied = |part: Component| matches!(part, Component::Normal(_));
        path.components().all(is_copied).then(|| tidy(&unit.own_files.join(path)))
    }

    /// Where a file is, as seen from the working directory. One in a downloaded package is named as
    /// Terraform would name it, since the place of a cache means nothing to a report's reader.
    pub fn full_path(&self, path: &Path) -> PathBuf {
        let mounted = self.mounted(path).filter(|it| Package::holding(it).is_none());
        let place = self.place_of(mounted.as_deref().unwrap_or(path));
        let in_unit = |unit: &UnitFolders| {
            let inside = place.strip_prefix(Package::holding(&place)?).ok()?;
            Some(tidy(&unit.home.join(".terragrunt-cache").join(inside)))
        };
        self.unit.as_ref().and_then(in_unit).unwrap_or(place)
    }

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

    /// The same with links resolved, so that one file has one name.
    pub fn real_path(&self, path: &Path) -> PathBuf {
        self.vfs().map_or_else(|| tidy(path), |vfs| vfs.real(&self.locate(path)))
    }

    /// Unlike [`Folder::full_path`], this keeps a `..` that leaves a linked folder.
    fn locate(&self, path: &Path) -> PathBuf {
        match (&self.root, &self.unit) {
            (Some((_, root)), None) => root.join(self.unmounted(path)),
            _ => self.full_path_on_disk(path),
        }
    }

    /// Who may see what the file holds.
    pub fn privacy(&self, path: &Path) -> Privacy {
        match self.overlay.get(&self.unmounted(path)) {
            Some(file) => file.generated.unwrap_or_default(),
            None => self.privacy_at(&self.locate(path)),
        }
    }

    /// The same for a path from the working directory.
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

    pub fn has_file(&self, path: &Path) -> bool {
        self.overlay.contains_key(&self.unmounted(path))
            || self.vfs().is_some_and(|vfs| vfs.is_file(&self.locate(path)))
    }

    /// The names in a folder that are not themselves folders, sorted.
    pub fn file_names(&self, folder: &Path) -> io::Result<Vec<String>> {
        let folder = self.unmounted(folder);
        let inside = self.overlay.keys().filter(|path| path.parent() == Some(&folder));
        let mut names: Vec<String> =
            inside.filter_map(|path| Some(path.file_name()?.to_str()?.into())).collect();
        let mut outcome = Err(io::ErrorKind::NotFound.into());
        if let Some((vfs, root)) = &self.root {
            for place in self.in_unit(&folder).into_iter().chain([root.join(&folder)]) {
                let is_file = |(name, kind): &(String, Kind)| match kind {
                    Kind::Link => !vfs.is_folder(&place.join(name)),
                    kind => *kind != Kind::Folder,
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

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match (self.overlay.get(&self.unmounted(path)), self.vfs()) {
            (Some(file), _) => Ok(file.bytes.to_vec()),
            (None, Some(vfs)) => vfs.read(&self.locate(path), limits::FILE_BYTES),
            (None, None) => Err(io::ErrorKind::NotFound.into()),
        }
    }

    /// Reads a file of code or variables. Errors quote its lines, so a link may lead only to a
    /// file of the same kind, or to one within the repository.
    pub fn read_text(&self, path: &Path) -> Result<String, Diagnostic> {
        let real = self.real_path(path);
        let is_disguised = real.extension() != path.extension()
            && self.has_file(path)
            && !self.boundaries(&[]).iter().any(|it| holds(it, &real));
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
        let Some((vfs, root)) = &self.root else { return Vec::new() };
        let own = self.unit.iter().map(|it| &it.own_files).chain([root]);
        let top_of = |folder: &PathBuf| {
            let real = vfs.real(folder);
            let package = Package::holding(&real).map(Path::to_owned);
            package.or_else(|| vfs.checkout_of(&real)).unwrap_or(real)
        };
        let modules =
            modules.iter().map(|it| self.unmounted(it)).chain(self.mounts.values().cloned());
        modules.map(|module| vfs.real(&root.join(module))).chain(own.map(top_of)).collect()
    }

    pub fn is_in_repository(&self, path: &Path) -> bool {
        self.is_within(path, &self.boundaries(&[]))
    }

    /// Whether `path`, with links followed as far as it exists, is within one of `boundaries`.
    pub(crate) fn is_within(&self, path: &Path, boundaries: &[PathBuf]) -> bool {
        if self.root.is_none() {
            return tidy(path).components().all(|part| matches!(part, Component::Normal(_)));
        }
        let real = self.real_path(path);
        boundaries.iter().any(|boundary| holds(boundary, &real))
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

/// `.git` is left out because CI systems keep credentials there.
fn holds(boundary: &Path, real: &Path) -> bool {
    real.strip_prefix(boundary).is_ok_and(|rest| rest.iter().all(|name| name != ".git"))
}
