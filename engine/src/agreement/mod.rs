//! Runs generated cases on a real binary and in the simulator, and checks that the two plan alike.

mod batch;
mod shrink;

use std::collections::BTreeMap;

use batch::BatchedCase;
pub(crate) use shrink::Shrinker;
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_sim::scenario::Record;
use tfchurn_sim::semantics::{Feature, Semantics};

use crate::engine::{Engine, EngineReplay};
use crate::error::EngineError;
use crate::outcome::Disagreement;

/// The number of cases in one real run. A larger batch starts the binary less often, but makes each
/// apply slower, since an apply rewrites the whole state after each instance.
const BATCH_SIZE: usize = 12;

/// How well the simulator agreed with the binary in a campaign.
#[derive(Debug, Default)]
pub struct Agreement {
    /// The number of cases on which the two disagree.
    pub disagreement_count: u64,
    /// The first few disagreeing cases, shrunk and sorted by index. Each records the real plans.
    pub shrunk: Vec<(u64, GeneratedCase, Disagreement)>,
    /// The real plans of each case.
    pub recorded: BTreeMap<u64, Vec<Record>>,
}

impl Agreement {
    /// The indexes of the cases that both binaries ran, and planned differently.
    pub fn differing_from(&self, other: &Agreement) -> Vec<u64> {
        let differs = |first: &[Record], second: &[Record]| {
            first.len() != second.len() || first.iter().zip(second).any(|(a, b)| !a.matches(b))
        };
        let differing = self.recorded.iter().filter(|(index, records)| {
            other.recorded.get(index).is_some_and(|it| differs(records, it))
        });
        differing.map(|(index, _)| *index).collect()
    }
}

impl Engine {
    /// Tells the generator what this binary and its providers support, so that the binary can run every
    /// generated case.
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
            // Only refactoring cases use the tls provider. They are not generated for a release without
            // `terraform_data`, so such a release does not need tls.
            has_providers: self.plugins.has("template")
                && (self.plugins.has("tls") || !self.release.features.has(Feature::TerraformData)),
        })
    }
}

/// Runs each case on the binary and under `semantics`. A case whose code changes is not batched.
pub(crate) fn compare(
    engine: &Engine,
    cases: Vec<(u64, GeneratedCase)>,
    semantics: Semantics,
) -> Result<Vec<(u64, GeneratedCase, EngineReplay)>, EngineError> {
    let (mut alone, batchable): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|(_, it)| it.refactor.is_some());
    let members = batchable.into_iter().map(|(index, it)| BatchedCase::new(index, it, semantics));
    let mut members: Vec<BatchedCase> = members.collect::<Result<_, _>>()?;
    members.sort_by_key(|member| std::cmp::Reverse(member.similarity_key()));
    members.chunks_mut(BATCH_SIZE).try_for_each(|it| batch::run(engine, it))?;
    let mut all = Vec::new();
    for member in members {
        let comparison = member.comparison(engine);
        // If the binary failed in a batch, run the case again alone. Only a run by itself shows
        // whether the failure was a crash or a hang, or just a disagreement.
        match comparison.disagreement {
            Some(_) if member.has_failed() => alone.push((member.index, member.generated)),
            _ => {
                all.push((member.index, member.generated, EngineReplay { comparison, fault: None }))
            }
        }
    }
    for (index, generated) in alone {
        let replay = engine.replay(&generated.load()?, &generated.case, semantics)?;
        all.push((index, generated, replay));
    }
    Ok(all)
}
