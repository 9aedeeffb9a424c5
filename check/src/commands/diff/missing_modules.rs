//! The calls whose modules are not here: which of them the change reaches, and which to download.

use std::collections::BTreeSet;

use tfchurn_sim::address::{Address, Pattern};
use tfchurn_sim::config::{Config, MissingModule, NodeId, NodeSet};
use tfchurn_sim::files::Request;
use tfchurn_sim::guesses::{Tracked, differing_guesses, fingerprint};
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Digest, GuessSource, Text, Value};

use super::changes::Changes;
use crate::commands::gaps;
use crate::report::omission::{Omission, Reason};

/// What the missing modules mean for a change.
#[derive(Default)]
pub struct Missing {
    pub omissions: Vec<Omission>,
    /// The guesses on the way to them.
    pub open: BTreeSet<GuessSource>,
    pub requests: BTreeSet<Request>,
}

fn path_of(config: &Config, call: NodeId) -> Vec<Text> {
    config[config[call].module].path.iter().chain([&config[call].name]).cloned().collect()
}

/// The plan deletes these only because their code is not there to be read.
pub fn is_in_missing_module(config: &Config, address: &Address) -> bool {
    config
        .missing_modules
        .keys()
        .any(|call| address.resource.modules.starts_with(&path_of(config, *call)))
}

/// The paths in the head of the modules that either version lacks.
pub fn unseen_paths(changes: &Changes) -> Vec<Vec<Text>> {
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

/// Stands for all that the call to a missing module is given, in every instance of it.
fn arguments_of(tracked: &Tracked, config: &Config, call: NodeId) -> (Digest, Value) {
    let given = tracked.side_inputs.get(&call).into_iter().flatten();
    let values = Value::tuple(given.clone().map(|it| it.1.clone()).collect());
    let deciders = tracked.deciders_around(config, call);
    let keys = Vec::from_iter(given.map(|it| it.0));
    let own =
        deciders.iter().fold(fingerprint(&values).and(keys), |all, it| all.and(it.fingerprint));
    let own = own.and(tracked.named_files.get(&call));
    // With other values, it may have the instances that it lacks here.
    let is_idle = values.children().is_empty() && deciders.iter().any(|it| !it.guesses.is_empty());
    let written = config.side_inputs.iter().filter(|it| is_idle && it.node == call);
    (
        written.fold(own, |all, it| all.and(tracked.of_text(config, &it.term, &it.references))),
        values,
    )
}

/// Whether the call has no instance, whatever the guesses really are.
fn is_off(tracked: &Tracked, config: &Config, call: NodeId) -> bool {
    tracked.failure.is_none() && !tracked.side_inputs.contains_key(&call) && {
        let deciders = tracked.deciders_around(config, call);
        !deciders.is_empty() && deciders.iter().all(|it| it.guesses.is_empty())
    }
}

/// Whether a `moved` or `removed` block, whose pattern starts `within`, names the call or anything in it.
fn touches(within: &[Text], pattern: &Pattern, path: &[Text]) -> bool {
    let named =
        Vec::from_iter(within.iter().chain(pattern.modules.iter().map(|it| &it.0)).cloned());
    named.starts_with(path) || (pattern.resource.is_none() && path.starts_with(&named))
}

/// The call of the head to which a `moved` block takes the whole of the base's `call`.
fn moved_to(changes: &Changes, call: NodeId) -> Option<NodeId> {
    let head = changes.head;
    let inside: Address = format!("{}.any.resource", changes.base.describe(call)).parse().ok()?;
    let chain = std::iter::successors(Some(inside), |own| {
        head.moves.iter().find_map(|it| it.destination(own))
    });
    let path = chain.take(head.moves.len() + 1).skip(1).last()?.resource.modules.clone();
    head.nodes()
        .map(|it| it.0)
        .find(|it| head.called_for(*it).is_some() && path_of(head, *it) == path)
}

impl Missing {
    /// The calls to modules that either version lacks, and that the change reaches.
    pub fn of(
        changes: &Changes,
        [before, after]: [&Tracked; 2],
        [old, new]: [&Sources; 2],
    ) -> Missing {
        let (Changes { base, head, .. }, mut all) = (changes, Missing::default());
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
                    all.open.extend(differing_guesses(&was.1, &is.1));
                    let is_off = is_off(before, base, earlier) && is_off(after, head, call);
                    of_pair(changes, [earlier, call], was.0 == is.0).filter(|_| !is_off)
                }
                None => (!is_off(before, base, earlier)).then(|| of_deleted(changes, earlier)),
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
            .filter(|it| !paired.contains(it.0) && !is_off(after, head, *it.0))
        {
            let is_moved_into =
                head.moves.iter().any(|it| touches(&it.within, &it.to, &path_of(head, call)));
            // One that was looked for in vain may well fail `terraform init` too.
            let reason = match is_moved_into || matches!(why, MissingModule::Unavailable(_)) {
                true => gaps::of_module(why),
                false => Reason::CreatesUnlisted(gaps::of_module(why).to_string()),
            };
            all.requests.extend(head.request_of(call));
            all.omissions.push(Omission::of_node(head, new, call, reason));
        }
        all
    }
}

/// `None` if nothing happens to the module.
fn of_pair(
    changes: &Changes,
    [earlier, call]: [NodeId; 2],
    has_same_arguments: bool,
) -> Option<Reason> {
    let Changes { base, head, .. } = changes;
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
        (_, Some(MissingModule::Computed)) if !has_same_arguments => Reason::ComputedSource,
        _ if base.called_for(earlier) != head.called_for(call) => Reason::VersionChanges,
        (None, Some(why)) => gaps::of_module(why),
        (_, None) => Reason::VersionChanges,
        _ if has_same_arguments && !is_moved_within(&path_of(head, call)) => {
            return (changes.in_head(earlier) != Some(call)).then_some(Reason::MissingModuleKept);
        }
        (_, Some(MissingModule::NoCode)) => Reason::NoCode,
        _ => Reason::ReachesMissingModule,
    };
    Some(failure.map_or(reason, gaps::of_module))
}

fn of_deleted(Changes { base, head, .. }: &Changes, call: NodeId) -> Reason {
    let path = path_of(base, call);
    let mut kept =
        head.removals.iter().filter(|it| !it.destroys && touches(&[], &it.from, &path)).peekable();
    let is_partly_kept =
        kept.peek().is_some() || head.moves.iter().any(|it| touches(&it.within, &it.from, &path));
    match kept.any(|it| it.from.resource.is_none() && it.from.modules.len() <= path.len()) {
        true => Reason::MissingModuleKept,
        false if is_partly_kept => Reason::ReachesMissingModule,
        false => Reason::MissingModuleGone(
            base.missing_modules
                .get(&call)
                .map(|it| gaps::of_module(it).to_string())
                .unwrap_or_default(),
        ),
    }
}

/// The missing modules whose outputs go into anything that the change reaches, in either version.
pub fn feeding(changes: &Changes, reached: &NodeSet) -> BTreeSet<Request> {
    let Changes { base, head, .. } = changes;
    let in_base =
        base.nodes().map(|it| it.0).filter(|it| changes.in_head(*it).is_none_or(|it| reached[it]));
    let sides = [(base, base.graph.upstream(in_base)), (head, head.graph.upstream(reached.iter()))];
    let requests = sides.iter().flat_map(|(config, feeding)| {
        config
            .missing_modules
            .keys()
            .filter(|it| feeding[**it])
            .filter_map(|it| config.request_of(*it))
    });
    requests.collect()
}
