//! `--fix` writes a fix only if it is safe for every root that it affects.

use std::os::unix::fs::PermissionsExt;

use crate::{SHIFTING, changed, contents, destroyed, folder, tfchurn};

const GIT: (&str, &str) = (".git/HEAD", "");

fn caller(hosts: &str) -> String {
    format!("module \"m\" {{\n  source = \"../m\"\n  hosts  = {hosts}\n}}\n")
}

#[test]
fn a_shared_module_is_keyed_once_and_each_root_gets_its_own_moves() {
    let top = folder(&[
        ("m/main.tf", SHIFTING),
        ("dev/main.tf", &caller("[\"x\", \"y\"]")),
        ("prod/main.tf", &caller("[\"y\"]")),
        GIT,
    ]);
    let before = contents(top.path());
    let preview = tfchurn(&top, "check dev --fix --dry-run");
    assert_eq!((preview.status, contents(top.path())), (2, before));
    insta::assert_snapshot!(preview.err + &preview.out);
    assert_eq!(tfchurn(&top, "check dev --fix").status, 0);
    let fixed = contents(top.path());
    assert_eq!((tfchurn(&top, "check -r --fix").status, contents(top.path())), (0, fixed));
}

#[test]
fn a_call_that_waits_for_a_resource_still_has_known_keys() {
    let call = caller("[\"x\", \"y\"]\n  depends_on = [null_resource.first]");
    let code = format!("resource \"null_resource\" \"first\" {{}}\n{call}");
    let top = folder(&[("m/main.tf", SHIFTING), ("live/main.tf", &code), GIT]);
    let run = tfchurn(&top, "check live --fix --dry-run");
    assert!(run.out.contains("+  from = module.m.null_resource."), "{}", run.err);
}

#[test]
fn dependants_follow_and_a_number_stays_with_its_name() {
    let code = r#"locals {
  ranges = ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"]
}

resource "aws_subnet" "app" {
  count             = length(local.ranges) # one each
  vpc_id            = "vpc-1"
  cidr_block        = local.ranges[count.index]
  availability_zone = "us-east-1${substr("ab", count.index % 2, 1)}"
}

resource "aws_route_table_association" "app" {
  count          = length(aws_subnet.app)
  subnet_id      = element(aws_subnet.app[*].id, count.index)
  route_table_id = "rtb-1"
}

output "ids" {
  value = aws_subnet.app[*].id
}
"#;
    let run = tfchurn(folder(&[("main.tf", code)]), "check --fix --dry-run");
    insta::assert_snapshot!(run.err + &run.out);
}

#[test]
fn a_zone_is_taken_from_the_subnet_and_not_from_the_instance() {
    let code = r#"
resource "aws_subnet" "app" {
  availability_zone = "us-east-1a"
}

resource "aws_instance" "node" {
  subnet_id = aws_subnet.app.id
}

resource "aws_ebs_volume" "data" {
  availability_zone = aws_instance.node.availability_zone
}
"#;
    let top = folder(&[("main.tf", code)]);
    assert_eq!(tfchurn(&top, "check --fix").status, 0);
    assert_eq!(
        contents(top.path())[0].1,
        code.replace("aws_instance.node.avail", "aws_subnet.app.avail")
    );
}

#[test]
fn an_unsafe_fix_is_skipped_with_the_reason() {
    let required = SHIFTING.replace("default = [\"alder\", \"birch\"]", "type = list(string)");
    let old = format!("{SHIFTING}terraform {{ required_version = \"~> 1.0.0\" }}");
    let secret = SHIFTING
        .replace("length(var.hosts)", "length(local.hosts)")
        .replace("var.hosts[", "local.hosts[")
        + "locals { hosts = sensitive(var.hosts) }";
    for (files, wanted) in [
        (
            &[
                ("main.tf", &*required),
                ("envs/a.tfvars", "hosts = [\"x\", \"y\"]"),
                ("envs/b.tfvars", "hosts = [\"y\", \"x\"]"),
            ][..],
            "`envs/b.tfvars` gives other values",
        ),
        (&[("main.tf", &required)], "need your real values"),
        (&[("main.tf", &SHIFTING.replace("\"alder\", \"birch\"", ""))], "need your real values"),
        (
            &[("main.tf", SHIFTING), ("examples/a/main.tf", "module \"m\" { source = \"../..\" }")],
            "may call this module",
        ),
        (&[("main.tf", &old)], "terraform state mv"),
        (&[("main.tf", &secret)], "would be secrets"),
    ] {
        let top = folder(files);
        let (before, run) = (contents(top.path()), tfchurn(&top, "check --fix"));
        assert!(
            run.status == 2 && run.out.contains("not fixed") && run.out.contains(wanted),
            "{wanted}: {}",
            run.out
        );
        assert_eq!(contents(top.path()), before);
    }
    let alike = folder(&[
        ("main.tf", &required),
        ("envs/a.tfvars", "hosts = [\"x\", \"y\"]"),
        ("envs/b.tfvars", "hosts = [\"x\", \"y\", \"z\"]"),
    ]);
    assert_eq!(tfchurn(&alike, "check --fix").status, 0);
}

#[test]
fn one_file_that_cannot_be_written_stops_them_all() {
    let top = folder(&[("m/main.tf", SHIFTING), ("dev/main.tf", &caller("[\"x\", \"y\"]")), GIT]);
    let before = contents(top.path());
    std::fs::set_permissions(top.path().join("m/main.tf"), PermissionsExt::from_mode(0o444))
        .unwrap();
    let run = tfchurn(&top, "check dev --fix");
    assert!(run.status == 1 && run.err.contains("it is read-only"), "{}", run.err);
    assert_eq!(contents(top.path()), before);
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_changes_no_file() {
    let many: String = (0..60).map(|at| SHIFTING.replace("host", &format!("host{at}"))).collect();
    let top = folder(&[("main.tf", &many)]);
    let run = crate::interrupted(&mut crate::command(top.path(), "check --fix"));
    assert!(run.status == 1 && run.err.contains("no file was changed"), "{}", run.err);
    assert_eq!(contents(top.path()), [("main.tf".into(), many)]);
}

#[test]
fn diff_writes_the_moves_that_a_refactoring_forgot() {
    let user = "resource \"null_resource\" \"user\" {\n  triggers = { of = null_resource.host[0].id }\n}\n";
    let keyed = SHIFTING
        .replace("count    = length(var.hosts)", "for_each = toset(var.hosts)")
        .replace("var.hosts[count.index]", "each.key");
    let after = keyed + &user.replace("[0]", "[\"alder\"]").replace("\"user\"", "\"reader\"");
    let top = changed(
        &[("main.tf", &format!("{SHIFTING}{user}")), crate::DEPLOYED],
        &[("main.tf", &after)],
    );
    let run = tfchurn(&top, "diff --base main --fix --format json");
    assert_eq!((run.status, destroyed(&run)), (0, vec![]), "{}", run.err);
    insta::assert_snapshot!(std::fs::read_to_string(top.path().join("moved.tf")).unwrap());
    let fixed = contents(top.path());
    assert_eq!((tfchurn(&top, "diff --base main --fix").status, contents(top.path())), (0, fixed));
}

#[test]
fn diff_writes_no_move_that_one_environment_needs_and_another_must_not_have() {
    let keyed = SHIFTING
        .replace("count    = length(var.hosts)", "for_each = toset(var.hosts)")
        .replace("var.hosts[count.index]", "each.key");
    let top = changed(
        &[
            ("main.tf", SHIFTING),
            ("envs/a.tfvars", "hosts = [\"x\"]"),
            ("envs/b.tfvars", "hosts = [\"y\"]"),
        ],
        &[("main.tf", &keyed)],
    );
    let run = tfchurn(&top, "diff --base main --fix");
    assert!(
        run.out.contains("need different `moved` blocks") && !top.path().join("moved.tf").exists(),
        "{}",
        run.out
    );
}

#[test]
fn sarif_carries_a_fix_that_ends_the_finding() {
    let top = folder(&[("main.tf", SHIFTING), crate::DEPLOYED]);
    let sarif = tfchurn(&top, "check --format sarif").json();
    let mut lines: Vec<&str> = SHIFTING.split_inclusive('\n').collect();
    for it in sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"]
        .as_array()
        .unwrap()
        .iter()
        .rev()
    {
        let [start, end] = ["startLine", "endLine"]
            .map(|key| it["deletedRegion"][key].as_u64().unwrap() as usize - 1);
        lines.splice(start..end, it["insertedContent"]["text"].as_str());
    }
    assert_eq!(tfchurn(folder(&[("main.tf", &lines.concat())]), "check").status, 0);
}
