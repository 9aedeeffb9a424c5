//! The one way to list and read. A [`Files`] holds one version of a user's files, and a [`Vfs`]
//! follows links and relative paths in it, and can record what is read.

mod disk;
mod named;
mod package;
mod reads;
mod vfs;

use std::io;
use std::path::{Component, Path, PathBuf};

pub use disk::Disk;
pub use package::{PACKAGES_FOLDER, Package, Request, Unavailable};
pub use reads::Reads;
pub use vfs::Vfs;

use crate::limits::Limit;

/// What stands at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A pipe or a device, which could block a reader for ever.
    Special,
}

/// How git treats a file, which says who else can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Tracked,
    Untracked,
    Ignored,
    /// No repository holds it.
    Unversioned,
}

/// Every path is absolute, and has no link or `..` before its last name.
pub trait Files: std::fmt::Debug + Send + Sync {
    fn kind(&self, path: &Path) -> Option<Kind>;

    fn link_target(&self, path: &Path) -> io::Result<PathBuf>;

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>>;

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>>;

    fn tracking(&self, _path: &Path) -> Tracking {
        Tracking::Unversioned
    }

    /// A copy of remote code that is already on this machine. Asking downloads nothing.
    fn package(&self, _request: &Request) -> Result<Package, Unavailable> {
        Err(Unavailable::NotFetched)
    }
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
