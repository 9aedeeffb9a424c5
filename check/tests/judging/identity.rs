//! `stable-identity`: what must be reported, beside look-alikes that must not.

use tfchurn_oracles::invariants::RootCause;

use crate::{NOTHING, account, findings, verdicts};

/// Edits `var.items` from `old` to `new`, in a configuration of `resources`.
fn edited(resources: &str, old: &str, new: &str) -> Vec<String> {
    let case = format!(
        r#"{{ "vars": {{ "items": {old} }}, "steps": [{{ "set": {{ "items": {new} }} }}] }}"#
    );
    verdicts(&format!("variable \"items\" {{}}\n{resources}"), &case, "latest")
}

fn host(repetition: &str, value: &str) -> String {
    format!(
        "resource \"null_resource\" \"host\" {{\n{repetition}\ntriggers = {{ a = {value} }}\n}}\n"
    )
}

const ABC: &str = r#"["a", "b", "c"]"#;

#[test]
fn a_shift_is_reported_wherever_the_element_was_but_the_end() {
    let code = host("count = length(var.items)", "var.items[count.index]");
    assert_eq!(edited(&code, ABC, r#"["a", "c"]"#), ["error stable-identity host[1]"]);
    assert_eq!(
        edited(&code, ABC, r#"["a", "x", "b", "c"]"#),
        ["error stable-identity host[1] host[2]"]
    );
    assert_eq!(edited(&code, ABC, r#"["a", "b"]"#), NOTHING);
    assert_eq!(edited(&code, ABC, r#"["a", "b", "c", "d"]"#), NOTHING);
}

#[test]
fn a_reordering_is_a_shift() {
    let code = host("count = length(var.items)", "var.items[count.index]");
    assert_eq!(edited(&code, ABC, r#"["b", "a", "c"]"#), ["error stable-identity host[0] host[1]"]);
}

#[test]
fn a_step_that_does_more_than_add_remove_or_move_is_not_judged() {
    let code = host("count = length(var.items)", "var.items[count.index]");
    assert_eq!(edited(&code, ABC, r#"["b", "x"]"#), NOTHING);
    assert_eq!(edited(&host("count = 2", "count.index + var.items"), "80", "81"), NOTHING);
}

#[test]
fn a_shift_of_a_tag_deletes_the_wrong_instance() {
    let code = "resource \"terraform_data\" \"host\" {\ncount = length(var.items)\ninput = var.items[count.index]\n}";
    assert_eq!(
        edited(code, r#"["a", "b"]"#, r#"["b"]"#),
        ["error stable-identity terraform_data.host[0] terraform_data.host[1]"]
    );
    assert_eq!(
        edited(code, r#"["b"]"#, r#"["a", "b"]"#),
        ["warning stable-identity terraform_data.host[0]"]
    );
}

#[test]
fn a_new_key_for_an_old_element_is_a_shift_with_no_replacement() {
    let keys = r#"for_each = length(var.items) == 1 ? { only = var.items[0] } : { for it in var.items : it => it }"#;
    assert_eq!(
        edited(&host(keys, "each.value"), r#"["a"]"#, r#"["a", "b"]"#),
        [r#"error stable-identity host["only"]"#]
    );
}

#[test]
fn round_robin_is_reassigned_but_not_where_the_old_value_was_removed() {
    let code = host("count = 4", "element(var.items, count.index)");
    assert_eq!(
        edited(&code, r#"["a"]"#, r#"["a", "b"]"#),
        ["error stable-identity host[1] host[3]"]
    );
    assert_eq!(edited(&code, ABC, r#"["a", "b"]"#), ["error stable-identity host[2] host[3]"]);
    assert_eq!(edited(&code, r#"["a", "b"]"#, r#"["a"]"#), NOTHING);
}

#[test]
fn an_element_at_a_constant_position_is_no_reassignment() {
    for value in
        [r#""${count.index}${var.items[0]}""#, r#""${count.index}${element(var.items, 0)}""#]
    {
        assert_eq!(edited(&host("count = 2", value), r#"["b", "c"]"#, ABC), NOTHING, "{value}");
    }
    let inner = host("count = 2", r#"split("-", element(var.items, count.index))[0]"#);
    assert_eq!(edited(&inner, r#"["a"]"#, r#"["a", "b"]"#), ["error stable-identity host[1]"]);
}

#[test]
fn a_number_reassigns_when_it_adds_instances() {
    let code = host("count = var.items", r#""${count.index} of ${var.items}""#);
    assert_eq!(edited(&code, "2", "3"), ["error stable-identity host[0] host[1]"]);
    assert_eq!(edited(&host("count = var.items", "count.index"), "3", "2"), NOTHING);
}

#[test]
fn holding_the_whole_collection_is_no_reassignment() {
    for value in [
        r#"join(",", var.items)"#,
        r#""${count.index}:${join(",", var.items)}""#,
        "length(var.items)",
    ] {
        assert_eq!(edited(&host("count = 2", value), r#"["a", "b"]"#, ABC), NOTHING, "{value}");
        assert_eq!(edited(&host("count = 2", value), ABC, r#"["b", "c"]"#), NOTHING, "{value}");
    }
}

#[test]
fn a_position_that_is_looked_up_is_reassigned() {
    for list in ["var.items", "sort(var.items)", "keys({ for it in var.items : it => it })"] {
        let value = format!(r#""${{each.key}} is ${{index({list}, each.key)}}""#);
        let code = host("for_each = toset(var.items)", &value);
        assert_eq!(
            edited(&code, ABC, r#"["a", "c"]"#),
            [r#"error stable-identity host["c"]"#],
            "{list}"
        );
        assert_eq!(
            edited(&code, r#"["a", "c"]"#, ABC),
            [r#"error stable-identity host["c"]"#],
            "{list}"
        );
        assert_eq!(edited(&code, ABC, r#"["a", "b"]"#), NOTHING, "{list}");
    }
}

#[test]
fn holding_every_key_or_the_size_beside_ones_own_key_is_no_reassignment() {
    let peers = "resource \"null_resource\" \"peer\" { for_each = var.items }\n";
    let (fewer, more) = (r#"{ "a": 1, "b": 2 }"#, r#"{ "a": 1, "b": 2, "c": 3 }"#);
    for value in [
        r#""${each.key}:${join(",", keys(var.items))}""#,
        r#""${each.key}:${join(",", keys(null_resource.peer))}""#,
        "each.key, b = length(var.items)",
        r#""${each.key}:${jsonencode({ for name, _ in var.items : name => true })}""#,
    ] {
        let code = host("for_each = var.items", value) + peers;
        assert_eq!(edited(&code, fewer, more), NOTHING, "{value}");
        assert_eq!(edited(&code, more, fewer), NOTHING, "{value}");
    }
}

#[test]
fn an_argument_that_changes_shape_is_judged_whole() {
    for value in [
        r#"concat([count.index], [for tier in ["big"] : tier if length(var.items) > 2])"#,
        r#"{ (length(var.items) > 2 ? "big" : "small") = count.index }"#,
    ] {
        let code = format!(
            "resource \"terraform_data\" \"host\" {{\ncount = 1\ntriggers_replace = {value}\n}}"
        );
        assert_eq!(
            edited(&code, r#"["a", "b"]"#, ABC),
            ["error stable-identity terraform_data.host[0]"],
            "{value}"
        );
    }
}

#[test]
fn listing_every_number_of_a_count_is_no_reassignment() {
    let code = host(
        "count = var.items",
        r#""${count.index}:${join(",", [for i in range(var.items) : "n${i}"])}""#,
    );
    assert_eq!(edited(&code, "2", "3"), NOTHING);
    assert_eq!(edited(&code, "3", "2"), NOTHING);
    let code = host(
        "count = 2 * var.items",
        r#""${count.index}:${element(range(var.items), count.index)}""#,
    );
    assert_eq!(edited(&code, "2", "3"), ["error stable-identity host[2] host[3]"]);
}

#[test]
fn an_edit_inside_an_element_may_replace_that_elements_instance() {
    let (old, new) = (r#"{ "a": ["x"], "b": ["x"] }"#, r#"{ "a": ["x", "y"], "b": ["x"] }"#);
    assert_eq!(edited(&host("for_each = var.items", "length(each.value)"), old, new), NOTHING);
    assert_eq!(
        edited(
            &host("for_each = var.items", "length(each.value)"),
            r#"{ "a": ["x"] }"#,
            r#"{ "a": ["x", "y"] }"#
        ),
        NOTHING
    );
    let shared = host("count = 2", "element(var.items.a, count.index)");
    assert_eq!(edited(&shared, old, new), ["error stable-identity host[1]"]);
    let holder = host("count = 2", r#""${count.index}:${join(",", var.items.a)}""#);
    assert_eq!(edited(&holder, old, new), NOTHING);
}

#[test]
fn picking_within_an_instances_own_element_is_no_reassignment() {
    let code = host("for_each = var.items", "element(each.value, 1)");
    assert_eq!(edited(&code, r#"{ "a": ["x"] }"#, r#"{ "a": ["x", "y"] }"#), NOTHING);
    let (old, new) = (r#"{ "a": ["x"], "b": ["x"] }"#, r#"{ "a": ["x", "y"], "b": ["x"] }"#);
    assert_eq!(edited(&code, old, new), NOTHING);
}

#[test]
fn what_follows_a_changed_instance_is_not_its_own_finding() {
    let follower = |value: &str| {
        format!(
            "resource \"null_resource\" \"link\" {{\ncount = 2\ntriggers = {{ a = {value} }}\n}}\n"
        )
    };
    let replaced = host("count = 2", "element(var.items, count.index)")
        + &follower("null_resource.host[count.index].id");
    assert_eq!(edited(&replaced, r#"["a"]"#, r#"["a", "b"]"#), ["error stable-identity host[1]"]);
    let updated =
        "resource \"terraform_data\" \"host\" {\ncount = 2\ninput = length(var.items)\n}\n"
            .to_owned();
    assert_eq!(
        edited(
            &(updated.clone() + &follower("terraform_data.host[count.index].input")),
            r#"["a"]"#,
            r#"["a", "b"]"#
        ),
        NOTHING
    );
    let beside =
        follower(r#""${terraform_data.host[count.index].id}${element(var.items, count.index)}""#);
    assert_eq!(
        edited(&(updated + &beside), r#"["a"]"#, r#"["a", "b"]"#),
        ["error stable-identity link[1]"]
    );
}

#[test]
fn what_changes_in_every_plan_is_not_reassigned() {
    let code = host("count = length(var.items)", r#""${count.index}${timestamp()}""#);
    assert_eq!(edited(&code, r#"["a"]"#, r#"["a", "b"]"#), ["warning converges host[0] host[1]"]);
}

#[test]
fn instances_with_equal_arguments_do_not_shift_into_each_other() {
    let trigger = "resource \"null_resource\" \"all\" { triggers = { n = var.items } }\n";
    let code = "resource \"null_resource\" \"host\" {\ncount = var.items\nlifecycle { replace_triggered_by = [null_resource.all] }\n}";
    assert_eq!(edited(&format!("{trigger}{code}"), "2", "1"), NOTHING);
}

#[test]
fn a_reassignment_is_explained_at_its_argument_with_its_cascade() {
    let code = "variable \"zones\" { default = [\"a\"] }\n".to_owned()
        + &host("count = 2", "element(var.zones, count.index)")
        + "resource \"null_resource\" \"link\" { triggers = { host = null_resource.host[1].id } }\n"
        + "resource \"terraform_data\" \"note\" { input = null_resource.host[1].id }";
    let found = findings(&code, r#"{ "steps": [{ "set": { "zones": ["a", "b"] } }] }"#, "latest");
    assert_eq!(found[0].cause.root, RootCause::Inputs(vec!["zones".into()]));
    insta::assert_snapshot!(found.iter().map(account).collect::<String>());
}
