//! The rewrites and `why`, checked on a real Terraform 1.15.5.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value as Json, json};

use crate::{code_of, finish, repository, tfchurn};

pub fn engine() -> PathBuf {
    Path::new(&std::env::var_os("TFCHURN_ENGINES").unwrap()).join("1.15.5")
}

pub fn terraform(folder: &Path, arguments: &[&str]) -> String {
    let mut command = Command::new(engine().join("bin/terraform"));
    command
        .current_dir(folder)
        .env_clear()
        .env("CHECKPOINT_DISABLE", "1")
        .env("HOME", folder)
        .env("PATH", "/usr/bin:/bin");
    let run = finish(command.args(arguments));
    assert_eq!(run.status, 0, "{}{}", run.out, run.err);
    run.out
}

/// A case's code, applied for real.
struct Deployed {
    folder: tempfile::TempDir,
    steps: Vec<Json>,
}

impl Deployed {
    fn new(case: &str) -> Deployed {
        let file: Json = serde_json::from_slice(
            &std::fs::read(repository().join("corpus/cases").join(case).join("case.json")).unwrap(),
        )
        .unwrap();
        let deployed =
            Deployed { folder: code_of(case), steps: file["steps"].as_array().unwrap().clone() };
        deployed.terraform(&[
            "init",
            &format!("-plugin-dir={}", engine().join("plugins/plugins").display()),
        ]);
        deployed.terraform(&["apply", "-auto-approve"]);
        deployed
    }

    fn terraform(&self, arguments: &[&str]) -> String {
        terraform(self.folder.path(), arguments)
    }

    /// Saves a plan as `plan.json`, applies it, and returns its actions except `no-op`.
    fn plan(&self, step: &Json, flags: &[&str]) -> Vec<Json> {
        if let Some(values) = step.get("set") {
            std::fs::write(self.folder.path().join("terraform.tfvars.json"), values.to_string())
                .unwrap();
        }
        self.terraform(&[&["plan", "-out=saved"], flags].concat());
        let shown = self.terraform(&["show", "-json", "saved"]);
        std::fs::write(self.folder.path().join("plan.json"), &shown).unwrap();
        self.terraform(&["apply", "saved"]);
        let changes = serde_json::from_str::<Json>(&shown).unwrap()["resource_changes"]
            .as_array()
            .unwrap()
            .clone();
        changes
            .into_iter()
            .map(|it| it["change"]["actions"].clone())
            .filter(|it| *it != json!(["no-op"]))
            .collect()
    }

    /// A line for each replacement in the last plan: its address, the verdict, and the line at fault.
    fn why(&self) -> Vec<String> {
        let account = tfchurn(&self.folder, "why plan.json --format json").json();
        assert_eq!(account["differences"], json!([]));
        let line = |it: &Json| {
            format!("{} {} {}", it["address"], it["verdict"], it["line"])
                .replace('"', "")
                .replace("null_resource.", "")
        };
        account["replacements"].as_array().unwrap().iter().map(line).collect()
    }
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn a_rewrite_changes_no_instance_and_ends_the_replacements() {
    for case in ["core/remove-from-middle", "core/for-each-by-position"] {
        let deployed = Deployed::new(case);
        let report =
            tfchurn(&deployed.folder, "check --state terraform.tfstate --format json").json();
        crate::fixes::apply(deployed.folder.path(), &report["findings"][0]["fix"]["diff"]);
        assert_eq!(deployed.plan(&json!({}), &[]), [] as [Json; 0], "{case}");
        for step in &deployed.steps {
            let actions = deployed.plan(step, &[]);
            assert!(
                !actions.is_empty()
                    && actions
                        .iter()
                        .all(|it| *it == json!(["create"]) || *it == json!(["delete"])),
                "{case}: {actions:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn a_rewrite_plans_nothing_and_a_repeated_name_then_destroys_nothing() {
    let deployed = Deployed::new("core/remove-from-middle");
    let report = tfchurn(&deployed.folder, "check --format json").json();
    crate::fixes::apply(deployed.folder.path(), &report["findings"][0]["fix"]["diff"]);
    let moves = report["findings"][0]["fix"]["moved"].as_array().unwrap().iter();
    let mut hosts: Vec<&str> =
        moves.map(|it| it["to"].as_str().unwrap().split('"').nth(1).unwrap()).collect();
    assert_eq!(deployed.plan(&json!({}), &[]), [] as [Json; 0]);
    hosts.extend([hosts[0], "x#1", "x_1"]);
    assert_eq!(
        deployed.plan(&json!({ "set": { "hosts": hosts } }), &[]),
        vec![json!(["create"]); 2]
    );
}

#[test]
#[ignore = "needs the binaries that .ci/install-terraform puts in TFCHURN_ENGINES"]
fn why_finds_the_cause_in_real_saved_plans() {
    let compact = Deployed::new("core/compact-of-splat");
    compact.plan(&compact.steps[0], &[]);
    assert_eq!(compact.why(), ["link[0] needless 11", "link[1] needless 11"]);
    compact.plan(&json!({}), &["-replace=null_resource.node[2]"]);
    assert_eq!(
        compact.why(),
        [
            "link[0] needless 11",
            "link[1] needless 11",
            "link[2] needed null",
            "node[2] needed null"
        ]
    );

    let templated = Deployed::new("core/templated-user-data");
    templated.plan(&templated.steps[0], &[]);
    assert_eq!(templated.why(), ["link[0] needless 14", "link[1] needless 14"]);

    let shifting = Deployed::new("core/remove-from-middle");
    shifting.plan(&shifting.steps[0], &[]);
    assert_eq!(shifting.why(), ["host[1] shifted 6", "host[2] shifted 6"]);
}
