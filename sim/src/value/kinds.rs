//! What tells a list from a set or a tuple, and a map from an object.

use super::{Type, Value};

/// The kind of a [`Seq`](super::Seq).
#[derive(Clone, Debug)]
pub enum SeqKind {
    /// A list with this element type.
    List(Type),
    /// A set with this element type. The items are distinct and in Terraform's set order.
    Set(Type),
    /// A tuple, whose elements may differ in type.
    Tuple,
}

/// The kind of a [`Map`](super::Map).
#[derive(Clone, Debug)]
pub enum MapKind {
    /// A map with this element type.
    Map(Type),
    /// An object, whose attributes may differ in type.
    Object,
    /// An *open object*: an instance of a resource type that has no schema, so it may have any
    /// attribute. The value here provides the attributes that the map does not list. If it is unknown,
    /// they are all unknown. If it is opaque, each is a different opaque value.
    Open(Value),
}
