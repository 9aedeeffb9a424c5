//! Shares a time limit among folders, so that every folder gets its most useful edits tried before
//! any folder gets more.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::report::Report;

/// Each round shares the time that is left among the folders that have not finished.
const MAX_ROUNDS: usize = 3;

/// Returns the result of `check` for each folder, or `None` if there was no time to start it. A
/// folder that was cut short is restarted if time is left, and its fuller report is kept.
pub(super) fn check_in_rounds<F: Sync>(
    folders: &[F],
    progress: &dyn Progress,
    check: impl Fn(&F, &dyn Progress) -> Result<Report, Diagnostic> + Sync,
) -> Vec<Option<Result<Report, Diagnostic>>> {
    let mut outcomes = Vec::from_iter(folders.iter().map(|_| None));
    let mut unfinished = Vec::from_iter(0..folders.len());
    for _ in 0..MAX_ROUNDS {
        let waiting = AtomicUsize::new(unfinished.len());
        let take_turn = |&at: &usize| {
            let whole = waiting.fetch_sub(1, Ordering::Relaxed);
            let share = progress.share(rayon::current_num_threads(), whole);
            let limited = share.as_deref().unwrap_or(progress);
            (!progress.should_stop()).then(|| (at, check(&folders[at], limited)))
        };
        let round: Vec<_> = unfinished.par_iter().with_max_len(1).filter_map(take_turn).collect();
        unfinished.clear();
        for (at, outcome) in round {
            let is_cut_short = outcome.as_ref().is_ok_and(Report::is_cut_short);
            unfinished.extend(is_cut_short.then_some(at));
            let tried = |it: &Result<Report, Diagnostic>| it.as_ref().map_or(0, |it| it.scenarios);
            if !is_cut_short || outcomes[at].as_ref().is_none_or(|it| tried(it) < tried(&outcome)) {
                outcomes[at] = Some(outcome);
            }
        }
    }
    outcomes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::omission::{Omission, OmissionReason};

    /// Time is counted in scenarios.
    struct Clock<'a> {
        now: &'a AtomicUsize,
        limit: usize,
    }

    impl Progress for Clock<'_> {
        fn advance(&self) {
            self.now.fetch_add(1, Ordering::Relaxed);
        }

        fn should_stop(&self) -> bool {
            self.now.load(Ordering::Relaxed) >= self.limit
        }

        fn share(&self, parts: usize, whole: usize) -> Option<Box<dyn Progress + '_>> {
            let now = self.now.load(Ordering::Relaxed);
            Some(Box::new(Clock { limit: now + (self.limit - now) * parts / whole, ..*self }))
        }
    }

    /// Returns how many scenarios each folder tries within `limit`, if it has `sizes` to try.
    fn tried(sizes: &[usize], limit: usize) -> Vec<usize> {
        let check = |size: &usize, progress: &dyn Progress| {
            let steps = (0..*size).take_while(|_| !progress.should_stop());
            let scenarios = steps.map(|_| progress.advance()).count();
            let left = (scenarios < *size)
                .then(|| Omission::of_folder("a".as_ref(), OmissionReason::OutOfTime));
            Ok(Report { scenarios, omissions: Vec::from_iter(left), ..Report::default() })
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        let outcomes =
            pool.install(|| check_in_rounds(sizes, &Clock { now: &0.into(), limit }, check));
        outcomes.into_iter().map(|it| it.unwrap().unwrap().scenarios).collect()
    }

    #[test]
    fn a_large_folder_leaves_time_for_the_others_and_gets_what_they_leave() {
        assert_eq!(tried(&[1000, 5, 5, 5], 100), [60, 5, 5, 5]);
        assert_eq!(tried(&[50, 5, 5, 5], 100), [50, 5, 5, 5]);
        assert_eq!(tried(&[1000, 1000], 100), [50, 50]);
    }
}
