//! Marks the parts of a term that are the same for every instance and iteration. Evaluating those
//! once is what keeps `element(node[*].id, count.index)` linear in the number of nodes.

use super::{Callee, Term, TermKind};
use crate::value::Value;

/// What a term's value depends on.
#[derive(Clone, Copy)]
struct Uses {
    instance: bool,
    /// The outermost bound variable.
    depth: usize,
}

impl Uses {
    fn is_invariant(self, depth: usize) -> bool {
        !self.instance && self.depth >= depth
    }
}

/// `caches` counts the shared terms of the declaration so far.
pub(super) fn hoist(term: &mut Term, is_repeated: bool, caches: &mut usize) {
    if hoist_within(term, 0, caches).is_invariant(0) && is_repeated {
        share(term, caches);
    }
}

fn hoist_within(term: &mut Term, depth: usize, caches: &mut usize) -> Uses {
    let mut uses = Uses { instance: false, depth: usize::MAX };
    match &term.kind {
        TermKind::InstanceKey | TermKind::EachValue | TermKind::Own => uses.instance = true,
        TermKind::Call { callee: Callee::BuiltIn(function), .. } => {
            uses.instance = function.is_volatile()
        }
        TermKind::Bound(own) => uses.depth = *own,
        _ => {}
    }
    let inner_depth = depth + term.binds();
    let mut children = term.children_mut();
    let mut invariant = Vec::new();
    for (at, child) in children.iter_mut().enumerate() {
        let depth = if at == 0 { depth } else { inner_depth };
        let own = hoist_within(child, depth, caches);
        uses = Uses { instance: uses.instance || own.instance, depth: uses.depth.min(own.depth) };
        invariant.extend(own.is_invariant(depth).then_some(at));
    }
    if !uses.is_invariant(depth) {
        invariant.into_iter().for_each(|at| share(children[at], caches));
    }
    uses
}

fn share(term: &mut Term, caches: &mut usize) {
    if !is_trivial(term) {
        let stand_in = Term { kind: TermKind::Constant(Value::NULL), span: term.span };
        let inner = std::mem::replace(term, stand_in);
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
