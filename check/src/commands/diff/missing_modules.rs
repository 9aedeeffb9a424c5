//! Calls to modules whose code is not available: which of them a change reaches, and which to download.

use std::collections::BTreeSet;

use tfchurn_sim::address::{Address, Pattern};
use tfchurn_sim::config::{Config, MissingModule, NodeId, NodeSet};
use tfchurn_sim::files::PackageRequest;
use tfchurn_sim::guesses::{TrackedRun, differing_guesses, fingerprint};
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Digest, GuessSource, Text, Value};

use super::code_diff::CodeDiff;
use crate::commands::gaps;
use crate::report::omission::{Omission, OmissionReason};

/// What the missing modules mean for a change.
#[derive(Default)]
pub struct MissingModuleImpact {
    pub omissions: Vec<Omission>,
    /// The guesses that a missing module's arguments depend on differently in the base and the head.
    pub deciding_guesses: BTreeSet<GuessSource>,
    pub requests: BTreeSet<PackageRequest>,
}

/// What differs between the base and the head in a call to a missing module.
#[derive(Clone, Copy, PartialEq)]
enum CallDifference {
    Arguments,
    /// The arguments are the same, but a file that one of them names is not.
    NamedFiles,
}

fn path_of(config: &Config, call: NodeId) -> Vec<Text> {
    config[config[call].module].path.iter().chain([&config[call].name]).cloned().collect()
}

/// Whether `address` is inside a missing module. The plan deletes such an instance only because its
/// code cannot be read.
pub fn is_in_missing_module(config: &Config, address: &Address) -> bool {
    config
        .missing_modules
        .keys()
        .any(|call| address.resource.modules.starts_with(&path_of(config, *call)))
}

/// Returns the paths, in the head, of the modules that either version lacks.
pub fn missing_module_paths(changes: &CodeDiff) -> Vec<Vec<Text>> {
    let earlier = changes
        .base
        .missing_modules
        .keys()
        .filter_map(|it| changes.in_head(*it).or_else(|| moved_to(changes, *it)));
    earlier
        .chain(changes.head.missing_modules.keys().copied())
        .map(|it| path_of(changes.head, it))
        .collect()
}

/// Returns a hash of everything that is passed to a missing module, in every instance of the call,
/// and the arguments themselves.
fn arguments_of(tracked: &TrackedRun, config: &Config, call: NodeId) -> (Digest, Value) {
    let given = tracked.side_inputs.get(&call).into_iter().flatten();
    let values = Value::tuple(given.clone().map(|it| it.1.clone()).collect());
    let deciders = tracked.repetitions_around(config, call);
    let keys = Vec::from_iter(given.map(|it| it.0));
    let digest =
        deciders.iter().fold(fingerprint(&values).and(keys), |all, it| all.and(it.fingerprint));
    // A call with no instances here may have some with other values, so its code is hashed too.
    let may_have_instances =
        values.children().is_empty() && deciders.iter().any(|it| !it.guesses.is_empty());
    let written = config.side_inputs.iter().filter(|it| may_have_instances && it.node == call);
    (
        written.fold(digest, |all, it| {
            all.and(tracked.fingerprint_of_code(config, &it.term, &it.references))
        }),
        values,
    )
}

/// Whether the call has no instance, whatever the guesses really are.
fn is_disabled(tracked: &TrackedRun, config: &Config, call: NodeId) -> bool {
    tracked.failure.is_none() && !tracked.side_inputs.contains_key(&call) && {
        let deciders = tracked.repetitions_around(config, call);
        !deciders.is_empty() && deciders.iter().all(|it| it.guesses.is_empty())
    }
}

/// Whether a `moved` or `removed` block in the module `within` names the call at `path`, a call
/// around it, or anything inside it.
fn touches(within: &[Text], pattern: &Pattern, path: &[Text]) -> bool {
    let named =
        Vec::from_iter(within.iter().chain(pattern.modules.iter().map(|it| &it.0)).cloned());
    named.starts_with(path) || (pattern.resource.is_none() && path.starts_with(&named))
}

/// Returns the head's call to which `moved` blocks move the whole of the base's `call`.
fn moved_to(changes: &CodeDiff, call: NodeId) -> Option<NodeId> {
    let head = changes.head;
    let inside: Address = format!("{}.any.resource", changes.base.describe(call)).parse().ok()?;
    let chain = std::iter::successors(Some(inside), |address| {
        head.moves.iter().find_map(|it| it.destination(address))
    });
    let path = chain.take(head.moves.len() + 1).skip(1).last()?.resource.modules.clone();
    head.nodes()
        .map(|it| it.0)
        .find(|it| head.source_and_version(*it).is_some() && path_of(head, *it) == path)
}

impl MissingModuleImpact {
    /// Finds the calls that the change reaches, and whose modules either version lacks.
    pub fn of(
        changes: &CodeDiff,
        [before, after]: [&TrackedRun; 2],
        [old, new]: [&Sources; 2],
    ) -> MissingModuleImpact {
        let (CodeDiff { base, head, .. }, mut all) = (changes, MissingModuleImpact::default());
        let is_call = |it: &NodeId| {
            base.missing_modules.contains_key(it)
                || changes.in_head(*it).is_some_and(|it| head.missing_modules.contains_key(&it))
        };
        let mut paired = BTreeSet::new();
        for earlier in base.nodes().map(|it| it.0).filter(is_call) {
            let later = changes.in_head(earlier).or_else(|| moved_to(changes, earlier));
            paired.extend(later);
            let reason = match later {
                Some(call) => {
                    let [was, is] =
                        [arguments_of(before, base, earlier), arguments_of(after, head, call)];
                    all.deciding_guesses.extend(differing_guesses(&was.1, &is.1));
                    let is_disabled =
                        is_disabled(before, base, earlier) && is_disabled(after, head, call);
                    let has_same_files =
                        before.named_files.get(&earlier) == after.named_files.get(&call);
                    let difference = match (was.0 == is.0, has_same_files) {
                        (false, _) => Some(CallDifference::Arguments),
                        (true, false) => Some(CallDifference::NamedFiles),
                        (true, true) => None,
                    };
                    of_pair(changes, [earlier, call], difference).filter(|_| !is_disabled)
                }
                None => (!is_disabled(before, base, earlier)).then(|| of_deleted(changes, earlier)),
            };
            let Some(reason) = reason else { continue };
            all.requests.extend(
                base.request_of(earlier)
                    .into_iter()
                    .chain(later.and_then(|it| head.request_of(it))),
            );
            all.omissions.push(match later {
                Some(call) => Omission::of_node(head, new, call, reason),
                None => Omission::of_node(base, old, earlier, reason),
            });
        }
        for (&call, why) in head
            .missing_modules
            .iter()
            .filter(|it| !paired.contains(it.0) && !is_disabled(after, head, *it.0))
        {
            let is_moved_into =
                head.moves.iter().any(|it| touches(&it.within, &it.to, &path_of(head, call)));
            // A module that could not be fetched may fail `terraform init` too.
            let reason = match is_moved_into || matches!(why, MissingModule::Unavailable(_)) {
                true => gaps::of_module(why),
                false => OmissionReason::CreatesUnlisted(gaps::of_module(why).to_string()),
            };
            all.requests.extend(head.request_of(call));
            all.omissions.push(Omission::of_node(head, new, call, reason));
        }
        all
    }
}

/// Returns why a call that both versions have is not checked, or `None` if the change does not affect it.
fn of_pair(
    changes: &CodeDiff,
    [earlier, call]: [NodeId; 2],
    difference: Option<CallDifference>,
) -> Option<OmissionReason> {
    let CodeDiff { base, head, .. } = changes;
    let is_moved_within = |path: &[Text]| {
        let touching = |it: &&tfchurn_sim::config::Move| {
            it.from.resource.is_some()
                && (touches(&it.within, &it.from, path) || touches(&it.within, &it.to, path))
        };
        head.moves.iter().filter(touching).count() > base.moves.iter().filter(touching).count()
    };
    let (was, is) = (base.missing_modules.get(&earlier), head.missing_modules.get(&call));
    let failure =
        [is, was].into_iter().flatten().find(|it| matches!(it, MissingModule::Unavailable(_)));
    let reason = match (was, is) {
        (_, Some(MissingModule::Computed)) if difference.is_some() => {
            OmissionReason::ComputedSource
        }
        _ if base.source_and_version(earlier) != head.source_and_version(call) => {
            OmissionReason::VersionChanges
        }
        (None, Some(why)) => gaps::of_module(why),
        (_, None) => OmissionReason::VersionChanges,
        _ if difference.is_none() && !is_moved_within(&path_of(head, call)) => {
            return (changes.in_head(earlier) != Some(call))
                .then_some(OmissionReason::MissingModuleKept);
        }
        (_, Some(MissingModule::NoCode)) => OmissionReason::NoCode,
        _ if difference == Some(CallDifference::NamedFiles) => OmissionReason::MissingModuleMayRead,
        _ => OmissionReason::ReachesMissingModule,
    };
    Some(failure.map_or(reason, gaps::of_module))
}

fn of_deleted(CodeDiff { base, head, .. }: &CodeDiff, call: NodeId) -> OmissionReason {
    let path = path_of(base, call);
    let mut kept =
        head.removals.iter().filter(|it| !it.destroys && touches(&[], &it.from, &path)).peekable();
    let is_partly_kept =
        kept.peek().is_some() || head.moves.iter().any(|it| touches(&it.within, &it.from, &path));
    match kept.any(|it| it.from.resource.is_none() && it.from.modules.len() <= path.len()) {
        true => OmissionReason::MissingModuleKept,
        false if is_partly_kept => OmissionReason::ReachesMissingModule,
        false => OmissionReason::MissingModuleGone(
            base.missing_modules
                .get(&call)
                .map(|it| gaps::of_module(it).to_string())
                .unwrap_or_default(),
        ),
    }
}

/// Returns the missing modules whose outputs flow into anything that the change reaches, in either version.
pub fn feeding(changes: &CodeDiff, affected_nodes: &NodeSet) -> BTreeSet<PackageRequest> {
    let CodeDiff { base, head, .. } = changes;
    let in_base = base
        .nodes()
        .map(|it| it.0)
        .filter(|it| changes.in_head(*it).is_none_or(|it| affected_nodes[it]));
    let sides =
        [(base, base.graph.upstream(in_base)), (head, head.graph.upstream(affected_nodes.iter()))];
    let requests = sides.iter().flat_map(|(config, feeding)| {
        config
            .missing_modules
            .keys()
            .filter(|it| feeding[**it])
            .filter_map(|it| config.request_of(*it))
    });
    requests.collect()
}
