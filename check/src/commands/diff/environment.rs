//! Compares a root in one environment: finds the starts of the base, and compares from each of them.

use std::path::Path;

use rayon::prelude::*;
use tfchurn_explore::{Breadth, Progress, Seeds, Starts};
use tfchurn_project::RootModule;
use tfchurn_sim::diagnostic::{Diagnostic, SpanError};
use tfchurn_sim::scenario::World;
use tfchurn_sim::state::State;

use super::code_diff::CodeDiff;
use super::comparison::RevisionComparison;
use super::outcome::DiffOutcome;
use super::variants::DeploymentVariant;
use super::{guesses, omissions, unresolved};
use crate::commands::options::Options;
use crate::commands::units;
use crate::report::finding::Downgrade;
use crate::report::omission::{Omission, OmissionReason};
use crate::secrets::{Disclosure, Secrets};

/// Where a root's values come from, in an environment and in every variant that it is split into.
#[derive(Clone, Copy)]
pub struct ValueOrigin {
    /// Whether the root has real values, from its files, an environment or a state.
    has_values: bool,
    /// Whether the root is a module whose callers may pass any value.
    takes_callers_values: bool,
}

impl ValueOrigin {
    /// For a new root or environment, which is planned with its given values only.
    pub const AS_GIVEN: ValueOrigin = ValueOrigin { has_values: true, takes_callers_values: false };
    pub fn of(base: &RootModule, variant: &DeploymentVariant) -> ValueOrigin {
        let is_given = variant.environments[0].is_some() || base.given.state.is_some();
        ValueOrigin {
            has_values: is_given || base.has_values(),
            takes_callers_values: !is_given && base.takes_callers_values(),
        }
    }
}

/// The comparison of one root in one variant.
pub struct VariantRun<'a> {
    /// The root's folder, as the user names it.
    pub folder: &'a Path,
    pub variant: &'a DeploymentVariant,
    pub value_origin: ValueOrigin,
    pub options: &'a Options,
    pub progress: &'a dyn Progress,
}

impl VariantRun<'_> {
    /// A root without values is also tried with the values of its examples, and with generated ones.
    fn breadth(&self) -> Breadth {
        if self.value_origin.has_values || self.variant.is_assumed {
            Breadth::Given
        } else {
            Breadth::All
        }
    }

    pub fn starts<'m>(&self, base: &'m RootModule) -> Result<Starts<'m>, Diagnostic> {
        let state: Option<State> =
            base.given.state.as_ref().map(|it| base.import_state(it)).transpose()?;
        let seeds = Seeds {
            explicit_variables: base.explicit_variables.clone(),
            breadth: self.breadth(),
            ..Seeds::only(&base.inputs, state)
        };
        Ok(Starts::find(&base.config, base.semantics[0].semantics, seeds, self.progress))
    }

    /// Turns `fault` into a diagnostic that contains only what may be shown.
    pub fn failure(&self, module: &RootModule, fault: &SpanError) -> Diagnostic {
        let world = World::new(&module.config).with_inputs(module.inputs.clone());
        let secrets = Secrets::of(&world, &[], module.semantics[0].semantics);
        Disclosure::of(&world, &secrets).failure(fault, &secrets.mask(&module.config))
    }

    /// Returns the diagnostic for a base that cannot be applied.
    pub fn unapplied(&self, base: &RootModule, fault: &SpanError) -> Diagnostic {
        let failure = self.failure(base, fault);
        let place: String = self.variant.name().iter().map(|it| format!(" in `{it}`")).collect();
        Diagnostic {
            message: format!("the base cannot be applied{place}: {}", failure.message),
            ..failure
        }
    }

    /// Labels each part of `outcome` with the folder and the environment that it comes from.
    pub fn locate(&self, outcome: &mut DiffOutcome) {
        let (name, picks) = (self.variant.name(), self.variant.picks());
        outcome.environment.clone_from(&name);
        for destroyed in &mut outcome.destroyed {
            destroyed.environment.clone_from(&name);
            destroyed.values = picks.clone().or(destroyed.values.take());
        }
        for finding in &mut outcome.findings {
            finding.site.folder = self.folder.into();
            finding.site.environments.extend(name.clone());
            if self.variant.is_assumed {
                finding.downgrade(Downgrade::AssumedEnvironment);
            }
        }
    }
}

/// Compares the base with the head. `is_reached` says whether the change touches any file that has
/// been read so far. If it stays false, the outcome has no scenarios.
pub fn compare(
    run: &VariantRun,
    [base, head]: [&RootModule; 2],
    is_reached: &dyn Fn() -> bool,
) -> DiffOutcome {
    let reads_files = base.config.reads_files();
    if !reads_files && !is_reached() {
        let (unresolved, inputs) = (unresolved::of_unit(base), Some(base.inputs.clone()));
        return DiffOutcome { unresolved, inputs, ..DiffOutcome::default() };
    }
    let starts = match run.starts(base) {
        Ok(starts) => starts,
        Err(failure) => return DiffOutcome::failed(failure),
    };
    let ValueOrigin { has_values, takes_callers_values } = run.value_origin;
    let (paths, choices) = match reads_files {
        true => unresolved::of_code(base, &starts, !has_values, takes_callers_values),
        false => Default::default(),
    };
    let mut outcome = match &starts.failure {
        _ if !is_reached() => DiffOutcome::default(),
        Some(fault) if starts.all.is_empty() => {
            let choices = guesses::until_failure(base).choices;
            DiffOutcome {
                deciding_guesses: choices.keys().cloned().collect(),
                choices,
                ..DiffOutcome::failed(run.unapplied(base, fault))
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

fn of_starts(
    run: &VariantRun,
    modules @ [base, head]: [&RootModule; 2],
    starts: &Starts,
) -> DiffOutcome {
    let (changes, semantics) =
        (CodeDiff::between(&base.config, &head.config), head.semantics[0].semantics);
    let mut secrets = Secrets::of_starts(
        &World::new(changes.base).with_inputs(base.inputs.clone()),
        starts,
        semantics,
    );
    let mut head_secrets = Secrets::in_code(&head.config);
    for start in &starts.all {
        let mut inputs = start.deployed.world.inputs.clone();
        inputs.variables.extend(head.inputs.variables.clone());
        head_secrets.add_applied(&World::new(&head.config).with_inputs(inputs), semantics);
    }
    secrets.share(&mut head_secrets);
    let masked_code = [secrets.mask(changes.base), head_secrets.mask(&head.config)];
    let comparison = RevisionComparison {
        changes: &changes,
        secrets: &head_secrets,
        masked_code: masked_code.each_ref(),
        folder: run.folder,
        takes_callers_values: run.value_origin.takes_callers_values,
        tries_more_values: run.breadth() == Breadth::All,
        draws_pictures: run.options.draws_pictures,
        starts,
        modules,
    };
    let tried = starts.all.par_iter().enumerate().filter(|_| !run.progress.should_stop());
    let mut outcome =
        DiffOutcome::of_starts(tried.map(|(at, it)| comparison.of_start(it, at == 0)).collect());
    let is_cut_short = outcome.scenarios < starts.all.len() || starts.untried > 0;
    outcome
        .omissions
        .extend(is_cut_short.then(|| Omission::of_folder(run.folder, OmissionReason::OutOfTime)));
    outcome.omissions.extend(
        omissions::of_guessed_variables(base, starts, &masked_code[0])
            .filter(|_| !run.value_origin.takes_callers_values),
    );
    DiffOutcome { scenarios: outcome.scenarios.max(1), ..outcome }
}
