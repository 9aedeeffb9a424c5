//! What the plan of a revision does apart from destroying, and what a real one may do beyond that.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::trial::Trial;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::guesses::{differing_guesses, fingerprint};
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::state::State;
use tfchurn_sim::value::{GuessSource, Text, Value};

use super::changes::Changes;
use super::guesses::Tracking;
use super::missing_modules::unseen_paths;
use crate::commands::verdicts::OldAddresses;
use crate::report::plan::{Certainty, Planned, PlannedAction};

/// The plan of a revision, while its entries are gathered.
pub struct Listing<'a> {
    config: &'a Config,
    plan: &'a Plan,
    /// The state that the base left.
    earlier: &'a State,
    /// The modules of which we lack one version, so that all in them would seem to come or go.
    unseen: Vec<Vec<Text>>,
    /// The earlier address of each instance that is moved.
    pub previous: BTreeMap<Address, Address>,
    entries: BTreeMap<Address, Planned>,
}

pub fn arguments_of(change: &Change) -> Vec<Text> {
    let causes = change.causes.iter().filter(|_| change.action.alters());
    causes.map(|it| it.argument.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The changes of `plan` that the base would make by itself, as one with a `timestamp()` does. They
/// are not the doing of this change, unless it edits their arguments.
pub fn perpetual<'p>(
    trial: &Trial,
    plan: &'p Plan,
    base_replan: Option<&Trial>,
) -> BTreeSet<&'p Address> {
    let Some((base_replan, Ok(earlier))) = base_replan.map(|it| (it, &it.plan)) else {
        return BTreeSet::new();
    };
    let old_addresses = OldAddresses::of(&trial.before.world.state);
    // In a plan such an argument is unknown, whatever it is made from.
    let applied = |trial: &Trial, address: &Address| {
        Some(trial.hindsight().ok()?.done.change(address)?.arguments.without_null_members())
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

impl<'a> Listing<'a> {
    /// The `perpetual` changes are left out.
    pub fn new(
        trial: &'a Trial,
        changes: &Changes,
        plan: &'a Plan,
        perpetual: &BTreeSet<&Address>,
    ) -> Listing<'a> {
        let moves = trial.planner().moves(&trial.before.world.state).into_iter();
        let previous = moves.filter(|it| it.0.is_managed()).map(|(old, new)| (new, old)).collect();
        let (config, earlier, unseen) =
            (trial.config(), &trial.before.world.state, unseen_paths(changes));
        let mut all = Listing { config, plan, earlier, unseen, previous, entries: BTreeMap::new() };
        for change in plan
            .changes
            .iter()
            .filter(|it| it.address.is_managed() && !perpetual.contains(&it.address))
        {
            if let Some(action) = PlannedAction::of(change.action) {
                // The verdicts say which of those that are destroyed are certain.
                let certainty = Certainty::of(!action.destroys());
                all.add(Planned {
                    arguments: arguments_of(change),
                    certainty,
                    ..Planned::new(&change.address, action)
                });
            }
        }
        all
    }

    pub fn old_address<'s>(&'s self, address: &'s Address) -> &'s Address {
        self.previous.get(address).unwrap_or(address)
    }

    /// What is certain of an instance outweighs what is only possible.
    pub fn add(&mut self, new: Planned) {
        if self.unseen.iter().any(|it| new.address.resource.modules.starts_with(it)) {
            return;
        }
        let own = self.entries.entry(new.address.clone()).or_insert_with(|| new.clone());
        if own.action == PlannedAction::Update && new.action == PlannedAction::Update {
            own.certainty = own.certainty.max(new.certainty);
            own.arguments.extend(new.arguments);
            own.arguments.sort();
            own.arguments.dedup();
        }
    }

    /// Lists an instance that the plan replaces as one that may change.
    pub fn doubt(&mut self, address: &Address) {
        if let Some(own) = self.entries.get_mut(address) {
            (own.action, own.certainty) = (PlannedAction::Update, Certainty::Possible);
        }
    }

    /// Adds the imports, and the updates that other values of the guesses could bring. Gives those guesses.
    /// A variable's default counts only if the code tells its values apart.
    pub fn add_tracked(&mut self, tracking: &Tracking) -> BTreeSet<GuessSource> {
        let mut open = BTreeSet::new();
        for (address, new) in tracking.head.arguments.iter().filter(|it| it.0.is_managed()) {
            if self.earlier.get(self.old_address(address)).is_none() {
                if self.plan.action(address) != Some(Action::Create) {
                    self.entries.remove(address);
                    self.add(Planned::new(address, PlannedAction::Import));
                }
                continue;
            }
            let Some(old) = tracking.base.arguments.get(self.old_address(address)) else {
                continue;
            };
            let member = |all: &'_ Value, name: &str| all.get(name).cloned().unwrap_or(Value::NULL);
            if let Some(own) = self.entries.get_mut(address) {
                // A guess that is set against another value may turn out to be that value.
                let is_guess = |all: &Value, name: &str| {
                    member(all, name)
                        .guesses()
                        .iter()
                        .any(|it| it.is_itself && !it.is_plain_default())
                };
                let may_be_equal = |name: &Text| {
                    (is_guess(old, name) || is_guess(new, name))
                        && !differing_guesses(&member(old, name), &member(new, name)).is_empty()
                };
                if own.action == PlannedAction::Update && own.arguments.iter().all(may_be_equal) {
                    own.certainty = own.certainty.min(Certainty::Undecided);
                }
                continue;
            }
            let resource = self
                .config
                .resource(&address.resource)
                .filter(|_| old.contents().marked || new.contents().marked);
            let names = resource.into_iter().flat_map(|own| {
                own.schema.keys.iter().filter(|it| !own.lifecycle.ignores_all_of(it))
            });
            let differing = names.map(|it| {
                (
                    it.clone(),
                    tracking.telling(differing_guesses(&member(old, it), &member(new, it))),
                )
            });
            let (arguments, sources): (Vec<Text>, Vec<_>) =
                differing.filter(|it| !it.1.is_empty()).unzip();
            if !arguments.is_empty() {
                open.extend(sources.into_iter().flatten());
                self.add(Planned {
                    arguments,
                    certainty: Certainty::Possible,
                    ..Planned::new(address, PlannedAction::Update)
                });
            }
        }
        open
    }

    pub fn finish(mut self) -> Vec<Planned> {
        for (new, old) in std::mem::take(&mut self.previous) {
            // One that may be updated is moved for certain, so it has an entry for each.
            if let Some(own) =
                self.entries.get_mut(&new).filter(|it| it.certainty > Certainty::Possible)
            {
                own.previous = Some(old);
            } else {
                self.previous.insert(new, old);
            }
        }
        let moves = self.previous.into_iter().map(|(new, old)| Planned {
            previous: Some(old),
            ..Planned::new(&new, PlannedAction::Move)
        });
        self.entries.into_values().chain(moves).collect()
    }
}

/// The resources of the head that guesses may give other instances than they have here, and of
/// which the change could then create or update one. Each comes with those guesses.
pub fn idle_changes(
    changes: &Changes,
    tracking: &Tracking,
) -> Vec<(NodeId, BTreeSet<GuessSource>)> {
    let head = changes.head;
    let with_instances = BTreeSet::from_iter(tracking.head.arguments.keys().map(|it| &it.resource));
    let idle =
        head.resources().filter(|it| it.1.is_managed() && !with_instances.contains(&it.1.name));
    let open = |node: NodeId| {
        let guesses =
            tracking.head.deciders_around(head, node).into_iter().flat_map(|it| &it.guesses);
        let sources = tracking.telling(guesses.map(|it| (*it.source).clone()).collect());
        (!sources.is_empty() && tracking.would_alter(changes, node)).then_some((node, sources))
    };
    idle.filter_map(|it| open(it.0)).collect()
}

/// The root's outputs that come, go or may have another value.
pub fn changed_outputs(tracking: &Tracking) -> Vec<Text> {
    let [old, new] = [&tracking.base, &tracking.head].map(|it| &it.root_outputs);
    let of = |all: &BTreeMap<Text, Value>, name: &Text| {
        all.get(name).filter(|it| !it.is_null()).map(fingerprint)
    };
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    names.into_iter().filter(|it| of(old, it) != of(new, it)).cloned().collect()
}
