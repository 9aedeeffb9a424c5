//! Finds the lists, maps, counts and flags that are written into the code. Users edit them as they
//! edit variables, so each gets a name by which a step can replace it.
//!
//! For example, the list in `locals { zones = ["a", "b"] }` becomes the literal `local.zones`.

use super::Loader;
use super::{Callee, Lowering, Module, ModuleId, Node, NodeId, NodeKind, Term, TermKind};
use crate::diagnostic::SpanError;
use crate::source::Span;
use crate::syntax::Expr;
use crate::term::Arrangement;
use crate::value::{Text, Value};

/// A value in the code that a step can replace.
#[derive(Clone, Debug)]
pub struct Literal {
    /// Such as `local.zones`, `module.vpc.azs` or `aws_instance.node.count`.
    pub name: Text,
    /// What the code has there.
    pub written: LiteralForm,
    /// Where it is written.
    pub span: Span,
    /// The declaration whose value it is part of.
    pub node: NodeId,
    /// Whether it is an argument of `concat` other than the last. Appending to it then inserts into
    /// the middle of the result.
    pub has_more_concatenated: bool,
}

impl Literal {
    fn new(name: Text, written: LiteralForm, span: Span, node: NodeId) -> Literal {
        Literal { name, written, span, node, has_more_concatenated: false }
    }
}

/// The form that a [`Literal`] has in the code.
#[derive(Clone, Debug)]
pub enum LiteralForm {
    /// A constant.
    Constant(Value),
    /// A collection of expressions, such as `[aws_subnet.a.id, aws_subnet.b.id]`, whose elements a
    /// step can reorder or remove. In the value, `{ written = n }` represents the nth expression.
    Arranged(Value),
    /// A call such as `fileset(…)`, whose result is known once it has run.
    Read,
}

/// Functions whose result is built directly from their arguments, so that a literal argument is
/// worth editing: the list in `toset(["a", "b"])` decides the instances.
const PASS_THROUGH: [&str; 10] = [
    "concat", "distinct", "element", "flatten", "length", "merge", "range", "tolist", "tomap",
    "toset",
];
/// Functions whose result is also built from their arguments, but which may take settings too, such
/// as the size in `chunklist(list, 2)`. Only the arguments that are written as collections are
/// editable.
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
/// Functions that read a collection from a file or a string.
const READING: [&str; 5] = ["csvdecode", "fileset", "jsondecode", "split", "yamldecode"];

/// What an expression's value is used as.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ValueRole {
    /// A setting, or a document such as a policy.
    Setting,
    /// Something whose elements may become instances.
    Collection,
    /// Like `Collection`, but even a plain object counts as a collection of its members, as in
    /// `for_each` or `tags`.
    Table,
}

impl Loader {
    /// Lowers `expr`, the value of the setting `name`, and names the editable literals in it.
    pub(super) fn editable(
        &mut self,
        node: NodeId,
        name: &str,
        expr: &Expr,
        lowering: &mut Lowering,
    ) -> Result<Term, SpanError> {
        let mut term = lowering.term(expr)?;
        if let Some(whole) = self.full_name(name, lowering) {
            // Constant collections and counts are named first, so that a suffix such as `#2` in
            // their names does not depend on what else the expression contains.
            self.name_constant_collections(node, &whole, self.literals.len(), &mut term);
        }
        let role =
            if name.ends_with(".for_each") { ValueRole::Table } else { ValueRole::Collection };
        self.name_sources(node, name, role, &mut term, lowering);
        Ok(lowering.finish(term))
    }

    /// Names the collections in `term` that have no name yet.
    pub(super) fn name_sources(
        &mut self,
        node: NodeId,
        name: &str,
        role: ValueRole,
        term: &mut Term,
        lowering: &Lowering,
    ) {
        if let Some(whole) = self.full_name(name, lowering) {
            let mut namer = Namer { loader: self, node };
            match term.constant() {
                Some(Value::Bool(_)) => namer.member(|| whole.clone(), role, term),
                _ => namer.within(&whole, role, term),
            }
            self.mark_followed(term);
        }
    }

    /// Sets [`Literal::has_more_concatenated`] on each literal that is not the last argument of its `concat`.
    fn mark_followed(&mut self, term: &Term) {
        term.any(&mut |it| {
            let Some(("concat", [earlier @ .., _])) = it.call() else { return false };
            for part in earlier {
                let name = match &part.kind {
                    TermKind::Editable(name, _) => name,
                    TermKind::Arranged(arrangement, _) => &arrangement.name,
                    _ => continue,
                };
                self.literals[self.literal_positions[name]].has_more_concatenated = true;
            }
            false
        });
    }

    /// Names an argument that is a single constant, or blocks that hold only constants.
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
        let written = LiteralForm::Constant(value.clone());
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
        for at in module.nodes.clone().filter(|_| is_user_editable(module)) {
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
                let (written, span) = (LiteralForm::Constant(default), *extent);
                self.literals.push(Literal::new(name, written, span, NodeId(at)));
            }
        }
    }

    /// `name` with its module's prefix. `None` in a module that is not the user's to edit.
    fn full_name(&self, name: &str, lowering: &Lowering) -> Option<String> {
        let module = &self.modules[self.nodes[lowering.names.first.0].module.0];
        is_user_editable(module).then(|| format!("{}{name}", module.prefix()))
    }

    /// Names the constant collections and counts in `term`. `first` is the index of the first
    /// literal of this setting, from which duplicate names are numbered.
    fn name_constant_collections(
        &mut self,
        node: NodeId,
        name: &str,
        first: usize,
        term: &mut Term,
    ) {
        match &mut term.kind {
            TermKind::Constant(value) if is_collection_or_count(value) => {
                let is_taken = self.literals[first..]
                    .last()
                    .is_some_and(|it| it.name.split('#').next() == Some(name));
                let name: Text = match is_taken {
                    true => format!("{name}#{}", self.literals.len() - first + 1).into(),
                    false => name.into(),
                };
                let (written, span) = (LiteralForm::Constant(value.clone()), term.span);
                self.literal_positions.insert(name.clone(), self.literals.len());
                self.literals.push(Literal::new(name.clone(), written, span, node));
                term.kind = TermKind::Editable(name, value.clone());
            }
            TermKind::Record(keys, members) => {
                for (key, member) in keys.iter().zip(members) {
                    self.name_constant_collections(node, &format!("{name}.{key}"), first, member);
                }
            }
            TermKind::Interpolation(inner) => {
                self.name_constant_collections(node, name, first, inner)
            }
            TermKind::For(each) => {
                self.name_constant_collections(node, name, first, &mut each.collection)
            }
            TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. } => {
                let editable = match function.name() {
                    "slice" => arguments.get_mut(2..).unwrap_or_default(),
                    callee if PASS_THROUGH.contains(&callee) => arguments,
                    _ => &mut [],
                };
                editable
                    .iter_mut()
                    .for_each(|it| self.name_constant_collections(node, name, first, it));
            }
            _ => {}
        }
    }
}

/// Names the literals within the terms of one node.
struct Namer<'a> {
    loader: &'a mut Loader,
    node: NodeId,
}

impl Namer<'_> {
    /// Names `term` if it is an editable collection, and the literals inside it.
    fn within(&mut self, name: &str, role: ValueRole, term: &mut Term) {
        let (span, is_source) = (term.span, role != ValueRole::Setting);
        let is_read = term.call().is_some_and(|(function, _)| READING.contains(&function));
        if term.decoded_file().is_some() {
            self.loader.file_readers.push(self.node);
            return wrap(term, |call| TermKind::Read(None, call));
        } else if is_read && is_source && !term.any(&mut refers_to_something) {
            let name = self.add(name, LiteralForm::Read, span);
            return wrap(term, |call| TermKind::Read(Some(name), call));
        }
        // A collection of one element is usually a switch or a fallback, as in `on ? [1] : []`, so
        // it is editable only as a `Table`.
        let min_elements = if role == ValueRole::Table { 1 } else { 2 };
        let written = match &mut term.kind {
            TermKind::Constant(value) if is_source && value.children().len() >= min_elements => {
                let name = self.add(name, LiteralForm::Constant(value.clone()), span);
                return term.kind = TermKind::Editable(name, value.clone());
            }
            TermKind::Tuple(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.member(|| format!("{name}[{at}]"), role, item);
                }
                (is_source && items.len() > 1)
                    .then(|| Value::tuple((0..items.len()).map(Arrangement::element).collect()))
            }
            TermKind::Record(keys, members) => {
                let is_table = role == ValueRole::Table
                    || (is_source && members.len() > 1 && members.iter().all(is_record));
                for (key, member) in keys.iter().zip(members) {
                    self.member(|| format!("{name}.{key}"), role, member);
                }
                let elements = (0..).map(Arrangement::element);
                is_table.then(|| Value::object(keys.iter().cloned().zip(elements)))
            }
            _ => return self.operands(name, role, term),
        };
        if let Some(written) = written {
            let name = self.add(name, LiteralForm::Arranged(written.clone()), span);
            wrap(term, |inner| TermKind::Arranged(Box::new(Arrangement { name, written }), inner));
        }
    }

    /// Names the literals in one element of a collection. `outer_role` is the role of that collection.
    fn member(&mut self, name: impl Fn() -> String, outer_role: ValueRole, term: &mut Term) {
        let role =
            if outer_role == ValueRole::Setting { outer_role } else { ValueRole::Collection };
        match term.constant() {
            Some(value @ (Value::Number(_) | Value::Bool(_))) if role != ValueRole::Setting => {
                let value = value.clone();
                let name = self.add(&name(), LiteralForm::Constant(value.clone()), term.span);
                term.kind = TermKind::Editable(name, value);
            }
            Some(value) if value.children().is_empty() || role == ValueRole::Setting => {}
            _ => self.within(&name(), role, term),
        }
    }

    /// Recurses into the operands of an expression that does not build a collection itself.
    fn operands(&mut self, name: &str, role: ValueRole, term: &mut Term) {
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
            let child_role = match () {
                () if picks && at == 0 => ValueRole::Collection,
                () if passes_on => role,
                () => ValueRole::Setting,
            };
            self.within(name, child_role, child);
        }
    }

    /// Records a literal as `name`, or as `name#2`, `name#3` and so on if that is taken.
    fn add(&mut self, name: &str, written: LiteralForm, span: Span) -> Text {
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

/// Whether the module's literals are the user's to edit. That excludes installed modules, and the
/// module that an example calls as `../..`, which is checked separately.
fn is_user_editable(module: &Module) -> bool {
    !module.is_installed && (module.call.is_none() || module.folder.iter().any(|it| it != ".."))
}

/// The value of a constant term. Lowering does not fold nested blocks, so this looks inside them.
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

fn wrap(term: &mut Term, wrapper: impl FnOnce(Box<Term>) -> TermKind) {
    let kind = std::mem::replace(&mut term.kind, TermKind::SelfObject);
    term.kind = wrapper(Box::new(Term { kind, span: term.span }));
}

fn refers_to_something(term: &Term) -> bool {
    use TermKind::*;
    matches!(
        term.kind,
        Declared(_) | Output { .. } | InstanceKey | EachValue | SelfObject | Workspace | Bound(_)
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
        // Old code often keeps a count in a string, such as `"3"`, or a list, such as `"a,b"`.
        Value::String(text) => text.parse::<u16>().is_ok() || is_comma_separated(text),
        _ => false,
    }
}
