//! Tests of loading. Each gives some files, and expects a load error or the value of the output `o`.

mod common;

use common::{Files, check, folder, output, output_of, output_with, shown};
use tfchurn_sim::config::{Config, Folder, LoadOptions};
use tfchurn_sim::scenario::{VariableSource, gather_variables};
use tfchurn_sim::value::Privacy;
use tfchurn_sim::value::Value;

fn of_files(files: Files) -> String {
    output_of(folder(files))
}

#[test]
fn errors_name_the_line_and_underline_the_text() {
    let rows = [
        ("locals {\n  a = 1 + * 2\n}", "main.tf:2: expected an expression, found `*` «*»"),
        ("locals {\n  a = [1\n", "main.tf:2: unclosed `[` «[»"),
        (
            "locals {\n  a = local.b\n  b = local.a\n}",
            "main.tf:2: a cycle of references: `local.a`, `local.b` «local.b»",
        ),
        (
            r#"resource "a_b" "c" { x = a_b.c.id }"#,
            "main.tf:1: a cycle of references: `a_b.c` «a_b.c»",
        ),
        ("locals { a = var.b }", "main.tf:1: variable `b` is not declared «var.b»"),
        ("locals { a = local.b[0] }", "main.tf:1: local value `b` is not declared «local.b»"),
        ("locals { a = a_b.c.id }", "main.tf:1: `a_b.c` is not declared «a_b.c»"),
        ("locals { a = data.a_b.c }", "main.tf:1: `data.a_b.c` is not declared «data.a_b.c»"),
        ("locals { a = module.m.o }", "main.tf:1: module `m` is not declared «module.m»"),
        ("locals { a = each.key }", "main.tf:1: `each.key` is not defined here «each.key»"),
        ("locals { a = b }", "main.tf:1: `b` is not defined here «b»"),
        ("locals { a = 1 }\nlocals { a = 2 }", "main.tf:2: `a` is declared twice «a»"),
        ("a = 1", "main.tf:1: `a` is set outside any block «a»"),
        (
            r#"resourse "a" "b" {}"#,
            r#"main.tf:1: `resourse` is not a kind of block «resourse "a" "b"»"#,
        ),
        (r#"resource "a" {}"#, r#"main.tf:1: `resource` takes a type and a name «resource "a"»"#),
        (
            "resource \"a\" \"b\" {\n  count = 1\n  for_each = {}\n}",
            "main.tf:3: `count` and `for_each` cannot both be set «for_each»",
        ),
        (r#"variable "a" { type = strng }"#, "main.tf:1: `strng` is not a type «strng»"),
    ];
    check(&rows, output);
}

#[test]
fn a_folder_without_code_is_named() {
    let empty = tempfile::tempdir().unwrap();
    std::fs::write(empty.path().join("notes.txt"), "").unwrap();
    for (path, why) in
        [(empty.path().into(), "has no .tf file"), (empty.path().join("none"), "is not a folder")]
    {
        assert_eq!(output_of(Folder::on_disk(&path)), format!("`{}` {why}", path.display()));
    }
}

#[test]
fn a_call_must_suit_its_module() {
    let module = "variable \"a\" { type = number }\noutput \"b\" { value = var.a }";
    let call = |argument: &str| {
        let root = format!(
            "module \"m\" {{\nsource = \"./m\"\n{argument}\n}}\noutput \"o\" {{ value = module.m }}"
        );
        of_files(&[("main.tf", &root), ("m/main.tf", module)])
    };
    let rows = [
        (r#"a = "1""#, "{ b = 1 }"),
        ("count = 2\na = count.index", "[{ b = 0 }, { b = 1 }]"),
        ("for_each = { x = 3 }\na = each.value", "{ x = { b = 3 } }"),
        ("", r#"main.tf:1: the variable `a` is required «module "m"»"#),
        ("z = 1", "main.tf:3: the module has no variable `z` «z»"),
        (
            "a = []",
            "main.tf:3: the value of `a` does not fit its type: a number is required, not a tuple «[]»",
        ),
    ];
    check(&rows, call);
}

#[test]
fn variables_are_completed_and_validated() {
    let given = |(settings, value): (&str, &str)| {
        let code = format!("variable \"a\" {{\n{settings}\n}}\noutput \"o\" {{ value = var.a }}");
        of_files(&[("main.tf", &code), ("terraform.tfvars", &format!("a = {value}"))])
    };
    let optional = "type = list(object({ a = optional(string), b = optional(number, 1) }))";
    let nested = "type = object({ a = optional(object({ b = optional(bool, true) }), {}) })";
    let positive = "validation {\ncondition = var.a > 0\nerror_message = \"Too low.\"\n}";
    let rows = [
        (
            (optional, "[{}, { a = 1, b = null, c = 2 }]"),
            r#"[{ a = null, b = 1 }, { a = "1", b = 1 }]"#,
        ),
        ((optional, "[null]"), "[null]"),
        ((nested, "{}"), "{ a = { b = true } }"),
        (("type = set(string)", r#"["b", 1, "b"]"#), r#"["1", "b"]"#),
        (("default = 1", "null"), "null"),
        (("default = 1\nnullable = false", "null"), "1"),
        (
            ("nullable = false", "null"),
            r#"main.tf:1: the variable `a` has no value «variable "a"»"#,
        ),
        (("sensitive = true", "1"), "(sensitive value)"),
        ((positive, "1"), "1"),
        ((positive, "0"), "main.tf:3: the value of `a` is not valid: Too low. «var.a > 0»"),
    ];
    check(&rows, given);
}

#[test]
fn a_fault_in_a_variables_file_does_not_quote_a_secret() {
    for (name, text) in [
        ("terraform.tfvars", "a = hunter2"),
        ("terraform.tfvars", r#"a = "x" hunter2"#),
        ("terraform.tfvars", r#"a = {}["hunter2"]"#),
        ("terraform.tfvars.json", r#"{"a": hunter2}"#),
    ] {
        let shown = of_files(&[("main.tf", r#"variable "a" { sensitive = true }"#), (name, text)]);
        assert!(shown.starts_with(&format!("{name}:1: ")) && !shown.contains("hunter2"), "{shown}");
    }
}

#[test]
fn a_stronger_source_of_a_variable_wins() {
    let files = [
        ("main.tf", r#"variable "a" {}"#),
        ("other.tfvars", r#"a = "file""#),
        ("terraform.tfvars", r#"a = "usual""#),
        ("terraform.tfvars.json", r#"{"a": "usual JSON"}"#),
        ("a.auto.tfvars.json", r#"{"a": "first by name"}"#),
        ("b.auto.tfvars", "a = \"last by name\"\nundeclared = 1"),
    ];
    let environment = VariableSource::Environment {
        name: "a".into(),
        text: "environment".into(),
        privacy: Privacy::Secret,
    };
    let flag =
        VariableSource::Flag { name: "a".into(), text: "flag".into(), privacy: Privacy::Public };
    let file = VariableSource::File("other.tfvars".into());
    for (count, sources, wanted) in [
        (2, vec![environment.clone()], "environment"),
        (3, vec![environment], "usual"),
        (4, vec![], "usual JSON"),
        (5, vec![], "first by name"),
        (6, vec![], "last by name"),
        (6, vec![flag.clone(), file.clone()], "file"),
        (6, vec![file, flag], "flag"),
    ] {
        let config = Config::load(folder(&files[..count]), LoadOptions::default()).unwrap();
        assert_eq!(
            gather_variables(&config, &sources).unwrap().variables["a"],
            Value::string(wanted)
        );
    }
}

#[test]
fn override_files_are_merged_last_and_by_name() {
    let code = r#"
        variable "v" { default = 1 }
        locals {
          a = 1
          b = 2
        }
        resource "a_b" "c" {
          kept = 1
          set  = 1
          rule { n = 1 }
          rule { n = 2 }
        }
        output "o" { value = [var.v, local.a, local.b, a_b.c.kept, a_b.c.set, a_b.c.rule[*].n] }"#;
    let with = |overrides: Files| of_files(&[&[("main.tf", code)], overrides].concat());
    let rows: [(Files, _); 6] = [
        (&[("a_override.tf", r#"variable "v" { default = 9 }"#)], "[9, 1, 2, 1, 1, [1, 2]]"),
        (&[("override.tf.json", r#"{"locals": {"b": 9}}"#)], "[1, 1, 9, 1, 1, [1, 2]]"),
        (
            &[("override.tf", "resource \"a_b\" \"c\" {\nset = 9\nrule { n = 9 }\n}")],
            "[1, 1, 2, 1, 9, [9]]",
        ),
        (
            &[("override.tf", "locals { a = 8 }"), ("z_override.tf", "locals { a = 9 }")],
            "[1, 9, 2, 1, 1, [1, 2]]",
        ),
        (&[("notoverride.tf", "locals { a = 9 }")], "notoverride.tf:1: `a` is declared twice «a»"),
        (
            &[("override.tf", r#"resource "a_b" "d" {}"#)],
            r#"override.tf:1: there is no such block to override «resource "a_b" "d"»"#,
        ),
    ];
    check(&rows, with);
}

/// Terraform 1.15.5 gives these values too.
#[test]
fn json_is_the_same_language() {
    let value = |json: &str| {
        let code = r#"{
          "//": "a comment",
          "variable": {
            "v": {"type": "list(string)", "default": [1]},
            "raw": {"default": "${not a template}"}
          },
          "locals": [{"a": 1}, {"b": "${local.a + 1}"}],
          "resource": {"terraform_data": {"r": {"count": "${local.b}", "input": "n${count.index}"}}},
          "output": {"o": {"value": VALUE}}
        }"#;
        of_files(&[("main.tf.json", &code.replace("VALUE", json))])
    };
    let rows = [
        (r#""${var.v}""#, r#"["1"]"#),
        (r#""${var.raw}""#, r#""$${not a template}""#),
        (r#"["${local.b}", " ${local.b}", "local.b", 1.50]"#, r#"[2, " 2", "local.b", 1.5]"#),
        (r#"{"k${local.a}": null, "//": true}"#, r#"{ "//" = true, k1 = null }"#),
        (r#""${terraform_data.r[*].input}""#, r#"["n0", "n1"]"#),
        (r#""${var.none}""#, "main.tf.json:9: variable `none` is not declared «var.none»"),
    ];
    check(&rows, value);
}

#[test]
fn tofu_files_are_read_only_for_tofu_and_hide_their_twins() {
    let files = folder(&[
        ("main.tf", r#"output "o" { value = [local.a, local.b] }"#),
        ("a.tf", r#"locals { a = "tf" }"#),
        ("a.tofu", r#"locals { a = "tofu" }"#),
        ("b.tf.json", r#"{"locals": {"b": "tf"}}"#),
        ("b.tofu.json", r#"{"locals": {"b": "tofu"}}"#),
    ]);
    check(&[(false, r#"["tf", "tf"]"#), (true, r#"["tofu", "tofu"]"#)], |reads_tofu| {
        let options = LoadOptions { reads_tofu, ..LoadOptions::default() };
        output_with(files.clone(), options).map_or_else(shown, |value| value.to_string())
    });
}

#[test]
fn installed_modules_are_found_through_the_manifest() {
    let with = |manifest: &str| {
        of_files(&[
            ("main.tf", "module \"m\" { source = \"a/b/c\" }\noutput \"o\" { value = module.m.o }"),
            (
                ".terraform/modules/m/main.tf",
                "module \"n\" { source = \"./n\" }\noutput \"o\" { value = module.n.o }",
            ),
            (".terraform/modules/m/n/main.tf", r#"output "o" { value = path.module }"#),
            (".terraform/modules/modules.json", manifest),
        ])
    };
    let entry = r#"{"Modules": [{"Key": "m", "Source": "a/b/c", "Dir": ".terraform/modules/m"}]}"#;
    assert_eq!(with(entry), r#"".terraform/modules/m/n""#);
    assert!(with(r#"{"Modules": []}"#).starts_with("\"sim-"), "a missing module is opaque");
    assert!(with("{").starts_with("cannot read `.terraform/modules/modules.json`: "));
}

#[test]
fn blocks_that_change_no_plan_load() {
    let code = r#"
        terraform {
          required_version = ">= 1.5"
          required_providers {
            aws = { source = "hashicorp/aws", configuration_aliases = [aws.west] }
          }
          backend "s3" { bucket = "state" }
        }
        provider "aws" {
          alias = "west"
          assume_role { role_arn = ephemeral.vault_token.t.role }
        }
        import {
          to = a_b.c
          id = "c-1"
        }
        check "health" {
          data "http" "site" { url = a_b.c.url }
          assert {
            condition     = data.http.site.status_code == 200
            error_message = "Down."
          }
        }
        ephemeral "vault_token" "t" {}
        resource "a_b" "c" {
          provider = aws.west
          name     = "c"
          provisioner "local-exec" { command = self.id }
        }
        output "o" { value = [a_b.c.name, ephemeral.vault_token.t.role] }"#;
    assert_eq!(output(code), r#"["c", (sensitive value)]"#);
}
