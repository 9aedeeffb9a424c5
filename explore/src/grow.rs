//! Looks for values that give a resource instances: filled collections, and switches turned on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::config::{ModuleId, NodeId, NodeKind};
use tfchurn_sim::plan::Scope;
use tfchurn_sim::value::{Text, Type, Value};

use crate::inputs::{self, Values};
use crate::repair::{Effort, Repairer};
use crate::switches;

const FEWEST_GUESSES: usize = 4;
const MOST_GUESSES: usize = 200;
/// About what a declaration takes to evaluate.
const TERMS_PER_NODE: usize = 12;
/// How many of a variable's options are tried.
const MOST_OPTIONS: usize = 4;
/// No one guess may use more than this part of the effort for a resource.
const SHARES: usize = 4;

/// A variable that may be why a resource has no instances.
struct Lever {
    name: Text,
    options: Vec<Value>,
    kind: LeverKind,
}

#[derive(Clone, Copy, PartialEq)]
enum LeverKind {
    Collection,
    /// A flag that is off.
    Off,
    /// A flag that is on, or a string that names a mode.
    Switch,
    Scalar,
}

/// For some levers, which option is taken.
type Choices = BTreeMap<usize, usize>;

/// As little more than `base` as gives `resource` instances. Past the likeliest guesses, it
/// evaluates about `allowance` terms at most.
pub fn additions(
    repairer: &Repairer,
    base: &Values,
    resource: NodeId,
    allowance: usize,
) -> Option<Values> {
    let config = repairer.config;
    let (name, levers) = (&config[resource].resource()?.name, levers(repairer, base, resource));
    let needed = config.graph.upstream([resource]);
    let variables = needed.iter().filter(|it| config[*it].module == ModuleId::ROOT);
    let users = variables
        .filter(|it| config[*it].variable().is_some())
        .flat_map(|it| config.graph.needed_by(it));
    let validations = users.filter(|it| matches!(config[*it].kind, NodeKind::Validation(_)));
    let scope = Arc::new(Scope::around(config, validations.chain([resource])));
    let is_read =
        |name: &Text| config.nodes_of_input(name).into_iter().any(|it| scope.has_node(it));
    let base: Values = base
        .iter()
        .filter(|(name, _)| is_read(name))
        .map(|(a, b)| (a.clone(), b.clone()))
        .collect();
    let with = |more: &Values| base.clone().into_iter().chain(more.clone()).collect::<Values>();
    let mut effort = allowance.min(Effort::Little as usize * 2);
    let affordable = allowance / (needed.iter().count() * TERMS_PER_NODE);
    let most = affordable.clamp(FEWEST_GUESSES, MOST_GUESSES);
    let mut found = guesses(&levers).take(most).find_map(|choices| {
        let chosen = choices
            .iter()
            .map(|(&at, &option)| (levers[at].name.clone(), levers[at].options[option].clone()));
        let share = effort / SHARES;
        let mut left = share;
        let repaired = repairer.repair(with(&chosen.collect()), Some(&scope), &mut left);
        effort -= share - left;
        Some(repaired.ok().filter(|(_, state)| !state.instances_of(name).is_empty())?.0)
    })?;
    found.retain(|name, value| base.get(name) != Some(value));
    for own in found.clone().into_keys() {
        let mut leaner = found.clone();
        leaner.remove(&own);
        if repairer
            .run(&with(&leaner), Some(&scope))
            .is_ok_and(|it| !it.1.instances_of(name).is_empty())
        {
            found = leaner;
        }
    }
    Some(found)
}

/// The root variables behind the resource's `count` or `for_each` that we may set, by name.
fn levers(repairer: &Repairer, base: &Values, resource: NodeId) -> Vec<Lever> {
    let config = repairer.config;
    let lever = |node: NodeId| {
        let (name, variable) = (&config[node].name, config[node].variable()?);
        let current = base.get(name).or(variable.default.as_ref()).unwrap_or(&Value::NULL);
        let is_given = repairer.given.variables.contains_key(name);
        let is_record =
            matches!(variable.constraint.ty(), Type::Object(_)) && !base.contains_key(name);
        let mut options =
            if is_given { Vec::new() } else { switches::other_settings(config, node, current) };
        let is_switch = !options.is_empty() && !inputs::is_blank(current);
        if !is_switch && (is_record || repairer.is_free(name, base)) {
            options.extend(repairer.options.of(node).into_iter().filter(|it| it != current));
        }
        let kind = match switches::flag(current) {
            Some(false) => LeverKind::Off,
            _ if is_switch => LeverKind::Switch,
            _ if options.first()?.children().is_empty() && !is_record => LeverKind::Scalar,
            _ => LeverKind::Collection,
        };
        (!options.is_empty()).then(|| Lever { name: name.clone(), options, kind })
    };
    let upstream = config.graph.upstream(inputs::gates(config, resource));
    let own = upstream.iter().filter(|it| config[*it].module == ModuleId::ROOT);
    let mut levers: Vec<Lever> = own.filter_map(lever).collect();
    levers.sort_by(|a, b| a.name.cmp(&b.name));
    levers
}

/// A few likely sets of choices, and then each of those with one choice changed.
fn guesses(levers: &[Lever]) -> impl Iterator<Item = Choices> {
    use LeverKind::*;
    let choosing = |kinds: &[LeverKind], option: usize| -> Choices {
        let own = levers.iter().enumerate().filter(|(_, it)| kinds.contains(&it.kind));
        let option =
            |it: &Lever| if it.kind == Collection { option.min(it.options.len() - 1) } else { 0 };
        own.map(|(at, it)| (at, option(it))).collect()
    };
    let kinds: [&[LeverKind]; 4] =
        [&[Collection], &[Collection, Off], &[Collection, Off, Scalar], &[Collection, Scalar]];
    let centres = kinds.map(|it| choosing(it, 0));
    let fuller: Vec<Choices> =
        (1..MOST_OPTIONS).flat_map(|option| kinds.map(|it| choosing(it, option))).collect();
    let deviations = centres.clone().into_iter().flat_map(move |centre| {
        let options = levers.iter().enumerate().flat_map(|(at, lever)| {
            let options = (0..lever.options.len().min(MOST_OPTIONS)).map(Some);
            [None].into_iter().chain(options).map(move |option| (at, option))
        });
        options.map(move |(at, option)| {
            let others = centre.clone().into_iter().filter(|(own, _)| *own != at);
            others.chain(option.map(|it| (at, it))).collect::<Choices>()
        })
    });
    let mut tried = BTreeSet::new();
    let all = centres.into_iter().chain(fuller).chain(deviations);
    all.filter(move |it| !it.is_empty() && tried.insert(it.clone()))
}
