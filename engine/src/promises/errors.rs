//! The promise that a planner does not crash, hang, or find a cycle in code that has none. If the
//! case is sound (it has no hazards), the planner may fail only where a step injects a failure.

use tfchurn_sim::scenario::ErrorClass;

use super::{Breach, FaultEvidence, PlannerFaultKind};

use crate::session::StepAttempt;
use crate::transcript::{Ending, PrintedError, Transcript};

pub fn check(attempt: &StepAttempt, is_sound: bool) -> Vec<Breach> {
    let Some(transcript) = attempt.observed.transcripts().find(|it| !it.is_success()) else {
        return Vec::new();
    };
    let command = &transcript.command;
    if let Ending::TimedOut(timeout) = transcript.ending {
        let expectation = format!("`{command}` was to end, and was killed after {timeout:?}");
        return vec![
            Breach::new(PlannerFaultKind::Hang, expectation, FaultEvidence::Outlasts(timeout))
                .because(command),
        ];
    }
    if transcript.panic().is_some() || transcript.ending == Ending::Signalled {
        let why = transcript.failure().unwrap_or_default();
        let expectation = match transcript.panic() {
            Some(_) => format!("`{command}` was to end by itself, and ended with `{why}`"),
            None => format!("`{command}` was to end by itself, and ended on a signal"),
        };
        return vec![
            Breach::new(PlannerFaultKind::Crash, expectation, FaultEvidence::Crashes)
                .because(general_words(&why)),
        ];
    }
    let breach = |problem: PrintedError| {
        let Breach { fault, cause, expectation, evidence, .. } =
            match ErrorClass::of(problem.summary) {
                ErrorClass::Cycle => cycle(transcript, &problem),
                _ if is_sound && !problem.is_injected() => {
                    refusal(attempt, transcript, problem.summary)
                }
                _ => return None,
            };
        let (instance, details) = (problem.instance().map(String::from), problem.text.into());
        Some(Breach { fault, step: 0, instance, cause, expectation, details, evidence })
    };
    match transcript.problems().next() {
        None if is_sound => {
            vec![refusal(attempt, transcript, &transcript.failure().unwrap_or_default())]
        }
        _ => transcript.problems().filter_map(breach).collect(),
    }
}

fn cycle(transcript: &Transcript, problem: &PrintedError) -> Breach {
    let listed = problem.text.split("\n\n").next().unwrap_or_default().trim_start_matches("Cycle:");
    let nodes =
        Vec::from_iter(listed.split([',', '\n']).map(str::trim).filter(|it| !it.is_empty()));
    let fault = match nodes.iter().all(|it| it.contains("(destroy")) {
        true => PlannerFaultKind::CycleOfDestructions,
        false => PlannerFaultKind::CycleWithCreation,
    };
    let expectation = format!(
        "`{}` was to succeed, and names a cycle of {}",
        transcript.command,
        nodes.join(", ")
    );
    let kinds =
        [("provider[", "through a provider"), ("(destroy deposed", "through a deposed object")];
    let cause = kinds.into_iter().find(|it| listed.contains(it.0)).map_or("", |it| it.1);
    Breach::new(fault, expectation, FaultEvidence::Prints("Error: Cycle".into())).because(cause)
}

fn refusal(attempt: &StepAttempt, transcript: &Transcript, summary: &str) -> Breach {
    // The first apply plans and applies in one command, so only its output can tell which of the two failed.
    let is_unplanned = attempt.observed.plan.is_none()
        && (transcript.output.contains("but then encountered a problem")
            || transcript.output.trim().is_empty());
    let fault = if transcript.command == "apply" && !is_unplanned {
        PlannerFaultKind::PlanNotApplied
    } else {
        PlannerFaultKind::PlanRefused
    };
    let expectation = match transcript.problems().any(|it| it.is_injected()) {
        true => format!("`apply` was to fail only as the step says, and also reported `{summary}`"),
        false => format!("`{}` was to succeed, and failed with `{summary}`", transcript.command),
    };
    let cause = general_words(summary);
    Breach::new(fault, expectation, FaultEvidence::Prints(format!("Error: {cause}"))).because(cause)
}

/// The start of a message, up to its first word that may be a name or a number.
fn general_words(message: &str) -> String {
    let is_general =
        |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "_\"[".contains(c));
    message.split(' ').take_while(is_general).collect::<Vec<_>>().join(" ")
}
