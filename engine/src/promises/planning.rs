//! What a plan must hold and must not: it replaces what it is told to, it settles, and it leaves
//! alone what no edit reaches.

use tfchurn_providers::cloud::Operation;
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::scenario::{Refresh, Step};

use super::execution::heading;
use super::timeline::start_line;
use super::{Breach, Evidence, Fault};
use crate::dependencies::share_modules;
use crate::plan_output::{PlannedChange, Verb};
use crate::session::Turn;

pub fn check(turn: &Turn, previous: Option<&Turn>, is_sound: bool) -> Vec<Breach> {
    let Some(previous) = previous else { return Vec::new() };
    let mut all = not_replaced(turn);
    let is_settled = previous.step.is_complete()
        && previous.step.refresh == Refresh::First
        && previous.seen.is_success();
    let is_idle = *turn.step == Step { refresh: turn.step.refresh, ..Step::default() };
    if is_sound && is_settled && is_idle && !turn.seen.is_plan_empty() {
        all.extend(unsettled(turn));
    }
    for change in changed(turn) {
        let address = &change.address;
        let breach = |fault, why: &str| {
            let line = heading(&turn.seen, address);
            let due =
                format!("`{address}` was to be left alone, as {why}, and the plan says `{line}`");
            Breach::new(fault, due, Evidence::Prints(line)).on(address)
        };
        if is_settled && turn.step.keeps.iter().any(|it| it.matches(address)) {
            all.push(match change.previous_address {
                Some(_) => breach(Fault::ImpureMove, "it only moves"),
                None => breach(Fault::NeedlessChange, "nothing that it depends on changes"),
            });
        }
        if !turn.step.destroy && change.verbs() == [Verb::Delete] && is_beside(turn.step, address) {
            all.push(breach(Fault::OutsideTarget, "no target depends on it"));
        }
    }
    all
}

fn changed<'a>(turn: &'a Turn) -> impl Iterator<Item = &'a PlannedChange> {
    turn.seen.changes.iter().filter(|it| !it.does(Verb::NoOp))
}

fn unsettled(turn: &Turn) -> Vec<Breach> {
    let fault =
        if turn.step.refresh == Refresh::Only { Fault::FalseDrift } else { Fault::SecondPlan };
    let breach = Breach::new(
        fault,
        "the plan was to be empty, as nothing changed since the last apply".into(),
        Evidence::HasChanges,
    );
    let named = changed(turn).map(|it| &it.address).chain(&turn.seen.drifted);
    let mut all = Vec::from_iter(named.map(|it| breach.clone().on(it)));
    // A plan does not show a change to the rest of an object's entry, but applying it does.
    for (old, new) in turn
        .seen
        .before
        .iter()
        .zip(&turn.seen.after)
        .filter(|it| fault == Fault::FalseDrift && it.0.id == it.1.id)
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

fn not_replaced(turn: &Turn) -> Vec<Breach> {
    let Turn { seen, step, .. } = turn;
    // An empty plan lists nothing, and keeps all that is in the state.
    let listed = seen.changes.iter().filter(|it| it.does(Verb::NoOp) || it.does(Verb::Update));
    let unlisted = seen.before.iter().filter(|_| seen.is_plan_empty() && step.is_complete());
    let kept = (listed.filter(|it| it.deposed.is_none()).map(|it| (&it.address, it.id())))
        .chain(unlisted.map(|it| (&it.address, Some(it.id.as_str()))));
    let breach = |(address, id): (&Address, Option<&str>)| {
        let (cause, why) = match seen.before.iter().any(|it| it.is_tainted && Some(&*it.id) == id) {
            true => ("tainted", "it is tainted".into()),
            false if step.replace.contains(address) => ("-replace", "`-replace` names it".into()),
            false => trigger_of(turn, address)?,
        };
        let due = format!("`{address}` was to be replaced, as {why}, and the plan keeps it");
        let evidence =
            Evidence::PrintsWithout(String::new(), start_line(address, Operation::Create));
        Some(Breach::new(Fault::NotReplaced, due, evidence).on(address).because(cause))
    };
    kept.filter(|_| !step.destroy && step.refresh != Refresh::Only).filter_map(breach).collect()
}

/// Why a `replace_triggered_by` that names a whole resource applies to `address`, if it does.
fn trigger_of(turn: &Turn, address: &Address) -> Option<(&'static str, String)> {
    let triggers = &turn.config.resource(&address.resource)?.lifecycle.triggers;
    let whole = triggers.iter().filter(|it| it.key.is_none() && it.path.is_empty());
    let named = Vec::from_iter(
        whole.filter_map(|it| turn.config[it.resource].resource()).map(|it| &it.name),
    );
    let causes = || {
        let is_named = |it: &&PlannedChange| {
            named.contains(&&it.address.resource) && share_modules(&it.address, address)
        };
        turn.seen.changes.iter().filter(is_named)
    };
    let changing = causes().find(|it| it.replaces() || it.does(Verb::Update));
    let changing =
        changing.map(|it| ("a trigger changes", format!("its trigger `{}` changes", it.address)));
    let remade =
        causes().find(|it| it.does(Verb::Create) && turn.step.vanish.contains(&it.address));
    changing.or(remade.map(|it| {
        ("a trigger is made again", format!("its trigger `{}` is made again", it.address))
    }))
}

/// Whether it is the same as a target but for its module's key. No target can depend on that.
fn is_beside(step: &Step, address: &Address) -> bool {
    let has_other_key = |target: &Pattern| {
        let mut keys = target.modules.iter().zip(address.module_keys.iter());
        keys.any(|((_, own), key)| *own != Key::None && own != key)
    };
    let mut reaching = step.target.iter().filter(|it| it.reaches(&address.resource)).peekable();
    let is_inside =
        |it: &Pattern| it.modules.first().map(|it| &it.0) == address.resource.modules.first();
    reaching.peek().is_some() && reaching.all(has_other_key) && step.target.iter().all(is_inside)
}
