//! Values that are known only after apply, and the little that a plan may know about them.

use std::sync::Arc;

use super::{Number, Text, Type, Value};
use crate::semantics::{Quirk, Quirks};

/// A value that is known only after apply.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Unknown {
    /// The type that the value will have, or [`Type::Any`] if that is unknown too.
    pub ty: Type,
    /// What is already certain about the value.
    pub refinement: Refinement,
}

/// What is certain about an unknown. The prefix and bounds apply only if it turns out not to be null.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Refinement {
    /// Whether the value is certain not to be null.
    pub not_null: bool,
    /// The text that a string is certain to start with.
    pub prefix: Text,
    /// The inclusive lower bound of a number, or of a collection's length.
    pub least: Option<Number>,
    /// The inclusive upper bound of a number, or of a collection's length.
    pub most: Option<Number>,
}

impl Refinement {
    /// A value that is not null, with nothing else known.
    pub fn not_null() -> Refinement {
        Refinement { not_null: true, ..Refinement::default() }
    }

    /// A string that is not null and starts with `prefix`.
    pub fn starting_with(prefix: &str) -> Refinement {
        // What follows could combine with the last character and change it, so Terraform keeps
        // that character only when it is one of these common delimiters.
        const NEVER_COMBINED: &str = "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'";
        const LONGEST: usize = 128;
        let mut kept = prefix[..prefix.floor_char_boundary(LONGEST)].chars();
        if !kept.as_str().ends_with(|last| NEVER_COMBINED.contains(last)) {
            kept.next_back();
        }
        Refinement { prefix: kept.as_str().into(), ..Refinement::not_null() }
    }

    /// A number, or a collection with a length, that is not null and within these bounds.
    pub fn between(least: usize, most: Option<usize>) -> Refinement {
        let (least, most) = (Some(least.into()), most.map(Number::from));
        Refinement { least, most, ..Refinement::not_null() }
    }

    /// Whether `number` is within the bounds.
    pub(super) fn admits(&self, number: &Number) -> bool {
        self.least.as_ref().is_none_or(|least| least <= number)
            && self.most.as_ref().is_none_or(|most| number <= most)
    }
}

impl Value {
    /// An unknown of type `ty`, with no refinement.
    pub fn unknown(ty: Type) -> Value {
        Value::Unknown(Arc::new(Unknown { ty, refinement: Refinement::default() }))
    }

    /// An unknown with a refinement, in releases that have refinements. If the bounds allow only one
    /// number, the result is that number. If they allow only one length for a list, the result is a
    /// list of that many unknowns.
    pub fn refined(ty: Type, refinement: Refinement, quirks: Quirks) -> Value {
        if quirks.has(Quirk::NoRefinements) || ty == Type::Any {
            return Value::unknown(ty);
        }
        let is_exact = refinement.not_null && refinement.least == refinement.most;
        let exact = refinement.least.as_ref().filter(|_| is_exact);
        match (&ty, exact, exact.and_then(Number::to_usize)) {
            (Type::Number, Some(number), _) => Value::Number(number.clone()),
            (Type::List(element), _, Some(length))
            | (Type::Set(element), _, Some(length @ 0..=1)) => {
                let items = vec![Value::unknown(Type::clone(element)); length];
                let build = if matches!(ty, Type::List(_)) { Value::list } else { Value::set };
                build(Type::clone(element), items)
            }
            (Type::Map(element), _, Some(0)) => Value::map(Type::clone(element), []),
            _ => Value::Unknown(Arc::new(Unknown { ty, refinement })),
        }
    }

    /// An unknown that is not null, which is what most operations on an unknown return.
    pub fn unknown_result(ty: Type, quirks: Quirks) -> Value {
        Value::refined(ty, Refinement::not_null(), quirks)
    }

    /// Makes the whole value unknown if any part of it is. Most quirks lose precision in this way.
    pub fn collapsed(self) -> Value {
        if self.is_wholly_known() || self.is_unknown() {
            return self;
        }
        Value::unknown(Type::Any).with_deep_marks_of(&self)
    }
}
