//! Writes the files of an untrusted package into an empty folder. It enforces the size limits, and
//! ensures that no path or symlink leads out of the folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use tfchurn_project::paths::{file_name, is_terraform_file};

use crate::error::{FetchError, Result};
use crate::limits;

pub(crate) struct Unpacker {
    /// The folder to write into, with symlinks resolved.
    top: PathBuf,
    bytes: usize,
    entries: usize,
    /// Symlinks are created last, so that no file is written through one.
    links: Vec<Symlink>,
}

struct Symlink {
    path: PathBuf,
    target: PathBuf,
}

impl Unpacker {
    pub fn new(folder: &Path) -> Result<Unpacker> {
        Ok(Unpacker { top: folder.canonicalize()?, bytes: 0, entries: 0, links: Vec::new() })
    }

    /// Returns the path for the entry `name`, and creates its parent folders. Returns `None` for
    /// anything in `.git`, which could make git run a program.
    fn destination(&mut self, name: &Path) -> Result<Option<PathBuf>> {
        self.entries += 1;
        limits::PACKAGE_FILES.check(self.entries)?;
        if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(FetchError::Escapes);
        }
        let path = Some(self.top.join(name))
            .filter(|_| !name.iter().any(|it| it.eq_ignore_ascii_case(".git")));
        path.iter().filter_map(|it| it.parent()).try_for_each(fs::create_dir_all)?;
        Ok(path)
    }

    pub fn folder(&mut self, name: &Path) -> Result<()> {
        Ok(self.destination(name)?.map_or(Ok(()), fs::create_dir_all)?)
    }

    pub fn file(&mut self, name: &Path, content: impl Read) -> Result<()> {
        let Some(path) = self.destination(name)? else { return Ok(()) };
        let remaining = limits::PACKAGE_BYTES.most - self.bytes + 1;
        let copied = io::copy(&mut content.take(remaining as u64), &mut File::create(path)?);
        self.bytes += copied.map_err(|it| {
            if it.raw_os_error().is_some() { it.into() } else { FetchError::BrokenArchive }
        })? as usize;
        Ok(limits::PACKAGE_BYTES.check(self.bytes)?)
    }

    /// Extracts the hard link `name` by copying the entry `target`, which was extracted earlier.
    pub fn copy(&mut self, name: &Path, target: &Path) -> Result<()> {
        let original = self.destination(target)?.and_then(|it| File::open(it).ok());
        self.file(name, original.ok_or(FetchError::BrokenArchive)?)
    }

    pub fn link(&mut self, name: &Path, target: PathBuf) -> Result<()> {
        let path = self.destination(name)?;
        self.links.extend(path.map(|path| Symlink { path, target }));
        Ok(())
    }

    /// Creates the symlinks, and returns how many bytes were written. A link that does not lead to
    /// something in the package is dropped, or is an error if it is named like a Terraform file.
    pub fn finish(self) -> Result<usize> {
        for Symlink { path, target } in self.links.iter().filter(|it| it.target.is_relative()) {
            _ = symlink(target, path);
        }
        let is_inside = |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&self.top));
        let escaping_links =
            Vec::from_iter(self.links.iter().map(|it| &it.path).filter(|it| !is_inside(it)));
        if escaping_links.iter().any(|it| is_terraform_file(&file_name(it))) {
            return Err(FetchError::Escapes);
        }
        escaping_links.into_iter().filter(|it| it.is_symlink()).try_for_each(fs::remove_file)?;
        Ok(self.bytes)
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
