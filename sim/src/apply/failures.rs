//! Simulates an apply in which the operations named by a step's `fail` key fail. Every operation
//! that does not depend on a failed one is still carried out.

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
pub enum InjectedFailure {
    /// The creation fails, and no object is made.
    Create,
    /// The object is made before the creation fails, so it is left tainted.
    AfterCreate,
    /// The update fails, and the object stays as it was.
    Update,
    /// The deletion fails, and the object remains.
    Delete,
}

/// The failures to inject into an apply, each with the instances that it affects.
pub type InjectedFailures = BTreeMap<InjectedFailure, Vec<Pattern>>;

impl fmt::Display for InjectedFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            InjectedFailure::Create => "creating",
            InjectedFailure::AfterCreate => "setting up",
            InjectedFailure::Update => "updating",
            InjectedFailure::Delete => "deleting",
        })
    }
}

/// Returns the state that the interrupted apply leaves, and its first error. Returns `None` if no
/// operation of the plan fails. `outcome` is the state after a complete apply.
pub(super) fn interrupt(
    planner: &Planner,
    plan: &Plan,
    outcome: &State,
    failures: &InjectedFailures,
) -> Option<(State, Error)> {
    let is_named = |wanted: InjectedFailure, address: &Address| {
        failures.get(&wanted).is_some_and(|all| all.iter().any(|it| it.matches(address)))
    };
    let failure_of = |Operation { change, stage }: Operation| {
        let change = &plan.changes[change];
        let possible: &[InjectedFailure] = match (stage, change.action) {
            (Stage::Destroy, _) => &[InjectedFailure::Delete],
            (Stage::Write, Action::Update) => &[InjectedFailure::Update],
            (Stage::Write, _) => &[InjectedFailure::Create, InjectedFailure::AfterCreate],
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
    // A deposed object is deleted only after the operations on all its dependants succeed.
    let is_kept = |deposed: &&Address| {
        let users = planner.config.graph.downstream(planner.config.node_of(&deposed.resource));
        let is_user = |it: &Operation| plan.changes[it.change].node.is_some_and(|it| users[it]);
        is_named(InjectedFailure::Delete, deposed) || failed.iter().chain(&blocked).any(is_user)
    };
    let kept_deposed = BTreeSet::from_iter(plan.prior.deposed.iter().filter(is_kept).cloned());
    let first = failed.first().map(address).or(kept_deposed.first())?;
    let span = planner.config.node_of(&first.resource).map(|it| planner.config[it].span);
    let error = Error::new(
        ErrorKind::Refused,
        span.unwrap_or_default(),
        format!("the cloud refuses `{first}`, as the step says"),
    );

    let half_made = Vec::from_iter(
        failed.iter().filter(|it| failure_of(**it) == Some(InjectedFailure::AfterCreate)),
    );
    done.extend(half_made.iter().copied());
    let mut state = partial(plan, outcome, done);
    for address in half_made.into_iter().map(address) {
        let tainted =
            state.get(address).map(|it| Instance { is_tainted: true, ..Instance::clone(it) });
        state.put(address, tainted);
    }
    state.deposed.extend(kept_deposed);
    Some((state, error))
}
