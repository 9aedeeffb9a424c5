//! Finds the environments of a root: the sets of values that it is deployed with, such as
//! `envs/prod.tfvars`.
//!
//! In a conventional layout, the names of files and folders determine which files form an
//! environment and what it is called. Any other variables file that sets a variable of the root (it
//! "fits" the root) is an environment by itself, whatever its name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{FileKind, Vfs};

use crate::paths::{
    ancestors_in_repository, file_name, has_code, is_automatic, is_variable_file, relative,
};
use crate::project::Project;
use crate::settings::{Environment, Settings};

/// A folder with one of these names may hold a root's variables files, if it is beside the root or
/// beside one of the root's parent folders.
const VALUE_FOLDERS: [&str; 10] = [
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
/// A variables file with one of these stems, such as `common.tfvars`, is added to every environment
/// whose files are in or under its folder.
const SHARED_STEMS: [&str; 8] =
    ["base", "common", "credentials", "defaults", "global", "secret", "secrets", "shared"];
const MAX_DEPTH: usize = 3;

/// The environments of the nearest settings file that declares any. `root` is a real path.
pub(super) fn declared(vfs: &Vfs, root: &Path) -> Result<Vec<Environment>, Diagnostic> {
    for place in ancestors_in_repository(vfs, root) {
        let mut all = Settings::read(&Folder::new(vfs, &place))?.environments;
        for file in all.iter_mut().flat_map(|it| &mut it.var_files) {
            *file = relative(&vfs.real(&place.join(&file)), root).into();
        }
        if !all.is_empty() {
            return Ok(all);
        }
    }
    Ok(Vec::new())
}

/// The environments that the variables files around a root suggest.
#[derive(Default)]
pub(super) struct DiscoveredEnvironments {
    /// The environments in a conventional layout, sorted by name.
    pub conventional: Vec<Environment>,
    /// An environment for each file that fits the root and is outside any conventional layout.
    pub others: Vec<Environment>,
    /// Environments that are less likely to be real. These are files elsewhere in the repository
    /// that also set variables which the root lacks, or that a `.tfchurn.hcl` assigns to an
    /// environment. They also include conventional environments with their files in another order.
    pub doubtful: Vec<Environment>,
}

struct Finder<'a> {
    project: &'a Project,
    vfs: Vfs,
    config: &'a Config,
    root: PathBuf,
}

/// `root` is the real path of the folder of `config`.
pub(super) fn discover(
    project: &Project,
    config: &Config,
    root: PathBuf,
) -> DiscoveredEnvironments {
    let finder = Finder { project, vfs: project.vfs.unrecorded(), config, root };
    let mut inside = finder.variable_files(&finder.root, usize::MAX);
    inside.retain(|it| it.parent() != Some(&finder.root) || !is_automatic(&file_name(it)));
    let conventional = finder.conventional(&inside);
    let conventional_files: BTreeSet<&PathBuf> = conventional.values().flatten().collect();
    let mut found = DiscoveredEnvironments::default();

    let elsewhere = project.terraform_files().iter().filter(|it| {
        is_variable_file(&file_name(it))
            && !it.starts_with(&finder.root)
            && !finder.belongs_to_other_root(it)
    });
    for file in inside.iter().chain(elsewhere).filter(|it| !conventional_files.contains(it)) {
        let name = relative(file, &finder.root)
            .trim_start_matches("../")
            .replace(".json", "")
            .replace(".tfvars", "");
        let environment = finder.environment(name, std::slice::from_ref(file), None);
        let is_near = file.starts_with(&finder.root) || finder.is_named_in(file);
        match finder.count_matches(file) {
            (0, _) => {}
            // A file far from the root is doubtful if it also sets unknown variables, or if some
            // `.tfchurn.hcl` names it, since it then probably belongs to another root.
            (_, others) if is_near || (others == 0 && !project.declared_files().contains(file)) => {
                found.others.push(environment)
            }
            _ => found.doubtful.push(environment),
        }
    }
    // A file that sets none of the root's variables, but does set others, has another purpose, such
    // as configuring the backend.
    let is_for_root = |file: &PathBuf| !matches!(finder.count_matches(file), (0, 1..));
    let conventional = conventional.iter().filter(|it| it.1.iter().any(is_for_root));
    // If two files of an environment set the same variable, we cannot tell which is meant to win.
    // So the earlier file is also tried in last place, where it overrides the others.
    for (name, files) in conventional.clone() {
        let assigned = |file| finder.project.assigned_in(file).unwrap_or_default();
        for (at, file) in files.iter().enumerate().filter(|it| !is_shared(it.1)) {
            if files[at + 1..].iter().any(|later| !assigned(file).is_disjoint(&assigned(later))) {
                let reordered = [&files[..at], &files[at + 1..], &files[at..=at]].concat();
                found.doubtful.push(finder.environment(
                    format!("{name}/{}", stem(file)),
                    &reordered,
                    Some(name),
                ));
            }
        }
    }
    found.conventional = conventional
        .map(|(name, files)| finder.environment(name.clone(), files, Some(name)))
        .collect();
    found
}

fn stem(file: &Path) -> String {
    file_name(file)
        .trim_end_matches(".json")
        .trim_end_matches(".tfvars")
        .trim_end_matches(".auto")
        .into()
}

fn is_shared(file: &Path) -> bool {
    SHARED_STEMS.contains(&&*stem(file))
}

impl Finder<'_> {
    fn environment(
        &self,
        name: String,
        files: &[PathBuf],
        workspace: Option<&String>,
    ) -> Environment {
        let var_files = files.iter().map(|it| relative(it, &self.root).into()).collect();
        Environment {
            name,
            var_files,
            workspace: workspace.map(Into::into),
            ..Environment::default()
        }
    }

    /// Returns how many of the variables that `file` sets are declared by the root, and how many
    /// are not. An unreadable file under the root counts as one match, so that it is loaded and its
    /// error is reported.
    fn count_matches(&self, file: &Path) -> (usize, usize) {
        let Some(names) = self.project.assigned_in(file) else {
            return (usize::from(file.starts_with(&self.root) && self.vfs.is_file(file)), 0);
        };
        let declared = names.iter().filter(|it| self.config.root_variable(it).is_some()).count();
        (declared, names.len() - declared)
    }

    fn is_root(&self, folder: &Path) -> bool {
        self.project.has_code(folder) || self.project.has_unit_file(folder)
    }

    /// Whether `file` is in or under the folder of another root, or its path mentions the name of a
    /// sibling root and not of this one.
    fn belongs_to_other_root(&self, file: &Path) -> bool {
        let mut parents =
            file.ancestors().skip(1).take_while(|it| it.starts_with(&self.project.top));
        let owner = parents.find(|it| self.is_root(it));
        let is_owned =
            owner.is_some_and(|it| !self.root.starts_with(it) || Some(it) == file.parent());
        let siblings = self.root.parent().filter(|it| it.starts_with(&self.project.top));
        let names_sibling =
            |folder: &Path| self.names(file).any(|it| self.project.has_code(&folder.join(it)));
        is_owned || (!self.is_named_in(file) && siblings.is_some_and(names_sibling))
    }

    /// The parts of the path of `file` that may name a root: each parent folder that is not also a
    /// parent of this root, and the file's stem.
    fn names(&self, file: &Path) -> impl Iterator<Item = String> {
        let folders = file.ancestors().skip(1).take_while(|it| !self.root.starts_with(it));
        folders.map(|it| file_name(it).into_owned()).chain([stem(file)])
    }

    /// Whether the path of `file` mentions the name of the root.
    fn is_named_in(&self, file: &Path) -> bool {
        self.names(file).any(|it| it == file_name(&self.root))
    }

    /// The variables files in `top` and its subfolders, up to `levels` deep, skipping other roots.
    fn variable_files(&self, top: &Path, levels: usize) -> Vec<PathBuf> {
        let enters = |subfolder: &Path| {
            subfolder.iter().count() < levels
                && !file_name(subfolder).starts_with('.')
                && !self.is_root(&top.join(subfolder))
        };
        let all =
            self.vfs.walk(top, enters).into_iter().filter(|it| is_variable_file(&file_name(it)));
        all.filter(|it| !file_name(it).starts_with('.')).map(|it| top.join(it)).collect()
    }

    /// The files of each environment in a conventional layout, by the environment's name.
    fn conventional(&self, inside: &[PathBuf]) -> BTreeMap<String, Vec<PathBuf>> {
        let (root, root_name) = (&self.root, file_name(&self.root));
        let depth = |file: &Path| file.strip_prefix(root).map_or(0, |it| it.iter().count());
        let mut all = Vec::from_iter(inside.iter().filter(|it| depth(it) <= MAX_DEPTH).cloned());
        let inside = all.len();
        let value_folders =
            ancestors_in_repository(&self.vfs, root).into_iter().skip(1).take(MAX_DEPTH);
        let value_folders = value_folders.flat_map(|it| VALUE_FOLDERS.map(|name| it.join(name)));
        let value_folders =
            value_folders.filter(|it| !root.starts_with(it) && !has_code(&self.vfs, it));
        all.extend(value_folders.flat_map(|it| self.variable_files(&it, MAX_DEPTH)));
        let is_only_root = || {
            let parent = root.parent().unwrap_or(root);
            let siblings = self.vfs.list(parent).unwrap_or_default().into_iter();
            siblings
                .filter(|it| it.1 == FileKind::Folder && self.project.has_code(&parent.join(&it.0)))
                .count()
                == 1
        };
        let folder_name = |file: &Path| file_name(file.parent().unwrap_or(file)).into_owned();
        let name_of = |at: usize, file: &PathBuf| match stem(file) {
            file_stem if file_stem == root_name && file.parent() != Some(root) => {
                Some(folder_name(file))
            }
            file_stem if depth(file) == MAX_DEPTH || (file_stem == "terraform" && at < inside) => {
                Some(folder_name(file))
            }
            file_stem => {
                let is_near =
                    at < inside || file.ancestors().nth(2) == root.parent() && is_only_root();
                (is_near || folder_name(file) == root_name).then_some(file_stem)
            }
        };
        let named = all.iter().enumerate().filter(|it| !is_shared(it.1));
        let named: Vec<_> =
            named.filter_map(|(at, file)| Some((name_of(at, file)?, file))).collect();
        // If there are only shared files, they form an environment by themselves.
        let shared_only =
            all[..inside].iter().filter(|_| named.is_empty()).map(|it| (stem(&all[0]), it));
        let mut by_name: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for (name, file) in shared_only.chain(named.iter().cloned()) {
            let shared = all
                .iter()
                .filter(|it| is_shared(it) && it.parent().is_some_and(|it| file.starts_with(it)));
            let files = by_name.entry(name).or_default();
            files.extend(shared.chain([file]).cloned());
            files.sort_by_key(|it| (!is_shared(it), it.iter().count(), it.clone()));
            files.dedup();
        }
        by_name
    }
}
