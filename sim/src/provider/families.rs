//! Applies the facts that a family of types shares to one type, and expands each `*` in them.

use std::sync::Arc;

use super::cloud::Family;
use super::{Schema, TypeFacts, paths};
use crate::value::Text;

/// The wildcard in facts.
pub(crate) const ALL: &str = "*";
/// Fields that `*` does not include, since the provider fills them in or they only steer Terraform.
const INCIDENTAL: [&str; 4] = ["etag", "id", "tags_all", "timeouts"];

impl Family {
    /// The facts for `kind`, if it is of this family.
    pub(super) fn facts_of(&self, kind: &str) -> Option<Arc<TypeFacts>> {
        let stem = self.types.iter().find_map(|pattern| paths::stem(pattern, kind))?;
        let mut facts = TypeFacts::clone(&self.facts);
        let owned = facts.owns.iter_mut().map(|it| &mut it.kind);
        let parents = facts.dies_with.iter_mut().map(|it| &mut it.kind);
        // The *stem* is the text that the `*` of the family's pattern matched: `folder` for
        // `google_folder_iam_member` and `google_*_iam_member`. It fills in the `*` in related
        // types. A pattern with no `*` has an empty stem, and then the `*` in related types stays a
        // wildcard.
        owned
            .chain(parents)
            .filter(|it| **it != ALL && !stem.is_empty())
            .for_each(|it| *it = it.replace(ALL, stem).into());
        Some(Arc::new(facts))
    }
}

/// `facts`, with each `*` that means "all other arguments" replaced by their names in `schema`.
pub(super) fn expand_wildcards(facts: Arc<TypeFacts>, schema: &Schema) -> Arc<TypeFacts> {
    let is_all = |names: &[Text]| names == [ALL];
    let has_star = facts.slot.iter().any(|it| is_all(&it.key) || is_all(&it.holds))
        || facts.owns.iter().any(|it| it.matching.contains_key(ALL));
    if !has_star {
        return facts;
    }
    let others = |named: &[Text]| -> Vec<Text> {
        schema
            .keys
            .iter()
            .filter(|it| !named.contains(it) && !INCIDENTAL.contains(&it.as_str()))
            .cloned()
            .collect()
    };
    let mut expanded = TypeFacts::clone(&facts);
    if let Some(slot) = &mut expanded.slot {
        if is_all(&slot.key) {
            slot.key = others(&slot.holds);
        } else if is_all(&slot.holds) {
            slot.holds = others(&slot.key);
        }
    }
    let held = expanded.slot.as_ref().map(|it| it.holds.clone()).unwrap_or_default();
    for rule in expanded.owns.iter_mut().filter(|it| it.matching.contains_key(ALL)) {
        rule.matching = others(&held).into_iter().map(|it| (it.clone(), it)).collect();
    }
    Arc::new(expanded)
}
