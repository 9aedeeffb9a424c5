//! Reads and edits a real state file.
//!
//! Editing the file is faster than running `taint` or `state rm`, which cost a process per instance.
//! It also lets the states of the cases in a batch be merged and split.

use serde_json::{Map, Value as Json, json};
use tfchurn_providers::cloud;
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::value::Text;

/// The key of the state's main list: `modules` up to 0.11, and `resources` from 0.12.
const ENTRY_LIST_KEYS: [&str; 2] = ["modules", "resources"];

#[derive(Clone, Debug, Default)]
pub(crate) struct RealState {
    /// Every top-level field except the list of entries.
    header: Map<String, Json>,
    entries: Vec<Json>,
    /// Whether the state has the layout of 0.11 and earlier.
    has_legacy_layout: bool,
}

/// A managed object that a state holds.
#[derive(Clone, Debug)]
pub(crate) struct StateObject {
    pub address: Address,
    pub id: String,
    pub is_deposed: bool,
    pub is_tainted: bool,
    /// The object's complete JSON in the state.
    pub entry: Json,
}

/// Whether `address` has a test cloud type, so that its object exists outside the state too.
pub(crate) fn is_in_cloud(address: &Address) -> bool {
    address.resource.block.kind.split('_').next() == Some(cloud::PROVIDER)
}

impl RealState {
    /// The managed objects. Always empty for a state of 0.11 or earlier.
    pub fn objects(&self) -> Vec<StateObject> {
        let object = |entry: &Json, instance: &Json| {
            let module = entry["module"].as_str().map(|it| format!("{it}.")).unwrap_or_default();
            let (kind, name) = (entry["type"].as_str()?, entry["name"].as_str()?);
            let key = instance.get("index_key").map(|it| format!("[{it}]")).unwrap_or_default();
            Some(StateObject {
                address: format!("{module}{kind}.{name}{key}").parse().ok()?,
                id: instance["attributes"]["id"].as_str()?.into(),
                is_deposed: instance["deposed"].is_string(),
                is_tainted: instance["status"] == "tainted",
                entry: instance.clone(),
            })
        };
        let managed = self.entries.iter().filter(|it| it["mode"] == "managed");
        let instances = managed.flat_map(|entry| {
            entry["instances"].as_array().into_iter().flatten().map(move |it| (entry, it))
        });
        instances.filter_map(|(entry, instance)| object(entry, instance)).collect()
    }

    pub fn parse(text: &str) -> Option<RealState> {
        let mut header: Map<String, Json> = serde_json::from_str(text).ok()?;
        let has_legacy_layout = header.contains_key(ENTRY_LIST_KEYS[0]);
        let entries = header.remove(ENTRY_LIST_KEYS[usize::from(!has_legacy_layout)]);
        let entries = if let Some(Json::Array(entries)) = entries { entries } else { Vec::new() };
        Some(RealState { header, entries, has_legacy_layout })
    }

    /// `None` if nothing was ever applied.
    pub fn to_json(&self) -> Option<String> {
        let mut whole = self.header.clone();
        whole.insert(
            ENTRY_LIST_KEYS[usize::from(!self.has_legacy_layout)].into(),
            self.entries.clone().into(),
        );
        (!self.header.is_empty()).then(|| Json::Object(whole).to_string())
    }

    /// The part of the state within the root's module call named `module`.
    pub fn part(&self, module: &str) -> RealState {
        let is_within = |entry: &&Json| match self.has_legacy_layout {
            true => entry["path"][1] == module,
            false => entry["module"].as_str().and_then(|it| it.split('.').nth(1)) == Some(module),
        };
        let mut header = self.header.clone();
        header.remove("check_results");
        let entries = self.entries.iter().filter(is_within).cloned().collect();
        RealState { header, entries, has_legacy_layout: self.has_legacy_layout }
    }

    /// Forgets every resource, module and output whose name starts with `prefix`.
    pub fn remove_named(&mut self, prefix: &str) {
        let has_it = |it: &Json| it.as_str().is_some_and(|it| it.contains(prefix));
        self.entries.retain(|it| !has_it(&it["module"]) && !has_it(&it["name"]));
        if let Some(Json::Object(outputs)) = self.header.get_mut("outputs") {
            outputs.retain(|name, _| !name.starts_with(prefix));
        }
    }

    /// Merges the states of several cases into one. This is the inverse of `part`.
    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a RealState>) -> RealState {
        let mut whole = RealState::default();
        for part in parts.into_iter().filter(|part| !part.header.is_empty()) {
            (whole.header, whole.has_legacy_layout) = (part.header.clone(), part.has_legacy_layout);
            whole.entries.extend(part.entries.iter().cloned());
        }
        if whole.has_legacy_layout {
            whole.entries.insert(0, json!({ "path": ["root"], "resources": {} }));
        }
        whole
    }

    /// Taints and removes the instances that `step` names, below the module path `within`. Returns
    /// false if one is missing. A vanished test cloud object stays in the state for a refresh to find.
    pub fn edit(&mut self, within: &[Text], step: &Step) -> bool {
        let edits = (step.taint.iter().map(|it| (it, true)))
            .chain(step.vanish.iter().filter(|it| !is_in_cloud(it)).map(|it| (it, false)));
        let missing = edits.filter(|(address, is_taint)| match self.has_legacy_layout {
            true => self.edit_legacy_instance(within, address, *is_taint).is_none(),
            false => self.edit_instance(within, address, *is_taint).is_none(),
        });
        missing.count() == 0
    }

    fn edit_legacy_instance(
        &mut self,
        within: &[Text],
        address: &Address,
        is_taint: bool,
    ) -> Option<()> {
        let path = module_path(within.iter().chain(&address.resource.modules));
        let module = self.entries.iter_mut().find(|entry| entry["path"] == path)?;
        let resources = module.get_mut("resources")?.as_object_mut()?;
        let block = &address.resource.block;
        let names = match address.key {
            Key::None | Key::Index(0) => vec![block.to_string(), format!("{block}.0")],
            Key::Index(index) => vec![format!("{block}.{index}")],
            Key::Name(_) => Vec::new(),
        };
        let name = names.iter().find(|name| resources.contains_key(*name))?;
        if !is_taint {
            return resources.remove(name).map(drop);
        }
        let primary = resources.get_mut(name)?.get_mut("primary")?.as_object_mut()?;
        primary.insert("tainted".into(), true.into());
        Some(())
    }

    fn edit_instance(&mut self, within: &[Text], address: &Address, is_taint: bool) -> Option<()> {
        let nested = address.resource.modules.iter().zip(address.module_keys.iter());
        let calls = within.iter().map(|name| (name, &Key::None)).chain(nested);
        let module: Vec<_> = calls.map(|(name, key)| format!("module.{name}{key}")).collect();
        let (module, block) = (module.join("."), &address.resource.block);
        let at = self.entries.iter().position(|entry| {
            entry["module"].as_str().unwrap_or_default() == module
                && entry["mode"] == "managed"
                && entry["type"] == *block.kind
                && entry["name"] == *block.name
        })?;
        let instances = self.entries[at].get_mut("instances")?.as_array_mut()?;
        let key = match &address.key {
            Key::None => Json::Null,
            Key::Index(index) => (*index).into(),
            Key::Name(name) => name.as_str().into(),
        };
        let position =
            instances.iter().position(|it| it["index_key"] == key && it["deposed"].is_null())?;
        if is_taint {
            instances[position].as_object_mut()?.insert("status".into(), "tainted".into());
            return Some(());
        }
        // Like `state rm`, this also forgets the instance's deposed objects.
        instances.retain(|it| it["index_key"] != key);
        if instances.is_empty() {
            self.entries.remove(at);
        }
        Some(())
    }

    /// The targets of `step` below the module path `within`, in this release's notation. Up to
    /// 0.11, the only instance of a `count` has no index.
    pub fn targets(&self, within: &[Text], step: &Step) -> Vec<Pattern> {
        let written = |target: &Pattern| {
            let calls = within.iter().map(|name| (name.clone(), Key::None));
            let modules: Vec<_> = calls.chain(target.modules.iter().cloned()).collect();
            let path = module_path(modules.iter().map(|(name, _)| name));
            let resource = target.resource.clone().map(|(block, key)| {
                let has_it = |it: &Json| {
                    it["path"] == path && it["resources"][block.to_string()].is_object()
                };
                let is_only =
                    key == Key::Index(0) && step.set.is_empty() && self.entries.iter().any(has_it);
                (block, if is_only { Key::None } else { key })
            });
            Pattern { modules, resource }
        };
        step.target.iter().map(written).collect()
    }

    /// The text of each template that the template provider has rendered.
    pub fn templates(&self) -> Vec<&str> {
        let resources =
            self.entries.iter().flat_map(|entry| match entry["resources"].as_object() {
                Some(resources) => resources.values().collect(),
                None => vec![entry],
            });
        let instances = resources.filter(|it| it["type"] == "template_file").flat_map(|it| {
            it["instances"].as_array().into_iter().flatten().chain([&it["primary"]])
        });
        instances.filter_map(|it| it["attributes"]["template"].as_str()).collect()
    }
}

fn module_path<'a>(modules: impl Iterator<Item = &'a Text>) -> Json {
    ["root"].into_iter().chain(modules.map(Text::as_str)).collect()
}
