//! The way out of a shift: the resource keyed by name, its references adapted, and a `moved` block
//! for each instance.
//!
//! A rewrite is right for everyone whom it reaches, or it is refused. Its keys are right for every
//! value by the way in which they are built, and its `moved` blocks are for the only values that
//! the repository gives. Simulating it is a last check, and not the reason to trust it.

mod keys;
mod patch;
mod reach;
mod refusal;
mod rewrite;

use std::collections::BTreeSet;

pub use refusal::Refusal;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId, Resource};
use tfchurn_sim::plan::Request;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Named;
use tfchurn_sim::source::Sources;
use tfchurn_sim::state::State;
use tfchurn_sim::syntax::Block;
use tfchurn_sim::value::Text;

use crate::secrets::Secrets;
use keys::Keying;
use rewrite::Texts;
use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::invariants::stable_identity::StableIdentity;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::repository::Repository;

#[derive(Clone, Debug)]
pub struct Fix {
    /// A unified diff, with paths from the top of the repository.
    pub diff: String,
    pub moves: Vec<(Address, Address)>,
}

/// A root module as it is deployed.
pub struct Fixer<'a> {
    pub world: &'a World<'a>,
    /// The real state, or an empty one.
    pub real_state: &'a State,
    /// The variables whose values are our guesses.
    pub guessed: &'a BTreeSet<Text>,
    pub release: &'a Named,
    pub repository: &'a Repository,
    pub secrets: &'a Secrets,
    /// The code with its secrets starred out.
    pub shown: &'a Sources,
}

/// The resource to be keyed anew.
struct Target<'a> {
    config: &'a Config,
    node: NodeId,
    resource: &'a Resource,
    block: &'a Block,
}

impl Fixer<'_> {
    /// A rewrite of `node` that changes no instance, and after which `step` shifts none.
    pub fn rekey(&self, node: NodeId, step: &Step) -> Result<Fix, Refusal> {
        let config = self.world.config();
        let block =
            config[config[node].module].blocks.iter().find(|it| it.span == config[node].extent);
        let (resource, block) = config[node].resource().zip(block).ok_or(Refusal::NoList)?;
        let target = Target { config, node, resource, block };
        reach::check_code(self, &target)?;
        let keying = Keying::of(&target, self.world, self.release.semantics)?;
        reach::check_values(self, &keying.sources)?;
        if keying.keys.iter().any(|key| self.secrets.are_in(key)) {
            return Err(Refusal::WouldShowText);
        }
        let moves = self.moves(&target, &keying).ok_or(Refusal::FailsInSimulation)?;
        let texts = rewrite::texts(&target, &keying, &moves)?;
        self.simulate(&target, &texts, step)?;
        Ok(Fix { diff: patch::of(self, &target, &texts)?, moves })
    }

    fn moves(&self, target: &Target, keying: &Keying) -> Option<Vec<(Address, Address)>> {
        let moved = |old: &Address| {
            let position = match &old.key {
                Key::Index(position) => *position,
                Key::Name(position) => position.parse().ok()?,
                Key::None => return None,
            };
            let key = Key::Name(keying.keys.get(position)?.clone());
            Some((old.clone(), Address { key, ..old.clone() }))
        };
        let instances = self.world.state.instances_of(&target.resource.name);
        instances.iter().map(|it| moved(&it.address)).collect()
    }

    fn simulate(&self, target: &Target, texts: &Texts, step: &Step) -> Result<(), Refusal> {
        let (old, semantics) = (target.config, self.release.semantics);
        let home = &old[old[target.node].module].folder;
        let folder = texts.iter().fold(old.folder.clone(), |folder, (file, text)| {
            folder.with(home.join(old.sources[*file].path.file_name().unwrap_or_default()), text)
        });
        let config = Config::load(folder, old.options.clone());
        let config = config.map_err(|_| Refusal::FailsInSimulation)?;
        if self.release.release.is_some_and(|it| !it.features.covers(config.features)) {
            return Err(Refusal::ReleaseTooOld);
        }
        let mut world = World::new(&config).with_inputs(self.world.inputs.clone());
        let plan = |state| world.planner(semantics).plan(state, Request::default());
        let node = config.node_of(&target.resource.name);
        let is_in_step = self.real_state.is_empty()
            || plan(self.real_state).is_ok_and(|it| it.changes.iter().all(|it| it.node != node));
        if !is_in_step {
            return Err(Refusal::ChangesPending);
        }
        let plan = plan(&self.world.state).ok().filter(|plan| plan.changes.is_empty());
        world.state = plan.ok_or(Refusal::FailsInSimulation)?.prior;
        let is_cured = |trial: Trial| {
            trial.plan.is_ok()
                && StableIdentity.judge(&trial).iter().all(|it| Some(it.node) != node)
        };
        let is_cured = Trial::new(&Deployed::new(world), step, semantics).is_ok_and(is_cured);
        is_cured.then_some(()).ok_or(Refusal::FailsInSimulation)
    }
}
