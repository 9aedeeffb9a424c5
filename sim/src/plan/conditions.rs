//! Checks variable validations, preconditions and postconditions.

use std::fmt::Display;

use super::Walk;
use crate::assumptions::{Assumption, AssumptionRecorder};
use crate::config::Condition;
use crate::eval::{Error, Observer};

impl<O: Observer + ?Sized> Walk<'_, O> {
    /// Fails if a condition is false, unless made-up values may be the cause or the condition is
    /// listed in `Inputs::excused`. `what` starts the error message.
    pub(super) fn check(
        &mut self,
        conditions: &[Condition],
        what: &dyn Display,
    ) -> Result<(), Error> {
        for Condition { test, message, dependencies } in conditions {
            let result =
                self.evaluator.memoised(dependencies, test, |it| it.evaluate_condition(test));
            if result.as_ref().is_ok_and(|it| it.as_bool() != Some(false)) {
                continue;
            }
            let (values, placeholders) =
                (self.evaluator.references(test), &self.run.config.environment.placeholders);
            if placeholders.excuse_condition(&values, test.span, &self.evaluator.host) {
                continue;
            }
            result?;
            if self.run.inputs.excused.contains(&test.span) {
                self.evaluator.host.assume(Assumption::GuessIsValid);
                continue;
            }
            let detail = message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
            return Err(Error::invalid(test.span, format!("{what}{detail}")));
        }
        Ok(())
    }
}
