//! `tfchurn replay`: runs cases in the simulator, or with `--against` on a real binary.
use std::path::Path;

use rayon::prelude::*;
use tfchurn_corpus::{ReplayMismatch, ReplayResult};
use tfchurn_engine::{Engine, KnownFaults};
use tfchurn_explore::Progress;
use tfchurn_project::CaseFolder;
use tfchurn_project::writing::write_atomically;
use tfchurn_sim::config::{Config, LoadOptions};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::scenario::CASE_FILE;
use tfchurn_sim::semantics::{NamedSemantics, Product};

use super::{CommandResult, announce, status};
use crate::args::{ReplayArgs, SuiteFormat};
use crate::output::Output;
use crate::progress::{self, Meter, Timed};
use crate::render::replays::{self, CaseResult, PlannerFault};
use crate::render::{self, snippet};

pub fn run(args: &ReplayArgs) -> CommandResult {
    progress::interruption();
    let entries: Vec<CaseFolder> = match args.dirs.is_empty() {
        true => tfchurn_corpus::built_in()?,
        false => args
            .dirs
            .iter()
            .map(|dir| CaseFolder::discover(dir))
            .collect::<Result<Vec<_>, _>>()?
            .concat(),
    };
    let (requested_semantics, options) = (args.releases.list(), args.loading.options()?);
    let (baseline, engine) =
        (args.against.known_faults()?, args.against.engine(&requested_semantics)?);
    announce(&requested_semantics);
    let meter = Meter::new("cases", false);
    let watch = Timed { meter: &meter, limit: None };
    watch.expect(entries.len());
    // A case that cannot run here is skipped if there are others, and is an error if it is alone.
    let may_skip = entries.len() > 1;
    let replay = |entry: &CaseFolder| {
        if entry.repository().is_some() && args.loading.checkouts.is_none() && may_skip {
            return CaseResult::Skipped(
                "its code is in another repository; give `--checkouts`".into(),
            );
        }
        let reads_tofu = engine
            .as_ref()
            .and_then(|(engine, _)| engine.named().release)
            .is_some_and(|it| it.product == Product::OpenTofu);
        let config = entry
            .load(LoadOptions { reads_tofu, ..options.clone() }, args.loading.checkouts.as_deref());
        let run = config.and_then(|config| match &engine {
            Some((engine, named)) => {
                against(entry, &config, (engine, named), &baseline, args.record, may_skip)
            }
            None => tfchurn_corpus::replay(entry, &config, &requested_semantics)
                .map(|it| CaseResult::Done(it, None)),
        });
        run.unwrap_or_else(CaseResult::Failed)
    };
    let runs: Vec<(&CaseFolder, CaseResult)> = entries
        .par_iter()
        .with_max_len(1)
        .filter(|_| !watch.should_stop())
        .inspect(|_| watch.advance())
        .map(|it| (it, replay(it)))
        .collect();
    meter.finish();
    let failures: Vec<&Diagnostic> = runs
        .iter()
        .filter_map(|(_, run)| if let CaseResult::Failed(it) = run { Some(it) } else { None })
        .collect();
    failures.iter().for_each(|failure| render::write_stderr(&snippet::failure(failure)));
    let text = match args.format {
        SuiteFormat::Text => replays::text(&runs),
        SuiteFormat::Json => replays::json(&runs),
        SuiteFormat::Junit => replays::junit(&runs),
    };
    let has_mismatches = runs.iter().any(|(_, run)| !run.mismatches().is_empty());
    let new = runs.iter().filter_map(|(_, run)| run.new_fault()).map(|it| &it.signature);
    let has_findings = args.against.record_new_faults(&baseline, new)? || has_mismatches;
    let has_run_none = runs.iter().all(|(_, run)| !matches!(run, CaseResult::Done(..)));
    Ok(Output { text, status: status(has_findings, !failures.is_empty() || has_run_none) })
}

/// Runs one case on a real binary, and compares its plans with the simulator's.
fn against(
    entry: &CaseFolder,
    config: &Config,
    (engine, named): (&Engine, &NamedSemantics),
    baseline: &KnownFaults,
    should_record: bool,
    may_skip: bool,
) -> Result<CaseResult, Diagnostic> {
    let (comparison, fault) = match engine.replay(config, &entry.case, named.semantics) {
        Ok(replay) => (replay.comparison, replay.fault),
        Err(refusal) if refusal.is_refusal() && may_skip => {
            return Ok(CaseResult::Skipped(refusal.to_string()));
        }
        Err(failure) => return Err(Diagnostic::new(format!("`{}`: {failure}", entry.name))),
    };
    let (release, plans) = (engine.named().name.clone(), comparison.recorded.len());
    if should_record && plans > 0 {
        let mut case = entry.case.clone();
        case.recorded.insert(release.clone(), comparison.recorded);
        write_atomically(&entry.folder.full_path(Path::new(CASE_FILE)), case.to_json().as_bytes())?;
    }
    let fault = fault.map(|(signature, breach)| {
        let is_known = baseline.position(&signature).is_some();
        Box::new(PlannerFault { binary: release.clone(), signature, breach, is_known })
    });
    let mismatch = comparison.disagreement.map(|it| ReplayMismatch {
        case: entry.name.clone(),
        release,
        step: it.step.map(|at| at + 1),
        detail: it.differences.join("; "),
    });
    let mismatches = mismatch.into_iter().collect();
    Ok(CaseResult::Done(ReplayResult { plans, mismatches, ..ReplayResult::default() }, fault))
}
