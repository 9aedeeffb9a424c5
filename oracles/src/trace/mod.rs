//! What each argument drew on, and which expression spread an unknown.

mod tracer;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tfchurn_sim::address::Address;
use tfchurn_sim::config::NodeId;
use tfchurn_sim::plan::{Eager, Plan, Planner, Request, Scope};
use tfchurn_sim::source::Span;
use tfchurn_sim::state::State;
use tfchurn_sim::value::{Digest, Marks, Origin, Text, Value};
use tracer::Tracer;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A root variable, a literal, a data file or a data source's list, as a whole.
    Input(Text),
    /// An element of an input, known by its content and not its position.
    Element { input: Text, identity: Digest },
    /// One of the numbers of a `range`, which stand for the elements of a count.
    Counted(Digest),
    /// An element of this input was picked by a constant position, as in `subnets[0]`.
    Pinned(Text),
    /// `count.index` or `each`.
    Position,
    /// `name` is `None` for the attributes that no schema lists.
    Attribute { instance: Address, name: Option<Text>, is_unknown: bool },
    /// An expression that turned something partly unknown into something wholly unknown.
    Spread(Span),
}

/// How instances pick elements of an input by their own keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Indexing {
    /// Only with `element`, so the list may have any length.
    Wrapping,
    Strict,
}

impl Source {
    /// The input that it is, or is an element of.
    pub fn input(&self) -> Option<&Text> {
        if let Source::Input(input) | Source::Element { input, .. } = self {
            Some(input)
        } else {
            None
        }
    }
}

const POSITION: Origin = Origin(0);

/// Whether a traced value with these marks drew on [`Source::Position`].
pub fn is_from_position(marks: &Marks) -> bool {
    marks.origins.contains(&POSITION)
}

#[derive(Debug, Default)]
pub struct Trace {
    /// What the traced run planned or did. Empty if a plan failed.
    pub plan: Plan,
    /// By origin.
    sources: Vec<Source>,
    arguments: BTreeMap<Address, Value>,
    repetitions: BTreeMap<NodeId, Marks>,
    /// The marks of every sensitive value that came about.
    sensitive: Marks,
    indexed: BTreeMap<Text, Indexing>,
    /// The marks on the elements of each `for_each`.
    elements: BTreeMap<NodeId, Marks>,
    /// Each input that was read, with the declarations that read it.
    pub inputs: BTreeMap<Text, BTreeSet<NodeId>>,
    /// The strings from inputs that are split into lists, each with its separator.
    pub joined: BTreeMap<Text, Text>,
}

impl Trace {
    /// A plan that fails is traced as far as it got.
    pub fn of_plan(planner: &Planner, state: &State, request: Request) -> Trace {
        let mut tracer = Tracer::new(planner.config).watching_unknowns();
        let plan = planner.plan_observed(state, request, &mut tracer).unwrap_or_default();
        Trace { plan, ..tracer.trace }
    }

    pub fn of_hindsight(planner: &Planner, state: &State) -> Option<Trace> {
        Trace::of_run(planner, state, Eager::default())
    }

    /// Hindsight of `nodes` and what they need, and of nothing else.
    pub fn around(
        nodes: impl IntoIterator<Item = NodeId>,
        planner: &Planner,
        state: &State,
    ) -> Option<Trace> {
        let scope = Arc::new(Scope::around(planner.config, nodes));
        Trace::of_run(planner, state, Eager { scope: Some(&scope), ..Eager::default() })
    }

    fn of_run(planner: &Planner, state: &State, eager: Eager) -> Option<Trace> {
        let mut tracer = Tracer::new(planner.config);
        let (plan, _) = planner.carry_out_observed(state, eager, &mut tracer).ok()?;
        Some(Trace { plan, ..tracer.trace })
    }

    /// The configured arguments of each instance, for [`Trace::sources_of`].
    pub fn instances(&self) -> &BTreeMap<Address, Value> {
        &self.arguments
    }

    pub fn argument(&self, instance: &Address, name: &str) -> Option<&Value> {
        self.arguments.get(instance)?.get(name)
    }

    /// What one argument drew on, in the order in which those things came about.
    pub fn sources(&self, instance: &Address, argument: &str) -> Vec<&Source> {
        self.argument(instance, argument).map(|it| self.sources_of(it)).unwrap_or_default()
    }

    pub fn sources_of(&self, value: &Value) -> Vec<&Source> {
        self.resolve(value.deep_marks().origins)
    }

    /// What decided the number or the keys of a resource's or a module call's instances.
    pub fn repetition_sources(&self, node: NodeId) -> Vec<&Source> {
        self.resolve(
            self.repetitions.get(&node).map(|marks| marks.origins.clone()).unwrap_or_default(),
        )
    }

    /// The same, with what each element of a `for_each` came from.
    pub fn key_sources(&self, node: NodeId) -> Vec<&Source> {
        let marks = self.repetitions.get(&node).into_iter().chain(self.elements.get(&node));
        self.resolve(marks.flat_map(|it| &it.origins).copied().collect())
    }

    /// What the values that Terraform marks sensitive were made from.
    pub fn sensitive_sources(&self) -> Vec<&Source> {
        self.resolve(self.sensitive.origins.clone())
    }

    /// `None` if instances only take the input whole.
    pub fn indexing(&self, input: &Text) -> Option<Indexing> {
        self.indexed.get(input).copied()
    }

    fn resolve(&self, mut origins: Vec<Origin>) -> Vec<&Source> {
        origins.sort_unstable();
        origins.dedup();
        origins.into_iter().map(|origin| &self.sources[origin.0 as usize]).collect()
    }
}
