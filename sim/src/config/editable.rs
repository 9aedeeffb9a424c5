//! Lists, maps, counts and flags written into the code. Users edit those as they do variables, so each
//! gets a name by which a step can replace it.

use super::Loader;
use super::{Callee, Lowering, Module, ModuleId, Node, NodeId, NodeKind, Term, TermKind};
use crate::diagnostic::Fault;
use crate::source::Span;
use crate::syntax::Expr;
use crate::term::Arrangement;
use crate::value::{Text, Value};

#[derive(Clone, Debug)]
pub struct Literal {
    /// Such as `local.zones`, `module.vpc.azs` or `aws_instance.node.count`.
    pub name: Text,
    pub written: Written,
    pub span: Span,
    /// The declaration whose value it is part of.
    pub node: NodeId,
    /// Whether `concat` puts more after it, so that its end is the middle of what the name stands for.
    pub is_followed: bool,
}

impl Literal {
    fn new(name: Text, written: Written, span: Span, node: NodeId) -> Literal {
        Literal { name, written, span, node, is_followed: false }
    }
}

#[derive(Clone, Debug)]
pub enum Written {
    Constant(Value),
    /// A collection of expressions, each of which stands as `{ written = n }`.
    Arranged(Value),
    /// A call such as `fileset(…)`, whose result is known once it has run.
    Read,
}

/// Functions whose literal arguments are the collection itself, and not a setting.
const PASS_THROUGH: [&str; 10] = [
    "concat", "distinct", "element", "flatten", "length", "merge", "range", "tolist", "tomap",
    "toset",
];
/// These too, but only where the argument is plainly a collection.
const REARRANGING: [&str; 12] = [
    "chunklist",
    "coalesce",
    "coalescelist",
    "compact",
    "keys",
    "lookup",
    "reverse",
    "setproduct",
    "setunion",
    "slice",
    "sort",
    "zipmap",
];
const READING: [&str; 5] = ["csvdecode", "fileset", "jsondecode", "split", "yamldecode"];

/// What an expression's value is used as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    /// A setting, or a document such as a policy.
    Setting,
    /// Something whose elements may become instances.
    Collection,
    /// Likewise, and if it is an object then its members are elements and not settings.
    Table,
}

impl Loader {
    /// Lowers `expr`, the setting `name` of the module that `lowering` is for.
    pub(super) fn editable(
        &mut self,
        node: NodeId,
        name: &str,
        expr: &Expr,
        lowering: &mut Lowering,
    ) -> Result<Term, Fault> {
        let mut term = lowering.term(expr)?;
        if let Some(whole) = self.full_name(name, lowering) {
            // The plainest literals come first, so that their names do not depend on the rest.
            self.name_plain(node, &whole, self.literals.len(), &mut term);
        }
        let usage = if name.ends_with(".for_each") { Usage::Table } else { Usage::Collection };
        self.name_sources(node, name, usage, &mut term, lowering);
        Ok(lowering.finish(term))
    }

    /// Names the collections in `term` that have no name yet.
    pub(super) fn name_sources(
        &mut self,
        node: NodeId,
        name: &str,
        usage: Usage,
        term: &mut Term,
        lowering: &Lowering,
    ) {
        if let Some(whole) = self.full_name(name, lowering) {
            let mut namer = Namer { loader: self, node };
            match term.constant() {
                Some(Value::Bool(_)) => namer.member(|| whole.clone(), usage, term),
                _ => namer.within(&whole, usage, term),
            }
            self.mark_followed(term);
        }
    }

    fn mark_followed(&mut self, term: &Term) {
        term.any(&mut |it| {
            let Some(("concat", [earlier @ .., _])) = it.call() else { return false };
            for part in earlier {
                let name = match &part.kind {
                    TermKind::Editable(name, _) => name,
                    TermKind::Arranged(arrangement, _) => &arrangement.name,
                    _ => continue,
                };
                self.literals[self.literal_positions[name]].is_followed = true;
            }
            false
        });
    }

    /// Names an argument that is one constant, or blocks of nothing but constants.
    pub(super) fn name_constant(
        &mut self,
        node: NodeId,
        name: &str,
        term: &mut Term,
        lowering: &Lowering,
    ) {
        let is_block = matches!(term.kind, TermKind::Blocks(_));
        let value = constant_of(term)
            .filter(|it| is_block || matches!(it, Value::String(_) | Value::Number(_)));
        let Some((value, whole)) = value.zip(self.full_name(name, lowering)) else { return };
        let written = Written::Constant(value.clone());
        let name = Namer { loader: self, node }.add(&whole, written, term.span);
        let editable = Term { kind: TermKind::Editable(name, value), span: term.span };
        match &mut term.kind {
            TermKind::Blocks(parts) => *parts = vec![editable],
            _ => *term = editable,
        }
    }

    /// Names the collections that a called module's variables default to, as if they were passed.
    pub(super) fn name_defaults(&mut self, module: ModuleId) {
        let module = &self.modules[module.0];
        for at in module.nodes.clone().filter(|_| is_users(module)) {
            let Node { name, kind, extent, .. } = &mut self.nodes[at];
            if let NodeKind::Variable(variable) = kind
                && let Some(default) =
                    variable.default.clone().filter(|it| !it.children().is_empty())
                && variable.argument.is_none()
                && !variable.is_sensitive
            {
                let name: Text = format!("{}{name}", module.prefix()).into();
                variable.default_name = Some(name.clone());
                self.literal_positions.insert(name.clone(), self.literals.len());
                let (written, span) = (Written::Constant(default), *extent);
                self.literals.push(Literal::new(name, written, span, NodeId(at)));
            }
        }
    }

    /// `None` inside someone else's module, which is not the user's to edit.
    fn full_name(&self, name: &str, lowering: &Lowering) -> Option<String> {
        let module = &self.modules[self.nodes[lowering.names.first.0].module.0];
        is_users(module).then(|| format!("{}{name}", module.prefix()))
    }

    fn name_plain(&mut self, node: NodeId, name: &str, first: usize, term: &mut Term) {
        match &mut term.kind {
            TermKind::Constant(value) if is_collection_or_count(value) => {
                let is_taken = self.literals[first..]
                    .last()
                    .is_some_and(|it| it.name.split('#').next() == Some(name));
                let name: Text = match is_taken {
                    true => format!("{name}#{}", self.literals.len() - first + 1).into(),
                    false => name.into(),
                };
                let (written, span) = (Written::Constant(value.clone()), term.span);
                self.literal_positions.insert(name.clone(), self.literals.len());
                self.literals.push(Literal::new(name.clone(), written, span, node));
                term.kind = TermKind::Editable(name, value.clone());
            }
            TermKind::Record(keys, members) => {
                for (key, member) in keys.iter().zip(members) {
                    self.name_plain(node, &format!("{name}.{key}"), first, member);
                }
            }
            TermKind::Interpolation(inner) => self.name_plain(node, name, first, inner),
            TermKind::For(each) => self.name_plain(node, name, first, &mut each.collection),
            TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. } => {
                let editable = match function.name() {
                    "slice" => arguments.get_mut(2..).unwrap_or_default(),
                    own if PASS_THROUGH.contains(&own) => arguments,
                    _ => &mut [],
                };
                editable.iter_mut().for_each(|it| self.name_plain(node, name, first, it));
            }
            _ => {}
        }
    }
}

struct Namer<'a> {
    loader: &'a mut Loader,
    node: NodeId,
}

impl Namer<'_> {
    fn within(&mut self, name: &str, usage: Usage, term: &mut Term) {
        let (span, is_source) = (term.span, usage != Usage::Setting);
        let is_read = term.call().is_some_and(|(function, _)| READING.contains(&function));
        if term.decoded_file().is_some() {
            self.loader.file_readers.push(self.node);
            return wrap(term, |call| TermKind::Read(None, call));
        } else if is_read && is_source && !term.any(&mut refers_to_something) {
            let name = self.add(name, Written::Read, span);
            return wrap(term, |call| TermKind::Read(Some(name), call));
        }
        // One element alone is usually a switch or a fallback, as in `on ? [1] : []`.
        let fewest = if usage == Usage::Table { 1 } else { 2 };
        let written = match &mut term.kind {
            TermKind::Constant(value) if is_source && value.children().len() >= fewest => {
                let name = self.add(name, Written::Constant(value.clone()), span);
                return term.kind = TermKind::Editable(name, value.clone());
            }
            TermKind::Tuple(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.member(|| format!("{name}[{at}]"), usage, item);
                }
                (is_source && items.len() > 1)
                    .then(|| Value::tuple((0..items.len()).map(Arrangement::element).collect()))
            }
            TermKind::Record(keys, members) => {
                let is_table = usage == Usage::Table
                    || (is_source && members.len() > 1 && members.iter().all(is_record));
                for (key, member) in keys.iter().zip(members) {
                    self.member(|| format!("{name}.{key}"), usage, member);
                }
                let elements = (0..).map(Arrangement::element);
                is_table.then(|| Value::object(keys.iter().cloned().zip(elements)))
            }
            _ => return self.operands(name, usage, term),
        };
        if let Some(written) = written {
            let name = self.add(name, Written::Arranged(written.clone()), span);
            wrap(term, |inner| TermKind::Arranged(Box::new(Arrangement { name, written }), inner));
        }
    }

    fn member(&mut self, name: impl Fn() -> String, around: Usage, term: &mut Term) {
        let usage = if around == Usage::Setting { around } else { Usage::Collection };
        match term.constant() {
            Some(value @ (Value::Number(_) | Value::Bool(_))) if usage != Usage::Setting => {
                let value = value.clone();
                let name = self.add(&name(), Written::Constant(value.clone()), term.span);
                term.kind = TermKind::Editable(name, value);
            }
            Some(value) if value.children().is_empty() || usage == Usage::Setting => {}
            _ => self.within(&name(), usage, term),
        }
    }

    /// Goes on into the parts of an expression that builds no collection itself.
    fn operands(&mut self, name: &str, usage: Usage, term: &mut Term) {
        let picks = matches!(term.kind, TermKind::Index(_) | TermKind::For(_))
            || term.call().is_some_and(|(function, _)| function == "element");
        let passes_on = match (&term.kind, term.call()) {
            (_, Some((function, _))) => {
                PASS_THROUGH.contains(&function) || REARRANGING.contains(&function)
            }
            (TermKind::Call { callee, .. }, _) => matches!(callee, Callee::Try),
            (kind, _) => matches!(
                kind,
                TermKind::Conditional(_)
                    | TermKind::Interpolation(_)
                    | TermKind::Splat(_)
                    | TermKind::Attribute(..)
            ),
        };
        for (at, child) in term.children_mut().into_iter().enumerate() {
            let own = match () {
                () if picks && at == 0 => Usage::Collection,
                () if passes_on => usage,
                () => Usage::Setting,
            };
            self.within(name, own, child);
        }
    }

    /// Lists a literal under `name`, or under that with the first number that is free.
    fn add(&mut self, name: &str, written: Written, span: Span) -> Text {
        let Loader { literals, literal_positions: positions, .. } = &mut *self.loader;
        let numbered = (2..).map(|number| format!("{name}#{number}"));
        let mut names = [name.to_owned()].into_iter().chain(numbered);
        let name: Text =
            names.find(|it| !positions.contains_key(it.as_str())).unwrap_or_default().into();
        positions.insert(name.clone(), literals.len());
        literals.push(Literal::new(name.clone(), written, span, self.node));
        name
    }
}

/// An example is for the inputs of the module above it, which is checked by itself.
fn is_users(module: &Module) -> bool {
    !module.is_installed && (module.call.is_none() || module.folder.iter().any(|it| it != ".."))
}

/// Nested blocks are not folded when they are lowered, even if all in them is constant.
fn constant_of(term: &Term) -> Option<Value> {
    let parts = || term.children().map(constant_of).collect::<Option<Vec<_>>>();
    match &term.kind {
        TermKind::Constant(value) => Some(value.clone()),
        TermKind::Tuple(_) => Some(Value::tuple(parts()?)),
        TermKind::Record(keys, _) => Some(Value::object(keys.iter().cloned().zip(parts()?))),
        TermKind::Blocks(_) => {
            Some(Value::tuple(parts()?.iter().flat_map(Value::children).cloned().collect()))
        }
        _ => None,
    }
}

fn wrap(term: &mut Term, around: impl FnOnce(Box<Term>) -> TermKind) {
    let kind = std::mem::replace(&mut term.kind, TermKind::Own);
    term.kind = around(Box::new(Term { kind, span: term.span }));
}

fn refers_to_something(term: &Term) -> bool {
    use TermKind::*;
    matches!(
        term.kind,
        Declared(_) | Output { .. } | InstanceKey | EachValue | Own | Workspace | Bound(_)
    ) || matches!(&term.kind, Call { callee: Callee::BuiltIn(it), .. } if it.is_volatile())
}

fn is_record(term: &Term) -> bool {
    match &term.kind {
        TermKind::Constant(value) | TermKind::Editable(_, value) => value.as_map().is_some(),
        kind => matches!(kind, TermKind::Record(..)),
    }
}

fn is_comma_separated(text: &str) -> bool {
    text.contains(',') && text.split(',').all(|it| !it.trim().contains(char::is_whitespace))
}

fn is_collection_or_count(value: &Value) -> bool {
    match value {
        Value::Seq(_) | Value::Map(_) => true,
        Value::Number(number) => number.to_usize().is_some(),
        // Code from before Terraform had lists keeps one as a string, and splits it.
        Value::String(text) => text.parse::<u16>().is_ok() || is_comma_separated(text),
        _ => false,
    }
}
