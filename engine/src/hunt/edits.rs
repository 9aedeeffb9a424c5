//! The edits that take one version of a case's code to the next.

use super::dice::Dice;
use super::program::{Block, Code, Declaration, Keys, Link, Route, Sink, Tier, Trait, Verb};

/// Enough instances to keep all of a planner's threads busy at once.
const WIDE: usize = 12;

/// What one case may use.
pub struct Palette {
    pub traits: Vec<Trait>,
    pub sinks: Vec<Sink>,
    pub routes: Vec<Route>,
    pub tiers: Vec<Tier>,
    pub edits: Vec<Edit>,
    pub verbs: Vec<Verb>,
    pub declarations: Vec<Declaration>,
    /// Whether `count` and `for_each` are used.
    pub repeats: bool,
    pub is_wide: bool,
    /// Most happens to this block, as a fault often needs several things to meet in one place.
    pub focus: usize,
}

#[derive(Clone, Copy)]
pub enum Edit {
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
    SwitchTrait,
    RenameCall,
    NewCallKeys,
}

impl Edit {
    pub const ALL: [Edit; 13] = {
        use Edit::*;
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
            SwitchTrait,
            RenameCall,
            NewCallKeys,
        ]
    };
}

impl Palette {
    pub fn keys(&self, dice: &mut Dice) -> Keys {
        match dice.below(4) {
            0 if self.repeats => Keys::Count(dice.below(3)),
            1 if self.repeats => Keys::ForEach([0, 1, 2, 3, 5, 6][dice.below(6)]),
            _ => Keys::Single,
        }
    }

    pub fn pick_block(&self, code: &Code, dice: &mut Dice) -> Option<usize> {
        match code.blocks.contains_key(&self.focus) && dice.one_in(2) {
            true => Some(self.focus),
            false => dice.pick(&Vec::from_iter(code.blocks.keys().copied())),
        }
    }

    fn link(&self, dice: &mut Dice) -> Link {
        Link {
            into: dice.pick(&self.sinks).unwrap_or_default(),
            route: dice.pick(&self.routes).unwrap_or_default(),
        }
    }

    pub fn add_block(&self, code: &mut Code, number: usize, dice: &mut Dice) {
        let tier = dice.pick(&self.tiers).unwrap_or_default();
        let is_wide = self.is_wide && tier.depth() == 0 && dice.one_in(2);
        let keys = if is_wide { Keys::Count(WIDE) } else { self.keys(dice) };
        let earlier =
            Vec::from_iter(code.blocks.iter().filter(|it| it.1.tier <= tier).map(|it| *it.0));
        // Chains are where order matters, so the latest block is the likeliest to be used.
        let needs = [
            dice.some_of(&earlier, 4),
            Vec::from_iter(earlier.last().copied().filter(|_| !dice.one_in(4))),
        ];
        let links = needs.concat().into_iter().map(|it| (it, self.link(dice))).collect();
        let traits = dice
            .some_of(&self.traits, if number == self.focus { 1 } else { 2 })
            .into_iter()
            .collect();
        code.blocks.entry(number).or_insert(Block {
            tier,
            keys,
            links,
            traits,
            ..Block::default()
        });
    }

    /// The result may not be valid. `fresh` is a number that no block has had.
    pub fn edit(&self, code: &mut Code, fresh: usize, dice: &mut Dice) -> Option<()> {
        let numbers = Vec::from_iter(code.blocks.keys().copied());
        let (number, other) = (self.pick_block(code, dice)?, dice.pick(&numbers)?);
        let call = &mut code.calls[dice.below(2)];
        let block = code.blocks.get_mut(&number)?;
        // Any edit may come together with a replacement.
        block.image += usize::from(dice.one_in(3));
        match dice.pick(&self.edits)? {
            Edit::NewImage => block.image += 1,
            Edit::NewSize => block.size += 1,
            Edit::NewKeys => block.keys = self.keys(dice),
            Edit::Rename => block.renames += 1,
            Edit::Relocate => block.tier = dice.pick(&self.tiers)?,
            Edit::Add => self.add_block(code, fresh, dice),
            Edit::Drop => drop_unless_last(code, number),
            Edit::DropWithUsers => drop_with_users(code, number),
            Edit::Relink => {
                if block.links.remove(&other).is_none() || dice.one_in(2) {
                    block.links.insert(other, self.link(dice));
                }
            }
            Edit::Reverse => {
                let (need, link) = block.links.pop_last()?;
                code.blocks.get_mut(&need)?.links.insert(number, link);
            }
            Edit::SwitchTrait => {
                let chosen = dice.pick(&self.traits)?;
                if !block.traits.remove(&chosen) {
                    block.traits.insert(chosen);
                }
            }
            Edit::RenameCall => call.renames += 1,
            Edit::NewCallKeys => call.keys = self.keys(dice),
        }
        Some(())
    }
}

/// A step that targets needs something to name.
fn drop_unless_last(code: &mut Code, number: usize) {
    if code.blocks.len() > 1 {
        code.remove(number);
    }
}

fn drop_with_users(code: &mut Code, number: usize) {
    let users = Vec::from_iter(
        code.blocks.iter().filter(|it| it.1.links.contains_key(&number)).map(|it| *it.0),
    );
    drop_unless_last(code, number);
    // An earlier edit of this step may have made a cycle, which ends here as each block goes once.
    if !code.blocks.contains_key(&number) {
        users.into_iter().for_each(|it| drop_with_users(code, it));
    }
}
