//! Runs one case on a real binary, from its first apply to its last step.
//!
//! A case may combine several generated programs, called members. Each has a unique prefix on all its
//! names. When the binary fails on some members, they are removed and the run continues with the rest.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::{Case, Step};

use crate::admit::AdmittedCode;
use crate::error::EngineError;
use crate::observation::Observation;
use crate::state::RealState;
use crate::workspace::{VariableValues, Workspace, calls_of};

/// A case, with its code at the start and after each `swap`.
pub(crate) struct LoadedCase<'a> {
    pub case: &'a Case,
    pub stages: Vec<AdmittedCode>,
    pub configs: Vec<Config>,
    pub variables: VariableValues,
    /// The prefix of each member. Empty if the case does not combine several.
    pub members: Vec<String>,
}

/// One attempt at a step, with the code that it ran on and the result. A step is attempted again
/// after failing members are removed.
pub(crate) struct StepAttempt<'a> {
    /// Counted from 1. The first apply is 0, and has an empty step.
    pub number: usize,
    pub step: &'a Step,
    pub config: &'a Config,
    pub observed: Observation,
}

static FIRST_APPLY: LazyLock<Step> = LazyLock::new(Step::default);

/// The file in the root module that has the code of the member with this prefix, such as `case3.tf`.
pub(crate) fn root_file(prefix: &str) -> String {
    match prefix.trim_end_matches('_') {
        "" => "main.tf".into(),
        name => format!("{name}.tf"),
    }
}

struct Session<'a, 'w> {
    loaded: &'a LoadedCase<'a>,
    workspace: Workspace<'w>,
    stage: usize,
    state: RealState,
    /// The prefixes of the members that have been removed.
    removed: Vec<&'a str>,
}

impl LoadedCase<'_> {
    pub fn run(&self, mut workspace: Workspace) -> Result<Vec<StepAttempt<'_>>, EngineError> {
        let (case, mut variables) = (self.case, self.variables.clone());
        workspace.skips_empty_applies = case.sound;
        workspace.set_variables(&variables)?;
        let mut session = Session {
            loaded: self,
            workspace,
            stage: 0,
            state: RealState::default(),
            removed: Vec::new(),
        };
        session.write_code()?;
        let observed: Observation;
        (observed, session.state) = session.workspace.first_apply()?;
        if !observed.is_success() && !case.sound {
            session.workspace.validate()?.map_err(unreadable)?;
        }
        // A failed first apply may have created nothing for any member, so the run ends there.
        let mut can_continue = observed.is_success();
        let mut attempts =
            vec![StepAttempt { number: 0, step: &FIRST_APPLY, config: &self.configs[0], observed }];
        for (number, step) in (1..).zip(&case.steps) {
            // A step that names a missing instance ends the run, unless the case is marked `sound`, as the
            // hunt's cases are. The hunt cannot predict which instances an earlier failure leaves behind.
            if !can_continue || (!session.state.edit(&[], step) && !case.sound) {
                break;
            }
            if !step.swap.is_empty() {
                session.stage += 1;
                session.write_code()?;
            }
            variables.extend(step.set.clone());
            session.workspace.set_variables(&variables)?;
            loop {
                let observed = session.take(step)?;
                let is_expected_failure =
                    (case.sound || !step.fail.is_empty()) && observed.has_only_injected_failures();
                can_continue = observed.is_success()
                    || is_expected_failure
                    || session.remove_culprits(&observed)?;
                let is_done = !can_continue || observed.apply.is_some() || observed.is_success();
                attempts.push(StepAttempt {
                    number,
                    step,
                    config: &self.configs[session.stage],
                    observed,
                });
                if is_done {
                    break;
                }
            }
        }
        Ok(attempts)
    }
}

fn unreadable(why: String) -> EngineError {
    EngineError::Refused(format!("the binary cannot load it: {why}"))
}

impl Session<'_, '_> {
    fn write_code(&mut self) -> Result<(), EngineError> {
        let AdmittedCode { files, providers } = &self.loaded.stages[self.stage];
        self.workspace.write_all(Path::new(""), files)?;
        self.removed
            .iter()
            .try_for_each(|it| self.workspace.write(&PathBuf::from(root_file(it)), ""))?;
        self.workspace
            .prepare(&calls_of(&self.loaded.configs[self.stage]), providers)?
            .map_err(unreadable)
    }

    fn take(&mut self, step: &Step) -> Result<Observation, EngineError> {
        let is_left = |name: String| !self.removed.iter().any(|it| name.contains(it));
        let mut step = step.clone();
        step.target.retain(|it| is_left(it.to_string()));
        step.replace.retain(|it| is_left(it.to_string()));
        let observed: Observation;
        (observed, self.state) =
            self.workspace.step(&self.state, &step, &self.state.targets(&[], &step))?;
        Ok(observed)
    }

    /// Removes the members that the errors name. Returns false, and removes nothing, if an error
    /// names no member, if no member would be left, or if a command crashed or hung.
    fn remove_culprits(&mut self, observed: &Observation) -> Result<bool, EngineError> {
        let left = Vec::from_iter(
            self.loaded.members.iter().map(String::as_str).filter(|it| !self.removed.contains(it)),
        );
        let problems =
            || observed.transcripts().flat_map(|it| it.problems()).filter(|it| !it.is_injected());
        let culprits = Vec::from_iter(
            left.iter().copied().filter(|name| problems().any(|it| it.text.contains(name))),
        );
        let is_explained = problems().all(|it| culprits.iter().any(|name| it.text.contains(name)));
        if culprits.is_empty()
            || culprits.len() == left.len()
            || !is_explained
            || !observed.exited_normally()
        {
            return Ok(false);
        }
        culprits.iter().for_each(|it| self.state.remove_named(it));
        self.removed.extend(culprits);
        self.write_code().map(|()| true)
    }
}
