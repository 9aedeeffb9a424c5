//! What a change may destroy, and we could not tell. A gap that the change does not reach is no loss.

use std::path::Path;

use tfchurn_explore::Starts;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::paths::file_name;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Config, ModuleId, NodeId, NodeKind, NodeSet};
use tfchurn_sim::plan::{Plan, Unchecked};
use tfchurn_sim::source::Sources;

use super::changes::{Changes, text};
use crate::coverage::{Omission, OmissionKind};

fn at(config: &Config, shown: &Sources, node: NodeId, reason: &str) -> Omission {
    Omission::new(OmissionKind::Untried, config.describe(node), reason)
        .at(shown.place(config[node].span))
}

pub fn unplanned(folder: &Path) -> Omission {
    let subject = format!("the folder {}", folder.display());
    Omission::new(
        OmissionKind::Untried,
        subject,
        "the head cannot be planned with some values, so there is no telling what it destroys",
    )
}

/// The plan deletes these only because their code is not there to be read.
pub fn is_in_missing_module(config: &Config, address: &Address) -> bool {
    let path = |call: &NodeId| {
        config[config[*call].module]
            .path
            .iter()
            .chain([&config[*call].name])
            .cloned()
            .collect::<Vec<_>>()
    };
    config.missing_modules.keys().any(|call| address.resource.modules.starts_with(&path(call)))
}

/// The declarations of the head whose code, values or data files differ, and all that depends on them.
fn reached(changes: &Changes, trial: &Trial) -> NodeSet {
    let (head, files) = (changes.head, changes.data_files());
    let [old, new] = [&trial.before.world, &trial.edited].map(|it| &it.inputs.variables);
    let is_changed = |node: &NodeId| {
        let own = &head[*node];
        let is_loaded_call =
            matches!(own.kind, NodeKind::CallEnd) || head.module_called(*node).is_some();
        (changes.is_rewritten(*node)
            && !(is_loaded_call && own.repetition().is_none_or(|it| it.term().is_none())))
            || (own.module == ModuleId::ROOT
                && own.variable().is_some()
                && old.get(&own.name) != new.get(&own.name))
            || files.iter().any(|it| text(head, own.extent).contains(&*file_name(&it.file)))
    };
    head.graph.downstream(head.nodes().map(|(node, _)| node).filter(is_changed))
}

pub fn of_plan(
    changes: &Changes,
    trial: &Trial,
    plan: &Plan,
    [old, new]: [&Sources; 2],
) -> Vec<Omission> {
    let Changes { base, head, .. } = changes;
    let reached = reached(changes, trial);
    let mut all = Vec::new();
    let both = "both copies are needed to compare them; give `--checkouts`, or a `--base` folder with its own `.terraform`";
    for (&call, earlier) in
        head.missing_modules.keys().filter_map(|it| Some((it, changes.in_base(*it)?)))
    {
        let reason = match base.called_for(earlier) == head.called_for(call) {
            true => "the change reaches it, and it is not installed; run `terraform init` or `terraform get`".into(),
            false => format!("its version changes, and {both}"),
        };
        all.extend(reached[call].then(|| at(head, new, call, &reason)));
    }
    for &call in base.missing_modules.keys() {
        all.extend(match changes.in_head(call) {
            None => Some(at(base, old, call, "the call is gone, and with it all that it made, which cannot be listed as it is not installed")),
            Some(own) => (!head.missing_modules.contains_key(&own)).then(|| at(head, new, own, &format!("its version changes, and {both}"))),
        });
    }
    let gaps =
        plan.unchecked.iter().filter(|it| reached[it.node] && changes.in_base(it.node).is_some());
    all.extend(gaps.filter(|it| head[it.node].resource().is_none_or(|it| it.is_managed())).map(
        |Unchecked { node, argument, gap }| {
            let argument = argument.as_ref().map(|name| format!(".{name}")).unwrap_or_default();
            Omission::new(OmissionKind::Untried, head.describe(*node) + &argument, &gap.reason)
                .at(new.place(gap.span))
        },
    ));
    all
}

/// The resources that the change rewrites or removes, and that the base could not be made to create.
pub fn of_starts(
    changes: &Changes,
    starts: &Starts,
    is_given: bool,
    shown: &Sources,
) -> Vec<Omission> {
    let base = changes.base;
    let has_gap = |node: NodeId| {
        let mut owners = base.calls_around(node).chain([node]);
        owners.any(|own| starts.unchecked.iter().any(|it| it.node == own && it.argument.is_none()))
    };
    let managed =
        base.resources().filter(|(node, it)| it.is_managed() && !starts.exercised.contains(node));
    let changed = managed
        .map(|(node, _)| node)
        .filter(|it| changes.in_head(*it).is_none_or(|own| changes.is_rewritten(own)));
    let idle = changed.filter(|it| !is_given || has_gap(*it));
    let idle = idle.map(|node| {
        at(
            base,
            shown,
            node,
            "it changes, and no values that were tried give it an instance in the base",
        )
    });
    let guessed =
        starts.guessed.iter().filter(|_| is_given).flat_map(|name| base.nodes_of_input(name));
    let guessed = guessed.map(|node| {
        Omission::new(
            OmissionKind::Guess,
            base.describe(node),
            "it has no value, so one was guessed",
        )
        .at(shown.place(base[node].span))
    });
    idle.chain(guessed).collect()
}
