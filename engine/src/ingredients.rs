//! The parts of the language and the kinds of step that a case uses.
//!
//! They are read from the case itself, so a generated case and a written one are described alike.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tfchurn_providers::cloud::{self, SECRET};
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::{Refresh, Step};
use tfchurn_sim::syntax::{Block, ExprKind};

use crate::admit::FAILING_COMMAND;
use crate::dependencies::Dependencies;
use crate::session::Loaded;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ingredient {
    Count,
    ForEach,
    Module,
    DependsOn,
    CreateBeforeDestroy,
    ReplaceTriggeredBy,
    IgnoreChanges,
    Condition,
    Check,
    Provisioner,
    Sensitive,
    Ephemeral,
    Data,
    Provider,
    NestedBlock,
    /// The test cloud refuses to delete what another object holds.
    InUse,
    Output,
    Moved,
    Removed,
    Import,
    /// A resource's block is no longer there, and nothing moves it.
    DroppedBlock,
    /// A resource no longer depends on one that is still there.
    DroppedDependency,
    /// What a resource depended on now depends on it.
    ReversedDependency,
    /// A resource gains or loses `create_before_destroy`.
    SwitchedLifecycle,
    Taint,
    Vanish,
    Drift,
    Failure,
    Replace,
    Target,
    Destroy,
    NoRefresh,
    RefreshOnly,
}

pub(crate) type Ingredients = BTreeSet<Ingredient>;

impl fmt::Display for Ingredient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

/// Those of the first apply and of the first `steps` steps.
pub(crate) fn of(loaded: &Loaded, steps: usize) -> Ingredients {
    let steps = &loaded.case.steps[..steps.min(loaded.case.steps.len())];
    let configs = &loaded.configs[..=steps.iter().filter(|it| !it.swap.is_empty()).count()];
    let mut all = Ingredients::from_iter(steps.iter().flat_map(of_step));
    configs.iter().for_each(|it| all.extend(of_code(it)));
    let count = |config: &Config| config.resources().filter(|it| it.1.is_managed()).count();
    let drops = |pair: &[Config]| {
        let is_gone = pair[0]
            .resources()
            .any(|(_, it)| it.is_managed() && pair[1].node_of(&it.name).is_none());
        is_gone && (pair[1].moves.is_empty() || count(&pair[1]) < count(&pair[0]))
    };
    all.extend(configs.windows(2).any(drops).then_some(Ingredient::DroppedBlock));
    let dependencies = Vec::from_iter(configs.iter().map(Dependencies::of));
    let reverses = |(at, old): (usize, &Dependencies)| {
        dependencies[at..].iter().any(|new| old.is_reversed_in(new))
    };
    all.extend(
        dependencies.iter().enumerate().any(reverses).then_some(Ingredient::ReversedDependency),
    );
    let loosens = |pair: &[Dependencies]| pair[0].is_dropped_in(&pair[1]);
    all.extend(dependencies.windows(2).any(loosens).then_some(Ingredient::DroppedDependency));
    let switches = |pair: &[Config]| {
        let pairs =
            pair[0].resources().filter_map(|(_, old)| Some((old, pair[1].resource(&old.name)?)));
        pairs.into_iter().any(|(old, new)| {
            old.lifecycle.create_before_destroy != new.lifecycle.create_before_destroy
        })
    };
    all.extend(configs.windows(2).any(switches).then_some(Ingredient::SwitchedLifecycle));
    all
}

pub(crate) fn of_code(config: &Config) -> Ingredients {
    let mut all = Ingredients::new();
    config.modules.iter().flat_map(|it| it.blocks.iter()).for_each(|it| gather(it, &mut all));
    // A module's outputs are only its way of being used.
    if !config.modules[0].blocks.iter().any(|it| it.kind.text == "output") {
        all.remove(&Ingredient::Output);
    }
    all
}

fn of_step(step: &Step) -> impl Iterator<Item = Ingredient> + use<> {
    let all = [
        (Ingredient::Taint, !step.taint.is_empty()),
        (Ingredient::Vanish, !step.vanish.is_empty() || !step.vanish_deposed.is_empty()),
        (Ingredient::Drift, !step.drift.is_empty()),
        (Ingredient::Failure, !step.fail.is_empty()),
        (Ingredient::Replace, !step.replace.is_empty()),
        (Ingredient::Target, !step.target.is_empty()),
        (Ingredient::Destroy, step.destroy),
        (Ingredient::NoRefresh, step.refresh == Refresh::Never),
        (Ingredient::RefreshOnly, step.refresh == Refresh::Only),
    ];
    all.into_iter().filter(|it| it.1).map(|it| it.0)
}

fn gather(block: &Block, all: &mut Ingredients) {
    use Ingredient::*;
    let command = block.body.get("command").and_then(|it| it.as_str());
    all.extend(match block.kind.text.as_str() {
        "provisioner" if command == Some(FAILING_COMMAND) => Some(Failure),
        "provisioner" => Some(Provisioner),
        "precondition" | "postcondition" => Some(Condition),
        "module" => Some(Module),
        "check" => Some(Check),
        "ephemeral" => Some(Ephemeral),
        "data" => Some(Data),
        "provider" => Some(Provider),
        "dynamic" => Some(NestedBlock),
        "output" => Some(Output),
        "moved" => Some(Moved),
        "removed" => Some(Removed),
        "import" => Some(Import),
        _ => None,
    });
    for attribute in &block.body.attributes {
        all.extend(match attribute.name.text.as_str() {
            "for_each" if block.kind.text != "dynamic" => Some(ForEach),
            "count" => Some(Count),
            "keys" if block.kind.text == "resource" => Some(InUse),
            "depends_on" => Some(DependsOn),
            "create_before_destroy" => Some(CreateBeforeDestroy),
            "replace_triggered_by" => Some(ReplaceTriggeredBy),
            "ignore_changes" => Some(IgnoreChanges),
            "sensitive" => Some(Sensitive),
            _ => None,
        });
        let is_sensitive = attribute.value.descendants().into_iter().any(|it| match &it.kind {
            ExprKind::Call(call) => call.name.text == "sensitive",
            ExprKind::Attribute(_, name) => name.text == cloud::SENSITIVE_ATTRIBUTE,
            _ => it.as_str().is_some_and(|it| it.contains(SECRET)),
        });
        all.extend(is_sensitive.then_some(Sensitive));
    }
    block.body.blocks.iter().for_each(|it| gather(it, all));
}
