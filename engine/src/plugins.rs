//! Finds the harmless providers in the user's plugin folder, and lays them out as the binary expects.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use tfchurn_providers::cloud;
use tfchurn_providers::system::{platform, symlink};
use tfchurn_sim::semantics::Release;

use crate::error::EngineError;
use crate::process::Sandbox;

pub(crate) const BUILT_IN: &str = "terraform";
pub(crate) const HARMLESS: [&str; 4] = ["null", "random", "template", "tls"];
/// How deep to search. This is enough for a registry's layout inside a conda prefix.
const MAX_SEARCH_DEPTH: usize = 7;

/// Whether a provider is part of the binary, or is served by this process.
pub(crate) fn needs_no_plugin(name: &str) -> bool {
    name == BUILT_IN || name == cloud::PROVIDER
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plugins {
    found: Vec<PluginFile>,
    /// The host of the binary's default registry. `None` if it reads providers from a flat folder.
    registry: Option<String>,
}

#[derive(Clone, Debug)]
struct PluginFile {
    name: &'static str,
    version: String,
    path: PathBuf,
}

impl Plugins {
    pub fn find(
        folder: Option<&Path>,
        release: &Release,
        sandbox: &Sandbox,
    ) -> Result<Plugins, EngineError> {
        let Some(folder) = folder else { return Ok(Plugins::default()) };
        let unusable = |why: String| EngineError::Plugins { path: folder.into(), why };
        let top = folder.canonicalize().map_err(|error| unusable(error.to_string()))?;
        let walk = walkdir::WalkDir::new(top).max_depth(MAX_SEARCH_DEPTH).follow_links(true);
        let files = walk.sort_by_file_name().into_iter().flatten();
        let found: Vec<PluginFile> =
            files.filter_map(|entry| PluginFile::at(entry.path())).collect();
        if found.is_empty() {
            return Err(unusable(format!("it has none of the providers {}", HARMLESS.join(", "))));
        }
        let is_flat = !release.semantics().dialect.distinguishes_null_from_empty();
        Ok(Plugins { found, registry: if is_flat { None } else { Some(registry(sandbox)?) } })
    }

    pub fn has(&self, name: &str) -> bool {
        needs_no_plugin(name) || self.found.iter().any(|plugin| plugin.name == name)
    }

    /// Whether the null provider may seed its ids from the clock, in whole seconds.
    pub fn repeats_ids(&self) -> bool {
        let is_old =
            |version: &str| version.split('.').map(|it| it.parse().unwrap_or(0)).lt([3, 3]);
        self.found.iter().any(|plugin| plugin.name == "null" && is_old(&plugin.version))
    }

    pub fn require(&self, names: &BTreeSet<String>) -> Result<(), EngineError> {
        match names.iter().find(|name| !self.has(name)) {
            Some(name) => Err(EngineError::Refused(format!(
                "it needs the provider `{name}`, and no plugin folder has that"
            ))),
            None => Ok(()),
        }
    }

    /// Symlinks the providers into `folder`. The binary sees no others, whatever a case asks for.
    pub fn stage(&self, folder: &Path) -> io::Result<()> {
        for PluginFile { name, version, path } in &self.found {
            let place = match &self.registry {
                Some(host) => {
                    folder.join(format!("{host}/hashicorp/{name}/{version}/{}", platform()))
                }
                None => folder.into(),
            };
            fs::create_dir_all(&place)?;
            let link = place.join(format!("terraform-provider-{name}_v{version}"));
            if !link.exists() {
                symlink(path, link)?;
            }
        }
        Ok(())
    }
}

impl PluginFile {
    /// Reads a name such as `terraform-provider-null_v2.1.2_x4`.
    fn at(path: &Path) -> Option<PluginFile> {
        let mut parts = path.file_name()?.to_str()?.strip_prefix("terraform-provider-")?.split('_');
        let name = parts.next().and_then(|name| HARMLESS.into_iter().find(|it| *it == name))?;
        let folder = |up: usize| path.ancestors().nth(up)?.file_name()?.to_str();
        let is_version =
            |text: &&str| text.split('.').map(|it| it.parse::<u32>().is_ok()).eq([true; 3]);
        // A registry's layout ends in VERSION/PLATFORM/FILE.
        let version_folder = folder(2).filter(is_version);
        if version_folder.is_some() && folder(1) != Some(&platform()) {
            return None;
        }
        let version = parts.next().and_then(|it| it.strip_prefix('v')).filter(is_version);
        let version = version.or(version_folder)?.into();
        path.is_file().then(|| PluginFile { name, version, path: path.into() })
    }
}

/// Asks the binary for the host of its default registry, which differs between Terraform and OpenTofu.
fn registry(sandbox: &Sandbox) -> Result<String, EngineError> {
    fs::write(sandbox.path("code/main.tf"), "resource \"null_resource\" \"probe\" {}\n")?;
    let output = sandbox.ask(&["providers", "-no-color"])?;
    let output = output.map_err(|why| sandbox.unusable(format!("`providers` failed: {why}")))?;
    let host = output.split_once("provider[").and_then(|(_, rest)| rest.split_once("/hashicorp/"));
    let host = host.ok_or_else(|| sandbox.unusable("`providers` names no registry"))?;
    Ok(host.0.into())
}
