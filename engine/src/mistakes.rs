//! Detects mistakes in a case or in the settings, which would otherwise look like faults of the binary.

use std::collections::BTreeMap;

use tfchurn_sim::address::{Address, Pattern};
use tfchurn_sim::config::Resource;
use tfchurn_sim::scenario::{Refresh, Step};

use crate::session::LoadedCase;

/// Describes the first mistake that keeps the case from running as its author intended.
pub(crate) fn in_case(loaded: &LoadedCase) -> Option<String> {
    let resources = || loaded.configs.iter().flat_map(|it| it.resources()).map(|it| it.1);
    let can_fail =
        |it: &Resource| it.name.block.kind == "testcloud_server" && it.argument("name").is_some();
    let in_step = |step: &Step| {
        let modes = [step.destroy, !step.replace.is_empty(), step.refresh == Refresh::Only];
        let named = [&step.taint, &step.vanish, &step.vanish_deposed, &step.drift, &step.replace];
        let mut named = named.into_iter().flatten().map(Address::to_pattern);
        let reaches = |pattern: &Pattern, test: &dyn Fn(&Resource) -> bool| {
            resources().any(|it| pattern.may_match(&it.name) && test(it))
        };
        if modes.iter().filter(|it| **it).count() > 1 {
            Some("no plan takes two of `destroy`, `replace` and a `refresh` of `only`".to_owned())
        } else if let Some(pattern) = named.find(|it| !reaches(it, &|_| true)) {
            Some(format!("the code has no `{pattern}`"))
        } else {
            let (_, pattern) = step.failures().find(|it| !reaches(it.1, &can_fail))?;
            Some(format!(
                "only a `testcloud_server` with a `name` can be made to fail, and `{pattern}` is not one"
            ))
        }
    };
    let mut required = loaded.configs.first()?.root_variables().filter(|it| it.2.default.is_none());
    let unset = required.find(|it| loaded.case.sound && !loaded.variables.contains_key(it.1));
    let mut steps = (1..).zip(&loaded.case.steps);
    unset.map(|it| format!("it does not set the required variable `var.{}`", it.1)).or_else(|| {
        steps.find_map(|(number, step)| Some(format!("in step {number}, {}", in_step(step)?)))
    })
}

/// The first environment variable that would hide what the binary prints or stores.
pub(crate) fn in_environment(environment: &BTreeMap<String, String>) -> Option<&String> {
    let hides = |(name, value): &(&String, &String)| match name.as_str() {
        "TF_WORKSPACE" | "TF_DATA_DIR" => true,
        _ => {
            name.starts_with("TF_CLI_ARGS")
                && !value.split_whitespace().all(|it| it.starts_with("-parallelism="))
        }
    };
    environment.iter().find(hides).map(|it| it.0)
}
