//! [`Downloader`]: the crate's entry point. It serves requests from the cache, and is the only place
//! that decides whether the network is used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use tfchurn_project::remote::Fetcher;
use tfchurn_sim::files::{Package, PackageRequest, Unavailable};

use tfchurn_sim::provider::ProviderDependency;

use crate::address::{OPENTOFU_REGISTRY, PackageAddress, RegistryContext, TERRAFORM_REGISTRY};
use crate::cache::PackageCache;
use crate::error::{FetchError, Result};
use crate::getter::{Getter, Registries, expand};
use crate::limits;
use crate::provider::{ProviderAddress, ProviderPackage};
use crate::settings::ProcessVariables;

/// Downloads mostly wait for servers, so this may exceed the number of cores.
const MAX_PARALLEL_DOWNLOADS: usize = 8;

/// Finds remote code and providers in the cache, and downloads them if that is allowed.
pub struct Downloader {
    cache: PackageCache,
    variables: ProcessVariables,
    /// `None` if the network may not be used. Otherwise, a flag that interrupts the downloads when set.
    stop: Option<Arc<AtomicBool>>,
    registries: Registries,
    states: Mutex<BTreeMap<PackageAddress, AddressState>>,
}

/// What this run knows about an address. It is kept in memory so that the base and the head of a
/// change get the same copy, even if another process refreshes the cache in between.
#[derive(Clone)]
struct AddressState {
    copy: Option<Package>,
    /// The result of this run's download, if it has tried one.
    attempt: Option<Result<()>>,
}

impl std::fmt::Debug for Downloader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Downloader").field("cache", &self.cache).finish_non_exhaustive()
    }
}

impl Downloader {
    /// A downloader that only reads the cache. Returns `None` if `variables` name no cache folder.
    pub fn offline(variables: ProcessVariables) -> Option<Downloader> {
        let (cache, (stop, registries, states)) =
            (PackageCache::at(&variables.cache_folder()?), Default::default());
        Some(Downloader { cache, variables, stop, registries, states })
    }

    /// Allows downloads until `stop` is set.
    #[must_use]
    pub fn online(self, stop: Arc<AtomicBool>) -> Downloader {
        Downloader { stop: Some(stop), ..self }
    }

    /// A notice for each source that could not be refreshed, and whose cached copy was used.
    pub fn notices(&self) -> Vec<String> {
        let notice = |(address, state): (&PackageAddress, &AddressState)| {
            let why = state.attempt.as_ref()?.as_ref().err().filter(|_| state.copy.is_some())?;
            Some(format!(
                "`{}` could not be refreshed, so the copy in the cache is used: {why}",
                address.name()
            ))
        };
        self.states().iter().filter_map(notice).collect()
    }

    /// The newest version of `provider` that the code admits, for a `platform` such as `linux_amd64`.
    /// `None` if the cache has none and the network may not be used.
    pub fn provider(
        &self,
        provider: &ProviderDependency,
        platform: &str,
    ) -> std::result::Result<Option<ProviderPackage>, String> {
        let address = ProviderAddress::of(provider, platform).map_err(|it| it.to_string())?;
        let cached = address.cached(&self.cache);
        match &self.stop {
            Some(stop) if cached.is_none() || provider.versions.only().is_none() => address
                .fetch(&self.getter(stop))
                .or_else(|why| cached.ok_or(why.to_string()))
                .map(Some),
            _ => Ok(cached),
        }
    }

    fn getter<'a>(&'a self, stop: &'a AtomicBool) -> Getter<'a> {
        Getter {
            cache: &self.cache,
            variables: &self.variables,
            registries: &self.registries,
            stop,
        }
    }

    fn states(&self) -> MutexGuard<'_, BTreeMap<PackageAddress, AddressState>> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state_of(&self, address: &PackageAddress) -> AddressState {
        let first = || AddressState { copy: self.cache.find(address), attempt: None };
        self.states().entry(address.clone()).or_insert_with(first).clone()
    }

    fn parse(&self, request: &PackageRequest) -> Result<(PackageAddress, PathBuf)> {
        let terragrunt_registry = self
            .variables
            .get("TG_TF_DEFAULT_REGISTRY_HOST")
            .filter(|_| request.source.starts_with("tfr:"));
        let default_registry = terragrunt_registry.unwrap_or(if request.is_tofu {
            OPENTOFU_REGISTRY
        } else {
            TERRAFORM_REGISTRY
        });
        let context = RegistryContext {
            default_registry,
            constraint: request.version.as_deref(),
            is_tofu: request.is_tofu,
        };
        PackageAddress::parse(&request.source, Some(context))
    }

    /// Tries to download `address`. `count` is how many sources this run has tried, including this one,
    /// and is checked against the limit. Returns whether the result of `find` may have changed.
    fn attempt(&self, address: &PackageAddress, count: usize, stop: &AtomicBool) -> bool {
        let getter = self.getter(stop);
        let outcome = limits::RUN_SOURCES
            .check(count)
            .map_err(FetchError::from)
            .and_then(|()| getter.get(address));
        let (before, copy) = (self.state_of(address).copy, self.cache.find(address));
        let has_changed = copy.is_none() || copy != before;
        self.states().insert(address.clone(), AddressState { copy, attempt: Some(outcome) });
        has_changed
    }
}

impl Fetcher for Downloader {
    fn find(&self, request: &PackageRequest) -> std::result::Result<Package, Unavailable> {
        let (address, inside) = self.parse(request).map_err(|why| match self.may_fetch() {
            true => Unavailable::Failed(format!("it is not fetched: {why}")),
            false => Unavailable::NotFetched,
        })?;
        let failed = |why: FetchError| {
            Unavailable::Failed(format!("`{}` cannot be fetched: {why}", address.name()))
        };
        match self.state_of(&address) {
            AddressState { copy: Some(copy), .. } => Ok(Package {
                inside: expand(&copy.top, &copy.inside.join(inside)).map_err(failed)?,
                top: copy.top,
            }),
            AddressState { attempt: Some(Err(why)), .. } => Err(failed(why)),
            _ => Err(Unavailable::NotFetched),
        }
    }

    fn may_fetch(&self) -> bool {
        self.stop.is_some()
    }

    fn fetch(&self, requests: &BTreeSet<PackageRequest>) -> bool {
        let Some(stop) = &self.stop else { return false };
        let needs_fetch = |address: &PackageAddress| {
            let AddressState { copy, attempt } = self.state_of(address);
            attempt.is_none()
                && (copy.is_none()
                    || !address.is_exact()
                    || self.cache.entry(address).is_some_and(|it| it.is_branch))
        };
        let pending = BTreeSet::from_iter(
            requests.iter().filter_map(|it| Some(self.parse(it).ok()?.0)).filter(needs_fetch),
        );
        let earlier_attempts = self.states().values().filter(|it| it.attempt.is_some()).count();
        let numbered = Vec::from_iter(pending.iter().zip(earlier_attempts + 1..));
        let attempts = || {
            numbered
                .par_iter()
                .with_max_len(1)
                .filter(|(it, count)| self.attempt(it, *count, stop))
                .count()
        };
        let pool = || {
            rayon::ThreadPoolBuilder::new()
                .num_threads(pending.len().min(MAX_PARALLEL_DOWNLOADS))
                .build()
        };
        !pending.is_empty() && pool().map_or_else(|_| attempts(), |it| it.install(attempts)) > 0
    }
}
