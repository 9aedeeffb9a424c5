//! Picks which elements of a long collection to edit.
//!
//! Removing one of n elements can move all the others, so trying each takes quadratic time. In a long
//! collection, elements are grouped by their footprint, which is their shape and the resources that
//! use them. Three are tried from each group.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tfchurn_oracles::inputs::elements;
use tfchurn_oracles::trace::{Provenance, Trace};
use tfchurn_sim::address::Address;
use tfchurn_sim::state::Instance;
use tfchurn_sim::value::{Digest, Value};

use crate::inputs::Input;

/// Up to this many elements or instances, every one is tried.
pub const MAX_TRIED_INDIVIDUALLY: usize = 64;

#[derive(PartialEq, Eq, Hash)]
enum UsedItem<'a> {
    Element(Digest),
    Instance(&'a Address),
}

/// The resources that use one element or instance.
#[derive(Default)]
struct Users {
    /// A digest of all of them.
    all: Digest,
    /// A digest of the last one, so that a resource with many instances is added once.
    last: Digest,
}

/// Computes footprints from a trace, on first use.
pub struct Footprints<'a> {
    trace: &'a Trace,
    users: OnceCell<FxHashMap<UsedItem<'a>, Users>>,
}

impl<'a> Footprints<'a> {
    pub fn new(trace: &'a Trace) -> Footprints<'a> {
        Footprints { trace, users: OnceCell::new() }
    }

    /// Returns the positions to try in `collection`. `context` is the hash of where the collection is
    /// in its input, from which a trace computes the identity of each element.
    pub fn elements(&self, collection: &Value, context: Digest) -> Vec<usize> {
        let all = elements(collection, context);
        let footprints =
            all.map(|it| self.of(&UsedItem::Element(it.identity)).and(shape(it.value)));
        representatives(collection.children().len(), footprints)
    }

    pub fn instances(&self, instances: &'a [Arc<Instance>]) -> Vec<usize> {
        representatives(
            instances.len(),
            instances.iter().map(|it| self.of(&UsedItem::Instance(&it.address))),
        )
    }

    /// The positions of the data files to skip, because similar ones are tried. Files that the same
    /// declarations read are treated as the elements of one collection.
    pub fn similar_files(&self, inputs: &[Input]) -> BTreeSet<usize> {
        let mut by_readers: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (at, input) in inputs.iter().enumerate().filter(|(_, it)| it.name.starts_with('.')) {
            by_readers.entry(&input.nodes).or_default().push(at);
        }
        let footprint = |at: &usize| {
            let Input { name, value, .. } = &inputs[*at];
            let members = elements(value, Digest::default().and(name));
            let users =
                BTreeSet::from_iter(members.map(|it| self.of(&UsedItem::Element(it.identity))));
            shape(value).and(users)
        };
        let mut skipped = BTreeSet::from_iter(by_readers.values().flatten().copied());
        for files in by_readers.values() {
            for at in representatives(files.len(), files.iter().map(footprint)) {
                skipped.remove(&files[at]);
            }
        }
        skipped
    }

    fn of(&self, member: &UsedItem<'a>) -> Digest {
        self.users
            .get_or_init(|| users(self.trace))
            .get(member)
            .map(|it| it.all)
            .unwrap_or_default()
    }
}

fn users(trace: &Trace) -> FxHashMap<UsedItem<'_>, Users> {
    let mut users: FxHashMap<UsedItem, Users> = FxHashMap::default();
    for (user, arguments) in trace.instances() {
        let resource = Digest::default().and(&user.resource);
        for source in trace.sources_of(arguments) {
            let member = match source {
                Provenance::Element { identity, .. } => UsedItem::Element(*identity),
                Provenance::Attribute { instance, .. } => UsedItem::Instance(instance),
                _ => continue,
            };
            let Users { all, last } = users.entry(member).or_default();
            if *last != resource {
                (*all, *last) = (all.and(resource), resource);
            }
        }
    }
    users
}

/// A digest of the names of the members that are collections with something in them.
fn shape(value: &Value) -> Digest {
    let members = value.as_map().into_iter().flat_map(|map| map.entries());
    let filled = members.filter(|(_, it)| !it.children().is_empty());
    filled.fold(Digest::default(), |digest, (name, _)| digest.and(name))
}

/// Every position of a short collection, or else the first, middle and last with each footprint.
fn representatives(length: usize, footprints: impl Iterator<Item = Digest>) -> Vec<usize> {
    if length <= MAX_TRIED_INDIVIDUALLY {
        return (0..length).collect();
    }
    let mut by_footprint: BTreeMap<Digest, Vec<usize>> = BTreeMap::new();
    footprints.enumerate().for_each(|(at, it)| by_footprint.entry(it).or_default().push(at));
    let ends =
        by_footprint.values().flat_map(|it| [0, it.len() / 2, it.len() - 1].map(|at| it[at]));
    let mut positions: Vec<usize> = ends.collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}
