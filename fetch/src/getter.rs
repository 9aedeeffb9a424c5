//! Follows one address through registries and redirects to its code, and stores that in the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use url::Url;

use crate::address::{GitSource, PackageAddress, RegistryModule};
use crate::cache::{IndexEntry, PackageCache};
use crate::error::{FetchError, Result};
use crate::http::Client;
use crate::registry::{Registry, Service};
use crate::settings::{CliConfig, ProcessVariables};
use crate::{archive, git, limits, web};

/// Caches the result of service discovery, so that a registry that is down times out once and not once
/// for each module.
pub(crate) type Registries = Mutex<BTreeMap<RegistryKey, Arc<OnceLock<Result<Registry>>>>>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RegistryKey {
    host: String,
    service: Service,
    is_tofu: bool,
}

/// What a download needs from the `Downloader`.
pub(crate) struct Getter<'a> {
    pub cache: &'a PackageCache,
    pub variables: &'a ProcessVariables,
    pub registries: &'a Registries,
    pub stop: &'a AtomicBool,
}

impl<'a> Getter<'a> {
    /// Downloads `address` and records it in the cache's index.
    pub fn get(&self, address: &PackageAddress) -> Result<()> {
        self.cache.record(address, &self.entry(address, PathBuf::new())?)
    }

    /// Downloads the package that `address` leads to, and returns its index entry. `subfolder` is the
    /// folder within that package that holds the module.
    fn entry(&self, address: &PackageAddress, mut subfolder: PathBuf) -> Result<IndexEntry> {
        let mut address = address.clone();
        for _ in 0..=limits::HOPS.most {
            let package = match &address {
                PackageAddress::Registry(module) => return self.get_from_registry(module),
                PackageAddress::Git(repository) => {
                    let (package, is_branch) = self.get_from_git(repository)?;
                    return Ok(IndexEntry { is_branch, ..self.entry_in(package, &subfolder)? });
                }
                PackageAddress::Web(url) if web::is_archive(url) => {
                    self.get_archive(url, &self.client_for(url))?
                }
                PackageAddress::Web(url) => {
                    let (next, folder) = web::follow(url, &self.client_for(url))?;
                    (address, subfolder) = (next, folder.join(subfolder));
                    continue;
                }
            };
            return self.entry_in(package, &subfolder);
        }
        Err(limits::HOPS.into())
    }

    fn entry_in(&self, package: String, subfolder: &Path) -> Result<IndexEntry> {
        Ok(IndexEntry {
            inside: expand(&self.cache.folder_of(&package), subfolder)?,
            package,
            is_branch: false,
        })
    }

    fn client(&self, settings: &CliConfig) -> Client<'a> {
        Client {
            authorization: None,
            timeout: settings.timeout(),
            retries: settings.retries(),
            stop: self.stop,
        }
    }

    fn client_for(&self, url: &Url) -> Client<'a> {
        web::with_netrc(&self.client(&CliConfig::of_variables(self.variables)), url, self.variables)
    }

    /// Discovers a registry's service, and returns it with a client that has the user's settings.
    pub fn registry(
        &self,
        host: &str,
        service: Service,
        is_tofu: bool,
    ) -> Result<(Registry, Client<'a>)> {
        let settings = CliConfig::read(self.variables, is_tofu)?;
        let client = self.client(&settings);
        let key = RegistryKey { host: host.to_owned(), service, is_tofu };
        let slot = self
            .registries
            .lock()
            .map(|mut it| it.entry(key).or_default().clone())
            .unwrap_or_default();
        let discover = || {
            let token = settings.token(host, self.cache.scratch()?.path(), self.stop)?;
            Registry::discover(host, service, token, &settings, &client)
        };
        Ok((slot.get_or_init(discover).clone()?, client))
    }

    fn get_from_registry(&self, module: &RegistryModule) -> Result<IndexEntry> {
        let (registry, client) = self.registry(&module.host, Service::Modules, module.is_tofu)?;
        let version = registry.choose(module, &client)?.trim_start_matches('v').to_owned();
        let constraint = Some(version.clone());
        let exact = PackageAddress::Registry(RegistryModule { constraint, ..module.clone() });
        if let Some(cached) = self.cache.entry(&exact) {
            return Ok(cached);
        }
        let location = registry.locate(module, &version, &client)?;
        let entry = match (&location.address, location.sends_token) {
            (PackageAddress::Web(url), Some(sends_token)) => {
                let client = if sends_token { registry.authorized(&client) } else { client };
                self.entry_in(self.get_archive(url, &client)?, &location.inside)?
            }
            (address, _) => self.entry(address, location.inside)?,
        };
        self.cache.record(&exact, &entry).map(|()| entry)
    }

    /// Returns the name of the package, and whether the revision is a branch.
    fn get_from_git(&self, repository: &GitSource) -> Result<(String, bool)> {
        let clone = git::BareClone::new(repository, self.cache, self.stop)?;
        let name_of =
            |commit: &str| PackageCache::name_of(&PackageAddress::Git(repository.clone()), commit);
        let target = clone.resolve_ref()?;
        let is_branch = target.as_ref().is_some_and(git::ResolvedRef::is_branch);
        if let Some(cached) = target
            .as_ref()
            .map(|it| name_of(&it.commit))
            .filter(|it| self.cache.folder_of(it).is_dir())
        {
            return Ok((cached, is_branch));
        }
        let commit = clone.fetch(target.as_ref())?;
        let package = name_of(&commit);
        self.cache
            .store(&package, |into| clone.export(&commit, Path::new(""), into, &mut 0))
            .map(|()| (package, is_branch))
    }

    fn get_archive(&self, url: &Url, client: &Client) -> Result<String> {
        let scratch = self.cache.scratch()?;
        let (file, content) = web::download(url, client, scratch.path())?;
        let package = format!("archive-{}", &content[..32]);
        self.cache.store(&package, |into| archive::unpack(file, into)).map(|()| package)
    }
}

/// Resolves the wildcards in `subfolder`, which is relative to `top`. For example, `*/vpc` may become
/// `net-1.0/vpc`. Each wildcard must match exactly one folder.
pub(crate) fn expand(top: &Path, subfolder: &Path) -> Result<PathBuf> {
    subfolder.iter().try_fold(PathBuf::new(), |resolved_path, name| {
        let Some(pattern) = name.to_str().filter(|it| it.contains('*')) else {
            return Ok(resolved_path.join(name));
        };
        let unmatched = || FetchError::Wildcard(subfolder.to_string_lossy().into());
        let glob = globset::Glob::new(pattern).map_err(|_| unmatched())?.compile_matcher();
        let entries = std::fs::read_dir(top.join(&resolved_path)).into_iter().flatten().flatten();
        match &Vec::from_iter(
            entries.filter(|it| it.path().is_dir() && glob.is_match(it.file_name())),
        )[..]
        {
            [only] => Ok(resolved_path.join(only.file_name())),
            _ => Err(unmatched()),
        }
    })
}
