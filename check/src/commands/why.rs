//! `tfchurn why`: says whether each replacement in a real saved plan is needed.
//!
//! The plan's prior state and variables are simulated again. A verdict is given only where the
//! simulation plans the same replacement, so nothing rests on a guess.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::no_recreation::NoRecreation;
use tfchurn_oracles::invariants::stable_identity::{StableIdentity, shifts};
use tfchurn_oracles::invariants::unchanged_referent::UnchangedReferent;
use tfchurn_oracles::invariants::{Harm, Oracle, Violation};
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::{Project, RootModule, RootOptions};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::Config;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::guesses::{GuessedInputs, Tracker};
use tfchurn_sim::plan::{Action, Inputs, Plan, PlanRequest};
use tfchurn_sim::scenario::{SavedPlan, Step, World};
use tfchurn_sim::semantics::{NamedSemantics, Semantics};
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Privacy, Text, Value};

use super::verdicts::{self, GuessEvidence, Ruling};
use crate::report::finding::{Blame, Caveat, Finding};
use crate::report::refusal::Refusal;
use crate::report::verdict::Verdict;
use crate::secrets::{Disclosure, Secrets};

/// The explanation of a saved plan.
pub struct PlanExplanation {
    pub semantics: NamedSemantics,
    /// Whether Terraform stopped on an error, so that a complete plan may destroy more.
    pub is_partial: bool,
    pub replacements: Vec<ExplainedReplacement>,
    /// The root causes that replacements point to.
    pub causes: Vec<Finding>,
    /// Where the simulation disagrees with the real plan.
    pub differences: Vec<ActionMismatch>,
}

/// An instance for which the two plans differ, with the real action and the simulated one.
pub type ActionMismatch = (Address, Option<Action>, Option<Action>);

/// An instance that the real plan replaces, or recreates at another address.
pub struct ExplainedReplacement {
    pub address: Address,
    pub verdict: Verdict,
    pub reason: String,
    /// An index into [`PlanExplanation::causes`].
    pub cause: Option<usize>,
}

/// How many errors the simulation skips when the real plan stopped on an error.
const MAX_SKIPPED_ERRORS: usize = 100;

/// Rebuilds the world that the plan was made from. `given` supplies the variables that the plan omits.
fn world_of<'a>(
    config: &'a Config,
    given: Inputs,
    saved: &SavedPlan,
    semantics: Semantics,
) -> World<'a> {
    // Nothing that is stored can depend on an ephemeral variable.
    let ephemeral =
        config.root_variables().filter(|it| it.2.is_ephemeral && it.2.default.is_none());
    let placeholders = ephemeral.map(|(_, name, _)| (name.clone(), Value::opaque(name, &[])));
    let is_ephemeral = |name: &Text| config.root_variable(name).is_some_and(|it| it.is_ephemeral);
    let planned = saved.variables.clone().into_iter().filter(|it| !is_ephemeral(&it.0));
    // A plan does not say where a value came from. A value that no file here sets may come from the
    // environment, so it is treated as secret.
    let is_known = |name: &Text, value: &Value| {
        let configured =
            given.variables.get(name).or_else(|| config.root_variable(name)?.default.as_ref());
        configured.is_some_and(|it| it.to_json() == value.to_json())
    };
    let planned: Vec<_> = planned.filter(|(name, it)| !is_known(name, it)).collect();
    let mut inputs =
        Inputs { variables: placeholders.chain(given.variables.clone()).collect(), ..given };
    inputs.set(planned, Privacy::Secret);
    let mut world = World::new(config).with_inputs(inputs);
    world.state = saved.prior.clone();
    for _ in (0..MAX_SKIPPED_ERRORS).filter(|_| saved.is_partial) {
        let Err(error) = world.planner(semantics).plan(&world.state, PlanRequest::default()) else {
            break;
        };
        if !Arc::make_mut(&mut world.inputs.excused).insert(error.fault().span) {
            break;
        }
    }
    world
}

/// Returns the step to simulate. If an error cannot be skipped, the step targets only the instances
/// that the real plan reached.
fn step_for(world: &World, saved: &SavedPlan, semantics: Semantics) -> Step {
    let is_stuck = saved.is_partial
        && world.planner(semantics).plan(&world.state, PlanRequest::default()).is_err();
    Step {
        target: saved.actions.keys().filter(|_| is_stuck).map(Address::to_pattern).collect(),
        ..Step::default()
    }
}

/// Explains the saved plan `text`, which was read from `path` and made in the project's folder.
/// Simulates the release that made the plan, unless `given` names a semantics.
pub fn why(
    project: &Project,
    (path, text): (&Path, &str),
    given: &RootOptions,
) -> Result<PlanExplanation, Diagnostic> {
    let RootModule { config, inputs, .. } = RootModule::load(
        project,
        Path::new(""),
        &RootOptions { state: Some(path.into()), ..given.clone() },
    )?;
    let (config, semantics) = (&config, given.semantics.first().cloned());
    let saved = SavedPlan::parse(config, path, text)?;
    let named = semantics
        .or_else(|| NamedSemantics::parse(&saved.release).ok())
        .unwrap_or_else(NamedSemantics::latest);
    let world = world_of(config, inputs, &saved, named.semantics);
    let secrets = Secrets::of(&world, &[], named.semantics);
    let masked_code = secrets.mask(config);
    let (step, deployed) = (step_for(&world, &saved, named.semantics), Deployed::new(world));
    let trial = Trial::of_revision(&deployed, deployed.world.clone(), &step, named.semantics);
    let disclosure = Disclosure::of(&deployed.world, &secrets);
    let plan = trial.plan.as_ref().map_err(|error| {
        let help = match saved.is_partial {
            true => "Terraform stopped too, before it planned any change",
            false => {
                "check that this folder and `TF_WORKSPACE` are those that the plan was made in"
            }
        };
        disclosure.failure(error.fault(), &masked_code).with_help(help)
    })?;

    let (replacements, mut causes) = judge(&trial, plan, &saved.actions, &masked_code);
    causes.iter_mut().for_each(|it| it.restrict(&disclosure));
    Ok(PlanExplanation {
        semantics: named,
        is_partial: saved.is_partial,
        replacements,
        causes,
        differences: differences(&saved, plan),
    })
}

/// Rules on each instance that the `real` plan replaces, or recreates at another address. Also
/// returns the findings that cause those replacements.
fn judge(
    trial: &Trial,
    plan: &Plan,
    real: &BTreeMap<Address, Action>,
    masked_code: &Sources,
) -> (Vec<ExplainedReplacement>, Vec<Finding>) {
    let has_guessed_workspace = trial.edited_world.inputs.workspace.is_none();
    let unknowns = GuessedInputs {
        has_guessed_workspace,
        knows_data_sources: true,
        ..GuessedInputs::default()
    };
    let tracked = Tracker::run(&trial.planner(), &trial.edited_world.state, &unknowns);
    let destroying = Vec::from_iter(plan.changes.iter().filter(|it| it.action.destroys()));
    let evidence = GuessEvidence { old: None, new: &tracked, is_uncertain_guess: &|_| true };
    let rulings = trial
        .hindsight()
        .map(|it| verdicts::of(trial, &it.needed_changes, &destroying, evidence))
        .unwrap_or_default();
    let ruling = |(address, action): (&Address, &Action)| {
        let simulated = rulings.get(address).filter(|_| plan.action(address) == Some(*action));
        let is_made_again = |it: &&Ruling| {
            it.is_tied
                || (it.verdict == Verdict::Moved
                    && it.successor.as_ref().and_then(|it| real.get(it)) == Some(&Action::Create))
        };
        let unexplained = || {
            Ruling::new(
                Verdict::Undecided,
                "the simulation does not replace it, so it cannot tell why Terraform does",
            )
        };
        match action {
            Action::Replace => {
                Some((address.clone(), simulated.cloned().unwrap_or_else(unexplained)))
            }
            _ => Some((address.clone(), simulated.filter(is_made_again)?.clone())),
        }
    };
    let rulings: BTreeMap<Address, Ruling> = real.iter().filter_map(ruling).collect();
    let causes = causes(trial, plan, &rulings, masked_code);
    let replacement = |(address, Ruling { verdict, reason, .. }): (Address, Ruling)| {
        let among = |pick: fn(&Finding) -> &Vec<Address>| {
            causes.iter().position(|it| it.0 == verdict && pick(&it.1).contains(&address))
        };
        let cause = among(|it| &it.impact.victims).or_else(|| among(|it| &it.impact.cascade));
        ExplainedReplacement { address, verdict, reason, cause }
    };
    (rulings.into_iter().map(replacement).collect(), causes.into_iter().map(|it| it.1).collect())
}

/// Returns the findings behind the avoidable verdicts in `rulings`, each with the verdict it explains.
fn causes(
    trial: &Trial,
    plan: &Plan,
    rulings: &BTreeMap<Address, Ruling>,
    masked_code: &Sources,
) -> Vec<(Verdict, Finding)> {
    let shifted =
        plan.changes.chunk_by(|a, b| a.address.resource == b.address.resource).flat_map(shifts);
    let shifted = shifted.flat_map(|it| [it.from, it.to]).filter(|it| it.action.alters());
    let all: [(&dyn Oracle, Verdict, Vec<Violation>); 3] = [
        (&UnchangedReferent, Verdict::Needless, UnchangedReferent.judge(trial)),
        (&StableIdentity, Verdict::Shifted, Violation::of_changes(StableIdentity.name(), shifted)),
        (&NoRecreation, Verdict::Moved, NoRecreation.judge(trial)),
    ];
    let mut causes = Vec::new();
    for (oracle, verdict, violations) in all {
        let is_confirmed = |it: &&Violation| {
            it.harm > Harm::InPlace
                && it
                    .victims
                    .iter()
                    .any(|it| rulings.get(it).is_some_and(|it| it.verdict == verdict))
        };
        for violation in violations.iter().filter(is_confirmed) {
            let mut finding = Finding::new(trial, oracle, violation, Edit::RealPlan, masked_code);
            let shows = |other| {
                Trial::new(trial.before, trial.step, other).is_ok_and(|it| {
                    oracle.judge(&it).iter().any(|seen| seen.node == violation.node)
                })
            };
            finding.cause.blame = Blame::of(trial.config(), trial.semantics, |other| {
                verdict != Verdict::Needless || shows(other)
            });
            withhold_unreadable_blocks(&mut finding, trial);
            causes.push((verdict, finding));
        }
    }
    causes
}

/// Drops the suggested `moved` blocks if the code allows a release that cannot read them. No further
/// proof is needed, since a saved plan covers a single environment.
fn withhold_unreadable_blocks(finding: &mut Finding, trial: &Trial) {
    if !finding.text.moved.is_empty() && !crate::fix::admits_moved(trial.config()) {
        finding.text.moved.clear();
        finding.text.caveats.push(Caveat::NoBlocks(Refusal::ReleaseTooOld));
    }
}

fn differences(saved: &SavedPlan, plan: &Plan) -> Vec<ActionMismatch> {
    let simulated = plan.changes.iter().map(|it| &it.address).filter(|_| !saved.is_partial);
    let addresses: BTreeSet<&Address> = saved.actions.keys().chain(simulated).collect();
    let both = addresses
        .into_iter()
        .map(|it| (it.clone(), saved.actions.get(it).copied(), plan.action(it)));
    both.filter(|(_, real, simulated)| real != simulated).collect()
}
