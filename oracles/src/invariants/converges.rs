//! The plan after an apply is empty.
//!
//! Every plan changes the same instances if an argument is new in every run, if the cloud stores a
//! value in another form than it was given, or if a data source is always deferred until apply.
//! A data source that finds the newest image, or that lists its results in no fixed order, does the
//! same now and then: with no edit at all, some later plan replaces a server. Finally, the cloud
//! deletes some objects along with their parent. If such a child refers to its parent by name,
//! replacing the parent loses the child, and only the next plan creates it again.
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
//! The simulated cloud changes a stored value, or what a data source returns, only where a fact or
//! `most_recent` says so. A step with `-target` or `-destroy` is not expected to leave an empty plan.

use std::collections::BTreeSet;
use std::sync::Arc;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Argument, Config};
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::provider::paths::outermost;
use tfchurn_sim::provider::{Holding, Parent, TypeFacts};
use tfchurn_sim::value::{Text, Value};

use super::explanation::{Culprit, summarise};
use super::{
    CodeEdit, Explanation, Harm, Label, Mitigation, Oracle, Remedy, RootCause, Traits, Violation,
};
use crate::inputs::input_value;
use crate::trial::Trial;
use crate::wording::counted;

/// The `converges` oracle.
pub struct Converges;

/// Whether `new` has the same elements as the old value of the input `name`, in any order.
fn is_reordered(trial: &Trial, name: &Text, new: &Value) -> bool {
    let sorted = |it: &Value| BTreeSet::from_iter(it.children().iter().map(Value::to_string));
    new.as_seq().is_some()
        && input_value(&trial.before.world, name).is_some_and(|old| sorted(&old) == sorted(new))
}

/// If the step only gives a data source a new result or a new order, returns the costly instances
/// that this replaces. Empty for any other step.
fn replaced_by_lookup<'a>(trial: &'a Trial) -> Vec<&'a Change> {
    let (config, mut edits) = (trial.config(), trial.step.edit.iter().peekable());
    let only_changes_lookups = edits.peek().is_some()
        // If the code changed too, a new result (such as another root's output) is due to that change.
        && std::ptr::eq(config, trial.before.world.config())
        && trial.step.set.is_empty()
        && edits.all(|(name, new)| {
            config.external_result(name).is_some()
                && (new.as_text().is_some() || is_reordered(trial, name, new))
        });
    // If a reordered list reaches an instance as a known value, that is a shift, which
    // `stable-identity` reports. So for a new order, only unknown arguments count here.
    let is_order = trial.step.edit.values().any(|it| it.as_seq().is_some());
    let is_costly = |it: &Arc<TypeFacts>| it.holds.is_some() || !it.in_use_by.is_empty();
    let is_costly_replacement = |change: &&Change| {
        let mut forcing = change.causes.iter().filter(|it| it.effect.replaces());
        let resource = change.node.and_then(|it| config[it].resource());
        change.action == Action::Replace
            && resource.is_some_and(|it| it.facts.as_ref().map_or(!it.has_schema, is_costly))
            && forcing.any(|it| {
                is_order != change.arguments.get(&it.argument).is_some_and(Value::is_wholly_known)
            })
    };
    trial
        .plan
        .iter()
        .filter(|_| only_changes_lookups)
        .flat_map(|it| &it.changes)
        .filter(is_costly_replacement)
        .collect()
}

fn explain_lookup(trial: &Trial, plan: &Plan, violation: &Violation) -> Option<Explanation> {
    let changes = violation.changes(plan);
    let culprit = Culprit::of(trial.config(), changes.first()?);
    let (input, new) = trial.step.edit.iter().next()?;
    let cascade = violation.cascade(trial.config(), plan, |it| it.action == Action::Replace);
    let effect = format!("{} with no edit", summarise(&changes));
    let cause = RootCause::Inputs(vec![input.clone()]);
    let (label, help, ignored) = match new.as_seq() {
        Some(_) => (
            "this follows the order in which the lookup lists them",
            format!("pass `{input}` through `sort`, which may itself replace them once"),
            None,
        ),
        None => (
            "this follows whatever the lookup finds",
            "write out the value that it has now".into(),
            culprit.argument.as_ref(),
        ),
    };
    let remedies = Remedy::ignoring(violation.node, ignored);
    let explanation = Explanation::new(effect, Label::new(culprit.span, label)).with_help(help);
    Some(Explanation { cascade, cause, remedies, ..explanation })
}

/// Explains instances that the cloud deleted along with a replaced parent, if that is what happened.
fn explain_lost_child(
    trial: &Trial,
    violation: &Violation,
    changes: &[&Change],
) -> Option<Explanation> {
    let resource = trial.config()[violation.node].resource()?;
    let rules = resource
        .facts
        .as_ref()?
        .dies_with
        .iter()
        .filter(|_| changes.iter().all(|it| it.action == Action::Create));
    let plan = trial.plan.as_ref().ok()?;
    let references = &trial.config()[violation.node].references;
    let parent_in = |argument: &Argument| {
        let mut named = references.iter().filter(|it| argument.span.contains(it.span));
        named.find(|reference| {
            plan.changes
                .iter()
                .any(|it| it.node == Some(reference.node) && it.action == Action::Replace)
        })
    };
    let names_parent = |argument: &&Argument| parent_in(argument).is_some();
    let naming = |rule: &Parent| match &*rule.argument {
        "*" => resource.arguments.iter().find(names_parent).or(resource.arguments.first()),
        path => resource.argument(outermost(path)),
    };
    let argument = rules.filter_map(naming).next()?;
    let effect = format!("loses {} until a second apply", counted(changes.len(), "instance"));
    let label = Label::new(
        argument.span,
        "this is deleted along with the parent that it names, and the plan does not show that",
    );
    let remedy = parent_in(argument).and_then(|it| {
        let key = it.key.as_ref().map(ToString::to_string).unwrap_or_default();
        let trigger = format!("{}{key}.id", trial.config()[it.node].resource()?.name.block);
        Some(Remedy::new(
            format!("add `replace_triggered_by = [{trigger}]` to its `lifecycle`"),
            [CodeEdit::List {
                node: violation.node,
                setting: "replace_triggered_by",
                item: trigger,
            }],
        ))
    });
    let help = match remedy {
        Some(_) => "always apply twice after the parent is replaced",
        None => {
            "list the parent's `id` in `replace_triggered_by`, or always apply twice after it is replaced"
        }
    };
    let explanation = Explanation::new(effect, label).with_help(help);
    Some(Explanation {
        remedies: remedy.into_iter().collect(),
        // The objects are really lost, although the next plan shows only that they are created.
        harm_override: Some(Harm::Rebuild),
        // All children of one type are lost for the same reason, so they are reported together.
        cause: RootCause::Inputs(vec![resource.name.block.kind.clone()]),
        ..explanation
    })
}

/// Whether `plan` renames in place something that the victims depend on, without changing the victims.
fn follows_renaming(config: &Config, plan: &Plan, violation: &Violation) -> bool {
    let upstream = config.graph.upstream([violation.node]);
    let is_renamed = |change: &Change| {
        let facts = change
            .node
            .filter(|it| upstream[*it])
            .and_then(|it| config[it].resource()?.facts.as_ref());
        let mut names = facts.into_iter().flat_map(|it| it.comes_back.values().flatten());
        change.action == Action::Update
            && names.any(|name| change.causes.iter().any(|it| it.argument == *name))
    };
    violation.victims.iter().all(|it| plan.change(it).is_none())
        && plan.changes.iter().any(is_renamed)
}

impl Oracle for Converges {
    fn name(&self) -> &'static str {
        "converges"
    }

    fn traits(&self) -> Traits {
        Traits { judges_first_apply: true, ..Traits::default() }
    }

    /// Tainting nearly any parent loses the children that the cloud deletes with it. So that is
    /// reported only if a flag on the parent causes the deletion, or if the parent holds `compute`,
    /// as a server does, since people really do replace those by hand.
    fn is_worth_reporting(&self, trial: &Trial, violation: &Violation) -> bool {
        let config = trial.config();
        let facts = config[violation.node].resource().and_then(|it| it.facts.as_ref());
        let rules = facts.map_or(&[][..], |it| &it.dies_with);
        let tainted = trial.step.taint.iter().filter_map(|it| trial.edited_world.state.get(it));
        let is_flag_set = |flag: &Text| {
            tainted.clone().any(|it| it.value.get(flag).and_then(Value::as_bool) == Some(true))
        };
        let is_compute = |it: &Address| {
            config.resource(&it.resource).and_then(|it| it.facts.as_ref()?.holds)
                == Some(Holding::Compute)
        };
        rules.is_empty()
            || trial.step.taint.iter().all(is_compute)
            || rules.iter().flat_map(|it| &it.when).any(is_flag_set)
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        if let replaced @ [_, ..] = &replaced_by_lookup(trial)[..] {
            return Violation::of_changes(self.name(), replaced.iter().copied());
        }
        let Some(Ok(replan)) = trial.replan() else { return Vec::new() };
        // Skip resources with gaps. The apply may have stored another value than the plan assumed, so
        // a change in the next plan proves nothing.
        let gaps = trial.plan.iter().flat_map(|it| &it.unchecked);
        let nodes_with_gaps: BTreeSet<_> = gaps.map(|it| Some(it.node)).collect();
        let checked_changes =
            replan.changes.iter().filter(|it| !nodes_with_gaps.contains(&it.node));
        // A creation in the next plan means that the cloud deleted a child along with its parent.
        // Whatever depends on that child changes only as a consequence, so it is not reported.
        let lost = replan.changes.iter().filter(|it| it.action == Action::Create);
        let lost = BTreeSet::from_iter(lost.filter_map(|it| it.node));
        let after_lost = (!lost.is_empty()).then(|| trial.config().graph.downstream(lost));
        let checked_changes = checked_changes.filter(|it| {
            it.action == Action::Create
                || !it.node.zip(after_lost.as_ref()).is_some_and(|(node, all)| all[node])
        });
        let managed =
            checked_changes.map(|change| change.address.clone()).filter(|it| it.is_managed());
        let direct = trial.direct_changes(replan, managed.collect());
        Violation::of_changes(
            self.name(),
            direct.iter().filter_map(|address| replan.change(address)),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let plan = trial.plan.as_ref().ok().filter(|_| !replaced_by_lookup(trial).is_empty());
        if let Some(explanation) = plan.and_then(|it| explain_lookup(trial, it, violation)) {
            return explanation;
        }
        let (config, nothing) = (trial.config(), Plan::default());
        let replan = trial.replan().and_then(|it| it.as_ref().ok()).unwrap_or(&nothing);
        let changes = violation.changes(replan);
        if let Some(explanation) = explain_lost_child(trial, violation, &changes) {
            return explanation;
        }
        let culprit = changes.first().map(|change| Culprit::of(config, change));
        let span = culprit.as_ref().map_or(config[violation.node].span, |it| it.span);
        let facts = config[violation.node].resource().and_then(|resource| resource.facts.as_ref());
        let argument = culprit.as_ref().and_then(|it| it.argument.as_ref());
        let (label, help) = match facts
            .zip(argument)
            .and_then(|(facts, name)| facts.normalises.get(name))
        {
            Some(form) => ("the cloud stores this in another form", form.advice()),
            None if trial
                .plan
                .as_ref()
                .is_ok_and(|plan| follows_renaming(config, plan, violation)) =>
            {
                (
                    "this changes with the name of what it refers to, and only the next plan shows that",
                    "keep the old name".into(),
                )
            }
            None => ("this differs in every plan", "write out the value that it has now".into()),
        };
        let effect = format!("leaves a plan that still {}", summarise(&changes));
        let is_stored_form =
            facts.zip(argument).is_some_and(|it| it.0.normalises.contains_key(it.1));
        let remedies = Remedy::ignoring(violation.node, argument.filter(|_| !is_stored_form));
        let mut explanation = Explanation::new(effect, Label::new(span, label)).with_help(help);
        let is_trigger =
            argument.is_some_and(|it| matches!(&**it, "triggers" | "triggers_replace"));
        let cascade = violation.cascade(config, replan, |_| true);
        explanation.mitigation =
            is_trigger.then_some(Mitigation::AskedFor("a trigger that is new in every run"));
        explanation.details.extend(culprit.and_then(|it| it.detail));
        Explanation { cascade, remedies, ..explanation }
    }
}
