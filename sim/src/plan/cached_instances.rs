//! Lets a walk skip the unchanged instances of a resource that it has to visit again.
//!
//! An instance is skipped if nothing that it reads differs from the snapshot. When one of a hundred
//! `for_each` keys is removed, the other ninety-nine instances are not evaluated again.

use std::sync::Arc;

use super::Walk;
use super::resources::InstanceSite;
use crate::config::{Callee, Resource, Slot, Term, TermKind};
use crate::eval::{FrameId, Observer};
use crate::state::Instance;
use crate::value::Value;

/// With fewer instances, checking the cache costs as much as evaluating them.
const MIN_INSTANCES: usize = 3;

/// The snapshot's instances of one resource. A resource is cached only if it had no change, gap,
/// assumption or ignored change.
pub(super) struct CachedInstances {
    /// The instances in key order.
    instances: Vec<CachedInstance>,
    /// The declarations that an instance may read in full. A change to one invalidates every
    /// instance.
    read_in_full: Vec<Slot>,
    lookups: Vec<ElementLookup>,
    /// Whether the arguments hold something that a step can edit.
    pub has_inputs: bool,
}

struct CachedInstance {
    instance: Arc<Instance>,
    each_value: Value,
}

/// An expression such as `aws_instance.node[each.key]`, by which each instance reads one element.
struct ElementLookup {
    collection: Slot,
    key: Term,
    /// The whole index expression.
    whole: Term,
}

impl CachedInstances {
    /// Finds what the instances of `resource` read. `each` has the `each.value` of each stored
    /// instance. Returns `None` if caching them is unsafe or not worth it.
    pub fn of(
        resource: &Resource,
        stored: &[Arc<Instance>],
        each: Vec<Value>,
    ) -> Option<CachedInstances> {
        let is_worth_it = stored.len() >= MIN_INSTANCES && stored.len() == each.len();
        (is_worth_it && resource.is_managed() && resource.lifecycle.triggers.is_empty())
            .then_some(())?;
        let instances = stored.iter().cloned().zip(each);
        let instances = instances
            .map(|(instance, each_value)| CachedInstance { instance, each_value })
            .collect();
        let mut cached = CachedInstances {
            instances,
            read_in_full: Vec::new(),
            lookups: Vec::new(),
            has_inputs: false,
        };
        let conditions = resource.lifecycle.preconditions.iter().map(|it| &it.test);
        let mut pending: Vec<&Term> =
            resource.arguments.iter().map(|it| &it.term).chain(conditions).collect();
        while let Some(term) = pending.pop() {
            match &term.kind {
                TermKind::Index(pair)
                    if let Some(collection) = declared(&pair[0])
                        && depends_only_on_key(&pair[1]) =>
                {
                    cached.lookups.push(ElementLookup {
                        collection,
                        key: pair[1].clone(),
                        whole: term.clone(),
                    });
                    continue;
                }
                TermKind::Declared(slot) => cached.read_in_full.push(*slot),
                TermKind::Output { .. } => return None,
                // In some releases `try` and `can` return unknown if any element of a collection
                // that they refer to is unknown, so they count as reading all of it.
                TermKind::Call { callee: Callee::Try | Callee::Can, .. } => {
                    term.any(&mut |part| {
                        cached.read_in_full.extend(declared(part));
                        false
                    });
                }
                TermKind::Editable(..) | TermKind::Arranged(..) | TermKind::Read(..) => {
                    cached.has_inputs = true
                }
                _ => {}
            }
            pending.extend(term.children());
        }
        Some(cached)
    }
}

/// Returns the declaration that `term` refers to, if the term is a plain reference.
fn declared(term: &Term) -> Option<Slot> {
    match &term.kind {
        TermKind::Declared(slot) => Some(*slot),
        TermKind::Shared(_, inner) | TermKind::Collapses(_, inner) => declared(inner),
        _ => None,
    }
}

/// Whether `term` depends on nothing but `count.index` and `each`.
fn depends_only_on_key(term: &Term) -> bool {
    match &term.kind {
        TermKind::InstanceKey | TermKind::EachValue | TermKind::Constant(_) => true,
        TermKind::Attribute(inner, _) | TermKind::Collapses(_, inner) => depends_only_on_key(inner),
        _ => false,
    }
}

fn element<'v>(collection: &'v Value, key: &Value) -> Option<&'v Value> {
    match (collection, key) {
        (Value::Map(map), Value::String(name)) => map.get(name),
        (Value::Seq(seq), Value::Number(at)) => seq.items().get(at.to_usize()?),
        _ => None,
    }
}

impl<'a, O: Observer + ?Sized> Walk<'a, O> {
    /// Returns the current resource's cached instances, unless a declaration that they all read has
    /// changed in `frame`.
    pub(super) fn cached_in(&self, frame: FrameId) -> Option<&'a CachedInstances> {
        let frames = &self.evaluator.frames;
        self.cached.filter(|it| {
            it.read_in_full.iter().all(|&slot| frames.previous_value(frame, slot).is_none())
        })
    }

    /// Whether the instance at `site` and everything that it reads are the same as in the snapshot.
    pub(super) fn is_cache_hit(&mut self, cached: &CachedInstances, site: &InstanceSite) -> bool {
        let at = cached
            .instances
            .binary_search_by(|it| it.instance.address.keys().cmp(&site.address.keys()));
        let Some((CachedInstance { instance, each_value }, old)) =
            at.ok().map(|at| &cached.instances[at]).zip(site.old)
        else {
            return false;
        };
        Arc::ptr_eq(instance, old)
            && each_value.is_identical_to(&self.evaluator.each_value)
            && cached
                .lookups
                .iter()
                .all(|it| self.finds_same_element(it, site.frame).unwrap_or(false))
    }

    /// Whether `lookup` finds the same element as in the snapshot. `None` if it cannot be
    /// evaluated.
    fn finds_same_element(&mut self, lookup: &ElementLookup, frame: FrameId) -> Option<bool> {
        let Some(before) = self.evaluator.frames.previous_value(frame, lookup.collection) else {
            return Some(true);
        };
        let key = self.evaluator.value(&lookup.key).ok()?;
        let (old, now) =
            (element(before, &key)?, self.evaluator.frames.value(frame, lookup.collection));
        let is_same = element(now, &key)?.is_identical_to(old);
        // In some releases an unknown in another element makes this element unknown too.
        Some(
            is_same
                && (now.is_wholly_known()
                    || self.evaluator.value(&lookup.whole).ok()?.is_identical_to(old)),
        )
    }
}
