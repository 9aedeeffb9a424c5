//! Values that a plan cannot tell yet, and the little that it may know about them.

use std::sync::Arc;

use super::{Number, Text, Type, Value};
use crate::semantics::{Quirk, Quirks};

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Unknown {
    pub ty: Type,
    pub refinement: Refinement,
}

/// What is certain about an unknown. All but `not_null` holds only if it turns out not null.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Refinement {
    pub not_null: bool,
    /// The start of a string.
    pub prefix: Text,
    /// The inclusive bounds of a number, or of a collection's length.
    pub least: Option<Number>,
    pub most: Option<Number>,
}

impl Refinement {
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

    pub(super) fn admits(&self, number: &Number) -> bool {
        self.least.as_ref().is_none_or(|least| least <= number)
            && self.most.as_ref().is_none_or(|most| number <= most)
    }
}

impl Value {
    pub fn unknown(ty: Type) -> Value {
        Value::Unknown(Arc::new(Unknown { ty, refinement: Refinement::default() }))
    }

    /// An unknown with a refinement, in releases that have them. Bounds that leave one number, or
    /// one length for a list, make it known that far.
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

    /// An unknown that is not null, which is what most operations on an unknown give.
    pub fn unknown_result(ty: Type, quirks: Quirks) -> Value {
        Value::refined(ty, Refinement::not_null(), quirks)
    }

    /// Wholly unknown if any part is: the loss that most quirks are made of.
    pub fn collapsed(self) -> Value {
        if self.is_wholly_known() || self.is_unknown() {
            return self;
        }
        Value::unknown(Type::Any).with_deep_marks_of(&self)
    }
}
