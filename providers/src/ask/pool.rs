//! Running providers with their schemas, and the pool that starts each provider on first use.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::binaries::ProviderBinary;
use super::store::DiskCache;
use crate::client::{PlanResult, PlannedObject, ProviderClient, ProviderError, Timeouts};
use crate::protocol::datum::Datum;
use crate::protocol::wire::Preamble;

pub struct RunningProvider<'a> {
    pub plugin: ProviderClient<'a>,
    /// The schema of each resource type, as JSON that is parsed only when it is needed.
    types: BTreeMap<Text, Box<RawValue>>,
}

#[derive(Deserialize, Serialize)]
pub struct TypeSchema {
    /// The version of the state's layout.
    pub version: i64,
    pub block: Entry,
}

#[derive(Deserialize, Serialize)]
struct StoredSchemas {
    preamble: Preamble,
    types: BTreeMap<Text, Box<RawValue>>,
}

impl<'a> RunningProvider<'a> {
    fn start(
        binary: &ProviderBinary,
        store: &DiskCache,
        timeouts: Timeouts<'a>,
    ) -> Result<RunningProvider<'a>, ProviderError> {
        let mut plugin = ProviderClient::new(binary.installed.clone(), timeouts)?;
        let known = store
            .read("schemas", &binary.fingerprint)
            .filter(|it: &StoredSchemas| it.preamble.may_skip_schema);
        let StoredSchemas { preamble, types } = match known {
            Some(known) => known,
            None => {
                let all = plugin.schemas()?;
                let stored = |(kind, block): (Text, Entry)| {
                    let version = all.versions.get(&kind).copied().unwrap_or_default();
                    Some((
                        kind,
                        serde_json::value::to_raw_value(&TypeSchema { version, block }).ok()?,
                    ))
                };
                let types = all.resources.into_iter().filter_map(stored).collect();
                let fresh = StoredSchemas { preamble: all.preamble, types };
                store.write("schemas", &binary.fingerprint, &fresh);
                fresh
            }
        };
        plugin.set_up(&preamble)?;
        Ok(RunningProvider { plugin, types })
    }

    pub fn has_type(&self, kind: &Text) -> bool {
        self.types.contains_key(kind)
    }

    pub fn schema(&self, kind: &Text) -> Option<TypeSchema> {
        serde_json::from_str(self.types.get(kind)?.get()).ok()
    }

    /// Plans one object. `None` if the provider rejects our made-up values, or crashes on them.
    pub fn plan(
        &mut self,
        kind: &Text,
        schema: &Entry,
        prior: &Datum,
        config: &Datum,
    ) -> Result<Option<PlannedObject>, ProviderError> {
        match self.plugin.plan(kind, schema, prior, config)? {
            PlanResult::Planned(planned) => Ok(Some(planned)),
            PlanResult::Refused(_) | PlanResult::Failed(ProviderError::Ended) => Ok(None),
            PlanResult::Failed(why) => Err(why),
        }
    }
}

/// The providers that have been started, by fingerprint. One that fails to start is not retried.
pub struct ProviderPool<'a> {
    timeouts: Timeouts<'a>,
    running: HashMap<String, Option<RunningProvider<'a>>>,
}

impl<'a> ProviderPool<'a> {
    pub fn new(timeouts: Timeouts<'a>) -> ProviderPool<'a> {
        ProviderPool { timeouts, running: HashMap::new() }
    }

    pub fn one(
        &mut self,
        binary: &ProviderBinary,
        store: &DiskCache,
    ) -> Result<&mut RunningProvider<'a>, ProviderError> {
        let is_new = !self.running.contains_key(&binary.fingerprint);
        let slot = self.running.entry(binary.fingerprint.clone()).or_default();
        if is_new {
            *slot = Some(RunningProvider::start(binary, store, self.timeouts)?);
        }
        slot.as_mut().ok_or(ProviderError::Ended)
    }

    pub fn two(
        &mut self,
        binaries: [&ProviderBinary; 2],
        store: &DiskCache,
    ) -> Result<[&mut RunningProvider<'a>; 2], ProviderError> {
        binaries.iter().try_for_each(|it| self.one(it, store).map(drop))?;
        let keys = binaries.map(|it| &it.fingerprint);
        match (keys[0] != keys[1]).then(|| self.running.get_disjoint_mut(keys)) {
            Some([Some(Some(old)), Some(Some(new))]) => Ok([old, new]),
            _ => Err(ProviderError::Ended),
        }
    }
}
