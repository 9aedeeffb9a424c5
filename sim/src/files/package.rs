//! Remote code, as it is asked for and as a copy of it is found on this machine.

use std::path::{Path, PathBuf};

/// The name of the folder that holds the downloaded packages, each in a folder of its own.
pub const PACKAGES_FOLDER: &str = ".tfchurn-packages";

/// What a module call, a Terragrunt unit or a git submodule asks for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    /// As Terraform or Terragrunt takes it. It may hold a password, so it is never shown.
    pub source: String,
    /// The constraint of a call to a registry.
    pub version: Option<String>,
    /// OpenTofu has another default registry, and other files of settings.
    pub is_tofu: bool,
}

/// A copy of what was requested.
#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    pub top: PathBuf,
    /// The module's folder, from the top. The whole package is kept, as a module may call `../`.
    pub inside: PathBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Unavailable {
    NotFetched,
    /// It was looked for, and this is why it cannot be had.
    Failed(String),
}

impl Request {
    pub fn of(source: &str) -> Request {
        Request { source: source.into(), version: None, is_tofu: false }
    }
}

impl Package {
    pub fn folder(&self) -> PathBuf {
        super::tidy(&self.top.join(&self.inside))
    }

    /// The top of the downloaded package that holds the real path `path`.
    pub fn holding(path: &Path) -> Option<&Path> {
        let tops = path.ancestors();
        tops.filter(|it| it.parent().is_some_and(|it| it.ends_with(PACKAGES_FOLDER))).last()
    }
}
