//! [`RootModule`]: a loaded root with its settings, its values and the releases to check it under.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tfchurn_sim::config::{Config, Folder, LoadOptions, ModuleFile, ModuleId, read_blocks};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::guesses::GuessedInputs;
use tfchurn_sim::limits;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::scenario::{
    VariableSource, automatic_files, gather_variables, import_state, read_variables,
};
use tfchurn_sim::semantics::{NamedSemantics, Product};
use tfchurn_sim::source::Sources;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Privacy, Text};

use super::environments::{self, DiscoveredEnvironments};
use super::given::RootOptions;
use super::{computed_calls, releases};
use crate::layout::{Role, RoleHints, StateLocation, configures_provider};
use crate::literals::without_literals;
use crate::paths::{WORKSPACES_FOLDER, relative};
use crate::project::Project;
use crate::settings::{Environment, SETTINGS_FILE, Settings};
use crate::terragrunt::{Unit, UnitCode, UnitVariables};

/// A root module that is loaded in one environment and is ready to plan.
pub struct RootModule {
    pub project: Project,
    pub given: RootOptions,
    pub config: Config,
    pub role: Role,
    pub settings: Settings,
    /// The name of the environment that it is loaded in.
    pub environment: Option<String>,
    pub inputs: Inputs,
    /// Which values in `inputs`, and which outputs of other roots, depend on guesses.
    pub guessed_inputs: GuessedInputs,
    /// The names of the variables that the user set explicitly, with a flag, a named variables
    /// file, a case or a unit's `extra_arguments`. Files that Terraform loads automatically do not
    /// count.
    pub explicit_variables: BTreeSet<Text>,
    /// Whether the user supplied the root's values as a set: with `-var-file`, with `var_files` in
    /// the settings, in a case, or in a unit.
    pub has_explicit_value_set: bool,
    /// The files that its values come from. Later files override earlier ones.
    pub variable_files: Vec<PathBuf>,
    /// The releases to check it under.
    pub semantics: Vec<NamedSemantics>,
    /// Older releases that the configuration allows, which are checked only to warn about them.
    pub older_releases: Vec<NamedSemantics>,
    /// The unit, if Terragrunt runs this root.
    pub unit: Option<Unit>,
}

impl RootModule {
    /// Loads the root without the outputs of other roots.
    pub(super) fn load_unlinked(
        project: &Project,
        folder: Folder,
        unit: Option<Unit>,
        given: &RootOptions,
    ) -> Result<RootModule, Diagnostic> {
        if let Some(UnitCode::Missing(why)) = unit.as_ref().map(|it| &it.code) {
            return Err(why.clone());
        }
        let (vfs, settings) = (&project.vfs, Settings::read(&folder)?);
        let role =
            given.role.unwrap_or_else(|| role_without_callers(project, &folder, unit.is_some()));
        let mut semantics = given.semantics.clone();
        if let (true, Some(list)) = (semantics.is_empty(), &settings.semantics) {
            semantics = NamedSemantics::parse_list(list)
                .map_err(|why| Diagnostic::new(format!("in {SETTINGS_FILE}: {why}")))?;
        }
        let names = folder.file_names(Path::new("")).unwrap_or_default();
        let has_tofu_files =
            names.iter().any(|name| ModuleFile::named(name).is_some_and(|file| file.is_tofu));
        // A library runs under whichever release its callers use, so a version file such as
        // `.terraform-version` is ignored for it.
        let home = folder.home().map(Path::to_owned);
        let pinned = home
            .as_ref()
            .filter(|_| role != Role::Library)
            .and_then(|it| releases::pinned(vfs, it, has_tofu_files));
        let is_tofu = semantics.first().or(pinned.as_ref()).map_or(has_tofu_files, |named| {
            named.release.is_some_and(|release| release.product == Product::OpenTofu)
        });
        let mut load = LoadOptions { reads_tofu: is_tofu, ..given.load.clone() };
        Arc::make_mut(&mut load.knowledge).add_facts(settings.facts.clone());
        home.iter().try_for_each(|it| crate::learned::add(vfs, it, &mut load))?;
        unit.iter()
            .filter_map(|it| it.installed_in.as_ref())
            .for_each(|it| load.installed_in.clone_from(it));
        let config = Config::load(folder, load).map_err(without_literals)?;
        let (semantics, older) = match semantics.is_empty() {
            true => releases::to_check(&config, pinned),
            false => (semantics, Vec::new()),
        };
        let mut module = RootModule {
            project: project.clone(),
            given: given.clone(),
            environment: given
                .environment
                .as_ref()
                .map(|it| it.name.clone())
                .filter(|it| !it.is_empty()),
            inputs: Inputs::default(),
            guessed_inputs: GuessedInputs {
                excluded: given.excluded_guess_values.clone(),
                ..GuessedInputs::default()
            },
            explicit_variables: BTreeSet::new(),
            has_explicit_value_set: !given.values.is_empty() || unit.is_some(),
            variable_files: Vec::new(),
            config,
            role,
            settings,
            semantics,
            older_releases: older,
            unit,
        };
        module.load_values(given)?;
        while let calls = computed_calls::resolve(&module.config, &module.inputs)
            && !calls.is_empty()
        {
            let mut options = module.config.options.clone();
            options.computed_calls.extend(calls);
            module.config =
                Config::load(module.config.folder.clone(), options).map_err(without_literals)?;
        }
        Ok(module)
    }

    /// Gathers the variables from every source in order of precedence, and selects the workspace.
    fn load_values(&mut self, given: &RootOptions) -> Result<(), Diagnostic> {
        let (config, none) = (&self.config, Environment::default());
        let environment = given.environment.as_ref().unwrap_or(&none);
        let home = config.folder.home().unwrap_or(Path::new(""));
        let process = process_variables(
            given.process_environment.iter().map(|(name, it)| (name, it.as_str())),
            Privacy::Secret,
        );
        let UnitVariables { inputs: unit_inputs, arguments: unit_arguments } =
            self.unit.as_ref().map(|it| it.variable_sources(config)).unwrap_or_default();
        let file =
            |path: &PathBuf| VariableSource::File(tfchurn_sim::config::tidy(&home.join(path)));
        let EnvironmentVariables { tf_vars, files_and_values } = sources_of(environment, home);
        let mut chosen: Vec<_> =
            self.settings.var_files.iter().map(file).chain(given.variables.clone()).collect();
        let is_kept = |name: &str| !given.allows_undeclared || config.root_variable(name).is_some();
        chosen.retain(|it| !matches!(it, VariableSource::Flag { name, .. } if !is_kept(name)));
        self.has_explicit_value_set |=
            chosen.iter().any(|it| matches!(it, VariableSource::File(_)));
        let sources = [
            unit_inputs,
            process,
            tf_vars,
            unit_arguments.clone(),
            files_and_values,
            chosen.clone(),
        ]
        .concat();
        self.inputs = gather_variables(config, &sources)?;
        self.variable_files =
            automatic_files(config).iter().map(|it| config.folder.full_path(it)).collect();
        let files = sources
            .iter()
            .filter_map(|it| if let VariableSource::File(path) = it { Some(path) } else { None });
        self.variable_files.extend(files.cloned());
        for source in unit_arguments.iter().chain(&chosen) {
            match source {
                VariableSource::Flag { name, .. } => {
                    _ = self.explicit_variables.insert(Text::new(name))
                }
                VariableSource::File(path) => {
                    self.explicit_variables.extend(read_variables(config, path)?.into_keys())
                }
                _ => {}
            }
        }
        let values: Vec<_> = given.values.clone().into_iter().filter(|it| is_kept(&it.0)).collect();
        if let Some((name, _)) = values.iter().find(|it| config.root_variable(&it.0).is_none()) {
            return Err(Diagnostic::new(format!(
                "the case sets `{name}`, but there is no such variable"
            )));
        }
        self.inputs.set(
            values.into_iter().filter(|it| self.explicit_variables.insert(it.0.clone())),
            Privacy::Public,
        );
        let of_unit = self.unit.as_ref().and_then(|it| it.workspace.clone());
        let selected = || selected_workspace(config);
        self.inputs.workspace =
            of_unit.or(given.workspace.clone()).or(environment.workspace.clone()).or_else(selected);
        self.guessed_inputs
            .variables
            .extend(self.unit.iter().flat_map(|it| it.guessed_variables(config, &self.inputs)));
        Ok(())
    }

    /// The real path of the folder in which the user runs Terraform or Terragrunt.
    pub fn home(&self) -> PathBuf {
        self.project.vfs.real(self.config.folder.home().unwrap_or(Path::new("")))
    }

    /// Whether the root has variables files, an environment, or a case or unit that supplies its
    /// values. If so, a variable that none of them sets is taken to really have its default.
    pub fn has_values(&self) -> bool {
        self.has_explicit_value_set || !self.variable_files.is_empty() || self.environment.is_some()
    }

    fn discover(&self) -> Result<DiscoveredEnvironments, Diagnostic> {
        if self.config.folder.root().is_none() {
            return Ok(DiscoveredEnvironments::default());
        }
        let conventional = self.declared_environments()?;
        // A Terragrunt unit is one environment by itself.
        Ok(match conventional.is_empty() && self.unit.is_none() {
            true => environments::discover(&self.project, &self.config, self.home()),
            false => DiscoveredEnvironments { conventional, ..DiscoveredEnvironments::default() },
        })
    }

    /// The environments that the settings declare, or else those that its variables files suggest.
    pub fn environments(&self) -> Result<Vec<Environment>, Diagnostic> {
        self.discover().map(|it| [it.conventional, it.others].concat())
    }

    /// For each environment, the path of its last variables file and the values that it sets. Empty
    /// if the root is already loaded in an environment.
    pub fn environment_values(&self) -> Vec<(PathBuf, Inputs)> {
        let home = self.config.folder.home().unwrap_or(Path::new(""));
        let values = |it: Environment| {
            let name = tfchurn_sim::config::tidy(&home.join(it.var_files.last()?));
            Some((
                name,
                gather_variables(&self.config, &sources_of(&it, home).files_and_values).ok()?,
            ))
        };
        let all = self.environment.is_none().then(|| self.environments().ok()).flatten();
        all.into_iter().flatten().filter_map(values).collect()
    }

    /// The environments that the settings in its folder, or above it, declare.
    pub fn declared_environments(&self) -> Result<Vec<Environment>, Diagnostic> {
        match self.config.folder.root() {
            Some(_) if self.role != Role::Library => {
                environments::declared(&self.project.vfs, &self.home())
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Whether the module's variables are set by callers that we cannot see, so that they may have
    /// any value. Otherwise the module is deployed, and each variable has one real value even if we
    /// must guess it.
    pub fn takes_callers_values(&self) -> bool {
        let is_bare =
            self.role == Role::Root && !configures_provider(&self.config[ModuleId::ROOT].blocks);
        !self.has_values() && (self.role == Role::Library || is_bare)
    }

    /// The environments in which the root is deployed. A `None` entry means that it is also
    /// deployed with no environment, using only the values that its folder loads by default.
    pub fn deployments(&self) -> Result<Vec<Option<Environment>>, Diagnostic> {
        if self.has_explicit_value_set && self.unit.is_none() {
            return Ok(vec![None]);
        }
        let DiscoveredEnvironments { conventional, others, .. } = self.discover()?;
        let has_value = |(_, name, it): (_, &Text, &tfchurn_sim::config::Variable)| {
            it.default.is_some() || self.inputs.variables.contains_key(name)
        };
        let has_all_values = self.config.root_variables().all(has_value);
        let is_used_alone = match conventional.is_empty() {
            true => others.is_empty() || has_all_values || !self.variable_files.is_empty(),
            false => {
                self.role == Role::Library
                    || (self.unit.is_none() && !self.variable_files.is_empty() && has_all_values)
            }
        };
        Ok(is_used_alone
            .then_some(None)
            .into_iter()
            .chain(conventional.into_iter().chain(others).map(Some))
            .collect())
    }

    /// Like [`RootModule::deployments`], plus an environment for every other variables file that
    /// sets one of the root's variables. A fix must be correct in all of these.
    pub fn possible_deployments(&self) -> Result<Vec<Option<Environment>>, Diagnostic> {
        let (DiscoveredEnvironments { conventional, others, doubtful }, mut all) =
            (self.discover()?, self.deployments()?);
        let more = Vec::from_iter(
            [conventional, others, doubtful]
                .concat()
                .into_iter()
                .map(Some)
                .filter(|it| !all.contains(it)),
        );
        all.extend(more);
        Ok(all)
    }

    /// Names a script, or a `TF_CLI_ARGS` variable, that may give `name` another value in a real run.
    pub fn overrider_of(&self, name: &Text) -> Option<String> {
        let sets_flags = |variable: &Text, text: &str| {
            variable.starts_with("TF_CLI_ARGS") && text.contains("-var")
        };
        let may_set_variable =
            |file: &Path| self.project.assigned_in(file).is_none_or(|it| it.contains(name));
        let script =
            || self.project.scripts().overriding(name, self.unit.is_some(), may_set_variable);
        let of_process = self
            .given
            .process_environment
            .iter()
            .find(|it| sets_flags(it.0, it.1))
            .map(|it| it.0.to_string());
        of_process.or_else(|| script().map(|it| self.project.name_of(it)))
    }

    /// If all the root's variables files, in every environment, are samples or are encrypted,
    /// returns the name of the first file. Returns `None` if any file may hold real values.
    pub fn only_placeholder_file(&self) -> Option<String> {
        let (project, home) = (&self.project, self.home());
        let is_placeholder = |file: &PathBuf| {
            let is_sample = |word| matches!(word, "example" | "examples" | "sample" | "tests");
            let is_encrypted = |it: Arc<BTreeSet<Text>>| {
                it.contains("sops") && self.config.root_variable("sops").is_none()
            };
            relative(file, &home).split(['/', '.', '-', '_']).any(is_sample)
                || project.assigned_in(file).is_some_and(is_encrypted)
        };
        let files = Vec::from_iter(self.variable_files.iter().map(|it| project.vfs.real(it)));
        let others = self.environments().ok()?.into_iter().flat_map(|it| it.var_files);
        let mut all =
            files.iter().cloned().chain(others.map(|it| project.vfs.real(&home.join(it))));
        files.first().filter(|_| all.all(|it| is_placeholder(&it))).map(|it| project.name_of(it))
    }

    /// The workspaces that have a local state, apart from the default one.
    pub fn local_workspaces(&self) -> Vec<Text> {
        let all = self.project.vfs.unrecorded().list(&self.home().join(WORKSPACES_FOLDER));
        all.unwrap_or_default().into_iter().map(|it| it.0.into()).collect()
    }

    pub fn state_location(&self) -> StateLocation {
        let (blocks, remote) = (
            &self.config[ModuleId::ROOT].blocks,
            self.unit.as_ref().and_then(|it| it.remote_state.as_ref()),
        );
        StateLocation::of_root(
            &self.project.vfs,
            blocks,
            &self.config.sources,
            remote,
            &self.home(),
            &self.project.real_folder(),
        )
    }

    /// The local state file of its workspace, if that exists and is not empty.
    pub fn local_state(&self) -> Option<PathBuf> {
        let default = self.state_location().file?;
        let workspace = self.inputs.workspace.as_ref().filter(|it| *it != "default");
        let file = workspace.map_or(default, |it| {
            self.home().join(WORKSPACES_FOLDER).join(it).join("terraform.tfstate")
        });
        self.project
            .vfs
            .unrecorded()
            .read(&file, limits::STATE_BYTES)
            .is_ok_and(|it| !it.is_empty())
            .then_some(file)
    }

    /// Reads a state file, or the output of `terraform show -json`. `path` may be a pipe, and is always
    /// read from disk and not from a revision.
    pub fn import_state(&self, path: &Path) -> Result<State, Diagnostic> {
        import_state(&self.config, &self.inputs, path, &crate::files::read_output(path)?)
    }
}

/// The `TF_VAR_` values among the environment variables `all`.
fn process_variables<'a>(
    all: impl Iterator<Item = (&'a Text, &'a str)>,
    privacy: Privacy,
) -> Vec<VariableSource> {
    let source = |(name, text): (&Text, &str)| {
        Some(VariableSource::Environment {
            name: name.strip_prefix("TF_VAR_")?.into(),
            text: text.into(),
            privacy,
        })
    };
    all.filter_map(source).collect()
}

/// The variables that an environment sets, split by precedence.
struct EnvironmentVariables {
    /// Its `TF_VAR_` values, which a unit's `extra_arguments` override.
    tf_vars: Vec<VariableSource>,
    /// Its variables files and its `vars`, which override a unit's `extra_arguments`.
    files_and_values: Vec<VariableSource>,
}

fn sources_of(environment: &Environment, home: &Path) -> EnvironmentVariables {
    let declared = environment.env.iter().filter_map(|(name, it)| Some((name, it.as_str()?)));
    let files = environment
        .var_files
        .iter()
        .map(|it| VariableSource::File(tfchurn_sim::config::tidy(&home.join(it))));
    let values = environment
        .vars
        .clone()
        .into_iter()
        .map(|(name, value)| VariableSource::Value { name, value });
    EnvironmentVariables {
        tf_vars: process_variables(declared, Privacy::Public),
        files_and_values: files.chain(values).collect(),
    }
}

fn role_without_callers(project: &Project, folder: &Folder, is_unit: bool) -> Role {
    let Some(root) = folder.root().filter(|_| !is_unit) else {
        return if is_unit { Role::Unit } else { Role::Root };
    };
    let blocks = read_blocks(folder, Path::new(""), true, &mut Sources::default()).ok().flatten();
    RoleHints::of(&project.vfs, &project.vfs.real(root), &project.top, &blocks.unwrap_or_default())
        .role_without_callers()
}

/// The workspace that `terraform workspace select` chose.
fn selected_workspace(config: &Config) -> Option<Text> {
    let data = config.options.tf_data_dir.as_deref().unwrap_or(Path::new(".terraform"));
    let name = config
        .folder
        .read_text(&config.options.installed_in.join(data).join("environment"))
        .ok()?;
    Some(Text::new(name.trim())).filter(|name| !name.is_empty())
}
