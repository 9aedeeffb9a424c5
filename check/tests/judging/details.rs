//! Tests that a finding points at the part of an argument that differs.

use crate::findings;

/// Taints the second node, and returns the differing path and the labelled code of the finding on
/// `link`, whose arguments are `body`.
fn detail(body: &str) -> (String, String) {
    let code = format!(
        "resource \"null_resource\" \"node\" {{ count = 2 }}\n\
         locals {{ id = compact(null_resource.node[*].id)[0] }}\n\
         resource \"terraform_data\" \"link\" {{\ncount = 1\n{body}\n}}"
    );
    let found =
        findings(&code, r#"{ "steps": [{ "taint": ["null_resource.node[1]"] }] }"#, "latest");
    let path = found[0].text.details[0].to_string().split(": ").nth(1).unwrap().to_owned();
    (path, found[0].text.labels.last().unwrap().0.text().to_owned())
}

#[test]
fn the_label_is_on_the_member_that_differs() {
    let (path, code) = detail("triggers_replace = { a = 1, b = { c = local.id } }");
    assert_eq!((&*path, &*code), ("triggers_replace.b.c", "local.id"));
}

#[test]
fn the_path_goes_on_into_values_that_are_not_written_out() {
    assert_eq!(
        detail("triggers_replace = [1, merge({ a = 1 }, { b = local.id })]").0,
        "triggers_replace[1].b"
    );
}

#[test]
fn the_path_stops_at_a_change_of_shape() {
    assert_eq!(detail("triggers_replace = [split(\",\", local.id)]").0, "triggers_replace[0]");
    assert_eq!(detail("triggers_replace = { (local.id) = 1 }").0, "triggers_replace");
}

#[test]
fn the_path_stops_where_the_keys_differ() {
    let code = "variable \"items\" { default = [\"a\", \"b\"] }\nresource \"terraform_data\" \"host\" {\n\
                count = length(var.items)\ntriggers_replace = { (var.items[count.index]) = var.items[count.index] }\n}";
    let found = findings(code, r#"{ "steps": [{ "set": { "items": ["b"] } }] }"#, "latest");
    assert_eq!(
        found[0].text.details[1].to_string(),
        r#"terraform_data.host[0]: triggers_replace: { a = "a" } -> { b = "b" }"#
    );
}

#[test]
fn the_path_stops_at_a_map_that_is_wholly_unknown() {
    let code = "resource \"null_resource\" \"node\" { count = 2 }\nresource \"null_resource\" \"link\" {\n\
                triggers = { a = 1, b = compact(null_resource.node[*].id)[0] }\n}";
    let found =
        findings(code, r#"{ "steps": [{ "taint": ["null_resource.node[1]"] }] }"#, "0.12.31");
    assert_eq!(found[0].text.details[0].to_string().split(": ").nth(1), Some("triggers"));
}

#[test]
fn the_path_does_not_name_the_keys_of_a_secret() {
    assert_eq!(detail("triggers_replace = sensitive({ hidden = local.id })").0, "triggers_replace");
}

#[test]
fn replacements_come_before_updates() {
    let code = "variable \"items\" { default = [[1, 1], [2, 1], [3, 2]] }\n\
                resource \"terraform_data\" \"host\" {\ncount = length(var.items)\n\
                input = var.items[count.index][0]\ntriggers_replace = var.items[count.index][1]\n}";
    let found =
        findings(code, r#"{ "steps": [{ "set": { "items": [[2, 1], [3, 2]] } }] }"#, "latest");
    assert_eq!(found[0].text.effect, "replaces 1 instance and updates 1 of other elements");
    assert_eq!(
        found[0].text.details[1].to_string(),
        "terraform_data.host[1]: triggers_replace: 1 -> 2"
    );
}
