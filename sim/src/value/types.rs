//! Terraform's types.

use std::fmt;
use std::sync::Arc;

use super::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// Not decided: the type of a bare `null`, and of an unknown that could be anything.
    Any,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<Vec<Type>>),
    Object(Arc<ObjectType>),
}

/// `keys` are sorted, and `types` are in their order.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub keys: Keys,
    pub types: Vec<Type>,
}

impl ObjectType {
    pub fn get(&self, key: &str) -> Option<&Type> {
        self.keys.binary_search_by(|own| own.as_str().cmp(key)).ok().map(|at| &self.types[at])
    }
}

impl Type {
    pub fn list(element: Type) -> Type {
        Type::List(Arc::new(element))
    }

    pub fn set(element: Type) -> Type {
        Type::Set(Arc::new(element))
    }

    pub fn map(element: Type) -> Type {
        Type::Map(Arc::new(element))
    }

    pub fn tuple(elements: Vec<Type>) -> Type {
        Type::Tuple(Arc::new(elements))
    }

    pub fn object(attributes: impl IntoIterator<Item = (Text, Type)>) -> Type {
        let sorted: std::collections::BTreeMap<Text, Type> = attributes.into_iter().collect();
        let (keys, types): (Vec<_>, _) = sorted.into_iter().unzip();
        Type::Object(Arc::new(ObjectType { keys: keys.into(), types }))
    }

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

    /// What a message calls a value of this type, with its article.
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

/// Sorted and distinct. Objects of one shape share their keys.
pub type Keys = Arc<[Text]>;
