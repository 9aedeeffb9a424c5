//! The remote modules that `terraform init` installed, and whether each is still the one called for.

use std::path::PathBuf;

use serde::Deserialize;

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
        if found.source.as_deref().is_some_and(|installed| !is_same_source(installed, source)) {
            return Err(MissingModule::OtherSource);
        }
        match found.version.as_deref().zip(version) {
            Some((installed, wanted)) if Requirement::refuses(wanted, installed) => {
                Err(MissingModule::OtherVersion {
                    installed: installed.into(),
                    wanted: wanted.into(),
                })
            }
            _ => Ok(found.dir.clone()),
        }
    }
}

/// The manifest spells a source out in full: with its registry's host, its protocol and `.git`.
fn is_same_source(installed: &str, written: &str) -> bool {
    let words = |source: &str| -> Vec<String> {
        let all = source.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
        all.filter(|it| !matches!(&**it, "" | "git" | "ssh" | "http" | "https")).collect()
    };
    let (own, wanted) = (words(installed), words(written));
    // The name of a bucket moves from the host to the path.
    let is_bucket = installed.starts_with("s3::");
    own.ends_with(&wanted) || (is_bucket && wanted.iter().all(|word| own.contains(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_matches_its_full_spelling_and_no_other_revision() {
        for (installed, written, is_same) in [
            ("example.com/acme/net/aws", "acme/net/aws", true),
            ("example.com/acme/net/aws//modules/a", "acme/net/aws", false),
            ("git::https://example.com/a/b.git//c?ref=v1", "example.com/a/b//c?ref=v1", true),
            ("git::ssh://git@example.com/a/b.git", "git@example.com:a/b.git", true),
            ("git::https://example.com/a/b.git?ref=v1.2", "example.com/a/b?ref=v2.1", false),
            ("s3::https://s3.example.com/own/a.zip", "own.s3.example.com/a.zip", true),
        ] {
            assert_eq!(is_same_source(installed, written), is_same, "{installed}");
        }
    }
}
