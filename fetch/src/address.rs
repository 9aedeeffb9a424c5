//! Parses and validates a module source, such as `github.com/acme/net//vpc?ref=v1`, into a registry
//! module, a git repository or a URL. Every module source passes through here before it reaches git or
//! a server.

use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use tfchurn_project::remote::submodules;
use tfchurn_sim::config::{ModuleSource, SourceKind};
use url::Url;

use crate::error::{FetchError, Result};

/// The default hosts, for a registry address that names none.
pub(crate) const TERRAFORM_REGISTRY: &str = "registry.terraform.io";
pub(crate) const OPENTOFU_REGISTRY: &str = "registry.opentofu.org";

const GIT_SCHEMES: [&str; 5] = ["file", "git", "http", "https", "ssh"];

/// Where a package is downloaded from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PackageAddress {
    Registry(RegistryModule),
    Git(GitSource),
    /// An archive, or a page that names another source.
    Web(Url),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RegistryModule {
    pub host: String,
    /// The namespace, the name and the target system, as in `terraform-aws-modules/vpc/aws`.
    pub names: [String; 3],
    pub constraint: Option<String>,
    pub is_tofu: bool,
}

/// A git repository, and the revision that is wanted from it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct GitSource {
    /// The address that is passed to git: a URL, or `user@host:path`.
    pub address: String,
    pub revision: Option<String>,
}

/// What is needed to resolve a registry source: the registry to use if the source names none, the
/// module call's `version`, and whether OpenTofu or Terraform runs the code.
pub(crate) struct RegistryContext<'a> {
    pub default_registry: &'a str,
    pub constraint: Option<&'a str>,
    pub is_tofu: bool,
}

impl PackageAddress {
    /// Returns the address and the folder within the package. Registry sources need a `context`, and
    /// are refused without one.
    pub fn parse(
        text: &str,
        context: Option<RegistryContext>,
    ) -> Result<(PackageAddress, PathBuf)> {
        if let Some((address, commit)) =
            text.strip_prefix(submodules::PREFIX).and_then(|it| it.rsplit_once("?ref="))
        {
            return Ok((
                PackageAddress::Git(GitSource::new(address, Some(commit))?),
                PathBuf::new(),
            ));
        }
        let source = ModuleSource::parse(text);
        let mut subfolder = PathBuf::from(source.subfolder);
        let (getter, package) = source
            .package
            .split_once("::")
            .filter(|it| !it.0.contains('/'))
            .unwrap_or(("", source.package));
        let revision = source.setting("ref").map(|it| percent_decode_str(it).decode_utf8_lossy());
        let git =
            |address: &str| GitSource::new(address, revision.as_deref()).map(PackageAddress::Git);
        let address = match (getter, &package.splitn(4, '/').collect::<Vec<_>>()[..]) {
            _ if source.kind == SourceKind::Registry => PackageAddress::Registry(
                RegistryModule::new(&source, context.ok_or(FetchError::Misdirected)?)?,
            ),
            ("" | "git", [host @ ("github.com" | "bitbucket.org"), owner, name, rest @ ..]) => {
                subfolder = PathBuf::from_iter(rest).join(subfolder);
                git(&format!("https://{host}/{owner}/{}.git", name.trim_end_matches(".git")))?
            }
            ("" | "git", _) if let Some((host, path)) = scp_form(package) => {
                git(&format!("ssh://{host}/{}", path.trim_start_matches('/')))?
            }
            ("git", _) => git(package)?,
            ("", ["git:" | "ssh:", ..]) => git(package)?,
            ("" | "http" | "https", ["http:" | "https:", ..]) => {
                let mut url = Url::parse(package).map_err(|_| FetchError::Malformed("address"))?;
                url.set_query(Some(source.query).filter(|it| !it.is_empty()));
                PackageAddress::Web(url)
            }
            _ => return Err(FetchError::OtherKind),
        };
        Ok((address, within_package(&subfolder)?))
    }

    /// Parses a source that the server at `base` pointed to. A server is not allowed to point to a
    /// registry module or to a repository on this machine.
    pub fn parse_location(text: &str, base: &Url) -> Result<(PackageAddress, PathBuf)> {
        let is_relative = ["/", "./", "../"].iter().any(|it| text.starts_with(it));
        let whole = base.join(text).ok().filter(|_| is_relative);
        match PackageAddress::parse(whole.as_ref().map_or(text, Url::as_str), None)? {
            (PackageAddress::Git(it), _) if it.local_path().is_some() => {
                Err(FetchError::Misdirected)
            }
            found => Ok(found),
        }
    }

    /// Whether the address pins one version, so that a cached copy never needs refreshing.
    pub fn is_exact(&self) -> bool {
        match self {
            PackageAddress::Registry(it) => it
                .constraint
                .as_deref()
                .is_some_and(|it| it.starts_with(char::is_numeric) && !it.contains(',')),
            PackageAddress::Git(it) => {
                it.revision.as_deref().is_some_and(|it| is_commit(it) || has_version(it))
            }
            PackageAddress::Web(url) => {
                has_version(url.path()) || url.query_pairs().any(|it| it.0 == "checksum")
            }
        }
    }

    /// The cache key, which is equal for two addresses of the same package. It may contain a password.
    pub fn key(&self) -> String {
        match self {
            PackageAddress::Registry(it) => {
                format!("registry {} {}", self.name(), it.constraint.as_deref().unwrap_or_default())
            }
            PackageAddress::Git(it) => {
                format!("git {} {}", it.address, it.revision.as_deref().unwrap_or_default())
            }
            PackageAddress::Web(url) => format!("web {url}"),
        }
    }

    /// The name for messages: the host and the path, with no user, password or query.
    pub fn name(&self) -> String {
        let of_url = |url: &Url| format!("{}{}", url.host_str().unwrap_or_default(), url.path());
        match self {
            PackageAddress::Registry(it) => format!("{}/{}", it.host, it.names.join("/")),
            PackageAddress::Git(it) => match scp_form(&it.address) {
                Some((host, path)) => format!("{}/{path}", host.rsplit('@').next().unwrap_or(host)),
                None => Url::parse(&it.address).map(|it| of_url(&it)).unwrap_or_default(),
            },
            PackageAddress::Web(url) => of_url(url),
        }
    }
}

impl RegistryModule {
    fn new(source: &ModuleSource, context: RegistryContext) -> Result<RegistryModule> {
        let path = source.package.trim_start_matches("tfr://");
        let (host, names) = match path.split('/').collect::<Vec<_>>()[..] {
            [namespace, name, system] | ["", namespace, name, system] => {
                (context.default_registry, [namespace, name, system])
            }
            [host, namespace, name, system] => (host, [namespace, name, system]),
            _ => return Err(FetchError::Malformed("address")),
        };
        let is_name = |it: &&str| {
            it.starts_with(char::is_alphanumeric)
                && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        let constraint = context.constraint.or(source.setting("version"));
        Ok(RegistryModule {
            host: host_name(host)
                .filter(|_| names.iter().all(is_name))
                .ok_or(FetchError::Malformed("address"))?,
            names: names.map(Into::into),
            // `= 1.2.3` is normalised to `1.2.3`. Before a prerelease, as in `= 1.2.3-rc1`, the space is
            // kept, because Terraform rejects that form.
            constraint: constraint.map(|it| match it.contains('-') {
                true => it.trim().trim_start_matches(['=', 'v']).into(),
                false => it.trim_start_matches(['=', ' ', 'v']).trim_end().into(),
            }),
            is_tofu: context.is_tofu,
        })
    }
}

impl GitSource {
    pub fn new(address: &str, revision: Option<&str>) -> Result<GitSource> {
        let url = if Path::new(address).is_absolute() {
            Url::from_file_path(address).ok()
        } else {
            Url::parse(address).ok()
        };
        // Git passes an unknown scheme to a helper program, and a leading dash can become an option.
        let is_not_option =
            |host: &str| !host.split('@').any(|it| percent_decode_str(it).next() == Some(b'-'));
        let address = match (scp_form(address), url) {
            _ if address.contains(char::is_control) || address.starts_with(' ') => None,
            (Some((host, path)), _) => {
                (is_not_option(host) && is_not_option(path)).then(|| address.into())
            }
            (_, Some(url)) if !GIT_SCHEMES.contains(&url.scheme()) => {
                return Err(FetchError::OtherKind);
            }
            (_, Some(url)) => (is_not_option(url.username())
                && is_not_option(url.host_str().unwrap_or_default())
                && !url.cannot_be_a_base())
            .then(|| url.into()),
            (None, None) => None,
        };
        let revision = revision.filter(|it| !it.is_empty());
        let is_revision = |it: &str| {
            !it.starts_with(['-', '+'])
                && !it.contains(|c: char| c.is_control() || " :*?[\\^~".contains(c))
        };
        match revision.is_none_or(is_revision) {
            true => Ok(GitSource {
                address: address.ok_or(FetchError::Malformed("address"))?,
                revision: revision.map(Into::into),
            }),
            false => Err(FetchError::Malformed("`ref`")),
        }
    }

    pub fn local_path(&self) -> Option<PathBuf> {
        let url = Url::parse(&self.address).ok().filter(|it| it.scheme() == "file")?;
        Some(url.to_file_path().unwrap_or_else(|()| url.path().into()))
    }
}

/// Splits `user@host:path` at the colon.
fn scp_form(address: &str) -> Option<(&str, &str)> {
    address
        .split_once(':')
        .filter(|(host, path)| host.contains('@') && !host.contains('/') && !path.starts_with(':'))
}

/// Normalises a host to lower case and punycode, and drops the default port. `None` if it is invalid.
pub(crate) fn host_name(text: &str) -> Option<String> {
    let url = Url::parse(&format!("https://{text}/"))
        .ok()
        .filter(|it| it.path() == "/" && !text.contains('@'))?;
    Some(url.authority().into()).filter(|_| !text.starts_with('-'))
}

pub(crate) fn is_commit(revision: &str) -> bool {
    matches!(revision.len(), 40 | 64) && revision.bytes().all(|it| it.is_ascii_hexdigit())
}

/// Whether `text` contains three numbers separated by dots, as in `v1.2.3`.
fn has_version(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    runs.any(|it| it.split('.').filter(|it| !it.is_empty()).count() >= 3)
}

fn within_package(folder: &Path) -> Result<PathBuf> {
    let folder = tfchurn_sim::files::tidy(folder);
    let is_inside = folder.components().all(|it| matches!(it, Component::Normal(_)));
    is_inside
        .then_some(folder)
        .ok_or(FetchError::Malformed("folder, which leads out of the package,"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(source: &str) -> Result<(PackageAddress, PathBuf)> {
        PackageAddress::parse(
            source,
            Some(RegistryContext {
                default_registry: "public.example",
                constraint: None,
                is_tofu: false,
            }),
        )
    }

    #[test]
    fn each_source_form_parses_to_its_key_and_folder() {
        for (source, key, folder) in [
            ("acme/net/aws//modules/a", "registry public.example/acme/net/aws ", "modules/a"),
            ("Own.Example:443/acme/net/aws", "registry own.example/acme/net/aws ", ""),
            ("own.example:8443/acme/net/aws", "registry own.example:8443/acme/net/aws ", ""),
            (
                "tfr:///acme/net/aws//a?version=1.2.0",
                "registry public.example/acme/net/aws 1.2.0",
                "a",
            ),
            ("github.com/a/b/c//d?ref=v1", "git https://github.com/a/b.git v1", "c/d"),
            ("git::github.com/a/b.git", "git https://github.com/a/b.git ", ""),
            (
                "git@example.com:a/b.git//c?depth=1&ref=a%2Fb",
                "git ssh://git@example.com/a/b.git a/b",
                "c",
            ),
            ("git::ssh://git@example.com:22/b", "git ssh://git@example.com:22/b ", ""),
            ("submodule::git@example.com:a/b?ref=ab12", "git git@example.com:a/b ab12", ""),
            ("https://example.com/a.zip//*/b?key=1", "web https://example.com/a.zip?key=1", "*/b"),
        ] {
            let (address, subfolder) = parse(source).unwrap();
            assert_eq!((&*address.key(), &*subfolder), (key, Path::new(folder)), "{source}");
        }
    }

    #[test]
    fn no_source_passes_an_option_runs_a_helper_or_leaves_its_package() {
        for source in [
            "git::ext::sh -c id",
            "git::ext::git@example.com:a",
            "git::fd::3",
            "git::helper://example.com/a",
            "git::--upload-pack=id",
            "git::ssh://-oProxyCommand=id/a",
            "git::ssh://%2doProxyCommand=id@example.com/a",
            "-oProxyCommand=id@example.com:a",
            "submodule::git@example.com:-a?ref=ab12",
            "git::https://example.com/a?ref=--upload-pack=id",
            "git::https://example.com/a?ref=main:refs/x",
            "git::https://example.com/a//../b",
            "acme/net/aws//a/../../b",
            "example.com/acme/%2e%2e/aws",
            "s3::https://example.com/a.zip",
            "/etc",
        ] {
            assert!(parse(source).is_err(), "{source}");
        }
    }

    #[test]
    fn a_server_cannot_point_at_this_machine_or_at_a_registry() {
        let base = Url::parse("https://example.com/v1/a/download").unwrap();
        for location in ["git::file:///srv/a", "git::/srv/a", "acme/net/aws"] {
            assert_eq!(
                PackageAddress::parse_location(location, &base),
                Err(FetchError::Misdirected),
                "{location}"
            );
        }
        let (address, subfolder) = PackageAddress::parse_location("./b.zip//c", &base).unwrap();
        assert_eq!((&*address.name(), &*subfolder), ("example.com/v1/a/b.zip", Path::new("c")));
    }

    #[test]
    fn a_name_has_no_password() {
        for source in [
            "git::https://me:hush@example.com/a?sshkey=hush",
            "https://hush@example.com/a?token=hush",
        ] {
            assert_eq!(parse(source).unwrap().0.name(), "example.com/a");
        }
    }
}
