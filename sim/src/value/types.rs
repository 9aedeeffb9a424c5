//! Terraform's types.

use std::fmt;
use std::sync::Arc;

use super::Text;

/// The type of a Terraform value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Not decided: the type of a bare `null`, and of an unknown that could be anything.
    Any,
    /// `bool`.
    Bool,
    /// `number`.
    Number,
    /// `string`.
    String,
    /// `list(T)`.
    List(Arc<Type>),
    /// `set(T)`.
    Set(Arc<Type>),
    /// `map(T)`.
    Map(Arc<Type>),
    /// `tuple([T, ...])`.
    Tuple(Arc<Vec<Type>>),
    /// `object({ name = T, ... })`.
    Object(Arc<ObjectType>),
}

/// The attributes of an object type.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    /// The attribute names, sorted.
    pub keys: Keys,
    /// The attribute types, in the order of `keys`.
    pub types: Vec<Type>,
}

impl ObjectType {
    /// The type of the attribute `key`.
    pub fn get(&self, key: &str) -> Option<&Type> {
        self.keys.binary_search_by(|name| name.as_str().cmp(key)).ok().map(|at| &self.types[at])
    }
}

impl Type {
    /// `list(element)`.
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    /// `set(element)`.
    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    /// `map(element)`.
    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    /// `tuple([elements...])`.
    pub fn tuple(elements: Vec<Type>) -> Type {
        Type::Tuple(Arc::new(elements))
    }

    /// An object type with these attributes, given in any order.
    pub fn object(attributes: impl IntoIterator<Item = (Text, Type)>) -> Type {
        let sorted: std::collections::BTreeMap<Text, Type> = attributes.into_iter().collect();
        let (keys, types): (Vec<_>, _) = sorted.into_iter().unzip();
        Type::Object(Arc::new(ObjectType { keys: keys.into(), types }))
    }

    /// Whether this is `bool`, `number` or `string`.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Type::Bool | Type::Number | Type::String)
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> &[Type] {
        match self {
            Type::List(element) | Type::Set(element) | Type::Map(element) => {
                std::slice::from_ref(element)
            }
            Type::Tuple(elements) => elements,
            Type::Object(object) => &object.types,
            _ => &[],
        }
    }

    /// Whether [`Type::Any`] appears at any depth.
    pub fn has_any(&self) -> bool {
        matches!(self, Type::Any) || self.parts().iter().any(Type::has_any)
    }

    /// A value of this type as a message names it, such as "a list".
    pub fn kind_name(&self) -> &'static str {
        match self {
            Type::Any => "a value of any type",
            Type::Bool => "a bool",
            Type::Number => "a number",
            Type::String => "a string",
            Type::List(_) => "a list",
            Type::Set(_) => "a set",
            Type::Map(_) => "a map",
            Type::Tuple(_) => "a tuple",
            Type::Object(_) => "an object",
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any => f.write_str("any"),
            Type::Bool => f.write_str("bool"),
            Type::Number => f.write_str("number"),
            Type::String => f.write_str("string"),
            Type::List(element) => write!(f, "list({element})"),
            Type::Set(element) => write!(f, "set({element})"),
            Type::Map(element) => write!(f, "map({element})"),
            Type::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(Type::to_string).collect();
                write!(f, "tuple([{}])", elements.join(", "))
            }
            Type::Object(object) => {
                let pairs = object.keys.iter().zip(&object.types);
                let pairs: Vec<_> = pairs.map(|(key, ty)| format!("{key} = {ty}")).collect();
                write!(f, "object({{{}}})", pairs.join(", "))
            }
        }
    }
}

/// The keys of a map or object, sorted and distinct. Objects of the same shape can share them.
pub type Keys = Arc<[Text]>;
