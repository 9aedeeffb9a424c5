//! Tests the hunt for bugs in a real planner. A shell script around a real binary plays the buggy planner.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::{Run, command, finish, folder, repository, tfchurn};

const DISK: &str = r#"resource "testcloud_server" "host" {
  name  = "host"
  image = IMAGE
  tags  = { word = sensitive("test-secret-word") }
  lifecycle {
    create_before_destroy = true
  }
}

resource "testcloud_server" "disk" {
  count      = 6
  name       = "disk"
  image      = IMAGE
  depends_on = [testcloud_server.host]
}

resource "terraform_data" "note" {
  count            = NOTES
  triggers_replace = IMAGE
}
"#;

fn binary(release: &str) -> PathBuf {
    let program = if release.starts_with("tofu") { "tofu" } else { "terraform" };
    Path::new(&std::env::var_os("TFCHURN_ENGINES").unwrap()).join(release).join("bin").join(program)
}

/// A folder with a valid `case`, and a `planner` script that runs `bug` before the real binary.
fn planner(bug: &str, notes: u8, steps: Json) -> TempDir {
    let code = |image: &str| DISK.replace("IMAGE", image).replace("NOTES", &notes.to_string());
    let script = format!(
        "#!/bin/sh\nPATH=/usr/bin:/bin real='{}'\n{bug}\nexec \"$real\" \"$@\"\n",
        binary("1.15.5").display()
    );
    let top = folder(&[
        ("source", &script),
        ("case/main.tf", &code("1")),
        ("case/main.tf.1", &code("2")),
        ("case/case.json", &json!({ "sound": true, "steps": steps }).to_string()),
    ]);
    // Another process makes the copy, since a file that any fork of this one holds open cannot be run.
    finish(Command::new("install").args(["-m", "755", "source", "planner"]).current_dir(&top));
    top
}

fn script(case: &Path, release: &str) -> Run {
    let mut command = Command::new("sh");
    command.arg(case.join("reproduce.sh")).env_clear().env("PATH", "/usr/bin:/bin");
    finish(command.env("TF", binary(release)).env("TFCHURN", env!("CARGO_BIN_EXE_tfchurn")))
}

#[test]
#[ignore = "needs real binaries"]
fn each_promise_catches_a_planner_that_breaks_it() {
    let swap = json!([{ "swap": { "main.tf": "main.tf.1" } }, {}]);
    let without = |option: &str| {
        format!("for it; do shift; case $it in {option}) ;; *) set -- \"$@\" \"$it\" ;; esac; done")
    };
    let at_apply = |deed: &str| format!("case $* in apply*plan) {deed} ;; esac");
    let drops = |address: &str| {
        at_apply(&format!(
            "\"$real\" state rm {address} >/dev/null; exec \"$real\" apply -no-color -auto-approve"
        ))
    };
    let taints = "[ $1 != plan ] || \"$real\" taint 'testcloud_server.disk[0]' >/dev/null";
    let keeps =
        json!([{ "taint": ["terraform_data.note[0]"], "keeps": ["testcloud_server.disk"] }]);
    let cases = [
        (String::new(), 0, swap.clone(), Json::Null),
        (String::new(), 1, json!([{ "fail": { "create": ["testcloud_server.disk"] }, "swap": { "main.tf": "main.tf.1" } }, {}, {}]), Json::Null),
        (drops("testcloud_server.host"), 0, swap.clone(), json!(["object-lost", "testcloud_server.host"])),
        (drops("terraform_data.note"), 1, swap.clone(), json!(["object-lost", "terraform_data.note[0]"])),
        (at_apply("exit 0"), 0, swap.clone(), json!(["plan-not-applied", "testcloud_server.disk[0]"])),
        ("sed -i 's/destroy = true/destroy = false/' main.tf".into(), 0, swap.clone(), json!(["replacement-order", "testcloud_server.host"])),
        ("sed -i /depends_on/d main.tf".into(), 0, swap.clone(), json!(["create-order"])),
        (
            "[ $1 != plan ] || sed -i '/depends_on/d' main.tf; sed -i 's/\"testcloud_server.host\"//' terraform.tfstate".into(),
            0,
            json!([{ "destroy": true }]),
            json!(["destroy-order", "testcloud_server.host"]),
        ),
        ("sed -i 's/sensitive(/(/' main.tf".into(), 0, swap.clone(), json!(["leak"])),
        (without("-replace=*"), 0, json!([{ "replace": ["testcloud_server.host"] }]), json!(["not-replaced", "testcloud_server.host"])),
        ("[ $1 != plan ] || echo test-secret-word >&2".into(), 0, swap.clone(), json!(["leak"])),
        ("[ $1 != plan ] || set -- \"$@\" -destroy".into(), 0, swap.clone(), json!(["wrong-state", "testcloud_server.host"])),
        (at_apply("\"$real\" \"$@\"; echo '{' >terraform.tfstate; exit"), 0, swap.clone(), json!(["object-lost"])),
        (
            at_apply("\"$real\" \"$@\"; sed -i '/\"status\": \"tainted\"/d' terraform.tfstate; exit 1"),
            0,
            json!([{ "fail": { "after-create": ["testcloud_server.disk"] }, "swap": { "main.tf": "main.tf.1" } }]),
            json!(["wrong-state"]),
        ),
        (without("-destroy"), 0, json!([{ "destroy": true }]), json!(["destroy-incomplete"])),
        (taints.into(), 0, json!([{}]), json!(["second-plan", "testcloud_server.disk[0]"])),
        (taints.into(), 1, keeps, json!(["needless-change", "testcloud_server.disk[0]"])),
        ("[ $1 != plan ] || { echo 'panic: no' >&2; exit 2; }".into(), 0, swap.clone(), json!(["crash"])),
        ("[ $1 != plan ] || { printf '\\nError: No\\n' >&2; exit 1; }".into(), 0, swap, json!(["plan-refused"])),
    ];
    cases.into_par_iter().for_each(|(bug, notes, steps, wanted)| {
        let top = planner(&bug, notes, steps);
        let run = tfchurn(&top, "replay case --against ./planner --format json");
        let fault = &run.json()["results"][0]["real_fault"];
        let found = [&fault["fault"], &fault["instance"]];
        let is_right = wanted
            .as_array()
            .map_or(fault.is_null(), |all| all.iter().zip(found).all(|(a, b)| a == b));
        assert!(
            is_right && run.status == if wanted.is_null() { 0 } else { 2 },
            "{bug}: {}{}",
            run.out,
            run.err
        );
    });
}

#[test]
#[ignore = "needs real binaries"]
fn a_mistake_in_a_case_is_not_blamed_on_the_planner() {
    for (step, options, words) in [
        (json!({ "destroy": true, "replace": ["testcloud_server.host"] }), "", "no plan takes two"),
        (json!({ "taint": ["testcloud_server.hots"] }), "", "has no `testcloud_server.hots`"),
        (json!({ "fail": { "delete": ["terraform_data.note"] } }), "", "can be made to fail"),
        (json!({}), " --env TF_WORKSPACE=blue", "`TF_WORKSPACE` would hide"),
    ] {
        let run = tfchurn(
            planner("", 1, json!([step])),
            &format!("replay case --against ./planner{options}"),
        );
        assert!(run.status == 1 && run.err.contains(words), "{}{}", run.out, run.err);
    }
}

#[test]
#[ignore = "needs real binaries"]
fn a_saved_script_runs_the_binary_with_the_variables_of_the_hunt() {
    let top = planner(
        "[ \"$1 $TRIAL\" != 'plan on' ] || { echo 'panic: trial' >&2; exit 2; }",
        0,
        json!([]),
    );
    let run = tfchurn(
        &top,
        "fuzz --against ./planner --only planner --cases 1 --env TRIAL=on --format json",
    );
    let saved = top.path().join(run.json()["real_faults"][0]["saved"].as_str().unwrap());
    let status = |binary: &Path| {
        let mut command = Command::new("sh");
        command.arg(saved.join("reproduce.sh")).env("TF", binary);
        finish(command.env("TFCHURN", env!("CARGO_BIN_EXE_tfchurn"))).status
    };
    let binaries = [&top.path().join("planner"), &binary("1.15.5"), Path::new("true")];
    assert_eq!(binaries.map(status), [1, 0, 125]);
}

#[test]
#[ignore = "needs real binaries"]
fn a_fault_fails_a_replay_until_the_baseline_lists_it() {
    let (top, case) =
        (folder(&[]), repository().join("corpus/cases/field/cbd-reversed-dependency-cycle"));
    let replay = |more: &str| {
        tfchurn(
            &top,
            &format!("replay {} --against {} {more}", case.display(), binary("1.15.5").display()),
        )
    };
    let first = replay("");
    assert!(
        first.status == 2 && first.out.contains("which the code does not have"),
        "{}",
        first.out
    );
    assert_eq!(replay("--baseline known.json").status, 1);
    assert_eq!(replay("--baseline known.json --write-baseline").status, 0);
    let last = replay("--baseline known.json");
    assert!(last.status == 0 && last.out.contains("a known fault of 1.15.5"), "{}", last.out);
}

#[test]
#[ignore = "needs real binaries"]
fn a_hang_is_a_fault_with_a_saved_case_and_the_campaign_goes_on() {
    let top = planner("[ $1 != plan ] || exec sleep 60", 0, json!([]));
    let run =
        tfchurn(&top, "fuzz --against ./planner --cases 2 --timeout 3s --save found --format json");
    let report = run.json();
    assert_eq!(
        (run.status, &report["cases"], &report["real_faults"][0]["fault"]),
        (2, &json!(2), &json!("hang"))
    );
    assert!(
        top.path()
            .join(report["real_faults"][0]["saved"].as_str().unwrap())
            .join("reproduce.sh")
            .exists()
    );
}

#[test]
#[ignore = "needs real binaries"]
fn the_binary_has_threads_and_only_the_variables_that_it_is_given() {
    let top = planner("echo \"$GOMAXPROCS $ONE $TWO $OTHER\" > \"$SEEN\"", 0, json!([]));
    let line = format!(
        "replay case --against ./planner --env ONE=1 --env TWO --env SEEN={}/seen",
        top.path().display()
    );
    for (threads, wanted) in [(None, "2 1 2 \n"), (Some(("GOMAXPROCS", "4")), "4 1 2 \n")] {
        finish(command(top.path(), &line).envs([("TWO", "2"), ("OTHER", "3")]).envs(threads));
        assert_eq!(std::fs::read_to_string(top.path().join("seen")).unwrap(), wanted);
    }
}

#[test]
#[ignore = "needs real binaries"]
fn a_campaign_that_is_terminated_reports_and_saves_what_it_has() {
    // This planner drops every `sensitive`, and creates `$SIGN` once the hunt starts to shrink a case.
    let bug = "sed -i 's/sensitive(/(/' *.tf 2>/dev/null; ! grep -qs test-secret main.tf || { touch \"$SIGN\"; exec sleep 60; }";
    let top = planner(bug, 0, json!([]));
    let sign = top.path().join("sign");
    let line = format!(
        "fuzz --against ./planner --only planner --time 1h --jobs 1 --save found --format json --env SIGN={}",
        sign.display()
    );
    let mut child =
        command(top.path(), &line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while !sign.exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    finish(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
    let run = Run::from(child.wait_with_output().unwrap());
    let faults = run.json()["real_faults"].as_array().unwrap().clone();
    assert!(run.status == 2 && !faults.is_empty() && run.json()["cases"] != 0, "{}", run.out);
    assert!(
        faults.iter().all(|it| top
            .path()
            .join(it["saved"].as_str().unwrap())
            .join("case.json")
            .exists())
    );
}

#[test]
#[ignore = "needs real binaries"]
fn each_fault_that_a_hunt_saves_is_shown_by_its_script() {
    let top = folder(&[]);
    let run = tfchurn(
        &top,
        &format!(
            "fuzz --against {} --only planner --cases 20 --seed 1 --format json",
            binary("1.15.5").display()
        ),
    );
    let faults = run.json()["real_faults"].as_array().unwrap().clone();
    assert!(run.status == 2 && !faults.is_empty(), "{}", run.out);
    for fault in faults {
        let shown = script(&top.path().join(fault["saved"].as_str().unwrap()), "1.15.5");
        assert_eq!(shown.status, 1, "{fault}\n{}{}", shown.out, shown.err);
    }
}

/// Each folder's `releases.json` gives the status of its script on each release.
#[test]
#[ignore = "needs real binaries"]
fn the_scripts_of_the_reported_faults_tell_the_releases_apart() {
    let entries = std::fs::read_dir(repository().join("corpus/planner")).unwrap();
    let cases = Vec::from_iter(entries.map(|it| it.unwrap().path()).filter(|it| it.is_dir()));
    assert!(cases.len() >= 3);
    cases.par_iter().for_each(|case| {
        let statuses: Json =
            serde_json::from_slice(&std::fs::read(case.join("releases.json")).unwrap()).unwrap();
        for (release, wanted) in statuses.as_object().unwrap() {
            let run = script(case, release);
            assert_eq!(
                json!(run.status),
                *wanted,
                "{} on {release}: {}{}",
                case.display(),
                run.out,
                run.err
            );
        }
    });
}

#[test]
fn a_lifecycle_that_does_not_destroy_loses_no_data() {
    let volume = |zone: &str, lifecycle: &str| {
        format!(
            "resource \"aws_ebs_volume\" \"data\" {{\navailability_zone = \"{zone}\"\nsize = 10\n{lifecycle}\n}}\n"
        )
    };
    for (lifecycle, outcome) in
        [("lifecycle { destroy = false }", "safe"), ("lifecycle { destroy = true }", "destroys")]
    {
        let top = folder(&[
            ("before/main.tf", &volume("a", lifecycle)),
            ("after/main.tf", &volume("b", lifecycle)),
        ]);
        assert_eq!(
            tfchurn(&top, "diff --base before after --format json").json()["outcome"],
            outcome
        );
    }
}

#[test]
fn check_warns_of_a_chain_of_modules_only_where_it_is_exponential() {
    for (reach, release, is_slow) in
        [(3, "1.15.5", true), (1, "1.15.5", false), (3, "1.7.5", false), (3, "tofu", false)]
    {
        let call = |at: usize| {
            let waits =
                Vec::from_iter((at.saturating_sub(reach)..at).map(|it| format!("module.m{it}")));
            format!(
                "module \"m{at}\" {{\nsource = \"./m\"\ndepends_on = [{}]\n}}\n",
                waits.join(", ")
            )
        };
        let module = "data \"null_data_source\" \"a\" {}\nresource \"terraform_data\" \"a\" {}\n";
        let top =
            folder(&[("main.tf", &String::from_iter((0..22).map(call))), ("m/main.tf", module)]);
        let run = tfchurn(&top, &format!("check --semantics {release}"));
        assert_eq!(
            (run.out + &run.err).contains("chains that lead to data sources"),
            is_slow,
            "{reach} on {release}"
        );
    }
}
