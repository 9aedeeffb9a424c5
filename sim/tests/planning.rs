//! Tests of planning. Each gives some code, and expects the plan's actions, an output or an error.

#![cfg(test)]

mod common;

use std::sync::Arc;

use common::{actions, after_swap, check, first_plan, folder, latest, output};
use tfchurn_sim::config::{Config, LoadOptions};
use tfchurn_sim::provider::Knowledge;
use tfchurn_sim::scenario::{Step, World};

/// Expands `NAME SETTINGS` into a resource block for `terraform_data.NAME`.
fn data(short: &str) -> String {
    let (name, settings) = short.split_once(' ').unwrap_or((short, ""));
    format!("resource \"terraform_data\" \"{name}\" {{\n{settings}\n}}\n")
}

/// One block for each part of `short`: `FROM -> TO`, `module NAME SETTINGS`, or a resource.
fn code(short: &str) -> String {
    let block = |part: &str| match (part.split_once(" -> "), part.strip_prefix("module ")) {
        (Some((from, to)), _) => {
            format!("moved {{\nfrom = {from}\nto = {to}\n}}\n").replace("r.", "terraform_data.")
        }
        (_, Some(call)) => {
            let (name, settings) = call.split_once(' ').unwrap_or((call, ""));
            format!("module \"{name}\" {{\nsource = \"./m\"\n{settings}\n}}\n")
        }
        _ => data(part),
    };
    short.split("; ").map(block).collect()
}

#[test]
fn moves_keep_instances() {
    let plan = |(before, after): (&str, &str)| {
        after_swap(&[("main.tf", &code(before)), ("m/main.tf", &data("a"))], &code(after))
            .replace("terraform_data.", "r.")
    };
    let rows = [
        (("a", "b"), "delete r.a, create r.b"),
        (("a", "b; r.a -> r.b"), ""),
        (("a", "d; r.c -> r.d; r.a -> r.b; r.b -> r.c"), ""),
        (("b", "c; r.a -> r.b; r.b -> r.c"), ""),
        (("a; b", "b; r.a -> r.b"), "delete r.a"),
        (("a", "a count = 2"), "create r.a[1]"),
        (("a count = 2", "b count = 2; r.a -> r.b"), ""),
        (("a count = 2", r#"a for_each = { x = 1 }; r.a[1] -> r.a["x"]"#), "delete r.a[0]"),
        (("a", "a; b; r.a -> r.b"), "error: `r.a` is moved, but is still declared"),
        (("a", "a count = 1; b; r.a -> r.b"), "error: `r.a` is moved, but is still declared"),
        (("a", "a count = 2; b; r.a[1] -> r.b"), "error: `r.a[1]` is moved, but is still declared"),
        (("a count = 2", "a count = 1; b; r.a[1] -> r.b"), ""),
        (("a", "a count = 2; r.a -> r.a[1]"), "create r.a[0]"),
        (("a", "module m; r.a -> module.m.r.a"), ""),
        (("module m", "a; module.m.r.a -> r.a"), ""),
        (("module m", "module n"), "delete module.m.r.a, create module.n.r.a"),
        (("module m count = 2", "module n count = 2; module.m -> module.n"), ""),
        (("module m", "module m count = 2; module.m -> module.m[1]"), "create module.m[0].r.a"),
        (("a", "module n; module.m -> module.n; r.a -> module.m.r.a"), ""),
        (
            ("module m", "module m count = 0; module n; module.m -> module.n"),
            "error: `module.m` is moved, but is still declared",
        ),
        (
            ("module m count = 2", "module m count = 2; module n; module.m[1] -> module.n"),
            "error: `module.m[1]` is moved, but is still declared",
        ),
        (("module m count = 2", "module m count = 1; module n; module.m[1] -> module.n"), ""),
    ];
    check(&rows, plan);
}

#[test]
fn conditions_fail_only_when_known_to() {
    let with = |(kind, condition): (&str, &str)| {
        output(&format!(
            r#"resource "terraform_data" "a" {{
              count = 2
              input = count.index
              lifecycle {{
                {kind} {{
                  condition     = {condition}
                  error_message = "No."
                }}
              }}
            }}
            output "o" {{ value = "planned" }}"#
        ))
    };
    let rows = [
        (("precondition", "count.index < 2"), r#""planned""#),
        (
            ("precondition", "count.index < 1"),
            "main.tf:6: a precondition fails: No. «count.index < 1»",
        ),
        (
            ("precondition", "self.input < 2"),
            "main.tf:6: `self.input` is not defined here «self.input»",
        ),
        (
            ("postcondition", "self.input < 1"),
            "main.tf:6: a postcondition fails: No. «self.input < 1»",
        ),
        (("postcondition", r#"self.id == """#), r#""planned""#),
    ];
    check(&rows, with);
}

#[test]
fn conditions_on_placeholders_pass() {
    let with = |(before, after): (&str, &str)| {
        output(&format!(
            r#"data "aws_region" "here" {{
              lifecycle {{
                postcondition {{ condition = {before} }}
              }}
            }}
            locals {{ region = data.aws_region.here.name }}
            output "o" {{
              value = "planned"
              precondition {{ condition = {after} }}
            }}"#
        ))
    };
    let rows = [
        ((r#"self.name == "mars""#, "true"), r#""planned""#),
        (("true", r#"data.aws_region.here.name == "mars""#), r#""planned""#),
        (("true", r#"local.region == "mars""#), r#""planned""#),
        (("true", "1 > 2"), "main.tf:9: a precondition fails «1 > 2»"),
    ];
    check(&rows, with);
}

#[test]
fn a_table_by_region_has_the_real_one() {
    let with = |value: &str| {
        output(&format!(
            "data \"aws_region\" \"here\" {{}}\nlocals {{ amis = {{ eu-west-1 = \"a\", sa-east-1 = \"b\" }} }}\n\
             output \"o\" {{ value = {value} }}"
        ))
    };
    let rows = [
        ("local.amis[data.aws_region.here.name]", r#""a""#),
        ("lookup(local.amis, data.aws_region.here.name)", r#""a""#),
        (r#"lookup(local.amis, data.aws_region.here.name, "c")"#, r#""c""#),
        (r#"can(local.amis["us-east-1"])"#, "false"),
    ];
    check(&rows, with);
}

#[test]
fn the_content_of_an_empty_dynamic_block_is_not_read() {
    let with = |elements: &str| {
        let code = format!(
            "resource \"x_y\" \"a\" {{\ndynamic \"rule\" {{\nfor_each = {elements}\ncontent {{ port = local.gone }}\n}}\n}}"
        );
        let config = Config::from_text(&code).unwrap();
        let (plan, _) = first_plan(&World::new(&config), latest()).unwrap();
        plan.unchecked.iter().map(|it| it.gap.reason.to_string()).collect()
    };
    check(&[("[]", ""), ("[1]", "local value `gone` is not declared")], with);
}

#[test]
fn an_attribute_written_as_blocks_has_computed_members() {
    let with = |member: &str| {
        output(&format!(
            "resource \"azurerm_virtual_network\" \"a\" {{\nsubnet {{ name = \"web\" }}\n}}\n\
             output \"o\" {{ value = tolist(azurerm_virtual_network.a.subnet)[0].{member} }}"
        ))
    };
    check(&[("name", r#""web""#), ("id", "(known after apply)")], with);
}

#[test]
fn instances_must_be_known_and_well_formed() {
    let with = |setting: &str| {
        let shown = output(&(data("new") + &data(&format!("a {setting}"))));
        shown.split([':', '«']).nth(2).unwrap_or_default().trim().to_owned()
    };
    let rows = [
        ("count = -1", "`count` must be a whole number, and not negative"),
        (
            "count = length(terraform_data.new.id)",
            "`count` depends on a value that is not known until apply",
        ),
        (
            "for_each = toset([terraform_data.new.id])",
            "`for_each` depends on a value that is not known until apply",
        ),
        (r#"for_each = ["a"]"#, "`for_each` must be a map or a set of strings, not a tuple"),
        ("for_each = toset([1])", "`for_each` takes a set only of strings, none of them null"),
        (
            "for_each = sensitive({ a = 1 })",
            "`for_each` cannot be sensitive, as its keys are shown",
        ),
    ];
    check(&rows, with);
}

#[test]
fn a_resource_may_wait_for_itself() {
    let code = data("a depends_on = [terraform_data.a]") + r#"output "o" { value = "planned" }"#;
    assert_eq!(output(&code), r#""planned""#);
}

#[test]
fn dynamic_blocks_expand_in_place() {
    let rules = |blocks: &str| {
        let resource = format!("resource \"a_b\" \"c\" {{\n{blocks}\n}}\n");
        output(&(data("new") + &resource + r#"output "o" { value = a_b.c.rule }"#))
    };
    let each = |collection: &str, content: &str| {
        format!("dynamic \"rule\" {{\nfor_each = {collection}\ncontent {{\n{content}\n}}\n}}\n")
    };
    let inner = each("rule.value", "n = rule.value");
    let rows = [
        (each("[]", "n = 1"), "[]"),
        (each("{ a = 1 }", "n = [rule.key, rule.value]"), r#"[{ n = ["a", 1] }]"#),
        (each(r#"toset(["a"])"#, "n = rule"), r#"[{ n = { key = "a", value = "a" } }]"#),
        (each("[5]\niterator = it", "n = it.key"), "[{ n = 0 }]"),
        (
            format!("rule {{ n = 1 }}\n{}rule {{ n = 3 }}", each("[2]", "n = rule.value")),
            "[{ n = 1 }, { n = 2 }, { n = 3 }]",
        ),
        (each("[[1, 2]]", &inner), "[{ rule = [{ n = 1 }, { n = 2 }] }]"),
        (each("[terraform_data.new.id]", "n = rule.value"), "[{ n = (known after apply) }]"),
        (each(r#"split(",", terraform_data.new.id)"#, "n = 1"), "(known after apply)"),
    ];
    check(&rows.each_ref().map(|(blocks, wanted)| (blocks.as_str(), *wanted)), rules);
}

#[test]
fn a_gap_leaves_its_dependants_unchecked_and_the_rest_planned() {
    let config = Config::from_text(&code("a input = try(nope(), 1); b count = nope(); c")).unwrap();
    let (plan, _) = first_plan(&World::new(&config), latest()).unwrap();
    let unchecked = plan.unchecked.iter().map(|it| (config.describe(it.node), it.argument.clone()));
    assert_eq!(
        unchecked.collect::<Vec<_>>(),
        [("terraform_data.a".into(), Some("input".into())), ("terraform_data.b".into(), None)]
    );
    let planned: Vec<_> = plan.changes.iter().map(|it| it.address.to_string()).collect();
    assert_eq!(planned, ["terraform_data.a", "terraform_data.c"]);
}

#[test]
fn an_imported_schema_gives_types_and_says_what_is_computed() {
    let schemas = r#"{"provider_schemas": {"example/a": {"resource_schemas": {"a_b": {"block": {
        "attributes": {
          "size": {"type": "number"},
          "note": {"type": "string"},
          "zones": {"type": ["set", "string"]},
          "token": {"type": "string", "computed": true, "sensitive": true},
          "arn": {"type": "string", "computed": true}
        },
        "block_types": {"disk": {"nesting_mode": "list", "block": {"attributes": {"gb": {"type": "number"}}}}}
    }}}}}}"#;
    let code = r#"
        variable "zones" { default = ["b", "a"] }
        resource "a_b" "c" {
          size  = "1"
          zones = var.zones
          disk { gb = "2" }
        }
        output "o" { value = [a_b.c.size, a_b.c.note, a_b.c.disk, a_b.c.token, a_b.c.arn] }"#;
    let run = |is_imported: bool| {
        let mut knowledge = Knowledge::default();
        if is_imported {
            knowledge.add_schemas(schemas).unwrap();
        }
        let options = LoadOptions { knowledge: Arc::new(knowledge), ..LoadOptions::default() };
        let config = Config::load(folder(&[("main.tf", code)]), options).unwrap();
        let reorder: Step = serde_json::from_str(r#"{"set": {"zones": ["a", "b"]}}"#).unwrap();
        let value = &first_plan(&World::new(&config), latest()).unwrap().1["output.o"];
        let records = World::new(&config).run(latest(), &[reorder]).unwrap();
        format!("{value}; {}", actions(&records[0])).replace("(known after apply)", "?")
    };
    let rows = [
        (true, "[1, null, [{ gb = 2 }], (sensitive value), ?]; "),
        (false, r#"["1", ?, [{ gb = "2" }], ?, ?]; replace a_b.c"#),
    ];
    check(&rows, run);
}
