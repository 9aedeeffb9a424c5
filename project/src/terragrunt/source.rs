//! Finds the code that a unit's `terraform.source` names, in the repository or in Terragrunt's cache.
//! Nothing is downloaded.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha1::{Digest, Sha1};
use tfchurn_sim::config::{ModuleSource, SourceKind};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{FileKind, Vfs};

use crate::paths::has_code;

const CACHE_FOLDER: &str = ".terragrunt-cache";
const VERSION_FILE: &str = ".terragrunt-source-version";

/// Where a unit's code was found.
#[derive(Clone)]
pub enum UnitCode {
    /// At the local path that the source names.
    Local,
    /// In Terragrunt's or tfchurn's copy of a remote source.
    Downloaded,
    /// The source names a version that is not available, so other code is used instead: the working
    /// tree, or another branch of a conditional source.
    OtherVersion,
    Missing(Diagnostic),
}

/// Unlike Terraform, Terragrunt treats a path without `./` as local.
pub(super) fn is_local(source: &str) -> bool {
    matches!(ModuleSource::parse(source).kind, SourceKind::Relative | SourceKind::Absolute)
        || !source.split('/').next().unwrap_or_default().contains(['.', ':', '@'])
}

/// The real path of the code, for a unit in `folder`.
pub(super) fn find(vfs: &Vfs, source: &str, folder: &Path) -> Option<(PathBuf, UnitCode)> {
    let parsed = ModuleSource::parse(source);

    if is_local(source) {
        return Some((on_disk(vfs, parsed.package, parsed.subfolder, folder)?, UnitCode::Local));
    }
    downloaded(vfs, &parsed, folder).map(|it| (it, UnitCode::Downloaded))
}

/// The folder that a `git::` source names in a repository on this disk, ignoring its `ref`.
pub(super) fn in_working_tree(vfs: &Vfs, source: &str, folder: &Path) -> Option<PathBuf> {
    let parsed = ModuleSource::parse(source);
    on_disk(vfs, parsed.package.strip_prefix("git::")?, parsed.subfolder, folder)
}

fn on_disk(vfs: &Vfs, package: &str, subfolder: &str, folder: &Path) -> Option<PathBuf> {
    let path = folder.join(package.trim_start_matches("file://")).join(subfolder);
    Some(vfs.real(&path)).filter(|it| is_local(package) && has_code(vfs, it))
}

fn hash(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(text))
}

/// Each copy of a package in the cache of the unit in `folder`.
fn copies(vfs: &Vfs, folder: &Path) -> Vec<PathBuf> {
    let inside = |it: PathBuf| {
        let entries = vfs.list(&it).unwrap_or_default().into_iter();
        entries.filter(|it| it.1 == FileKind::Folder).map(move |(name, _)| it.join(name))
    };
    inside(folder.join(CACHE_FOLDER)).flat_map(inside).collect()
}

/// Finds the copy of `source` in Terragrunt's cache. Terragrunt names each copy's folder after a
/// hash of the address. In that folder, `VERSION_FILE` holds a hash of the address's query, such as
/// `ref=v1.2`.
fn downloaded(vfs: &Vfs, source: &ModuleSource, folder: &Path) -> Option<PathBuf> {
    let mut settings: Vec<String> =
        source.query.split('&').map(|it| it.replace('/', "%2F").replace('+', "%2B")).collect();
    settings.sort();
    let (version, name) = (hash(&settings.join("&")), source.full_address().map(|it| hash(&it)));
    let is_current = |copy: &PathBuf| {
        name.as_ref().is_none_or(|it| copy.ends_with(it))
            && vfs.read_text(&copy.join(VERSION_FILE)).is_ok_and(|it| it == version)
    };
    let current = copies(vfs, folder)
        .into_iter()
        .filter(is_current)
        .map(|it| vfs.real(&it.join(source.subfolder)));
    // If the full address is not known, the folder's name cannot be checked. A copy is then used
    // only if it is the only candidate.
    let current: Vec<PathBuf> = current.filter(|it| has_code(vfs, it)).collect();
    current.first().filter(|_| name.is_some() || current.len() == 1).cloned()
}

/// The folder in Terragrunt's cache in which `terragrunt init` ran Terraform, if there is one.
pub(super) fn working_folder(
    vfs: &Vfs,
    source: &str,
    folder: &Path,
    data_folder: &Path,
) -> Option<PathBuf> {
    let inside = ModuleSource::parse(source).subfolder;
    copies(vfs, folder)
        .into_iter()
        .map(|it| it.join(inside))
        .find(|it| vfs.is_folder(&it.join(data_folder)))
}
