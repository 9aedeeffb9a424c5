//! Judges one generated case under several semantics.
//!
//! To save time, running a step records which quirks the simulator looked at. The result is reused
//! for every other semantics that has the same setting for those quirks.

use std::collections::BTreeSet;

use tfchurn_sim::scenario::World;
use tfchurn_sim::semantics::{Consulted, NamedSemantics, Quirks};

use crate::generate::GeneratedCase;
use crate::invariants::{self, Oracle, Violation};
use crate::trial::{Deployed, Trial};

/// What one case showed.
#[derive(Default)]
pub struct CaseResult {
    pub plans: u64,
    pub symptoms: BTreeSet<Symptom>,
    pub is_hazard_caught: bool,
}

struct CaseJudge<'a> {
    generated: &'a GeneratedCase,
    semantics: &'a [NamedSemantics],
    oracles: &'a [&'a dyn Oracle],
    result: CaseResult,
}

/// Runs the case under each of `semantics`, and collects what `oracles` and the expected actions show.
pub fn judge_case(
    generated: &GeneratedCase,
    semantics: &[NamedSemantics],
    oracles: &[&dyn Oracle],
) -> CaseResult {
    let is_applicable =
        |it: &&dyn Oracle| generated.refactor.is_none() || !it.traits().is_violated_by_revisions;
    let oracles: &[&dyn Oracle] = &Vec::from_iter(oracles.iter().copied().filter(is_applicable));
    let mut judge = CaseJudge { generated, semantics, oracles, result: CaseResult::default() };
    let did_run = generated.load().is_ok_and(|config| {
        let all = (0..semantics.len()).collect();
        judge.run_steps(&Deployed::in_sequence(World::new(&config)), None, all).is_some()
    });
    judge.result.symptoms.extend((!did_run).then_some(Symptom::DoesNotRun));
    judge.result
}

impl CaseJudge<'_> {
    /// Runs the steps from `number` on, or from the first apply if `number` is `None`. `pending_semantics` has
    /// the indexes in `self.semantics` to run them under. Returns `None` if the case cannot be run.
    fn run_steps(
        &mut self,
        deployed: &Deployed,
        number: Option<usize>,
        mut pending_semantics: Vec<usize>,
    ) -> Option<()> {
        let steps = &self.generated.case.steps;
        if number == Some(steps.len()) {
            return Some(());
        }
        while let Some(&leader) = pending_semantics.last() {
            let semantics = self.semantics[leader].semantics;
            let (judged, consulted) = Consulted::during(|| {
                let trial = match number {
                    None => Trial::first_apply(deployed, semantics),
                    Some(at) => Trial::new(deployed, &steps[at], semantics).ok()?,
                };
                Some((invariants::judge(&trial, self.oracles), trial.after(), trial))
            });
            let (violations, after, trial) = judged?;
            let is_equivalent =
                |at: &mut usize| consulted.is_same_under(semantics, self.semantics[*at].semantics);
            let equivalent_semantics: Vec<usize> =
                pending_semantics.extract_if(.., is_equivalent).collect();
            equivalent_semantics
                .iter()
                .for_each(|&position| self.record(position, &trial, number, &violations));
            match after {
                Some(world) => {
                    self.run_steps(
                        &Deployed::in_sequence(world),
                        Some(number.map_or(0, |at| at + 1)),
                        equivalent_semantics,
                    )?;
                }
                None if trial.is_first_apply() && trial.failure().is_some() => return None,
                None => {}
            }
        }
        Some(())
    }

    /// Records the symptoms that `trial` shows under the semantics at `position`.
    fn record(
        &mut self,
        position: usize,
        trial: &Trial,
        step: Option<usize>,
        violations: &[Violation],
    ) {
        let (result, has_no_quirks) =
            (&mut self.result, self.semantics[position].semantics.quirks == Quirks::NONE);
        result.plans += u64::from(step.is_some());
        for &Violation { oracle, node, .. } in violations {
            match &self.generated.hazard {
                None => {
                    result.symptoms.extend([Symptom::Violation { semantics: position, oracle }])
                }
                Some(hazard) if trial.config().describe(node) == hazard.resource => {
                    result.is_hazard_caught |= oracle == hazard.kind.oracle();
                }
                Some(_) => result.symptoms.extend(has_no_quirks.then_some(Symptom::Untraced)),
            }
        }
        let is_pure = self
            .generated
            .refactor
            .as_ref()
            .zip(step)
            .is_some_and(|(it, at)| it.pure_steps.contains(&at));
        let is_empty_plan = trial.plan.as_ref().is_ok_and(|it| it.changes.is_empty());
        result.symptoms.extend(
            (has_no_quirks && is_pure && !is_empty_plan).then_some(Symptom::PlannerIsWrong),
        );
        if let Some((answer, step)) =
            self.generated.expected_actions.as_ref().zip(step).filter(|_| has_no_quirks)
        {
            let planner_agrees =
                trial.plan.as_ref().is_ok_and(|plan| answer.agrees_with(step, plan))
                    && trial.failure().is_none();
            let hindsight_agrees = trial.step.destroy
                || trial.hindsight().is_ok_and(|it| answer.agrees_with(step, &it.needed_changes));
            result.symptoms.extend((!planner_agrees).then_some(Symptom::PlannerIsWrong));
            result.symptoms.extend((!hindsight_agrees).then_some(Symptom::HindsightIsWrong));
        }
    }
}

/// What a case can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symptom {
    /// An oracle found a violation in a graph with no hazard.
    Violation {
        /// A position in the campaign's list of semantics.
        semantics: usize,
        /// The oracle's name.
        oracle: &'static str,
    },
    /// The plan under `fixed` differs from the actions that the generator expects.
    PlannerIsWrong,
    /// Hindsight differs from the actions that the generator expects.
    HindsightIsWrong,
    /// Under `fixed`, a graph with a hazard has a violation at a resource other than the hazard's.
    Untraced,
    /// The case does not load, or cannot be started.
    DoesNotRun,
}
