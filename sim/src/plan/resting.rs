//! Of a resource that a walk has to visit again, the instances that it may still pass over: those
//! that read nothing new. Removing one of a hundred keys leaves ninety-nine such.

use std::sync::Arc;

use super::Walk;
use super::resources::Site;
use crate::config::{Callee, Resource, Slot, Term, TermKind};
use crate::eval::{FrameId, Observer};
use crate::state::Instance;
use crate::value::Value;

/// With fewer, asking costs as much as evaluating.
const FEWEST_INSTANCES: usize = 3;

/// The instances of one resource, when none has anything to change or to note.
pub(super) struct Resting {
    /// In order, each with its `each.value`.
    instances: Vec<(Arc<Instance>, Value)>,
    /// The declarations that any instance may read all of.
    wholes: Vec<Slot>,
    lookups: Vec<Lookup>,
    /// Whether the arguments hold something that a step can edit.
    pub has_inputs: bool,
}

/// Such as `aws_instance.node[each.key]`, by which an instance reads one element.
struct Lookup {
    collection: Slot,
    key: Term,
    whole: Term,
}

impl Resting {
    pub fn of(resource: &Resource, stored: &[Arc<Instance>], each: Vec<Value>) -> Option<Resting> {
        let is_worth_it = stored.len() >= FEWEST_INSTANCES && stored.len() == each.len();
        (is_worth_it && resource.is_managed() && resource.lifecycle.triggers.is_empty())
            .then_some(())?;
        let instances = stored.iter().cloned().zip(each).collect();
        let mut resting =
            Resting { instances, wholes: Vec::new(), lookups: Vec::new(), has_inputs: false };
        let conditions = resource.lifecycle.preconditions.iter().map(|it| &it.test);
        let mut pending: Vec<&Term> =
            resource.arguments.iter().map(|it| &it.term).chain(conditions).collect();
        while let Some(term) = pending.pop() {
            match &term.kind {
                TermKind::Index(pair)
                    if let Some(collection) = declared(&pair[0])
                        && is_own(&pair[1]) =>
                {
                    resting.lookups.push(Lookup {
                        collection,
                        key: pair[1].clone(),
                        whole: term.clone(),
                    });
                    continue;
                }
                TermKind::Declared(slot) => resting.wholes.push(*slot),
                TermKind::Output { .. } => return None,
                // Some releases give up on these if any element of a collection is unknown.
                TermKind::Call { callee: Callee::Try | Callee::Can, .. } => {
                    term.any(&mut |part| {
                        resting.wholes.extend(declared(part));
                        false
                    });
                }
                TermKind::Editable(..) | TermKind::Arranged(..) | TermKind::Read(..) => {
                    resting.has_inputs = true
                }
                _ => {}
            }
            pending.extend(term.children());
        }
        Some(resting)
    }
}

fn declared(term: &Term) -> Option<Slot> {
    match &term.kind {
        TermKind::Declared(slot) => Some(*slot),
        TermKind::Shared(_, inner) | TermKind::Collapses(_, inner) => declared(inner),
        _ => None,
    }
}

/// Whether it depends on nothing but `count.index` and `each`.
fn is_own(term: &Term) -> bool {
    match &term.kind {
        TermKind::InstanceKey | TermKind::EachValue | TermKind::Constant(_) => true,
        TermKind::Attribute(inner, _) | TermKind::Collapses(_, inner) => is_own(inner),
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
    /// What is known of the resource in hand, unless all its instances in `frame` may read news.
    pub(super) fn resting_in(&self, frame: FrameId) -> Option<&'a Resting> {
        let frames = &self.evaluator.frames;
        self.resting
            .filter(|it| it.wholes.iter().all(|&slot| frames.replaced(frame, slot).is_none()))
    }

    pub(super) fn rests(&mut self, resting: &Resting, site: &Site) -> bool {
        let at =
            resting.instances.binary_search_by(|it| it.0.address.keys().cmp(&site.address.keys()));
        let Some(((instance, each_value), old)) =
            at.ok().map(|at| &resting.instances[at]).zip(site.old)
        else {
            return false;
        };
        Arc::ptr_eq(instance, old)
            && each_value.is_identical_to(&self.evaluator.each_value)
            && resting.lookups.iter().all(|it| self.finds_the_same(it, site.frame).unwrap_or(false))
    }

    fn finds_the_same(&mut self, lookup: &Lookup, frame: FrameId) -> Option<bool> {
        let Some(before) = self.evaluator.frames.replaced(frame, lookup.collection) else {
            return Some(true);
        };
        let key = self.evaluator.value(&lookup.key).ok()?;
        let (old, now) =
            (element(before, &key)?, self.evaluator.frames.value(frame, lookup.collection));
        let is_same = element(now, &key)?.is_identical_to(old);
        // Some releases lose an element to an unknown in another.
        Some(
            is_same
                && (now.is_wholly_known()
                    || self.evaluator.value(&lookup.whole).ok()?.is_identical_to(old)),
        )
    }
}
