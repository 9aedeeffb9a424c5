//! What providers and the clouds behind them do with a resource type.

mod cloud;
mod conform;
mod diff;
mod imported;
mod known_type;
mod measured;
mod schema;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use cloud::{Cloud, Holding, InUse, Normalisation, Renewal, Slot, TypeFacts, Unique};
pub use diff::{Differ, Effect};
pub use known_type::KnownType;
pub use schema::{Derivation, Field, Nesting, OnUpdate, Schema, Shape};

use crate::address::Mode;
use crate::value::Text;

/// The built-in facts, with what a user or a case adds to them.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    cloud: Cloud,
    schemas: BTreeMap<(Mode, Text), Arc<Schema>>,
}

impl Knowledge {
    /// Each kind of fact that an entry gives replaces the earlier one of that kind for its type.
    pub fn add_facts(&mut self, cloud: Cloud) {
        for (own, more) in [
            (&mut self.cloud.resources, cloud.resources),
            (&mut self.cloud.data_sources, cloud.data_sources),
        ] {
            for (kind, facts) in more {
                let merged =
                    own.get(&kind).map_or(facts.clone(), |earlier| Arc::new(facts.over(earlier)));
                own.insert(kind, merged);
            }
        }
    }

    /// Adds the output of `terraform providers schema -json`, for types with no measured facts.
    pub fn add_schemas(&mut self, json: &str) -> Result<(), serde_json::Error> {
        self.schemas.extend(imported::schemas(json)?);
        Ok(())
    }

    /// The facts that were added.
    pub fn added_facts(&self) -> &Cloud {
        &self.cloud
    }

    fn schema(&self, mode: Mode, kind: &Text) -> Option<Arc<Schema>> {
        measured::schema(mode, kind).or_else(|| self.schemas.get(&(mode, kind.clone())).cloned())
    }

    fn facts(&self, mode: Mode, kind: &str) -> Option<Arc<TypeFacts>> {
        match (self.cloud.get(mode, kind), Cloud::built_in().get(mode, kind)) {
            (Some(added), Some(built_in)) => Some(Arc::new(added.over(&built_in))),
            (added, built_in) => added.or(built_in),
        }
    }
}
