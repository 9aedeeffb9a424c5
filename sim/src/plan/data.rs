//! Reads a data source while planning, or defers the read until apply.

use super::managed::is_unchanged;
use super::proposal::Proposal;
use super::resources::{InstanceSite, Visited};
use super::{Action, Change, Phase, Reason, Walk};
use crate::address::Key;
use crate::assumptions::{Filler, regions};
use crate::config::{NodeId, NodeKind, Reference, RepetitionKind};
use crate::eval::{Error, ErrorKind, FrameId, Observer};
use crate::semantics::{Bug, Quirk};
use crate::source::Span;
use crate::state::Instance;
use crate::value::{Digest, Value};

/// A resource whose change defers a data source's read, and the reference that links the two.
pub(super) struct Awaited {
    resource: NodeId,
    /// The instance whose change counts. `None` means any instance.
    key: Option<Key>,
    span: Span,
}

impl<O: Observer + ?Sized> Walk<'_, O> {
    pub(super) fn data(&mut self, site: &InstanceSite) -> Result<Visited, Error> {
        let has_stale_read_bug =
            site.old.is_some() && self.run.semantics.has_bug(Bug::StaleDataRead);
        match self.run.phase {
            Phase::Apply(plan) if plan.change(site.address).is_none() => {
                return Ok(site.untouched());
            }
            Phase::Plan if has_stale_read_bug => return Ok(site.untouched()),
            _ => {}
        }
        let arguments = match self.arguments(site) {
            // A failure in a `check` block is only a warning.
            Err(error) if site.resource.is_in_check && error.kind() == ErrorKind::Invalid => {
                return Ok(site.untouched());
            }
            arguments => arguments?,
        };
        if site.resource.is_in_check && matches!(self.run.phase, Phase::Plan) {
            return Ok(self.defer_read(site, arguments, None));
        }
        let depends_on = self.run.config[site.node].depends_on.first().map(|it| it.span);
        let waits_for =
            depends_on.filter(|_| self.has(Quirk::DataDependsOnAlwaysDefers)).or(site.waits_for);
        let is_ready = arguments.is_wholly_known() && waits_for.is_none();
        let is_stale = self.has(Quirk::DataKeepsStaleRead) && waits_for.is_none();
        let was_refreshed = self.has(Quirk::DataReadInRefresh) && site.old.is_some();
        Ok(match self.run.phase {
            Phase::Apply(_) | Phase::Hindsight(_) => self.read(site, arguments),
            Phase::Refresh if is_ready => self.read(site, arguments),
            Phase::Refresh if self.has(Quirk::DeferredDataInstanceMissing) => {
                Visited { visible_value: None, stored: None }
            }
            Phase::Refresh => Visited {
                visible_value: Some(self.result(site, &arguments, Filler::Unknown)),
                stored: None,
            },
            Phase::Plan if is_ready && !self.has(Quirk::DataNotReadInPlan) => {
                self.read(site, arguments)
            }
            Phase::Plan if was_refreshed && (is_ready || is_stale) => site.untouched(),
            Phase::Plan => self.defer_read(site, arguments, waits_for),
        })
    }

    /// Reads a data source. The result depends only on the type, the provider and the arguments.
    fn read(&self, site: &InstanceSite, arguments: Value) -> Visited {
        let is_current = |old: &Instance| match old.arguments.is_null() {
            true => Proposal::new(site.resource, &arguments, Some(old), self.run.semantics)
                .causes
                .is_empty(),
            false => is_unchanged(site, old, &arguments),
        };
        if site.old.is_some_and(|old| is_current(old)) {
            return site.untouched();
        }
        let digest = Digest::default().and((
            &site.address.resource.block.kind,
            &site.resource.provider,
            &arguments.without_null_members(),
        ));
        let mut result = self.result(site, &arguments, Filler::Read(digest));
        if let Some(facts) = &site.resource.facts {
            let frames = &self.evaluator.frames;
            let region = site.resource.region_from.map(|it| &self.run.config[it]);
            let region = region
                .and_then(|it| Some(frames.value(frames.of_module(it.module).next()?, it.slot)));
            result = regions::fit(result, facts, &arguments, region);
        }
        site.written(result, arguments)
    }

    fn result(&self, site: &InstanceSite, arguments: &Value, filler: Filler) -> Value {
        let result = Proposal::new(site.resource, arguments, None, self.run.semantics)
            .created(filler, &self.evaluator.host);
        self.evaluator.host.work.add(result.weight());
        result
    }

    /// Plans a read during apply. Until then, the computed attributes are unknown.
    fn defer_read(
        &mut self,
        site: &InstanceSite,
        arguments: Value,
        waits_for: Option<Span>,
    ) -> Visited {
        let after = self.result(site, &arguments, Filler::Unknown);
        self.log.plan.changes.push(Change {
            address: site.address.clone(),
            action: Action::Read,
            reason: waits_for
                .filter(|_| arguments.is_wholly_known())
                .map_or(Reason::Configuration, Reason::Waits),
            node: Some(site.node),
            before: site.old.cloned(),
            after: after.clone(),
            arguments,
            causes: Vec::new(),
        });
        Visited { visible_value: Some(after), stored: site.old.cloned() }
    }

    /// Returns the resources that have changes so far and that may defer the data source `node`.
    pub(super) fn awaited(&self, node: NodeId) -> Vec<Awaited> {
        if !matches!(self.run.phase, Phase::Plan) || self.log.plan.changes.is_empty() {
            return Vec::new();
        }
        let (config, mut awaited) = (self.run.config, Vec::new());
        let is_managed = |id: NodeId| config[id].resource().is_some_and(|it| it.is_managed());
        let mut wait = |reference: &Reference, is_transitive: bool| {
            let is_reached = |id: &NodeId| match is_transitive {
                true => config.graph.ancestry(reference.node)[*id],
                false => *id == reference.node,
            };
            let managed = self.log.resources().filter(is_reached).filter(|&id| is_managed(id));
            awaited.extend(managed.map(|resource| Awaited {
                resource,
                key: None,
                span: reference.span,
            }));
        };
        for owner in config.calls_around(node).chain([node]) {
            for reference in
                config[owner].depends_on.iter().filter(|it| !self.ignores_depends_on(owner, it))
            {
                wait(
                    reference,
                    config[reference.node].resource().is_none()
                        || self.has(Quirk::DataDependsOnTransitive),
                );
            }
        }
        let lifecycle = config[node].resource().map(|it| &it.lifecycle);
        let has_conditions = lifecycle
            .is_some_and(|it| !it.preconditions.is_empty() || !it.postconditions.is_empty());
        let waits_for_all_dependencies = has_conditions && self.has(Quirk::DataConditionsWidenWait);
        for reference in &config[node].references {
            if waits_for_all_dependencies
                || (is_managed(reference.node) && self.has(Quirk::DataReferenceDefers))
            {
                wait(
                    reference,
                    waits_for_all_dependencies || self.has(Quirk::DataDependsOnTransitive),
                );
            }
        }
        if self.has(Quirk::DataWaitsForNamedInstance) {
            let named = |it: &Reference| {
                let is_single =
                    config[it.node].resource()?.repetition.kind() == RepetitionKind::Single;
                let key = if is_single { Key::None } else { it.key.clone()? };
                Some(Awaited { resource: it.node, key: Some(key), span: it.span })
            };
            awaited.extend(config[node].references.iter().filter_map(named));
        }
        awaited.retain(|it| !self.log.changes_of(it.resource).is_empty());
        awaited
    }

    /// Whether the release ignores this `depends_on` item because the item names a single instance.
    fn ignores_depends_on(&self, owner: NodeId, reference: &Reference) -> bool {
        reference.key.is_some()
            && match (&self.run.config[owner].kind, &self.run.config[reference.node].kind) {
                (NodeKind::Resource(_), NodeKind::Resource(_)) => {
                    self.has(Quirk::DataDependsOnInstanceIgnored)
                }
                (_, NodeKind::CallEnd) => self.has(Quirk::ModuleDependsOnInstanceIgnored),
                _ => false,
            }
    }

    /// Returns the first reference through which a change defers the data source `node` in `frame`.
    pub(super) fn first_pending(
        &self,
        node: NodeId,
        awaited: &[Awaited],
        frame: FrameId,
    ) -> Option<Span> {
        let is_pending = |it: &&Awaited| {
            let is_per_module_instance = self.run.config[it.resource].module
                == self.run.config[node].module
                && !self.has(Quirk::DataWaitsForSiblingModules);
            let changes = match is_per_module_instance {
                true => self.log.changes_within(it.resource, &self.evaluator.frames[frame].keys),
                false => self.log.changes_of(it.resource),
            };
            changes
                .iter()
                .any(|change| it.key.as_ref().is_none_or(|key| *key == change.address.key))
        };
        awaited.iter().find(is_pending).map(|it| it.span)
    }
}
