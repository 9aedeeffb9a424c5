//! Decides what happens to one managed instance.

use std::sync::Arc;

use super::proposal::{Proposal, is_as_written};
use super::resources::{Site, Visited, guard};
use super::{Action, Cause, Change, Phase, Reason, Unchecked, Walk};
use crate::address::{Key, Pattern};
use crate::assumptions::Filler;
use crate::eval::{Error, ErrorKind, Observer};
use crate::semantics::{Bug, Quirk};
use crate::state::Instance;
use crate::value::{Digest, Map, Rank, Value};

/// Ids made in later runs sort after this rank, or before it.
const MIDDLE_RANK: u32 = 0x80000;

impl<O: Observer + ?Sized> Walk<'_, O> {
    pub(super) fn managed(&mut self, site: &Site) -> Result<Visited, Error> {
        let planned = match self.run.phase {
            Phase::Refresh if site.old.is_some() => return Ok(site.untouched()),
            Phase::Refresh if self.omits_new_instances() => {
                return Ok(Visited { shown: None, stored: None });
            }
            Phase::Apply(plan) => match plan.change(site.address) {
                None => return self.check_preconditions(site).map(|()| site.untouched()),
                planned => planned,
            },

            _ => None,
        };
        let arguments = self.arguments(site)?;
        if let Some(imported) = self.imported(site, &arguments) {
            return self.managed(&Site { old: Some(&imported), ..*site });
        }
        let reason = match planned {
            Some(change) => keep_promises(site, change, &arguments, &self.log.plan.unchecked)
                .map(|()| change.reason)?,
            None => self.reason(site)?,
        };
        let can_stay = planned.is_none() && reason == Reason::Configuration;
        if can_stay && site.old.is_some_and(|old| is_unchanged(site, old, &arguments)) {
            return Ok(site.untouched());
        }

        let mut proposal = Proposal::new(
            site.resource,
            &arguments,
            site.old.map(|old| &**old),
            self.run.semantics,
        );
        if can_stay {
            proposal.consult(self.run.config, &arguments);
        }
        self.log
            .plan
            .ignored
            .extend(proposal.ignored.iter().map(|name| (site.address.clone(), name.clone())));
        let action = match (planned, site.old) {
            (Some(change), _) => change.action,
            (None, None) => Action::Create,
            _ if !can_stay || proposal.causes.iter().any(|cause| cause.effect.replaces()) => {
                Action::Replace
            }
            _ if proposal.causes.is_empty() => return Ok(site.untouched()),
            _ => Action::Update,
        };
        if can_stay && action.alters() && self.overlooks(site, &proposal.causes, &arguments) {
            return Ok(site.untouched());
        }
        if action == Action::Replace && site.resource.lifecycle.forgets {
            let arguments = &arguments;
            let proposal = Proposal::new(site.resource, arguments, None, self.run.semantics);
            let anew = Site { old: None, ..*site };
            return Ok(self.change(
                &anew,
                Action::Create,
                Reason::Configuration,
                proposal,
                arguments.clone(),
            ));
        }
        if action == Action::Replace {
            guard(site.resource, site.address, self.run.inputs)?;
        }
        Ok(self.change(site, action, reason, proposal, arguments.clone()))
    }

    /// The object that an `import` block adopts. It is taken to be as the code describes it, as far
    /// as that is known. Where no cloud keeps the arguments, an import brings back only those
    /// that the object cannot be without.
    fn imported(&self, site: &Site, arguments: &Value) -> Option<Arc<Instance>> {
        let (config, address) = (self.run.config, site.address);
        let is_named = |it: &Pattern| {
            let keys = it.modules.iter().map(|it| &it.1).chain(it.resource.iter().map(|it| &it.1));
            let mut pairs = keys.zip(address.module_keys.iter().chain([&address.key]));
            // Which keys a `for_each` imports is not worked out: those that are new with the code are.
            it.reaches(&address.resource)
                && pairs.all(|(own, key)| {
                    own == key || (*own == Key::None && self.run.prior.code != Some(config.digest))
                })
        };
        (site.old.is_none()
            && !matches!(self.run.phase, Phase::Apply(_))
            && config.imports.iter().any(is_named))
        .then_some(())?;
        let (schema, mut fields) = (&site.resource.schema, site.resource.arguments.iter());
        let arguments = arguments.map_children(|it| {
            let is_required = fields.next().is_some_and(|it| schema.fields[it.field].is_required);
            match it.is_wholly_known() && (is_required || !schema.is_exact) {
                true => it.clone(),
                false => Value::NULL,
            }
        });
        let filler = Filler::Written(Rank(MIDDLE_RANK), Digest::default().and((address, "import")));
        let value = Proposal::new(site.resource, &arguments, None, self.run.semantics)
            .created(filler, &self.evaluator.surroundings);
        site.written(value, arguments).stored
    }

    fn omits_new_instances(&self) -> bool {
        self.has(Quirk::RefreshOmitsNewInstances)
            || (self.has(Quirk::FirstRefreshOmitsResources)
                && self.run.prior.managed().next().is_none())
    }

    fn reason(&mut self, site: &Site) -> Result<Reason, Error> {
        let trigger = self.trigger(site)?;
        let is_tainted = site.old.is_some_and(|old| old.is_tainted)
            && !self.run.semantics.has_bug(Bug::TaintIgnored);
        Ok(match trigger {
            _ if is_tainted => Reason::Tainted,
            Some(span) if site.old.is_some() => Reason::Triggered(span),
            _ => Reason::Configuration,
        })
    }

    /// The seeded bugs that drop a change from a plan.
    fn overlooks(&self, site: &Site, causes: &[Cause], arguments: &Value) -> bool {
        let is_unknown =
            |cause: &Cause| arguments.get(&cause.argument).is_some_and(|it| !it.is_wholly_known());
        let has_bug =
            |bug| matches!(self.run.phase, Phase::Plan) && self.run.semantics.has_bug(bug);
        (has_bug(Bug::UnknownIsNoChange) && causes.iter().all(is_unknown))
            || (has_bug(Bug::OnlyFirstDependantReplaced)
                && self
                    .log
                    .plan
                    .changes
                    .iter()
                    .rev()
                    .take_while(|it| it.node == Some(site.node))
                    .any(|it| it.action.alters()))
    }

    fn change(
        &mut self,
        site: &Site,
        action: Action,
        reason: Reason,
        proposal: Proposal,
        arguments: Value,
    ) -> Visited {
        let serial = self.run.prior.serial;
        let digest = || Digest::default().and((site.address, serial));
        let filler = match self.run.phase {
            Phase::Refresh | Phase::Plan => Filler::Unknown,
            Phase::Eager(eager) if eager.new_ids_first => {
                Filler::Written(Rank(MIDDLE_RANK.saturating_sub(serial + 1)), digest())
            }
            _ => Filler::Written(Rank(MIDDLE_RANK + serial), digest()),
        };
        let host = &self.evaluator.surroundings;
        let (after, written_from) = match action {
            Action::Update => {
                (proposal.updated(filler, host), proposal.arguments_written(&arguments))
            }
            Action::Replace if matches!(self.run.phase, Phase::Apply(_)) => {
                (proposal.under_same_name(proposal.created(filler, host)), arguments.clone())
            }
            _ => (proposal.created(filler, host), arguments.clone()),
        };
        self.evaluator.surroundings.work.add(after.weight());
        let visited = match self.run.phase {
            Phase::Apply(_) | Phase::Eager(_) => site.written(after.clone(), written_from),
            _ if reason == Reason::Tainted
                && self.run.semantics.has_bug(Bug::TaintDoesNotReachDependants) =>
            {
                site.untouched()
            }
            _ => Visited { shown: Some(after.clone()), stored: site.old.cloned() },
        };
        let (address, node, before) = (site.address.clone(), Some(site.node), site.old.cloned());
        let change = Change {
            address,
            action,
            reason,
            node,
            before,
            after,
            arguments,
            causes: proposal.causes,
        };
        if site.old.is_some() && self.run.muted.is_some_and(|muted| muted.contains(site.address)) {
            self.log.muted_changes.push(change);
            return site.untouched();
        }
        self.log.plan.changes.push(change);
        visited
    }
}

/// The usual case, decided without the schema: the arguments are those last written.
pub(super) fn is_unchanged(site: &Site, old: &Instance, arguments: &Value) -> bool {
    arguments.as_map().map(Map::keys) == old.arguments.as_map().map(Map::keys)
        && arguments
            .children()
            .iter()
            .zip(old.arguments.children())
            .all(|(now, then)| is_as_written(now, then))
        && site.resource.facts.as_ref().is_none_or(|facts| {
            facts.normalises.keys().all(|it| arguments.get(it).is_none_or(Value::is_null))
                && facts.renews.is_none()
        })
}

fn keep_promises(
    site: &Site,
    planned: &Change,
    arguments: &Value,
    unchecked: &[Unchecked],
) -> Result<(), Error> {
    let is_checked = |name| {
        !unchecked.iter().any(|it| it.node == site.node && it.argument.as_ref() == Some(name))
    };
    let pairs = planned.arguments.children().iter().zip(arguments.children());
    match pairs.zip(&site.resource.arguments).find(|((promised, actual), argument)| {
        !is_kept(promised, actual) && is_checked(&argument.name)
    }) {
        Some((_, argument)) => {
            let message = format!(
                "`{}` of `{}` is not what the plan said it would be",
                argument.name, site.address
            );
            Err(Error::new(ErrorKind::PlanNotKept, argument.span, message)
                .in_instance(site.address))
        }
        None => Ok(()),
    }
}

/// Whether `actual` agrees with all that was known of `promised`.
fn is_kept(promised: &Value, actual: &Value) -> bool {
    match promised.bare() {
        _ if promised.is_wholly_known() => promised == actual,
        Value::Unknown(_) => promised.equals(actual) != Some(false) || promised.ty() != actual.ty(),
        Value::Seq(seq) if seq.is_set() => true,
        _ => {
            promised.children().len() == actual.children().len()
                && promised.children().iter().zip(actual.children()).all(|(a, b)| is_kept(a, b))
        }
    }
}
