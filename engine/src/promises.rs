//! What any planner must do, told from its own plans and with no model of ours.

use tfchurn_oracles::generate::Generated;
use tfchurn_sim::address::{Address, Key, Pattern};
use tfchurn_sim::plan::Action;
use tfchurn_sim::scenario::{ErrorClass, Record, Step};

/// Each is worded as the fault of breaking it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, thiserror::Error,
)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    #[error("it crashes")]
    Crash,
    #[error("it finds a cycle among destructions, which the code does not have")]
    CycleOfDestructions,
    #[error("it finds a cycle between a creation and a destruction, which the code does not have")]
    CycleWithCreation,
    #[error("it accepts a plan, and does not apply it as planned")]
    PlanNotApplied,
    #[error("a second plan is not empty")]
    SecondPlan,
    #[error("a pure move changes something")]
    ImpureMove,
    #[error("`-target` changes another instance of the module")]
    OutsideTarget,
}

impl Fault {
    /// Only a real binary's words tell one kind of cycle from the other.
    pub(crate) fn is_like(self, other: Fault) -> bool {
        self == other
            || [self, other]
                .iter()
                .all(|it| matches!(it, Fault::CycleOfDestructions | Fault::CycleWithCreation))
    }
}

/// Each fault in the plans `recorded` for a case, with its step.
pub fn broken(generated: &Generated, recorded: &[Record]) -> Vec<(Fault, usize)> {
    let (steps, mut all) = (&generated.case.steps, Vec::new());
    // A hazard is a fault of the code, which no planner can make good.
    let is_sound = generated.hazard.is_none();
    for (at, (step, record)) in steps.iter().zip(recorded).enumerate() {
        let classes =
            || record.error.iter().chain(&record.apply_error).map(|it| (ErrorClass::of(it), it));
        let cycle = classes().find(|it| it.0 == ErrorClass::Cycle).map(|(_, message)| {
            let has_creation = message
                .lines()
                .next()
                .is_some_and(|it| it.split(", ").any(|it| !it.contains("(destroy")));
            if has_creation { Fault::CycleWithCreation } else { Fault::CycleOfDestructions }
        });
        let changes = || record.actions.iter().filter(|(_, action)| **action != Action::Read);
        let earlier = at.checked_sub(1).filter(|_| *step == Step::default() && is_sound);
        let is_repeated = |(address, action): (&Address, &Action)| {
            *action == Action::Delete
                && earlier.is_some_and(|it| recorded[it].actions.get(address) == Some(action))
        };
        let is_pure = generated.refactor.as_ref().is_some_and(|it| it.pure_steps.contains(&at));
        let faults = [
            (Fault::Crash, classes().any(|it| it.0 == ErrorClass::Crash)),
            (
                Fault::PlanNotApplied,
                (is_sound && record.apply_error.is_some()) || changes().any(is_repeated),
            ),
            (
                Fault::SecondPlan,
                earlier.is_some_and(|it| steps[it].is_complete()) && changes().next().is_some(),
            ),
            (Fault::ImpureMove, is_pure && changes().next().is_some()),
            (
                Fault::OutsideTarget,
                !step.destroy
                    && changes().any(|(address, action)| {
                        *action == Action::Delete && is_beside(step, address)
                    }),
            ),
        ];
        all.extend(
            faults.into_iter().filter(|it| it.1).map(|it| it.0).chain(cycle).map(|it| (it, at)),
        );
    }
    all
}

/// Whether it is the same as a target but for its module's key. No target can depend on that.
fn is_beside(step: &Step, address: &Address) -> bool {
    let has_other_key = |target: &Pattern| {
        let mut keys = target.modules.iter().zip(address.module_keys.iter());
        target.reaches(&address.resource)
            && keys.any(|((_, own), key)| *own != Key::None && own != key)
    };
    !step.target.is_empty() && step.target.iter().all(has_other_key)
}
