//! What a declaration is given that decides no plan of ours: a resource's provisioners, a provider's
//! settings, and the arguments of a module that is missing. They tell two versions of the code apart.
//!
//! They are evaluated after all else, and only for an observer that asks. As edges of the graph
//! they would close false cycles, since two modules may each take an output of the other.

use std::collections::BTreeMap;

use super::Loader;
use super::{Lowering, Names, NodeId, NodeKind, Reference, Term, TermKind};
use crate::syntax::{Block, Body};
use crate::term::lower;
use crate::value::{Text, Value};

#[derive(Debug)]
pub struct SideInput {
    pub node: NodeId,
    /// An object.
    pub term: Term,
    pub references: Vec<Reference>,
    pub(crate) caches: usize,
}

impl Loader {
    /// Adds that of `node`, whose kind is already known, if it has one.
    pub(super) fn side_input(&mut self, node: NodeId, block: &Block, names: &Names) {
        let own = &self.nodes[node.0];
        let is_wanted: fn(&str) -> bool = match own.kind {
            NodeKind::Resource(_) => |name| name == "provisioner",
            NodeKind::Provider(_) => |name| name != "alias",
            NodeKind::CallStart { module: None, .. } => |name| name != "depends_on",
            _ => return,
        };
        let mut lowering = Lowering::new(names);
        lowering.has_self = true;
        if let Some(repetition) = own.repetition() {
            lowering.repetition = repetition.kind();
        }
        let members = lowering.side_members(&block.body, is_wanted);
        if !members.is_empty() {
            let term = lowering.finish(Term { kind: lower::record(members), span: block.span });
            let Lowering { references, caches, .. } = lowering;
            self.side_inputs.push(SideInput { node, term, references, caches });
        }
    }
}

impl Lowering<'_> {
    /// An expression that cannot be lowered, such as the keyword `destroy`, stands as its text.
    fn side_members(&mut self, body: &Body, is_wanted: fn(&str) -> bool) -> BTreeMap<Text, Term> {
        let mut members = BTreeMap::new();
        for it in body.attributes.iter().filter(|it| is_wanted(&it.name.text)) {
            let text = || TermKind::Constant(Value::string(&it.value.to_string()));
            let term = self.term(&it.value);
            let term = term.unwrap_or_else(|_| Term { kind: text(), span: it.value.span });
            members.insert(it.name.text.clone(), term);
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
