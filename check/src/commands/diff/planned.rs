//! Lists what the plan of a change creates, updates, moves and imports, and what else a real plan may do.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::trial::Trial;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::guesses::{differing_guesses, fingerprint};
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::state::State;
use tfchurn_sim::value::{GuessSource, Text, Value};

use super::code_diff::CodeDiff;
use super::guesses::GuessTracking;
use super::missing_modules::missing_module_paths;
use crate::commands::verdicts::OldAddresses;
use crate::report::plan::{Certainty, PlannedAction, PlannedChange};

/// Collects the entries of a change's plan.
pub struct PlanListing<'a> {
    config: &'a Config,
    plan: &'a Plan,
    /// The state that the base left.
    earlier: &'a State,
    /// The modules that one version lacks. Their instances are left out, as all would seem added or deleted.
    missing_modules: Vec<Vec<Text>>,
    /// The earlier address of each instance that is moved.
    pub previous: BTreeMap<Address, Address>,
    entries: BTreeMap<Address, PlannedChange>,
}

/// Returns the sorted names of the arguments that an update or a replacement changes.
pub fn arguments_of(change: &Change) -> Vec<Text> {
    let causes = change.causes.iter().filter(|_| change.action.alters());
    causes.map(|it| it.argument.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Returns the changes of `plan` that the base would make anyway, such as those from `timestamp()`.
/// The change under review does not cause them, unless it edits their arguments.
pub fn perpetual<'p>(
    trial: &Trial,
    plan: &'p Plan,
    base_replan: Option<&Trial>,
) -> BTreeSet<&'p Address> {
    let Some((base_replan, Ok(earlier))) = base_replan.map(|it| (it, &it.plan)) else {
        return BTreeSet::new();
    };
    let old_addresses = OldAddresses::of(&trial.before.world.state);
    // An argument such as `timestamp()` is unknown in both plans, which would hide an edit to it. So
    // we compare the values that the arguments have after apply.
    let applied = |trial: &Trial, address: &Address| {
        Some(
            trial
                .hindsight()
                .ok()?
                .needed_changes
                .change(address)?
                .arguments
                .without_null_members(),
        )
    };
    let is_perpetual = |change: &&Change| {
        change.before.as_ref().and_then(|it| old_addresses.get(it)).is_some_and(|old| {
            change.action.alters()
                && earlier.action(old) == Some(change.action)
                && applied(base_replan, old) == applied(trial, &change.address)
        })
    };
    plan.changes.iter().filter(is_perpetual).map(|it| &it.address).collect()
}

impl<'a> PlanListing<'a> {
    /// Lists the changes of `plan`, except the `perpetual` ones.
    pub fn new(
        trial: &'a Trial,
        changes: &CodeDiff,
        plan: &'a Plan,
        perpetual: &BTreeSet<&Address>,
    ) -> PlanListing<'a> {
        let moves = trial.planner().moves(&trial.before.world.state).into_iter();
        let previous = moves.filter(|it| it.0.is_managed()).map(|(old, new)| (new, old)).collect();
        let (config, earlier, missing_modules) =
            (trial.config(), &trial.before.world.state, missing_module_paths(changes));
        let mut all = PlanListing {
            config,
            plan,
            earlier,
            missing_modules,
            previous,
            entries: BTreeMap::new(),
        };
        for change in plan
            .changes
            .iter()
            .filter(|it| it.address.is_managed() && !perpetual.contains(&it.address))
        {
            if let Some(action) = PlannedAction::of(change.action) {
                // A delete or a replacement is listed as not certain. Its verdict decides that later.
                let certainty = Certainty::of(!action.destroys());
                all.add(PlannedChange {
                    arguments: arguments_of(change),
                    certainty,
                    ..PlannedChange::new(&change.address, action)
                });
            }
        }
        all
    }

    pub fn old_address<'s>(&'s self, address: &'s Address) -> &'s Address {
        self.previous.get(address).unwrap_or(address)
    }

    /// Adds an entry. Two updates of one instance are merged, and keep the higher certainty.
    pub fn add(&mut self, new: PlannedChange) {
        if self.missing_modules.iter().any(|it| new.address.resource.modules.starts_with(it)) {
            return;
        }
        let entry = self.entries.entry(new.address.clone()).or_insert_with(|| new.clone());
        if entry.action == PlannedAction::Update && new.action == PlannedAction::Update {
            entry.certainty = entry.certainty.max(new.certainty);
            entry.arguments.extend(new.arguments);
            entry.arguments.sort();
            entry.arguments.dedup();
        }
    }

    /// Downgrades a planned replacement to a possible update.
    pub fn mark_possible_update(&mut self, address: &Address) {
        if let Some(entry) = self.entries.get_mut(address) {
            (entry.action, entry.certainty) = (PlannedAction::Update, Certainty::Possible);
        }
    }

    /// Adds the imports, and the updates that a real plan may have if a guess is wrong. Returns the
    /// guesses behind those updates. A variable's default counts as a guess only if the code singles
    /// out some value of the variable, as in `var.env == "prod"`.
    pub fn add_imports_and_possible_updates(
        &mut self,
        tracking: &GuessTracking,
    ) -> BTreeSet<GuessSource> {
        let mut deciding_guesses = BTreeSet::new();
        for (address, new) in tracking.head.arguments.iter().filter(|it| it.0.is_managed()) {
            if self.earlier.get(self.old_address(address)).is_none() {
                if self.plan.action(address) != Some(Action::Create) {
                    self.entries.remove(address);
                    self.add(PlannedChange::new(address, PlannedAction::Import));
                }
                continue;
            }
            let Some(old) = tracking.base.arguments.get(self.old_address(address)) else {
                continue;
            };
            let member = |all: &'_ Value, name: &str| all.get(name).cloned().unwrap_or(Value::NULL);
            if let Some(entry) = self.entries.get_mut(address) {
                // Suppose an argument changes from `"a"` to `var.x`, or back, and `var.x` is guessed. The real
                // `var.x` may be `"a"`, so an update that has only such arguments may not happen.
                let is_guess = |all: &Value, name: &str| {
                    member(all, name)
                        .guesses()
                        .iter()
                        .any(|it| it.is_unmodified && !it.is_plain_default())
                };
                let may_be_equal = |name: &Text| {
                    (is_guess(old, name) || is_guess(new, name))
                        && !differing_guesses(&member(old, name), &member(new, name)).is_empty()
                };
                if entry.action == PlannedAction::Update && entry.arguments.iter().all(may_be_equal)
                {
                    entry.certainty = entry.certainty.min(Certainty::Undecided);
                }
                continue;
            }
            let resource = self
                .config
                .resource(&address.resource)
                .filter(|_| old.contents().marked || new.contents().marked);
            let names = resource.into_iter().flat_map(|resource| {
                resource.schema.keys.iter().filter(|it| !resource.lifecycle.ignores_all_of(it))
            });
            let differing = names.map(|it| {
                (
                    it.clone(),
                    tracking.without_defaults_lacking_choices(differing_guesses(
                        &member(old, it),
                        &member(new, it),
                    )),
                )
            });
            let (arguments, sources): (Vec<Text>, Vec<_>) =
                differing.filter(|it| !it.1.is_empty()).unzip();
            if !arguments.is_empty() {
                deciding_guesses.extend(sources.into_iter().flatten());
                self.add(PlannedChange {
                    arguments,
                    certainty: Certainty::Possible,
                    ..PlannedChange::new(address, PlannedAction::Update)
                });
            }
        }
        deciding_guesses
    }

    pub fn finish(mut self) -> Vec<PlannedChange> {
        for (new, old) in std::mem::take(&mut self.previous) {
            // If the update is only possible, the move is still certain, so each gets an entry.
            if let Some(entry) =
                self.entries.get_mut(&new).filter(|it| it.certainty > Certainty::Possible)
            {
                entry.previous = Some(old);
            } else {
                self.previous.insert(new, old);
            }
        }
        let moves = self.previous.into_iter().map(|(new, old)| PlannedChange {
            previous: Some(old),
            ..PlannedChange::new(&new, PlannedAction::Move)
        });
        self.entries.into_values().chain(moves).collect()
    }
}

/// Returns the head's resources that have no instances here, but that the change could create or
/// update with other values of some guesses. Each comes with those guesses.
pub fn uninstantiated_changes(
    changes: &CodeDiff,
    tracking: &GuessTracking,
) -> Vec<(NodeId, BTreeSet<GuessSource>)> {
    let head = changes.head;
    let with_instances = BTreeSet::from_iter(tracking.head.arguments.keys().map(|it| &it.resource));
    let uninstantiated =
        head.resources().filter(|it| it.1.is_managed() && !with_instances.contains(&it.1.name));
    let with_guesses = |node: NodeId| {
        let guesses =
            tracking.head.repetitions_around(head, node).into_iter().flat_map(|it| &it.guesses);
        let sources = tracking
            .without_defaults_lacking_choices(guesses.map(|it| (*it.source).clone()).collect());
        (!sources.is_empty() && tracking.could_alter(changes, node)).then_some((node, sources))
    };
    uninstantiated.filter_map(|it| with_guesses(it.0)).collect()
}

/// Returns the root's outputs that are added, removed or may change value.
pub fn changed_outputs(tracking: &GuessTracking) -> Vec<Text> {
    let [old, new] = [&tracking.base, &tracking.head].map(|it| &it.root_outputs);
    let of = |all: &BTreeMap<Text, Value>, name: &Text| {
        all.get(name).filter(|it| !it.is_null()).map(fingerprint)
    };
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    names.into_iter().filter(|it| of(old, it) != of(new, it)).cloned().collect()
}
