//! The counts of a campaign. Its size does not grow with the number of cases.

use std::collections::BTreeMap;

use serde::Serialize;

use super::verdict::{Symptom, Verdict};
use crate::generate::{Generated, HazardKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct HazardTally {
    pub planted: u64,
    pub caught: u64,
}

#[derive(Debug, Default, PartialEq)]
pub struct Tally {
    pub cases: u64,
    /// Judged steps: one step under one semantics. Hindsight and re-plans are not counted.
    pub plans: u64,
    /// How many cases showed each symptom.
    pub symptoms: BTreeMap<Symptom, u64>,
    pub hazards: BTreeMap<HazardKind, HazardTally>,
    /// The size and the index of the smallest case with each symptom.
    pub(super) smallest: BTreeMap<Symptom, ((usize, usize, usize), u64)>,
}

impl Tally {
    pub fn count(&self, symptom: Symptom) -> u64 {
        self.symptoms.get(&symptom).copied().unwrap_or(0)
    }

    pub(super) fn with(self, index: u64, generated: &Generated, verdict: Verdict) -> Tally {
        let hazard = generated.hazard.as_ref().map(|it| {
            (it.kind, HazardTally { planted: 1, caught: verdict.is_hazard_caught.into() })
        });
        let size = if verdict.symptoms.is_empty() { Default::default() } else { generated.size() };
        self.merge(Tally {
            cases: 1,
            plans: verdict.plans,
            symptoms: verdict.symptoms.iter().map(|&symptom| (symptom, 1)).collect(),
            hazards: hazard.into_iter().collect(),
            smallest: verdict.symptoms.iter().map(|&symptom| (symptom, (size, index))).collect(),
        })
    }

    pub(super) fn merge(mut self, other: Tally) -> Tally {
        self.cases += other.cases;
        self.plans += other.plans;
        for (symptom, count) in other.symptoms {
            *self.symptoms.entry(symptom).or_default() += count;
        }
        for (kind, more) in other.hazards {
            let own = self.hazards.entry(kind).or_default();
            *own = HazardTally {
                planted: own.planted + more.planted,
                caught: own.caught + more.caught,
            };
        }
        for (symptom, candidate) in other.smallest {
            let own = self.smallest.entry(symptom).or_insert(candidate);
            *own = candidate.min(*own);
        }
        self
    }
}
