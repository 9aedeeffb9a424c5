//! The ingredients of a case: the language features and the kinds of step that it uses.
//!
//! They are read from the case's files, so generated and hand-written cases are described alike.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use tfchurn_providers::cloud::{self, SECRET};
use tfchurn_sim::config::Config;
use tfchurn_sim::scenario::{Refresh, Step};
use tfchurn_sim::syntax::{Block, ExprKind};

use crate::admit::FAILING_COMMAND;
use crate::dependencies::ResourceDependencies;
use crate::session::LoadedCase;

/// A language feature or a kind of step. Baselines store these names.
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
    /// An object lists another in `keys`, so the test cloud refuses to delete the listed one.
    InUse,
    Output,
    Moved,
    Removed,
    Import,
    /// A step deletes a resource block, and no `moved` block accounts for it.
    DroppedBlock,
    /// A step removes a dependency between two resources that both remain.
    DroppedDependency,
    /// A step reverses the dependency between two resources.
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

/// The ingredients of the first apply and of the first `steps` steps.
pub(crate) fn of(loaded: &LoadedCase, steps: usize) -> Ingredients {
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
    let dependencies = Vec::from_iter(configs.iter().map(ResourceDependencies::of));
    let reverses = |(at, old): (usize, &ResourceDependencies)| {
        dependencies[at..].iter().any(|new| old.is_reversed_in(new))
    };
    all.extend(
        dependencies.iter().enumerate().any(reverses).then_some(Ingredient::ReversedDependency),
    );
    let drops_dependency = |pair: &[ResourceDependencies]| pair[0].is_dropped_in(&pair[1]);
    all.extend(
        dependencies.windows(2).any(drops_dependency).then_some(Ingredient::DroppedDependency),
    );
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
    // A child module's outputs only pass values along, so only the root's outputs count.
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
    all.into_iter().filter(|(_, is_used)| *is_used).map(|(ingredient, _)| ingredient)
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
