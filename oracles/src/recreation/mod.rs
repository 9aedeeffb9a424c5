//! Which of the instances that a step creates are those that it deletes, at other addresses.
//!
//! A wrong pair hands one object's data to another, so two instances are paired only on
//! evidence, and a tie is never broken by order. Each pair is then put to the test: the
//! old instance is moved to the new address, and hindsight must leave it standing.

mod labels;
mod observations;
mod pairing;
mod profile;

use std::collections::{BTreeMap, BTreeSet};

use observations::Observations;
use pairing::{Evidence, Pairing};
use profile::Profiles;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Action, Change, Eager, Plan, Planner};
use tfchurn_sim::state::State;
use tfchurn_sim::value::Text;

/// Each round rules out the pairs that failed their test, with all that rested on them.
const MOST_ROUNDS: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Recreations {
    /// From the old address to the new. A move would keep each of these.
    pub same: BTreeMap<Address, Address>,
    /// These are made for the same purpose, but would be replaced even if they were moved.
    pub altered: BTreeMap<Address, Address>,
    /// Each of these looks like several that are created, or like others that are deleted, and
    /// nothing shows which is which. It has some of the look-alikes that are created.
    pub tied: BTreeMap<Address, Vec<Address>>,
}

pub(crate) struct Step<'a> {
    /// The code and the values that made the state, and that state.
    pub before: (Planner<'a>, &'a State),
    pub planner: Planner<'a>,
    pub plan: &'a Plan,
    pub is_revision: bool,
}

impl Step<'_> {
    pub fn may_recreate(&self) -> bool {
        !candidates(self.is_revision, self.plan).is_empty()
    }

    pub fn find(&self, hindsight: &Plan) -> Recreations {
        let eager = Eager { scope: hindsight.scope.as_ref(), ..Eager::default() };
        let old = Observations::of(&self.before.0, self.before.1, Eager::default());
        let new = Observations::of(&self.planner, &hindsight.prior, eager);
        let profiles =
            Profiles::of(&candidates(self.is_revision, hindsight), &hindsight.prior, [&old, &new]);
        let mut refuted = BTreeSet::new();
        for _ in 0..MOST_ROUNDS {
            let pairing = Pairing::of(&profiles, &refuted);
            let moves: BTreeMap<_, _> =
                pairing.pairs().map(|(old, new, _)| (old.clone(), new.clone())).collect();
            let moved = (!moves.is_empty())
                .then(|| self.planner.carry_out(&hindsight.prior.renamed(&moves), eager));
            let Ok((done, _)) = moved.unwrap_or_else(|| Ok(Default::default())) else { break };
            // What is alike in nothing but its arguments must be alike in all of them.
            let fails = |new: &Address, evidence| match done.action(new) {
                Some(Action::Replace) => evidence < Evidence::Element,
                action => action.is_some() && evidence == Evidence::Likeness,
            };
            let failed = pairing.pairs().filter(|(_, new, evidence)| fails(new, *evidence));
            let failed: Vec<_> = failed.map(|(old, new, _)| (old.clone(), new.clone())).collect();
            if failed.is_empty() {
                let (altered, same) =
                    moves.into_iter().partition(|it| done.action(&it.1) == Some(Action::Replace));
                return Recreations { same, altered, tied: pairing.ties() };
            }
            refuted.extend(failed);
        }
        Recreations::default()
    }
}

/// The deletions and the creations of each type that has both. Where the code stays the same, only
/// twins count: one resource loses all its instances, and another gets its first. A new key within
/// one resource is then for `stable-identity` to judge.
fn candidates(is_revision: bool, plan: &Plan) -> Vec<&Change> {
    let has = |all: &[&Change], action| all.iter().any(|it| it.action == action);
    let is_in_plan = |action| plan.changes.iter().any(|it| it.action == action);
    if !is_in_plan(Action::Delete) || !is_in_plan(Action::Create) {
        return Vec::new();
    }
    let mut all: BTreeMap<&Text, Vec<&Change>> = BTreeMap::new();
    for changes in plan.changes.chunk_by(|a, b| a.address.resource == b.address.resource) {
        let of = |action| Vec::from_iter(changes.iter().filter(|it| it.action == action));
        let (resource, deleted, created) =
            (&changes[0].address.resource, of(Action::Delete), of(Action::Create));
        let is_all = deleted.len() == plan.prior.instances_of(resource).len();
        if is_revision || (is_all && (deleted.is_empty() || created.is_empty())) {
            all.entry(&resource.block.kind).or_default().extend(deleted.into_iter().chain(created));
        }
    }
    all.into_values()
        .filter(|it| has(it, Action::Delete) && has(it, Action::Create))
        .flatten()
        .collect()
}
