//! Proof that the oracles can fail: each deliberate planner bug is caught, and each oracle catches
//! a bug or a hazard. `docs/testing.md` shows the matrix that this works out.

use std::collections::BTreeSet;

use tfchurn_oracles::campaign::{Campaign, CampaignTally, Symptom};
use tfchurn_oracles::invariants;
use tfchurn_sim::semantics::{Bug, NamedSemantics, Semantics};

const CASES: u64 = 300;

fn tally(semantics: Semantics) -> CampaignTally {
    Campaign {
        semantics: vec![NamedSemantics { semantics, ..NamedSemantics::fixed() }],
        ..Campaign::new(1)
    }
    .search(0..CASES)
}

fn catchers(tally: &CampaignTally) -> BTreeSet<&'static str> {
    let catcher = |symptom: &Symptom| match symptom {
        Symptom::Violation { oracle, .. } => Some(*oracle),
        Symptom::PlannerIsWrong => Some("the generator's answer"),
        _ => None,
    };
    tally.symptoms.keys().filter_map(catcher).collect()
}

#[test]
fn every_bug_is_caught_and_every_oracle_catches_something() {
    let sound = tally(Semantics::FIXED);
    assert!(sound.symptoms.is_empty());
    let (mut matrix, mut useful) =
        (String::from("| Seeded bug or hazard | Caught by |\n| --- | --- |\n"), BTreeSet::new());
    for &bug in Bug::ALL {
        let caught = catchers(&tally(Semantics::FIXED.with_bug(bug)));
        assert!(!caught.is_empty(), "{bug:?} is not caught within {CASES} cases");
        matrix +=
            &format!("| `{bug:?}` | {} |\n", caught.iter().copied().collect::<Vec<_>>().join(", "));
        useful.extend(caught);
    }
    for (kind, _) in sound.hazards.iter().filter(|(_, it)| it.caught > 0) {
        matrix += &format!("| hazard `{kind}` | {} |\n", kind.oracle());
        useful.insert(kind.oracle());
    }
    assert!(Bug::ALL.len() >= 12);
    assert!(invariants::ALL.iter().all(|oracle| useful.contains(oracle.name())), "{useful:?}");
    let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/testing.md"))
        .unwrap();
    assert!(docs.contains(&matrix), "docs/testing.md should hold:\n{matrix}");
}

/// The planner and hindsight agree with each other here, so no oracle can see the bug.
#[test]
fn the_generators_answer_catches_a_bug_that_hindsight_shares() {
    let tally = tally(Semantics::FIXED.with_bug(Bug::TaintIgnored));
    assert!(tally.count(Symptom::PlannerIsWrong) > 0 && tally.count(Symptom::HindsightIsWrong) > 0);
    assert_eq!(catchers(&tally), ["the generator's answer"].into());
}
