//! Writes programs as one case: their files, and the steps that they take together.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::apply::Failure;
use tfchurn_sim::scenario::{Case, Refresh, Step};

use super::Written;
use super::print::Printer;
use super::program::{
    Action, Block, Declaration, Mode, Objects, Program, Sink, Stage, Tier, Trait, Verb,
};

impl Program {
    /// Whether a deletion in `block` was to fail in the stage before `stage`.
    fn has_failed_before(&self, stage: &Stage, block: usize) -> bool {
        let previous = self.stages.iter().take_while(|it| !std::ptr::eq(*it, stage)).last();
        previous.is_some_and(|it| {
            it.actions.iter().any(|it| it.block == block && it.verb == Verb::Fail(Failure::Delete))
        })
    }

    /// As a case by itself.
    pub(crate) fn written(&self) -> Written {
        let prefix = |at: usize| if self.copies > 1 { format!("copy{at}_") } else { String::new() };
        write(&Vec::from_iter((0..self.copies).map(|at| (prefix(at), self))))
    }
}

/// Each program comes with the prefix of its names. They must have the same mode in each step.
pub fn write(programs: &[(String, &Program)]) -> Written {
    let count = programs.first().map_or(0, |it| it.1.stages.len() - 1);
    let case = Case {
        title: "A generated case".into(),
        sound: true,
        steps: vec![Step::default(); count],
        ..Case::default()
    };
    let mut written = Written { code: BTreeMap::new(), case };
    for (prefix, program) in programs {
        let printer = |at: usize| Printer { program, stage: &program.stages[at], prefix };
        let mut current = printer(0).files(None);
        written.code.extend(current.clone());
        for (at, step) in written.case.steps.iter_mut().enumerate() {
            let (previous, next) = (printer(at), printer(at + 1));
            // A step with no edits keeps the code as it is, with the last step's `moved` blocks.
            let is_idle =
                previous.code() == next.code() && !fails_by_code(previous) && !fails_by_code(next);
            for (path, text) in if is_idle { BTreeMap::new() } else { next.files(Some(previous)) } {
                if current.insert(path.clone(), text.clone()).as_ref() != Some(&text) {
                    let version = format!("{path}.{}", at + 1);
                    step.swap.insert(path.into(), version.as_str().into());
                    written.code.insert(version, text);
                }
            }
            set_mode(step, next.stage.mode);
            next.stage.actions.iter().for_each(|it| _ = add_action(step, it, previous, next));
            if !is_idle || !next.stage.actions.is_empty() {
                step.keeps.extend(
                    untouched(previous, next)
                        .flat_map(|it| next.resources(it))
                        .flat_map(|it| it.parse()),
                );
            }
        }
    }
    written
}

fn fails_by_code(printer: Printer) -> bool {
    printer.program.objects == Objects::BuiltIn
        && printer.stage.actions.iter().any(|it| matches!(it.verb, Verb::Fail(_)))
}

fn set_mode(step: &mut Step, mode: Mode) {
    step.destroy = matches!(mode, Mode::Destroy | Mode::TargetedDestroy);
    step.long_targets = mode == Mode::LongTargeted;
    step.refresh = match mode {
        Mode::WithoutRefresh => Refresh::Never,
        Mode::RefreshOnly => Refresh::Only,
        _ => Refresh::First,
    };
}

fn add_action(step: &mut Step, action: &Action, previous: Printer, next: Printer) -> Option<()> {
    let Action { verb, block, instance } = *action;
    let pick = |all: Vec<String>| all.get(instance % all.len().max(1)).cloned();
    let (old, new) =
        (|| pick(previous.instances(block))?.parse().ok(), || pick(next.instances(block)));
    let is_cloud = next.program.objects == Objects::Cloud;
    match verb {
        Verb::Taint => step.taint.push(old()?),
        // Only a failure leaves a deposed object.
        Verb::Vanish if is_cloud && next.program.has_failed_before(next.stage, block) => {
            step.vanish_deposed.push(old()?)
        }
        Verb::Vanish => step.vanish.push(old()?),
        Verb::Drift if is_cloud => step.drift.push(old()?),
        Verb::Replace => step.replace.push(new()?.parse().ok()?),
        Verb::Fail(failure) if is_cloud => {
            let named = if instance % 2 == 0 { pick(next.resources(block)) } else { new() };
            step.fail.entry(failure).or_default().push(named?.parse().ok()?);
        }
        Verb::Drift | Verb::Fail(_) => {}
        Verb::TargetInstance | Verb::TargetResource | Verb::TargetModule
            if next.stage.mode.has_targets() =>
        {
            let depth = next.code().blocks.get(&block)?.tier.depth();
            let named = match verb {
                Verb::TargetInstance => new(),
                Verb::TargetModule if depth > 0 => {
                    pick(next.module_instances(depth)).map(|it| it.trim_end_matches('.').into())
                }
                _ => pick(next.resources(block)),
            };
            step.target.push(named.or(next.outermost(block))?.parse().ok()?);
        }
        Verb::TargetInstance | Verb::TargetResource | Verb::TargetModule => {}
    }
    Some(())
}

/// The blocks that the step does not change, and that depend on nothing which it changes.
fn untouched<'a>(previous: Printer<'a>, next: Printer<'a>) -> impl Iterator<Item = usize> {
    let (old, Stage { code, actions, declares, mode }) = (previous.code(), next.stage);
    let is_moved = declares.contains(&Declaration::Moved);
    let is_edited = |number: usize, block: &Block| {
        let is_same = |earlier: &Block| {
            Block {
                renames: if is_moved { block.renames } else { earlier.renames },
                ..earlier.clone()
            } == *block
        };
        let mut calls = old.calls.iter().zip(&code.calls).take(block.tier.depth());
        !old.blocks.get(&number).is_some_and(is_same)
            || calls
                .any(|(old, new)| old.keys != new.keys || (old.renames != new.renames && !is_moved))
            || actions.iter().any(|it| {
                it.block == number && !it.verb.is_target() && !matches!(it.verb, Verb::Fail(_))
            })
    };
    let mut touched = BTreeSet::from_iter(
        code.blocks.iter().filter(|(at, it)| is_edited(**at, it)).map(|it| *it.0),
    );
    // A data source waits for any change to what its module's call waits for, and to any module that it reads.
    let waits = code
        .blocks
        .values()
        .any(|it| it.tier.depth() > 0 && it.links.values().any(|it| it.into == Sink::DependsOn));
    let is_reached = |block: &Block, touched: &BTreeSet<usize>| {
        block.links.keys().any(|it| touched.contains(it))
            || (block.traits.contains(&Trait::DependentProvider) && touched.contains(&0))
            || (waits && block.tier != Tier::Root && !touched.is_empty())
    };
    while let Some((&at, _)) =
        code.blocks.iter().find(|(at, it)| !touched.contains(*at) && is_reached(it, &touched))
    {
        touched.insert(at);
    }
    code.blocks.keys().copied().filter(move |it| mode.follows_code() && !touched.contains(it))
}
