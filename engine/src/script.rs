//! Writes a case as a shell script that tests for its fault, suitable for `git bisect run`.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::scenario::{Case, Step};

use crate::promises::{Breach, FaultEvidence};
use crate::workspace::plan_options;

/// What the script is called in a saved case.
pub const SCRIPT_FILE: &str = "reproduce.sh";
/// How often a fault that may be a race is tried.
const RACE_TRIES: usize = 20;

const CRASH_TEST: &str =
    "grep -qE ' CRASH !!!|^panic: |^fatal error: |status 1[3-9][0-9]' \"$work/log\"";
/// A shell test that the last command succeeded, or failed only in a provisioner as the case intends.
const NO_UNEXPECTED_FAILURE: &str =
    "{ [ $status = 0 ] || grep -q 'provisioner error' \"$work/log\"; }";

/// How the binary was run when it showed the fault.
pub(crate) struct ScriptBinary<'a> {
    /// The usual name of the binary: `terraform` or `tofu`.
    pub program: &'a str,
    pub environment: &'a BTreeMap<String, String>,
    /// The variables that whoever runs the script must set.
    pub withheld: &'a BTreeSet<String>,
}

/// Quotes `text` as a single shell word.
pub fn quoted(text: impl ToString) -> String {
    format!("'{}'", text.to_string().replace('\'', r"'\''"))
}

/// The lines that find the binary and make a folder to work in.
pub(crate) fn opening(about: &str, binary: &ScriptBinary) -> String {
    let variable = |(name, value): (&String, &String)| match binary.withheld.contains(name) {
        true => format!(
            "[ \"${{{name}+set}}\" ] || {{ echo 'Set {name} as it was in the hunt.'; exit 125; }}\n"
        ),
        false => format!("export {name}={}\n", quoted(value)),
    };
    let (program, variables) =
        (binary.program, String::from_iter(binary.environment.iter().map(variable)));
    let about: String = about.lines().map(|it| format!("# {it}\n")).collect();
    format!(
        r#"#!/bin/sh
{about}# TF names the binary. The status is 1 if the fault shows, 0 if not, and 125 if the case cannot run.
tf=$(command -v "${{TF:-{program}}}") || exit 125
case $tf in /*) ;; *) tf=$PWD/$tf ;; esac
here=$(cd "$(dirname "$0")" && pwd) && work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0 TF_CLI_ARGS=-no-color
{variables}"$tf" version | grep -qE '^(Terraform|OpenTofu) v' || exit 125
"#
    )
}

/// The description of the fault in a script's header.
pub(crate) fn about(breach: &Breach) -> String {
    format!("The fault: {}.\nHere, {}.", breach.fault, breach.expectation)
}

/// The list `1 2 ... n` for the script's retry loop.
fn tries(breach: &Breach) -> String {
    let count = if breach.fault.may_be_a_race() { RACE_TRIES } else { 1 };
    Vec::from_iter((1..=count).map(|it| it.to_string())).join(" ")
}

/// The script for a case that needs the test cloud. It calls `tfchurn replay`, which serves the cloud.
pub(crate) fn through_replay(breach: &Breach, binary: &ScriptBinary) -> String {
    let pattern = quoted(format!("\"fault\": \"{}\"", breach.fault.name()));
    let cause = quoted(format!("\"cause\": {}", serde_json::json!(breach.cause)));
    let variables = String::from_iter(binary.environment.keys().map(|it| format!(" --env {it}")));
    let timeout = match breach.evidence {
        FaultEvidence::Outlasts(timeout) => format!(" --timeout {}s", timeout.as_secs().max(1)),
        _ => String::new(),
    };
    format!(
        r#"{}
for try in {}; do
  "${{TFCHURN:-tfchurn}}" replay "$here" --against "$tf"{timeout}{variables} --format json >"$work/report"
  status=$?
  grep -qF {cause} "$work/report" && grep -F -A 8 {pattern} "$work/report" && exit 1
  [ $status = 0 ] || exit 125
done
"#,
        opening(&(about(breach) + "\nIt needs tfchurn, which serves the provider."), binary),
        tries(breach),
    )
}

/// The script for a case that needs only the binary. With no `breach`, it just runs the steps.
pub(crate) fn standalone(case: &Case, breach: Option<&Breach>, binary: &ScriptBinary) -> String {
    let about = breach.map_or("This runs the case's steps, and asserts nothing.".into(), about);
    let limit = match breach.map(|it| &it.evidence) {
        Some(FaultEvidence::Outlasts(timeout)) => {
            format!("timeout -s KILL {} ", timeout.as_secs().max(1))
        }
        _ => String::new(),
    };
    let last = breach.map_or(case.steps.len(), |it| it.step);
    let mut lines = vec!["run init || exit 125".to_owned(), "run apply -auto-approve".into()];
    let mut variables = BTreeMap::new();
    for (at, step) in case.steps.iter().take(last).enumerate() {
        lines.push(format!("{NO_UNEXPECTED_FAILURE} || exit 125"));
        lines.push(format!("\n  # Step {}\n  : >\"$work/log\"", at + 1));
        variables.extend(&step.set);
        let values = serde_json::to_string(&variables).unwrap_or_default();
        lines.extend(
            (!step.set.is_empty())
                .then(|| format!("printf %s {} >terraform.tfvars.json", quoted(values))),
        );
        lines.extend(commands(step));
    }
    lines.extend(breach.map(|it| format!("\n  {} && echo 'The fault shows.' && exit 1", test(it))));
    lines.push(format!("{NO_UNEXPECTED_FAILURE} || exit 125"));
    let program = binary.program;
    format!(
        r#"{}
run() {{
  echo "\$ {program} $*"
  {limit}"$tf" "$@" >"$work/out" 2>&1
  status=$?
  echo "($1 ended with status $status)" >>"$work/out"
  cat "$work/out"
  sed 's/ (deposed object [0-9a-f]*)//' "$work/out" >>"$work/log"
  [ "$1 $status" != "plan 2" ] || status=0
  return $status
}}

for try in {}; do
  : >"$work/log"
  cp -R "$here" "$work/$try" && cd "$work/$try" || exit 125
  {}
done
"#,
        opening(&about, binary),
        breach.map_or("1".into(), tries),
        lines.join("\n  ").replace("\n  \n", "\n\n"),
    )
}

fn commands(step: &Step) -> Vec<String> {
    // Taints and removals run before the swap, since they use the earlier code's addresses.
    let taints = step.taint.iter().map(|it| format!("run taint {}", quoted(it)));
    let removals = step.vanish.iter().map(|it| format!("run state rm {}", quoted(it)));
    let copies = step
        .swap
        .iter()
        .map(|(file, new)| format!("cp {} {}", quoted(new.display()), quoted(file.display())));
    let init = (!step.swap.is_empty()).then(|| "run init || exit 125".into());
    let options: String =
        plan_options(step, &step.target).iter().map(|it| format!(" {}", quoted(it))).collect();
    let apply = format!("run plan -detailed-exitcode{options} -out=plan && run apply plan");
    taints.chain(removals).chain(copies).chain(init).chain([apply]).collect()
}

/// A shell command that succeeds if the log of the last step shows the fault.
fn test(Breach { evidence, cause, .. }: &Breach) -> String {
    let has = |text: &str| format!("grep -qF -e {} \"$work/log\"", quoted(text));
    match evidence {
        FaultEvidence::Prints(text) => has(text),
        FaultEvidence::PrintsWithout(text, missing) if text.is_empty() => {
            format!("{} && {NO_UNEXPECTED_FAILURE} && ! {}", has("(apply ended"), has(missing))
        }
        FaultEvidence::PrintsWithout(text, missing) => {
            format!("{} && [ $status = 0 ] && ! {}", has(text), has(missing))
        }
        FaultEvidence::PrintsBefore(early, due) => format!(
            "grep -F -e {} -e {} \"$work/log\" | head -n 1 | grep -qF -e {}",
            quoted(early),
            quoted(due),
            quoted(early)
        ),
        FaultEvidence::HasChanges => has("(plan ended with status 2)"),
        FaultEvidence::Outlasts(_) => has("ended with status 137)"),
        FaultEvidence::InState { address, is_listed } => format!(
            "[ $status = 0 ] && {}\"$tf\" state list | grep -qxF -e {}",
            if *is_listed { "" } else { "! " },
            quoted(address)
        ),
        FaultEvidence::Crashes => match cause.strip_prefix("panic: ") {
            Some(words) => format!("{CRASH_TEST} && {}", has(words)),
            None => CRASH_TEST.into(),
        },
    }
}
