//! Terraform's JSON syntax, turned into the tree that the native syntax would give.

mod layout;
mod nested;
mod reader;

use layout::{Reading, Role, Scope};
use nested::{NestedBlocks, could_be_blocks};
use reader::{Json, JsonString, Member};

use super::body::refuse_repeats;
use super::collection::as_key;
use super::parser::{Parsed, Parser, normalized};
use super::{Attribute, Block, Body, Expr, ExprKind, Name};
use crate::diagnostic::Fault;
use crate::source::FileId;

/// The key of a comment in a body. In a value it is an ordinary key.
const COMMENT: &str = "//";

/// A `.tf.json` file.
///
/// Without a schema, a provider's nested block looks like an attribute. It is given as one, with an
/// object or a tuple of objects, unless it is repeated, is also `dynamic` or holds a block that is.
pub fn parse_json_body(text: &str, file: FileId) -> Result<Body, Fault> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    body(&root, Scope::File, &NestedBlocks::of(&root))
}

/// A `.tfvars.json` file, whose strings are not templates.
pub fn parse_json_values(text: &str, file: FileId) -> Result<Body, Fault> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    if !matches!(root, Json::Object(..)) {
        return Err(not_an_object(&root));
    }
    body(&root, Scope::Attributes(Reading::Literal), &NestedBlocks::of(&root))
}

/// A file of Terragrunt's, whose strings are templates. Its blocks come as attributes.
pub fn parse_json_templates(text: &str, file: FileId) -> Result<Body, Fault> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    body(&root, Scope::Attributes(Reading::Template), &NestedBlocks::of(&root))
}

fn body(json: &Json<'_>, scope: Scope, nested: &NestedBlocks) -> Parsed<Body> {
    let members = members(json)?;
    let nested_kinds = nested.among(&members);
    let mut body = Body::default();
    for (key, value) in members {
        let name = key.to_name();
        match scope.role(&key.text) {
            Role::Block { labels, scope } => {
                Blocks { kind: name, scope, nested, found: &mut body.blocks }.add(
                    value,
                    &[],
                    labels,
                )?;
            }
            Role::Either if nested_kinds.contains(&*key.text) && could_be_blocks(value) => {
                let scope = Scope::Nested;
                Blocks { kind: name, scope, nested, found: &mut body.blocks }.add(value, &[], 0)?;
            }
            Role::Either => body.attributes.push(attribute(name, value, Reading::Template)?),
            Role::Attribute(reading) => body.attributes.push(attribute(name, value, reading)?),
        }
    }
    refuse_repeats(body.attributes.iter().map(|attribute| &attribute.name))?;
    Ok(body)
}

/// Collects the blocks under one key.
struct Blocks<'a> {
    kind: Name,
    scope: Scope,
    nested: &'a NestedBlocks,
    found: &'a mut Vec<Block>,
}

impl Blocks<'_> {
    /// Each label is one more level of objects around the bodies.
    fn add(&mut self, json: &Json<'_>, labels: &[Name], labels_missing: usize) -> Parsed<()> {
        if labels_missing > 0 {
            for (label, inner) in members(json)? {
                self.add(inner, &[labels, &[label.to_name()]].concat(), labels_missing - 1)?;
            }
        } else if !json.is_null() {
            for item in json.items() {
                let body = body(item, self.scope, self.nested)?;
                let span = self.kind.span.to(item.span());
                self.found.push(Block {
                    kind: self.kind.clone(),
                    labels: labels.into(),
                    body,
                    span,
                });
            }
        }
        Ok(())
    }
}

/// The members of an object or of an array of objects, without comments.
fn members<'a>(json: &'a Json<'a>) -> Parsed<Vec<&'a Member<'a>>> {
    let mut found = Vec::new();
    for item in json.items() {
        match item {
            Json::Object(members, _) => {
                found.extend(members.iter().filter(|(key, _)| key.text != COMMENT));
            }
            _ if item.is_null() => {}
            _ => return Err(not_an_object(item)),
        }
    }
    Ok(found)
}

fn not_an_object(json: &Json<'_>) -> Fault {
    Fault::new(json.span(), "expected a JSON object")
}

fn attribute(name: Name, json: &Json<'_>, reading: Reading) -> Parsed<Attribute> {
    Ok(Attribute { name, value: expression(json, reading)? })
}

fn expression(json: &Json<'_>, reading: Reading) -> Parsed<Expr> {
    let kind = match json {
        Json::Scalar(scalar) => return Ok(scalar.clone()),
        Json::String(text) => return string(text, reading),
        Json::Array(items, _) => ExprKind::Tuple(
            items.iter().map(|item| expression(item, reading)).collect::<Parsed<_>>()?,
        ),
        Json::Object(members, _) => object(members, reading)?,
    };
    Ok(Expr { kind, span: json.span() })
}

fn object(members: &[Member<'_>], reading: Reading) -> Parsed<ExprKind> {
    if reading == Reading::Literal {
        let keys: Vec<Name> = members.iter().map(|(key, _)| key.to_name()).collect();
        refuse_repeats(keys.iter())?;
    }
    let mut entries = Vec::with_capacity(members.len());
    for (key, value) in members {
        entries.push((as_key(string(key, reading)?), expression(value, reading)?));
    }
    Ok(ExprKind::Object(entries))
}

fn string(string: &JsonString<'_>, reading: Reading) -> Parsed<Expr> {
    let kind = match reading {
        // `"*"` is how Terraform 0.11 ignores all changes.
        Reading::Expression if string.text != "*" => return string.parser().whole_expression(),
        Reading::Template => string.parser().whole_template()?.kind,
        _ => ExprKind::String(normalized(&string.text)),
    };
    Ok(Expr { kind, span: string.span })
}
