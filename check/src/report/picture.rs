//! The instances of one step and their dependencies, as a graph for HTML and Graphviz output.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_oracles::trace::Provenance;
use tfchurn_oracles::trial::Trial;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;
use tfchurn_sim::value::Text;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PictureVertex {
    /// An input that the step edits.
    Input(Text),
    Instance(Address),
}

#[derive(Clone, Debug, Default)]
pub struct Picture {
    /// Every instance from before or after the step, with its planned action if it has one.
    pub instances: BTreeMap<Address, Option<Action>>,
    pub victims: BTreeSet<Address>,
    /// Edges from a dependency to its dependent. An edge maps to true if it is on a path from the
    /// changed input to one of `victims`, the instances that the finding reports as harmed.
    pub edges: BTreeMap<(PictureVertex, Address), bool>,
}

impl Picture {
    pub fn of(trial: &Trial, victims: &[Address]) -> Picture {
        let (mut picture, plan) = (
            Picture { victims: victims.iter().cloned().collect(), ..Picture::default() },
            trial.plan.as_ref().ok(),
        );
        picture
            .instances
            .extend(trial.edited_world.state.instances().map(|it| (it.address.clone(), None)));
        picture.instances.extend(
            plan.iter().flat_map(|it| &it.changes).map(|it| (it.address.clone(), Some(it.action))),
        );
        let trace = trial.plan_trace(None);
        let is_edited =
            |name: &Text| trial.step.assignments().any(|(assigned, _)| assigned == name);
        // For each changed instance, the vertices that cause its change.
        let mut causes: BTreeMap<&Address, Vec<PictureVertex>> = BTreeMap::new();
        for (address, action) in &picture.instances {
            let vertex = |source: &Provenance| match source {
                Provenance::Input(name) if action.is_some() && is_edited(name) => {
                    Some(PictureVertex::Input(name.clone()))
                }
                Provenance::Attribute { instance, .. } => {
                    Some(PictureVertex::Instance(instance.clone()))
                }
                _ => None,
            };
            let all =
                trace.instances().get(address).map(|it| trace.sources_of(it)).unwrap_or_default();
            let change_sources: Vec<&Provenance> = match (
                plan.and_then(|it| it.change(address)),
                trial.config().node_of(&address.resource),
            ) {
                (Some(change), Some(node))
                    if matches!(change.action, Action::Create | Action::Delete) =>
                {
                    trial
                        .config()
                        .calls_around(node)
                        .chain([node])
                        .flat_map(|it| trace.repetition_sources(it))
                        .collect()
                }
                (Some(change), _) if change.action == Action::Read => all.clone(),
                (Some(change), _) => change
                    .causes
                    .iter()
                    .flat_map(|it| trace.sources(address, &it.argument))
                    .collect(),
                (None, _) => Vec::new(),
            };
            picture.edges.extend(
                all.iter()
                    .chain(&change_sources)
                    .filter_map(|it| vertex(it))
                    .map(|from| ((from, address.clone()), false)),
            );
            let is_cause = |it: &&Provenance| !matches!(it, Provenance::Attribute { is_unknown: false, instance, .. } if picture.instances.get(instance) != Some(&Some(Action::Replace)));
            causes.insert(
                address,
                change_sources.into_iter().filter(is_cause).filter_map(vertex).collect(),
            );
        }
        let mut pending = victims.to_vec();
        while let Some(address) = pending.pop() {
            for from in causes.remove(&address).unwrap_or_default() {
                if let PictureVertex::Instance(earlier) = &from {
                    pending.push(earlier.clone());
                }
                picture.edges.insert((from, address.clone()), true);
            }
        }
        picture
    }
}
