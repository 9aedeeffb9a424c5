//! Reads the inputs that a step can set, and gives each element in them an identity that does not
//! depend on its position.

use tfchurn_sim::address::Key;
use tfchurn_sim::eval::follow;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::value::{Digest, Text, Value};

/// The value that an input has in a world, as the configuration sees it.
pub fn input_value(world: &World, name: &Text) -> Option<Value> {
    let Some(variable) = world.config().root_variable(name) else {
        let edited = world.inputs.literals.get(name).cloned();
        return edited
            .or_else(|| world.config().unedited_value(name))
            .or_else(|| result(world, name));
    };
    let given =
        world.inputs.variables.get(name).filter(|given| variable.is_nullable || !given.is_null());
    given.map_or(variable.default.clone(), |given| {
        variable.constraint.convert_with_defaults(given, Quirks::NONE).ok()
    })
}

/// The part of a data source's result that `name` refers to.
fn result(world: &World, name: &str) -> Option<Value> {
    let (node, path) = world.config().external_result(name)?;
    let first = world.state.instances_of(&world.config()[node].resource()?.name).first()?;
    follow(&first.value, &path.map(Value::string).collect::<Vec<_>>())
}

/// The position of the child with `key` among the children of `value`.
pub fn position(value: &Value, key: &Key) -> Option<usize> {
    match key {
        Key::Name(name) => value.as_map()?.position(name),
        Key::Index(at) => (*at < value.as_seq()?.items().len()).then_some(*at),
        Key::None => None,
    }
}

/// The part of `whole` that `path` leads to.
pub fn part<'v>(whole: &'v Value, path: &[Key]) -> Option<&'v Value> {
    path.iter().try_fold(whole, |value, key| Some(&value.children()[position(value, key)?]))
}

/// What people put between the elements of a list that they keep in one string.
pub const SEPARATORS: [&str; 5] = [", ", ",", ";", "\n", "|"];

/// The identity of an element of a list that is kept in one string.
pub fn identity_of_part(text: &str) -> Digest {
    Digest::default().and(text.trim())
}

/// A child of a collection in an input.
pub struct Element<'a> {
    /// The child itself.
    pub value: &'a Value,
    /// A hash of its content and context, which is the same at any position in a list.
    pub identity: Digest,
    /// The `context` to pass to [`elements`] for this child's own children.
    pub context: Digest,
}

impl<'a> Element<'a> {
    pub(crate) fn new(value: &'a Value, context: Digest) -> Element<'a> {
        Element { value, identity: context.and(value), context }
    }
}

/// The children of `collection`. `context` is a hash of the input's name and the map keys that lead
/// to `collection`.
pub fn elements(collection: &Value, context: Digest) -> impl Iterator<Item = Element<'_>> {
    let keys = collection.as_map().map(|map| map.keys());
    collection.children().iter().enumerate().map(move |(at, value)| {
        let context = keys.map_or(context, |keys| context.and(&keys[at]));
        Element::new(value, context)
    })
}
