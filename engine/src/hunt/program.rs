//! A generated case before it is printed: each version of its code, and what each step does.
//!
//! Each version is complete, and a block keeps its number from one version to the next. `moved` and
//! similar blocks are derived by comparing two versions, so the shrinker can remove any version or block.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::Key;
use tfchurn_sim::apply::InjectedFailure;

#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub objects: ResourceKind,
    /// How many copies are written side by side. Some races show only with many resources.
    pub copies: usize,
    /// The first apply, and then one stage for each step.
    pub stages: Vec<ProgramStage>,
}

/// The resource type that a program's blocks use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceKind {
    /// `testcloud_server`.
    Cloud,
    /// `terraform_data`. Features that the built-in provider lacks, such as lookups, are left out.
    BuiltIn,
}

/// One step of a program, with the version of the code that it plans.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramStage {
    pub code: CodeVersion,
    pub mode: StepMode,
    pub actions: Vec<StageAction>,
    pub declares: BTreeSet<Declaration>,
}

/// The options of a step's plan. All programs in a batch share them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StepMode {
    #[default]
    Whole,
    WithoutRefresh,
    RefreshOnly,
    Targeted,
    /// Like `Targeted`, but each target is written with the prefix `resource.`.
    LongTargeted,
    Destroy,
    TargetedDestroy,
}

/// A kind of refactoring block, which a stage writes wherever its edits call for one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Declaration {
    Moved,
    /// A `removed` block that destroys.
    Removed,
    /// A `removed` block that only forgets.
    Forgotten,
    Imported,
}

/// Something that a step does to one instance or block, apart from editing the code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StageAction {
    pub verb: ActionKind,
    pub block: usize,
    /// An index into the block's instances, modulo their number.
    pub instance: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ActionKind {
    Taint,
    Vanish,
    Drift,
    Replace,
    Fail(InjectedFailure),
    TargetInstance,
    TargetResource,
    TargetModule,
}

/// One version of a program's code. Blocks are keyed by their numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CodeVersion {
    pub blocks: BTreeMap<usize, ResourceBlock>,
    /// The root's call of the outer module, and the outer module's call of the inner module.
    pub calls: [CallBlock; 2],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallBlock {
    /// How often the call has been renamed.
    pub renames: usize,
    pub keys: InstanceKeys,
}

/// The module that a block is in. A block may depend only on blocks of the same or an earlier tier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    #[default]
    Root,
    Outer,
    Inner,
    /// In the root module, but able to read the modules' outputs.
    Last,
}

/// How a block or a module call is repeated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum InstanceKeys {
    #[default]
    Single,
    Count(usize),
    /// A bit set over `NAMES`.
    ForEach(u8),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceBlock {
    /// How often the block has been renamed.
    pub renames: usize,
    pub tier: Tier,
    pub keys: InstanceKeys,
    /// An argument that forces replacement.
    pub image: usize,
    /// An argument that changes in place.
    pub size: usize,
    /// The block's dependencies, keyed by the number of the block that it depends on.
    pub links: BTreeMap<usize, DependencyLink>,
    pub options: BTreeSet<BlockOption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DependencyLink {
    pub into: Sink,
    pub route: Route,
}

/// How a block uses its dependency.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sink {
    /// The dependency's ids go into an argument that forces replacement.
    #[default]
    Replacing,
    /// The ids go into an argument that is updated in place.
    Updating,
    /// Like `Updating`, and the test cloud refuses to delete the dependency while it is listed.
    Holding,
    DependsOn,
    /// `replace_triggered_by` names the dependency.
    Trigger,
    /// `replace_triggered_by` names the dependency's id.
    IdTrigger,
    /// A sensitive value of the dependency goes into an argument.
    Secret,
    Precondition,
    /// A nested block is made for each id.
    Disks,
    Ephemeral,
}

/// How a dependency's ids reach the block that uses them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Route {
    #[default]
    All,
    /// Each instance reads the dependency's instance with the same key.
    SameKey,
    First,
    Local,
    Data,
}

/// An optional feature of a resource block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockOption {
    CreateBeforeDestroy,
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
    /// It uses an aliased provider whose settings refer to the ids of block 0.
    DependentProvider,
}

const NAMES: [&str; 3] = ["a", "b", "c"];

impl InstanceKeys {
    pub fn all(self) -> Vec<Key> {
        match self {
            InstanceKeys::Single => vec![Key::None],
            InstanceKeys::Count(count) => (0..count).map(|it| Key::Index(it as _)).collect(),
            InstanceKeys::ForEach(bits) => {
                let names = NAMES.iter().enumerate().filter(|(bit, _)| bits & 1 << bit != 0);
                names.map(|(_, name)| Key::Name((*name).into())).collect()
            }
        }
    }

    pub fn is_same_kind(self, other: InstanceKeys) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }
}

impl Tier {
    /// How many module calls lead to a block in this tier.
    pub fn depth(self) -> usize {
        match self {
            Tier::Root | Tier::Last => 0,
            Tier::Outer => 1,
            Tier::Inner => 2,
        }
    }
}

impl StepMode {
    pub fn has_targets(self) -> bool {
        matches!(self, StepMode::Targeted | StepMode::LongTargeted | StepMode::TargetedDestroy)
    }

    /// Whether the plan makes the objects match the code. Only such a step may edit the code.
    pub fn applies_code(self) -> bool {
        !matches!(self, StepMode::RefreshOnly | StepMode::Destroy | StepMode::TargetedDestroy)
    }
}

impl ActionKind {
    pub fn is_target(self) -> bool {
        matches!(
            self,
            ActionKind::TargetInstance | ActionKind::TargetResource | ActionKind::TargetModule
        )
    }
}

impl CodeVersion {
    /// How many of the module calls are written. An empty module is left out.
    pub fn depth(&self) -> usize {
        self.blocks.values().map(|it| it.tier.depth()).max().unwrap_or(0)
    }

    pub fn remove(&mut self, number: usize) {
        self.blocks.remove(&number);
        self.blocks.values_mut().for_each(|it| _ = it.links.remove(&number));
    }

    /// The block that the dependent provider is configured from.
    pub fn provider_source(&self) -> Option<usize> {
        let is_free = |it: &ResourceBlock| {
            it.links.is_empty() && !it.options.contains(&BlockOption::DependentProvider)
        };
        self.blocks.get(&0).filter(|it| it.tier == Tier::Root && is_free(it)).map(|_| 0)
    }

    /// Whether the links have no cycle, and none leads to a later tier.
    fn is_valid(&self) -> bool {
        let mut done = BTreeSet::new();
        let is_ready = |block: &ResourceBlock, done: &BTreeSet<usize>| {
            block.links.keys().all(|it| done.contains(it) && self.blocks[it].tier <= block.tier)
        };
        while let Some((&next, _)) =
            self.blocks.iter().find(|(at, it)| !done.contains(*at) && is_ready(it, &done))
        {
            done.insert(next);
        }
        done.len() == self.blocks.len()
    }

    /// Whether any object has a different address in `next`, with or without a `moved` block.
    fn moves_to(&self, next: &CodeVersion) -> bool {
        let is_moved = |(number, old): (&usize, &ResourceBlock)| {
            next.blocks.get(number).is_some_and(|new| {
                (old.renames, old.tier.depth()) != (new.renames, new.tier.depth())
                    || !old.keys.is_same_kind(new.keys)
            })
        };
        self.blocks.iter().any(is_moved) || self.moves_calls_to(next)
    }

    pub fn moves_calls_to(&self, next: &CodeVersion) -> bool {
        let mut pairs = self.calls.iter().zip(&next.calls);
        pairs.any(|(old, new)| old.renames != new.renames || !old.keys.is_same_kind(new.keys))
    }
}

impl ProgramStage {
    /// Whether Terraform's manual allows this stage after `previous`.
    pub fn may_follow(&self, previous: &ProgramStage) -> bool {
        let (old, new) = (&previous.code, &self.code);
        let targets = self.actions.iter().filter(|it| it.verb.is_target());
        let has_target = targets.clone().any(|it| new.blocks.contains_key(&it.block));
        let relocates = |(number, it): (&usize, &ResourceBlock)| {
            new.blocks.get(number).is_some_and(|new| new.tier.depth() != it.tier.depth())
        };
        let has_no_refactoring = !old.moves_to(new) && self.declares.is_empty();
        new.is_valid()
            && (self.mode.applies_code() || (old == new && self.declares.is_empty()))
            && (!self.mode.has_targets() || (has_target && has_no_refactoring))
            && !(old.moves_calls_to(new) && old.blocks.iter().any(relocates))
    }
}

impl Program {
    pub fn is_valid(&self) -> bool {
        self.stages.first().is_some_and(|it| it.code.is_valid() && it.mode == StepMode::Whole)
            && self.stages.windows(2).all(|it| it[1].may_follow(&it[0]))
    }
}
