//! Short campaigns against real binaries. To run them:
//!
//! ```sh
//! .ci/install-terraform target/engines
//! TFCHURN_ENGINES=$PWD/target/engines cargo test --test real -- --ignored
//! ```

#![expect(clippy::expect_used, clippy::panic, reason = "helpers of tests")]

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use tfchurn_engine::{
    Engine, EngineCampaign, EngineReport, EngineSettings, KnownFaults, TestSubject,
};
use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::generate::GeneratedCase;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::{NamedSemantics, Semantics};

const SEED: u64 = 1;

fn engine(name: &str, has_plugins: bool) -> Engine {
    let all = std::env::var_os("TFCHURN_ENGINES").expect("TFCHURN_ENGINES names a folder");
    let folder = PathBuf::from(all).join(name);
    let settings = EngineSettings {
        binary: folder.join(if name.starts_with("tofu") { "bin/tofu" } else { "bin/terraform" }),
        plugin_dir: has_plugins.then(|| folder.join("plugins")),
        timeout: Duration::from_secs(300),
        ..EngineSettings::default()
    };
    let engine = Engine::new(settings).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(engine.named().name, name);
    engine
}

fn campaign(engine: &Engine, indexes: Range<u64>, semantics: Semantics) -> EngineReport {
    let audience = engine.audience().expect("an audience");
    let report = engine.campaign(&EngineCampaign {
        seed: SEED,
        shard: Shard::WHOLE,
        indexes: indexes.clone(),
        audience,
        semantics,
        time: None,
        only: Some(TestSubject::Simulator),
        baseline: &KnownFaults::default(),
        progress: &|_| {},
    });
    assert!(report.failure.is_none(), "{:?}", report.failure);
    assert_eq!((report.cases, report.end), (indexes.end - indexes.start, indexes.end));
    report
}

fn assert_agrees(engine: &Engine, cases: u64) {
    let report = campaign(engine, 0..cases, engine.named().semantics);
    assert_eq!(report.agreement.disagreement_count, 0, "{:#?}", report.agreement.shrunk);
    assert!(report.plans > 2 * cases);
}

#[test]
#[ignore = "needs real binaries"]
fn terraform_0_11_agrees() {
    assert_agrees(&engine("0.11.14", true), 36);
}

#[test]
#[ignore = "needs real binaries"]
fn terraform_0_12_agrees() {
    assert_agrees(&engine("0.12.31", true), 24);
}

#[test]
#[ignore = "needs real binaries"]
fn terraform_1_5_agrees() {
    assert_agrees(&engine("1.5.7", true), 36);
}

#[test]
#[ignore = "needs real binaries"]
fn terraform_1_15_agrees() {
    assert_agrees(&engine("1.15.5", true), 48);
}

#[test]
#[ignore = "needs real binaries"]
fn opentofu_agrees() {
    assert_agrees(&engine("tofu-1.11.5", true), 36);
}

#[test]
#[ignore = "needs real binaries"]
fn a_binary_with_no_providers_is_enough() {
    assert_agrees(&engine("1.15.5", false), 24);
}

#[test]
#[ignore = "needs real binaries"]
fn the_wrong_release_disagrees_and_is_shrunk() {
    let engine = engine("1.15.5", false);
    let wrong = NamedSemantics::parse("1.5.7").expect("a release").semantics;
    let generated =
        |index| GeneratedCase::numbered(SEED, index, engine.audience().expect("an audience"));
    let tells_apart = |case: &GeneratedCase| {
        let config = case.load().expect("it loads");
        let run = |semantics| World::new(&config).run(semantics, &case.case.steps).ok();
        run(wrong) != run(engine.named().semantics)
    };
    let index = (0..1000).find(|&index| tells_apart(&generated(index))).expect("a telling case");

    let report = campaign(&engine, index..index + 1, wrong);
    assert_eq!(report.agreement.disagreement_count, 1);
    let (_, shrunk, disagreement) = &report.agreement.shrunk[0];
    assert!(disagreement.step.is_some() && !disagreement.differences.is_empty());
    assert!(shrunk.size() < generated(index).size());

    let config = shrunk.load().expect("it loads");
    let right =
        engine.replay(&config, &shrunk.case, engine.named().semantics).expect("it runs").comparison;
    assert_eq!(right.disagreement, None);
    assert_eq!(right.recorded, shrunk.case.recorded["1.15.5"]);
}
