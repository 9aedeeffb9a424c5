//! Reads the manifest of the modules that `terraform init` installed, and finds a copy that still
//! matches a call's `source` and `version`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{ModuleSource, tidy};
use crate::files::{Package, PackageRequest};
use crate::semantics::Requirement;

/// `.terraform/modules/modules.json`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Manifest {
    modules: Vec<InstalledModule>,
    /// The modules installed for another revision of the root. They are used as a fallback.
    #[serde(skip)]
    fallbacks: Vec<InstalledModule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InstalledModule {
    key: String,
    dir: PathBuf,
    source: Option<String>,
    version: Option<String>,
    /// The part of `dir` that is within the package.
    #[serde(skip)]
    inside: PathBuf,
}

/// Why a called module could not be loaded.
#[derive(Clone, Debug, PartialEq)]
pub enum MissingModule {
    /// It is remote, and there is no copy of it.
    NotInstalled,
    /// Its local folder has no code, as when a git submodule was not fetched.
    NoCode,
    /// Its `source` or `version` is an expression, whose value has not been given.
    Computed,
    /// The installed copy is from another `source`.
    OtherSource,
    /// The installed copy does not meet the call's `version`.
    OtherVersion {
        /// The version that is installed.
        installed: String,
        /// The call's constraint.
        wanted: String,
    },
    /// It cannot be fetched, for this reason.
    Unavailable(String),
}

impl Manifest {
    /// Splits each module's folder into the package's folder, under `root`, and a path within it.
    pub fn located(mut self, root: &Path, modules_folder: &Path) -> Manifest {
        for module in &mut self.modules {
            let usual = tidy(&modules_folder.join(&module.key));
            if let Ok(inside) = tidy(&module.dir).strip_prefix(&usual) {
                (module.inside, module.dir) = (inside.into(), usual);
            }
            module.dir = tidy(&root.join(&module.dir));
        }
        self
    }

    pub fn add_fallbacks(&mut self, other: Manifest) {
        self.fallbacks = other.modules;
    }

    /// The copy installed for the call `key`, or else a matching copy installed for another call.
    pub fn package(&self, key: &str, request: &PackageRequest) -> Result<Package, MissingModule> {
        let for_call = self.modules.iter().find(|module| module.key == key);
        for_call.map_or(Err(MissingModule::NotInstalled), |it| it.matching(request)).or_else(
            |why| {
                let others =
                    self.modules.iter().chain(&self.fallbacks).filter(|it| it.source.is_some());
                let mut others =
                    Vec::from_iter(others.filter_map(|it| Some((it, it.matching(request).ok()?))));
                // Prefer the copy that the other revision has for the same call, since it is the
                // one that `terraform init` would install here.
                others.sort_by_key(|(module, _)| module.key != key);
                others.into_iter().next().map(|(_, package)| package).ok_or(why)
            },
        )
    }
}

impl InstalledModule {
    /// This copy, if it has the source and the version that `request` asks for.
    fn matching(&self, request: &PackageRequest) -> Result<Package, MissingModule> {
        let installed = self.source.as_deref().map(ModuleSource::parse);
        if installed.is_some_and(|it| !ModuleSource::parse(&request.source).matches_installed(&it))
        {
            return Err(MissingModule::OtherSource);
        }
        match self.version.as_deref().zip(request.version.as_deref()) {
            Some((installed, wanted)) if Requirement::excludes_module(wanted, installed) => {
                Err(MissingModule::OtherVersion {
                    installed: installed.into(),
                    wanted: wanted.into(),
                })
            }
            _ => Ok(Package { top: self.dir.clone(), inside: self.inside.clone() }),
        }
    }
}
