//! Expressions that are read before any module is loaded. One that fails costs only what depends on it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::eval::{Functions, Standalone};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::guesses::{Choices, Formulas, UnresolvedPaths, fingerprint};
use tfchurn_sim::message::Message;
use tfchurn_sim::syntax::{Attribute, Body, Expr, ExprKind};
use tfchurn_sim::value::{Digest, Guess, GuessSource, Privacy, Text, Value};

/// How many locals may each be made from the one before.
const LONGEST_CHAIN: usize = 200;

pub(crate) struct Scope<'a> {
    evaluator: Standalone,
    functions: Option<&'a dyn Functions>,
    names: BTreeMap<Text, Value>,
    /// Of the file that the expressions are in.
    pub privacy: Privacy,
    /// What guesses are known not to be, and where to note what the code does with them.
    pub guesses: Option<(&'a Choices, &'a RefCell<GuessUses>)>,
}

#[derive(Default)]
pub struct GuessUses {
    /// The values that the code tells apart for each guess.
    pub choices: Choices,
    pub unresolved_paths: UnresolvedPaths,
}

impl<'a> Scope<'a> {
    /// Outside a repository, files may be read in `folder` and in the `others`.
    pub fn new(
        vfs: &Vfs,
        folder: &Path,
        others: Vec<PathBuf>,
        functions: Option<&'a dyn Functions>,
    ) -> Scope<'a> {
        Scope {
            evaluator: Standalone::new(Folder::new(vfs, folder), others),
            privacy: Privacy::Public,
            guesses: None,
            functions,
            names: BTreeMap::new(),
        }
    }

    pub fn define(&mut self, name: &str, value: Value) {
        self.names.insert(name.into(), value);
    }

    pub fn named(&self, name: &str) -> Option<&Value> {
        self.names.get(name)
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
        let (names, mut formulas) = (Value::object(self.names.clone()), Formulas::default());
        let read = || {
            let members = expr.descendants().into_iter().filter_map(|it| self.named_by(it));
            members.fold(Digest::default(), |all, it| all.and(fingerprint(it)))
        };
        if names.contents().marked {
            formulas.names = read();
        }
        self.guesses.iter().for_each(|it| formulas.excluded.clone_from(it.0));
        let whole = self.evaluator.evaluate(expr, &names, self.functions, &mut formulas);
        if let Some(mut uses) = self.guesses.map(|it| it.1.borrow_mut()) {
            uses.unresolved_paths.extend(formulas.unresolved_paths);
            for (source, values) in formulas.choices {
                uses.choices.entry(source).or_default().extend(values);
            }
        }
        let value = whole.unwrap_or_else(|fault| {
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
            parts.unwrap_or_else(|| Value::unsupported(fault.span, without_values(fault.message)))
        });
        let value = value.with_privacy(self.privacy);
        if !value.is_unknown() || !value.guesses().is_empty() {
            return value;
        }
        let guess = Guess::of(GuessSource::Expression);
        value.with_guess(Guess { formula: read().and(expr.to_string()), is_itself: false, ..guess })
    }

    /// The value of a name such as `local.zones` or `values`.
    fn named_by(&self, expr: &Expr) -> Option<&Value> {
        match &expr.kind {
            ExprKind::Attribute(base, name) => self.named_by_root(base)?.get(&name.text),
            ExprKind::Index(base, _) => self.named_by_root(base),
            _ => None,
        }
    }

    fn named_by_root(&self, expr: &Expr) -> Option<&Value> {
        if let ExprKind::Variable(name) = &expr.kind { self.names.get(name) } else { None }
    }

    /// Null if it is not set.
    pub fn setting(&self, body: &Body, name: &str) -> Value {
        body.get(name).map_or(Value::NULL, |it| self.value(it))
    }
}

/// Nothing marks which of Terragrunt's values are secrets, so a failure quotes none.
fn without_values(mut message: Message) -> Message {
    message.values_mut().for_each(|it| *it = it.clone().with_privacy(Privacy::Uncommitted));
    message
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
