//! A root or an environment that is new has nothing to destroy, and creates all that it declares.

use tfchurn_project::RootModule;
use tfchurn_sim::diagnostic::Diagnostic;

use super::environment::Run;
use super::outcome::Outcome;
use crate::commands::gaps;
use crate::report::omission::{Omission, Reason};
use crate::report::plan::{Planned, PlannedAction};
use crate::secrets::Secrets;

pub fn of(run: &Run, head: Result<RootModule, Diagnostic>) -> Outcome {
    let mut outcome = Outcome { scenarios: 1, ..Outcome::default() };
    if let Err(why) = head.and_then(|it| add_instances(run, &it, &mut outcome)) {
        outcome
            .omissions
            .push(Omission::of_folder(run.folder, Reason::CreatesUnlisted(why.message)));
    }
    outcome
}

fn add_instances(run: &Run, head: &RootModule, outcome: &mut Outcome) -> Result<(), Diagnostic> {
    let config = &head.config;
    outcome.requests.extend(config.missing_modules.keys().filter_map(|it| config.request_of(*it)));
    let starts = run.starts(head)?;
    let Some(start) = starts.all.first() else {
        return starts.failure.as_ref().map_or(Ok(()), |it| Err(run.failure(head, it)));
    };
    let created = start.deployed.world.state.managed().map(|it| {
        let is_imported = config.imports.iter().any(|own| own.matches(&it.address));
        Planned::new(
            &it.address,
            if is_imported { PlannedAction::Import } else { PlannedAction::Create },
        )
    });
    outcome.planned.extend(created);
    let unlisted =
        |it: Omission| Omission { reason: Reason::CreatesUnlisted(it.reason.to_string()), ..it };
    let missing = gaps::unevaluated(config, [], &Secrets::in_code(config).mask(config));
    outcome.omissions.extend(missing.into_iter().map(unlisted));
    Ok(())
}
