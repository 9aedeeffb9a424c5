//! The checks that every `moved` block must pass before it is written or suggested.
//!
//! A `moved` block is correct only if its keys match what is really deployed, so there must be
//! evidence for them, such as a state or a committed variables file. With the block in place, no
//! moved instance may be replaced, and no reference may point at a different object.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tfchurn_oracles::moved::MovedBlock;
use tfchurn_project::RootModule;
use tfchurn_project::layout::Role;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::guesses::{GuessedInputs, Tracker};
use tfchurn_sim::plan::{Action, HindsightOptions, Inputs, Plan, PlanRequest};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::{Feature, Features, Release};
use tfchurn_sim::state::{Instance, State};
use tfchurn_sim::value::{Guess, GuessSource, Privacy, Text, Value};

use super::deployments::{Deployment, world_with_same_inputs};
use crate::report::refusal::Refusal;
use crate::secrets::texts_in;

/// The most boolean variables without a known value that the keys may depend on. Every combination
/// of their values is tried, so each one doubles the work.
const MOST_BOOLEAN_VARIABLES: usize = 4;

/// The claim that, in one environment, a rewrite does nothing but move instances.
pub(crate) struct MoveClaim<'a> {
    pub deployed: &'a Deployment,
    /// The code without the rewrite, and its values. For `diff` this is the head.
    pub unrewritten: (&'a RootModule, &'a Inputs),
    pub rewritten: &'a Config,
}

/// Why a claim fails, with the instance's old address if one instance is to blame.
pub(crate) type ClaimFailure = (Option<Address>, Refusal);

impl MoveClaim<'_> {
    /// The deployed, unrewritten and rewritten worlds. `flags` gives values to boolean variables,
    /// and each world gets the ones that its code declares.
    fn worlds(&self, flags: &[(Text, Value)]) -> [World<'_>; 3] {
        let ((module, inputs), semantics) = (self.unrewritten, self.deployed.semantics());
        let rewritten = world_with_same_inputs(inputs, &module.config, self.rewritten, semantics);
        let mut all = [
            self.deployed.world(),
            World::new(&module.config).with_inputs(inputs.clone()),
            rewritten,
        ];
        for world in &mut all {
            let declared = Vec::from_iter(
                flags.iter().filter(|it| world.config().root_variable(&it.0).is_some()).cloned(),
            );
            world.inputs.variables.extend(declared);
        }
        all
    }

    /// The changes to `state` that are planned with the rewrite but not without it.
    pub fn faults(&self, state: &State) -> Vec<ClaimFailure> {
        self.faults_with(&self.worlds(&[]), state)
    }

    /// Fails with the first of [`MoveClaim::faults`].
    pub fn check_plan(&self, state: &State) -> Result<(), Refusal> {
        self.faults(state).into_iter().next().map_or(Ok(()), |it| Err(it.1))
    }

    fn faults_with(
        &self,
        [_, unrewritten, rewritten]: &[World; 3],
        state: &State,
    ) -> Vec<ClaimFailure> {
        let plan = |world: &World| {
            let planner = world.planner(self.deployed.semantics());
            planner
                .plan(state, PlanRequest::default())
                .ok()
                .zip(planner.run_hindsight(state, HindsightOptions::default()).ok())
        };
        let (Some((without, _)), Some((with, (done, _)))) = (plan(unrewritten), plan(rewritten))
        else {
            return vec![(None, Refusal::FailsInSimulation)];
        };
        let by_object: HashMap<_, &Address> =
            with.prior.managed().map(|it| (object(it), &it.address)).collect();
        let pairs = Vec::from_iter(
            without.prior.managed().filter_map(|it| Some((it, *by_object.get(&object(it))?))),
        )
        .into_iter();
        let moved: BTreeSet<&str> = pairs
            .clone()
            .filter(|it| it.0.address != *it.1)
            .filter_map(|it| it.0.value.get("id")?.as_str())
            .collect();
        let fault = |(instance, new): (&std::sync::Arc<Instance>, &Address)| {
            let (old, before, after) =
                (&instance.address, without.action(&instance.address), with.action(new));
            let why = match after? {
                // An element that the change removes is deleted with or without the rewrite.
                Action::Delete if before == after => return None,
                Action::Replace if old != new && before != after => Refusal::StillReplaced,
                _ if points_elsewhere(&done, new, &moved) => Refusal::OtherReferent,
                action if before.is_some_and(|it| it == action || it.destroys()) => return None,
                _ => Refusal::FailsInSimulation,
            };
            Some((Some(old.clone()), why))
        };
        let created =
            |plan: &Plan| plan.changes.iter().filter(|it| it.action == Action::Create).count();
        pairs
            .filter_map(fault)
            .chain(
                (created(&with) > created(&without)).then_some((None, Refusal::FailsInSimulation)),
            )
            .collect()
    }

    /// Checks that the root's outputs stay the same. They can differ even if no instance changes.
    pub fn check_outputs(&self, state: &State) -> Result<(), Refusal> {
        let [_, unrewritten, rewritten] = self.worlds(&[]);
        let [old, new] = [unrewritten, rewritten].map(|it| {
            Tracker::run(&it.planner(self.deployed.semantics()), state, &GuessedInputs::default())
                .root_outputs
        });
        (old == new).then_some(()).ok_or(Refusal::FailsInSimulation)
    }

    /// Checks that there is evidence of what is deployed for the instance keys in `blocks`. The
    /// keys of resources that `blocks` do not move are not checked.
    pub fn check_keys(&self, blocks: &[MovedBlock]) -> Result<(), Refusal> {
        let ([old, _, new], deployed) = (self.worlds(&[]), self.deployed);
        let sides = [(&deployed.module, &old, false), (self.unrewritten.0, &new, true)];
        let sides = sides.map(|(module, world, is_new)| {
            (module, world, named_by(blocks, world.config(), is_new))
        });
        self.check_keys_of(sides, blocks)
    }

    /// Like [`MoveClaim::check_keys`], but checks the keys of `old_nodes` in the deployed code and
    /// of `new_nodes` in the rewritten code.
    pub fn check_declarations(
        &self,
        [old_nodes, new_nodes]: [Vec<NodeId>; 2],
        blocks: &[MovedBlock],
    ) -> Result<(), Refusal> {
        let [old, _, new] = self.worlds(&[]);
        self.check_keys_of(
            [(&self.deployed.module, &old, old_nodes), (self.unrewritten.0, &new, new_nodes)],
            blocks,
        )
    }

    fn check_keys_of(
        &self,
        sides: [(&RootModule, &World, Vec<NodeId>); 2],
        blocks: &[MovedBlock],
    ) -> Result<(), Refusal> {
        let is_confirmed =
            self.deployed.real_state.as_ref().is_some_and(|it| is_confirmed(it, blocks));
        let (mut flags, mut secret_files) =
            (BTreeSet::new(), self.rewritten.sources.files().filter(|it| it.1.is_secret));
        let names = blocks.iter().flat_map(|it| {
            it.to.modules.iter().map(|it| &it.1).chain(it.to.resource.iter().map(|it| &it.1))
        });
        let names = Vec::from_iter(
            names.filter_map(|it| if let Key::Name(name) = it { Some(name) } else { None }),
        );
        if secret_files.any(|(_, file)| {
            names.iter().flat_map(|it| it.split('/')).any(|it| file.text.contains(it))
        }) {
            return Err(Refusal::KeysSecret);
        }
        for (module, world, nodes) in sides.iter().filter(|it| !it.2.is_empty()) {
            if module.unit.as_ref().is_some_and(|it| !it.is_certain) {
                return Err(Refusal::UnitValues(module.project.name_of(&module.home())));
            }
            for source in self.sources(module, world, nodes)? {
                match source {
                    GuessSource::Workspace => return Err(Refusal::Workspaces),
                    GuessSource::Variable(name)
                        if module.inputs.privacy_of(&name) == Privacy::Secret =>
                    {
                        return Err(Refusal::KeysSecret);
                    }
                    _ if is_confirmed => {}
                    GuessSource::Variable(name) if is_default_flag(module, &name) => {
                        _ = flags.insert(name)
                    }
                    GuessSource::Variable(name) => {
                        check_variable(self.deployed, [module, self.unrewritten.0], &name)?
                    }
                    _ => return Err(Refusal::KeysUnknown),
                }
            }
        }
        self.check_flags(&Vec::from_iter(flags))
    }

    /// Everything that the keys of `nodes` depend on, apart from literals in the code.
    fn sources(
        &self,
        module: &RootModule,
        world: &World,
        nodes: &[NodeId],
    ) -> Result<BTreeSet<GuessSource>, Refusal> {
        let config = world.config();
        let mark = |name: &Text| {
            (name.clone(), Value::NULL.with_guess(Guess::of(GuessSource::Variable(name.clone()))))
        };
        let variables = module
            .guessed_inputs
            .variables
            .clone()
            .into_iter()
            .chain(config.root_variables().map(|it| mark(it.1)))
            .collect();
        let unknowns =
            GuessedInputs { variables, has_guessed_workspace: true, ..GuessedInputs::default() };
        let tracked = Tracker::run(
            &world.planner(self.deployed.semantics()),
            &self.deployed.state,
            &unknowns,
        );
        let deciders =
            Vec::from_iter(nodes.iter().flat_map(|it| tracked.repetitions_around(config, *it)));
        match tracked.failure {
            Some(_) => Err(Refusal::FailsInSimulation),
            None if deciders.iter().any(|it| it.privacy == Privacy::Secret) => {
                Err(Refusal::KeysSecret)
            }
            None => Ok(deciders
                .iter()
                .flat_map(|it| &it.guesses)
                .map(|it| (*it.source).clone())
                .collect()),
        }
    }

    /// Proves the claim for every combination of the boolean variables `names`.
    fn check_flags(&self, names: &[Text]) -> Result<(), Refusal> {
        let Some(first) = names.first() else { return Ok(()) };
        let claim_is_true = |bits: usize| {
            let flags = Vec::from_iter(
                names
                    .iter()
                    .enumerate()
                    .map(|(at, it)| (it.clone(), Value::Bool(bits >> at & 1 == 1))),
            );
            let worlds = self.worlds(&flags);
            let applied = worlds[0]
                .planner(self.deployed.semantics())
                .run_hindsight(&State::default(), HindsightOptions::default());
            applied.map_or(true, |it| self.faults_with(&worlds, &it.1).is_empty())
        };
        if names.len() <= MOST_BOOLEAN_VARIABLES && (0..1 << names.len()).all(claim_is_true) {
            Ok(())
        } else {
            Err(Refusal::KeysFromDefault(first.to_string()))
        }
    }
}

/// Checks that the variable's value can be trusted as deployed. It must be committed or given by
/// the user, and nothing in the repository may override it.
pub(super) fn check_variable(
    deployed: &Deployment,
    [module, latest]: [&RootModule; 2],
    name: &Text,
) -> Result<(), Refusal> {
    let has_default = module.config.root_variable(name).is_some_and(|it| it.default.is_some());
    match module.inputs.variables.get(name) {
        _ if is_from_elsewhere(module, name) => {
            Err(Refusal::UnitValues(module.project.name_of(&module.home())))
        }
        None if deployed.is_doubtful => Ok(()),
        None if deployed.real_state.is_some() => Err(Refusal::KeysNotInState(name.to_string())),
        None if has_default => Err(Refusal::KeysFromDefault(name.to_string())),
        None => Err(Refusal::NoRealValues),
        Some(_) if module.explicit_variables.contains(name) => Ok(()),
        Some(_) if module.inputs.privacy_of(name) != Privacy::Public => Err(Refusal::Uncommitted),
        Some(_) if let Some(file) = module.only_placeholder_file() => {
            Err(Refusal::UnrealValues(file))
        }
        Some(_) => latest.overrider_of(name).map_or(Ok(()), |it| Err(Refusal::OtherValues(it))),
    }
}

/// Identifies an object across a move, by its type and attributes.
fn object(instance: &Instance) -> (&Text, &Value) {
    (&instance.address.resource.block.kind, &instance.value)
}

/// Whether the variable `name` is a unit's input that may differ from what is deployed: it comes from
/// a guess, from this machine's paths, or from another unit, which may not have been applied yet.
pub(super) fn is_from_elsewhere(module: &RootModule, name: &Text) -> bool {
    let input = module.unit.as_ref().and_then(|it| it.inputs.get(name));
    module.guessed_inputs.variables.contains_key(name)
        || input.is_some_and(|it| it.dependency.is_some() || it.has_absolute_path)
}

/// Whether the variable has a boolean default and no other value.
fn is_default_flag(module: &RootModule, name: &Text) -> bool {
    let default = module.config.root_variable(name).and_then(|it| it.default.as_ref());
    default.is_some_and(|it| it.as_bool().is_some())
        && !module.inputs.variables.contains_key(name)
        && !module.guessed_inputs.variables.contains_key(name)
}

/// Whether, in the plan `done`, an argument of the instance at `address` stops containing the id of
/// one moved object and starts containing that of another. `moved` holds the ids of the moved
/// objects.
fn points_elsewhere(done: &Plan, address: &Address, moved: &BTreeSet<&str>) -> bool {
    let Some((change, before)) =
        done.change(address).and_then(|it| Some((it, it.before.as_ref()?)))
    else {
        return false;
    };
    change.causes.iter().any(|cause| {
        let ids = |all: &Value| {
            let mut found: Vec<&&str> = Vec::new();
            all.get(&cause.argument).unwrap_or(&Value::NULL).any(&mut |part| {
                found.extend(
                    part.as_str()
                        .into_iter()
                        .flat_map(|text| moved.iter().filter(move |id| text.contains(**id))),
                );
                false
            });
            BTreeSet::from_iter(found)
        };
        let [old, new] = [&before.value, &change.after].map(ids);
        !old.is_subset(&new) && !new.is_subset(&old)
    })
}

/// The repeated resources and module calls that `blocks` refer to: by their `to` addresses if
/// `is_new`, and otherwise by their `from` addresses.
fn named_by(blocks: &[MovedBlock], config: &Config, is_new: bool) -> Vec<NodeId> {
    let names: BTreeSet<String> = (blocks.iter())
        .map(|block| {
            let pattern = if is_new { &block.to } else { &block.from };
            let calls = block
                .within
                .iter()
                .chain(pattern.modules.iter().map(|it| &it.0))
                .map(|it| format!("module.{it}"));
            Vec::from_iter(calls.chain(pattern.resource.iter().map(|it| it.0.to_string())))
                .join(".")
        })
        .collect();
    config
        .nodes()
        .filter(|it| it.1.repetition().is_some() && names.contains(&config.describe(it.0)))
        .map(|it| it.0)
        .collect()
}

/// Whether the real `state` confirms `blocks`: each new key occurs in the attributes of an instance
/// that is moved to it.
fn is_confirmed(state: &State, blocks: &[MovedBlock]) -> bool {
    let mut names: BTreeMap<Text, bool> = BTreeMap::new();
    let by_id: HashMap<&str, &Address> = state
        .managed()
        .filter_map(|it| Some((it.value.get("id")?.as_str()?, &it.address)))
        .collect();
    for (instance, new) in state.managed().flat_map(|it| {
        blocks.iter().filter_map(move |block| Some((it, block.destination(&it.address)?)))
    }) {
        let (mut texts, old) = (texts_in(&instance.value), &instance.address);
        // If the instance contains the id of another instance, as an attachment does, the key of
        // that other instance also counts as one of its attributes.
        let referents = Vec::from_iter(texts.iter().filter_map(|it| by_id.get(it.as_str())));
        texts.extend(referents.iter().filter_map(|it| {
            if let Key::Name(name) = &it.key { Some(name.clone()) } else { None }
        }));
        for key in new
            .module_keys
            .iter()
            .chain([&new.key])
            .filter(|it| **it != old.key && !old.module_keys.contains(it))
        {
            if let Key::Name(name) = key {
                *names.entry(name.clone()).or_default() |=
                    name.split('/').all(|part| texts.iter().any(|it| it.contains(part)));
            }
        }
    }
    !names.is_empty() && names.into_values().all(|it| it)
}

/// Whether some release that `required_version` allows has `moved` blocks.
pub(crate) fn admits_moved(config: &Config) -> bool {
    let mut admitted =
        Release::all().iter().filter(|it| it.is_admitted_by(&config.requirement)).peekable();
    admitted.peek().is_none() || admitted.any(|it| it.features.has(Feature::Moved))
}

/// Checks that the release which runs `module` can read the rewritten code. `features` are those
/// that the code uses, or `None` if the rewrite only adds `moved` blocks.
pub(crate) fn check_release(
    module: &RootModule,
    features: Option<Features>,
) -> Result<(), Refusal> {
    let needs_moved = features.is_none_or(|it| it.has(Feature::Moved));
    let reads = |it: &Release| {
        features.is_none_or(|all| it.features.covers(all))
            && (!needs_moved || it.features.has(Feature::Moved))
    };
    match module.semantics[0].release.is_none_or(reads)
        && (!needs_moved || admits_moved(&module.config))
    {
        true => Ok(()),
        false if module.config.features.has(Feature::ListAndMap) => Err(Refusal::RemovedFunctions),
        false => Err(Refusal::ReleaseTooOld),
    }
}

/// Checks that `module` is not a library and that no other folder calls it. `moved` blocks with
/// instance keys are correct for one root's values only, and a caller would inherit them.
pub(crate) fn check_is_only_root(module: &RootModule) -> Result<(), Refusal> {
    let (project, home) = (&module.project, module.home());
    let layout = project.layout();
    let is_library = layout.folders.get(&home).map_or(module.role, |it| it.role) == Role::Library;
    match is_library || layout.roots_running(&home).iter().any(|it| *it.0 != home) {
        true => Err(Refusal::SharedModule),
        false => Ok(()),
    }
}
