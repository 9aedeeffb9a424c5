//! The faults that a campaign has found so far, without duplicates.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::known::{KnownFaults, Signature};
use crate::promises::{Breach, PlannerFaultKind};

#[derive(Debug, Default)]
pub struct Findings {
    /// The faults that the baseline does not list. None is a special case of another, in the sense of
    /// `Signature::covers`.
    pub new: Vec<FoundFault>,
    /// By position in the baseline, how many cases showed each known fault.
    pub known: BTreeMap<usize, u64>,
    /// For each fault, how many cases showed it in a batch but not when run alone. These cases are
    /// not reported as findings.
    pub unconfirmed: BTreeMap<PlannerFaultKind, u64>,
}

/// A new fault, with the number of cases that showed it.
#[derive(Debug)]
pub struct FoundFault {
    pub signature: Signature,
    pub cases: u64,
    /// The time from the start of the campaign until the fault first showed.
    pub found_after: Duration,
    pub example: FaultExample,
}

/// A small case that shows a fault.
#[derive(Debug)]
pub struct FaultExample {
    /// The index of the case that this one was shrunk from.
    pub index: u64,
    pub breach: Breach,
    /// The case's files by path, including a script that reproduces the fault.
    pub files: BTreeMap<String, String>,
}

impl Findings {
    pub(crate) fn has(&self, signature: &Signature, baseline: &KnownFaults) -> bool {
        baseline.position(signature).is_some()
            || self.new.iter().any(|it| it.signature.covers(signature))
    }

    /// Counts a case under the known or new fault that covers `signature`. Returns false if none does.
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

    /// Records a fault. An earlier entry that is the same fault in a case with more ingredients is
    /// merged into the new one.
    pub(crate) fn add(&mut self, mut found: FoundFault, baseline: &KnownFaults) {
        if self.count(&found.signature, baseline) {
            return;
        }
        let signature = found.signature.clone();
        for covered in self.new.extract_if(.., |it| signature.covers(&it.signature)) {
            found.cases += covered.cases;
            found.found_after = found.found_after.min(covered.found_after);
        }
        self.new.push(found);
        self.new.sort_by(|a, b| a.signature.cmp(&b.signature));
    }
}
