//! The ways to compare two values.
//!
//! - Rust's `==` compares content alone, for diffs and tests.
//! - [`Value::is_identical_to`] also compares types, marks and refinements, for caches.
//! - [`Value::equals`] is Terraform's `==`, whose answer may be unknown.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use super::{Map, MapKind, SeqKind, Type, Unknown, Value};

/// Collections with more parts than this are compared by fingerprint.
const MAX_PARTS_COMPARED: usize = 2000;

impl PartialEq for Value {
    fn eq(&self, other: &Value) -> bool {
        match (self.bare(), other.bare()) {
            (Value::Null(_), Value::Null(_)) | (Value::Unknown(_), Value::Unknown(_)) => true,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Number(a), Value::Number(b)) => a == b,
            (Value::String(a), Value::String(b)) => a == b,
            (Value::Opaque(a), Value::Opaque(b)) => a == b,
            (Value::Opaque(opaque), Value::String(text))
            | (Value::String(text), Value::Opaque(opaque)) => opaque.to_text() == *text,
            (Value::Seq(a), Value::Seq(b)) => Arc::ptr_eq(a, b) || a.items() == b.items(),
            (Value::Map(a), Value::Map(b)) => {
                Arc::ptr_eq(a, b) || (a.values() == b.values() && same_keys(a, b))
            }
            _ => false,
        }
    }
}

fn same_keys(a: &Map, b: &Map) -> bool {
    let same_rest = match (a.kind(), b.kind()) {
        (MapKind::Open(a), MapKind::Open(b)) => a == b,
        _ => true,
    };
    same_rest && (Arc::ptr_eq(a.keys(), b.keys()) || a.keys() == b.keys())
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.bare() {
            Value::Bool(flag) => (1u8, flag).hash(state),
            Value::Number(number) => (2u8, number).hash(state),
            Value::String(text) => (3u8, text).hash(state),
            Value::Opaque(opaque) => (3u8, opaque.to_text()).hash(state),
            Value::Seq(seq) => (4u8, seq.items()).hash(state),
            Value::Map(map) => (5u8, map.keys(), map.values()).hash(state),
            _ => 0u8.hash(state),
        }
    }
}

impl Value {
    /// Whether no code could tell the two values apart. Unlike `==`, this also compares types,
    /// marks and the refinements of unknowns.
    pub fn is_identical_to(&self, other: &Value) -> bool {
        let is_same_kind = match (self, other) {
            (Value::Seq(a), Value::Seq(b)) if Arc::ptr_eq(a, b) => return true,
            (Value::Map(a), Value::Map(b)) if Arc::ptr_eq(a, b) => return true,
            // A large value usually holds many references to the same inner collections. Each of those
            // caches its fingerprint, so comparing fingerprints is faster than comparing elements.
            (Value::Seq(_), Value::Seq(_)) | (Value::Map(_), Value::Map(_))
                if self.contents().parts() > MAX_PARTS_COMPARED =>
            {
                return self.has_same_length_and_keys(other)
                    && self.fingerprint() == other.fingerprint();
            }
            (Value::Seq(a), Value::Seq(b)) => match (a.kind(), b.kind()) {
                (SeqKind::List(a), SeqKind::List(b)) | (SeqKind::Set(a), SeqKind::Set(b)) => a == b,
                kinds => matches!(kinds, (SeqKind::Tuple, SeqKind::Tuple)),
            },
            (Value::Map(a), Value::Map(b)) => match (a.kind(), b.kind()) {
                (MapKind::Map(a), MapKind::Map(b)) => a == b,
                (MapKind::Open(a), MapKind::Open(b)) => a.is_identical_to(b),
                kinds => matches!(kinds, (MapKind::Object, MapKind::Object)),
            },
            (Value::Marked(a), Value::Marked(b)) => {
                return a.marks == b.marks && a.value.is_identical_to(&b.value);
            }
            (Value::Null(a), Value::Null(b)) => return a == b,
            (Value::Unknown(a), Value::Unknown(b)) => return a == b,
            _ => return discriminant(self) == discriminant(other) && self == other,
        };
        is_same_kind
            && self.has_same_length_and_keys(other)
            && self.children().iter().zip(other.children()).all(|(a, b)| a.is_identical_to(b))
    }

    /// For two values that are `==`, whether they also have the same kinds of collection (list or
    /// tuple, map or object) and the same types of null in the same places.
    pub fn has_kinds_of(&self, other: &Value) -> bool {
        let is_same_kind = match (self.bare(), other.bare()) {
            (Value::Seq(a), Value::Seq(b)) if Arc::ptr_eq(a, b) => return true,
            (Value::Map(a), Value::Map(b)) if Arc::ptr_eq(a, b) => return true,
            (Value::Seq(a), Value::Seq(b)) => discriminant(a.kind()) == discriminant(b.kind()),
            (Value::Map(a), Value::Map(b)) => discriminant(a.kind()) == discriminant(b.kind()),
            (Value::Null(_), Value::Null(_)) => self.ty() == other.ty(),
            _ => return true,
        };
        is_same_kind && self.children().iter().zip(other.children()).all(|(a, b)| a.has_kinds_of(b))
    }

    /// Whether the children of two values pair up: there are equally many, with the same keys if any.
    pub fn has_same_length_and_keys(&self, other: &Value) -> bool {
        self.children().len() == other.children().len()
            && self.as_map().map(Map::keys) == other.as_map().map(Map::keys)
    }

    /// Terraform's `==`, which never converts. `None` means that the answer is unknown.
    pub fn equals(&self, other: &Value) -> Option<bool> {
        match (self.bare(), other.bare()) {
            (Value::Unknown(_), Value::Unknown(_)) => None,
            (Value::Unknown(unknown), known) | (known, Value::Unknown(unknown)) => {
                unknown.rules_out(known).then_some(false)
            }
            (Value::Seq(a), Value::Seq(b)) if a.is_set() && b.is_set() => {
                let known = self.is_wholly_known() && other.is_wholly_known();
                known.then(|| self == other && self.ty() == other.ty())
            }
            (Value::Seq(_), Value::Seq(_)) | (Value::Map(_), Value::Map(_)) => {
                self.members_equal(other)
            }
            (a, b) => Some(a == b),
        }
    }

    /// Terraform's `==` for two collections. Like Terraform, it stops at the first pair of members that
    /// is unequal or whose equality is unknown.
    fn members_equal(&self, other: &Value) -> Option<bool> {
        let known = self.is_wholly_known() && other.is_wholly_known();
        let (self_type, other_type) = (self.ty(), other.ty());
        if self_type != other_type {
            return (known || !could_match(&self_type, &other_type)).then_some(false);
        }
        if !self.has_same_length_and_keys(other) {
            return Some(false);
        }
        let mut answers = self.children().iter().zip(other.children()).map(|(a, b)| a.equals(b));
        answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
    }
}

impl Unknown {
    /// Whether the type or refinement of this unknown proves that it cannot equal `known`.
    fn rules_out(&self, known: &Value) -> bool {
        let refinement = &self.refinement;
        match known {
            Value::Null(_) => refinement.not_null,
            _ if !could_match(&self.ty, &known.ty()) => true,
            Value::String(text) => !text.starts_with(refinement.prefix.as_str()),
            Value::Number(number) => !refinement.admits(number),
            Value::Seq(seq) if !seq.is_length_known() => false,
            Value::Seq(_) | Value::Map(_) => !refinement.admits(&known.children().len().into()),
            _ => false,
        }
    }
}

/// Whether two types could be the same once every `any` in them is decided.
fn could_match(a: &Type, b: &Type) -> bool {
    match (a, b) {
        (Type::Any, _) | (_, Type::Any) => true,
        (Type::Object(a), Type::Object(b)) if a.keys != b.keys => false,
        _ => {
            discriminant(a) == discriminant(b)
                && a.parts().len() == b.parts().len()
                && a.parts().iter().zip(b.parts()).all(|(a, b)| could_match(a, b))
        }
    }
}
