//! Helpers for the table tests, which load code and print the result.

#![cfg(test)]
#![allow(dead_code, reason = "each test binary uses a part")]

pub mod grammar;

use std::collections::BTreeMap;

use tfchurn_sim::config::{Config, Folder, LoadOptions, NodeId};
use tfchurn_sim::diagnostic::Diagnostic;
use tfchurn_sim::eval::Observer;
use tfchurn_sim::plan::{Plan, PlanRequest};
use tfchurn_sim::scenario::{Case, Record, Step, World};
use tfchurn_sim::semantics::{NamedSemantics, Semantics};
use tfchurn_sim::value::Value;

pub type Files<'a> = &'a [(&'a str, &'a str)];

/// Fails with every row whose printed result is not the one wanted.
#[track_caller]
pub fn check<T: std::fmt::Debug + Copy>(rows: &[(T, &str)], print: impl Fn(T) -> String) {
    let mut wrong = String::new();
    for &(given, wanted) in rows {
        let got = print(given);
        if got != wanted {
            wrong += &format!("\n given: {given:?}\nwanted: {wanted}\n   got: {got}\n");
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

pub fn latest() -> Semantics {
    NamedSemantics::latest().semantics
}

pub fn folder(files: Files) -> Folder {
    Folder::in_memory(files.iter().copied())
}

/// Prints a diagnostic's place and message, then the text that it underlines in `«»`.
pub fn shown(diagnostic: Diagnostic) -> String {
    match &diagnostic.place {
        Some(place) => format!("{diagnostic} «{}»", place.text()),
        None => diagnostic.to_string(),
    }
}

struct Declarations(Vec<(NodeId, Value)>);

impl Observer for Declarations {
    fn declared(&mut self, node: NodeId, value: &Value) {
        self.0.push((node, value.clone()));
    }
}

/// The first plan, and the value in it of each variable, local and output by its full name.
pub fn first_plan(
    world: &World,
    semantics: Semantics,
) -> Result<(Plan, BTreeMap<String, Value>), Diagnostic> {
    let mut seen = Declarations(Vec::new());
    let plan =
        world.planner(semantics).plan_observed(&world.state, PlanRequest::default(), &mut seen);
    let plan = plan.map_err(|error| world.locate(&error))?;
    let named = seen.0.into_iter().map(|(node, value)| (world.config().describe(node), value));
    Ok((plan, named.collect()))
}

/// The output `o` in the first plan, with the folder's variable files and case file.
pub fn output_with(folder: Folder, options: LoadOptions) -> Result<Value, Diagnostic> {
    let case = Case::read(&folder)?.unwrap_or_default();
    let config = case.load(folder, options)?;
    let world = World::new(&config).with_inputs(case.inputs(&config)?);
    Ok(first_plan(&world, latest())?.1.remove("output.o").unwrap_or(Value::NULL))
}

/// Prints a value, or the reason for its gap if it has one.
pub fn printed(value: Value) -> String {
    let public = value.edit_marks(&|it| it.privacy = Default::default());
    value.deep_marks().gap.map_or_else(|| public.to_string(), |gap| format!("gap: {}", gap.reason))
}

pub fn output_of(folder: Folder) -> String {
    output_with(folder, LoadOptions::default()).map_or_else(shown, printed)
}

pub fn output(code: &str) -> String {
    output_of(folder(&[("main.tf", code)]))
}

pub fn actions(record: &Record) -> String {
    let actions = record.actions.iter().map(|(address, action)| format!("{action} {address}"));
    let errors = record.error.iter().chain(&record.apply_error).map(|it| format!("error: {it}"));
    actions.chain(errors).collect::<Vec<_>>().join(", ")
}

/// The plan that follows when `main.tf` is applied and then replaced by `next`.
pub fn after_swap(files: Files, next: &str) -> String {
    let run = || {
        let config = Config::load(folder(files).with("next", next), LoadOptions::default())?;
        let swap = Step { swap: [("main.tf".into(), "next".into())].into(), ..Step::default() };
        World::new(&config).run(latest(), &[swap])
    };
    run().map_or_else(shown, |records| actions(&records[0]))
}
