//! `-target` and `-destroy`: which instances a plan may touch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::resources::check_prevent_destroy;
use super::scope::targeted_nodes;
use super::{Action, Change, Plan, PlanRequest, Planner, Scope};
use crate::address::{Address, Key, Pattern};
use crate::config::{Config, NodeId, NodeSet};
use crate::eval::{Error, Observer};
use crate::semantics::{Bug, Quirk};
use crate::state::State;
use crate::value::{Marks, Origin, Text, Value};

impl Scope {
    /// Works out the scope of a plan for `targets`. `None` means the whole configuration.
    pub(super) fn of(
        planner: &Planner,
        state: &State,
        targets: &[Pattern],
    ) -> Result<Option<Arc<Scope>>, Error> {
        if targets.is_empty() || planner.semantics.has_bug(Bug::TargetIgnored) {
            return Ok(None);
        }
        let config = planner.config;
        let nodes = config.graph.upstream(targeted_nodes(config, targets));
        let whole =
            Arc::new(Scope { targets: targets.to_vec(), nodes: nodes.clone(), needed: None });
        if planner.semantics.has(Quirk::TargetTakesWholeResources) {
            return Ok(Some(whole));
        }
        let mut flow = DataFlow::default();
        planner.plan_within(
            state,
            Some(whole.clone()),
            PlanRequest::default(),
            &mut flow as &mut dyn Observer,
        )?;
        let named = flow.instances.iter().filter(|it| whole.is_targeted(it)).cloned();
        let needed = closure(named, |address| flow.needs(config, address));
        Ok(Some(Arc::new(Scope { targets: targets.to_vec(), nodes, needed: Some(needed) })))
    }
}

/// Returns every address that can be reached from `start` by following `next`.
fn closure(
    start: impl IntoIterator<Item = Address>,
    next: impl Fn(&Address) -> Vec<Address>,
) -> BTreeSet<Address> {
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(address) = pending.pop() {
        if reached.insert(address.clone()) {
            pending.extend(next(&address));
        }
    }
    reached
}

/// Deletes the targets and what depends on them, or everything if there are no targets.
pub(super) fn destroy(planner: &Planner, state: State, targets: &[Pattern]) -> Result<Plan, Error> {
    let config = planner.config;
    let is_named =
        |address: &Address| targets.is_empty() || targets.iter().any(|it| it.matches(address));
    let named: Vec<Address> =
        state.instances().map(|it| it.address.clone()).filter(is_named).collect();
    let destroyed: BTreeSet<Address> = if targets.is_empty() {
        named.into_iter().collect()
    } else if planner.semantics.has(Quirk::TargetTakesWholeResources) {
        let dependants = dependants_of_resources(planner, &named);
        let spared = in_sibling_modules(config, &state, &named, &dependants);
        let is_dependant = |address: &Address| {
            config.node_of(&address.resource).is_some_and(|id| dependants[id])
                && !spared.contains(address)
        };
        state.instances().map(|it| it.address.clone()).filter(is_dependant).chain(named).collect()
    } else {
        let mut flow = DataFlow::default();
        planner.without_snapshot().plan_within(
            &state,
            None,
            PlanRequest::default(),
            &mut flow as &mut dyn Observer,
        )?;
        let mut users: BTreeMap<Address, Vec<Address>> = BTreeMap::new();
        for user in &flow.instances {
            flow.needs(config, user)
                .into_iter()
                .for_each(|need| users.entry(need).or_default().push(user.clone()));
        }
        closure(named, |address| users.get(address).cloned().unwrap_or_default())
    };
    let mut changes = Vec::new();
    for instance in state.managed().filter(|it| destroyed.contains(&it.address)) {
        let node = config.node_of(&instance.address.resource);
        if let Some(resource) = node.and_then(|id| config[id].resource()) {
            check_prevent_destroy(resource, &instance.address, planner.inputs)?;
        }
        changes.push(Change::removal(instance, Action::Delete, node));
    }
    Ok(Plan { changes, prior: state, is_destroy: true, ..Plan::default() })
}

/// Returns the nodes that depend on the resources of the `named` instances. Depending on any
/// instance of such a resource counts. With the quirk `DestroyTargetByInstance`, a node is left out if
/// it refers only to other instances, by literal keys.
fn dependants_of_resources(planner: &Planner, named: &[Address]) -> NodeSet {
    let (config, mut direct_users) = (planner.config, BTreeSet::new());
    for group in named.chunk_by(|a, b| a.resource == b.resource) {
        let Some(target) = config.node_of(&group[0].resource) else { continue };
        let is_spared = |user: &NodeId| {
            let node = &config[*user];
            let mut references = node
                .references
                .iter()
                .chain(&node.depends_on)
                .filter(|it| it.node == target)
                .peekable();
            planner.semantics.has(Quirk::DestroyTargetByInstance)
                && references.peek().is_some()
                && references.all(|it| {
                    it.key.as_ref().is_some_and(|key| group.iter().all(|named| named.key != *key))
                })
        };
        direct_users.extend(config.graph.needed_by(target).filter(|user| !is_spared(user)));
    }
    config.graph.downstream(direct_users)
}

/// Returns the dependants that a targeted destroy keeps because they are in another instance of the
/// target's module. Terraform's graph has no edges between `module.a[0]` and `module.a[1]`. So
/// destroying a target in the first destroys a dependant in the second only if that dependant also
/// depends on something destroyed in a different module.
fn in_sibling_modules<'a>(
    config: &Config,
    state: &'a State,
    named: &[Address],
    dependants: &NodeSet,
) -> BTreeSet<&'a Address> {
    let mut targeted: BTreeMap<&[Text], BTreeSet<&[Key]>> = BTreeMap::new();
    for address in named {
        targeted.entry(&address.resource.modules).or_default().insert(&address.module_keys);
    }
    let mut spared = BTreeSet::new();
    for (&modules, keys) in &targeted {
        let elsewhere = state
            .resources()
            .filter(|(name, it)| name.modules != modules && it[0].address.is_managed());
        let destroyed = elsewhere.filter_map(|(name, _)| {
            config
                .node_of(name)
                .filter(|id| dependants[*id] || named.iter().any(|it| it.resource == *name))
        });
        let reached = config.graph.downstream(destroyed);
        spared.extend(state.instances().map(|it| &it.address).filter(|it| {
            it.resource.modules == modules
                && !keys.contains(&*it.module_keys)
                && config.node_of(&it.resource).is_some_and(|id| !reached[id])
        }));
    }
    spared
}

/// An observer that records which instances each instance's arguments are computed from.
#[derive(Default)]
struct DataFlow {
    /// Every instance that was visited, indexed by the `Origin` that marks its value.
    instances: Vec<Address>,
    origins_by_instance: BTreeMap<Address, Vec<Origin>>,
    marks_by_repetition: BTreeMap<NodeId, Marks>,
}

impl DataFlow {
    /// Returns the instances that `address` depends on: by data flow, `depends_on` or a trigger.
    fn needs(&self, config: &Config, address: &Address) -> Vec<Address> {
        let Some(node) = config.node_of(&address.resource) else { return Vec::new() };
        let owners: Vec<NodeId> = config.calls_around(node).chain([node]).collect();
        let repetitions = owners
            .iter()
            .filter_map(|id| self.marks_by_repetition.get(id))
            .flat_map(|it| &it.origins);
        let origins_read =
            self.origins_by_instance.get(address).into_iter().flatten().chain(repetitions);
        let mut needs: Vec<_> =
            origins_read.map(|origin| self.instances[origin.0 as usize].clone()).collect();
        let triggers = config[node]
            .resource()
            .into_iter()
            .flat_map(|it| &it.lifecycle.triggers)
            .map(|it| it.resource);
        let ordered: Vec<_> = owners
            .iter()
            .flat_map(|&id| &config[id].depends_on)
            .map(|it| it.node)
            .chain(triggers)
            .collect();
        if !ordered.is_empty() {
            let upstream = config.graph.upstream(ordered);
            let is_upstream =
                |it: &&Address| config.node_of(&it.resource).is_some_and(|id| upstream[id]);
            needs.extend(self.instances.iter().filter(is_upstream).cloned());
        }
        needs
    }
}

impl Observer for DataFlow {
    fn repetition(&mut self, node: NodeId, value: &Value) {
        let marks = self.marks_by_repetition.entry(node).or_default();
        if value.as_map().is_some() { marks.add_outer(value) } else { marks.add_deep(value) }
    }

    fn arguments(&mut self, address: &Address, arguments: &Value) {
        self.origins_by_instance.insert(address.clone(), arguments.deep_marks().origins);
    }

    fn instance(&mut self, address: &Address, value: Value) -> Value {
        self.instances.push(address.clone());
        value.with_origin(Origin(self.instances.len() as u32 - 1))
    }
}
