//! The counts of a campaign. A tally's size does not grow with the number of cases.

use std::collections::BTreeMap;

use serde::Serialize;

use super::judging::{CaseResult, Symptom};
use crate::generate::{GeneratedCase, HazardKind};

/// The counts for one kind of hazard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct HazardTally {
    /// How many cases contain the hazard.
    pub planted: u64,
    /// In how many of those cases the expected oracle reported it.
    pub caught: u64,
}

/// The counts over a set of judged cases.
#[derive(Debug, Default, PartialEq)]
pub struct CampaignTally {
    /// How many cases were judged.
    pub cases: u64,
    /// How many plans were judged, counting each step once for each semantics. Hindsight and the
    /// plans that check for convergence are not counted.
    pub plans: u64,
    /// How many cases showed each symptom.
    pub symptoms: BTreeMap<Symptom, u64>,
    /// How often each kind of hazard was planted and caught.
    pub hazards: BTreeMap<HazardKind, HazardTally>,
    /// The size and the index of the smallest case with each symptom.
    pub(super) smallest: BTreeMap<Symptom, ((usize, usize, usize), u64)>,
}

impl CampaignTally {
    /// How many cases showed `symptom`.
    pub fn count(&self, symptom: Symptom) -> u64 {
        self.symptoms.get(&symptom).copied().unwrap_or(0)
    }

    /// Adds the result of judging case `index`.
    pub(super) fn with(
        self,
        index: u64,
        generated: &GeneratedCase,
        result: CaseResult,
    ) -> CampaignTally {
        let hazard = generated.hazard.as_ref().map(|it| {
            (it.kind, HazardTally { planted: 1, caught: result.is_hazard_caught.into() })
        });
        let size = if result.symptoms.is_empty() { Default::default() } else { generated.size() };
        self.merge(CampaignTally {
            cases: 1,
            plans: result.plans,
            symptoms: result.symptoms.iter().map(|&symptom| (symptom, 1)).collect(),
            hazards: hazard.into_iter().collect(),
            smallest: result.symptoms.iter().map(|&symptom| (symptom, (size, index))).collect(),
        })
    }

    pub(super) fn merge(mut self, other: CampaignTally) -> CampaignTally {
        self.cases += other.cases;
        self.plans += other.plans;
        for (symptom, count) in other.symptoms {
            *self.symptoms.entry(symptom).or_default() += count;
        }
        for (kind, more) in other.hazards {
            let total = self.hazards.entry(kind).or_default();
            *total = HazardTally {
                planted: total.planted + more.planted,
                caught: total.caught + more.caught,
            };
        }
        for (symptom, candidate) in other.smallest {
            let smallest = self.smallest.entry(symptom).or_insert(candidate);
            *smallest = candidate.min(*smallest);
        }
        self
    }
}
