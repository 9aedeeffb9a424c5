//! Compares a root for one set of values: applies the base with them, and plans the head against
//! the resulting state.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use tfchurn_explore::{Start, StartOrigin, Starts, Upgraded, upgrade};
use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::trial::Trial;
use tfchurn_project::RootModule;
use tfchurn_project::paths::relative;
use tfchurn_sim::config::LiteralForm;
use tfchurn_sim::guesses::{GuessedInputs, Tracker};
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::source::Sources;
use tfchurn_sim::value::{Privacy, Text, Value};

use super::code_diff::CodeDiff;
use super::findings::FindingContext;
use super::guesses;
use super::judge::PlanJudge;
use super::outcome::DiffOutcome;
use super::rejected_values;
use crate::report::finding::{Finding, downloading_call};
use crate::report::omission::{Omission, OmissionReason};
use crate::secrets::{Disclosure, Likeness, Secrets, StandIns, is_plain_setting, texts_in};

/// One root module in one environment, in both versions.
pub struct RevisionComparison<'a> {
    pub changes: &'a CodeDiff<'a>,
    /// The base and the head.
    pub modules: [&'a RootModule; 2],
    /// The starts of the base.
    pub starts: &'a Starts<'a>,
    pub secrets: &'a Secrets,
    /// The code of the base and of the head, with its secrets starred out.
    pub masked_code: [&'a Sources; 2],
    pub folder: &'a Path,
    /// Whether the root is a module whose callers may pass any value. If it is not, each guessed
    /// variable has one real value, which we do not know.
    pub takes_callers_values: bool,
    /// Whether there are also starts from examples and from generated values.
    pub tries_more_values: bool,
    pub draws_pictures: bool,
}

impl RevisionComparison<'_> {
    /// Compares from one start. Only the first start has the root's real values, so only that one is
    /// examined for what a guess may hide.
    pub fn of_start(&self, start: &Start, is_first: bool) -> DiffOutcome {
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
        let context = FindingContext {
            changes: self.changes,
            masked_code: self.masked_code,
            draws_pictures: self.draws_pictures,
        };
        let supply = rejected_values::ValueSupply {
            head,
            takes_callers_values: self.takes_callers_values,
            has_all_values: self.starts.guessed.is_empty(),
        };
        let mut outcome = DiffOutcome {
            findings: rejected_values::all(&context, start, &upgraded, &disclosure, &supply),
            ..DiffOutcome::default()
        };
        if rejected_values::leaves_no_answer(
            &upgraded,
            self.changes.head,
            self.takes_callers_values,
        ) {
            outcome.omissions.push(Omission::of_folder(self.folder, OmissionReason::HeadFails));
        }
        if upgraded.inputs.is_some() {
            let step = differences(start, &world, semantics);
            let trial = Trial::of_revision(&start.deployed, world.clone(), &step, semantics);
            let mut overridden = upgraded.overridden.clone();
            overridden.retain(|it| self.takes_callers_values || !upgraded.undeclared.contains(it));
            let judge = PlanJudge {
                context: &context,
                trial: &trial,
                modules: self.modules,
                starts: is_first.then_some(self.starts),
                unknowns: self.unknowns(&upgraded),
                realistic_variables: self.realistic_variables(&upgraded),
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
            outcome.deciding_guesses.extend(choices.keys().cloned());
            outcome.add_choices(&choices);
        }
        self.present(start, &disclosure, &mut outcome);
        outcome
    }

    fn unknowns(&self, upgraded: &Upgraded) -> [GuessedInputs; 2] {
        let guessed = self.starts.guessed.iter().chain(&upgraded.incomparable);
        self.modules.map(|module| {
            let is_invented = |name: &&Text| {
                !module.inputs.variables.contains_key(*name) || upgraded.overridden.contains(*name)
            };
            let mut unknowns =
                guesses::unknowns(module, &guessed.clone().filter(is_invented).cloned().collect());
            // An overridden variable is one whose value the head rejects or does not declare. The head
            // does not run with the base's value for it, so it is marked as a guess only in the base.
            unknowns.variables.retain(|name, _| {
                std::ptr::eq(module, self.modules[0]) || !upgraded.overridden.contains(name)
            });
            unknowns
        })
    }

    /// Returns the variables whose invented values a caller might really pass to both versions.
    fn realistic_variables(&self, upgraded: &Upgraded) -> BTreeSet<Text> {
        let all =
            self.changes.base.root_variables().map(|it| it.1).filter(|_| self.takes_callers_values);
        all.filter(|it| !upgraded.incomparable.contains(*it)).cloned().collect()
    }

    /// Notes where the start's values come from, and hides the values that may not be shown.
    fn present(&self, start: &Start, disclosure: &Disclosure, outcome: &mut DiffOutcome) {
        let (CodeDiff { base, head, .. }, vfs) = (self.changes, &self.modules[0].project.vfs);
        let values = match &start.origin {
            StartOrigin::Given => None,
            StartOrigin::Example(path) => Some(format!(
                "the values of {}",
                relative(&vfs.real(path), &base.folder.real_path("".as_ref()))
            )),
            StartOrigin::Grown => Some("values generated from their types".into()),
        };
        outcome.destroyed.iter_mut().for_each(|it| it.values.clone_from(&values));
        for finding in &mut outcome.findings {
            finding.restrict(disclosure);
            finding
                .text
                .details
                .extend(values.iter().map(|it| format!("starting from {it}").into()));
            let call = finding
                .site
                .resource
                .find(head)
                .filter(|it| head[*it].resource().is_some())
                .and_then(|it| downloading_call(head, it));
            finding.site.call = call.map(|it| self.masked_code[1].place(head[it].span));
            finding.scenario.semantics = self.modules[1].semantics[0].name.clone();
            finding.scenario.vars = self.vars(start, finding, disclosure);
        }
        outcome
            .omissions
            .iter_mut()
            .filter_map(|it| it.reason.message_mut())
            .for_each(|it| disclosure.restrict(it));
    }

    /// Returns the values that we chose and that reach a finding, with stand-ins for what may not be shown.
    fn vars(
        &self,
        start: &Start,
        finding: &Finding,
        disclosure: &Disclosure,
    ) -> BTreeMap<Text, Value> {
        let (base, inputs, mut extended) =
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
            extended.allow(texts_in(value).into_iter().filter(is_shown));
        }
        let mut stand_ins = StandIns::new(&extended, [], vars.values());
        stand_ins.set(&stand_ins.at(Likeness::Itself), Likeness::Nothing);
        vars.iter().map(|(name, value)| (name.clone(), stand_ins.value(value))).collect()
    }
}

/// Returns a step that sets the inputs whose values differ, so that the oracles can see what was
/// added and removed.
fn differences(start: &Start, after: &World, semantics: Semantics) -> Step {
    let (mut step, config) = (Step::default(), after.config());
    for name in
        start.deployed.trace_without_edit(semantics).into_iter().flat_map(|it| it.inputs.keys())
    {
        let has_values = (config.external_result(name).is_none()
            || config.options.remote_outputs.contains_key(name))
            && !config
                .literal(name)
                .is_some_and(|it| matches!(it.written, LiteralForm::Arranged(_)));
        let new = input_value(after, name).filter(|it| {
            has_values && Some(it) != input_value(&start.deployed.world, name).as_ref()
        });
        let assignments =
            if config.root_variable(name).is_some() { &mut step.set } else { &mut step.edit };
        assignments.extend(new.map(|it| (name.clone(), it)));
    }
    step
}
