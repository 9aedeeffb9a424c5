//! Files in memory, either laid over other files (to try a fix without saving it) or by themselves.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_sim::files::{FileKind, Files, Package, PackageRequest, Tracking, Unavailable, Vfs};
use tfchurn_sim::limits::Limit;

/// The text of each unsaved file, by its real path.
pub type Unsaved = BTreeMap<PathBuf, Arc<str>>;

#[derive(Debug)]
pub struct Overlay {
    texts: Unsaved,
    /// The files that `texts` are laid over, if there are any.
    under: Option<Arc<dyn Files>>,
}

impl Overlay {
    /// Returns `vfs` with `texts` laid over its files.
    pub fn over(vfs: &Vfs, texts: Unsaved) -> Vfs {
        vfs.with_files(Arc::new(Overlay { texts, under: Some(vfs.files().clone()) }))
    }

    /// A file system that holds only `files`, whose paths must be absolute.
    pub fn memory<P: Into<PathBuf>, T: Into<Arc<str>>>(
        files: impl IntoIterator<Item = (P, T)>,
    ) -> Vfs {
        let texts = files.into_iter().map(|(path, text)| (path.into(), text.into())).collect();
        Vfs::new(Arc::new(Overlay { texts, under: None }))
    }

    /// The unsaved paths at or under `path`, relative to `path`.
    fn inside<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.texts.range(path.to_owned()..).map_while(move |it| it.0.strip_prefix(path).ok())
    }

    fn under(&self) -> io::Result<&dyn Files> {
        self.under.as_deref().ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Files for Overlay {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        match self.inside(path).next() {
            Some(rest) if rest.as_os_str().is_empty() => Some(FileKind::File),
            Some(_) => Some(FileKind::Folder),
            None => self.under.as_ref()?.kind(path),
        }
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        self.under()?.link_target(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let entry = |rest: &Path| {
            let kind = if rest.iter().count() == 1 { FileKind::File } else { FileKind::Folder };
            Some((rest.iter().next()?.to_str()?.to_owned(), kind))
        };
        let unsaved: Vec<_> = self.inside(folder).filter_map(entry).collect();
        let under = self.under().and_then(|it| it.list(folder));
        let under = if unsaved.is_empty() { under? } else { under.unwrap_or_default() };
        Ok(under.into_iter().chain(unsaved).collect::<BTreeMap<_, _>>().into_iter().collect())
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        match self.texts.get(path) {
            Some(text) => Ok(text.as_bytes().into()),
            None => self.under()?.read(path, limit),
        }
    }

    fn tracking(&self, path: &Path) -> Tracking {
        self.under.as_ref().map_or(Tracking::Unversioned, |it| it.tracking(path))
    }

    fn package(&self, request: &PackageRequest) -> Result<Package, Unavailable> {
        self.under.as_ref().ok_or(Unavailable::NotFetched)?.package(request)
    }
}
