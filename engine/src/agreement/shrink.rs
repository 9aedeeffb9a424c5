//! Shrinks a case on which a real binary disagrees with the simulator.

use tfchurn_oracles::generate::{Audience, GeneratedCase, Genome};
use tfchurn_sim::semantics::Semantics;

use crate::engine::Engine;
use crate::error::EngineError;
use crate::outcome::RunComparison;

const MAX_SHRINK_ATTEMPTS: usize = 400;
/// The most runs of the binary for each case that is shrunk.
const MAX_RUNS: usize = 60;

pub(crate) struct Shrinker<'a> {
    pub engine: &'a Engine,
    pub seed: u64,
    pub audience: Audience,
    pub semantics: Semantics,
}

impl Shrinker<'_> {
    /// The smallest form of a case that disagrees when it is run alone, if any does.
    pub fn shrink(
        &self,
        index: u64,
    ) -> Result<Option<(GeneratedCase, RunComparison)>, EngineError> {
        let (mut smallest, mut failure) = (None, None);
        let mut tried: Vec<(GeneratedCase, bool)> = Vec::new();
        let mut still_shows = |candidate: &GeneratedCase| {
            let is_same =
                |it: &GeneratedCase| it.code == candidate.code && it.case == candidate.case;
            if let Some((_, disagrees)) = tried.iter().find(|(earlier, _)| is_same(earlier)) {
                return *disagrees;
            }
            let may_run =
                tried.len() < MAX_RUNS && failure.is_none() && !self.engine.settings.is_stopped();
            let Some(config) = candidate.load().ok().filter(|_| may_run) else { return false };
            let compared = self
                .engine
                .replay(&config, &candidate.case, self.semantics)
                .map(|it| it.comparison);
            let disagrees = compared.as_ref().is_ok_and(|it| it.disagreement.is_some());
            match compared {
                Ok(comparison) if disagrees => smallest = Some((candidate.clone(), comparison)),
                Ok(_)
                | Err(EngineError::Refused(_) | EngineError::Case(_) | EngineError::Stopped) => {}
                Err(error) => failure = Some(error),
            }
            tried.push((candidate.clone(), disagrees));
            disagrees
        };
        let drawn = Genome::draw(self.seed, index);
        if still_shows(&GeneratedCase::new(&drawn.current(), self.audience)) {
            let genome = drawn.shrink(MAX_SHRINK_ATTEMPTS, |it| {
                still_shows(&GeneratedCase::new(it, self.audience))
            });
            GeneratedCase::new(&genome, self.audience).minimal(still_shows);
        }
        failure.map_or(Ok(smallest), Err)
    }
}
