//! Runs several programs (generated cases) in one root module, and finds which of them caused each
//! broken promise.

use std::collections::BTreeMap;

use tfchurn_sim::config::{Folder, LoadOptions};

use super::program::Program;
use super::{WrittenCase, steps};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::ingredients::{self, Ingredients};
use crate::known::Signature;
use crate::promises::{self, Breach};
use crate::session::LoadedCase;

/// What one program showed.
pub(crate) struct ProgramResult {
    /// How many plans the program took part in.
    pub plans: usize,
    pub ingredients: Ingredients,
    /// The first breach only, since later ones may be its consequences.
    pub fault: Option<(Signature, Breach)>,
}

fn load<'a>(engine: &Engine, written: &'a WrittenCase) -> Result<LoadedCase<'a>, EngineError> {
    engine.load_case(&Folder::in_memory(&written.code), &written.case, &LoadOptions::default())
}

fn program_result(
    engine: &Engine,
    program: &Program,
    breach: Option<Breach>,
) -> Result<ProgramResult, EngineError> {
    let written = program.written();
    let (loaded, plans) =
        (load(engine, &written)?, breach.as_ref().map_or(written.case.steps.len(), |it| it.step));
    let ingredients = ingredients::of(&loaded, plans);
    Ok(ProgramResult {
        plans,
        fault: breach.map(|it| (it.signature(ingredients.clone()), it)),
        ingredients,
    })
}

pub(crate) fn judge_alone(
    engine: &Engine,
    program: &Program,
) -> Result<ProgramResult, EngineError> {
    let written = program.written();
    let breaches = promises::breaches(
        &load(engine, &written)?.run(engine.workspace()?)?,
        true,
        engine.release,
    );
    program_result(engine, program, breaches.into_iter().next())
}

fn is_about(breach: &Breach, prefix: &str) -> bool {
    match &breach.instance {
        Some(instance) => instance.contains(prefix),
        None => breach.expectation.contains(prefix) || breach.details.contains(prefix),
    }
}

/// Runs the programs as two batches: those at the indexes `suspects`, and the rest. If all or none
/// are suspects, the programs are split in half.
fn judge_apart(
    engine: &Engine,
    programs: &[&Program],
    suspects: &[usize],
    is_known: &dyn Fn(&Signature) -> bool,
) -> Result<Vec<ProgramResult>, EngineError> {
    let splits_by_suspects = (1..programs.len()).contains(&suspects.len());
    let is_first = |at: &usize| {
        if splits_by_suspects { suspects.contains(at) } else { *at < programs.len() / 2 }
    };
    let (first, second): (Vec<usize>, Vec<usize>) = (0..programs.len()).partition(is_first);
    let mut all = BTreeMap::new();
    for part in [first, second] {
        let selected = Vec::from_iter(part.iter().map(|at| programs[*at]));
        all.extend(part.into_iter().zip(judge(engine, &selected, is_known)?));
    }
    Ok(all.into_values().collect())
}

/// Runs the programs together, and returns a result for each, in order. They must have the same
/// mode in each step. `is_known` returns whether a fault has been seen before.
pub(crate) fn judge(
    engine: &Engine,
    programs: &[&Program],
    is_known: &dyn Fn(&Signature) -> bool,
) -> Result<Vec<ProgramResult>, EngineError> {
    if programs.len() < 2 {
        return programs.iter().map(|it| judge_alone(engine, it)).collect();
    }
    let named =
        Vec::from_iter(programs.iter().enumerate().map(|(at, it)| (format!("case{at}_"), *it)));
    let written = steps::write(&named);
    let loaded = LoadedCase {
        members: named.iter().map(|it| it.0.clone()).collect(),
        ..load(engine, &written)?
    };
    let attempts = loaded.run(engine.workspace()?)?;
    let is_cut_short = attempts.last().is_some_and(|it| {
        it.number < written.case.steps.len()
            || !it.observed.exited_normally()
            || (it.observed.apply.is_none() && !it.observed.is_success())
    });
    let mut first: Vec<Option<Breach>> = vec![None; programs.len()];
    for breach in promises::breaches(&attempts, true, engine.release) {
        let mut owners =
            Vec::from_iter((0..named.len()).filter(|at| is_about(&breach, &named[*at].0)));
        if owners.is_empty() {
            let could_show = |at: &usize| {
                let result = program_result(engine, programs[*at], Some(breach.clone()));
                let fault = result.ok().and_then(|it| it.fault);
                fault.is_some_and(|(signature, _)| is_known(&signature))
            };
            let suspects = Vec::from_iter((0..named.len()).filter(could_show));
            // The breach names no program, and finding the right one takes many runs. For a known
            // fault, just blame the first suspect, unless the fault ended the run early for all.
            match suspects.first() {
                Some(&at) if !is_cut_short => owners.push(at),
                _ => return judge_apart(engine, programs, &suspects, is_known),
            }
        }
        owners
            .into_iter()
            .for_each(|at| _ = first[at].get_or_insert_with(|| breach.without(&named[at].0)));
    }
    // Programs that were cut short by another's failure are run again without the failing one.
    let needs_rerun = is_cut_short && first.iter().any(Option::is_some);
    let others =
        programs.iter().zip(&first).filter(|it| needs_rerun && it.1.is_none()).map(|it| *it.0);
    let mut rerun_results = judge(engine, &Vec::from_iter(others), is_known)?.into_iter();
    let result_of = |(program, breach): (&&Program, Option<Breach>)| {
        let rerun = if breach.is_none() { rerun_results.next() } else { None };
        rerun.map_or_else(|| program_result(engine, program, breach), Ok)
    };
    programs.iter().zip(first).map(result_of).collect()
}
