//! End-to-end tests that run the `tfchurn` binary as users do. This file holds the shared helpers.

#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod agreement;
mod all_clear;
mod asking;
mod baselines;
mod commands;
mod dice;
mod diffs;
mod docs;
mod faults;
mod fetching;
mod fixed_for_real;
mod fixes;
mod fixing;
mod formats;
mod generated_repositories;
mod language;
mod learning;
mod look_alikes;
mod mishaps;
mod planners;
mod real;
mod repositories;
mod revisions;
mod saving;
mod search;
mod secrets;
mod state;
mod terragrunt;
mod unit_values;
mod whole_plan;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value as Json;
use tempfile::TempDir;

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Json {
        assert!(!self.out.is_empty(), "{}", self.err);
        serde_json::from_str(&self.out).unwrap()
    }
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// `line` is split as a shell would split it.
fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tfchurn"));
    command.current_dir(folder).env_clear().args(shlex::split(line).unwrap());
    command
}

impl From<Output> for Run {
    fn from(output: Output) -> Run {
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Run { status: output.status.code().unwrap(), out, err }
    }
}

fn finish(command: &mut Command) -> Run {
    command.output().unwrap().into()
}

/// Runs a shell script in `folder`, with the binary under test on the `PATH`.
fn shell(folder: &Path, script: &str) -> Run {
    let binary = Path::new(env!("CARGO_BIN_EXE_tfchurn")).parent().unwrap().to_owned();
    let path = std::env::join_paths(
        [binary].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    // Git would otherwise clean up a new clone in the background while the script reads it.
    let git =
        "'gc.auto=0' 'maintenance.auto=false' 'user.name=test' 'user.email=test@example.invalid'";
    finish(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(folder)
            .env_clear()
            .env("PATH", path.unwrap())
            .env("GIT_CONFIG_PARAMETERS", git),
    )
}

/// Sends Ctrl-C as soon as the process has a handler for it. Waiting for output would be too late.
#[cfg(target_os = "linux")]
fn interrupted(command: &mut Command) -> Run {
    use std::process::Stdio;
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let catches_interrupt = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:")).unwrap();
        u64::from_str_radix(mask.trim(), 16).unwrap() & 2 != 0
    };
    while !catches_interrupt() {
        std::thread::yield_now();
    }
    finish(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
    child.wait_with_output().unwrap().into()
}

fn tfchurn(folder: impl AsRef<Path>, line: &str) -> Run {
    finish(&mut command(folder.as_ref(), line))
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let top = tempfile::tempdir().unwrap();
    for (path, text) in files {
        std::fs::create_dir_all(top.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(top.path().join(path), text).unwrap();
    }
    top
}

/// A folder with only the code of a built-in case.
fn code_of(case: &str) -> TempDir {
    folder(&[(
        "main.tf",
        &std::fs::read_to_string(repository().join("corpus/cases").join(case).join("main.tf"))
            .unwrap(),
    )])
}

/// Every file under a folder, by its path.
fn contents(top: &Path) -> Vec<(PathBuf, String)> {
    let files = tfchurn_sim::config::Folder::on_disk(top).files_under(Path::new(""));
    files
        .into_iter()
        .map(|file| (file.clone(), std::fs::read_to_string(top.join(file)).unwrap()))
        .collect()
}

const SHIFTING: &str = "variable \"hosts\" {\n  default = [\"alder\", \"birch\"]\n}\n\n\
    resource \"null_resource\" \"host\" {\n  count    = length(var.hosts)\n  triggers = { name = var.hosts[count.index] }\n}\n";

/// The list of [`SHIFTING`] in a variables file, which unlike a default is evidence of what is deployed.
const DEPLOYED: (&str, &str) = ("terraform.tfvars", "hosts = [\"alder\", \"birch\"]\n");

const CHECK_FORMATS: [&str; 8] =
    ["text", "json", "sarif", "junit", "github", "gitlab", "markdown", "html"];

/// The `salt`th choice of the generated case `seed`.
fn pick<T: Copy>(seed: u64, salt: u64, among: &[T]) -> T {
    among[tfchurn_sim::value::Digest::of_seed(seed).and(salt).index_below(among.len())]
}

fn git(folder: impl AsRef<Path>, line: &str) -> String {
    let mut command = Command::new("git");
    command.current_dir(folder).env_clear().args([
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
    ]);
    let run = finish(command.args(shlex::split(line).unwrap()));
    assert_eq!(run.status, 0, "git {line}: {}", run.err);
    run.out
}

/// Writes files, and removes those whose text is empty.
fn write(top: impl AsRef<Path>, files: &[(&str, &str)]) {
    for (path, text) in files.iter().map(|(path, text)| (top.as_ref().join(path), text)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        if text.is_empty() { std::fs::remove_file(path) } else { std::fs::write(path, text) }
            .unwrap();
    }
}

/// A repository whose branch `main` has `before`, and whose files have since been changed by `after`.
fn changed(before: &[(&str, &str)], after: &[(&str, &str)]) -> TempDir {
    let top = folder(before);
    ["init -q -b main", "add -A", "commit -qm base"].iter().for_each(|line| drop(git(&top, line)));
    write(&top, after);
    top
}

/// What `diff` says is destroyed, a line for each instance.
fn destroyed(run: &Run) -> Vec<String> {
    let line = |it: &Json| {
        let text = |key: &str| it[key].as_str().unwrap_or_default().to_owned();
        let environment =
            it["environment"].as_str().map(|it| format!(" in {it}")).unwrap_or_default();
        format!(
            "{} {} {} by {}:{}{environment}",
            text("verdict"),
            text("action"),
            text("address"),
            text("file"),
            it["line"]
        )
    };
    run.json()["destroyed"].as_array().unwrap().iter().map(line).collect()
}
