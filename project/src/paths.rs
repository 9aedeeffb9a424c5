//! Helpers for paths, and for recognising Terraform's and Terragrunt's files by name.

use std::path::{Path, PathBuf};

use tfchurn_sim::config::{ModuleFile, tidy};
use tfchurn_sim::files::{FileKind, PACKAGES_FOLDER, Vfs};

/// Where a local backend keeps the states of workspaces other than the default.
pub const WORKSPACES_FOLDER: &str = "terraform.tfstate.d";

/// Folders in which tools keep copies of code.
const TOOL_FOLDERS: [&str; 6] = [
    PACKAGES_FOLDER,
    ".git",
    ".terraform",
    ".terragrunt-cache",
    ".terragrunt-stack",
    "node_modules",
];

pub fn is_in_tool_folder(path: &Path) -> bool {
    path.iter().any(|name| TOOL_FOLDERS.iter().any(|it| name == *it))
}

/// `path` relative to the folder `base`, with `/` as the separator. Both arguments must be
/// absolute.
pub fn relative(path: &Path, base: &Path) -> String {
    let rest = pathdiff::diff_paths(path, base).unwrap_or(path.into());
    if rest.as_os_str().is_empty() { ".".into() } else { rest.to_string_lossy().replace('\\', "/") }
}

/// Joins and normalises the two paths. Returns `.` instead of an empty path.
pub fn joined(folder: &Path, subpath: &Path) -> PathBuf {
    Some(tidy(&folder.join(subpath))).filter(|it| !it.as_os_str().is_empty()).unwrap_or(".".into())
}

pub fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub fn is_variable_file(name: &str) -> bool {
    name.ends_with(".tfvars") || name.ends_with(".tfvars.json")
}

pub fn is_test_file(name: &str) -> bool {
    name.ends_with(".tftest.hcl") || name.ends_with(".tofutest.hcl")
}

/// Whether Terraform loads a variables file of this name automatically.
pub(crate) fn is_automatic(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Whether Terraform or Terragrunt may take code or values from a file of this name.
pub fn is_terraform_file(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    let is_terragrunt = native.starts_with("terragrunt.") && native.ends_with(".hcl");
    ModuleFile::named(name).is_some() || is_variable_file(name) || is_terragrunt
}

/// Whether `folder` directly contains a module file, such as `main.tf`.
pub(crate) fn has_code(vfs: &Vfs, folder: &Path) -> bool {
    let is_code = |(name, kind): &(String, FileKind)| {
        *kind != FileKind::Folder && ModuleFile::named(name).is_some()
    };
    vfs.list(folder).is_ok_and(|it| it.iter().any(is_code))
}

/// The real paths of `folder` and of its parents, up to the top of its repository.
pub(crate) fn ancestors_in_repository(vfs: &Vfs, folder: &Path) -> Vec<PathBuf> {
    let real = vfs.real(folder);
    let top = vfs.checkout_of(&real).unwrap_or(real.clone());
    real.ancestors().take_while(|it| it.starts_with(&top)).map(Into::into).collect()
}

/// Rewrites the real path `path` so that it starts like `known`, a folder as the user typed it. If
/// `known` is `envs/prod`, then `/repo/envs/dev` becomes `envs/dev`. Returns `path` unchanged if
/// symlinks would make the rewritten path lead to another file.
pub fn named_like(vfs: &Vfs, path: &Path, known: &Path) -> PathBuf {
    let named = joined(known, relative(path, &vfs.real(known)).as_ref());
    if vfs.real(&named) == path { named } else { path.into() }
}
