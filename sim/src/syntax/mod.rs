//! Parses HCL into a syntax tree, and prints a tree as HCL.
//!
//! One tolerant grammar serves every release: HCL 2, plus the forms of Terraform 0.11 that HCL 2 dropped.
//!
//! No tree is deeper than [`crate::limits::NESTING`], so a consumer may recurse on it.

mod body;
mod collection;
mod expression;
mod faults;
mod json;
mod parser;
mod pieces;
mod print;
mod regions;
mod replace;
mod template;
mod tree;

pub use json::{parse_json_body, parse_json_templates, parse_json_values};
use parser::Parser;
pub use regions::{Region, RegionKind, regions};
pub use tree::*;

use crate::diagnostic::SpanError;
use crate::source::FileId;

/// Parses a `.tf` or `.tfvars` file.
pub fn parse_body(text: &str, file: FileId) -> Result<Body, SpanError> {
    Parser::of_file(text, file)?.whole_body()
}

/// Parses one expression, as in `-var 'x=[1, 2]'`. Line breaks do not end it.
pub fn parse_expression(text: &str, file: FileId) -> Result<Expr, SpanError> {
    Parser::of_file(text, file)?.whole_expression()
}

/// Parses a template without quotes, as `templatefile` reads it. Line endings are kept as they are.
pub fn parse_template(text: &str, file: FileId) -> Result<Expr, SpanError> {
    Parser::of_file(text, file)?.whole_template()
}
