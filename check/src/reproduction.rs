//! A finding's `vars` and `steps`: what its edit needs and what we invented, and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_sim::config::{Config, NodeId};
use tfchurn_sim::plan::Eager;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::{Text, Value};

use crate::finding::{Finding, replaces_a_victim};
use crate::secrets::{Disclosure, Likeness, Secrets, StandIns, is_plain_setting, texts_in};
use tfchurn_explore::{Hit, Start, Starts};
use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::invariants::{self, Harm, Oracle};
use tfchurn_oracles::trial::{self, Trial};

/// A finding's scenario, with the real values.
pub(crate) struct Reproduction<'a> {
    starts: &'a Starts<'a>,
    pub start: &'a Start<'a>,
    pub steps: Vec<Step>,
    pub secrets: &'a Secrets,
    pub symptom: Symptom,
    /// The declarations that the finding is about.
    pub nodes: Vec<NodeId>,
}

/// What another scenario must show to count as the same finding.
pub(crate) struct Symptom {
    oracle: &'static dyn Oracle,
    resource: String,
    harm: Harm,
    replaces: bool,
    semantics: Semantics,
}

impl Symptom {
    /// Whether the last of `steps` shows it, or the first apply if there are none.
    pub fn is_shown_by(&self, world: World, steps: &[Step]) -> bool {
        let shows = |trial: &Trial, at: Option<usize>| {
            (at == steps.len().checked_sub(1)).then(|| {
                let mut violations = invariants::judge(trial, &[self.oracle]).into_iter();
                violations.any(|it| {
                    it.harm >= self.harm
                        && replaces_a_victim(trial, &it) >= self.replaces
                        && trial.config().describe(it.node) == self.resource
                })
            })
        };
        trial::follow(world, steps, self.semantics, shows).is_ok_and(|it| it == Some(true))
    }
}

impl<'a> Reproduction<'a> {
    pub fn new(
        starts: &'a Starts<'a>,
        hit: &Hit,
        finding: &Finding,
        semantics: Semantics,
        secrets: &'a Secrets,
    ) -> Reproduction<'a> {
        let start = &starts.all[hit.start];
        let (config, steps) = (start.deployed.world.config(), finding.scenario.steps.clone());
        let touched = steps.iter().flat_map(|step| step.taint.iter().chain(&step.vanish));
        let touched = touched.filter_map(|address| config.node_of(&address.resource));
        let is_edited =
            |name: &Text| steps.iter().any(|it| it.assignments().any(|(own, _)| own == name));
        let variables = config.root_variables().map(|(node, name, _)| (node, name));
        let inputs = variables.chain(config.literals.iter().map(|it| (it.node, &it.name)));
        let edited = inputs.filter(|(_, name)| is_edited(name)).map(|(node, _)| node);
        let mut nodes: Vec<NodeId> = touched.chain(edited).chain([hit.violation.node]).collect();
        nodes.extend(quoted_resources(config, finding));
        let symptom = Symptom {
            oracle: hit.oracle,
            replaces: finding.impact.replaces,
            resource: finding.site.resource.clone(),
            harm: finding.impact.harm,
            semantics,
        };
        Reproduction { starts, start, steps, secrets, symptom, nodes }
    }

    pub fn world(&self) -> &World<'a> {
        &self.start.deployed.world
    }

    /// What may be shown. The elements that an edit moves are part of that, but those from outside
    /// the code only if `shows_given_elements`.
    pub fn disclosure(&self, shows_given_elements: bool) -> Disclosure<'_> {
        let mut disclosure = Disclosure::of(self.world(), self.secrets);
        let is_from_code = |name: &Text| !self.starts.private.contains(name);
        let plain = |value: &Value| texts_in(value).into_iter().filter(|it| is_plain_setting(it));
        let variables = &self.world().inputs.variables;
        let mut current: BTreeMap<&Text, Value> = BTreeMap::new();
        let invented =
            self.start.invented.iter().filter_map(|name| Some((name, variables.get(name)?)));
        for (name, value) in invented {
            let real: BTreeSet<Text> = self.starts.real_values(name).flat_map(texts_in).collect();
            disclosure.list(texts_in(value).into_iter().filter(|it| !real.contains(it)));
        }
        disclosure.list(
            variables.iter().filter(|(name, _)| is_from_code(name)).flat_map(|(_, it)| plain(it)),
        );
        for (name, new) in self.steps.iter().flat_map(Step::assignments) {
            let old = current.insert(name, new.clone()).or_else(|| input_value(self.world(), name));
            let old = old.unwrap_or(Value::NULL);
            if is_from_code(name) || shows_given_elements {
                disclosure.list_edit(&old, new);
            }
            // A new element is made from its neighbours, so it gives away what they would.
            if is_from_code(name) {
                let has_secret = texts_in(&old).iter().any(|it| self.secrets.are_in(it));
                disclosure.list(plain(&old).chain(plain(new).filter(|_| !has_secret)));
            }
        }
        disclosure
    }

    /// Gives the finding its `vars` and `steps`, and censors its sentences.
    pub fn present(&self, finding: &mut Finding) {
        let (world, disclosure) = (self.world(), self.disclosure(true));
        finding.censor(&disclosure);
        let reaches = world.config().graph.upstream(self.nodes.iter().copied());
        let mut all = world.inputs.variables.clone();
        // What the user gave is there again whenever the user runs it.
        let is_edited = |name: &Text| self.steps.iter().any(|step| step.set.contains_key(name));
        all.retain(|name, value| {
            is_edited(name) || self.starts.given.variables.get(name) != Some(value)
        });
        // An edit with stand-ins must start from the same stand-ins, and not from what is written.
        let (mut steps, mut setup) = (self.steps.clone(), Step::default());
        for (name, _) in self.steps.iter().flat_map(Step::assignments) {
            let written = input_value(world, name)
                .filter(|it| texts_in(it).iter().any(|it| !disclosure.allows(it)));
            let own = if world.config().root_variable(name).is_some() {
                &mut all
            } else {
                &mut setup.edit
            };
            written.into_iter().for_each(|value| _ = own.entry(name.clone()).or_insert(value));
        }
        steps.splice(..0, (!setup.edit.is_empty()).then_some(setup));
        let mut needed = all.clone();
        for (node, name, variable) in world.config().root_variables() {
            if !reaches[node] && variable.default.is_some() && !self.start.invented.contains(name) {
                needed.remove(name);
            }
        }
        let assigned = steps.iter().flat_map(Step::assignments).map(|(_, value)| value);
        let mut stand_ins = StandIns::new(&disclosure, [], all.values().chain(assigned));
        let hidden = stand_ins.at(Likeness::Itself);
        let attempts =
            [(&needed, Likeness::Nothing), (&needed, Likeness::Form), (&all, Likeness::Form)];
        for (values, likeness) in attempts {
            stand_ins.set(&hidden, likeness);
            (finding.scenario.vars, finding.scenario.steps) =
                with_stand_ins(&stand_ins, values, &steps);
            if (hidden.is_empty() && values.len() == all.len()) || self.reproduces(finding) {
                return;
            }
        }
        stand_ins.set(&hidden, Likeness::Nothing);
        (finding.scenario.vars, finding.scenario.steps) =
            with_stand_ins(&stand_ins, &needed, &steps);
        finding.account.details.push(
            "`vars` and `steps` hold stand-ins, and need your real values to reproduce it".into(),
        );
    }

    fn reproduces(&self, finding: &Finding) -> bool {
        let mut world = World::new(self.world().config()).with_inputs(self.starts.given.clone());
        world.inputs.variables.extend(finding.scenario.vars.clone());
        world.state = self.start.first_state.clone();
        if !finding.scenario.steps.is_empty() {
            let planner = world.planner(self.symptom.semantics);
            let Ok((_, applied)) = planner.carry_out(&world.state, Eager::default()) else {
                return false;
            };
            world.state = applied;
        }
        self.symptom.is_shown_by(world, &finding.scenario.steps)
    }
}

/// The resources that a finding quotes a line of.
fn quoted_resources(config: &Config, finding: &Finding) -> Vec<NodeId> {
    let is_quoted = |node: &NodeId| {
        let (extent, mut places) =
            (config[*node].extent, finding.account.labels.iter().map(|(it, _)| it));
        places.any(|it| {
            extent.range().contains(&it.range.start)
                && config.sources[extent.file].path == it.file.path
        })
    };
    config.resources().map(|(node, _)| node).filter(is_quoted).collect()
}

pub(crate) fn with_stand_ins(
    stand_ins: &StandIns,
    variables: &BTreeMap<Text, Value>,
    steps: &[Step],
) -> (BTreeMap<Text, Value>, Vec<Step>) {
    let replaced = |values: &BTreeMap<Text, Value>| {
        values.iter().map(|(name, value)| (name.clone(), stand_ins.value(value))).collect()
    };
    let step = |it: &Step| Step { set: replaced(&it.set), edit: replaced(&it.edit), ..it.clone() };
    (replaced(variables), steps.iter().map(step).collect())
}
