//! Frames: the values of the declarations in each module instance.
//!
//! An incremental walk starts from the frames of an earlier walk, and stores only what differs.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Evaluator, Observer};
use crate::address::Key;
use crate::term::{ModuleId, RepetitionKind, Slot};
use crate::value::{Text, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FrameId(pub usize);

/// One instance of a module.
pub(crate) struct Frame {
    pub parent: FrameId,
    /// The key of each module instance from the root to this one.
    pub keys: Arc<[Key]>,
    pub each_value: Value,
    /// The value of each declaration, by slot. The slot of a module call's start node holds a gap if
    /// the call's `count` or `for_each` could not be evaluated.
    values: Vec<Value>,
}

impl Frame {
    pub fn new(parent: FrameId, keys: Arc<[Key]>, each_value: Value, slots: usize) -> Frame {
        Frame { parent, keys, each_value, values: vec![Value::NULL; slots] }
    }
}

/// The module instances that one `module` block creates within one instance of the calling module.
#[derive(Clone)]
pub(crate) struct CallInstances {
    pub kind: RepetitionKind,
    pub frames: Range<usize>,
}

/// The frames that one walk made, and which module and call each belongs to.
#[derive(Default)]
pub(crate) struct FrameTable {
    frames: Vec<Frame>,
    frames_by_module: FxHashMap<ModuleId, Range<usize>>,
    /// The instances of each module call. The key is the caller's frame and the slot of the call's
    /// start node. The value is `None` if the instances could not be determined.
    calls: FxHashMap<(FrameId, Slot), Option<CallInstances>>,
}

/// The frames of the current walk, layered over those of an earlier walk if there is one.
#[derive(Default)]
pub(crate) struct Frames<'a> {
    earlier: Option<&'a FrameTable>,
    /// The frames that this walk created. Their ids continue from those of the earlier frames.
    current: FrameTable,
    /// The values that this walk changed in the earlier frames.
    changed: FxHashMap<(FrameId, Slot), Value>,
}

impl<'a> Frames<'a> {
    pub fn over(earlier: &'a FrameTable) -> Frames<'a> {
        Frames { earlier: Some(earlier), ..Frames::default() }
    }

    pub fn into_table(self) -> FrameTable {
        self.current
    }

    fn earlier_frames(&self) -> &'a [Frame] {
        self.earlier.map_or(&[], |it| &it.frames)
    }

    pub fn next_id(&self) -> usize {
        self.earlier_frames().len() + self.current.frames.len()
    }

    pub fn push(&mut self, frame: Frame) {
        self.current.frames.push(frame);
    }

    pub fn get(&self, id: FrameId) -> Option<&Frame> {
        let earlier = self.earlier_frames();
        earlier.get(id.0).or_else(|| self.current.frames.get(id.0 - earlier.len()))
    }

    #[inline]
    pub fn value(&self, frame: FrameId, slot: Slot) -> &Value {
        let earlier = self.earlier_frames();
        match earlier.get(frame.0) {
            Some(old) => self.changed.get(&(frame, slot)).unwrap_or(&old.values[slot.0]),
            None => &self.current.frames[frame.0 - earlier.len()].values[slot.0],
        }
    }

    /// The earlier walk's value, if this walk changed it.
    pub fn previous_value(&self, frame: FrameId, slot: Slot) -> Option<&'a Value> {
        let old = self.earlier_frames().get(frame.0)?;
        self.changed.contains_key(&(frame, slot)).then(|| &old.values[slot.0])
    }

    /// Stores a value. Returns false if the earlier walk had an identical one.
    pub fn store(&mut self, frame: FrameId, slot: Slot, value: Value) -> bool {
        let earlier = self.earlier_frames();
        match earlier.get(frame.0) {
            Some(old) if old.values[slot.0].is_identical_to(&value) => return false,
            Some(_) => _ = self.changed.insert((frame, slot), value),
            None => self.current.frames[frame.0 - earlier.len()].values[slot.0] = value,
        }
        true
    }

    pub fn of_module(&self, module: ModuleId) -> impl Iterator<Item = FrameId> + use<> {
        let current = self.current.frames_by_module.get(&module);
        let range = current.or_else(|| self.earlier?.frames_by_module.get(&module));
        range.cloned().unwrap_or_default().map(FrameId)
    }

    /// Whether this walk created the module's frames, so that all their values must be evaluated.
    pub fn has_new_frames(&self, module: ModuleId) -> bool {
        self.current.frames_by_module.contains_key(&module)
    }

    /// Records that every frame created since the id `first` is an instance of `module`.
    pub fn assign_to_module(&mut self, module: ModuleId, first: usize) {
        self.current.frames_by_module.insert(module, first..self.next_id());
    }

    pub fn call(&self, caller: FrameId, start: Slot) -> Option<&CallInstances> {
        let current = self.current.calls.get(&(caller, start));
        current.or_else(|| self.earlier?.calls.get(&(caller, start)))?.as_ref()
    }

    pub fn set_call(&mut self, caller: FrameId, start: Slot, call: Option<CallInstances>) {
        self.current.calls.insert((caller, start), call);
    }
}

impl std::ops::Index<FrameId> for Frames<'_> {
    type Output = Frame;

    fn index(&self, id: FrameId) -> &Frame {
        let earlier = self.earlier_frames();
        earlier.get(id.0).unwrap_or_else(|| &self.current.frames[id.0 - earlier.len()])
    }
}

/// The value of a reference to a whole resource or module call. `instances` are in key order.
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
    /// The value of a module call, where `outputs` returns the value of each instance.
    pub fn module_value(&self, start: Slot, outputs: impl Fn(FrameId) -> Value) -> Value {
        let Some(call) = self.frames.call(self.frame, start) else {
            return self.frames.value(self.frame, start).clone();
        };
        let instance =
            |id: FrameId| (self.frames[id].keys.last().cloned().unwrap_or_default(), outputs(id));
        gather(call.kind, call.frames.clone().map(FrameId).map(instance))
    }

    pub(super) fn one_output(&self, call: Slot, output: Slot, name: &Text) -> Value {
        self.module_value(call, |frame| {
            Value::object([(name.clone(), self.frames.value(frame, output).clone())])
        })
    }
}
