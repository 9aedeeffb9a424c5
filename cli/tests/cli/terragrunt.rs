//! Terragrunt's units, and outputs that flow from one root to another.

use std::path::Path;
use std::process::Command;

use serde_json::{Value as Json, json};
use tfchurn_project::{Project, RootModule, RootOptions};

use crate::real::engine;
use crate::{CHECK_FORMATS, changed, command, contents, destroyed, finish, folder, tfchurn, write};

const HOSTS: &str = r#"variable "hosts" { type = list(string) }
resource "terraform_data" "host" {
  count            = length(var.hosts)
  triggers_replace = var.hosts[count.index]
}
"#;
const NETWORK: &str = r#"variable "zones" { type = set(string) }
resource "terraform_data" "subnet" { for_each = var.zones }
output "subnets" { value = values(terraform_data.subnet)[*].id }
"#;
const APPLICATION: &str = r#"terraform { source = "../../modules//hosts" }
dependency "net" { config_path = "../net" }
inputs = {
  hosts = dependency.net.outputs.subnets
}
"#;

fn unit(module: &str, inputs: &str) -> String {
    format!("terraform {{ source = \"../../modules//{module}\" }}\ninputs = {{\n  {inputs}\n}}\n")
}

fn network(zones: &str) -> String {
    unit("network", &format!("zones = {zones}"))
}

fn two_units() -> tempfile::TempDir {
    changed(
        &[
            ("modules/hosts/main.tf", HOSTS),
            ("modules/network/main.tf", NETWORK),
            ("live/app/terragrunt.hcl", APPLICATION),
            ("live/net/terragrunt.hcl", &network(r#"["a", "b", "c"]"#)),
            (".gitignore", ".terragrunt-cache"),
        ],
        &[],
    )
}

pub fn real_terragrunt(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(engine().with_file_name("terragrunt").join("bin/terragrunt"));
    command
        .current_dir(folder)
        .env_clear()
        .env("CHECKPOINT_DISABLE", "1")
        .env("PATH", "/usr/bin:/bin");
    command
        .env("HOME", std::env::temp_dir())
        .env("TG_TF_PATH", engine().join("bin/terraform"))
        .env("TG_NON_INTERACTIVE", "true");
    command.args(line.split(' '));
    command
}

fn terragrunt(folder: &Path, line: &str) -> String {
    let run = finish(&mut real_terragrunt(folder, line));
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
    run.out
}

fn inputs_of(unit: &Path) -> Json {
    let module =
        RootModule::load(&Project::open(unit), Path::new(""), &RootOptions::default()).unwrap();
    module
        .unit
        .unwrap()
        .inputs
        .into_iter()
        .map(|(name, it)| (name.to_string(), it.value.to_json()))
        .collect()
}

#[test]
fn a_finding_points_at_the_input_and_at_the_unit_that_it_comes_from() {
    let run = tfchurn(two_units(), "check -r");
    assert_eq!(run.status, 2);
    insta::assert_snapshot!(run.out);
}

#[test]
fn an_edit_of_one_unit_shows_what_it_replaces_in_another() {
    let top = two_units();
    write(&top, &[("live/net/terragrunt.hcl", &network(r#"["b", "c"]"#))]);
    insta::assert_snapshot!(
        destroyed(&tfchurn(&top, "diff -r --base main --format json")).join("\n")
    );
    write(&top, &[("live/net/terragrunt.hcl", &network(r#"["a", "b", "c", "d"]"#))]);
    assert_eq!(destroyed(&tfchurn(&top, "diff -r --base main --format json")), [""; 0]);
}

#[test]
#[ignore = "needs real binaries"]
fn real_terragrunt_confirms_a_shift_across_two_units() {
    let top = two_units();
    let [net, app] = ["live/net", "live/app"].map(|it| top.path().join(it));
    [&net, &app].iter().for_each(|it| drop(terragrunt(it, "apply -auto-approve")));
    write(&top, &[("live/net/terragrunt.hcl", &network(r#"["b", "c"]"#))]);
    let report = tfchurn(&top, "diff -r --base main --format json").json();
    terragrunt(&net, "apply -auto-approve");
    terragrunt(&app, "plan -out=saved");
    let plan: Json = serde_json::from_str(&terragrunt(&app, "show -json saved")).unwrap();
    let action = |it: &Json| {
        if it["change"]["actions"].as_array().unwrap().len() == 2 {
            json!("replace")
        } else {
            it["change"]["actions"][0].clone()
        }
    };
    let real: Vec<_> = plan["resource_changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| (it["address"].clone(), action(it)))
        .collect();
    let ours =
        report["destroyed"].as_array().unwrap().iter().filter(|it| it["folder"] == "live/app");
    assert_eq!(
        ours.map(|it| (it["address"].clone(), it["action"].clone())).collect::<Vec<_>>(),
        real
    );
    assert_eq!(real.len(), 3);
}

const LAYERED: [(&str, &str); 8] = [
    ("modules/hosts/main.tf", HOSTS),
    ("live/names.yaml", "extra: [oak]"),
    ("live/sizes.tfvars", "size = 3"),
    (
        "live/prod/env.hcl",
        "locals {\n  name = basename(get_terragrunt_dir())\n}\ninputs = { level = 2 }",
    ),
    (
        "live/root.hcl",
        r#"locals {
  label = "${local.env.locals.name}-${local.env.inputs.level}"
  env   = read_terragrunt_config(find_in_parent_folders("env.hcl"))
}
inputs = merge(jsondecode(read_tfvars_file(find_in_parent_folders("sizes.tfvars"))), {
  hosts = yamldecode(file("names.yaml")).extra
  tags  = { label = local.label, kept = [1] }
  paths = [path_relative_to_include(), path_relative_from_include(), get_path_from_repo_root(), get_path_to_repo_root()]
})"#,
    ),
    (
        "live/prod/app/terragrunt.hcl",
        r#"include "root" {
  path           = find_in_parent_folders("root.hcl")
  merge_strategy = "deep"
  expose         = true
}
feature "large" { default = false }
terraform { source = "${get_repo_root()}/modules//hosts" }
inputs = {
  hosts  = ["elm"]
  tags   = { kept = [2], own = upper(include.root.locals.label) }
  large  = feature.large.value
  region = get_env("TFCHURN_TEST_REGION", "north")
  other  = try(find_in_parent_folders("missing.hcl"), "none")
}"#,
    ),
    (
        "stacks/terragrunt.stack.hcl",
        "locals { hosts = [\"ash\", \"yew\"] }\nunit \"app\" {\n  source = \"../catalog/app\"\n  path = \"app\"\n  values = { hosts = local.hosts }\n}",
    ),
    (
        "catalog/app/terragrunt.hcl",
        "terraform { source = \"${get_repo_root()}/modules//hosts\" }\ninputs = { hosts = values.hosts }",
    ),
];
const LAYERED_UNITS: [&str; 2] = ["live/prod/app", "stacks/.terragrunt-stack/app"];

#[test]
fn includes_functions_and_stacks_give_the_inputs() {
    let top = changed(&LAYERED, &[]);
    insta::assert_snapshot!(
        LAYERED_UNITS.map(|it| inputs_of(&top.path().join(it)).to_string()).join("\n")
    );
    let report = tfchurn(&top, "check -r --format json").json();
    let finding = &report["findings"][0];
    assert_eq!([&finding["folder"], &finding["other_folders"][0]], LAYERED_UNITS);
    assert_eq!((&report["folders"], &report["complete"]), (&json!(2), &json!(true)));
}

#[test]
#[ignore = "needs real binaries"]
fn real_terragrunt_renders_the_same_inputs() {
    let top = changed(&LAYERED, &[]);
    let ours = LAYERED_UNITS.map(|it| inputs_of(&top.path().join(it)));
    terragrunt(&top.path().join("stacks"), "stack generate");
    let rendered = |it| {
        serde_json::from_str::<Json>(&terragrunt(&top.path().join(it), "render --json")).unwrap()["inputs"].take()
    };
    assert_eq!(ours, LAYERED_UNITS.map(rendered));
}

/// Terragrunt runs what the units name, so this is for checkouts that you trust.
#[test]
#[ignore = "needs real binaries, and checkouts in TFCHURN_CHECKOUTS"]
fn real_terragrunt_renders_the_same_inputs_in_checkouts() {
    let (top, mut compared) =
        (std::path::PathBuf::from(std::env::var_os("TFCHURN_CHECKOUTS").unwrap()), (0, 0));
    for folder in Project::open(&top)
        .layout_below()
        .to_check()
        .iter()
        .map(|it| top.join(&it.name))
        .filter(|it| it.join("terragrunt.hcl").exists())
    {
        let run = finish(real_terragrunt(&folder, "render --json").envs(std::env::vars()));
        let Ok(real) = serde_json::from_str::<Json>(&run.out) else { continue };
        let ours =
            RootModule::load(&Project::open(&folder), Path::new(""), &RootOptions::default())
                .unwrap()
                .unit
                .unwrap()
                .inputs;
        assert_eq!(ours.len(), real["inputs"].as_object().map_or(0, |it| it.len()), "{folder:?}");
        for (name, input) in
            ours.iter().filter(|it| it.1.dependency.is_none() && it.1.assumption.is_none())
        {
            assert_eq!(
                input.value.to_json(),
                real["inputs"][name.as_str()],
                "{name} in {folder:?}"
            );
            compared.1 += 1;
        }
        compared.0 += 1;
    }
    println!("{} units and {} inputs agree", compared.0, compared.1);
    assert!(compared.1 > 0);
}

#[test]
fn nothing_is_run_and_no_secret_is_shown() {
    let file = r#"terraform { source = "../../modules//hosts" }
generate "provider" {
  path     = "provider.tf"
  contents = "provider \"x\" { id = ${run_cmd("touch", "ran")} }\nvariable \"token\" {}\nvariable \"pin\" {}"
}
inputs = { hosts = ["a", "b", get_env("API_TOKEN")], token = run_cmd("touch", "ran"), pin = "marker-one" }
"#;
    let top = folder(&[("modules/hosts/main.tf", HOSTS), ("live/app/terragrunt.hcl", file)]);
    let before = contents(top.path());
    for format in CHECK_FORMATS {
        let run = finish(
            command(top.path(), &format!("check -r -v --format {format}"))
                .env("API_TOKEN", "marker-two"),
        );
        assert!(run.status == 2 && !(run.out + &run.err).contains("marker"), "{format}");
    }
    assert_eq!(contents(top.path()), before);
    let unchecked = tfchurn(&top, "check -r --format json").json()["unchecked"].to_string();
    for wanted in [
        "the generated file provider.tf",
        "the input token",
        "`run_cmd` is not run",
        "API_TOKEN is not set",
    ] {
        assert!(unchecked.contains(wanted), "{wanted}: {unchecked}");
    }
}

#[test]
fn a_unit_that_cannot_be_read_is_named_with_the_cause() {
    let messages = [
        "terraform { source = \"git::https://example.com/m.git//a?ref=v1\" }",
        "terraform { source = \"../gone\" }",
        "terraform { source = run_cmd(\"where\") }",
        "include { path = find_in_parent_folders(\"root.hcl\") }",
        "inputs = {",
    ];
    let message = |file| {
        let run = tfchurn(changed(&[("app/terragrunt.hcl", file)], &[]), "check app");
        assert_eq!(run.status, 1);
        run.err
    };
    insta::assert_snapshot!(messages.map(message).concat());
}

#[test]
fn units_that_read_each_other_are_still_checked() {
    let circular =
        format!("{}dependency \"app\" {{ config_path = \"../app\" }}", network(r#"["a"]"#));
    let top = two_units();
    write(&top, &[("live/net/terragrunt.hcl", &circular)]);
    let run = tfchurn(&top, "check -r");
    assert!(run.status == 2 && run.out.contains("outputs cannot be worked out"), "{}", run.out);
}

#[test]
fn each_unit_gets_its_own_moves_unless_its_keys_are_uncertain() {
    let [dev, prod] = [r#"hosts = ["x", "y"]"#, r#"hosts = ["y"]"#].map(|it| unit("hosts", it));
    let files = [
        ("modules/hosts/main.tf", HOSTS),
        ("live/dev/terragrunt.hcl", &dev),
        ("live/prod/terragrunt.hcl", &prod),
    ];
    let top = changed(&files, &[]);
    assert_eq!(tfchurn(&top, "check -r --fix").status, 0);
    let moves = std::fs::read_to_string(top.path().join("live/prod/unit_moved.tf")).unwrap();
    assert_eq!(
        moves,
        "moved {\n  from = terraform_data.host[0]\n  to   = terraform_data.host[\"y\"]\n}\n"
    );
    assert_eq!(destroyed(&tfchurn(&top, "diff -r --base main --format json")), [""; 0]);

    let unsure = changed(
        &files,
        &[("live/prod/terragrunt.hcl", &unit("hosts", r#"hosts = [get_env("HOST", "y")]"#))],
    );
    let (before, run) = (contents(unsure.path()), tfchurn(&unsure, "check -r --fix"));
    assert!(run.out.contains("unit `live/prod` takes its code or its keys"), "{}", run.out);
    assert_eq!(contents(unsure.path()), before);
}

#[test]
fn outputs_flow_through_remote_state() {
    let net = |zones: &str| {
        let backend =
            "terraform {\n  backend \"s3\" {\n    bucket = \"states\"\n    key = \"net\"\n  }\n}\n";
        NETWORK
            .replace("type = set(string)", &format!("default = {zones}"))
            .replace("= var.zones", "= toset(var.zones)")
            + backend
    };
    let app = r#"locals { key = "net" }
data "terraform_remote_state" "net" {
  backend = "s3"
  config  = { bucket = "states", key = local.key }
}
resource "terraform_data" "host" {
  count            = length(data.terraform_remote_state.net.outputs.subnets)
  triggers_replace = data.terraform_remote_state.net.outputs.subnets[count.index]
}"#;
    let top = changed(
        &[("net/main.tf", &net(r#"["a", "b"]"#)), ("app/main.tf", app)],
        &[("net/main.tf", &net(r#"["b"]"#))],
    );
    insta::assert_snapshot!(
        destroyed(&tfchurn(&top, "diff -r --base main --format json")).join("\n")
    );
    write(&top, &[("net/main.tf", &net(r#"["a", "b"]"#))]);
    assert_eq!(tfchurn(&top, "check app").status, 2);
}
