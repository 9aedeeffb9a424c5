//! The code that is in no folder of the repository: remote modules, the sources of units, and
//! submodules. Loading a root only looks for a copy and records the request. Whoever has loaded it
//! then fetches what is worth having, and loads it again, so no answer changes halfway through.

mod clones;
pub mod submodules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clones::Clones;
use tfchurn_sim::files::{Files, Kind, Package, Request, Unavailable};

use crate::files::{Checkout, Packages};

/// A cache of downloads, and perhaps the way to add to it.
pub trait Fetcher: std::fmt::Debug + Send + Sync {
    /// Opens no connection.
    fn find(&self, request: &Request) -> Result<Package, Unavailable>;

    /// Whether the user has allowed the network.
    fn may_fetch(&self) -> bool;

    /// Downloads or refreshes each of `requests` that it has not tried yet. Tells whether
    /// [`Fetcher::find`] now has another answer for any.
    fn fetch(&self, requests: &BTreeSet<Request>) -> bool;
}

/// Where to look for remote code that `terraform init` has not installed.
#[derive(Clone, Debug, Default)]
pub struct Remote {
    /// A folder of git clones, each under its own name.
    pub checkouts: Option<PathBuf>,
    pub fetcher: Option<Arc<dyn Fetcher>>,
}

/// What one project has found in a [`Remote`].
#[derive(Debug, Default)]
pub(crate) struct Library {
    pub remote: Remote,
    clones: Clones,
}

impl Library {
    pub fn new(remote: &Remote) -> Library {
        Library { remote: remote.clone(), clones: Clones::default() }
    }

    fn cloned(&self, request: &Request, checkout: &Checkout) -> Result<Package, Unavailable> {
        let folder: &Path = self.remote.checkouts.as_deref().ok_or(Unavailable::NotFetched)?;
        self.clones.find(folder, request, checkout)
    }

    pub fn fetch(&self, mut requests: BTreeSet<Request>, checkout: &Checkout) -> bool {
        requests.retain(|it| self.cloned(it, checkout).is_err());
        self.remote.fetcher.as_ref().is_some_and(|it| it.fetch(&requests))
    }
}

impl Packages for Library {
    fn find(&self, request: &Request, checkout: &Checkout) -> Result<Package, Unavailable> {
        let package = self.cloned(request, checkout).or_else(|why| {
            match self.remote.fetcher.as_ref().map(|it| it.find(request)) {
                None | Some(Err(Unavailable::NotFetched)) => Err(why),
                Some(answer) => answer,
            }
        })?;
        match checkout.kind(&package.folder()) {
            Some(Kind::Folder | Kind::Link) if package.folder().starts_with(&package.top) => {
                Ok(package)
            }
            _ => Err(Unavailable::Failed(format!(
                "the version that it asks for has no folder `{}`",
                package.inside.display()
            ))),
        }
    }
}
