//! A walk from a snapshot gives the same results as a full walk, and a result that is shared between
//! semantics is right for each of them.

use rayon::prelude::*;
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_oracles::invariants;
use tfchurn_oracles::trial::{Deployed, Trial};
use tfchurn_sim::eval::Error;
use tfchurn_sim::plan::{Plan, PlanRequest};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::{NamedSemantics, Release, Semantics, SemanticsCache};
use tfchurn_sim::state::State;

const SEED: u64 = 13;
const CASES: u64 = 240;

fn state(state: &State) -> String {
    let instances = state
        .instances()
        .map(|it| format!("{} {} {} {}\n", it.address, it.value, it.arguments, it.is_tainted));
    format!("{}\n{}", state.serial, instances.collect::<String>())
}

fn plan(plan: Result<&Plan, &Error>) -> String {
    let Ok(plan) = plan else { return format!("{:?}", plan.err()) };
    let changes = plan.changes.iter().map(|it| {
        format!("{} {} {:?} {} {:?}\n", it.address, it.action, it.reason, it.after, it.causes)
    });
    let notes = (&plan.ignored, &plan.unchecked, &plan.assumptions);
    format!("{}{notes:?}\n{}", changes.collect::<String>(), state(&plan.prior))
}

/// The plans, states and violations of each step in turn, as text.
fn outcomes(world: &World, steps: &[Step], semantics: Semantics) -> Vec<String> {
    let (mut deployed, mut all) = (Deployed::new(world.clone()), Vec::new());
    for step in steps {
        let Ok(trial) = Trial::new(&deployed, step, semantics) else { break };
        all.push(plan(trial.plan.as_ref()));
        all.push(plan(trial.hindsight().map(|it| &it.needed_changes)));
        all.extend(trial.replan().map(|it| plan(it.as_ref())));
        let applied = trial.applied();
        all.extend(
            applied.map(|it| format!("{} {:?} {:?}", state(&it.state), it.error, it.clashes)),
        );
        all.push(format!("{:?}", invariants::judge(&trial, invariants::ALL)));
        let Some(world) = trial.after() else { break };
        if let Some(replan) = trial.replan() {
            let afresh = world.planner(semantics).plan(&world.state, PlanRequest::default());
            assert_eq!(plan(replan.as_ref()), plan(afresh.as_ref()));
        }
        deployed = Deployed::new(world);
    }
    all
}

#[test]
fn a_snapshot_changes_no_plan_state_or_verdict_under_any_semantics() {
    let (all, releases) = (NamedSemantics::parse_list("all").unwrap(), Release::all());
    let compare = |index: u64| {
        let release = &releases[index as usize % releases.len()];
        let generated =
            GeneratedCase::numbered(SEED, index, Audience { release, ..Audience::default() });
        let (config, steps) = (generated.load().unwrap(), &generated.case.steps);
        let (mut whole, made_under) = (World::new(&config), release.semantics());
        if whole.start(made_under).is_err() {
            return (0, 0);
        }
        let mut quick = whole.clone();
        quick.take_snapshot(made_under);
        let (mut shared, mut runs) = (SemanticsCache::default(), 0);
        for NamedSemantics { name, semantics, .. } in &all {
            let found = shared.get_or_compute(*semantics, || {
                runs += 1;
                outcomes(&quick, steps, *semantics)
            });
            assert_eq!(*found, outcomes(&whole, steps, *semantics), "case {index} under {name}");
        }
        (usize::from(quick.planner(made_under).snapshot.is_some()), all.len() - runs)
    };
    let (with_snapshot, spared): (Vec<usize>, Vec<usize>) =
        (0..CASES).into_par_iter().map(compare).unzip();
    assert!(with_snapshot.iter().sum::<usize>() > CASES as usize * 3 / 4);
    assert!(spared.iter().sum::<usize>() > CASES as usize * all.len() / 4);
}
