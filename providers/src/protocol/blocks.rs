//! Builds and traverses the values of a resource type and its nested blocks, following a schema.

use tfchurn_sim::provider::learned::{Entry, NestingMode};
use tfchurn_sim::value::Text;

use super::datum::Datum;

/// The names that lead from the top of a resource type to an attribute or block, without element keys.
pub type SchemaPath = Vec<Text>;

pub fn child_path(path: &[Text], name: &Text) -> SchemaPath {
    [path, std::slice::from_ref(name)].concat()
}

/// The value of an attribute or block that the configuration omits.
pub fn absent(block: &Entry) -> Datum {
    match block.nesting.filter(|_| !block.is_attribute) {
        Some(NestingMode::List | NestingMode::Set) => Datum::List(Vec::new()),
        Some(NestingMode::Map) => Datum::Map([].into()),
        Some(NestingMode::Group) => empty(block),
        _ => Datum::Null,
    }
}

/// One element of `block` with nothing set.
pub fn empty(block: &Entry) -> Datum {
    Datum::Map(
        block
            .attributes
            .iter()
            .chain(&block.blocks)
            .map(|(name, it)| (name.clone(), absent(it)))
            .collect(),
    )
}

/// The value of a nested `block` that has exactly this one element.
pub fn wrap(block: &Entry, element: Datum) -> Datum {
    match block.nesting {
        Some(NestingMode::List | NestingMode::Set) => Datum::List(vec![element]),
        Some(NestingMode::Map) => Datum::Map([("k".into(), element)].into()),
        _ => element,
    }
}

/// The elements in `value`, which is the whole value of the nested `block`.
pub fn elements<'a>(block: &Entry, value: &'a Datum) -> Vec<&'a Datum> {
    match (block.nesting, value) {
        (Some(NestingMode::Map), Datum::Map(map)) => map.values().collect(),
        (_, Datum::List(items)) => items.iter().collect(),
        (_, Datum::Map(_)) => vec![value],
        _ => Vec::new(),
    }
}

/// Maps each element of the nested `block` in `value`. `change` also gets the element's position.
pub fn map_elements(
    block: &Entry,
    value: &Datum,
    mut change: impl FnMut(usize, &Datum) -> Datum,
) -> Datum {
    let mut each =
        |at, it: &Datum| if matches!(it, Datum::Map(_)) { change(at, it) } else { it.clone() };
    match (block.nesting, value) {
        (Some(NestingMode::Map), Datum::Map(map)) => Datum::Map(
            map.iter().enumerate().map(|(at, (key, it))| (key.clone(), each(at, it))).collect(),
        ),
        (_, Datum::List(items)) => {
            Datum::List(items.iter().enumerate().map(|(at, it)| each(at, it)).collect())
        }
        _ => each(0, value),
    }
}

/// The new state that Terraform proposes to a provider: the configuration, with prior values for
/// the computed attributes that it leaves unset.
pub fn proposed(block: &Entry, prior: &Datum, config: &Datum) -> Datum {
    let mut all = config.clone();
    for (name, entry) in block.attributes.iter().chain(&block.blocks) {
        let (old, new) = (prior.get(name), config.get(name));
        if entry.computed && *new == Datum::Null {
            all.set(name, old.clone());
        } else if entry.nesting.is_some() {
            let priors = elements(entry, old);
            let merged =
                |at: usize, new: &Datum| match (entry.nesting, entry_key(new, config.get(name))) {
                    // A set element that changes has no prior element.
                    (Some(NestingMode::Set), _) => priors
                        .iter()
                        .find(|it| proposed(entry, it, new) == ***it)
                        .map_or(new, |it| it)
                        .clone(),
                    (Some(NestingMode::Map), Some(key)) => proposed(entry, old.get(key), new),
                    _ => priors.get(at).map_or(new.clone(), |it| proposed(entry, it, new)),
                };
            all.set(name, map_elements(entry, new, merged));
        }
    }
    all
}

fn entry_key<'a>(member: &Datum, map: &'a Datum) -> Option<&'a Text> {
    let Datum::Map(map) = map else { return None };
    map.iter().find(|it| std::ptr::eq(it.1, member)).map(|it| it.0)
}
