//! Finds the expressions whose values are secret because of where they are used, such as the
//! `password` argument of a database.

use tfchurn_sim::config::{Config, NodeKind};
use tfchurn_sim::provider::{Schema, Shape};
use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind};

use super::flow::SyntaxIndex;

/// Returns the values of sensitive arguments, variables and outputs, and the calls to `sensitive`.
pub(super) fn all<'a>(config: &'a Config, code: &SyntaxIndex<'a>) -> Vec<&'a Expr> {
    let mut secret = Vec::new();
    for (_, node) in config.nodes() {
        match (&node.kind, code.block(node)) {
            (NodeKind::Resource(resource), Some(block)) => {
                sensitive_settings(&resource.schema, &block.body, &mut secret);
            }
            (NodeKind::Output { is_sensitive: true, .. }, _) => secret.extend(code.values(node)),
            (NodeKind::Variable(it), _) if it.is_sensitive => secret.extend(code.values(node)),
            _ => {}
        }
    }
    let is_marking =
        |it: &&Expr| matches!(&it.kind, ExprKind::Call(call) if call.name.text == "sensitive");
    secret.extend(code.expressions().filter(is_marking));
    secret
}

/// Returns the settings of providers and backends.
pub(super) fn settings(config: &Config) -> Vec<&Expr> {
    let (blocks, mut all) = (config.modules.iter().flat_map(|it| it.blocks.iter()), Vec::new());
    for block in blocks.filter(|it| it.kind.text == "provider" || it.kind.text == "terraform") {
        connection_settings(block, &mut all);
    }
    all
}

fn sensitive_settings<'a>(schema: &Schema, body: &'a Body, secret: &mut Vec<&'a Expr>) {
    let is_sensitive = |name: &str| schema.field(name).is_some_and(|field| field.is_sensitive);
    secret.extend(
        body.attributes.iter().filter(|it| is_sensitive(&it.name.text)).map(|it| &it.value),
    );
    for block in &body.blocks {
        let name = if block.kind.text == "dynamic" {
            block.labels.first().unwrap_or(&block.kind)
        } else {
            &block.kind
        };
        match schema.field(&name.text).map(|field| &field.shape) {
            Some(Shape::Block(_, inner)) => sensitive_settings(inner, &block.body, secret),
            _ if block.kind.text == "content" => sensitive_settings(schema, &block.body, secret),
            _ => {}
        }
    }
}

/// We have no schema for provider and backend settings, so any of them may be a credential.
fn connection_settings<'a>(block: &'a Block, secret: &mut Vec<&'a Expr>) {
    let settings = block
        .body
        .attributes
        .iter()
        .filter(|it| block.kind.text != "terraform" && it.name.text != "alias");
    secret.extend(settings.map(|it| &it.value));
    let nested = block.body.blocks.iter().filter(|it| it.kind.text != "required_providers");
    nested.for_each(|it| connection_settings(it, secret));
}
