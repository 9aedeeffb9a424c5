//! The plan after an apply is empty.
//!
//! An argument that is new in every run, a value that the cloud stores in another form than it was
//! given, or a data source that is always put off makes every plan change the same instances.
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "host" {
//!   triggers = { name = "web-${formatdate("YYYY", timestamp())}" }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "host" {
//!   triggers = { name = "web-2024" }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{}] }
//! ```
//!
//! ## Blind spots
//!
//! The simulated cloud never drifts by itself, and changes a stored value only where a fact says
//! so. A step with `-target` or `-destroy` is not expected to settle.

use tfchurn_sim::plan::Plan;

use super::explanation::{Culprit, summarise};
use super::{Explanation, Label, Oracle, Traits, Violation};
use crate::trial::Trial;

pub struct Converges;

impl Oracle for Converges {
    fn name(&self) -> &'static str {
        "converges"
    }

    fn traits(&self) -> Traits {
        Traits { judges_first_apply: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let Some(Ok(replan)) = trial.replan() else { return Vec::new() };
        let managed =
            replan.changes.iter().map(|change| change.address.clone()).filter(|it| it.is_managed());
        let direct = trial.direct(replan, managed.collect());
        Violation::of_changes(
            self.name(),
            direct.iter().filter_map(|address| replan.change(address)),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, nothing) = (trial.config(), Plan::default());
        let replan = trial.replan().and_then(|it| it.as_ref().ok()).unwrap_or(&nothing);
        let changes = violation.changes(replan);
        let culprit = changes.first().map(|change| Culprit::of(config, change));
        let span = culprit.as_ref().map_or(config[violation.node].span, |it| it.span);
        let facts = config[violation.node].resource().and_then(|resource| resource.facts.as_ref());
        let argument = culprit.as_ref().and_then(|it| it.argument.as_ref());
        let (label, help) = match facts
            .zip(argument)
            .is_some_and(|(facts, name)| facts.normalises.contains_key(name))
        {
            true => (
                "the cloud stores this in another form",
                "give the value in the form that the cloud stores",
            ),
            false => (
                "this differs in every plan",
                "list it in `ignore_changes`, or write out the value that it has now",
            ),
        };
        let effect = format!("leaves a plan that still {}", summarise(&changes));
        let mut explanation = Explanation::new(effect, Label::new(span, label)).with_help(help);
        explanation.details.extend(culprit.and_then(|it| it.detail));
        Explanation { cascade: violation.cascade(config, replan, |_| true), ..explanation }
    }
}
