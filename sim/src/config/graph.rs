//! Which declaration depends on which.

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
        Ok(Graph { edges, order })
    }

    /// Every node, each after all that it needs.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn needs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Outgoing)
    }

    pub fn needed_by(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Incoming)
    }

    /// `nodes`, and all that they need, however indirectly.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, Direction::Outgoing)
    }

    /// `nodes`, and all that need them, however indirectly.
    pub fn downstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, Direction::Incoming)
    }

    fn closure(&self, nodes: impl IntoIterator<Item = NodeId>, direction: Direction) -> NodeSet {
        let mut reached = NodeSet::for_nodes(self.order.len());
        let mut pending: Vec<NodeId> = nodes.into_iter().collect();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(self.neighbours(node, direction));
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
