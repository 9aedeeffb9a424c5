//! Whose answers to go by for a type: those of the provider's version in use, or else the nearest.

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
pub(crate) struct Wanted {
    /// Such as `hashicorp/aws`.
    pub source: Text,
    pub versions: Requirement,
}

/// The facts of a version that the configuration does not admit, which were used for want of better.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StandIn {
    pub source: Text,
    pub version: Version,
}

impl fmt::Display for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let StandIn { source, version, .. } = self;
        write!(
            f,
            "the facts of {source} {version} stand in for the version that you use; `tfchurn learn` asks your own"
        )
    }
}

enum Candidate<'a> {
    Learned(&'a ProviderFile),
    BuiltIn(&'static BuiltIn),
}

pub(super) struct Chosen {
    pub schema: Arc<Schema>,
    pub stand_in: Option<StandIn>,
    /// The version that the schema is of, if that is known.
    pub version: Option<Version>,
    pub fit: Fit,
}

/// How well the facts on a type fit the major version in use.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fit {
    #[default]
    SameMajor,
    /// The facts on that version lack this type, and only an older one has it.
    Retired,
    /// There are no facts on that version, or they were learned before it gained this type.
    OtherMajor,
}

impl Chosen {
    fn of_any_version(schema: &Arc<Schema>) -> Chosen {
        Chosen { schema: schema.clone(), stand_in: None, version: None, fit: Fit::SameMajor }
    }
}

/// The newest major version that the built-in facts on `kind` were drawn from.
pub(super) fn newest_built_in_major(kind: &str) -> Option<u32> {
    let own = BUILT_IN.iter().filter(|it| Some(name(it.source)) == kind.split('_').next());
    own.map(|it| it.version.0).max()
}

fn name(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source)
}

impl Knowledge {
    /// A fork or a beta of a provider has its types, so the type's prefix names a provider as well.
    pub(super) fn choose(
        &self,
        mode: Mode,
        kind: &Text,
        wanted: &Wanted,
    ) -> Result<Option<Chosen>, String> {
        static TERRAFORM_DATA: LazyLock<Arc<Schema>> =
            LazyLock::new(|| Arc::new(fields::terraform_data()));
        if mode == Mode::Managed && kind == "terraform_data" {
            return Ok(Some(Chosen::of_any_version(&TERRAFORM_DATA)));
        }
        let names = [name(&wanted.source), kind.split('_').next().unwrap_or(kind)];
        let learned = self
            .learned
            .iter()
            .map(|it| (it.provider.as_str(), it.version, Candidate::Learned(it)));
        let built_in = BUILT_IN.iter().map(|it| (it.source, it.version, Candidate::BuiltIn(it)));
        let mut all: Vec<_> =
            learned.chain(built_in).filter(|it| names.contains(&name(it.0))).collect();
        all.sort_by_key(|(source, version, own)| {
            (
                wanted.versions.distance(*version),
                matches!(own, Candidate::BuiltIn(_)),
                *source != wanted.source,
                Reverse(*version),
            )
        });
        // Learned facts have only the types that some code used, so one that they lack may well exist.
        let in_use = all
            .iter()
            .find(|it| {
                matches!(it.2, Candidate::BuiltIn(_)) && wanted.versions.distance(it.1).0 == 0
            })
            .map(|it| it.1);
        for (source, version, candidate) in all {
            let schema = match candidate {
                Candidate::BuiltIn(own) => own.schema(mode, kind),
                Candidate::Learned(file) => {
                    let json =
                        if mode == Mode::Data { &file.data_sources } else { &file.resources }
                            .get(kind);
                    let schema = json.map(|it| fields::schema(kind, it.get())).transpose();
                    schema.map_err(|why| format!("the learned facts of `{kind}` in {source} {version} cannot be read: {why}"))?
                }
            };
            if let Some(schema) = schema {
                let matters = mode == Mode::Managed && !schema.is_exact;
                let distance = wanted.versions.distance(version);
                let stand_in = StandIn { source: source.into(), version };
                return Ok(Some(Chosen {
                    schema,
                    stand_in: Some(stand_in).filter(|_| matters && distance > Version(0, 0, 0)),
                    version: Some(version),
                    fit: match in_use {
                        _ if distance.0 == 0 => Fit::SameMajor,
                        Some(own) if own > version => Fit::Retired,
                        _ => Fit::OtherMajor,
                    },
                }));
            }
        }
        Ok(self.schemas.get(&(mode, kind.clone())).map(Chosen::of_any_version))
    }
}
