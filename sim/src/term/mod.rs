//! Terms: expressions with their names resolved, ready to evaluate.
//!
//! Turning an expression into a term is called lowering. For example, `var.zones[count.index]`
//! becomes an index into the value at a [`Slot`], so evaluating it looks up no names.

mod constraint;
mod dependencies;
mod hoist;
pub(crate) mod lower;
pub(crate) mod names;
mod node;
mod resolve;

pub use constraint::Constraint;
pub(crate) use dependencies::{LazyDependencies, Selector, TermInput, TermInputs, unique_number};
pub(crate) use lower::Lowering;
pub(crate) use names::Names;
pub use node::{ModuleId, NodeId, NodeSet, Reference, RepetitionKind};

use crate::functions::Function;
use crate::semantics::Quirk;
use crate::source::Span;
use crate::syntax::{BinaryOperator, UnaryOperator};
use crate::value::{Keys, Text, Value};

/// The position of a declaration's value within its module instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub usize);

/// An expression with its names resolved.
#[derive(Clone, Debug)]
pub struct Term {
    /// What it computes.
    pub kind: TermKind,
    /// Where it is written.
    pub span: Span,
}

/// The operation of a [`Term`], with its operands.
#[derive(Clone, Debug)]
pub enum TermKind {
    /// A value that is known as soon as the configuration is loaded.
    Constant(Value),
    /// A variable, local, resource or whole module.
    Declared(Slot),
    /// `module.x` in a reference such as `module.x.id`. Each instance's object has only the one output
    /// that the reference reads, so that the term does not depend on the others.
    Output {
        /// The slot of the call's start, in the calling module.
        call: Slot,
        /// The slot of the output, in the called module.
        output: Slot,
        /// The output's name.
        name: Text,
    },
    /// `count.index` or `each.key`.
    InstanceKey,
    /// `each.value`.
    EachValue,
    /// `self`, in a postcondition or a provisioner.
    SelfObject,
    /// `terraform.workspace`.
    Workspace,
    /// A variable of a `for`, a splat or a `dynamic` block. The number is its position among the
    /// variables in scope, where the outermost is 0.
    Bound(usize),
    /// A term that is the same for every instance and iteration, and so is evaluated once. The
    /// number is the index of its cache slot.
    Shared(usize, Box<Term>),
    /// A constant that a step may edit: the name by which steps refer to it, and its written value.
    Editable(Text, Value),
    /// A list or a map of expressions, whose elements a step may drop, copy or move.
    Arranged(Box<Arrangement>, Box<Term>),
    /// A call that reads a collection from a file or a string, and whose result a step may edit. The
    /// text is the name by which steps refer to the result. It is `None` for a call such as
    /// `yamldecode(file(path))`, where the file's path serves as the name.
    Read(Option<Text>, Box<Term>),
    /// The inner term. In releases that have the quirk, its value becomes wholly unknown if any part
    /// of it is unknown.
    Collapses(Quirk, Box<Term>),
    /// `"${x}"`.
    Interpolation(Box<Term>),
    /// The parts of a string template.
    Template(Vec<Term>),
    /// A template's `for` directive, which joins the strings of a tuple.
    Join(Box<Term>),
    /// `[a, b]`.
    Tuple(Vec<Term>),
    /// An object whose keys are known at load.
    Record(Keys, Vec<Term>),
    /// An object with computed keys. Keys and values alternate.
    Object(Vec<Term>),
    /// All nested blocks of one type. Each term gives a tuple of blocks, and the tuples are concatenated.
    Blocks(Vec<Term>),
    /// `base.name`.
    Attribute(Box<Term>, Text),
    /// `base[key]`.
    Index(Box<[Term; 2]>),
    /// `source[*].x`: the source, and the term to evaluate for each element.
    Splat(Box<[Term; 2]>),
    /// A `for` expression or a `dynamic` block.
    For(Box<Loop>),
    /// A function call.
    Call {
        /// The function.
        callee: Callee,
        /// Its arguments.
        arguments: Vec<Term>,
        /// Whether `...` expands the last argument.
        spreads: bool,
    },
    /// `!x` or `-x`.
    Unary(UnaryOperator, Box<Term>),
    /// An arithmetic, comparison or logical operator.
    Binary(BinaryOperator, Box<[Term; 2]>),
    /// `/` within quotes, which drops the remainder in the oldest dialect.
    QuotedDivide(Box<[Term; 2]>),
    /// The condition and the two arms.
    Conditional(Box<[Term; 3]>),
}

/// Lets a step edit a collection whose elements are not constants.
///
/// `[a.id, b.id]` is presented to steps as the constant `[{ written = 0 }, { written = 1 }]`. After a
/// step has edited that, the evaluator puts the real elements in place of the placeholders.
#[derive(Clone, Debug)]
pub struct Arrangement {
    /// The name by which a step refers to the collection.
    pub name: Text,
    /// The collection with `{ written = n }` in place of its nth element.
    pub written: Value,
}

impl Arrangement {
    const POSITION: &str = "written";

    /// The placeholder for the element written at `position`.
    pub(crate) fn element(position: usize) -> Value {
        Value::object([(Arrangement::POSITION.into(), position.into())])
    }

    /// The position that a placeholder refers to. `None` if `element` is not a placeholder.
    pub(crate) fn position(element: &Value) -> Option<usize> {
        element.get(Arrangement::POSITION)?.as_number()?.to_usize()
    }
}

/// The function that a call refers to.
#[derive(Clone, Debug)]
pub enum Callee {
    /// A function from the table of built-ins.
    BuiltIn(&'static Function),
    /// `try`, which catches errors in its arguments.
    Try,
    /// `can`, which catches an error in its argument.
    Can,
    /// `convert`, with its target type.
    Convert(Box<Constraint>),
    /// A provider's function, which is an opaque function of its arguments.
    Provider(Text),
    /// A function of another tool, such as Terragrunt.
    Other(Text),
}

impl Callee {
    /// Whether its first argument is the path of something that it reads.
    pub fn reads_file(&self) -> bool {
        const TERRAGRUNT_READERS: [&str; 4] = [
            "find_in_parent_folders",
            "read_terragrunt_config",
            "read_tfvars_file",
            "sops_decrypt_file",
        ];
        match self {
            Callee::BuiltIn(function) => function.reads_file(),
            Callee::Other(name) => TERRAGRUNT_READERS.contains(&name.as_str()),
            _ => false,
        }
    }
}

/// A loop over a collection. It binds the key and then the value of each element.
#[derive(Clone, Debug)]
pub struct Loop {
    /// What is iterated over.
    pub collection: Term,
    /// The key of each result, if the loop builds an object.
    pub key: Option<Term>,
    /// The result for each element.
    pub value: Term,
    /// The `if` clause.
    pub filter: Option<Term>,
    /// Whether `...` groups the values that have the same key.
    pub groups: bool,
    /// What `value` reads, for memoisation.
    pub(crate) dependencies: LazyDependencies,
}

/// Iterates over the children of a term, by shared or by mutable reference.
macro_rules! children {
    ($kind:expr, $slice:ident $(, $mutable:tt)?) => {{
        let (terms, more): (& $($mutable)? [Term], _) = match $kind {
            TermKind::Shared(_, inner)
            | TermKind::Collapses(_, inner)
            | TermKind::Arranged(_, inner)
            | TermKind::Read(_, inner)
            | TermKind::Interpolation(inner)
            | TermKind::Join(inner)
            | TermKind::Attribute(inner, _)
            | TermKind::Unary(_, inner) => (std::slice::$slice(& $($mutable)? **inner), None),
            TermKind::Template(terms)
            | TermKind::Tuple(terms)
            | TermKind::Record(_, terms)
            | TermKind::Object(terms)
            | TermKind::Blocks(terms)
            | TermKind::Call { arguments: terms, .. } => (terms, None),
            TermKind::Index(pair)
            | TermKind::Splat(pair)
            | TermKind::Binary(_, pair)
            | TermKind::QuotedDivide(pair) => (& $($mutable)? **pair, None),
            TermKind::Conditional(three) => (& $($mutable)? **three, None),
            TermKind::For(each) => {
                let Loop { collection, key, value, filter, .. } = & $($mutable)? **each;
                (std::slice::$slice(collection), Some([value].into_iter().chain(key).chain(filter)))
            }
            _ => (Default::default(), None),
        };
        terms.into_iter().chain(more.into_iter().flatten())
    }};
}

impl Term {
    /// Its value, if it is a constant.
    pub fn constant(&self) -> Option<&Value> {
        if let TermKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// Its direct operands. The collection of a `for` or a splat comes first.
    pub fn children(&self) -> impl Iterator<Item = &Term> {
        children!(&self.kind, from_ref)
    }

    pub(crate) fn children_mut(&mut self) -> Vec<&mut Term> {
        children!(&mut self.kind, from_mut, mut).collect()
    }

    /// Whether this term or one inside it passes `test`.
    pub fn any(&self, test: &mut impl FnMut(&Term) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The built-in function that it calls, and its arguments.
    pub fn call(&self) -> Option<(&str, &[Term])> {
        match &self.unshared().kind {
            TermKind::Call { callee: Callee::BuiltIn(function), arguments, .. } => {
                Some((function.name(), arguments))
            }
            _ => None,
        }
    }

    /// The path of the file that it decodes, as in `yamldecode(file(path))`.
    pub(crate) fn decoded_file(&self) -> Option<&Term> {
        let ("yamldecode" | "jsondecode" | "csvdecode", [text]) = self.call()? else { return None };
        let ("file", [path]) = text.call()? else { return None };
        Some(path)
    }

    /// The term without its [`TermKind::Shared`] wrapper, if it has one.
    pub fn unshared(&self) -> &Term {
        if let TermKind::Shared(_, inner) = &self.kind { inner } else { self }
    }

    /// How many variables the term brings into scope: a key and a value for a `for`, and the current
    /// element for a splat. They are in scope in every child but the first, which is the collection.
    pub(crate) fn binds(&self) -> usize {
        match self.kind {
            TermKind::For(_) => 2,
            TermKind::Splat(_) => 1,
            _ => 0,
        }
    }
}
