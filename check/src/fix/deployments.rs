//! Lists every way in which a root may be deployed, and applies each in simulation.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use tfchurn_explore::{Seeds, Start, StartOrigin, Starts};
use tfchurn_oracles::trial::Deployed;
use tfchurn_project::paths::WORKSPACES_FOLDER;
use tfchurn_project::{Environment, RootModule, RootOptions};
use tfchurn_sim::config::Config;
use tfchurn_sim::plan::{Inputs, Snapshot};
use tfchurn_sim::scenario::{VariableSource, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Privacy, Text, Value};

use crate::report::refusal::Refusal;

/// One set of values, with its workspace, that a root may be deployed with.
pub(crate) struct DeploymentValues {
    pub given: RootOptions,
    /// How messages refer to these values: the path of the last variables file, or else the
    /// environment's name. `None` for the values that the user gave.
    pub name: Option<String>,
    /// Whether there is no evidence that the root is really deployed with these values. They may be
    /// just the defaults, or come from a file that happens to set some of the root's variables.
    is_doubtful: bool,
    /// The values from `-var`. They only fill in variables that the environment does not set, so
    /// that an environment which disagrees with a flag is noticed.
    flags: Vec<(Text, Value)>,
}

/// Every set of values that `module` may be deployed with. The values that the user gave come
/// first, if the root can be applied with them and with no environment's variables file.
pub(crate) fn deployment_values(module: &RootModule) -> Result<Vec<DeploymentValues>, Refusal> {
    let unchecked_root = |_| Refusal::UncheckedRoot(module.project.name_of(&module.home()));
    let (possible, likely_environments) = (
        module.possible_deployments().map_err(unchecked_root)?,
        module.environments().map_err(unchecked_root)?,
    );
    let is_flag = |name: &Text| {
        module
            .given
            .variables
            .iter()
            .any(|it| matches!(it, VariableSource::Flag { name: flag, .. } if flag == name))
    };
    let flags =
        Vec::from_iter(module.inputs.variables.clone().into_iter().filter(|it| is_flag(&it.0)));
    let is_deployed_as_given = possible.contains(&None) || module.given.state.is_some();
    // A root with environments may also be run without any variables file.
    let as_given = DeploymentValues {
        is_doubtful: !is_deployed_as_given,
        ..DeploymentValues::of(module.given.in_environment(None))
    };
    let in_environment = |it: Environment| DeploymentValues {
        given: RootOptions {
            role: module.given.role,
            allows_undeclared: true,
            ..module.given.for_any_root().in_environment(Some(&it))
        },
        name: Some(
            it.var_files
                .last()
                .map_or(it.name.clone(), |file| module.project.name_of(&module.home().join(file))),
        ),
        is_doubtful: !likely_environments.contains(&it),
        flags: flags.clone(),
    };
    let is_known = |name: &Text| {
        module.inputs.workspace.as_ref() == Some(name)
            || possible.iter().flatten().any(|it| it.workspace.as_ref() == Some(name))
    };
    let in_workspace = |name: Text| DeploymentValues {
        name: Some(format!("{WORKSPACES_FOLDER}/{name}")),
        is_doubtful: !is_deployed_as_given,
        ..DeploymentValues::of(RootOptions {
            workspace: Some(name),
            state: None,
            ..as_given.given.clone()
        })
    };
    let workspaces = Vec::from_iter(
        module.local_workspaces().into_iter().filter(|it| !is_known(it)).map(in_workspace),
    );
    let sets_every_variable = module
        .config
        .root_variables()
        .all(|it| it.2.default.is_some() || module.inputs.variables.contains_key(it.1));
    Ok((is_deployed_as_given
        || (sets_every_variable && module.environment.is_none() && module.unit.is_none()))
    .then_some(as_given)
    .into_iter()
    .chain(possible.into_iter().flatten().map(in_environment))
    .chain(workspaces)
    .collect())
}

impl DeploymentValues {
    pub fn of(given: RootOptions) -> DeploymentValues {
        DeploymentValues { given, name: None, is_doubtful: false, flags: Vec::new() }
    }

    /// Sets each variable of `module` that has no value to its value from `-var`, if there is one.
    /// `module` must have been loaded with [`DeploymentValues::given`].
    pub fn fill_in_flags(&self, mut module: RootModule) -> RootModule {
        let is_wanted = |name: &Text| {
            module.config.root_variable(name).is_some()
                && !module.inputs.variables.contains_key(name)
        };
        let flags = Vec::from_iter(self.flags.iter().filter(|it| is_wanted(&it.0)).cloned());
        module.explicit_variables.extend(flags.iter().map(|it| it.0.clone()));
        module.inputs.set(flags, Privacy::Uncommitted);
        module
    }

    /// The refusal to give if the root cannot be applied with these values. Returns `None` if the
    /// values are doubtful, in which case they are just skipped.
    pub fn refusal(&self) -> Option<Refusal> {
        (!self.is_doubtful)
            .then(|| self.name.clone().map_or(Refusal::NoRealValues, Refusal::UnreadValues))
    }
}

/// A root, applied with one set of values.
pub(crate) struct Deployment {
    pub module: RootModule,
    pub name: Option<String>,
    pub is_doubtful: bool,
    pub inputs: Inputs,
    /// The variables whose values are our guesses.
    pub guessed: Vec<Text>,
    pub state: State,
    /// The state from `--state` or the folder's state file, without any pending change applied.
    pub real_state: Option<State>,
    pub snapshot: Option<Arc<Snapshot>>,
}

impl Deployment {
    /// Applies `module`, or returns `None` if that fails.
    pub fn new(module: RootModule, values: &DeploymentValues) -> Option<Deployment> {
        let file: Option<PathBuf> = module.given.state.clone().or_else(|| {
            module
                .local_state()
                .filter(|_| values.name.is_none() || module.inputs.workspace.is_some())
        });
        let real_state =
            file.map(|it| module.import_state(&it)).transpose().ok()?.filter(|it| !it.is_empty());
        let starts = Starts::find(
            &module.config,
            module.semantics[0].semantics,
            Seeds::only(&module.inputs, real_state.clone()),
            &(),
        );
        let (world, guessed) = (&starts.all.first()?.deployed.world, starts.guessed.clone());
        let (inputs, state, snapshot) =
            (world.inputs.clone(), world.state.clone(), world.snapshot());
        drop(starts);
        Some(Deployment {
            module,
            name: values.name.clone(),
            is_doubtful: values.is_doubtful,
            inputs,
            guessed,
            state,
            real_state,
            snapshot,
        })
    }

    pub fn semantics(&self) -> Semantics {
        self.module.semantics[0].semantics
    }

    pub fn world(&self) -> World<'_> {
        let mut world = World::new(&self.module.config).with_inputs(self.inputs.clone());
        world.state = self.state.clone();
        world.with_snapshot(self.snapshot.clone())
    }

    pub fn start(&self) -> Start<'_> {
        let (invented, computed) = (self.guessed.iter().cloned().collect(), BTreeSet::new());
        let first_state = self.real_state.clone().unwrap_or_default();
        Start {
            origin: StartOrigin::Given,
            deployed: Deployed::new(self.world()),
            invented,
            computed,
            is_refused: false,
            first_state,
        }
    }
}

/// A world for `new`, a rewrite of `old`, with the same `inputs`. `inputs.excused` lists the
/// expressions that are allowed to fail because they fail on invented values. It identifies them by
/// position, which the rewrite changes, so the list is computed again.
pub(crate) fn world_with_same_inputs<'c>(
    inputs: &Inputs,
    old: &Config,
    new: &'c Config,
    semantics: Semantics,
) -> World<'c> {
    let mut inputs = inputs.clone();
    if !inputs.excused.is_empty() && new.digest != old.digest {
        inputs.excused = Default::default();
        let starts = Starts::find(new, semantics, Seeds::only(&inputs, None), &());
        inputs.excused = starts
            .all
            .first()
            .map(|it| it.deployed.world.inputs.excused.clone())
            .unwrap_or_default();
    }
    World::new(new).with_inputs(inputs)
}
