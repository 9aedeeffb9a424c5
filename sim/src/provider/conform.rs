//! Converts a configured value to the form that a provider sees: typed, with defaults filled in.

use super::{Field, Nesting, Schema, Shape};
use crate::semantics::Quirks;
use crate::value::{MapKind, Type, Value};

impl Field {
    /// `given` in this field's type, with defaults. What does not fit stays as it is, since the
    /// configuration may be written for another version of the provider.
    pub fn conform(&self, given: &Value, quirks: Quirks) -> Value {
        let conformed = match (&self.shape, given.bare()) {
            (Shape::Attribute(ty), Value::Null(given_type)) => {
                let ty = if *ty == Type::Any { given_type } else { ty };
                self.default.clone().unwrap_or_else(|| Value::Null(ty.clone()))
            }
            // The old `tags { … }` arrives as a list of one block.
            (Shape::Attribute(ty @ Type::Map(_)), Value::Seq(seq)) if seq.items().len() == 1 => {
                seq.items()[0].convert(ty, quirks).unwrap_or_else(|_| given.clone())
            }
            (Shape::Attribute(ty), _) => {
                given.convert(ty, quirks).unwrap_or_else(|_| given.clone())
            }
            (Shape::Block(..), Value::Unknown(_) | Value::Opaque(_)) => given.clone(),
            (Shape::Block(nesting, schema), bare) => {
                let blocks = if bare.as_map().is_some() {
                    std::slice::from_ref(bare)
                } else {
                    bare.children()
                };
                let mut blocks = blocks.iter().map(|block| schema.conform_block(block, quirks));
                let all = match nesting {
                    Nesting::Single => blocks.next().unwrap_or(Value::NULL),
                    Nesting::List => Value::list(Type::Any, blocks.collect()),
                    Nesting::Set => Value::set(Type::Any, blocks.collect()),
                };
                all.with_marks_of(given)
            }
        };
        if self.is_sensitive && !conformed.is_null() { conformed.sensitive() } else { conformed }
    }
}

impl Schema {
    fn conform_block(&self, block: &Value, quirks: Quirks) -> Value {
        let Some(given) = block.as_map() else { return block.clone() };
        let conform = |(name, field): (&_, &Field)| {
            let name: &crate::value::Text = name;
            field.conform(given.get(name).unwrap_or(&Value::NULL), quirks)
        };
        let values: Vec<Value> = self.entries().map(conform).collect();
        let mut others =
            given.entries().filter(|(name, _)| self.position(name).is_none()).peekable();
        let conformed = if others.peek().is_none() {
            Value::keyed(MapKind::Object, self.keys.clone(), values)
        } else {
            let others = others.map(|(name, value)| (name.clone(), value.clone()));
            Value::object(self.keys.iter().cloned().zip(values).chain(others))
        };
        conformed.with_marks_of(block)
    }
}
