//! Tests `stable-identity` on a real state, which has attributes and no arguments.

use std::sync::Arc;

use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::invariants::stable_identity::StableIdentity;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::state::{Instance, State};
use tfchurn_sim::value::Value;

use crate::NOTHING;

/// The keys of the victims when `var.items` goes from `old` to `new`.
fn victims(body: &str, old: &str, new: &str) -> Vec<String> {
    let code = format!(
        "variable \"items\" {{ default = {old} }}\nresource \"terraform_data\" \"host\" {{\n{body}\n}}"
    );
    let config = Config::from_text(&code).unwrap();
    let mut world = World::new(&config);
    world.start(Semantics::FIXED).unwrap();
    let forget =
        |it: &Arc<Instance>| Arc::new(Instance { arguments: Value::NULL, ..(**it).clone() });
    world.state = State::from_instances(world.state.instances().map(forget));
    world.state.serial = 1;
    let step: Step =
        serde_json::from_str(&format!(r#"{{ "set": {{ "items": {new} }} }}"#)).unwrap();
    let deployed = Deployed::new(world);
    let violations = StableIdentity.judge(&Trial::new(&deployed, &step, Semantics::FIXED).unwrap());
    violations.iter().flat_map(|it| &it.victims).map(|it| it.key.to_string()).collect()
}

#[test]
fn a_shift_is_told_from_attributes() {
    let tagged = "count = length(var.items)\ninput = var.items[count.index]";
    assert_eq!(victims(tagged, "[1, 2, 3]", "[2, 3]"), ["[0]", "[1]", "[2]"]);
    assert_eq!(victims(tagged, "[1]", "[2, 1]"), ["[0]"]);
    assert_eq!(victims(tagged, "[1, 2]", "[0, 1, 2]"), ["[0]", "[1]"]);
    assert_eq!(victims(tagged, "[1, 2]", "[1]"), NOTHING);
}

#[test]
fn instances_that_come_and_go_unrelated_do_not_shift() {
    let keyed = "for_each = var.items\ninput = each.key";
    assert_eq!(victims(keyed, "{ a = 1 }", r#"{ "b": 1 }"#), NOTHING);
}
