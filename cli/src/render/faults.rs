//! Describes a fault of a real binary, for `fuzz` and `replay`.

use serde_json::{Value as Json, json};
use tfchurn_engine::{Breach, PlannerFaultKind, Signature};

/// Formats the signature by which a baseline lists a fault, such as `destroy-order, with moved`.
pub fn kind(signature: &Signature) -> String {
    let mut kind = signature.fault.name();
    if !signature.cause.is_empty() {
        kind += &format!(" ({})", signature.cause);
    }
    let with = Vec::from_iter(signature.with.iter().map(ToString::to_string));
    if with.is_empty() { kind } else { format!("{kind}, with {}", with.join(", ")) }
}

/// A sentence on what should have happened, and in which step.
pub fn due(breach: &Breach) -> String {
    match breach.step {
        _ if breach.fault == PlannerFaultKind::SlowPlan => format!("Here {}.", breach.expectation),
        0 => format!("In the first apply, {}.", breach.expectation),
        step => format!("In step {step}, {}.", breach.expectation),
    }
}

pub fn json(signature: &Signature, breach: &Breach) -> Json {
    json!({
        "fault": signature.fault,
        "cause": signature.cause,
        "with": signature.with,
        "step": breach.step,
        "instance": breach.instance,
        "due": breach.expectation,
    })
}
