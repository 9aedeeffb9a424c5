//! Expressions with their names resolved, ready to evaluate.

mod constraint;
mod dependencies;
mod hoist;
pub(crate) mod lower;
pub(crate) mod names;
mod node;
mod resolve;

pub use constraint::Constraint;
pub(crate) use dependencies::{
    Dependencies, Dependency, LazyDependencies, Selector, unique_number,
};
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

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: TermKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum TermKind {
    Constant(Value),
    /// A variable, local, resource or whole module.
    Declared(Slot),
    /// The instances of the module call `call`, with only one of their outputs.
    Output {
        call: Slot,
        output: Slot,
        name: Text,
    },
    /// `count.index` or `each.key`.
    InstanceKey,
    EachValue,
    /// `self`, in a postcondition.
    Own,
    Workspace,
    /// A variable of a `for`, a splat or a `dynamic` block, by its depth.
    Bound(usize),
    /// The same for every instance and iteration, so evaluated once. The number is its cache's.
    Shared(usize, Box<Term>),
    /// A constant that a step may replace, by its name.
    Editable(Text, Value),
    /// A list or a table of expressions, whose elements a step may drop, copy or move.
    Arranged(Box<Arrangement>, Box<Term>),
    /// A call that reads a collection from a file or a string, and whose result a step may replace.
    /// With no name, it decodes a file and goes by that file's path.
    Read(Option<Text>, Box<Term>),
    /// Wholly unknown if partly unknown, in releases with the quirk.
    Collapses(Quirk, Box<Term>),
    /// `"${x}"`.
    Interpolation(Box<Term>),
    Template(Vec<Term>),
    /// The strings of a tuple joined: a template's `for`.
    Join(Box<Term>),
    Tuple(Vec<Term>),
    /// An object whose keys are known at load.
    Record(Keys, Vec<Term>),
    /// Keys and values, alternating.
    Object(Vec<Term>),
    /// The nested blocks of one type: tuples, to be joined end to end.
    Blocks(Vec<Term>),
    Attribute(Box<Term>, Text),
    Index(Box<[Term; 2]>),
    /// The source, and what is taken from each element.
    Splat(Box<[Term; 2]>),
    For(Box<Loop>),
    Call {
        callee: Callee,
        arguments: Vec<Term>,
        spreads: bool,
    },
    Unary(UnaryOperator, Box<Term>),
    Binary(BinaryOperator, Box<[Term; 2]>),
    /// `/` within quotes, which drops the remainder in the oldest dialect.
    QuotedDivide(Box<[Term; 2]>),
    /// The condition and the two arms.
    Conditional(Box<[Term; 3]>),
}

#[derive(Clone, Debug)]
pub struct Arrangement {
    pub name: Text,
    /// The collection with `{ written = n }` in place of its nth element.
    pub written: Value,
}

impl Arrangement {
    const POSITION: &str = "written";

    pub(crate) fn element(position: usize) -> Value {
        Value::object([(Arrangement::POSITION.into(), position.into())])
    }

    /// Which of the written elements this stands for.
    pub(crate) fn position(element: &Value) -> Option<usize> {
        element.get(Arrangement::POSITION)?.as_number()?.to_usize()
    }
}

#[derive(Clone, Debug)]
pub enum Callee {
    BuiltIn(&'static Function),
    Try,
    Can,
    Convert(Box<Constraint>),
    /// A provider's function, which is an opaque function of its arguments.
    Provider(Text),
    /// One of another tool, such as Terragrunt.
    Other(Text),
}

impl Callee {
    /// Whether its first argument is the path of something that it reads.
    pub fn reads_file(&self) -> bool {
        const TERRAGRUNTS: [&str; 4] = [
            "find_in_parent_folders",
            "read_terragrunt_config",
            "read_tfvars_file",
            "sops_decrypt_file",
        ];
        match self {
            Callee::BuiltIn(function) => function.reads_file(),
            Callee::Other(name) => TERRAGRUNTS.contains(&name.as_str()),
            _ => false,
        }
    }
}

/// Binds the key and then the value of each element.
#[derive(Clone, Debug)]
pub struct Loop {
    pub collection: Term,
    pub key: Option<Term>,
    pub value: Term,
    pub filter: Option<Term>,
    pub groups: bool,
    /// Those of `value`.
    pub(crate) dependencies: LazyDependencies,
}

/// Goes through the children of a term, by shared or by mutable reference.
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
    pub fn constant(&self) -> Option<&Value> {
        if let TermKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// The collection of a `for` or a splat comes first.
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

    /// The term as it was before it was marked to be evaluated once.
    pub fn unshared(&self) -> &Term {
        if let TermKind::Shared(_, inner) = &self.kind { inner } else { self }
    }

    /// How many variables the term binds for its children after the first.
    pub(crate) fn binds(&self) -> usize {
        match self.kind {
            TermKind::For(_) => 2,
            TermKind::Splat(_) => 1,
            _ => 0,
        }
    }
}
