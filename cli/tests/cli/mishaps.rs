//! Bad input, interrupts, closed pipes and full disks: each is reported with its cause, or ends quietly.

use std::process::Stdio;

use crate::{SHIFTING, command, contents, folder, tfchurn};

#[test]
fn bad_input_is_named_with_its_file_and_line() {
    let mut messages = String::new();
    for (files, line) in [
        (&[("main.tf", "resource \"a\" \"b\" {\n  x = (1 +\n}\n")][..], "check"),
        (&[("main.tf", "locals {\n  a = local.b\n  b = local.a\n}\n")], "check"),
        (&[("main.tf", "module \"m\" {\n  source = \"./\"\n}\n")], "check"),
        (&[("main.tf", "output \"o\" {\n  value = var.absent\n}\n")], "check"),
        (&[("main.tf", "output \"o\" {\n  value = [1][3]\n}\n")], "check"),
        (&[("main.tf", "variable \"needed\" {}\n")], "plan"),
        (&[("notes.txt", "")], "check"),
        (&[("main.tf", SHIFTING)], "check -var nope=1"),
        (&[("main.tf", SHIFTING)], "plan --taint null_resource.host[9]"),
        (&[("main.tf", SHIFTING), ("terraform.tfvars", "hosts = [")], "check"),
        (&[("main.tf", SHIFTING), ("case.json", r#"{ "step": [] }"#)], "plan"),
        (
            &[("main.tf", SHIFTING), ("f.json", r#"{ "resources": { "a": { "slots": {} } } }"#)],
            "check --facts f.json",
        ),
        (
            &[("main.tf", SHIFTING), ("b.json", r#"{ "format": 3, "findings": [] }"#)],
            "check --baseline b.json",
        ),
        (&[("main.tf", SHIFTING), ("s.json", r#"{ "version": 3 }"#)], "check --state s.json"),
        (&[("main.tf", SHIFTING), (".tfchurn.hcl", "var_files = [\"/etc/hostname\"]")], "check"),
        (&[], "fuzz --against ./terraform"),
        (&[], "explain nothing"),
    ] {
        let run = tfchurn(folder(files), line);
        assert_eq!((run.status, &*run.out), (1, ""), "{line}: {}", run.err);
        messages += &format!("$ tfchurn {line}\n{}\n", run.err);
    }
    insta::assert_snapshot!(messages);
}

#[test]
fn a_usage_error_is_not_mistaken_for_findings() {
    for line in ["", "check --nope", "fuzz --shard 3/2", "plan --semantics 1.x", "fuzz --jobs 0"] {
        assert_eq!(tfchurn(".", line).status, 1, "{line}");
    }
    assert_eq!(tfchurn(".", "--help").status, 0);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let mut child = command(".".as_ref(), "explain oracles")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[cfg(target_os = "linux")]
#[test]
fn ctrl_c_prints_what_was_found_and_the_seed() {
    let run = crate::interrupted(&mut command(".".as_ref(), "fuzz --time 10m --seed 77"));
    assert_eq!((run.status, run.out.contains("Seed 77: ")), (1, true), "{}", run.out);
}

/// A limit of zero on the size of files stands in for a full disk.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_nothing_half_written() {
    let work =
        folder(&[("main.tf", SHIFTING), ("known.json", r#"{ "format": 1, "findings": [] }"#)]);
    let before = contents(work.path());
    for flags in ["--baseline known.json --write-baseline", "--save out"] {
        let script = format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" check {flags}");
        let run = crate::finish(std::process::Command::new("sh").current_dir(&work).args([
            "-c",
            &script,
            env!("CARGO_BIN_EXE_tfchurn"),
        ]));
        assert_eq!((run.status, run.err.contains("cannot write")), (1, true), "{}", run.err);
        assert_eq!(contents(work.path()), before);
    }
}
