//! One binary: finding out what it is, and running a case on it beside the simulator.

use std::time::{Duration, Instant};

use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::scenario::Case;
use tfchurn_sim::semantics::{Dialect, Feature, Named, Product, Release, Semantics};

use crate::admit::{self, Admitted};
use crate::error::EngineError;
use crate::ingredients;
use crate::known::Signature;
use crate::mistakes;
use crate::outcome::{Comparison, Outcome, Run};
use crate::plugins::Plugins;
use crate::process::{self, Sandbox, Settings};
use crate::promises::{self, Breach};
use crate::script::Binary;
use crate::session::{Loaded, Turn};
use crate::workspace::Workspace;

/// What one case showed on a real binary.
#[derive(Debug)]
pub struct Replay {
    pub comparison: Comparison,
    /// The first promise that the binary broke.
    pub fault: Option<(Signature, Breach)>,
}

#[derive(Clone, Debug)]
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
        if let Some(name) = mistakes::in_environment(&settings.environment) {
            let why =
                format!("`{name}` would hide what it prints or stores, so it cannot be passed on");
            return Err(EngineError::Binary { path: settings.binary, why });
        }
        let sandbox = Sandbox::new(&settings)?;
        let unusable = |why: String| EngineError::Binary { path: settings.binary.clone(), why };
        let said = sandbox
            .ask(&["version"])?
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

    /// The same binary, whose commands are all stopped at `deadline`.
    pub(crate) fn until(&self, deadline: Option<Instant>) -> Engine {
        Engine { settings: Settings { deadline, ..self.settings.clone() }, ..self.clone() }
    }

    pub(crate) fn with_timeout_of_at_most(&self, most: Duration) -> Engine {
        let timeout = self.settings.timeout.min(most);
        Engine { settings: Settings { timeout, ..self.settings.clone() }, ..self.clone() }
    }

    /// How a saved script is to run it.
    pub(crate) fn binary(&self) -> Binary<'_> {
        let program = if self.release.product == Product::OpenTofu { "tofu" } else { "terraform" };
        Binary {
            program,
            environment: &self.settings.environment,
            withheld: &self.settings.withheld,
        }
    }

    /// Runs a case on the binary, and holds it to its promises. Unless the case is only about those,
    /// it is also run under `semantics`, to compare each step's actions, whether it fails, and which
    /// arguments are unknown.
    pub fn replay(
        &self,
        config: &Config,
        case: &Case,
        semantics: Semantics,
    ) -> Result<Replay, EngineError> {
        if case.workspace.is_some() {
            return Err(EngineError::Refused("it names a workspace".into()));
        }
        let inputs = case.inputs(config)?;
        let mut loaded = self.load_case(&config.folder, case, &config.options)?;
        loaded.variables = inputs.variables.clone();
        if let Some(mistake) = mistakes::in_case(&loaded) {
            return Err(EngineError::Refused(mistake));
        }
        let is_modelled = case.steps.iter().all(|it| it.key_not_simulated().is_none())
            && !(case.sound && case.recorded.is_empty());
        let simulate = || Run::simulate(&loaded.configs, inputs, &case.steps, semantics);
        let simulated = is_modelled.then(simulate).transpose()?;
        let turns = loaded.run(self.workspace()?)?;
        let breach = promises::broken(&turns, case.sound, self.release).into_iter().next();
        let fault = breach.map(|it| (it.signature(ingredients::of(&loaded, it.step)), it));
        let real = self.as_run(turns, &loaded.configs);
        let disagreement = simulated.and_then(|it| real.disagreement(&it, self.dialect()));
        Ok(Replay { comparison: Comparison { recorded: real.records(), disagreement }, fault })
    }

    /// Loads the code anew, so that we see just what the binary does.
    pub(crate) fn load_case<'a>(
        &self,
        folder: &Folder,
        case: &'a Case,
        options: &LoadOptions,
    ) -> Result<Loaded<'a>, EngineError> {
        let stages = admit::stages(folder, case)?;
        stages.iter().try_for_each(|stage| self.plugins.require(&stage.providers))?;
        let configs = stages.iter().map(|it| self.load(it, options)).collect::<Result<_, _>>()?;
        Ok(Loaded { case, stages, configs, variables: Default::default(), members: Vec::new() })
    }

    pub(crate) fn workspace(&self) -> Result<Workspace<'_>, EngineError> {
        Workspace::new(&self.settings, &self.plugins, self.release)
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

    fn as_run(&self, turns: Vec<Turn>, configs: &[Config]) -> Run {
        let (mut run, mut stage) = (Run::default(), 0);
        for Turn { number, step, seen, .. } in turns {
            stage += usize::from(!step.swap.is_empty());
            match number {
                0 => run.start_error = seen.outcome.record.apply_error,
                _ => run.steps.push(self.in_todays_notation(seen.outcome, &configs[..=stage])),
            }
        }
        run
    }

    /// Up to 0.11, the only instance of a `count` is shown with no index.
    pub(crate) fn in_todays_notation(&self, outcome: Outcome, configs: &[Config]) -> Outcome {
        match self.dialect() {
            Dialect::Interpolation => outcome.with_first_indexes(configs),
            _ => outcome,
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
