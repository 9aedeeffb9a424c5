//! Resolves each provider's local name to its source, and works out which versions are in use from
//! the lock file and the version constraints.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Config, Folder};
use crate::diagnostic::Diagnostic;
use crate::provider::{ProviderDependency, RequiredProvider};
use crate::semantics::Requirement;
use crate::source::Sources;
use crate::syntax::{Block, Expr, ExprKind, parse_body};
use crate::value::Text;

/// The name of the dependency lock file.
pub const LOCK_FILE: &str = ".terraform.lock.hcl";

/// The locked and required versions of providers, by source, such as `hashicorp/aws`.
#[derive(Debug, Default)]
pub struct ProviderVersions {
    locked: BTreeMap<Text, Lock>,
    constrained: BTreeMap<Text, Requirement>,
    /// The registries that the code names.
    hosts: BTreeMap<Text, Text>,
}

/// What the lock file says of one provider.
#[derive(Debug, Default)]
struct Lock {
    version: Requirement,
    host: Option<Text>,
    checksums: BTreeSet<Text>,
}

fn host_of(source: &str) -> Option<Text> {
    source.rsplitn(3, '/').nth(2).map(|it| it.to_lowercase().into())
}

impl Config {
    /// Everything needed to find the binary of the provider `source`.
    pub fn dependency(&self, source: &Text) -> ProviderDependency {
        let (versions, options) = (&self.provider_versions, &self.options);
        let lock = versions.locked.get(source);
        let data = options.tf_data_dir.as_deref().unwrap_or(Path::new(".terraform"));
        ProviderDependency {
            source: source.clone(),
            host: versions.hosts.get(source).cloned(),
            locked_host: lock.and_then(|it| it.host.clone()),
            is_tofu: options.reads_tofu,
            versions: versions.of(source),
            checksums: lock.map(|it| it.checksums.clone()).unwrap_or_default(),
            installed_in: vec![
                self.folder.full_path(&options.installed_in.join(data).join("providers")),
            ],
        }
    }
}

/// Why `terraform init` can find no version of a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum VersionConflict {
    /// The constraints contradict each other.
    #[error("no version meets the constraints of all the modules")]
    Constraints,
    /// The locked version is outside the constraints.
    #[error("the version in the lock file no longer meets the constraints")]
    LockFile,
}

/// Maps one module's local provider names, such as `aws`, to sources, such as `hashicorp/aws`.
#[derive(Clone, Default)]
pub(super) struct ProviderSources(BTreeMap<Text, Text>);

/// Returns a source as `namespace/name`. The host is dropped, since Terraform's and OpenTofu's
/// registries have the same providers under different hosts.
fn without_host(source: &str) -> Text {
    match source.to_lowercase().rsplit('/').collect::<Vec<_>>()[..] {
        [name, namespace, ..] => format!("{namespace}/{name}").into(),
        _ => format!("hashicorp/{source}").into(),
    }
}

impl ProviderSources {
    fn of(&self, name: &str) -> Text {
        self.0.get(name).cloned().unwrap_or_else(|| format!("hashicorp/{name}").into())
    }
}

impl ProviderVersions {
    pub(super) fn locked_in(folder: &Folder) -> Result<ProviderVersions, Diagnostic> {
        let (path, mut versions) = (Path::new(LOCK_FILE), ProviderVersions::default());
        if !folder.has_file(path) {
            return Ok(versions);
        }
        let (text, mut sources) = (folder.read_text(path)?, Sources::default());
        let file = sources.add(folder.full_path(path), text.as_str().into());
        for block in
            parse_body(&text, file).map_err(|it| it.locate(&sources))?.blocks_of("provider")
        {
            if let ([source], Some(version)) =
                (&block.labels[..], block.body.get("version").and_then(Expr::as_str))
            {
                let lock = versions.locked.entry(without_host(&source.text)).or_default();
                lock.version.narrow(version);
                lock.host = host_of(&source.text);
                if let Some(ExprKind::Tuple(all)) = block.body.get("hashes").map(|it| &it.kind) {
                    lock.checksums.extend(all.iter().filter_map(Expr::as_str).map(Text::new));
                }
            }
        }
        Ok(versions)
    }

    /// Records the providers that a module requires, and returns its local names for them.
    pub(super) fn declare(&mut self, blocks: &[Block]) -> ProviderSources {
        let of_kind = |kind: &'static str| blocks.iter().filter(move |it| it.kind.text == kind);
        let required = of_kind("terraform").flat_map(|it| it.body.blocks_of("required_providers"));
        let (mut sources, mut constraints) = (ProviderSources::default(), Vec::new());
        for provider in required.flat_map(|it| &it.body.attributes) {
            let setting = |name| match &provider.value.kind {
                ExprKind::Object(members) => {
                    members.iter().find(|it| it.0.as_str() == Some(name))?.1.as_str()
                }
                _ => provider.value.as_str().filter(|_| name == "version"),
            };
            sources
                .0
                .extend(setting("source").map(|it| (provider.name.text.clone(), without_host(it))));
            self.hosts
                .extend(setting("source").and_then(|it| Some((without_host(it), host_of(it)?))));
            constraints.extend(setting("version").map(|it| (&provider.name.text, it)));
        }
        constraints.extend(
            of_kind("provider").filter_map(|it| {
                Some((&it.labels.first()?.text, it.body.get("version")?.as_str()?))
            }),
        );
        for (name, constraint) in constraints {
            self.constrained.entry(sources.of(name)).or_default().narrow_provider(constraint);
        }
        sources
    }

    /// The sources of the providers that are locked or constrained. A source may appear twice.
    pub fn sources(&self) -> impl Iterator<Item = &Text> {
        self.locked.keys().chain(self.constrained.keys())
    }

    /// Why `terraform init` can find no version of the provider, if it cannot.
    pub fn conflict(&self, source: &str) -> Option<VersionConflict> {
        let wanted = self.constrained.get(source)?;
        match self.locked.get(source) {
            _ if !wanted.overlaps(wanted) => Some(VersionConflict::Constraints),
            locked => {
                locked.filter(|it| !it.version.overlaps(wanted)).map(|_| VersionConflict::LockFile)
            }
        }
    }

    /// The versions that may be in use: the locked version, or else those that the code allows.
    pub fn of(&self, source: &str) -> Requirement {
        self.locked
            .get(source)
            .map(|it| &it.version)
            .or_else(|| self.constrained.get(source))
            .cloned()
            .unwrap_or_default()
    }

    pub(super) fn wanted(&self, sources: &ProviderSources, name: &str) -> RequiredProvider {
        let source = sources.of(name);
        RequiredProvider { versions: self.of(&source), source }
    }
}
