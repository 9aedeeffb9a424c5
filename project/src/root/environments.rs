//! The sets of values with which one root is deployed, such as `envs/prod.tfvars`.
//!
//! The usual layouts say which files go together, and what to call them. Any other variables file
//! that fits the root is an environment by itself, so a name never decides whether a file is tried.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::files::{Kind, Vfs};

use crate::paths::{file_name, has_code, is_automatic, is_variable_file, relative, up_to_top};
use crate::project::Project;
use crate::settings::{Environment, Settings};
use crate::terragrunt::has_unit_file;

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

/// Those that the nearest settings with any declare. All paths are real.
pub(super) fn declared(vfs: &Vfs, root: &Path) -> Result<Vec<Environment>, Diagnostic> {
    for place in up_to_top(vfs, root) {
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

/// What the variables files around a root make of it.
#[derive(Default)]
pub(super) struct Discovered {
    /// In the order of their names.
    pub usual: Vec<Environment>,
    /// Each is one file that fits the root, and that is in no usual place.
    pub others: Vec<Environment>,
    /// The same for files that set some of its variables, and others too.
    pub doubtful: Vec<Environment>,
}

struct Finder<'a> {
    project: &'a Project,
    vfs: Vfs,
    config: &'a Config,
    root: PathBuf,
}

/// `root` is the real path of the folder of `config`.
pub(super) fn discover(project: &Project, config: &Config, root: PathBuf) -> Discovered {
    let finder = Finder { project, vfs: project.vfs.unrecorded(), config, root };
    let mut inside = finder.variable_files(&finder.root, usize::MAX);
    inside.retain(|it| it.parent() != Some(&finder.root) || !is_automatic(&file_name(it)));
    let usual = finder.usual(&inside);
    let taken: BTreeSet<&PathBuf> = usual.values().flatten().collect();
    let mut found = Discovered::default();

    let elsewhere = project.terraform_files().iter().filter(|it| {
        is_variable_file(&file_name(it)) && !it.starts_with(&finder.root) && !finder.is_anothers(it)
    });
    for file in inside.iter().chain(elsewhere).filter(|it| !taken.contains(it)) {
        let name = relative(file, &finder.root)
            .trim_start_matches("../")
            .replace(".json", "")
            .replace(".tfvars", "");
        let environment = finder.environment(name, std::slice::from_ref(file), None);
        let is_near = file.starts_with(&finder.root) || finder.is_named_in(file);
        match finder.fit(file) {
            (0, _) => {}
            // One that another root declares as its own fits this one only by chance, or is shared.
            (_, others) if is_near || (others == 0 && !project.declared_files().contains(file)) => {
                found.others.push(environment)
            }
            _ => found.doubtful.push(environment),
        }
    }
    // A file that sets only what the root does not declare is for something else, such as the backend.
    let is_for_root = |file: &PathBuf| !matches!(finder.fit(file), (0, 1..));
    let usual = usual.iter().filter(|it| it.1.iter().any(is_for_root));
    // Files that set one variable may be alternatives and not layers, so each is also tried as the strongest.
    for (name, files) in usual.clone() {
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
    found.usual =
        usual.map(|(name, files)| finder.environment(name.clone(), files, Some(name))).collect();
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
    SHARED.contains(&&*stem(file))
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

    /// How many of the names in the file the root declares, and how many it does not. One that
    /// cannot be read is taken to fit if it is the root's own, so that its fault is told.
    fn fit(&self, file: &Path) -> (usize, usize) {
        let Some(names) = self.project.assigned_in(file) else {
            return (usize::from(file.starts_with(&self.root) && self.vfs.is_file(file)), 0);
        };
        let declared = names.iter().filter(|it| self.config.root_variable(it).is_some()).count();
        (declared, names.len() - declared)
    }

    fn is_root(&self, folder: &Path) -> bool {
        self.project.has_code(folder) || has_unit_file(&self.vfs, folder)
    }

    /// Whether the file is in or under the folder of another root, or is named after one.
    fn is_anothers(&self, file: &Path) -> bool {
        let mut above = file.ancestors().skip(1).take_while(|it| it.starts_with(&self.project.top));
        let owner = above.find(|it| self.is_root(it));
        let is_owned =
            owner.is_some_and(|it| !self.root.starts_with(it) || Some(it) == file.parent());
        let siblings = self.root.parent().filter(|it| it.starts_with(&self.project.top));
        let names_sibling =
            |folder: &Path| self.names(file).any(|it| self.project.has_code(&folder.join(it)));
        is_owned || (!self.is_named_in(file) && siblings.is_some_and(names_sibling))
    }

    /// The file's stem, and the folders that lead to it and not to the root.
    fn names(&self, file: &Path) -> impl Iterator<Item = String> {
        let folders = file.ancestors().skip(1).take_while(|it| !self.root.starts_with(it));
        folders.map(|it| file_name(it).into_owned()).chain([stem(file)])
    }

    fn is_named_in(&self, file: &Path) -> bool {
        self.names(file).any(|it| it == file_name(&self.root))
    }

    /// Those in `top`, and in the folders under it that are no roots of their own.
    fn variable_files(&self, top: &Path, levels: usize) -> Vec<PathBuf> {
        let enters = |below: &Path| {
            below.iter().count() < levels
                && !file_name(below).starts_with('.')
                && !self.is_root(&top.join(below))
        };
        let all =
            self.vfs.walk(top, enters).into_iter().filter(|it| is_variable_file(&file_name(it)));
        all.filter(|it| !file_name(it).starts_with('.')).map(|it| top.join(it)).collect()
    }

    /// The files of each environment in a usual layout, by its name.
    fn usual(&self, inside: &[PathBuf]) -> BTreeMap<String, Vec<PathBuf>> {
        let (root, own_name) = (&self.root, file_name(&self.root));
        let depth = |file: &Path| file.strip_prefix(root).map_or(0, |it| it.iter().count());
        let mut all = Vec::from_iter(inside.iter().filter(|it| depth(it) <= MOST_LEVELS).cloned());
        let inside = all.len();
        let holders = up_to_top(&self.vfs, root).into_iter().skip(1).take(MOST_LEVELS);
        let holders = holders.flat_map(|it| HOLDERS.map(|name| it.join(name)));
        let holders = holders.filter(|it| !root.starts_with(it) && !has_code(&self.vfs, it));
        all.extend(holders.flat_map(|it| self.variable_files(&it, MOST_LEVELS)));
        let is_only_root = || {
            let parent = root.parent().unwrap_or(root);
            let siblings = self.vfs.list(parent).unwrap_or_default().into_iter();
            siblings
                .filter(|it| it.1 == Kind::Folder && self.project.has_code(&parent.join(&it.0)))
                .count()
                == 1
        };
        let folder_name = |file: &Path| file_name(file.parent().unwrap_or(file)).into_owned();
        let name_of = |at: usize, file: &PathBuf| match stem(file) {
            own if own == own_name && file.parent() != Some(root) => Some(folder_name(file)),
            own if depth(file) == MOST_LEVELS || (own == "terraform" && at < inside) => {
                Some(folder_name(file))
            }
            own => {
                let is_near =
                    at < inside || file.ancestors().nth(2) == root.parent() && is_only_root();
                (is_near || folder_name(file) == own_name).then_some(own)
            }
        };
        let named = all.iter().enumerate().filter(|it| !is_shared(it.1));
        let named: Vec<_> =
            named.filter_map(|(at, file)| Some((name_of(at, file)?, file))).collect();
        // With nothing to go with, a shared file stands for itself.
        let alone = all[..inside].iter().filter(|_| named.is_empty()).map(|it| (stem(&all[0]), it));
        let mut by_name: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for (name, file) in alone.chain(named.iter().cloned()) {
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
