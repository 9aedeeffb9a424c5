//! Module calls: making their instances, and gathering their outputs. Each module instance has a
//! *frame*, which holds the values of its declarations.

use super::Walk;
use super::expand::Expansion;
use crate::address::Key;
use crate::config::{ModuleId, Node, NodeId, NodeKind, Repetition};
use crate::eval::{CallInstances, Error, Frame, FrameId, Observer, gather};
use crate::value::Value;

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Expands a module call, and gives each instance a frame. The snapshot's frames are reused if
    /// the instances have not changed.
    pub(super) fn start_call(
        &mut self,
        id: NodeId,
        repetition: &Repetition,
        module: Option<ModuleId>,
    ) -> Result<(), Error> {
        let node = &self.run.config[id];
        let mut callers = Vec::new();
        for caller in self.evaluator.frames.of_module(node.module) {
            self.evaluator.enter_declaration(caller, node.caches);
            let (keys, fallback_value) = match (self.expand(id, repetition)?, module) {
                (Expansion::UnknownKeys(fallback_value), _) => (None, fallback_value),
                (Expansion::Keys(keys), None) => {
                    (None, self.missing_module_outputs(id, repetition, caller, keys))
                }
                (Expansion::Keys(keys), Some(module)) => {
                    let weight = self.run.config[module].nodes.len() / 64;
                    self.count_instances(keys.len() * weight, node.span)?;
                    (Some(keys), Value::NULL)
                }
            };
            self.store(caller, node.slot, fallback_value);
            self.is_dirty = self.is_dirty || !self.has_instances(caller, node, keys.as_deref());
            callers.push((caller, keys));
        }
        let frames = &mut self.evaluator.frames;
        let Some(module) = module.filter(|_| self.is_dirty || frames.has_new_frames(node.module))
        else {
            return Ok(());
        };
        let (first, slots) = (frames.next_id(), self.run.config[module].nodes.len());
        for (caller, keys) in callers {
            let (caller_keys, start) = (frames[caller].keys.clone(), frames.next_id());
            let call = keys.map(|keys| {
                for (key, each_value) in keys {
                    let keys = caller_keys.iter().cloned().chain([key]).collect();
                    frames.push(Frame::new(caller, keys, each_value, slots));
                }
                CallInstances { kind: repetition.kind(), frames: start..frames.next_id() }
            });
            frames.set_call(caller, node.slot, call);
        }
        frames.assign_to_module(module, first);
        Ok(())
    }

    /// Whether the call already has exactly these instances, with the same `each.value`s.
    fn has_instances(&self, caller: FrameId, start: &Node, keys: Option<&[(Key, Value)]>) -> bool {
        let frames = &self.evaluator.frames;
        let is_same = |(id, (key, each_value)): (usize, &(Key, Value))| {
            let frame = &frames[FrameId(id)];
            frame.keys.last() == Some(key) && frame.each_value.is_identical_to(each_value)
        };
        match (frames.call(caller, start.slot), keys) {
            (Some(CallInstances { frames, .. }), Some(keys)) => {
                frames.len() == keys.len() && frames.clone().zip(keys).all(is_same)
            }
            (call, keys) => call.is_none() && keys.is_none(),
        }
    }

    /// Returns opaque outputs for a call to a module that is not installed.
    fn missing_module_outputs(
        &mut self,
        call: NodeId,
        repetition: &Repetition,
        caller: FrameId,
        keys: Vec<(Key, Value)>,
    ) -> Value {
        let (name, caller_keys) =
            (self.run.config.describe(call), self.evaluator.frames[caller].keys.clone());
        let opaque = |(key, _): (Key, Value)| {
            let outputs = Value::opaque(&format!("{name}{caller_keys:?}{key}"), &[]);
            let outputs = self.evaluator.observer.missing_module(call, outputs);
            (key, self.result_as_edited(call, outputs))
        };
        gather(repetition.kind(), keys.into_iter().map(opaque))
    }

    /// Returns the value of `module.name`: the outputs of every instance of the call that `start`
    /// opens.
    pub(super) fn whole_module(&self, start: &Node) -> Value {
        let nodes = match start.kind {
            NodeKind::CallStart { module: Some(module), .. } => {
                &self.run.config.nodes[self.run.config[module].nodes.clone()]
            }
            _ => &[],
        };
        let frames = &self.evaluator.frames;
        self.evaluator.module_value(start.slot, |frame| {
            let outputs = nodes.iter().filter(|node| matches!(node.kind, NodeKind::Output { .. }));
            Value::object(outputs.map(|it| (it.name.clone(), frames.value(frame, it.slot).clone())))
        })
    }
}
