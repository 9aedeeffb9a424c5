//! Evaluates the [side inputs](crate::config::SideInput), once every declaration has its value.

use super::Walk;
use super::expand::Expansion;
use crate::address::Key;
use crate::eval::Observer;
use crate::value::{Type, Value};

impl<O: Observer + ?Sized> Walk<'_, O> {
    pub(super) fn side_inputs(&mut self) {
        // Expanding a block again may log its gaps again, so they are dropped afterwards.
        let unchecked = self.log.plan.unchecked.len();
        for input in &self.run.config.side_inputs {
            let node = &self.run.config[input.node];
            self.evaluator.observer.node(Some(input.node));
            for frame in self.evaluator.frames.of_module(node.module) {
                self.evaluator.enter_declaration(frame, node.caches);
                let keys = match node.repetition().map(|it| self.expand(input.node, it)) {
                    Some(Ok(Expansion::Keys(keys))) => keys,
                    Some(_) => Vec::new(),
                    None => vec![(Key::None, Value::NULL)],
                };
                self.evaluator.enter_declaration(frame, input.caches);
                self.evaluator.self_object = Value::opaque("self", &[]);
                for (key, each_value) in keys {
                    (self.evaluator.key, self.evaluator.each_value) = (key.clone(), each_value);
                    let value = self.evaluator.value(&input.term);
                    let value = value.unwrap_or_else(|_| Value::unknown(Type::Any));
                    self.evaluator.observer.side_input(input.node, &key, &value);
                }
            }
        }
        self.log.plan.unchecked.truncate(unchecked);
    }
}
