//! How `diff` and `check --base` read two versions, and which folders they compare.

use crate::{SHIFTING, changed, contents, destroyed, folder, git, tfchurn, write};

const DIFF: &str = "diff --base main --format json";

fn volume(zone: &str) -> String {
    format!("resource \"aws_ebs_volume\" \"a\" {{ availability_zone = \"{zone}\" }}\n")
}

#[test]
fn a_branch_means_where_the_head_left_it() {
    let top = changed(&[("main.tf", &volume("a"))], &[("main.tf", &volume("b"))]);
    ["branch topic", "commit -qam later", "checkout -q topic"]
        .iter()
        .for_each(|it| drop(git(&top, it)));
    assert_eq!(tfchurn(&top, DIFF).status, 0);
    assert_eq!(tfchurn(&top, "diff --base main~0").status, 2);
    let between = tfchurn(&top, "diff --base topic --head main --format json");
    assert_eq!(destroyed(&between), ["needed replace aws_ebs_volume.a by main.tf:1"]);
}

#[test]
fn reading_a_revision_changes_nothing_and_runs_nothing() {
    let top = changed(
        &[("main.tf", &volume("a")), (".gitattributes", "* filter=spy")],
        &[("main.tf", &volume("b"))],
    );
    for setting in ["filter.spy.smudge", "filter.spy.clean", "core.fsmonitor"] {
        git(&top, &format!("config {setting} 'touch ran; cat'"));
    }
    let state = || (contents(top.path()), std::fs::read(top.path().join(".git/index")).unwrap());
    let before = state();
    let run = tfchurn(&top, "diff --base main -r");
    assert!(run.status == 1 && run.out.contains("`spy`"), "{}", run.out);
    assert_eq!(state(), before);
}

#[test]
fn what_cannot_be_read_is_named_with_what_to_do() {
    let top =
        changed(&[("main.tf", &volume("a"))], &[("main.tf", &volume("b")), ("main/a.txt", "a")]);
    git(&top, "commit -qam later");
    let others = folder(&[("plain/main.tf", &volume("a"))]);
    git(&others, &format!("clone -q --depth 1 file://{} shallow", top.path().display()));
    git(others.path().join("shallow"), "branch -m topic");
    let messages = [
        (top.path().to_owned(), "--base nowhere"),
        (top.path().to_owned(), "--base main"),
        (others.path().join("shallow"), "--base HEAD~1"),
        (others.path().join("shallow"), "--base main"),
        (others.path().join("plain"), "--base main"),
    ];
    let message = |(folder, flags)| {
        let run = tfchurn(folder, &format!("diff {flags}"));
        assert_eq!((run.status, &*run.out), (1, ""));
        run.err
    };
    insta::assert_snapshot!(messages.map(message).concat());
}

#[test]
fn ignored_values_and_other_line_ends_are_no_change() {
    let code = "variable \"zone\" { default = \"a\" }\nresource \"terraform_data\" \"a\" { triggers_replace = [var.zone, file(\"boot.sh\")] }\n";
    let before = [("main.tf", code), ("boot.sh", "one\ntwo\n"), (".gitignore", "*.tfvars")];
    let top = changed(
        &before,
        &[
            ("boot.sh", "one\r\ntwo\r\n"),
            ("terraform.tfvars", "zone = \"b\""),
            ("more.tf", "locals {}"),
        ],
    );
    assert_eq!(destroyed(&tfchurn(&top, DIFF)), [""; 0]);
}

#[test]
fn only_the_roots_that_a_change_reaches_are_compared() {
    let call = "module \"disk\" { source = \"../modules/disk\" }";
    let before = [
        ("a/main.tf", call),
        ("b/main.tf", call),
        ("c/main.tf", SHIFTING),
        ("modules/disk/main.tf", &volume("a")),
    ];
    let run =
        tfchurn(changed(&before, &[("modules/disk/main.tf", &volume("b"))]), &format!("{DIFF} -r"));
    assert_eq!(
        destroyed(&run),
        ["needed replace module.disk.aws_ebs_volume.a by modules/disk/main.tf:1"; 2]
    );
    assert_eq!((&run.json()["folders"], &run.json()["unreached_folders"]), (&2.into(), &1.into()));
}

#[test]
fn folders_can_be_added_removed_and_renamed() {
    let before =
        [("old/main.tf", &*volume("a")), ("gone/main.tf", "resource \"terraform_data\" \"x\" {}")];
    let after = [
        ("old/main.tf", ""),
        ("gone/main.tf", ""),
        ("new/main.tf", &volume("b")),
        ("fresh/main.tf", SHIFTING),
    ];
    let top = changed(&before, &after);
    let run = tfchurn(&top, &format!("{DIFF} -r"));
    let renamed = "needed replace aws_ebs_volume.a by new/main.tf:1";
    assert_eq!(destroyed(&run), [renamed, "removed delete terraform_data.x by gone/main.tf:1"]);
    assert!(
        run.err.contains("`fresh` is new")
            && run.err.contains("`new` is taken to be `old` renamed"),
        "{}",
        run.err
    );
    assert_eq!(destroyed(&tfchurn(&top, &format!("{DIFF} new"))), [renamed.replace("new/", "")]);
}

#[test]
fn a_new_version_of_a_remote_module_needs_both_copies() {
    let clones = folder(&[]);
    let module = clones.path().join("terraform-aws-disk");
    for (zone, tag) in [("a", "v1.0.0"), ("b", "v2.0.0")] {
        write(&module, &[("main.tf", &volume(zone))]);
        ["init -q", "add -A", "commit -qm release", &format!("tag {tag}")]
            .iter()
            .for_each(|it| drop(git(&module, it)));
    }
    let call = |version: &str| {
        format!(
            "module \"disk\" {{\nsource = \"acme/disk/aws\"\nversion = \"{version}\"\n}}\n{SHIFTING}"
        )
    };
    let top = changed(&[("main.tf", &call("~> 1.0"))], &[("main.tf", &call("2.0.0"))]);
    let without = tfchurn(&top, DIFF);
    assert!(
        without.json()["complete"] == false && without.out.contains("both copies are needed"),
        "{}",
        without.out
    );
    let with = tfchurn(&top, &format!("{DIFF} --checkouts {}", clones.path().display()));
    assert_eq!(destroyed(&with), ["needed replace module.disk.aws_ebs_volume.a by main.tf:3"]);
    write(&top, &[("main.tf", &(call("~> 1.0") + &volume("a")))]);
    assert_eq!(tfchurn(&top, DIFF).json()["complete"], true);
}

#[test]
fn check_shows_only_the_findings_that_a_change_brings_in() {
    let second = SHIFTING.replace("host", "disk");
    let top = changed(&[("a/main.tf", SHIFTING), ("b/main.tf", SHIFTING)], &[]);
    assert_eq!(tfchurn(&top, "check -r --base main").status, 0);
    write(&top, &[("a/more.tf", &second)]);
    for line in ["check -r --base main", "check a --base main", "check a --base b"] {
        let report = tfchurn(&top, &format!("{line} --format json")).json();
        let resources: Vec<_> =
            report["findings"].as_array().unwrap().iter().map(|it| &it["resource"]).collect();
        assert_eq!(resources, ["null_resource.disk"], "{line}");
    }
}
