//! The [`Files`] implementation for the real disk. The simulator reads the disk only through this.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use super::{Files, Kind};
use crate::format;
use crate::limits::Limit;

/// The files as they are on disk.
#[derive(Debug)]
pub struct Disk;

fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        it if it.is_file() => Kind::File,
        it if it.is_dir() => Kind::Folder,
        it if it.is_symlink() => Kind::Link,
        _ => Kind::Special,
    }
}

impl Files for Disk {
    fn kind(&self, path: &Path) -> Option<Kind> {
        Some(kind_of(path.symlink_metadata().ok()?.file_type()))
    }

    fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        path.read_link()
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, Kind)>> {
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
