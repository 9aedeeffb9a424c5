//! Adds to a report what is specific to Terragrunt units: where inputs are set, and what was assumed.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::edit;
use tfchurn_oracles::wording::counted;
use tfchurn_project::RootModule;
use tfchurn_project::literals::masked_line;
use tfchurn_project::terragrunt::{Unit, UnitAssumption, UnitCode};
use tfchurn_sim::config::NodeKind;

use crate::report::Report;
use crate::report::finding::{Finding, ResourceId};
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};

/// If `module` is a unit, lists its assumptions and points each finding at the unit's inputs.
pub(crate) fn add_to(report: &mut Report, module: &RootModule) {
    report.omissions.extend(assumptions(module));
    if let Some(unit) = &module.unit {
        report.findings.iter_mut().for_each(|it| point_at_inputs(it, unit));
        // Units often share a generated file of hundreds of variables, of which each uses a few.
        let read = module.config.nodes().filter(|it| !matches!(it.1.kind, NodeKind::Validation(_)));
        let used = read
            .flat_map(|it| &it.1.references)
            .map(|it| OmissionSubject::Declaration(ResourceId::of(&module.config, it.node)));
        let used: BTreeSet<OmissionSubject> = used.collect();
        report
            .omissions
            .retain(|it| it.reason != OmissionReason::Guessed || used.contains(&it.subject));
    }
}

/// Adds a label for each input of `unit` that the finding's edit changes.
fn point_at_inputs(finding: &mut Finding, unit: &Unit) {
    for subject in finding.scenario.edit.subjects() {
        let edit::EditSubject::Input(name) = subject else { continue };
        let Some(input) = unit.inputs.get(&name) else { continue };
        let label = match &input.dependency {
            Some(other) => format!(
                "`{name}` comes from the unit `{}`, so an edit there does it",
                other.display()
            ),
            None => format!("the unit sets `{name}` here"),
        };
        finding.text.labels.push((masked_line(&input.place), label.into()));
    }
    if matches!(unit.code, UnitCode::Downloaded) {
        finding.site.call = unit.source.as_ref().map(masked_line);
    }
}

/// Returns the assumptions that were made in reading the unit, if `module` is one.
pub(crate) fn assumptions(module: &RootModule) -> Vec<Omission> {
    let Some(unit) = &module.unit else { return Vec::new() };
    let omission = |subject: String, it: &UnitAssumption| {
        Omission::new(
            OmissionSubject::InUnit(subject),
            OmissionReason::AssumedInUnit(it.reason.clone()),
        )
        .at(masked_line(&it.place))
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
        unit.source.as_ref().filter(|_| matches!(unit.code, UnitCode::OtherVersion)).map(|place| {
            Omission::new(
                OmissionSubject::InUnit("the unit's source".into()),
                OmissionReason::UsedLocalCheckout,
            )
            .at(masked_line(place))
        });
    let blocks = unit.assumptions.iter().map(|(subject, it)| omission(subject.clone(), it));
    blocks.chain(inputs).chain(other_version).collect()
}

/// Returns a "Not checked" entry for each part of a unit that differs between base and head and whose
/// real value is not known, and one for a changed `iam_role`.
pub(crate) fn changed_assumptions(base: &RootModule, head: &RootModule) -> Vec<Omission> {
    let [old, new] = [base, head].map(|module| {
        let all = module.unit.iter().flat_map(|it| it.guessed_parts.iter().chain(&it.assumptions));
        BTreeMap::from_iter(all)
    });
    let fingerprint = |all: &BTreeMap<&String, &UnitAssumption>, subject: &String| {
        all.get(subject).map(|it| it.fingerprint)
    };
    let role = |it: &RootModule| it.unit.as_ref()?.iam_role;
    let of_role = (role(base) != role(head)).then(|| {
        Omission::of_folder(
            head.config.folder.home().unwrap_or(".".as_ref()),
            OmissionReason::ProviderMayMove("iam_role".into()),
        )
    });
    let all = new.iter().chain(old.iter().filter(|it| !new.contains_key(it.0)));
    all.filter(|it| fingerprint(&old, it.0) != fingerprint(&new, it.0))
        .map(|(subject, it)| {
            Omission::new(
                OmissionSubject::InUnit(subject.to_string()),
                OmissionReason::UnevaluatedPartChanged(it.reason.clone()),
            )
            .at(masked_line(&it.place))
        })
        .chain(of_role)
        .collect()
}
