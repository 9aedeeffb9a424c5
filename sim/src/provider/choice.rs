//! Chooses the schema for a type: that of the provider version in use, or else of the nearest
//! version that has one.

use std::cmp::Reverse;
use std::fmt;
use std::sync::{Arc, LazyLock};

use super::built_in::{BUILT_IN, BuiltIn};
use super::learned::ProviderFile;
use super::{Knowledge, Schema, fields};
use crate::address::Mode;
use crate::semantics::{Requirement, Version};
use crate::value::Text;

/// The provider that a configuration asks for.
#[derive(Clone, Debug, Default)]
pub(crate) struct RequiredProvider {
    /// Such as `hashicorp/aws`.
    pub source: Text,
    pub versions: Requirement,
}

/// A provider version that the configuration does not allow, but whose facts are used because no
/// allowed version has any.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FallbackVersion {
    /// The provider, such as `hashicorp/aws`.
    pub source: Text,
    /// The version that the facts are from.
    pub version: Version,
}

impl fmt::Display for FallbackVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let FallbackVersion { source, version, .. } = self;
        write!(
            f,
            "what forces replacement is taken from {source} {version}, which is not the version that you use; run `tfchurn learn` to ask your version"
        )
    }
}

/// A provider version that may have a schema for the type.
struct SchemaCandidate<'a> {
    source: &'a str,
    version: Version,
    store: SchemaStore<'a>,
}

/// Where the schemas of a provider version are kept.
enum SchemaStore<'a> {
    Learned(&'a ProviderFile),
    BuiltIn(&'static BuiltIn),
}

/// The schema that was chosen for a type, and where it is from.
pub(super) struct ChosenSchema {
    pub schema: Arc<Schema>,
    pub fallback_version: Option<FallbackVersion>,
    /// The version that the schema is of, if that is known.
    pub version: Option<Version>,
    pub fit: VersionFit,
}

/// How well the facts on a type fit the major version in use.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum VersionFit {
    /// The facts are from the major version in use.
    #[default]
    SameMajor,
    /// The major version in use lacks this type, and only an older version has it.
    Retired,
    /// There are no facts for the major version in use, or they were learned before it had this type.
    OtherMajor,
}

impl ChosenSchema {
    fn of_any_version(schema: &Arc<Schema>) -> ChosenSchema {
        ChosenSchema {
            schema: schema.clone(),
            fallback_version: None,
            version: None,
            fit: VersionFit::SameMajor,
        }
    }
}

/// The newest major version that the built-in facts on `kind` were drawn from.
pub(super) fn newest_built_in_major(kind: &str) -> Option<u32> {
    let versions = BUILT_IN.iter().filter(|it| Some(name(it.source)) == kind.split('_').next());
    versions.map(|it| it.version.0).max()
}

fn name(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source)
}

impl Knowledge {
    /// Finds the best schema for `kind`. A fork or a beta of a provider has the original's types, so
    /// the provider that the type's prefix names is a candidate too.
    pub(super) fn choose(
        &self,
        mode: Mode,
        kind: &Text,
        wanted: &RequiredProvider,
    ) -> Result<Option<ChosenSchema>, String> {
        static TERRAFORM_DATA: LazyLock<Arc<Schema>> =
            LazyLock::new(|| Arc::new(fields::terraform_data()));
        if mode == Mode::Managed && kind == "terraform_data" {
            return Ok(Some(ChosenSchema::of_any_version(&TERRAFORM_DATA)));
        }
        let names = [name(&wanted.source), kind.split('_').next().unwrap_or(kind)];
        let learned = self.learned.iter().map(|file| SchemaCandidate {
            source: file.provider.as_str(),
            version: file.version,
            store: SchemaStore::Learned(file),
        });
        let built_in = BUILT_IN.iter().map(|provider| SchemaCandidate {
            source: provider.source,
            version: provider.version,
            store: SchemaStore::BuiltIn(provider),
        });
        let mut all: Vec<_> =
            learned.chain(built_in).filter(|it| names.contains(&name(it.source))).collect();
        all.sort_by_key(|candidate| {
            (
                wanted.versions.distance(candidate.version),
                matches!(candidate.store, SchemaStore::BuiltIn(_)),
                candidate.source != wanted.source,
                Reverse(candidate.version),
            )
        });
        // Only built-in facts can show that a type was retired. A learned file has just the types
        // that some code used, so a type that it lacks may still exist.
        let in_use = all
            .iter()
            .filter(|it| matches!(it.store, SchemaStore::BuiltIn(_)))
            .map(|it| it.version)
            .find(|version| wanted.versions.distance(*version).0 == 0);
        for SchemaCandidate { source, version, store } in all {
            let schema = match store {
                SchemaStore::BuiltIn(provider) => provider.schema(mode, kind),
                SchemaStore::Learned(file) => {
                    let json =
                        if mode == Mode::Data { &file.data_sources } else { &file.resources }
                            .get(kind);
                    let schema = json.map(|it| fields::schema(kind, it.get())).transpose();
                    schema.map_err(|why| format!("the learned facts of `{kind}` in {source} {version} cannot be read: {why}"))?
                }
            };
            if let Some(schema) = schema {
                let version_matters = mode == Mode::Managed && !schema.is_exact;
                let distance = wanted.versions.distance(version);
                let stand_in = FallbackVersion { source: source.into(), version };
                return Ok(Some(ChosenSchema {
                    schema,
                    fallback_version: Some(stand_in)
                        .filter(|_| version_matters && distance > Version(0, 0, 0)),
                    version: Some(version),
                    fit: match in_use {
                        _ if distance.0 == 0 => VersionFit::SameMajor,
                        Some(in_use) if in_use > version => VersionFit::Retired,
                        _ => VersionFit::OtherMajor,
                    },
                }));
            }
        }
        Ok(self.schemas.get(&(mode, kind.clone())).map(ChosenSchema::of_any_version))
    }
}
