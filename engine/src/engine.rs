//! One binary: finding out what it is, and running a case on it beside the simulator.

use std::path::Path;

use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::scenario::Case;
use tfchurn_sim::semantics::{Dialect, Feature, Named, Product, Release, Semantics};

use crate::admit::{self, Admitted};
use crate::error::EngineError;
use crate::outcome::{Comparison, Outcome, Run};
use crate::plugins::Plugins;
use crate::process::{self, Sandbox, Settings};
use crate::workspace::{self, Workspace};

#[derive(Debug)]
pub struct Engine {
    pub(crate) settings: Settings,
    pub(crate) named: Named,
    pub(crate) release: &'static Release,
    pub(crate) plugins: Plugins,
}

impl Engine {
    /// Finds the binary, and asks what it is.
    pub fn new(mut settings: Settings) -> Result<Engine, EngineError> {
        settings.binary = process::locate(&settings.binary)?;
        let sandbox = Sandbox::new(&settings)?;
        let unusable = |why: String| EngineError::Binary { path: settings.binary.clone(), why };
        let said = sandbox
            .run(&["version"])?
            .map_err(|why| unusable(format!("it failed when asked its version: {why}")))?;
        let name = said.lines().find_map(release_name).ok_or_else(|| {
            unusable("it does not say that it is Terraform or OpenTofu".to_owned())
        })?;
        let runnable = |named: Named| {
            let release = named.release.filter(|it| it.features.has(Feature::Locals))?;
            Some((named, release))
        };
        let (named, release) = Named::parse(&name).ok().and_then(runnable).ok_or_else(|| {
            unusable(format!("it is version {name}, and the oldest that can be run is 0.10.3"))
        })?;
        let plugins = Plugins::find(settings.plugin_dir.as_deref(), release, &sandbox)?;
        drop(sandbox);
        Ok(Engine { settings, named, release, plugins })
    }

    /// Its release, under the name by which `recorded` keys it.
    pub fn named(&self) -> &Named {
        &self.named
    }

    /// Runs a case on the binary and under `semantics`, and compares each step's actions, whether
    /// it fails, and which arguments are unknown.
    pub fn compare(
        &self,
        config: &Config,
        case: &Case,
        semantics: Semantics,
    ) -> Result<Comparison, EngineError> {
        if case.workspace.is_some() {
            return Err(EngineError::Refused("it names a workspace".into()));
        }
        let stages = admit::stages(&config.folder, case)?;
        stages.iter().try_for_each(|stage| self.plugins.require(&stage.providers))?;
        // Loaded again, so that the simulator sees just what the binary does.
        let configs = stages.iter().map(|stage| self.load(stage, &config.options));
        let configs: Vec<Config> = configs.collect::<Result<_, _>>()?;
        let inputs = case.inputs(config)?;
        let simulated = Run::simulate(&configs, inputs.clone(), &case.steps, semantics)?;
        let real = self.run_alone(&stages, &configs, inputs.variables, case)?;
        Ok(self.comparison(&real, &simulated))
    }

    pub(crate) fn workspace(&self) -> Result<Workspace<'_>, EngineError> {
        Workspace::new(&self.settings, &self.plugins, self.dialect())
    }

    fn load(&self, stage: &Admitted, options: &LoadOptions) -> Result<Config, EngineError> {
        let options = LoadOptions {
            knowledge: options.knowledge.clone(),
            reads_tofu: self.release.product == Product::OpenTofu,
            ..LoadOptions::default()
        };
        let config = Config::load(Folder::in_memory(&stage.files), options)?;
        match self.release.features.covers(config.features) {
            true => Ok(config),
            false => Err(EngineError::Refused(format!("{} lacks its syntax", self.named.name))),
        }
    }

    /// `stages` and `configs` hold the code at the start and after each `swap`.
    fn run_alone(
        &self,
        stages: &[Admitted],
        configs: &[Config],
        mut variables: workspace::Variables,
        case: &Case,
    ) -> Result<Run, EngineError> {
        let workspace = self.workspace()?;
        let unreadable =
            |why| EngineError::Refused(format!("{} cannot load it: {why}", self.named.name));
        workspace.write_all(Path::new(""), &stages[0].files)?;
        workspace.set_variables(&variables)?;
        workspace.init()?.map_err(unreadable)?;
        let mut state = match workspace.first_apply()? {
            Ok(state) => state,
            Err(why) => {
                workspace.validate()?.map_err(unreadable)?;
                return Ok(Run { start_error: Some(why), steps: Vec::new() });
            }
        };
        let (mut run, mut stage) = (Run::default(), 0);
        for step in &case.steps {
            if !step.swap.is_empty() {
                stage += 1;
                workspace.write_all(Path::new(""), &stages[stage].files)?;
                workspace.init()?.map_err(unreadable)?;
            }
            variables.extend(step.set.clone());
            workspace.set_variables(&variables)?;
            if !state.edit(&[], step) {
                break;
            }
            let outcome: Outcome;
            (outcome, state) = workspace.step(&state, &state.targets(&[], step), step.destroy)?;
            let ends_run = outcome.record.ends_run();
            run.steps.push(self.in_todays_notation(outcome, &configs[..=stage]));
            if ends_run {
                break;
            }
        }
        Ok(run)
    }

    /// Up to 0.11, the only instance of a `count` is shown with no index.
    pub(crate) fn in_todays_notation(&self, outcome: Outcome, configs: &[Config]) -> Outcome {
        match self.dialect() {
            Dialect::Interpolation => outcome.with_first_indexes(configs),
            _ => outcome,
        }
    }

    pub(crate) fn comparison(&self, real: &Run, simulated: &Run) -> Comparison {
        Comparison {
            recorded: real.steps.iter().map(|it| it.record.clone()).collect(),
            disagreement: real.disagreement(simulated, self.dialect()),
        }
    }

    pub(crate) fn dialect(&self) -> Dialect {
        self.release.semantics().dialect
    }
}

/// `Terraform v1.5.7` is `1.5.7`, and `OpenTofu v1.11.5` is `tofu-1.11.5`.
fn release_name(line: &str) -> Option<String> {
    let (product, version) = line.split_once(" v")?;
    let version = version.split_whitespace().next()?;
    match product {
        _ if !version.starts_with(|c: char| c.is_ascii_digit()) => None,
        "Terraform" => Some(version.into()),
        "OpenTofu" => Some(format!("tofu-{version}")),
        _ => None,
    }
}
