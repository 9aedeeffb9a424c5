//! The remote modules that `terraform init` installed, and whether each is still the one called for.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{ModuleSource, tidy};
use crate::files::{Package, Request};
use crate::semantics::Requirement;

/// `.terraform/modules/modules.json`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Manifest {
    modules: Vec<InstalledModule>,
    /// Those of another copy of the root, whose keys say nothing of this one's calls.
    #[serde(skip)]
    lent: Vec<InstalledModule>,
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

/// Why the code of a module is not there to load.
#[derive(Clone, Debug, PartialEq)]
pub enum MissingModule {
    NotInstalled,
    /// A local folder has none, as when a git submodule was not fetched.
    NoCode,
    /// Its `source` or `version` is an expression, whose value has not been given.
    Computed,
    OtherSource,
    OtherVersion {
        installed: String,
        wanted: String,
    },
    /// It was looked for, and this is why it cannot be had.
    Unavailable(String),
}

impl Manifest {
    /// Splits each folder into a package, under `root`, and a folder within that.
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

    pub fn lend(&mut self, other: Manifest) {
        self.lent = other.modules;
    }

    /// The copy for the call `key`, or else one that is installed under another name.
    pub fn package(&self, key: &str, request: &Request) -> Result<Package, MissingModule> {
        let own = self.modules.iter().find(|module| module.key == key);
        own.map_or(Err(MissingModule::NotInstalled), |it| it.serve(request)).or_else(|why| {
            let others = self.modules.iter().chain(&self.lent).filter(|it| it.source.is_some());
            let mut others =
                Vec::from_iter(others.filter_map(|it| Some((it, it.serve(request).ok()?))));
            // The same call in the other version has the copy that this one would have.
            others.sort_by_key(|it| it.0.key != key);
            others.into_iter().next().map(|it| it.1).ok_or(why)
        })
    }
}

impl InstalledModule {
    fn serve(&self, request: &Request) -> Result<Package, MissingModule> {
        let installed = self.source.as_deref().map(ModuleSource::parse);
        if installed.is_some_and(|it| !ModuleSource::parse(&request.source).is_spelled_out_as(&it))
        {
            return Err(MissingModule::OtherSource);
        }
        match self.version.as_deref().zip(request.version.as_deref()) {
            Some((installed, wanted)) if Requirement::refuses_module(wanted, installed) => {
                Err(MissingModule::OtherVersion {
                    installed: installed.into(),
                    wanted: wanted.into(),
                })
            }
            _ => Ok(Package { top: self.dir.clone(), inside: self.inside.clone() }),
        }
    }
}
