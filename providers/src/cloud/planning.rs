//! How the provider plans one object, and fills in what the plan left unknown.

use super::SECRET;
use super::schema::{Field, Kind, Role};
use crate::protocol::datum::Datum;

/// Visits each computed attribute of `object` and of its nested blocks.
fn each_computed(kind: Kind, object: &mut Datum, visit: &mut impl FnMut(&Field, &mut Datum)) {
    let mut visit_all = |fields: &[Field], object: &mut Datum| {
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
pub fn plan(kind: Kind, prior: &Datum, mut proposed: Datum) -> (Datum, Vec<&'static str>) {
    if proposed == *prior {
        return (proposed, Vec::new());
    }
    each_computed(kind, &mut proposed, &mut |field, value| {
        if field.role == Role::Revised || *value == Datum::Null {
            *value = Datum::Unknown;
        }
    });
    let forces = |it: &&Field| {
        it.role == Role::Replaces
            && *prior != Datum::Null
            && prior.get(it.name) != proposed.get(it.name)
    };
    let forcing = kind.fields().iter().filter(forces).map(|it| it.name).collect();
    (proposed, forcing)
}

/// The object as the cloud stores it. `serial` makes its new values unlike all others.
pub fn complete(kind: Kind, mut planned: Datum, serial: usize) -> Datum {
    let name = planned.get("name").as_str().unwrap_or_default().to_owned();
    each_computed(kind, &mut planned, &mut |field, value| {
        if *value == Datum::Unknown {
            *value = Datum::String(match field.role {
                Role::Secret => format!("{SECRET}-{name}-{serial}"),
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
        let mut object = Kind::Server.blank();
        object.set(&"image".into(), Datum::Number(image.into()));
        object.set(&"size".into(), Datum::Number(size.into()));
        object.set(&"disk".into(), Datum::from_json(&json!([{ "label": "a", "serial": null }])));
        object
    }

    #[test]
    fn a_change_updates_or_replaces_by_its_argument() {
        let created = complete(Kind::Server, plan(Kind::Server, &Datum::Null, server(1, 1)).0, 7);
        assert!(!created.has_unknown());
        assert_eq!(created.get("disk").to_json(), json!([{ "label": "a", "serial": "server-7" }]));
        assert_eq!(plan(Kind::Server, &created, created.clone()), (created.clone(), vec![]));
        for (argument, forcing) in [("size", vec![]), ("image", vec!["image"])] {
            let mut proposed = created.clone();
            proposed.set(&argument.into(), Datum::Number(2.0));
            let (planned, found) = plan(Kind::Server, &created, proposed);
            assert_eq!((planned.get("revision"), found), (&Datum::Unknown, forcing));
            assert_eq!(planned.get("id"), created.get("id"));
        }
    }
}
