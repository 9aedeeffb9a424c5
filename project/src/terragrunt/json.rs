//! Support for `terragrunt.hcl.json`. JSON does not distinguish blocks from attributes, so Terragrunt's
//! schema decides which is which.

use tfchurn_sim::syntax::{Attribute, Block, Body, Expr, ExprKind, Name};

/// Each kind of block, with whether it has a label.
const BLOCKS: [(&str, bool); 15] = [
    ("after_hook", true),
    ("before_hook", true),
    ("catalog", false),
    ("dependencies", false),
    ("dependency", true),
    ("engine", false),
    ("error_hook", true),
    ("errors", false),
    ("exclude", false),
    ("extra_arguments", true),
    ("feature", true),
    ("include", true),
    ("locals", false),
    ("remote_state", false),
    ("terraform", false),
];

/// Converts the attributes of `body` that represent blocks into blocks.
pub(super) fn with_blocks(body: Body) -> Body {
    let mut result = Body::default();
    for attribute in body.attributes {
        let Some(&(_, has_label)) = BLOCKS.iter().find(|it| it.0 == attribute.name.text) else {
            result.attributes.push(attribute);
            continue;
        };
        for object in objects(&attribute.value) {
            let members = members_of(object);
            // The label of an `include` is optional. A block has no label if any of its members is
            // not an object.
            let is_unlabelled =
                !has_label || members.iter().any(|it| objects(&it.value).is_empty());
            let block = |labels, expr: &Expr| {
                let body = Body { attributes: members_of(expr), blocks: Vec::new() };
                let body =
                    if attribute.name.text == "terraform" { with_blocks(body) } else { body };
                Block { kind: attribute.name.clone(), labels, body, span: expr.span }
            };
            result.blocks.extend(is_unlabelled.then(|| block(Vec::new(), object)));
            for Attribute { name, value } in members.iter().filter(|_| !is_unlabelled) {
                result
                    .blocks
                    .extend(objects(value).into_iter().map(|it| block(vec![name.clone()], it)));
            }
        }
    }
    result
}

fn objects(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Object(_) => vec![expr],
        ExprKind::Tuple(items) => items.iter().flat_map(objects).collect(),
        _ => Vec::new(),
    }
}

fn members_of(object: &Expr) -> Vec<Attribute> {
    let ExprKind::Object(members) = &object.kind else { return Vec::new() };
    let attribute = |(key, value): &(Expr, Expr)| {
        let text = key.as_str().filter(|it| *it != "//")?.into();
        Some(Attribute { name: Name { text, span: key.span }, value: value.clone() })
    };
    members.iter().filter_map(attribute).collect()
}
