//! One case, run from its first apply to its last step.
//!
//! A case may be made of several members, whose names each start with a prefix of their own. When the
//! binary fails on some of them, those are taken out and the rest go on.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::{Case, Step};

use crate::admit::Admitted;
use crate::error::EngineError;
use crate::observation::Observation;
use crate::state::RealState;
use crate::workspace::{Variables, Workspace, calls_of};

/// A case, with its code at the start and after each `swap`.
pub(crate) struct Loaded<'a> {
    pub case: &'a Case,
    pub stages: Vec<Admitted>,
    pub configs: Vec<Config>,
    pub variables: Variables,
    /// The prefix of each member, if it has members.
    pub members: Vec<String>,
}

/// A step, the code that it ran on, and what came of it. A step that is tried again has two.
pub(crate) struct Turn<'a> {
    /// Counted from 1. The first apply is 0, and has an empty step.
    pub number: usize,
    pub step: &'a Step,
    pub config: &'a Config,
    pub seen: Observation,
}

static FIRST_APPLY: LazyLock<Step> = LazyLock::new(Step::default);

/// The file that holds the root module's part of the member with this prefix.
pub(crate) fn root_file(prefix: &str) -> String {
    match prefix.trim_end_matches('_') {
        "" => "main.tf".into(),
        name => format!("{name}.tf"),
    }
}

struct Session<'a, 'w> {
    loaded: &'a Loaded<'a>,
    workspace: Workspace<'w>,
    stage: usize,
    state: RealState,
    /// The members that have been taken out.
    removed: Vec<&'a str>,
}

impl Loaded<'_> {
    pub fn run(&self, mut workspace: Workspace) -> Result<Vec<Turn<'_>>, EngineError> {
        let (case, mut variables) = (self.case, self.variables.clone());
        workspace.skips_idle_applies = case.sound;
        workspace.set_variables(&variables)?;
        let mut session = Session {
            loaded: self,
            workspace,
            stage: 0,
            state: RealState::default(),
            removed: Vec::new(),
        };
        session.write_code()?;
        let seen: Observation;
        (seen, session.state) = session.workspace.first_apply()?;
        if !seen.is_success() && !case.sound {
            session.workspace.validate()?.map_err(unreadable)?;
        }
        // A first apply that fails may have done nothing, for any member.
        let mut goes_on = seen.is_success();
        let mut turns =
            vec![Turn { number: 0, step: &FIRST_APPLY, config: &self.configs[0], seen }];
        for (number, step) in (1..).zip(&case.steps) {
            // Whoever made a sound case could not know what its failures would leave.
            if !goes_on || (!session.state.edit(&[], step) && !case.sound) {
                break;
            }
            if !step.swap.is_empty() {
                session.stage += 1;
                session.write_code()?;
            }
            variables.extend(step.set.clone());
            session.workspace.set_variables(&variables)?;
            loop {
                let seen = session.take(step)?;
                let is_asked = (case.sound || !step.fail.is_empty()) && seen.fails_as_asked();
                goes_on = seen.is_success() || is_asked || session.remove_culprits(&seen)?;
                let is_done = !goes_on || seen.apply.is_some() || seen.is_success();
                turns.push(Turn { number, step, config: &self.configs[session.stage], seen });
                if is_done {
                    break;
                }
            }
        }
        Ok(turns)
    }
}

fn unreadable(why: String) -> EngineError {
    EngineError::Refused(format!("the binary cannot load it: {why}"))
}

impl Session<'_, '_> {
    fn write_code(&mut self) -> Result<(), EngineError> {
        let Admitted { files, providers } = &self.loaded.stages[self.stage];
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
        let seen: Observation;
        (seen, self.state) =
            self.workspace.step(&self.state, &step, &self.state.targets(&[], &step))?;
        Ok(seen)
    }

    /// Takes out the members that the errors name. False if one names none, or if none would be left.
    fn remove_culprits(&mut self, seen: &Observation) -> Result<bool, EngineError> {
        let left = Vec::from_iter(
            self.loaded.members.iter().map(String::as_str).filter(|it| !self.removed.contains(it)),
        );
        let problems =
            || seen.transcripts().flat_map(|it| it.problems()).filter(|it| !it.is_asked_for());
        let culprits = Vec::from_iter(
            left.iter().copied().filter(|name| problems().any(|it| it.text.contains(name))),
        );
        let is_explained = problems().all(|it| culprits.iter().any(|name| it.text.contains(name)));
        if culprits.is_empty()
            || culprits.len() == left.len()
            || !is_explained
            || !seen.ends_by_itself()
        {
            return Ok(false);
        }
        culprits.iter().for_each(|it| self.state.remove_named(it));
        self.removed.extend(culprits);
        self.write_code().map(|()| true)
    }
}
