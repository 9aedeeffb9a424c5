//! The starting values and edits that `check` finds by itself, and how it reports them.

use std::fmt::Write;

use crate::{SHIFTING, folder, repository, tfchurn};

/// The findings and the coverage of each folder in `tests/folders/KIND`.
fn outcomes(kind: &str) -> String {
    let entries = std::fs::read_dir(repository().join("cli/tests/folders").join(kind)).unwrap();
    let mut folders: Vec<_> = entries.map(|it| it.unwrap().path()).collect();
    folders.sort();
    let mut all = String::new();
    for path in folders {
        let run = tfchurn(&path, "check --recursive --format json");
        let (report, name) = (run.json(), path.file_name().unwrap().display());
        let repeated = &report["coverage"]["repeated"];
        _ = writeln!(
            all,
            "{name}: status {}, edited {} of {}",
            run.status, repeated["edited"], repeated["declared"]
        );
        for finding in report["findings"].as_array().unwrap() {
            let [severity, oracle, resource, message] =
                ["severity", "oracle", "resource", "message"]
                    .map(|key| finding[key].as_str().unwrap());
            _ = writeln!(all, "  {severity} {oracle} {resource}: {message}");
        }
    }
    all
}

#[test]
fn every_kind_of_source_is_edited_and_the_safe_twins_are_quiet() {
    insta::assert_snapshot!(outcomes("edits"));
}

#[test]
fn a_refused_guess_or_a_missing_part_does_not_stop_the_search() {
    insta::assert_snapshot!(outcomes("starts"));
}

#[test]
fn an_error_is_what_an_everyday_edit_destroys() {
    insta::assert_snapshot!(outcomes("severity"));
}

#[test]
fn what_is_known_of_a_cloud_holds_for_a_whole_family_of_types() {
    insta::assert_snapshot!(outcomes("providers"));
}

#[test]
fn a_plan_follows_the_rules_of_the_providers_version() {
    let scenarios = [
        (
            "cluster-holds-group",
            "--taint aws_security_group.db --taint aws_rds_cluster_parameter_group.db",
        ),
        ("iam-policy-path", "--set path=/b/"),
        ("lambda-version", "--set hash=b"),
        ("user-data-replace", r#"--set 'roles=["db","cache"]'"#),
        ("version-aws5-state", "--state state.json"),
    ];
    let plans = scenarios.map(|(name, options)| {
        let path = repository().join("cli/tests/folders/provider-plans");
        let command = format!("plan --semantics latest {options}");
        format!("{name}:\n{}", tfchurn(path.join(name), &command).out)
    });
    insta::assert_snapshot!(plans.join("\n"));
}

#[test]
fn an_example_at_the_top_of_the_repository_gives_a_folder_its_values() {
    let module = "cli/tests/folders/edits/own-published-source/main.tf";
    let module = std::fs::read_to_string(repository().join(module)).unwrap();
    let teams_in = |source: &str| {
        let teams = "{ red = { queues = [\"in\", \"out\"] } }";
        let call = format!("module \"a\" {{\n  source = \"{source}\"\n  teams = {teams}\n}}");
        let top = folder(&[("clouds/aws/main.tf", &module), ("examples/a/main.tf", &call)]);
        let report = tfchurn(&top, "check clouds/aws --format json").json();
        report["findings"][0]["vars"]["teams"]["red"].is_object()
    };
    assert!(teams_in("git::https://example.com/queues.git//clouds/aws?ref=v1"));
    assert!(teams_in("../../clouds/aws"));
    assert!(!teams_in("git::https://example.com/other/aws"));
}

#[test]
fn a_missing_build_artifact_affects_only_its_argument() {
    let function =
        "resource \"null_resource\" \"f\" { triggers = { a = filemd5(\"build/f.zip\") } }";
    let top = folder(&[
        ("main.tf", &format!("{SHIFTING}{function}")),
        ("terraform.tfvars", "hosts = [\"a\", \"b\"]"),
    ]);
    let report = tfchurn(&top, "check --format json").json();
    assert_eq!(report["findings"][0]["resource"], "null_resource.host");
    assert_eq!(report["unchecked"][0]["subject"], "null_resource.f.triggers");
    assert_eq!(report["complete"], false);
}

#[test]
fn invented_members_pass_the_filters_of_the_code() {
    let code = r#"
        variable "machines" { type = map(object({ role = string, tags = list(string) })) }
        resource "null_resource" "master" { for_each = { for k, v in var.machines : k => v if v.role == "master" } }
        resource "null_resource" "worker" { for_each = { for k, v in var.machines : k => v if v.role == "worker" } }
        resource "null_resource" "open" { for_each = { for k, v in var.machines : k => v if contains(v.tags, "public") } }"#;
    let report = tfchurn(folder(&[("main.tf", code)]), "check --format json").json();
    assert_eq!(report["coverage"]["repeated"]["edited"], 3);
}

#[test]
fn a_resource_is_not_edited_while_one_of_its_sources_is_not() {
    let code = r#"
        variable "names" {
          default = ["a"]
          validation {
            condition     = jsonencode(var.names) == "[\"a\"]"
            error_message = "There is one name."
          }
        }
        variable "zones" { default = ["x", "y"] }
        resource "null_resource" "both" { for_each = toset(concat(var.names, var.zones)) }
        resource "null_resource" "zone" { for_each = toset(var.zones) }"#;
    let report = tfchurn(folder(&[("main.tf", code)]), "check").out;
    assert!(report.starts_with("Tried edits on 1 of 2 resources"), "{report}");
    assert!(report.contains("null_resource.both by `names`"), "{report}");
}

#[test]
fn a_trigger_that_holds_a_whole_list_is_meant_to_follow_it() {
    let code = r#"
        variable "ranges" { default = ["a", "b"] }
        resource "terraform_data" "sync" {
          for_each         = { peer = var.ranges }
          triggers_replace = each.value
        }"#;
    assert!(tfchurn(folder(&[("main.tf", code)]), "check").out.ends_with("No findings.\n"));
}

#[test]
fn a_hazard_is_found_among_any_number_of_lists() {
    let safe = |at| {
        format!(
            "variable \"a{at}\" {{ default = [\"a\", \"b\"] }}\nresource \"null_resource\" \"a{at}\" {{ for_each = toset(var.a{at}) }}\n"
        )
    };
    let top = folder(&[("main.tf", &((0..200).map(safe).collect::<String>() + SHIFTING))]);
    let [one, two] =
        [1, 2].map(|jobs| tfchurn(&top, &format!("check --format json --jobs {jobs}")));
    assert_eq!((one.status, &one.json()["complete"]), (2, &true.into()));
    assert_eq!(one.out, two.out);
}

#[test]
fn the_details_are_behind_verbose() {
    let top = folder(&[("main.tf", SHIFTING)]);
    let has_details =
        |line| tfchurn(&top, line).out.contains("the arguments of null_resource.host[1] move");
    assert_eq!((has_details("check"), has_details("check --verbose")), (false, true));
}

#[cfg(unix)]
#[test]
fn a_folder_that_only_holds_symlink_targets_is_not_a_root() {
    let output = "output \"id\" { value = null_resource.only.id }";
    let top = folder(&[
        ("shared/outputs.tf", output),
        ("site/main.tf", "resource \"null_resource\" \"only\" {}"),
    ]);
    std::os::unix::fs::symlink("../shared/outputs.tf", top.path().join("site/outputs.tf")).unwrap();
    assert_eq!(tfchurn(&top, "check --recursive").status, 0);
}

#[test]
fn what_a_provider_without_facts_computes_in_a_block_does_not_stop_the_check() {
    let code = r#"variable "name" {}
resource "acme_service" "a" {
  dictionary { name = var.name }
}
resource "acme_items" "a" {
  for_each = { for it in acme_service.a.dictionary : it.name => it }
  id       = each.value.computed_id
}"#;
    let run = tfchurn(crate::folder(&[("main.tf", code)]), "check --var name=a");
    assert!(run.status == 0 && run.out.contains("acme_items.a.id"), "{}{}", run.err, run.out);
}

#[test]
fn failures_that_differ_only_in_a_hidden_value_are_listed_once() {
    let code = r#"
        variable "names" { type = set(string) }
        resource "terraform_data" "a" {
          for_each = var.names
          input    = file("${each.key}.txt")
        }"#;
    let work = folder(&[("main.tf", code), ("terraform.tfvars", r#"names = ["one", "two"]"#)]);
    let report = tfchurn(&work, "check").out;
    assert_eq!(report.matches("terraform_data.a.input").count(), 1, "{report}");
}
