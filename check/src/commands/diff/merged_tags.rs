//! Finds what a change of tags or labels may replace in ways that the simulated plan does not show.
//!
//! A provider merges a resource's `tags` with its own defaults, into an attribute such as `tags_all`
//! or `effective_labels`. The simulator does not compute those attributes.

use std::collections::BTreeSet;

use tfchurn_sim::config::{Config, NodeId, NodeSet, Resource, Term, TermKind};
use tfchurn_sim::plan::{Action, Change, Plan};
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::Value;

use super::guesses::forcing_field;
use crate::report::omission::{Omission, OmissionReason};

const MERGED_ARGUMENTS: [&str; 3] = ["annotations", "labels", "tags"];

/// Returns an omission for each resource that reads a merged attribute which `plan` may change.
pub fn omissions(config: &Config, plan: &Plan, masked_code: &Sources) -> Vec<Omission> {
    let of_argument = |argument: &'static str| {
        let is_updated = |it: &&Change| {
            it.action == Action::Update && it.causes.iter().any(|it| it.argument == argument)
        };
        let updated = plan.changes.iter().filter(is_updated).filter_map(|it| it.node).collect();
        let reason = OmissionReason::ReadsMergedAttribute(argument);
        let all = readers(config, plan, &updated, argument).into_iter();
        all.map(move |it| Omission::of_node(config, masked_code, it, reason.clone()))
    };
    MERGED_ARGUMENTS.into_iter().flat_map(of_argument).collect()
}

/// Whether a provider's new default for `argument` may replace one of the resources that it has
/// `updated`, or another resource through them. `users` are the provider's resources and data sources.
pub fn default_may_replace(
    config: &Config,
    plan: &Plan,
    users: &[&Resource],
    updated: &BTreeSet<NodeId>,
    argument: &str,
) -> bool {
    let is_replaced =
        |it: &Resource| it.schema.field(argument).is_some_and(|it| it.on_change.replaces());
    let is_affected = |path: &[Value]| {
        path.first().and_then(Value::as_str).is_none_or(|it| is_merged(it, argument))
    };
    let mut triggers = config.resources().flat_map(|(_, it)| &it.lifecycle.triggers);
    // A data source that depends on an updated resource is not read until the apply, and one that is
    // named after the setting, such as `aws_default_tags`, returns the new defaults.
    let (dependents, setting) =
        (config.graph.downstream(updated.iter().copied()), format!("_default_{argument}"));
    let of_setting = users.iter().filter(|it| it.name.block.kind.ends_with(&setting));
    let changed_data =
        dependents.iter().chain(of_setting.filter_map(|it| config.node_of(&it.name)));
    updated.iter().filter_map(|it| config[*it].resource()).any(is_replaced)
        || triggers.any(|it| updated.contains(&it.resource) && is_affected(&it.path))
        || !readers(config, plan, updated, argument).is_empty()
        || may_force_replacement(
            config,
            changed_data.filter(|it| config[*it].resource().is_some_and(|it| !it.is_managed())),
        )
}

/// The managed resources that may get the merged `argument` of one of the `updated` resources.
fn readers(
    config: &Config,
    plan: &Plan,
    updated: &BTreeSet<NodeId>,
    argument: &str,
) -> Vec<NodeId> {
    let is_named = |node: NodeId| reads_attribute(config, node, |it| is_merged(it, argument));
    // A whole resource that is passed on, as an object or as JSON, has the attribute among its keys.
    let has_key = |part: &Value| match part.as_map() {
        Some(map) => map.keys().iter().any(|it| is_merged(it, argument)),
        None => part.as_str().is_some_and(|it| it.split('"').any(|it| is_merged(it, argument))),
    };
    let is_passed_whole = |node: NodeId| {
        let instances =
            config[node].resource().into_iter().flat_map(|it| plan.prior.instances_of(&it.name));
        instances.flat_map(|it| it.arguments.children()).any(|it| it.any(&mut |it| has_key(it)))
    };
    let dependents = config.graph.downstream(updated.iter().copied());
    let direct = dependents.iter().filter(|it| is_named(*it) || is_passed_whole(*it));
    up_to_resources(config, direct).iter().filter(|it| is_managed(config, *it)).collect()
}

/// Whether the result of one of the data sources in `data` may reach an argument that forces replacement.
fn may_force_replacement(config: &Config, data: impl Iterator<Item = NodeId>) -> bool {
    let reached = up_to_resources(config, data);
    let may_replace = |node: NodeId, resource: &Resource| {
        let gets_result = |term: &Term| {
            let mut references = config[node].references.iter();
            references.any(|it| {
                term.span.contains(it.span) && reached[it.node] && !is_managed(config, it.node)
            })
        };
        // An argument that updates in place still matters if a later resource reads it.
        let is_passed_on = |name: &str| {
            let later = config.graph.downstream([node]);
            later.iter().any(|it| it != node && reads_attribute(config, it, |it| it == name))
        };
        resource.arguments.iter().filter(|it| gets_result(&it.term)).any(|it| {
            !resource.has_schema
                || forcing_field(resource, &it.name).is_some()
                || is_passed_on(&it.name)
        })
    };
    config.resources().any(|(node, it)| reached[node] && it.is_managed() && may_replace(node, it))
}

/// The nodes in `from` and those that depend on them, as far as the first managed resource on each path.
fn up_to_resources(config: &Config, from: impl Iterator<Item = NodeId>) -> NodeSet {
    config.graph.closure(from, |node| {
        config.graph.needed_by(node).filter(move |_| !is_managed(config, node))
    })
}

fn is_managed(config: &Config, node: NodeId) -> bool {
    config[node].resource().is_some_and(Resource::is_managed)
}

/// Whether `node` names an attribute for which `is_wanted` is true, as in `a.name` or `lookup(a, "name")`.
fn reads_attribute(config: &Config, node: NodeId, is_wanted: impl Fn(&str) -> bool) -> bool {
    let mut is_read = |term: &Term| match &term.kind {
        TermKind::Attribute(_, name) => is_wanted(name),
        TermKind::Constant(value) | TermKind::Editable(_, value) => {
            value.as_str().is_some_and(&is_wanted)
        }
        _ => false,
    };
    config[node].terms().any(|it| it.any(&mut is_read))
}

/// Whether `attribute` is the name that a provider gives to the merged form of `argument`.
fn is_merged(attribute: &str, argument: &str) -> bool {
    matches!(attribute.split_once(argument), Some(("", "_all") | ("effective_" | "terraform_", "")))
}
