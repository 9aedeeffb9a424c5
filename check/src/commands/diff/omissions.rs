//! Reports where we cannot tell whether a change destroys something. A gap that the change does not
//! reach is not reported.

use std::collections::BTreeSet;
use std::path::Path;

use tfchurn_explore::Starts;
use tfchurn_project::RootModule;
use tfchurn_project::literals::masked_line;
use tfchurn_project::paths::named_like;
use tfchurn_project::revisions;
use tfchurn_sim::config::{NodeId, NodeKind, NodeSet, Resource};
use tfchurn_sim::files::Reads;
use tfchurn_sim::plan::Plan;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{GuessSource, Text};

use super::code_diff::CodeDiff;
use super::guesses::{GuessTracking, forcing_field};
use crate::commands::gaps;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::resource_id::ResourceId;

/// Returns the head's declarations whose code or values differ, and everything that depends on them.
pub fn reached(changes: &CodeDiff, tracking: &GuessTracking) -> NodeSet {
    let head = changes.head;
    let is_changed = |node: &NodeId| {
        let is_call =
            matches!(head[*node].kind, NodeKind::CallEnd) || head.module_called(*node).is_some();
        let is_plain_call =
            is_call && head[*node].repetition().is_none_or(|it| it.term().is_none());
        (!is_plain_call && changes.is_rewritten(*node))
            || changes
                .in_base(*node)
                .is_some_and(|old| tracking.base.value_of(old) != tracking.head.value_of(*node))
    };
    head.graph.downstream(head.nodes().map(|it| it.0).filter(is_changed))
}

/// Returns the expressions of the head that cannot be evaluated, and that the change reaches.
pub fn of_gaps(
    changes: &CodeDiff,
    tracking: &GuessTracking,
    plan: &Plan,
    shown: &Sources,
) -> Vec<Omission> {
    let head = changes.head;
    let mut gaps = plan
        .unchecked
        .iter()
        .filter(|it| {
            changes.in_base(it.node).is_some()
                && head[it.node].resource().is_none_or(|it| it.is_managed())
        })
        .peekable();
    let reached = gaps.peek().map(|_| reached(changes, tracking));
    gaps.filter(|it| reached.as_ref().is_some_and(|all| all[it.node]))
        .map(|it| {
            let omission = gaps::of_gap(head, it, shown);
            let is_harmless = |resource: &Resource| {
                let is_new = || plan.prior.instances_of(&resource.name).is_empty();
                it.argument
                    .as_ref()
                    .is_some_and(|name| forcing_field(resource, name).is_none() || is_new())
            };
            match (head[it.node].resource().is_some_and(is_harmless), omission.reason) {
                (true, OmissionReason::Gap(why)) => {
                    Omission { reason: OmissionReason::HarmlessGap(why), ..omission }
                }
                (_, reason) => Omission { reason, ..omission },
            }
        })
        .collect()
}

/// The variables of a root that has no values, which a real run may set to anything.
#[derive(Clone, Copy)]
pub struct OpenVariables<'a> {
    /// The runs in which each of these variables is marked as a guess.
    pub tracking: &'a GuessTracking,
    /// Whether every value of a variable that the code distinguishes is tried.
    pub is_tried: &'a dyn Fn(&Text) -> bool,
}

/// A resource that has no instance in any start, but might have one in a real run.
pub struct Uninstantiated {
    pub node: NodeId,
    pub reason: OmissionReason,
    /// The guesses that decide whether it has instances.
    pub sources: BTreeSet<GuessSource>,
}

/// Returns the uninstantiated resources that the change could destroy. With `open`, a variable that
/// has no value or only a default may also enable a resource, unless it is the only such variable
/// and all its relevant values are tried.
pub fn of_uninstantiated(
    changes: &CodeDiff,
    starts: &Starts,
    tracking: &GuessTracking,
    plan: &Plan,
    open: Option<OpenVariables>,
) -> Vec<Uninstantiated> {
    let base = changes.base;
    let has_gap = |node: NodeId| {
        base.calls_around(node).chain([node]).any(|owner| {
            starts.unchecked.iter().any(|it| it.node == owner && it.argument.is_none())
        })
    };

    let uninstantiated = base
        .resources()
        .filter(|(node, it)| it.is_managed() && !starts.exercised.contains(node))
        .map(|it| it.0);
    let omission = |node| {
        let sources = tracking.gating_guesses(changes, node);
        let may_be_given = |OpenVariables { tracking, is_tried }| {
            let name = |source| match source {
                GuessSource::Variable(name) | GuessSource::Default(name) => Some(name),
                _ => None,
            };
            match &Vec::from_iter(
                tracking.gating_guesses(changes, node).into_iter().filter_map(name),
            )[..]
            {
                [only] => !is_tried(only),
                all => !all.is_empty(),
            }
        };
        let reason = match sources.first() {
            _ if has_gap(node) || open.is_some_and(may_be_given) => {
                OmissionReason::ChangesWithNoInstance
            }
            source => OmissionReason::ChangesWithGuessedInstances(source?.clone()),
        };
        tracking.could_destroy(changes, node, plan).then_some(Uninstantiated {
            node,
            reason,
            sources,
        })
    };
    uninstantiated.filter_map(omission).collect()
}

pub fn of_guessed<'a>(
    base: &'a RootModule,
    starts: &'a Starts,
    shown: &'a Sources,
) -> impl Iterator<Item = Omission> {
    let guessed = starts.guessed.iter().flat_map(|name| base.config.nodes_of_input(name));
    guessed.map(|node| Omission::of_node(&base.config, shown, node, OmissionReason::Guessed))
}

/// Returns the git submodules that a root reads from, whose commit changes and whose files are not all available.
pub fn of_submodules(
    head: &RootModule,
    reads: &Reads,
    changes: &revisions::ChangedPaths,
) -> Vec<Omission> {
    let (config, all) =
        (&head.config, reads.contents.iter().chain(&reads.listed).chain(&reads.walked));
    let omission = |submodule: &Path| {
        let is_inside = |call: &&NodeId| {
            let source = config
                .source_and_version(**call)
                .map(|it| config[config[**call].module].folder.join(it.0));
            source.is_some_and(|it| config.folder.real_path(&it).starts_with(submodule))
        };
        let call = config.missing_modules.keys().find(is_inside);
        let path = || {
            OmissionSubject::Path(named_like(&head.project.vfs, submodule, &head.project.folder))
        };
        let subject =
            call.map_or_else(path, |it| OmissionSubject::Declaration(ResourceId::of(config, *it)));
        Omission {
            subject,
            reason: OmissionReason::UnfetchedSubmodule,
            place: call.map(|it| masked_line(&config.sources.place(config[*it].span))),
        }
    };
    all.filter_map(|it| changes.unfetched_submodule(it))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(omission)
        .collect()
}
