//! No two instances write different values to the same setting in the cloud.
//!
//! Some resources look as if they add something, but really overwrite a setting, called a *slot*:
//! a server has one key pair, and a role has one list of members. Every apply succeeds, the last
//! writer wins, and which one is last differs from run to run. Other resources own a whole list, as
//! a security group with inline rules does, and remove whatever a separate resource adds to it.
//!
//! ## Fails
//!
//! ```hcl
//! resource "google_project_iam_binding" "viewer" {
//!   for_each = toset(["audit", "support"])
//!   project  = "example"
//!   role     = "roles/viewer"
//!   members  = ["group:${each.key}@example.com"]
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "google_project_iam_member" "viewer" {
//!   for_each = toset(["audit", "support"])
//!   project  = "example"
//!   role     = "roles/viewer"
//!   member   = "group:${each.key}@example.com"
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
//! It knows only the slots in the cloud's facts, and only writers that share a provider
//! configuration and a state. Writers that write the same value are not reported, though deleting
//! one of them empties the slot.

use tfchurn_sim::apply::{Interleaving, SlotConflict};
use tfchurn_sim::message;
use tfchurn_sim::plan::PlanRequest;
use tfchurn_sim::state::State;

use super::{Explanation, Harm, Label, Oracle, RootCause, Traits, Violation};
use crate::trial::Trial;
use crate::wording::{address_list, counted};

/// The `single-writer` oracle.
pub struct SingleWriter;

fn slot_conflicts(trial: &Trial) -> Vec<SlotConflict> {
    trial
        .applied()
        .map(|applied| trial.planner().slot_conflicts(&applied.state))
        .unwrap_or_default()
}

impl Oracle for SingleWriter {
    fn name(&self) -> &'static str {
        "single-writer"
    }

    fn traits(&self) -> Traits {
        Traits { judges_switches: true, victims_are_not_destroyed: true, ..Traits::default() }
    }

    /// Says which writer wins when everything is applied from an empty state.
    fn remark(&self, trial: &Trial, violation: &Violation, seed: u64) -> Option<String> {
        let planner = trial.planner();
        let plan = planner.plan(&State::default(), PlanRequest::default()).ok()?;
        let all = planner.slot_conflicts(&planner.apply(&plan, Interleaving::Lucky).state);
        let conflict = all.iter().find(|it| {
            !it.is_owned && it.writers.iter().any(|writer| violation.victims.contains(writer))
        })?;
        let survivor = conflict.last_writer(&planner, &plan, Interleaving::Seeded(seed))?;
        Some(format!("in the order of seed {seed}, only the value of {survivor} is kept"))
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let all = slot_conflicts(trial);
        let writers = all.iter().flat_map(|conflict| &conflict.writers);
        Violation::group(
            self.name(),
            writers.filter_map(|it| Some((trial.config().node_of(&it.resource)?, it, Harm::Loss))),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, node) = (trial.config(), &trial.config()[violation.node]);
        let conflict = slot_conflicts(trial)
            .into_iter()
            .find(|it| it.writers.iter().any(|writer| violation.victims.contains(writer)));
        let writers = conflict.as_ref().map_or(&violation.victims, |conflict| &conflict.writers);
        let effect = format!("has {} overwrite each other", counted(writers.len(), "instance"));
        let names =
            conflict.iter().filter_map(|it| it.slot.as_map()).flat_map(|slot| slot.keys().iter());
        let argument = names.filter_map(|name| node.resource()?.argument(name)).next();
        let label = Label::new(
            argument.map_or(node.span, |it| it.span),
            "several instances name the same slot here",
        );
        let mut explanation = Explanation::new(effect, label).with_help(
            "write all the values from one instance, or use a resource type that adds to the slot; drop the other writers with a `removed` block that keeps them, since deleting one empties the slot",
        );
        if let Some(SlotConflict { slot, writers, is_owned }) = &conflict {
            if let (true, [owner, others @ ..]) = (is_owned, &writers[..]) {
                explanation.effect =
                    format!("has {owner} undo {} in every other apply", address_list(others));
                explanation.labels[0].text = "this names an object that has one owner".into();
                explanation.help = format!(
                    "declare all of them in `{}`, or all of them apart from it; drop the other kind with a `removed` block that keeps them",
                    owner.resource
                );
            }
            let is_one_resource = writers.iter().all(|it| it.resource == writers[0].resource);
            if let Some(argument) =
                argument.filter(|it| is_one_resource && !is_owned && it.name.ends_with("name"))
            {
                explanation.help = format!(
                    "make `{}` differ between the instances; or {}",
                    argument.name, explanation.help
                );
            }
            explanation.details.push(message!(address_list(writers), " all write to ", slot));
            let first = writers
                .first()
                .and_then(|it| config.node_of(&it.resource))
                .unwrap_or(violation.node);
            explanation.cause = RootCause::Code(config[first].span);
        }
        explanation
    }
}
