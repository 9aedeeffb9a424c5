//! What was planned is what was done, and no object is lost from the state or left behind.

use std::collections::BTreeSet;

use tfchurn_providers::cloud::Operation;
use tfchurn_sim::address::Address;

use super::timeline::{Act, operation_of, start_line, words};
use super::{Breach, Evidence, Fault};
use crate::observation::Observation;
use crate::plan_output::Verb;
use crate::session::Turn;
use crate::state::is_in_cloud;

pub fn check(turn: &Turn, acts: &[Act]) -> Vec<Breach> {
    let seen = &turn.seen;
    let mut all = lost(seen, acts);
    if seen.plan.is_some() {
        all.extend(skipped(seen, acts));
        all.extend(unplanned(seen, acts));
    }
    if turn.step.destroy && turn.step.target.is_empty() && seen.is_success() {
        let is_real = |id: &String, address| !is_in_cloud(address) || seen.in_cloud.contains(id);
        all.extend(seen.after.iter().filter(|it| is_real(&it.id, &it.address)).map(|it| {
            let due = format!("`{}` was to be destroyed, and is still in the state", it.address);
            Breach::new(Fault::DestroyIncomplete, due, never_destroys(&it.address)).on(&it.address)
        }));
    }
    all
}

fn never_destroys(address: &Address) -> Evidence {
    Evidence::PrintsWithout(String::new(), start_line(address, Operation::Delete))
}

/// The line of the plan that announces the change of `address`.
pub fn heading(seen: &Observation, address: &Address) -> String {
    let start = format!("# {address} ");
    let mut lines = seen.plan.iter().flat_map(|it| it.output.lines()).map(str::trim);
    let line = lines.rfind(|it| it.starts_with(&start) && !it.contains("(deposed"));
    line.map_or(start.clone(), String::from)
}

fn lost(seen: &Observation, acts: &[Act]) -> Vec<Breach> {
    let kept = BTreeSet::from_iter(seen.after.iter().map(|it| it.id.as_str()));
    let is_forgotten =
        |id: &str| seen.changes.iter().any(|it| it.id() == Some(id) && it.does(Verb::Forget));
    let is_destroyed = |id: &str| {
        acts.iter().any(|it| it.operation == Operation::Delete && it.id.as_deref() == Some(id))
    };
    let is_loose = |id: &str| !kept.contains(id) && !is_forgotten(id);
    let old = seen.before.iter().filter(|it| is_loose(&it.id)).filter(|it| {
        match &*it.address.resource.block.kind {
            _ if is_in_cloud(&it.address) => seen.in_cloud.contains(&it.id),
            // Any other provider may drop an object when it is refreshed.
            kind => kind == "terraform_data" && !is_destroyed(&it.id),
        }
    });
    let old = old.map(|it| {
        let planned = seen.changes.iter().find(|change| change.id() == Some(&it.id));
        let address = planned.map_or(&it.address, |it| &it.address);
        let due = format!("the old object of `{address}` was to be destroyed or kept, and it still exists, though the state has lost it");
        Breach::new(Fault::ObjectLost, due, never_destroys(address)).on(address)
    });
    let created = seen
        .calls
        .iter()
        .filter(|it| it.operation == Operation::Create)
        .filter_map(|it| it.id.as_ref());
    let new = created.filter(|id| is_loose(id) && seen.in_cloud.contains(*id)).map(|id| {
        let due = format!("the new object `{id}` was to be stored, and the state lacks it");
        Breach::new(Fault::ObjectLost, due, Evidence::Prints(id.clone())).because("a new object")
    });
    old.chain(new).collect()
}

/// After a failure some operations are rightly left out, so only a successful apply is judged.
fn skipped(seen: &Observation, acts: &[Act]) -> Vec<Breach> {
    let changes = seen.changes.iter().filter(|_| seen.is_success());
    let planned = changes.flat_map(|change| {
        change.verbs().iter().filter_map(move |it| Some((change, operation_of(*it)?)))
    });
    let skipped = planned.filter(|(change, operation)| {
        let is_own = |it: &&Act| *operation == Operation::Create || it.id.as_deref() == change.id();
        !change.may_be_idle()
            && !acts
                .iter()
                .filter(is_own)
                .any(|it| it.operation == *operation && it.address == change.address)
    });
    let breach = |(address, operation): (&Address, Operation)| {
        let past = words(operation).past;
        let due = format!("`{address}` was to be {past}, and the apply succeeded without that");
        let evidence =
            Evidence::PrintsWithout(heading(seen, address), start_line(address, operation));
        Breach::new(Fault::PlanNotApplied, due, evidence).on(address).because(format!("not {past}"))
    };
    skipped.map(|(change, operation)| breach((&change.address, operation))).collect()
}

fn unplanned(seen: &Observation, acts: &[Act]) -> Vec<Breach> {
    let is_extra = |(at, act): &(usize, &Act)| {
        let planned = seen
            .changes
            .iter()
            .filter(|it| it.address == act.address && it.does(words(act.operation).verb));
        let done = acts[..=*at]
            .iter()
            .filter(|it| it.address == act.address && it.operation == act.operation);
        done.count() > planned.count()
    };
    let breach = |(_, Act { address, operation, .. }): (usize, &Act)| {
        let past = words(*operation).past;
        let due = format!("`{address}` was {past}, which the plan did not say");
        let evidence = Evidence::Prints(start_line(address, *operation));
        Breach::new(Fault::PlanNotApplied, due, evidence)
            .on(address)
            .because(format!("{past} unplanned"))
    };
    acts.iter().enumerate().filter(is_extra).map(breach).collect()
}
