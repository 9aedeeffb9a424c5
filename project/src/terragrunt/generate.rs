//! Evaluates `generate` blocks, which make Terragrunt write files beside a unit's code.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind, TemplatePart};
use tfchurn_sim::value::{Text, Value};

use crate::expressions::StandaloneScope;

/// The text that is written in place of an unknown value in a template. It is valid HCL both by
/// itself and inside a string.
const PLACEHOLDER: &str = "0";

#[derive(Clone)]
pub(super) struct GeneratedFile {
    pub settings: Value,
    /// The `contents`, with a placeholder for each unknown interpolation.
    pub text: Option<String>,
    /// Where the `contents` are written, if they are in a `generate` block.
    pub span: Option<Span>,
}

impl GeneratedFile {
    /// Where the file is written. `None` if it is disabled, or its path is unknown or leaves the folder.
    pub fn path(&self) -> Option<&Path> {
        let is_disabled = self.settings.get("disable").and_then(Value::as_bool) == Some(true);
        let path = Path::new(self.settings.get("path")?.as_str()?);
        let is_inside =
            path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        (is_inside && !is_disabled).then_some(path)
    }

    pub fn skips_existing_file(&self) -> bool {
        self.settings.get("if_exists").and_then(Value::as_str) == Some("skip")
    }
}

/// The files from `generate` blocks and from the `generate` attribute, by name.
pub(super) fn all(body: &Body, scope: &StandaloneScope) -> BTreeMap<Text, GeneratedFile> {
    let generated = |settings: Value, written: Option<&Expr>| {
        let whole = settings.get("contents").and_then(Value::as_str).map(Into::into);
        let partial = || match &written?.kind {
            ExprKind::Template(parts) => Some(rendered(parts, scope, written?)),
            _ => None,
        };
        GeneratedFile { text: whole.or_else(partial), settings, span: written.map(|it| it.span) }
    };
    let of_block = |Block { labels, body, .. }: &Block| {
        let settings = Value::object(
            body.attributes.iter().map(|it| (it.name.text.clone(), scope.value(&it.value))),
        );
        Some((labels.first()?.text.clone(), generated(settings, body.get("contents"))))
    };
    let listed = scope.setting(body, "generate");
    let listed = listed.as_map().into_iter().flat_map(|it| it.entries());
    listed
        .map(|(name, it)| (name.clone(), generated(it.clone(), None)))
        .chain(body.blocks_of("generate").filter_map(of_block))
        .collect()
}

/// Renders a partly unknown template, one part at a time.
fn rendered(parts: &[TemplatePart], scope: &StandaloneScope, whole: &Expr) -> String {
    let part = |part: &TemplatePart| {
        let value =
            scope.value(&Expr { kind: ExprKind::Template(vec![part.clone()]), span: whole.span });
        match (value.as_str(), part) {
            (Some(text), _) => text.to_owned(),
            (None, TemplatePart::If { condition, then, otherwise }) => {
                let is_true = scope.value(condition).as_bool() == Some(true);
                rendered(if is_true { then } else { otherwise }, scope, whole)
            }
            (None, TemplatePart::Interpolation(_)) => PLACEHOLDER.into(),
            (None, _) => String::new(),
        }
    };
    parts.iter().map(part).collect()
}
