//! Evaluates expressions before any module is loaded, as in Terragrunt's files and backend blocks.
//! An expression that fails becomes a gap, which affects only the values that depend on it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use tfchurn_sim::config::Folder;
use tfchurn_sim::eval::{Functions, Standalone};
use tfchurn_sim::files::Vfs;
use tfchurn_sim::guesses::{Formulas, GuessChoices, UnresolvedPaths, fingerprint};
use tfchurn_sim::message::Message;
use tfchurn_sim::syntax::{Attribute, Body, Expr, ExprKind};
use tfchurn_sim::value::{Digest, Guess, GuessSource, Privacy, Text, Value};

/// The longest chain of locals in which each depends on the previous one.
const MAX_CHAIN_LENGTH: usize = 200;

/// The names and functions that are available to an expression outside any module.
pub(crate) struct StandaloneScope<'a> {
    evaluator: Standalone,
    functions: Option<&'a dyn Functions>,
    names: BTreeMap<Text, Value>,
    /// How private the file with the expressions is. Every result is marked with this privacy.
    pub privacy: Privacy,
    pub guesses: Option<GuessedInputs<'a>>,
}

/// What a scope knows about guesses, and where it records how they are used.
#[derive(Clone, Copy)]
pub(crate) struct GuessedInputs<'a> {
    /// The values that each guess is known not to have. For example, if
    /// `get_env("STAGE") == "prod"` is tried in a separate run, this run may assume that `STAGE` is
    /// not `prod`.
    pub excluded: &'a GuessChoices,
    pub uses: &'a RefCell<GuessUses>,
}

/// What the evaluated code did with guessed values.
#[derive(Default)]
pub struct GuessUses {
    /// For each guess, the values that the code tests it for, such as `prod` in
    /// `get_env("STAGE") == "prod"`.
    pub choices: GuessChoices,
    pub unresolved_paths: UnresolvedPaths,
}

impl<'a> StandaloneScope<'a> {
    /// If `folder` is not in a git repository, expressions may read only the files in `folder` and
    /// in `readable_folders`.
    pub fn new(
        vfs: &Vfs,
        folder: &Path,
        readable_folders: Vec<PathBuf>,
        functions: Option<&'a dyn Functions>,
    ) -> StandaloneScope<'a> {
        StandaloneScope {
            evaluator: Standalone::new(Folder::new(vfs, folder), readable_folders),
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

    /// Evaluates the locals in dependency order, defines `local`, and returns its value.
    pub fn define_locals(&mut self, mut pending: Vec<&Attribute>) -> Value {
        let cycle_gap = |it: &&Attribute| {
            (it.name.text.clone(), Value::unsupported(it.name.span, "it is made from itself"))
        };
        let mut all: BTreeMap<Text, Value> = pending.iter().map(cycle_gap).collect();
        for _ in 0..MAX_CHAIN_LENGTH {
            self.define("local", Value::object(all.clone()));
            let waiting: Vec<&str> = pending.iter().map(|it| it.name.text.as_str()).collect();
            let is_ready = |it: &&Attribute| {
                !members_named(&it.value, "local").any(|name| waiting.contains(&name))
            };
            let (ready, rest): (Vec<_>, Vec<_>) = pending.iter().copied().partition(is_ready);
            if ready.is_empty() {
                return Value::object(all);
            }
            all.extend(ready.iter().map(|it| (it.name.text.clone(), self.value(&it.value))));
            pending = rest;
        }
        for local in pending {
            let reason = format!("it depends on a chain of over {MAX_CHAIN_LENGTH} locals");
            all.insert(local.name.text.clone(), Value::unsupported(local.name.span, reason));
        }
        Value::object(all)
    }

    /// Evaluates `expr`. If that fails, the result is a gap that carries the reason. In an object
    /// or a tuple, only the members that fail become gaps.
    pub fn value(&self, expr: &Expr) -> Value {
        let (names, mut formulas) = (Value::object(self.names.clone()), Formulas::default());
        let digest_of_names = || {
            let members =
                expr.descendants().into_iter().filter_map(|it| self.value_of_reference(it));
            members.fold(Digest::default(), |all, it| all.and(fingerprint(it)))
        };
        if names.contents().marked {
            formulas.names = digest_of_names();
        }
        self.guesses.iter().for_each(|it| formulas.excluded.clone_from(it.excluded));
        let result = self.evaluator.evaluate(expr, &names, self.functions, &mut formulas);
        if let Some(mut uses) = self.guesses.map(|it| it.uses.borrow_mut()) {
            uses.unresolved_paths.extend(formulas.unresolved_paths);
            for (source, values) in formulas.choices {
                uses.choices.entry(source).or_default().extend(values);
            }
        }
        let value = result.unwrap_or_else(|fault| {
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
        value.with_guess(Guess {
            formula: digest_of_names().and(expr.to_string()),
            is_unmodified: false,
            ..guess
        })
    }

    /// The value that a reference such as `local.zones` reads. For `values[key]`, it is all of
    /// `values`.
    fn value_of_reference(&self, expr: &Expr) -> Option<&Value> {
        match &expr.kind {
            ExprKind::Attribute(base, name) => self.value_of_variable(base)?.get(&name.text),
            ExprKind::Index(base, _) => self.value_of_variable(base),
            _ => None,
        }
    }

    fn value_of_variable(&self, expr: &Expr) -> Option<&Value> {
        if let ExprKind::Variable(name) = &expr.kind { self.names.get(name) } else { None }
    }

    /// The value of the attribute `name` in `body`, or null if it is not set.
    pub fn setting(&self, body: &Body, name: &str) -> Value {
        body.get(name).map_or(Value::NULL, |it| self.value(it))
    }
}

/// Hides every value in an error message, because Terragrunt does not mark which ones are secret.
fn without_values(mut message: Message) -> Message {
    message.values_mut().for_each(|it| *it = it.clone().with_privacy(Privacy::Uncommitted));
    message
}

/// The members of the variable `root` that `expr` reads. With `root` as `local`, the expression
/// `local.a + local["b"]` yields `a` and `b`.
fn members_named<'e>(expr: &'e Expr, root: &'e str) -> impl Iterator<Item = &'e str> {
    expr.descendants().into_iter().filter_map(move |it| {
        let (base, name) = match &it.kind {
            ExprKind::Attribute(base, name) => (base, name.text.as_str()),
            ExprKind::Index(base, key) => (base, key.as_str()?),
            _ => return None,
        };
        matches!(&base.kind, ExprKind::Variable(variable) if variable == root).then_some(name)
    })
}
