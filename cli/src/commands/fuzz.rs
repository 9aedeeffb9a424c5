use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_engine::{Engine, EngineReport, Hunt, script};
use tfchurn_oracles::campaign::{Campaign, Shard};
use tfchurn_oracles::generate::{Audience, Generated};
use tfchurn_project::writing::write_folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::{Named, Product};

use super::{Outcome, announce, status};
use crate::args::{Fuzz, SuiteFormat};
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, campaign, hunt};

const USUAL_CASES: u64 = 5_000;
const USUAL_REAL_CASES: u64 = 100;
const USUAL_SAVE: &str = "tfchurn-cases";

pub fn run(args: &Fuzz) -> Outcome {
    progress::interruption();
    if !args.against.against.is_empty() {
        return against(args);
    }
    let campaign = Campaign {
        shard: args.shard(),
        semantics: args.releases.or_usual(),
        ..Campaign::new(args.seed)
    };
    announce(&campaign.semantics);
    let (end, meter) = (args.end(USUAL_CASES), args.meter());
    let report = campaign.run(0..end, &|tally| args.goes_on(&meter, tally.cases, end));
    args.finish(&meter, report.tally.plans, report.end, campaign.audience)?;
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

fn against(args: &Fuzz) -> Outcome {
    let engines =
        args.against.against.iter().map(|it| args.against.start(it, &args.releases.list()));
    let engines: Vec<(Engine, Named)> = engines.collect::<Result<_, _>>()?;
    let audiences = engines.iter().map(|(it, _)| it.audience().map_err(Diagnostic::new));
    let narrower = |a: Audience, b: Audience| {
        if b.release.features.covers(a.release.features) { a } else { b }
    };
    let audience =
        audiences.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(narrower).unwrap_or_default();
    let (mut end, meter) = (args.end(USUAL_REAL_CASES), args.meter());
    let mut all = hunt::Hunt { seed: args.seed, campaigns: Vec::new() };
    for (engine, named) in &engines {
        let (time, goes_on) = (args.time.map(|it| it / engines.len() as u32), |cases| {
            args.goes_on(&meter, cases, end)
        });
        let hunt = Hunt {
            seed: args.seed,
            shard: args.shard(),
            indexes: 0..end,
            audience,
            semantics: named.semantics,
            time,
            goes_on: &goes_on,
        };
        let report = engine
            .campaign(&hunt)
            .map_err(|why| Diagnostic::new(format!("{why} (seed {})", args.seed)))?;
        end = report.end;
        let folders = save(args, engine.named(), &report)?;
        all.campaigns.push(hunt::Differential {
            binary: engine.named().name.clone(),
            semantics: named.name.clone(),
            report,
            folders,
        });
    }
    args.finish(&meter, all.campaigns.iter().map(|it| it.report.plans).sum(), end, audience)?;
    let text = match args.format {
        SuiteFormat::Text => all.text(),
        SuiteFormat::Json => all.json(),
        SuiteFormat::Junit => all.junit(),
    };
    Ok(Output {
        text,
        status: status(all.campaigns.iter().any(|it| it.report.disagreeing > 0), false),
    })
}

/// Gives the folders of the disagreements, and of the faults.
fn save(
    args: &Fuzz,
    binary: &Named,
    report: &EngineReport,
) -> Result<[Vec<PathBuf>; 2], Diagnostic> {
    let is_tofu = binary.release.is_some_and(|it| it.product == Product::OpenTofu);
    let write = |name: String, generated: &Generated| {
        let folder = args
            .save
            .as_deref()
            .unwrap_or(Path::new(USUAL_SAVE))
            .join(format!("{}-seed-{}-{name}", binary.name, args.seed));
        let commands =
            ("reproduce.sh", script(&generated.case, if is_tofu { "tofu" } else { "terraform" }));
        write_folder(&folder, generated.files().chain([commands])).map(|()| folder)
    };
    let disagreements =
        report.shrunk.iter().map(|(index, generated, _)| write(format!("case-{index}"), generated));
    let faults = report
        .faults
        .values()
        .enumerate()
        .map(|(at, it)| write(format!("case-{}-fault-{}", it.index, at + 1), &it.generated));
    Ok([disagreements.collect::<Result<_, _>>()?, faults.collect::<Result<_, _>>()?])
}

impl Fuzz {
    fn shard(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }

    fn end(&self, usual: u64) -> u64 {
        self.cases.unwrap_or(if self.time.is_some() { u64::MAX } else { usual })
    }

    fn meter(&self) -> Meter {
        Meter::new(if self.time.is_some() { "seconds" } else { "cases" }, false)
    }

    fn goes_on(&self, meter: &Meter, cases: u64, end: u64) -> bool {
        match self.time {
            Some(time) => meter.show(meter.elapsed().as_secs(), time.as_secs()),
            None => meter.show(cases, end / self.shard().parts()),
        }
        !progress::is_interrupted() && self.time.is_none_or(|time| meter.elapsed() < time)
    }

    /// Tells how it went, and writes the cases before `end` if that is asked for.
    fn finish(
        &self,
        meter: &Meter,
        plans: u64,
        end: u64,
        audience: Audience,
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
        let emit = |index| {
            write_folder(
                &into.join(format!("case-{index:06}")),
                Generated::numbered(self.seed, index, audience).files(),
            )
        };
        (0..end).into_par_iter().filter(|&index| self.shard().has(index)).try_for_each(emit)
    }
}
