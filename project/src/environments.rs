//! The sets of values with which one root module is deployed, such as `envs/prod.tfvars`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Config;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::read_variables;
use tfchurn_sim::value::{Text, Value};
use walkdir::{DirEntry, WalkDir};

use crate::paths::{checkout_of, file_name, has_code, is_variable_file, real};
use crate::repository::EXAMPLE_FOLDERS;

/// Folders of these names, beside the root or above it, may hold its values.
const HOLDERS: [&str; 10] = [
    "config",
    "configs",
    "env",
    "environment",
    "environments",
    "envs",
    "tfvars",
    "variables",
    "vars",
    "workspaces",
];
/// Files of these names go with each of the others in their folder.
const SHARED: [&str; 8] =
    ["base", "common", "credentials", "defaults", "global", "secret", "secrets", "shared"];
const MOST_LEVELS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Environment {
    pub name: String,
    /// From the root module, the weakest first.
    pub files: Vec<PathBuf>,
}

impl Environment {
    pub fn values(&self, config: &Config) -> Result<BTreeMap<Text, Value>, Diagnostic> {
        let read = self.files.iter().map(|it| read_variables(config, &config.folder.full_path(it)));
        Ok(read.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
    }
}

fn stem(file: &Path) -> String {
    file_name(file)
        .trim_end_matches(".json")
        .trim_end_matches(".tfvars")
        .trim_end_matches(".auto")
        .into()
}

fn is_shared(file: &Path) -> bool {
    SHARED.contains(&&*stem(file))
}

/// Those in `top`, and in the folders under it that have no code of their own.
fn variable_files(top: &Path) -> Vec<PathBuf> {
    let is_ours = |it: &DirEntry| {
        let name = it.file_name().to_string_lossy();
        let is_other =
            name.starts_with('.') || EXAMPLE_FOLDERS.contains(&&*name) && it.depth() == 1;
        it.depth() == 0 || !(is_other || it.file_type().is_dir() && has_code(it.path()))
    };
    let walk = WalkDir::new(top)
        .max_depth(MOST_LEVELS)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_ours);
    walk.flatten()
        .map(DirEntry::into_path)
        .filter(|it| is_variable_file(&file_name(it)) && it.is_file())
        .collect()
}

/// In the order of their names.
pub fn of(config: &Config) -> Vec<Environment> {
    // A Terragrunt unit is one environment by itself.
    let root = config.folder.root().filter(|it| config.folder.home() == Some(it));
    let Some(root) = root.map(real) else { return Vec::new() };
    let (own_name, top) = (file_name(&root), checkout_of(&root).unwrap_or(root.clone()));
    let is_automatic = |file: &PathBuf| {
        file.parent() == Some(&root)
            && (stem(file) == "terraform" || file_name(file).contains(".auto.tfvars"))
    };
    let mut all = variable_files(&root);
    all.retain(|it| !is_automatic(it));
    let mut named: Vec<(String, &PathBuf)> = Vec::new();
    let (inside, folder_name) =
        (all.len(), |file: &Path| file_name(file.parent().unwrap_or(file)).into_owned());
    let above = root.ancestors().skip(1).take(MOST_LEVELS).take_while(|it| it.starts_with(&top));
    let holders = above
        .flat_map(|it| HOLDERS.map(|name| it.join(name)))
        .filter(|it| !root.starts_with(it) && !has_code(it));
    all.extend(holders.flat_map(|it| variable_files(&it)));
    let is_only_root = || {
        let siblings =
            root.parent().and_then(|it| it.read_dir().ok()).into_iter().flatten().flatten();
        siblings.filter(|it| has_code(&it.path())).count() == 1
    };
    for (at, file) in all.iter().enumerate().filter(|(_, it)| !is_shared(it)) {
        let is_near = at < inside || file.ancestors().nth(2) == root.parent() && is_only_root();
        let is_in_own_folder =
            file.strip_prefix(&root).is_ok_and(|it| it.iter().count() == MOST_LEVELS);
        named.extend(match stem(file) {
            own if own == own_name && file.parent() != Some(&root) => {
                Some((folder_name(file), file))
            }
            own if is_in_own_folder || (own == "terraform" && at < inside) => {
                Some((folder_name(file), file))
            }
            own => (is_near || folder_name(file) == own_name).then_some((own, file)),
        });
    }
    // With nothing to go with, a shared file stands for itself.
    let alone = all[..inside].iter().filter(|_| named.is_empty()).map(|it| (stem(&all[0]), it));
    let mut by_name: BTreeMap<String, Vec<&PathBuf>> = BTreeMap::new();
    for (name, file) in alone.chain(named.iter().cloned()) {
        let shared = all
            .iter()
            .filter(|it| is_shared(it) && it.parent().is_some_and(|it| file.starts_with(it)));
        let files = by_name.entry(name).or_default();
        files.extend(shared.chain([file]));
        files.sort_by_key(|it| (!is_shared(it), it.iter().count(), *it));
        files.dedup();
    }
    let environment = |(name, files): (String, Vec<&PathBuf>)| Environment {
        files: files.into_iter().filter_map(|it| pathdiff::diff_paths(it, &root)).collect(),
        name,
    };
    // A file that sets none of the variables is for something else, such as the backend.
    by_name
        .into_iter()
        .map(environment)
        .filter(|it| !it.values(config).is_ok_and(|it| it.is_empty()))
        .collect()
}
