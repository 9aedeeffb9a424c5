//! Expressions that are read before any module is loaded. One that fails costs only what depends on it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::eval::{Functions, Standalone};
use tfchurn_sim::syntax::{Attribute, Body, Expr, ExprKind};
use tfchurn_sim::value::{Text, Value};

/// How many locals may each be made from the one before.
const LONGEST_CHAIN: usize = 200;

pub(crate) struct Scope<'a> {
    evaluator: Standalone,
    functions: Option<&'a dyn Functions>,
    names: BTreeMap<Text, Value>,
}

impl<'a> Scope<'a> {
    /// Outside a repository, files may be read in `folder` and in the `others`.
    pub fn new(
        folder: &Path,
        others: Vec<PathBuf>,
        functions: Option<&'a dyn Functions>,
    ) -> Scope<'a> {
        Scope {
            evaluator: Standalone::new(Folder::on_disk(folder), others),
            functions,
            names: BTreeMap::new(),
        }
    }

    pub fn define(&mut self, name: &str, value: Value) {
        self.names.insert(name.into(), value);
    }

    /// Defines `local`, and gives it.
    pub fn define_locals(&mut self, mut pending: Vec<&Attribute>) -> Value {
        let circular = |it: &&Attribute| {
            (it.name.text.clone(), Value::unsupported(it.name.span, "it is made from itself"))
        };
        let mut all: BTreeMap<Text, Value> = pending.iter().map(circular).collect();
        for _ in 0..LONGEST_CHAIN {
            self.define("local", Value::object(all.clone()));
            let waiting: Vec<&str> = pending.iter().map(|it| it.name.text.as_str()).collect();
            let is_ready = |it: &&Attribute| {
                !members_named(&it.value, "local").any(|name| waiting.contains(&name))
            };
            let (ready, rest): (Vec<_>, Vec<_>) = pending.iter().copied().partition(is_ready);
            if ready.is_empty() {
                break;
            }
            all.extend(ready.iter().map(|it| (it.name.text.clone(), self.value(&it.value))));
            pending = rest;
        }
        Value::object(all)
    }

    /// What fails is a gap, which says why.
    pub fn value(&self, expr: &Expr) -> Value {
        let whole =
            self.evaluator.evaluate(expr, &Value::object(self.names.clone()), self.functions);
        whole.unwrap_or_else(|fault| {
            let member = |(key, it): &(Expr, Expr)| {
                Some((self.value(key).as_text()?.clone(), self.value(it)))
            };
            let parts = match &expr.kind {
                ExprKind::Object(members) => {
                    members.iter().map(member).collect::<Option<Vec<_>>>().map(Value::object)
                }
                ExprKind::Tuple(items) => {
                    Some(Value::tuple(items.iter().map(|it| self.value(it)).collect()))
                }
                _ => None,
            };
            parts.unwrap_or_else(|| Value::unsupported(fault.span, fault.message))
        })
    }

    /// Null if it is not set.
    pub fn setting(&self, body: &Body, name: &str) -> Value {
        body.get(name).map_or(Value::NULL, |it| self.value(it))
    }
}

/// The `name` of each `root.name` in `expr`.
fn members_named<'e>(expr: &'e Expr, root: &'e str) -> impl Iterator<Item = &'e str> {
    expr.descendants().into_iter().filter_map(move |it| {
        let (base, name) = match &it.kind {
            ExprKind::Attribute(base, name) => (base, name.text.as_str()),
            ExprKind::Index(base, key) => (base, key.as_str()?),
            _ => return None,
        };
        matches!(&base.kind, ExprKind::Variable(own) if own == root).then_some(name)
    })
}
