//! A registry client: service discovery, authentication, and the module registry protocol, which lists
//! a module's versions and says where the code of each is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tfchurn_sim::semantics::Requirement;
use url::Url;

use crate::address::{PackageAddress, RegistryModule};
use crate::error::{FetchError, Result};
use crate::http::{Authorization, Client, Response};
use crate::settings::CliConfig;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Service {
    Modules,
    Providers,
}

/// One host's module registry or provider registry: its base URL, and the user's token for it.
#[derive(Clone)]
pub(crate) struct Registry {
    host: String,
    base: Url,
    token: Option<String>,
}

/// Where the code of one version is.
pub(crate) struct Location {
    pub address: PackageAddress,
    pub inside: PathBuf,
    /// Whether to send the registry's token with the download. It is `Some` only if the registry's
    /// response has `use_registry_credentials`, which means that `address` is the archive itself.
    pub sends_token: Option<bool>,
}

#[derive(Deserialize)]
struct VersionsResponse {
    modules: Vec<ModuleVersions>,
}

#[derive(Deserialize)]
struct ModuleVersions {
    versions: Vec<ModuleRelease>,
}

#[derive(Deserialize)]
struct ModuleRelease {
    version: String,
}

#[derive(Default, Deserialize)]
struct ModuleDownload {
    location: Option<String>,
    use_registry_credentials: Option<bool>,
}

impl Registry {
    pub fn discover(
        host: &str,
        service: Service,
        token: Option<String>,
        settings: &CliConfig,
        client: &Client,
    ) -> Result<Registry> {
        let kind = if service == Service::Modules { "module" } else { "provider" };
        let no_registry = || FetchError::NoRegistry { host: host.into(), kind };
        let base = Url::parse(&format!("https://{host}/.well-known/terraform.json"))
            .map_err(|_| no_registry())?;
        let registry = Registry { host: host.into(), base, token };
        let (services, from): (BTreeMap<String, serde_json::Value>, Url) =
            match settings.services(host) {
                Some(services) => (services.clone(), registry.base.clone()),
                None => {
                    let mut response = registry.get(&registry.base, client, no_registry())?;
                    (
                        serde_json::from_slice(&response.bytes()?).map_err(|_| no_registry())?,
                        response.url,
                    )
                }
            };
        let base = services.get(&format!("{kind}s.v1")).and_then(|it| from.join(it.as_str()?).ok());
        // A token is sent over plain HTTP only if the user's `host` block asks for that.
        let is_allowed = |it: &Url| {
            it.scheme() == "https"
                || (it.scheme() == "http"
                    && (settings.services(host).is_some() || registry.token.is_none()))
        };
        Ok(Registry { base: base.filter(is_allowed).ok_or_else(no_registry)?, ..registry })
    }

    /// Returns `client` with the token, which is sent only to this registry's origin.
    pub fn authorized<'a>(&self, client: &Client<'a>) -> Client<'a> {
        let authorization = self.token.as_ref().map(|token| Authorization {
            origin: self.base.origin(),
            header: format!("Bearer {token}"),
        });
        Client { authorization, ..client.clone() }
    }

    fn get<'a>(
        &self,
        url: &Url,
        client: &Client<'a>,
        not_found: FetchError,
    ) -> Result<Response<'a>> {
        let response = self.authorized(client).get(url)?;
        match response.status() {
            404 => Err(not_found),
            401 | 403 => {
                let variable =
                    format!("TF_TOKEN_{}", self.host.replace('-', "__").replace('.', "_"));
                Err(FetchError::Denied { host: self.host.clone(), variable })
            }
            _ => response.successful(),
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

    /// Requests `path` and parses the response. A malformed response is treated as `not_found`.
    pub fn json<T: DeserializeOwned>(
        &self,
        path: &[&str],
        client: &Client,
        not_found: FetchError,
    ) -> Result<T> {
        let bytes = self.get(&self.url(path), client, not_found.clone())?.bytes()?;
        serde_json::from_slice(&bytes).map_err(|_| not_found)
    }

    /// The highest version in the registry that satisfies the module call's `version` constraint.
    pub fn choose(&self, module: &RegistryModule, client: &Client) -> Result<String> {
        let bytes = self
            .get(&self.module_url(module, &["versions"]), client, FetchError::NoModule)?
            .bytes()?;
        let listed = serde_json::from_slice::<VersionsResponse>(&bytes)
            .ok()
            .and_then(|it| it.modules.into_iter().next());
        let versions = Vec::from_iter(
            listed.ok_or(FetchError::NoModule)?.versions.into_iter().map(|it| it.version),
        );
        let constraint = module.constraint.as_deref();
        let best_version = Requirement::choose(constraint, &versions).cloned();
        best_version.ok_or_else(|| FetchError::NoVersion(constraint.unwrap_or(">= 0").into()))
    }

    /// Asks the registry where the code of `version` is.
    pub fn locate(
        &self,
        module: &RegistryModule,
        version: &str,
        client: &Client,
    ) -> Result<Location> {
        let mut response = self.get(
            &self.module_url(module, &[version, "download"]),
            client,
            FetchError::NoLocation,
        )?;
        let body: ModuleDownload = serde_json::from_slice(&response.bytes()?).unwrap_or_default();
        let source = body
            .location
            .as_deref()
            .filter(|it| !it.is_empty())
            .or(response.header("x-terraform-get"));
        let (address, inside) =
            PackageAddress::parse_location(source.ok_or(FetchError::NoLocation)?, &response.url)?;
        Ok(Location { address, inside, sends_token: body.use_registry_credentials })
    }
}
