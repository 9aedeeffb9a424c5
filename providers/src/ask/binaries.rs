//! Finds the binary of the version in use, and refuses one that the lock file does not vouch for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tfchurn_sim::provider::Dependency;

use super::checksum;
use super::store::Store;
use crate::client::Installed;

/// A provider from its registry.
pub struct Download {
    pub installed: Installed,
    /// That of its archive, as `zh:` and a digest.
    pub checksum: String,
}

type Downloader = dyn Fn(&Dependency) -> Result<Option<Download>, String> + Send + Sync;

/// Where binaries come from, in the order in which they are tried.
pub struct Sources {
    /// The one that the user names.
    pub plugin_dir: Option<PathBuf>,
    /// Whether a path leads through something that a commit brought. No such file is ever run.
    pub is_committed: Box<dyn Fn(&Path) -> bool + Send + Sync>,
    pub plugin_caches: Vec<PathBuf>,
    /// It gives `None` if it has no copy and may not fetch one.
    pub download: Box<Downloader>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Binary {
    pub installed: Installed,
    pub fingerprint: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("no binary of {0} is here; give `--fetch` or `--plugin-dir`, or run `terraform init`")]
    Missing(String),
    #[error("`{}` matches no checksum in the lock file", .0.display())]
    Checksum(PathBuf),
    #[error("`{}` is committed, and a change may not bring its own program", .0.display())]
    Committed(PathBuf),
    #[error("its binary cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it cannot be fetched: {0}")]
    Unfetchable(String),
}

impl Binary {
    pub fn name(&self) -> String {
        format!("{} {}", self.installed.source, self.installed.version)
    }
}

impl Sources {
    /// If none will do, it gives what is wrong with the first that was found.
    pub(super) fn find(&self, provider: &Dependency, store: &Store) -> Result<Binary, Unusable> {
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
            .map_or("a version that the code admits".into(), |it| format!("version {it}"));
        self.downloaded(provider, store)?.ok_or(refusal.unwrap_or(Unusable::Missing(version)))
    }

    /// The one from its registry, if the cache has that or may fetch it.
    pub fn fetched(
        &self,
        provider: &Dependency,
        cache: Option<PathBuf>,
    ) -> Result<Option<Installed>, Unusable> {
        Ok(self.downloaded(provider, &Store::at(cache))?.map(|it| it.installed))
    }

    fn downloaded(&self, provider: &Dependency, store: &Store) -> Result<Option<Binary>, Unusable> {
        let download = (self.download)(provider).map_err(Unusable::Unfetchable)?;
        download.map(|it| verified(it.installed, provider, Some(&it.checksum), store)).transpose()
    }
}

/// `archive` is the checksum of what it was unpacked from, if we did that ourselves.
fn verified(
    installed: Installed,
    provider: &Dependency,
    archive: Option<&str>,
    store: &Store,
) -> Result<Binary, Unusable> {
    let (folder, accepted) =
        (installed.binary.parent().unwrap_or(&installed.binary), &provider.checksums);
    let fingerprint = checksum::fingerprint(folder)?;
    let is_accepted = accepted.is_empty()
        || archive.is_some_and(|it| accepted.contains(it))
        || accepted.contains(&*checksum::of_package(folder, &fingerprint, store)?);
    if is_accepted {
        Ok(Binary { installed, fingerprint })
    } else {
        Err(Unusable::Checksum(installed.binary))
    }
}
