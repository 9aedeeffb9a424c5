//! One set of values: the base applied with them, and the head planned against that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_explore::{Origin, Start, Starts, Upgraded, upgrade};
use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::RootModule;
use tfchurn_project::paths::relative;
use tfchurn_sim::config::Written;
use tfchurn_sim::guesses::{Tracker, Unknowns};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Privacy, Text, Value};

use super::changes::Changes;
use super::findings::Context;
use super::guesses;
use super::judge::Judge;
use super::outcome::Outcome;
use super::refusals;
use crate::report::finding::{Finding, downloading_call};
use crate::report::omission::{Omission, Reason};
use crate::secrets::{Disclosure, Likeness, Secrets, StandIns, is_plain_setting, texts_in};

/// One root module in one environment, in both versions.
pub struct Comparison<'a> {
    pub changes: &'a Changes<'a>,
    /// The base and the head.
    pub modules: [&'a RootModule; 2],
    /// Of the base.
    pub starts: &'a Starts<'a>,
    pub secrets: &'a Secrets,
    /// The code of the base and of the head, with its secrets starred out.
    pub shown: [&'a Sources; 2],
    pub folder: &'a Path,
    /// If not, what we guess stands for one real value.
    pub takes_callers_values: bool,
    /// Whether there are starts from examples and grown values too.
    pub tries_more_values: bool,
    pub draws: bool,
}

impl Comparison<'_> {
    /// The first start has the root's own values, so only there is it asked what a guess may hide.
    pub fn of_start(&self, start: &Start, is_first: bool) -> Outcome {
        let (before, head) = (&start.deployed.world, self.modules[1]);
        let semantics = head.semantics[0].semantics;
        let upgraded =
            upgrade(start, &self.starts.given, (self.changes.head, &head.inputs), semantics);
        let mut world = World::new(self.changes.head)
            .with_inputs(upgraded.inputs.clone().unwrap_or(head.inputs.clone()));
        world.state = before.state.clone();
        let mut disclosure = Disclosure::of(&world, self.secrets);
        before
            .inputs
            .privacy
            .keys()
            .filter_map(|it| input_value(before, it))
            .for_each(|it| disclosure.withhold(&it));
        let context = Context { changes: self.changes, shown: self.shown, draws: self.draws };
        let asked = refusals::Asked {
            head,
            takes_callers_values: self.takes_callers_values,
            has_all_values: self.starts.guessed.is_empty(),
        };
        let mut outcome = Outcome {
            findings: refusals::all(&context, start, &upgraded, &disclosure, &asked),
            ..Outcome::default()
        };
        if refusals::leaves_no_answer(&upgraded, self.changes.head, self.takes_callers_values) {
            outcome.omissions.push(Omission::of_folder(self.folder, Reason::HeadFails));
        }
        if upgraded.inputs.is_some() {
            let step = differences(start, &world, semantics);
            let trial = Trial::of_revision(&start.deployed, world.clone(), &step, semantics);
            let mut overridden = upgraded.overridden.clone();
            overridden.retain(|it| self.takes_callers_values || !upgraded.undeclared.contains(it));
            let judge = Judge {
                context: &context,
                trial: &trial,
                modules: self.modules,
                starts: is_first.then_some(self.starts),
                unknowns: self.unknowns(&upgraded),
                settled: self.settled(&upgraded),
                overridden,
                folder: self.folder,
                tries_more_values: self.tries_more_values,
            };
            judge.judge(&mut outcome);
        }
        if outcome.has_failing_head() {
            let mut as_given = World::new(self.changes.head).with_inputs(world.inputs.clone());
            as_given.inputs.variables.extend(
                before
                    .inputs
                    .variables
                    .clone()
                    .into_iter()
                    .filter(|it| upgraded.overridden.contains(&it.0)),
            );
            let unknowns = guesses::unknowns(head, &BTreeSet::new());
            let choices =
                Tracker::run(&as_given.planner(semantics), &world.state, &unknowns).choices;
            outcome.open.extend(choices.keys().cloned());
            outcome.add_choices(&choices);
        }
        self.present(start, &disclosure, &mut outcome);
        outcome
    }

    fn unknowns(&self, upgraded: &Upgraded) -> [Unknowns; 2] {
        let guessed = self.starts.guessed.iter().chain(&upgraded.incomparable);
        self.modules.map(|module| {
            let is_ours = |name: &&Text| {
                !module.inputs.variables.contains_key(*name) || upgraded.overridden.contains(*name)
            };
            let mut unknowns =
                guesses::unknowns(module, &guessed.clone().filter(is_ours).cloned().collect());
            // The head is run with another value for these, so they are no longer the same guess.
            unknowns.variables.retain(|name, _| {
                std::ptr::eq(module, self.modules[0]) || !upgraded.overridden.contains(name)
            });
            unknowns
        })
    }

    /// The variables whose invented values a caller might really pass, to both versions.
    fn settled(&self, upgraded: &Upgraded) -> BTreeSet<Text> {
        let all =
            self.changes.base.root_variables().map(|it| it.1).filter(|_| self.takes_callers_values);
        all.filter(|it| !upgraded.incomparable.contains(*it)).cloned().collect()
    }

    /// Says where the values are from, and hides those that may not be shown.
    fn present(&self, start: &Start, disclosure: &Disclosure, outcome: &mut Outcome) {
        let (Changes { base, head, .. }, vfs) = (self.changes, &self.modules[0].project.vfs);
        let values = match &start.origin {
            Origin::Given => None,
            Origin::Example(path) => Some(format!(
                "the values of {}",
                relative(&vfs.real(path), &base.folder.real_path("".as_ref()))
            )),
            Origin::Grown => Some("values grown from their types".into()),
        };
        outcome.destroyed.iter_mut().for_each(|it| it.values.clone_from(&values));
        for finding in &mut outcome.findings {
            finding.restrict(disclosure);
            finding
                .account
                .details
                .extend(values.iter().map(|it| format!("starting from {it}").into()));
            let call = finding
                .site
                .resource
                .find(head)
                .filter(|it| head[*it].resource().is_some())
                .and_then(|it| downloading_call(head, it));
            finding.site.call = call.map(|it| self.shown[1].place(head[it].span));
            finding.scenario.on = self.modules[1].semantics[0].name.clone();
            finding.scenario.vars = self.vars(start, finding, disclosure);
        }
        outcome
            .omissions
            .iter_mut()
            .filter_map(|it| it.reason.message_mut())
            .for_each(|it| disclosure.restrict(it));
    }

    /// The values that we chose and that reach a finding, with stand-ins for what may not be shown.
    fn vars(
        &self,
        start: &Start,
        finding: &Finding,
        disclosure: &Disclosure,
    ) -> BTreeMap<Text, Value> {
        let (base, inputs, mut listed) =
            (self.changes.base, &start.deployed.world.inputs, disclosure.clone());
        let reaches = base
            .graph
            .upstream(finding.site.resource.find(base).filter(|it| base[*it].resource().is_some()));
        let mut vars = inputs.variables.clone();
        vars.retain(|name, value| {
            self.starts.given.variables.get(name) != Some(value)
                && (base.nodes_of_input(name).into_iter().any(|it| reaches[it])
                    || base.root_variable(name).is_some_and(|it| it.default.is_none()))
        });
        for (name, value) in vars.iter().filter(|it| inputs.privacy_of(it.0) == Privacy::Public) {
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
fn differences(start: &Start, after: &World, semantics: Semantics) -> Step {
    let (mut step, config) = (Step::default(), after.config());
    for name in start.deployed.at_rest(semantics).into_iter().flat_map(|it| it.inputs.keys()) {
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
