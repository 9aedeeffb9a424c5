//! What an apply really did, and in what order.
//!
//! The timeline comes from the test cloud's record if every object is in the test cloud. Built-in
//! resources have no such record, so otherwise it is parsed from the apply's output.

use tfchurn_providers::cloud::{CloudCall, CloudOperation};
use tfchurn_sim::address::Address;

use crate::observation::Observation;
use crate::plan_output::PlanAction;
use crate::state::is_in_cloud;

/// One operation of an apply. Its times are logical: they only order the starts and ends.
#[derive(Debug)]
pub struct AppliedOperation {
    pub operation: CloudOperation,
    pub address: Address,
    /// `None` for a creation that made nothing.
    pub id: Option<String>,
    pub started: usize,
    /// `None` unless it succeeded.
    pub ended: Option<usize>,
}

const OPERATIONS: [CloudOperation; 3] =
    [CloudOperation::Create, CloudOperation::Update, CloudOperation::Delete];

/// The words for an operation in a plan, in our messages, and in the apply's output.
pub struct OperationWords {
    pub verb: PlanAction,
    pub past: &'static str,
    start: &'static str,
    end: &'static str,
}

pub fn words(operation: CloudOperation) -> OperationWords {
    let (verb, past, start, end) = match operation {
        CloudOperation::Create => {
            (PlanAction::Create, "created", "Creating...", "Creation complete")
        }
        CloudOperation::Update => {
            (PlanAction::Update, "updated", "Modifying...", "Modifications complete")
        }
        CloudOperation::Delete => {
            (PlanAction::Delete, "destroyed", "Destroying...", "Destruction complete")
        }
    };
    OperationWords { verb, past, start, end }
}

pub fn operation_of(verb: PlanAction) -> Option<CloudOperation> {
    OPERATIONS.into_iter().find(|it| words(*it).verb == verb)
}

/// The line that an apply prints when it starts `operation`.
pub fn start_line(address: &Address, operation: CloudOperation) -> String {
    format!("{address}: {}", words(operation).start)
}

pub fn end_line(address: &Address, operation: CloudOperation) -> String {
    format!("{address}: {}", words(operation).end)
}

pub fn of(observed: &Observation) -> Vec<AppliedOperation> {
    let stored = observed.before.iter().chain(&observed.after).map(|it| &it.address);
    match stored.chain(observed.changes.iter().map(|it| &it.address)).all(is_in_cloud) {
        true => observed.calls.iter().filter_map(|it| from_cloud_call(it, observed)).collect(),
        false => from_output(observed.apply.as_ref().map_or("", |it| &it.output)),
    }
}

/// Finds the address for a call to the test cloud. `None` if the object was lost or never created.
fn from_cloud_call(call: &CloudCall, observed: &Observation) -> Option<AppliedOperation> {
    let CloudCall { operation, id, started, ended } = call.clone();
    let object_id = id.as_deref()?;
    let planned =
        observed.changes.iter().find(|it| it.id() == Some(object_id)).map(|it| &it.address);
    let stored = || {
        observed
            .after
            .iter()
            .chain(&observed.before)
            .find(|it| it.id == object_id)
            .map(|it| &it.address)
    };
    Some(AppliedOperation {
        address: planned.or_else(stored)?.clone(),
        operation,
        id,
        started,
        ended,
    })
}

fn from_output(output: &str) -> Vec<AppliedOperation> {
    let mut applied_operations: Vec<AppliedOperation> = Vec::new();
    for (time, line) in output.lines().enumerate() {
        let Some((subject, rest)) = line.rsplit_once(": ") else { continue };
        let address = subject.split(" (deposed object").next().unwrap_or(subject);
        let Ok(address) = address.parse::<Address>() else { continue };
        let id = rest.split_once("[id=").map(|it| it.1.trim_end_matches(']').to_owned());
        for operation in OPERATIONS {
            if rest.starts_with(words(operation).start) {
                let (address, id) = (address.clone(), id.clone());
                applied_operations.push(AppliedOperation {
                    operation,
                    address,
                    id,
                    started: time,
                    ended: None,
                });
            } else if rest.starts_with(words(operation).end) {
                // The line does not say which of an instance's deposed objects it is about, so treat all of
                // the instance's running operations of this kind as ended.
                let is_running = |it: &&mut AppliedOperation| {
                    it.ended.is_none() && it.operation == operation && it.address == address
                };
                for act in applied_operations.iter_mut().filter(is_running) {
                    (act.ended, act.id) = (Some(time), act.id.take().or(id.clone()));
                }
            }
        }
    }
    applied_operations
}
