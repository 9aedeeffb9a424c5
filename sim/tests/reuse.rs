//! Tests the evaluator's cache: a cached value must equal what evaluating again would give.

#![cfg(test)]

mod common;

use tfchurn_sim::config::{Config, LoadOptions};
use tfchurn_sim::eval::Observer;
use tfchurn_sim::plan::{Plan, PlanRequest};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::NamedSemantics;

const CODE: &str = r#"
variable "sizes" {
  type    = map(object({ disks = list(string), tier = optional(string, "low") }))
  default = { a = { disks = ["x", "y", "z"] }, b = { disks = ["x", "y", "z"] } }
}
resource "terraform_data" "node" {
  for_each = var.sizes
}
locals {
  limits = { low = 1, high = 2 }
  teams  = { for name in fileset(path.module, "*.yaml") : name => yamldecode(file(name)) }
  disks = {
    for name, size in var.sizes : name => [
      for disk in size.disks : [
        for copy in range(8) : "${disk}-${copy}-${local.limits[var.sizes[name].tier]}"
      ]
    ]
  }
  ids = [for name, _ in var.sizes : [for at in range(20) : element([terraform_data.node[name].id, name], at)]]
}
resource "terraform_data" "all" {
  input            = [local.disks, local.teams, local.ids]
  triggers_replace = [for at in range(20) : [for part in [at] : "${part}-${plantimestamp()}"]]
}
"#;

/// An observer that sees every term, which turns the cache off.
struct Watcher;

impl Observer for Watcher {}

fn arguments(plan: &Plan) -> String {
    plan.changes.iter().map(|it| format!("{} {}\n", it.address, it.arguments)).collect()
}

#[test]
fn a_plan_is_the_same_whatever_was_planned_before() {
    let members = format!("members: [{}]", ["someone"; 40].join(", "));
    let files = [("main.tf", CODE), ("one.yaml", &members), ("two.yaml", &members)];
    let config = Config::load(common::folder(&files), LoadOptions::default()).unwrap();
    let steps = [
        r#"{}"#,
        r#"{"set": {"sizes": {"a": {"disks": ["x", "y", "z"], "tier": "high"}, "b": {"disks": ["x"]}}}}"#,
        r#"{"edit": {"./one.yaml": {"members": ["a"]}}}"#,
        r#"{"edit": {"./one.yaml": {"members": ["b"]}}}"#,
        r#"{"edit": {"./two.yaml": {"members": ["b"]}}}"#,
        r#"{"edit": {"local.limits": {"low": 3, "high": 2}}}"#,
        r#"{"taint": ["terraform_data.node[\"a\"]"]}"#,
        r#"{}"#,
    ];
    let mut deployed = World::new(&config);
    deployed.start(common::latest()).unwrap();
    let mut distinct = std::collections::BTreeSet::new();
    for step in steps.map(|it| serde_json::from_str::<Step>(it).unwrap()) {
        for NamedSemantics { semantics, .. } in
            [NamedSemantics::fixed(), NamedSemantics::old(), NamedSemantics::latest()]
        {
            let mut world = deployed.clone();
            world.edit(&step).unwrap();
            let planner = world.planner(semantics);
            let afresh =
                || planner.plan_observed(&world.state, PlanRequest::default(), &mut Watcher);
            // A new thread has an empty cache.
            let wanted = std::thread::scope(|it| it.spawn(afresh).join().unwrap()).unwrap();
            let reused = planner.plan(&world.state, PlanRequest::default()).unwrap();
            assert_eq!(arguments(&reused), arguments(&wanted), "{step:?}");
            distinct.insert(arguments(&reused));
        }
    }
    assert!(distinct.len() >= steps.len());
}
