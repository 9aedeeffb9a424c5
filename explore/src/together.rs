//! Groups the inputs that someone would edit together, because editing one alone would be a mistake:
//!
//! - lists that one resource indexes in parallel, as in `var.cidrs[count.index]` and `var.zones[count.index]`
//! - the equal counts of two resources, where one indexes the other
//! - the lists that one data source returns

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_oracles::inputs::elements;
use tfchurn_oracles::trace::{Indexing, Provenance, Trace};
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{NodeId, Repetition};
use tfchurn_sim::scenario::World;
use tfchurn_sim::state::Instance;
use tfchurn_sim::value::{Digest, Text};

use crate::inputs::{Input, InputKind};

/// How many instances of a resource are examined to find which inputs it indexes.
const SAMPLED: usize = 3;

/// Positions in the list of inputs.
type InputGroup = BTreeSet<usize>;

/// Finds which inputs and resources each instance indexes.
struct IndexUsage<'a> {
    world: &'a World<'a>,
    inputs: &'a [Input],
    positions: BTreeMap<&'a Text, usize>,
    trace: &'a Trace,
}

/// The disjoint groups of `inputs` that are edited together.
pub fn groups(world: &World, inputs: &[Input], trace: &Trace) -> Vec<InputGroup> {
    let positions = inputs.iter().enumerate().map(|(at, input)| (&input.name, at)).collect();
    let usage = IndexUsage { world, inputs, positions, trace };
    let sample = world.state.resources().flat_map(|(_, instances)| instances.iter().take(SAMPLED));
    let mut groups: Vec<InputGroup> = Vec::new();
    let mut of_data: BTreeMap<_, InputGroup> = BTreeMap::new();
    for (at, input) in inputs.iter().enumerate().filter(|(_, it)| it.kind == InputKind::Result) {
        let is_read = !world.inputs.literals.contains_key(&input.name);
        of_data
            .entry((&input.nodes, input.value.children().len()))
            .or_default()
            .extend(is_read.then_some(at));
    }
    let in_step = sample.flat_map(|it| usage.in_step(&it.address));
    for mut group in in_step.chain(of_data.into_values().filter(|it| it.len() > 1)) {
        let joined: Vec<_> = groups.extract_if(.., |other| !other.is_disjoint(&group)).collect();
        group.extend(joined.into_iter().flatten());
        groups.push(group);
    }
    groups.sort();
    groups
}

impl IndexUsage<'_> {
    /// The numbers that decide how many instances a resource has.
    fn counts_of(&self, node: NodeId) -> InputGroup {
        let config = self.world.config();
        let is_counted =
            |it: &NodeId| matches!(config[*it].repetition(), Some(Repetition::Count(_)));
        let owners = config.calls_around(node).chain([node]).filter(is_counted);
        let named = owners.flat_map(|it| self.trace.repetition_sources(it)).filter_map(|source| {
            if let Provenance::Input(name) = source {
                self.positions.get(name).copied()
            } else {
                None
            }
        });
        named.filter(|&at| self.inputs[at].count().is_some()).collect()
    }

    /// The sources of those arguments of an instance that depend on a position.
    fn positional_sources(&self, address: &Address) -> impl Iterator<Item = &Provenance> {
        let arguments =
            self.trace.instances().get(address).into_iter().flat_map(|it| it.children());
        let sources = arguments.map(|it| self.trace.sources_of(it));
        sources.filter(|it| it.contains(&&Provenance::Position)).flatten()
    }

    /// Whether all `siblings`, the instances of a resource in one module instance, read the same elements
    /// of `list`. That shows that the module call indexes the list, and the resource does not.
    fn is_indexed_outside(&self, list: &Input, siblings: &[Arc<Instance>]) -> bool {
        let read = |instance: &Instance| {
            BTreeSet::from_iter(self.positional_sources(&instance.address).filter_map(
                |it| match it {
                    Provenance::Element { input, identity, .. } if *input == list.name => {
                        Some(*identity)
                    }
                    _ => None,
                },
            ))
        };
        let [first, second, ..] = siblings else { return false };
        list.value.children().len() > 1
            && !first.address.module_keys.is_empty()
            && [second].into_iter().chain(siblings.last()).all(|it| read(it) == read(first))
    }

    /// The lists that an instance indexes, and the counts of the resources that it indexes.
    fn indexed_by(&self, address: &Address) -> InputGroup {
        let (mut indexed, mut read) = (InputGroup::new(), BTreeSet::new());
        for source in self.positional_sources(address) {
            match source {
                Provenance::Element { input, identity, .. }
                    if self.trace.indexing(input).is_some() =>
                {
                    read.insert(*identity);
                    indexed.extend(self.positions.get(input));
                }
                Provenance::Attribute { instance, .. } => {
                    let node = self.world.config().node_of(&instance.resource);
                    indexed.extend(node.into_iter().flat_map(|it| self.counts_of(it)));
                }
                _ => {}
            }
        }
        // If an instance uses every element of a list, the list is not parallel to the count. It is a
        // separate setting, so it is edited alone.
        indexed.retain(|&at| {
            let Input { name, value, .. } = &self.inputs[at];
            let mut list_elements = elements(value, Digest::default().and(name));
            value.children().is_empty()
                || (value.children().len() == 1 && matches!(address.key, Key::Index(_)))
                || list_elements.any(|it| !read.contains(&it.identity))
        });
        indexed
    }

    /// The groups of inputs that must keep the same size for this instance's resource.
    fn in_step(&self, address: &Address) -> Vec<InputGroup> {
        let node = self.world.config().node_of(&address.resource);
        let mut together = self.indexed_by(address);
        together.extend(node.into_iter().flat_map(|it| self.counts_of(it)));
        let all = self.world.state.instances_of(&address.resource);
        let all = &all[all.partition_point(|it| it.address.module_keys < address.module_keys)..];
        let siblings =
            &all[..all.partition_point(|it| it.address.module_keys == address.module_keys)];
        let wraps = |at: usize, length: usize| {
            siblings
                .get(length)
                .is_some_and(|beyond| self.indexed_by(&beyond.address).contains(&at))
        };
        let is_pool = |at: usize| {
            let input = &self.inputs[at];
            !input.decides_instances && self.trace.indexing(&input.name) == Some(Indexing::Wrapping)
        };
        let mut by_size: BTreeMap<(bool, usize), InputGroup> = BTreeMap::new();
        for at in together.into_iter().filter(|&at| self.inputs[at].kind != InputKind::Result) {
            let is_outer = self.is_indexed_outside(&self.inputs[at], siblings);
            let size = match self.inputs[at].value.as_seq() {
                Some(set) if set.is_set() => None,
                Some(list) if is_outer => Some(list.items().len()),
                // If a list is indexed with wrap-around and is longer than the count, it is edited alone.
                Some(list) if list.items().len() > siblings.len() && is_pool(at) => None,
                Some(list)
                    if matches!(address.key, Key::Index(_)) && !wraps(at, list.items().len()) =>
                {
                    Some(siblings.len())
                }
                Some(list) => Some(list.items().len()),
                None => self.inputs[at].count(),
            };
            if let Some(size) = size {
                by_size.entry((is_outer, size)).or_default().insert(at);
            }
        }
        by_size.into_values().filter(|group| group.len() > 1).collect()
    }
}
