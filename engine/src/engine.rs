//! A real Terraform or OpenTofu binary: detects its release, and replays a case on both the binary
//! and the simulator.

use std::time::{Duration, Instant};

use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::scenario::Case;
use tfchurn_sim::semantics::{Dialect, Feature, NamedSemantics, Product, Release, Semantics};

use crate::admit::{self, AdmittedCode};
use crate::error::EngineError;
use crate::ingredients;
use crate::known::Signature;
use crate::mistakes;
use crate::outcome::{RunComparison, RunOutcome, StepOutcome};
use crate::plugins::Plugins;
use crate::process::{self, EngineSettings, Sandbox};
use crate::promises::{self, Breach};
use crate::script::ScriptBinary;
use crate::session::{LoadedCase, StepAttempt};
use crate::workspace::Workspace;

/// What one case showed on a real binary.
#[derive(Debug)]
pub struct EngineReplay {
    pub comparison: RunComparison,
    /// The first promise that the binary broke.
    pub fault: Option<(Signature, Breach)>,
}

/// A real Terraform or OpenTofu binary, with the settings and providers to run it with.
#[derive(Clone, Debug)]
pub struct Engine {
    pub(crate) settings: EngineSettings,
    pub(crate) named: NamedSemantics,
    pub(crate) release: &'static Release,
    pub(crate) plugins: Plugins,
}

impl Engine {
    /// Locates the binary, and runs `version` to detect its release.
    pub fn new(mut settings: EngineSettings) -> Result<Engine, EngineError> {
        settings.binary = process::locate(&settings.binary)?;
        if let Some(name) = mistakes::in_environment(&settings.environment) {
            let why = format!(
                "`{name}` would hide what the binary prints or stores, so it cannot be passed on"
            );
            return Err(EngineError::Binary { path: settings.binary, why });
        }
        let sandbox = Sandbox::new(&settings)?;
        let unusable = |why: String| EngineError::Binary { path: settings.binary.clone(), why };
        let output = sandbox
            .ask(&["version"])?
            .map_err(|why| unusable(format!("it failed when asked its version: {why}")))?;
        let name = output.lines().find_map(release_name).ok_or_else(|| {
            unusable("it does not say that it is Terraform or OpenTofu".to_owned())
        })?;
        let runnable = |named: NamedSemantics| {
            let release = named.release.filter(|it| it.features.has(Feature::Locals))?;
            Some((named, release))
        };
        let (named, release) =
            NamedSemantics::parse(&name).ok().and_then(runnable).ok_or_else(|| {
                unusable(format!("it is version {name}, and the oldest that can be run is 0.10.3"))
            })?;
        let plugins = Plugins::find(settings.plugin_dir.as_deref(), release, &sandbox)?;
        drop(sandbox);
        Ok(Engine { settings, named, release, plugins })
    }

    /// The binary's release, with the name that is its key in a case's `recorded` plans.
    pub fn named(&self) -> &NamedSemantics {
        &self.named
    }

    /// A copy of this engine whose commands are all stopped at `deadline`.
    pub(crate) fn until(&self, deadline: Option<Instant>) -> Engine {
        Engine { settings: EngineSettings { deadline, ..self.settings.clone() }, ..self.clone() }
    }

    pub(crate) fn with_timeout_of_at_most(&self, most: Duration) -> Engine {
        let timeout = self.settings.timeout.min(most);
        Engine { settings: EngineSettings { timeout, ..self.settings.clone() }, ..self.clone() }
    }

    /// How a saved script should run this binary.
    pub(crate) fn binary(&self) -> ScriptBinary<'_> {
        let program = if self.release.product == Product::OpenTofu { "tofu" } else { "terraform" };
        ScriptBinary {
            program,
            environment: &self.settings.environment,
            withheld: &self.settings.secret_variables,
        }
    }

    /// Runs a case on the binary, and checks the planner's promises.
    ///
    /// Unless the case tests only the promises, it is also simulated under `semantics`. The two
    /// runs are compared on each step's actions, on whether the step fails, and on which arguments
    /// are unknown.
    pub fn replay(
        &self,
        config: &Config,
        case: &Case,
        semantics: Semantics,
    ) -> Result<EngineReplay, EngineError> {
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
        let simulate = || RunOutcome::simulate(&loaded.configs, inputs, &case.steps, semantics);
        let simulated = is_modelled.then(simulate).transpose()?;
        let attempts = loaded.run(self.workspace()?)?;
        let breach = promises::breaches(&attempts, case.sound, self.release).into_iter().next();
        let fault = breach.map(|it| (it.signature(ingredients::of(&loaded, it.step)), it));
        let real = self.as_run(attempts, &loaded.configs);
        let disagreement = simulated.and_then(|it| real.disagreement(&it, self.dialect()));
        Ok(EngineReplay {
            comparison: RunComparison { recorded: real.records(), disagreement },
            fault,
        })
    }

    /// Reloads the code from the admitted files only, so that we see exactly what the binary sees.
    pub(crate) fn load_case<'a>(
        &self,
        folder: &Folder,
        case: &'a Case,
        options: &LoadOptions,
    ) -> Result<LoadedCase<'a>, EngineError> {
        let stages = admit::stages(folder, case)?;
        stages.iter().try_for_each(|stage| self.plugins.require(&stage.providers))?;
        let configs = stages.iter().map(|it| self.load(it, options)).collect::<Result<_, _>>()?;
        Ok(LoadedCase { case, stages, configs, variables: Default::default(), members: Vec::new() })
    }

    pub(crate) fn workspace(&self) -> Result<Workspace<'_>, EngineError> {
        Workspace::new(&self.settings, &self.plugins, self.release)
    }

    fn load(&self, stage: &AdmittedCode, options: &LoadOptions) -> Result<Config, EngineError> {
        let options = LoadOptions {
            knowledge: options.knowledge.clone(),
            reads_tofu: self.release.product == Product::OpenTofu,
            ..LoadOptions::default()
        };
        let config = Config::load(Folder::in_memory(&stage.files), options)?;
        match self.release.features.covers(config.features) {
            true => Ok(config),
            false => Err(EngineError::Refused(format!(
                "{} does not support its syntax",
                self.named.name
            ))),
        }
    }

    fn as_run(&self, attempts: Vec<StepAttempt>, configs: &[Config]) -> RunOutcome {
        let (mut run, mut stage) = (RunOutcome::default(), 0);
        for StepAttempt { number, step, observed, .. } in attempts {
            stage += usize::from(!step.swap.is_empty());
            match number {
                0 => run.start_error = observed.outcome.record.apply_error,
                _ => {
                    run.steps.push(self.with_modern_addresses(observed.outcome, &configs[..=stage]))
                }
            }
        }
        run
    }

    /// Adds the index `[0]` where the release omits it. Up to 0.11, the only instance of a `count`
    /// is shown without an index.
    pub(crate) fn with_modern_addresses(
        &self,
        outcome: StepOutcome,
        configs: &[Config],
    ) -> StepOutcome {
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
