//! Where the code that `terraform.source` names is on this disk. Nothing is downloaded.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use sha1::{Digest, Sha1};
use tfchurn_sim::config::tidy;
use tfchurn_sim::{format, limits};
use walkdir::WalkDir;

use crate::paths::{has_code, real};

pub const CACHE_FOLDER: &str = ".terragrunt-cache";
const VERSION_FILE: &str = ".terragrunt-source-version";

#[derive(Clone, Copy, PartialEq)]
pub enum Code {
    /// In the repository, as the source says.
    Local,
    /// Terragrunt's copy of a remote source.
    Downloaded,
    /// In the repository as it is now, though the source names some other version.
    OtherVersion,
}

pub(super) fn is_local(source: &str) -> bool {
    let first = source.split('/').next().unwrap_or_default();
    matches!(first, "" | "." | "..") || !first.contains(['.', ':', '@'])
}

/// The real path of the code, for a unit in `folder`.
pub(super) fn find(source: &str, folder: &Path) -> Option<(PathBuf, Code)> {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let on_disk = |path: &str| {
        Some(real(&tidy(&folder.join(path)))).filter(|it| is_local(path) && has_code(it))
    };
    if is_local(address) {
        return Some((on_disk(address)?, Code::Local));
    }
    let in_repository = || Some((on_disk(address.strip_prefix("git::")?)?, Code::OtherVersion));
    downloaded(address, query, folder).map(|it| (it, Code::Downloaded)).or_else(in_repository)
}

/// Terragrunt notes which version it has as a hash of the query, such as `ref=v1.2`.
fn downloaded(address: &str, query: &str, folder: &Path) -> Option<PathBuf> {
    let path = address.split_once("://").map_or(address, |it| it.1.trim_start_matches('/'));
    let inside = path.split_once("//").map_or("", |it| it.1);
    let mut settings: Vec<String> =
        query.split('&').map(|it| it.replace('/', "%2F").replace('+', "%2B")).collect();
    settings.sort();
    let version = BASE64_URL_SAFE_NO_PAD.encode(Sha1::digest(settings.join("&")));
    let is_current = |copy: &PathBuf| {
        format::read_text(&copy.join(VERSION_FILE), limits::FILE_BYTES)
            .is_ok_and(|it| it == version)
    };
    let copies =
        WalkDir::new(folder.join(CACHE_FOLDER)).min_depth(2).max_depth(2).into_iter().flatten();
    let copies = copies
        .map(|it| it.into_path())
        .filter(is_current)
        .map(|it| real(&it.join(inside)))
        .filter(|it| has_code(it));
    copies.max_by_key(|it| it.metadata().and_then(|it| it.modified()).ok())
}
