//! Follows one address to its code, and puts that in the cache.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use url::Url;

use crate::address::{Address, RegistryModule, Repository};
use crate::cache::{Cache, Entry};
use crate::error::{Error, Result};
use crate::http::Client;
use crate::registry::{Registry, Service};
use crate::settings::{Settings, Variables};
use crate::{archive, git, limits, web};

/// By host, service and product. One that is down is waited for once, however many modules it has.
pub(crate) type Registries =
    Mutex<BTreeMap<(String, Service, bool), Arc<OnceLock<Result<Registry>>>>>;

pub(crate) struct Getter<'a> {
    pub cache: &'a Cache,
    pub variables: &'a Variables,
    pub registries: &'a Registries,
    pub stop: &'a AtomicBool,
}

impl<'a> Getter<'a> {
    pub fn get(&self, address: &Address) -> Result<()> {
        self.cache.record(address, &self.entry(address, PathBuf::new())?)
    }

    /// `inside` is a folder of whatever `address` leads to.
    fn entry(&self, address: &Address, mut inside: PathBuf) -> Result<Entry> {
        let mut address = address.clone();
        for _ in 0..=limits::HOPS.most {
            let package = match &address {
                Address::Registry(module) => return self.of_registry(module),
                Address::Git(repository) => {
                    let (package, is_branch) = self.of_git(repository)?;
                    return Ok(Entry { is_branch, ..self.within(package, &inside)? });
                }
                Address::Web(url) if web::is_archive(url) => {
                    self.of_archive(url, &self.client_for(url))?
                }
                Address::Web(url) => {
                    let (next, folder) = web::follow(url, &self.client_for(url))?;
                    (address, inside) = (next, folder.join(inside));
                    continue;
                }
            };
            return self.within(package, &inside);
        }
        Err(limits::HOPS.into())
    }

    fn within(&self, package: String, inside: &Path) -> Result<Entry> {
        Ok(Entry {
            inside: expand(&self.cache.folder_of(&package), inside)?,
            package,
            is_branch: false,
        })
    }

    fn client(&self, settings: &Settings) -> Client<'a> {
        Client {
            authorization: None,
            timeout: settings.timeout(),
            retries: settings.retries(),
            stop: self.stop,
        }
    }

    fn client_for(&self, url: &Url) -> Client<'a> {
        web::with_netrc(&self.client(&Settings::of_variables(self.variables)), url, self.variables)
    }

    pub fn registry(
        &self,
        host: &str,
        service: Service,
        is_tofu: bool,
    ) -> Result<(Registry, Client<'a>)> {
        let settings = Settings::read(self.variables, is_tofu)?;
        let (client, key) = (self.client(&settings), (host.to_owned(), service, is_tofu));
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

    fn of_registry(&self, module: &RegistryModule) -> Result<Entry> {
        let (registry, client) = self.registry(&module.host, Service::Modules, module.is_tofu)?;
        let version = registry.choose(module, &client)?.trim_start_matches('v').to_owned();
        let constraint = Some(version.clone());
        let exact = Address::Registry(RegistryModule { constraint, ..module.clone() });
        if let Some(known) = self.cache.entry(&exact) {
            return Ok(known);
        }
        let location = registry.locate(module, &version, &client)?;
        let entry = match (&location.address, location.takes_token) {
            (Address::Web(url), Some(takes_token)) => {
                let client = if takes_token { registry.authorized(&client) } else { client };
                self.within(self.of_archive(url, &client)?, &location.inside)?
            }
            (address, _) => self.entry(address, location.inside)?,
        };
        self.cache.record(&exact, &entry).map(|()| entry)
    }

    /// Gives the package, and whether the revision is a branch.
    fn of_git(&self, repository: &Repository) -> Result<(String, bool)> {
        let clone = git::Clone::new(repository, self.cache, self.stop)?;
        let name_of = |commit: &str| Cache::name_of(&Address::Git(repository.clone()), commit);
        let target = clone.look_up()?;
        let is_branch = target.as_ref().is_some_and(git::Target::is_branch);
        if let Some(known) = target
            .as_ref()
            .map(|it| name_of(&it.commit))
            .filter(|it| self.cache.folder_of(it).is_dir())
        {
            return Ok((known, is_branch));
        }
        let commit = clone.fetch(target.as_ref())?;
        let package = name_of(&commit);
        self.cache
            .store(&package, |into| clone.export(&commit, Path::new(""), into, &mut 0))
            .map(|()| (package, is_branch))
    }

    fn of_archive(&self, url: &Url, client: &Client) -> Result<String> {
        let scratch = self.cache.scratch()?;
        let (file, content) = web::download(url, client, scratch.path())?;
        let package = format!("archive-{}", &content[..32]);
        self.cache.store(&package, |into| archive::unpack(file, into)).map(|()| package)
    }
}

/// `inside`, with each pattern such as `*` replaced by the one folder under `top` that it matches.
pub(crate) fn expand(top: &Path, inside: &Path) -> Result<PathBuf> {
    inside.iter().try_fold(PathBuf::new(), |done, name| {
        let Some(pattern) = name.to_str().filter(|it| it.contains('*')) else {
            return Ok(done.join(name));
        };
        let unmatched = || Error::Wildcard(inside.to_string_lossy().into());
        let glob = globset::Glob::new(pattern).map_err(|_| unmatched())?.compile_matcher();
        let entries = std::fs::read_dir(top.join(&done)).into_iter().flatten().flatten();
        match &Vec::from_iter(
            entries.filter(|it| it.path().is_dir() && glob.is_match(it.file_name())),
        )[..]
        {
            [only] => Ok(done.join(only.file_name())),
            _ => Err(unmatched()),
        }
    })
}
