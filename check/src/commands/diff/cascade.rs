//! Finds what else is destroyed if the real plan replaces an instance that the simulation keeps.
//! A *follower* is an instance that is destroyed only because it refers to a replaced instance.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::wording::counted;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::Config;
use tfchurn_sim::guesses::TrackedRun;
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::provider::Holding;

use crate::commands::verdicts::Ruling;
use crate::report::verdict::Verdict;

/// A follower is doubly uncertain if we are unsure both that the instance it refers to is replaced,
/// and that this would replace the follower. Up to this many are listed for one replacement. If
/// there are more, they are only counted.
const MAX_DOUBLY_UNCERTAIN: usize = 2;

/// A change that destroys an instance, or may, with the ruling on it.
pub struct RuledChange {
    pub change: Change,
    pub ruling: Ruling,
}

fn holds_data(config: &Config, address: &Address) -> bool {
    config.resource(&address.resource).and_then(|it| it.facts.as_ref()?.holds)
        == Some(Holding::Data)
}

/// Adds the followers of `first` to `ruled`. `replaced_run` is a run of the head in which `first`, and
/// perhaps other instances, were forced to be replaced.
pub fn add_followers(
    replaced_run: &TrackedRun,
    first: &Address,
    config: &Config,
    plan: &Plan,
    ruled: &mut Vec<RuledChange>,
) {
    let known =
        BTreeMap::from_iter(ruled.iter().map(|it| (it.change.address.clone(), it.ruling.clone())));
    let Some(root) = known.get(first) else { return };
    let follower = |change: &Change| {
        let is_new = change.action.destroys()
            && !known.contains_key(&change.address)
            && !plan.action(&change.address).is_some_and(Action::destroys);
        // An update that might be a replacement rarely turns out to be one, so its followers are
        // listed only if they hold data.
        (is_new && (root.uncertainty.is_none() || holds_data(config, &change.address)))
            .then_some(())?;
        let forcing = || change.causes.iter().filter(|it| it.effect.replaces());
        let uncertainty = forcing()
            .map(|it| it.uncertainty)
            .collect::<Option<Vec<_>>>()
            .and_then(|it| it.first().copied());
        let ruling = match root.verdict {
            Verdict::Needed if uncertainty.is_none() => {
                Ruling::new(Verdict::Needed, "it refers to an instance that is replaced")
            }
            _ => Ruling::new(Verdict::Undecided, "it refers to an instance that may be replaced"),
        };
        let ruling = Ruling { follows: Some(first.clone()), uncertainty, ..ruling };
        Some(RuledChange { change: change.clone(), ruling })
    };
    ruled.extend(replaced_run.outcome.iter().flat_map(|it| &it.0.changes).filter_map(follower));
}

/// Removes the doubly uncertain followers from `ruled`, and returns their addresses. Followers that
/// hold data stay, and so do groups of up to `MAX_DOUBLY_UNCERTAIN`. The number removed is added to
/// the reason of the uncertain replacement that they follow.
pub fn drop_doubly_uncertain(config: &Config, ruled: &mut Vec<RuledChange>) -> BTreeSet<Address> {
    let rulings = BTreeMap::from_iter(ruled.iter().map(|it| (&it.change.address, &it.ruling)));
    let first_guess = |ruling: &Ruling| {
        let chain =
            std::iter::successors(ruling.follows.as_ref(), |it| rulings.get(it)?.follows.as_ref());
        chain
            .take(rulings.len())
            .filter(|it| rulings.get(it).is_some_and(|it| it.uncertainty.is_some()))
            .last()
            .cloned()
    };
    let guessed = ruled
        .iter()
        .filter(|it| it.ruling.uncertainty.is_some() && !holds_data(config, &it.change.address));
    let mut dropped = BTreeMap::from_iter(
        guessed.filter_map(|it| Some((it.change.address.clone(), first_guess(&it.ruling)?))),
    );
    let mut counts: BTreeMap<Address, usize> = BTreeMap::new();
    dropped.values().for_each(|it| *counts.entry(it.clone()).or_default() += 1);
    counts.retain(|_, count| *count > MAX_DOUBLY_UNCERTAIN);
    dropped.retain(|_, first| counts.contains_key(first));
    ruled.retain(|it| !dropped.contains_key(&it.change.address));
    for RuledChange { change, ruling } in ruled {
        if let Some(count) = counts.get(&change.address) {
            ruling.reason +=
                &format!("; if it does, {} may follow", counted(*count, "other instance"));
        }
    }
    dropped.into_keys().collect()
}
