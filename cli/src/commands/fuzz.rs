use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tfchurn_engine::Engine;
use tfchurn_oracles::campaign::{Campaign, Shard};
use tfchurn_oracles::generate::{Audience, Generated};
use tfchurn_project::files::write_folder;
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::semantics::Named;

use super::{Outcome, announce, status};
use crate::args::{Fuzz, SuiteFormat};
use crate::output::Output;
use crate::progress::{self, Meter};
use crate::render::{self, campaign};

const USUAL_CASES: u64 = 5_000;
const USUAL_REAL_CASES: u64 = 100;
const USUAL_SAVE: &str = "tfchurn-cases";

pub fn run(args: &Fuzz) -> Outcome {
    progress::interruption();
    if let Some((engine, named)) = args.against.engine(&args.releases.list())? {
        return against(args, &engine, &named);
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

fn against(args: &Fuzz, engine: &Engine, named: &Named) -> Outcome {
    let (end, meter) = (args.end(USUAL_REAL_CASES), args.meter());
    let report = engine.campaign(args.seed, args.shard(), 0..end, named.semantics, &|cases| {
        args.goes_on(&meter, cases, end)
    });
    let report = report.map_err(|why| Diagnostic::new(format!("{why} (seed {})", args.seed)))?;
    args.finish(&meter, report.plans, report.end, engine.audience().map_err(Diagnostic::new)?)?;
    let into = args.save.as_deref().unwrap_or(Path::new(USUAL_SAVE));
    let folders: Vec<PathBuf> = report
        .shrunk
        .iter()
        .map(|(index, ..)| {
            into.join(format!("{}-seed-{}-case-{index}", engine.named().name, args.seed))
        })
        .collect();
    for (folder, (_, generated, _)) in folders.iter().zip(&report.shrunk) {
        write_folder(folder, generated.files())?;
    }
    let differential = campaign::Differential {
        seed: args.seed,
        binary: &engine.named().name,
        semantics: &named.name,
        report: &report,
        folders: &folders,
    };
    let text = match args.format {
        SuiteFormat::Text => differential.text(),
        SuiteFormat::Json => differential.json(),
        SuiteFormat::Junit => differential.junit(),
    };
    Ok(Output { text, status: status(report.disagreeing > 0, false) })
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
