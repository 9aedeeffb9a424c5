//! The values of root variables and editable literals, and the identity of each element in them.

use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::Quirks;
use tfchurn_sim::value::{Digest, Text, Value};

/// The value that an input has in a world, as the configuration sees it.
pub fn input_value(world: &World, name: &Text) -> Option<Value> {
    let Some(variable) = world.config().root_variable(name) else {
        let written = || Some(&world.config().literal(name)?.value);
        return world.inputs.literals.get(name).or_else(written).cloned();
    };
    let given =
        world.inputs.variables.get(name).filter(|given| variable.is_nullable || !given.is_null());
    given.map_or(variable.default.clone(), |given| {
        variable.constraint.admit(given, Quirks::NONE).ok()
    })
}

pub struct Element<'a> {
    pub value: &'a Value,
    /// The same wherever in a list the element stands.
    pub identity: Digest,
    /// The context for the elements inside it.
    pub context: Digest,
}

/// `context` stands for the input's name and the map keys that lead to `collection`.
pub fn elements(collection: &Value, context: Digest) -> impl Iterator<Item = Element<'_>> {
    let keys = collection.as_map().map(|map| map.keys());
    collection.children().iter().enumerate().map(move |(at, value)| {
        let context = keys.map_or(context, |keys| context.and(&keys[at]));
        Element { value, identity: context.and(value), context }
    })
}
