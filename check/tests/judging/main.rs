//! Tests of the oracles and of `check`, through their public interfaces. This file has the shared helpers.

#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod checks;
mod details;
mod identity;
mod manual;
mod promises;

use tfchurn_check::finding::{Finding, Severity};
use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::{invariants, trial};
use tfchurn_sim::config::{Folder, LoadOptions};
use tfchurn_sim::scenario::{Case, World};
use tfchurn_sim::semantics::NamedSemantics;

/// Returns the findings for the steps in `case`, which is the text of a case file, under `release`.
fn findings(code: &str, case: &str, release: &str) -> Vec<Finding> {
    let case: Case = serde_json::from_str(case).unwrap();
    let config = case.load(Folder::in_memory([("main.tf", code)]), LoadOptions::default()).unwrap();
    let (world, mut found) =
        (World::new(&config).with_inputs(case.inputs(&config).unwrap()), Vec::new());
    let visit = |trial: &trial::Trial, step: Option<usize>| {
        for violation in invariants::judge(trial, invariants::ALL)
            .iter()
            .filter(|it| step.is_some() || it.victims.is_empty() || case.steps.is_empty())
        {
            let oracle = invariants::named(violation.oracle).unwrap();
            found.push(Finding::new(trial, oracle, violation, Edit::GivenStep, &config.sources));
        }
        None::<()>
    };
    trial::follow(world, &case.steps, NamedSemantics::parse(release).unwrap().semantics, visit)
        .unwrap();
    found
}

/// A line for each finding, with `null_resource.` left out: `error stable-identity host[0] host[1]`.
fn verdicts(code: &str, case: &str, release: &str) -> Vec<String> {
    findings(code, case, release).iter().map(verdict).collect()
}

fn verdict(finding: &Finding) -> String {
    let victims: Vec<String> = finding.impact.victims.iter().map(ToString::to_string).collect();
    let victims =
        if victims.is_empty() { finding.site.resource.to_string() } else { victims.join(" ") };
    let severity = if finding.severity == Severity::Error { "error" } else { "warning" };
    format!("{severity} {} {victims}", finding.oracle).replace("null_resource.", "")
}

/// Renders everything that a finding says, with the code that each label points at.
fn account(finding: &Finding) -> String {
    let labels =
        finding.text.labels.iter().map(|(place, label)| {
            format!("  `{}`: {label}\n", place.text().lines().next().unwrap())
        });
    let cascade = finding.impact.cascade.iter().map(|address| format!("  cascade: {address}\n"));
    let details = finding.text.notes().map(|detail| format!("  {detail}\n"));
    format!(
        "{}: it {}\n{}  help: {}\n",
        verdict(finding),
        finding.text.effect,
        labels.chain(cascade).chain(details).collect::<String>(),
        finding.text.help
    )
}

const NOTHING: [&str; 0] = [];
