//! `tfchurn why`: for each replacement in a real saved plan, whether it is needed.
//!
//! The plan's prior state and variables are simulated again. A verdict is given only where the
//! simulation plans the same replacement, so nothing rests on a guess.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use tfchurn_oracles::edit::Edit;
use tfchurn_oracles::invariants::no_recreation::NoRecreation;
use tfchurn_oracles::invariants::stable_identity::{StableIdentity, shifts};
use tfchurn_oracles::invariants::unchanged_referent::{UnchangedReferent, needless};
use tfchurn_oracles::invariants::{Harm, Oracle, Violation};
use tfchurn_oracles::trace::{Source, Trace};
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_project::{Given, RootModule};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, Folder};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::plan::{Action, Change, Inputs, Plan, Reason, Request};
use tfchurn_sim::scenario::{SavedPlan, Step, World};
use tfchurn_sim::semantics::{Named, Semantics};
use tfchurn_sim::value::{Text, Value};

use crate::finding::{Blame, Finding};
use crate::secrets::{Disclosure, Secrets};
use crate::verdict::Verdict;

pub struct Account {
    pub semantics: Named,
    /// Whether Terraform stopped on an error, so that a whole plan may destroy more.
    pub is_partial: bool,
    pub replacements: Vec<Replacement>,
    /// The root causes that replacements point to.
    pub causes: Vec<Finding>,
    pub differences: Vec<Difference>,
}

/// An instance for which the two plans differ, with the real action and the simulated one.
pub type Difference = (Address, Option<Action>, Option<Action>);

pub struct Replacement {
    pub address: Address,
    pub verdict: Verdict,
    pub reason: String,
    /// A position in the account's causes.
    pub cause: Option<usize>,
}

/// How many errors of a plan that Terraform stopped are gone past.
const MOST_ERRORS: usize = 100;

/// What the plan was made from. `given` fills in the variables that a plan leaves out.
fn world_of<'a>(
    config: &'a Config,
    given: Inputs,
    saved: &SavedPlan,
    semantics: Semantics,
) -> World<'a> {
    // Nothing that is stored can depend on an ephemeral variable.
    let ephemeral =
        config.root_variables().filter(|it| it.2.is_ephemeral && it.2.default.is_none());
    let stand_ins = ephemeral.map(|(_, name, _)| (name.clone(), Value::opaque(name, &[])));
    let is_ephemeral = |name: &Text| config.root_variable(name).is_some_and(|it| it.is_ephemeral);
    let planned = saved.variables.clone().into_iter().filter(|it| !is_ephemeral(&it.0));
    let variables = stand_ins.chain(given.variables).chain(planned).collect();
    let mut world = World::new(config).with_inputs(Inputs { variables, ..given });
    world.state = saved.prior.clone();
    for _ in (0..MOST_ERRORS).filter(|_| saved.is_partial) {
        let Err(error) = world.planner(semantics).plan(&world.state, Request::default()) else {
            break;
        };
        if !Arc::make_mut(&mut world.inputs.excused).insert(error.fault().span) {
            break;
        }
    }
    world
}

/// Where an error cannot be gone past, only what the real plan came to is planned.
fn as_far_as_it_got(world: &World, saved: &SavedPlan, semantics: Semantics) -> Step {
    let is_stuck = saved.is_partial
        && world.planner(semantics).plan(&world.state, Request::default()).is_err();
    Step {
        target: saved.actions.keys().filter(|_| is_stuck).map(Address::to_pattern).collect(),
        ..Step::default()
    }
}

/// `folder` is where the plan was made that the file `path` holds as `text`. Unless a semantics is
/// `given`, the release that made it is simulated.
pub fn why(
    folder: Folder,
    (path, text): (&Path, &str),
    given: &Given,
) -> Result<Account, Diagnostic> {
    let RootModule { config, inputs, .. } =
        RootModule::load(folder, &Given { state: Some(path.into()), ..given.clone() })?;
    let (config, semantics) = (&config, given.semantics.first().cloned());
    let saved = SavedPlan::parse(config, path, text)?;
    let named =
        semantics.or_else(|| Named::parse(&saved.release).ok()).unwrap_or_else(Named::latest);
    let world = world_of(config, inputs, &saved, named.semantics);
    let secrets = Secrets::of(&world, &[], named.semantics);
    let shown = secrets.mask(config);
    let (step, deployed) =
        (as_far_as_it_got(&world, &saved, named.semantics), Deployed::new(world));
    let trial = Trial::of_revision(&deployed, deployed.world.clone(), &step, named.semantics);
    let disclosure = Disclosure::of(&deployed.world, &secrets);
    let plan = trial.plan.as_ref().map_err(|error| {
        let help = match saved.is_partial {
            true => "Terraform stopped too, before it planned any change",
            false => {
                "check that this folder and `TF_WORKSPACE` are those that the plan was made in"
            }
        };
        disclosure.failure(trial.edited.locate(error), &shown).with_help(help)
    })?;

    let mut account = Account {
        semantics: named,
        is_partial: saved.is_partial,
        replacements: Vec::new(),
        causes: Vec::new(),
        differences: differences(&saved, plan),
    };
    let mut judge = Judge { trial: &trial, needless: needless(&trial), rooted: BTreeMap::new() };
    let shifted =
        plan.changes.chunk_by(|a, b| a.address.resource == b.address.resource).flat_map(shifts);
    let shifted = Violation::of_changes(
        StableIdentity.name(),
        shifted.flat_map(|it| [it.from, it.to]).filter(|it| it.action.alters()),
    );
    let violations = UnchangedReferent
        .judge(&trial)
        .into_iter()
        .map(|it| (&UnchangedReferent as &dyn Oracle, Verdict::Needless, it));
    for (oracle, verdict, violation) in violations
        .chain(shifted.into_iter().map(|it| (&StableIdentity as &dyn Oracle, Verdict::Shifted, it)))
    {
        let mut finding = Finding::new(&trial, oracle, &violation, Edit::RealPlan, &shown);
        finding.censor(&disclosure);
        let shows = |other| {
            Trial::new(&deployed, &step, other)
                .is_ok_and(|it| oracle.judge(&it).iter().any(|own| own.node == violation.node))
        };
        finding.cause.blame =
            Blame::of(config, trial.semantics, |other| verdict == Verdict::Shifted || shows(other));
        if violation.harm > Harm::InPlace
            && violation.victims.iter().any(|it| saved.actions.get(it) == Some(&Action::Replace))
        {
            judge.rooted.extend(
                finding
                    .impact
                    .victims
                    .iter()
                    .map(|it| (it.clone(), (verdict, account.causes.len(), true))),
            );
            for follower in &finding.impact.cascade {
                judge.rooted.entry(follower.clone()).or_insert((
                    verdict,
                    account.causes.len(),
                    false,
                ));
            }
            account.causes.push(finding);
        }
    }
    let replaced = saved.actions.iter().filter(|(_, action)| **action == Action::Replace);
    account.replacements =
        replaced.map(|(address, _)| judge.replacement(address, plan.change(address))).collect();
    add_moved(&trial, &saved.actions, &mut account, |violation| {
        let mut finding = Finding::new(&trial, &NoRecreation, violation, Edit::RealPlan, &shown);
        finding.censor(&disclosure);
        finding
    });
    Ok(account)
}

fn differences(saved: &SavedPlan, plan: &Plan) -> Vec<Difference> {
    let simulated = plan.changes.iter().map(|it| &it.address).filter(|_| !saved.is_partial);
    let addresses: BTreeSet<&Address> = saved.actions.keys().chain(simulated).collect();
    let both = addresses
        .into_iter()
        .map(|it| (it.clone(), saved.actions.get(it).copied(), plan.action(it)));
    both.filter(|(_, real, simulated)| real != simulated).collect()
}

/// Adds the instances that the `real` plan deletes and creates again at another address.
fn add_moved(
    trial: &Trial,
    real: &BTreeMap<Address, Action>,
    account: &mut Account,
    explain: impl Fn(&Violation) -> Finding,
) {
    for violation in NoRecreation.judge(trial) {
        let pairs = violation
            .victims
            .iter()
            .filter_map(|old| Some((old, trial.recreations().same.get(old)?)));
        let pairs = pairs.filter(|(old, new)| {
            (real.get(old), real.get(new)) == (Some(&Action::Delete), Some(&Action::Create))
        });
        let (known, cause) = (account.replacements.len(), Some(account.causes.len()));
        account.replacements.extend(pairs.map(|(old, new)| Replacement {
            address: old.clone(),
            verdict: Verdict::Moved,
            reason: format!("it is created again as `{new}`"),
            cause,
        }));
        account.causes.extend((account.replacements.len() > known).then(|| explain(&violation)));
    }
}

struct Judge<'a> {
    trial: &'a Trial<'a, 'a>,
    needless: BTreeSet<Address>,
    /// The verdict, the cause, and whether the instance is a direct victim.
    rooted: BTreeMap<Address, (Verdict, usize, bool)>,
}

impl Judge<'_> {
    fn replacement(&self, address: &Address, simulated: Option<&Change>) -> Replacement {
        let rooted = self.rooted.get(address);
        let (verdict, reason) = match (simulated.filter(|it| it.action == Action::Replace), rooted)
        {
            (None, _) => (
                Verdict::Undecided,
                "the simulation does not replace it, so it cannot tell why Terraform does".into(),
            ),
            (Some(change), _) if change.reason == Reason::Tainted => {
                (Verdict::Needed, "it is tainted, or `-replace` names it".into())
            }
            (_, Some((Verdict::Shifted, _, true))) => {
                (Verdict::Shifted, "its key now belongs to another element".into())
            }
            (_, Some((Verdict::Needless, _, true))) => {
                (Verdict::Needless, "an argument is unknown, but comes out the same".into())
            }
            _ if self.needless.contains(address) => {
                (Verdict::Needless, "it follows from another needless change".into())
            }
            (_, Some((Verdict::Shifted, ..))) => {
                (Verdict::Shifted, "it refers to an instance that shifts".into())
            }
            (Some(change), _) => self.needed(change),
        };
        let cause = rooted
            .filter(|_| matches!(verdict, Verdict::Needless | Verdict::Shifted))
            .map(|(_, at, _)| *at);
        Replacement { address: address.clone(), verdict, reason, cause }
    }

    /// Whether no workspace was named, and the `forcing` arguments only now hold the usual one.
    fn rests_on_default_workspace(&self, done: &Change, forcing: &[&str]) -> bool {
        let names_it = |all: &Value, name: &str| {
            let mut is_named =
                |part: &Value| part.as_str().is_some_and(|it| it.contains("default"));
            all.get(name).is_some_and(|argument| argument.any(&mut is_named))
        };
        let is_new = |name: &&str| {
            names_it(&done.after, name)
                && done.before.as_ref().is_some_and(|it| !names_it(&it.value, name))
        };
        let mut files = self.trial.config().sources.files();
        self.trial.edited.inputs.workspace.is_none()
            && forcing.iter().any(is_new)
            && files.any(|(_, file)| file.text.contains("terraform.workspace"))
    }

    fn needed(&self, planned: &Change) -> (Verdict, String) {
        let Some(done) =
            self.trial.hindsight().ok().and_then(|it| it.done.change(&planned.address))
        else {
            return (Verdict::Undecided, "the step cannot be carried out in the simulation".into());
        };
        let forcing: Vec<_> = done
            .causes
            .iter()
            .filter(|it| it.effect.replaces())
            .map(|it| it.argument.as_str())
            .collect();
        if self.rests_on_default_workspace(done, &forcing) {
            let reason = "it changes only if the workspace is `default`; set `TF_WORKSPACE`";
            return (Verdict::Undecided, reason.into());
        }
        let trace = Trace::of_hindsight(&self.trial.planner(), &self.trial.edited.state);
        let sources = forcing
            .iter()
            .flat_map(|name| trace.iter().flat_map(|it| it.sources(&planned.address, name)));
        let unread = sources.filter_map(|source| match source {
            Source::Attribute { instance, .. } if !instance.is_managed() => Some(instance),
            _ => None,
        });
        // A value that we made up for a data source says nothing about what the cloud will answer.
        let is_made_up = |it: &&Address| {
            let is_derived = self.trial.config().resource(&it.resource).is_some_and(|own| {
                own.schema.fields.iter().any(|field| field.derivation.is_some())
            });
            !is_derived && self.trial.plan.as_ref().is_ok_and(|plan| plan.change(it).is_some())
        };
        match (unread.into_iter().find(is_made_up), &forcing[..]) {
            (Some(source), _) => (
                Verdict::Undecided,
                format!("it depends on `{source}`, which is read only at apply"),
            ),
            (None, []) => (Verdict::Needed, "`replace_triggered_by` fires".into()),
            (None, names) => {
                (Verdict::Needed, format!("`{}` really changes", names.join("` and `")))
            }
        }
    }
}
