//! The files that Terragrunt writes beside a unit's code.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use tfchurn_sim::syntax::{Block, Body, Expr, ExprKind, TemplatePart};
use tfchurn_sim::value::{Text, Value};

use crate::expressions::Scope;

/// Stands for what is not known in a template. It can be read both as a number and within a string.
const FILLER: &str = "0";

#[derive(Clone)]
pub(super) struct Generated {
    pub settings: Value,
    /// `contents` as far as it is known.
    pub text: Option<String>,
}

impl Generated {
    pub fn path(&self) -> Option<&Path> {
        let is_disabled = self.settings.get("disable").and_then(Value::as_bool) == Some(true);
        let path = Path::new(self.settings.get("path")?.as_str()?);
        let is_inside =
            path.components().all(|it| matches!(it, Component::Normal(_) | Component::CurDir));
        (is_inside && !is_disabled).then_some(path)
    }

    pub fn spares_a_file(&self) -> bool {
        self.settings.get("if_exists").and_then(Value::as_str) == Some("skip")
    }
}

/// From `generate` blocks, and from the attribute of that name.
pub(super) fn all(body: &Body, scope: &Scope) -> BTreeMap<Text, Generated> {
    let generated = |settings: Value, written: Option<&Expr>| {
        let whole = settings.get("contents").and_then(Value::as_str).map(Into::into);
        let in_part = || match &written?.kind {
            ExprKind::Template(parts) => Some(rendered(parts, scope, written?)),
            _ => None,
        };
        Generated { text: whole.or_else(in_part), settings }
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

fn rendered(parts: &[TemplatePart], scope: &Scope, whole: &Expr) -> String {
    let part = |part: &TemplatePart| {
        let alone =
            scope.value(&Expr { kind: ExprKind::Template(vec![part.clone()]), span: whole.span });
        match (alone.as_str(), part) {
            (Some(text), _) => text.to_owned(),
            (None, TemplatePart::If { condition, then, otherwise }) => {
                let holds = scope.value(condition).as_bool() == Some(true);
                rendered(if holds { then } else { otherwise }, scope, whole)
            }
            (None, TemplatePart::Interpolation(_)) => FILLER.into(),
            (None, _) => String::new(),
        }
    };
    parts.iter().map(part).collect()
}
