//! What tells one fault of a planner from another, and the baseline that lists those already known.

use serde::{Deserialize, Serialize};
use tfchurn_sim::format::{FormatVersion, is_default};

use crate::ingredients::Ingredients;
use crate::promises::{Breach, Fault};

/// A kind of fault, with all that the case which shows it uses.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signature {
    pub fault: Fault,
    pub cause: String,
    pub with: Ingredients,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFaults {
    format: FormatVersion,
    pub faults: Vec<KnownFault>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    pub fault: Fault,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: String,
    /// It stands for the cases that use all of these.
    #[serde(default)]
    pub with: Ingredients,
    /// For people, such as a link to the report.
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: String,
}

impl Breach {
    pub(crate) fn signature(&self, with: Ingredients) -> Signature {
        // A hang is not shrunk, so nothing says which of its ingredients matter.
        let with = if self.fault == Fault::Hang { Ingredients::new() } else { with };
        Signature { fault: self.fault, cause: self.cause.clone(), with }
    }
}

impl Signature {
    /// Whether `other` is the same fault, in a case that has all that this one needs.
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
