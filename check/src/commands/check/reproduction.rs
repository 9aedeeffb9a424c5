//! Builds the `vars` and `steps` that reproduce a finding. They contain only what its edit needs
//! and the values that we invented, with stand-ins for anything that may not be shown.

use std::collections::{BTreeMap, BTreeSet};

use tfchurn_explore::{Hit, Start, Starts};
use tfchurn_oracles::inputs::input_value;
use tfchurn_oracles::invariants::{self, Harm, Oracle};
use tfchurn_oracles::trial::{self, Trial};
use tfchurn_sim::config::{Config, LiteralForm, NodeId};
use tfchurn_sim::plan::HindsightOptions;
use tfchurn_sim::scenario::{Step, World};
use tfchurn_sim::semantics::Semantics;
use tfchurn_sim::value::{Privacy, Text, Value};

use crate::report::finding::{Finding, ResourceId, replaces_a_victim};
use crate::secrets::{
    Disclosure, Likeness, Secrets, StandIns, is_plain_setting, privacy_of, texts_in,
};

/// A finding's scenario, with the real values.
pub(crate) struct Reproduction<'a> {
    starts: &'a Starts<'a>,
    pub start: &'a Start<'a>,
    /// The steps, preceded by `setup` if that is not empty.
    pub steps: Vec<Step>,
    /// A step that gives data sources the results that they have in the start.
    setup: Step,
    /// What may be shown of the start's values.
    start_disclosure: &'a Disclosure<'a>,
    pub secrets: &'a Secrets,
    pub signature: FindingSignature,
    /// The declarations that the finding is about.
    pub nodes: Vec<NodeId>,
}

/// What another scenario must produce to count as the same finding.
pub(crate) struct FindingSignature {
    oracle: &'static dyn Oracle,
    resource: ResourceId,
    harm: Harm,
    replaces: bool,
    semantics: Semantics,
}

/// The harm to each resource in which an oracle sees a violation.
type HarmByResource = BTreeMap<ResourceId, ResourceHarm>;

struct ResourceHarm {
    harm: Harm,
    /// Whether a victim is replaced.
    replaces: bool,
}

/// A cache of replayed scenarios, shared by the findings of one oracle.
#[derive(Default)]
pub(crate) struct ReplayCache(Vec<CachedReplay>);

struct CachedReplay {
    vars: BTreeMap<Text, Value>,
    steps: Vec<Step>,
    harms: HarmByResource,
}

impl FindingSignature {
    /// Whether the last of `steps` produces the finding. With no steps, the first apply is judged.
    pub fn is_shown_by(&self, world: World, steps: &[Step]) -> bool {
        self.is_among(&self.shown_by(world, steps))
    }

    fn is_among(&self, harms: &HarmByResource) -> bool {
        let found = harms.get(&self.resource);
        found.is_some_and(|it| it.harm >= self.harm && it.replaces >= self.replaces)
    }

    fn shown_by(&self, world: World, steps: &[Step]) -> HarmByResource {
        let shows = |trial: &Trial, at: Option<usize>| {
            (at == steps.len().checked_sub(1)).then(|| {
                let violations = invariants::judge(trial, &[self.oracle]).into_iter();
                violations
                    .map(|it| {
                        (
                            ResourceId::of(trial.config(), it.node),
                            ResourceHarm { harm: it.harm, replaces: replaces_a_victim(trial, &it) },
                        )
                    })
                    .collect()
            })
        };
        trial::follow(world, steps, self.semantics, shows).ok().flatten().unwrap_or_default()
    }
}

impl<'a> Reproduction<'a> {
    pub fn new(
        starts: &'a Starts<'a>,
        hit: &Hit,
        finding: &Finding,
        semantics: Semantics,
        start_disclosure: &'a Disclosure<'a>,
    ) -> Reproduction<'a> {
        let start = &starts.all[hit.start];
        let (config, steps) = (start.deployed.world.config(), finding.scenario.steps.clone());
        let touched = steps.iter().flat_map(|step| step.taint.iter().chain(&step.vanish));
        let touched = touched.filter_map(|address| config.node_of(&address.resource));
        let hidden = steps.iter().flat_map(|step| &step.hide).filter_map(|it| it.split('.').next());
        let edited = steps.iter().flat_map(Step::assignments).map(|(name, _)| name.as_str());
        let edited = edited.chain(hidden).flat_map(|name| config.nodes_of_input(name));
        let mut nodes: Vec<NodeId> = touched.chain(edited).chain([hit.violation.node]).collect();
        nodes.extend(quoted_resources(config, finding));
        let (mut setup, reaches) = (Step::default(), config.graph.upstream(nodes.iter().copied()));
        setup.edit.clone_from(&start.deployed.world.inputs.literals);
        setup.edit.retain(|name, _| config.nodes_of_input(name).into_iter().any(|it| reaches[it]));
        let steps =
            (!setup.edit.is_empty()).then(|| setup.clone()).into_iter().chain(steps).collect();
        let signature = FindingSignature {
            oracle: hit.oracle,
            replaces: finding.impact.replaces,
            resource: finding.site.resource.clone(),
            harm: finding.impact.harm,
            semantics,
        };
        Reproduction {
            starts,
            start,
            steps,
            setup,
            start_disclosure,
            secrets: start_disclosure.secrets(),
            signature,
            nodes,
        }
    }

    pub fn world(&self) -> &World<'a> {
        &self.start.deployed.world
    }

    /// Returns what may be shown. That includes the elements that an edit moves, but elements from
    /// variables files, data files or a state are included only with `shows_given_elements`.
    pub fn disclosure(&self, shows_given_elements: bool) -> Disclosure<'_> {
        let (mut disclosure, config) = (self.start_disclosure.clone(), self.world().config());
        // A data file, or a data source's result in a real state, may be as private as a variables file.
        let is_from_code = |name: &Text| match config.literal(name).map(|it| &it.written) {
            Some(written) => !matches!(written, LiteralForm::Read),
            None if config.root_variable(name).is_some() => !self.starts.private.contains(name),
            None => config.external_result(name).is_some() && self.start.first_state.is_empty(),
        };
        let plain = |value: &Value| texts_in(value).into_iter().filter(|it| is_plain_setting(it));
        let variables = &self.world().inputs.variables;
        let mut current: BTreeMap<&Text, Value> = BTreeMap::new();
        let invented =
            self.start.invented.iter().filter_map(|name| Some((name, variables.get(name)?)));
        let is_public = |name: &Text| privacy_of(self.world(), name) == Privacy::Public;
        for (name, value) in invented.filter(|it| is_public(it.0)) {
            let real: BTreeSet<Text> = self.starts.real_values(name).flat_map(texts_in).collect();
            disclosure.allow(texts_in(value).into_iter().filter(|it| !real.contains(it)));
        }
        disclosure.allow(
            variables
                .iter()
                .filter(|(name, _)| is_from_code(name) && is_public(name))
                .flat_map(|(_, it)| plain(it)),
        );
        for (name, new) in self.steps.iter().flat_map(Step::assignments) {
            let old = current.insert(name, new.clone()).or_else(|| input_value(self.world(), name));
            let old = old.unwrap_or(Value::NULL);
            if !is_public(name) {
                [&old, new].into_iter().for_each(|it| disclosure.withhold(it));
                continue;
            }
            // A value that replaces an empty one was invented, unless an example or a file supplies it.
            if old.children().is_empty() && texts_in(&old).is_empty() {
                let real: BTreeSet<Text> =
                    self.starts.real_values(name).flat_map(texts_in).collect();
                disclosure.allow(texts_in(new).into_iter().filter(|it| !real.contains(it)));
            }
            if is_from_code(name) || shows_given_elements {
                disclosure.allow_edit(&old, new);
            }
            // An invented element is modelled on the existing ones, as `pw-2` is on `pw-1`. So it is not
            // shown if an existing element contains a secret.
            if is_from_code(name) {
                let has_secret = texts_in(&old).iter().any(|it| self.secrets.are_in(it));
                disclosure.allow(plain(&old).chain(plain(new).filter(|_| !has_secret)));
            }
        }
        disclosure
    }

    /// Sets the finding's `vars` and `steps`, and hides the values in its text that may not be shown.
    pub fn present(&self, finding: &mut Finding, replays: &mut ReplayCache) {
        let (world, disclosure) = (self.world(), self.disclosure(true));
        finding.restrict(&disclosure);
        let reaches = world.config().graph.upstream(self.nodes.iter().copied());
        let mut all = world.inputs.variables.clone();
        // The user's values are supplied again on every run, so they need not be repeated.
        let is_edited = |name: &Text| self.steps.iter().any(|step| step.set.contains_key(name));
        all.retain(|name, value| {
            is_edited(name) || self.starts.given.variables.get(name) != Some(value)
        });
        // If the steps use stand-ins for an input, the input's starting value must be written out with the
        // same stand-ins. Otherwise the first step would seem to change every element.
        let mut setup = self.setup.clone();
        let mut steps = self.steps[usize::from(!setup.edit.is_empty())..].to_vec();
        for (name, _) in steps.iter().flat_map(Step::assignments) {
            let is_result = world.config().external_result(name).is_some();
            let is_hidden = |it: &Value| texts_in(it).iter().any(|it| !disclosure.allows(it));
            let written = input_value(world, name)
                .filter(|it| is_hidden(it) || (is_result && it.as_seq().is_some()));
            let values = if world.config().root_variable(name).is_some() {
                &mut all
            } else {
                &mut setup.edit
            };
            written.into_iter().for_each(|value| _ = values.entry(name.clone()).or_insert(value));
        }
        finding.scenario.has_setup = !setup.edit.is_empty();
        steps.splice(..0, finding.scenario.has_setup.then_some(setup));
        let mut needed = all.clone();
        needed.retain(|name, _| {
            world.config().nodes_of_input(name).into_iter().any(|it| reaches[it])
                || world.config().root_variable(name).is_some_and(|it| it.default.is_none())
        });
        let assigned = steps.iter().flat_map(Step::assignments).map(|(_, value)| value);
        let mut stand_ins = StandIns::new(&disclosure, [], all.values().chain(assigned));
        // At this likeness nothing is replaced yet. The result says which values must be.
        let hidden = stand_ins.at(Likeness::Itself);
        let attempts =
            [(&needed, Likeness::Nothing), (&needed, Likeness::Form), (&all, Likeness::Form)];
        for (values, likeness) in attempts {
            stand_ins.set(&hidden, likeness);
            (finding.scenario.vars, finding.scenario.steps) =
                with_stand_ins(&stand_ins, values, &steps);
            if (hidden.is_empty() && values.len() == all.len()) || self.reproduces(finding, replays)
            {
                return;
            }
        }
        stand_ins.set(&hidden, Likeness::Nothing);
        (finding.scenario.vars, finding.scenario.steps) =
            with_stand_ins(&stand_ins, &needed, &steps);
        finding.text.details.push(
            "`vars` and `steps` hold stand-ins, and need your real values to reproduce it".into(),
        );
    }

    fn reproduces(&self, finding: &Finding, ReplayCache(known): &mut ReplayCache) -> bool {
        let (vars, steps) = (&finding.scenario.vars, &finding.scenario.steps);
        let at = known.iter().position(|it| (&it.vars, &it.steps) == (vars, steps)).unwrap_or_else(
            || {
                let harms = self.replay(vars, steps).unwrap_or_default();
                known.push(CachedReplay { vars: vars.clone(), steps: steps.clone(), harms });
                known.len() - 1
            },
        );
        self.signature.is_among(&known[at].harms)
    }

    fn replay(&self, vars: &BTreeMap<Text, Value>, steps: &[Step]) -> Option<HarmByResource> {
        let mut world = World::new(self.world().config()).with_inputs(self.starts.given.clone());
        world.inputs.variables.extend(vars.clone());
        world.inputs.excused = self.world().inputs.excused.clone();
        world.state = self.start.first_state.clone();
        if !steps.is_empty() {
            let planner = world.planner(self.signature.semantics);
            world.state = planner.run_hindsight(&world.state, HindsightOptions::default()).ok()?.1;
            world.take_snapshot(self.signature.semantics);
        }
        Some(self.signature.shown_by(world, steps))
    }
}

/// Returns the resources from which a finding quotes a line.
fn quoted_resources(config: &Config, finding: &Finding) -> Vec<NodeId> {
    let is_quoted = |node: &NodeId| {
        let (extent, mut places) =
            (config[*node].extent, finding.text.labels.iter().map(|(it, _)| it));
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
