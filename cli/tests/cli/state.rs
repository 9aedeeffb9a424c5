//! Starting from a real state, in each form that Terraform writes.

use serde_json::{Value as Json, json};

use crate::{folder, tfchurn};

const CODE: &str = r#"
data "aws_availability_zones" "all" {}
variable "nodes" { default = 2 }
resource "aws_subnet" "net" {
  count             = var.nodes
  vpc_id            = "vpc-1"
  availability_zone = data.aws_availability_zones.all.names[count.index]
}
resource "null_resource" "link" {
  count    = var.nodes
  triggers = { net = compact(aws_subnet.net[*].id)[count.index] }
}"#;

fn instances() -> Vec<(&'static str, &'static str, &'static str, Json, Json)> {
    let zones = ["eu-north-1a", "eu-north-1b", "eu-north-1c"];
    let mut all =
        vec![("data", "aws_availability_zones", "all", Json::Null, json!({ "names": zones }))];
    for (at, zone) in zones.iter().take(2).enumerate() {
        let subnet = json!({ "id": format!("subnet-0f{at}"), "vpc_id": "vpc-1", "availability_zone": zone, "region": "eu-north-1" });
        all.push(("managed", "aws_subnet", "net", at.into(), subnet));
        all.push((
            "managed",
            "null_resource",
            "link",
            at.into(),
            json!({ "id": "1", "triggers": { "net": format!("subnet-0f{at}") } }),
        ));
    }
    all
}

fn state_file(sensitive: &Json) -> String {
    let resource = |(mode, kind, name, key, attributes)| {
        let instance = json!({ "index_key": key, "attributes": attributes, "sensitive_attributes": sensitive });
        json!({ "mode": mode, "type": kind, "name": name, "instances": [instance] })
    };
    json!({ "version": 4, "resources": instances().into_iter().map(resource).collect::<Vec<_>>() })
        .to_string()
}

fn shown() -> Json {
    let resource = |(mode, kind, name, key, values): (&str, &str, &str, Json, Json)| json!({ "address": if mode == "data" { format!("data.{kind}.{name}") } else { format!("{kind}.{name}[{key}]") }, "values": values });
    json!({ "format_version": "1.0", "values": { "root_module": { "resources": instances().into_iter().map(resource).collect::<Vec<_>>() } } })
}

#[test]
fn a_state_in_either_form_is_the_starting_point() {
    for state in [state_file(&json!([])), format!("\u{FEFF}{:#}", shown()).replace('\n', "\r\n")] {
        let work = folder(&[("main.tf", CODE), ("state.json", &state)]);
        assert_eq!(
            tfchurn(&work, "plan --state state.json --semantics latest --format json").json(),
            json!({ "latest": [{}] })
        );
        let report = tfchurn(&work, "check --verbose --state state.json").out;
        assert!(report.contains("triggers.net: (not shown) -> (known after apply)"), "{report}");
    }
}

#[test]
fn what_a_state_marks_sensitive_is_not_shown() {
    let work = folder(&[
        ("main.tf", CODE),
        ("state.json", &state_file(&json!([[{ "type": "get_attr", "value": "triggers" }]]))),
    ]);
    let report = tfchurn(&work, "check --verbose --state state.json").out;
    assert!(report.contains("(sensitive value)") && !report.contains("subnet-0"), "{report}");
}

#[test]
fn why_gives_a_verdict_only_where_the_simulation_agrees() {
    let change = |address: &str, actions: &[&str]| json!({ "address": address, "change": { "actions": actions } });
    let replace = ["delete", "create"];
    let changes = [
        change("aws_subnet.net[0]", &replace),
        change("aws_subnet.net[2]", &["create"]),
        change("null_resource.link[0]", &replace),
        change("null_resource.link[1]", &replace),
        change("null_resource.link[2]", &["create"]),
    ];
    let plan = json!({
        "terraform_version": "1.15.5",
        "planned_values": {},
        "variables": { "nodes": { "value": 3 } },
        "prior_state": shown(),
        "resource_changes": changes,
    });
    let run =
        tfchurn(folder(&[("main.tf", CODE), ("plan.json", &plan.to_string())]), "why plan.json");
    assert_eq!(run.status, 2);
    insta::assert_snapshot!(run.out);
}
