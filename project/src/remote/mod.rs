//! Code from outside the repository: remote modules, the code that a Terragrunt unit's `source`
//! names, and git submodules.
//!
//! Loading a root never downloads anything. It looks for a local copy of each remote module, and
//! records which modules it asked for. The caller then downloads the missing ones and loads the
//! root again, so the available code never changes during a load.

mod clones;
pub mod submodules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clones::Clones;
use tfchurn_sim::files::{FileKind, Files, Package, PackageRequest, Unavailable};

use crate::files::{Checkout, Packages};

/// A cache of downloads, which can download more if the network is allowed.
pub trait Fetcher: std::fmt::Debug + Send + Sync {
    /// Looks for a copy in the cache, without using the network.
    fn find(&self, request: &PackageRequest) -> Result<Package, Unavailable>;

    /// Whether the user has allowed the network.
    fn may_fetch(&self) -> bool;

    /// Downloads or refreshes each of `requests` that has not been tried yet. Returns whether
    /// [`Fetcher::find`] has a different result for any of them.
    fn fetch(&self, requests: &BTreeSet<PackageRequest>) -> bool;
}

/// Where to look for remote code that `terraform init` has not installed.
#[derive(Clone, Debug, Default)]
pub struct Remote {
    /// A folder of git clones, each named after its repository.
    pub checkouts: Option<PathBuf>,
    pub fetcher: Option<Arc<dyn Fetcher>>,
}

/// Finds one project's remote code in a [`Remote`]: first among the clones, then in the download cache.
#[derive(Debug, Default)]
pub(crate) struct RemoteResolver {
    pub remote: Remote,
    clones: Clones,
}

impl RemoteResolver {
    pub fn new(remote: &Remote) -> RemoteResolver {
        RemoteResolver { remote: remote.clone(), clones: Clones::default() }
    }

    fn find_in_clones(
        &self,
        request: &PackageRequest,
        checkout: &Checkout,
    ) -> Result<Package, Unavailable> {
        let folder: &Path = self.remote.checkouts.as_deref().ok_or(Unavailable::NotFetched)?;
        self.clones.find(folder, request, checkout)
    }

    pub fn fetch(&self, mut requests: BTreeSet<PackageRequest>, checkout: &Checkout) -> bool {
        requests.retain(|it| self.find_in_clones(it, checkout).is_err());
        self.remote.fetcher.as_ref().is_some_and(|it| it.fetch(&requests))
    }
}

impl Packages for RemoteResolver {
    fn find(&self, request: &PackageRequest, checkout: &Checkout) -> Result<Package, Unavailable> {
        let package = self.find_in_clones(request, checkout).or_else(|why| {
            match self.remote.fetcher.as_ref().map(|it| it.find(request)) {
                None | Some(Err(Unavailable::NotFetched)) => Err(why),
                Some(answer) => answer,
            }
        })?;
        match checkout.kind(&package.folder()) {
            Some(FileKind::Folder | FileKind::Link)
                if package.folder().starts_with(&package.top) =>
            {
                Ok(package)
            }
            _ => Err(Unavailable::Failed(format!(
                "the version that it asks for has no folder `{}`",
                package.inside.display()
            ))),
        }
    }
}
