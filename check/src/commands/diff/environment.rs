//! One root in one environment: the values to compare its two versions with.

use std::path::Path;

use rayon::prelude::*;
use tfchurn_explore::{Breadth, Progress, Seeds, Starts};
use tfchurn_project::RootModule;
use tfchurn_sim::diagnostic::{Diagnostic, Fault};
use tfchurn_sim::scenario::World;
use tfchurn_sim::state::State;

use super::changes::Changes;
use super::comparison::Comparison;
use super::outcome::Outcome;
use super::variants::Variant;
use super::{guesses, omissions, unresolved};
use crate::commands::options::Options;
use crate::commands::units;
use crate::report::finding::Doubt;
use crate::report::omission::{Omission, Reason};
use crate::secrets::{Disclosure, Secrets};

/// What holds for an environment, and for all that it is split into.
#[derive(Clone, Copy)]
pub struct Manner {
    has_values: bool,
    takes_callers_values: bool,
}

impl Manner {
    /// For what is new, which is planned with its own values alone.
    pub const AS_GIVEN: Manner = Manner { has_values: true, takes_callers_values: false };
    pub fn of(base: &RootModule, variant: &Variant) -> Manner {
        let is_given = variant.environments[0].is_some() || base.given.state.is_some();
        Manner {
            has_values: is_given || base.has_values(),
            takes_callers_values: !is_given && base.takes_callers_values(),
        }
    }
}

pub struct Run<'a> {
    /// As the user names it.
    pub folder: &'a Path,
    pub variant: &'a Variant,
    pub manner: Manner,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
}

impl Run<'_> {
    /// A root with no values of its own is also tried with its examples', and with grown ones.
    fn breadth(&self) -> Breadth {
        if self.manner.has_values || self.variant.is_assumed {
            Breadth::Given
        } else {
            Breadth::All
        }
    }

    pub fn starts<'m>(&self, base: &'m RootModule) -> Result<Starts<'m>, Diagnostic> {
        let state: Option<State> =
            base.given.state.as_ref().map(|it| base.import_state(it)).transpose()?;
        let seeds = Seeds {
            chosen: base.chosen.clone(),
            breadth: self.breadth(),
            ..Seeds::only(&base.inputs, state)
        };
        Ok(Starts::find(&base.config, base.semantics[0].semantics, seeds, self.progress))
    }

    /// `fault`, with only what may be shown.
    pub fn failure(&self, module: &RootModule, fault: &Fault) -> Diagnostic {
        let world = World::new(&module.config).with_inputs(module.inputs.clone());
        let secrets = Secrets::of(&world, &[], module.semantics[0].semantics);
        Disclosure::of(&world, &secrets).failure(fault, &secrets.mask(&module.config))
    }

    pub fn unapplied(&self, base: &RootModule, fault: &Fault) -> Diagnostic {
        let failure = self.failure(base, fault);
        let place: String = self.variant.name().iter().map(|it| format!(" in `{it}`")).collect();
        Diagnostic {
            message: format!("the base cannot be applied{place}: {}", failure.message),
            ..failure
        }
    }

    /// Says on each part of `outcome` where it is from.
    pub fn locate(&self, outcome: &mut Outcome) {
        let (name, picks) = (self.variant.name(), self.variant.picks());
        outcome.environment.clone_from(&name);
        for own in &mut outcome.destroyed {
            own.environment.clone_from(&name);
            own.values = picks.clone().or(own.values.take());
        }
        for finding in &mut outcome.findings {
            finding.site.folder = self.folder.into();
            finding.site.environments.extend(name.clone());
            if self.variant.is_assumed {
                finding.soften(Doubt::AssumedEnvironment);
            }
        }
    }
}

/// `is_reached` goes by what has been read so far. The outcome has no scenario if it never holds.
pub fn compare(
    run: &Run,
    [base, head]: [&RootModule; 2],
    is_reached: &dyn Fn() -> bool,
) -> Outcome {
    let reads_files = base.config.reads_files();
    if !reads_files && !is_reached() {
        let (unresolved, inputs) = (unresolved::of_unit(base), Some(base.inputs.clone()));
        return Outcome { unresolved, inputs, ..Outcome::default() };
    }
    let starts = match run.starts(base) {
        Ok(starts) => starts,
        Err(failure) => return Outcome::failed(failure),
    };
    let Manner { has_values, takes_callers_values } = run.manner;
    let (paths, choices) = match reads_files {
        true => unresolved::of_code(base, &starts, !has_values, takes_callers_values),
        false => Default::default(),
    };
    let mut outcome = match &starts.failure {
        _ if !is_reached() => Outcome::default(),
        Some(fault) if starts.all.is_empty() => {
            let choices = guesses::until_failure(base).choices;
            Outcome {
                open: choices.keys().cloned().collect(),
                choices,
                ..Outcome::failed(run.unapplied(base, fault))
            }
        }
        _ => of_starts(run, [base, head], &starts),
    };
    outcome.unresolved = &paths | &unresolved::of_unit(base);
    outcome.add_choices(&choices);
    outcome.inputs = starts.all.first().map(|it| it.deployed.world.inputs.clone());
    [base, head]
        .into_iter()
        .flat_map(|it| &it.unit)
        .for_each(|it| outcome.add_choices(&it.guess_uses.choices));
    outcome
        .omissions
        .extend([units::assumptions(head), units::changed_assumptions(base, head)].concat());
    run.locate(&mut outcome);
    outcome
}

fn of_starts(run: &Run, modules @ [base, head]: [&RootModule; 2], starts: &Starts) -> Outcome {
    let (changes, semantics) =
        (Changes::between(&base.config, &head.config), head.semantics[0].semantics);
    let mut secrets = Secrets::of_starts(
        &World::new(changes.base).with_inputs(base.inputs.clone()),
        starts,
        semantics,
    );
    let mut own = Secrets::in_code(&head.config);
    for start in &starts.all {
        let mut inputs = start.deployed.world.inputs.clone();
        inputs.variables.extend(head.inputs.variables.clone());
        own.add_applied(&World::new(&head.config).with_inputs(inputs), semantics);
    }
    secrets.share(&mut own);
    let shown = [secrets.mask(changes.base), own.mask(&head.config)];
    let comparison = Comparison {
        changes: &changes,
        secrets: &own,
        shown: shown.each_ref(),
        folder: run.folder,
        takes_callers_values: run.manner.takes_callers_values,
        tries_more_values: run.breadth() == Breadth::All,
        draws: run.options.draws,
        starts,
        modules,
    };
    let tried = starts.all.par_iter().enumerate().filter(|_| !run.progress.should_stop());
    let mut outcome =
        Outcome::of_starts(tried.map(|(at, it)| comparison.of_start(it, at == 0)).collect());
    let is_cut_short = outcome.scenarios < starts.all.len() || starts.untried > 0;
    outcome
        .omissions
        .extend(is_cut_short.then(|| Omission::of_folder(run.folder, Reason::OutOfTime)));
    outcome.omissions.extend(
        omissions::of_guessed(base, starts, &shown[0]).filter(|_| !run.manner.takes_callers_values),
    );
    Outcome { scenarios: outcome.scenarios.max(1), ..outcome }
}
