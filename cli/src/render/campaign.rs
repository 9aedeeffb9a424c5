//! The results of `fuzz` without `--against`, as text, JSON and JUnit.

use serde_json::{Map, Value as Json, json};
use tfchurn_check::plan::{Depth, Script};
use tfchurn_oracles::campaign::{Campaign, CampaignReport, Counterexample, Symptom};
use tfchurn_oracles::generate::GeneratedCase;
use tfchurn_oracles::wording::counted;
use tfchurn_sim::apply::Interleaving;
use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::NamedSemantics;

use super::junit::{self, TestResult};
use super::{Page, Tone, json::pretty};

/// The symptoms other than violations. Each shows a bug in the simulator or in the generator of
/// cases.
const FAULTS: [Symptom; 4] =
    [Symptom::PlannerIsWrong, Symptom::HindsightIsWrong, Symptom::Untraced, Symptom::DoesNotRun];

/// Names a symptom. The name is also a key in JSON, and gives a saved case its folder name.
pub fn name(campaign: &Campaign, symptom: Symptom) -> String {
    match symptom {
        Symptom::Violation { semantics, oracle } => {
            format!("{oracle} under {}", campaign.semantics[semantics].name)
        }
        Symptom::PlannerIsWrong => "fixed differs from the known answer".into(),
        Symptom::HindsightIsWrong => "hindsight differs from the known answer".into(),
        Symptom::Untraced => "a finding is not traced to the hazard".into(),
        Symptom::DoesNotRun => "a generated case does not run".into(),
    }
}

fn violation(semantics: usize, oracle: &'static str) -> Symptom {
    Symptom::Violation { semantics, oracle }
}

pub fn text(
    campaign: &Campaign,
    CampaignReport { tally, counterexamples, .. }: &CampaignReport,
) -> String {
    let mut page = Page::default();
    counterexamples.iter().for_each(|example| page.verbatim(&counterexample(campaign, example)));
    let planted: u64 = tally.hazards.values().map(|it| it.planted).sum();
    page.line(
        Tone::Strong,
        format!("Violations, in the {} graphs with no hazard", tally.cases - planted),
    );
    let heading = [""]
        .into_iter()
        .chain(campaign.semantics.iter().map(|it| &*it.name))
        .map(|it| (Tone::Strong, it.into()))
        .collect();
    let cell = |symptom| match tally.count(symptom) {
        0 => (Tone::Faint, "0".into()),
        count => {
            (if campaign.is_fault(symptom) { Tone::Bad } else { Tone::Doubtful }, count.to_string())
        }
    };
    let row = |oracle: &'static str| {
        [(Tone::Plain, oracle.into())]
            .into_iter()
            .chain((0..campaign.semantics.len()).map(|at| cell(violation(at, oracle))))
            .collect()
    };
    page.table(
        &[heading]
            .into_iter()
            .chain(campaign.oracles.iter().map(|it| row(it.name())))
            .collect::<Vec<_>>(),
    );
    page.line(Tone::Plain, "");
    page.line(Tone::Strong, format!("Hazards, in the other {planted}"));
    let heading = ["", "planted", "caught"].map(|it| (Tone::Strong, it.to_owned())).into();
    let rows = tally.hazards.iter().map(|(kind, it)| {
        [kind.to_string(), it.planted.to_string(), it.caught.to_string()]
            .map(|it| (Tone::Plain, it))
            .into()
    });
    page.table(&[heading].into_iter().chain(rows).collect::<Vec<_>>());
    page.line(Tone::Plain, "");
    page.line(
        Tone::Plain,
        format!("Seed {}: {} cases, {} plans.", campaign.seed, tally.cases, tally.plans),
    );
    let faults: Vec<_> =
        tally.symptoms.iter().filter(|(symptom, _)| campaign.is_fault(**symptom)).collect();
    for &(&symptom, &count) in &faults {
        page.line(
            Tone::Bad,
            format!("Fault: {}, in {}.", name(campaign, symptom), counted(count as usize, "case")),
        );
    }
    if faults.is_empty() {
        page.line(Tone::Good, "No fault in the simulator.");
    }
    page.finish()
}

pub(super) fn code(page: &mut Page, generated: &GeneratedCase) {
    for (path, text) in &generated.code {
        if generated.code.len() > 1 {
            page.line(Tone::Faint, format!("  # {path}"));
        }
        text.lines().for_each(|line| page.line(Tone::Plain, format!("  {line}").trim_end()));
        page.line(Tone::Plain, "");
    }
}

fn counterexample(
    campaign: &Campaign,
    Counterexample { symptom, index, generated }: &Counterexample,
) -> String {
    let mut page = Page::default();
    let (resources, steps, _) = generated.size();
    let size = format!("{}, {}", counted(resources, "resource"), counted(steps, "step"));
    page.line(
        Tone::Strong,
        format!("== {}: {size}, shrunk from case {index}", name(campaign, *symptom)),
    );
    page.line(Tone::Plain, "");
    code(&mut page, generated);
    let config = match generated.load() {
        Ok(config) => config,
        Err(failure) => return page.finish() + &super::snippet::failure(&failure),
    };
    let violated_under = if let Symptom::Violation { semantics, .. } = symptom {
        Some(&campaign.semantics[*semantics])
    } else {
        None
    };
    if let Some(release) =
        violated_under.and_then(|it| it.release).filter(|it| !it.features.covers(config.features))
    {
        page.line(
            Tone::Faint,
            format!("Terraform {} itself could not parse this.", release.name()),
        );
    }
    let semantics: Vec<NamedSemantics> = violated_under
        .filter(|it| it.release.is_some())
        .cloned()
        .into_iter()
        .chain([NamedSemantics::fixed()])
        .collect();
    let (steps, interleaving) = (&generated.case.steps, Interleaving::Lucky);
    let script = Script { steps, semantics: &semantics, interleaving, depth: Depth::Findings };
    page.verbatim(&super::plans::text(&script.play(World::new(&config), None, &())));
    page.finish()
}

pub fn json(
    campaign: &Campaign,
    CampaignReport { tally, counterexamples, .. }: &CampaignReport,
) -> String {
    let of_semantics = |(at, named): (usize, &NamedSemantics)| {
        let counts = campaign
            .oracles
            .iter()
            .map(|it| (it.name().into(), tally.count(violation(at, it.name())).into()));
        (named.name.clone(), Json::Object(counts.collect()))
    };
    let example = |it: &Counterexample| {
        let (semantics, oracle) = match it.symptom {
            Symptom::Violation { semantics, oracle } => {
                (Some(&campaign.semantics[semantics].name), Some(oracle))
            }
            _ => (None, None),
        };
        let (files, steps, resources) =
            (&it.generated.code, &it.generated.case.steps, it.generated.size().0);
        json!({ "kind": name(campaign, it.symptom), "semantics": semantics, "oracle": oracle, "index": it.index, "resources": resources, "files": files, "steps": steps })
    };
    let faults = tally
        .symptoms
        .iter()
        .filter(|(it, _)| campaign.is_fault(**it))
        .map(|(&it, &count)| (name(campaign, it), count.into()));
    pretty(&json!({
        "seed": campaign.seed,
        "cases": tally.cases,
        "plans": tally.plans,
        "violations": campaign.semantics.iter().enumerate().map(of_semantics).collect::<Map<_, _>>(),
        "hazards": tally.hazards,
        "faults": faults.collect::<Map<_, _>>(),
        "counterexamples": counterexamples.iter().map(example).collect::<Vec<_>>(),
    }))
}

/// Renders a test for each symptom that would be a fault of the simulator.
pub fn junit(campaign: &Campaign, report: &CampaignReport) -> String {
    let violations = (0..campaign.semantics.len())
        .flat_map(|at| campaign.oracles.iter().map(move |it| violation(at, it.name())));
    let test = |symptom| {
        let example = report.counterexamples.iter().find(|it| it.symptom == symptom);
        let failure = |it| {
            TestResult::Fails(
                format!("in {} cases of seed {}", report.tally.count(symptom), campaign.seed),
                counterexample(campaign, it),
            )
        };
        (
            format!("never: {}", name(campaign, symptom)),
            example.map_or(TestResult::Passes(String::new()), failure),
        )
    };
    junit::suite("fuzz", violations.chain(FAULTS).filter(|&it| campaign.is_fault(it)).map(test))
}
