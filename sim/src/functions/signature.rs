//! How a function declares what it takes and gives.

use std::fmt;

use super::{Failure, Host};
use crate::semantics::Quirks;
use crate::value::Type;
use crate::value::Value;

type Body = fn(&Call) -> Outcome;
type TypeRule = fn(&Call) -> Result<Type, Failure>;

/// A built-in function.
#[derive(Clone, Copy)]
pub struct Function {
    name: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The parameter for further arguments, and how many there may be.
    pub(super) rest: Option<(Parameter, usize)>,
    pub(super) returns: Shape,
    pub(super) type_rule: Option<TypeRule>,
    pub(super) may_return_null: bool,
    pub(super) flow: Flow,
    pub(super) read_cost: ReadCost,
    is_volatile: bool,
    pub(super) body: Body,
}

/// Which marks of the arguments go on the result as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// All, from any depth: the function reads elements into something new.
    Reads,
    /// Those on the arguments themselves. Elements that are moved take their own along.
    Moves,
    /// The same, and one sensitive element makes the whole result sensitive, as in Terraform.
    MovesAndHides,
    /// None: the body places them.
    Manual,
}

/// How much of a collection that it is given a function reads, for the limit on work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReadCost {
    Visits,
    Compares,
    /// No more than it gives back, however large the collection.
    Picks,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Parameter,
        body: Body,
    ) -> Function {
        Function {
            name,
            parameters,
            rest: None,
            returns: returns.shape,
            type_rule: None,
            may_return_null: false,
            flow: Flow::Reads,
            read_cost: ReadCost::Visits,
            is_volatile: false,
            body,
        }
    }

    /// Whether it looks into the text of an argument, and does not only pass that on.
    pub(crate) fn reads_text(&self) -> bool {
        self.parameters.iter().any(|it| matches!(it.shape, Shape::String))
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the same arguments give another result in each run.
    pub fn is_volatile(&self) -> bool {
        self.is_volatile
    }

    pub(super) const fn variadic(self, parameter: Parameter) -> Function {
        Function { rest: Some((parameter, usize::MAX)), ..self }
    }

    pub(super) const fn optional(self, parameter: Parameter) -> Function {
        Function { rest: Some((parameter, 1)), ..self }
    }

    /// Gives the type of an unknown result, where that depends on the arguments.
    pub(super) const fn typed_by(self, rule: TypeRule) -> Function {
        Function { type_rule: Some(rule), ..self }
    }

    /// An unknown result carries no promise that it is not null.
    pub(super) const fn nullable(self) -> Function {
        Function { may_return_null: true, ..self }
    }

    pub(super) const fn marks(self, flow: Flow) -> Function {
        Function { flow, ..self }
    }

    pub(super) const fn read_cost(self, read_cost: ReadCost) -> Function {
        Function { read_cost, ..self }
    }

    pub(super) const fn volatile(self) -> Function {
        Function { is_volatile: true, ..self }
    }

    /// The parameter of each argument in turn.
    pub(super) fn each_parameter(&self) -> impl Iterator<Item = &Parameter> {
        let rest = self.rest.iter().flat_map(|(rest, most)| std::iter::repeat_n(rest, *most));
        self.parameters.iter().chain(rest)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name).finish()
    }
}

#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub shape: Shape,
    pub needs: Needs,
    pub takes_null: bool,
    /// Whether an unknown of unknown type leaves the result its usual type.
    pub takes_untyped: bool,
    pub takes_opaque: bool,
    pub is_parsed: bool,
}

/// How much of an argument must be known for the body to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Needs {
    Nothing,
    /// The argument itself, though not its elements.
    Surface,
    Everything,
}

/// A type to convert to, or a choice of kinds that are taken as they come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Any,
    Bool,
    Number,
    String,
    List(&'static Shape),
    Set(&'static Shape),
    Map(&'static Shape),
    ListOrTuple,
    Sequence,
    MapOrObject,
}

pub(super) const ANY: Parameter = Parameter::of(Shape::Any).or_opaque();
pub(super) const BOOL: Parameter = Parameter::of(Shape::Bool);
pub(super) const NUMBER: Parameter = Parameter::of(Shape::Number);
pub(super) const STRING: Parameter = Parameter::of(Shape::String);
pub(super) const LIST: Parameter = Parameter::of(Shape::List(&Shape::Any));
pub(super) const STRINGS: Parameter = Parameter::of(Shape::List(&Shape::String));
pub(super) const SET: Parameter = Parameter::of(Shape::Set(&Shape::Any));
pub(super) const LIST_OR_TUPLE: Parameter = Parameter::of(Shape::ListOrTuple);
pub(super) const SEQUENCE: Parameter = Parameter::of(Shape::Sequence);
pub(super) const MAP_OR_OBJECT: Parameter = Parameter::of(Shape::MapOrObject);
/// The body sees every value.
pub(super) const ANYTHING: Parameter = ANY.or_null().or_unknown().or_untyped();

impl Parameter {
    pub const fn of(shape: Shape) -> Parameter {
        Parameter {
            shape,
            needs: Needs::Surface,
            takes_null: false,
            takes_untyped: false,
            takes_opaque: false,
            is_parsed: false,
        }
    }

    /// One unknown at any depth makes the whole result unknown.
    pub const fn wholly_known(self) -> Parameter {
        Parameter { needs: Needs::Everything, ..self }
    }

    pub const fn or_unknown(self) -> Parameter {
        Parameter { needs: Needs::Nothing, ..self }
    }

    pub const fn or_untyped(self) -> Parameter {
        Parameter { takes_untyped: true, ..self }
    }

    pub const fn or_null(self) -> Parameter {
        Parameter { takes_null: true, ..self }
    }

    pub const fn or_opaque(self) -> Parameter {
        Parameter { takes_opaque: true, ..self }
    }

    /// The call can fail on the content of this argument, so a made-up one may be to blame.
    pub const fn parsed(self) -> Parameter {
        Parameter { is_parsed: true, ..self }
    }
}

impl Shape {
    /// The type to convert to, which for a choice of kinds is `any`.
    pub fn ty(self) -> Type {
        match self {
            Shape::Bool => Type::Bool,
            Shape::Number => Type::Number,
            Shape::String => Type::String,
            Shape::List(element) => Type::list(element.ty()),
            Shape::Set(element) => Type::set(element.ty()),
            Shape::Map(element) => Type::map(element.ty()),
            Shape::Any | Shape::ListOrTuple | Shape::Sequence | Shape::MapOrObject => Type::Any,
        }
    }
}

/// A call whose arguments suit their parameters. They still have their marks.
pub(super) struct Call<'a> {
    pub function: &'a Function,
    pub arguments: &'a [Value],
    pub host: &'a dyn Host,
    pub quirks: Quirks,
}

pub(super) type Outcome = Result<Value, Failure>;
