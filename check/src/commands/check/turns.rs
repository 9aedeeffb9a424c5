//! Shares a time limit among folders, so that each gets its most telling edits before any gets more.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::report::Report;

/// What quick folders leave is shared among the slow ones, and what those leave among the slowest.
const MOST_ROUNDS: usize = 3;

/// The outcome of `check` for each of `folders`, or `None` if there was no time to begin it.
/// One that was cut short is begun again if time is left, and the fuller report is kept.
pub(super) fn in_turns<F: Sync>(
    folders: &[F],
    progress: &dyn Progress,
    check: impl Fn(&F, &dyn Progress) -> Result<Report, Diagnostic> + Sync,
) -> Vec<Option<Result<Report, Diagnostic>>> {
    let mut outcomes = Vec::from_iter(folders.iter().map(|_| None));
    let mut open = Vec::from_iter(0..folders.len());
    for _ in 0..MOST_ROUNDS {
        let waiting = AtomicUsize::new(open.len());
        let take_turn = |&at: &usize| {
            let whole = waiting.fetch_sub(1, Ordering::Relaxed);
            let share = progress.share(rayon::current_num_threads(), whole);
            let own = share.as_deref().unwrap_or(progress);
            (!progress.should_stop()).then(|| (at, check(&folders[at], own)))
        };
        let round: Vec<_> = open.par_iter().with_max_len(1).filter_map(take_turn).collect();
        open.clear();
        for (at, outcome) in round {
            let is_cut_short = outcome.as_ref().is_ok_and(Report::is_cut_short);
            open.extend(is_cut_short.then_some(at));
            let tried = |it: &Result<Report, Diagnostic>| it.as_ref().map_or(0, |it| it.scenarios);
            if !is_cut_short || outcomes[at].as_ref().is_none_or(|it| tried(it) < tried(&outcome)) {
                outcomes[at] = Some(outcome);
            }
        }
    }
    outcomes
}
