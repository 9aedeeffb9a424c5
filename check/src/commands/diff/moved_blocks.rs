//! Tests suggested `moved` blocks by simulating them in every environment of a root (the *proof*),
//! and withdraws the suggestions that fail.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use tfchurn_explore::upgrade;
use tfchurn_oracles::moved::MovedBlock;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::paths::is_in_tool_folder;
use tfchurn_project::revisions::Side;
use tfchurn_project::{RootModule, RootOptions};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, ModuleId, tidy};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::{Step, World};

use crate::fix::{self, Deployment, MoveClaim};
use crate::report::finding::{Caveat, Finding, ResourceId};
use crate::report::refusal::Refusal;

/// The blocks are tried in a file of this name, which exists only in memory.
const TRIAL_FILE: &str = "tfchurn_moved.tf";

type LoadRoot<'a> = dyn Fn(Side, &RootOptions) -> Result<Option<RootModule>, Diagnostic> + 'a;
/// The blocks that each resource needs in any environment, each with the folder that it belongs in.
type BlocksByResource = BTreeMap<ResourceId, BTreeSet<(PathBuf, MovedBlock)>>;

/// The deployed base and the head, in one environment.
struct ProofEnvironment {
    base: Deployment,
    head: RootModule,
    inputs: tfchurn_sim::plan::Inputs,
    /// The new address of each recreated instance, as far as this environment shows.
    pairs: BTreeMap<Address, Address>,
}

/// Removes the `moved` blocks that fail the proof from `findings`, and adds a caveat that says why.
pub fn withhold_unproved(findings: &mut [Finding], modules: [&RootModule; 2], load: &LoadRoot) {
    let mut groups = BlocksByResource::new();
    for finding in findings.iter().filter(|it| !it.text.moved.is_empty()) {
        groups.entry(finding.site.resource.clone()).or_default().extend(finding.text.moved.clone());
    }
    let refusals =
        if groups.is_empty() { BTreeMap::new() } else { refusals(groups, modules, load) };
    for finding in findings.iter_mut().filter(|it| !it.text.moved.is_empty()) {
        if let Some(why) = refusals.get(&finding.site.resource) {
            finding.text.moved.clear();
            finding.text.caveats.push(Caveat::NoBlocks(why.clone()));
        }
    }
}

fn refusals(
    mut groups: BlocksByResource,
    [base, head]: [&RootModule; 2],
    load: &LoadRoot,
) -> BTreeMap<ResourceId, Refusal> {
    let (environments, unavailable) = environments(base, load);
    let (mut refusals, admitted) = (BTreeMap::new(), fix::check_release(head, None));
    for (resource, blocks) in &groups {
        let is_keyed = blocks.iter().any(|it| !it.1.suits_any_values());
        let check = || {
            admitted.clone()?;
            blocks.iter().try_for_each(|it| check_folder(&it.0, is_keyed, head))?;
            unavailable.clone().filter(|_| is_keyed).map_or(Ok(()), Err)?;
            environments.iter().try_for_each(|it| it.check_pairs(blocks))
        };
        refusals.extend(check().err().map(|why| (resource.clone(), why)));
    }
    // An instance that refers to another moved instance is kept only if both have `moved` blocks. So
    // all blocks are tried together, and the failing ones are dropped until the rest pass.
    loop {
        groups.retain(|resource, _| !refusals.contains_key(resource));
        let Some(faults) = environments
            .iter()
            .filter(|_| !groups.is_empty())
            .map(|it| it.faults(&groups))
            .find(|it| !it.is_empty())
        else {
            return refusals;
        };
        refusals.extend(faults);
    }
}

/// Checks that a block may be written in `folder`. A block that names instance keys is valid for
/// one root only, so no other root may use the code.
fn check_folder(folder: &Path, is_keyed: bool, head: &RootModule) -> Result<(), Refusal> {
    match is_keyed {
        _ if is_in_tool_folder(folder) => Err(Refusal::InstalledModule),
        true => fix::check_is_only_root(head),
        false => Ok(()),
    }
}

/// Returns the environments that can be applied in both versions. If some environment cannot be,
/// also returns the reason.
fn environments(base: &RootModule, load: &LoadRoot) -> (Vec<ProofEnvironment>, Option<Refusal>) {
    let (mut all, mut unavailable) = (Vec::new(), None);
    let deployments =
        fix::deployment_values(base).map_err(|why| unavailable = Some(why)).unwrap_or_default();
    for deployment in deployments {
        let loaded = [Side::Base, Side::Head].map(|it| {
            load(it, &deployment.given).ok().flatten().map(|it| deployment.fill_in_flags(it))
        });
        let environment = match loaded {
            [Some(old), Some(new)] => {
                Deployment::new(old, &deployment).and_then(|it| ProofEnvironment::new(it, new))
            }
            _ => None,
        };
        unavailable = unavailable.or(environment.is_none().then(|| deployment.refusal()).flatten());
        all.extend(environment);
    }
    (all, unavailable)
}

impl ProofEnvironment {
    fn new(base: Deployment, head: RootModule) -> Option<ProofEnvironment> {
        let semantics = head.semantics[0].semantics;
        let inputs =
            upgrade(&base.start(), &base.module.inputs, (&head.config, &head.inputs), semantics)
                .inputs?;
        let (deployed, step) = (Deployed::new(base.world()), Step::default());
        let mut after = World::new(&head.config).with_inputs(inputs.clone());
        after.state = deployed.world.state.clone();
        let pairs = Trial::of_revision(&deployed, after, &step, semantics)
            .recreations()
            .movable_pairs
            .clone();
        Some(ProofEnvironment { base, head, inputs, pairs })
    }

    /// Returns `block` as it applies to each call of the module in `folder`.
    fn applied(&self, (folder, block): &(PathBuf, MovedBlock)) -> Vec<(ModuleId, MovedBlock)> {
        let config = &self.head.config;
        let is_there = |id: &ModuleId| {
            let is_home =
                *id == ModuleId::ROOT && config.folder.home().map(tidy) == Some(tidy(folder));
            is_home || config.folder.full_path(&config[*id].folder) == tidy(folder)
        };
        config
            .module_ids()
            .filter(is_there)
            .map(|id| (id, MovedBlock { within: config[id].path.clone(), ..block.clone() }))
            .collect()
    }

    fn check_pairs(&self, blocks: &BTreeSet<(PathBuf, MovedBlock)>) -> Result<(), Refusal> {
        let blocks = Vec::from_iter(blocks.iter().flat_map(|it| self.applied(it)).map(|it| it.1));
        let is_contradicted = |(old, new): (&Address, &Address)| {
            blocks.iter().filter_map(|it| it.destination(old)).any(|it| it != *new)
        };
        if self.pairs.iter().any(is_contradicted) {
            Err(Refusal::OtherEnvironments)
        } else {
            Ok(())
        }
    }

    /// Returns the resources whose blocks fail the proof in this environment.
    fn faults(&self, groups: &BlocksByResource) -> BTreeMap<ResourceId, Refusal> {
        let config = &self.head.config;
        let applied =
            |blocks: &BTreeSet<_>| Vec::from_iter(blocks.iter().flat_map(|it| self.applied(it)));
        let applied: BTreeMap<&ResourceId, Vec<(ModuleId, MovedBlock)>> =
            groups.iter().map(|(id, it)| (id, applied(it))).collect();
        let mut texts: BTreeMap<PathBuf, BTreeSet<String>> = BTreeMap::new();
        for (module, block) in applied.values().flatten() {
            texts
                .entry(config[*module].folder.join(TRIAL_FILE))
                .or_default()
                .insert(block.to_string());
        }
        let folder = texts
            .into_iter()
            .fold(config.folder.clone(), |all, (path, it)| all.with(path, String::from_iter(it)));
        let all = |why: Refusal| groups.keys().map(|it| (it.clone(), why.clone())).collect();
        let Ok(rewritten) = Config::load(folder, config.options.clone()) else {
            return all(Refusal::OtherEnvironments);
        };
        let claim = MoveClaim {
            deployed: &self.base,
            unrewritten: (&self.head, &self.inputs),
            rewritten: &rewritten,
        };
        let of_keys = |(id, blocks): (&&ResourceId, &Vec<(ModuleId, MovedBlock)>)| {
            let keyed = Vec::from_iter(
                blocks.iter().map(|it| it.1.clone()).filter(|it| !it.suits_any_values()),
            );
            Some((ResourceId::clone(id), claim.check_keys(&keyed).err()?))
        };
        let of_keys: BTreeMap<_, _> = applied.iter().filter_map(of_keys).collect();
        let Some(faults) = of_keys.is_empty().then(|| claim.faults(&self.base.state)) else {
            return of_keys;
        };
        let owner = |address: &Address| {
            applied.iter().find(|it| it.1.iter().any(|it| it.1.destination(address).is_some()))
        };
        let owned = faults.iter().filter_map(|(address, why)| {
            Some((ResourceId::clone(owner(address.as_ref()?)?.0), why.clone()))
        });
        match (owned.collect::<BTreeMap<_, _>>(), faults.first()) {
            (owned, Some((_, why))) if owned.is_empty() => all(why.clone()),
            (owned, _) => owned,
        }
    }
}
