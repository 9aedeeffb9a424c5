//! Counts the chains of `depends_on` between module calls. Some releases walk each chain separately
//! to find what a data source waits for, so the number of chains decides how long a plan takes.

use super::{Config, NodeId, NodeKind};

impl Config {
    /// Returns the total number of `depends_on` chains that start at a module call which contains a
    /// data source, counted once for each data source. Also returns the call with the most chains.
    /// `None` if no called module has a data source.
    pub fn depends_on_chains(&self) -> Option<(u64, NodeId)> {
        let mut chains = vec![0u64; self.nodes.len()];
        let calls = self
            .graph
            .order()
            .iter()
            .filter(|it| matches!(self[**it].kind, NodeKind::CallStart { .. }));
        for &call in calls {
            // The end of a call is the node after its start.
            let ends = self[call]
                .depends_on
                .iter()
                .filter(|it| matches!(self[it.node].kind, NodeKind::CallEnd));
            chains[call.0] = ends.fold(1, |sum, end| sum.saturating_add(chains[end.node.0 - 1]));
        }
        let data = self.resources().filter(|(_, it)| !it.is_managed());
        let waiting = Vec::from_iter(data.flat_map(|(node, _)| self.calls_around(node)));
        let total = waiting.iter().fold(0u64, |sum, it| sum.saturating_add(chains[it.0]));
        waiting.into_iter().max_by_key(|it| chains[it.0]).map(|worst| (total, worst))
    }
}
