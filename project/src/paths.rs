//! Paths among a user's files.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{ModuleFile, tidy};

/// Tools keep copies of code in these.
pub const TOOL_FOLDERS: [&str; 5] =
    [".git", ".terraform", ".terragrunt-cache", ".terragrunt-stack", "node_modules"];

/// The top of the git checkout that holds `path`.
pub fn checkout_of(path: &Path) -> Option<PathBuf> {
    real(path).ancestors().find(|it| it.join(".git").exists()).map(Into::into)
}

/// An absolute path, with links resolved if it exists.
pub fn real(path: &Path) -> PathBuf {
    let path = Path::new(".").join(path);
    path.canonicalize().unwrap_or_else(|_| tidy(&std::path::absolute(&path).unwrap_or(path)))
}

/// `path` as seen from the folder `base`, with `/` between names. Both are absolute.
pub fn relative(path: &Path, base: &Path) -> String {
    let rest = pathdiff::diff_paths(path, base).unwrap_or(path.into());
    if rest.as_os_str().is_empty() { ".".into() } else { rest.to_string_lossy().replace('\\', "/") }
}

pub fn is_variable_file(name: &str) -> bool {
    name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
}

pub fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// In order, and without the copies that tools keep.
pub(crate) fn files_in(top: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_own = |it: &walkdir::DirEntry| TOOL_FOLDERS.iter().all(|own| it.file_name() != *own);
    let entries = walkdir::WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(is_own);
    entries.flatten().map(|it| it.into_path()).filter(|it| it.is_file())
}

pub(crate) fn has_code(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|it| ModuleFile::named(&it.file_name().to_string_lossy()).is_some())
}

/// `folder`, and the folders above it in its repository. All paths are real.
pub(crate) fn up_to_top(folder: &Path) -> Vec<PathBuf> {
    let own = real(folder);
    let top = checkout_of(&own).unwrap_or(own.clone());
    own.ancestors().take_while(|it| it.starts_with(&top)).map(Into::into).collect()
}

/// The real path `path`, as someone would name it who names another folder `known`.
pub(crate) fn named_like(path: &Path, known: &Path) -> PathBuf {
    let named = tidy(&known.join(relative(path, &real(known))));
    let named = if named.as_os_str().is_empty() { ".".into() } else { named };
    if real(&named) == path { named } else { path.into() }
}
