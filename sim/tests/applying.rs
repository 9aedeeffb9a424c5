//! Tests of applying: the order of operations, and what the simulated cloud refuses.

#![cfg(test)]

mod common;

use std::collections::BTreeSet;

use common::{check, folder, latest};
use tfchurn_sim::apply::{Interleaving, Schedule};
use tfchurn_sim::config::{Config, LoadOptions};
use tfchurn_sim::plan::{Plan, PlanRequest};
use tfchurn_sim::scenario::{Case, World};

const FACTS: &str = r#"{"resources": {
    "x_key": {"in_use_by": [{"type": "x_server", "argument": "key", "attribute": "id"}]},
    "x_server": {"updates": ["key"]},
    "x_bucket": {"unique": [{"key": ["name"], "within": ["region"]}], "replaces": ["name"]},
    "x_group": {"owns": [{"type": "x_rule", "match": {"name": "group"}}]},
    "x_grant": {"slot": {"each": "servers", "holds": ["user"]}}
}}"#;

const CREATES_FIRST: &str = "lifecycle { create_before_destroy = true }";

fn load(code: &str) -> Config {
    let case = Case { facts: serde_json::from_str(FACTS).unwrap(), ..Case::default() };
    case.load(folder(&[("main.tf", code)]), LoadOptions::default()).unwrap()
}

/// Applies the code, makes the step's edits and plans.
fn plan_step<'a>(config: &'a Config, step: &str) -> (World<'a>, Plan) {
    let mut world = World::new(config);
    world.start(latest()).unwrap();
    world.edit(&serde_json::from_str(step).unwrap()).unwrap();
    let plan = world.planner(latest()).plan(&world.state, PlanRequest::default()).unwrap();
    (world, plan)
}

/// The distinct results of `print` over many interleavings.
fn over_seeds(print: impl Fn(Interleaving) -> String) -> String {
    let seen: BTreeSet<_> = (0..64).map(Interleaving::Seeded).map(print).collect();
    seen.into_iter().collect::<Vec<_>>().join(" | ")
}

fn outcome(world: &World, plan: &Plan, interleaving: Interleaving) -> String {
    let applied = world.planner(latest()).apply(plan, interleaving);
    applied.error.map_or_else(|| "applied".into(), |error| error.to_string())
}

#[test]
fn dependants_are_destroyed_first_and_created_last() {
    let orders = |(first, second): (&str, &str)| {
        let config = load(&format!(
            "resource \"x_y\" \"a\" {{\n{first}\n}}\n\
             resource \"x_y\" \"b\" {{\nof = x_y.a.id\n{second}\n}}"
        ));
        let (world, plan) = plan_step(&config, r#"{"taint": ["x_y.a"]}"#);
        let schedule = Schedule::new(&world.planner(latest()), &plan);
        over_seeds(|interleaving| {
            let (order, _) = schedule.run(&[], interleaving);
            let names = order
                .iter()
                .map(|it| format!("{:?} {}", it.stage, plan.changes[it.change].address));
            names.collect::<Vec<_>>().join(", ").replace("x_y.", "")
        })
    };
    let rows = [
        (("", ""), "Destroy b, Destroy a, Write a, Write b"),
        (("", CREATES_FIRST), "Write a, Write b, Destroy b, Destroy a"),
        (
            (CREATES_FIRST, ""),
            "Destroy b, Write a, Write b, Destroy a | Write a, Destroy b, Write b, Destroy a",
        ),
    ];
    check(&rows, orders);
}

fn key_in_use(lifecycle: &str) -> Config {
    load(&format!(
        "resource \"x_key\" \"k\" {{\n{lifecycle}\n}}
         resource \"x_server\" \"s\" {{ key = x_key.k.id }}
         resource \"x_y\" \"other\" {{}}"
    ))
}

#[test]
fn what_is_in_use_cannot_be_deleted() {
    let rows = [
        ("", "`x_key.k` cannot be deleted while `x_server.s` holds it in `key`"),
        (CREATES_FIRST, "applied"),
    ];
    check(&rows, |lifecycle| {
        let config = key_in_use(lifecycle);
        let (world, plan) = plan_step(&config, r#"{"taint": ["x_key.k"]}"#);
        over_seeds(|interleaving| outcome(&world, &plan, interleaving))
    });
}

#[test]
fn a_refusal_stops_only_what_depends_on_it() {
    let config = key_in_use("");
    let (world, plan) = plan_step(&config, r#"{"taint": ["x_key.k", "x_y.other"]}"#);
    let planner = world.planner(latest());
    let state = planner.apply(&plan, Interleaving::Lucky).state;
    let left = planner.plan(&state, PlanRequest::default()).unwrap();
    let left: Vec<_> =
        left.changes.iter().map(|it| format!("{} {}", it.action, it.address)).collect();
    assert_eq!(left, ["replace x_key.k", "update x_server.s"]);
}

#[test]
fn a_name_is_taken_until_its_holder_is_gone() {
    let rows = [
        ("name = \"n\"", "applied"),
        (
            "name = \"n\"\nlifecycle { create_before_destroy = true }",
            "`x_bucket.b` cannot be created while the old one has the same `name`",
        ),
        (CREATES_FIRST, "applied"),
    ];
    check(&rows, |settings| {
        let config = load(&format!("resource \"x_bucket\" \"b\" {{\n{settings}\n}}"));
        let (world, plan) = plan_step(&config, r#"{"taint": ["x_bucket.b"]}"#);
        over_seeds(|interleaving| outcome(&world, &plan, interleaving))
    });
}

#[test]
fn names_collide_only_within_their_scope() {
    let rows = [
        ("count.index", "applied"),
        ("0", "`x_bucket.b[1]` cannot be written while `x_bucket.b[0]` has the same `name`"),
    ];
    check(&rows, |region| {
        let config = load(&format!(
            "resource \"x_bucket\" \"b\" {{\ncount = 2\nname = \"n\"\nregion = {region}\n}}"
        ));
        World::new(&config).start(latest()).map_or_else(|it| it.to_string(), |()| "applied".into())
    });
}

#[test]
fn a_shifted_name_is_a_race_that_a_seed_decides() {
    let config = load(
        r#"variable "names" { default = ["a", "b"] }
        resource "x_bucket" "b" {
          count = length(var.names)
          name  = var.names[count.index]
        }"#,
    );
    let (world, plan) = plan_step(&config, r#"{"set": {"names": ["b"]}}"#);
    let outcome = |interleaving| outcome(&world, &plan, interleaving);
    assert_eq!(outcome(Interleaving::Lucky), "applied");
    assert_eq!(
        over_seeds(outcome),
        "`x_bucket.b[0]` cannot be written while `x_bucket.b[1]` has the same `name` | applied"
    );
    assert!((0..16).map(Interleaving::Seeded).all(|seeded| outcome(seeded) == outcome(seeded)));
}

#[test]
fn the_last_writer_keeps_a_slot() {
    let survivors = |second: &str| {
        let config = load(&format!(
            "resource \"x_grant\" \"a\" {{\nservers = [1, 2]\nuser = \"a\"\n}}\n\
             resource \"x_grant\" \"b\" {{\n{second}\n}}"
        ));
        let (world, plan) = plan_step(&config, r#"{"taint": ["x_grant.a", "x_grant.b"]}"#);
        let planner = world.planner(latest());
        let contests =
            world.planner(Default::default()).slot_conflicts(&world.state).into_iter().map(
                |contest| {
                    let survivor =
                        |order| contest.last_writer(&planner, &plan, order).unwrap().to_string();
                    format!("{}: {}", contest.slot, over_seeds(survivor))
                },
            );
        contests.collect()
    };
    let rows = [
        ("servers = [3]\nuser = \"b\"", ""),
        ("servers = [2]\nuser = \"a\"", ""),
        ("servers = [2]\nuser = \"b\"", "{ servers = 2 }: x_grant.a | x_grant.b"),
        ("servers = [2]\nuser = \"b\"\ndepends_on = [x_grant.a]", "{ servers = 2 }: x_grant.b"),
    ];
    check(&rows, survivors);
}

#[test]
fn an_owner_conflicts_with_what_it_owns_whatever_changed_since_the_snapshot() {
    let conflicts = |(group, step): (&str, &str)| {
        let config = load(&format!(
            "variable \"owner\" {{ default = \"web\" }}\n\
             variable \"owned\" {{ default = \"{group}\" }}\n\
             resource \"x_group\" \"a\" {{ name = var.owner }}\n\
             resource \"x_rule\" \"a\" {{ group = var.owned }}"
        ));
        let mut world = World::new(&config);
        world.start(latest()).unwrap();
        world.take_snapshot(latest());
        world.edit(&serde_json::from_str(step).unwrap()).unwrap();
        let planner = world.planner(latest());
        assert!(planner.snapshot.is_some());
        let plan = planner.plan(&world.state, PlanRequest::default()).unwrap();
        let found = planner.slot_conflicts(&planner.apply(&plan, Interleaving::Lucky).state);
        found.iter().map(|it| it.slot.to_string()).collect()
    };
    let rows = [
        (("db", "{}"), ""),
        (("web", "{}"), r#"{ group = "web" }"#),
        (("web", r#"{"set": {"owned": "db"}}"#), ""),
        (("db", r#"{"set": {"owned": "web"}}"#), r#"{ group = "web" }"#),
        (("db", r#"{"set": {"owner": "db"}}"#), r#"{ group = "db" }"#),
    ];
    check(&rows, conflicts);
}
