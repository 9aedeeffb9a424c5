//! Many generated cases, judged in parallel. The same seed gives the same report at any number of
//! threads, since case *i* depends only on the seed and *i*, and tallies merge in any order.
//!
//! A campaign with an oracle of your own, as you would run it from a `#[test]`:
//!
//! ```
//! use tfchurn_oracles::campaign::Campaign;
//! use tfchurn_oracles::invariants::{Oracle, Violation};
//! use tfchurn_oracles::trial::Trial;
//! use tfchurn_sim::plan::Action;
//! use tfchurn_sim::semantics::Named;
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
//!     semantics: vec![Named::latest()],
//!     ..Campaign::new(1)
//! };
//! let report = campaign.run(0..200, &|_| true);
//! assert!(report.tally.plans > 200);
//! assert!(report.counterexamples.is_empty(), "{:#?}", report.counterexamples);
//! ```

mod tally;
mod verdict;

use std::ops::Range;

use rayon::prelude::*;
pub use tally::{HazardTally, Tally};
use tfchurn_sim::semantics::{Named, Quirks};
pub use verdict::Symptom;
use verdict::Verdict;

use crate::generate::{Audience, Generated, Genome};
use crate::invariants::{self, Oracle};

/// Cases between two looks at the clock.
const BATCH: u64 = 1024;
const SHRINK_ATTEMPTS: usize = 2000;

pub struct Campaign {
    pub seed: u64,
    pub shard: Shard,
    pub semantics: Vec<Named>,
    pub oracles: Vec<&'static dyn Oracle>,
    pub audience: Audience,
}

/// One of `of` equal parts of a campaign, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: u64,
    of: u64,
}

impl Shard {
    pub const WHOLE: Shard = Shard { number: 1, of: 1 };

    pub fn parts(self) -> u64 {
        self.of
    }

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

#[derive(Debug)]
pub struct Report {
    pub tally: Tally,
    /// Every case before this one, in the shard, was judged.
    pub end: u64,
    /// The smallest for each symptom.
    pub counterexamples: Vec<Counterexample>,
}

#[derive(Debug)]
pub struct Counterexample {
    pub symptom: Symptom,
    /// The case that it was shrunk from.
    pub index: u64,
    pub generated: Generated,
}

impl Campaign {
    /// Every oracle, under `old`, `latest` and `fixed`.
    pub fn new(seed: u64) -> Campaign {
        let semantics = vec![Named::old(), Named::latest(), Named::fixed()];
        Campaign {
            seed,
            shard: Shard::WHOLE,
            semantics,
            oracles: invariants::ALL.to_vec(),
            audience: Audience::default(),
        }
    }

    /// Judges the shard's cases among `indexes`, for as long as `goes_on` says so between batches.
    pub fn run(&self, indexes: Range<u64>, goes_on: &dyn Fn(&Tally) -> bool) -> Report {
        let (mut tally, mut end) = (Tally::default(), indexes.start);
        while end < indexes.end && goes_on(&tally) {
            let batch = end..indexes.end.min(end.saturating_add(BATCH * self.shard.of));
            end = batch.end;
            tally = tally.merge(self.search(batch));
        }
        let smallest: Vec<_> =
            tally.smallest.iter().map(|(symptom, (_, index))| (*symptom, *index)).collect();
        let counterexamples =
            smallest.into_par_iter().map(|(symptom, index)| self.shrink(symptom, index)).collect();
        Report { tally, end, counterexamples }
    }

    /// Judges cases, and shrinks nothing.
    pub fn search(&self, indexes: Range<u64>) -> Tally {
        let own: Vec<u64> = indexes.filter(|&index| self.shard.has(index)).collect();
        let add = |tally: Tally, index| {
            let generated = Generated::numbered(self.seed, index, self.audience);
            tally.with(index, &generated, self.judge(&generated))
        };
        own.into_par_iter()
            .with_max_len(8)
            .fold(Tally::default, add)
            .reduce(Tally::default, Tally::merge)
    }

    /// Shrinks case `index`, in its graph and its steps, while it keeps `symptom`.
    pub fn shrink(&self, symptom: Symptom, index: u64) -> Counterexample {
        let still_shows = |genome: &Genome| {
            self.judge(&Generated::new(genome, self.audience)).symptoms.contains(&symptom)
        };
        let genome = Genome::draw(self.seed, index).shrink(SHRINK_ATTEMPTS, still_shows);
        // What is left of a sound graph must still be sound.
        let generated =
            Generated::new(&genome, self.audience).minimal(|it| self.shows_only(it, symptom));
        Counterexample { symptom, index, generated }
    }

    /// Whether a case has `symptom`, and no fault of the simulator unless that is one.
    pub fn shows_only(&self, generated: &Generated, symptom: Symptom) -> bool {
        let symptoms = self.judge(generated).symptoms;
        symptom != Symptom::DoesNotRun
            && symptoms.contains(&symptom)
            && symptoms.iter().all(|&it| self.is_fault(symptom) || !self.is_fault(it))
    }

    /// Whether a symptom shows a fault in the simulator, and not one that it is meant to have.
    pub fn is_fault(&self, symptom: Symptom) -> bool {
        !matches!(symptom, Symptom::Violation { semantics, .. } if self.semantics[semantics].semantics.quirks != Quirks::NONE)
    }

    fn judge(&self, generated: &Generated) -> Verdict {
        verdict::of(generated, &self.semantics, &self.oracles)
    }
}
