//! What a report says of the values that come from Terragrunt.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::wording::counted;
use tfchurn_project::RootModule;
use tfchurn_project::literals::starred;
use tfchurn_project::terragrunt::{Assumption, Code, Unit};
use tfchurn_sim::config::NodeKind;
use tfchurn_sim::source::Place;

use crate::coverage::{GUESSED, Omission, OmissionKind};
use crate::finding::Finding;
use crate::report::Report;

pub(crate) fn add_to(report: &mut Report, module: &RootModule) {
    report.omissions.extend(assumptions(module));
    if let Some(unit) = &module.unit {
        report.findings.iter_mut().for_each(|it| point_at_inputs(it, unit));
        // Units often share a generated file of hundreds of variables, of which each uses a few.
        let read = module.config.nodes().filter(|it| !matches!(it.1.kind, NodeKind::Validation(_)));
        let used: BTreeSet<String> = read
            .flat_map(|it| &it.1.references)
            .map(|it| module.config.describe(it.node))
            .collect();
        report.omissions.retain(|it| it.reason != GUESSED || used.contains(&it.subject));
    }
}

/// Points at the inputs of `unit` that the edit is done to.
fn point_at_inputs(finding: &mut Finding, unit: &Unit) {
    let subjects = finding.scenario.edit.subjects();
    for (name, input) in subjects
        .iter()
        .filter_map(|it| unit.inputs.get_key_value(it.to_string().split(['.', '[']).next()?))
    {
        let label = match &input.dependency {
            Some(other) => format!(
                "`{name}` comes from the unit `{}`, so an edit there does it",
                other.display()
            ),
            None => format!("the unit sets `{name}` here"),
        };
        finding.account.labels.push((first_line(&input.place), label));
    }
    if unit.code == Code::Downloaded {
        finding.site.call = unit.source.as_ref().map(first_line);
    }
}

/// Nothing marks which of a unit's strings are secrets, so none is shown.
fn first_line(place: &Place) -> Place {
    let (start, length) =
        (place.range.start, place.text().lines().next().unwrap_or_default().len());
    starred(Place { range: start..start + length, ..place.clone() })
}

/// What was assumed in reading the unit, if `module` is one.
pub(crate) fn assumptions(module: &RootModule) -> Vec<Omission> {
    let Some(unit) = &module.unit else { return Vec::new() };
    let omission = |subject: String, it: &Assumption| {
        Omission::new(OmissionKind::Guess, subject, format!("assumed, since {}", it.reason))
            .at(first_line(&it.place))
    };
    let mut by_cause: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, input) in unit.inputs.iter().filter(|it| module.config.root_variable(it.0).is_some())
    {
        input
            .assumption
            .iter()
            .for_each(|it| by_cause.entry(it.place.identity()).or_default().push((name, it)));
    }
    let inputs = by_cause.into_values().map(|all| match all[..] {
        [(name, it)] => omission(format!("the input {name}"), it),
        _ => omission(format!("{}, such as {}", counted(all.len(), "input"), all[0].0), all[0].1),
    });
    let other_version =
        unit.source.as_ref().filter(|_| unit.code == Code::OtherVersion).map(|place| {
            let reason = "the code in this checkout stands in for the version that it may name";
            Omission::new(OmissionKind::Untried, "the unit's source".into(), reason)
                .at(first_line(place))
        });
    unit.assumptions
        .iter()
        .map(|(subject, it)| omission(subject.clone(), it))
        .chain(inputs)
        .chain(other_version)
        .collect()
}
