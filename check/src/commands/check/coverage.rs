//! Measures what a search exercised, and lists what it did not and why.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_explore::{DecidingInputs, SearchResult, Starts, is_repeated};
use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::source::{Sources, Span};
use tfchurn_sim::value::Text;

use crate::commands::gaps::unevaluated;
use crate::report::coverage::Coverage;
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};
use crate::report::resource_id::ResourceId;

/// Returns the coverage of a search, and what it left unchecked. `deciding_inputs` has the inputs
/// that decide each resource's instances, and `edited` has the inputs on which an edit was judged.
pub(super) fn measure(
    starts: &Starts,
    deciding_inputs: &BTreeMap<NodeId, DecidingInputs>,
    edited: &BTreeSet<Text>,
    config: &Config,
    masked_code: &Sources,
) -> (Coverage, Vec<Omission>) {
    let mut omissions = of_inputs(starts, config, masked_code);
    let (mut coverage, mut assumed) = (Coverage::default(), BTreeSet::new());
    let has_gap: BTreeSet<NodeId> =
        starts.unchecked.iter().filter(|it| it.argument.is_none()).map(|it| it.node).collect();
    for (node, resource) in config.resources().filter(|(_, it)| it.is_managed()) {
        let place = masked_code.place(config[node].span);
        let (block, omission) =
            (place.identity(), |reason| Omission::of_node(config, masked_code, node, reason));
        coverage.declared.insert(block.clone(), resource.repetition.term().is_some());
        coverage.exercised.extend(starts.exercised.contains(&node).then(|| block.clone()));
        match deciding_inputs
            .get(&node)
            .map(|it| (it.is_untraced, it.inputs.difference(edited).next()))
        {
            Some((false, None)) => _ = coverage.edited.insert(block),
            Some((_, Some(input))) => {
                let subject = OmissionSubject::EditsBy(ResourceId::of(config, node), input.clone());
                omissions.push(Omission { subject, ..omission(OmissionReason::NoEditTried) });
            }
            Some((true, None)) => omissions.push(omission(OmissionReason::NothingToEdit)),
            None if has_gap.contains(&node) => {}
            None if is_repeated(config, node) => {
                omissions.push(omission(OmissionReason::NoInstance))
            }
            None => omissions.push(omission(OmissionReason::NoValuesWork)),
        }
        let kind = &resource.name.block.kind;
        if !resource.has_schema && resource.facts.is_none() && assumed.insert(kind) {
            omissions.push(
                Omission::new(OmissionSubject::Named(kind.clone()), OmissionReason::NoFacts)
                    .at(place),
            );
        }
    }
    omissions.retain(|it| !coverage.covers(it));
    (coverage, omissions)
}

/// Returns a variable whose default reaches the failing expression at `span`, unless a guessed
/// variable reaches it too.
fn rejected_default(config: &Config, span: Span, starts: &Starts) -> Option<NodeId> {
    let read = config.nodes().flat_map(|it| &it.1.references).filter(|it| span.contains(it.span));
    let upstream = config.graph.upstream(read.map(|it| it.node));
    let reaching = config.root_variables().filter(|it| upstream[it.0]);
    let unset = Vec::from_iter(reaching.filter(|it| !starts.given.variables.contains_key(it.1)));
    unset.first().filter(|_| unset.iter().all(|it| it.2.default.is_some())).map(|it| it.0)
}

/// Returns the omissions for everything that was guessed, assumed or missing.
fn of_inputs(starts: &Starts, config: &Config, masked_code: &Sources) -> Vec<Omission> {
    let failure = starts.failure.iter().map(|it| {
        let folder = config.folder.home().unwrap_or(Path::new("."));
        match rejected_default(config, it.span, starts) {
            Some(node) => Omission::of_node(
                config,
                masked_code,
                node,
                OmissionReason::DefaultRefused(it.message.clone()),
            ),
            None => Omission::of_folder(folder, OmissionReason::NoGuessWorks(it.message.clone()))
                .at(masked_code.place(it.span)),
        }
    });
    let guessed = config.root_variables().filter(|(_, name, _)| starts.guessed.contains(name));
    let guessed =
        guessed.map(|it| Omission::of_node(config, masked_code, it.0, OmissionReason::Guessed));
    let unevaluated = unevaluated(config, &starts.unchecked, masked_code);
    let assumed = starts.assumptions.iter().map(|&(node, it)| {
        Omission::of_node(config, masked_code, node, OmissionReason::Assumed(it))
    });
    let results = starts.all.iter().flat_map(|it| it.deployed.world.inputs.literals.keys());
    let shaped = results.collect::<BTreeSet<_>>().into_iter().filter_map(|name| {
        let place = masked_code.place(config[config.external_result(name)?.0].span);
        Some(
            Omission::new(OmissionSubject::Named(name.clone()), OmissionReason::GuessedResult)
                .at(place),
        )
    });
    let mut excused: BTreeSet<_> =
        starts.all.iter().flat_map(|it| &*it.deployed.world.inputs.excused).collect();
    starts.unchecked.iter().for_each(|it| _ = excused.remove(&it.gap.span));
    let excused = excused.into_iter().map(|&it| {
        Omission::new(OmissionSubject::Expression, OmissionReason::PassedOver)
            .at(masked_code.place(it))
    });
    failure.chain(guessed).chain(unevaluated).chain(assumed).chain(shaped).chain(excused).collect()
}

/// Returns omissions that count the edits, starts and elements that the search of `root` did not try.
pub(super) fn untried(
    searched: &SearchResult,
    starts: &Starts,
    are_starts_cut_short: bool,
    root: &Path,
) -> Vec<Omission> {
    let of_starts = if are_starts_cut_short {
        OmissionReason::OutOfTime
    } else {
        OmissionReason::TooManyStarts
    };
    let left_out = [
        (searched.untried, "single edit", OmissionReason::OutOfTime),
        (starts.untried, "starting point", of_starts),
        (searched.skipped_as_similar, "element", OmissionReason::Alike),
    ];
    let omission = |(count, noun, reason)| {
        Omission::new(OmissionSubject::Several { count, noun, folder: root.into() }, reason)
    };
    left_out.into_iter().filter(|it| it.0 > 0).map(omission).collect()
}
