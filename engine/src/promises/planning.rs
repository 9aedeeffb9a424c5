//! The promises about a plan's content: it replaces what it must, it is empty when nothing has
//! changed, and it leaves alone what no edit reaches.

use tfchurn_providers::cloud::CloudOperation;
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::scenario::{Refresh, Step};

use super::execution::heading;
use super::timeline::start_line;
use super::{Breach, FaultEvidence, PlannerFaultKind};
use crate::dependencies::share_modules;
use crate::plan_output::{PlanAction, PlannedChange};
use crate::session::StepAttempt;

pub fn check(attempt: &StepAttempt, previous: Option<&StepAttempt>, is_sound: bool) -> Vec<Breach> {
    let Some(previous) = previous else { return Vec::new() };
    let mut all = not_replaced(attempt);
    let was_fully_applied = previous.step.is_complete()
        && previous.step.refresh == Refresh::First
        && previous.observed.is_success();
    let has_no_edits = *attempt.step == Step { refresh: attempt.step.refresh, ..Step::default() };
    if is_sound && was_fully_applied && has_no_edits && !attempt.observed.is_plan_empty() {
        all.extend(nonempty_plan_breaches(attempt));
    }
    for change in changed(attempt) {
        let address = &change.address;
        let breach = |fault, why: &str| {
            let line = heading(&attempt.observed, address);
            let expectation =
                format!("`{address}` was to be left alone, as {why}, and the plan says `{line}`");
            Breach::new(fault, expectation, FaultEvidence::Prints(line)).on(address)
        };
        if was_fully_applied && attempt.step.keeps.iter().any(|it| it.matches(address)) {
            all.push(match change.previous_address {
                Some(_) => breach(PlannerFaultKind::ImpureMove, "it only moves"),
                None => {
                    breach(PlannerFaultKind::NeedlessChange, "nothing that it depends on changes")
                }
            });
        }
        if !attempt.step.destroy
            && change.verbs() == [PlanAction::Delete]
            && is_in_sibling_module(attempt.step, address)
        {
            all.push(breach(PlannerFaultKind::OutsideTarget, "no target depends on it"));
        }
    }
    all
}

fn changed<'a>(attempt: &'a StepAttempt) -> impl Iterator<Item = &'a PlannedChange> {
    attempt.observed.changes.iter().filter(|it| !it.does(PlanAction::NoOp))
}

/// The breaches for a plan that should have been empty and is not.
fn nonempty_plan_breaches(attempt: &StepAttempt) -> Vec<Breach> {
    let fault = if attempt.step.refresh == Refresh::Only {
        PlannerFaultKind::FalseDrift
    } else {
        PlannerFaultKind::SecondPlan
    };
    let breach = Breach::new(
        fault,
        "the plan was to be empty, as nothing changed since the last apply".into(),
        FaultEvidence::HasChanges,
    );
    let named = changed(attempt).map(|it| &it.address).chain(&attempt.observed.drifted);
    let mut all = Vec::from_iter(named.map(|it| breach.clone().on(it)));
    // A plan does not show changes to an object's metadata in the state, so compare the entries.
    for (old, new) in attempt
        .observed
        .before
        .iter()
        .zip(&attempt.observed.after)
        .filter(|it| fault == PlannerFaultKind::FalseDrift && it.0.id == it.1.id)
    {
        let keys =
            [old, new].into_iter().flat_map(|it| it.entry.as_object()).flat_map(|it| it.keys());
        let differing = keys.filter(|it| old.entry[it] != new.entry[it]).max();
        all.extend(
            differing.map(|it| breach.clone().on(&old.address).because(format!("in `{it}`"))),
        );
    }
    if all.is_empty() { vec![breach] } else { all }
}

fn not_replaced(attempt: &StepAttempt) -> Vec<Breach> {
    let StepAttempt { observed, step, .. } = attempt;
    // An empty plan lists no changes, not even no-ops, so take what it keeps from the state.
    let listed = observed
        .changes
        .iter()
        .filter(|it| it.does(PlanAction::NoOp) || it.does(PlanAction::Update));
    let unlisted =
        observed.before.iter().filter(|_| observed.is_plan_empty() && step.is_complete());
    let kept = (listed.filter(|it| it.deposed.is_none()).map(|it| (&it.address, it.id())))
        .chain(unlisted.map(|it| (&it.address, Some(it.id.as_str()))));
    let breach = |(address, id): (&Address, Option<&str>)| {
        let (cause, why) =
            match observed.before.iter().any(|it| it.is_tainted && Some(&*it.id) == id) {
                true => ("tainted", "it is tainted".into()),
                false if step.replace.contains(address) => {
                    ("-replace", "`-replace` names it".into())
                }
                false => trigger_of(attempt, address)?,
            };
        let expectation =
            format!("`{address}` was to be replaced, as {why}, and the plan keeps it");
        let evidence = FaultEvidence::PrintsWithout(
            String::new(),
            start_line(address, CloudOperation::Create),
        );
        Some(
            Breach::new(PlannerFaultKind::NotReplaced, expectation, evidence)
                .on(address)
                .because(cause),
        )
    };
    kept.filter(|_| !step.destroy && step.refresh != Refresh::Only).filter_map(breach).collect()
}

/// If `address` has a `replace_triggered_by` that names a whole resource, and that resource changes,
/// returns the breach's cause and the reason in words.
fn trigger_of(attempt: &StepAttempt, address: &Address) -> Option<(&'static str, String)> {
    let triggers = &attempt.config.resource(&address.resource)?.lifecycle.triggers;
    let whole = triggers.iter().filter(|it| it.key.is_none() && it.path.is_empty());
    let named = Vec::from_iter(
        whole.filter_map(|it| attempt.config[it.resource].resource()).map(|it| &it.name),
    );
    let causes = || {
        let is_named = |it: &&PlannedChange| {
            named.contains(&&it.address.resource) && share_modules(&it.address, address)
        };
        attempt.observed.changes.iter().filter(is_named)
    };
    let changing = causes().find(|it| it.replaces() || it.does(PlanAction::Update));
    let changing =
        changing.map(|it| ("a trigger changes", format!("its trigger `{}` changes", it.address)));
    let remade = causes()
        .find(|it| it.does(PlanAction::Create) && attempt.step.vanish.contains(&it.address));
    changing.or(remade.map(|it| {
        ("a trigger is made again", format!("its trigger `{}` is made again", it.address))
    }))
}

/// Whether `address` matches a target except for its module instance key. No target can depend on
/// an instance in a sibling module instance.
fn is_in_sibling_module(step: &Step, address: &Address) -> bool {
    let has_other_key = |target: &Pattern| {
        let mut keys = target.modules.iter().zip(address.module_keys.iter());
        keys.any(|((_, target_key), key)| *target_key != Key::None && target_key != key)
    };
    let mut reaching = step.target.iter().filter(|it| it.may_match(&address.resource)).peekable();
    let is_inside =
        |it: &Pattern| it.modules.first().map(|it| &it.0) == address.resource.modules.first();
    reaching.peek().is_some() && reaching.all(has_other_key) && step.target.iter().all(is_inside)
}
