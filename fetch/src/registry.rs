//! A registry's discovery and credentials, the versions of a module, and where one version's code is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tfchurn_sim::semantics::Requirement;
use url::Url;

use crate::address::{Address, RegistryModule};
use crate::error::{Error, Result};
use crate::http::{Answer, Client};
use crate::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    Modules,
    Providers,
}

/// One service of one host.
#[derive(Clone)]
pub(crate) struct Registry {
    host: String,
    base: Url,
    token: Option<String>,
}

/// Where the code of one version is.
pub(crate) struct Location {
    pub address: Address,
    pub inside: PathBuf,
    /// If the registry says that it is an archive, whether the token goes with the request.
    pub takes_token: Option<bool>,
}

#[derive(Deserialize)]
struct Versions {
    modules: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    versions: Vec<Release>,
}

#[derive(Deserialize)]
struct Release {
    version: String,
}

#[derive(Default, Deserialize)]
struct Download {
    location: Option<String>,
    use_registry_credentials: Option<bool>,
}

impl Registry {
    pub fn discover(
        host: &str,
        service: Service,
        token: Option<String>,
        settings: &Settings,
        client: &Client,
    ) -> Result<Registry> {
        let kind = if service == Service::Modules { "module" } else { "provider" };
        let none = || Error::NoRegistry { host: host.into(), kind };
        let base = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|_| none())?;
        let own = Registry { host: host.into(), base, token };
        let (services, from): (BTreeMap<String, serde_json::Value>, Url) =
            match settings.services(host) {
                Some(services) => (services.clone(), own.base.clone()),
                None => {
                    let mut answer = own.get(&own.base, client, none())?;
                    (serde_json::from_slice(&answer.bytes()?).map_err(|_| none())?, answer.url)
                }
            };
        let base = services.get(&format!("{kind}s.v1")).and_then(|it| from.join(it.as_str()?).ok());
        // Only the user may let a token travel in the clear.
        let is_allowed = |it: &Url| {
            it.scheme() == "https"
                || (it.scheme() == "http"
                    && (settings.services(host).is_some() || own.token.is_none()))
        };
        Ok(Registry { base: base.filter(is_allowed).ok_or_else(none)?, ..own })
    }

    /// `client`, with the token for this registry's own origin.
    pub fn authorized<'a>(&self, client: &Client<'a>) -> Client<'a> {
        let authorization =
            self.token.as_ref().map(|it| (self.base.origin(), format!("Bearer {it}")));
        Client { authorization, ..client.clone() }
    }

    fn get<'a>(&self, url: &Url, client: &Client<'a>, not_found: Error) -> Result<Answer<'a>> {
        let answer = self.authorized(client).get(url)?;
        match answer.status() {
            404 => Err(not_found),
            401 | 403 => {
                let variable =
                    format!("TF_TOKEN_{}", self.host.replace('-', "__").replace('.', "_"));
                Err(Error::Denied { host: self.host.clone(), variable })
            }
            _ => answer.successful(),
        }
    }

    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut().into_iter().for_each(|mut it| _ = it.pop_if_empty().extend(path));
        url
    }

    fn module_url(&self, module: &RegistryModule, rest: &[&str]) -> Url {
        self.url(&[&module.names.each_ref().map(String::as_str), rest].concat())
    }

    /// An answer of another form is as good as none.
    pub fn json<T: DeserializeOwned>(
        &self,
        path: &[&str],
        client: &Client,
        not_found: Error,
    ) -> Result<T> {
        let bytes = self.get(&self.url(path), client, not_found.clone())?.bytes()?;
        serde_json::from_slice(&bytes).map_err(|_| not_found)
    }

    /// The highest version that the call admits.
    pub fn choose(&self, module: &RegistryModule, client: &Client) -> Result<String> {
        let bytes =
            self.get(&self.module_url(module, &["versions"]), client, Error::NoModule)?.bytes()?;
        let listed = serde_json::from_slice::<Versions>(&bytes)
            .ok()
            .and_then(|it| it.modules.into_iter().next());
        let versions = Vec::from_iter(
            listed.ok_or(Error::NoModule)?.versions.into_iter().map(|it| it.version),
        );
        let constraint = module.constraint.as_deref();
        let chosen = Requirement::choose(constraint, &versions).cloned();
        chosen.ok_or_else(|| Error::NoVersion(constraint.unwrap_or(">= 0").into()))
    }

    pub fn locate(
        &self,
        module: &RegistryModule,
        version: &str,
        client: &Client,
    ) -> Result<Location> {
        let mut answer =
            self.get(&self.module_url(module, &[version, "download"]), client, Error::NoLocation)?;
        let body: Download = serde_json::from_slice(&answer.bytes()?).unwrap_or_default();
        let named = body
            .location
            .as_deref()
            .filter(|it| !it.is_empty())
            .or(answer.header("x-terraform-get"));
        let (address, inside) =
            Address::parse_location(named.ok_or(Error::NoLocation)?, &answer.url)?;
        Ok(Location { address, inside, takes_token: body.use_registry_credentials })
    }
}
