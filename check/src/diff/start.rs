//! One set of values: the base applied with them, and the head planned against that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_explore::{Origin, Start, Starts, upgrade};
use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::Deployment;
use tfchurn_project::paths::{real, relative};
use tfchurn_sim::address::Address;
use tfchurn_sim::config::Written;
use tfchurn_sim::plan::{Change, Inputs, Plan};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Named;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Text, Value};

use super::blame::Blamer;
use super::changes::Changes;
use super::findings::{self, Context};
use super::verdicts::{self, Doubts, Ruling};
use super::{omissions, refusals};
use crate::coverage::Omission;
use crate::destroyed::{Destroyed, Line};
use crate::finding::{Finding, downloading_call};
use crate::secrets::{Disclosure, Likeness, Secrets, StandIns, is_plain_setting, texts_in};

/// One root module in one environment, in both versions.
pub struct Comparison<'a> {
    pub changes: &'a Changes<'a>,
    /// Of the base.
    pub starts: &'a Starts<'a>,
    /// What the head is given.
    pub given: &'a Inputs,
    /// Of the base and of the head.
    pub deployments: [&'a Deployment; 2],
    pub release: &'a Named,
    pub secrets: &'a Secrets,
    /// The code of the base and of the head, with its secrets starred out.
    pub shown: [&'a Sources; 2],
    pub folder: &'a Path,
    pub environment: Option<&'a str>,
    /// Whether its values are for callers to choose. If not, what we guess stands for one real value.
    pub is_module: bool,
    pub draws: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub destroyed: Vec<Destroyed>,
    pub findings: Vec<Finding>,
    pub omissions: Vec<Omission>,
    /// How many sets of values were compared, and how many instances they made in the base.
    pub scenarios: usize,
    pub instances: usize,
}

impl Comparison<'_> {
    pub fn of_start(&self, start: &Start) -> Outcome {
        let (before, semantics) = (&start.deployed.world, self.release.semantics);
        let upgraded =
            upgrade(start, &self.starts.given, (self.changes.head, self.given), semantics);
        let mut world =
            World::new(self.changes.head).with_inputs(upgraded.inputs.clone().unwrap_or_default());
        world.state = before.state.clone();
        let disclosure = Disclosure::of(&world, self.secrets);
        let context = Context { changes: self.changes, shown: self.shown, draws: self.draws };
        let findings = refusals::all(
            &context,
            start,
            &upgraded,
            &disclosure,
            (self.is_module, self.starts.guessed.is_empty()),
        );
        let mut outcome = Outcome { findings, ..Outcome::default() };
        if upgraded.inputs.is_some() {
            let step = differences(start, &world, self.release);
            let trial = Trial::of_revision(&start.deployed, world.clone(), &step, semantics);
            let guessed = if self.is_module { &[][..] } else { &self.starts.guessed };
            self.judge(
                &context,
                &trial,
                Doubts {
                    guessed,
                    incomparable: &upgraded.incomparable,
                    overridden: &upgraded.overridden,
                },
                &mut outcome,
            );
        } else {
            outcome.omissions.push(omissions::unplanned(self.folder));
        }
        let values = match &start.origin {
            Origin::Given => None,
            Origin::Example(path) => Some(format!(
                "the values of {}",
                relative(&real(path), &real(&self.changes.base.folder.full_path("".as_ref())))
            )),
            Origin::Grown => Some("values grown from their types".into()),
        };
        outcome.destroyed.iter_mut().for_each(|it| it.values.clone_from(&values));
        for finding in &mut outcome.findings {
            finding.censor(&disclosure);
            finding.account.details.extend(values.iter().map(|it| format!("starting from {it}")));
            finding.site.folder = self.folder.into();
            let node = self
                .changes
                .head
                .resources()
                .map(|it| it.0)
                .find(|it| self.changes.head.describe(*it) == finding.site.resource);
            let call = node.and_then(|it| downloading_call(self.changes.head, it));
            finding.site.call = call.map(|it| self.shown[1].place(self.changes.head[it].span));
            finding.site.environments.extend(self.environment.map(Into::into));
            finding.scenario.has_guessed_keys = self.has_guessed_keys(start, finding, &world);
            finding.scenario.on = self.release.name.clone();
            finding.scenario.vars = self.vars(start, finding, &disclosure);
        }
        outcome.omissions.iter_mut().for_each(|it| it.reason = disclosure.censor(&it.reason));
        outcome
    }

    fn judge(&self, context: &Context, trial: &Trial, doubts: Doubts, outcome: &mut Outcome) {
        let nothing = Step::default();
        let anyway = Trial::new(trial.before, &nothing, trial.semantics).ok();
        let (Ok(plan), Ok(hindsight)) = (&trial.plan, trial.hindsight()) else {
            outcome.findings.extend(findings::of_failure(context, trial, anyway.as_ref()));
            return outcome.omissions.push(omissions::unplanned(self.folder));
        };
        outcome.omissions.extend(omissions::of_plan(self.changes, trial, plan, self.shown));
        // What is replaced in every plan is not the doing of this change.
        let restless = anyway.iter().flat_map(|it| &it.plan).flat_map(|it: &Plan| &it.changes);
        let restless = restless
            .filter(|it| it.action.destroys())
            .filter_map(|it| it.before.as_ref()?.value.get("id"));
        let restless: Vec<&Value> = restless.collect();
        let is_new = |it: &Change| {
            it.action.alters()
                && it
                    .before
                    .as_ref()
                    .and_then(|it| it.value.get("id"))
                    .is_some_and(|it| restless.contains(&it))
        };
        let is_counted = |it: &&Change| {
            it.action.destroys()
                && !is_new(it)
                && !omissions::is_in_missing_module(trial.config(), &it.address)
        };
        let destroying: Vec<&Change> = plan.changes.iter().filter(is_counted).collect();
        let mut follows: BTreeSet<Address> = BTreeSet::new();
        if !destroying.is_empty() {
            let blamer = Blamer::new(trial, &hindsight.done, self.changes, self.deployments);
            let mut lines: BTreeMap<_, Option<Line>> = BTreeMap::new();
            let rulings = verdicts::of(trial, &hindsight.done, &destroying, doubts);
            for (change, ruling) in
                destroying.iter().filter_map(|it| Some((*it, rulings.get(&it.address)?)))
            {
                let successor = ruling.successor.as_ref().and_then(|it| plan.change(it));
                let blamed = successor.or(hindsight.done.change(&change.address)).unwrap_or(change);
                let kind = (
                    &blamed.address.resource,
                    blamed.action,
                    Vec::from_iter(blamed.causes.iter().map(|it| &it.argument)),
                );
                let line = lines.entry(kind).or_insert_with(|| blamer.line(blamed)).clone();
                follows.extend(ruling.follows.iter().map(|_| change.address.clone()));
                outcome.destroyed.push(self.destroyed(change, ruling.clone(), line));
            }
        }
        outcome.findings.extend(findings::of_oracles(
            context,
            trial,
            anyway.as_ref(),
            &outcome.destroyed,
        ));
        let direct =
            outcome.destroyed.iter().filter(|it| !follows.contains(&it.address) || it.holds_data());
        let of_losses = findings::of_losses(context, direct, &outcome.findings);
        outcome.findings.extend(of_losses);
    }

    fn destroyed(
        &self,
        change: &Change,
        Ruling { verdict, reason, successor, .. }: Ruling,
        line: Option<Line>,
    ) -> Destroyed {
        let resource = [self.changes.head, self.changes.base]
            .into_iter()
            .find_map(|it| it.resource(&change.address.resource));
        Destroyed {
            address: change.address.clone(),
            action: change.action,
            holds: resource.and_then(|it| it.facts.as_ref()?.holds),
            line: line.unwrap_or_else(|| Line { file: self.folder.into(), number: 1 }),
            folder: self.folder.into(),
            environment: self.environment.map(Into::into),
            values: None,
            successor,
            verdict,
            reason,
        }
    }

    /// Whether a value that we chose decides the instances of a finding, in either version.
    fn has_guessed_keys(&self, start: &Start, finding: &Finding, after: &World) -> bool {
        [(&start.deployed.world, &self.starts.given), (after, self.given)].into_iter().any(
            |(world, given)| {
                let config = world.config();
                let victims =
                    finding.impact.victims.iter().filter_map(|it| config.node_of(&it.resource));
                let own = config
                    .resources()
                    .map(|it| it.0)
                    .filter(|it| config.describe(*it) == finding.site.resource)
                    .chain(victims);
                let gates =
                    config.graph.upstream(own.flat_map(|it| tfchurn_explore::gates(config, it)));
                let mut chosen = world
                    .inputs
                    .variables
                    .iter()
                    .filter(|(name, it)| given.variables.get(*name) != Some(it));
                let is_looked_up =
                    gates.iter().any(|it| config[it].resource().is_some_and(|it| !it.is_managed()));
                (is_looked_up && start.first_state.is_empty())
                    || chosen.any(|(name, _)| {
                        config.nodes_of_input(name).into_iter().any(|it| gates[it])
                    })
            },
        )
    }

    /// The values that we chose and that reach a finding, with stand-ins for what may not be shown.
    fn vars(
        &self,
        start: &Start,
        finding: &Finding,
        disclosure: &Disclosure,
    ) -> BTreeMap<Text, Value> {
        let (base, mut listed) = (self.changes.base, disclosure.clone());
        let own = base.nodes().filter(|(node, it)| {
            it.resource().is_some() && base.describe(*node) == finding.site.resource
        });
        let reaches = base.graph.upstream(own.map(|(node, _)| node));
        let mut vars = start.deployed.world.inputs.variables.clone();
        vars.retain(|name, value| {
            self.starts.given.variables.get(name) != Some(value)
                && (base.nodes_of_input(name).into_iter().any(|it| reaches[it])
                    || base.root_variable(name).is_some_and(|it| it.default.is_none()))
        });
        for (name, value) in &vars {
            let real: BTreeSet<Text> = self.starts.real_values(name).flat_map(texts_in).collect();
            let is_shown = |it: &Text| {
                !real.contains(it) || (is_plain_setting(it) && !self.starts.private.contains(name))
            };
            listed.list(texts_in(value).into_iter().filter(is_shown));
        }
        let mut stand_ins = StandIns::new(&listed, [], vars.values());
        stand_ins.set(&stand_ins.at(Likeness::Itself), Likeness::Nothing);
        vars.iter().map(|(name, value)| (name.clone(), stand_ins.value(value))).collect()
    }
}

/// The inputs whose values differ, so that the oracles can tell what was added and removed.
fn differences(start: &Start, after: &World, release: &Named) -> Step {
    let (mut step, config) = (Step::default(), after.config());
    for name in
        start.deployed.at_rest(release.semantics).into_iter().flat_map(|it| it.inputs.keys())
    {
        let has_values = (config.result(name).is_none()
            || config.options.remote_outputs.contains_key(name))
            && !config.literal(name).is_some_and(|it| matches!(it.written, Written::Arranged(_)));
        let new = input_value(after, name).filter(|it| {
            has_values && Some(it) != input_value(&start.deployed.world, name).as_ref()
        });
        let own = if config.root_variable(name).is_some() { &mut step.set } else { &mut step.edit };
        own.extend(new.map(|it| (name.clone(), it)));
    }
    step
}
