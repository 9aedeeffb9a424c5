//! Every value that a plan shows as known is the value that apply produces.
//!
//! Some expressions make Terraform plan a value that turns out to be wrong. It notices only halfway
//! through the apply, and stops with "Provider produced inconsistent final plan".
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! locals { tagged = [for i, node in null_resource.node : "${i}-${node.id}"] }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = [for tag in toset(local.tagged) : tag][count.index] }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "node" { count = 3 }
//!
//! locals { tagged = [for i, node in null_resource.node : "${i}-${node.id}"] }
//!
//! resource "null_resource" "link" {
//!   count    = 3
//!   triggers = { node = local.tagged[count.index] }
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
//! Apply stops at the first wrong value, so later ones are not reported. An instance with no planned
//! change is not evaluated again, so a wrong value there shows under `converges`. Simulated providers
//! always do what they planned, which real ones may not.

use tfchurn_sim::eval::{Error, ErrorKind};

use super::{Explanation, Harm, Label, Oracle, Violation};
use crate::trial::Trial;

/// The `plan-is-kept` oracle.
pub struct PlanIsKept;

fn broken_promise<'a>(trial: &'a Trial) -> Option<&'a Error> {
    trial.applied()?.error.as_ref().filter(|error| error.kind() == ErrorKind::PlanNotKept)
}

impl Oracle for PlanIsKept {
    fn name(&self) -> &'static str {
        "plan-is-kept"
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let victim = broken_promise(trial)
            .and_then(|error| Some((error.node()?, error.instance()?, Harm::Loss)));
        Violation::group(self.name(), victim)
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let declared = Label::new(trial.config()[violation.node].span, "declared here");
        let label = broken_promise(trial).map_or(declared, |error| {
            Label::new(error.fault().span, error.fault().message.clone())
        });
        Explanation::new("makes a plan that apply cannot keep", label)
            .with_help("do not take positions from a set that holds new ids; use a list or a map that gives each instance the value that it has now")
    }
}
