//! It does not crash, hang, or find a cycle in code that has none. On sound code it fails only
//! where a step says so.

use tfchurn_sim::scenario::ErrorClass;

use super::{Breach, Evidence, Fault};

use crate::session::Turn;
use crate::transcript::{Ending, Problem, Transcript};

pub fn check(turn: &Turn, is_sound: bool) -> Vec<Breach> {
    let Some(said) = turn.seen.transcripts().find(|it| !it.is_success()) else { return Vec::new() };
    let command = &said.command;
    if let Ending::TimedOut(timeout) = said.ending {
        let due = format!("`{command}` was to end, and was killed after {timeout:?}");
        return vec![Breach::new(Fault::Hang, due, Evidence::Outlasts(timeout)).because(command)];
    }
    if said.panic().is_some() || said.ending == Ending::Signalled {
        let why = said.failure().unwrap_or_default();
        let due = match said.panic() {
            Some(_) => format!("`{command}` was to end by itself, and ended with `{why}`"),
            None => format!("`{command}` was to end by itself, and ended on a signal"),
        };
        return vec![
            Breach::new(Fault::Crash, due, Evidence::Crashes).because(general_words(&why)),
        ];
    }
    let breach = |problem: Problem| {
        let Breach { fault, cause, due, evidence, .. } = match ErrorClass::of(problem.summary) {
            ErrorClass::Cycle => cycle(said, &problem),
            _ if is_sound && !problem.is_asked_for() => refusal(turn, said, problem.summary),
            _ => return None,
        };
        let (instance, details) = (problem.instance().map(String::from), problem.text.into());
        Some(Breach { fault, step: 0, instance, cause, due, details, evidence })
    };
    match said.problems().next() {
        None if is_sound => vec![refusal(turn, said, &said.failure().unwrap_or_default())],
        _ => said.problems().filter_map(breach).collect(),
    }
}

fn cycle(said: &Transcript, problem: &Problem) -> Breach {
    let listed = problem.text.split("\n\n").next().unwrap_or_default().trim_start_matches("Cycle:");
    let nodes =
        Vec::from_iter(listed.split([',', '\n']).map(str::trim).filter(|it| !it.is_empty()));
    let fault = match nodes.iter().all(|it| it.contains("(destroy")) {
        true => Fault::CycleOfDestructions,
        false => Fault::CycleWithCreation,
    };
    let due =
        format!("`{}` was to succeed, and names a cycle of {}", said.command, nodes.join(", "));
    let kinds =
        [("provider[", "through a provider"), ("(destroy deposed", "through a deposed object")];
    let cause = kinds.into_iter().find(|it| listed.contains(it.0)).map_or("", |it| it.1);
    Breach::new(fault, due, Evidence::Prints("Error: Cycle".into())).because(cause)
}

fn refusal(turn: &Turn, said: &Transcript, summary: &str) -> Breach {
    // The first apply makes its own plan, which it prints whole only if that succeeds.
    let is_unplanned = turn.seen.plan.is_none()
        && (said.output.contains("but then encountered a problem")
            || said.output.trim().is_empty());
    let fault = if said.command == "apply" && !is_unplanned {
        Fault::PlanNotApplied
    } else {
        Fault::PlanRefused
    };
    let due = match said.problems().any(|it| it.is_asked_for()) {
        true => format!("`apply` was to fail only as the step says, and also reported `{summary}`"),
        false => format!("`{}` was to succeed, and failed with `{summary}`", said.command),
    };
    let cause = general_words(summary);
    Breach::new(fault, due, Evidence::Prints(format!("Error: {cause}"))).because(cause)
}

/// A message up to its first word that may be a name or a number.
fn general_words(message: &str) -> String {
    let is_general =
        |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "_\"[".contains(c));
    message.split(' ').take_while(is_general).collect::<Vec<_>>().join(" ")
}
