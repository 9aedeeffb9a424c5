//! Terraform's JSON syntax, turned into the tree that the native syntax would give.

mod layout;
mod nested;
mod reader;

use layout::{BodyKind, KeyRole, StringSyntax};
use nested::{NestedBlocks, could_be_blocks};
use reader::{Json, JsonMember, JsonString};

use super::body::reject_duplicates;
use super::collection::as_key;
use super::parser::{ParseResult, Parser, normalized};
use super::{Attribute, Block, Body, Expr, ExprKind, Name};
use crate::diagnostic::SpanError;
use crate::source::FileId;

/// In a block's body, a member with this key is a comment. In an attribute's value it is ordinary data.
const COMMENT: &str = "//";

/// Parses a `.tf.json` file.
///
/// Without a schema, a provider's nested block looks like an attribute, so it is normally returned as
/// an attribute whose value is an object or a tuple of objects. It is returned as a block only if its
/// key is repeated, if a `dynamic` block has the same name, or if it contains a block of either kind.
pub fn parse_json_body(text: &str, file: FileId) -> Result<Body, SpanError> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    body(&root, BodyKind::File, &NestedBlocks::of(&root))
}

/// Parses a `.tfvars.json` file, whose strings are not templates.
pub fn parse_json_values(text: &str, file: FileId) -> Result<Body, SpanError> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    if !matches!(root, Json::Object(..)) {
        return Err(not_an_object(&root));
    }
    body(&root, BodyKind::Attributes(StringSyntax::Literal), &NestedBlocks::of(&root))
}

/// Parses a Terragrunt JSON file, whose strings are templates. Its blocks are returned as attributes.
pub fn parse_json_templates(text: &str, file: FileId) -> Result<Body, SpanError> {
    let root = reader::read(Parser::of_file(text, file)?)?;
    body(&root, BodyKind::Attributes(StringSyntax::Template), &NestedBlocks::of(&root))
}

fn body(json: &Json<'_>, body_kind: BodyKind, nested: &NestedBlocks) -> ParseResult<Body> {
    let members = members(json)?;
    let nested_kinds = nested.block_keys_among(&members);
    let mut body = Body::default();
    for (key, value) in members {
        let name = key.to_name();
        match body_kind.role(&key.text) {
            KeyRole::Block { labels, body_kind } => {
                Blocks { kind: name, body_kind, nested, found: &mut body.blocks }.add(
                    value,
                    &[],
                    labels,
                )?;
            }
            KeyRole::Either if nested_kinds.contains(&*key.text) && could_be_blocks(value) => {
                let body_kind = BodyKind::Nested;
                Blocks { kind: name, body_kind, nested, found: &mut body.blocks }.add(
                    value,
                    &[],
                    0,
                )?;
            }
            KeyRole::Either => {
                body.attributes.push(attribute(name, value, StringSyntax::Template)?)
            }
            KeyRole::Attribute(syntax) => body.attributes.push(attribute(name, value, syntax)?),
        }
    }
    reject_duplicates(body.attributes.iter().map(|attribute| &attribute.name))?;
    Ok(body)
}

/// Collects the blocks under one key.
struct Blocks<'a> {
    kind: Name,
    body_kind: BodyKind,
    nested: &'a NestedBlocks,
    found: &'a mut Vec<Block>,
}

impl Blocks<'_> {
    /// Adds the blocks in `json`. Each label is one level of objects, as in
    /// `{"aws_vpc": {"main": {…}}}`. `labels` are those read so far, and `labels_missing` is how
    /// many levels are left before the bodies.
    fn add(&mut self, json: &Json<'_>, labels: &[Name], labels_missing: usize) -> ParseResult<()> {
        if labels_missing > 0 {
            for (label, inner) in members(json)? {
                self.add(inner, &[labels, &[label.to_name()]].concat(), labels_missing - 1)?;
            }
        } else if !json.is_null() {
            for item in json.items() {
                let body = body(item, self.body_kind, self.nested)?;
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
fn members<'a>(json: &'a Json<'a>) -> ParseResult<Vec<&'a JsonMember<'a>>> {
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

fn not_an_object(json: &Json<'_>) -> SpanError {
    SpanError::new(json.span(), "expected a JSON object")
}

fn attribute(name: Name, json: &Json<'_>, syntax: StringSyntax) -> ParseResult<Attribute> {
    Ok(Attribute { name, value: expression(json, syntax)? })
}

fn expression(json: &Json<'_>, syntax: StringSyntax) -> ParseResult<Expr> {
    let kind = match json {
        Json::Scalar(scalar) => return Ok(scalar.clone()),
        Json::String(text) => return string(text, syntax),
        Json::Array(items, _) => ExprKind::Tuple(
            items.iter().map(|item| expression(item, syntax)).collect::<ParseResult<_>>()?,
        ),
        Json::Object(members, _) => object(members, syntax)?,
    };
    Ok(Expr { kind, span: json.span() })
}

fn object(members: &[JsonMember<'_>], syntax: StringSyntax) -> ParseResult<ExprKind> {
    if syntax == StringSyntax::Literal {
        let keys: Vec<Name> = members.iter().map(|(key, _)| key.to_name()).collect();
        reject_duplicates(keys.iter())?;
    }
    let mut entries = Vec::with_capacity(members.len());
    for (key, value) in members {
        entries.push((as_key(string(key, syntax)?), expression(value, syntax)?));
    }
    Ok(ExprKind::Object(entries))
}

fn string(string: &JsonString<'_>, syntax: StringSyntax) -> ParseResult<Expr> {
    let kind = match syntax {
        // `"*"` is how Terraform 0.11 ignores all changes.
        StringSyntax::Expression if string.text != "*" => {
            return string.parser().whole_expression();
        }
        StringSyntax::Template => string.parser().whole_template()?.kind,
        _ => ExprKind::String(normalized(&string.text)),
    };
    Ok(Expr { kind, span: string.span })
}
