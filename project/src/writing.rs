//! Writes files and folders atomically, and refuses to overwrite changes that tfchurn did not make.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

/// The file in which tfchurn lists the files that it wrote in a folder, with their hashes, in the
/// format of `sha256sum`.
pub const RECEIPT_FILE: &str = ".tfchurn-written";

fn cannot_write(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::new(format!("cannot write `{}`: {why}", path.display()))
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file atomically and keeps its permissions. On failure the file is unchanged.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    let target = path.canonicalize().unwrap_or(path.into());
    let written =
        stage_beside(&target, bytes).and_then(|it| it.persist(&target).map_err(Into::into));
    written.map(drop).map_err(|why| cannot_write(path, why))
}

/// A user's file with its text before and after a rewrite. A new file has no `old` text.
pub struct Rewritten<'a> {
    pub path: &'a Path,
    pub old: Option<&'a str>,
    pub new: &'a str,
}

/// Writes all the files or none of them. Fails if any has changed since it was read.
pub fn rewrite_all(
    files: &[Rewritten],
    is_interrupted: &dyn Fn() -> bool,
) -> Result<(), Diagnostic> {
    let failure =
        |path: &Path, why: io::Error| cannot_write(path, why).with_help("no file was changed");
    let mut staged = Vec::new();
    for &Rewritten { path, old, new } in files {
        let stage = || {
            if std::fs::read(path).ok().as_deref() != old.map(str::as_bytes) {
                return Err(io::Error::other(
                    "it has changed since it was read, or is not all UTF-8",
                ));
            }
            if path.metadata().is_ok_and(|it| it.permissions().readonly()) {
                return Err(io::Error::other("it is read-only"));
            }
            // The old text is staged too, so that a rollback needs no free disk space.
            Ok((
                path,
                stage_beside(path, new.as_bytes())?,
                old.map(|it| stage_beside(path, it.as_bytes())).transpose()?,
            ))
        };
        staged.push(stage().map_err(|why| failure(path, why))?);
    }
    if is_interrupted() {
        return Err(Diagnostic::new("interrupted, so no file was changed"));
    }
    let mut done = Vec::new();
    for (path, new, old) in staged {
        if let Err(error) = new.persist(path) {
            for (path, old) in done {
                _ = Option::<NamedTempFile>::map_or_else(
                    old,
                    || std::fs::remove_file(path),
                    |it| it.persist(path).map(drop).map_err(Into::into),
                );
            }
            return Err(failure(path, error.error));
        }
        done.push((path, old));
    }
    Ok(())
}

/// Writes `bytes` to a temporary file beside `path`, with the same permissions. The file is removed
/// when dropped, unless it is persisted.
fn stage_beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut file =
        tempfile::Builder::new().make_in(parent(path), |it| std::fs::File::create_new(it))?;
    keep_mode(path, file.path())?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn keep_mode(old: &Path, new: &Path) -> io::Result<()> {
    old.metadata().map_or(Ok(()), |it| std::fs::set_permissions(new, it.permissions()))
}

fn receipt_line(name: &Path, bytes: &[u8]) -> String {
    format!("{}  {}", hex::encode(Sha256::digest(bytes)), name.display())
}

/// Creates the folder `path` atomically. An existing folder is replaced only if each file in it is
/// as tfchurn wrote it, or as it would be written now.
pub fn write_folder<P: AsRef<Path>, B: AsRef<[u8]>>(
    path: &Path,
    files: impl IntoIterator<Item = (P, B)>,
) -> Result<(), Diagnostic> {
    let owned = |(name, bytes): (P, B)| (name.as_ref().to_owned(), bytes.as_ref().to_vec());
    let mut files: BTreeMap<PathBuf, Vec<u8>> = files.into_iter().map(owned).collect();
    let receipt: String = files.iter().map(|(name, it)| receipt_line(name, it) + "\n").collect();
    if let Some(foreign) = first_foreign_file(path, &receipt) {
        let why = format!("`{}` is not as tfchurn wrote it", foreign.display());
        return Err(cannot_write(path, why).with_help("move it away, or choose another folder"));
    }
    files.insert(RECEIPT_FILE.into(), receipt.into_bytes());
    let write = || {
        std::fs::create_dir_all(parent(path))?;
        let staging = tempfile::tempdir_in(parent(path))?;
        let (new, old) = (staging.path().join("new"), staging.path().join("old"));
        for (name, bytes) in files {
            std::fs::create_dir_all(parent(&new.join(&name)))?;
            std::fs::write(new.join(&name), bytes)?;
            keep_mode(&path.join(&name), &new.join(name))?;
        }
        keep_mode(path, &new)?;
        if path.exists() {
            std::fs::rename(path, old)?;
        }
        std::fs::rename(new, path)
    };
    write().map_err(|why: io::Error| cannot_write(path, why))
}

/// The first file at or under `path` that tfchurn must not overwrite: its hash is in neither the
/// folder's `RECEIPT_FILE` nor `new`, the receipt for the files that are about to be written.
fn first_foreign_file(path: &Path, new: &str) -> Option<PathBuf> {
    if !path.symlink_metadata().ok()?.is_dir() {
        return Some(path.into());
    }
    let folder = Folder::on_disk(path);
    let old = folder.read_text(Path::new(RECEIPT_FILE)).unwrap_or_default();
    let is_ours = |entry: &walkdir::DirEntry| {
        let name = entry.path().strip_prefix(path).unwrap_or(entry.path());
        let line = folder.read(name).map(|bytes| receipt_line(name, &bytes));
        let is_listed = line.is_ok_and(|line| old.lines().chain(new.lines()).any(|it| it == line));
        entry.file_type().is_dir()
            || (entry.file_type().is_file() && (is_listed || name == Path::new(RECEIPT_FILE)))
    };
    walkdir::WalkDir::new(path).sort_by_file_name().into_iter().find_map(|entry| match entry {
        Ok(entry) => (!is_ours(&entry)).then(|| entry.into_path()),
        Err(unreadable) => Some(unreadable.path().unwrap_or(path).into()),
    })
}
