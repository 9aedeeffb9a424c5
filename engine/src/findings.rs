//! The faults that a campaign has found so far, each once.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::known::{KnownFaults, Signature};
use crate::promises::{Breach, Fault};

#[derive(Debug, Default)]
pub struct Findings {
    /// Those that the baseline does not list. None covers another.
    pub new: Vec<Found>,
    /// By position in the baseline, how many cases showed each known fault.
    pub known: BTreeMap<usize, u64>,
    /// How many cases showed each fault among others, and then not alone. They are not reported.
    pub unconfirmed: BTreeMap<Fault, u64>,
}

#[derive(Debug)]
pub struct Found {
    pub signature: Signature,
    pub cases: u64,
    /// How far into the campaign it first showed.
    pub after: Duration,
    pub example: Example,
}

/// A small case that shows a fault.
#[derive(Debug)]
pub struct Example {
    /// The case that it was shrunk from.
    pub index: u64,
    pub breach: Breach,
    /// By path, with a script that shows the fault.
    pub files: BTreeMap<String, String>,
}

impl Findings {
    pub(crate) fn has(&self, signature: &Signature, baseline: &KnownFaults) -> bool {
        baseline.position(signature).is_some()
            || self.new.iter().any(|it| it.signature.covers(signature))
    }

    /// Counts a case under the fault that covers it. False if there is none.
    pub(crate) fn count(&mut self, signature: &Signature, baseline: &KnownFaults) -> bool {
        let cases = match baseline.position(signature) {
            Some(at) => Some(self.known.entry(at).or_default()),
            None => self
                .new
                .iter_mut()
                .find(|it| it.signature.covers(signature))
                .map(|it| &mut it.cases),
        };
        cases.map(|it| *it += 1).is_some()
    }

    /// A fault that needs less than an earlier one takes that one's place.
    pub(crate) fn add(&mut self, mut found: Found, baseline: &KnownFaults) {
        if self.count(&found.signature, baseline) {
            return;
        }
        let signature = found.signature.clone();
        for covered in self.new.extract_if(.., |it| signature.covers(&it.signature)) {
            found.cases += covered.cases;
            found.after = found.after.min(covered.after);
        }
        self.new.push(found);
        self.new.sort_by(|a, b| a.signature.cmp(&b.signature));
    }
}
