//! How the test cloud plans one object, and fills in the plan's unknowns when it applies.

use super::SECRET;
use super::schema::{AttributeRole, CloudAttribute, CloudType};
use crate::protocol::datum::Datum;

/// Visits each computed attribute of `object` and of its nested blocks.
fn each_computed(
    kind: CloudType,
    object: &mut Datum,
    visit: &mut impl FnMut(&CloudAttribute, &mut Datum),
) {
    let mut visit_all = |fields: &[CloudAttribute], object: &mut Datum| {
        for field in fields.iter().filter(|it| it.is_computed()) {
            object.get_mut(field.name).into_iter().for_each(|value| visit(field, value));
        }
    };
    visit_all(kind.fields(), object);
    for block in kind.blocks() {
        if let Some(Datum::List(parts)) = object.get_mut(block.name) {
            parts.iter_mut().for_each(|part| visit_all(block.fields, part));
        }
    }
}

/// The planned object, and the arguments that force its replacement.
pub fn plan(kind: CloudType, prior: &Datum, mut proposed: Datum) -> (Datum, Vec<&'static str>) {
    if proposed == *prior {
        return (proposed, Vec::new());
    }
    each_computed(kind, &mut proposed, &mut |field, value| {
        if field.role == AttributeRole::RecomputedOnWrite || *value == Datum::Null {
            *value = Datum::Unknown;
        }
    });
    let forces = |it: &&CloudAttribute| {
        it.role == AttributeRole::Replaces
            && *prior != Datum::Null
            && prior.get(it.name) != proposed.get(it.name)
    };
    let forcing = kind.fields().iter().filter(forces).map(|it| it.name).collect();
    (proposed, forcing)
}

/// The object as the cloud stores it. `serial` makes its computed values unique.
pub fn complete(kind: CloudType, mut planned: Datum, serial: usize) -> Datum {
    let name = planned.get("name").as_str().unwrap_or_default().to_owned();
    each_computed(kind, &mut planned, &mut |field, value| {
        if *value == Datum::Unknown {
            *value = Datum::String(match field.role {
                AttributeRole::Secret => format!("{SECRET}-{name}-{serial}"),
                _ => format!("{}-{serial}", kind.name()),
            });
        }
    });
    if let Some(Datum::String(key)) = planned.get_mut("public_key") {
        *key = key.split_whitespace().take(2).collect::<Vec<_>>().join(" ");
    }
    planned
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn server(image: u8, size: u8) -> Datum {
        let mut object = CloudType::Server.blank();
        object.set(&"image".into(), Datum::Number(image.into()));
        object.set(&"size".into(), Datum::Number(size.into()));
        object.set(&"disk".into(), Datum::from_json(&json!([{ "label": "a", "serial": null }])));
        object
    }

    #[test]
    fn a_change_updates_or_replaces_by_its_argument() {
        let created =
            complete(CloudType::Server, plan(CloudType::Server, &Datum::Null, server(1, 1)).0, 7);
        assert!(!created.has_unknown());
        assert_eq!(created.get("disk").to_json(), json!([{ "label": "a", "serial": "server-7" }]));
        assert_eq!(plan(CloudType::Server, &created, created.clone()), (created.clone(), vec![]));
        for (argument, forcing) in [("size", vec![]), ("image", vec!["image"])] {
            let mut proposed = created.clone();
            proposed.set(&argument.into(), Datum::Number(2.0));
            let (planned, found) = plan(CloudType::Server, &created, proposed);
            assert_eq!((planned.get("revision"), found), (&Datum::Unknown, forcing));
            assert_eq!(planned.get("id"), created.get("id"));
        }
    }
}
