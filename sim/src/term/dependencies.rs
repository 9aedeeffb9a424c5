//! Lists the inputs of a costly expression, so that its value can be reused while they stay the same.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Callee, Slot, Term, TermKind};
use crate::value::Text;

/// An expression is worth caching if it has a loop, reads a file, or has at least this many terms.
/// Any other is faster to evaluate than to look up.
const MIN_TERMS: usize = 24;

/// One thing that an expression reads from outside itself.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TermInput {
    /// A declaration, with the path to the part that is read, as in `local.rules[environment].limit`.
    Declared(Slot, Vec<Selector>),
    Bound(usize, Vec<Selector>),
    EachValue(Vec<Selector>),
    Output {
        call: Slot,
        output: Slot,
    },
    InstanceKey,
    SelfObject,
    /// A literal that a step may replace, by its name.
    Literal(Text),
}

/// One step of a path into a value: a constant key, or the variable that holds the key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Selector {
    Name(Text),
    Bound(usize),
    InstanceKey,
}

/// All the inputs of one expression.
#[derive(Clone, Debug)]
pub(crate) struct TermInputs {
    /// Identifies the expression. It is unique within the process.
    pub site: u64,
    pub all: Vec<TermInput>,
}

/// An expression's inputs, which are computed when it is first evaluated. It holds `None` if reuse
/// is unsound or not worth the cost.
#[derive(Clone, Debug, Default)]
pub(crate) struct LazyDependencies(OnceLock<Option<Box<TermInputs>>>);

impl LazyDependencies {
    /// `depth` is how many variables are bound around `term`.
    #[inline]
    pub fn get(&self, term: &Term, depth: usize) -> Option<&TermInputs> {
        self.0.get_or_init(|| TermInputs::of(term, depth)).as_deref()
    }
}

/// Returns a different number on each call.
pub(crate) fn unique_number() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl TermInputs {
    fn of(term: &Term, depth: usize) -> Option<Box<TermInputs>> {
        let mut size = 0;
        let mut is_costly = |term: &Term| {
            size += 1;
            size >= MIN_TERMS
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
        Some(Box::new(TermInputs { site: unique_number(), all }))
    }
}

/// Adds the inputs of `term` to `all`. Returns `None` if the term must not be cached, because its
/// value can change while its inputs stay the same, as that of `uuid()` does.
fn collect(term: &Term, depth: usize, all: &mut Vec<TermInput>) -> Option<()> {
    if let Some(path) = path(term, depth) {
        let selectors = match &path {
            TermInput::Declared(_, it) | TermInput::Bound(_, it) | TermInput::EachValue(it) => it,
            _ => &Vec::new(),
        };
        // The marks of a key pass to the element that it selects, so the key is an input too.
        all.extend(selectors.iter().filter_map(|it| match it {
            Selector::Bound(at) => Some(TermInput::Bound(*at, Vec::new())),
            Selector::InstanceKey => Some(TermInput::InstanceKey),
            Selector::Name(_) => None,
        }));
        all.push(path);
        return Some(());
    }
    match &term.kind {
        TermKind::Call { callee: Callee::BuiltIn(it), .. } if it.is_volatile() => return None,
        TermKind::Call { callee: Callee::Other(_), .. } => return None,
        &TermKind::Output { call, output, .. } => all.push(TermInput::Output { call, output }),
        TermKind::InstanceKey => all.push(TermInput::InstanceKey),
        TermKind::SelfObject => all.push(TermInput::SelfObject),
        TermKind::Editable(name, _) | TermKind::Read(Some(name), _) => {
            all.push(TermInput::Literal(name.clone()))
        }
        TermKind::Arranged(it, _) => all.push(TermInput::Literal(it.name.clone())),
        _ => {}
    }
    term.children().try_for_each(|it| collect(it, depth, all))
}

/// The input that `term` reads, if `term` is a plain reference such as `local.rules[each.key].limit`.
/// The value and the keys must all come from outside the cached expression, so any loop variable
/// among them must be one of the first `depth`.
fn path(term: &Term, depth: usize) -> Option<TermInput> {
    let (base, selector) = match &term.kind {
        TermKind::Declared(slot) => return Some(TermInput::Declared(*slot, Vec::new())),
        TermKind::EachValue => return Some(TermInput::EachValue(Vec::new())),
        TermKind::Bound(at) => return (*at < depth).then(|| TermInput::Bound(*at, Vec::new())),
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
    if let TermInput::Declared(_, all) | TermInput::Bound(_, all) | TermInput::EachValue(all) =
        &mut path
    {
        all.push(selector);
    }
    Some(path)
}
