//! A fuzzing campaign against a real binary, as run by `fuzz --against`. Most of its cases hunt for
//! faults in the binary, and the rest check that the simulator agrees with the binary.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tfchurn_oracles::campaign::Shard;
use tfchurn_oracles::generate::{Audience, GeneratedCase};
use tfchurn_sim::semantics::{Feature, Semantics};

use crate::agreement::{self, Agreement, Shrinker};
use crate::engine::{Engine, EngineReplay};
use crate::error::EngineError;
use crate::findings::{FaultExample, Findings, FoundFault};
use crate::hunt::{self, BATCH, Program, ProgramResult, ScalingShape};
use crate::ingredients::Ingredient;
use crate::known::{KnownFaults, Signature};
use crate::promises::{Breach, PlannerFaultKind};
use crate::script::{self, SCRIPT_FILE};

/// The number of case indexes in a round. Each round is split into jobs: several batches for the
/// hunt, the comparisons with the simulator, and a few shapes to time.
const ROUND: u64 = 20 * BATCH;
const SHAPES_PER_ROUND: usize = 6;
/// One index in this many tests the simulator, unless `only` restricts the campaign.
const SIMULATOR_EVERY: u64 = BATCH;
/// The number of cases in one job that tests the simulator.
const CASES_PER_COMPARISON_JOB: usize = 40;
const MAX_DISAGREEMENTS_SHRUNK: usize = 3;

/// What a case tests: the real planner or the simulator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TestSubject {
    Planner,
    Simulator,
}

/// The options of a campaign against a real binary.
pub struct EngineCampaign<'a> {
    pub seed: u64,
    pub shard: Shard,
    pub indexes: Range<u64>,
    pub audience: Audience,
    pub semantics: Semantics,
    /// Restricts what is tested. With `None`, both the planner and the simulator are.
    pub only: Option<TestSubject>,
    pub baseline: &'a KnownFaults,
    pub time: Option<Duration>,
    /// Called with the number of cases that have been run.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

/// The results of a campaign against a real binary.
#[derive(Debug, Default)]
pub struct EngineReport {
    pub cases: u64,
    pub plans: u64,
    /// One past the highest index that was run.
    pub end: u64,
    /// How many shapes were timed at growing sizes.
    pub shapes: u64,
    /// How many of the hunt's cases used each ingredient (a language feature or a kind of step).
    pub ingredient_counts: BTreeMap<Ingredient, u64>,
    pub findings: Findings,
    pub agreement: Agreement,
    /// What ended the campaign early, if the binary could not be used any further.
    pub failure: Option<EngineError>,
}

/// A unit of work for one thread.
enum Job {
    /// Checks the planner's promises on the cases with these indexes.
    Hunt(Vec<u64>),
    /// Compares the simulator with the binary on the cases with these indexes.
    Compare(Vec<u64>),
    /// Times a shape at growing sizes. A shape is not a numbered case, so it borrows an index from the
    /// end of its round, under which it is saved if it is slow.
    Grow(ScalingShape, u64),
}

/// A campaign while it runs.
struct CampaignRun<'a> {
    engine: Engine,
    campaign: &'a EngineCampaign<'a>,
    started: Instant,
    report: Mutex<EngineReport>,
}

impl EngineCampaign<'_> {
    fn judged(&self, index: u64) -> TestSubject {
        match self.only {
            // The hunt's cases need the language and the plugin protocol of recent releases.
            _ if !self.audience.release.features.has(Feature::TerraformData) => {
                TestSubject::Simulator
            }
            Some(only) => only,
            None if (index + 1).is_multiple_of(SIMULATOR_EVERY) => TestSubject::Simulator,
            None => TestSubject::Planner,
        }
    }

    fn program(&self, index: u64) -> Program {
        hunt::draw(self.seed, index, self.audience.release.features)
    }

    /// The files of a case, by path.
    pub fn files(&self, index: u64) -> BTreeMap<String, String> {
        match self.judged(index) {
            TestSubject::Planner => self.program(index).written().into_files(),
            TestSubject::Simulator => {
                files_of(&GeneratedCase::numbered(self.seed, index, self.audience))
            }
        }
    }

    fn jobs(&self) -> impl Iterator<Item = Job> + Send {
        let shapes = ScalingShape::all(self.seed);
        (self.indexes.start / ROUND..self.indexes.end.div_ceil(ROUND)).flat_map(move |round| {
            let last = round * ROUND + ROUND - 1;
            let indexes = (round * ROUND..=last)
                .filter(|it| self.indexes.contains(it) && self.shard.has(*it));
            let (hunt_indexes, comparison_indexes): (Vec<_>, Vec<_>) =
                indexes.partition(|it| self.judged(*it) == TestSubject::Planner);
            let is_timed =
                !hunt_indexes.is_empty() && self.indexes.contains(&last) && self.shard.has(round);
            let to_time = shapes.chunks(SHAPES_PER_ROUND).nth(round as usize).filter(|_| is_timed);
            let timings =
                (0..).zip(to_time.unwrap_or_default()).map(|(at, it)| Job::Grow(*it, last - at));
            let batches =
                hunt_indexes.chunk_by(|a, b| a / BATCH == b / BATCH).map(|it| Job::Hunt(it.into()));
            let comparisons = comparison_indexes
                .chunks(CASES_PER_COMPARISON_JOB)
                .map(|it| Job::Compare(it.into()));
            Vec::from_iter(batches.chain(comparisons).chain(timings))
        })
    }
}

fn files_of(generated: &GeneratedCase) -> BTreeMap<String, String> {
    generated.files().map(|(path, text)| (path.into(), text)).collect()
}

impl Engine {
    /// Runs a campaign. If it is interrupted, runs out of time or fails, the report has the results
    /// so far.
    pub fn campaign(&self, campaign: &EngineCampaign) -> EngineReport {
        let started = Instant::now();
        let report =
            Mutex::new(EngineReport { end: campaign.indexes.start, ..EngineReport::default() });
        let running = CampaignRun {
            engine: self.until(campaign.time.map(|it| started + it)),
            campaign,
            started,
            report,
        };
        let jobs = campaign.jobs().take_while(|_| !running.engine.settings.is_stopped());
        let outcome = jobs.par_bridge().try_for_each(|job| match running.run(job) {
            Err(EngineError::Stopped) => Ok(()),
            outcome => outcome,
        });
        let mut report = running.report.into_inner().unwrap_or_else(PoisonError::into_inner);
        report.agreement.shrunk.sort_by_key(|it| it.0);
        EngineReport { failure: outcome.err(), ..report }
    }

    /// The files of a case that tests the simulator, with a script that runs the case.
    pub fn files_with_script(
        &self,
        generated: &GeneratedCase,
        breach: Option<&Breach>,
    ) -> BTreeMap<String, String> {
        let script = script::standalone(&generated.case, breach, &self.binary());
        files_of(generated).into_iter().chain([(SCRIPT_FILE.into(), script)]).collect()
    }
}

impl CampaignRun<'_> {
    fn report(&self) -> MutexGuard<'_, EngineReport> {
        self.report.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, job: Job) -> Result<(), EngineError> {
        match job {
            Job::Hunt(indexes) => self.hunt(&indexes),
            Job::Compare(indexes) => self.compare(&indexes),
            Job::Grow(shape, index) => {
                let slow = hunt::measure(&self.engine, shape, index)?;
                self.report().shapes += 1;
                if let Some((signature, example)) = slow {
                    self.add(signature, self.started.elapsed(), example);
                }
                Ok(())
            }
        }
    }

    fn count(&self, index: u64, plans: usize) {
        let mut report = self.report();
        (report.cases, report.plans) = (report.cases + 1, report.plans + plans as u64);
        report.end = report.end.max(index + 1);
        (self.campaign.progress)(report.cases);
    }

    fn add(&self, signature: Signature, after: Duration, example: FaultExample) {
        self.report().findings.add(
            FoundFault { signature, cases: 1, found_after: after, example },
            self.campaign.baseline,
        );
    }

    fn hunt(&self, indexes: &[u64]) -> Result<(), EngineError> {
        let programs = Vec::from_iter(indexes.iter().map(|it| self.campaign.program(*it)));
        let is_known = |it: &Signature| self.report().findings.has(it, self.campaign.baseline);
        let results = hunt::judge(&self.engine, &Vec::from_iter(&programs), &is_known)?;
        for ((&index, program), ProgramResult { plans, ingredients, fault }) in
            indexes.iter().zip(programs).zip(results)
        {
            self.count(index, plans);
            ingredients
                .into_iter()
                .for_each(|it| *self.report().ingredient_counts.entry(it).or_default() += 1);
            let Some((signature, breach)) = fault else { continue };
            if self.report().findings.count(&signature, self.campaign.baseline) {
                continue;
            }
            let (after, fault) = (self.started.elapsed(), signature.fault);
            match hunt::shrink(&self.engine, program, signature, breach)? {
                Some(shrunk) => {
                    let files = shrunk.files(&self.engine.binary());
                    self.add(
                        shrunk.signature,
                        after,
                        FaultExample { index, breach: shrunk.breach, files },
                    );
                }
                None => *self.report().findings.unconfirmed.entry(fault).or_default() += 1,
            }
        }
        Ok(())
    }

    fn compare(&self, indexes: &[u64]) -> Result<(), EngineError> {
        let EngineCampaign { seed, audience, semantics, .. } = *self.campaign;
        let cases = indexes.iter().map(|&it| (it, GeneratedCase::numbered(seed, it, audience)));
        for (index, generated, EngineReplay { comparison, fault }) in
            agreement::compare(&self.engine, cases.collect(), semantics)?
        {
            self.count(index, comparison.recorded.len());
            // Only crashes and hangs are reported here. The hunt finds other faults, and shrinks them.
            if let Some((signature, breach)) = fault
                .filter(|it| matches!(it.0.fault, PlannerFaultKind::Crash | PlannerFaultKind::Hang))
            {
                let files = self.engine.files_with_script(&generated, Some(&breach));
                self.add(signature, self.started.elapsed(), FaultExample { index, breach, files });
                continue;
            }
            self.report().agreement.recorded.insert(index, comparison.recorded.clone());
            if comparison.disagreement.is_none() {
                continue;
            }
            let earlier_disagreements = {
                let agreement = &mut self.report().agreement;
                agreement.disagreement_count += 1;
                agreement.disagreement_count as usize - 1
            };
            if earlier_disagreements < MAX_DISAGREEMENTS_SHRUNK {
                let smaller =
                    Shrinker { engine: &self.engine, seed, audience, semantics }.shrink(index)?;
                let (mut generated, comparison) = smaller.unwrap_or((generated, comparison));
                generated.case.recorded.insert(self.engine.named.name.clone(), comparison.recorded);
                self.report()
                    .agreement
                    .shrunk
                    .extend(comparison.disagreement.map(|it| (index, generated, it)));
            }
        }
        Ok(())
    }
}
