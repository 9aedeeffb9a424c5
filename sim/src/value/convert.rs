//! Terraform's type conversions, such as `1` to `"1"` or a tuple to a list.
//!
//! Marks stay on the parts of the value that had them.

use std::fmt;
use std::sync::Arc;

use smol_str::ToSmolStr;

use super::{
    Map, MapKind, ObjectType, Refinement, Seq, SeqKind, Text, Type, Unknown, Value, is_made_up,
    unify,
};
use crate::semantics::{Quirk, Quirks};

/// Why a conversion failed. It never quotes a value, which might be sensitive.
#[derive(Clone, Debug, PartialEq)]
pub struct ConversionError {
    kind: ConversionErrorKind,
    /// The attributes that lead to the part that failed to convert, innermost first.
    path: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq)]
enum ConversionErrorKind {
    WrongKind { wanted: &'static str, given: &'static str },
    MissingAttribute(Text),
    MixedElements,
}

impl From<ConversionErrorKind> for ConversionError {
    fn from(kind: ConversionErrorKind) -> ConversionError {
        ConversionError { kind, path: Vec::new() }
    }
}

impl fmt::Display for ConversionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for attribute in self.path.iter().rev() {
            write!(f, "attribute `{attribute}`: ")?;
        }
        match &self.kind {
            ConversionErrorKind::WrongKind { wanted, given } => {
                write!(f, "{wanted} is required, not {given}")
            }
            ConversionErrorKind::MissingAttribute(name) => {
                write!(f, "attribute `{name}` is required")
            }
            ConversionErrorKind::MixedElements => {
                f.write_str("all elements must have the same type")
            }
        }
    }
}

impl std::error::Error for ConversionError {}

impl Value {
    /// Whether this is a known, unmarked string, number or bool of type `ty`.
    #[inline]
    pub(crate) fn is_primitive_of(&self, ty: &Type) -> bool {
        matches!(
            (self, ty),
            (Value::String(_), Type::String)
                | (Value::Number(_), Type::Number)
                | (Value::Bool(_), Type::Bool)
        )
    }

    /// Converts this value to `ty`. Takes constant time if it already is a collection of that type.
    ///
    /// A made-up string that is converted to a number or a bool is no error, because the real string
    /// might be a valid one. It becomes [`Value::Opaque`], which Terraform knows and we do not.
    pub fn convert(&self, ty: &Type, quirks: Quirks) -> Result<Value, ConversionError> {
        let wrong_kind = || {
            ConversionErrorKind::WrongKind { wanted: ty.kind_name(), given: self.kind_name() }
                .into()
        };
        match (self, ty) {
            _ if matches!(ty, Type::Any) || self.is_primitive_of(ty) => Ok(self.clone()),
            (Value::Marked(marked), _) => Ok(marked.value.convert(ty, quirks)?.with_marks_of(self)),
            (Value::Null(actual), _)
                if *actual != Type::Any && actual.is_primitive() != ty.is_primitive() =>
            {
                Err(ConversionErrorKind::WrongKind {
                    wanted: ty.kind_name(),
                    given: actual.kind_name(),
                }
                .into())
            }
            (Value::Null(_), _) => Ok(Value::Null(ty.clone())),
            (Value::Unknown(unknown), _) if unknown.ty == *ty => Ok(self.clone()),
            (Value::Unknown(unknown), _) => convert_unknown(unknown, ty).ok_or_else(wrong_kind),
            (Value::Opaque(opaque), Type::String) => Ok(Value::String(opaque.to_text())),
            (Value::Opaque(_), _) => Ok(self.clone()),
            (Value::Number(number), Type::String) => Ok(Value::String(number.to_smolstr())),
            (Value::Bool(flag), Type::String) => Ok(Value::String(flag.to_smolstr())),
            (Value::String(text), Type::Number | Type::Bool) if is_made_up(text) => {
                Ok(Value::opaque("convert", std::slice::from_ref(self)))
            }
            (Value::String(text), Type::Number) => {
                text.parse().map(Value::Number).map_err(|_| wrong_kind())
            }
            (Value::String(text), Type::Bool) => match text.as_str() {
                "true" | "1" => Ok(true.into()),
                "false" | "0" => Ok(false.into()),
                _ => Err(wrong_kind()),
            },
            (Value::Seq(seq), Type::List(element)) => match seq.kind() {
                SeqKind::List(actual) if fits(actual, element) => Ok(self.clone()),
                _ => to_list(self, seq, element, quirks),
            },
            (Value::Seq(seq), Type::Set(element)) => match seq.kind() {
                SeqKind::Set(actual) if fits(actual, element) => Ok(self.clone()),
                _ => {
                    convert_children(self, element, quirks).map(|(ty, items)| Value::set(ty, items))
                }
            },
            (Value::Seq(seq), Type::Tuple(types))
                if matches!(seq.kind(), SeqKind::Tuple) && seq.items().len() == types.len() =>
            {
                let items = seq.items().iter().zip(types.iter());
                let items = items.map(|(item, ty)| item.convert(ty, quirks));
                items.collect::<Result<_, _>>().map(Value::tuple)
            }
            (Value::Map(map), Type::Map(element)) => match map.kind() {
                MapKind::Map(actual) if fits(actual, element) => Ok(self.clone()),
                _ => {
                    let (element, values) = convert_children(self, element, quirks)?;
                    Ok(Value::keyed(MapKind::Map(element), map.keys().clone(), values))
                }
            },
            (Value::Map(map), Type::Object(object)) => to_object(map, object, quirks),
            _ => Err(wrong_kind()),
        }
    }
}

/// Whether elements of type `actual` need no conversion to be of type `wanted`.
fn fits(actual: &Type, wanted: &Type) -> bool {
    matches!(wanted, Type::Any) || actual == wanted
}

fn to_list(
    value: &Value,
    seq: &Seq,
    element: &Type,
    quirks: Quirks,
) -> Result<Value, ConversionError> {
    let (element, items) = convert_children(value, element, quirks)?;
    if seq.is_length_known() || quirks.has(Quirk::SetUnknownsAreDistinct) {
        return Ok(Value::list(element, items));
    }
    Ok(Value::unknown(Type::list(element)).with_deep_marks_of(value))
}

/// Converts the children of a collection to one element type, and returns that type with them.
/// Any `any` in `element` is replaced by the type that the children have in common.
fn convert_children(
    collection: &Value,
    element: &Type,
    quirks: Quirks,
) -> Result<(Type, Vec<Value>), ConversionError> {
    let all_to = |items: &[Value], ty: &Type| -> Result<Vec<Value>, ConversionError> {
        items.iter().map(|item| item.convert(ty, quirks)).collect()
    };
    let items = all_to(collection.children(), element)?;
    if !element.has_any() {
        return Ok((element.clone(), items));
    }
    if items.is_empty() {
        let actual = collection.ty().element().filter(|_| *element == Type::Any).cloned();
        return Ok((actual.unwrap_or_else(|| element.clone()), items));
    }
    let types: Vec<Type> = items.iter().map(Value::ty).collect();
    let common = unify(&types).ok_or(ConversionErrorKind::MixedElements)?;
    let items = if types.iter().all(|ty| *ty == common) { items } else { all_to(&items, &common)? };
    Ok((common, items))
}

fn to_object(map: &Map, object: &ObjectType, quirks: Quirks) -> Result<Value, ConversionError> {
    let attribute = |(key, ty): (&Text, &Type)| {
        let value =
            map.member(key).ok_or_else(|| ConversionErrorKind::MissingAttribute(key.clone()))?;
        value.convert(ty, quirks).map_err(|mut mismatch| {
            mismatch.path.push(key.clone());
            mismatch
        })
    };
    let values = object.keys.iter().zip(&object.types).map(attribute).collect::<Result<_, _>>()?;
    Ok(Value::keyed(MapKind::Object, object.keys.clone(), values))
}

fn convert_unknown(unknown: &Unknown, wanted: &Type) -> Option<Value> {
    let ty = converted_type(&unknown.ty, wanted)?;
    let refinement = match (&unknown.ty, &ty) {
        (Type::List(_) | Type::Set(_), Type::List(_)) | (Type::Map(_), Type::Map(_)) => {
            unknown.refinement.clone()
        }
        _ => Refinement { not_null: unknown.refinement.not_null, ..Refinement::default() },
    };
    Some(Value::Unknown(Arc::new(Unknown { ty, refinement })))
}

/// The type that a value of type `actual` has after conversion, or `None` if no value of that
/// type converts.
fn converted_type(actual: &Type, wanted: &Type) -> Option<Type> {
    let element = |wanted: &Type| match unify(actual.parts()) {
        Some(common) if wanted.has_any() => converted_type(&common, wanted),
        _ => Some(wanted.clone()),
    };
    match (actual, wanted) {
        (_, Type::Any) => Some(actual.clone()),
        (Type::Any, _) => Some(wanted.clone()),
        (Type::Bool, Type::Number) | (Type::Number, Type::Bool) => None,
        _ if actual.is_primitive() && wanted.is_primitive() => Some(wanted.clone()),
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::List(of)) => {
            element(of).map(Type::list)
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::Set(of)) => {
            element(of).map(Type::set)
        }
        (Type::Map(_) | Type::Object(_), Type::Map(of)) => element(of).map(Type::map),
        (Type::Map(_) | Type::Object(_), Type::Object(_)) | (Type::Tuple(_), Type::Tuple(_)) => {
            Some(wanted.clone())
        }
        _ => None,
    }
}

impl From<ConversionError> for super::message::Message {
    fn from(mismatch: ConversionError) -> super::message::Message {
        mismatch.to_string().into()
    }
}
