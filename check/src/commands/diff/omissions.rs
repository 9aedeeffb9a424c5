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
use super::guesses::{GuessTracking, Suspect, forcing_field};
use crate::commands::gaps;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::resource_id::ResourceId;

/// Returns the head's declarations whose code or values differ, and everything that depends on them.
pub fn affected_nodes(changes: &CodeDiff, tracking: &GuessTracking) -> NodeSet {
    let head = changes.head;
    let is_changed = |node: &NodeId| {
        let is_call =
            matches!(head[*node].kind, NodeKind::CallEnd) || head.module_called(*node).is_some();
        let is_plain_call =
            is_call && head[*node].repetition().is_none_or(|it| it.term().is_none());
        (!is_plain_call && changes.is_new_or_changed(*node))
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
    masked_code: &Sources,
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
    let affected_nodes = gaps.peek().map(|_| affected_nodes(changes, tracking));
    gaps.filter(|it| affected_nodes.as_ref().is_some_and(|all| all[it.node]))
        .map(|it| {
            let omission = gaps::of_gap(head, it, masked_code);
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

/// How to treat the variables of a root that was given no values. A real run may set any of them to
/// anything, even those that have a default.
#[derive(Clone, Copy)]
pub struct UnsetVariables<'a> {
    /// The runs in which each of these variables is marked as a guess.
    pub tracking: &'a GuessTracking,
    /// Takes a variable's name. Returns whether `diff` tries each value that the code singles out for
    /// that variable, such as `"prod"` in `var.env == "prod"`.
    pub is_tried: &'a dyn Fn(&Text) -> bool,
}

/// A resource that has no instance in any start, but might have one in a real run.
pub struct Uninstantiated {
    pub node: NodeId,
    pub reason: OmissionReason,
    /// The guesses that decide whether it has instances.
    pub sources: BTreeSet<GuessSource>,
}

/// Returns the resources that have no instance in any start, but whose real instances the change
/// could destroy.
///
/// `unset_variables` is passed for a root that was given no values. Then a resource also counts if
/// its `count` or `for_each` depends on a variable that is guessed or takes its default. The
/// exception is a resource that depends on just one such variable, whose values were all tried.
pub fn of_uninstantiated(
    changes: &CodeDiff,
    starts: &Starts,
    tracking: &GuessTracking,
    plan: &Plan,
    unset_variables: Option<UnsetVariables>,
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
        let may_be_given = |UnsetVariables { tracking, is_tried }| {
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
            _ if has_gap(node) || unset_variables.is_some_and(may_be_given) => {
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

/// Returns the resources in which the change alters how an argument that forces replacement is computed
/// from a collection that is empty by default. With no elements, the comparison shows nothing of that.
pub fn of_empty_defaults(
    changes: &CodeDiff,
    suspects: &[Suspect],
    masked_code: &Sources,
) -> Vec<Omission> {
    let empty_variable = |source: &GuessSource| {
        let GuessSource::Default(name) = source else { return None };
        let default = changes.base.root_variable(name)?.default.as_ref()?;
        let is_collection = default.as_seq().is_some() || default.as_map().is_some();
        (is_collection && default.children().is_empty()).then(|| name.clone())
    };
    let replaced = suspects.iter().filter(|it| it.argument.is_some());
    let all: BTreeSet<(NodeId, Text)> = replaced
        .filter_map(|it| Some((it.node, it.sources.iter().find_map(empty_variable)?)))
        .collect();
    let omission = |(node, name)| {
        Omission::of_node(
            changes.head,
            masked_code,
            node,
            OmissionReason::ReplacedUnlessEmpty(name),
        )
    };
    all.into_iter().map(omission).collect()
}

pub fn of_guessed_variables<'a>(
    base: &'a RootModule,
    starts: &'a Starts,
    masked_code: &'a Sources,
) -> impl Iterator<Item = Omission> {
    let guessed = starts.guessed.iter().flat_map(|name| base.config.nodes_of_input(name));
    guessed.map(|node| Omission::of_node(&base.config, masked_code, node, OmissionReason::Guessed))
}

/// Returns an omission for each git submodule that could not be compared: the root reads from the
/// submodule, the change points it at another commit, and some of its files have not been fetched.
pub fn of_submodules(
    head: &RootModule,
    reads: &Reads,
    changes: &revisions::ChangedPaths,
) -> Vec<Omission> {
    let (config, all) = (&head.config, reads.paths());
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
