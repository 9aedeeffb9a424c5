//! Writes the `moved` block that takes an instance from one address to another, as a person would:
//! for a whole resource or module where that is correct, and in the module that was changed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::config::{Config, Move};
use tfchurn_sim::plan::Plan;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

/// A `moved` block to suggest, and the module that it belongs in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MovedBlock {
    /// The module calls that lead to the module that the block belongs in.
    pub within: Vec<Text>,
    /// The old address, relative to that module.
    pub from: Pattern,
    /// The new address, relative to that module.
    pub to: Pattern,
}

impl MovedBlock {
    /// Returns blocks that move each of `victims` to its address in `pairs`, and that move no other
    /// instance by mistake. `done` is hindsight's plan, whose prior state has those instances.
    /// `config` declares the new addresses.
    pub fn for_pairs<'a>(
        config: &Config,
        victims: impl Iterator<Item = &'a Address>,
        pairs: &BTreeMap<Address, Address>,
        done: &Plan,
    ) -> BTreeSet<MovedBlock> {
        let mut is_right_by_block: BTreeMap<MovedBlock, bool> = BTreeMap::new();
        let mut is_right = |block: &MovedBlock| {
            let check = |old: &Address| {
                block.destination(old).is_none_or(|new| {
                    // A block for one resource may also move an unpaired instance, provided that the plan has no
                    // action at its new address, so that it is deleted either way. A block for a whole module
                    // may move only paired instances.
                    let leaves = block.from.resource.is_some()
                        && done.action(&new).is_none()
                        && !pairs.contains_key(old);
                    pairs.get(old) == Some(&new) || leaves
                })
            };
            *is_right_by_block
                .entry(block.clone())
                .or_insert_with(|| done.prior.managed().all(|it| check(&it.address)))
        };
        let block = |old: &Address| {
            let new = pairs.get(old)?;
            let exact =
                MovedBlock { within: Vec::new(), from: old.to_pattern(), to: new.to_pattern() };
            let mut general = [true, false]
                .into_iter()
                .map(|may_move_module| MovedBlock::between(config, old, new, may_move_module));
            Some(general.find(|it| *it == exact || is_right(it)).unwrap_or(exact))
        };
        victims.filter_map(block).collect()
    }

    /// The address that the block moves `address` to, or `None` if the block does not match it.
    pub fn destination(&self, address: &Address) -> Option<Address> {
        let MovedBlock { within, from, to } = self.clone();
        Move { within, from, to, span: Span::default() }.destination(address)
    }

    /// The most general block for one pair of addresses. It may match other instances too.
    fn between(config: &Config, from: &Address, to: &Address, may_move_module: bool) -> MovedBlock {
        let is_resource_declared = config.node_of(&from.resource).is_some();
        let mut block =
            MovedBlock { within: Vec::new(), from: from.to_pattern(), to: to.to_pattern() };
        let module = |calls: &[(Text, Key)]| {
            config.modules.iter().find(|it| it.path.iter().eq(calls.iter().map(|it| &it.0)))
        };
        let [old, new] = [&block.from.modules, &block.to.modules];
        let common_prefix = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let common_suffix = old[common_prefix..]
            .iter()
            .rev()
            .zip(new[common_prefix..].iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let (old_end, new_end) = (old.len() - common_suffix, new.len() - common_suffix);
        let is_rekeyed =
            old[..old_end].iter().map(|it| &it.0).eq(new[..new_end].iter().map(|it| &it.0));
        let is_whole_module = may_move_module
            && block.from.resource == block.to.resource
            && old_end.min(new_end) > common_prefix
            && (is_rekeyed || module(&old[..old_end]).is_none());
        let is_editable = module(&new[..common_prefix]).is_some_and(|it| !it.is_installed);
        if is_whole_module {
            block.from = Pattern { modules: old[..old_end].to_vec(), resource: None };
            block.to = Pattern { modules: block.to.modules[..new_end].to_vec(), resource: None };
        }
        let is_gone = if is_whole_module { !is_rekeyed } else { !is_resource_declared };
        if let [Some(old), Some(new)] = [last_key(&mut block.from), last_key(&mut block.to)]
            && old == new
            && is_gone
        {
            (*old, *new) = (Key::None, Key::None);
        }
        let prefix: Vec<(Text, Key)> = block.from.modules[..common_prefix].to_vec();
        let mut inner =
            MovedBlock { within: prefix.into_iter().map(|it| it.0).collect(), ..block.clone() };
        [&mut inner.from, &mut inner.to]
            .into_iter()
            .for_each(|it| drop(it.modules.drain(..common_prefix)));
        if is_editable && inner.suits_any_values() { inner } else { block }
    }

    /// Whether the block is right whatever values the module is given. That is so if it names no
    /// instance key, or only adds or removes `[0]`.
    pub fn suits_any_values(&self) -> bool {
        fn keys(it: &Pattern) -> Vec<&Key> {
            let all = it.modules.iter().map(|it| &it.1).chain(it.resource.iter().map(|it| &it.1));
            all.filter(|it| **it != Key::None).collect()
        }
        matches!(
            (&keys(&self.from)[..], &keys(&self.to)[..]),
            ([], [] | [Key::Index(0)]) | ([Key::Index(0)], [])
        )
    }
}

fn last_key(pattern: &mut Pattern) -> Option<&mut Key> {
    pattern.resource.as_mut().map(|it| &mut it.1).or(pattern.modules.last_mut().map(|it| &mut it.1))
}

/// Prints the block as `terraform fmt` lays it out.
impl fmt::Display for MovedBlock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "moved {{\n  from = {}\n  to   = {}\n}}\n", self.from, self.to)
    }
}
