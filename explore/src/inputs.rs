//! Finds the inputs of a world that are worth editing: the variables, constants, files and results of
//! data sources that reach some resource.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::trace::Trace;
use tfchurn_sim::config::{Config, LiteralForm, NodeId, NodeKind};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::value::{Text, Value};

/// Values for inputs, by name.
pub type InputValues = BTreeMap<Text, Value>;

/// Something that a person or the world can change, with its value in one world.
#[derive(Clone)]
pub struct Input {
    pub name: Text,
    pub kind: InputKind,
    /// The declarations that read it.
    pub nodes: Vec<NodeId>,
    pub value: Value,
    /// Whether it can reach a `count` or a `for_each`.
    pub decides_instances: bool,
    /// Whether it is concatenated with other lists that come after it.
    pub is_followed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Variable,
    /// A constant in the code, or what is read from a file or from another root in the repository.
    Written,
    /// A list or map that is written as expressions, such as `[aws_subnet.a.id, aws_subnet.b.id]`. An
    /// edit can drop, copy and move its elements, but does not know their values.
    Arranged,
    /// The result of a data source or a missing module.
    Result,
}

impl InputKind {
    pub fn of(config: &Config, name: &str) -> InputKind {
        match config.literal(name).map(|it| &it.written) {
            Some(LiteralForm::Arranged(_)) => InputKind::Arranged,
            None if config.root_variable(name).is_some() => InputKind::Variable,
            None if config.options.remote_outputs.contains_key(name) => InputKind::Written,
            None if config.external_result(name).is_some() => InputKind::Result,
            _ => InputKind::Written,
        }
    }
}

impl Input {
    /// The value as a count, if it decides instances. Before 0.12 a count was often a string.
    pub fn count(&self) -> Option<usize> {
        count(&self.value).filter(|_| self.decides_instances)
    }
}

/// Makes `step` set the input `name` to `value`.
pub fn assign(config: &Config, step: &mut Step, name: &Text, value: Value) {
    let assignments =
        if config.root_variable(name).is_some() { &mut step.set } else { &mut step.edit };
    assignments.insert(name.clone(), value);
}

pub fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || count(value) == Some(0)
        || is_empty_collection(value)
}

pub fn is_empty_collection(value: &Value) -> bool {
    (value.as_seq().is_some() || value.as_map().is_some()) && value.children().is_empty()
}

pub fn count(value: &Value) -> Option<usize> {
    value.as_number().map_or_else(|| value.as_str()?.parse().ok(), |number| number.to_usize())
}

/// What the `count` or `for_each` of a node, or of a module call around it, refers to.
pub fn repetition_references(config: &Config, node: NodeId) -> impl Iterator<Item = NodeId> {
    config.calls_around(node).chain([node]).flat_map(|owner| {
        let span = config[owner].repetition().and_then(|it| it.term()).map(|term| term.span);
        config[owner]
            .references
            .iter()
            .filter(move |it| span.is_some_and(|span| span.contains(it.span)))
            .map(|it| it.node)
    })
}

/// Whether the node, or a module call around it, has a `count` or a `for_each`.
pub fn is_repeated(config: &Config, node: NodeId) -> bool {
    config
        .calls_around(node)
        .chain([node])
        .any(|owner| config[owner].repetition().is_some_and(|it| it.term().is_some()))
}

/// The inputs that reach some resource. They are sorted by name, so that moving code does not
/// change a search.
pub fn all(world: &World, trace: &Trace) -> Vec<Input> {
    let config = world.config();
    let resources = || config.resources().filter(|(_, it)| it.is_managed());
    let with_instances =
        resources().filter(|(_, it)| !world.state.instances_of(&it.name).is_empty());
    let providers = config.nodes().filter(|(_, it)| matches!(it.kind, NodeKind::Provider(_)));
    let reaches =
        config.graph.upstream(with_instances.map(|it| it.0).chain(providers.map(|it| it.0)));
    let reaches_gate = config
        .graph
        .upstream(resources().flat_map(|(node, _)| repetition_references(config, node)));
    let arguments = trace.instances().values().flat_map(|it| trace.sources_of(it));
    let in_arguments: BTreeSet<&Text> = arguments.filter_map(|it| it.input()).collect();
    let counted = config.nodes().filter(|(_, it)| it.repetition().is_some());
    let counted = counted.flat_map(|(node, _)| trace.key_sources(node));
    let counted: BTreeSet<&Text> = counted.filter_map(|it| it.input()).collect();
    let input = |(name, nodes): (&Text, &BTreeSet<NodeId>)| {
        let kind = InputKind::of(config, name);
        let decides_instances = counted.contains(name) || nodes.iter().any(|&it| reaches_gate[it]);
        let is_used = match kind {
            InputKind::Variable if config.root_variable(name)?.is_sensitive => false,
            InputKind::Variable => decides_instances || nodes.iter().any(|&it| reaches[it]),
            // A result is edited for all instances of a data source at once, which is unrealistic if it has several.
            InputKind::Result if has_siblings(world, name) => false,
            InputKind::Result => counted.contains(name) || in_arguments.contains(name),
            _ => decides_instances || in_arguments.contains(name),
        };
        let value = is_used.then(|| input_value(world, name)).flatten()?;
        let nodes = nodes.iter().copied().collect();
        let is_followed = config.literal(name).is_some_and(|it| it.has_more_concatenated);
        Some(Input { name: name.clone(), kind, nodes, value, decides_instances, is_followed })
    };
    trace.inputs.iter().filter_map(input).collect()
}

fn has_siblings(world: &World, result: &str) -> bool {
    let source = world
        .config()
        .external_result(result)
        .and_then(|(node, _)| world.config()[node].resource());
    source.is_some_and(|it| world.state.instances_of(&it.name).len() > 1)
}
