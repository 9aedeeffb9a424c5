//! After an apply, no argument still holds another instance's attribute that has changed or is gone.
//!
//! `ignore_changes` is the usual way to stop needless replacements. It also hides the needed
//! ones, and leaves an instance pointing at something that no longer exists.
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "node" {}
//!
//! resource "null_resource" "link" {
//!   triggers = { node = null_resource.node.id }
//!   lifecycle { ignore_changes = [triggers] }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "node" {}
//!
//! resource "null_resource" "link" {
//!   triggers = { node = null_resource.node.id }
//!   lifecycle {
//!     ignore_changes       = [triggers]
//!     replace_triggered_by = [null_resource.node]
//!   }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "taint": ["null_resource.node"] }] }
//! ```
//!
//! ## Blind spots
//!
//! An attribute that stays the same on replacement, such as a configured name, is not stale.
//! A reference is reported only at the step where it goes stale. Ignoring a change to a variable or
//! a data source is not reported, and neither is what `-target` leaves out. `check` does not report
//! a stale name, description or tag. `replace_triggered_by` destroys the instance that has the
//! reference, so use it only where that instance holds no data.

use tfchurn_sim::address::Address;
use tfchurn_sim::config::Ignored;
use tfchurn_sim::plan::Action;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Text, Value};

use super::{Explanation, Harm, Label, Mitigation, Oracle, RootCause, Traits, Violation};
use crate::trace::Provenance;
use crate::trial::Trial;
use crate::wording::counted;

/// The `no-stale-reference` oracle.
pub struct NoStaleReference;

/// The instance `holder` has an `argument` that keeps an old value from the instance `referent`.
struct StaleReference<'a> {
    holder: &'a Address,
    argument: &'a Text,
    referent: &'a Address,
}

fn stale_references<'a>(trial: &'a Trial) -> Vec<StaleReference<'a>> {
    let (Ok(plan), Some(applied), Some(Ok(replan))) =
        (&trial.plan, trial.applied(), trial.replan())
    else {
        return Vec::new();
    };
    let attribute = |state: &State, instance: &Address, name: &Option<Text>| -> Option<Value> {
        state.get(instance)?.value.get(name.as_deref().unwrap_or("id")).cloned()
    };
    let of_ignored = |(holder, argument): &'a (Address, Text)| {
        let is_rewritten = matches!(plan.action(holder), Some(Action::Create | Action::Replace));
        let before =
            (!is_rewritten).then(|| trial.before.trace_without_edit(trial.semantics))??;
        before.sources(holder, argument).into_iter().find_map(|source| match source {
            Provenance::Attribute { instance, name, .. } if instance.is_managed() => {
                let differs = attribute(&trial.before.world.state, instance, name)
                    != attribute(&applied.state, instance, name);
                // An object that is renamed in place still exists, and most clouds follow the new name.
                let is_renamed = plan.action(instance) == Some(Action::Update)
                    && trial
                        .config()
                        .resource(&instance.resource)
                        .and_then(|it| it.facts.as_ref())
                        .is_some_and(|it| {
                            it.comes_back.contains_key(name.as_deref().unwrap_or("id"))
                        });
                (differs && !is_renamed).then_some(StaleReference {
                    holder,
                    argument,
                    referent: instance,
                })
            }
            _ => None,
        })
    };
    replan.ignored.iter().filter_map(of_ignored).collect()
}

impl Oracle for NoStaleReference {
    fn name(&self) -> &'static str {
        "no-stale-reference"
    }

    fn traits(&self) -> Traits {
        Traits { victims_are_not_destroyed: true, ..Traits::default() }
    }

    /// A stale name, description or tag is not reported. It breaks nothing, and someone who ignores
    /// changes to it wants to keep the old value.
    fn is_worth_reporting(&self, trial: &Trial, violation: &Violation) -> bool {
        let is_label = |name: &str| {
            matches!(name, "name" | "display_name" | "description" | "labels")
                || name.ends_with("tags")
        };
        stale_references(trial)
            .iter()
            .any(|it| violation.victims.contains(it.holder) && !is_label(it.argument))
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let victim = |it: StaleReference<'_>| {
            Some((trial.config().node_of(&it.holder.resource)?, it.holder.clone()))
        };
        let victims: Vec<_> = stale_references(trial).into_iter().filter_map(victim).collect();
        Violation::group(
            self.name(),
            victims.iter().map(|(node, holder)| (*node, holder, Harm::Loss)),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let node = &trial.config()[violation.node];
        let effect = format!(
            "leaves {} with a value that is gone",
            counted(violation.victims.len(), "instance")
        );
        let all = stale_references(trial);
        let (Some(first), Some(resource)) =
            (all.iter().find(|it| violation.victims.contains(it.holder)), node.resource())
        else {
            return Explanation::new(effect, Label::new(node.span, "declared here"));
        };
        let span = resource.argument(first.argument).map_or(node.span, |argument| argument.span);
        let reference =
            Label::new(span, format!("this keeps a value of the old `{}`", first.referent));
        let covers = |it: &&Ignored| {
            it.path.first().is_none_or(|name| name.key.as_text() == Some(first.argument))
        };
        let ignore_entry = resource.lifecycle.ignored.iter().find(covers);
        let mut explanation = Explanation::new(effect, reference);
        match ignore_entry {
            Some(ignored) => explanation.label(Label::new(ignored.span, "its change is ignored")),
            None => explanation
                .details
                .push(format!("the provider ignores changes to `{}`", first.argument).into()),
        }
        // Replacing the instance that has the stale reference would also refresh it. The help never
        // suggests that, since the replacement might destroy data.
        let is_updated = resource.has_schema
            && resource.schema.field(first.argument).is_some_and(|it| !it.on_change.replaces());
        let help = match is_updated && ignore_entry.is_some() {
            true => format!("stop ignoring `{}`, which is updated in place", first.argument),
            false => format!(
                "keep `{}` from being replaced with `prevent_destroy`, or refer to a value that outlives it",
                first.referent.resource.block
            ),
        };
        let is_assumed =
            trial.plan.iter().flat_map(|it| it.change(first.referent)).any(|it| it.is_assumed());
        let mitigation = match ignore_entry {
            Some(_) => Some(Mitigation::AskedFor("`ignore_changes`")),
            None => is_assumed
                .then(|| Mitigation::Assumed(format!("this replaces `{}`", first.referent))),
        };
        let referent = trial.config().node_of(&first.referent.resource).unwrap_or(violation.node);
        let cause = RootCause::Code(trial.config()[referent].span);
        Explanation { mitigation, cause, ..explanation.with_help(help) }
    }
}
