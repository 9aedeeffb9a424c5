//! Runs several programs in one root, and tells which of them a breach belongs to.

use std::collections::BTreeMap;

use tfchurn_sim::config::{Folder, LoadOptions};

use super::program::Program;
use super::{Written, steps};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::ingredients::{self, Ingredients};
use crate::known::Signature;
use crate::promises::{self, Breach};
use crate::session::Loaded;

/// What one program showed.
pub(crate) struct Verdict {
    /// How many plans it took part in.
    pub plans: usize,
    pub ingredients: Ingredients,
    /// Its first breach. Later ones may only follow from that.
    pub fault: Option<(Signature, Breach)>,
}

fn load<'a>(engine: &Engine, written: &'a Written) -> Result<Loaded<'a>, EngineError> {
    engine.load_case(&Folder::in_memory(&written.code), &written.case, &LoadOptions::default())
}

fn verdict(
    engine: &Engine,
    program: &Program,
    breach: Option<Breach>,
) -> Result<Verdict, EngineError> {
    let written = program.written();
    let (loaded, plans) =
        (load(engine, &written)?, breach.as_ref().map_or(written.case.steps.len(), |it| it.step));
    let ingredients = ingredients::of(&loaded, plans);
    Ok(Verdict {
        plans,
        fault: breach.map(|it| (it.signature(ingredients.clone()), it)),
        ingredients,
    })
}

pub(crate) fn judge_alone(engine: &Engine, program: &Program) -> Result<Verdict, EngineError> {
    let written = program.written();
    let breaches =
        promises::broken(&load(engine, &written)?.run(engine.workspace()?)?, true, engine.release);
    verdict(engine, program, breaches.into_iter().next())
}

fn is_about(breach: &Breach, prefix: &str) -> bool {
    match &breach.instance {
        Some(instance) => instance.contains(prefix),
        None => breach.due.contains(prefix) || breach.details.contains(prefix),
    }
}

/// Judges the `suspects` apart from the rest. If that would part none, it takes the two halves.
fn judge_apart(
    engine: &Engine,
    programs: &[&Program],
    suspects: &[usize],
    is_known: &dyn Fn(&Signature) -> bool,
) -> Result<Vec<Verdict>, EngineError> {
    let is_parting = (1..programs.len()).contains(&suspects.len());
    let is_first =
        |at: &usize| if is_parting { suspects.contains(at) } else { *at < programs.len() / 2 };
    let (first, second): (Vec<usize>, Vec<usize>) = (0..programs.len()).partition(is_first);
    let mut all = BTreeMap::new();
    for part in [first, second] {
        let own = Vec::from_iter(part.iter().map(|at| programs[*at]));
        all.extend(part.into_iter().zip(judge(engine, &own, is_known)?));
    }
    Ok(all.into_values().collect())
}

/// A verdict for each program, in their order. They must have the same mode in each step.
/// `is_known` tells whether a fault has been seen before.
pub(crate) fn judge(
    engine: &Engine,
    programs: &[&Program],
    is_known: &dyn Fn(&Signature) -> bool,
) -> Result<Vec<Verdict>, EngineError> {
    if programs.len() < 2 {
        return programs.iter().map(|it| judge_alone(engine, it)).collect();
    }
    let named =
        Vec::from_iter(programs.iter().enumerate().map(|(at, it)| (format!("case{at}_"), *it)));
    let written = steps::write(&named);
    let loaded = Loaded {
        members: named.iter().map(|it| it.0.clone()).collect(),
        ..load(engine, &written)?
    };
    let turns = loaded.run(engine.workspace()?)?;
    let is_cut_short = turns.last().is_some_and(|it| {
        it.number < written.case.steps.len()
            || !it.seen.ends_by_itself()
            || (it.seen.apply.is_none() && !it.seen.is_success())
    });
    let mut first: Vec<Option<Breach>> = vec![None; programs.len()];
    for breach in promises::broken(&turns, true, engine.release) {
        let mut owners =
            Vec::from_iter((0..named.len()).filter(|at| is_about(&breach, &named[*at].0)));
        if owners.is_empty() {
            let could_show = |at: &usize| {
                let own = verdict(engine, programs[*at], Some(breach.clone()));
                own.is_ok_and(|it| it.fault.is_some_and(|it| is_known(&it.0)))
            };
            let suspects = Vec::from_iter((0..named.len()).filter(could_show));
            // Finding the owner takes many runs, which a known fault is worth only if it stops the others.
            match suspects.first() {
                Some(&at) if !is_cut_short => owners.push(at),
                _ => return judge_apart(engine, programs, &suspects, is_known),
            }
        }
        owners
            .into_iter()
            .for_each(|at| _ = first[at].get_or_insert_with(|| breach.without(&named[at].0)));
    }
    // Those that another's failure cut short are run again without it.
    let is_again = is_cut_short && first.iter().any(Option::is_some);
    let others =
        programs.iter().zip(&first).filter(|it| is_again && it.1.is_none()).map(|it| *it.0);
    let mut again = judge(engine, &Vec::from_iter(others), is_known)?.into_iter();
    let own = |(program, breach): (&&Program, Option<Breach>)| match breach
        .is_none()
        .then(|| again.next())
        .flatten()
    {
        Some(verdict) => Ok(verdict),
        None => verdict(engine, program, breach),
    };
    programs.iter().zip(first).map(own).collect()
}
