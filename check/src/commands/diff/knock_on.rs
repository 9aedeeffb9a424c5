//! What follows from a replacement that the simulated plan lacks, or that it only assumes.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::wording::counted;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::Config;
use tfchurn_sim::guesses::Tracked;
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::provider::Holding;

use crate::commands::verdicts::Ruling;
use crate::report::verdict::Verdict;

/// So few are no cascade, and one of them may be the loss that matters.
const MOST_SECOND_GUESSES: usize = 2;

/// An instance that is destroyed or may be, with the change that does it.
pub type Ruled = (Change, Ruling);

fn holds_data(config: &Config, address: &Address) -> bool {
    config.resource(&address.resource).and_then(|it| it.facts.as_ref()?.holds)
        == Some(Holding::Data)
}

/// Adds what is destroyed in the run that `supposed` the instance `first` and others to be replaced.
pub fn add_followers(
    supposed: &Tracked,
    first: &Address,
    config: &Config,
    plan: &Plan,
    ruled: &mut Vec<Ruled>,
) {
    let known = BTreeMap::from_iter(ruled.iter().map(|it| (it.0.address.clone(), it.1.clone())));
    let Some(root) = known.get(first) else { return };
    let follower = |change: &Change| {
        let is_new = change.action.destroys()
            && !known.contains_key(&change.address)
            && !plan.action(&change.address).is_some_and(Action::destroys);
        // Most updates that may be replacements are not, so only a loss of data is worth naming.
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
        Some((change.clone(), Ruling { follows: Some(first.clone()), uncertainty, ..ruling }))
    };
    ruled.extend(supposed.outcome.iter().flat_map(|it| &it.0.changes).filter_map(follower));
}

/// Takes out the instances that are destroyed only if two guesses about providers are both right,
/// unless they are few or hold data. The first of the chain says how many there are.
pub fn drop_second_guesses(config: &Config, ruled: &mut Vec<Ruled>) -> BTreeSet<Address> {
    let rulings = BTreeMap::from_iter(ruled.iter().map(|it| (&it.0.address, &it.1)));
    let first_guess = |ruling: &Ruling| {
        let chain =
            std::iter::successors(ruling.follows.as_ref(), |it| rulings.get(it)?.follows.as_ref());
        chain
            .take(rulings.len())
            .filter(|it| rulings.get(it).is_some_and(|it| it.uncertainty.is_some()))
            .last()
            .cloned()
    };
    let guessed =
        ruled.iter().filter(|it| it.1.uncertainty.is_some() && !holds_data(config, &it.0.address));
    let mut dropped = BTreeMap::from_iter(
        guessed.filter_map(|it| Some((it.0.address.clone(), first_guess(&it.1)?))),
    );
    let mut counts: BTreeMap<Address, usize> = BTreeMap::new();
    dropped.values().for_each(|it| *counts.entry(it.clone()).or_default() += 1);
    counts.retain(|_, count| *count > MOST_SECOND_GUESSES);
    dropped.retain(|_, first| counts.contains_key(first));
    ruled.retain(|it| !dropped.contains_key(&it.0.address));
    for (change, ruling) in ruled {
        if let Some(count) = counts.get(&change.address) {
            ruling.reason +=
                &format!("; if it does, {} may follow", counted(*count, "other instance"));
        }
    }
    dropped.into_keys().collect()
}
