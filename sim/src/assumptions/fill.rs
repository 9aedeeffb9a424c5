//! Fills in the attributes that a provider computes: with unknowns in a plan, and with made-up
//! values in an apply or a read.

use crate::provider::{Field, Nesting, Schema, Shape};
use crate::value::{Digest, MapKind, Opaque, Rank, SeqKind, Text, Type, Value, made_up_text};

/// How many elements a made-up list in a data source's result has.
pub(super) const MADE_UP_LIST_LENGTH: usize = 3;

/// Configurations split ARNs, so a made-up ARN has all the parts of a real one.
const ARN_PREFIX: &str = "arn:aws:service:us-east-1:123456789012:kind/name/";

/// How to fill in computed attributes. Made-up values are derived from the digest.
#[derive(Clone, Copy)]
pub enum Filler {
    /// With unknowns, for a plan.
    Unknown,
    /// With made-up values, for an object that is created or updated. Its ids sort by the rank, and
    /// its computed collections are opaque.
    Written(Rank, Digest),
    /// With made-up values, for a data source's result. Its lists and sets of strings have
    /// elements.
    Read(Digest),
}

impl Filler {
    /// Returns `wanted` with each unset computed part taken from `stored`, or else filled in.
    pub fn fill(self, name: &str, field: &Field, wanted: &Value, stored: Option<&Value>) -> Value {
        let is_unset = match &field.shape {
            Shape::Block(Nesting::List | Nesting::Set, _) => {
                wanted.as_seq().is_some_and(|blocks| blocks.items().is_empty())
            }
            _ => wanted.is_null(),
        };
        match &field.shape {
            _ if is_unset && field.is_computed => {
                stored.cloned().unwrap_or_else(|| self.fresh(name, field))
            }
            Shape::Attribute(Type::List(of) | Type::Set(of)) if matches!(**of, Type::Object(_)) => {
                self.within(name).records(wanted)
            }
            Shape::Attribute(_) => wanted.clone(),
            Shape::Block(Nesting::Single, schema) => {
                self.within(name).block(schema, wanted, stored)
            }
            Shape::Block(_, schema) => {
                let mut stored = stored.map_or(&[][..], Value::children).iter().enumerate();
                let mut at = 0;
                wanted.map_children(|block| {
                    at += 1;
                    self.within((name, at)).block(schema, block, stored.next().map(|(_, it)| it))
                })
            }
        }
    }

    /// Returns a new value for the computed attribute `name`.
    pub fn fresh(self, name: &str, field: &Field) -> Value {
        let value = match self.within(name).of_type(&field.ty()) {
            Value::String(id) if name == "arn" || name.ends_with("_arn") => {
                Value::String([ARN_PREFIX, &id].concat().into())
            }
            other => other,
        };
        if field.is_sensitive { value.sensitive() } else { value }
    }

    /// Returns the value of the attributes that a schema does not list.
    pub fn rest(self) -> Value {
        self.of_type(&Type::Any)
    }

    /// Fills in a list of objects that is written as blocks. The provider may compute members that
    /// a block leaves out, so each object becomes an open map, in which any member can be read.
    fn records(self, wanted: &Value) -> Value {
        if !wanted.as_seq().is_some_and(|it| matches!(it.kind(), SeqKind::Tuple)) {
            return wanted.clone();
        }
        wanted.map_children(|record| match record.as_map() {
            Some(members) => {
                let kind = MapKind::Open(self.within(record).rest());
                Value::keyed(kind, members.keys().clone(), members.values().to_vec())
                    .with_marks_of(record)
            }
            None => record.clone(),
        })
    }

    fn block(self, schema: &Schema, wanted: &Value, stored: Option<&Value>) -> Value {
        let Some(members) = wanted.as_map() else { return wanted.clone() };
        let member = |(name, value): (&Text, &Value)| match schema.field(name) {
            Some(field) => self.fill(name, field, value, stored.and_then(|it| it.get(name))),
            None => value.clone(),
        };
        members.with_values(members.entries().map(member).collect()).with_marks_of(wanted)
    }

    /// Returns the filler for a nested value, so that each path gets a different made-up value.
    fn within(self, step: impl std::hash::Hash) -> Filler {
        match self {
            Filler::Unknown => self,
            Filler::Written(rank, digest) => Filler::Written(rank, digest.and(step)),
            Filler::Read(digest) => Filler::Read(digest.and(step)),
        }
    }

    fn of_type(self, ty: &Type) -> Value {
        match (self, ty) {
            (Filler::Unknown, _) => Value::unknown(ty.clone()),
            (Filler::Written(rank, digest), Type::String) => {
                Value::String(made_up_text(rank, digest))
            }
            (Filler::Read(digest), Type::String) => {
                Value::String(made_up_text(Rank::default(), digest))
            }
            (Filler::Read(_), Type::List(of) | Type::Set(of)) if **of == Type::String => {
                let found =
                    (0..MADE_UP_LIST_LENGTH).map(|at| self.within(at).of_type(of)).collect();
                let build = if matches!(ty, Type::Set(_)) { Value::set } else { Value::list };
                build(Type::String, found)
            }
            (Filler::Written(_, digest) | Filler::Read(digest), _) => Value::Opaque(Opaque(digest)),
        }
    }
}
