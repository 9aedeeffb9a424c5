//! Terraform's built-in functions, except `try`, `can` and `convert`, which take unevaluated expressions.
//!
//! Each family of functions has a file that opens with a table of signatures. A signature declares
//! how unknowns and marks are handled, and [`Function::call`] acts on that, so a body contains only
//! what is special to its function.

mod call;
mod conversion;
mod crypto;
mod decimal;
mod encoding;
mod file;
mod format;
mod go_regex;
mod host;
mod json;
mod map;
mod network;
mod number;
mod pattern;
mod search;
mod sequence;
mod set;
mod signature;
mod string;
#[cfg(test)]
pub(crate) mod testing;
mod text;
mod tfvars;
mod time;
mod yaml_decode;
mod yaml_encode;

use std::sync::LazyLock;

pub(crate) use file::ABSPATH;
pub(crate) use host::FOLDER_IN_MEMORY;
pub use host::{CallTime, FunctionError, Host};
use rustc_hash::FxHashMap;
pub use signature::Function;

const FAMILIES: &[&[Function]] = &[
    conversion::FUNCTIONS,
    crypto::FUNCTIONS,
    encoding::FUNCTIONS,
    file::FUNCTIONS,
    format::FUNCTIONS,
    json::FUNCTIONS,
    map::FUNCTIONS,
    network::FUNCTIONS,
    number::FUNCTIONS,
    pattern::FUNCTIONS,
    search::FUNCTIONS,
    sequence::FUNCTIONS,
    set::FUNCTIONS,
    string::FUNCTIONS,
    tfvars::FUNCTIONS,
    time::FUNCTIONS,
    yaml_decode::FUNCTIONS,
    yaml_encode::FUNCTIONS,
];

/// The function called `name`, with or without the `core::` prefix.
pub fn lookup(name: &str) -> Option<&'static Function> {
    static BY_NAME: LazyLock<FxHashMap<&str, &Function>> =
        LazyLock::new(|| all().map(|function| (function.name(), function)).collect());
    BY_NAME.get(name.strip_prefix("core::").unwrap_or(name)).copied()
}

/// Every built-in function.
pub fn all() -> impl Iterator<Item = &'static Function> {
    FAMILIES.iter().copied().flatten()
}
