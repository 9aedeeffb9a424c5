//! Runs the regression cases under `tests/faults`. Each folder has an input and an `expect.txt` with a
//! `command:`, an optional `status:`, and text that the output must (`says:`) or must not (`never:`) have.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{contents, folder, repository, shell};

/// Runs the case in the folder `case`, and lists the expectations that it fails.
fn faults_of(case: &Path) -> Vec<String> {
    let files = contents(case);
    let copy =
        folder(&Vec::from_iter(files.iter().map(|(path, text)| (path.to_str().unwrap(), &**text))));
    let expected = std::fs::read_to_string(case.join("expect.txt")).unwrap();
    let lines = Vec::from_iter(
        expected.lines().filter(|it| !it.starts_with('#')).map(|it| it.split_once(": ").unwrap()),
    );
    let run = shell(copy.path(), lines[0].1);
    let output = run.err + &run.out;
    let holds = |(kind, text): &&(&str, &str)| match *kind {
        "status" => run.status.to_string() == *text,
        "says" => output.contains(&text.replace("\\n", "\n")),
        "never" => !output.contains(text),
        _ => false,
    };
    let broken = lines[1..].iter().filter(|it| !holds(it));
    broken
        .map(|(kind, text)| {
            format!("{}: {kind}: {text}\nstatus {}\n{output}", case.display(), run.status)
        })
        .collect()
}

fn check(group: &str) {
    let entries = std::fs::read_dir(repository().join("cli/tests/faults").join(group)).unwrap();
    let cases: Vec<PathBuf> = entries.map(|it| it.unwrap().path()).collect();
    let faults: Vec<String> = cases.par_iter().flat_map_iter(|it| faults_of(it)).collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn no_wrong_block_is_written_and_no_secret_is_shown() {
    check("harm");
}

#[test]
fn a_change_that_may_destroy_is_never_called_harmless() {
    check("all-clear");
}

#[test]
fn remote_modules_are_seen_and_no_reviewer_is_misled() {
    check("pull-requests");
}

#[test]
fn what_only_a_provider_or_its_cloud_knows_is_right_or_undecided() {
    check("providers");
}

#[test]
fn units_get_the_values_and_modules_that_terragrunt_gives_them() {
    check("terragrunt");
}

#[test]
fn a_finding_survives_a_second_look_and_its_help_can_be_followed() {
    check("signal");
}
