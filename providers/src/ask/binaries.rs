//! Finds the binary for the provider version in use, and verifies it against the lock file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tfchurn_sim::provider::ProviderDependency;

use super::checksum;
use super::store::DiskCache;
use crate::client::Installed;

/// A provider that was downloaded from its registry.
pub struct DownloadedProvider {
    pub installed: Installed,
    /// The checksum of the downloaded archive, as `zh:` and a digest.
    pub checksum: String,
}

type DownloadFn =
    dyn Fn(&ProviderDependency) -> Result<Option<DownloadedProvider>, String> + Send + Sync;

/// Where binaries come from, in the order in which they are tried.
pub struct BinarySources {
    /// The folder given with `--plugin-dir`.
    pub plugin_dir: Option<PathBuf>,
    /// Whether a path leads through a committed file or link. A committed binary is never run.
    pub is_committed: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    pub plugin_caches: Vec<PathBuf>,
    /// Returns `None` if the provider is not cached and may not be fetched.
    pub download: Box<DownloadFn>,
}

/// A provider binary that the lock file accepts.
#[derive(Clone, Deserialize, Serialize)]
pub struct ProviderBinary {
    pub installed: Installed,
    /// Identifies the binary's files in cache keys.
    pub fingerprint: String,
}

/// Why a provider's binary cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("no binary of {0} is here; give `--fetch` or `--plugin-dir`, or run `terraform init`")]
    Missing(String),
    #[error("`{}` matches no checksum in the lock file", .0.display())]
    Checksum(PathBuf),
    #[error("`{}` is committed to the repository, and committed binaries are never run", .0.display())]
    Committed(PathBuf),
    #[error("its binary cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it cannot be fetched: {0}")]
    Unfetchable(String),
}

impl ProviderBinary {
    pub fn name(&self) -> String {
        format!("{} {}", self.installed.source, self.installed.version)
    }
}

impl BinarySources {
    /// Finds a usable binary. If there is none, the error is about the first candidate that was found.
    pub(super) fn find(
        &self,
        provider: &ProviderDependency,
        store: &DiskCache,
    ) -> Result<ProviderBinary, Unusable> {
        let named = self.plugin_dir.iter().map(|it| (it, false));
        let folders = named
            .chain(provider.installed_in.iter().map(|it| (it, true)))
            .chain(self.plugin_caches.iter().map(|it| (it, false)));
        let mut refusal = None;
        for (folder, is_in_checkout) in folders {
            let is_wanted = |it: &Installed| {
                it.source == provider.source && provider.versions.admits(it.version)
            };
            let Some(installed) = Installed::under(folder).into_iter().rfind(is_wanted) else {
                continue;
            };
            let found = match is_in_checkout && (self.is_committed)(&installed.binary) {
                true => Err(Unusable::Committed(installed.binary)),
                false => verified(installed, provider, None, store),
            };
            match found {
                Ok(binary) => return Ok(binary),
                Err(why) => refusal = refusal.or(Some(why)),
            }
        }
        let version = provider
            .versions
            .only()
            .map_or("a version that the code allows".into(), |it| format!("version {it}"));
        self.downloaded(provider, store)?.ok_or(refusal.unwrap_or(Unusable::Missing(version)))
    }

    /// The provider from its registry, if it is cached or may be fetched.
    pub fn fetched(
        &self,
        provider: &ProviderDependency,
        cache: Option<PathBuf>,
    ) -> Result<Option<Installed>, Unusable> {
        Ok(self.downloaded(provider, &DiskCache::at(cache))?.map(|it| it.installed))
    }

    fn downloaded(
        &self,
        provider: &ProviderDependency,
        store: &DiskCache,
    ) -> Result<Option<ProviderBinary>, Unusable> {
        let download = (self.download)(provider).map_err(Unusable::Unfetchable)?;
        download.map(|it| verified(it.installed, provider, Some(&it.checksum), store)).transpose()
    }
}

/// Checks a provider against the lock file's checksums. `archive` is the checksum of the archive
/// that it was unpacked from, if we downloaded it.
fn verified(
    installed: Installed,
    provider: &ProviderDependency,
    archive: Option<&str>,
    store: &DiskCache,
) -> Result<ProviderBinary, Unusable> {
    let (folder, accepted) =
        (installed.binary.parent().unwrap_or(&installed.binary), &provider.checksums);
    let fingerprint = checksum::fingerprint(folder)?;
    let is_accepted = accepted.is_empty()
        || archive.is_some_and(|it| accepted.contains(it))
        || accepted.contains(&*checksum::of_package(folder, &fingerprint, store)?);
    if is_accepted {
        Ok(ProviderBinary { installed, fingerprint })
    } else {
        Err(Unusable::Checksum(installed.binary))
    }
}
