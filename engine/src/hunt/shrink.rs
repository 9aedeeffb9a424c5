//! Shrinks a program that shows a fault, and replaces the test cloud with built-in resources if possible.

use std::collections::{BTreeMap, BTreeSet};

use super::batch::judge_alone;
use super::program::{
    ActionKind, CallBlock, DependencyLink, InstanceKeys, Program, ProgramStage, ResourceBlock,
    ResourceKind, Route, StepMode, Tier,
};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::known::Signature;
use crate::promises::{Breach, PlannerFaultKind};
use crate::script::{self, SCRIPT_FILE, ScriptBinary};

/// The most candidates that are run for each program that is shrunk.
const MAX_RUNS: usize = 250;
/// How often to run a program whose fault may be a race: `FIRST_TRIES` for the original program, and
/// `LATER_TRIES` for each smaller candidate.
const FIRST_TRIES: usize = 5;
const LATER_TRIES: usize = 2;
/// How many copies of a program are run together if its race does not show with one copy.
const RACE_COPIES: usize = 7;

pub(crate) struct Shrunk {
    pub program: Program,
    pub signature: Signature,
    pub breach: Breach,
}

/// An edit that may make a program smaller.
type Reduction = Box<dyn Fn(&mut Program)>;

impl Shrunk {
    /// The case's files by path, including a script that reproduces the fault.
    pub fn files(&self, binary: &ScriptBinary) -> BTreeMap<String, String> {
        let mut written = self.program.written();
        written.case.title = format!("A planner's fault: {}", self.breach.fault);
        let script = match self.program.objects {
            ResourceKind::BuiltIn => script::standalone(&written.case, Some(&self.breach), binary),
            ResourceKind::Cloud => script::through_replay(&self.breach, binary),
        };
        written.into_files().into_iter().chain([(SCRIPT_FILE.into(), script)]).collect()
    }
}

/// Returns `None` if the program does not show the fault when it is run alone. If the campaign is
/// stopped, returns the smallest program so far.
pub(crate) fn shrink(
    engine: &Engine,
    program: Program,
    wanted: Signature,
    breach: Breach,
) -> Result<Option<Shrunk>, EngineError> {
    let mut tried = BTreeSet::new();
    let mut attempt = |mut program: Program, tries: usize| {
        let written = program.written();
        if tried.len() >= MAX_RUNS || !tried.insert(written.into_files()) {
            return Ok(None);
        }
        for _ in 0..if wanted.fault.may_be_a_race() { tries } else { 1 } {
            let fault = judge_alone(engine, &program)?.fault;
            if let Some((signature, breach)) =
                fault.filter(|it| (it.0.fault, &it.0.cause) == (wanted.fault, &wanted.cause))
            {
                program.stages.truncate(breach.step + 1);
                return Ok(Some(Shrunk { program, signature, breach }));
            }
        }
        Ok(None)
    };
    let first = match attempt(program.clone(), FIRST_TRIES) {
        Ok(None) if wanted.fault.may_be_a_race() => {
            attempt(Program { copies: RACE_COPIES, ..program.clone() }, LATER_TRIES)
        }
        outcome => outcome,
    };
    let mut best = match first {
        Ok(Some(shrunk)) => shrunk,
        Err(EngineError::Stopped) => {
            return Ok(Some(Shrunk { program, signature: wanted, breach }));
        }
        other => return other,
    };
    // A hang is not shrunk, since each attempt would take the whole timeout.
    let mut has_shrunk = wanted.fault != PlannerFaultKind::Hang;
    while std::mem::take(&mut has_shrunk) {
        for reduce in reductions(&best.program) {
            let mut smaller = best.program.clone();
            reduce(&mut smaller);
            if smaller == best.program || !smaller.is_valid() {
                continue;
            }
            match attempt(smaller, LATER_TRIES) {
                Ok(Some(shrunk)) => (best, has_shrunk) = (shrunk, true),
                Ok(None) => {}
                Err(EngineError::Stopped) => return Ok(Some(best)),
                Err(error) => return Err(error),
            }
        }
    }
    Ok(Some(best))
}

fn in_stage(at: usize, change: impl Fn(&mut ProgramStage) + 'static) -> Reduction {
    Box::new(move |program| program.stages.get_mut(at).into_iter().for_each(&change))
}

fn in_each_stage(change: impl Fn(&mut ProgramStage) + 'static) -> Reduction {
    Box::new(move |program| program.stages.iter_mut().for_each(&change))
}

fn in_block(number: usize, change: impl Fn(&mut ResourceBlock) + 'static) -> Reduction {
    in_each_stage(move |stage| stage.code.blocks.get_mut(&number).into_iter().for_each(&change))
}

fn in_each_block(change: impl Fn(&mut ResourceBlock) + 'static) -> Reduction {
    in_each_stage(move |stage| stage.code.blocks.values_mut().for_each(&change))
}

/// The reductions to try, largest first. An earlier reduction may turn a later one into a no-op.
fn reductions(program: &Program) -> Vec<Reduction> {
    let blocks = || program.stages.iter().flat_map(|it| &it.code.blocks);
    let numbers = BTreeSet::from_iter(blocks().map(|it| *it.0));
    let mut all: Vec<Reduction> = Vec::new();
    for at in (0..program.stages.len()).rev() {
        all.push(Box::new(move |program| {
            program.stages.drain(at.min(program.stages.len())..(at + 1).min(program.stages.len()));
            program.stages.iter_mut().take(1).for_each(|it| {
                *it = ProgramStage { code: it.code.clone(), ..ProgramStage::default() }
            });
        }));
    }
    all.extend(numbers.iter().rev().map(|&number| in_each_stage(move |it| it.code.remove(number))));
    all.push(in_each_stage(|it| it.actions.retain(|it| it.verb.is_target())));
    all.push(in_each_block(|it| it.options.clear()));
    all.push(in_each_block(|it| it.tier = Tier::Root));
    all.push(in_each_block(|it| it.keys = InstanceKeys::Single));
    all.push(in_each_block(|it| {
        it.links.values_mut().for_each(|it| *it = DependencyLink::default())
    }));
    for depth in 0..2 {
        all.push(in_each_stage(move |it| it.code.calls[depth] = CallBlock::default()));
        all.push(in_each_stage(move |it| it.code.calls[depth].renames = 0));
    }
    (1..program.stages.len()).for_each(|at| all.extend(of_stage(at, &program.stages[at])));
    for number in numbers {
        let versions = Vec::from_iter(blocks().filter(|it| *it.0 == number).map(|it| it.1));
        all.extend(of_block(number, &versions));
    }
    all.extend(
        [1, 3].map(|copies| -> Reduction { Box::new(move |it| it.copies = it.copies.min(copies)) }),
    );
    all.push(Box::new(|it| it.objects = ResourceKind::BuiltIn));
    all
}

fn of_stage(at: usize, stage: &ProgramStage) -> Vec<Reduction> {
    let mut all =
        vec![in_stage(at, |it| it.mode = StepMode::Whole), in_stage(at, |it| it.declares.clear())];
    all.extend(
        (stage.mode == StepMode::LongTargeted)
            .then(|| in_stage(at, |it| it.mode = StepMode::Targeted)),
    );
    all.extend(
        stage.declares.iter().map(|&kind| in_stage(at, move |it| _ = it.declares.remove(&kind))),
    );
    for &action in &stage.actions {
        all.push(in_stage(at, move |it| it.actions.retain(|it| *it != action)));
        // Changing `image` is the simplest way to cause a replacement.
        if matches!(action.verb, ActionKind::Taint | ActionKind::Replace | ActionKind::Vanish) {
            all.push(Box::new(move |program| {
                let Some(stage) =
                    program.stages.get_mut(at).filter(|it| it.actions.contains(&action))
                else {
                    return;
                };
                stage.actions.retain(|it| *it != action);
                let later = program.stages[at..]
                    .iter_mut()
                    .filter_map(|it| it.code.blocks.get_mut(&action.block));
                later.for_each(|it| it.image += 1);
            }));
        }
    }
    // Undo this stage's edit of a block, here and in the later stages that keep the edited version.
    all.extend(stage.code.blocks.keys().map(|&number| -> Reduction {
        Box::new(move |program| {
            let version = |at: usize| program.stages.get(at)?.code.blocks.get(&number).cloned();
            let Some((old, new)) = version(at - 1).zip(version(at)) else { return };
            let later =
                program.stages[at..].iter_mut().filter_map(|it| it.code.blocks.get_mut(&number));
            later.filter(|it| **it == new).for_each(|it| *it = old.clone());
        })
    }));
    all
}

fn of_block(number: usize, versions: &[&ResourceBlock]) -> Vec<Reduction> {
    let mut all = vec![
        in_block(number, |it| it.renames = 0),
        in_block(number, |it| it.image = 0),
        in_block(number, |it| it.size = 0),
        in_block(number, |it| it.image += std::mem::take(&mut it.size)),
        in_block(number, |it| it.keys = InstanceKeys::Single),
        in_block(number, |it| it.tier = Tier::Root),
        in_block(number, |it| it.tier = if it.tier == Tier::Inner { Tier::Outer } else { it.tier }),
        in_block(number, |it| {
            it.keys = match it.keys {
                InstanceKeys::ForEach(bits) => InstanceKeys::Count(bits.count_ones() as usize),
                InstanceKeys::Count(count) => InstanceKeys::Count(count.min(2)),
                InstanceKeys::Single => InstanceKeys::Single,
            }
        }),
    ];
    for kind in BTreeSet::from_iter(versions.iter().flat_map(|it| it.options.iter().copied())) {
        all.push(in_block(number, move |it| _ = it.options.remove(&kind)));
    }
    for need in BTreeSet::from_iter(versions.iter().flat_map(|it| it.links.keys().copied())) {
        all.push(in_block(number, move |it| _ = it.links.remove(&need)));
        all.push(in_block(number, move |it| {
            _ = it.links.entry(need).and_modify(|it| *it = DependencyLink::default())
        }));
        all.push(in_block(number, move |it| {
            _ = it.links.entry(need).and_modify(|it| it.route = Route::All)
        }));
    }
    all
}
