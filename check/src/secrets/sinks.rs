//! The expressions whose values are secret by where they stand.

use tfchurn_sim::config::{Config, NodeKind};
use tfchurn_sim::provider::{Schema, Shape};
use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind};

use super::flow::Code;

pub(super) fn all<'a>(config: &'a Config, code: &Code<'a>) -> Vec<&'a Expr> {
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
    let blocks = config.modules.iter().flat_map(|module| module.blocks.iter());
    for block in blocks.filter(|it| it.kind.text == "provider" || it.kind.text == "terraform") {
        credentials(block, &mut secret);
    }
    let is_marking =
        |it: &&Expr| matches!(&it.kind, ExprKind::Call(call) if call.name.text == "sensitive");
    secret.extend(code.expressions().filter(is_marking));
    secret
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

/// There are no facts for the settings of providers and backends, so their names must tell.
fn credentials<'a>(block: &'a Block, secret: &mut Vec<&'a Expr>) {
    let is_telling = |name: &str| {
        ["secret", "token", "password", "_key", "credentials"]
            .iter()
            .any(|word| name.contains(word))
    };
    secret.extend(
        block.body.attributes.iter().filter(|it| is_telling(&it.name.text)).map(|it| &it.value),
    );
    block.body.blocks.iter().for_each(|nested| credentials(nested, secret));
}
