//! Parses module source addresses. `module` blocks, Terragrunt units and checkouts all use it.

/// The parts of a source such as `git::https://example.com/infra.git//modules/net?ref=v1`.
#[derive(Clone, Debug, PartialEq)]
pub struct ModuleSource<'a> {
    /// Where the code comes from.
    pub kind: SourceKind,
    /// What is downloaded, as it is written. For a local source, the path up to any `//`.
    pub package: &'a str,
    /// The folder within the package. It is empty for the top.
    pub subfolder: &'a str,
    /// The text after `?`, such as `ref=v1`.
    pub query: &'a str,
}

/// Where a module's code comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SourceKind {
    /// It starts with `./` or `../`.
    Relative,
    /// An absolute path or a `file://` address, which Terraform copies as it would a download.
    Absolute,
    /// A module registry, as in `acme/net/aws`.
    Registry,
    /// A repository, an archive or a bucket.
    Remote,
}

impl<'a> ModuleSource<'a> {
    /// Splits `source` into its parts. Any text is accepted.
    pub fn parse(source: &'a str) -> ModuleSource<'a> {
        let (path, query) = source.split_once('?').unwrap_or((source, ""));
        let after_scheme = path.find("://").map_or(0, |at| at + 3);
        let start = path.len() - path[after_scheme..].trim_start_matches('/').len();
        let (package, subfolder) = match path[start..].find("//") {
            Some(at) => (&path[..start + at], path[start + at..].trim_matches('/')),
            None => (path, ""),
        };
        let names: Vec<&str> = package.split(['/', '\\']).collect();
        let has_port =
            |it: &(&str, &str)| it.1.split('/').next().is_some_and(|it| it.parse::<u16>().is_ok());
        let without_port = package.split_once(':').filter(has_port).map_or(package, |it| it.1);
        let is_registry = package.starts_with("tfr://")
            || (!package.contains('@')
                && !without_port.contains(':')
                && !matches!(names[0], "github.com" | "bitbucket.org")
                && names.len() == 3 + usize::from(names[0].contains(['.', ':'])));
        let kind = match names[0] {
            "." | ".." => SourceKind::Relative,
            "" | "file:" => SourceKind::Absolute,
            _ if is_registry => SourceKind::Registry,
            _ => SourceKind::Remote,
        };
        ModuleSource { kind, package, subfolder, query }
    }

    /// The value of `ref`, `version` or the like in the query.
    pub fn setting(&self, name: &str) -> Option<&'a str> {
        self.query.split('&').find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }

    /// The name of the repository that holds the package.
    pub fn repository(&self) -> Option<String> {
        let mut names = self.package.trim_end_matches(".git").rsplit(['/', ':']);
        let last = names.next().filter(|it| !matches!(*it, "" | "." | ".."))?;
        Some(match self.kind {
            // A registry publishes `network/aws` from a repository named `terraform-aws-network`.
            SourceKind::Registry => format!("terraform-{last}-{}", names.next()?),
            _ => last.into(),
        })
    }

    /// The package's address with shorthands expanded, if we know how Terraform expands them.
    pub fn full_address(&self) -> Option<String> {
        let address = self.package.strip_prefix("git::").unwrap_or(self.package);
        let is_hosted = ["github.com/", "bitbucket.org/"].iter().any(|it| address.starts_with(it));
        match address.split_once(':') {
            _ if address.contains("://") => Some(self.package.into()),
            Some((host, path)) if host.contains('@') => Some(format!("git::ssh://{host}/{path}")),
            None if is_hosted => {
                Some(format!("git::https://{}.git", address.trim_end_matches(".git")))
            }
            _ => None,
        }
    }

    /// Whether this source names the same code as `installed`, a source from `modules.json`.
    /// Terraform expands shorthands there, so `acme/net/aws` becomes
    /// `registry.terraform.io/acme/net/aws`.
    pub(super) fn matches_installed(&self, installed: &ModuleSource) -> bool {
        let words = |text: &str| -> Vec<String> {
            let all = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
            all.filter(|it| !matches!(&**it, "" | "git" | "ssh" | "http" | "https")).collect()
        };
        let place = |it: &ModuleSource| [words(it.package), words(it.subfolder)].concat();
        let settings = |it: &ModuleSource| {
            let decoded = percent_encoding::percent_decode_str(it.query).decode_utf8_lossy();
            decoded.split('&').map(String::from).collect::<std::collections::BTreeSet<_>>()
        };
        let (expanded, wanted) = (place(installed), place(self));
        // Expanding an S3 address moves the bucket's name from the host to the path.
        let is_bucket = installed.package.starts_with("s3::");
        // Only a host may have been added: `acme/net/aws` is not `other-acme/net/aws`.
        let host = installed.package.split('/').next().filter(|it| it.contains(['.', ':']));
        let added = expanded.strip_suffix(&wanted[..]);
        let has_same_place = match installed.kind {
            SourceKind::Registry => {
                added.is_some_and(|it| it.is_empty() || it == words(host.unwrap_or_default()))
            }
            SourceKind::Relative => false,
            _ => added.is_some(),
        };
        settings(self) == settings(installed)
            && (has_same_place || (is_bucket && wanted.iter().all(|it| expanded.contains(it))))
    }
}

#[cfg(test)]
mod tests {
    use super::SourceKind::{Absolute, Registry, Relative, Remote};
    use super::*;

    #[test]
    fn a_source_names_its_kind_repository_folder_and_revision() {
        for (source, kind, repository, subfolder, revision) in [
            ("../net", Relative, "net", "", None),
            ("../../modules//hosts/", Relative, "modules", "hosts", None),
            ("file:///srv/code//a", Absolute, "code", "a", None),
            ("acme/net/aws//modules/a", Registry, "terraform-aws-net", "modules/a", None),
            ("example.com/acme/net/aws", Registry, "terraform-aws-net", "", None),
            ("tfr:///acme/net/aws?version=1.0.0", Registry, "terraform-aws-net", "", None),
            ("github.com/a/b/c", Remote, "c", "", None),
            ("git::https://example.com/a/b.git//c?depth=1&ref=v1", Remote, "b", "c", Some("v1")),
            ("git@example.com:b.git?ref=main", Remote, "b", "", Some("main")),
        ] {
            let parsed = ModuleSource::parse(source);
            assert_eq!(
                (
                    parsed.kind,
                    parsed.repository().as_deref(),
                    parsed.subfolder,
                    parsed.setting("ref")
                ),
                (kind, Some(repository), subfolder, revision),
                "{source}"
            );
        }
    }

    #[test]
    fn a_source_matches_its_full_spelling_and_no_other_revision() {
        for (installed, written, is_same) in [
            ("example.com/acme/net/aws", "acme/net/aws", true),
            ("example.com/acme/net/aws//modules/a", "acme/net/aws", false),
            ("example.com/other-acme/net/aws", "acme/net/aws", false),
            ("git::https://example.com/a/b.git//c?ref=v1", "example.com/a/b//c?ref=v1", true),
            ("git::ssh://git@example.com/a/b.git", "git@example.com:a/b.git", true),
            (
                "git::ssh://git@example.com/b?depth=1&ref=a%2Fb",
                "git@example.com:b?ref=a/b&depth=1",
                true,
            ),
            ("git::https://example.com/a/b.git?ref=v1.2", "example.com/a/b?ref=v2.1", false),
            ("s3::https://s3.example.com/own/a.zip", "own.s3.example.com/a.zip", true),
        ] {
            let [expanded, written] = [installed, written].map(ModuleSource::parse);
            assert_eq!(written.matches_installed(&expanded), is_same, "{installed}");
        }
    }
}
