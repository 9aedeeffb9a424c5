//! Tests the built-in cases against their recordings, their claims, and a snapshot of their plans.

#![expect(clippy::unwrap_used, reason = "helpers of tests")]

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use rayon::prelude::*;
use tfchurn_check::finding::{Finding, Severity};
use tfchurn_check::{Options, check_folder};
use tfchurn_corpus::{KnownDifference, built_in, replay};
use tfchurn_project::remote::Remote;
use tfchurn_project::{CaseFolder, Project, RootOptions};
use tfchurn_sim::config::{Config, LoadOptions};
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::{Record, World};
use tfchurn_sim::semantics::{NamedSemantics, Quirk, Release, Semantics};

fn load(entry: &CaseFolder) -> Config {
    entry.load(LoadOptions::default(), None).unwrap()
}

fn run(entry: &CaseFolder, config: &Config, semantics: Semantics) -> Option<Vec<Record>> {
    World::new(config)
        .with_inputs(entry.case.inputs(config).unwrap())
        .run(semantics, &entry.case.steps)
        .ok()
}

fn findings(entry: &CaseFolder, release: &str, checkouts: Option<&Path>) -> Vec<Finding> {
    let given = RootOptions {
        semantics: NamedSemantics::parse_list(release).unwrap(),
        ..RootOptions::default()
    };
    let remote = Remote { checkouts: checkouts.map(Into::into), ..Remote::default() };
    let (code, given) =
        entry.root_module(given, &Project::open_with(Path::new("."), &remote)).unwrap();
    let options = Options { given, ..Options::default() };
    check_folder(code, &options, &()).unwrap().findings
}

#[test]
fn every_recording_and_claim_holds_but_for_the_listed_differences() {
    let replayed: Vec<_> = built_in()
        .unwrap()
        .par_iter()
        .map(|entry| replay(entry, &load(entry), &[]).unwrap())
        .collect();
    let mismatches: Vec<_> = replayed.iter().flat_map(|it| &it.mismatches).collect();
    assert!(mismatches.is_empty(), "{mismatches:#?}");
    assert!(replayed.iter().map(|it| it.plans).sum::<usize>() > 1700);
    let excused: BTreeSet<_> = replayed.iter().flat_map(|it| it.excused.iter().copied()).collect();
    assert_eq!(excused, KnownDifference::all().iter().collect());
    let is_obsolete = |name| !NamedSemantics::parse(name).unwrap().release.unwrap().is_stable();
    assert!(
        excused.iter().all(|known| is_obsolete(&known.release) || known.case.starts_with("found/"))
    );
}

#[test]
fn a_wrong_recording_and_a_wrong_claim_are_mismatches() {
    let mut entry = built_in()
        .unwrap()
        .into_iter()
        .find(|it| it.case.finds.as_ref().is_some_and(|all| all.len() == 1))
        .unwrap();
    entry.case.recorded.values_mut().next().unwrap()[0]
        .actions
        .insert("a.b".parse().unwrap(), Action::Create);
    entry.case.finds.as_mut().unwrap()[0].resource = "a.b".into();
    assert_eq!(replay(&entry, &load(&entry), &[]).unwrap().mismatches.len(), 2);
}

#[test]
fn check_finds_each_claim_by_itself() {
    built_in().unwrap().par_iter().for_each(|entry| {
        for claim in
            entry.case.finds.iter().flatten().filter(|claim| claim.oracle != "target-scope")
        {
            let is_claimed = |it: &Finding| {
                it.oracle == claim.oracle && it.site.resource.as_str() == claim.resource
            };
            assert!(
                findings(entry, &claim.on, None).iter().any(is_claimed),
                "{}: {claim:?}",
                entry.name
            );
        }
    });
}

#[test]
fn each_quirk_decides_a_plan_in_its_case() {
    let entries = built_in().unwrap();
    for &quirk in Quirk::ALL {
        let entry = entries.iter().find(|entry| entry.name == quirk.case()).unwrap();
        let config = load(entry);
        let decides = |with: Semantics| {
            run(entry, &config, with)
                != run(entry, &config, with.with_quirks(with.quirks.without(quirk)))
        };
        assert!(Release::all().iter().map(Release::semantics).any(decides), "{quirk}");
    }
}

/// Cases that only probe a release's behaviour get no snapshot, since their recordings say the same.
#[test]
fn old_and_fixed_plans() {
    for entry in
        built_in().unwrap().iter().filter(|it| it.case.source.is_some() || it.case.finds.is_some())
    {
        let (config, mut text) = (load(entry), String::new());
        let runs = [NamedSemantics::old(), NamedSemantics::fixed()]
            .map(|named| (run(entry, &config, named.semantics).unwrap_or_default(), named.name));
        for (at, step) in entry.case.steps.iter().enumerate() {
            _ = writeln!(text, "{step}");
            for (records, name) in &runs {
                _ = writeln!(
                    text,
                    "  {name:<6}{}",
                    records.get(at).map_or("(not reached)".into(), summary)
                );
            }
        }
        insta::assert_snapshot!(
            entry.name.replace('/', "-"),
            text.replace("null_resource.", ""),
            &entry.case.title
        );
    }
}

fn summary(record: &Record) -> String {
    let group = |action: Action| {
        let addresses = record
            .actions
            .iter()
            .filter(|(_, planned)| **planned == action)
            .map(|(address, _)| address);
        format!("{action} {}", tfchurn_oracles::wording::address_list(addresses))
    };
    let actions: BTreeSet<Action> = record.actions.values().copied().collect();
    let failures =
        record.error.iter().chain(&record.apply_error).map(|why| format!("fails: {why}"));
    let parts: Vec<String> = actions.into_iter().map(group).chain(failures).collect();
    if parts.is_empty() { "no changes".into() } else { parts.join("; ") }
}

#[test]
#[ignore = "needs checkouts of the public modules in the folder TFCHURN_CHECKOUTS"]
fn checkouts_plan_as_recorded_and_check_finds_their_hazards() {
    let checkouts = std::path::PathBuf::from(std::env::var("TFCHURN_CHECKOUTS").unwrap());
    for entry in
        CaseFolder::discover(&Path::new(env!("CARGO_MANIFEST_DIR")).join("modules")).unwrap()
    {
        let mismatches =
            replay(&entry, &entry.load(LoadOptions::default(), Some(&checkouts)).unwrap(), &[])
                .unwrap()
                .mismatches;
        assert!(mismatches.is_empty(), "{mismatches:#?}");
        for claim in entry.case.finds.iter().flatten() {
            let is_claimed = |it: &Finding| {
                it.oracle == claim.oracle
                    && it.site.resource.as_str() == claim.resource
                    && it.severity == Severity::Error
            };
            assert!(
                findings(&entry, &claim.on, Some(&checkouts)).iter().any(is_claimed),
                "{}: {claim:?}",
                entry.name
            );
        }
    }
}
