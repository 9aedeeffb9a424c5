//! Which elements of a long collection stand for the rest.
//!
//! Removing each of n elements can move all the others, so trying them all costs n squared. Past a
//! bound, elements that have one shape and reach the same resources are taken to be alike.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tfchurn_oracles::inputs::elements;
use tfchurn_oracles::trace::{Source, Trace};
use tfchurn_sim::address::Address;
use tfchurn_sim::state::Instance;
use tfchurn_sim::value::{Digest, Value};

use crate::inputs::Input;

/// Up to this many elements or instances, every one is tried.
pub const MOST_TRIED_SINGLY: usize = 64;

#[derive(PartialEq, Eq, Hash)]
enum Member<'a> {
    Element(Digest),
    Instance(&'a Address),
}

pub struct Footprints<'a> {
    trace: &'a Trace,
    /// A digest of the resources that draw on each, and the last of them.
    users: OnceCell<FxHashMap<Member<'a>, (Digest, Digest)>>,
}

impl<'a> Footprints<'a> {
    pub fn new(trace: &'a Trace) -> Footprints<'a> {
        Footprints { trace, users: OnceCell::new() }
    }

    /// The positions to try in `collection`, whose elements are known by `context`.
    pub fn elements(&self, collection: &Value, context: Digest) -> Vec<usize> {
        let all = elements(collection, context);
        let footprints = all.map(|it| self.of(&Member::Element(it.identity)).and(shape(it.value)));
        chosen(collection.children().len(), footprints)
    }

    pub fn instances(&self, instances: &'a [Arc<Instance>]) -> Vec<usize> {
        chosen(instances.len(), instances.iter().map(|it| self.of(&Member::Instance(&it.address))))
    }

    /// The positions of the data files that others stand for. Those that the same declarations read
    /// are the elements of one collection.
    pub fn similar_files(&self, inputs: &[Input]) -> BTreeSet<usize> {
        let mut by_readers: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (at, input) in inputs.iter().enumerate().filter(|(_, it)| it.name.starts_with('.')) {
            by_readers.entry(&input.nodes).or_default().push(at);
        }
        let footprint = |at: &usize| {
            let Input { name, value, .. } = &inputs[*at];
            let members = elements(value, Digest::default().and(name));
            let users =
                BTreeSet::from_iter(members.map(|it| self.of(&Member::Element(it.identity))));
            shape(value).and(users)
        };
        let mut passed_over = BTreeSet::from_iter(by_readers.values().flatten().copied());
        for files in by_readers.values() {
            for at in chosen(files.len(), files.iter().map(footprint)) {
                passed_over.remove(&files[at]);
            }
        }
        passed_over
    }

    fn of(&self, member: &Member<'a>) -> Digest {
        self.users.get_or_init(|| users(self.trace)).get(member).map(|it| it.0).unwrap_or_default()
    }
}

fn users(trace: &Trace) -> FxHashMap<Member<'_>, (Digest, Digest)> {
    let mut users: FxHashMap<Member, (Digest, Digest)> = FxHashMap::default();
    for (user, arguments) in trace.instances() {
        let resource = Digest::default().and(&user.resource);
        for source in trace.sources_of(arguments) {
            let member = match source {
                Source::Element { identity, .. } => Member::Element(*identity),
                Source::Attribute { instance, .. } => Member::Instance(instance),
                _ => continue,
            };
            let (all, last) = users.entry(member).or_default();
            if *last != resource {
                (*all, *last) = (all.and(resource), resource);
            }
        }
    }
    users
}

/// Which members of a record hold something.
fn shape(value: &Value) -> Digest {
    let members = value.as_map().into_iter().flat_map(|map| map.entries());
    let filled = members.filter(|(_, it)| !it.children().is_empty());
    filled.fold(Digest::default(), |digest, (name, _)| digest.and(name))
}

/// All of a short collection, or else the first, middle and last with each footprint.
fn chosen(length: usize, footprints: impl Iterator<Item = Digest>) -> Vec<usize> {
    if length <= MOST_TRIED_SINGLY {
        return (0..length).collect();
    }
    let mut alike: BTreeMap<Digest, Vec<usize>> = BTreeMap::new();
    footprints.enumerate().for_each(|(at, it)| alike.entry(it).or_default().push(at));
    let ends = alike.values().flat_map(|it| [0, it.len() / 2, it.len() - 1].map(|at| it[at]));
    let mut positions: Vec<usize> = ends.collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}
