//! Examines the plan of a change: what it destroys, what it may destroy, and what cannot be decided.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_explore::Starts;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::RootModule;
use tfchurn_sim::address::Address;
use tfchurn_sim::guesses::{GuessedInputs, TrackedRun};
use tfchurn_sim::plan::{Action, Cause, Change, Plan};
use tfchurn_sim::provider::Effect;
use tfchurn_sim::scenario::Step;
use tfchurn_sim::value::{GuessSource, Text};

use super::blame::Blamer;
use super::cascade::{self, RuledChange};
use super::findings::{self, FindingContext};
use super::guesses::{self, GuessTracking, Suspect};
use super::merged_tags;
use super::missing_modules::{self, MissingModuleImpact};
use super::omissions::{Uninstantiated, UnsetVariables};
use super::outcome::DiffOutcome;
use super::planned::{self, PlanListing};
use super::{omissions, providers, upgrades};
use crate::commands::verdicts::{self, GuessEvidence, OldAddresses, Ruling};
use crate::report::destroyed::{Destroyed, SourceLine};
use crate::report::omission::{Omission, OmissionReason, OmissionSubject};

/// Judges the trial of the head from one start of the base.
pub struct PlanJudge<'a> {
    pub context: &'a FindingContext<'a>,
    pub trial: &'a Trial<'a, 'a>,
    /// The base and the head.
    pub modules: [&'a RootModule; 2],
    /// All starts of the base. Set only if the trial is from the first start.
    pub starts: Option<&'a Starts<'a>>,
    pub unknowns: [GuessedInputs; 2],
    /// The variables whose invented values a caller might really pass. A verdict that depends on one
    /// of them is a true result for that caller, so it is not made `undecided`.
    pub realistic_variables: BTreeSet<Text>,
    /// The variables whose values the head rejects, and for which we chose other values. What follows
    /// from those values is not caused by the change.
    pub overridden: BTreeSet<Text>,
    pub folder: &'a Path,
    pub tries_more_values: bool,
}

/// The runs of the base and the head that show which values depend on guesses.
#[derive(Clone, Copy)]
struct Trackings<'a> {
    tracking: &'a GuessTracking,
    /// The same runs with defaults treated as guesses, for a root that has no values.
    with_defaults: Option<&'a GuessTracking>,
}

impl PlanJudge<'_> {
    pub fn judge(&self, outcome: &mut DiffOutcome) {
        let (PlanJudge { context, trial, .. }, nothing) = (self, Step::default());
        let base_replan = Trial::new(trial.before, &nothing, trial.semantics).ok();
        let Ok(done) = trial.hindsight().map(|it| &it.needed_changes) else {
            outcome.findings.extend(findings::of_trial(context, trial, base_replan.as_ref(), &[]));
            return outcome
                .omissions
                .push(Omission::of_folder(self.folder, OmissionReason::HeadFails));
        };
        // If the plan stops on an unknown value, hindsight shows what an apply in two steps would destroy.
        let plan = trial.plan.as_ref().unwrap_or(done);
        let perpetual = planned::perpetual(trial, plan, base_replan.as_ref());
        let (mut spared, destroying) = self.destroying(plan, done, &perpetual);
        let has_gaps = !plan.unchecked.is_empty()
            || self.modules.iter().any(|it| !it.config.missing_modules.is_empty());
        let mut listing = PlanListing::new(trial, context.changes, plan, &perpetual);
        let mut follows = BTreeSet::new();
        if self.starts.is_some() || has_gaps || !destroying.is_empty() {
            let tracking = GuessTracking::of(trial, &self.unknowns);
            let with_defaults = self.tracking_with_defaults();
            let trackings =
                Trackings { tracking: &tracking, with_defaults: with_defaults.as_ref() };
            let upgrades = upgrades::compare(context, &tracking, plan, &mut listing);
            outcome.omissions.extend(upgrades.omissions);
            let moves = upgrades::refused_moves(context, &listing);
            outcome.omissions.extend(moves.iter().map(|it| {
                Omission::new(
                    OmissionSubject::Declaration(it.site.resource.clone()),
                    OmissionReason::MoveRefused,
                )
            }));
            outcome.findings.extend(upgrades.findings.into_iter().chain(moves));
            let mut ruled = self.rule(trackings, plan, done, destroying, outcome);
            self.add_unplanned(upgrades.replaced, plan, &mut ruled);
            for address in cascade::drop_doubly_uncertain(trial.config(), &mut ruled) {
                listing.mark_possible_update(&address);
                spared.extend(plan.change(&address).map(|it| &it.address));
            }
            self.add_rest_of_plan(trackings, plan, &mut listing, outcome);
            let blamer = Blamer::new(&tracking, done, context.changes, self.modules);
            let mut lines: BTreeMap<_, Option<SourceLine>> = BTreeMap::new();
            for RuledChange { change, ruling } in &ruled {
                let successor = ruling.successor.as_ref().and_then(|it| plan.change(it));
                let blamed = successor
                    .or(done.change(&change.address).filter(|it| it.action == change.action))
                    .unwrap_or(change);
                let kind = (
                    &blamed.address.resource,
                    blamed.action,
                    Vec::from_iter(blamed.causes.iter().map(|it| &it.argument)),
                );
                let line = lines.entry(kind).or_insert_with(|| blamer.line(blamed)).clone();
                let line = ruling
                    .is_caused_by_upgrade
                    .then(|| blamer.version_line(change))
                    .flatten()
                    .or(line);
                // An instance that is destroyed only because another is gets no finding of its own, unless it
                // holds data. With no facts on its type we cannot rule that out, so it does get one.
                let has_facts = trial
                    .config()
                    .resource(&change.address.resource)
                    .is_none_or(|it| it.has_schema);
                follows.extend(
                    ruling.follows.iter().filter(|_| has_facts).map(|_| change.address.clone()),
                );
                outcome.destroyed.push(self.destroyed(change, ruling.clone(), line));
            }
        }
        outcome.planned = listing.finish();
        let mut found =
            findings::of_trial(context, trial, base_replan.as_ref(), &outcome.destroyed);
        found.retain(|it| {
            it.impact.victims.is_empty() || !it.impact.victims.iter().all(|it| spared.contains(it))
        });
        outcome.findings.extend(found);
        let direct =
            outcome.destroyed.iter().filter(|it| !follows.contains(&it.address) || it.holds_data());
        let of_losses = findings::of_losses(context, direct, &outcome.findings);
        outcome.findings.extend(of_losses);
    }

    /// Takes the changes in `plan` that destroy an instance, or that might in a real plan. Returns
    /// first the addresses whose destruction is not caused by the difference between the base and the
    /// head, and second the changes that are caused by it.
    fn destroying<'p>(
        &self,
        plan: &'p Plan,
        done: &Plan,
        perpetual: &BTreeSet<&Address>,
    ) -> (BTreeSet<&'p Address>, Vec<&'p Change>) {
        let (head, old_addresses) =
            (self.trial.config(), OldAddresses::of(&self.trial.before.world.state));

        // If the plan creates the target of a `moved` block, our state had nothing at the old address.
        // The real state probably does, so some of what the plan destroys downstream is not real.
        let is_moved_in = |it: &Change| {
            it.action == Action::Create
                && head.moves.iter().any(|moved| {
                    moved.to.resource.as_ref().is_some_and(|to| to.0 == it.address.resource.block)
                })
        };
        let after_moved_in = head
            .graph
            .downstream(plan.changes.iter().filter(|it| is_moved_in(it)).filter_map(|it| it.node));
        let is_spared = |it: &&Change| match it.before.as_ref().and_then(|it| old_addresses.get(it))
        {
            _ if missing_modules::is_in_missing_module(head, &it.address) => true,
            Some(_) => perpetual.contains(&it.address),
            None => it.node.is_some_and(|it| after_moved_in[it]),
        };
        let may_replace = |change: &Change| {
            let mut causes =
                done.change(&change.address).into_iter().chain([change]).flat_map(|it| &it.causes);
            change.action == Action::Update && causes.any(|it| it.uncertainty.is_some())
        };
        let (spared, counted): (Vec<&Change>, _) = plan
            .changes
            .iter()
            .filter(|it| it.action.destroys() || may_replace(it))
            .partition(is_spared);
        let spared = spared.into_iter().filter(|it| it.action.destroys());
        (spared.map(|it| &it.address).collect(), counted)
    }

    fn is_overridden(&self, source: &GuessSource) -> bool {
        matches!(source, GuessSource::Variable(name) if self.overridden.contains(name))
    }

    /// Rules on the `destroying` changes and on the suspects. Also adds to `outcome` what cannot be
    /// decided, and which guesses would decide it.
    fn rule(
        &self,
        trackings @ Trackings { tracking, .. }: Trackings,
        plan: &Plan,
        done: &Plan,
        destroying: Vec<&Change>,
        outcome: &mut DiffOutcome,
    ) -> Vec<RuledChange> {
        let (FindingContext { changes, masked_code, .. }, trial) = (self.context, self.trial);
        let is_uncertain_guess = |it: &GuessSource| !matches!(it, GuessSource::Variable(name) if self.realistic_variables.contains(name));
        let evidence = GuessEvidence {
            old: Some(&tracking.base),
            new: &tracking.head,
            is_uncertain_guess: &is_uncertain_guess,
        };
        let mut rulings = if destroying.is_empty() {
            BTreeMap::new()
        } else {
            verdicts::of(trial, done, &destroying, evidence)
        };
        rulings
            .retain(|_, it| !it.deciding_guess.as_ref().is_some_and(|it| self.is_overridden(it)));
        let mut ruled = Vec::from_iter(destroying.into_iter().filter_map(|it| {
            Some(RuledChange { change: it.clone(), ruling: rulings.remove(&it.address)? })
        }));
        let mut suspects =
            self.starts.map(|_| tracking.suspects(trial, plan, changes)).unwrap_or_default();
        suspects.iter_mut().for_each(|it| it.sources.retain(|it| !self.is_overridden(it)));
        outcome.deciding_guesses.extend(
            ruled
                .iter()
                .flat_map(|it| &it.ruling.guesses)
                .chain(suspects.iter().flat_map(|it| &it.sources))
                .cloned(),
        );
        suspects.retain(|it| {
            !it.sources.is_empty()
                && !plan.action(&it.address).is_some_and(Action::destroys)
                && ruled.binary_search_by_key(&&it.address, |it| &it.change.address).is_err()
        });
        let replaced_run = self.add_suspects(&suspects, plan, &mut ruled);
        let MissingModuleImpact { omissions: missing, deciding_guesses, requests } =
            MissingModuleImpact::of(
                changes,
                [&tracking.base, replaced_run.as_ref().unwrap_or(&tracking.head)],
                *masked_code,
            );
        let gaps = omissions::of_gaps(changes, tracking, plan, masked_code[1]);
        [&tracking.base, &tracking.head]
            .into_iter()
            .for_each(|it| outcome.add_choices(&it.choices));
        outcome.deciding_guesses.extend(
            deciding_guesses.into_iter().chain(
                outcome
                    .choices
                    .keys()
                    .filter(|_| gaps.iter().any(|it| it.kind().leaves_incomplete()))
                    .cloned(),
            ),
        );
        outcome.omissions.extend(missing.into_iter().chain(gaps));
        outcome.requests.extend(requests);
        if self
            .modules
            .iter()
            .any(|it| it.project.may_fetch() && !it.config.missing_modules.is_empty())
        {
            outcome.requests.extend(missing_modules::feeding(
                changes,
                &omissions::affected_nodes(changes, tracking),
            ));
        }
        if let Some(starts) = self.starts {
            self.add_uninstantiated(trackings, starts, plan, outcome);
        }
        ruled
    }

    /// Reports the resources that have no instance with these values, but may have one with others.
    fn add_uninstantiated(
        &self,
        Trackings { tracking, with_defaults }: Trackings,
        starts: &Starts,
        plan: &Plan,
        outcome: &mut DiffOutcome,
    ) {
        let FindingContext { changes, masked_code, .. } = self.context;
        with_defaults
            .into_iter()
            .for_each(|it| self.add_deciding_defaults(it, starts, plan, outcome));
        let tried = BTreeSet::from_iter(
            outcome
                .deciding_guesses
                .iter()
                .filter(|it| outcome.choices.get(it).is_some_and(|it| !it.is_empty()))
                .cloned(),
        );
        let is_tried = |name: &Text| {
            self.unknowns[0].excluded.contains_key(&GuessSource::Variable(name.clone()))
                || tried.contains(&GuessSource::Default(name.clone()))
        };
        for Uninstantiated { node, reason, sources } in omissions::of_uninstantiated(
            changes,
            starts,
            tracking,
            plan,
            self.tries_more_values.then(|| UnsetVariables {
                tracking: with_defaults.unwrap_or(tracking),
                is_tried: &is_tried,
            }),
        ) {
            outcome.omissions.push(Omission::of_node(changes.base, masked_code[0], node, reason));
            outcome.deciding_guesses.extend(sources);
        }
    }

    /// Adds the imports, the outputs, and the updates that guesses or provider settings may cause.
    fn add_rest_of_plan(
        &self,
        Trackings { tracking, with_defaults }: Trackings,
        plan: &Plan,
        listing: &mut PlanListing,
        outcome: &mut DiffOutcome,
    ) {
        let FindingContext { changes, masked_code, .. } = self.context;
        let of_providers = providers::compare(changes, tracking, plan, *masked_code, listing);
        if of_providers.iter().any(|it| it.kind().leaves_incomplete()) {
            outcome.deciding_guesses.extend(outcome.choices.keys().cloned());
        }
        outcome.omissions.extend(of_providers);
        outcome.omissions.extend(merged_tags::omissions(changes.head, plan, masked_code[1]));
        if self.starts.is_some() {
            outcome.outputs = planned::changed_outputs(tracking);
            outcome.deciding_guesses.extend(listing.add_imports_and_possible_updates(tracking));
            with_defaults
                .into_iter()
                .for_each(|it| drop(listing.add_imports_and_possible_updates(it)));
            outcome
                .omissions
                .extend(self.of_uninstantiated_changes(with_defaults.unwrap_or(tracking)));
        }
    }

    fn of_uninstantiated_changes(
        &self,
        tracking: &GuessTracking,
    ) -> impl Iterator<Item = Omission> {
        let FindingContext { changes, masked_code, .. } = self.context;
        planned::uninstantiated_changes(changes, tracking).into_iter().filter_map(
            |(node, sources)| {
                Some(Omission::of_node(
                    changes.head,
                    masked_code[1],
                    node,
                    OmissionReason::MayChangeWith(sources.into_iter().next()?),
                ))
            },
        )
    }

    /// Adds `suspects` to `ruled` as undecided, along with the instances that would be destroyed as a
    /// result. If some suspects may be replaced, returns a run of the head that does replace them.
    fn add_suspects(
        &self,
        suspects: &[Suspect],
        plan: &Plan,
        ruled: &mut Vec<RuledChange>,
    ) -> Option<TrackedRun> {
        for Suspect { address, node, argument, action, sources } in suspects {
            let (Some(instance), Some(source)) = (plan.prior.get(address), sources.first()) else {
                continue;
            };
            let question = match (argument, action) {
                (Some(name), _) => format!("`{name}` changes"),
                (None, Action::Delete) => "it stays".into(),
                (None, _) => "`replace_triggered_by` fires".into(),
            };
            let causes =
                argument.iter().map(|it| Cause::certain(it.clone(), Effect::Replace)).collect();
            ruled.push(RuledChange {
                change: Change { causes, ..Change::removal(instance, *action, Some(*node)) },
                ruling: Ruling::depending_on(source, &question),
            });
        }
        let first = suspects.iter().find(|it| it.action == Action::Replace)?;
        let replaced =
            suspects.iter().filter(|it| it.action == Action::Replace).map(|it| &it.address);
        let replaced_run =
            guesses::run_with_replaced(self.trial, plan, replaced, &self.unknowns[1]);
        cascade::add_followers(&replaced_run, &first.address, self.trial.config(), plan, ruled);
        Some(replaced_run)
    }

    /// Adds the replacements that the simulated plan lacks: those that a provider upgrade causes, the
    /// updates that may really be replacements, and the instances that follow from either.
    fn add_unplanned(&self, upgraded: Vec<RuledChange>, plan: &Plan, ruled: &mut Vec<RuledChange>) {
        let addresses = BTreeSet::from_iter(upgraded.iter().map(|it| it.change.address.clone()));
        ruled.retain(|it| !addresses.contains(&it.change.address));
        ruled.extend(upgraded);
        let mut by_verdict: BTreeMap<_, Vec<Address>> = BTreeMap::new();
        for RuledChange { change, ruling } in ruled
            .iter_mut()
            .filter(|it| it.change.action == Action::Update || it.ruling.is_caused_by_upgrade)
        {
            change.action = Action::Replace;
            by_verdict
                .entry((ruling.verdict, ruling.uncertainty.is_some()))
                .or_default()
                .push(change.address.clone());
        }
        for all in by_verdict.into_values() {
            let replaced_run =
                guesses::run_with_replaced(self.trial, plan, all.iter(), &self.unknowns[1]);
            cascade::add_followers(&replaced_run, &all[0], self.trial.config(), plan, ruled);
        }
    }

    /// Tracks the trial with defaults as guesses too, since a root with no values may be run with any.
    fn tracking_with_defaults(&self) -> Option<GuessTracking> {
        let has_defaults =
            self.context.changes.base.root_variables().any(|it| it.2.default.is_some());
        (self.starts.is_some() && self.tries_more_values && has_defaults).then(|| {
            let (trial, [old, new]) = (self.trial, self.unknowns.clone());
            GuessTracking::of(
                trial,
                &[
                    guesses::with_defaults(old, &trial.before.world),
                    guesses::with_defaults(new, &trial.edited_world),
                ],
            )
        })
    }

    /// Finds the variables whose defaults decide what the change destroys, and adds them to
    /// `outcome.deciding_guesses`. The root is then compared again with other values for them.
    fn add_deciding_defaults(
        &self,
        tracking: &GuessTracking,
        starts: &Starts,
        plan: &Plan,
        outcome: &mut DiffOutcome,
    ) {
        let (trial, changes) = (self.trial, self.context.changes);
        let of_uninstantiated = omissions::of_uninstantiated(changes, starts, tracking, plan, None)
            .into_iter()
            .flat_map(|it| it.sources);
        let suspects = tracking.suspects(trial, plan, changes);
        outcome.omissions.extend(omissions::of_empty_defaults(
            changes,
            &suspects,
            self.context.masked_code[1],
        ));
        let all = suspects.into_iter().flat_map(|it| it.sources).chain(of_uninstantiated).chain(
            MissingModuleImpact::of(
                changes,
                [&tracking.base, &tracking.head],
                self.context.masked_code,
            )
            .deciding_guesses,
        );
        for source in
            all.filter(|it| matches!(it, GuessSource::Default(_))).collect::<BTreeSet<_>>()
        {
            let keys = [&tracking.base, &tracking.head]
                .into_iter()
                .filter_map(|it| it.choices.get(&source))
                .flatten();
            outcome.choices.insert(source.clone(), keys.cloned().collect());
            outcome.deciding_guesses.insert(source);
        }
    }

    fn destroyed(
        &self,
        change: &Change,
        Ruling { verdict, reason, successor, is_tied, uncertainty, .. }: Ruling,
        line: Option<SourceLine>,
    ) -> Destroyed {
        let resource =
            self.modules.iter().rev().find_map(|it| it.config.resource(&change.address.resource));
        Destroyed {
            address: change.address.clone(),
            action: change.action,
            holds: resource.and_then(|it| it.facts.as_ref()?.holds),
            stores: resource
                .and_then(|it| it.facts.as_ref())
                .map(|it| it.stores)
                .unwrap_or_default(),
            arguments: planned::arguments_of(change),
            is_accepted: false,
            line: line.unwrap_or_else(|| SourceLine::new(self.folder.into(), 1)),
            folder: self.folder.into(),
            environment: None,
            values: None,
            successor,
            has_ambiguous_successor: is_tied,
            uncertainty,
            verdict,
            reason,
        }
    }
}
