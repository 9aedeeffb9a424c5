//! Requests for remote code, and the local copies that satisfy them.

use std::path::{Path, PathBuf};

/// The name of the folder that holds the downloaded packages, each in a folder of its own.
pub const PACKAGES_FOLDER: &str = ".tfchurn-packages";

/// The remote code that a module call, a Terragrunt unit or a git submodule asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PackageRequest {
    /// The source address, in Terraform's or Terragrunt's syntax. It may hold a password, so it is
    /// never shown.
    pub source: String,
    /// The version constraint, for a module from a registry.
    pub version: Option<String>,
    /// Whether OpenTofu asks, which has a different default registry and different settings files.
    pub is_tofu: bool,
}

/// A local copy of the requested code.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    /// The top folder of the package.
    pub top: PathBuf,
    /// The module's folder, from the top. The whole package is kept, as a module may call `../`.
    pub inside: PathBuf,
}

/// Why there is no local copy of a package.
#[derive(Clone, Debug, PartialEq)]
pub enum Unavailable {
    /// It has not been downloaded.
    NotFetched,
    /// It cannot be fetched, for this reason.
    Failed(String),
}

impl PackageRequest {
    /// A request from Terraform for `source`, with no version constraint.
    pub fn of(source: &str) -> PackageRequest {
        PackageRequest { source: source.into(), version: None, is_tofu: false }
    }
}

impl Package {
    /// The full path of the module's folder.
    pub fn folder(&self) -> PathBuf {
        super::tidy(&self.top.join(&self.inside))
    }

    /// The top of the downloaded package that contains the real path `path`.
    pub fn top_containing(path: &Path) -> Option<&Path> {
        let tops = path.ancestors();
        tops.filter(|it| it.parent().is_some_and(|it| it.ends_with(PACKAGES_FOLDER))).last()
    }
}
