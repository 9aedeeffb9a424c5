//! A generated case before it is printed: each version of its code, and what each step does.
//!
//! Each version is whole, and a block keeps its number from one to the next. `moved` blocks and the
//! like follow from comparing two versions, so any version or block can be taken away.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::Key;
use tfchurn_sim::apply::Failure;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub objects: Objects,
    /// How often it is written side by side. Some races show only in a crowd.
    pub copies: usize,
    /// The first is the first apply.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objects {
    Cloud,
    /// `terraform_data`. What it lacks, such as a data source, is left out.
    BuiltIn,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stage {
    pub code: Code,
    pub mode: Mode,
    pub actions: Vec<Action>,
    pub declares: BTreeSet<Declaration>,
}

/// What the plan's options have in common in a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Whole,
    WithoutRefresh,
    RefreshOnly,
    Targeted,
    /// The same, with `resource.` before each type.
    LongTargeted,
    Destroy,
    TargetedDestroy,
}

/// A kind of block that a stage writes wherever its edits call for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declaration {
    Moved,
    /// A `removed` block that destroys.
    Removed,
    /// One that only forgets.
    Forgotten,
    Imported,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Action {
    pub verb: Verb,
    pub block: usize,
    /// A position among the block's instances, which wraps round.
    pub instance: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Taint,
    Vanish,
    Drift,
    Replace,
    Fail(Failure),
    TargetInstance,
    TargetResource,
    TargetModule,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub blocks: BTreeMap<usize, Block>,
    /// The root's call of the outer module, and that one's call of the inner.
    pub calls: [Call; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Call {
    pub renames: usize,
    pub keys: Keys,
}

/// Where a block is. It may depend only on blocks of its own tier or an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    #[default]
    Root,
    Outer,
    Inner,
    /// In the root too, where it can read the modules' outputs.
    Last,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Keys {
    #[default]
    Single,
    Count(usize),
    /// A bit for each name.
    ForEach(u8),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub renames: usize,
    pub tier: Tier,
    pub keys: Keys,
    /// An argument that forces replacement.
    pub image: usize,
    /// An argument that changes in place.
    pub size: usize,
    /// By the block that it depends on.
    pub links: BTreeMap<usize, Link>,
    pub traits: BTreeSet<Trait>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Link {
    pub into: Sink,
    pub route: Route,
}

/// What a block does with the one that it depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sink {
    /// Its ids go into an argument that forces replacement.
    #[default]
    Replacing,
    Updating,
    /// The same, and the cloud refuses to delete it while they are there.
    Holding,
    DependsOn,
    Trigger,
    /// `replace_triggered_by` names its id.
    IdTrigger,
    /// A sensitive value of it goes into an argument.
    Secret,
    Precondition,
    /// A nested block is made for each id.
    Disks,
    Ephemeral,
}

/// How the ids get there.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Route {
    #[default]
    All,
    /// Each instance takes the one with its own key.
    SameKey,
    First,
    Local,
    Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trait {
    CreatesFirst,
    IgnoresSize,
    Precondition,
    Postcondition,
    Checked,
    Provisioner,
    DestroyProvisioner,
    Secrets,
    /// Its `size` is marked sensitive, though it is no secret.
    MarkedSize,
    Rules,
    Output,
    /// Its provider is configured from block 0.
    DependentProvider,
}

const NAMES: [&str; 3] = ["a", "b", "c"];

impl Keys {
    pub fn all(self) -> Vec<Key> {
        match self {
            Keys::Single => vec![Key::None],
            Keys::Count(count) => (0..count).map(|it| Key::Index(it as _)).collect(),
            Keys::ForEach(bits) => {
                let names = NAMES.iter().enumerate().filter(|(bit, _)| bits & 1 << bit != 0);
                names.map(|(_, name)| Key::Name((*name).into())).collect()
            }
        }
    }

    pub fn is_same_kind(self, other: Keys) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Tier {
    /// How many module calls lead to it.
    pub fn depth(self) -> usize {
        match self {
            Tier::Root | Tier::Last => 0,
            Tier::Outer => 1,
            Tier::Inner => 2,
        }
    }
}

impl Mode {
    pub fn has_targets(self) -> bool {
        matches!(self, Mode::Targeted | Mode::LongTargeted | Mode::TargetedDestroy)
    }

    /// Whether it makes objects as the code says, and so goes with edits to the code.
    pub fn follows_code(self) -> bool {
        !matches!(self, Mode::RefreshOnly | Mode::Destroy | Mode::TargetedDestroy)
    }
}

impl Verb {
    pub fn is_target(self) -> bool {
        matches!(self, Verb::TargetInstance | Verb::TargetResource | Verb::TargetModule)
    }
}

impl Code {
    /// How many of the calls are written. A module with nothing in it is not.
    pub fn depth(&self) -> usize {
        self.blocks.values().map(|it| it.tier.depth()).max().unwrap_or(0)
    }

    pub fn remove(&mut self, number: usize) {
        self.blocks.remove(&number);
        self.blocks.values_mut().for_each(|it| _ = it.links.remove(&number));
    }

    /// The block that the dependent provider is configured from.
    pub fn provider_source(&self) -> Option<usize> {
        let is_free =
            |it: &Block| it.links.is_empty() && !it.traits.contains(&Trait::DependentProvider);
        self.blocks.get(&0).filter(|it| it.tier == Tier::Root && is_free(it)).map(|_| 0)
    }

    fn is_valid(&self) -> bool {
        let mut done = BTreeSet::new();
        let is_ready = |block: &Block, done: &BTreeSet<usize>| {
            block.links.keys().all(|it| done.contains(it) && self.blocks[it].tier <= block.tier)
        };
        while let Some((&next, _)) =
            self.blocks.iter().find(|(at, it)| !done.contains(*at) && is_ready(it, &done))
        {
            done.insert(next);
        }
        done.len() == self.blocks.len()
    }

    /// Whether an object would get another address on the way to `next`, with or without a block that says so.
    fn moves_to(&self, next: &Code) -> bool {
        let is_moved = |(number, old): (&usize, &Block)| {
            next.blocks.get(number).is_some_and(|new| {
                (old.renames, old.tier.depth()) != (new.renames, new.tier.depth())
                    || !old.keys.is_same_kind(new.keys)
            })
        };
        self.blocks.iter().any(is_moved) || self.moves_calls_to(next)
    }

    pub fn moves_calls_to(&self, next: &Code) -> bool {
        let mut pairs = self.calls.iter().zip(&next.calls);
        pairs.any(|(old, new)| old.renames != new.renames || !old.keys.is_same_kind(new.keys))
    }
}

impl Stage {
    /// Whether Terraform's manual allows it after `previous`.
    pub fn may_follow(&self, previous: &Stage) -> bool {
        let (old, new) = (&previous.code, &self.code);
        let targets = self.actions.iter().filter(|it| it.verb.is_target());
        let has_target = targets.clone().any(|it| new.blocks.contains_key(&it.block));
        let relocates = |(number, it): (&usize, &Block)| {
            new.blocks.get(number).is_some_and(|new| new.tier.depth() != it.tier.depth())
        };
        let is_plain = !old.moves_to(new) && self.declares.is_empty();
        new.is_valid()
            && (self.mode.follows_code() || (old == new && self.declares.is_empty()))
            && (!self.mode.has_targets() || (has_target && is_plain))
            && !(old.moves_calls_to(new) && old.blocks.iter().any(relocates))
    }
}

impl Program {
    pub fn is_valid(&self) -> bool {
        self.stages.first().is_some_and(|it| it.code.is_valid() && it.mode == Mode::Whole)
            && self.stages.windows(2).all(|it| it[1].may_follow(&it[0]))
    }
}
