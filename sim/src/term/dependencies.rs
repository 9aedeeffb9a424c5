//! What a costly expression reads, so that its value can be reused while that stays the same.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Callee, Slot, Term, TermKind};
use crate::value::Text;

/// An expression with no loop and no file in it is cheaper to evaluate than to look up, unless it
/// has this many terms.
const FEWEST_TERMS: usize = 24;

/// One thing that an expression reads from outside itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dependency {
    /// With the steps by which a part of it is picked, as in `local.rules[environment].limit`.
    Declared(Slot, Vec<Selector>),
    Bound(usize, Vec<Selector>),
    EachValue(Vec<Selector>),
    Output {
        call: Slot,
        output: Slot,
    },
    InstanceKey,
    Own,
    /// A literal that a step may replace, by its name.
    Literal(Text),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Selector {
    Name(Text),
    Bound(usize),
    InstanceKey,
}

#[derive(Clone, Debug)]
pub(crate) struct Dependencies {
    /// Tells this expression from every other in the process.
    pub site: u64,
    pub all: Vec<Dependency>,
}

/// Worked out when the expression is first evaluated. It holds `None` if reuse is unsound or does not pay.
#[derive(Clone, Debug, Default)]
pub(crate) struct LazyDependencies(OnceLock<Option<Box<Dependencies>>>);

impl LazyDependencies {
    /// `depth` is how many variables are bound around `term`.
    #[inline]
    pub fn get(&self, term: &Term, depth: usize) -> Option<&Dependencies> {
        self.0.get_or_init(|| Dependencies::of(term, depth)).as_deref()
    }
}

/// A number that no other call gives.
pub(crate) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Dependencies {
    fn of(term: &Term, depth: usize) -> Option<Box<Dependencies>> {
        let mut size = 0;
        let mut is_costly = |term: &Term| {
            size += 1;
            size >= FEWEST_TERMS
                || match &term.kind {
                    TermKind::For(_) => true,
                    TermKind::Call { callee, .. } => callee.reads_file(),
                    _ => false,
                }
        };
        term.any(&mut is_costly).then_some(())?;
        let mut all = Vec::new();
        collect(term, depth, &mut all)?;
        all.sort();
        all.dedup();
        Some(Box::new(Dependencies { site: unique_number(), all }))
    }
}

/// `None` if `term` may give another value though all that it reads is the same.
fn collect(term: &Term, depth: usize, all: &mut Vec<Dependency>) -> Option<()> {
    if let Some(path) = path(term, depth) {
        let selectors = match &path {
            Dependency::Declared(_, it) | Dependency::Bound(_, it) | Dependency::EachValue(it) => {
                it
            }
            _ => &Vec::new(),
        };
        // A key may have marks, which go on to what it picks.
        all.extend(selectors.iter().filter_map(|it| match it {
            Selector::Bound(at) => Some(Dependency::Bound(*at, Vec::new())),
            Selector::InstanceKey => Some(Dependency::InstanceKey),
            Selector::Name(_) => None,
        }));
        all.push(path);
        return Some(());
    }
    match &term.kind {
        TermKind::Call { callee: Callee::BuiltIn(it), .. } if it.is_volatile() => return None,
        TermKind::Call { callee: Callee::Other(_), .. } => return None,
        &TermKind::Output { call, output, .. } => all.push(Dependency::Output { call, output }),
        TermKind::InstanceKey => all.push(Dependency::InstanceKey),
        TermKind::Own => all.push(Dependency::Own),
        TermKind::Editable(name, _) | TermKind::Read(Some(name), _) => {
            all.push(Dependency::Literal(name.clone()))
        }
        TermKind::Arranged(it, _) => all.push(Dependency::Literal(it.name.clone())),
        _ => {}
    }
    term.children().try_for_each(|it| collect(it, depth, all))
}

/// What `term` names, if it only picks a part of something from outside by keys from outside.
fn path(term: &Term, depth: usize) -> Option<Dependency> {
    let (base, selector) = match &term.kind {
        TermKind::Declared(slot) => return Some(Dependency::Declared(*slot, Vec::new())),
        TermKind::EachValue => return Some(Dependency::EachValue(Vec::new())),
        TermKind::Bound(at) => return (*at < depth).then(|| Dependency::Bound(*at, Vec::new())),
        TermKind::Shared(_, inner) | TermKind::Collapses(_, inner) => return path(inner, depth),
        TermKind::Attribute(base, name) => (&**base, Selector::Name(name.clone())),
        TermKind::Index(pair) => match &pair[1].kind {
            TermKind::Constant(key) => (&pair[0], Selector::Name(key.as_text()?.clone())),
            TermKind::Bound(at) if *at < depth => (&pair[0], Selector::Bound(*at)),
            TermKind::InstanceKey => (&pair[0], Selector::InstanceKey),
            _ => return None,
        },
        _ => return None,
    };
    let mut path = path(base, depth)?;
    if let Dependency::Declared(_, all) | Dependency::Bound(_, all) | Dependency::EachValue(all) =
        &mut path
    {
        all.push(selector);
    }
    Some(path)
}
