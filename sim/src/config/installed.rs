//! The remote modules that `terraform init` installed, and whether each is still the one called for.

use std::path::PathBuf;

use serde::Deserialize;

use super::ModuleSource;
use crate::semantics::Requirement;

/// `.terraform/modules/modules.json`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct Manifest {
    modules: Vec<InstalledModule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InstalledModule {
    key: String,
    dir: PathBuf,
    source: Option<String>,
    version: Option<String>,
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
}

impl Manifest {
    /// The folder of the call `key`, whose `source` and `version` are given.
    pub fn folder(
        &self,
        key: &str,
        source: &str,
        version: Option<&str>,
    ) -> Result<PathBuf, MissingModule> {
        let found = self.modules.iter().find(|module| module.key == key);
        let found = found.ok_or(MissingModule::NotInstalled)?;
        let installed = found.source.as_deref().map(ModuleSource::parse);
        if installed.is_some_and(|it| !ModuleSource::parse(source).is_spelled_out_as(&it)) {
            return Err(MissingModule::OtherSource);
        }
        match found.version.as_deref().zip(version) {
            Some((installed, wanted)) if refuses(wanted, installed) => {
                Err(MissingModule::OtherVersion {
                    installed: installed.into(),
                    wanted: wanted.into(),
                })
            }
            _ => Ok(found.dir.clone()),
        }
    }
}

/// A prerelease is a version of its own, which only a constraint that names it exactly admits.
fn refuses(wanted: &str, installed: &str) -> bool {
    let exact = wanted.trim_start_matches(['=', ' ', 'v']).trim_end();
    match installed.contains('-') || (exact.starts_with(char::is_numeric) && exact.contains('-')) {
        true => exact != installed.trim_start_matches('v'),
        false => Requirement::refuses(wanted, installed),
    }
}
