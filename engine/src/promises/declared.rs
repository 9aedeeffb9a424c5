//! After a whole apply the state holds what the code declares, and the cloud holds what the state does.

use tfchurn_providers::cloud::Operation;
use tfchurn_sim::address::{Address, Key};
use tfchurn_sim::config::{Config, NodeId, RepetitionKind};
use tfchurn_sim::scenario::Refresh;

use super::{Breach, Evidence, Fault};
use crate::session::Turn;
use crate::state::is_in_cloud;

pub fn check(turn: &Turn, is_sound: bool) -> Vec<Breach> {
    let Turn { seen, step, config, .. } = turn;
    if !step.is_complete() || !seen.is_success() {
        return half_made(turn);
    }
    let breach = |address: &Address, cause: &str, due: &str, is_listed| {
        let evidence = Evidence::InState { address: address.to_string(), is_listed };
        Breach::new(Fault::WrongState, format!("`{address}` was to {due}"), evidence)
            .on(address)
            .because(cause)
    };
    let missing = single_instances(config)
        .filter(|address| seen.after.iter().all(|it| it.address != *address || it.is_deposed))
        .map(|it| breach(&it, "missing", "exist, and the state lacks it", false));
    let needs_refresh = is_sound && step.refresh == Refresh::First;
    let wrong = seen.after.iter().filter_map(|it| match config.resource(&it.address.resource) {
        None => Some(breach(
            &it.address,
            "undeclared",
            "go, as the code lacks it, and it is still in the state",
            true,
        )),
        _ if needs_refresh
            && !it.is_deposed
            && is_in_cloud(&it.address)
            && !seen.in_cloud.contains(&it.id) =>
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

/// How many instances the others have takes a model of planning to say. Only these two types always have an id.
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

/// An object whose creation fails must be marked, or no later plan replaces it.
fn half_made(Turn { seen, .. }: &Turn) -> Vec<Breach> {
    let failed =
        seen.calls.iter().filter(|it| it.operation == Operation::Create && it.ended.is_none());
    let stored =
        failed.filter_map(|call| seen.after.iter().find(|it| Some(&it.id) == call.id.as_ref()));
    let breach = |address: &Address| {
        let due = format!(
            "`{address}` was to be tainted, as its creation failed, and it is stored as sound"
        );
        let evidence = Evidence::InState { address: address.to_string(), is_listed: true };
        Breach::new(Fault::WrongState, due, evidence).on(address).because("not tainted")
    };
    stored.filter(|it| !it.is_tainted && !it.is_deposed).map(|it| breach(&it.address)).collect()
}
