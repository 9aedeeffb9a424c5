//! Writes the files of a package into an empty folder, and nothing anywhere else.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use tfchurn_project::paths::{file_name, is_terraform_file};

use crate::error::{Error, Result};
use crate::limits;

pub(crate) struct Unpacker {
    /// A real path.
    top: PathBuf,
    bytes: usize,
    entries: usize,
    /// They are made last, so that no file is written through one.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker {
    pub fn new(folder: &Path) -> Result<Unpacker> {
        Ok(Unpacker { top: folder.canonicalize()?, bytes: 0, entries: 0, links: Vec::new() })
    }

    /// Where the entry `name` goes. `None` for git's own files, which could make git run a program.
    fn place(&mut self, name: &Path) -> Result<Option<PathBuf>> {
        self.entries += 1;
        limits::PACKAGE_FILES.check(self.entries)?;
        if !name.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir)) {
            return Err(Error::Escapes);
        }
        let path = Some(self.top.join(name))
            .filter(|_| !name.iter().any(|it| it.eq_ignore_ascii_case(".git")));
        path.iter().filter_map(|it| it.parent()).try_for_each(fs::create_dir_all)?;
        Ok(path)
    }

    pub fn folder(&mut self, name: &Path) -> Result<()> {
        Ok(self.place(name)?.map_or(Ok(()), fs::create_dir_all)?)
    }

    pub fn file(&mut self, name: &Path, content: impl Read) -> Result<()> {
        let Some(path) = self.place(name)? else { return Ok(()) };
        let room = limits::PACKAGE_BYTES.most - self.bytes + 1;
        let copied = io::copy(&mut content.take(room as u64), &mut File::create(path)?);
        self.bytes += copied.map_err(|it| {
            if it.raw_os_error().is_some() { it.into() } else { Error::BrokenArchive }
        })? as usize;
        Ok(limits::PACKAGE_BYTES.check(self.bytes)?)
    }

    /// A second name for the earlier entry `of`.
    pub fn copy(&mut self, name: &Path, of: &Path) -> Result<()> {
        let original = self.place(of)?.and_then(|it| File::open(it).ok());
        self.file(name, original.ok_or(Error::BrokenArchive)?)
    }

    pub fn link(&mut self, name: &Path, target: PathBuf) -> Result<()> {
        let path = self.place(name)?;
        self.links.extend(path.map(|it| (it, target)));
        Ok(())
    }

    /// Gives how many bytes were written. A link that does not lead to something in the package is
    /// left out, unless the module would then lack some of its code.
    pub fn finish(self) -> Result<usize> {
        for (path, target) in self.links.iter().filter(|it| it.1.is_relative()) {
            _ = symlink(target, path);
        }
        let is_inside = |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&self.top));
        let strays = Vec::from_iter(self.links.iter().map(|it| &it.0).filter(|it| !is_inside(it)));
        if strays.iter().any(|it| is_terraform_file(&file_name(it))) {
            return Err(Error::Escapes);
        }
        strays.into_iter().filter(|it| it.is_symlink()).try_for_each(fs::remove_file)?;
        Ok(self.bytes)
    }
}

#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
