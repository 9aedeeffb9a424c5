//! Which declaration depends on which.

use std::sync::OnceLock;

use petgraph::Direction;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use super::{Module, Node, NodeId, NodeKind, NodeSet};

/// An edge runs from a node to one that it needs.
#[derive(Debug, Default)]
pub struct Graph {
    edges: DiGraph<(), ()>,
    order: Vec<NodeId>,
    /// By node, where it stands in the order.
    positions: Vec<usize>,
    ancestries: Vec<OnceLock<NodeSet>>,
}

impl Graph {
    /// Fails with the nodes of a cycle.
    pub(super) fn build(nodes: &[Node], modules: &[Module]) -> Result<Graph, Vec<NodeId>> {
        let mut edges = DiGraph::with_capacity(nodes.len(), nodes.len() * 2);
        nodes.iter().for_each(|_| _ = edges.add_node(()));
        for (at, node) in nodes.iter().enumerate() {
            let named = node.references.iter().chain(&node.depends_on).map(|it| it.node.0);
            let mut needs: Vec<usize> =
                named.chain(modules[node.module.0].call.map(|it| it.0)).collect();
            needs.extend(node.resource().and_then(|it| it.region_from).map(|it| it.0));
            if matches!(node.kind, NodeKind::CallEnd) {
                needs.push(at - 1);
                if let NodeKind::CallStart { module: Some(module), .. } = nodes[at - 1].kind {
                    needs.extend(modules[module.0].nodes.clone());
                }
            }
            needs.sort_unstable();
            needs.dedup();
            needs
                .into_iter()
                .for_each(|need| _ = edges.add_edge(NodeIndex::new(at), NodeIndex::new(need), ()));
        }
        if let Err(cycle) = toposort(&edges, None) {
            let ring =
                kosaraju_scc(&edges).into_iter().find(|ring| ring.contains(&cycle.node_id()));
            let mut ring: Vec<_> =
                ring.into_iter().flatten().map(|it| NodeId(it.index())).collect();
            ring.sort();
            return Err(ring);
        }
        // Unlike `toposort`, this keeps the order of declaration where it can, so a variable's
        // validation fails before what it guards does.
        let mut order = Vec::with_capacity(nodes.len());
        let mut search = DfsPostOrder::empty(&edges);
        for start in edges.node_indices() {
            search.move_to(start);
            order.extend(std::iter::from_fn(|| search.next(&edges)).map(|it| NodeId(it.index())));
        }
        let mut positions = vec![0; nodes.len()];
        order.iter().enumerate().for_each(|(at, node)| positions[node.0] = at);
        Ok(Graph { edges, order, positions, ancestries: vec![OnceLock::new(); nodes.len()] })
    }

    /// Every node, each after all that it needs.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn position(&self, node: NodeId) -> usize {
        self.positions[node.0]
    }

    /// [`Graph::upstream`] of one node, which is kept for those who ask at every step.
    pub(crate) fn ancestry(&self, node: NodeId) -> &NodeSet {
        self.ancestries[node.0].get_or_init(|| self.upstream([node]))
    }

    pub fn needs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Outgoing)
    }

    pub fn needed_by(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Incoming)
    }

    /// `nodes`, and all that they need, however indirectly.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, |node| self.needs(node))
    }

    /// `nodes`, and all that need them, however indirectly.
    pub fn downstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, |node| self.needed_by(node))
    }

    /// `nodes`, and all that `next` leads to from them, however indirectly.
    pub fn closure<Next: Iterator<Item = NodeId>>(
        &self,
        nodes: impl IntoIterator<Item = NodeId>,
        next: impl Fn(NodeId) -> Next,
    ) -> NodeSet {
        let mut reached = NodeSet::for_nodes(self.order.len());
        let mut pending: Vec<NodeId> = nodes.into_iter().collect();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(next(node));
            }
        }
        reached
    }

    fn neighbours(&self, node: NodeId, direction: Direction) -> impl Iterator<Item = NodeId> {
        self.edges
            .neighbors_directed(NodeIndex::new(node.0), direction)
            .map(|it| NodeId(it.index()))
    }
}
