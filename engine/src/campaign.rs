//! Generated cases against a real binary.

use std::ops::Range;

use rayon::prelude::*;
use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::generate::{Audience, Generated, Genome};
use tfchurn_sim::semantics::{Feature, Semantics};

use crate::batch::{self, Member};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::outcome::{Comparison, Disagreement};

/// Cases in one real run. More would save on starting the binary, but an apply writes the whole
/// state again after each instance.
const BATCH: usize = 12;
/// The fewest and the most cases between two looks at the clock.
const WAVE: (u64, u64) = (48, 384);
const MOST_SHRUNK: usize = 3;
const SHRINK_ATTEMPTS: usize = 400;
/// For each case that is shrunk.
const SHRINK_RUNS: usize = 40;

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
            has_providers: self.plugins.has("template"),
        })
    }

    /// Compares the shard's cases among `indexes`, for as long as `goes_on` says so when given the
    /// number of cases so far.
    pub fn campaign(
        &self,
        seed: u64,
        shard: Shard,
        indexes: Range<u64>,
        semantics: Semantics,
        goes_on: &dyn Fn(u64) -> bool,
    ) -> Result<EngineReport, EngineError> {
        let audience = self.audience()?;
        let mut report = EngineReport { end: indexes.start, ..EngineReport::default() };
        let mut found = Vec::new();
        while report.end < indexes.end && goes_on(report.cases) {
            let size = report.cases.clamp(WAVE.0, WAVE.1) as usize;
            let own = (report.end..indexes.end).filter(|&index| shard.has(index));
            let mut wave: Vec<u64> = own.take(size + 1).collect();
            report.end = wave.get(size).copied().unwrap_or(indexes.end);
            wave.truncate(size);
            let member =
                |index| Member::new(index, Generated::numbered(seed, index, audience), semantics);
            let mut members: Vec<Member> =
                wave.into_iter().map(member).collect::<Result<_, _>>()?;
            members.sort_by_key(|member| std::cmp::Reverse(member.likeness()));
            members
                .par_chunks_mut(BATCH)
                .with_max_len(1)
                .try_for_each(|it| batch::run(self, it))?;
            members.sort_by_key(|member| member.index);
            for member in members {
                let comparison = member.comparison(self);
                report.cases += 1;
                report.plans += comparison.recorded.len() as u64;
                report.disagreeing += u64::from(comparison.disagreement.is_some());
                if comparison.disagreement.is_some() && found.len() < MOST_SHRUNK {
                    found.push((member.index, member.generated, comparison));
                }
            }
        }
        let shrunk = found.into_par_iter().map(|(index, generated, comparison)| {
            let smaller = self.shrink(seed, index, semantics)?;
            let (mut generated, comparison) = smaller.unwrap_or((generated, comparison));
            generated.case.recorded.insert(self.named.name.clone(), comparison.recorded);
            Ok(comparison.disagreement.map(|disagreement| (index, generated, disagreement)))
        });
        report.shrunk = shrunk.filter_map(Result::transpose).collect::<Result<_, EngineError>>()?;
        Ok(report)
    }

    /// The smallest form of a case that disagrees when it is run alone, if any does.
    fn shrink(
        &self,
        seed: u64,
        index: u64,
        semantics: Semantics,
    ) -> Result<Option<(Generated, Comparison)>, EngineError> {
        let audience = self.audience()?;
        let (mut smallest, mut failure) = (None, None);
        let mut tried: Vec<(Generated, bool)> = Vec::new();
        let mut disagrees = |genome: &Genome| {
            let candidate = Generated::new(genome, audience);
            let is_same = |it: &Generated| it.code == candidate.code && it.case == candidate.case;
            if let Some((_, verdict)) = tried.iter().find(|(earlier, _)| is_same(earlier)) {
                return *verdict;
            }
            if tried.len() >= SHRINK_RUNS || failure.is_some() {
                return false;
            }
            let compared = (candidate.load().map_err(EngineError::from))
                .and_then(|config| self.compare(&config, &candidate.case, semantics));
            let verdict = compared.as_ref().is_ok_and(|it| it.disagreement.is_some());
            match compared {
                Ok(comparison) if verdict => smallest = Some((candidate.clone(), comparison)),
                Err(error) if !error.is_refusal() => failure = Some(error),
                _ => {}
            }
            tried.push((candidate, verdict));
            verdict
        };
        let drawn = Genome::draw(seed, index);
        if disagrees(&drawn.current()) {
            drawn.shrink(SHRINK_ATTEMPTS, disagrees);
        }
        failure.map_or(Ok(smallest), Err)
    }
}
