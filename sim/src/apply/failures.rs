//! An apply in which the cloud refuses what a step says. All that does not wait for a refused
//! operation is still done.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Operation, Schedule, Stage, partial};
use crate::address::{Address, Pattern};
use crate::eval::{Error, ErrorKind};
use crate::plan::{Action, Plan, Planner};
use crate::state::{Instance, State};

/// An operation that the cloud refuses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Failure {
    Create,
    /// The object is made before the creation fails, so it is left tainted.
    AfterCreate,
    Update,
    Delete,
}

/// Each with the instances to which it happens.
pub type Failures = BTreeMap<Failure, Vec<Pattern>>;

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Failure::Create => "creating",
            Failure::AfterCreate => "setting up",
            Failure::Update => "updating",
            Failure::Delete => "deleting",
        })
    }
}

/// The state that is left, and the first refusal. `None` if the plan has nothing that fails.
/// `outcome` is the state after a whole apply.
pub(super) fn interrupt(
    planner: &Planner,
    plan: &Plan,
    outcome: &State,
    failures: &Failures,
) -> Option<(State, Error)> {
    let is_named = |wanted: Failure, address: &Address| {
        failures.get(&wanted).is_some_and(|all| all.iter().any(|it| it.matches(address)))
    };
    let failure_of = |Operation { change, stage }: Operation| {
        let change = &plan.changes[change];
        let possible: &[Failure] = match (stage, change.action) {
            (Stage::Destroy, _) => &[Failure::Delete],
            (Stage::Write, Action::Update) => &[Failure::Update],
            (Stage::Write, _) => &[Failure::Create, Failure::AfterCreate],
        };
        possible.iter().copied().find(|it| is_named(*it, &change.address))
    };
    let schedule = Schedule::new(planner, plan);
    let blocked = schedule.after_any(|it| failure_of(it).is_some());
    let (failed, mut done): (Vec<_>, Vec<_>) = schedule
        .operations()
        .filter(|it| !blocked.contains(it))
        .partition(|it| failure_of(*it).is_some());
    let address = |it: &Operation| &plan.changes[it.change].address;
    // An old object goes only once all that used it has been dealt with.
    let is_held = |deposed: &&Address| {
        let users = planner.config.graph.downstream(planner.config.node_of(&deposed.resource));
        let is_user = |it: &Operation| plan.changes[it.change].node.is_some_and(|it| users[it]);
        is_named(Failure::Delete, deposed) || failed.iter().chain(&blocked).any(is_user)
    };
    let held = BTreeSet::from_iter(plan.prior.deposed.iter().filter(is_held).cloned());
    let first = failed.first().map(address).or(held.first())?;
    let span = planner.config.node_of(&first.resource).map(|it| planner.config[it].span);
    let error = Error::new(
        ErrorKind::Refused,
        span.unwrap_or_default(),
        format!("the cloud refuses `{first}`, as the step says"),
    );

    let half_made =
        Vec::from_iter(failed.iter().filter(|it| failure_of(**it) == Some(Failure::AfterCreate)));
    done.extend(half_made.iter().copied());
    let mut state = partial(plan, outcome, done);
    for address in half_made.into_iter().map(address) {
        let tainted =
            state.get(address).map(|it| Instance { is_tainted: true, ..Instance::clone(it) });
        state.put(address, tainted);
    }
    state.deposed.extend(held);
    Some((state, error))
}
