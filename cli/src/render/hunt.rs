//! The results of `fuzz --against`.

use std::path::PathBuf;

use serde_json::{Value as Json, json};
use tfchurn_engine::EngineReport;
use tfchurn_oracles::generate::Generated;
use tfchurn_oracles::wording::counted;

use super::campaign::code;
use super::junit::{self, Verdict};
use super::{Page, Tone, json::pretty};

const MOST_LISTED: usize = 10;

/// A campaign against one real binary.
pub struct Differential {
    pub binary: String,
    pub semantics: String,
    pub report: EngineReport,
    /// Where each shrunk disagreement is saved, and each fault.
    pub folders: [Vec<PathBuf>; 2],
}

/// There is a campaign for each binary, and all have the same cases.
pub struct Hunt {
    pub seed: u64,
    pub campaigns: Vec<Differential>,
}

fn example(page: &mut Page, title: String, generated: &Generated, step: Option<usize>) {
    page.line(Tone::Strong, title);
    page.line(Tone::Plain, "");
    code(page, generated);
    let steps = generated.case.steps.iter().take(step.map_or(0, |at| at + 1)).enumerate();
    steps.for_each(|(at, step)| page.line(Tone::Strong, format!("Step {}: {step}", at + 1)));
    step.is_none().then(|| page.line(Tone::Strong, "The first apply"));
}

impl Differential {
    fn text(&self, seed: u64, page: &mut Page) {
        let EngineReport { cases, plans, disagreeing, shrunk, faults, .. } = &self.report;
        for ((index, generated, disagreement), folder) in shrunk.iter().zip(&self.folders[0]) {
            let title = format!(
                "== a disagreement, shrunk from case {index} and saved in {}",
                folder.display()
            );
            example(page, title, generated, disagreement.step);
            disagreement
                .differences
                .iter()
                .for_each(|line| page.line(Tone::Bad, format!("  {line}")));
            page.line(Tone::Plain, "");
        }
        for ((fault, own), folder) in faults.iter().zip(&self.folders[1]) {
            let cases = counted(own.cases as usize, "case");
            page.line(Tone::Doubtful, format!("A fault of {}, in {cases}: {fault}.", self.binary));
            page.line(
                Tone::Plain,
                format!(
                    "  Step {} of `sh {}` shows it.",
                    own.step + 1,
                    folder.join("reproduce.sh").display()
                ),
            );
        }
        let (binary, semantics) = (&self.binary, &self.semantics);
        page.line(Tone::Plain, format!("Seed {seed}: {cases} cases, {plans} plans, on a real {binary} and simulated as {semantics}."));
        match disagreeing {
            0 => page.line(Tone::Good, "No disagreement."),
            _ => page.line(
                Tone::Bad,
                format!("They disagree on {}.", counted(*disagreeing as usize, "case")),
            ),
        }
    }

    fn json(&self, seed: u64) -> Json {
        let disagreements = self.report.shrunk.iter().zip(&self.folders[0]).map(|((index, _, it), folder)| {
            json!({ "index": index, "saved": folder.display().to_string(), "step": it.step.map(|at| at + 1), "differences": it.differences })
        });
        let faults = self.report.faults.iter().zip(&self.folders[1]).map(|((fault, it), folder)| {
            json!({ "fault": fault, "cases": it.cases, "index": it.index, "saved": folder.display().to_string(), "step": it.step + 1 })
        });
        json!({
            "seed": seed,
            "cases": self.report.cases,
            "plans": self.report.plans,
            "violations": {},
            "hazards": {},
            "against": self.binary,
            "semantics": self.semantics,
            "disagreeing": self.report.disagreeing,
            "disagreements": disagreements.collect::<Vec<_>>(),
            "real_faults": faults.collect::<Vec<_>>(),
        })
    }
}

impl Hunt {
    /// Each later binary, with the cases that it plans otherwise than the first.
    fn others(&self) -> impl Iterator<Item = (&Differential, Vec<u64>)> {
        self.campaigns
            .iter()
            .skip(1)
            .map(|it| (it, self.campaigns[0].report.differing_from(&it.report)))
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        self.campaigns.iter().for_each(|it| it.text(self.seed, &mut page));
        for (other, cases) in self.others() {
            let listed: String =
                cases.iter().take(MOST_LISTED).map(|it| format!(" {it}")).collect();
            let which =
                if cases.is_empty() { listed } else { format!(", which `--emit` writes:{listed}") };
            let (first, count) = (&self.campaigns[0].binary, counted(cases.len(), "case"));
            page.line(
                Tone::Plain,
                format!("{first} and {} differ from each other on {count}{which}.", other.binary),
            );
        }
        page.finish()
    }

    pub fn json(&self) -> String {
        let mut json = self.campaigns.first().map(|it| it.json(self.seed)).unwrap_or_default();
        let other = |(other, cases): (&Differential, Vec<u64>)| {
            let mut json = other.json(self.seed);
            json["differs_from_first"] = cases.into();
            json
        };
        json["others"] = self.others().map(other).collect();
        pretty(&json)
    }

    pub fn junit(&self) -> String {
        let test = |it: &Differential| {
            let mut page = Page::default();
            it.text(self.seed, &mut page);
            let verdict = match it.report.disagreeing {
                0 => Verdict::Passes(page.finish()),
                count => Verdict::Fails(
                    format!("they disagree on {count} cases of seed {}", self.seed),
                    page.finish(),
                ),
            };
            (format!("agrees with {}", it.binary), verdict)
        };
        junit::suite("fuzz", self.campaigns.iter().map(test))
    }
}
