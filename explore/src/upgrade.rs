//! Carries the values of a start over to another version of the code, and notes which of them the
//! new version requires, drops or rejects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::config::{Config, ModuleId, NodeId, NodeKind};
use tfchurn_sim::eval::Error;
use tfchurn_sim::plan::Inputs;
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Span;
use tfchurn_sim::value::{Text, Value};

use crate::inputs::InputValues;
use crate::invent::ValueOptions;
use crate::repair::{Effort, Repairer};
use crate::starts::Start;

/// The values of a start under the new version of the code.
pub struct Upgraded {
    /// The inputs, with a guess for whatever the new code requires or rejects. `None` if no guess works.
    pub inputs: Option<Inputs>,
    /// The variables that the new code requires, and that have no value.
    pub required: Vec<NodeId>,
    /// The variables that the start sets, and that the new code does not declare.
    pub undeclared: Vec<Text>,
    /// The error that the new code gives with the start's values, before we substitute any of them.
    pub refusal: Option<Error>,
    /// The variables whose two values cannot be compared, as one of them is our guess.
    pub incomparable: BTreeSet<Text>,
    /// The variables whose values the new code rejects or does not declare. We changed or dropped those
    /// values ourselves, so their effects on the plan must not be blamed on the new code.
    pub overridden: BTreeSet<Text>,
}

/// Carries `start` over to the code in `config`. The values in `old`, which were given to the old
/// version, are replaced by those in `given`. The start's other values stay the same.
pub fn upgrade(
    start: &Start,
    old: &Inputs,
    (config, given): (&Config, &Inputs),
    semantics: Semantics,
) -> Upgraded {
    let before = &start.deployed.world.inputs;
    let mut start_values: InputValues = before.variables.clone();
    start_values.retain(|name, value| old.variables.get(name) != Some(value));
    let undeclared: Vec<Text> = start_values
        .extract_if(.., |name, _| config.root_variable(name).is_none())
        .map(|it| it.0)
        .collect();
    let now_given = start_values.extract_if(.., |name, _| {
        given.variables.contains_key(name) && !old.variables.contains_key(name)
    });
    let mut incomparable: BTreeSet<Text> = now_given.map(|it| it.0).collect();
    let carried = Inputs {
        variables: given.variables.clone().into_iter().chain(start_values).collect(),
        ..given.clone()
    };
    let required = config
        .root_variables()
        .filter(|(_, name, it)| it.default.is_none() && !carried.variables.contains_key(*name));
    let required: Vec<NodeId> = required.map(|(node, ..)| node).collect();

    let options = ValueOptions::new(config, BTreeMap::new());
    let excused = Arc::new(
        before
            .excused
            .iter()
            .filter_map(|&it| counterpart(it, start.deployed.world.config(), config))
            .collect(),
    );
    let repairer = Repairer { excused, ..Repairer::new(config, semantics, &carried, &options) };
    let results = before
        .literals
        .clone()
        .into_iter()
        .filter(|(name, _)| config.external_result(name).is_some());
    let values: InputValues =
        repairer.with_required(&carried.variables).into_iter().chain(results).collect();
    let effort = if required.is_empty() { Effort::None } else { Effort::Much };
    let (inputs, refusal) = match repairer.repair_or_excuse(values.clone(), effort) {
        Ok(inputs) => (Some(inputs), None),
        Err(refusal) => (replace_refused(&repairer, values, refusal.clone()), Some(refusal)),
    };
    let differs = |(name, value): &(&Text, &Value)| {
        inputs.as_ref().is_some_and(|it| it.variables.get(*name) != Some(value))
    };
    let overridden: BTreeSet<Text> = carried
        .variables
        .iter()
        .filter(differs)
        .map(|it| it.0)
        .chain(&undeclared)
        .cloned()
        .collect();
    let added = inputs
        .iter()
        .flat_map(|it| it.variables.keys())
        .filter(|it| !carried.variables.contains_key(*it));
    incomparable.extend(added.chain(&overridden).cloned());
    Upgraded { inputs, required, undeclared, refusal, incomparable, overridden }
}

/// Finds the expression at `span` of the `old` code in the `new` code, if it is still there.
fn counterpart(span: Span, old: &Config, new: &Config) -> Option<Span> {
    let text = |config: &Config, span: Span| config.sources.place(span).text().to_owned();
    let (node, declaration) = old.nodes().find(|(_, it)| it.extent.contains(span))?;
    let is_same =
        |id: NodeId| new[id].name == declaration.name && new.describe(id) == old.describe(node);
    let extent = new.nodes().find(|(id, _)| is_same(*id))?.1.extent;
    let sought = text(old, span);
    let earlier =
        text(old, Span { end: span.start, ..declaration.extent }).matches(&sought).count();
    let start = extent.start + text(new, extent).match_indices(&sought).nth(earlier)?.0 as u32;
    Some(Span { file: extent.file, start, end: start + sought.len() as u32 })
}

/// `values` with the default, or a guess, for each variable that is refused.
fn replace_refused(
    repairer: &Repairer,
    mut values: InputValues,
    mut refusal: Error,
) -> Option<Inputs> {
    let nothing = Inputs { variables: InputValues::new(), ..repairer.given.clone() };
    let (repairer, mut replaced) =
        (Repairer { given: &nothing, ..repairer.clone() }, BTreeSet::new());
    loop {
        let node = refusal.node().map(|it| &repairer.config[it]);
        let variable = node.filter(|it| {
            it.module == ModuleId::ROOT
                && matches!(it.kind, NodeKind::Variable(_) | NodeKind::Validation(_))
        });
        let Some(name) = variable.map(|it| &it.name).filter(|it| replaced.insert(*it)) else {
            return repairer.repair_or_excuse(values, Effort::Little).ok();
        };
        values.remove(name);
        values = repairer.with_required(&values);
        match repairer.run(&values, None) {
            Ok(_) => return Some(repairer.inputs(&values)),
            Err(error) => refusal = error,
        }
    }
}
