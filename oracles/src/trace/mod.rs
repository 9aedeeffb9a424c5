//! Traces provenance: which inputs and attributes each argument was computed from, and which
//! expression spread an unknown to a whole value.

mod tracer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::plan::{HindsightOptions, Plan, PlanRequest, Planner, Scope};
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Marks, Origin, Text, Value};
use tracer::Tracer;

/// Something that a traced value was computed from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance {
    /// A root variable, a literal, a data file or a data source's list, as a whole.
    Input(Text),
    /// An element of an input, identified by its content and not its position.
    Element {
        /// The input's name.
        input: Text,
        /// See [`crate::inputs::Element::identity`].
        identity: Digest,
    },
    /// One of the numbers that `range` returned. They are treated like the elements of a list.
    RangeElement(Digest),
    /// An element of this input was picked by a constant position, as in `subnets[0]`.
    Pinned(Text),
    /// `count.index` or `each`.
    Position,
    /// An attribute of a resource or a data source.
    Attribute {
        /// The instance that was read.
        instance: Address,
        /// The attribute's name. `None` for the attributes that no schema lists.
        name: Option<Text>,
        /// Whether any part of the attribute was unknown.
        is_unknown: bool,
    },
    /// An expression that turned something partly unknown into something wholly unknown.
    Spread(Span),
}

/// How instances pick elements of an input by their own keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Indexing {
    /// Only with `element`, so the list may have any length.
    Wrapping,
    /// With an index, `slice` or `each.value`, which do not wrap round.
    Strict,
}

impl Provenance {
    /// The name of the input, if this is an input or an element of one.
    pub fn input(&self) -> Option<&Text> {
        if let Provenance::Input(input) | Provenance::Element { input, .. } = self {
            Some(input)
        } else {
            None
        }
    }
}

const POSITION: Origin = Origin(0);

/// Whether a traced value with these marks depends on [`Provenance::Position`].
pub fn is_from_position(marks: &Marks) -> bool {
    marks.origins.contains(&POSITION)
}

/// The provenance of the values in one run.
#[derive(Debug, Default)]
pub struct Trace {
    /// What the traced run planned or did. Empty if a plan failed.
    pub plan: Plan,
    /// Indexed by `Origin`.
    sources: Vec<Provenance>,
    arguments: BTreeMap<Address, Value>,
    repetitions: BTreeMap<NodeId, Marks>,
    /// The marks of every sensitive value in the run.
    sensitive: Marks,
    indexed: BTreeMap<Text, Indexing>,
    /// The marks on the elements of each `for_each`.
    elements: BTreeMap<NodeId, Marks>,
    /// Each input that was read, with the declarations that read it.
    pub inputs: BTreeMap<Text, BTreeSet<NodeId>>,
    /// The strings from inputs that are split into lists, each with its separator.
    pub split_strings: BTreeMap<Text, Text>,
}

impl Trace {
    /// Traces a plan. If the plan fails, the trace covers it up to the failure.
    pub fn of_plan(planner: &Planner, state: &State, request: PlanRequest) -> Trace {
        let mut tracer = Tracer::new(planner.config).watching_unknowns();
        let plan = planner.plan_observed(state, request, &mut tracer).unwrap_or_default();
        Trace { plan, ..tracer.trace }
    }

    /// Traces hindsight from `state`. Returns `None` if that fails.
    pub fn of_hindsight(planner: &Planner, state: &State) -> Option<Trace> {
        Trace::of_run(planner, state, HindsightOptions::default())
    }

    /// Traces hindsight for only `nodes` and their dependencies.
    pub fn around(
        nodes: impl IntoIterator<Item = NodeId>,
        planner: &Planner,
        state: &State,
    ) -> Option<Trace> {
        let scope = Arc::new(Scope::around(planner.config, nodes));
        Trace::of_run(
            planner,
            state,
            HindsightOptions { scope: Some(&scope), ..HindsightOptions::default() },
        )
    }

    fn of_run(planner: &Planner, state: &State, options: HindsightOptions) -> Option<Trace> {
        let mut tracer = Tracer::new(planner.config);
        let (plan, _) = planner.run_hindsight_observed(state, options, &mut tracer).ok()?;
        Some(Trace { plan, ..tracer.trace })
    }

    /// The configured arguments of each instance. Pass one to [`Trace::sources_of`] to learn where it came from.
    pub fn instances(&self) -> &BTreeMap<Address, Value> {
        &self.arguments
    }

    /// The value of one argument, marked with its sources.
    pub fn argument(&self, instance: &Address, name: &str) -> Option<&Value> {
        self.arguments.get(instance)?.get(name)
    }

    /// The sources of one argument, in the order in which the run met them.
    pub fn sources(&self, instance: &Address, argument: &str) -> Vec<&Provenance> {
        self.argument(instance, argument).map(|it| self.sources_of(it)).unwrap_or_default()
    }

    /// The sources of a value from this trace, and of all its parts.
    pub fn sources_of(&self, value: &Value) -> Vec<&Provenance> {
        self.resolve(value.deep_marks().origins)
    }

    /// What decided the number or the keys of a resource's or a module call's instances.
    pub fn repetition_sources(&self, node: NodeId) -> Vec<&Provenance> {
        self.resolve(
            self.repetitions.get(&node).map(|marks| marks.origins.clone()).unwrap_or_default(),
        )
    }

    /// Like [`Trace::repetition_sources`], plus the sources of each element of a `for_each`.
    pub fn key_sources(&self, node: NodeId) -> Vec<&Provenance> {
        let marks = self.repetitions.get(&node).into_iter().chain(self.elements.get(&node));
        self.resolve(marks.flat_map(|it| &it.origins).copied().collect())
    }

    /// What the values that Terraform marks sensitive were made from.
    pub fn sensitive_sources(&self) -> Vec<&Provenance> {
        self.resolve(self.sensitive.origins.clone())
    }

    /// How instances index `input`. `None` if they only use it whole.
    pub fn indexing(&self, input: &Text) -> Option<Indexing> {
        self.indexed.get(input).copied()
    }

    fn resolve(&self, mut origins: Vec<Origin>) -> Vec<&Provenance> {
        origins.sort_unstable();
        origins.dedup();
        origins.into_iter().map(|origin| &self.sources[origin.0 as usize]).collect()
    }
}
