//! A step that hindsight can carry out can be planned, and after a clean apply the next plan does
//! not fail.
//!
//! `count` and `for_each` must be known while planning. Keys made from new ids, or a length lost
//! in `compact` or `try`, stop the plan, though nothing is wrong with the result. When the very
//! first plan fails in this way, hindsight builds the starting state and the search goes on.
//!
//! ## Fails
//!
//! ```hcl
//! variable "groups" { default = 0 }
//!
//! resource "null_resource" "group" { count = var.groups }
//!
//! resource "null_resource" "rule" {
//!   for_each = toset(null_resource.group[*].id)
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! variable "groups" { default = 0 }
//!
//! resource "null_resource" "group" { count = var.groups }
//!
//! resource "null_resource" "rule" {
//!   for_each = { for i, group in null_resource.group : i => group.id }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "set": { "groups": 1 } }] }
//! ```
//!
//! ## Blind spots
//!
//! An edit that fails in hindsight too is not a finding: a validation, a bad index, a repeated
//! key. Neither is `prevent_destroy` doing its job. Providers validate arguments as well, and that
//! is not simulated.

use tfchurn_sim::eval::{Error, ErrorKind};

use super::{Explanation, Harm, Label, Oracle, Traits, Violation};
use crate::trace::Source;
use crate::trial::Trial;

pub struct Plannable;

fn failure<'a>(trial: &'a Trial) -> Option<&'a Error> {
    let Err(error) = &trial.plan else {
        return trial
            .replan()?
            .as_ref()
            .err()
            .filter(|error| error.kind() != ErrorKind::PreventDestroy);
    };
    // Where hindsight could not tell the instances either, it has not shown the step to be possible.
    let unchecked = &trial.hindsight().ok()?.done.unchecked;
    unchecked
        .iter()
        .all(|it| Some(it.node) != error.node() || it.argument.is_some())
        .then_some(error)
}

impl Oracle for Plannable {
    fn name(&self) -> &'static str {
        "plannable"
    }

    fn traits(&self) -> Traits {
        Traits { judges_first_apply: true, judges_older_releases: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let node = failure(trial).and_then(Error::node);
        node.map(|node| Violation {
            oracle: self.name(),
            node,
            victims: Vec::new(),
            harm: Harm::Loss,
        })
        .into_iter()
        .collect()
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let effect =
            if trial.plan.is_err() { "cannot be planned" } else { "makes the next plan fail" };
        let Some(error) = failure(trial) else {
            return Explanation::new(
                effect,
                Label::new(trial.config()[violation.node].span, "declared here"),
            );
        };
        let mut explanation =
            Explanation::new(effect, Label::new(error.fault().span, error.to_string()));
        if error.kind() == ErrorKind::Cycle {
            return explanation.with_help("set `create_before_destroy` on this resource too");
        }
        if error.kind() != ErrorKind::UnknownInstances {
            return explanation.with_help(
                "make the expression hold for every size of the collection, none included",
            );
        }
        let trace = trial.plan_trace(Some(violation.node));
        let sources = trace.repetition_sources(violation.node);
        if let Some(Source::Spread(span)) =
            sources.iter().find(|source| matches!(source, Source::Spread(_)))
        {
            explanation.label(Label::new(*span, "one unknown makes all of this unknown"));
        }
        if let Some(Source::Attribute { instance, .. }) =
            sources.iter().find(|it| matches!(it, Source::Attribute { is_unknown: true, .. }))
        {
            explanation.details.push(format!("the unknown comes from {instance}"));
        }
        explanation
            .with_help("take the keys or the number from inputs, use new ids only as values, and add a `moved` block for each key that changes")
    }
}
