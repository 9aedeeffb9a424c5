//! Handles a deleted folder or environment, whose objects are left with no code that manages them.

use tfchurn_project::RootModule;
use tfchurn_sim::plan::Action;

use super::environment::VariantRun;
use super::findings;
use super::outcome::DiffOutcome;
use crate::commands::gaps;
use crate::report::destroyed::{Destroyed, SourceLine};
use crate::report::finding::Downgrade;
use crate::report::omission::{Omission, OmissionReason};
use crate::report::verdict::Verdict;
use crate::secrets::Secrets;

/// Lists every instance of `base` as removed. With `is_folder_kept`, only an environment is deleted.
pub fn of(run: &VariantRun, base: &RootModule, is_folder_kept: bool) -> DiffOutcome {
    let (config, what) = (&base.config, if is_folder_kept { "environment" } else { "folder" });
    let starts = match run.starts(base) {
        Ok(starts) => starts,
        Err(failure) => return DiffOutcome::failed(failure),
    };
    let Some(world) = starts.all.first().map(|it| &it.deployed.world) else {
        return DiffOutcome {
            failure: starts.failure.as_ref().map(|it| run.unapplied(base, it)),
            ..DiffOutcome::default()
        };
    };
    let masked_code = Secrets::in_code(config).mask(config);
    let mut outcome =
        DiffOutcome { scenarios: 1, inputs: Some(world.inputs.clone()), ..DiffOutcome::default() };
    let resources = world.state.resources().filter(|it| it.1[0].address.is_managed());
    for (node, instances) in
        resources.filter_map(|(name, all)| Some((&config[config.node_of(name)?], all)))
    {
        let place = masked_code.place(node.span);
        let destroyed = Vec::from_iter(instances.iter().map(|it| {
            Destroyed {
                address: it.address.clone(),
                action: Action::Delete,
                verdict: Verdict::Removed,
                reason: format!(
                    "its {what} is deleted, so it stays only until someone runs `terraform destroy`"
                ),
                holds: node.resource().and_then(|it| it.facts.as_ref()?.holds),
                stores: node
                    .resource()
                    .and_then(|it| it.facts.as_ref())
                    .map(|it| it.stores)
                    .unwrap_or_default(),
                arguments: Vec::new(),
                is_accepted: false,
                line: SourceLine::in_base(&place),
                folder: run.folder.into(),
                environment: None,
                values: None,
                successor: None,
                has_ambiguous_successor: false,
                uncertainty: None,
            }
        }));
        if destroyed[0].holds_data() {
            let mut finding = findings::of_loss(&Vec::from_iter(&destroyed), place, true, false);
            finding.downgrade(Downgrade::Abandoned);
            outcome.findings.push(finding);
        }
        outcome.destroyed.extend(destroyed);
    }
    let missing = gaps::unevaluated(config, [], &masked_code).into_iter();
    outcome.omissions.extend(missing.map(|it| Omission {
        reason: OmissionReason::MissingModuleGone(it.reason.to_string()),
        ..it
    }));
    outcome.requests.extend(config.missing_modules.keys().filter_map(|it| config.request_of(*it)));
    run.locate(&mut outcome);
    outcome
}
