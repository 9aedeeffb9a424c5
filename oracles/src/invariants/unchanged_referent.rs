//! An instance is not replaced or updated when the values that it refers to come out the same.
//!
//! A plan cannot know the id of an instance that is yet to be made. Some expressions give up on a
//! whole list when one element is unknown, and an unknown argument counts as changed. So one new
//! node replaces every attachment, though each would get the very id that it has.
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = compact(null_resource.node[*].id)[count.index] }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = null_resource.node[count.index].id }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "taint": ["null_resource.node[1]"] }] }
//! ```
//!
//! ## Blind spots
//!
//! What really refers to a replaced instance is not a finding. A computed attribute is taken to
//! differ after a replacement unless a fact says that it survives, so needless changes through
//! other attributes are missed. A data source is taken to be a function of its arguments; where it
//! asks the cloud and only waits for a change, the finding is a warning.

use std::collections::BTreeSet;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::Config;
use tfchurn_sim::plan::{Action, Change, Plan, Reason};
use tfchurn_sim::source::Span;
use tfchurn_sim::value::Text;

use super::explanation::{Culprit, summarise};
use super::{Doubt, Explanation, Label, Oracle, RootCause, Traits, Violation};
use crate::trace::Source;
use crate::trial::Trial;

pub struct UnchangedReferent;

/// The planned changes that hindsight does without.
pub fn needless(trial: &Trial) -> BTreeSet<Address> {
    let changes = trial.plan.iter().flat_map(|plan| &plan.changes);
    let suspects = changes.filter(|it| it.action.alters() && it.reason != Reason::Tainted);
    let is_needless = |it: &&Change| {
        trial.hindsight().is_ok_and(|known| known.finds_needless(&trial.planner(), it))
    };
    suspects.filter(is_needless).map(|it| it.address.clone()).collect()
}

impl Oracle for UnchangedReferent {
    fn name(&self) -> &'static str {
        "unchanged-referent"
    }

    fn traits(&self) -> Traits {
        Traits { judges_older_releases: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let Ok(plan) = &trial.plan else { return Vec::new() };
        let direct = trial.direct(plan, needless(trial));
        // Hindsight holds an argument constant where it cannot evaluate it, which proves nothing.
        let is_checked = |it: &&Change| {
            trial
                .hindsight()
                .is_ok_and(|known| known.done.unchecked.iter().all(|gap| Some(gap.node) != it.node))
        };
        Violation::of_changes(
            self.name(),
            direct.iter().filter_map(|address| plan.change(address)).filter(is_checked),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, nothing) = (trial.config(), Plan::default());
        let plan = trial.plan.as_ref().unwrap_or(&nothing);
        let changes = violation.changes(plan);
        let effect = format!("{} that did not change", summarise(&changes));
        let Some(change) = changes.first() else {
            return Explanation::new(
                effect,
                Label::new(config[violation.node].span, "declared here"),
            );
        };
        let culprit = Culprit::of(config, change);
        let forces = if change.action == Action::Replace {
            "forces replacement"
        } else {
            "forces an update"
        };
        let consequence = Label::new(culprit.span, format!("an unknown here {forces}"));
        let trace = trial.plan_trace(Some(violation.node));
        let sources = culprit.argument.as_ref().map(|name| trace.sources(&change.address, name));
        let sources = sources.unwrap_or_default();
        let (fault, help, doubt) = diagnose(config, plan, &sources).unwrap_or_else(|| {
            let help =
                "refer to a configured argument, or to one instance before any function is applied";
            (Label::new(culprit.span, format!("this {forces}")), help.into(), None)
        });
        let is_birth = config.nodes().any(|(_, node)| {
            node.span == fault.span && node.resource().is_some_and(|it| it.is_managed())
        });
        let mut explanation =
            Explanation::new(effect, if is_birth { consequence.clone() } else { fault.clone() });
        explanation.cause = RootCause::Code(fault.span);
        explanation.label(consequence);
        explanation.label(fault);
        explanation.details.extend(culprit.detail);
        let needless = needless(trial);
        let direct = trial.direct(plan, needless.clone());
        explanation.cascade = violation.cascade(config, plan, |it| {
            needless.contains(&it.address) && !direct.contains(&it.address)
        });
        Explanation { doubt, ..explanation.with_help(help) }
    }
}

type Diagnosis = (Label, String, Option<Doubt>);

/// Finds where the unknown was made wider than it had to be.
fn diagnose(config: &Config, plan: &Plan, sources: &[&Source]) -> Option<Diagnosis> {
    let births = sources.iter().filter_map(|source| match source {
        Source::Attribute { instance, name, is_unknown: true } => {
            Some((plan.change(instance)?, name.as_ref()))
        }
        _ => None,
    });
    let spread = sources
        .iter()
        .find_map(|source| if let Source::Spread(span) = source { Some(*span) } else { None });
    let waiting = births.clone().find_map(|(change, _)| match change.reason {
        Reason::Waits(span) => Some(waits(config, change, span)),
        _ => None,
    });
    let spreading = spread.map(|span| {
        let help =
            "pick the one element first, as in `node[count.index].id`, and apply functions to that";
        (Label::new(span, "one unknown makes all of this unknown"), help.into(), None)
    });
    waiting
        .or(spreading)
        .or_else(|| births.clone().find_map(|(change, name)| recomputed(config, change, name?)))
}

fn waits(config: &Config, read: &Change, span: Span) -> Diagnosis {
    let source = config.resource(&read.address.resource);
    let is_steady = source.is_some_and(|it| {
        it.facts.is_some() || it.schema.fields.iter().any(|field| field.derivation.is_some())
    });
    let assumed =
        format!("`{}` reads the same after the change that it waits for", read.address.resource);
    let label = Label::new(
        span,
        format!("any change to this puts off reading `{}`", read.address.resource),
    );
    let help = "pass the value through a local or a variable in place of naming the resource, and drop `depends_on`";
    (label, help.into(), (!is_steady).then_some(Doubt::Assumed(assumed)))
}

fn recomputed(config: &Config, birth: &Change, name: &Text) -> Option<Diagnosis> {
    let node = &config[birth.node?];
    let inherited_from = node.resource()?.facts.as_ref().and_then(|facts| facts.survives.get(name));
    let is_unset = |argument: &Text| birth.arguments.get(argument).is_none_or(|it| it.is_null());
    let doubt =
        inherited_from.filter(|arguments| arguments.iter().all(is_unset)).map(|arguments| {
            Doubt::Assumed(format!(
                "`{name}` comes out the same, though `{}` is not set",
                arguments.join("` or `")
            ))
        });
    let label = Label::new(
        node.span,
        format!("its `{name}` is unknown whenever it changes, but comes out the same"),
    );
    Some((
        label,
        format!(
            "set `{name}` on both from one value, the one that they have now, or refer to what it is computed from"
        ),
        doubt,
    ))
}
