//! Compares two runs, and finds the guesses whose real values could make the runs differ.

use std::collections::BTreeSet;

use super::formulas::fingerprint;
use super::tracker::RepetitionSummary;
use crate::value::{Digest, Guess, GuessSource, Value};

/// Returns the guesses that `old` and `new` use in different ways. If one is `"${var.env}-a"` and
/// the other is `upper(var.env)`, that is the guess for `var.env`.
pub fn differing_guesses(old: &Value, new: &Value) -> BTreeSet<GuessSource> {
    if !old.contents().marked && !new.contents().marked {
        return BTreeSet::new();
    }
    let formula = |it: Guess| (it.formula, (*it.source).clone());
    let [before, after]: [BTreeSet<(Digest, GuessSource)>; 2] =
        [old, new].map(|it| it.deep_marks().guesses.into_iter().map(formula).collect());
    // Both values may use the same guesses in different positions, as `[var.a, var.b]` and
    // `[var.b, var.a]` do. They look equal if both variables were given the same guess.
    let is_rearranged = before == after && old == new && fingerprint(old) != fingerprint(new);
    let differing =
        before.symmetric_difference(&after).chain(before.iter().filter(|_| is_rearranged));
    differing.map(|it| it.1.clone()).collect()
}

/// Compares the `count` and `for_each` expressions of two runs. Returns the guesses in each one
/// that has no equal, by fingerprint, in the other run.
pub fn differing_repetition_guesses(
    old: &[&RepetitionSummary],
    new: &[&RepetitionSummary],
) -> BTreeSet<GuessSource> {
    let is_among = |decider: &RepetitionSummary, all: &[&RepetitionSummary]| {
        all.iter().any(|it| it.fingerprint == decider.fingerprint)
    };
    let differing = old
        .iter()
        .filter(|it| !is_among(it, new))
        .chain(new.iter().filter(|it| !is_among(it, old)));
    differing.flat_map(|it| &it.guesses).map(|it| (*it.source).clone()).collect()
}
