//! Works out what a provider upgrade does to existing objects. The provider binaries answer that if
//! they may be asked. Otherwise the facts about both versions give a partial answer.

use std::collections::BTreeSet;

use tfchurn_oracles::invariants::Oracle;
use tfchurn_oracles::invariants::plannable::Plannable;
use tfchurn_sim::address::Address;
use tfchurn_sim::config::{Argument, Config, NodeId, Resource};
use tfchurn_sim::plan::{Action, Cause, Change, Plan};
use tfchurn_sim::provider::paths::outermost;
use tfchurn_sim::provider::{Effect, InstanceRevision, UpgradeAdvice, UpgradeRefusal, VersionFit};
use tfchurn_sim::state::Instance;
use tfchurn_sim::value::{Text, Type, Value};

use super::cascade::RuledChange;
use super::code_diff::CodeDiff;
use super::findings::FindingContext;
use super::guesses::GuessTracking;
use super::planned::PlanListing;
use crate::commands::verdicts::Ruling;
use crate::report::finding::{Downgrade, Finding, FindingText, ResourceId};
use crate::report::omission::{Omission, OmissionReason, OmissionSubject, UpgradeNotCompared};
use crate::report::plan::{PlannedAction, PlannedChange};
use crate::report::severity::FindingTrigger;
use crate::report::verdict::Verdict;

/// The effects of all provider upgrades in a change.
#[derive(Default)]
pub struct Upgrades {
    pub omissions: Vec<Omission>,
    pub findings: Vec<Finding>,
    pub replaced: Vec<RuledChange>,
}

/// What an answer is based on, from the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    Nothing,
    Facts,
    Binaries,
}

struct UpgradeComparer<'a, 'l> {
    context: &'a FindingContext<'a>,
    tracking: &'a GuessTracking,
    plan: &'a Plan,
    listing: &'a mut PlanListing<'l>,
    found: Upgrades,
}

pub fn compare(
    context: &FindingContext,
    tracking: &GuessTracking,
    plan: &Plan,
    listing: &mut PlanListing,
) -> Upgrades {
    let CodeDiff { base, head, .. } = context.changes;
    let used = |config: &Config| {
        BTreeSet::from_iter(config.resources().map(|it| it.1.provider_source.clone()))
    };
    let (old, new, in_both) =
        (&base.provider_versions, &head.provider_versions, &used(base) & &used(head));
    let asking = if head.adviser.is_some() {
        UpgradeNotCompared::Unanswered
    } else {
        UpgradeNotCompared::NotAsked
    };
    let mut comparer =
        UpgradeComparer { context, tracking, plan, listing, found: Upgrades::default() };
    for source in BTreeSet::from_iter(in_both.iter().chain(new.sources())) {
        let (before, after, refusals) =
            (old.of(source), new.of(source), comparer.found.findings.len());
        let is_used = in_both.contains(source) || !head.missing_modules.is_empty();
        let reason = match new.conflict(source) {
            Some(conflict) if old.conflict(source).is_none() => {
                OmissionReason::ProviderConflict(conflict)
            }
            _ if !is_used || before.has_same_newest(&after) => continue,
            // The upgrade counts as a new major version only if the base had an upper limit. Without one,
            // the base may already be running the newest version.
            _ => match (
                comparer.provider(source),
                before.newest_major().is_some_and(|it| after.newest_major() != Some(it)),
            ) {
                (Basis::Binaries, _) => OmissionReason::UpgradeAsked,
                (_, false) => OmissionReason::ProviderVersion(asking),
                (Basis::Facts, true) => OmissionReason::UpgradeBySchemas(asking),
                (Basis::Nothing, true) => OmissionReason::MajorVersion(asking),
            },
        };
        let reason = if comparer.found.findings.len() > refusals {
            OmissionReason::UpgradeRefused
        } else {
            reason
        };
        comparer
            .found
            .omissions
            .push(Omission::new(OmissionSubject::Named(source.clone()), reason));
    }
    comparer.found
}

/// Returns an object with an unknown value for each argument that `resource` sets.
fn names_only(resource: &Resource) -> Value {
    Value::object(resource.arguments.iter().map(|it| (it.name.clone(), Value::unknown(Type::Any))))
}

/// Returns why the provider's new version rejects `resource`. One reason is that a nested block has
/// become an attribute. Only the code shows which syntax was used, so that is checked here.
fn refusal_of(advice: &UpgradeAdvice, resource: &Resource) -> Option<UpgradeRefusal> {
    let is_block = |name: &&Text| resource.argument(name).is_some_and(Argument::is_block);
    let block = || advice.no_longer_blocks.iter().find(is_block).cloned();
    advice.refusal.clone().or_else(|| block().map(UpgradeRefusal::NoLongerBlock))
}

fn by_facts(
    resources @ [old, new]: [&Resource; 2],
    arguments: [&Value; 2],
) -> Option<UpgradeAdvice> {
    let is_covered = |it: &&Resource| it.has_schema && it.fit == VersionFit::SameMajor;
    match new.fit == VersionFit::Retired && old.fit != VersionFit::Retired {
        true => Some(UpgradeAdvice {
            refusal: Some(UpgradeRefusal::TypeGone),
            ..UpgradeAdvice::default()
        }),
        false => resources
            .iter()
            .all(is_covered)
            .then(|| UpgradeAdvice::of_schemas([&old.schema, &new.schema], arguments)),
    }
}

impl UpgradeComparer<'_, '_> {
    /// Compares the resources of the provider `source` under its old and new versions. Returns the
    /// weakest `Basis` that was used for any instance that the plan does not destroy.
    fn provider(&mut self, source: &Text) -> Basis {
        let (CodeDiff { base, head, .. }, plan) = (self.context.changes, self.plan);
        let providers = [base, head].map(|it| it.dependency(source));
        let mut bases = Vec::from_iter((!head.missing_modules.is_empty()).then_some(Basis::Facts));
        for (node, new) in head.resources().filter(|it| it.1.provider_source == *source) {
            let stays = |it: &&Instance| {
                new.is_managed() && !plan.action(&it.address).is_some_and(Action::destroys)
            };
            let instances = Vec::from_iter(
                plan.prior.instances_of(&new.name).iter().map(|it| &**it).filter(stays),
            );
            let earlier = instances
                .first()
                .map_or(&new.name, |it| &self.listing.old_address(&it.address).resource);
            let Some(old) =
                base.resource(earlier).filter(|it| it.name.block.kind == new.name.block.kind)
            else {
                continue;
            };
            // Terraform checks a block against the schema even if it has no instance.
            let mut refusal = None;
            if instances.is_empty() {
                refusal = by_facts([old, new], [&names_only(old), &names_only(new)])
                    .and_then(|it| Some((refusal_of(&it, new)?, Basis::Facts)));
            }
            for instance in instances {
                let Some(after) = self.tracking.head.arguments.get(&instance.address) else {
                    continue;
                };
                let before = if instance.arguments.is_null() { after } else { &instance.arguments };
                let edit = InstanceRevision {
                    kind: &new.name.block.kind,
                    before: before.clone(),
                    after: after.clone(),
                    stored: Value::NULL,
                };
                let asked =
                    head.adviser.as_ref().and_then(|it| it.upgrade(providers.each_ref(), &edit));
                let of_binaries = asked.as_ref().and_then(|it| refusal_of(it, new));
                let (advice, basis) =
                    (asked.filter(|it| !it.is_unanswered).map(|it| (it, Basis::Binaries)))
                        .or_else(|| Some((by_facts([old, new], [before, after])?, Basis::Facts)))
                        .unwrap_or((UpgradeAdvice::default(), Basis::Nothing));
                bases.push(basis);
                self.apply_advice(node, new, instance, &advice);
                refusal = refusal
                    .or(of_binaries.map(|it| (it, Basis::Binaries)))
                    .or(refusal_of(&advice, new).map(|it| (it, basis)));
            }
            self.found
                .findings
                .extend(refusal.map(|(why, basis)| self.refused(node, new, &why, basis)));
        }
        bases.into_iter().min().unwrap_or(Basis::Facts)
    }

    fn apply_advice(
        &mut self,
        node: NodeId,
        resource: &Resource,
        instance: &Instance,
        advice: &UpgradeAdvice,
    ) {
        let not_ignored = |paths: &BTreeSet<Text>| {
            Vec::from_iter(
                paths
                    .iter()
                    .filter(|it| !resource.lifecycle.ignores_all_of(outermost(it)))
                    .cloned(),
            )
        };
        let names = |paths: &[Text]| {
            Vec::from_iter(BTreeSet::from_iter(paths.iter().map(|it| Text::new(outermost(it)))))
        };
        let (replacing, may_replace, updating) = (
            not_ignored(&advice.replacing),
            not_ignored(&advice.may_replace),
            not_ignored(&advice.updating),
        );
        let (paths, ruling) = match (replacing.first(), may_replace.first()) {
            (Some(path), _) => (
                &replacing,
                Ruling::new(
                    Verdict::Needed,
                    format!("the provider's new version has another default for `{path}`"),
                ),
            ),
            (_, Some(path)) => (
                &may_replace,
                Ruling::new(
                    Verdict::Undecided,
                    format!(
                        "the provider's new version may plan another `{path}` than the cloud has"
                    ),
                ),
            ),
            _ => return self.update(&instance.address, names(&updating)),
        };
        let Some(stored) = self.plan.prior.get(&instance.address) else { return };
        let causes =
            names(paths).into_iter().map(|it| Cause::certain(it, Effect::Replace)).collect();
        let change = Change { causes, ..Change::removal(stored, Action::Replace, Some(node)) };
        self.found
            .replaced
            .push(RuledChange { change, ruling: Ruling { is_caused_by_upgrade: true, ..ruling } });
    }

    fn update(&mut self, address: &Address, arguments: Vec<Text>) {
        if !arguments.is_empty() {
            self.listing.add(PlannedChange {
                arguments,
                ..PlannedChange::new(address, PlannedAction::Update)
            });
        }
    }

    fn refused(
        &self,
        node: NodeId,
        resource: &Resource,
        refusal: &UpgradeRefusal,
        basis: Basis,
    ) -> Finding {
        let head = self.context.changes.head;
        let argument = refusal.path().and_then(|it| resource.argument(outermost(it)));
        let place =
            self.context.masked_code[1].place(argument.map_or(head[node].span, |it| it.span));
        let help = "change the code as the provider's upgrade guide says, or keep the old version";
        let account = FindingText::new(
            "cannot be planned",
            place,
            format!("the provider's new version {refusal}"),
            help,
        );
        let mut finding = Finding::of_rule(
            Plannable.name(),
            FindingTrigger::Failure,
            ResourceId::of(head, node),
            account,
        );
        if basis < Basis::Binaries {
            finding.downgrade(Downgrade::ProviderNotAsked);
        }
        finding
    }
}

/// Returns an error for each `moved` block that changes a resource's type, if the provider refuses such moves.
pub fn refused_moves(context: &FindingContext, listing: &PlanListing) -> Vec<Finding> {
    let head = context.changes.head;
    let retyped = listing
        .previous
        .iter()
        .map(|(new, old)| (&new.resource, &old.resource.block.kind))
        .filter(|it| it.0.block.kind != *it.1);
    let finding = |(name, kind): (&std::sync::Arc<_>, &Text)| {
        let (node, resource) =
            head.node_of(name).zip(head.resource(name).filter(|it| it.schema.refuses_moves))?;
        let label = format!("the provider does not move a `{kind}` to this type");
        let help = "in place of the `moved` block, write a `removed` block that sets `destroy = false`, and an `import` block";
        let account = FindingText::new(
            "cannot be planned",
            context.masked_code[1].place(head[node].span),
            label,
            help,
        );
        let mut finding = Finding::of_rule(
            Plannable.name(),
            FindingTrigger::Failure,
            ResourceId::of(head, node),
            account,
        );
        resource
            .fallback_version
            .iter()
            .for_each(|it| finding.downgrade(Downgrade::OtherVersion(it.version)));
        Some(finding)
    };
    BTreeSet::from_iter(retyped).into_iter().filter_map(finding).collect()
}
