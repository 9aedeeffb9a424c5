//! Decides whether one instance of a managed resource is created, updated, replaced or left alone.

use std::sync::Arc;

use super::proposal::{Proposal, is_as_written};
use super::resources::{InstanceSite, Visited, check_prevent_destroy};
use super::{Action, Cause, Change, Phase, Reason, Unchecked, Walk};
use crate::address::{Key, Pattern};
use crate::assumptions::Filler;
use crate::eval::{Error, ErrorKind, Observer};
use crate::semantics::{Bug, Quirk};
use crate::state::Instance;
use crate::value::{Digest, Map, Rank, Value};

/// The starting rank of made-up ids. A rank is the leading digits of an id, which decide how it
/// sorts. Each apply uses a higher rank than the last, or a lower one if new ids are to sort first.
const MIDDLE_RANK: u32 = 0x80000;

impl<O: Observer + ?Sized> Walk<'_, O> {
    pub(super) fn managed(&mut self, site: &InstanceSite) -> Result<Visited, Error> {
        let planned = match self.run.phase {
            Phase::Refresh if site.old.is_some() => return Ok(site.untouched()),
            Phase::Refresh if self.omits_new_instances() => {
                return Ok(Visited { visible_value: None, stored: None });
            }
            Phase::Apply(plan) => match plan.change(site.address) {
                None => return self.check_preconditions(site).map(|()| site.untouched()),
                planned => planned,
            },
            _ => None,
        };
        let arguments = self.arguments(site)?;
        if let Some(imported) = self.imported(site, &arguments) {
            return self.managed(&InstanceSite { old: Some(&imported), ..*site });
        }
        let reason = match planned {
            Some(change) => check_against_plan(site, change, &arguments, &self.log.plan.unchecked)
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
        if can_stay && action.alters() && self.bug_drops_change(site, &proposal.causes, &arguments)
        {
            return Ok(site.untouched());
        }
        if action == Action::Replace && site.resource.lifecycle.forgets {
            let arguments = &arguments;
            let proposal = Proposal::new(site.resource, arguments, None, self.run.semantics);
            let as_new = InstanceSite { old: None, ..*site };
            return Ok(self.change(
                &as_new,
                Action::Create,
                Reason::Configuration,
                proposal,
                arguments.clone(),
            ));
        }
        if action == Action::Replace {
            check_prevent_destroy(site.resource, site.address, self.run.inputs)?;
        }
        Ok(self.change(site, action, reason, proposal, arguments.clone()))
    }

    /// Returns the object that an `import` block adopts at `site`, if any. The object is assumed to
    /// match the known arguments in the code. A type with an exact schema, such as `random_id`, has
    /// no cloud to read from, so only its required arguments are imported.
    fn imported(&self, site: &InstanceSite, arguments: &Value) -> Option<Arc<Instance>> {
        let (config, address) = (self.run.config, site.address);
        let is_named = |it: &Pattern| {
            let keys = it.modules.iter().map(|it| &it.1).chain(it.resource.iter().map(|it| &it.1));
            let mut pairs = keys.zip(address.module_keys.iter().chain([&address.key]));
            // The `for_each` of an `import` is not evaluated. So in the first plan of changed code,
            // a `to` address with no key is assumed to import every instance that is not in the
            // state.
            it.may_match(&address.resource)
                && pairs.all(|(target_key, key)| {
                    target_key == key
                        || (*target_key == Key::None && self.run.prior.code != Some(config.digest))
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
            .created(filler, &self.evaluator.host);
        site.written(value, arguments).stored
    }

    fn omits_new_instances(&self) -> bool {
        self.has(Quirk::RefreshOmitsNewInstances)
            || (self.has(Quirk::FirstRefreshOmitsResources)
                && self.run.prior.managed().next().is_none())
    }

    fn reason(&mut self, site: &InstanceSite) -> Result<Reason, Error> {
        let trigger = self.trigger(site)?;
        let is_tainted = site.old.is_some_and(|old| old.is_tainted)
            && !self.run.semantics.has_bug(Bug::TaintIgnored);
        Ok(match trigger {
            _ if is_tainted => Reason::Tainted,
            Some(span) if site.old.is_some() => Reason::Triggered(span),
            _ => Reason::Configuration,
        })
    }

    /// Whether a deliberate bug, which a test has switched on, drops this change from the plan.
    fn bug_drops_change(&self, site: &InstanceSite, causes: &[Cause], arguments: &Value) -> bool {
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

    /// Logs a change, and works out the instance's attributes after it.
    fn change(
        &mut self,
        site: &InstanceSite,
        action: Action,
        reason: Reason,
        proposal: Proposal,
        arguments: Value,
    ) -> Visited {
        let serial = self.run.prior.serial;
        let digest = || Digest::default().and((site.address, serial));
        let filler = match self.run.phase {
            Phase::Refresh | Phase::Plan => Filler::Unknown,
            Phase::Hindsight(options) if options.new_ids_first => {
                Filler::Written(Rank(MIDDLE_RANK.saturating_sub(serial + 1)), digest())
            }
            _ => Filler::Written(Rank(MIDDLE_RANK + serial), digest()),
        };
        let host = &self.evaluator.host;
        let (after, written_from) = match action {
            Action::Update => {
                (proposal.updated(filler, host), proposal.arguments_written(&arguments))
            }
            Action::Replace if matches!(self.run.phase, Phase::Apply(_)) => {
                (proposal.keep_name_derived(proposal.created(filler, host)), arguments.clone())
            }
            _ => (proposal.created(filler, host), arguments.clone()),
        };
        self.evaluator.host.work.add(after.weight());
        let visited = match self.run.phase {
            Phase::Apply(_) | Phase::Hindsight(_) => site.written(after.clone(), written_from),
            _ if reason == Reason::Tainted
                && self.run.semantics.has_bug(Bug::TaintDoesNotReachDependants) =>
            {
                site.untouched()
            }
            _ => Visited { visible_value: Some(after.clone()), stored: site.old.cloned() },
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

/// The fast path, which needs no schema: whether the arguments equal those last applied, and the
/// provider neither normalises one of them nor renews the object.
pub(super) fn is_unchanged(site: &InstanceSite, old: &Instance, arguments: &Value) -> bool {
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

/// Fails if an argument's value during apply contradicts the plan, like Terraform's "inconsistent
/// final plan" error.
fn check_against_plan(
    site: &InstanceSite,
    planned: &Change,
    arguments: &Value,
    unchecked: &[Unchecked],
) -> Result<(), Error> {
    let is_checked = |name| {
        !unchecked.iter().any(|it| it.node == site.node && it.argument.as_ref() == Some(name))
    };
    let pairs = planned.arguments.children().iter().zip(arguments.children());
    match pairs.zip(&site.resource.arguments).find(|((promised, actual), argument)| {
        !agrees_with_plan(promised, actual) && is_checked(&argument.name)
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

/// Whether `actual` agrees with every known part of `promised`.
fn agrees_with_plan(promised: &Value, actual: &Value) -> bool {
    match promised.bare() {
        _ if promised.is_wholly_known() => promised == actual,
        Value::Unknown(_) => promised.equals(actual) != Some(false) || promised.ty() != actual.ty(),
        Value::Seq(seq) if seq.is_set() => true,
        _ => {
            promised.children().len() == actual.children().len()
                && promised
                    .children()
                    .iter()
                    .zip(actual.children())
                    .all(|(a, b)| agrees_with_plan(a, b))
        }
    }
}
