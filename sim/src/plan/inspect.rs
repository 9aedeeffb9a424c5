//! Evaluates an expression that is not in the code, against the values in a snapshot.

use super::{Phase, Planner, Walk};
use crate::address::Key;
use crate::config::ModuleId;
use crate::eval::{Frames, Unobserved};
use crate::syntax::Expr;
use crate::term::Lowering;
use crate::value::{Text, Value};

/// The value of an expression in one instance of a module.
pub struct Inspected {
    /// The name and the key of each call that leads to the instance.
    pub calls: Vec<(Text, Key)>,
    /// The expression's value there.
    pub value: Value,
}

impl Planner<'_> {
    /// The value of `expr` in each instance of `module` in which it does not fail. `None` if there
    /// is no snapshot, or `expr` names something that the module lacks.
    pub fn inspect(&self, module: ModuleId, expr: &Expr) -> Option<Vec<Inspected>> {
        let (snapshot, mut observer) = (self.snapshot?, Unobserved);
        let mut lowering = Lowering::new(self.config.names.get(&module)?);
        let term = lowering.whole_expression(expr).ok()?;
        let Walk { mut evaluator, .. } =
            Walk::new(self.run(&snapshot.state, Phase::Plan), None, &mut observer);
        evaluator.frames = Frames::over(&snapshot.layout);
        let inspected = evaluator.frames.of_module(module).filter_map(|frame| {
            evaluator.enter_declaration(frame, lowering.shared_term_count);
            let (names, keys) = (&self.config[module].path, &evaluator.frames[frame].keys);
            let calls = names.iter().cloned().zip(keys.iter().cloned()).collect();
            Some(Inspected { calls, value: evaluator.value(&term).ok()? })
        });
        Some(inspected.collect())
    }
}
