//! The words that a configuration itself names, such as `"prod"` in `var.env == "prod"`, which are
//! not secret. Also has the helpers that extract texts and words from values.

use std::collections::BTreeSet;

use tfchurn_sim::config::Config;
use tfchurn_sim::syntax::{BinaryOperator, Expr, ExprKind};
use tfchurn_sim::value::{Text, Value, with_short_ids};

/// Returns the keys that the code writes or looks up, and the strings that it compares values with.
pub(super) fn of(config: &Config) -> BTreeSet<Text> {
    let mut folders = BTreeSet::new();
    let modules = config.modules.iter().filter(|module| folders.insert(&module.folder));
    let blocks = modules.flat_map(|module| module.blocks.iter());
    let expressions = blocks
        .flat_map(|block| block.body.expressions())
        .filter(|it| !config.sources[it.span.file].is_secret);
    let mut found: BTreeSet<Text> = expressions.flat_map(named_by).map(Into::into).collect();
    let facts = config.resources().filter_map(|(_, resource)| resource.facts.as_ref());
    found.extend(facts.flat_map(|it| it.returns.values()).flat_map(texts_in));
    found
}

fn named_by(expr: &Expr) -> Vec<&str> {
    let operands: Vec<&Expr> = match &expr.kind {
        ExprKind::Attribute(_, name) => return vec![&name.text],
        ExprKind::Object(members) => members.iter().map(|(key, _)| key).collect(),
        ExprKind::Index(_, key) => vec![key],
        ExprKind::Binary(BinaryOperator::Equal | BinaryOperator::NotEqual, left, right) => {
            vec![left, right]
        }
        ExprKind::Call(call) => match (call.name.text.as_str(), &call.arguments[..]) {
            ("contains", [list, item]) => list.children().into_iter().chain([item]).collect(),
            ("lookup", [_, key, ..]) => vec![key],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    };
    operands.into_iter().filter_map(Expr::as_str).collect()
}

/// Every string and number in a value, as it is printed. The keys of maps are left out.
pub fn texts_in(value: &Value) -> Vec<Text> {
    let mut found = Vec::new();
    value.any(&mut |part| {
        found.extend(text_of(part));
        false
    });
    found
}

pub(super) fn text_of(value: &Value) -> Option<Text> {
    match value.bare() {
        Value::String(text) => Some(with_short_ids(text).into()),
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    }
}

/// The keys of every map in a value.
pub(super) fn keys_in(value: &Value) -> Vec<Text> {
    let mut found = Vec::new();
    value.any(&mut |part| {
        found.extend(part.as_map().into_iter().flat_map(|map| map.keys().iter().cloned()));
        false
    });
    found
}

/// The runs of letters and digits in a text.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Whether text from the code looks like an ordinary setting, such as a zone, a size or a range.
/// Such text may be shown, unless it is marked sensitive.
pub fn is_plain_setting(text: &str) -> bool {
    const MAX_LENGTH: usize = 30;
    let is_plain_word = |word: &str| {
        let rest = word.strip_prefix(|it: char| it.is_ascii_uppercase()).unwrap_or(word);
        rest.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    text.len() <= MAX_LENGTH
        && text.split([' ', '-', '_', '.', ',', '/', ':', '%']).all(is_plain_word)
}
