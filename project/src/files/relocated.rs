//! Shows a folder on disk at another path, such as a downloaded submodule at its place in the checkout.

use std::io;
use std::path::{Path, PathBuf};

use tfchurn_sim::files::{Disk, FileKind, Files, Tracking, tidy};
use tfchurn_sim::limits::Limit;

#[derive(Debug)]
pub(crate) struct Relocated {
    folder: PathBuf,
    shown_at: PathBuf,
}

impl Relocated {
    pub fn new(folder: &Path, shown_at: &Path) -> Relocated {
        Relocated { folder: folder.into(), shown_at: shown_at.into() }
    }

    fn on_disk(&self, path: &Path) -> PathBuf {
        tidy(&self.folder.join(path.strip_prefix(&self.shown_at).unwrap_or(path)))
    }
}

impl Files for Relocated {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        Disk.kind(&self.on_disk(path))
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.link_target(&self.on_disk(path))
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        Disk.list(&self.on_disk(folder))
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        Disk.read(&self.on_disk(path), limit)
    }

    fn tracking(&self, _: &Path) -> Tracking {
        Tracking::Tracked
    }
}
