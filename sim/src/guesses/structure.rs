//! Hashes the structure of a term, so that code which a run did not evaluate can still be compared.

use std::mem::discriminant;

use crate::term::{Callee, Term, TermKind};
use crate::value::Digest;

/// Hashes `term` and its subterms. The declarations that it refers to are left out, so the caller
/// adds their values.
pub(super) fn structure(term: &Term) -> Digest {
    match &term.kind {
        TermKind::Shared(_, inner)
        | TermKind::Collapses(_, inner)
        | TermKind::Interpolation(inner)
        | TermKind::Arranged(_, inner)
        | TermKind::Read(_, inner) => structure(inner),
        _ => term.children().fold(operation(term), |all, child| all.and(structure(child))),
    }
}

/// Hashes the term's operation, without its operands.
pub(super) fn operation(term: &Term) -> Digest {
    let kind = Digest::default().and(discriminant(&term.kind));
    match &term.kind {
        TermKind::Constant(value) | TermKind::Editable(_, value) => Digest::default().and(value),
        TermKind::Output { name, .. } | TermKind::Attribute(_, name) => kind.and(name),
        TermKind::Bound(depth) => kind.and(depth),
        TermKind::Record(keys, _) => kind.and(keys),
        TermKind::For(each) => kind.and((each.key.is_some(), each.filter.is_some(), each.groups)),
        TermKind::Unary(operator, _) => kind.and(discriminant(operator)),
        TermKind::Binary(operator, _) => kind.and(discriminant(operator)),
        TermKind::Call { callee, spreads, .. } => kind.and(spreads).and(match callee {
            Callee::BuiltIn(function) => function.name(),
            Callee::Provider(name) | Callee::Other(name) => name,
            Callee::Try => "try",
            Callee::Can => "can",
            Callee::Convert(_) => "convert",
        }),
        _ => kind,
    }
}
