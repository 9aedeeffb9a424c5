//! Terraform's commands, on one temporary root module.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tfchurn_sim::address::Pattern;
use tfchurn_sim::semantics::Dialect;
use tfchurn_sim::value::{Text, Value};

use crate::error::EngineError;
use crate::outcome::Outcome;
use crate::plan_output;
use crate::plugins::Plugins;
use crate::process::{Reply, Sandbox, Settings};
use crate::reads::Reads;
use crate::state::RealState;

pub(crate) type Variables = BTreeMap<Text, Value>;

const STATE: &str = "code/terraform.tfstate";
const LOCKS: &str = "code/.terraform.lock.hcl";
const PLAN: &str = "../plan";
/// For plans and applies. Nothing else uses the state, so it needs no lock.
const QUIET: [&str; 3] = ["-no-color", "-input=false", "-lock=false"];

pub(crate) struct Workspace<'a> {
    sandbox: Sandbox<'a>,
    dialect: Dialect,
    repeats_ids: bool,
    /// When the last apply ended.
    applied: Cell<Duration>,
}

impl<'a> Workspace<'a> {
    pub fn new(
        settings: &'a Settings,
        plugins: &Plugins,
        dialect: Dialect,
    ) -> Result<Workspace<'a>, EngineError> {
        let sandbox = Sandbox::new(settings)?;
        plugins.stage(&sandbox.path("plugins"))?;
        Ok(Workspace {
            sandbox,
            dialect,
            repeats_ids: plugins.repeats_ids(),
            applied: Cell::default(),
        })
    }

    /// `path` is from the root module, and must not leave it.
    pub fn write(&self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), EngineError> {
        let path = self.sandbox.path("code").join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, bytes)?)
    }

    pub fn write_all(
        &self,
        folder: &Path,
        files: &BTreeMap<impl AsRef<Path>, impl AsRef<[u8]>>,
    ) -> Result<(), EngineError> {
        files.iter().try_for_each(|(path, bytes)| self.write(&folder.join(path), bytes))
    }

    pub fn set_variables(&self, variables: &Variables) -> Result<(), EngineError> {
        let values = serde_json::to_string(variables).unwrap_or_default();
        self.write(Path::new("terraform.tfvars.json"), values)
    }

    pub fn init(&self) -> Result<Reply, EngineError> {
        let plugins = format!("-plugin-dir={}", self.sandbox.path("plugins").display());
        let said = self.sandbox.run(&["init", "-no-color", "-input=false", &plugins])?;
        // With a checksum to compare, every later command would read each provider through.
        if let Ok(locks) = fs::read_to_string(self.sandbox.path(LOCKS)) {
            let is_checksum = |line: &str| {
                let line = line.trim();
                line.starts_with("hashes") || line.starts_with('"') || line == "]"
            };
            let kept: Vec<_> = locks.lines().filter(|line| !is_checksum(line)).collect();
            fs::write(self.sandbox.path(LOCKS), kept.join("\n") + "\n")?;
        }
        Ok(said)
    }

    pub fn validate(&self) -> Result<Reply, EngineError> {
        self.sandbox.run(&["validate", "-no-color"])
    }

    pub fn first_apply(&self) -> Result<Reply<RealState>, EngineError> {
        self.write_state(&RealState::default())?;
        let said = self.apply("-auto-approve")?;
        let state = self.read_state()?;
        Ok(said.map(|_| state))
    }

    /// Plans from `state`, and applies that plan.
    pub fn step(
        &self,
        state: &RealState,
        targets: &[Pattern],
        destroy: bool,
    ) -> Result<(Outcome, RealState), EngineError> {
        self.write_state(state)?;
        let options: Vec<String> = (targets.iter().map(|target| format!("-target={target}")))
            .chain(destroy.then(|| "-destroy".into()))
            .chain([format!("-out={PLAN}")])
            .collect();
        let options = QUIET.into_iter().chain(options.iter().map(String::as_str));
        let printed =
            match self.sandbox.run(&["plan"].into_iter().chain(options).collect::<Vec<_>>())? {
                Ok(printed) => printed,
                Err(why) => return Ok((Outcome::failed(why), state.clone())),
            };
        let outcome = match self.dialect {
            Dialect::Interpolation => plan_output::from_text(&printed),
            _ => (self.sandbox.run(&["show", "-no-color", "-json", PLAN])?)
                .and_then(|shown| plan_output::from_json(&shown)),
        };
        let mut outcome = outcome
            .map_err(|why| self.sandbox.unusable(format!("its plan is unreadable: {why}")))?;
        outcome.record.apply_error = self.apply(PLAN)?.err();
        Ok((outcome, self.read_state()?))
    }

    fn apply(&self, what: &str) -> Result<Reply, EngineError> {
        let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // Within the same second, a replacement could get the id that it replaces.
        let started = now();
        if self.repeats_ids && started.as_secs() == self.applied.get().as_secs() {
            std::thread::sleep(Duration::from_secs(started.as_secs() + 1) - started);
        }
        let said = self.sandbox.run(&[&["apply"][..], &QUIET, &["-backup=-", what]].concat());
        self.applied.set(now());
        said
    }

    fn write_state(&self, state: &RealState) -> Result<(), EngineError> {
        let path = self.sandbox.path(STATE);
        match state.to_json() {
            Some(text) => fs::write(path, text)?,
            None if path.exists() => fs::remove_file(path)?,
            None => {}
        }
        Ok(())
    }

    fn read_state(&self) -> Result<RealState, EngineError> {
        let text = fs::read_to_string(self.sandbox.path(STATE)).unwrap_or_default();
        let state =
            if text.is_empty() { Some(RealState::default()) } else { RealState::parse(&text) };
        let state = state.ok_or_else(|| self.sandbox.unusable("its state is unreadable"))?;
        // A template may be put together as the case runs, so it can be checked only now.
        let checked = state.templates().into_iter().try_for_each(Reads::check_template);
        checked.map_err(EngineError::Refused)?;
        Ok(state)
    }
}
