//! Which root in one version is which in the other. A root is its state, so two with one state are
//! the same whatever their folders are called.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::layout::{CodeFolder, Layout, Role};

/// How much two folders with no named state must have in common to be taken for one, in percent.
const LEAST_LIKENESS: usize = 60;

/// A root, by its place under the user's folder in each version that has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pair {
    pub base: Option<PathBuf>,
    pub head: Option<PathBuf>,
    /// In the head if it is there, and if the layout around it is known.
    pub role: Option<Role>,
}

impl Pair {
    pub fn place(&self) -> &Path {
        self.head.as_deref().or(self.base.as_deref()).unwrap_or(Path::new(""))
    }
}

pub(super) fn between(base: &Layout, head: &Layout) -> Vec<Pair> {
    let by_name = |layout: &'_ Layout| -> BTreeMap<PathBuf, CodeFolder> {
        layout.folders.values().map(|it| (it.name.clone(), it.clone())).collect()
    };
    let (old, new) = (by_name(base), by_name(head));
    let old_roots = base.to_check();
    // What was a root and is now only called keeps its state, and the same code then runs on it.
    let demoted = old_roots
        .iter()
        .filter(|it| it.role.is_deployed())
        .filter_map(|it| new.get(&it.name).filter(|it| it.role == Role::Part));
    let new_roots: Vec<&CodeFolder> = head.to_check().into_iter().chain(demoted).collect();
    let with_same_state = |own: &CodeFolder| {
        let identity = own.outline.state.identity()?;
        let mut all = old.get(&own.name).into_iter().chain(old_roots.iter().copied());
        all.find(|it| it.outline.state.identity() == Some(identity))
    };
    let mut found: Vec<(&CodeFolder, Option<&CodeFolder>)> =
        new_roots.iter().map(|it| (*it, with_same_state(it))).collect();
    let is_taken = |found: &[(&CodeFolder, Option<&CodeFolder>)], name: &Path| {
        found.iter().any(|it| it.1.is_some_and(|it| it.name == name))
    };
    for at in 0..found.len() {
        let own = old
            .get(&found[at].0.name)
            .filter(|it| found[at].1.is_none() && !is_taken(&found, &it.name));
        found[at].1 = found[at].1.or(own);
    }
    let mut gone = old_roots.clone();
    gone.retain(|it| {
        !is_taken(&found, &it.name) && (!new.contains_key(&it.name) || it.outline.state.is_named())
    });
    for (own, earlier) in found.iter_mut().filter(|it| it.1.is_none()) {
        let likeness = |at: usize| {
            let (own_traits, other) = (&own.outline.traits, &gone[at].outline.traits);
            let percent = 100 * own_traits.intersection(other).count()
                / own_traits.union(other).count().max(1);
            let has_name = gone[at].name.file_name() == own.name.file_name();
            let is_same_kind = (gone[at].role == Role::Unit) == (own.role == Role::Unit);
            (is_same_kind && (percent >= LEAST_LIKENESS || (has_name && own.role == Role::Unit)))
                .then_some((percent, has_name, at))
        };
        *earlier = (0..gone.len()).filter_map(likeness).max().map(|it| gone.remove(it.2));
    }
    let pair = |(own, earlier): (&CodeFolder, Option<&CodeFolder>)| Pair {
        base: earlier.map(|it| it.name.clone()),
        head: Some(own.name.clone()),
        role: Some(if own.role == Role::Part { Role::Root } else { own.role }),
    };
    let abandoned =
        gone.iter().map(|it| Pair { base: Some(it.name.clone()), head: None, role: Some(it.role) });
    found.into_iter().map(pair).chain(abandoned).collect()
}
