//! Renames stored instances before a plan: for `moved` blocks, and when `count` comes or goes.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::address::{Address, BlockName, Key, Pattern, ResourceName};
use crate::config::{Config, Move, RepetitionKind};
use crate::eval::{Error, FrameId, Frames, follow};
use crate::state::{Instance, State};

pub(super) fn apply(config: &Config, state: &State) -> State {
    if state.code == Some(config.digest) || state.is_empty() {
        return state.clone();
    }
    let mut addresses: Vec<Address> = state.instances().map(|it| it.address.clone()).collect();
    let mut taken: BTreeSet<Address> = addresses.iter().cloned().collect();
    let mut shift = |rename: &dyn Fn(&Address) -> Option<Address>| {
        let mut has_moved = false;
        for address in &mut addresses {
            // An occupied destination blocks a move, and the source is then deleted.
            if let Some(new) = rename(address).filter(|new| taken.insert(new.clone())) {
                taken.remove(&std::mem::replace(address, new));
                has_moved = true;
            }
        }
        has_moved
    };
    let index = Index::of(&config.moves);
    // Moves may form a chain, in any order.
    for _ in &config.moves {
        if !shift(&|address| {
            index.candidates(address).find_map(|at| destination(&config.moves[at], address))
        }) {
            break;
        }
    }
    shift(&|address| implied(config, address));
    let renamed = |(instance, address): (&Arc<Instance>, Address)| match instance.address == address
    {
        true => instance.clone(),
        false => Arc::new(Instance { address, ..Instance::clone(instance) }),
    };
    state.rebuilt(state.instances().zip(addresses).map(renamed))
}

/// The positions of the moves, by the block and the key that they are from.
struct Index<'a>(FxHashMap<Option<(&'a BlockName, &'a Key)>, Vec<usize>>);

impl<'a> Index<'a> {
    fn of(moves: &'a [Move]) -> Index<'a> {
        let mut index = Index(FxHashMap::default());
        for (at, moved) in moves.iter().enumerate() {
            let source = moved.from.resource.as_ref().map(|(block, key)| (block, key));
            index.0.entry(source).or_default().push(at);
        }
        index
    }

    fn candidates(&self, address: &Address) -> impl Iterator<Item = usize> {
        let block = &address.resource.block;
        let sources = [Some((block, &address.key)), Some((block, &Key::None)), None];
        let all: BTreeSet<usize> =
            sources.iter().filter_map(|it| self.0.get(it)).flatten().copied().collect();
        all.into_iter()
    }
}

fn last_key(pattern: &Pattern) -> Option<&Key> {
    pattern.resource.as_ref().map(|(_, key)| key).or(pattern.modules.last().map(|(_, key)| key))
}

/// With a key at either end, a move concerns one instance. Otherwise each instance keeps its key.
fn is_of_instance(moved: &Move) -> bool {
    [&moved.from, &moved.to].into_iter().any(|end| last_key(end) != Some(&Key::None))
}

fn destination(moved: &Move, address: &Address) -> Option<Address> {
    if !address.resource.modules.starts_with(&moved.within) {
        return None;
    }
    let Pattern { mut modules, resource } = address.to_pattern();
    let (start, end) = (moved.within.len(), moved.within.len() + moved.from.modules.len());
    let depth = if moved.from.resource.is_some() { modules.len() } else { end };
    let mut source = Pattern {
        modules: modules.get(start..depth)?.to_vec(),
        resource: moved.from.resource.as_ref().and(resource.clone()),
    };
    let mut target = moved.to.clone();
    if !is_of_instance(moved) {
        let key = |end: &mut Pattern, new: Key| match (&mut end.resource, end.modules.last_mut()) {
            (Some((_, key)), _) | (None, Some((_, key))) => std::mem::replace(key, new),
            (None, None) => new,
        };
        key(&mut target, key(&mut source, Key::None));
    }
    if source != moved.from {
        return None;
    }
    modules.splice(start..end, target.modules);
    Pattern { modules, resource: target.resource.or(resource) }.to_address()
}

fn implied(config: &Config, address: &Address) -> Option<Address> {
    let key = match (config.resource(&address.resource)?.repetition.kind(), &address.key) {
        (RepetitionKind::Count, Key::None) => Key::Index(0),
        (RepetitionKind::Single, Key::Index(0)) => Key::None,
        _ => return None,
    };
    Some(Address { key, ..address.clone() })
}

/// Fails if a resource or instance is moved away from an address that is still declared.
pub(super) fn check_sources(config: &Config, frames: &Frames) -> Result<(), Error> {
    for moved in &config.moves {
        let Some((block, key)) = &moved.from.resource else { continue };
        let inner = moved.from.modules.iter().map(|(name, _)| name);
        let name = ResourceName {
            modules: moved.within.iter().chain(inner).cloned().collect(),
            block: block.clone(),
        };
        let Some(node) = config.node_of(&name).map(|id| &config[id]) else { continue };
        let is_declared = |frame: FrameId| {
            let is_here = frames[frame].keys[moved.within.len()..].iter().eq(moved
                .from
                .modules
                .iter()
                .map(|(_, key)| key));
            is_here
                && match (node.repetition().map(|it| it.kind()), key) {
                    _ if !is_of_instance(moved) => true,
                    (Some(RepetitionKind::Single), Key::None) => true,
                    (Some(RepetitionKind::Count), Key::Index(_))
                    | (Some(RepetitionKind::ForEach), Key::Name(_)) => {
                        follow(frames.value(frame, node.slot), &[key.to_value()])
                            .is_some_and(|it| !it.is_unknown())
                    }
                    _ => false,
                }
        };
        if frames.of_module(node.module).any(is_declared) {
            return Err(Error::invalid(
                moved.span,
                format!("`{}` is moved, but is still declared", moved.from),
            ));
        }
    }
    Ok(())
}
