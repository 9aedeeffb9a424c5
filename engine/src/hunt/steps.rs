//! Writes programs as one case: their files, and the steps that they take together.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::apply::InjectedFailure;
use tfchurn_sim::scenario::{Case, Refresh, Step};

use super::WrittenCase;
use super::print::Printer;
use super::program::{
    ActionKind, BlockOption, Declaration, Program, ProgramStage, ResourceBlock, ResourceKind, Sink,
    StageAction, StepMode, Tier,
};

impl Program {
    /// Whether the stage before `stage` makes a deletion in `block` fail.
    fn has_failed_before(&self, stage: &ProgramStage, block: usize) -> bool {
        let previous = self.stages.iter().take_while(|it| !std::ptr::eq(*it, stage)).last();
        let mut actions = previous.into_iter().flat_map(|it| &it.actions);
        actions.any(|it| it.block == block && it.verb == ActionKind::Fail(InjectedFailure::Delete))
    }

    /// Writes this program as a case by itself.
    pub(crate) fn written(&self) -> WrittenCase {
        let prefix = |at: usize| if self.copies > 1 { format!("copy{at}_") } else { String::new() };
        write(&Vec::from_iter((0..self.copies).map(|at| (prefix(at), self))))
    }
}

/// Writes programs as one case. Each is paired with the prefix for its names, and all must have the
/// same mode in each step.
pub fn write(programs: &[(String, &Program)]) -> WrittenCase {
    let count = programs.first().map_or(0, |it| it.1.stages.len() - 1);
    let case = Case {
        title: "A generated case".into(),
        sound: true,
        steps: vec![Step::default(); count],
        ..Case::default()
    };
    let mut written = WrittenCase { code: BTreeMap::new(), case };
    for (prefix, program) in programs {
        let printer = |at: usize| Printer { program, stage: &program.stages[at], prefix };
        let mut current = printer(0).files(None);
        written.code.extend(current.clone());
        for (at, step) in written.case.steps.iter_mut().enumerate() {
            let (previous, next) = (printer(at), printer(at + 1));
            // A step with no edits keeps the code as it is, with the last step's `moved` blocks.
            let is_idle = previous.code() == next.code()
                && !fails_in_provisioner(previous)
                && !fails_in_provisioner(next);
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
                    unaffected_blocks(previous, next)
                        .flat_map(|it| next.resources(it))
                        .flat_map(|it| it.parse()),
                );
            }
        }
    }
    written
}

/// Whether the stage's failures are written into the code, as failing provisioners.
fn fails_in_provisioner(printer: Printer) -> bool {
    printer.program.objects == ResourceKind::BuiltIn
        && printer.stage.actions.iter().any(|it| matches!(it.verb, ActionKind::Fail(_)))
}

fn set_mode(step: &mut Step, mode: StepMode) {
    step.destroy = matches!(mode, StepMode::Destroy | StepMode::TargetedDestroy);
    step.long_targets = mode == StepMode::LongTargeted;
    step.refresh = match mode {
        StepMode::WithoutRefresh => Refresh::Never,
        StepMode::RefreshOnly => Refresh::Only,
        _ => Refresh::First,
    };
}

fn add_action(
    step: &mut Step,
    action: &StageAction,
    previous: Printer,
    next: Printer,
) -> Option<()> {
    let StageAction { verb, block, instance } = *action;
    let pick = |all: Vec<String>| all.get(instance % all.len().max(1)).cloned();
    let (old, new) =
        (|| pick(previous.instances(block))?.parse().ok(), || pick(next.instances(block)));
    let is_cloud = next.program.objects == ResourceKind::Cloud;
    match verb {
        ActionKind::Taint => step.taint.push(old()?),
        // If the previous stage made a deletion fail, there may be a deposed object to remove.
        ActionKind::Vanish if is_cloud && next.program.has_failed_before(next.stage, block) => {
            step.vanish_deposed.push(old()?)
        }
        ActionKind::Vanish => step.vanish.push(old()?),
        ActionKind::Drift if is_cloud => step.drift.push(old()?),
        ActionKind::Replace => step.replace.push(new()?.parse().ok()?),
        ActionKind::Fail(failure) if is_cloud => {
            let named = if instance % 2 == 0 { pick(next.resources(block)) } else { new() };
            step.fail.entry(failure).or_default().push(named?.parse().ok()?);
        }
        ActionKind::Drift | ActionKind::Fail(_) => {}
        ActionKind::TargetInstance | ActionKind::TargetResource | ActionKind::TargetModule
            if next.stage.mode.has_targets() =>
        {
            let depth = next.code().blocks.get(&block)?.tier.depth();
            let named = match verb {
                ActionKind::TargetInstance => new(),
                ActionKind::TargetModule if depth > 0 => {
                    pick(next.module_instances(depth)).map(|it| it.trim_end_matches('.').into())
                }
                _ => pick(next.resources(block)),
            };
            step.target.push(named.or(next.outermost(block))?.parse().ok()?);
        }
        ActionKind::TargetInstance | ActionKind::TargetResource | ActionKind::TargetModule => {}
    }
    Some(())
}

/// The blocks that the step does not change, and that do not depend on any block that it changes.
fn unaffected_blocks<'a>(previous: Printer<'a>, next: Printer<'a>) -> impl Iterator<Item = usize> {
    let (old, ProgramStage { code, actions, declares, mode }) = (previous.code(), next.stage);
    let is_moved = declares.contains(&Declaration::Moved);
    let is_edited = |number: usize, block: &ResourceBlock| {
        let is_same = |earlier: &ResourceBlock| {
            ResourceBlock {
                renames: if is_moved { block.renames } else { earlier.renames },
                ..earlier.clone()
            } == *block
        };
        let mut calls = old.calls.iter().zip(&code.calls).take(block.tier.depth());
        !old.blocks.get(&number).is_some_and(is_same)
            || calls
                .any(|(old, new)| old.keys != new.keys || (old.renames != new.renames && !is_moved))
            || actions.iter().any(|it| {
                it.block == number
                    && !it.verb.is_target()
                    && !matches!(it.verb, ActionKind::Fail(_))
            })
    };
    let mut touched = BTreeSet::from_iter(
        code.blocks.iter().filter(|(at, it)| is_edited(**at, it)).map(|it| *it.0),
    );
    // A data source is deferred by any change to what its module call `depends_on`, or to a module
    // that it reads. So if a module has a `depends_on`, any edit may affect any block outside the root tier.
    let module_has_depends_on = code
        .blocks
        .values()
        .any(|it| it.tier.depth() > 0 && it.links.values().any(|it| it.into == Sink::DependsOn));
    let is_affected = |block: &ResourceBlock, touched: &BTreeSet<usize>| {
        block.links.keys().any(|it| touched.contains(it))
            || (block.options.contains(&BlockOption::DependentProvider) && touched.contains(&0))
            || (module_has_depends_on && block.tier != Tier::Root && !touched.is_empty())
    };
    while let Some((&at, _)) =
        code.blocks.iter().find(|(at, it)| !touched.contains(*at) && is_affected(it, &touched))
    {
        touched.insert(at);
    }
    code.blocks.keys().copied().filter(move |it| mode.applies_code() && !touched.contains(it))
}
