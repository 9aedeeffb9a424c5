//! Loads `provider` blocks. Only two things in them affect a plan: the region, and the address of
//! the server.

use super::{Lowering, NodeKind, ProviderBlock};
use crate::syntax::{Body, Expr, ExprKind};

/// An argument is assumed to hold a server's address if its name ends in one of these words.
const ADDRESSES: [&str; 5] = ["address", "endpoint", "host", "server", "url"];

impl Lowering<'_> {
    /// Lowers a `provider` block to its node. An expression that cannot be lowered is skipped,
    /// since the rest of a plan does not need it.
    pub(super) fn provider(&mut self, body: &Body) -> NodeKind {
        let region = body.get("region").and_then(|it| self.whole_expression(it).ok());
        let addresses =
            addresses(body).into_iter().filter_map(|it| self.whole_expression(it).ok()).collect();
        NodeKind::Provider(Box::new(ProviderBlock { region, addresses }))
    }
}

fn addresses(body: &Body) -> Vec<&Expr> {
    let is_address = |name: &str| name.rsplit('_').next().is_some_and(|it| ADDRESSES.contains(&it));
    let mut found = Vec::new();
    for attribute in &body.attributes {
        match &attribute.value.kind {
            ExprKind::Object(members) => {
                let named = members.iter().filter(|(key, _)| key.as_str().is_some_and(is_address));
                found.extend(named.map(|(_, value)| value));
            }
            _ => found.extend(is_address(&attribute.name.text).then_some(&attribute.value)),
        }
    }
    found.extend(body.blocks.iter().flat_map(|block| addresses(&block.body)));
    found
}
