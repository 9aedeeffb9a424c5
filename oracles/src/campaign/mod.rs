//! Generates many cases and judges them in parallel. The same seed gives the same report with any
//! number of threads, since case *i* depends only on the seed and *i*, and tallies merge in any order.
//!
//! A campaign with an oracle of your own, as you would run it from a `#[test]`:
//!
//! ```
//! use tfchurn_oracles::campaign::Campaign;
//! use tfchurn_oracles::invariants::{Oracle, Violation};
//! use tfchurn_oracles::trial::Trial;
//! use tfchurn_sim::plan::Action;
//! use tfchurn_sim::semantics::NamedSemantics;
//!
//! /// A taint never deletes anything outright.
//! struct TaintNeverDeletes;
//!
//! impl Oracle for TaintNeverDeletes {
//!     fn name(&self) -> &'static str {
//!         "taint-never-deletes"
//!     }
//!
//!     fn judge(&self, trial: &Trial) -> Vec<Violation> {
//!         let changes = trial.plan.iter().flat_map(|plan| &plan.changes);
//!         let is_taint = !trial.step.taint.is_empty();
//!         Violation::of_changes(self.name(), changes.filter(|it| is_taint && it.action == Action::Delete))
//!     }
//! }
//!
//! let campaign = Campaign {
//!     oracles: vec![&TaintNeverDeletes],
//!     semantics: vec![NamedSemantics::latest()],
//!     ..Campaign::new(1)
//! };
//! let report = campaign.run(0..200, &|_| true);
//! assert!(report.tally.plans > 200);
//! assert!(report.counterexamples.is_empty(), "{:#?}", report.counterexamples);
//! ```

mod judging;
mod tally;

use std::ops::Range;

use judging::CaseResult;
pub use judging::Symptom;
use rayon::prelude::*;
pub use tally::{CampaignTally, HazardTally};
use tfchurn_sim::semantics::{NamedSemantics, Quirks};

use crate::generate::{Audience, GeneratedCase, Genome};
use crate::invariants::{self, Oracle};

/// How many cases are judged between two checks of whether to continue.
const BATCH_SIZE: u64 = 1024;
const SHRINK_ATTEMPTS: usize = 2000;

/// The settings of a run over generated cases.
pub struct Campaign {
    /// The seed from which every case is generated.
    pub seed: u64,
    /// The part of the cases that this run judges.
    pub shard: Shard,
    /// Each case is run under all of these.
    pub semantics: Vec<NamedSemantics>,
    /// The oracles that judge each step.
    pub oracles: Vec<&'static dyn Oracle>,
    /// Limits what the generated code may use.
    pub audience: Audience,
}

/// One of `of` equal parts of a campaign, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: u64,
    of: u64,
}

impl Shard {
    /// The only shard of a campaign that is not split.
    pub const WHOLE: Shard = Shard { number: 1, of: 1 };

    /// How many shards the campaign is split into.
    pub fn shard_count(self) -> u64 {
        self.of
    }

    /// Whether case `index` belongs to this shard.
    pub fn has(self, index: u64) -> bool {
        index % self.of == self.number - 1
    }
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, &'static str> {
        let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
        let shard = numbers
            .map(|(number, of)| Shard { number, of })
            .filter(|it| (1..=it.of).contains(&it.number));
        shard.ok_or("expected K/N with K from 1 to N, such as 2/4")
    }
}

/// The result of [`Campaign::run`].
#[derive(Debug)]
pub struct CampaignReport {
    /// The counts over all judged cases.
    pub tally: CampaignTally,
    /// The index at which the run stopped. Every case of the shard below it was judged.
    pub end: u64,
    /// The smallest case for each symptom.
    pub counterexamples: Vec<Counterexample>,
}

/// A shrunk case that shows a symptom.
#[derive(Debug)]
pub struct Counterexample {
    /// What the case shows.
    pub symptom: Symptom,
    /// The index of the case that it was shrunk from.
    pub index: u64,
    /// The shrunk case.
    pub generated: GeneratedCase,
}

impl Campaign {
    /// A campaign with every oracle, under the semantics `old`, `latest` and `fixed`.
    pub fn new(seed: u64) -> Campaign {
        let semantics =
            vec![NamedSemantics::old(), NamedSemantics::latest(), NamedSemantics::fixed()];
        Campaign {
            seed,
            shard: Shard::WHOLE,
            semantics,
            oracles: invariants::ALL.to_vec(),
            audience: Audience::default(),
        }
    }

    /// Judges the shard's cases among `indexes`, and shrinks a counterexample for each symptom.
    /// Stops early if `should_continue` returns false between two batches.
    pub fn run(
        &self,
        indexes: Range<u64>,
        should_continue: &dyn Fn(&CampaignTally) -> bool,
    ) -> CampaignReport {
        let (mut tally, mut end) = (CampaignTally::default(), indexes.start);
        while end < indexes.end && should_continue(&tally) {
            let batch = end..indexes.end.min(end.saturating_add(BATCH_SIZE * self.shard.of));
            end = batch.end;
            tally = tally.merge(self.search(batch));
        }
        let smallest: Vec<_> =
            tally.smallest.iter().map(|(symptom, (_, index))| (*symptom, *index)).collect();
        let counterexamples =
            smallest.into_par_iter().map(|(symptom, index)| self.shrink(symptom, index)).collect();
        CampaignReport { tally, end, counterexamples }
    }

    /// Judges the shard's cases among `indexes`, without shrinking any.
    pub fn search(&self, indexes: Range<u64>) -> CampaignTally {
        let in_shard: Vec<u64> = indexes.filter(|&index| self.shard.has(index)).collect();
        let add = |tally: CampaignTally, index| {
            let generated = GeneratedCase::numbered(self.seed, index, self.audience);
            tally.with(index, &generated, self.judge(&generated))
        };
        in_shard
            .into_par_iter()
            .with_max_len(8)
            .fold(CampaignTally::default, add)
            .reduce(CampaignTally::default, CampaignTally::merge)
    }

    /// Shrinks the graph and the steps of case `index`, as far as it still shows `symptom`.
    pub fn shrink(&self, symptom: Symptom, index: u64) -> Counterexample {
        let still_shows = |genome: &Genome| {
            self.judge(&GeneratedCase::new(genome, self.audience)).symptoms.contains(&symptom)
        };
        let genome = Genome::draw(self.seed, index).shrink(SHRINK_ATTEMPTS, still_shows);
        // `minimal` deletes blocks and arguments from the HCL. That may break the case in a way that
        // looks like a simulator fault, so `shows_only` rejects such deletions.
        let generated =
            GeneratedCase::new(&genome, self.audience).minimal(|it| self.shows_only(it, symptom));
        Counterexample { symptom, index, generated }
    }

    /// Whether a case shows `symptom`. If `symptom` is not a fault in the simulator, the case must
    /// also show no other symptom that is one.
    pub fn shows_only(&self, generated: &GeneratedCase, symptom: Symptom) -> bool {
        let symptoms = self.judge(generated).symptoms;
        symptom != Symptom::DoesNotRun
            && symptoms.contains(&symptom)
            && symptoms.iter().all(|&it| self.is_fault(symptom) || !self.is_fault(it))
    }

    /// Whether a symptom is a fault in the simulator. A violation under a semantics with quirks is
    /// not, since the real release behaves the same way.
    pub fn is_fault(&self, symptom: Symptom) -> bool {
        !matches!(symptom, Symptom::Violation { semantics, .. } if self.semantics[semantics].semantics.quirks != Quirks::NONE)
    }

    fn judge(&self, generated: &GeneratedCase) -> CaseResult {
        judging::judge_case(generated, &self.semantics, &self.oracles)
    }
}
