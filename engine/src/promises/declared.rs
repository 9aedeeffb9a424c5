//! The promise that a complete apply leaves the declared resources in the state, and the state's
//! objects in the cloud.

use tfchurn_providers::cloud::CloudOperation;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId, RepetitionKind};
use tfchurn_sim::scenario::Refresh;

use super::{Breach, FaultEvidence, PlannerFaultKind};
use crate::session::StepAttempt;
use crate::state::is_in_cloud;

pub fn check(attempt: &StepAttempt, is_sound: bool) -> Vec<Breach> {
    let StepAttempt { observed, step, config, .. } = attempt;
    if !step.is_complete() || !observed.is_success() {
        return untainted_failures(attempt);
    }
    let breach = |address: &Address, cause: &str, expectation: &str, is_listed| {
        let evidence = FaultEvidence::InState { address: address.to_string(), is_listed };
        Breach::new(
            PlannerFaultKind::WrongState,
            format!("`{address}` was to {expectation}"),
            evidence,
        )
        .on(address)
        .because(cause)
    };
    let missing = single_instances(config)
        .filter(|address| observed.after.iter().all(|it| it.address != *address || it.is_deposed))
        .map(|it| breach(&it, "missing", "exist, and the state lacks it", false));
    let needs_refresh = is_sound && step.refresh == Refresh::First;
    let wrong =
        observed.after.iter().filter_map(|it| match config.resource(&it.address.resource) {
            None => Some(breach(
                &it.address,
                "undeclared",
                "go, as the code lacks it, and it is still in the state",
                true,
            )),
            _ if needs_refresh
                && !it.is_deposed
                && is_in_cloud(&it.address)
                && !observed.in_cloud.contains(&it.id) =>
            {
                Some(breach(
                    &it.address,
                    "gone from the cloud",
                    "be made again, as the cloud has lost it",
                    true,
                ))
            }
            _ => None,
        });
    missing.chain(wrong).collect()
}

/// The addresses of the resources with no `count` or `for_each` on them or on their modules. Only
/// for those is it known, without planning, which instance must exist. Only test cloud types and
/// `terraform_data` are included, as they always have an id.
fn single_instances(config: &Config) -> impl Iterator<Item = Address> {
    let is_single = |node: NodeId| {
        config[node].repetition().is_none_or(|it| it.kind() == RepetitionKind::Single)
    };
    let single = config.resources().filter(move |(node, it)| {
        it.is_managed() && config.calls_around(*node).chain([*node]).all(is_single)
    });
    let addresses = single.map(|(_, it)| Address {
        resource: it.name.clone(),
        module_keys: it.name.modules.iter().map(|_| Key::None).collect(),
        key: Key::None,
    });
    addresses.filter(|it| is_in_cloud(it) || it.resource.block.kind == "terraform_data")
}

/// An object whose creation fails must be tainted, or no later plan replaces it.
fn untainted_failures(StepAttempt { observed, .. }: &StepAttempt) -> Vec<Breach> {
    let failed = observed
        .calls
        .iter()
        .filter(|it| it.operation == CloudOperation::Create && it.ended.is_none());
    let stored =
        failed.filter_map(|call| observed.after.iter().find(|it| Some(&it.id) == call.id.as_ref()));
    let breach = |address: &Address| {
        let expectation = format!(
            "`{address}` was to be tainted, as its creation failed, and it is stored as sound"
        );
        let evidence = FaultEvidence::InState { address: address.to_string(), is_listed: true };
        Breach::new(PlannerFaultKind::WrongState, expectation, evidence)
            .on(address)
            .because("not tainted")
    };
    stored.filter(|it| !it.is_tainted && !it.is_deposed).map(|it| breach(&it.address)).collect()
}
