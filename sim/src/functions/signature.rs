//! How a built-in function declares its parameters, its result type, and its handling of unknowns
//! and marks.
//!
//! For example, `Function::new("compact", &[STRINGS.wholly_known()], STRINGS, compact)` declares
//! that one unknown element makes the result unknown, without the body being run.

use std::fmt;

use super::{FunctionError, Host};
use crate::semantics::Quirks;
use crate::value::Type;
use crate::value::Value;

type FunctionBody = fn(&Call) -> CallResult;
type TypeRule = fn(&Call) -> Result<Type, FunctionError>;

/// A built-in function.
#[derive(Clone, Copy)]
pub struct Function {
    name: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The parameter for any arguments after the required ones.
    pub(super) rest: Option<RestParameter>,
    pub(super) returns: ParameterType,
    pub(super) type_rule: Option<TypeRule>,
    pub(super) may_return_null: bool,
    pub(super) flow: MarkFlow,
    pub(super) read_cost: ReadCost,
    is_volatile: bool,
    pub(super) body: FunctionBody,
}

/// An optional or variadic parameter, which follows the required ones.
#[derive(Clone, Copy)]
pub(super) struct RestParameter {
    pub parameter: Parameter,
    /// How many arguments it accepts at most.
    pub max_count: usize,
}

/// Which marks of the arguments are put on the result as a whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MarkFlow {
    /// All marks, from any depth. For a function that computes something new from the elements.
    Deep,
    /// Only the marks on the arguments themselves. For a function such as `concat`, which copies
    /// elements to the result, where each still has its marks.
    Outer,
    /// Like `Outer`, but one sensitive element makes the whole result sensitive, as in Terraform.
    OuterAndSensitivity,
    /// None. The body sets the marks.
    Manual,
}

/// How much of a collection argument a function reads, which decides the work that it is charged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReadCost {
    /// It visits every part.
    Visits,
    /// It only compares the parts with a value, which is cheaper.
    Compares,
    /// It picks out a few elements, as `element` does, so the collection's size does not matter.
    Picks,
}

impl Function {
    pub(super) const fn new(
        name: &'static str,
        parameters: &'static [Parameter],
        returns: Parameter,
        body: FunctionBody,
    ) -> Function {
        Function {
            name,
            parameters,
            rest: None,
            returns: returns.ty,
            type_rule: None,
            may_return_null: false,
            flow: MarkFlow::Deep,
            read_cost: ReadCost::Visits,
            is_volatile: false,
            body,
        }
    }

    /// Whether the function has a string parameter, and so inspects text rather than only passing it on.
    pub(crate) fn reads_text(&self) -> bool {
        self.parameters.iter().any(|it| matches!(it.ty, ParameterType::String))
    }

    /// The name by which a configuration calls the function.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether the same arguments give a different result in each run, as for `uuid`.
    pub fn is_volatile(&self) -> bool {
        self.is_volatile
    }

    pub(super) const fn variadic(self, parameter: Parameter) -> Function {
        Function { rest: Some(RestParameter { parameter, max_count: usize::MAX }), ..self }
    }

    pub(super) const fn optional(self, parameter: Parameter) -> Function {
        Function { rest: Some(RestParameter { parameter, max_count: 1 }), ..self }
    }

    /// Sets the rule for the type of an unknown result, where that depends on the arguments.
    pub(super) const fn typed_by(self, rule: TypeRule) -> Function {
        Function { type_rule: Some(rule), ..self }
    }

    /// Declares that when the result is unknown, it may turn out to be null. By default, an unknown
    /// result is marked as certain not to be null.
    pub(super) const fn nullable(self) -> Function {
        Function { may_return_null: true, ..self }
    }

    pub(super) const fn marks(self, flow: MarkFlow) -> Function {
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
        let rest =
            self.rest.iter().flat_map(|rest| std::iter::repeat_n(&rest.parameter, rest.max_count));
        self.parameters.iter().chain(rest)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Function").field(&self.name).finish()
    }
}

/// What a function accepts for one argument.
#[derive(Clone, Copy)]
pub(super) struct Parameter {
    pub ty: ParameterType,
    pub must_be_known: MustBeKnown,
    pub takes_null: bool,
    /// Whether the body accepts an unknown whose type is unknown too. If not, such an argument skips
    /// the body and gives a result of unknown type.
    pub takes_untyped: bool,
    /// Whether the body handles an opaque argument. If not, the result is opaque.
    pub takes_opaque: bool,
    /// See [`Parameter::parsed`].
    pub is_parsed: bool,
}

/// How much of an argument must be known for the body to run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MustBeKnown {
    Nothing,
    /// The argument itself, though not its elements.
    TopLevel,
    Everything,
}

/// The type of a parameter: either a type to convert to, or a choice of kinds that are accepted
/// without conversion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ParameterType {
    Any,
    Bool,
    Number,
    String,
    List(&'static ParameterType),
    Set(&'static ParameterType),
    Map(&'static ParameterType),
    ListOrTuple,
    Sequence,
    MapOrObject,
}

pub(super) const ANY: Parameter = Parameter::of(ParameterType::Any).or_opaque();
pub(super) const BOOL: Parameter = Parameter::of(ParameterType::Bool);
pub(super) const NUMBER: Parameter = Parameter::of(ParameterType::Number);
pub(super) const STRING: Parameter = Parameter::of(ParameterType::String);
pub(super) const LIST: Parameter = Parameter::of(ParameterType::List(&ParameterType::Any));
pub(super) const STRINGS: Parameter = Parameter::of(ParameterType::List(&ParameterType::String));
pub(super) const SET: Parameter = Parameter::of(ParameterType::Set(&ParameterType::Any));
pub(super) const LIST_OR_TUPLE: Parameter = Parameter::of(ParameterType::ListOrTuple);
pub(super) const SEQUENCE: Parameter = Parameter::of(ParameterType::Sequence);
pub(super) const MAP_OR_OBJECT: Parameter = Parameter::of(ParameterType::MapOrObject);
/// Passes every value to the body, including nulls and unknowns.
pub(super) const ANYTHING: Parameter = ANY.or_null().or_unknown().or_untyped();

impl Parameter {
    pub const fn of(ty: ParameterType) -> Parameter {
        Parameter {
            ty,
            must_be_known: MustBeKnown::TopLevel,
            takes_null: false,
            takes_untyped: false,
            takes_opaque: false,
            is_parsed: false,
        }
    }

    /// One unknown at any depth makes the whole result unknown.
    pub const fn wholly_known(self) -> Parameter {
        Parameter { must_be_known: MustBeKnown::Everything, ..self }
    }

    pub const fn or_unknown(self) -> Parameter {
        Parameter { must_be_known: MustBeKnown::Nothing, ..self }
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

    /// Declares that the call can fail on the content of this argument. If the argument is made up,
    /// such a failure gives an opaque result instead of an error.
    pub const fn parsed(self) -> Parameter {
        Parameter { is_parsed: true, ..self }
    }
}

impl ParameterType {
    /// The type to convert to, which for a choice of kinds is `any`.
    pub fn ty(self) -> Type {
        match self {
            ParameterType::Bool => Type::Bool,
            ParameterType::Number => Type::Number,
            ParameterType::String => Type::String,
            ParameterType::List(element) => Type::list(element.ty()),
            ParameterType::Set(element) => Type::set(element.ty()),
            ParameterType::Map(element) => Type::map(element.ty()),
            ParameterType::Any
            | ParameterType::ListOrTuple
            | ParameterType::Sequence
            | ParameterType::MapOrObject => Type::Any,
        }
    }
}

/// A call whose arguments have been checked and converted. They still have their marks.
pub(super) struct Call<'a> {
    pub function: &'a Function,
    pub arguments: &'a [Value],
    pub host: &'a dyn Host,
    pub quirks: Quirks,
}

pub(super) type CallResult = Result<Value, FunctionError>;
