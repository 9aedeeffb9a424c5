//! Finds instances that the simulated plan keeps, but that a real plan may destroy, because tfchurn
//! had to guess a value. For example, if the head changes a bucket's name from `"logs"` to
//! `var.name`, the bucket is replaced unless the real `var.name` is `"logs"`.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::trial::Trial;
use tfchurn_project::RootModule;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, NodeId, Reference, Resource, Term};
use tfchurn_sim::guesses::{
    GuessedInputs, TrackedRun, Tracker, differing_guesses, differing_repetition_guesses,
};
use tfchurn_sim::plan::{Action, Plan};
use tfchurn_sim::provider::{Field, Shape};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::state::{Instance, State};
use tfchurn_sim::value::{Digest, Guess, GuessSource, Text, Value};

use super::code_diff::CodeDiff;
use crate::commands::verdicts::OldAddresses;

/// A run of the base and a run of the head, in which each value is marked with the guesses that it
/// was computed from.
pub struct GuessTracking {
    pub base: TrackedRun,
    pub head: TrackedRun,
}

/// An instance that a real plan might destroy, depending on the real values of the guesses in `sources`.
pub struct Suspect {
    pub address: Address,
    pub node: NodeId,
    /// The argument that may force replacement. If `None`, the instance may be deleted, or its
    /// `replace_triggered_by` may fire.
    pub argument: Option<Text>,
    pub action: Action,
    pub sources: BTreeSet<GuessSource>,
}

fn guess_marker(source: GuessSource) -> Value {
    Value::NULL.with_guess(Guess::of(source))
}

/// Returns the inputs of `module` whose values are guesses. To those that the module already lists,
/// it adds the variables named in `invented`, and every required variable that was given no value.
pub fn unknowns(module: &RootModule, invented: &BTreeSet<Text>) -> GuessedInputs {
    let (mut unknowns, given) = (module.guessed_inputs.clone(), &module.inputs);
    for (_, name, variable) in module.config.root_variables() {
        if invented.contains(name)
            || (variable.default.is_none() && !given.variables.contains_key(name))
        {
            unknowns
                .variables
                .entry(name.clone())
                .or_insert_with(|| guess_marker(GuessSource::Variable(name.clone())));
        }
    }
    GuessedInputs {
        has_guessed_workspace: given.workspace.is_none(),
        knows_data_sources: module.given.state.is_some(),
        ..unknowns
    }
}

/// Adds a guess to `unknowns` for each variable that takes its default in `world`.
pub fn with_defaults(mut unknowns: GuessedInputs, world: &World) -> GuessedInputs {
    for (_, name, _) in
        world.config().root_variables().filter(|it| !world.inputs.variables.contains_key(it.1))
    {
        unknowns
            .variables
            .entry(name.clone())
            .or_insert_with(|| guess_marker(GuessSource::Default(name.clone())));
    }
    GuessedInputs { follows_defaults: true, ..unknowns }
}

/// Tracks a root that cannot be applied, up to the point where it fails.
pub fn until_failure(module: &RootModule) -> TrackedRun {
    let mut world = World::new(&module.config).with_inputs(module.inputs.clone());
    for (_, name, variable) in module.config.root_variables().filter(|it| it.2.default.is_none()) {
        let text = variable.constraint.convert_with_defaults(&Value::string(name), Quirks::NONE);
        world
            .inputs
            .variables
            .entry(name.clone())
            .or_insert(text.unwrap_or_else(|_| Value::opaque(name, &[])));
    }
    Tracker::run(
        &world.planner(module.semantics[0].semantics),
        &State::default(),
        &unknowns(module, &BTreeSet::new()),
    )
}

impl GuessTracking {
    pub fn of(trial: &Trial, [old, new]: &[GuessedInputs; 2]) -> GuessTracking {
        let before = &trial.before.world;
        let base = Tracker::run(&before.planner(trial.semantics), &before.state, old);
        GuessTracking { base, head: Tracker::run(&trial.planner(), &trial.edited_world.state, new) }
    }

    /// Returns the instances that other values of the guesses might destroy, in address order.
    pub fn suspects(&self, trial: &Trial, plan: &Plan, changes: &CodeDiff) -> Vec<Suspect> {
        let (old_addresses, mut repetition_guesses) =
            (OldAddresses::of(&trial.before.world.state), BTreeMap::new());
        let suspect = |instance: &Instance| {
            let (old, successor) = (
                old_addresses.get(instance)?,
                trial.recreations().movable_pairs.get(&instance.address),
            );
            let address = successor.unwrap_or(&instance.address);
            let (node, old_node) =
                (changes.head.node_of(&address.resource)?, changes.base.node_of(&old.resource)?);
            let resource = changes.head[node].resource()?;
            let suspect_if = |action, argument, sources: BTreeSet<GuessSource>| {
                (!sources.is_empty()).then(|| Suspect {
                    address: instance.address.clone(),
                    node,
                    argument,
                    action,
                    sources,
                })
            };
            let keys: &mut BTreeSet<_> = repetition_guesses
                .entry((old_node, node))
                .or_insert_with(|| self.repetition_guesses(changes, old_node, Some(node)));
            let arguments = self.base.arguments.get(old).zip(self.head.arguments.get(address));
            let forcing =
                arguments.into_iter().flat_map(|(old, new)| forcing_guesses(resource, old, new));
            let (names, sources): (Vec<Text>, Vec<BTreeSet<_>>) = forcing.unzip();
            suspect_if(
                Action::Replace,
                names.first().cloned(),
                sources
                    .into_iter()
                    .flatten()
                    .chain(keys.clone())
                    .filter(|_| !names.is_empty())
                    .collect(),
            )
            .or_else(|| suspect_if(Action::Delete, None, keys.clone()))
            .or_else(|| suspect_if(Action::Replace, None, self.trigger_guesses(resource, changes)))
        };
        plan.prior.managed().map(|it| &**it).filter_map(suspect).collect()
    }

    /// Returns the guesses that feed `count` or `for_each` differently in the base and the head. `old`
    /// is a declaration in the base, and `new` is the same declaration in the head, if there is one.
    fn repetition_guesses(
        &self,
        changes: &CodeDiff,
        old: NodeId,
        new: Option<NodeId>,
    ) -> BTreeSet<GuessSource> {
        let after = new.map(|it| self.head.repetitions_around(changes.head, it));
        differing_repetition_guesses(
            &self.base.repetitions_around(changes.base, old),
            &after.unwrap_or_default(),
        )
    }

    fn trigger_guesses(&self, resource: &Resource, changes: &CodeDiff) -> BTreeSet<GuessSource> {
        let both = resource
            .lifecycle
            .triggers
            .iter()
            .filter_map(|it| Some((changes.in_base(it.resource)?, it.resource)));
        let changed =
            both.filter(|(old, new)| self.base.value_of(*old) != self.head.value_of(*new));
        changed
            .flat_map(|(old, new)| self.base.guesses_in(old).chain(self.head.guesses_in(new)))
            .cloned()
            .collect()
    }

    /// Removes from `sources` each variable default for which there is no other value worth trying.
    /// A default stays if the code singles out some value of its variable, as in `var.env == "prod"`.
    pub fn without_defaults_lacking_choices(
        &self,
        mut sources: BTreeSet<GuessSource>,
    ) -> BTreeSet<GuessSource> {
        let has_values_to_try =
            |it| self.base.choices.contains_key(it) || self.head.choices.contains_key(it);
        let plain = Vec::from_iter(
            sources
                .iter()
                .filter(|it| matches!(it, GuessSource::Default(_)) && !has_values_to_try(it))
                .cloned(),
        );
        sources.retain(|it| !plain.contains(it));
        sources
    }

    /// Returns the guesses that decide whether the base's declaration `old` has instances.
    pub fn gating_guesses(&self, changes: &CodeDiff, old: NodeId) -> BTreeSet<GuessSource> {
        self.repetition_guesses(changes, old, None)
    }

    /// Whether the change could destroy an instance of the base's resource `old`, which has none in this run.
    pub fn could_destroy(&self, changes: &CodeDiff, old: NodeId, plan: &Plan) -> bool {
        let Some(new) = changes.in_head(old) else { return true };
        let is_destroyed =
            |node| plan.changes.iter().any(|it| it.node == Some(node) && it.action.destroys());
        let forces = |resource: &Resource, name: &str| forcing_field(resource, name).is_some();
        digest_of(&self.base, changes.base, old, forces, &|_| false)
            != digest_of(&self.head, changes.head, new, forces, &is_destroyed)
    }

    /// Whether the change could create or update an instance of the head's resource `new`, which has none in this run.
    pub fn could_alter(&self, changes: &CodeDiff, new: NodeId) -> bool {
        let digest =
            |tracked, config, node| digest_of(tracked, config, node, |_, _| true, &|_| false);
        changes.in_base(new).is_none_or(|old| {
            digest(&self.base, changes.base, old) != digest(&self.head, changes.head, new)
        })
    }
}

/// Hashes the `count` or `for_each` of the resource `node` and of the module calls around it, and
/// the arguments for which `is_included` is true. Comparing the hashes of the base and the head shows
/// whether a change affects the resource. Expressions are hashed, so no instance is needed.
fn digest_of(
    tracked: &TrackedRun,
    config: &Config,
    node: NodeId,
    is_included: fn(&Resource, &str) -> bool,
    is_destroyed: &dyn Fn(NodeId) -> bool,
) -> Digest {
    let of_term = |owner: NodeId, term: &Term| {
        let references =
            config[owner].references.iter().filter(|it| term.span.contains(it.span)).cloned();
        // If the expression refers to another managed resource, that resource's value is not hashed,
        // since an update in place would not change its id. We hash its name and whether it is destroyed.
        let (managed, others): (Vec<Reference>, _) =
            references.partition(|it| config[it.node].resource().is_some_and(|it| it.is_managed()));
        let names = Vec::from_iter(
            managed.iter().map(|it| (config.describe(it.node), is_destroyed(it.node))),
        );
        tracked.fingerprint_of_code(config, term, &others).and(names)
    };
    let resource = config[node].resource().into_iter();
    let included = resource.flat_map(|resource| {
        resource.arguments.iter().filter(|it| is_included(resource, &it.name))
    });
    let repetitions = config
        .calls_around(node)
        .chain([node])
        .filter_map(|it| Some(of_term(it, config[it].repetition()?.term()?)));
    included
        .map(|it| of_term(node, &it.term).and(&it.name))
        .chain(repetitions)
        .fold(Digest::default(), Digest::and)
}

fn may_replace(field: &Field) -> bool {
    field.on_change.replaces()
        || field.replaces_if.is_some()
        || field.value_rules.is_some()
        || field.exceptions.iter().any(|it| it.1.replaces())
        || matches!(&field.shape, Shape::Block(_, inner) if inner.fields.iter().any(may_replace))
}

/// Returns the field `name` if a change to it may force replacement and is not ignored.
pub fn forcing_field<'r>(resource: &'r Resource, name: &str) -> Option<&'r Field> {
    resource
        .schema
        .field(name)
        .filter(|it| may_replace(it) && !resource.lifecycle.ignores_all_of(name))
}

/// Returns each argument that may force replacement and that depends on guesses differently in the
/// `old` and `new` arguments of an instance. Each comes with the guesses in question.
fn forcing_guesses(
    resource: &Resource,
    old: &Value,
    new: &Value,
) -> Vec<(Text, BTreeSet<GuessSource>)> {
    let names =
        resource.schema.keys.iter().filter(|_| old.contents().marked || new.contents().marked);
    let of_argument = |name: &Text| {
        Some((
            name.clone(),
            forcing_guesses_in(
                forcing_field(resource, name)?,
                member(old, name),
                member(new, name),
            ),
        ))
    };
    names.filter_map(of_argument).filter(|it| !it.1.is_empty()).collect()
}

fn member<'v>(block: &'v Value, name: &str) -> &'v Value {
    block.get(name).unwrap_or(&Value::NULL)
}

fn forcing_guesses_in(field: &Field, old: &Value, new: &Value) -> BTreeSet<GuessSource> {
    let has_same_guesses_and_shape =
        old.guesses() == new.guesses() && old.as_seq().is_some() == new.as_seq().is_some();
    match &field.shape {
        Shape::Block(_, inner) if has_same_guesses_and_shape && old.as_map().is_some() => {
            let forcing = inner.entries().filter(|it| may_replace(it.1));
            forcing
                .flat_map(|(name, it)| forcing_guesses_in(it, member(old, name), member(new, name)))
                .collect()
        }
        Shape::Block(..) if has_same_guesses_and_shape && old.has_same_length_and_keys(new) => old
            .children()
            .iter()
            .zip(new.children())
            .flat_map(|(old, new)| forcing_guesses_in(field, old, new))
            .collect(),
        _ => differing_guesses(old, new),
    }
}

/// Runs the head again as if the instances at `addresses` were replaced.
pub fn run_with_replaced<'a>(
    trial: &Trial,
    plan: &Plan,
    addresses: impl Iterator<Item = &'a Address>,
    unknowns: &GuessedInputs,
) -> TrackedRun {
    let mut state = plan.prior.clone();
    for address in addresses {
        state.put(
            address,
            plan.prior.get(address).map(|it| Instance { is_tainted: true, ..Instance::clone(it) }),
        );
    }
    Tracker::run(&trial.planner(), &state, unknowns)
}
