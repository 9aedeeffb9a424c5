//! Random edits that turn one version of a case's code into the next.

use super::dice::Dice;
use super::program::{
    ActionKind, BlockOption, CodeVersion, Declaration, DependencyLink, InstanceKeys, ResourceBlock,
    Route, Sink, Tier,
};

/// Enough instances to keep all of a planner's threads busy at once.
const WIDE_INSTANCE_COUNT: usize = 12;

/// The features that one case may use, which are a random subset of all features.
pub struct Palette {
    pub options: Vec<BlockOption>,
    pub sinks: Vec<Sink>,
    pub routes: Vec<Route>,
    pub tiers: Vec<Tier>,
    pub edits: Vec<RandomEdit>,
    pub verbs: Vec<ActionKind>,
    pub declarations: Vec<Declaration>,
    /// Whether `count` and `for_each` are used.
    pub repeats: bool,
    /// Whether a block may have enough instances to provoke a race.
    pub is_wide: bool,
    /// The block that most edits go to, since a fault often needs several features in one place.
    pub focus: usize,
}

#[derive(Clone, Copy)]
pub enum RandomEdit {
    NewImage,
    NewSize,
    NewKeys,
    Rename,
    Relocate,
    Add,
    Drop,
    /// Drops a block, and all that depends on it.
    DropWithUsers,
    Relink,
    Reverse,
    SwitchOption,
    RenameCall,
    NewCallKeys,
}

impl RandomEdit {
    pub const ALL: [RandomEdit; 13] = {
        use RandomEdit::*;
        [
            NewImage,
            NewSize,
            NewKeys,
            Rename,
            Relocate,
            Add,
            Drop,
            DropWithUsers,
            Relink,
            Reverse,
            SwitchOption,
            RenameCall,
            NewCallKeys,
        ]
    };
}

impl Palette {
    pub fn keys(&self, dice: &mut Dice) -> InstanceKeys {
        match dice.below(4) {
            0 if self.repeats => InstanceKeys::Count(dice.below(3)),
            1 if self.repeats => InstanceKeys::ForEach([0, 1, 2, 3, 5, 6][dice.below(6)]),
            _ => InstanceKeys::Single,
        }
    }

    pub fn pick_block(&self, code: &CodeVersion, dice: &mut Dice) -> Option<usize> {
        match code.blocks.contains_key(&self.focus) && dice.one_in(2) {
            true => Some(self.focus),
            false => dice.pick(&Vec::from_iter(code.blocks.keys().copied())),
        }
    }

    fn link(&self, dice: &mut Dice) -> DependencyLink {
        DependencyLink {
            into: dice.pick(&self.sinks).unwrap_or_default(),
            route: dice.pick(&self.routes).unwrap_or_default(),
        }
    }

    pub fn add_block(&self, code: &mut CodeVersion, number: usize, dice: &mut Dice) {
        let tier = dice.pick(&self.tiers).unwrap_or_default();
        let is_wide = self.is_wide && tier.depth() == 0 && dice.one_in(2);
        let keys = if is_wide { InstanceKeys::Count(WIDE_INSTANCE_COUNT) } else { self.keys(dice) };
        let earlier =
            Vec::from_iter(code.blocks.iter().filter(|it| it.1.tier <= tier).map(|it| *it.0));
        // Prefer to depend on the latest block. That makes chains, in which wrong ordering shows.
        let needs = [
            dice.some_of(&earlier, 4),
            Vec::from_iter(earlier.last().copied().filter(|_| !dice.one_in(4))),
        ];
        let links = needs.concat().into_iter().map(|it| (it, self.link(dice))).collect();
        let options = dice
            .some_of(&self.options, if number == self.focus { 1 } else { 2 })
            .into_iter()
            .collect();
        code.blocks.entry(number).or_insert(ResourceBlock {
            tier,
            keys,
            links,
            options,
            ..ResourceBlock::default()
        });
    }

    /// Makes one random edit, whose result may be invalid. `unused_number` is an unused block number.
    pub fn edit(
        &self,
        code: &mut CodeVersion,
        unused_number: usize,
        dice: &mut Dice,
    ) -> Option<()> {
        let numbers = Vec::from_iter(code.blocks.keys().copied());
        let (number, other) = (self.pick_block(code, dice)?, dice.pick(&numbers)?);
        let call = &mut code.calls[dice.below(2)];
        let block = code.blocks.get_mut(&number)?;
        // Any edit may come together with a replacement.
        block.image += usize::from(dice.one_in(3));
        match dice.pick(&self.edits)? {
            RandomEdit::NewImage => block.image += 1,
            RandomEdit::NewSize => block.size += 1,
            RandomEdit::NewKeys => block.keys = self.keys(dice),
            RandomEdit::Rename => block.renames += 1,
            RandomEdit::Relocate => block.tier = dice.pick(&self.tiers)?,
            RandomEdit::Add => self.add_block(code, unused_number, dice),
            RandomEdit::Drop => drop_unless_last(code, number),
            RandomEdit::DropWithUsers => drop_with_users(code, number),
            RandomEdit::Relink => {
                if block.links.remove(&other).is_none() || dice.one_in(2) {
                    block.links.insert(other, self.link(dice));
                }
            }
            RandomEdit::Reverse => {
                let (need, link) = block.links.pop_last()?;
                code.blocks.get_mut(&need)?.links.insert(number, link);
            }
            RandomEdit::SwitchOption => {
                let option = dice.pick(&self.options)?;
                if !block.options.remove(&option) {
                    block.options.insert(option);
                }
            }
            RandomEdit::RenameCall => call.renames += 1,
            RandomEdit::NewCallKeys => call.keys = self.keys(dice),
        }
        Some(())
    }
}

/// Keeps the last block, since a step with `-target` needs something to name.
fn drop_unless_last(code: &mut CodeVersion, number: usize) {
    if code.blocks.len() > 1 {
        code.remove(number);
    }
}

fn drop_with_users(code: &mut CodeVersion, number: usize) {
    let users = Vec::from_iter(
        code.blocks.iter().filter(|it| it.1.links.contains_key(&number)).map(|it| *it.0),
    );
    drop_unless_last(code, number);
    // An earlier edit may have made a cycle. The recursion still ends, as each block is dropped once.
    if !code.blocks.contains_key(&number) {
        users.into_iter().for_each(|it| drop_with_users(code, it));
    }
}
