//! An apply never deletes an object that is in use or reuses a name that is taken, in any order
//! that Terraform may choose.
//!
//! Terraform orders resources, but not the instances of one resource, and it destroys before it
//! updates. So a security group that is being replaced is deleted while a server still uses it.
//! With `create_before_destroy`, the new object may instead need a name that the old one still has.
//!
//! ## Fails
//!
//! ```hcl
//! resource "aws_security_group" "web" { name_prefix = "web-" }
//!
//! resource "aws_instance" "web" {
//!   ami                    = "ami-1"
//!   vpc_security_group_ids = [aws_security_group.web.id]
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "aws_security_group" "web" {
//!   name_prefix = "web-"
//!   lifecycle { create_before_destroy = true }
//! }
//!
//! resource "aws_instance" "web" {
//!   ami                    = "ami-1"
//!   vpc_security_group_ids = [aws_security_group.web.id]
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "taint": ["aws_security_group.web"] }] }
//! ```
//!
//! ## Blind spots
//!
//! It knows only the rules in the cloud's facts, and only objects in the same state. Address ranges
//! count as colliding when they are equal, but not when they merely overlap. Some providers retry
//! until the conflict is gone, so a reported race may not show in practice.

use tfchurn_sim::apply::{Clash, ClashKind, Schedule};
use tfchurn_sim::config::{Argument, Config, NodeId};
use tfchurn_sim::plan::{Change, Plan};
use tfchurn_sim::provider::Holding;
use tfchurn_sim::provider::paths::outermost;

use super::{CodeEdit, Explanation, Harm, Label, Oracle, Remedy, RootCause, Traits, Violation};
use crate::trial::Trial;

/// The `applies-cleanly` oracle.
pub struct AppliesCleanly;

const CREATE_FIRST: &str = "create_before_destroy";

/// The resource that `node` inherits `create_before_destroy` from, if it does not set that itself.
pub fn inherits_from(config: &Config, node: NodeId) -> Option<NodeId> {
    let sets =
        |it: &NodeId| config[*it].resource().is_some_and(|it| it.lifecycle.create_before_destroy);
    (!sets(&node)).then(|| config.graph.downstream([node]).iter().find(sets))?
}

/// The argument that must be unique, if it is a name that the user is free to choose.
fn renamable_argument<'a>(config: &'a Config, change: &Change) -> Option<&'a Argument> {
    let resource = config[change.node?].resource()?;
    let arguments = change.before.as_ref().map_or(&change.arguments, |it| &it.arguments);
    let is_free = |it: &&Argument| {
        let value = arguments.get(&it.name).and_then(|it| it.as_str());
        !it.name.ends_with("_id")
            && !it.name.ends_with("_arn")
            && value.is_some_and(|it| it.contains(char::is_alphabetic) && !it.contains(':'))
    };
    let mut keys = resource.facts.as_ref()?.unique.iter().filter(|it| it.key.len() == 1);
    keys.find_map(|it| resource.argument(&it.key[0]).filter(is_free))
}

/// The remedies that give each new object a different name. If there is a remedy `first`, each of
/// them is combined with it.
fn renamings(config: &Config, change: &Change, first: Option<&Remedy>) -> Vec<Remedy> {
    let (Some(node), Some(argument)) = (change.node, renamable_argument(config, change)) else {
        return Vec::new();
    };
    let (name, code) = (&argument.name, config.sources.place(argument.term.span));
    let prefix = format!("{name}_prefix");
    let by_prefix = config[node].resource().and_then(|it| it.schema.field(&prefix)).map(|_| {
        let edit = CodeEdit::Replace(argument.span, format!("{prefix} = {}", code.text()));
        Remedy::new(format!("use a short `{prefix}` in place of `{name}`"), [edit])
    });
    let cause = change.causes.iter().find(|it| it.effect.replaces());
    let reason =
        cause.map_or("in each replacement".into(), |it| format!("whenever `{}` does", it.argument));
    // The advice is to append a `random_id`. The edit that is simulated appends `uuid()` and ignores
    // changes to it, which also gives each replacement a new name.
    let by_suffix = Remedy::new(
        format!(
            "end `{name}` with something that changes {reason}, such as a `random_id` with `keepers`"
        ),
        [
            CodeEdit::Replace(
                argument.term.span,
                format!("join(\"-\", [{}, uuid()])", code.text()),
            ),
            CodeEdit::List { node, setting: "ignore_changes", item: name.to_string() },
        ],
    );
    let renamings = by_prefix.into_iter().chain([by_suffix]);
    let remedies =
        renamings.map(|it| Remedy { advice: it.advice + " (the new name replaces it once)", ..it });
    remedies.map(|it| first.map_or(it.clone(), |first| first.and(&it))).collect()
}

fn explain_in_use(config: &Config, change: &Change, clash: &Clash, explanation: &mut Explanation) {
    let Some(node) = change.node else { return };
    let holder = &clash.obstacle.resource;
    let argument = config.resource(holder).and_then(|it| it.argument(outermost(&clash.argument)));
    explanation.labels[0].text = "this is deleted while in use".into();
    argument
        .into_iter()
        .for_each(|it| explanation.label(Label::new(it.span, "this still uses it")));
    let create_first = Remedy::new(
        format!("set `{CREATE_FIRST}`, so that `{holder}` lets go first"),
        [CodeEdit::Set { node, setting: CREATE_FIRST }],
    );
    explanation.remedies =
        [vec![create_first.clone()], renamings(config, change, Some(&create_first))].concat();
    explanation.help =
        format!("take it out of `{holder}` in one apply, and make this edit in the next");
}

fn explain_name(config: &Config, change: &Change, clash: &Clash, explanation: &mut Explanation) {
    let (Some(node), Clash { obstacle, argument: name, .. }) = (change.node, clash) else { return };
    let argument = config.resource(&obstacle.resource).and_then(|it| it.argument(outermost(name)));
    explanation.labels[0] =
        Label::new(argument.map_or(config[node].span, |it| it.span), "this must be unique");
    explanation.cause = RootCause::Code(explanation.labels[0].span);
    if *obstacle != change.address {
        explanation.help = match obstacle.resource == change.address.resource {
            true => format!(
                "key the instances by their `{name}` with `for_each`, so that none takes over another's, and add a `moved` block for each"
            ),
            false => format!(
                "free this `{name}` from `{}` in one apply, and use it in the next",
                obstacle.resource
            ),
        };
        return;
    }
    let inherited_from = inherits_from(config, node);
    let label = format!("`{}` inherits `{CREATE_FIRST}` from this", obstacle.resource);
    inherited_from
        .into_iter()
        .for_each(|it| explanation.label(Label::new(config[it].span, label.clone())));
    let whose = inherited_from.map_or("it".into(), |it| format!("`{}`", config.describe(it)));
    let destroy_first = Remedy::new(
        format!("take `{CREATE_FIRST}` off {whose}, so that the old one goes first"),
        [CodeEdit::Drop { node: inherited_from.unwrap_or(node), setting: CREATE_FIRST }],
    );
    explanation.remedies = [renamings(config, change, None), vec![destroy_first]].concat();
    explanation.help = format!(
        "include the arguments that force replacement in `{name}`, since the old and the new one exist at the same time (the new name replaces it once)"
    );
}

/// The plan, and the clashes that can really happen. A clash is dropped if the dependency graph
/// guarantees that its obstacle is cleared first.
fn possible_clashes<'a>(trial: &'a Trial) -> Option<(&'a Plan, Vec<&'a Clash>)> {
    let (plan, clashes) =
        (trial.plan.as_ref().ok()?, &trial.applied().filter(|it| !it.clashes.is_empty())?.clashes);
    let schedule = Schedule::new(&trial.planner(), plan);
    let is_guarded = |clash: &&Clash| {
        clash.cleared_by.is_some_and(|first| schedule.always_precedes(first, clash.operation))
    };
    Some((plan, clashes.iter().filter(|clash| !is_guarded(clash)).collect()))
}

impl Oracle for AppliesCleanly {
    fn name(&self) -> &'static str {
        "applies-cleanly"
    }

    fn traits(&self) -> Traits {
        Traits {
            victims_are_not_destroyed: true,
            is_often_caused_by_shift: true,
            is_unexpected_after_taint: true,
            ..Traits::default()
        }
    }

    /// The cloud nearly always refuses to replace a tainted object that is in use, and reporting each
    /// such case would bury the other findings. So after a taint, only two refusals are reported:
    /// the resource itself sets `create_before_destroy` and its name is taken, or the instance that
    /// uses the object ignores changes to that reference.
    fn is_worth_reporting(&self, trial: &Trial, violation: &Violation) -> bool {
        let (Ok(plan), Some(applied), [_, ..]) =
            (&trial.plan, trial.applied(), &trial.step.taint[..])
        else {
            return true;
        };
        let resource = trial.config()[violation.node].resource();
        let is_of_node =
            |clash: &&Clash| plan.changes[clash.operation.change].node == Some(violation.node);
        applied.clashes.iter().filter(is_of_node).any(|clash| match clash.kind {
            ClashKind::NameTaken => resource.is_some_and(|it| it.lifecycle.create_before_destroy),
            ClashKind::InUse => plan
                .ignored
                .iter()
                .any(|(holder, argument)| *holder == clash.obstacle && *argument == clash.argument),
        })
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let Some((plan, clashes)) = possible_clashes(trial) else { return Vec::new() };
        let changes = clashes.iter().map(|clash| &plan.changes[clash.operation.change]);
        Violation::group(
            self.name(),
            changes.filter_map(|it| Some((it.node?, &it.address, Harm::Loss))),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, header) = (trial.config(), trial.config()[violation.node].span);
        let is_of_node = |plan: &Plan, clash: &Clash| {
            plan.changes[clash.operation.change].node == Some(violation.node)
        };
        let found = possible_clashes(trial)
            .and_then(|(plan, all)| Some((plan, all.into_iter().find(|it| is_of_node(plan, it))?)));
        let Some((plan, clash)) = found else {
            return Explanation::new("fails to apply", Label::new(header, "declared here"));
        };
        let always = trial.applied().is_some_and(|applied| applied.error.is_some());
        let effect = if always { "fails to apply" } else { "fails to apply in some orders" };
        let (change, mut explanation) = (
            &plan.changes[clash.operation.change],
            Explanation::new(effect, Label::new(header, "declared here")),
        );
        match clash.kind {
            ClashKind::InUse => explain_in_use(config, change, clash, &mut explanation),
            ClashKind::NameTaken => explain_name(config, change, clash, &mut explanation),
        }
        let facts = config[violation.node].resource().and_then(|it| it.facts.as_ref());
        let takes_over = clash.kind == ClashKind::NameTaken && clash.obstacle != change.address;
        if !takes_over && facts.is_some_and(|it| it.holds == Some(Holding::Data)) {
            explanation.remedies.clear();
            explanation.help = "this holds data, so a replacement would lose it; set `prevent_destroy`, and avoid the edit that replaces it".into();
        }
        explanation.details.push(clash.describe(plan).into());
        explanation
    }
}
