//! The generator covers every quirk, so a campaign against a real binary puts each to the test.

use rayon::prelude::*;
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::{Quirk, Release};

const SEED: u64 = 1;
/// The search for a quirk ends at its first case, so only a rare one takes thousands.
const CASES: u64 = 20_000;

/// Whether taking `quirk` from `release` changes a record of some case generated for it.
fn decides_a_plan(quirk: Quirk, release: &'static Release) -> bool {
    let with = release.semantics();
    let without = with.with_quirks(with.quirks.without(quirk));
    (0..CASES).any(|index| {
        let audience = Audience { release, is_real: true, has_providers: true };
        let generated = GeneratedCase::numbered(SEED, index, audience);
        let Ok(config) = generated.load() else { return false };
        match [with, without].map(|it| World::new(&config).run(it, &generated.case.steps)) {
            [Ok(a), Ok(b)] => a.len() != b.len() || a.iter().zip(&b).any(|(a, b)| !a.matches(b)),
            [a, b] => a.is_ok() != b.is_ok(),
        }
    })
}

#[test]
fn every_quirk_decides_a_plan_in_a_seeded_campaign() {
    let is_idle = |quirk: &&Quirk| {
        let measured = Release::all().iter().rev().filter(|it| it.measured.is_some());
        let mut having = measured.filter(|it| it.semantics().has(**quirk));
        !having.any(|release| decides_a_plan(**quirk, release))
    };
    let idle: Vec<_> = Quirk::ALL.par_iter().filter(is_idle).map(|it| it.name()).collect();
    assert!(idle.is_empty(), "no generated case turns on {idle:?}");
}
