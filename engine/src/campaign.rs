//! Generated cases against a real binary: does it agree with the simulator, and keep its promises?

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::generate::{Audience, Generated};
use tfchurn_sim::scenario::Record;
use tfchurn_sim::semantics::{Feature, Semantics};

use crate::batch::{self, Member};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::outcome::{Comparison, Disagreement};
use crate::promises::{self, Fault};
use crate::shrink::Shrinker;

/// Cases in one real run. More would save on starting the binary, but an apply writes the whole
/// state again after each instance.
const BATCH: usize = 12;
/// The fewest and the most cases between two looks at the clock.
const WAVE: (u64, u64) = (4, 384);
const MOST_SHRUNK: usize = 3;
/// The part of the time that is left for shrinking.
const RESERVE: u32 = 8;

pub struct Hunt<'a> {
    pub seed: u64,
    pub shard: Shard,
    pub indexes: Range<u64>,
    pub audience: Audience,
    pub semantics: Semantics,
    pub time: Option<Duration>,
    /// Hears how many cases have been run, and says whether to run more.
    pub goes_on: &'a dyn Fn(u64) -> bool,
}

#[derive(Debug, Default)]
pub struct EngineReport {
    pub cases: u64,
    /// Steps that were compared.
    pub plans: u64,
    /// Every case before this one, in the shard, was run.
    pub end: u64,
    pub disagreeing: u64,
    /// The first few that disagree, by index, each with the real recording in its case.
    pub shrunk: Vec<(u64, Generated, Disagreement)>,
    pub faults: BTreeMap<Fault, FaultReport>,
    /// The real plans of each case.
    pub recorded: BTreeMap<u64, Vec<Record>>,
}

#[derive(Debug)]
pub struct FaultReport {
    pub cases: u64,
    /// The first case that shows it, and that case shrunk, with the real recording in it.
    pub index: u64,
    pub generated: Generated,
    pub step: usize,
}

impl EngineReport {
    /// The cases that both ran, and for which the two binaries planned differently.
    pub fn differing_from(&self, other: &EngineReport) -> Vec<u64> {
        let differs = |own: &[Record], its: &[Record]| {
            own.len() != its.len() || own.iter().zip(its).any(|(a, b)| !a.matches(b))
        };
        let both = self
            .recorded
            .iter()
            .filter(|(index, own)| other.recorded.get(index).is_some_and(|it| differs(own, it)));
        both.map(|it| *it.0).collect()
    }
}

impl Engine {
    /// Who generated cases are for.
    pub fn audience(&self) -> Result<Audience, EngineError> {
        let has_resource =
            self.release.features.has(Feature::TerraformData) || self.plugins.has("null");
        if !has_resource {
            return Err(EngineError::Binary {
                path: self.settings.binary.clone(),
                why:
                    "it has no `terraform_data`, so it needs a plugin folder with the null provider"
                        .into(),
            });
        }
        Ok(Audience {
            release: self.release,
            is_real: true,
            // Only refactorings use tls, and they need `terraform_data`.
            has_providers: self.plugins.has("template")
                && (self.plugins.has("tls") || !self.release.features.has(Feature::TerraformData)),
        })
    }

    pub fn campaign(&self, hunt: &Hunt) -> Result<EngineReport, EngineError> {
        let (started, end) = (Instant::now(), hunt.indexes.end);
        let mut report = EngineReport { end: hunt.indexes.start, ..EngineReport::default() };
        let mut disagreeing = Vec::new();
        while let size @ 1.. = wave_size(hunt.time, started.elapsed(), report.cases)
            && report.end < end
            && (hunt.goes_on)(report.cases)
        {
            let mut wave: Vec<u64> =
                (report.end..end).filter(|&it| hunt.shard.has(it)).take(size + 1).collect();
            report.end = wave.get(size).copied().unwrap_or(end);
            wave.truncate(size);
            for (index, generated, comparison) in self.run_wave(hunt, wave)? {
                report.cases += 1;
                report.plans += comparison.recorded.len() as u64;
                for (fault, step) in
                    BTreeMap::from_iter(promises::broken(&generated, &comparison.recorded))
                {
                    let mut generated = generated.clone();
                    generated
                        .case
                        .recorded
                        .insert(self.named.name.clone(), comparison.recorded.clone());
                    report
                        .faults
                        .entry(fault)
                        .or_insert(FaultReport { cases: 0, index, generated, step })
                        .cases += 1;
                }
                report.recorded.insert(index, comparison.recorded.clone());
                report.disagreeing += u64::from(comparison.disagreement.is_some());
                if comparison.disagreement.is_some() && disagreeing.len() < MOST_SHRUNK {
                    disagreeing.push((index, generated, comparison));
                }
            }
        }
        let (seed, audience, semantics) = (hunt.seed, hunt.audience, hunt.semantics);
        let shrinker = Shrinker {
            engine: self,
            seed,
            audience,
            semantics,
            deadline: hunt.time.map(|it| started + it),
        };
        let shrunk = disagreeing.into_par_iter().map(|(index, generated, comparison)| {
            let smaller = shrinker.shrink(index, |_, it| it.disagreement.is_some(), |_| true)?;
            let (mut generated, comparison) = smaller.unwrap_or((generated, comparison));
            generated.case.recorded.insert(self.named.name.clone(), comparison.recorded);
            Ok(comparison.disagreement.map(|disagreement| (index, generated, disagreement)))
        });
        report.shrunk = shrunk.filter_map(Result::transpose).collect::<Result<_, EngineError>>()?;
        report.faults.par_iter_mut().try_for_each(|(&fault, own)| {
            if let Some((generated, step)) = shrinker.shrink_fault(own.index, fault)? {
                (own.generated, own.step) = (generated, step);
            }
            Ok::<_, EngineError>(())
        })?;
        Ok(report)
    }

    /// In the order of the indexes. A case whose code changes runs by itself.
    fn run_wave(
        &self,
        hunt: &Hunt,
        wave: Vec<u64>,
    ) -> Result<Vec<(u64, Generated, Comparison)>, EngineError> {
        let (semantics, cases) = (
            hunt.semantics,
            wave.into_iter().map(|it| (it, Generated::numbered(hunt.seed, it, hunt.audience))),
        );
        let (revised, plain): (Vec<_>, Vec<_>) = cases.partition(|(_, it)| it.refactor.is_some());
        let members = plain.into_iter().map(|(index, it)| Member::new(index, it, semantics));
        let mut members: Vec<Member> = members.collect::<Result<_, _>>()?;
        members.sort_by_key(|member| std::cmp::Reverse(member.likeness()));
        let alone = |(index, it): (u64, Generated)| {
            Ok((index, self.compare(&it.load()?, &it.case, semantics)?, it))
        };
        let (batches, all) = rayon::join(
            || {
                members
                    .par_chunks_mut(BATCH)
                    .with_max_len(1)
                    .try_for_each(|it| batch::run(self, it))
            },
            || {
                revised
                    .into_par_iter()
                    .with_max_len(1)
                    .map(alone)
                    .collect::<Result<Vec<_>, EngineError>>()
            },
        );
        batches?;
        let mut all = all?;
        all.extend(members.into_iter().map(|it| (it.index, it.comparison(self), it.generated)));
        all.sort_by_key(|it| it.0);
        Ok(all
            .into_iter()
            .map(|(index, comparison, generated)| (index, generated, comparison))
            .collect())
    }
}

/// How many cases to run next: as many as should take half the time that is left.
fn wave_size(time: Option<Duration>, spent: Duration, cases: u64) -> usize {
    let Some(time) = time else { return cases.clamp(4 * BATCH as u64, WAVE.1) as usize };
    let left = (time - time / RESERVE).saturating_sub(spent);
    let fitting = (cases as f64 * left.as_secs_f64() / spent.as_secs_f64() / 2.0) as u64;
    if cases == 0 { WAVE.0 as usize } else { fitting.min(WAVE.1) as usize }
}
