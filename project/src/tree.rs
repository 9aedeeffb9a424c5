//! One version of a user's files: a folder as it is on disk, or a private copy of a commit.

use std::collections::BTreeSet;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tfchurn_sim::config::{ModuleFile, tidy};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::limits;

use crate::git::{Commit, Entry, EntryKind, Git, Objects};
use crate::paths::{file_name, files_in, is_variable_file, real, relative};

const LARGE_FILE_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

pub struct Tree {
    /// Where the folder that the user named is in this version. It may not exist.
    pub folder: PathBuf,
    /// What the user calls that folder.
    name: PathBuf,
    copy: Option<Copied>,
}

struct Copied {
    /// With links resolved.
    top: PathBuf,
    checkout: PathBuf,
    _removed_on_drop: TempDir,
}

impl Tree {
    pub fn on_disk(folder: &Path) -> Tree {
        Tree { folder: folder.into(), name: folder.into(), copy: None }
    }

    /// `folder` is in the checkout of `git`.
    pub(crate) fn of_commit(git: &Git, commit: &Commit, folder: &Path) -> Result<Tree, Diagnostic> {
        let mut builder = tempfile::Builder::new();
        // On Windows each user has a temporary folder of their own.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let temporary = builder.prefix("tfchurn-").tempdir().map_err(cannot_copy)?;
        let top = real(temporary.path());
        // This marks how far `file()` may read.
        std::fs::create_dir(top.join(".git")).map_err(cannot_copy)?;
        copy_commit(git, commit, &top)?;
        let own = tidy(&top.join(relative(&real(folder), &git.top)));
        let copy = Copied { top, checkout: git.top.clone(), _removed_on_drop: temporary };
        Ok(Tree { folder: own, name: folder.into(), copy: Some(copy) })
    }

    /// Variable files that git ignores are the user's own values, which hold for every version.
    pub(crate) fn with_ignored_values(self, git: &Git) -> Tree {
        let files = self.copy.iter().flat_map(|_| files_in(&git.top));
        for file in files.filter(|it| is_variable_file(&file_name(it))) {
            let own = self.counterpart(&file);
            if !own.exists() && git.is_ignored(&file) {
                _ = own.parent().map(std::fs::create_dir_all);
                _ = symlink(&file, own);
            }
        }
        self
    }

    /// The folder at `below`. Without a folder `data` of its own, a copy uses that of the
    /// checkout's folder at `installed`, where `terraform init` has run.
    pub(crate) fn module(&self, below: &Path, installed: &Path, data: &Path) -> PathBuf {
        let (folder, lent) = (self.path(below), real(&self.name.join(installed).join(data)));
        let is_inside = |copy: &Copied| {
            real(&folder).starts_with(&copy.top) && tidy(data).iter().all(|it| it != "..")
        };
        if self.copy.as_ref().is_some_and(is_inside) && data.is_relative() && lent.is_dir() {
            _ = symlink(lent, folder.join(data));
        }
        folder
    }

    pub fn path(&self, below: &Path) -> PathBuf {
        or_here(tidy(&self.folder.join(below)))
    }

    /// Where a file of the checkout is in this version. Any other file is where it is.
    pub(crate) fn counterpart(&self, file: &Path) -> PathBuf {
        let inside = self
            .copy
            .as_ref()
            .and_then(|it| Some(it.top.join(real(file).strip_prefix(&it.checkout).ok()?)));
        inside.unwrap_or(file.into())
    }

    pub(crate) fn top(&self) -> Option<&Path> {
        self.copy.as_ref().map(|it| &*it.top)
    }

    /// A path of this version, as its user would name it.
    pub fn shown(&self, path: &Path) -> PathBuf {
        match self.top().filter(|top| path.starts_with(top)) {
            Some(_) => or_here(tidy(&self.name.join(relative(path, &self.folder)))),
            None => path.into(),
        }
    }

    /// The same for the paths in a sentence.
    pub fn shown_in(&self, sentence: &str) -> String {
        let Some(top) = self.top() else { return sentence.into() };
        [&self.folder, top].iter().fold(sentence.into(), |sentence, path| {
            let (own, shown) =
                (path.to_string_lossy(), self.shown(path).to_string_lossy().into_owned());
            let prefix = if shown == "." { String::new() } else { format!("{shown}/") };
            sentence.replace(&format!("{own}/"), &prefix).replace(&*own, &shown)
        })
    }
}

/// Windows lets only some users make links, so a file may have to be copied.
#[cfg(windows)]
fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let target = link.as_ref().with_file_name("").join(target);
    match target.is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::fs::copy(target, link).map(drop),
    }
}

fn or_here(path: PathBuf) -> PathBuf {
    if path.as_os_str().is_empty() { ".".into() } else { path }
}

fn cannot_copy(why: io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot copy a revision to a temporary folder: {why}"))
}

fn is_terraform(entry: &Entry) -> bool {
    let name = file_name(&entry.path);
    ModuleFile::named(&name).is_some() || is_variable_file(&name) || name.ends_with(".hcl")
}

/// A folder at the top is left out if it holds no Terraform file and none names it.
fn copy_commit(git: &Git, commit: &Commit, into: &Path) -> Result<(), Diagnostic> {
    let (entries, mut objects) = (git.entries(commit)?, git.objects()?);
    let (files, others): (Vec<_>, Vec<_>) =
        entries.iter().partition(|it| it.kind == EntryKind::File);
    let mut code = String::new();
    for entry in files.iter().filter(|it| is_terraform(it)) {
        let bytes =
            copy_file(git, &mut objects, entry, into).map_err(cannot_copy)?.ok_or_else(|| {
                Diagnostic::new(format!(
                    "this clone lacks a version of `{}`, or it is too large",
                    entry.path.display()
                ))
                .with_help("clone without `--filter`, or run `git fetch --refetch`")
            })?;
        code += &String::from_utf8_lossy(&bytes);
    }
    let top_of =
        |entry: &Entry| entry.path.iter().next().unwrap_or_default().to_string_lossy().into_owned();
    let mut wanted: BTreeSet<String> = files.iter().map(|it| top_of(it)).collect();
    let with_code: BTreeSet<String> =
        files.iter().filter(|it| is_terraform(it)).map(|it| top_of(it)).collect();
    let has_code_at_top = files.iter().any(|it| is_terraform(it) && it.path.iter().count() == 1);
    wanted.retain(|top| has_code_at_top || with_code.contains(top) || code.contains(top));
    for entry in files.iter().filter(|it| !is_terraform(it) && wanted.contains(&top_of(it))) {
        copy_file(git, &mut objects, entry, into).map_err(cannot_copy)?;
    }
    for entry in others {
        let (path, inner) = (into.join(&entry.path), Git { top: git.top.join(&entry.path) });
        // Links come last, and nothing is written through one.
        let Some(parent) = path.parent().filter(|it| it.ancestors().all(|it| !it.is_symlink()))
        else {
            continue;
        };
        std::fs::create_dir_all(parent).map_err(cannot_copy)?;
        match &entry.kind {
            // A submodule that was not fetched is a missing module, and is listed as that.
            EntryKind::Submodule(commit)
                if inner.top.join(".git").exists() && !path.is_symlink() =>
            {
                _ = copy_commit(&inner, commit, &path);
            }
            EntryKind::Link
                if let Some(target) =
                    objects.read(entry, limits::FILE_BYTES.most).map_err(cannot_copy)? =>
            {
                _ = symlink(&*String::from_utf8_lossy(&target), path);
            }
            _ => {}
        }
    }
    Ok(())
}

fn copy_file(
    git: &Git,
    objects: &mut Objects,
    entry: &Entry,
    into: &Path,
) -> io::Result<Option<Vec<u8>>> {
    let bytes = objects.read(entry, limits::FILE_BYTES.most)?;
    let Some(mut bytes) = bytes.filter(|it| !it.starts_with(LARGE_FILE_POINTER)) else {
        return Ok(None);
    };
    // Git may change line ends on checkout, which is no change to the file.
    let (path, checked_out) = (into.join(&entry.path), git.top.join(&entry.path));
    let with_returns = bytes.len() + bytes.iter().filter(|it| **it == b'\n').count();
    if with_returns > bytes.len()
        && checked_out.metadata().is_ok_and(|it| it.len() == with_returns as u64)
        && let Ok(own) = std::fs::read(checked_out)
        && own.iter().filter(|it| **it != b'\r').eq(&bytes)
    {
        bytes = own;
    }
    std::fs::create_dir_all(path.parent().unwrap_or(into))?;
    std::fs::write(path, &bytes)?;
    Ok(Some(bytes))
}
