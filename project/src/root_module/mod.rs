//! A root module, loaded with its settings, its values and the releases to check it under.

mod links;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleFile};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::scenario::{VariableSource, automatic_files, gather_variables, read_variables};
use tfchurn_sim::semantics::{Named, Product};
use tfchurn_sim::source::Place;
use tfchurn_sim::value::{Text, Value};

use crate::environments::Environment;
use crate::literals::without_literals;
use crate::paths::{real, relative};
use crate::releases;
use crate::settings::{SETTINGS_FILE, Settings};
use crate::terragrunt::Unit;
use crate::upstream::Upstream;

/// Text that stands in for files on disk, by their real paths.
pub type Unsaved = BTreeMap<PathBuf, Arc<str>>;

/// `folder`, with `unsaved` in place of what is on disk.
pub fn with_unsaved(folder: Folder, unsaved: &Unsaved) -> Folder {
    let [root, home] = [folder.root(), folder.home()].map(|it| real(it.unwrap_or(Path::new(""))));
    unsaved.iter().fold(folder, |folder, (path, text)| match path.strip_prefix(&home) {
        Ok(own) if home != root && !path.starts_with(&root) => {
            folder.with_from_home(own, text.as_bytes())
        }
        _ => folder.with(relative(path, &root), text.as_bytes()),
    })
}

/// What a folder is given from outside.
#[derive(Clone, Default)]
pub struct Given {
    /// If empty, the folder's settings or its `required_version` decide.
    pub semantics: Vec<Named>,
    /// A case's own values, which the folder's files give way to and `variables` overrides.
    pub values: BTreeMap<Text, Value>,
    pub variables: Vec<VariableSource>,
    pub workspace: Option<Text>,
    pub load: LoadOptions,
    /// A state to start from, in place of a first apply.
    pub state: Option<PathBuf>,
    /// Whether a value for a variable that is not there is passed over.
    pub allows_undeclared: bool,
    pub unsaved: Unsaved,
    pub upstream: Upstream,
}

/// A folder, loaded with its settings.
pub struct RootModule {
    pub config: Config,
    pub settings: Settings,
    pub inputs: Inputs,
    /// The variables that were asked for by name or by file, and not found lying about.
    pub chosen: BTreeSet<Text>,
    /// Whether a flag, the settings or a case give it a whole set of values.
    pub has_chosen_file: bool,
    chosen_files: Vec<PathBuf>,
    /// Those to check.
    pub semantics: Vec<Named>,
    /// Older releases that the configuration admits, to warn of.
    pub older: Vec<Named>,
    /// If Terragrunt runs it.
    pub unit: Option<Unit>,
}

/// A root module's values in one environment.
pub struct Deployment {
    pub environment: Option<String>,
    pub inputs: Inputs,
    /// The files that they come from, the weakest first.
    pub files: Vec<PathBuf>,
    /// Where Terragrunt gives each input, which is weaker than any file.
    pub unit_inputs: BTreeMap<Text, Place>,
}

impl RootModule {
    /// With no `environment`, the folder's own values.
    pub fn deployment(&self, environment: Option<&Environment>) -> Result<Deployment, Diagnostic> {
        let (config, mut inputs) = (&self.config, self.inputs.clone());
        let own = automatic_files(config)
            .into_iter()
            .chain(environment.iter().flat_map(|it| it.files.clone()));
        let files =
            own.map(|it| config.folder.full_path(&it)).chain(self.chosen_files.clone()).collect();
        if let Some(environment) = environment {
            inputs.variables.extend(
                environment
                    .values(config)?
                    .into_iter()
                    .filter(|(name, _)| !self.chosen.contains(name)),
            );
            inputs.workspace.get_or_insert_with(|| Text::new(&environment.name));
        }
        let unit_inputs = self
            .unit
            .iter()
            .flat_map(|it| &it.inputs)
            .map(|(name, it)| (name.clone(), it.place.clone()))
            .collect();
        Ok(Deployment {
            environment: environment.map(|it| it.name.clone()),
            inputs,
            files,
            unit_inputs,
        })
    }

    pub fn has_own_values(&self) -> bool {
        !automatic_files(&self.config).is_empty()
    }

    pub fn has_examples(&self) -> bool {
        has_examples(&self.config.folder)
    }

    /// With the outputs of the other roots that it reads.
    pub fn load(folder: Folder, given: &Given) -> Result<RootModule, Diagnostic> {
        links::linked(folder, given, &Cell::new(false))
    }

    fn alone(folder: Folder, unit: Option<Unit>, given: &Given) -> Result<RootModule, Diagnostic> {
        let folder =
            if given.unsaved.is_empty() { folder } else { with_unsaved(folder, &given.unsaved) };
        let settings = Settings::read(&folder)?;
        let mut semantics = given.semantics.clone();
        if let (true, Some(list)) = (semantics.is_empty(), &settings.semantics) {
            semantics = Named::parse_list(list)
                .map_err(|why| Diagnostic::new(format!("in {SETTINGS_FILE}: {why}")))?;
        }
        let names = folder.file_names(Path::new("")).unwrap_or_default();
        let has_tofu_files =
            names.iter().any(|name| ModuleFile::named(name).is_some_and(|file| file.is_tofu));
        // A module for others is run with their releases, whichever its authors use.
        let pinned = folder
            .home()
            .filter(|_| !has_examples(&folder) || unit.is_some())
            .and_then(|it| releases::pinned(it, has_tofu_files));
        let is_tofu = semantics.first().or(pinned.as_ref()).map_or(has_tofu_files, |named| {
            named.release.is_some_and(|release| release.product == Product::OpenTofu)
        });
        let mut load = LoadOptions { reads_tofu: is_tofu, ..given.load.clone() };
        Arc::make_mut(&mut load.knowledge).add_facts(settings.facts.clone());
        folder.home().into_iter().try_for_each(|it| crate::learned::add(it, &mut load))?;
        let config = Config::load(folder, load).map_err(without_literals)?;
        let files = settings
            .var_files
            .iter()
            .map(|file| VariableSource::File(config.folder.full_path(file)));
        let of_unit = unit.iter().flat_map(|it| it.variable_sources(&config));
        let mut sources: Vec<_> =
            of_unit.chain(files).chain(given.variables.iter().cloned()).collect();
        let (mut values, is_kept) = (given.values.clone(), |name: &str| {
            !given.allows_undeclared || config.root_variable(name).is_some()
        });
        sources.retain(|it| !matches!(it, VariableSource::Flag { name, .. } if !is_kept(name)));
        values.retain(|name, _| is_kept(name));
        if let Some(name) = values.keys().find(|name| config.root_variable(name).is_none()) {
            return Err(Diagnostic::new(format!(
                "the case sets `{name}`, but there is no such variable"
            )));
        }
        let mut variables = gather_variables(&config, &sources)?;
        let (mut chosen, mut chosen_files) = (BTreeSet::new(), Vec::new());
        for source in &sources {
            match source {
                VariableSource::Flag { name, .. } => _ = chosen.insert(Text::new(name)),
                VariableSource::File(path) => {
                    chosen.extend(read_variables(&config, path)?.into_keys());
                    chosen_files.push(path.clone());
                }
                VariableSource::Input { .. } | VariableSource::Environment { .. } => {}
            }
        }
        variables.extend(values.into_iter().filter(|(name, _)| chosen.insert(name.clone())));
        let workspace = given.workspace.clone().or_else(|| selected_workspace(&config));
        let inputs = Inputs { variables, workspace, ..Inputs::default() };
        let (semantics, older) = match semantics.is_empty() {
            true => releases::to_check(&config, pinned),
            false => (semantics, Vec::new()),
        };
        let has_chosen_file =
            !chosen_files.is_empty() || !given.values.is_empty() || unit.is_some();
        Ok(RootModule {
            config,
            settings,
            inputs,
            chosen,
            has_chosen_file,
            chosen_files,
            semantics,
            older,
            unit,
        })
    }
}

fn has_examples(folder: &Folder) -> bool {
    ["example", "examples"].iter().any(|it| folder.full_path(it.as_ref()).is_dir())
}

/// The one that `terraform workspace select` chose.
fn selected_workspace(config: &Config) -> Option<Text> {
    let data = config.options.data_folder.as_deref().unwrap_or(Path::new(".terraform"));
    let name = config.folder.read_text(&data.join("environment")).ok()?;
    Some(Text::new(name.trim())).filter(|name| !name.is_empty())
}
