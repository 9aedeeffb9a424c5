//! `tfchurn diff`: applies the base in simulation, plans the head against it, and accounts for all
//! that the plan destroys and for every path that changes.

mod abandoned;
mod acceptance;
mod account;
mod blame;
mod blocks;
mod changes;
mod comparison;
mod created;
mod deployments;
mod environment;
mod findings;
mod guesses;
mod judge;
mod knock_on;
mod missing_modules;
mod named_paths;
mod omissions;
mod outcome;
mod passed_values;
mod planned;
mod providers;
mod refusals;
mod root;
mod trust;
mod unresolved;
mod upgrades;
mod variants;
mod wanted;

use std::collections::BTreeMap;

use rayon::prelude::*;
use root::Root;
use tfchurn_explore::Progress;
use tfchurn_project::paths::{file_name, is_variable_file};
use tfchurn_project::revisions::{Pair, Revisions};
use tfchurn_sim::diagnostic::Diagnostic;
use wanted::Wanted;

use super::options::Options;
use super::roots::Selection;
use super::states;
use crate::report::finding::Finding;
use crate::report::omission::{Omission, Reason};
use crate::report::{Base, Report};

/// With `is_recursive`, every root module under the folder that the change reaches.
pub fn diff(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Report, Diagnostic> {
    compare(revisions, is_recursive, options, progress, &mut Wanted::default())
}

/// The same, with the remote code that the change reaches fetched, if the user allows that. Only a
/// comparison shows which that is, so the revisions are opened and compared until none is new.
pub fn fetch_and_diff(
    open: impl Fn() -> Result<Revisions, Diagnostic>,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
) -> Result<(Revisions, Report), Diagnostic> {
    loop {
        let (revisions, mut wanted) = (open()?, Wanted::default());
        let report = compare(&revisions, is_recursive, options, progress, &mut wanted);
        if progress.should_stop() || !wanted.fetch(&revisions.head) {
            return Ok((revisions, report?));
        }
    }
}

fn compare(
    revisions: &Revisions,
    is_recursive: bool,
    options: &Options,
    progress: &dyn Progress,
    wanted: &mut Wanted,
) -> Result<Report, Diagnostic> {
    let options = &options.with_facts_of(&revisions.head)?;
    let submodules = revisions.head.absent_submodules().map(Into::into).collect();
    let base =
        Base { commits: revisions.changes.commit_ids(), submodules, ..Base::named(revisions) };
    let mut all = Report { base: Some(base), destroyed: Some(Vec::new()), ..Report::default() };
    if is_recursive {
        compare_all(revisions, options, progress, &mut all, wanted)?;
    } else {
        let pair = &revisions.only_pair()?;
        let root = Root {
            revisions,
            pair,
            options,
            progress,
            is_among_others: false,
            may_have_other_values: true,
            sharer: None,
        };
        let (report, reach) = root.compare();
        wanted.add(&revisions.head, &report, &reach);
        all.merge(report?);
        account::of_folder(revisions, &reach, options, &mut all)?;
    }
    all.findings.sort_by_cached_key(Finding::rank);
    all.merge_repeats();
    all.notices.extend(acceptance::unused(options, &all));
    all.note_interrupt(progress);
    Ok(all)
}

fn compare_all(
    revisions: &Revisions,
    options: &Options,
    progress: &dyn Progress,
    all: &mut Report,
    wanted: &mut Wanted,
) -> Result<(), Diagnostic> {
    let (pairs, layouts) = revisions.all_pairs()?;
    let selection = Selection::new(&revisions.head, &layouts[1], options.shard, !pairs.is_empty())?;
    let [shared_before, mut shared]: [BTreeMap<_, _>; 2] = layouts.each_ref().map(states::sharers);
    shared.retain(|name, _| !shared_before.contains_key(name));
    let may_have_other_values =
        revisions.changes.all()?.iter().any(|it| is_variable_file(&file_name(it)));
    let root = |pair| {
        let sharer = shared.get(Pair::place(pair)).map(|it| &**it);
        Root {
            revisions,
            pair,
            options,
            progress,
            is_among_others: true,
            may_have_other_values,
            sharer,
        }
    };
    let (own, others): (Vec<&Pair>, Vec<&Pair>) =
        pairs.iter().partition(|it| selection.takes(it.place()));
    let outcomes = own
        .par_iter()
        .with_max_len(1)
        .map(|it| (!progress.should_stop()).then(|| root(it).compare()));
    let outcomes: Vec<_> = outcomes.collect();
    let mut reaches = Vec::new();
    for (pair, outcome) in own.iter().zip(outcomes) {
        let Some((report, reach)) = outcome else {
            all.omissions.push(Omission::of_folder(&revisions.folder_of(pair), Reason::OutOfTime));
            continue;
        };
        wanted.add(&revisions.head, &report, &reach);
        match report {
            Ok(report) => all.merge(report),
            Err(_)
                if layouts[1]
                    .lending_files
                    .contains(&revisions.head.anchor().join(pair.place())) => {}
            Err(failure) => all.failures.push((revisions.folder_of(pair), failure)),
        }
        reaches.push(reach);
    }
    let of_others = || others.par_iter().map(|it| root(it).reads()).collect();
    account::of_tree(revisions, (&selection, &layouts), (&reaches, of_others), options, all)?;
    all.notices.extend(
        selection
            .skipped()
            .map(|(folder, why)| format!("`{}` is not compared: {why}", folder.display())),
    );
    all.notices.extend(selection.notices());
    Ok(())
}
