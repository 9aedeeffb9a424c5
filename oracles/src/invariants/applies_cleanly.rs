//! No order that the dependency graph allows deletes something in use or collides on a unique
//! name.
//!
//! Terraform orders resources, but not the instances of one resource, and it destroys before it
//! updates. So a group that is replaced is deleted while a server still holds it, and
//! `create_before_destroy` asks for a second object under a name that is taken.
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
//! It knows only the rules in the cloud's facts, and only objects in the same state. Ranges collide
//! when they are equal, not when they overlap. Some providers retry until the way is clear, which
//! hides a race.

use std::collections::BTreeSet;

use tfchurn_sim::apply::{Clash, ClashKind, Schedule};
use tfchurn_sim::plan::Plan;
use tfchurn_sim::provider::Holding;
use tfchurn_sim::provider::paths::outermost;
use tfchurn_sim::value::Text;

use super::{Explanation, Harm, Label, Oracle, Traits, Violation};
use crate::trial::Trial;

pub struct AppliesCleanly;

/// The clashes that some order runs into.
fn unguarded<'a>(trial: &'a Trial) -> Option<(&'a Plan, Vec<&'a Clash>)> {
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
        Traits { spares_victims: true, follows_shifts: true, ..Traits::default() }
    }

    /// Most objects that others use cannot be replaced by hand without a refusal, and saying so of
    /// each would drown the rest. After a taint, a refusal is reported only where the resource's own
    /// `create_before_destroy` collides with its name, or where a holder ignores the change.
    fn is_worth_reporting(&self, trial: &Trial, violation: &Violation, _: &BTreeSet<Text>) -> bool {
        let (Ok(plan), Some(applied), [_, ..]) =
            (&trial.plan, trial.applied(), &trial.step.taint[..])
        else {
            return true;
        };
        let resource = trial.config()[violation.node].resource();
        let is_own =
            |clash: &&Clash| plan.changes[clash.operation.change].node == Some(violation.node);
        applied.clashes.iter().filter(is_own).any(|clash| match clash.kind {
            ClashKind::NameTaken => resource.is_some_and(|it| it.lifecycle.create_before_destroy),
            ClashKind::InUse => plan
                .ignored
                .iter()
                .any(|(holder, argument)| *holder == clash.obstacle && *argument == clash.argument),
        })
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let Some((plan, clashes)) = unguarded(trial) else { return Vec::new() };
        let changes = clashes.iter().map(|clash| &plan.changes[clash.operation.change]);
        Violation::group(
            self.name(),
            changes.filter_map(|it| Some((it.node?, &it.address, Harm::Loss))),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, header) = (trial.config(), trial.config()[violation.node].span);
        let is_own = |plan: &Plan, clash: &Clash| {
            plan.changes[clash.operation.change].node == Some(violation.node)
        };
        let found = unguarded(trial)
            .and_then(|(plan, all)| Some((plan, all.into_iter().find(|it| is_own(plan, it))?)));
        let Some((plan, clash)) = found else {
            return Explanation::new("fails to apply", Label::new(header, "declared here"));
        };
        let always = trial.applied().is_some_and(|applied| applied.error.is_some());
        let effect = if always { "fails to apply" } else { "fails to apply in some orders" };
        let argument = config
            .resource(&clash.obstacle.resource)
            .and_then(|it| it.argument(outermost(&clash.argument)))
            .map(|it| it.span);
        let mut explanation = match clash.kind {
            ClashKind::InUse => {
                let mut explanation =
                    Explanation::new(effect, Label::new(header, "this is deleted while in use"));
                argument
                    .into_iter()
                    .for_each(|span| explanation.label(Label::new(span, "this still holds it")));
                explanation.with_help("set `create_before_destroy`, so that the holder lets go first; the new object then needs a name of its own")
            }
            ClashKind::NameTaken => Explanation::new(
                effect,
                Label::new(argument.unwrap_or(header), "this must be unique"),
            )
            .with_help(
                "give the new object another name, as with a prefix, or let the old one go first",
            ),
        };
        let facts = config[violation.node].resource().and_then(|it| it.facts.as_ref());
        if facts.is_some_and(|it| it.holds == Some(Holding::Data)) {
            explanation.help = "this holds data, so do not make way for its replacement; set `prevent_destroy`, and avoid the edit that replaces it".into();
        }
        explanation.details.push(clash.describe(plan).into());
        explanation
    }
}
