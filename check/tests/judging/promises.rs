//! Edge cases of every oracle other than `stable-identity`.

use crate::{NOTHING, account, findings, verdicts};

const NODES: &str = "resource \"null_resource\" \"node\" {\ncount = 2\ntriggers = { name = \"n${count.index}\" }\n}\n";
const TAINT: &str = r#"{ "steps": [{ "taint": ["null_resource.node[1]"] }] }"#;

fn resource(name: &str, body: &str) -> String {
    format!("resource \"null_resource\" \"{name}\" {{\n{body}\n}}\n")
}

fn link(value: &str) -> String {
    NODES.to_owned() + &resource("link", &format!("count = 2\ntriggers = {{ a = {value} }}"))
}

fn accounts(code: &str, case: &str) -> String {
    findings(code, case, "latest").iter().map(account).collect()
}

#[test]
fn a_cascade_is_listed_under_its_direct_victim() {
    let code = link("compact(null_resource.node[*].id)[count.index]")
        + &resource("leaf", "count = 2\ntriggers = { a = null_resource.link[count.index].id }")
        + &resource(
            "apart",
            "triggers = { a = distinct(null_resource.node[*].id)[0], b = null_resource.link[0].id }",
        );
    insta::assert_snapshot!(accounts(&code, TAINT));
}

#[test]
fn either_order_of_ids_makes_a_change_needless() {
    let three = link("sort(null_resource.node[*].id)[count.index]")
        .replace("count = 2\ntriggers = { name", "count = var.n\ntriggers = { name");
    let grow = r#"{ "vars": { "n": 2 }, "steps": [{ "set": { "n": 3 } }] }"#;
    let variable = "variable \"n\" {}\n";
    assert_eq!(
        verdicts(&format!("{variable}{three}"), grow, "latest"),
        ["error unchanged-referent link[0] link[1]"]
    );
    let reversed =
        three.replace("sort(null_resource.node[*].id)", "reverse(sort(null_resource.node[*].id))");
    assert!(
        verdicts(&format!("{variable}{reversed}"), grow, "latest")
            .contains(&"error unchanged-referent link[0] link[1]".into())
    );
}

#[test]
fn a_replacement_is_needless_where_an_update_would_do() {
    let code = format!(
        "{NODES}resource \"terraform_data\" \"link\" {{\ninput = null_resource.node[1].id\ntriggers_replace = compact(null_resource.node[*].id)[0]\n}}"
    );
    assert_eq!(verdicts(&code, TAINT, "latest"), ["error unchanged-referent terraform_data.link"]);
    assert_eq!(verdicts(&code.replace("compact", "tolist"), TAINT, "latest"), NOTHING);
}

#[test]
fn a_needless_update_and_an_assumed_replacement_are_warnings() {
    let value = "compact(null_resource.node[*].id)[0]";
    let update = format!("{NODES}resource \"terraform_data\" \"link\" {{ input = {value} }}");
    assert_eq!(
        verdicts(&update, TAINT, "latest"),
        ["warning unchanged-referent terraform_data.link"]
    );
    let assumed = format!("{NODES}resource \"acme_link\" \"link\" {{ node = {value} }}");
    assert_eq!(verdicts(&assumed, TAINT, "latest"), ["warning unchanged-referent acme_link.link"]);
}

#[test]
fn a_zone_that_survives_is_an_error_only_with_its_subnet() {
    let code = |subnet: &str| {
        format!(
            "resource \"aws_instance\" \"node\" {{\nami = \"ami-1\"\n{subnet}\n}}\n\
             resource \"aws_ebs_volume\" \"data\" {{ availability_zone = aws_instance.node.availability_zone }}"
        )
    };
    let case = r#"{ "steps": [{ "taint": ["aws_instance.node"] }] }"#;
    insta::assert_snapshot!(
        accounts(&code(""), case) + &accounts(&code("subnet_id = \"subnet-1\""), case)
    );
}

#[test]
fn a_read_that_waits_is_an_error_only_if_it_cannot_change() {
    let code = |kind: &str, setting: &str, attribute: &str| {
        format!(
            "{NODES}data \"{kind}\" \"it\" {{\n{setting}\ndepends_on = [null_resource.node]\n}}\n"
        ) + &resource("link", &format!("triggers = {{ a = data.{kind}.it.{attribute} }}"))
    };
    let all = [
        code("template_file", "template = \"x\"", "rendered"),
        code("aws_region", "", "name"),
        code("aws_ami", "owners = [\"self\"]", "id"),
    ];
    insta::assert_snapshot!(all.iter().map(|code| accounts(code, TAINT)).collect::<String>());
}

#[test]
fn only_the_first_to_change_in_every_plan_fails_to_converge() {
    let code = resource("host", "triggers = { at = uuid() }")
        + &resource("link", "triggers = { a = null_resource.host.id }");
    assert_eq!(verdicts(&code, r#"{ "steps": [{}] }"#, "latest"), ["warning converges host"]);
    let cascade = &findings(&code, r#"{ "steps": [{}] }"#, "latest")[0].impact.cascade;
    assert_eq!(cascade.iter().map(ToString::to_string).collect::<Vec<_>>(), ["null_resource.link"]);
    assert_eq!(
        verdicts(&code, r#"{ "steps": [{ "target": ["null_resource.host"] }] }"#, "latest"),
        NOTHING
    );
}

#[test]
fn a_normalised_value_never_settles_until_its_fact_is_withdrawn() {
    let code = "resource \"ibm_is_ssh_key\" \"admin\" { public_key = \"ssh-ed25519 AAAA mia\" }\n\
                resource \"ibm_is_instance\" \"worker\" { keys = [ibm_is_ssh_key.admin.id] }";
    let case = |how| {
        format!(
            r#"{{ "steps": [{{}}], "facts": {{ "resources": {{ "ibm_is_ssh_key": {{ "normalises": {{ "public_key": "{how}" }} }} }} }} }}"#
        )
    };
    insta::assert_snapshot!(accounts(code, &case("without-key-comment")));
    let first_apply = case("without-key-comment").replace("[{}]", "[]");
    assert_eq!(verdicts(code, &first_apply, "latest"), ["error converges ibm_is_ssh_key.admin"]);
    assert_eq!(verdicts(code, &case("unchanged"), "latest"), NOTHING);
}

#[test]
fn a_reference_is_stale_only_if_its_attribute_changed_and_it_was_not_rewritten() {
    let ignoring = |value: &str| {
        link(value).replace(
            &format!("{value} }}"),
            &format!("{value} }}\nlifecycle {{ ignore_changes = [triggers] }}"),
        )
    };
    let by_id = ignoring("bcrypt(null_resource.node[count.index].id)");
    assert_eq!(verdicts(&by_id, TAINT, "latest"), ["warning no-stale-reference link[1]"]);
    assert_eq!(
        verdicts(
            &ignoring("bcrypt(null_resource.node[count.index].triggers.name)"),
            TAINT,
            "latest"
        ),
        NOTHING
    );
    let both = r#"{ "steps": [{ "taint": ["null_resource.node[1]", "null_resource.link[1]"] }] }"#;
    assert_eq!(verdicts(&by_id, both, "latest"), NOTHING);
    let through_data =
        "variable \"v\" { default = 1 }\ndata \"template_file\" \"it\" { template = var.v }\n"
            .to_owned()
            + &resource(
                "link",
                "triggers = { a = data.template_file.it.rendered }\nlifecycle { ignore_changes = all }",
            );
    assert_eq!(
        verdicts(&through_data, r#"{ "steps": [{ "set": { "v": 2 } }] }"#, "latest"),
        NOTHING
    );
}

#[test]
fn a_change_that_the_provider_ignores_is_an_error() {
    let code = "resource \"null_resource\" \"key\" {}\nresource \"ibm_is_instance\" \"worker\" {\nname = \"w\"\nkeys = [null_resource.key.id]\n\
                lifecycle { ignore_changes = [name] }\n}";
    insta::assert_snapshot!(accounts(code, r#"{ "steps": [{ "taint": ["null_resource.key"] }] }"#));
}

#[test]
fn what_fails_in_hindsight_too_is_no_finding() {
    let set = r#"{ "vars": { "n": 2 }, "steps": [{ "set": { "n": 1 } }] }"#;
    let node = |rest: &str| {
        "variable \"n\" {}\n".to_owned() + &resource("node", &format!("count = var.n\n{rest}"))
    };
    assert_eq!(
        verdicts(
            &(node("") + "output \"second\" { value = null_resource.node[1].id }"),
            set,
            "latest"
        ),
        NOTHING
    );
    assert_eq!(verdicts(&node("lifecycle { prevent_destroy = true }"), set, "latest"), NOTHING);
    let never_settles =
        resource("host", "triggers = { at = uuid() }\nlifecycle { prevent_destroy = true }");
    assert_eq!(verdicts(&never_settles, r#"{ "steps": [] }"#, "latest"), NOTHING);
}

#[test]
fn a_first_plan_and_a_next_plan_that_fail_are_findings() {
    let first =
        NODES.to_owned() + &resource("rule", "count = length(compact(null_resource.node[*].id))");
    let next = "variable \"n\" { default = 1 }\n".to_owned()
        + &resource("node", "count = var.n")
        + &resource("check", "lifecycle { replace_triggered_by = [null_resource.node] }");
    insta::assert_snapshot!(
        accounts(&first, r#"{ "steps": [{}] }"#)
            + &accounts(&next, r#"{ "steps": [{ "set": { "n": 0 } }] }"#)
    );
}

#[test]
fn keys_that_hindsight_cannot_tell_either_are_no_finding() {
    let code = "resource \"acme_cert\" \"it\" {}\n".to_owned()
        + &resource("record", "for_each = acme_cert.it.options");
    assert_eq!(verdicts(&code, r#"{ "steps": [] }"#, "latest"), NOTHING);
    let beside = resource("rule", "for_each = toset([acme_cert.it.id])") + &code;
    assert_eq!(verdicts(&beside, r#"{ "steps": [] }"#, "latest"), ["error plannable rule"]);
}

#[test]
fn an_argument_that_hindsight_cannot_evaluate_is_no_finding() {
    let code = "resource \"acme_cert\" \"it\" {}\n".to_owned()
        + &resource("record", "triggers = { a = [for it in acme_cert.it.options : it][0] }");
    assert_eq!(
        verdicts(&code, r#"{ "steps": [{ "taint": ["acme_cert.it"] }] }"#, "latest"),
        NOTHING
    );
}

#[test]
fn unique_names_collide_only_where_the_graph_leaves_room() {
    let code = |lifecycle: &str| {
        format!(
            "variable \"names\" {{}}\nresource \"aws_s3_bucket\" \"b\" {{\ncount = length(var.names)\nbucket = var.names[count.index]\n{lifecycle}\n}}"
        )
    };
    let case =
        |step: &str| format!(r#"{{ "vars": {{ "names": ["a", "b"] }}, "steps": [{step}] }}"#);
    let (taint, swap) = (
        case(r#"{ "taint": ["aws_s3_bucket.b[0]"] }"#),
        case(r#"{ "set": { "names": ["b", "a"] } }"#),
    );
    assert_eq!(verdicts(&code(""), &taint, "latest"), NOTHING);
    insta::assert_snapshot!(
        accounts(&code("lifecycle { create_before_destroy = true }"), &taint)
            + &accounts(&code(""), &swap)
    );
}

#[test]
fn writers_fight_only_over_one_slot_through_one_provider() {
    let binding = |name: &str, rest: &str| {
        format!(
            "resource \"google_project_iam_binding\" \"{name}\" {{\nproject = \"p\"\n{rest}\n}}\n"
        )
    };
    let with = |rest: &str| binding("a", "role = \"r\"\nmembers = [\"x\"]") + &binding("b", rest);
    let again = r#"{ "steps": [{}] }"#;
    let fought = findings(&with("role = \"r\"\nmembers = [\"y\"]"), again, "latest");
    assert_eq!((fought.len(), &fought[0].cause.root), (2, &fought[1].cause.root));
    for apart in [
        "role = \"s\"\nmembers = [\"y\"]",
        "role = \"r\"\nmembers = [\"x\"]",
        "role = \"r\"\nmembers = [\"y\"]\nprovider = google.other",
    ] {
        assert_eq!(verdicts(&with(apart), again, "latest"), NOTHING, "{apart}");
    }
}

#[test]
fn a_target_needs_what_it_draws_on_however_far_and_what_it_is_ordered_after() {
    let chain = link("null_resource.node[count.index].triggers.name")
        + &resource("leaf", "triggers = { a = null_resource.link[0].id }");
    let case = r#"{ "steps": [{ "taint": ["null_resource.node[0]", "null_resource.node[1]"], "target": ["null_resource.leaf"] }] }"#;
    assert_eq!(verdicts(&chain, case, "latest"), ["error target-scope node[1]"]);
    assert_eq!(verdicts(&chain, case, "fixed"), NOTHING);
    assert_eq!(
        verdicts(
            &(NODES.to_owned() + &resource("leaf", "depends_on = [null_resource.node]")),
            case,
            "latest"
        ),
        NOTHING
    );
    let destroy = r#"{ "steps": [{ "target": ["null_resource.node[1]"], "destroy": true }] }"#;
    assert_eq!(
        verdicts(&chain, destroy, "latest"),
        ["error target-scope link[0]", "error target-scope leaf"]
    );
}
