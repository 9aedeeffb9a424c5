//! What is known about each resource type, from two sources.
//!
//! A provider's [`Schema`] says which changes update an object and which replace it.
//! [`TypeFacts`] describe the behaviour of the cloud's API that no schema has, such as which names
//! must be unique. [`Knowledge`] holds both.

mod adviser;
mod built_in;
mod built_in_cloud;
mod choice;
mod cloud;
mod conform;
mod diff;
mod equivalence;
mod families;
mod fields;
mod imported;
mod known_type;
pub mod learned;
pub mod paths;
mod schema;
mod stored_form;
mod upgrade;
mod value_rules;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use adviser::{
    Adviser, EditAdvice, InstanceRevision, ProviderDependency, UpgradeAdvice, UpgradeRefusal,
};
pub(crate) use choice::RequiredProvider;
pub use choice::{FallbackVersion, VersionFit};
pub use cloud::{
    Cloud, Holding, InUse, Owned, Parent, Renewal, SharedSetting, Stores, TypeFacts, Unique,
};
pub(crate) use diff::{Differ, sets_new_argument};
pub(crate) use equivalence::becomes_link;
pub(crate) use families::ALL;
pub use known_type::KnownType;
pub use schema::{Derivation, Effect, Field, Nesting, OnUpdate, Schema, Shape};
pub use stored_form::Normalisation;
pub(crate) use stored_form::fill_form;
pub(crate) use value_rules::Siblings;
pub use value_rules::ValueRules;

use crate::address::Mode;
use crate::value::Text;

/// The facts and schemas that a user or a case adds. Lookups lay them over the built-in ones.
#[derive(Clone, Debug, Default)]
pub struct Knowledge {
    cloud: Cloud,
    schemas: BTreeMap<(Mode, Text), Arc<Schema>>,
    /// The files that `tfchurn learn` wrote. If two are for the same version, the earlier one is
    /// used.
    learned: Vec<Arc<learned::ProviderFile>>,
}

impl Knowledge {
    /// Adds facts about clouds. If `cloud` gives a field for a type, such as `unique`, that
    /// overrides the same field of the type's earlier facts. The other fields are kept.
    pub fn add_facts(&mut self, cloud: Cloud) {
        self.cloud.aliases.extend(cloud.aliases);
        let families: Vec<_> =
            cloud.families.into_iter().filter(|it| !self.cloud.families.contains(it)).collect();
        self.cloud.families.extend(families);
        for (existing, more) in [
            (&mut self.cloud.resources, cloud.resources),
            (&mut self.cloud.data_sources, cloud.data_sources),
        ] {
            for (kind, facts) in more {
                let merged = existing
                    .get(&kind)
                    .map_or(facts.clone(), |earlier| Arc::new(facts.over(earlier)));
                existing.insert(kind, merged);
            }
        }
    }

    /// Adds the output of `terraform providers schema -json`, for the types that `tfchurn learn` has
    /// not probed.
    pub fn add_schemas(&mut self, json: &str) -> Result<(), serde_json::Error> {
        self.schemas.extend(imported::schemas(json)?);
        Ok(())
    }

    /// The facts that were added to the built-in ones.
    pub fn added_facts(&self) -> &Cloud {
        &self.cloud
    }

    /// Adds a file that `tfchurn learn` wrote.
    pub fn add_learned(&mut self, file: learned::ProviderFile) {
        self.learned.push(Arc::new(file));
    }

    /// Resolves an alias of a type or a provider to the name that the facts use.
    pub fn main_name<'a>(&'a self, name: &'a Text) -> &'a Text {
        self.cloud
            .aliases
            .get(name)
            .or_else(|| built_in_cloud::SHARED.aliases.get(name))
            .unwrap_or(name)
    }

    fn facts(&self, mode: Mode, kind: &Text) -> Option<Arc<TypeFacts>> {
        let main = self.main_name(kind);
        let added = self.cloud.get(mode, kind).or_else(|| self.cloud.get(mode, main));
        match (added, built_in_cloud::facts(mode, main)) {
            (Some(added), Some(built_in)) => Some(Arc::new(added.over(&built_in))),
            (added, built_in) => added.or(built_in),
        }
    }
}
