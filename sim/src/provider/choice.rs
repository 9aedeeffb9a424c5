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
        let StandIn { source, version } = self;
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

pub(super) type Chosen = (Arc<Schema>, Option<StandIn>);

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
            return Ok(Some((TERRAFORM_DATA.clone(), None)));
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
                let is_other = matters && wanted.versions.distance(version) > Version(0, 0, 0);
                return Ok(Some((
                    schema,
                    is_other.then(|| StandIn { source: source.into(), version }),
                )));
            }
        }
        Ok(self.schemas.get(&(mode, kind.clone())).map(|it| (it.clone(), None)))
    }
}
