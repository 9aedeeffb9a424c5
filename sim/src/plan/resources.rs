//! Visits a resource: matches its declared instances with those in the state, evaluates their
//! arguments, and removes the stored instances that are not declared.

use std::sync::Arc;

use super::expand::Expansion;
use super::{Action, Change, Phase, Unchecked, Walk};
use crate::address::{Address, Key};
use crate::config::{Node, NodeId, RepetitionKind, Resource};
use crate::eval::{Error, ErrorKind, FrameId, Observer, gather};
use crate::semantics::{Bug, Quirk};
use crate::source::Span;
use crate::state::Instance;
use crate::value::{MapKind, Type, Value};

/// One declared instance, with what is needed to plan it.
pub(super) struct InstanceSite<'a> {
    pub node: NodeId,
    pub resource: &'a Resource,
    pub frame: FrameId,
    pub address: &'a Address,
    /// The instance in the prior state, if it exists there.
    pub old: Option<&'a Arc<Instance>>,
    /// For a data source, the reference that defers its read in this module instance.
    pub waits_for: Option<Span>,
}

/// The result of visiting an instance.
pub(super) struct Visited {
    /// The value that references to the instance see. `None` leaves the instance out.
    pub visible_value: Option<Value>,
    /// The instance to keep in the next state, if any.
    pub stored: Option<Arc<Instance>>,
}

impl InstanceSite<'_> {
    /// Leaves the instance as it is in the prior state.
    pub fn untouched(&self) -> Visited {
        let visible_value =
            self.old.map_or_else(|| Value::unknown(Type::Any), |old| old.value.clone());
        Visited { visible_value: Some(visible_value), stored: self.old.cloned() }
    }

    /// Stores the instance with new attributes and arguments.
    pub fn written(&self, value: Value, arguments: Value) -> Visited {
        let instance = Instance {
            address: self.address.clone(),
            value: value.clone(),
            arguments,
            is_tainted: false,
        };
        Visited { visible_value: Some(value), stored: Some(Arc::new(instance)) }
    }
}

/// Tracks the merge of a resource's stored and declared instances, which are both in key order.
struct InstanceMerge<'a> {
    /// The instances of the prior state that have not been matched yet.
    unmatched: &'a [Arc<Instance>],
    /// The instances of the next state.
    stored: Vec<Arc<Instance>>,
}

impl<'a, O: Observer + ?Sized> Walk<'a, O> {
    pub(super) fn resource(
        &mut self,
        id: NodeId,
        node: &'a Node,
        resource: &'a Resource,
    ) -> Result<(), Error> {
        let prior = self.run.prior.instances_of(&resource.name);
        let mut merge = InstanceMerge { unmatched: prior, stored: Vec::with_capacity(prior.len()) };
        let first_change = self.log.plan.changes.len();
        let awaited = if resource.is_managed() { Vec::new() } else { self.awaited(id) };
        for frame in self.evaluator.frames.of_module(node.module) {
            self.evaluator.enter_declaration(frame, node.caches);
            let value = match self.expand(id, &resource.repetition)? {
                Expansion::UnknownKeys(fallback_value) => fallback_value,
                Expansion::Keys(keys) => {
                    let waits_for = self.first_pending(id, &awaited, frame);
                    self.instances(id, resource, frame, keys, waits_for, &mut merge)?
                }
            };
            self.store(frame, node.slot, value);
        }
        for surplus in merge.unmatched {
            merge.stored.extend(self.surplus(id, resource, surplus)?);
        }
        self.log.close(id, first_change);
        let is_same = merge.stored.len() == prior.len()
            && merge.stored.iter().zip(prior).all(|(a, b)| Arc::ptr_eq(a, b));
        if !is_same {
            self.next.set_instances(&resource.name, merge.stored);
        }
        Ok(())
    }

    /// Visits the instances in one module instance, and returns the value that references to the
    /// resource see there.
    fn instances(
        &mut self,
        node: NodeId,
        resource: &Resource,
        frame: FrameId,
        keys: Vec<(Key, Value)>,
        waits_for: Option<Span>,
        merge: &mut InstanceMerge,
    ) -> Result<Value, Error> {
        let module_keys = self.evaluator.frames[frame].keys.clone();
        let (declared_count, mut values_by_key) = (keys.len(), Vec::with_capacity(keys.len()));
        let mut address = Address { resource: resource.name.clone(), module_keys, key: Key::None };
        let cached = self.cached_in(frame).filter(|_| !matches!(self.run.phase, Phase::Apply(_)));
        for (key, each_value) in keys {
            address.key = key.clone();
            self.each_values.iter_mut().for_each(|all| all.push(each_value.clone()));
            while let Some(undeclared) =
                take_if(&mut merge.unmatched, |it| it.address.keys() < address.keys())
            {
                merge.stored.extend(self.surplus(node, resource, undeclared)?);
            }
            let old = take_if(&mut merge.unmatched, |it| it.address.keys() == address.keys());
            (self.evaluator.key, self.evaluator.each_value) = (key.clone(), each_value);
            let site = InstanceSite { node, resource, frame, address: &address, old, waits_for };
            let visited =
                match self.log.plan.scope.as_ref().is_none_or(|scope| scope.includes(&address)) {
                    true if cached.is_some_and(|it| self.is_cache_hit(it, &site)) => {
                        site.untouched()
                    }
                    true if resource.is_managed() => self.managed(&site)?,
                    true => self.data(&site)?,
                    false => site.untouched(),
                };
            self.evaluator.spend(1, self.run.config[node].span)?;
            merge.stored.extend(visited.stored);
            if let Some(mut value) = visited.visible_value {
                if !resource.is_managed() {
                    value = self.result_as_edited(node, value);
                }
                if !resource.lifecycle.postconditions.is_empty()
                    && !self
                        .run
                        .config
                        .environment
                        .placeholders
                        .are_held_by(self.run.config[node].span)
                {
                    self.evaluator.self_object = value.clone();
                    self.check(&resource.lifecycle.postconditions, &"a postcondition fails")?;
                }
                values_by_key.push((key, self.evaluator.observer.instance(&address, value)));
            }
        }
        if values_by_key.is_empty() && declared_count > 0 {
            return Ok(Value::unknown(Type::Any));
        }
        if matches!(self.run.phase, Phase::Refresh)
            && self.has(Quirk::RefreshKeepsSurplusInstances)
            && resource.is_managed()
        {
            let surplus = merge
                .unmatched
                .iter()
                .take_while(|it| it.address.module_keys == address.module_keys);
            values_by_key.extend(surplus.map(|it| (it.address.key.clone(), it.value.clone())));
        }
        self.apply_sibling_bugs(resource.repetition.kind(), &mut values_by_key);
        Ok(gather(resource.repetition.kind(), values_by_key))
    }

    /// Applies the deliberate bugs that affect all instances of a resource together. Only tests
    /// switch them on.
    fn apply_sibling_bugs(&self, kind: RepetitionKind, values_by_key: &mut [(Key, Value)]) {
        if self.run.semantics.has_bug(Bug::UnknownSpreadsToSiblings)
            && values_by_key.iter().any(|(_, it)| !it.is_wholly_known())
        {
            values_by_key.iter_mut().for_each(|(_, it)| {
                *it = it.map_children(|attribute| Value::unknown(attribute.ty()))
            });
        }
        if self.run.semantics.has_bug(Bug::KeysSortedDifferently)
            && matches!((self.run.phase, kind), (Phase::Apply(_), RepetitionKind::Count))
        {
            values_by_key.reverse();
        }
    }

    /// Handles a stored instance that its resource does not declare. Returns the instance if it
    /// stays in the state.
    fn surplus(
        &mut self,
        node: NodeId,
        resource: &Resource,
        instance: &Arc<Instance>,
    ) -> Result<Option<Arc<Instance>>, Error> {
        let has_unknown_keys = |id: NodeId| {
            self.log.plan.unchecked.iter().any(|it| it.node == id && it.argument.is_none())
        };
        if has_unknown_keys(node)
            || self.run.config.calls_around(node).any(has_unknown_keys)
            || self.run.semantics.has_bug(Bug::SurplusInstancesKept)
        {
            return Ok(Some(instance.clone()));
        }
        let kept = self.remove(Some(node), instance);
        let is_deleted = self
            .log
            .plan
            .changes
            .last()
            .is_some_and(|it| it.address == instance.address && it.action.destroys());
        if is_deleted {
            check_prevent_destroy(resource, &instance.address, self.run.inputs).map(|()| kept)
        } else {
            Ok(kept)
        }
    }

    /// Plans the removal of `instance`, if it is in scope. Returns the instance if it stays in the
    /// state.
    fn remove(&mut self, node: Option<NodeId>, instance: &Arc<Instance>) -> Option<Arc<Instance>> {
        let (address, scope) = (&instance.address, self.log.plan.scope.as_ref());
        let is_in_scope = scope.is_none_or(|scope| scope.is_targeted(address));
        let is_planned = is_in_scope
            || node.is_some_and(|node| {
                scope.is_some_and(|it| {
                    it.includes(address) || self.is_deleted_with_module(node, address)
                })
            });
        if !address.is_managed() {
            return (!is_planned).then(|| instance.clone());
        }
        if is_planned && !matches!(self.run.phase, Phase::Refresh) {
            let is_forgotten = self
                .run
                .config
                .removals
                .iter()
                .any(|it| !it.destroys && it.from.may_match(&address.resource))
                || node
                    .and_then(|it| self.run.config[it].resource())
                    .is_some_and(|it| it.lifecycle.forgets);
            let action = if is_forgotten { Action::Forget } else { Action::Delete };
            self.log.plan.changes.push(Change::removal(instance, action, node));
        }
        // The instance leaves the state only in an apply that targets it or has no targets. If its
        // resource is only a dependency of a target, the deletion is planned but not carried out.
        (!self.run.phase.writes() || !is_in_scope).then(|| instance.clone())
    }

    /// Whether a targeted plan deletes this instance because its module instance is no longer
    /// declared. Only releases with `TargetDeletesOtherModules` do that.
    fn is_deleted_with_module(&self, node: NodeId, instance: &Address) -> bool {
        let frames = &self.evaluator.frames;
        frames
            .of_module(self.run.config[node].module)
            .all(|it| frames[it].keys != instance.module_keys)
            && self.has(Quirk::TargetDeletesOtherModules)
    }

    /// Removes the instances whose block is gone.
    pub(super) fn remove_undeclared(&mut self) {
        if self.run.prior.code == Some(self.run.config.digest) {
            return;
        }
        for (name, instances) in
            self.run.prior.resources().filter(|(name, _)| self.run.config.node_of(name).is_none())
        {
            let kept =
                instances.iter().filter_map(|instance| self.remove(None, instance)).collect();
            self.next.set_instances(name, kept);
        }
    }

    pub(super) fn check_preconditions(&mut self, site: &InstanceSite) -> Result<(), Error> {
        self.check(&site.resource.lifecycle.preconditions, &"a precondition fails")
    }

    /// Evaluates the instance's arguments. An argument that depends on something the simulator
    /// cannot evaluate keeps its stored value, so that it shows no change.
    pub(super) fn arguments(&mut self, site: &InstanceSite) -> Result<Value, Error> {
        self.check_preconditions(site)?;
        let mut values = Vec::with_capacity(site.resource.arguments.len());
        for argument in &site.resource.arguments {
            let mut value =
                self.evaluator.memoised_value(&argument.dependencies, &argument.term)?;
            if !value.is_wholly_known()
                && let Some(gap) = value.deep_marks().gap
            {
                self.log.plan.unchecked.push(Unchecked {
                    node: site.node,
                    argument: Some(argument.name.clone()),
                    gap,
                });
                let stored = site.old.and_then(|old| old.arguments.get(&argument.name));
                value = stored.cloned().unwrap_or_else(|| {
                    Value::opaque(&format!("{}.{}", site.address, argument.name), &[])
                });
            }
            if value.contents().marked && value.deep_marks().ephemeral && !site.resource.is_in_check
            {
                // By convention, the name of a write-only argument ends in `_wo`. It is never
                // stored.
                let is_write_only = |key: &str| key.ends_with("_wo");
                if !is_write_only(&argument.name)
                    && !value.any(&mut |it| {
                        it.as_map().is_some_and(|it| it.keys().iter().any(|key| is_write_only(key)))
                    })
                {
                    return Err(Error::invalid(
                        argument.span,
                        format!("`{}` is stored, so it cannot be ephemeral", argument.name),
                    ));
                }
            }
            values.push(value);
        }
        let arguments = Value::keyed(MapKind::Object, site.resource.argument_names.clone(), values);
        let arguments =
            self.evaluator.charge_for_reading(arguments, self.run.config[site.node].span)?;
        self.evaluator.observer.arguments(site.address, &arguments);
        Ok(match arguments.contents().marked {
            true => arguments.edit_marks(&|marks| {
                marks.origins.clear();
                marks.guesses.clear();
            }),
            false => arguments,
        })
    }
}

fn take_if<'a>(
    instances: &mut &'a [Arc<Instance>],
    test: impl Fn(&Instance) -> bool,
) -> Option<&'a Arc<Instance>> {
    instances.first().filter(|first| test(first))?;
    instances.split_off_first()
}

/// Fails if `prevent_destroy` covers an instance that is to be destroyed.
pub(super) fn check_prevent_destroy(
    resource: &Resource,
    address: &Address,
    inputs: &super::Inputs,
) -> Result<(), Error> {
    match resource.lifecycle.prevent_destroy.filter(|it| !inputs.excused.contains(it)) {
        Some(span) => Err(Error::new(
            ErrorKind::PreventDestroy,
            span,
            format!("`{address}` would be destroyed, but `prevent_destroy` is set"),
        )),
        None => Ok(()),
    }
}
