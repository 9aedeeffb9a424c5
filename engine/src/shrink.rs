//! Makes a case that shows something on a real binary as small as it can be.

use std::time::Instant;

use tfchurn_oracles::generate::{Audience, Generated, Genome};
use tfchurn_sim::scenario::{Record, World};
use tfchurn_sim::semantics::Semantics;

use crate::engine::Engine;
use crate::error::EngineError;
use crate::outcome::Comparison;
use crate::promises::{self, Fault};

const ATTEMPTS: usize = 400;
/// Of the binary, for each case that is shrunk.
const RUNS: usize = 60;

pub(crate) struct Shrinker<'a> {
    pub engine: &'a Engine,
    pub seed: u64,
    pub audience: Audience,
    pub semantics: Semantics,
    pub deadline: Option<Instant>,
}

impl Shrinker<'_> {
    /// The smallest form of a case that `shows` it when it is run alone, if any does. The binary
    /// is run only on what `may_show` it.
    pub fn shrink(
        &self,
        index: u64,
        shows: impl Fn(&Generated, &Comparison) -> bool,
        may_show: impl Fn(&Generated) -> bool,
    ) -> Result<Option<(Generated, Comparison)>, EngineError> {
        let (mut smallest, mut failure) = (None, None);
        let mut tried: Vec<(Generated, bool)> = Vec::new();
        let mut still_shows = |candidate: &Generated| {
            let is_same = |it: &Generated| it.code == candidate.code && it.case == candidate.case;
            if let Some((_, verdict)) = tried.iter().find(|(earlier, _)| is_same(earlier)) {
                return *verdict;
            }
            let is_late = self.deadline.is_some_and(|it| it < Instant::now());
            let Some(config) = candidate.load().ok().filter(|_| {
                tried.len() < RUNS && failure.is_none() && !is_late && may_show(candidate)
            }) else {
                return false;
            };
            let compared = self.engine.compare(&config, &candidate.case, self.semantics);
            let verdict = compared.as_ref().is_ok_and(|it| shows(candidate, it));
            match compared {
                Ok(comparison) if verdict => smallest = Some((candidate.clone(), comparison)),
                Err(error) if !error.is_refusal() && !matches!(error, EngineError::Case(_)) => {
                    failure = Some(error)
                }
                _ => {}
            }
            tried.push((candidate.clone(), verdict));
            verdict
        };
        let drawn = Genome::draw(self.seed, index);
        if still_shows(&Generated::new(&drawn.current(), self.audience)) {
            let genome =
                drawn.shrink(ATTEMPTS, |it| still_shows(&Generated::new(it, self.audience)));
            Generated::new(&genome, self.audience).minimal(still_shows);
        }
        failure.map_or(Ok(smallest), Err)
    }

    /// With the step that shows the fault. Where the simulator has the fault too, it says which
    /// smaller cases are worth a run.
    pub fn shrink_fault(
        &self,
        index: u64,
        fault: Fault,
    ) -> Result<Option<(Generated, usize)>, EngineError> {
        let step = |it: &Generated, recorded: &[Record]| {
            promises::broken(it, recorded).into_iter().find(|it| it.0 == fault).map(|it| it.1)
        };
        let is_foreseen = |it: &Generated| {
            let records = it
                .load()
                .and_then(|config| World::new(&config).run(self.semantics, &it.case.steps));
            records.is_ok_and(|records| {
                promises::broken(it, &records).iter().any(|it| it.0.is_like(fault))
            })
        };
        let is_modelled = is_foreseen(&Generated::numbered(self.seed, index, self.audience));
        let shrunk = self.shrink(
            index,
            |it, real| step(it, &real.recorded).is_some(),
            |it| !is_modelled || is_foreseen(it),
        )?;
        Ok(shrunk.and_then(|(mut generated, Comparison { recorded, .. })| {
            let step = step(&generated, &recorded)?;
            generated.case.recorded.insert(self.engine.named.name.clone(), recorded);
            Some((generated, step))
        }))
    }
}
