//! Finds objects that a step deletes at one address and creates again at another.
//!
//! A wrong pair would give one object's data to another, so two instances are paired only on
//! evidence, and a tie is never broken by order. Each pair is then tested: the old instance is
//! moved to the new address, and hindsight must not replace it.

mod labels;
mod observations;
mod pairing;
mod profile;

use std::collections::{BTreeMap, BTreeSet};

use observations::Observations;
use pairing::{PairEvidence, Pairing};
use profile::Profiles;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::{Action, Change, HindsightOptions, Plan, Planner};
use tfchurn_sim::state::State;
use tfchurn_sim::value::Text;

/// Each round rules out the pairs that failed their test, and pairs the instances again.
const MAX_ROUNDS: usize = 8;

/// The deleted instances of a step that match created ones. Each map is keyed by the old address.
#[derive(Clone, Debug, Default)]
pub struct Recreations {
    /// The new address of each object that a `moved` block would preserve.
    pub movable_pairs: BTreeMap<Address, Address>,
    /// The new address of each object that has the same purpose, but would be replaced even if moved.
    pub replaced_pairs: BTreeMap<Address, Address>,
    /// Deleted instances that cannot be paired, because several deleted or created instances look
    /// alike. Each maps to a few of the created instances that it resembles.
    pub ambiguous_matches: BTreeMap<Address, Vec<Address>>,
}

/// The two sides of a step in which to look for recreated objects.
pub(crate) struct RecreationSearch<'a> {
    /// A planner for the code and the values that made `old_state`.
    pub old_planner: Planner<'a>,
    pub old_state: &'a State,
    pub planner: Planner<'a>,
    pub plan: &'a Plan,
    pub is_revision: bool,
}

impl RecreationSearch<'_> {
    /// A cheap test that avoids running hindsight for most steps.
    pub fn may_recreate(&self) -> bool {
        !candidates(self.is_revision, self.plan).is_empty()
    }

    pub fn find(&self, hindsight: &Plan) -> Recreations {
        let options =
            HindsightOptions { scope: hindsight.scope.as_ref(), ..HindsightOptions::default() };
        let old = Observations::of(&self.old_planner, self.old_state, HindsightOptions::default());
        let new = Observations::of(&self.planner, &hindsight.prior, options);
        let profiles =
            Profiles::of(&candidates(self.is_revision, hindsight), &hindsight.prior, [&old, &new]);
        let mut rejected_pairs = BTreeSet::new();
        for _ in 0..MAX_ROUNDS {
            let pairing = Pairing::of(&profiles, &rejected_pairs);
            let moves: BTreeMap<_, _> =
                pairing.pairs().map(|(old, new, _)| (old.clone(), new.clone())).collect();
            let moved = (!moves.is_empty())
                .then(|| self.planner.run_hindsight(&hindsight.prior.renamed(&moves), options));
            let Ok((done, _)) = moved.unwrap_or_else(|| Ok(Default::default())) else { break };
            // A pair whose only evidence is likeness must need no change at all after the move.
            let fails = |new: &Address, evidence| match done.action(new) {
                Some(Action::Replace) => evidence < PairEvidence::Element,
                action => action.is_some() && evidence == PairEvidence::Likeness,
            };
            let failed = pairing.pairs().filter(|(_, new, evidence)| fails(new, *evidence));
            let failed: Vec<_> = failed.map(|(old, new, _)| (old.clone(), new.clone())).collect();
            if failed.is_empty() {
                let (altered, same) =
                    moves.into_iter().partition(|it| done.action(&it.1) == Some(Action::Replace));
                return Recreations {
                    movable_pairs: same,
                    replaced_pairs: altered,
                    ambiguous_matches: pairing.ties(),
                };
            }
            rejected_pairs.extend(failed);
        }
        Recreations::default()
    }
}

/// The deletions and creations that might be the same object, from each type that has both.
///
/// If the code does not change, they count only where one resource loses all its instances and
/// another gets its first. A new key within one resource is left to `stable-identity`.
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
