//! No object is destroyed at one address and created again at another.
//!
//! Terraform knows an object only by its address. So renaming a resource, switching from `count` to
//! `for_each`, or moving it into a module destroys the object, unless a `moved` block says where it
//! went. So does a flag that picks between two copies of one resource.
//!
//! A deleted and a created instance count as the same object only on evidence: they have the same
//! name in the cloud, are made for the same element of a list, are referred to from the same place,
//! or are the only two with their arguments. They must also have the same provider settings and
//! provisioners, and moving the object must not replace it. Similar instances that none of this
//! tells apart are reported as a tie, and get no `moved` block.
//!
//! ## Fails
//!
//! ```hcl
//! variable "is_pinned" { default = false }
//!
//! resource "null_resource" "plain" {
//!   count    = var.is_pinned ? 0 : 1
//!   triggers = { name = "orders" }
//! }
//!
//! resource "null_resource" "pinned" {
//!   count    = var.is_pinned ? 1 : 0
//!   triggers = { name = "orders" }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! variable "is_pinned" { default = false }
//!
//! resource "terraform_data" "only" {
//!   triggers_replace = { name = "orders" }
//!   input            = var.is_pinned
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "set": { "is_pinned": true } }] }
//! ```
//!
//! ## Blind spots
//!
//! Instances of different types never count as the same object. If one instance is deleted and one
//! with the same arguments is created, that counts as a rename, unless they are made for different
//! elements or referred to from different places. `check` reports a flag that picks between two
//! copies only if they hold data, compute or an address, or if both need the same unique name.

use tfchurn_sim::address::Address;
use tfchurn_sim::apply::ClashKind;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::provider::Holding;

use super::{Explanation, Harm, Label, Mitigation, Oracle, Traits, Violation};
use crate::moved::MovedBlock;
use crate::trial::Trial;
use crate::wording::counted;

/// The `no-recreation` oracle.
pub struct NoRecreation;

fn holding(trial: &Trial, node: NodeId) -> Option<Holding> {
    trial.config()[node].resource()?.facts.as_ref()?.holds
}

fn races_for_name(trial: &Trial, violation: &Violation) -> bool {
    let mut clashes = trial.applied().into_iter().flat_map(|it| &it.clashes);
    clashes.any(|it| it.kind == ClashKind::NameTaken && violation.victims.contains(&it.obstacle))
}

impl Oracle for NoRecreation {
    fn name(&self) -> &'static str {
        "no-recreation"
    }

    fn traits(&self) -> Traits {
        Traits { is_violated_by_revisions: true, ..Traits::default() }
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let node = |address: &Address| trial.config().node_of(&address.resource);
        let all = trial.recreations().movable_pairs.iter();
        Violation::group(
            self.name(),
            all.filter_map(|(old, new)| Some((node(old).or(node(new))?, old, Harm::Loss))),
        )
    }

    /// Many modules have two copies of a resource, as the only way to vary a setting that cannot be
    /// conditional. Switching between the copies is reported only if the object holds something that
    /// is lost, or if the new object needs the unique name that the old one still has.
    fn is_worth_reporting(&self, trial: &Trial, violation: &Violation) -> bool {
        holding(trial, violation.node).is_some() || races_for_name(trial, violation)
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let (config, count) = (trial.config(), violation.victims.len());
        let pairs = violation
            .victims
            .iter()
            .filter_map(|old| Some((old, trial.recreations().movable_pairs.get(old)?)));
        let target = pairs
            .clone()
            .find_map(|(_, new)| config.node_of(&new.resource))
            .unwrap_or(violation.node);
        let at = |node: NodeId| {
            config[node]
                .repetition()
                .and_then(|it| it.term())
                .map_or(config[node].span, |it| it.span)
        };
        let effect = format!(
            "destroys {} and creates {} again at another address",
            counted(count, "instance"),
            if count == 1 { "it" } else { "them" }
        );
        let label = if target == violation.node { "this makes it again" } else { "this drops it" };
        let mut explanation = Explanation::new(effect, Label::new(at(violation.node), label));
        explanation.label(Label::new(at(target), "this makes it again"));
        if let Ok(hindsight) = trial.hindsight() {
            let cascade = Violation { node: target, ..violation.clone() };
            explanation.cascade =
                cascade.cascade(config, &hindsight.needed_changes, |it| it.action.destroys());
        }
        if trial.is_revision() {
            if let Ok(hindsight) = trial.hindsight() {
                let same = &trial.recreations().movable_pairs;
                let blocks = MovedBlock::for_pairs(
                    config,
                    violation.victims.iter(),
                    same,
                    &hindsight.needed_changes,
                );
                explanation.moved_blocks = blocks.into_iter().collect();
            }
            return explanation.with_help("add the missing `moved` blocks");
        }
        explanation
            .details
            .extend(pairs.take(1).map(|(old, new)| format!("{old} is made again as {new}").into()));
        if races_for_name(trial, violation) {
            explanation.details.push("both have one name, so the creation fails if it comes first, and then neither is left".into());
        }
        let is_stateless = holding(trial, violation.node)
            .map_or(races_for_name(trial, violation), |it| it != Holding::Data);
        explanation.mitigation = is_stateless.then_some(Mitigation::Because("no data is lost"));
        explanation.with_help("keep one resource; or, in the change that makes this edit, add a `moved` block from the one instance to the other")
    }
}
