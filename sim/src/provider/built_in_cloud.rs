//! The facts about clouds that are compiled into tfchurn. Each type's facts are parsed on first use.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock, RwLock};

use super::{Cloud, TypeFacts};
use crate::address::Mode;
use crate::value::Text;

include!(concat!(env!("OUT_DIR"), "/cloud.rs"));

/// All the built-in facts except those of single resource types.
pub(super) static SHARED: LazyLock<Cloud> =
    LazyLock::new(|| serde_json::from_str(REST).unwrap_or_default());

pub(super) fn facts(mode: Mode, kind: &str) -> Option<Arc<TypeFacts>> {
    static READ: LazyLock<Vec<OnceLock<Option<Arc<TypeFacts>>>>> =
        LazyLock::new(|| vec![OnceLock::new(); RESOURCES.len()]);
    match RESOURCES.binary_search_by_key(&kind, |it| it.0) {
        Ok(at) if mode == Mode::Managed => READ[at]
            .get_or_init(|| SHARED.with_families(kind, serde_json::from_str(RESOURCES[at].1).ok()))
            .clone(),
        _ if mode == Mode::Data => SHARED.get(mode, kind),
        _ => of_families(kind),
    }
}

/// The facts that `kind` gets from its families. They are cached, since matching every family takes
/// longer than the rest of loading a resource.
fn of_families(kind: &str) -> Option<Arc<TypeFacts>> {
    static KNOWN: RwLock<BTreeMap<Text, Option<Arc<TypeFacts>>>> = RwLock::new(BTreeMap::new());
    KNOWN.read().ok().and_then(|it| it.get(kind).cloned()).unwrap_or_else(|| {
        let facts = SHARED.get(Mode::Managed, kind);
        KNOWN.write().into_iter().for_each(|mut it| _ = it.insert(kind.into(), facts.clone()));
        facts
    })
}

#[cfg(test)]
mod tests {
    use super::super::built_in::newest;
    use super::super::paths::outermost;
    use super::*;
    use crate::semantics::Version;

    #[test]
    fn every_built_in_fact_has_a_source_and_names_real_fields() {
        let cloud: Cloud = serde_json::from_str(include_str!("../../data/cloud.json")).unwrap();
        assert!(cloud.resources.len() >= 100);
        for (kind, facts) in &cloud.resources {
            assert!(["https://", "docs/"].iter().any(|it| facts.source.starts_with(it)), "{kind}");
            // A fact may be for a later major version than any built-in schema.
            let is_documented = |version: Version| {
                !facts.source.contains("/blob/v")
                    || (0..=version.0).any(|it| facts.source.contains(&format!("/blob/v{it}.")))
            };
            let Some((_, schema)) = newest(kind).filter(|it| is_documented(it.0)) else { continue };
            let slots =
                facts.slot.iter().flat_map(|it| it.key.iter().chain(&it.each).chain(&it.holds));
            let names = facts.unique.iter().flat_map(|it| it.key.iter().chain(&it.within));
            let survivors = facts
                .survives
                .iter()
                .chain(&facts.comes_back)
                .flat_map(|(name, with)| with.iter().chain([name]));
            // An argument that the fact lists in `replaces` may be newer than the schema.
            let all = slots.chain(names).chain(survivors).chain(&facts.known_at_plan);
            for name in all.filter(|it| !facts.replaces.contains(it)) {
                assert!(name == "*" || schema.field(outermost(name)).is_some(), "{kind}.{name}");
            }
            for path in facts.replaces_when.keys() {
                let names = Vec::from_iter(path.split('.'));
                let field = schema.field(names[0]).cloned();
                assert!(
                    field.is_some_and(|mut it| it.inner_mut(&names[1..]).is_some()),
                    "{kind}.{path}"
                );
            }
            for user in &facts.in_use_by {
                let (_, holder) = newest(&user.kind).unwrap();
                let fields = [
                    holder.field(outermost(&user.argument)),
                    schema.field(outermost(&user.attribute)),
                ];
                assert!(fields.iter().all(Option::is_some), "{kind} in {}", user.kind);
            }
        }
    }
}
