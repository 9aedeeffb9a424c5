//! The [`Files`] implementation for the real disk. The simulator reads the disk only through this.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::{FileKind, Files};
use crate::format;
use crate::limits::Limit;

/// The files as they are on disk.
#[derive(Debug)]
pub struct Disk;

fn kind_of(file_type: FileType) -> FileKind {
    match file_type {
        it if it.is_file() => FileKind::File,
        it if it.is_dir() => FileKind::Folder,
        it if it.is_symlink() => FileKind::Link,
        _ => FileKind::Special,
    }
}

impl Files for Disk {
    fn kind(&self, path: &Path) -> Option<FileKind> {
        Some(kind_of(path.symlink_metadata().ok()?.file_type()))
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        path.read_link()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, FileKind)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if let Ok(name) = entry.file_name().into_string() {
                entries.push((name, kind_of(entry.file_type()?)));
            }
        }
        Ok(entries)
    }

    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        format::read_all(fs::File::open(path)?, limit)
    }
}
