//! Facts that hold for many types at once, and what their `*` stands for in one of them.

use std::sync::Arc;

use super::cloud::Family;
use super::{Schema, TypeFacts, paths};
use crate::value::Text;

pub(crate) const ALL: &str = "*";
/// What the provider fills in, or what only steers Terraform, tells no two objects apart.
const INCIDENTAL: [&str; 4] = ["etag", "id", "tags_all", "timeouts"];

impl Family {
    /// The facts for `kind`, if it is of this family.
    pub(super) fn facts_of(&self, kind: &str) -> Option<Arc<TypeFacts>> {
        let stem = self.types.iter().find_map(|pattern| paths::stem(pattern, kind))?;
        let mut facts = TypeFacts::clone(&self.facts);
        let owned = facts.owns.iter_mut().map(|it| &mut it.kind);
        let parents = facts.dies_with.iter_mut().map(|it| &mut it.kind);
        // In a list of plain names, a `*` in another type is left to match any.
        owned
            .chain(parents)
            .filter(|it| **it != ALL && !stem.is_empty())
            .for_each(|it| *it = it.replace(ALL, stem).into());
        Some(Arc::new(facts))
    }
}

/// `facts`, with the type's own arguments for each `*` that stands for all of them.
pub(super) fn spelt_out(facts: Arc<TypeFacts>, schema: &Schema) -> Arc<TypeFacts> {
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
    let mut own = TypeFacts::clone(&facts);
    if let Some(slot) = &mut own.slot {
        if is_all(&slot.key) {
            slot.key = others(&slot.holds);
        } else if is_all(&slot.holds) {
            slot.holds = others(&slot.key);
        }
    }
    let held = own.slot.as_ref().map(|it| it.holds.clone()).unwrap_or_default();
    for rule in own.owns.iter_mut().filter(|it| it.matching.contains_key(ALL)) {
        rule.matching = others(&held).into_iter().map(|it| (it.clone(), it)).collect();
    }
    Arc::new(own)
}
