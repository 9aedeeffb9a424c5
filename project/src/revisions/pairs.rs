//! Matches the roots of the base with those of the head: first by the location of their state, then by
//! the name of their folder, and last by the similarity of their code.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::layout::{CodeFolder, Layout, Role};

/// Two folders that match by neither state nor name count as one root if they share this percentage
/// of their `Outline::features`, which are hashes of block headers or of a unit's inputs.
const MIN_SIMILARITY: usize = 60;

/// One root in both versions. Each path is relative to the user's folder, and is `None` in a version
/// that lacks the root.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RootPair {
    pub base: Option<PathBuf>,
    pub head: Option<PathBuf>,
    /// The role in the head, or else in the base. `None` if the surrounding layout is not known.
    pub role: Option<Role>,
}

impl RootPair {
    /// The root's path in the head, or else in the base.
    pub fn place(&self) -> &Path {
        self.head.as_deref().or(self.base.as_deref()).unwrap_or(Path::new(""))
    }
}

pub(super) fn between(base: &Layout, head: &Layout) -> Vec<RootPair> {
    let by_name = |layout: &'_ Layout| -> BTreeMap<PathBuf, CodeFolder> {
        layout.folders.values().map(|it| (it.name.clone(), it.clone())).collect()
    };
    let (old, new) = (by_name(base), by_name(head));
    let old_roots = base.to_check();
    // A folder that is a root in the base and a called module in the head still has a state that
    // was deployed, so it is still compared as a root.
    let former_roots = old_roots
        .iter()
        .filter(|it| it.role.is_deployed())
        .filter_map(|it| new.get(&it.name).filter(|it| it.role == Role::Part));
    let new_roots: Vec<&CodeFolder> = head.to_check().into_iter().chain(former_roots).collect();
    let with_same_state = |root: &CodeFolder| {
        let identity = root.outline.state.identity()?;
        let mut all = old.get(&root.name).into_iter().chain(old_roots.iter().copied());
        all.find(|it| it.outline.state.identity() == Some(identity))
    };
    let mut matches: Vec<(&CodeFolder, Option<&CodeFolder>)> =
        new_roots.iter().map(|it| (*it, with_same_state(it))).collect();
    let is_taken = |matches: &[(&CodeFolder, Option<&CodeFolder>)], name: &Path| {
        matches.iter().any(|it| it.1.is_some_and(|it| it.name == name))
    };
    for at in 0..matches.len() {
        let same_name = old
            .get(&matches[at].0.name)
            .filter(|it| matches[at].1.is_none() && !is_taken(&matches, &it.name));
        matches[at].1 = matches[at].1.or(same_name);
    }
    let mut unmatched = old_roots.clone();
    unmatched.retain(|it| {
        !is_taken(&matches, &it.name)
            && (!new.contains_key(&it.name) || it.outline.state.is_fully_specified())
    });
    for (root, earlier) in matches.iter_mut().filter(|it| it.1.is_none()) {
        let similarity = |at: usize| {
            let (features, old_features) =
                (&root.outline.features, &unmatched[at].outline.features);
            let percent = 100 * features.intersection(old_features).count()
                / features.union(old_features).count().max(1);
            let has_same_name = unmatched[at].name.file_name() == root.name.file_name();
            let is_same_kind = (unmatched[at].role == Role::Unit) == (root.role == Role::Unit);
            (is_same_kind
                && (percent >= MIN_SIMILARITY || (has_same_name && root.role == Role::Unit)))
                .then_some((percent, has_same_name, at))
        };
        *earlier =
            (0..unmatched.len()).filter_map(similarity).max().map(|it| unmatched.remove(it.2));
    }
    let pair = |(root, earlier): (&CodeFolder, Option<&CodeFolder>)| RootPair {
        base: earlier.map(|it| it.name.clone()),
        head: Some(root.name.clone()),
        role: Some(if root.role == Role::Part { Role::Root } else { root.role }),
    };
    let removed = unmatched.iter().map(|it| RootPair {
        base: Some(it.name.clone()),
        head: None,
        role: Some(it.role),
    });
    matches.into_iter().map(pair).chain(removed).collect()
}
