//! Marks the parts of a term that are the same for every instance and iteration. Evaluating those
//! parts once keeps `element(node[*].id, count.index)` linear in the number of instances.

use super::{Callee, Term, TermKind};
use crate::value::Value;

/// What a term's value depends on.
#[derive(Clone, Copy)]
struct Uses {
    /// Whether it can differ between instances.
    instance: bool,
    /// The depth of the outermost bound variable that it uses, or `usize::MAX` if it uses none.
    depth: usize,
}

impl Uses {
    /// Whether the value is the same for every instance, and for every iteration of the loops that
    /// bind the first `depth` variables.
    fn is_invariant(self, depth: usize) -> bool {
        !self.instance && self.depth >= depth
    }
}

/// Wraps the invariant parts of `term` in [`TermKind::Shared`]. `caches` counts the declaration's
/// shared terms so far.
pub(super) fn hoist(term: &mut Term, is_repeated: bool, caches: &mut usize) {
    if hoist_within(term, 0, caches).is_invariant(0) && is_repeated {
        share(term, caches);
    }
}

fn hoist_within(term: &mut Term, depth: usize, caches: &mut usize) -> Uses {
    let mut uses = Uses { instance: false, depth: usize::MAX };
    match &term.kind {
        TermKind::InstanceKey | TermKind::EachValue | TermKind::SelfObject => uses.instance = true,
        TermKind::Call { callee: Callee::BuiltIn(function), .. } => {
            uses.instance = function.is_volatile()
        }
        TermKind::Bound(bound) => uses.depth = *bound,
        _ => {}
    }
    let inner_depth = depth + term.binds();
    let mut children = term.children_mut();
    let mut invariant = Vec::new();
    for (at, child) in children.iter_mut().enumerate() {
        let depth = if at == 0 { depth } else { inner_depth };
        let child_uses = hoist_within(child, depth, caches);
        uses = Uses {
            instance: uses.instance || child_uses.instance,
            depth: uses.depth.min(child_uses.depth),
        };
        invariant.extend(child_uses.is_invariant(depth).then_some(at));
    }
    if !uses.is_invariant(depth) {
        invariant.into_iter().for_each(|at| share(children[at], caches));
    }
    uses
}

fn share(term: &mut Term, caches: &mut usize) {
    if !is_trivial(term) {
        let placeholder = Term { kind: TermKind::Constant(Value::NULL), span: term.span };
        let inner = std::mem::replace(term, placeholder);
        term.kind = TermKind::Shared(*caches, Box::new(inner));
        *caches += 1;
    }
}

fn is_trivial(term: &Term) -> bool {
    match &term.kind {
        TermKind::Constant(_) | TermKind::Declared(_) => true,
        TermKind::Collapses(_, inner) => is_trivial(inner),
        _ => false,
    }
}
