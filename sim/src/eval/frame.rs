//! The values of one module instance.

use std::ops::Range;
use std::sync::Arc;

use super::{Evaluator, Observer};
use crate::address::Key;
use crate::term::{RepetitionKind, Slot};
use crate::value::{Text, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FrameId(pub usize);

pub(crate) struct Frame {
    pub parent: FrameId,
    /// The key of each module instance from the root to this one.
    pub keys: Arc<[Key]>,
    pub each_value: Value,
    /// By slot. A call's start holds a gap if its instances could not be told.
    pub values: Vec<Value>,
    /// The frames of each call that has started, by the slot of its start.
    pub calls: rustc_hash::FxHashMap<usize, (RepetitionKind, Range<usize>)>,
}

/// What a reference to a whole resource or module call gives. `instances` are in key order.
pub(crate) fn gather(
    kind: RepetitionKind,
    instances: impl IntoIterator<Item = (Key, Value)>,
) -> Value {
    let mut instances = instances.into_iter();
    match kind {
        RepetitionKind::Single => instances.next().map_or(Value::NULL, |(_, only)| only),
        RepetitionKind::Count => Value::tuple(instances.map(|(_, value)| value).collect()),
        RepetitionKind::ForEach => Value::object(instances.filter_map(|(key, value)| match key {
            Key::Name(name) => Some((name, value)),
            _ => None,
        })),
    }
}

impl<O: Observer + ?Sized> Evaluator<'_, O> {
    /// The instances of a call, each as `outputs` makes it from its frame.
    pub fn module_value(&self, call: Slot, outputs: impl Fn(&Frame) -> Value) -> Value {
        let caller = &self.frames[self.frame.0];
        let Some((kind, frames)) = caller.calls.get(&call.0) else {
            return caller.values[call.0].clone();
        };
        let instance =
            |frame: &Frame| (frame.keys.last().cloned().unwrap_or_default(), outputs(frame));
        gather(*kind, self.frames[frames.clone()].iter().map(instance))
    }

    pub(super) fn one_output(&self, call: Slot, output: Slot, name: &Text) -> Value {
        self.module_value(call, |frame| {
            Value::object([(name.clone(), frame.values[output.0].clone())])
        })
    }
}
