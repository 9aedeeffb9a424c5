//! Checks two rules. A change that would be valid with every value known must be plannable, and the
//! plan after a successful apply must succeed.
//!
//! `count` and `for_each` must be known while planning. So the plan fails if keys use the ids of
//! objects that are not created yet, or if `compact` or `try` makes a length unknown, although the
//! final values would be valid.
//! When the very first plan fails in this way, tfchurn builds the state anyway and keeps searching.
//! A provider whose `host` is unknown stops the plan too, since it cannot refresh what it manages.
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
//! An edit that fails even with every value known is not reported: a failed validation, a bad index
//! or a duplicate key. Neither is an error from `prevent_destroy`. Providers validate arguments as
//! well, and that is not simulated.

use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::eval::{Error, ErrorKind};
use tfchurn_sim::plan::Action;
use tfchurn_sim::source::Span;
use tfchurn_sim::syntax::{BinaryOperator, ExprKind};

use super::{Explanation, Harm, Label, Mitigation, Oracle, Traits, Violation};
use crate::trace::Provenance;
use crate::trial::Trial;

/// The `plannable` oracle.
pub struct Plannable;

fn failure<'a>(trial: &'a Trial) -> Option<&'a Error> {
    let Err(error) = &trial.plan else {
        return trial
            .replan()?
            .as_ref()
            .err()
            .filter(|error| error.kind() != ErrorKind::PreventDestroy);
    };
    // If this node's `count` or `for_each` cannot be evaluated even with the values after the apply,
    // the change may be invalid, so the failure is not reported.
    let unchecked = &trial.hindsight().ok()?.needed_changes.unchecked;
    unchecked
        .iter()
        .all(|it| Some(it.node) != error.node() || it.argument.is_some())
        .then_some(error)
}

/// Whether the provider's setting at `span` is made from a managed resource, with no data source between.
fn is_configured_from_resource(config: &Config, span: Span) -> bool {
    let read = config.nodes().flat_map(|it| &it.1.references).filter(|it| span.contains(it.span));
    let named = config.graph.closure(read.map(|it| it.node), |it| {
        config[it]
            .references
            .iter()
            .map(|it| it.node)
            .filter(move |_| config[it].resource().is_none())
    });
    named.iter().any(|it| config[it].resource().is_some_and(|it| it.is_managed()))
}

/// Whether `span` is on the right of an `||` or `&&` whose left side compares with null.
fn follows_null_test(config: &Config, span: Span) -> bool {
    let blocks = config.modules.iter().flat_map(|it| it.blocks.iter());
    let around = blocks.filter(|it| it.span.contains(span));
    around.flat_map(|it| it.body.expressions()).any(|expr| match &expr.kind {
        ExprKind::Binary(BinaryOperator::Or | BinaryOperator::And, left, right) => {
            right.span.contains(span)
                && left.descendants().iter().any(|it| matches!(it.kind, ExprKind::Null))
        }
        _ => false,
    })
}

/// Whether the step needs to replace something that `node` depends on.
fn replaces_upstream(trial: &Trial, node: NodeId) -> bool {
    let upstream = trial.config().graph.upstream([node]);
    let changes = trial.hindsight().into_iter().flat_map(|it| &it.needed_changes.changes);
    changes
        .filter(|it| it.action == Action::Replace)
        .filter_map(|it| it.node)
        .any(|it| it != node && upstream[it])
}

impl Oracle for Plannable {
    fn name(&self) -> &'static str {
        "plannable"
    }

    fn traits(&self) -> Traits {
        Traits {
            judges_first_apply: true,
            judges_older_releases: true,
            judges_hidden_inputs: true,
            ..Traits::default()
        }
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
            Explanation::new(effect, Label::new(error.fault().span, error.fault().message.clone()));
        let help = match error.kind() {
            ErrorKind::UnknownInstances if trial.step.hide.is_empty() => {
                "take the keys or the number from inputs, use new ids only as values, and add a `moved` block for each key that changes"
            }
            ErrorKind::UnknownInstances => {
                "decide which instances there are from something that a caller always knows, such as a flag or the keys of a map, and use this input only as a value"
            }
            ErrorKind::UnknownProvider
                if is_configured_from_resource(trial.config(), error.fault().span) =>
            {
                "manage what this provider makes from another root, or apply the resource that it is configured from first, with `-target`"
            }
            ErrorKind::UnknownProvider => {
                "configure the provider from the resource's own attributes and not from a data source, or manage what it makes from another root"
            }
            ErrorKind::Cycle => "set `create_before_destroy` on this resource too",
            ErrorKind::Invalid if follows_null_test(trial.config(), error.fault().span) => {
                "guard against null with a conditional, as in `x == null ? true : …`, since `||` and `&&` evaluate both sides"
            }
            _ => "make the expression work for a collection of any size, including an empty one",
        };
        explanation.help = help.into();
        if error.kind() == ErrorKind::UnknownProvider && replaces_upstream(trial, violation.node) {
            explanation.mitigation = Some(Mitigation::Because(
                "it happens only when what the provider connects to is replaced",
            ));
        }
        if error.kind() != ErrorKind::UnknownInstances {
            return explanation;
        }
        let trace = trial.plan_trace(Some(violation.node));
        let sources = trace.repetition_sources(violation.node);
        if let Some(Provenance::Spread(span)) =
            sources.iter().find(|source| matches!(source, Provenance::Spread(_)))
        {
            explanation.label(Label::new(*span, "one unknown makes all of this unknown"));
        }
        if let Some(Provenance::Attribute { instance, .. }) =
            sources.iter().find(|it| matches!(it, Provenance::Attribute { is_unknown: true, .. }))
        {
            explanation.details.push(format!("the unknown comes from {instance}").into());
            if !instance.is_managed() && trial.step.hide.is_empty() {
                explanation.help = format!(
                    "`{}` is read only at apply; pass in what it looks up, or drop the `depends_on` or the reference that puts it off",
                    instance.resource
                );
            }
        }
        explanation
    }
}
