//! The kinds of collection.

use super::{Type, Value};

#[derive(Clone, Debug)]
pub enum SeqKind {
    List(Type),
    /// The items are distinct and in Terraform's set order.
    Set(Type),
    Tuple,
}

#[derive(Clone, Debug)]
pub enum MapKind {
    Map(Type),
    Object,
    /// An instance of a type with no schema. Each attribute not listed derives from this value,
    /// which is unknown or opaque.
    Open(Value),
}
