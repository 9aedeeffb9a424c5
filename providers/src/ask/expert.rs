//! A running provider, with the schemas of its types.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tfchurn_sim::provider::learned::Entry;
use tfchurn_sim::value::Text;

use super::binaries::Binary;
use super::store::Store;
use crate::client::{Breakdown, Patience, Planned, Plugin, Reply};
use crate::protocol::datum::Datum;
use crate::protocol::wire::Preamble;

pub struct Expert<'a> {
    pub plugin: Plugin<'a>,
    /// Each is read only when it is needed.
    types: BTreeMap<Text, Box<RawValue>>,
}

#[derive(Deserialize, Serialize)]
pub struct TypeSchema {
    /// That of the state's layout.
    pub version: i64,
    pub block: Entry,
}

#[derive(Deserialize, Serialize)]
struct StoredSchemas {
    preamble: Preamble,
    types: BTreeMap<Text, Box<RawValue>>,
}

impl<'a> Expert<'a> {
    fn start(
        binary: &Binary,
        store: &Store,
        patience: Patience<'a>,
    ) -> Result<Expert<'a>, Breakdown> {
        let mut plugin = Plugin::new(binary.installed.clone(), patience)?;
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
                let own = StoredSchemas { preamble: all.preamble, types };
                store.write("schemas", &binary.fingerprint, &own);
                own
            }
        };
        plugin.set_up(&preamble)?;
        Ok(Expert { plugin, types })
    }

    pub fn has_type(&self, kind: &Text) -> bool {
        self.types.contains_key(kind)
    }

    pub fn schema(&self, kind: &Text) -> Option<TypeSchema> {
        serde_json::from_str(self.types.get(kind)?.get()).ok()
    }

    /// `None` if it refuses, or crashes on what we made up.
    pub fn plan(
        &mut self,
        kind: &Text,
        schema: &Entry,
        prior: &Datum,
        config: &Datum,
    ) -> Result<Option<Planned>, Breakdown> {
        match self.plugin.plan(kind, schema, prior, config)? {
            Reply::Planned(planned) => Ok(Some(planned)),
            Reply::Refused(_) | Reply::Lost(Breakdown::Ended) => Ok(None),
            Reply::Lost(why) => Err(why),
        }
    }
}

/// Each is started when it is first asked. One that cannot be started is waited for only once.
pub struct Experts<'a> {
    patience: Patience<'a>,
    running: HashMap<String, Option<Expert<'a>>>,
}

impl<'a> Experts<'a> {
    pub fn new(patience: Patience<'a>) -> Experts<'a> {
        Experts { patience, running: HashMap::new() }
    }

    pub fn one(&mut self, binary: &Binary, store: &Store) -> Result<&mut Expert<'a>, Breakdown> {
        let is_new = !self.running.contains_key(&binary.fingerprint);
        let own = self.running.entry(binary.fingerprint.clone()).or_default();
        if is_new {
            *own = Some(Expert::start(binary, store, self.patience)?);
        }
        own.as_mut().ok_or(Breakdown::Ended)
    }

    pub fn two(
        &mut self,
        binaries: [&Binary; 2],
        store: &Store,
    ) -> Result<[&mut Expert<'a>; 2], Breakdown> {
        binaries.iter().try_for_each(|it| self.one(it, store).map(drop))?;
        let keys = binaries.map(|it| &it.fingerprint);
        match (keys[0] != keys[1]).then(|| self.running.get_disjoint_mut(keys)) {
            Some([Some(Some(old)), Some(Some(new))]) => Ok([old, new]),
            _ => Err(Breakdown::Ended),
        }
    }
}
