//! The dependency graph of a configuration's declarations.

use std::sync::OnceLock;

use petgraph::Direction;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;

use super::{Module, Node, NodeId, NodeKind, NodeSet};

/// The dependencies between nodes. An edge runs from a node to a node that it needs.
#[derive(Debug, Default)]
pub struct Graph {
    edges: DiGraph<(), ()>,
    order: Vec<NodeId>,
    /// The index of each node in `order`.
    positions: Vec<usize>,
    /// Caches [`Graph::ancestry`] for each node.
    ancestries: Vec<OnceLock<NodeSet>>,
}

impl Graph {
    /// Builds the graph. If there is a cycle, the error lists the nodes in it.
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
            let component = kosaraju_scc(&edges)
                .into_iter()
                .find(|component| component.contains(&cycle.node_id()));
            let mut component: Vec<_> =
                component.into_iter().flatten().map(|it| NodeId(it.index())).collect();
            component.sort();
            return Err(component);
        }
        // Unlike `toposort`, this keeps the order of declaration where it can, so a variable's
        // validation fails before the expressions that it guards.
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

    /// Every node, each after its dependencies.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    /// The index of `node` in [`Graph::order`].
    pub fn position(&self, node: NodeId) -> usize {
        self.positions[node.0]
    }

    /// [`Graph::upstream`] of one node. It is cached, since every step asks for it.
    pub(crate) fn ancestry(&self, node: NodeId) -> &NodeSet {
        self.ancestries[node.0].get_or_init(|| self.upstream([node]))
    }

    /// The direct dependencies of `node`.
    pub fn needs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Outgoing)
    }

    /// The nodes that depend directly on `node`.
    pub fn needed_by(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.neighbours(node, Direction::Incoming)
    }

    /// `nodes` and their transitive dependencies.
    pub fn upstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, |node| self.needs(node))
    }

    /// `nodes` and their transitive dependents.
    pub fn downstream(&self, nodes: impl IntoIterator<Item = NodeId>) -> NodeSet {
        self.closure(nodes, |node| self.needed_by(node))
    }

    /// `nodes` and every node that can be reached from them by following `next`.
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
