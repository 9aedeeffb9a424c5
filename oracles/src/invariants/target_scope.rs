//! `-target` touches only the named instances and those that they really need.
//!
//! Terraform's graph connects whole resources, not instances. So targeting one attachment also
//! applies the changes to every node, and destroying one node destroys every attachment. To find what
//! an instance really needs, tfchurn scrambles each instance's attributes in turn, and sees whose
//! arguments change.
//!
//! ## Fails
//!
//! ```hcl
//! resource "null_resource" "node" { count = 2 }
//!
//! resource "null_resource" "link" {
//!   count    = 2
//!   triggers = { node = null_resource.node[count.index].id }
//! }
//! ```
//!
//! ## Holds
//!
//! ```hcl
//! resource "null_resource" "node" { count = 2 }
//!
//! resource "null_resource" "link" {
//!   count    = 2
//!   triggers = { nodes = join(",", null_resource.node[*].id) }
//! }
//! ```
//!
//! ## After
//!
//! ```json
//! { "steps": [{ "taint": ["null_resource.node[1]"], "target": ["null_resource.link[0]"] }] }
//! ```
//!
//! ## Blind spots
//!
//! Only steps with `-target` are judged, and `check` tries none. Whatever `depends_on` or
//! `replace_triggered_by` names counts as needed. Finding what is needed takes quadratic time, so a
//! step with more than 500 instances is not judged.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::eval::Observer;
use tfchurn_sim::plan::{HindsightOptions, Plan};
use tfchurn_sim::value::Value;

use super::explanation::summarise;
use super::{Explanation, Label, Oracle, Violation};
use crate::trial::Trial;

/// The `target-scope` oracle.
pub struct TargetScope;

const MAX_INSTANCES: usize = 500;

/// Records every instance's arguments, while the attributes of one instance are scrambled.
#[derive(Default)]
struct Experiment<'a> {
    scrambled: Option<&'a Address>,
    arguments: BTreeMap<Address, Value>,
}

impl Observer for Experiment<'_> {
    fn arguments(&mut self, address: &Address, arguments: &Value) {
        self.arguments.insert(address.clone(), arguments.clone());
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        if self.scrambled == Some(address) { scramble(&value) } else { value }
    }
}

fn scramble(value: &Value) -> Value {
    match value.bare() {
        Value::Seq(_) | Value::Map(_) => value.map_children(scramble),
        Value::String(text) => Value::string(&format!("{text}~")),
        Value::Null(_) => value.clone(),
        other => Value::opaque("scrambled", std::slice::from_ref(other)),
    }
}

/// Every pair `(used, user)` in which the instance `user` really depends on the instance `used`.
/// `None` if the run fails or has too many instances.
fn real_dependencies(trial: &Trial, plan: &Plan) -> Option<Vec<(Address, Address)>> {
    let run = |scrambled| {
        let mut experiment = Experiment { scrambled, ..Experiment::default() };
        let options =
            HindsightOptions { scope: plan.scope.as_ref(), ..HindsightOptions::default() };
        trial
            .planner()
            .run_hindsight_observed(&plan.prior, options, &mut experiment)
            .ok()
            .map(|_| experiment.arguments)
    };
    let control = run(None).filter(|all| all.len() <= MAX_INSTANCES)?;
    let mut pairs = Vec::new();
    for used in control.keys() {
        let changed = run(Some(used)).unwrap_or_default();
        let ordered = ordered_after(trial.config(), used);
        let is_ordered = |user: &Address| {
            trial.config().node_of(&user.resource).is_some_and(|node| ordered.contains(&node))
        };
        let users = control
            .iter()
            .filter(|(user, arguments)| changed.get(user) != Some(arguments) || is_ordered(user));
        pairs.extend(users.map(|(user, _)| (used.clone(), user.clone())));
    }
    Some(pairs)
}

/// The resources that `depends_on` or `replace_triggered_by` orders after `used`.
fn ordered_after(config: &Config, used: &Address) -> BTreeSet<NodeId> {
    let later = config.graph.downstream(config.node_of(&used.resource));
    let is_ordered = |node: &NodeId| {
        let named = config
            .calls_around(*node)
            .chain([*node])
            .flat_map(|it| &config[it].depends_on)
            .map(|it| it.node);
        let triggers = config[*node]
            .resource()
            .into_iter()
            .flat_map(|it| &it.lifecycle.triggers)
            .map(|it| it.resource);
        named.chain(triggers).any(|earlier| later[earlier])
    };
    config.resources().map(|(node, _)| node).filter(is_ordered).collect()
}

impl Oracle for TargetScope {
    fn name(&self) -> &'static str {
        "target-scope"
    }

    fn judge(&self, trial: &Trial) -> Vec<Violation> {
        let (Ok(plan), targets @ [_, ..]) = (&trial.plan, &trial.step.target[..]) else {
            return Vec::new();
        };
        let is_named = |address: &Address| targets.iter().any(|target| target.matches(address));
        let others: Vec<_> = plan
            .changes
            .iter()
            .filter(|it| it.address.is_managed() && !is_named(&it.address))
            .collect();
        let Some(pairs) = (!others.is_empty()).then(|| real_dependencies(trial, plan)).flatten()
        else {
            return Vec::new();
        };
        // Targeting an instance includes its dependencies. Destroying one includes its dependents.
        let links = pairs
            .iter()
            .map(|(used, user)| if plan.is_destroy { (used, user) } else { (user, used) });
        let mut needed: BTreeSet<&Address> = BTreeSet::new();
        while let Some((_, included)) = links.clone().find(|(by, included)| {
            (is_named(by) || needed.contains(by)) && !needed.contains(included)
        }) {
            needed.insert(included);
        }
        Violation::of_changes(
            self.name(),
            others.into_iter().filter(|change| !needed.contains(&change.address)),
        )
    }

    fn explain(&self, trial: &Trial, violation: &Violation) -> Explanation {
        let changes = trial.plan.as_ref().map(|plan| violation.changes(plan)).unwrap_or_default();
        let label = Label::new(
            trial.config()[violation.node].span,
            "`-target` includes every instance of this",
        );
        Explanation::new(
            format!("also {} that the target has no need of", summarise(&changes)),
            label,
        )
        .with_help("put what belongs together in one instance of a module, with `moved` blocks, and target that")
    }
}
