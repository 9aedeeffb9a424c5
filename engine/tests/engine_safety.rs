//! Tests which cases are refused, what a binary is given, and that it leaves nothing behind. A
//! shell script stands in for the binary.

#![expect(clippy::expect_used, clippy::unwrap_used, reason = "helpers of tests")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tfchurn_engine::{Engine, EngineError, EngineSettings, RunComparison};
use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::scenario::Case;

const NODE: &str = r#"resource "terraform_data" "node" {}"#;
const HANG: &str = r#"sleep 600 & echo $! > "$log/child"; wait"#;

struct Fake {
    log: TempDir,
    settings: EngineSettings,
}

impl Fake {
    /// `arms` are more arms for a `case` on the command. What the first apply is given is logged.
    fn new(arms: &str) -> Fake {
        let log = tempfile::tempdir().unwrap();
        let script = format!(
            r#"#!/bin/sh
            log='{}'
            pwd > "$log/folder"
            case $1 in
            {arms}
            version) echo 'Terraform v1.15.5' ;;
            providers) echo 'provider[example.test/hashicorp/null]' ;;
            apply) [ -e "$log/files" ] || {{ env > "$log/env"; find . ../plugins ! -type d | LC_ALL=C sort > "$log/files"; }} ;;
            show) echo '{{"format_version": "1.2"}}' ;;
            esac"#,
            log.path().display()
        );
        // Another process copies it, since a file cannot be run while a fork of ours holds it open.
        let (source, binary) = (log.path().join("source"), log.path().join("terraform"));
        fs::write(&source, script).unwrap();
        let copy = Command::new("install").args(["-m", "755"]).args([&source, &binary]).status();
        assert!(copy.unwrap().success());
        let plugins = log.path().join("plugins");
        write(&plugins, "terraform-provider-template_v2.2.0_x4", "");
        write(&plugins, "terraform-provider-aws_v6.0.0_x5", "");
        let (plugin_dir, timeout) = (Some(plugins), Duration::from_secs(60));
        Fake {
            log,
            settings: EngineSettings { binary, plugin_dir, timeout, ..EngineSettings::default() },
        }
    }

    fn compare(&self, folder: Folder, case: &str) -> Result<RunComparison, EngineError> {
        let engine = Engine::new(self.settings.clone())?;
        // What the simulator would not load must be refused too.
        let mut config = Config::from_text(NODE).unwrap();
        config.folder = folder;
        let case: Case = serde_json::from_str(case).unwrap();
        engine.replay(&config, &case, engine.named().semantics).map(|it| it.comparison)
    }

    fn logged(&self, name: &str) -> String {
        fs::read_to_string(self.log.path().join(name)).unwrap_or_default().trim().into()
    }

    fn assert_refuses(&self, folder: Folder, case: &str, why: &str) {
        let error = self.compare(folder, case).expect_err(why);
        assert!(error.is_refusal() && error.to_string().contains(why), "{error}: not {why}");
        assert_eq!(self.logged("files"), "", "the binary saw {why}");
    }

    fn assert_left_nothing(&self) {
        assert!(!Path::new(&self.logged("folder")).parent().unwrap().exists());
        let (child, started) = (self.logged("child"), Instant::now());
        let is_running = || {
            let status = fs::read_to_string(format!("/proc/{child}/status")).unwrap_or_default();
            status.contains("sleeping") || status.contains("running")
        };
        while is_running() {
            assert!(started.elapsed() < Duration::from_secs(10), "process {child} lives on");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn write(folder: &Path, path: &str, text: &str) {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn code(text: &str) -> Folder {
    Folder::in_memory([("main.tf", text)])
}

#[rustfmt::skip]
const UNSAFE: &[(&str, &str)] = &[
    ("terraform {\n backend \"local\" {}\n}", "`backend`"),
    ("terraform {\n backend = { local = {} }\n}", "`backend`"),
    ("terraform {\n cloud {}\n}", "`cloud`"),
    ("terraform {\n encryption {}\n}", "`encryption`"),
    ("terraform {\n required_providers {\n null = { source = \"acme/null\" }\n}\n}", "acme/null"),
    ("terraform {\n required_providers {\n null = { source = \"hashicorp/aws\" }\n}\n}", "hashicorp/aws"),
    (r#"data "terraform_remote_state" "a" {}"#, "remote state"),
    (r#"data "tls_certificate" "a" {}"#, "connects"),
    (r#"resource "template_dir" "a" {}"#, "writes files"),
    (r#"resource "local_file" "a" {}"#, "`local`"),
    (r#"resource "random_id" "a" {}"#, "no plugin folder has"),
    (r#"resource "terraform_data" "a" { provider = aws.west }"#, "`aws`"),
    (r#"resource "terraform_data" "a" { provider = "aws.west" }"#, "`aws`"),
    ("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" {}\n}", "provisioner"),
    ("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" { command = \"exit 0; id\" }\n}", "provisioner"),
    ("resource \"terraform_data\" \"a\" {\n provisioner \"local-exec\" {\n command = \"exit 0\"\n interpreter = [\"rm\"]\n}\n}", "provisioner"),
    ("resource \"terraform_data\" \"a\" {\n provisioner \"remote-exec\" { command = \"exit 0\" }\n}", "provisioner"),
    (r#"resource "terraform_data" "a" { Provisioner = {} }"#, "provisioner"),
    ("removed {\n from = terraform_data.a\n provisioner \"local-exec\" {}\n}", "provisioner"),
    (r#"provider "aws" {}"#, "`aws`"),
    (r#"ephemeral "aws_secret" "a" {}"#, "`aws`"),
    (r#"action "aws_invoke" "a" {}"#, "`aws`"),
    ("import {\n to = module.m.aws_instance.a[0]\n id = \"i\"\n}", "`aws`"),
    ("check \"a\" {\n data \"http\" \"a\" {}\n}", "`http`"),
    (r#"atlas {}"#, "`atlas`"),
    (r#"module "m" { source = "acme/network/aws" }"#, "not a local folder"),
    (r#"module "m" { source = "./${var.where}" }"#, "plain string"),
    (r#"module "m" { source = "../../m" }"#, "outside"),
    (r#"locals { a = provider::aws::arn_parse("x") }"#, "`aws`"),
    (r#"locals { a = file("/secret") }"#, "outside"),
    (r#"locals { a = file("~/secret") }"#, "hidden"),
    (r#"locals { a = core::filebase64("${path.module}/../../secret") }"#, "outside"),
    (r#"locals { a = "%{ if true }${file(var.name)}%{ endif }" }"#, "could read outside"),
    (r#"locals { a = [for path in var.a : file("${path.module}/a")] }"#, "could read outside"),
    (r#"locals { a = fileset(".", "../*") }"#, "could read outside"),
    (r#"locals { a = file("terraform.tfstate") }"#, "holds state"),
    (r#"data "template_file" "a" { template = "$${file(name)}" }"#, "could read outside"),
];

#[test]
fn what_could_touch_anything_real_is_refused_wherever_it_is() {
    let fake = Fake::new("");
    for (text, why) in UNSAFE {
        for path in ["main.tf", "override.tf", "extra.tofu"] {
            fake.assert_refuses(code(NODE).with(path, text), "{}", why);
        }
        let nested = code(r#"module "m" { source = "./m" }"#).with("m/main.tf", text);
        fake.assert_refuses(nested, "{}", why);
        let swap = r#"{"steps": [{"swap": {"main.tf": "main.after"}}]}"#;
        fake.assert_refuses(code(NODE).with("main.after", text), swap, why);
    }
}

#[test]
fn json_templates_links_and_swaps_are_checked_too() {
    let fake = Fake::new("");
    let json = r#"{"resource": {"terraform_data": {"a": {"provisioner": [{"local-exec": {}}]}}}}"#;
    fake.assert_refuses(code(NODE).with("a.tf.json", json), "{}", "provisioner");
    let rendering = code(r#"locals { a = templatefile("a.tpl", {}) }"#);
    fake.assert_refuses(rendering.with("a.tpl", "${file(\"/secret\")}"), "{}", "could read");
    let swap = r#"{"steps": [{"swap": {"../main.tf": "main.tf"}}]}"#;
    fake.assert_refuses(code(NODE), swap, "outside");

    let top = tempfile::tempdir().unwrap();
    write(top.path(), "secret", "");
    write(top.path(), "case/main.tf", r#"locals { a = file("link") }"#);
    std::os::unix::fs::symlink("../secret", top.path().join("case/link")).unwrap();
    fake.assert_refuses(Folder::on_disk(top.path().join("case")), "{}", "outside");
}

#[test]
fn a_template_that_is_assembled_to_read_a_file_is_refused() {
    let state = r#"{"resources": [{"type": "template_file",
        "instances": [{"attributes": {"template": "${file(name)}"}}]}]}"#;
    let fake = Fake::new(&format!("apply) echo '{state}' > terraform.tfstate ;;"));
    assert!(fake.compare(code(NODE), "{}").unwrap_err().is_refusal());
}

#[test]
fn the_binary_gets_a_bare_copy_and_a_bare_environment() {
    let (fake, case) = (Fake::new(""), tempfile::tempdir().unwrap());
    write(case.path(), "main.tf", r#"module "m" { source = "./m" }"#);
    write(case.path(), "m/main.tf", r#"locals { a = file("${path.module}/read.txt") }"#);
    let strays = ["terraform.tfstate", ".terraform/a", ".terraform.lock.hcl", ".terraformrc"];
    for path in strays.into_iter().chain(["m/read.txt", "m/unread.txt", "uncalled/main.tf"]) {
        write(case.path(), path, "");
    }
    let comparison = fake.compare(Folder::on_disk(case.path()), r#"{"steps": [{}]}"#).unwrap();
    assert_eq!((comparison.recorded.len(), comparison.disagreement), (1, None));

    let files = fake.logged("files");
    let (plugins, copied): (Vec<_>, Vec<_>) = files.lines().partition(|it| it.starts_with(".."));
    assert_eq!(
        copied,
        [
            "./.terraform/modules/modules.json",
            "./m/main.tf",
            "./m/read.txt",
            "./main.tf",
            "./terraform.tfvars.json"
        ]
    );
    assert_eq!(plugins.len(), 1);
    assert!(plugins[0].starts_with("../plugins/example.test/hashicorp/template/2.2.0/"));

    let (environment, folder) = (fake.logged("env"), PathBuf::from(fake.logged("folder")));
    let value =
        |name: &str| environment.lines().find_map(|it| it.strip_prefix(&format!("{name}=")));
    assert_eq!(value("CHECKPOINT_DISABLE"), Some("1"));
    let copy = folder.parent().unwrap().file_name().unwrap().to_str().unwrap();
    assert!(["HOME", "TF_CLI_CONFIG_FILE"].iter().all(|it| value(it).unwrap().contains(copy)));
    assert!(std::env::var("CARGO_MANIFEST_DIR").is_err() || value("CARGO_MANIFEST_DIR").is_none());
    fake.assert_left_nothing();
}

#[test]
fn a_binary_that_plans_something_else_disagrees() {
    let plan = r#"{"format_version": "1.2", "resource_changes": [{"address": "terraform_data.node",
        "change": {"actions": ["delete", "create"]}}]}"#;
    let fake = Fake::new(&format!("plan) exit 2 ;; show) echo '{plan}' ;;"));
    let found = fake.compare(code(NODE), r#"{"steps": [{}]}"#).unwrap().disagreement.unwrap();
    assert_eq!(found.step, Some(0));
    assert_eq!(found.differences, ["terraform_data.node: real replace, simulated nothing"]);
}

#[test]
fn an_unknown_argument_that_is_not_simulated_disagrees() {
    let plan = r#"{"format_version": "1.2", "resource_changes": [{"address": "terraform_data.a",
        "change": {"actions": ["create"], "after_unknown": {"id": true, "input": {"k": true}}}}]}"#;
    let fake = Fake::new(&format!("plan) exit 2 ;; show) echo '{plan}' ;;"));
    let folder = code(NODE).with("next", r#"resource "terraform_data" "a" { input = { k = 1 } }"#);
    let compared = fake.compare(folder, r#"{"steps": [{"swap": {"a.tf": "next"}}]}"#);
    let differences = compared.unwrap().disagreement.unwrap().differences;
    assert_eq!(
        differences,
        ["terraform_data.a: unknown arguments: real `input.k`, simulated none"]
    );
}

#[test]
fn an_unusable_binary_is_a_one_line_error() {
    let error = |settings| Engine::new(settings).unwrap_err().to_string();
    for (arms, why) in [
        ("version) echo 'Error: broken' >&2; echo more >&2; exit 1 ;;", "its version: broken"),
        ("version) echo 'git version 2' ;;", "Terraform or OpenTofu"),
        ("version) echo 'Terraform v0.9.4' ;;", "is 0.10.3"),
    ] {
        let fake = Fake::new(arms);
        assert!(error(fake.settings.clone()).ends_with(why), "{why}");
    }
    let fake = Fake::new("version) echo 'OpenTofu v1.11.5'; echo 'on linux_amd64' ;;");
    assert_eq!(Engine::new(fake.settings.clone()).unwrap().named().name, "tofu-1.11.5");
    let missing = EngineSettings { binary: "no-such-terraform".into(), ..fake.settings };
    assert_eq!(error(missing), "cannot use `no-such-terraform`: it is not on PATH");
}

#[test]
fn a_hanging_binary_is_killed_with_its_children() {
    let mut fake = Fake::new(&format!("version) {HANG} ;;"));
    fake.settings.timeout = Duration::from_secs(2);
    let error = Engine::new(fake.settings.clone()).unwrap_err();
    assert!(matches!(error, EngineError::TimedOut { .. }), "{error}");
    fake.assert_left_nothing();
}

#[test]
fn a_failing_binary_leaves_no_child() {
    let fake = Fake::new(r#"apply) sleep 600 & echo $! > "$log/child"; exit 1 ;;"#);
    assert_eq!(fake.compare(code(NODE), "{}").unwrap().disagreement.unwrap().step, None);
    fake.assert_left_nothing();
}

#[test]
fn stopping_kills_the_running_command() {
    let fake = Fake::new(&format!("apply) {HANG} ;;"));
    let error = std::thread::scope(|scope| {
        let run = scope.spawn(|| fake.compare(code(NODE), "{}"));
        while fake.logged("child").is_empty() && !run.is_finished() {
            std::thread::sleep(Duration::from_millis(10));
        }
        fake.settings.stop.store(true, Ordering::Relaxed);
        run.join().unwrap().unwrap_err()
    });
    assert!(matches!(error, EngineError::Stopped), "{error}");
    fake.assert_left_nothing();
}
