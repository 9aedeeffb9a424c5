//! Lowers a traversal such as `aws_instance.node[*].id`, and finds what it refers to.

use super::lower::{Binding, Lowering, record};
use super::{Callee, Term, TermKind};
use super::{NodeId, Reference, RepetitionKind};
use crate::address::{BlockName, Key, Mode};
use crate::diagnostic::SpanError;
use crate::functions::ABSPATH;
use crate::semantics::{Feature, Quirk};
use crate::source::Span;
use crate::syntax::{Expr, ExprKind};
use crate::value::{Text, Value};

/// A traversal, split into its prefixes. For `var.a[0]`, `steps` holds `var`, `var.a` and `var.a[0]`.
struct Traversal<'e> {
    steps: Vec<&'e Expr>,
    /// How many steps have been lowered.
    steps_lowered: usize,
}

impl<'e> Traversal<'e> {
    fn of(expr: &'e Expr) -> Traversal<'e> {
        let base = |step: &&'e Expr| match &step.kind {
            ExprKind::Attribute(base, _) | ExprKind::Index(base, _) => Some(&**base),
            ExprKind::Splat { source, .. } => Some(&**source),
            _ => None,
        };
        let mut steps: Vec<_> = std::iter::successors(Some(expr), base).collect();
        steps.reverse();
        Traversal { steps, steps_lowered: 1 }
    }

    fn ahead(&self, distance: usize) -> Option<&'e ExprKind> {
        self.steps.get(self.steps_lowered + distance).map(|step| &step.kind)
    }

    fn name_ahead(&self, distance: usize) -> Option<&'e Text> {
        if let ExprKind::Attribute(_, name) = self.ahead(distance)? {
            Some(&name.text)
        } else {
            None
        }
    }

    fn literal_key_ahead(&self) -> Option<Key> {
        let ExprKind::Index(_, key) = self.ahead(0)? else { return None };
        Key::literal(key)
    }

    fn take_name(&mut self, after: &str) -> Result<&'e Text, SpanError> {
        let name = self.name_ahead(0);
        let name =
            name.ok_or_else(|| self.fault(format!("`{after}` must be followed by a name")))?;
        self.steps_lowered += 1;
        Ok(name)
    }

    fn term(&self, kind: TermKind) -> Term {
        Term { kind, span: self.span() }
    }

    fn span(&self) -> Span {
        self.steps[self.steps_lowered - 1].span
    }

    fn fault(&self, message: impl ToString) -> SpanError {
        SpanError::new(self.span(), message)
    }
}

impl Lowering<'_> {
    pub(super) fn traversal(&mut self, expr: &Expr) -> Result<Term, SpanError> {
        let mut path = Traversal::of(expr);
        self.expressions += path.steps.len();
        let mut term = match &path.steps[0].kind {
            ExprKind::Variable(name) => self.root(name, &mut path)?,
            ExprKind::SplatItem => {
                let depth = self.bound.iter().rposition(|it| *it == Binding::SplatItem);
                path.term(TermKind::Bound(depth.ok_or_else(|| path.fault("a stray splat"))?))
            }
            _ => self.term(path.steps[0])?,
        };
        while path.ahead(0).is_some() {
            term = self.step(term, &mut path)?;
        }
        Ok(term)
    }

    fn step(&mut self, base: Term, path: &mut Traversal) -> Result<Term, SpanError> {
        let kind = match path.ahead(0) {
            Some(ExprKind::Attribute(_, name)) => {
                TermKind::Attribute(Box::new(base), name.text.clone())
            }
            Some(ExprKind::Index(_, key)) => TermKind::Index(Box::new([base, self.term(key)?])),
            Some(ExprKind::Splat { each, .. }) => {
                self.bound.push(Binding::SplatItem);
                let each = self.traversal(each);
                self.bound.pop();
                TermKind::Splat(Box::new([base, each?]))
            }
            _ => return Ok(base),
        };
        path.steps_lowered += 1;
        Ok(path.term(kind))
    }

    /// Resolves the name that a traversal starts with, and consumes the steps that belong to it.
    fn root(&mut self, root: &Text, path: &mut Traversal) -> Result<Term, SpanError> {
        if let Some(term) = self.bound_variable(root, path) {
            return Ok(term);
        }
        if root == "self" && self.has_self {
            return Ok(path.term(TermKind::SelfObject));
        }
        let name = path
            .take_name(root)
            .map_err(|_| path.fault(format!("`{root}` is not defined here")))?;
        let undeclared =
            |path: &Traversal, what| path.fault(format!("{what} `{name}` is not declared"));
        let kind = match (root.as_str(), name.as_str()) {
            ("var" | "local", _) => {
                let (table, what) = match root.as_str() {
                    "var" => (&self.names.variables, "variable"),
                    _ => (&self.names.locals, "local value"),
                };
                let node = *table.get(name).ok_or_else(|| undeclared(path, what))?;
                let declared = self.declared(node, None, path);
                TermKind::Collapses(Quirk::ReferenceCollapses, Box::new(declared))
            }
            ("count", "index") if self.repetition == RepetitionKind::Count => TermKind::InstanceKey,
            ("each", "key") if self.repetition == RepetitionKind::ForEach => TermKind::InstanceKey,
            ("each", "value") if self.repetition == RepetitionKind::ForEach => TermKind::EachValue,
            ("path", "module") => TermKind::Constant(Value::String(self.names.path.clone())),
            ("path", "root") => TermKind::Constant(".".into()),
            ("path", "cwd") => TermKind::Call {
                callee: Callee::BuiltIn(&ABSPATH),
                arguments: vec![path.term(TermKind::Constant(".".into()))],
                spreads: false,
            },
            ("terraform" | "tofu", "workspace" | "env") => TermKind::Workspace,
            ("terraform" | "tofu", "applying") => TermKind::Constant(false.into()),
            ("count" | "each" | "path" | "terraform" | "self", _) => {
                return Err(path.fault(format!("`{root}.{name}` is not defined here")));
            }
            ("module", _) => return self.module(name, path),
            // An ephemeral value is never stored, so it cannot change a plan.
            ("ephemeral", _) => TermKind::Constant(Value::opaque(name, &[]).sensitive()),
            ("data" | "resource", _) => {
                let mode = if root == "data" { Mode::Data } else { Mode::Managed };
                let block =
                    BlockName { mode, kind: name.clone(), name: path.take_name(name)?.clone() };
                return self.resource(&block, path);
            }
            _ => {
                let block =
                    BlockName { mode: Mode::Managed, kind: root.clone(), name: name.clone() };
                return self.resource(&block, path);
            }
        };
        Ok(path.term(kind))
    }

    /// Resolves `name` as the variable of an enclosing `for` or `dynamic` block, if it is one.
    fn bound_variable(&self, name: &Text, path: &mut Traversal) -> Option<Term> {
        let depth = self.bound.iter().rposition(|binding| match binding {
            Binding::Named(bound_name) | Binding::Iterator(bound_name) => bound_name == name,
            _ => false,
        })?;
        if !matches!(self.bound[depth], Binding::Iterator(_)) {
            return Some(path.term(TermKind::Bound(depth)));
        }
        let members = [("key", depth - 1), ("value", depth)];
        let wanted = path.name_ahead(0);
        if let Some((_, depth)) =
            members.iter().find(|(name, _)| wanted.is_some_and(|it| it == name))
        {
            path.steps_lowered += 1;
            return Some(path.term(TermKind::Bound(*depth)));
        }
        let members = members.map(|(name, depth)| (name.into(), path.term(TermKind::Bound(depth))));
        Some(path.term(record(members.into())))
    }

    fn declared(&mut self, node: NodeId, key: Option<Key>, path: &Traversal) -> Term {
        self.references.push(Reference { node, key, span: path.span() });
        path.term(TermKind::Declared(self.names.slot(node)))
    }

    fn resource(&mut self, block: &BlockName, path: &mut Traversal) -> Result<Term, SpanError> {
        let found = self.names.resources.get(block).copied();
        let (node, repetition) =
            found.ok_or_else(|| path.fault(format!("`{block}` is not declared")))?;
        let key = path.literal_key_ahead();
        let mut term = self.declared(node, key.clone(), path);
        // Before 0.12, `r.id` and `r.0.id` both meant the first instance, with or without `count`.
        match repetition {
            RepetitionKind::Single if key == Some(Key::Index(0)) => path.steps_lowered += 1,
            RepetitionKind::Count if path.name_ahead(0).is_some() => {
                let first = path.term(TermKind::Constant(0usize.into()));
                term = path.term(TermKind::Index(Box::new([term, first])));
            }
            _ => {}
        }
        while path.name_ahead(0).is_some() || path.literal_key_ahead().is_some() {
            term = self.step(term, path)?;
        }
        match path.ahead(0) {
            Some(ExprKind::Splat { .. }) => term = self.step(term, path)?,
            Some(_) => self.features.add(Feature::Expressions),
            None => {}
        }
        Ok(path.term(TermKind::Collapses(Quirk::ReferenceCollapses, Box::new(term))))
    }

    /// Lowers a reference to the module call `name`.
    ///
    /// `module.a.id` depends only on the output `id`, whereas `module.a` depends on everything in the
    /// module. This lets two modules use each other's outputs without forming a cycle.
    fn module(&mut self, name: &Text, path: &mut Traversal) -> Result<Term, SpanError> {
        let names = self.names;
        let call = names.calls.get(name);
        let call = call.ok_or_else(|| path.fault(format!("module `{name}` is not declared")))?;
        let key = path.literal_key_ahead();
        let output_name = match call.repetition {
            RepetitionKind::Single => path.name_ahead(0),
            _ => key.as_ref().and(path.name_ahead(1)),
        };
        let found =
            output_name.and_then(|output_name| call.outputs.as_ref()?.get_key_value(output_name));
        let Some((output_name, &(node, output))) = found else {
            return Ok(self.declared(call.end, key, path));
        };
        self.references.push(Reference { node, key, span: path.span() });
        Ok(path.term(TermKind::Output {
            call: names.slot(call.start),
            output,
            name: output_name.clone(),
        }))
    }
}
