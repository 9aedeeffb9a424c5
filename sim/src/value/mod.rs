//! Terraform's values. They are immutable and shared, so a clone is cheap.
//!
//! Beside the usual kinds, a value can be [`Unknown`] until apply, [`Opaque`] (known to Terraform,
//! but of a type that the simulator does not know), or wrapped in [`Marks`]. Every accessor sees
//! through marks.

mod collection;
mod convert;
mod display;
mod equality;
pub(crate) mod fingerprint;
mod json;
mod kinds;
mod made_up;
mod marks;
pub mod message;
mod number;
mod order;
mod provenance;
mod types;
mod unify;
mod unknown;
mod weight;

use std::sync::Arc;

pub use collection::{Contents, Map, Seq};
pub use convert::ConversionError;
pub use display::{is_identifier, quote};
pub use kinds::{MapKind, SeqKind};
pub use made_up::{
    Digest, Opaque, Rank, cut_made_up, has_default_rank, is_made_up, made_up_parts, made_up_text,
    with_short_ids,
};
pub use marks::{Gap, Marked, Marks, Origin};
pub use number::{Number, NumberError};
pub use provenance::{Guess, GuessSource, Privacy};
pub use types::{Keys, ObjectType, Type};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
pub use unify::unify;
pub use unknown::{Refinement, Unknown};

/// An immutable string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// Compares as `str` does, but faster. Most names differ in their first byte, so comparing that
/// first usually avoids a call to `memcmp`.
#[inline]
pub(crate) fn compare_names(a: &str, b: &str) -> std::cmp::Ordering {
    a.bytes().next().cmp(&b.bytes().next()).then_with(|| a.cmp(b))
}

/// A Terraform value.
///
/// `==` compares content alone: it ignores marks, the type of a null, and the difference between
/// a list and a tuple or a map and an object. Terraform's `==` is [`Value::equals`].
#[derive(Clone, Debug)]
pub enum Value {
    /// A null of this type.
    Null(Type),
    /// A bool.
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string in Unicode normal form C.
    String(Text),
    /// A list, set or tuple.
    Seq(Arc<Seq>),
    /// A map or object.
    Map(Arc<Map>),
    /// A value that is known only after apply.
    Unknown(Arc<Unknown>),
    /// A known value of a type that the simulator does not know.
    Opaque(Opaque),
    /// A value with marks. It never directly wraps another `Marked`.
    Marked(Arc<Marked>),
}

impl Value {
    /// The literal `null`, which has no type.
    pub const NULL: Value = Value::Null(Type::Any);

    /// Builds a string in Unicode normal form C, to which Terraform converts every string.
    pub fn string(text: &str) -> Value {
        let is_normal =
            made_up::is_ascii_or_made_up(text) || is_nfc_quick(text.chars()) == IsNormalized::Yes;
        Value::String(if is_normal { Text::new(text) } else { text.nfc().collect() })
    }

    /// The value's type, which is [`Type::Any`] for an opaque value or an open object.
    pub fn ty(&self) -> Type {
        match self {
            Value::Null(ty) => ty.clone(),
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::Seq(seq) => seq.ty(),
            Value::Map(map) => map.ty(),
            Value::Unknown(unknown) => unknown.ty.clone(),
            Value::Opaque(_) => Type::Any,
            Value::Marked(marked) => marked.value.ty(),
        }
    }

    /// Whether the value is a null of any type.
    pub fn is_null(&self) -> bool {
        matches!(self.bare(), Value::Null(_))
    }

    /// Whether the value itself is unknown, as opposed to something inside it.
    pub fn is_unknown(&self) -> bool {
        matches!(self.bare(), Value::Unknown(_))
    }

    /// Whether nothing is unknown at any depth. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        !self.contents().unknown
    }

    /// The bool, if the value is a known bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(flag) = self.bare() { Some(*flag) } else { None }
    }

    /// The number, if the value is a known number.
    pub fn as_number(&self) -> Option<&Number> {
        if let Value::Number(number) = self.bare() { Some(number) } else { None }
    }

    /// The text, if the value is a known string.
    pub fn as_text(&self) -> Option<&Text> {
        if let Value::String(text) = self.bare() { Some(text) } else { None }
    }

    /// Like [`Value::as_text`], as a `&str`.
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// The sequence, if the value is a list, set or tuple.
    pub fn as_seq(&self) -> Option<&Seq> {
        if let Value::Seq(seq) = self.bare() { Some(seq) } else { None }
    }

    /// The map, if the value is a map or object.
    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = self.bare() { Some(map) } else { None }
    }

    /// The type and refinement, if the value itself is unknown.
    pub fn as_unknown(&self) -> Option<&Unknown> {
        if let Value::Unknown(unknown) = self.bare() { Some(unknown) } else { None }
    }

    /// The member `key` of a map or object. It does not inherit the marks on the map.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The elements of a sequence, the members of a map, or nothing.
    pub fn children(&self) -> &[Value] {
        match self.bare() {
            Value::Seq(seq) => seq.items(),
            Value::Map(map) => map.values(),
            _ => &[],
        }
    }

    /// Whether this value or one inside it passes `test`, which is given values without marks.
    pub fn any(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        test(self.bare()) || self.children().iter().any(|child| child.any(test))
    }

    /// Drops an object's null members, since a null argument means the same as an omitted one.
    /// A null that depends on a guess is kept, because the real value might not be null.
    pub fn without_null_members(&self) -> Value {
        let is_unset = |it: &Value| it.is_null() && it.guesses().is_empty();
        match self.as_map().filter(|it| it.values().iter().any(is_unset)) {
            Some(map) => {
                let set = map.entries().filter(|it| !is_unset(it.1));
                Value::object(set.map(|(name, it)| (name.clone(), it.clone()))).with_marks_of(self)
            }
            None => self.clone(),
        }
    }

    /// Rebuilds the collection with `change` applied to each child. `change` must keep the child's type.
    pub fn map_children(&self, change: impl FnMut(&Value) -> Value) -> Value {
        let changed = match self.bare() {
            Value::Seq(seq) => seq.with_items(seq.items().iter().map(change).collect()),
            Value::Map(map) => map.with_values(map.values().iter().map(change).collect()),
            _ => return self.clone(),
        };
        changed.with_marks_of(self)
    }

    /// The kind of value as a message names it, such as "a string" or "null".
    pub fn kind_name(&self) -> &'static str {
        if self.is_null() { "null" } else { self.ty().kind_name() }
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Value {
        Value::Bool(flag)
    }
}

impl From<i64> for Value {
    fn from(whole: i64) -> Value {
        Value::Number(whole.into())
    }
}

impl From<usize> for Value {
    fn from(whole: usize) -> Value {
        Value::Number(whole.into())
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::string(text)
    }
}
