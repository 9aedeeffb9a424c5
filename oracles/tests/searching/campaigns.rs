//! A short seeded campaign: the regression suite for the simulator.

use std::collections::BTreeSet;

use rayon::prelude::*;
use tfchurn_oracles::campaign::{Campaign, Symptom};
use tfchurn_oracles::generate::{Audience, GeneratedCase, Genome, RefactorTrait};

const OLD: usize = 0;

#[test]
fn old_churns_fixed_does_not_and_every_hazard_is_caught() {
    let campaign = Campaign::new(7);
    let report = campaign.run(0..1500, &|_| true);
    let faults: Vec<_> =
        report.counterexamples.iter().filter(|it| campaign.is_fault(it.symptom)).collect();
    assert!(faults.is_empty(), "{faults:#?}");

    let churn = Symptom::Violation { semantics: OLD, oracle: "unchanged-referent" };
    assert!(report.tally.count(churn) > 200);
    let smallest = report.counterexamples.iter().find(|it| it.symptom == churn).unwrap();
    assert!(matches!(smallest.generated.size(), (..=2, 1, _)), "{:#?}", smallest.generated);

    assert_eq!(report.tally.hazards.len(), 11);
    assert!(
        report.tally.hazards.values().all(|it| it.caught == it.planted),
        "{:?}",
        report.tally.hazards
    );
    assert!(
        report.tally.hazards.values().map(|it| it.planted).sum::<u64>() < report.tally.cases / 2
    );
}

#[test]
fn shards_add_up_to_the_whole() {
    let plans = |shard: &str| {
        Campaign { shard: shard.parse().unwrap(), ..Campaign::new(3) }.search(0..60).plans
    };
    assert_eq!(plans("1/3") + plans("2/3") + plans("3/3"), plans("1/1"));
}

#[test]
fn a_case_depends_only_on_its_seed_and_index() {
    let code = |seed, index| {
        GeneratedCase::numbered(seed, index, Audience::default())
            .files()
            .map(|(_, text)| text)
            .collect::<String>()
    };
    assert_eq!(code(1, 5), code(1, 5));
    assert_ne!(code(1, 5), code(2, 5));
    assert_ne!(code(1, 5), code(1, 6));
}

#[test]
fn every_edit_and_feature_of_a_refactoring_is_reached() {
    let cases = (0..1500)
        .filter_map(|index| GeneratedCase::numbered(4, index, Audience::default()).refactor);
    let reached: Vec<RefactorTrait> = cases.flat_map(|it| it.traits).collect();
    for wanted in RefactorTrait::all() {
        let count = reached.iter().filter(|it| **it == wanted).count();
        assert!(count >= 5, "{wanted:?} is in {count} cases");
    }
}

#[test]
fn a_counterexample_can_lose_nothing() {
    let campaign = Campaign::new(9);
    let symptom = Symptom::Violation { semantics: OLD, oracle: "unchanged-referent" };
    let failing = (0..).filter(|&index| campaign.search(index..index + 1).count(symptom) > 0);
    let indexes: Vec<u64> = failing.take(100).collect();
    indexes.into_par_iter().for_each(|index| {
        let smallest = campaign.shrink(symptom, index).generated;
        assert!(campaign.shows_only(&smallest, symptom), "case {index}");
        for (path, text) in &smallest.code {
            for block in text.split_inclusive("\n\n").filter(|it| it.starts_with("resource")) {
                let mut part = smallest.clone();
                part.code.insert(path.clone(), text.replacen(block, "", 1));
                assert!(!campaign.shows_only(&part, symptom), "case {index} can lose {block}");
            }
        }
        for at in 0..smallest.case.steps.len() {
            let mut part = smallest.clone();
            part.case.steps.remove(at);
            assert!(!campaign.shows_only(&part, symptom), "case {index} can lose step {at}");
        }
    });
}

#[test]
fn near_seeds_share_no_case() {
    let cases =
        (400..410).flat_map(|seed| (0..100).map(move |index| Genome::draw(seed, index).current()));
    let distinct: BTreeSet<String> = cases.map(|genome| format!("{genome:?}")).collect();
    assert_eq!(distinct.len(), 1000);
}
