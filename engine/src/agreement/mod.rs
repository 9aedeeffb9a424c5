//! Generated cases on a real binary and in the simulator: do the two plan alike?

mod batch;
mod shrink;

use std::collections::BTreeMap;

use batch::Member;
pub(crate) use shrink::Shrinker;
use tfchurn_oracles::generate::{Audience, Generated};
use tfchurn_sim::scenario::Record;
use tfchurn_sim::semantics::{Feature, Semantics};

use crate::engine::{Engine, Replay};
use crate::error::EngineError;
use crate::outcome::Disagreement;

/// Cases in one real run. More would save on starting the binary, but an apply writes the whole
/// state again after each instance.
const BATCH: usize = 12;

#[derive(Debug, Default)]
pub struct Agreement {
    pub disagreeing: u64,
    /// The first few that disagree, by index, each with the real recording in its case.
    pub shrunk: Vec<(u64, Generated, Disagreement)>,
    /// The real plans of each case.
    pub recorded: BTreeMap<u64, Vec<Record>>,
}

impl Agreement {
    /// The cases that both ran, and for which the two binaries planned differently.
    pub fn differing_from(&self, other: &Agreement) -> Vec<u64> {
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
}

/// Runs each case on the binary and under `semantics`. One whose code changes runs by itself.
pub(crate) fn compare(
    engine: &Engine,
    cases: Vec<(u64, Generated)>,
    semantics: Semantics,
) -> Result<Vec<(u64, Generated, Replay)>, EngineError> {
    let (mut alone, plain): (Vec<_>, Vec<_>) =
        cases.into_iter().partition(|(_, it)| it.refactor.is_some());
    let members = plain.into_iter().map(|(index, it)| Member::new(index, it, semantics));
    let mut members: Vec<Member> = members.collect::<Result<_, _>>()?;
    members.sort_by_key(|member| std::cmp::Reverse(member.likeness()));
    members.chunks_mut(BATCH).try_for_each(|it| batch::run(engine, it))?;
    let mut all = Vec::new();
    for member in members {
        let comparison = member.comparison(engine);
        // Only a run by itself tells a crash or a hang from a mere difference.
        match comparison.disagreement {
            Some(_) if member.has_failed() => alone.push((member.index, member.generated)),
            _ => all.push((member.index, member.generated, Replay { comparison, fault: None })),
        }
    }
    for (index, generated) in alone {
        let replay = engine.replay(&generated.load()?, &generated.case, semantics)?;
        all.push((index, generated, replay));
    }
    Ok(all)
}
