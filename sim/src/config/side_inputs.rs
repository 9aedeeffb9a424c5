//! Side inputs are settings that do not affect the simulated plan: a resource's provisioners, a
//! provider's settings, and the arguments of a missing module. They are used to tell whether two
//! versions of the code differ.
//!
//! They are evaluated last, and only if the observer asks for them. Their references are not edges
//! of the graph, where they would form false cycles: two modules may each take an output of the other.

use std::collections::BTreeMap;

use super::Loader;
use super::{Lowering, Names, NodeId, NodeKind, Reference, Term, TermKind};
use crate::syntax::{Block, Body};
use crate::term::lower;
use crate::value::{Text, Value};

/// The settings of one declaration that do not affect the simulated plan.
#[derive(Debug)]
pub struct SideInput {
    /// The declaration.
    pub node: NodeId,
    /// The settings, as an object.
    pub term: Term,
    /// The nodes that the settings refer to.
    pub references: Vec<Reference>,
    pub(crate) caches: usize,
}

impl Loader {
    /// Records the side input of `node`, if it has one. The node's kind must already be set.
    pub(super) fn side_input(&mut self, node: NodeId, block: &Block, names: &Names) {
        let declaration = &self.nodes[node.0];
        let is_wanted: fn(&str) -> bool = match declaration.kind {
            NodeKind::Resource(_) => |name| name == "provisioner",
            NodeKind::Provider(_) => |name| name != "alias",
            NodeKind::CallStart { module: None, .. } => |name| name != "depends_on",
            _ => return,
        };
        let mut lowering = Lowering::new(names);
        lowering.has_self = true;
        if let Some(repetition) = declaration.repetition() {
            lowering.repetition = repetition.kind();
        }
        let members = lowering.side_members(&block.body, is_wanted);
        if !members.is_empty() {
            let term = lowering.finish(Term { kind: lower::record(members), span: block.span });
            let Lowering { references, shared_term_count: caches, .. } = lowering;
            self.side_inputs.push(SideInput { node, term, references, caches });
        }
    }
}

impl Lowering<'_> {
    /// An expression that cannot be lowered, such as the keyword `destroy`, is kept as a string.
    fn side_members(&mut self, body: &Body, is_wanted: fn(&str) -> bool) -> BTreeMap<Text, Term> {
        let mut members = BTreeMap::new();
        for attribute in body.attributes.iter().filter(|it| is_wanted(&it.name.text)) {
            let text = || TermKind::Constant(Value::string(&attribute.value.to_string()));
            let term = self.term(&attribute.value);
            let term = term.unwrap_or_else(|_| Term { kind: text(), span: attribute.value.span });
            members.insert(attribute.name.text.clone(), term);
        }
        for (at, block) in body.blocks.iter().filter(|it| is_wanted(&it.kind.text)).enumerate() {
            let labels: String = block.labels.iter().map(|it| format!(" {}", it.text)).collect();
            let kind = lower::record(self.side_members(&block.body, |_| true));
            let name = format!("{at} {}{labels}", block.kind.text);
            members.insert(name.into(), Term { kind, span: block.span });
        }
        members
    }
}
