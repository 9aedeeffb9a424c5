//! Finds the inputs that decide the instances of each resource, by tracing data back from its
//! `count` or `for_each`.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::trace::Provenance;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::Text;

use crate::starts::Start;

/// What decides the instances of one resource.
#[derive(Clone, Default)]
pub struct DecidingInputs {
    /// The inputs that reach its `count` or `for_each`, directly or through another resource.
    pub inputs: BTreeSet<Text>,
    /// Whether it has several instances, but no editable input decides them.
    pub is_untraced: bool,
}

/// Returns the deciding inputs of each resource that has instances in some start.
pub fn deciding_inputs(starts: &[Start], semantics: Semantics) -> BTreeMap<NodeId, DecidingInputs> {
    let mut all: BTreeMap<NodeId, DecidingInputs> = BTreeMap::new();
    for start in starts {
        let (world, mut inputs_by_node) =
            (&start.deployed.world, BTreeMap::<NodeId, BTreeSet<&Text>>::new());
        let Some(trace) = start.deployed.trace_without_edit(semantics) else { continue };
        let config = world.config();
        for &node in config.graph.order() {
            let Some(resource) = config[node].resource() else { continue };
            let instances = world.state.instances_of(&resource.name);
            let (mut inputs, mut others) = (BTreeSet::new(), BTreeSet::new());
            for source in trace.key_sources(node).into_iter().filter(|_| !instances.is_empty()) {
                inputs.extend(source.input());
                if let Provenance::Attribute { instance, .. } = source {
                    others.extend(config.node_of(&instance.resource));
                }
            }
            inputs.extend(others.iter().filter_map(|it| inputs_by_node.get(it)).flatten());
            if !instances.is_empty() {
                let entry = all.entry(node).or_default();
                let has_several = instances
                    .windows(2)
                    .any(|it| it[0].address.module_keys == it[1].address.module_keys);
                entry.is_untraced |= has_several && inputs.is_empty();
                entry.inputs.extend(inputs.iter().copied().cloned());
            }
            inputs_by_node.insert(node, inputs);
        }
    }
    all
}
