//! Prints how many cases show each seeded bug in a second, on one thread.

use std::time::Instant;

use tfchurn_oracles::campaign::{Campaign, Symptom};
use tfchurn_sim::semantics::{Bug, NamedSemantics, Semantics};

const CASES: u64 = 1500;

fn main() -> Result<(), rayon::ThreadPoolBuildError> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    for &bug in Bug::ALL {
        let semantics = vec![NamedSemantics {
            semantics: Semantics::FIXED.with_bug(bug),
            ..NamedSemantics::fixed()
        }];
        let started = Instant::now();
        let tally = Campaign { semantics, ..Campaign::new(1) }.search(0..CASES);
        let by_oracle = tally.symptoms.iter().filter(|(symptom, _)| {
            matches!(symptom, Symptom::Violation { .. } | Symptom::PlannerIsWrong)
        });
        let caught = by_oracle.map(|(_, cases)| *cases).max().unwrap_or(0);
        println!("{bug:?} {:.1}", caught as f64 / started.elapsed().as_secs_f64());
    }
    Ok(())
}
