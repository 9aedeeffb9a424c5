//! The signature that identifies a planner's fault, and the baseline file of known faults.

use serde::{Deserialize, Serialize};
use tfchurn_sim::format::{FormatVersion, is_default};

use crate::ingredients::Ingredients;
use crate::promises::{Breach, PlannerFaultKind};

/// Identifies a fault by its kind, its cause, and the ingredients of the case that shows it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub fault: PlannerFaultKind,
    pub cause: String,
    pub with: Ingredients,
}

/// A baseline: the faults that are already known, and so do not fail a run.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFaults {
    format: FormatVersion,
    pub faults: Vec<KnownFault>,
}

/// One entry of a baseline.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    pub fault: PlannerFaultKind,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: String,
    /// The entry matches any case that uses all of these ingredients.
    #[serde(default)]
    pub with: Ingredients,
    /// Free text for readers, such as a link to the bug report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: String,
}

impl Breach {
    pub(crate) fn signature(&self, with: Ingredients) -> Signature {
        // A case that hangs is not shrunk, so we cannot tell which of its features cause the hang.
        let with = if self.fault == PlannerFaultKind::Hang { Ingredients::new() } else { with };
        Signature { fault: self.fault, cause: self.cause.clone(), with }
    }
}

impl Signature {
    /// Whether `other` has the same fault and cause, and at least this signature's ingredients.
    pub fn covers(&self, other: &Signature) -> bool {
        (self.fault, &self.cause) == (other.fault, &other.cause) && self.with.is_subset(&other.with)
    }
}

impl KnownFault {
    pub fn signature(&self) -> Signature {
        Signature { fault: self.fault, cause: self.cause.clone(), with: self.with.clone() }
    }
}

impl KnownFaults {
    /// The position of the first entry that covers `signature`.
    pub fn position(&self, signature: &Signature) -> Option<usize> {
        self.faults.iter().position(|it| it.signature().covers(signature))
    }

    pub fn add(&mut self, signature: &Signature) {
        if self.position(signature).is_none() {
            let Signature { fault, cause, with } = signature.clone();
            self.faults.push(KnownFault { fault, cause, with, note: String::new() });
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}
