//! Generates a random case for the hunt. Each case uses only a few random language features and
//! kinds of step, so that rare combinations come up and no common fault hides the others.

use tfchurn_sim::apply::InjectedFailure;
use tfchurn_sim::semantics::{Feature, Features};
use tfchurn_sim::value::Digest;

use super::dice::Dice;
use super::edits::{Palette, RandomEdit};
use super::program::{
    ActionKind, BlockOption, CallBlock, CodeVersion, Declaration, Program, ProgramStage,
    ResourceKind, Route, Sink, StageAction, StepMode, Tier,
};

/// This many consecutive indexes have the same options in each step, so that they can be run together.
pub const BATCH: u64 = 16;
/// How often an invalid step is drawn again before a step with no edits is used.
const ATTEMPTS: usize = 8;

const OPTIONS: [BlockOption; 11] = {
    use BlockOption::*;
    [
        IgnoresSize,
        Precondition,
        Postcondition,
        Checked,
        Provisioner,
        DestroyProvisioner,
        Secrets,
        MarkedSize,
        Rules,
        Output,
        DependentProvider,
    ]
};
const SINKS: [Sink; 10] = {
    use Sink::*;
    [
        Updating,
        Holding,
        DependsOn,
        DependsOn,
        Trigger,
        IdTrigger,
        Secret,
        Precondition,
        Disks,
        Ephemeral,
    ]
};
const ROUTES: [Route; 4] = [Route::SameKey, Route::First, Route::Local, Route::Data];
const VERBS: [ActionKind; 4] =
    [ActionKind::Taint, ActionKind::Vanish, ActionKind::Drift, ActionKind::Replace];
const FAILURES: [InjectedFailure; 4] = [
    InjectedFailure::Create,
    InjectedFailure::AfterCreate,
    InjectedFailure::Update,
    InjectedFailure::Delete,
];
const DECLARATIONS: [Declaration; 3] =
    [Declaration::Removed, Declaration::Forgotten, Declaration::Imported];

/// What a step is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Edit,
    EditAndFail,
    /// The step has no edits, so its plan shows whether the earlier steps have converged.
    NoEdits,
}

/// Draws the mode and purpose of each step. All cases in a batch share this schedule.
fn schedule(dice: &mut Dice) -> Vec<(StepMode, Purpose)> {
    use StepMode::*;
    let mut modes = vec![Whole, Whole];
    modes.extend(dice.some_of(&[WithoutRefresh, Targeted], 3));
    modes.extend(dice.some_of(&[RefreshOnly, TargetedDestroy, Destroy], 10));
    modes.extend(dice.some_of(&[LongTargeted], 10));
    let fails = dice.one_in(2);
    let mut steps = Vec::from_iter((0..=dice.below(3)).map(|_| {
        let purpose = if fails && dice.one_in(2) { Purpose::EditAndFail } else { Purpose::Edit };
        (dice.pick(&modes).unwrap_or_default(), purpose)
    }));
    if steps.last() != Some(&(Whole, Purpose::Edit)) && !dice.one_in(4) {
        let has_failed = steps.last().is_some_and(|it| it.1 == Purpose::EditAndFail);
        steps.push((
            Whole,
            if has_failed || dice.one_in(2) { Purpose::Edit } else { Purpose::NoEdits },
        ));
    }
    let ending = dice.pick(&[Whole, Whole, RefreshOnly, Destroy]);
    steps.extend(ending.map(|it| (it, Purpose::NoEdits)));
    steps
}

fn palette(dice: &mut Dice, language: Features) -> Palette {
    let mut options = dice.some_of(&OPTIONS, 6);
    options.extend(dice.one_in(2).then_some(BlockOption::CreateBeforeDestroy));
    options.retain(|it| *it != BlockOption::Checked || language.has(Feature::Import));
    let mut sinks = dice.some_of(&SINKS, 4);
    sinks.retain(|it| *it != Sink::Ephemeral || language.has(Feature::Ephemeral));
    let mut declarations = dice.some_of(&DECLARATIONS, 5);
    declarations.retain(|it| {
        language.has(if *it == Declaration::Imported { Feature::Import } else { Feature::Removed })
    });
    let mut tiers = vec![Tier::Root];
    if dice.below(5) < 2 {
        tiers.extend(
            [Tier::Outer, Tier::Last].into_iter().chain(dice.one_in(3).then_some(Tier::Inner)),
        );
    }
    Palette {
        options,
        sinks: [vec![Sink::Replacing], sinks].concat(),
        routes: [vec![Route::All], dice.some_of(&ROUTES, 4)].concat(),
        edits: [vec![RandomEdit::NewImage], dice.some_of(&RandomEdit::ALL, 3)].concat(),
        verbs: dice.some_of(&VERBS, 3),
        repeats: dice.below(5) < 3,
        is_wide: dice.one_in(12),
        focus: dice.below(2),
        declarations,
        tiers,
    }
}

/// Generates case `index` of the campaign `seed`, using only the features in `language`.
pub fn draw(seed: u64, index: u64, language: Features) -> Program {
    let mut batch_dice = Dice(Digest::of_seed(seed).and(("batch", index / BATCH)));
    let objects = if batch_dice.one_in(6) { ResourceKind::BuiltIn } else { ResourceKind::Cloud };
    let dice = &mut Dice(Digest::of_seed(seed).and(("case", index)));
    let palette = palette(dice, language);
    let calls = [(); 2].map(|()| CallBlock { renames: 0, keys: palette.keys(dice) });
    let mut code = CodeVersion { calls, ..CodeVersion::default() };
    let count = 2 + dice.below(3);
    (0..count).for_each(|number| palette.add_block(&mut code, number, dice));
    let mut stages = vec![ProgramStage { code, ..ProgramStage::default() }];
    for (mode, purpose) in schedule(&mut batch_dice) {
        let (previous, unused_number) = (&stages[stages.len() - 1], count + stages.len());
        let attempts =
            (0..ATTEMPTS).map(|_| stage(previous, (mode, purpose), unused_number, &palette, dice));
        // A step with no edits is valid whatever went before.
        let idle = || {
            stage(
                previous,
                (mode, Purpose::NoEdits),
                unused_number,
                &palette,
                &mut Dice(Digest::default()),
            )
        };
        let next = attempts.into_iter().find(|it| it.may_follow(previous)).unwrap_or_else(idle);
        stages.push(next);
    }
    Program { objects, copies: 1, stages }
}

/// Draws the stage that follows `previous`. `unused_number` is an unused block number.
fn stage(
    previous: &ProgramStage,
    (mode, purpose): (StepMode, Purpose),
    unused_number: usize,
    palette: &Palette,
    dice: &mut Dice,
) -> ProgramStage {
    let mut stage = ProgramStage { code: previous.code.clone(), mode, ..ProgramStage::default() };
    let failed =
        Vec::from_iter(previous.actions.iter().filter(|it| matches!(it.verb, ActionKind::Fail(_))));
    let has_failed = !failed.is_empty();
    if purpose != Purpose::NoEdits && mode.applies_code() {
        // After a failure, people most often just try again.
        for _ in 0..dice.below(3) + usize::from(!has_failed) {
            palette.edit(&mut stage.code, unused_number, dice);
        }
        if !mode.has_targets() {
            stage.declares.extend((!dice.one_in(5)).then_some(Declaration::Moved));
            stage.declares.extend(dice.pick(&palette.declarations));
        }
    }
    let mut verbs = Vec::new();
    if purpose != Purpose::NoEdits {
        let count = dice.below(if palette.is_wide { 8 } else { 4 }) + usize::from(has_failed);
        verbs.extend((0..count).filter_map(|_| dice.pick(&palette.verbs)));
        verbs.retain(|it| *it != ActionKind::Replace || mode.applies_code());
    }
    if purpose == Purpose::EditAndFail {
        verbs
            .extend((0..=dice.below(3)).filter_map(|_| dice.pick(&FAILURES)).map(ActionKind::Fail));
    }
    if mode.has_targets() {
        let targets =
            [ActionKind::TargetInstance, ActionKind::TargetResource, ActionKind::TargetModule];
        verbs.extend((0..=dice.below(3) / 2).filter_map(|_| dice.pick(&targets)));
    }

    let action = |verb| {
        Some(StageAction {
            verb,
            block: palette.pick_block(&stage.code, dice)?,
            instance: dice.below(60),
        })
    };
    stage.actions = verbs.into_iter().filter_map(action).collect();
    // After a failed apply, people often taint, change or delete the affected instance by hand.
    if purpose != Purpose::NoEdits
        && let Some(&&action) = failed.first()
        && dice.one_in(2)
    {
        stage.actions.extend(
            dice.pick(&[
                ActionKind::Vanish,
                ActionKind::Vanish,
                ActionKind::Taint,
                ActionKind::Drift,
            ])
            .map(|verb| StageAction { verb, ..action }),
        );
    }
    // An operation can fail only if it is planned. So, two times in three, edit the block in a way
    // that makes the plan include the operation.
    for StageAction { verb, block, .. } in stage.actions.iter().filter(|_| mode.applies_code()) {
        match (verb, stage.code.blocks.get_mut(block).filter(|_| !dice.one_in(3))) {
            (ActionKind::Fail(InjectedFailure::Update), Some(block)) => block.size += 1,
            (ActionKind::Fail(_), Some(block)) => block.image += 1,
            _ => {}
        }
    }
    stage
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use tfchurn_sim::config::{Config, Folder, LoadOptions};
    use tfchurn_sim::semantics::{Product, Release};

    use super::*;
    use crate::admit;
    use crate::ingredients::{self, Ingredient};
    use crate::session::LoadedCase;

    #[test]
    fn every_case_is_valid_and_harmless_and_every_ingredient_is_reached() {
        let (language, mut reach) = (Release::newest(Product::Terraform).features, BTreeMap::new());
        for index in 0..1500 {
            let program = draw(1, index, language);
            assert!(program.is_valid(), "case {index}");
            let written = program.written();
            let stages = admit::stages(&Folder::in_memory(&written.code), &written.case).unwrap();
            let load = |it: &admit::AdmittedCode| {
                Config::load(Folder::in_memory(&it.files), LoadOptions::default())
            };
            let configs = stages.iter().map(load).collect::<Result<_, _>>().unwrap();
            let (variables, members) = Default::default();
            let loaded = LoadedCase { case: &written.case, stages, configs, variables, members };
            ingredients::of(&loaded, usize::MAX)
                .into_iter()
                .for_each(|it| *reach.entry(it).or_insert(0) += 1);
        }
        assert_eq!(reach.len(), Ingredient::RefreshOnly as usize + 1, "{reach:?}");
        assert!(reach.values().all(|it| (10..1000).contains(it)), "{reach:?}");
    }

    #[test]
    fn a_batch_has_the_same_options_in_each_step() {
        let modes = |index| {
            Vec::from_iter(draw(2, index, Features::default()).stages.iter().map(|it| it.mode))
        };
        assert!((0..20 * BATCH).all(|index| modes(index) == modes(index - index % BATCH)));
    }
}
