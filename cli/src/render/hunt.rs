//! The results of `fuzz --against`, as text, JSON and JUnit.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use tfchurn_engine::{
    Agreement, EngineReport, FoundFault, KnownFault, KnownFaults, SCRIPT_FILE, quoted,
};
use tfchurn_oracles::generate::GeneratedCase;
use tfchurn_oracles::wording::counted;

use super::campaign::code;
use super::junit::{self, TestResult};
use super::{Page, Tone, faults, json::pretty};

const MOST_LISTED: usize = 10;

/// The results for one real binary.
pub struct BinaryResults {
    pub binary: String,
    pub semantics: String,
    pub report: EngineReport,
    /// Where each shrunk disagreement is saved.
    pub disagreement_folders: Vec<PathBuf>,
    /// Where each new fault is saved.
    pub fault_folders: Vec<PathBuf>,
}

/// The results for all binaries, which ran the same cases.
pub struct Hunt<'a> {
    pub seed: u64,
    pub baseline: &'a KnownFaults,
    pub campaigns: Vec<BinaryResults>,
}

fn example(page: &mut Page, title: String, generated: &GeneratedCase, step: Option<usize>) {
    page.line(Tone::Strong, title);
    page.line(Tone::Plain, "");
    code(page, generated);
    let steps = generated.case.steps.iter().take(step.map_or(0, |at| at + 1)).enumerate();
    steps.for_each(|(at, step)| page.line(Tone::Strong, format!("Step {}: {step}", at + 1)));
    step.is_none().then(|| page.line(Tone::Strong, "The first apply"));
}

fn page_of(write: impl FnOnce(&mut Page)) -> String {
    let mut page = Page::default();
    write(&mut page);
    page.finish()
}

impl BinaryResults {
    fn new_faults(&self) -> impl Iterator<Item = (&FoundFault, &PathBuf)> {
        self.report.findings.new.iter().zip(&self.fault_folders)
    }

    fn known_faults<'a>(
        &self,
        baseline: &'a KnownFaults,
    ) -> impl Iterator<Item = (&'a KnownFault, u64)> {
        self.report
            .findings
            .known
            .iter()
            .filter_map(|(at, cases)| Some((baseline.faults.get(*at)?, *cases)))
    }

    fn fault(&self, found: &FoundFault, folder: &Path, page: &mut Page) {
        let (cases, breach) = (counted(found.cases as usize, "case"), &found.example.breach);
        page.line(Tone::Bad, format!("A fault of {}, in {cases}: {}.", self.binary, breach.fault));
        page.line(Tone::Plain, format!("  {}", faults::due(breach)));
        let script = folder.join(SCRIPT_FILE).display().to_string();
        let is_one_word = script.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it));
        page.line(
            Tone::Plain,
            format!("  `sh {}` reproduces it.", if is_one_word { script } else { quoted(script) }),
        );
        page.line(Tone::Faint, format!("  Its kind is {}.", faults::kind(&found.signature)));
        page.line(Tone::Plain, "");
    }

    fn disagreements(&self, page: &mut Page) {
        for ((index, generated, disagreement), folder) in
            self.report.agreement.shrunk.iter().zip(&self.disagreement_folders)
        {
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
    }

    fn summary(&self, seed: u64, page: &mut Page) {
        let EngineReport { cases, plans, shapes, findings, agreement, .. } = &self.report;
        let (binary, semantics) = (&self.binary, &self.semantics);
        let timing_clause = if *shapes > 0 {
            format!(", and {} timed at growing sizes", counted(*shapes as usize, "configuration"))
        } else {
            String::new()
        };
        page.line(
            Tone::Plain,
            format!(
                "Seed {seed}: {} and {} on a real {binary}{timing_clause}.",
                counted(*cases as usize, "case"),
                counted(*plans as usize, "plan")
            ),
        );
        for (fault, cases) in &findings.unconfirmed {
            let (cases, fault) = (counted(*cases as usize, "case"), fault.name());
            page.line(
                Tone::Doubtful,
                format!("In {cases}, `{fault}` occurred once but could not be reproduced, so it is not reported."),
            );
        }
        let known = match findings.known.values().sum::<u64>() {
            0 => String::new(),
            cases => {
                format!(" Faults in the baseline occurred in {}.", counted(cases as usize, "case"))
            }
        };
        match findings.new.len() {
            _ if *cases == 0 => page.line(Tone::Doubtful, "No case was finished."),
            0 => page.line(Tone::Good, format!("No new fault of the binary.{known}")),
            count => page
                .line(Tone::Bad, format!("{} of the binary.{known}", counted(count, "new fault"))),
        }
        let compared =
            format!("{} simulated as {semantics}", counted(agreement.recorded.len(), "case"));
        match agreement.disagreement_count {
            _ if agreement.recorded.is_empty() => {}
            0 => page.line(Tone::Good, format!("No disagreement in {compared}.")),
            count => page.line(
                Tone::Bad,
                format!("The simulator and the binary disagree on {count} of {compared}."),
            ),
        }
    }

    fn json(&self, hunt: &Hunt) -> Json {
        let EngineReport {
            cases,
            plans,
            shapes,
            ingredient_counts: reach,
            findings,
            agreement,
            ..
        } = &self.report;
        let disagreements = agreement.shrunk.iter().zip(&self.disagreement_folders).map(|((index, _, it), folder)| {
            json!({ "index": index, "saved": folder.display().to_string(), "step": it.step.map(|at| at + 1), "differences": it.differences })
        });
        let new = self.new_faults().map(|(found, folder)| {
            let mut json = faults::json(&found.signature, &found.example.breach);
            (json["cases"], json["index"]) = (found.cases.into(), found.example.index.into());
            (json["saved"], json["seconds"]) =
                (folder.display().to_string().into(), found.found_after.as_secs().into());
            json
        });
        let known = self.known_faults(hunt.baseline).map(|(known, cases)| {
            let mut json = json!(known);
            json["cases"] = cases.into();
            json
        });
        json!({
            "seed": hunt.seed, "cases": cases, "plans": plans, "shapes": shapes, "violations": {}, "hazards": {},
            "against": self.binary, "semantics": self.semantics, "reach": reach,
            "compared": agreement.recorded.len(), "disagreeing": agreement.disagreement_count,
            "disagreements": Vec::from_iter(disagreements),
            "real_faults": Vec::from_iter(new), "known_faults": Vec::from_iter(known), "unconfirmed": findings.unconfirmed,
        })
    }

    fn tests(&self, hunt: &Hunt) -> Vec<(String, TestResult)> {
        let name = |signature| format!("{}: {}", self.binary, faults::kind(signature));
        let mut all = Vec::from_iter(self.new_faults().map(|(found, folder)| {
            let details = page_of(|page| self.fault(found, folder, page));
            (name(&found.signature), TestResult::Fails(found.signature.fault.to_string(), details))
        }));
        for (known, cases) in self.known_faults(hunt.baseline) {
            let why =
                format!("the baseline lists it, and {} showed it", counted(cases as usize, "case"));
            all.push((
                format!("{}: {}", self.binary, faults::kind(&known.signature())),
                TestResult::Skipped(why),
            ));
        }
        let summary = page_of(|page| self.summary(hunt.seed, page));
        let hunt_result = match &self.report.failure {
            Some(why) => TestResult::Errors(why.to_string()),
            None if self.report.cases == 0 => TestResult::Errors("no case was finished".into()),
            None => TestResult::Passes(summary),
        };
        all.push((format!("{}: the hunt", self.binary), hunt_result));
        let Agreement { disagreement_count: disagreeing, recorded, .. } = &self.report.agreement;
        let agreement_result = match disagreeing {
            0 => TestResult::Passes(String::new()),
            count => TestResult::Fails(
                format!(
                    "the simulator and the binary disagree on {count} cases of seed {}",
                    hunt.seed
                ),
                page_of(|page| self.disagreements(page)),
            ),
        };
        all.extend(
            (!recorded.is_empty())
                .then(|| (format!("agrees with {}", self.binary), agreement_result)),
        );
        all
    }
}

impl Hunt<'_> {
    /// Each binary after the first, with the cases that it plans differently from the first.
    fn others(&self) -> impl Iterator<Item = (&BinaryResults, Vec<u64>)> {
        let later = self.campaigns.iter().skip(1);
        later
            .map(|it| (it, self.campaigns[0].report.agreement.differing_from(&it.report.agreement)))
    }

    pub fn text(&self) -> String {
        let mut page = Page::default();
        for results in &self.campaigns {
            results.disagreements(&mut page);
            results
                .new_faults()
                .for_each(|(found, folder)| results.fault(found, folder, &mut page));
            results.summary(self.seed, &mut page);
        }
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
        let mut json = self.campaigns.first().map(|it| it.json(self)).unwrap_or_default();
        let other = |(other, cases): (&BinaryResults, Vec<u64>)| {
            let mut json = other.json(self);
            json["differs_from_first"] = cases.into();
            json
        };
        json["others"] = self.others().map(other).collect();
        pretty(&json)
    }

    pub fn junit(&self) -> String {
        junit::suite("fuzz", self.campaigns.iter().flat_map(|it| it.tests(self)))
    }
}
