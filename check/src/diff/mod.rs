//! `tfchurn diff`: applies the base in simulation, plans the head against it, and accounts for all
//! that the plan destroys.

mod blame;
mod changes;
mod findings;
mod folder;
mod omissions;
mod refusals;
mod relocate;
mod start;
mod verdicts;

use rayon::prelude::*;
use tfchurn_explore::Progress;
use tfchurn_project::revisions::{Pair, Revisions};
use tfchurn_project::roots::Roots;
use tfchurn_sim::config::Folder;
use tfchurn_sim::diagnostic::Diagnostic;

use crate::coverage::Omission;
use crate::finding::Finding;
use crate::options::Options;
use crate::report::{Base, Report};

/// With `is_recursive`, every root module under the folder that the change reaches.
pub fn diff(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    let (mut pairs, mut roots) = if is_recursive {
        revisions.all_pairs()
    } else {
        (vec![revisions.only_pair()?], Roots::default())
    };
    let shown = |below| revisions.head.shown(&revisions.head.path(below));
    if pairs.is_empty() && roots.skipped.is_empty() {
        return Err(Diagnostic::new(format!(
            "there is no .tf file under `{}`",
            shown("".as_ref()).display()
        )));
    }
    let is_own = options.owner(&roots);
    pairs.retain(|it| is_own(it.place()));
    roots.skipped.retain(|it| is_own(&it.0));
    let options = &options.with_facts_of(&Folder::on_disk(&revisions.head.folder))?;
    let compare = |pair: &Pair| {
        (!progress.should_stop()).then(|| folder::compare(revisions, pair, options, progress))
    };
    let outcomes: Vec<_> = pairs.par_iter().with_max_len(1).map(compare).collect();
    let mut all = Report {
        base: Some(Base::named(revisions)),
        destroyed: Some(Vec::new()),
        ..Report::default()
    };
    for (pair, outcome) in pairs.iter().zip(outcomes) {
        match outcome {
            Some(Ok(report)) => all.merge(report),
            Some(Err(failure)) if !is_recursive => {
                return Err(relocate::failure(failure, revisions));
            }
            Some(Err(failure)) => all.failures.push((shown(pair.place()), failure)),
            None => all.omissions.push(Omission::out_of_time(&shown(pair.place()))),
        }
    }
    all.notices.extend(
        roots
            .skipped
            .iter()
            .map(|(folder, why)| format!("`{}` is not compared: {why}", shown(folder).display())),
    );
    relocate::report(&mut all, revisions);
    all.findings.sort_by_cached_key(Finding::rank);
    all.merge_repeats();
    all.note_interrupt(progress);
    Ok(all)
}
