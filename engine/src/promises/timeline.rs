//! What an apply really did, and in what order.
//!
//! The test cloud's record says so where it holds every object. Built-in resources have no cloud,
//! so there the lines that the apply printed must do.

use tfchurn_providers::cloud::{Call, Operation};
use tfchurn_sim::address::Address;

use crate::observation::Observation;
use crate::plan_output::Verb;
use crate::state::is_in_cloud;

/// One operation. Its times count the starts and ends of all of them.
#[derive(Debug)]
pub struct Act {
    pub operation: Operation,
    pub address: Address,
    /// `None` for a creation that made nothing.
    pub id: Option<String>,
    pub started: usize,
    /// `None` unless it succeeded.
    pub ended: Option<usize>,
}

const OPERATIONS: [Operation; 3] = [Operation::Create, Operation::Update, Operation::Delete];

/// How each operation is spoken of.
pub struct Words {
    pub verb: Verb,
    pub past: &'static str,
    start: &'static str,
    end: &'static str,
}

pub fn words(operation: Operation) -> Words {
    let (verb, past, start, end) = match operation {
        Operation::Create => (Verb::Create, "created", "Creating...", "Creation complete"),
        Operation::Update => (Verb::Update, "updated", "Modifying...", "Modifications complete"),
        Operation::Delete => (Verb::Delete, "destroyed", "Destroying...", "Destruction complete"),
    };
    Words { verb, past, start, end }
}

pub fn operation_of(verb: Verb) -> Option<Operation> {
    OPERATIONS.into_iter().find(|it| words(*it).verb == verb)
}

/// The line that an apply prints when it starts `operation`.
pub fn start_line(address: &Address, operation: Operation) -> String {
    format!("{address}: {}", words(operation).start)
}

pub fn end_line(address: &Address, operation: Operation) -> String {
    format!("{address}: {}", words(operation).end)
}

pub fn of(seen: &Observation) -> Vec<Act> {
    let stored = seen.before.iter().chain(&seen.after).map(|it| &it.address);
    match stored.chain(seen.changes.iter().map(|it| &it.address)).all(is_in_cloud) {
        true => seen.calls.iter().filter_map(|it| recorded(it, seen)).collect(),
        false => printed(seen.apply.as_ref().map_or("", |it| &it.output)),
    }
}

/// `None` for an object that has no address, which is either lost or was never made.
fn recorded(call: &Call, seen: &Observation) -> Option<Act> {
    let Call { operation, id, started, ended } = call.clone();
    let own = id.as_deref()?;
    let planned = seen.changes.iter().find(|it| it.id() == Some(own)).map(|it| &it.address);
    let stored =
        || seen.after.iter().chain(&seen.before).find(|it| it.id == own).map(|it| &it.address);
    Some(Act { address: planned.or_else(stored)?.clone(), operation, id, started, ended })
}

fn printed(output: &str) -> Vec<Act> {
    let mut acts: Vec<Act> = Vec::new();
    for (time, line) in output.lines().enumerate() {
        let Some((subject, rest)) = line.rsplit_once(": ") else { continue };
        let address = subject.split(" (deposed object").next().unwrap_or(subject);
        let Ok(address) = address.parse::<Address>() else { continue };
        let id = rest.split_once("[id=").map(|it| it.1.trim_end_matches(']').to_owned());
        for operation in OPERATIONS {
            if rest.starts_with(words(operation).start) {
                let (address, id) = (address.clone(), id.clone());
                acts.push(Act { operation, address, id, started: time, ended: None });
            } else if rest.starts_with(words(operation).end) {
                // The line does not tell an instance's deposed objects apart, so it ends them all.
                let is_open = |it: &&mut Act| {
                    it.ended.is_none() && it.operation == operation && it.address == address
                };
                for act in acts.iter_mut().filter(is_open) {
                    (act.ended, act.id) = (Some(time), act.id.take().or(id.clone()));
                }
            }
        }
    }
    acts
}
