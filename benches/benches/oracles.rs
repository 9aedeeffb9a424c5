//! Benchmarks each oracle, a campaign's search, and shrinking.

#![expect(clippy::unwrap_used, reason = "a workload that fails should stop the benchmark")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use tfchurn_oracles::campaign::{Campaign, Symptom};
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_oracles::invariants::{self, Oracle, unchanged_referent::UnchangedReferent};
use tfchurn_oracles::trial::follow;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::NamedSemantics;

const SEED: u64 = 1;
const CASES: u64 = 100;

/// Times each oracle alone on the same generated cases. `none` is the cost of planning and applying.
fn oracles(criterion: &mut Criterion) {
    let cases = (0..CASES).map(|index| GeneratedCase::numbered(SEED, index, Audience::default()));
    let cases: Vec<_> = cases.map(|it| (it.load().unwrap(), it.case.steps)).collect();
    let alone = invariants::ALL.iter().map(|oracle| (oracle.name(), std::slice::from_ref(oracle)));
    let (mut group, semantics) =
        (criterion.benchmark_group("oracle"), NamedSemantics::latest().semantics);
    for (name, oracles) in alone.chain([("none", &[][..])]) {
        group.sample_size(10).bench_function(name, |bench| {
            bench.iter(|| {
                let mut violations = 0;
                for (config, steps) in &cases {
                    let count = |trial: &tfchurn_oracles::trial::Trial, _| {
                        violations += invariants::judge(trial, oracles).len();
                        None::<()>
                    };
                    follow(World::new(config), steps, semantics, count).unwrap();
                }
                violations
            });
        });
    }
}

fn campaign(criterion: &mut Criterion) {
    let (campaign, mut group) = (Campaign::new(SEED), criterion.benchmark_group("campaign"));
    let symptom = Symptom::Violation { semantics: 0, oracle: UnchangedReferent.name() };
    let failing =
        (0..CASES).find(|&index| campaign.search(index..index + 1).count(symptom) > 0).unwrap();
    group
        .sample_size(10)
        .bench_function("shrink", |bench| bench.iter(|| campaign.shrink(symptom, failing)));
    group.throughput(Throughput::Elements(campaign.search(0..CASES).plans));
    group.bench_function("search", |bench| bench.iter(|| campaign.search(0..CASES)));
}

criterion_group!(benches, oracles, campaign);
criterion_main!(benches);
