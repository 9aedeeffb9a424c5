//! Finds the operations that the cloud refuses while another object exists: deleting an object that
//! is in use, and creating one under a name that is taken.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Operation, Stage};
use crate::address::Address;
use crate::config::Config;
use crate::conflict_index::{ResourceNames, unique_names};
use crate::plan::{Plan, Planner};
use crate::provider::paths::outermost;
use crate::provider::paths::value_at;
use crate::provider::{InUse, Unique};
use crate::state::{Instance, State};
use crate::value::{Text, Value};

/// An operation that fails unless another instance is changed or destroyed first.
#[derive(Clone, Debug)]
pub struct Clash {
    /// Why the cloud refuses the operation.
    pub kind: ClashKind,
    /// The operation that is refused.
    pub operation: Operation,
    /// The instance that is in the way.
    pub obstacle: Address,
    /// The obstacle's argument that uses the object, or the argument that must be unique.
    pub argument: Text,
    /// The operation that removes the obstacle, if the plan has one.
    pub cleared_by: Option<Operation>,
}

/// The cloud's rule that a clash breaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClashKind {
    /// An object cannot be deleted while another uses it.
    InUse,
    /// Two objects cannot have the same name.
    NameTaken,
}

impl Clash {
    /// Returns the error message for this clash in `plan`.
    pub fn describe(&self, plan: &Plan) -> String {
        let (address, Clash { obstacle, argument, .. }) =
            (&plan.changes[self.operation.change].address, self);
        match self.kind {
            ClashKind::InUse => {
                format!("`{address}` cannot be deleted while `{obstacle}` holds it in `{argument}`")
            }
            ClashKind::NameTaken if address == obstacle => {
                format!("`{address}` cannot be created while the old one has the same `{argument}`")
            }
            ClashKind::NameTaken => format!(
                "`{address}` cannot be written while `{obstacle}` has the same `{argument}`"
            ),
        }
    }
}

struct ClashSearch<'a> {
    config: &'a Config,
    plan: &'a Plan,
    /// The states before and after, of at least the resources that can clash.
    prior: &'a State,
    outcome: &'a State,
    found: Vec<Clash>,
}

/// Returns the resources that change and those that could block them. Returns `None` if the search
/// cannot be narrowed.
fn candidates(planner: &Planner, plan: &Plan, outcome: &State) -> Option<ResourceNames> {
    let (config, snapshot) = (planner.config, planner.snapshot?);
    let mut found: ResourceNames = plan.prior.changed_since(&snapshot.state)?.cloned().collect();
    for change in &plan.changes {
        found.insert(change.address.resource.clone());
        let Some(facts) = &config[change.node?].resource()?.facts else { continue };
        if let Some(destroyed) = change.before.as_ref().filter(|_| change.action.destroys()) {
            snapshot.conflict_index(config).for_users(facts, destroyed, &mut found);
        }
        if let Some(written) = outcome.get(&change.address) {
            snapshot.conflict_index(config).for_name(facts, written, &mut found);
        }
    }
    Some(found)
}

/// Returns every clash in `plan`. `outcome` is the state after a complete apply.
pub(super) fn find(planner: &Planner, plan: &Plan, outcome: &State) -> Vec<Clash> {
    let config = planner.config;
    let narrowed =
        candidates(planner, plan, outcome).map(|it| (plan.prior.only(&it), outcome.only(&it)));
    let (prior, outcome) =
        narrowed.as_ref().map_or((&plan.prior, outcome), |(prior, outcome)| (prior, outcome));
    let mut search = ClashSearch { config, plan, prior, outcome, found: Vec::new() };
    let mut searched = BTreeSet::new();
    for resource in plan.changes.iter().filter_map(|change| config[change.node?].resource()) {
        let kind = config.knowledge().main_name(&resource.name.block.kind);
        if let Some(facts) =
            resource.facts.as_ref().filter(|_| resource.is_managed() && searched.insert(kind))
        {
            facts.in_use_by.iter().for_each(|rule| search.in_use(kind, rule));
            facts.unique.iter().for_each(|rule| search.unique(kind, rule));
        }
    }
    search
        .found
        .retain(|it| it.kind != ClashKind::NameTaken || !name_depends_on_gap(config, plan, it));
    search.found
}

/// Whether the clashing name depends on a gap. The simulator leaves such an argument unchanged, but
/// a real run may compute a new name, and then has no clash.
fn name_depends_on_gap(config: &Config, plan: &Plan, clash: &Clash) -> bool {
    let node = plan.changes[clash.operation.change].node.filter(|_| !plan.unchecked.is_empty());
    let argument = node.and_then(|it| config[it].resource()?.argument(outermost(&clash.argument)));
    let (Some(node), Some(argument)) = (node, argument) else { return false };
    let named = config[node].references.iter().filter(|it| argument.span.contains(it.span));
    let sources = config.graph.upstream(named.map(|it| it.node));
    plan.unchecked.iter().any(|gap| {
        sources[gap.node] || (gap.node == node && gap.argument.as_ref() == Some(&argument.name))
    })
}

/// Returns the managed instances of a resource type, including those under its aliases.
pub(super) fn of_kind<'a>(
    config: &'a Config,
    state: &'a State,
    kind: &'a Text,
) -> impl Iterator<Item = &'a Arc<Instance>> {
    let (knowledge, main) = (config.knowledge(), config.knowledge().main_name(kind));
    let resources =
        state.resources().filter(move |(name, _)| knowledge.main_name(&name.block.kind) == main);
    resources.flat_map(|(_, instances)| instances).filter(|it| it.address.is_managed())
}

impl ClashSearch<'_> {
    /// The operation of `stage` on an instance, if the plan has one.
    fn operation(&self, address: &Address, stage: Stage) -> Option<Operation> {
        let change = self.plan.changes.binary_search_by(|it| it.address.cmp(address)).ok()?;
        let action = self.plan.changes[change].action;
        let has_stage = if stage == Stage::Destroy { action.destroys() } else { action.writes() };
        has_stage.then_some(Operation { change, stage })
    }

    /// Returns the operation after which the instance at `address` stops being an obstacle. That is
    /// its destruction, or else a write after which `is_still_obstacle` is false of the instance.
    fn clearing_operation(
        &self,
        address: &Address,
        is_still_obstacle: impl Fn(&Instance) -> bool,
    ) -> Option<Operation> {
        let clears_obstacle =
            |_: &Operation| !self.outcome.get(address).is_some_and(|new| is_still_obstacle(new));
        self.operation(address, Stage::Destroy)
            .or_else(|| self.operation(address, Stage::Write).filter(clears_obstacle))
    }

    /// Finds the destroyed objects of type `kind` that another instance uses under `rule`.
    fn in_use(&mut self, kind: &Text, rule: &InUse) {
        let destroyed = of_kind(self.config, self.prior, kind).filter_map(|it| {
            let handle =
                Some(value_at(&it.value, &rule.attribute)).filter(|handle| !handle.is_null())?;
            Some((handle.clone(), self.operation(&it.address, Stage::Destroy)?))
        });
        let destroyed: FxHashMap<Value, Operation> = destroyed.collect();
        for holder in of_kind(self.config, self.prior, &rule.kind).filter(|_| !destroyed.is_empty())
        {
            let mut used_objects = Vec::new();
            value_at(&holder.value, &rule.argument).any(&mut |part| {
                used_objects.extend(destroyed.get_key_value(part));
                false
            });
            for (handle, &operation) in used_objects {
                let uses_object = |it: &Instance| {
                    value_at(&it.value, &rule.argument).any(&mut |part| part == handle)
                };
                let (obstacle, argument) = (holder.address.clone(), rule.argument.clone());
                let cleared_by = self.clearing_operation(&obstacle, uses_object);
                self.found.push(Clash {
                    kind: ClashKind::InUse,
                    operation,
                    obstacle,
                    argument,
                    cleared_by,
                });
            }
        }
    }

    /// Finds the written objects of type `kind` whose name is taken under `rule`.
    fn unique(&mut self, kind: &Text, rule: &Unique) {
        let names = |it: &Instance| {
            let provider = self
                .config
                .resource(&it.address.resource)
                .map(|resource| resource.account(&it.address));
            Vec::from_iter(
                unique_names(rule, it).into_iter().map(|parts| (provider.clone(), parts)),
            )
        };
        let named = |it: &Arc<Instance>| {
            Vec::from_iter(names(it).into_iter().map(|name| (name, it.address.clone())))
        };
        let existing: FxHashMap<_, Address> =
            of_kind(self.config, self.prior, kind).flat_map(named).collect();
        let (mut claimed, mut found) = (FxHashMap::default(), Vec::new());
        for (name, address) in of_kind(self.config, self.outcome, kind).flat_map(named) {
            let Some(operation) = self.operation(&address, Stage::Write) else { continue };
            let is_kept_in_place = self.operation(&address, Stage::Destroy).is_none()
                && self.plan.prior.get(&address).is_some_and(|old| names(old).contains(&name));
            let duplicate = claimed
                .insert(name.clone(), address.clone())
                .filter(|it| *it != address)
                .map(|other| (other, None));
            let holder = existing.get(&name).map(|it| {
                (it.clone(), self.clearing_operation(it, |new| names(new).contains(&name)))
            });
            if let Some((obstacle, cleared_by)) = duplicate.or(holder).filter(|_| !is_kept_in_place)
            {
                let argument = rule.each.as_ref().or(rule.key.first()).cloned().unwrap_or_default();
                found.push(Clash {
                    kind: ClashKind::NameTaken,
                    operation,
                    obstacle,
                    argument,
                    cleared_by,
                });
            }
        }
        self.found.extend(found);
    }
}
