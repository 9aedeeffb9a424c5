//! Handles a new root or environment, which destroys nothing and creates everything that it declares.

use tfchurn_project::RootModule;
use tfchurn_sim::diagnostic::Diagnostic;

use super::environment::VariantRun;
use super::outcome::DiffOutcome;
use crate::commands::gaps;
use crate::report::omission::{Omission, OmissionReason};
use crate::report::plan::{PlannedAction, PlannedChange};
use crate::secrets::Secrets;

pub fn of(run: &VariantRun, head: Result<RootModule, Diagnostic>) -> DiffOutcome {
    let mut outcome = DiffOutcome { scenarios: 1, ..DiffOutcome::default() };
    if let Err(why) = head.and_then(|it| add_instances(run, &it, &mut outcome)) {
        outcome
            .omissions
            .push(Omission::of_folder(run.folder, OmissionReason::CreatesUnlisted(why.message)));
    }
    outcome
}

fn add_instances(
    run: &VariantRun,
    head: &RootModule,
    outcome: &mut DiffOutcome,
) -> Result<(), Diagnostic> {
    let config = &head.config;
    outcome.requests.extend(config.missing_modules.keys().filter_map(|it| config.request_of(*it)));
    let starts = run.starts(head)?;
    let Some(start) = starts.all.first() else {
        return starts.failure.as_ref().map_or(Ok(()), |it| Err(run.failure(head, it)));
    };
    let created = start.deployed.world.state.managed().map(|it| {
        let is_imported = config.imports.iter().any(|import| import.matches(&it.address));
        PlannedChange::new(
            &it.address,
            if is_imported { PlannedAction::Import } else { PlannedAction::Create },
        )
    });
    outcome.planned.extend(created);
    let unlisted = |it: Omission| Omission {
        reason: OmissionReason::CreatesUnlisted(it.reason.to_string()),
        ..it
    };
    let missing = gaps::unevaluated(config, [], &Secrets::in_code(config).mask(config));
    outcome.omissions.extend(missing.into_iter().map(unlisted));
    Ok(())
}
