//! The cache as a project sees it, and the one place that decides whether the network is used.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use tfchurn_project::remote::Fetcher;
use tfchurn_sim::files::{Package, Request, Unavailable};

use tfchurn_sim::provider::Dependency;

use crate::address::{Address, Context, OPENTOFU_REGISTRY, TERRAFORM_REGISTRY};
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::getter::{Getter, Registries, expand};
use crate::limits;
use crate::provider::{ProviderAddress, ProviderPackage};
use crate::settings::Variables;

/// Downloads wait for servers, so there may be more at once than there are cores.
const AT_ONCE: usize = 8;

pub struct Downloader {
    cache: Cache,
    variables: Variables,
    /// `None` unless the network may be used. Once it is set, downloads stop.
    stop: Option<Arc<AtomicBool>>,
    registries: Registries,
    known: Mutex<BTreeMap<Address, Known>>,
}

/// What this run knows of an address. Another run may refresh the cache meanwhile, and the two
/// sides of a change must still get one answer.
#[derive(Clone)]
struct Known {
    copy: Option<Package>,
    attempt: Option<Result<()>>,
}

impl std::fmt::Debug for Downloader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Downloader").field("cache", &self.cache).finish_non_exhaustive()
    }
}

impl Downloader {
    /// One that only reads the cache. `None` if `variables` name no folder for that.
    pub fn offline(variables: Variables) -> Option<Downloader> {
        let (cache, (stop, registries, known)) =
            (Cache::at(&variables.cache_folder()?), Default::default());
        Some(Downloader { cache, variables, stop, registries, known })
    }

    /// The same, allowed to download until `stop` is set.
    #[must_use]
    pub fn online(self, stop: Arc<AtomicBool>) -> Downloader {
        Downloader { stop: Some(stop), ..self }
    }

    /// One for each source that could not be refreshed, and whose earlier copy was used.
    pub fn notices(&self) -> Vec<String> {
        let notice = |(address, known): (&Address, &Known)| {
            let why = known.attempt.as_ref()?.as_ref().err().filter(|_| known.copy.is_some())?;
            Some(format!(
                "`{}` could not be refreshed, so the copy in the cache is used: {why}",
                address.name()
            ))
        };
        self.known().iter().filter_map(notice).collect()
    }

    /// The newest version of `provider` that the code admits, for a `platform` such as `linux_amd64`.
    /// `None` if the cache has none and the network may not be used.
    pub fn provider(
        &self,
        provider: &Dependency,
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

    fn known(&self) -> MutexGuard<'_, BTreeMap<Address, Known>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn look(&self, address: &Address) -> Known {
        let first = || Known { copy: self.cache.find(address), attempt: None };
        self.known().entry(address.clone()).or_insert_with(first).clone()
    }

    fn parse(&self, request: &Request) -> Result<(Address, PathBuf)> {
        let of_terragrunt = self
            .variables
            .get("TG_TF_DEFAULT_REGISTRY_HOST")
            .filter(|_| request.source.starts_with("tfr:"));
        let default_registry = of_terragrunt.unwrap_or(if request.is_tofu {
            OPENTOFU_REGISTRY
        } else {
            TERRAFORM_REGISTRY
        });
        let context = Context {
            default_registry,
            constraint: request.version.as_deref(),
            is_tofu: request.is_tofu,
        };
        Address::parse(&request.source, Some(context))
    }

    /// Tells whether there is another answer for `address` now.
    fn attempt(&self, address: &Address, count: usize, stop: &AtomicBool) -> bool {
        let getter = self.getter(stop);
        let outcome = limits::RUN_SOURCES
            .check(count)
            .map_err(Error::from)
            .and_then(|()| getter.get(address));
        let (before, copy) = (self.look(address).copy, self.cache.find(address));
        let has_changed = copy.is_none() || copy != before;
        self.known().insert(address.clone(), Known { copy, attempt: Some(outcome) });
        has_changed
    }
}

impl Fetcher for Downloader {
    fn find(&self, request: &Request) -> std::result::Result<Package, Unavailable> {
        let (address, inside) = self.parse(request).map_err(|why| match self.may_fetch() {
            true => Unavailable::Failed(format!("it is not fetched: {why}")),
            false => Unavailable::NotFetched,
        })?;
        let failed = |why: Error| {
            Unavailable::Failed(format!("`{}` cannot be fetched: {why}", address.name()))
        };
        match self.look(&address) {
            Known { copy: Some(copy), .. } => Ok(Package {
                inside: expand(&copy.top, &copy.inside.join(inside)).map_err(failed)?,
                top: copy.top,
            }),
            Known { attempt: Some(Err(why)), .. } => Err(failed(why)),
            _ => Err(Unavailable::NotFetched),
        }
    }

    fn may_fetch(&self) -> bool {
        self.stop.is_some()
    }

    fn fetch(&self, requests: &BTreeSet<Request>) -> bool {
        let Some(stop) = &self.stop else { return false };
        let is_due = |address: &Address| {
            let Known { copy, attempt } = self.look(address);
            attempt.is_none()
                && (copy.is_none()
                    || !address.is_exact()
                    || self.cache.entry(address).is_some_and(|it| it.is_branch))
        };
        let due = BTreeSet::from_iter(
            requests.iter().filter_map(|it| Some(self.parse(it).ok()?.0)).filter(is_due),
        );
        let earlier = self.known().values().filter(|it| it.attempt.is_some()).count();
        let numbered = Vec::from_iter(due.iter().zip(earlier + 1..));
        let attempts = || {
            numbered
                .par_iter()
                .with_max_len(1)
                .filter(|(it, count)| self.attempt(it, *count, stop))
                .count()
        };
        let pool = || rayon::ThreadPoolBuilder::new().num_threads(due.len().min(AT_ONCE)).build();
        !due.is_empty() && pool().map_or_else(|_| attempts(), |it| it.install(attempts)) > 0
    }
}
