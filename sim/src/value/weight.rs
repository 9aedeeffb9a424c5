//! Estimates the work that building a value took, in the units that [`limits::WORK`] counts.
//!
//! Only memory that the value does not share with another value counts. So passing a large list
//! along is free, and copying it is not.

use std::sync::Arc;

use super::{Text, Type, Value};
use crate::limits::{self, BYTES_PER_STEP, Limit};

/// Roughly how many bytes a collection, an unknown or a set of marks takes, without its contents.
const HEADER_BYTES: usize = 128;

impl Value {
    /// The cost of all parts of the value that nothing else refers to.
    pub(crate) fn weight(&self) -> usize {
        self.unshared_bytes(true) / BYTES_PER_STEP
    }

    /// Like [`Value::weight`], but leaves out nested collections. Use it when those were already
    /// charged for as they were built.
    pub(crate) fn outer_weight(&self) -> usize {
        self.unshared_bytes(false) / BYTES_PER_STEP
    }

    fn unshared_bytes(&self, includes_nested_collections: bool) -> usize {
        let collection_bytes = |children: &[Value]| {
            let counted_children = children
                .iter()
                .filter(|it| includes_nested_collections || it.children().is_empty());
            let inner: usize =
                counted_children.map(|it| it.unshared_bytes(includes_nested_collections)).sum();
            HEADER_BYTES + size_of_val(children) + inner
        };
        match self {
            Value::String(text) => text_bytes(text),
            Value::Number(number) => (number.parts() - 1) * size_of::<Value>(),
            Value::Seq(seq) if is_unshared(seq) => collection_bytes(seq.items()),
            Value::Map(map) if is_unshared(map) => {
                let keys = if is_unshared(map.keys()) { &map.keys()[..] } else { &[] };
                collection_bytes(map.values())
                    + size_of_val(keys)
                    + keys.iter().map(text_bytes).sum::<usize>()
            }
            Value::Unknown(unknown) if is_unshared(unknown) => HEADER_BYTES,
            Value::Marked(marked) if is_unshared(marked) => {
                HEADER_BYTES + marked.value.unshared_bytes(includes_nested_collections)
            }
            _ => 0,
        }
    }
}

fn is_unshared<T: ?Sized>(pointer: &Arc<T>) -> bool {
    Arc::strong_count(pointer) == 1
}

fn text_bytes(text: &Text) -> usize {
    // `Text` does not expose its reference count, so a clone is converted to an `Arc` that shares its
    // allocation. A count of two is that `Arc` plus `text`, which means that there is no other owner.
    let is_sole_owner =
        text.is_heap_allocated() && Arc::<str>::strong_count(&text.clone().into()) <= 2;
    if is_sole_owner { text.len() } else { 0 }
}

impl Type {
    /// The number of steps that visiting the type takes. An unknown, a null or an empty list can have
    /// a type far larger than itself, so the limits on values are checked here too.
    pub(crate) fn weight(&self) -> Result<usize, Limit> {
        let mut parts = 0;
        self.count_parts(0, &mut parts).map(|()| parts)
    }

    fn count_parts(&self, depth: usize, parts: &mut usize) -> Result<(), Limit> {
        *parts += 1;
        limits::NESTING.check(depth)?;
        limits::VALUE_PARTS.check(*parts)?;
        self.parts().iter().try_for_each(|part| part.count_parts(depth + 1, parts))
    }
}
