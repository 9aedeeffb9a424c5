//! The values that a user edits, and which resources each can reach.

use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{Text, Value};

use tfchurn_oracles::inputs::input_value;

/// A root variable, or a literal in the code.
#[derive(Clone)]
pub struct Input {
    pub name: Text,
    pub node: NodeId,
    pub value: Value,
    pub is_literal: bool,
    /// Whether it can reach a `count` or a `for_each`.
    pub decides_instances: bool,
}

impl Input {
    pub fn assign(&self, step: &mut Step, value: Value) {
        if self.is_literal { &mut step.edit } else { &mut step.set }
            .insert(self.name.clone(), value);
    }

    /// Before 0.12 a count was often written as a string.
    pub fn count(&self) -> Option<usize> {
        count(&self.value).filter(|_| self.decides_instances)
    }
}

pub fn count(value: &Value) -> Option<usize> {
    value.as_number().map_or_else(|| value.as_str()?.parse().ok(), |number| number.to_usize())
}

/// What the `count` or `for_each` of a node, or of a module call around it, refers to.
pub fn gates(config: &Config, node: NodeId) -> impl Iterator<Item = NodeId> {
    config.calls_around(node).chain([node]).flat_map(|owner| {
        let span = config[owner].repetition().and_then(|it| it.term()).map(|term| term.span);
        config[owner]
            .references
            .iter()
            .filter(move |it| span.is_some_and(|span| span.contains(it.span)))
            .map(|it| it.node)
    })
}

pub fn is_repeated(config: &Config, node: NodeId) -> bool {
    config
        .calls_around(node)
        .chain([node])
        .any(|owner| config[owner].repetition().is_some_and(|it| it.term().is_some()))
}

/// The inputs that reach some resource, by name, so that moving code about changes no search.
pub fn all(world: &World) -> Vec<Input> {
    let config = world.config();
    let resources = || config.resources().filter(|(_, it)| it.is_managed()).map(|(node, _)| node);
    let reaches_resource = config.graph.upstream(resources());
    let reaches_gate = config.graph.upstream(resources().flat_map(|node| gates(config, node)));
    let variables = config
        .root_variables()
        .filter(|(_, _, it)| !it.is_sensitive)
        .map(|(node, name, _)| (node, name, false));
    let literals = config.literals.iter().map(|literal| (literal.node, &literal.name, true));
    let input = |(node, name, is_literal): (NodeId, &Text, bool)| {
        let value = input_value(world, name).filter(|_| reaches_resource[node])?;
        let decides_instances = reaches_gate[node] || config[node].repetition().is_some();
        Some(Input { name: name.clone(), node, value, is_literal, decides_instances })
    };
    let mut inputs: Vec<Input> = variables.chain(literals).filter_map(input).collect();
    inputs.sort_by(|a, b| a.name.cmp(&b.name));
    inputs
}
