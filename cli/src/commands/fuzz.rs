//! `tfchurn fuzz`: tests the simulator, or with `--against` real binaries, on generated cases.
use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use tfchurn_engine::{self as engine, Engine, EngineReport, FoundFault, TestSubject};
use tfchurn_oracles::campaign::{Campaign, Shard};
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_project::writing::write_folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::{NamedSemantics, Semantics};

use super::{CommandResult, announce, status};
use crate::args::{FuzzArgs, Only, SuiteFormat};
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, campaign, hunt, snippet};

const DEFAULT_CASES: u64 = 5_000;
const DEFAULT_REAL_CASES: u64 = 100;
const DEFAULT_SAVE_FOLDER: &str = "tfchurn-cases";

pub fn run(args: &FuzzArgs) -> CommandResult {
    progress::interruption();
    if !args.against.against.is_empty() {
        return against(args);
    }
    let campaign = Campaign {
        shard: args.shard(),
        semantics: args.releases.or_defaults(),
        ..Campaign::new(args.seed)
    };
    announce(&campaign.semantics);
    let (end, meter) = (args.end(DEFAULT_CASES), args.meter());
    let report = campaign.run(0..end, &|tally| args.should_continue(&meter, tally.cases, end));
    args.finish(&meter, report.tally.plans, report.end, |index| {
        let generated = GeneratedCase::numbered(args.seed, index, campaign.audience);
        generated.files().map(|(path, text)| (path.into(), text)).collect()
    })?;
    if let Some(into) = &args.save {
        for example in &report.counterexamples {
            let name = campaign::name(&campaign, example.symptom).replace(' ', "-");
            write_folder(&into.join(name), example.generated.files())?;
        }
    }
    let text = match args.format {
        SuiteFormat::Text => campaign::text(&campaign, &report),
        SuiteFormat::Json => campaign::json(&campaign, &report),
        SuiteFormat::Junit => campaign::junit(&campaign, &report),
    };
    Ok(Output {
        text,
        status: status(report.tally.symptoms.keys().any(|&it| campaign.is_fault(it)), false),
    })
}

/// Runs the same cases on each binary of `--against`.
fn against(args: &FuzzArgs) -> CommandResult {
    let baseline = &args.against.known_faults()?;
    let engines =
        args.against.against.iter().map(|it| args.against.start(it, &args.releases.list()));
    let engines: Vec<(Engine, NamedSemantics)> = engines.collect::<Result<_, _>>()?;
    let audiences = engines.iter().map(|(it, _)| it.audience().map_err(Diagnostic::new));
    // The generated code must run on every binary, so it is written for the release with the fewest
    // features.
    let narrower = |a: Audience, b: Audience| {
        if b.release.features.covers(a.release.features) { a } else { b }
    };
    let audience =
        audiences.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(narrower).unwrap_or_default();
    let (total, meter) = (args.end(DEFAULT_REAL_CASES), args.meter());
    let mut campaign = engine::EngineCampaign {
        seed: args.seed,
        shard: args.shard(),
        indexes: 0..total,
        audience,
        semantics: Semantics::FIXED,
        only: args.only.map(|it| {
            if it == Only::Planner { TestSubject::Planner } else { TestSubject::Simulator }
        }),
        baseline,
        time: args.time.map(|it| it / engines.len() as u32),
        progress: &|cases| _ = args.should_continue(&meter, cases, total),
    };
    let mut all = hunt::Hunt { seed: args.seed, baseline, campaigns: Vec::new() };
    for (engine, named) in &engines {
        campaign.semantics = named.semantics;
        let report = engine.campaign(&campaign);
        if let Some(why) = &report.failure {
            let failure = Diagnostic::new(format!("{why} (seed {})", args.seed));
            render::write_stderr(&snippet::failure(&failure));
        }
        campaign.indexes.end = report.end;
        all.campaigns.push(save(args, engine, named, report)?);
    }
    let reports = || all.campaigns.iter().map(|it| &it.report);
    args.finish(&meter, reports().map(|it| it.plans).sum(), campaign.indexes.end, |it| {
        campaign.files(it)
    })?;
    let new = reports().flat_map(|it| &it.findings.new).map(|it| &it.signature);
    let has_findings = args.against.record_new_faults(baseline, new)?
        || reports().any(|it| it.agreement.disagreement_count > 0);
    let text = match args.format {
        SuiteFormat::Text => all.text(),
        SuiteFormat::Json => all.json(),
        SuiteFormat::Junit => all.junit(),
    };
    Ok(Output {
        text,
        status: status(has_findings, reports().any(|it| it.cases == 0 || it.failure.is_some())),
    })
}

/// Writes the cases that show the disagreements and the new faults.
fn save(
    args: &FuzzArgs,
    engine: &Engine,
    named: &NamedSemantics,
    report: EngineReport,
) -> Result<hunt::BinaryResults, Diagnostic> {
    let binary = engine.named().name.clone();
    let write = |name: String, files: &BTreeMap<String, String>| {
        let top = args.save.as_deref().unwrap_or(Path::new(DEFAULT_SAVE_FOLDER));
        let folder = top.join(format!("{binary}-seed-{}-{name}", args.seed));
        write_folder(&folder, files).map(|()| folder)
    };
    let disagreements = report.agreement.shrunk.iter();
    let disagreements = disagreements
        .map(|(index, it, _)| write(format!("case-{index}"), &engine.files_with_script(it, None)));
    let faults = report.findings.new.iter().map(|FoundFault { signature, example, .. }| {
        write(format!("case-{}-{}", example.index, signature.fault.name()), &example.files)
    });
    let disagreement_folders = disagreements.collect::<Result<_, _>>()?;
    let fault_folders = faults.collect::<Result<_, _>>()?;
    Ok(hunt::BinaryResults {
        binary,
        semantics: named.name.clone(),
        report,
        disagreement_folders,
        fault_folders,
    })
}

impl FuzzArgs {
    fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    /// The index at which to stop generating cases. It is `--cases` if given, unlimited with
    /// `--time`, and otherwise `default_cases`.
    fn end(&self, default_cases: u64) -> u64 {
        self.cases.unwrap_or(if self.time.is_some() { u64::MAX } else { default_cases })
    }

    fn meter(&self) -> Meter {
        Meter::new(if self.time.is_some() { "seconds" } else { "cases" }, false)
    }

    /// Updates the progress bar, and returns whether to run more cases.
    fn should_continue(&self, meter: &Meter, cases: u64, end: u64) -> bool {
        match self.time {
            Some(time) => meter.show(meter.elapsed().as_secs(), time.as_secs()),
            None => meter.show(cases, end / self.shard().shard_count()),
        }
        !progress::is_interrupted() && self.time.is_none_or(|time| meter.elapsed() < time)
    }

    /// Prints the speed of the run, and with `--emit` writes the cases whose index is below `end`.
    fn finish(
        &self,
        meter: &Meter,
        plans: u64,
        end: u64,
        files: impl Fn(u64) -> BTreeMap<String, String> + Sync,
    ) -> Result<(), Diagnostic> {
        meter.finish();
        let seconds = meter.elapsed().as_secs_f64();
        render::notice(&format!(
            "{plans} plans in {seconds:.2} s, {:.0} a second",
            plans as f64 / seconds
        ));
        if progress::is_interrupted() || self.time.is_some() {
            let ending = if progress::is_interrupted() { "interrupted; " } else { "" };
            render::notice(&format!(
                "{ending}`--seed {} --cases {end}` repeats this run",
                self.seed
            ));
        }
        let Some(into) = &self.emit else { return Ok(()) };
        let emit = |index| write_folder(&into.join(format!("case-{index:06}")), files(index));
        (0..end).into_par_iter().filter(|&index| self.shard().has(index)).try_for_each(emit)
    }
}
