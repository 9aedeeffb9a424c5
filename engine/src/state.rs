//! A real state file. Editing it takes the place of `taint` and `state rm`, which cost a process
//! for each instance, and lets the cases in a batch be run together or apart.

use serde_json::{Map, Value as Json, json};
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::scenario::Step;
use tfchurn_sim::value::Text;

/// Up to 0.11 the entries are modules, and from 0.12 resources.
const ENTRIES: [&str; 2] = ["modules", "resources"];

#[derive(Clone, Debug, Default)]
pub(crate) struct RealState {
    /// All but the entries.
    header: Map<String, Json>,
    entries: Vec<Json>,
    is_by_module: bool,
}

impl RealState {
    pub fn parse(text: &str) -> Option<RealState> {
        let mut header: Map<String, Json> = serde_json::from_str(text).ok()?;
        let is_by_module = header.contains_key(ENTRIES[0]);
        let entries = header.remove(ENTRIES[usize::from(!is_by_module)]);
        let entries = if let Some(Json::Array(entries)) = entries { entries } else { Vec::new() };
        Some(RealState { header, entries, is_by_module })
    }

    /// `None` if nothing was ever applied.
    pub fn to_json(&self) -> Option<String> {
        let mut whole = self.header.clone();
        whole.insert(ENTRIES[usize::from(!self.is_by_module)].into(), self.entries.clone().into());
        (!self.header.is_empty()).then(|| Json::Object(whole).to_string())
    }

    /// What lies within the root's call `module`.
    pub fn part(&self, module: &str) -> RealState {
        let is_within = |entry: &&Json| match self.is_by_module {
            true => entry["path"][1] == module,
            false => entry["module"].as_str().and_then(|it| it.split('.').nth(1)) == Some(module),
        };
        let mut header = self.header.clone();
        header.remove("check_results");
        let entries = self.entries.iter().filter(is_within).cloned().collect();
        RealState { header, entries, is_by_module: self.is_by_module }
    }

    pub fn joined<'a>(parts: impl IntoIterator<Item = &'a RealState>) -> RealState {
        let mut whole = RealState::default();
        for part in parts.into_iter().filter(|part| !part.header.is_empty()) {
            (whole.header, whole.is_by_module) = (part.header.clone(), part.is_by_module);
            whole.entries.extend(part.entries.iter().cloned());
        }
        if whole.is_by_module {
            whole.entries.insert(0, json!({ "path": ["root"], "resources": {} }));
        }
        whole
    }

    /// Taints and removes what `step` names `within` some modules. False if one is not there.
    pub fn edit(&mut self, within: &[Text], step: &Step) -> bool {
        let mut edits = (step.taint.iter().map(|it| (it, true)))
            .chain(step.vanish.iter().map(|it| (it, false)));
        edits.all(|(address, is_taint)| match self.is_by_module {
            true => self.edit_module(within, address, is_taint).is_some(),
            false => self.edit_resource(within, address, is_taint).is_some(),
        })
    }

    fn edit_module(&mut self, within: &[Text], address: &Address, is_taint: bool) -> Option<()> {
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

    fn edit_resource(&mut self, within: &[Text], address: &Address, is_taint: bool) -> Option<()> {
        let own = address.resource.modules.iter().zip(address.module_keys.iter());
        let calls = within.iter().map(|name| (name, &Key::None)).chain(own);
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
        let position = instances.iter().position(|it| it["index_key"] == key)?;
        if is_taint {
            instances[position].as_object_mut()?.insert("status".into(), "tainted".into());
        } else if instances.len() > 1 {
            instances.remove(position);
        } else {
            self.entries.remove(at);
        }
        Some(())
    }

    /// The targets of `step` `within` some modules, as this release writes them. Up to 0.11, the
    /// only instance of a `count` has no index.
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
