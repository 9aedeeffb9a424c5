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

/// Wraps the invariant parts of `term` in [`TermKind::Shared`]. `is_repeated` says whether the
/// declaration has `count` or `for_each`. `shared_count` is the number of shared terms in the
/// declaration so far, and is increased for each new one.
pub(super) fn hoist(term: &mut Term, is_repeated: bool, shared_count: &mut usize) {
    if hoist_within(term, 0, shared_count).is_invariant(0) && is_repeated {
        share(term, shared_count);
    }
}

fn hoist_within(term: &mut Term, depth: usize, shared_count: &mut usize) -> Uses {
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
    let mut invariant_children = Vec::new();
    for (at, child) in children.iter_mut().enumerate() {
        let depth = if at == 0 { depth } else { inner_depth };
        let child_uses = hoist_within(child, depth, shared_count);
        uses = Uses {
            instance: uses.instance || child_uses.instance,
            depth: uses.depth.min(child_uses.depth),
        };
        invariant_children.extend(child_uses.is_invariant(depth).then_some(at));
    }
    if !uses.is_invariant(depth) {
        invariant_children.into_iter().for_each(|at| share(children[at], shared_count));
    }
    uses
}

fn share(term: &mut Term, shared_count: &mut usize) {
    if !is_trivial(term) {
        let placeholder = Term { kind: TermKind::Constant(Value::NULL), span: term.span };
        let inner = std::mem::replace(term, placeholder);
        term.kind = TermKind::Shared(*shared_count, Box::new(inner));
        *shared_count += 1;
    }
}

fn is_trivial(term: &Term) -> bool {
    match &term.kind {
        TermKind::Constant(_) | TermKind::Declared(_) => true,
        TermKind::Collapses(_, inner) => is_trivial(inner),
        _ => false,
    }
}
