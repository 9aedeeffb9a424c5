//! The declared type of a variable, with the defaults of its optional attributes.

use crate::diagnostic::SpanError;
use crate::semantics::Quirks;
use crate::syntax::{Call, Expr, ExprKind};
use crate::value::{ConversionError, MapKind, Text, Type, Value};

/// A type constraint, such as `object({ size = optional(number, 1) })`.
#[derive(Clone, Debug)]
pub struct Constraint {
    ty: Type,
    /// The constraints of the type's elements or attributes, in the order of [`Type::parts`].
    parts: Vec<Constraint>,
    /// `Some` only for an `optional(…)` attribute. It holds the default, or null if none is written.
    default: Option<Value>,
    pub(crate) has_optionals: bool,
}

/// Evaluates an optional attribute's default.
type Evaluate = fn(&Expr) -> Result<Value, SpanError>;

impl Constraint {
    /// The constraint for `ty`, with no optional attributes.
    pub fn of(ty: Type) -> Constraint {
        let parts = ty.parts().iter().cloned().map(Constraint::of).collect();
        Constraint::new(ty, parts)
    }

    fn new(ty: Type, parts: Vec<Constraint>) -> Constraint {
        let has_optionals = parts.iter().any(|part| part.has_optionals || part.is_optional());
        Constraint { ty, parts, default: None, has_optionals }
    }

    /// The type that values are converted to.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The constraints of its elements or attributes, in the order of [`Type::parts`].
    pub fn parts(&self) -> &[Constraint] {
        &self.parts
    }

    /// Whether it is the constraint of an `optional(…)` attribute.
    pub fn is_optional(&self) -> bool {
        self.default.is_some()
    }

    pub(crate) fn from_expr(expr: &Expr, evaluate: Evaluate) -> Result<Constraint, SpanError> {
        match &expr.kind {
            // Before 0.12 a type was quoted.
            ExprKind::Variable(name) | ExprKind::String(name) => {
                Ok(Constraint::of(match name.as_str() {
                    "any" => Type::Any,
                    "bool" => Type::Bool,
                    "number" => Type::Number,
                    "string" => Type::String,
                    "list" => Type::list(Type::Any),
                    "map" => Type::map(Type::Any),
                    _ => return Err(SpanError::new(expr.span, format!("`{name}` is not a type"))),
                }))
            }
            ExprKind::Parentheses(inner) => Constraint::from_expr(inner, evaluate),
            ExprKind::Call(call) => Constraint::from_call(call, evaluate),
            _ => Err(SpanError::new(
                expr.span,
                "expected a type, such as `string` or `list(number)`",
            )),
        }
    }

    fn from_call(call: &Call, evaluate: Evaluate) -> Result<Constraint, SpanError> {
        let malformed = || {
            SpanError::new(call.name.span, format!("`{}(…)` is not a type here", call.name.text))
        };
        let [argument] = &call.arguments[..] else { return Err(malformed()) };
        let types =
            |parts: &[Constraint]| parts.iter().map(|part| part.ty.clone()).collect::<Vec<_>>();
        let collection = |of: fn(Type) -> Type| {
            let element = Constraint::from_expr(argument, evaluate)?;
            Ok(Constraint::new(of(element.ty.clone()), vec![element]))
        };
        match (call.name.text.as_str(), &argument.kind) {
            ("list", _) => collection(Type::list),
            ("set", _) => collection(Type::set),
            ("map", _) => collection(Type::map),
            ("tuple", ExprKind::Tuple(items)) => {
                let parts: Vec<_> = items
                    .iter()
                    .map(|it| Constraint::from_expr(it, evaluate))
                    .collect::<Result<_, _>>()?;
                Ok(Constraint::new(Type::tuple(types(&parts)), parts))
            }
            ("object", ExprKind::Object(members)) => {
                let members =
                    members.iter().map(|(key, ty)| Constraint::attribute(key, ty, evaluate));
                let sorted: std::collections::BTreeMap<_, _> = members.collect::<Result<_, _>>()?;
                let (names, parts): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
                Ok(Constraint::new(Type::object(names.into_iter().zip(types(&parts))), parts))
            }
            _ => Err(malformed()),
        }
    }

    fn attribute(
        key: &Expr,
        ty: &Expr,
        evaluate: Evaluate,
    ) -> Result<(Text, Constraint), SpanError> {
        let ExprKind::String(name) = &key.kind else {
            return Err(SpanError::new(key.span, "expected the name of an attribute"));
        };
        let (ty, default) = match &ty.kind {
            ExprKind::Call(call) if call.name.text == "optional" => match &call.arguments[..] {
                [ty] => (ty, None),
                [ty, default] => (ty, Some(default)),
                _ => return Err(SpanError::new(ty.span, "`optional` takes a type and a default")),
            },
            _ => return Ok((name.clone(), Constraint::from_expr(ty, evaluate)?)),
        };
        let constraint = Constraint::from_expr(ty, evaluate)?;
        let default = match default {
            Some(expr) => {
                constraint.convert_with_defaults(&evaluate(expr)?, Quirks::NONE).map_err(|why| {
                    SpanError::new(
                        expr.span,
                        format!("the default of `{name}` does not fit its type: {why}"),
                    )
                })?
            }
            None => Value::Null(constraint.ty.clone()),
        };
        Ok((name.clone(), Constraint { default: Some(default), ..constraint }))
    }

    /// `value` with defaults filled in, converted to the type.
    pub fn convert_with_defaults(
        &self,
        value: &Value,
        quirks: Quirks,
    ) -> Result<Value, ConversionError> {
        self.with_defaults(value).convert(&self.ty, quirks)
    }

    fn with_defaults(&self, value: &Value) -> Value {
        if !self.has_optionals {
            return value.clone();
        }
        let filled = match (&self.ty, value.bare()) {
            (Type::Object(object), Value::Map(given)) => {
                let attribute = |(name, part): (&Text, &Constraint)| {
                    let value = match (given.member(name), &part.default) {
                        (Some(value), Some(default)) if value.is_null() => default.clone(),
                        (Some(value), _) => part.with_defaults(&value),
                        (None, default) => default.clone()?,
                    };
                    Some((name.clone(), value))
                };
                Value::object(object.keys.iter().zip(&self.parts).filter_map(attribute))
            }
            (Type::Map(_), Value::Map(given)) => {
                let values =
                    given.values().iter().map(|member| self.parts[0].with_defaults(member));
                Value::keyed(MapKind::Object, given.keys().clone(), values.collect())
            }
            (Type::List(_) | Type::Set(_) | Type::Tuple(_), Value::Seq(given)) => {
                let items = given.items().iter().zip(self.parts.iter().cycle());
                let items = items.map(|(item, part)| part.with_defaults(item)).collect();
                if given.is_set() { Value::set(Type::Any, items) } else { Value::tuple(items) }
            }
            _ => return value.clone(),
        };
        filled.with_marks_of(value)
    }
}
