//! Which root in the repository writes the state that a `terraform_remote_state` reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder, ModuleId, read_blocks, tidy};
use tfchurn_sim::source::Sources;
use tfchurn_sim::syntax::{Block, Body};
use tfchurn_sim::value::{Text, Value};

use crate::expressions::Scope;
use crate::paths::{files_in, has_code, real};
use crate::terragrunt::{Unit, Units};

/// A backend's settings that tell one state from another, and those that say which store it is in.
const NAMING: [&str; 6] = ["address", "key", "name", "path", "prefix", "secret_suffix"];
const STORES: [&str; 5] =
    ["bucket", "container_name", "namespace", "organization", "storage_account_name"];

/// Where a state is kept.
#[derive(Clone)]
pub(crate) struct Location {
    backend: Text,
    settings: BTreeMap<Text, Text>,
}

impl Location {
    /// `folder` is where Terraform runs.
    fn of(backend: &str, config: &Value, folder: &Path) -> Location {
        let maps = [Some(config), config.get("workspaces")]
            .into_iter()
            .flatten()
            .filter_map(Value::as_map);
        let texts = maps
            .flat_map(|it| it.entries())
            .filter_map(|(name, it)| Some((name.clone(), it.as_text()?.clone())));
        let mut settings: BTreeMap<Text, Text> = texts.collect();
        if backend == "local" {
            let path = tidy(
                &real(folder).join(settings.get("path").map_or("terraform.tfstate", Text::as_str)),
            );
            settings.insert("path".into(), path.to_string_lossy().as_ref().into());
        }
        Location { backend: backend.into(), settings }
    }

    /// The folder of a local state, which is usually its root's even where no repository leads to it.
    pub fn local_folder(&self) -> Option<&Path> {
        Path::new(self.settings.get("path").filter(|_| self.backend == "local")?.as_str()).parent()
    }

    /// A store that only one side names may come from `-backend-config`.
    pub fn is_same(&self, other: &Location) -> bool {
        let both = |name: &&str| Some(self.settings.get(*name)? == other.settings.get(*name)?);
        self.backend == other.backend
            && NAMING.iter().any(|it| both(it) == Some(true))
            && NAMING.iter().chain(&STORES).all(|it| both(it) != Some(false))
    }
}

/// Each `terraform_remote_state` in the root module that reads one state, by its address.
pub(crate) fn reads(config: &Config, variables: &BTreeMap<Text, Value>) -> Vec<(String, Location)> {
    let (blocks, Some(folder)) = (&config[ModuleId::ROOT].blocks, config.folder.root()) else {
        return Vec::new();
    };
    let is_read = |it: &&Block| {
        it.kind.text == "data"
            && it.labels.first().is_some_and(|it| it.text == "terraform_remote_state")
            && ["count", "for_each", "workspace"].iter().all(|name| it.body.get(name).is_none())
    };
    if !blocks.iter().any(|it| is_read(&it)) {
        return Vec::new();
    }
    let mut scope = Scope::new(folder, Vec::new(), None);
    let given = config.root_variables().filter_map(|(_, name, it)| {
        Some((name.clone(), variables.get(name).or(it.default.as_ref())?.clone()))
    });
    scope.define("var", Value::object(given));
    scope
        .define("path", Value::object(["module", "root", "cwd"].map(|it| (it.into(), ".".into()))));
    scope.define_locals(
        blocks
            .iter()
            .filter(|it| it.kind.text == "locals")
            .flat_map(|it| &it.body.attributes)
            .collect(),
    );
    let read = |block: &Block| {
        let (backend, settings) =
            (scope.setting(&block.body, "backend"), scope.setting(&block.body, "config"));
        let is_placed = backend.as_str()? != "local"
            || settings.get("path").is_some_and(|it| it.as_str().is_some());
        let address = format!("data.terraform_remote_state.{}", block.labels.last()?.text);
        is_placed.then(|| Some((address, Location::of(backend.as_str()?, &settings, folder))))?
    };
    blocks.iter().filter(is_read).filter_map(read).collect()
}

/// The real path of each folder under `top` that could be a root, with where it would keep its state.
pub(crate) fn writers(top: &Path) -> Vec<(PathBuf, Location)> {
    let files: Vec<PathBuf> = files_in(top).collect();
    let mut folders: Vec<&Path> = files.iter().filter_map(|it| it.parent()).collect();
    folders.sort();
    folders.dedup();
    let of_unit = |(folder, _): (PathBuf, _)| {
        let (backend, config) = Unit::read(&folder, &|_| None).ok()??.backend?;
        Some((folder.clone(), Location::of(backend.as_str()?, &config, &folder)))
    };
    let plain = folders
        .into_iter()
        .filter(|it| has_code(it))
        .filter_map(|it| Some((it.to_owned(), location_of(it)?)));
    plain.chain(Units::among(&files).all.into_iter().filter_map(of_unit)).collect()
}

pub(crate) fn location_of(folder: &Path) -> Option<Location> {
    fn settings(body: &Body, scope: &Scope) -> Value {
        let own = body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value)));
        Value::object(
            own.chain(
                body.blocks.iter().map(|it| (it.kind.text.clone(), settings(&it.body, scope))),
            ),
        )
    }
    let blocks =
        read_blocks(&Folder::on_disk(folder), Path::new(""), true, &mut Sources::default())
            .ok()??;
    let mut inner =
        blocks.iter().filter(|it| it.kind.text == "terraform").flat_map(|it| &it.body.blocks);
    let Some(block) = inner.rfind(|it| matches!(&*it.kind.text, "backend" | "cloud")) else {
        return Some(Location::of("local", &Value::NULL, folder));
    };
    let backend = block.labels.first().map_or("remote", |it| &it.text);
    Some(Location::of(
        backend,
        &settings(&block.body, &Scope::new(folder, Vec::new(), None)),
        folder,
    ))
}
