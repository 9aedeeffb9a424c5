//! Planning: works out the changes that bring a state in line with a configuration and its inputs.
//!
//! [`Planner`] is the entry point. It runs a walk (see `walk.rs`), and most other files in this
//! folder each add the handling of one language feature to `Walk`.

mod advice;
mod cached_instances;
mod calls;
mod change;
mod conditions;
mod create_first;
mod data;
mod expand;
mod ignore;
mod inspect;
mod log;
mod managed;
mod moves;
mod outside;
mod proposal;
mod resources;
mod scope;
mod side_inputs;
mod snapshot;
mod stored_order;
mod targeting;
mod triggers;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cached_instances::CachedInstances;
pub use change::{Action, Cause, Change, Plan, Reason, Uncertainty, Unchecked};
pub use inspect::Inspected;
use log::Log;
pub use scope::Scope;
pub use snapshot::Snapshot;

use crate::address::{Address, Pattern};
use crate::config::{Config, NodeId};
use crate::eval::{Error, Evaluator, Observer, Unobserved};
use crate::semantics::{Quirk, Quirks, Semantics, without_recording_quirks};
use crate::source::Span;
use crate::state::State;
use crate::value::{Privacy, Text, Value};

/// What a run is given besides the code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    /// The values of root variables, by name.
    pub variables: BTreeMap<Text, Value>,
    /// Replacements for literals in the code, for data files and for the results of data sources.
    pub literals: BTreeMap<Text, Value>,
    /// The spans of the expressions and conditions that may fail without failing the plan. Each
    /// either fails only on values that tfchurn made up, or already stopped the real plan that is
    /// being explained. Its failure is treated as a gap.
    pub excused: Arc<BTreeSet<Span>>,
    /// The value of `terraform.workspace`. `None` means `default`.
    pub workspace: Option<Text>,
    /// Who may see each variable that is not public. This applies to the variable's current value,
    /// and to any value that an edit gives it.
    pub privacy: Arc<BTreeMap<Text, Privacy>>,
}

impl Inputs {
    /// Sets variables, overriding their current values and privacy.
    pub fn set(&mut self, values: impl IntoIterator<Item = (Text, Value)>, privacy: Privacy) {
        for (name, value) in values {
            match privacy {
                Privacy::Public if !self.privacy.contains_key(&name) => {}
                Privacy::Public => _ = Arc::make_mut(&mut self.privacy).remove(&name),
                _ => _ = Arc::make_mut(&mut self.privacy).insert(name.clone(), privacy),
            }
            self.variables.insert(name, value);
        }
    }

    /// Returns who may see the value of a root variable.
    pub fn privacy_of(&self, variable: &str) -> Privacy {
        self.privacy.get(variable).copied().unwrap_or_default()
    }
}

/// The options of one plan, such as `-target` and `-destroy`.
#[derive(Clone, Copy, Debug, Default)]
pub struct PlanRequest<'a> {
    /// The `-target` addresses. If there are none, everything is planned.
    pub targets: &'a [Pattern],
    /// Whether `-destroy` is given.
    pub destroy: bool,
    /// Instances whose changes are planned, but whose dependants still see the old values.
    pub muted: Option<&'a BTreeSet<Address>>,
    /// Root variables that are not known until apply. `name.member` hides only that member.
    pub hidden: &'a [Text],
    /// Plans only this declaration and its dependencies. It is ignored if there are targets.
    pub only: Option<NodeId>,
}

/// The settings of a hindsight run, which applies each instance as soon as it is reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct HindsightOptions<'a> {
    /// The part of the configuration to apply. `None` means all of it.
    pub scope: Option<&'a Arc<Scope>>,
    /// Whether new ids sort before the old ones, or after.
    pub new_ids_first: bool,
}

/// Plans and applies one configuration, with fixed inputs, under one semantics.
#[derive(Clone, Copy)]
pub struct Planner<'a> {
    /// The code to plan.
    pub config: &'a Config,
    /// The variables, and other values from outside the code.
    pub inputs: &'a Inputs,
    /// The quirks and the dialect of the release that is simulated.
    pub semantics: Semantics,
    /// A cache that lets a walk skip unchanged declarations. It never changes a result. The methods
    /// that take an observer ignore it, since an observer must see every declaration.
    pub snapshot: Option<&'a Snapshot>,
}

impl<'a> Planner<'a> {
    /// Creates a planner that has no snapshot.
    pub fn new(config: &'a Config, inputs: &'a Inputs, semantics: Semantics) -> Planner<'a> {
        Planner { config, inputs, semantics, snapshot: None }
    }

    fn without_snapshot(&self) -> Planner<'a> {
        Planner { snapshot: None, ..*self }
    }

    /// Plans the changes to `state`, as `terraform plan` does.
    pub fn plan(&self, state: &State, request: PlanRequest) -> Result<Plan, Error> {
        self.plan_with(state, request, &mut Unobserved)
    }

    /// Like [`Planner::plan`], but visits every declaration in scope and reports to `observer`.
    pub fn plan_observed(
        &self,
        state: &State,
        request: PlanRequest,
        observer: &mut dyn Observer,
    ) -> Result<Plan, Error> {
        self.without_snapshot().plan_with(state, request, observer)
    }

    fn plan_with(
        &self,
        state: &State,
        request: PlanRequest,
        observer: &mut (impl Observer + ?Sized),
    ) -> Result<Plan, Error> {
        let state = moves::apply(self, state);
        if request.destroy {
            return targeting::destroy(self, state, request.targets);
        }
        let scope = Scope::of(self, &state, request.targets)?;
        let scope = scope.or_else(|| Some(Arc::new(Scope::around(self.config, [request.only?]))));
        self.plan_within(&state, scope, request, observer)
    }

    fn plan_within(
        &self,
        state: &State,
        scope: Option<Arc<Scope>>,
        PlanRequest { muted, hidden, .. }: PlanRequest,
        observer: &mut (impl Observer + ?Sized),
    ) -> Result<Plan, Error> {
        let refreshed = if self.needs_refresh() {
            let run = RunContext { hidden, ..self.run(state, Phase::Refresh) };
            let (_, refreshed) = Walk::new(run, scope.clone(), &mut Unobserved).finish()?;
            Some(refreshed)
        } else {
            None
        };
        let state = refreshed.as_ref().unwrap_or(state);
        let run = RunContext { muted, hidden, ..self.run(state, Phase::Plan) };
        let (plan, with_reads) = Walk::new(run, scope, observer).finish()?;
        let plan = Plan { prior: with_reads, ..plan };
        if !plan.prior.missing_create_first.is_empty()
            && self.semantics.has(Quirk::CreateFirstNotStored)
        {
            create_first::check_for_cycle(self.config, &plan)?;
        }
        stored_order::check_for_cycle(self, &plan)?;
        Ok(plan)
    }

    /// Runs the configuration in hindsight: each instance is applied as soon as it is reached, so
    /// there are no unknowns for a quirk to act on. Returns the changes that were made, and the new
    /// state.
    pub fn run_hindsight(
        &self,
        state: &State,
        options: HindsightOptions,
    ) -> Result<(Plan, State), Error> {
        self.run_hindsight_with(state, options, &mut Unobserved)
    }

    /// Like [`Planner::run_hindsight`], but visits every declaration in scope and reports to
    /// `observer`.
    pub fn run_hindsight_observed(
        &self,
        state: &State,
        options: HindsightOptions,
        observer: &mut dyn Observer,
    ) -> Result<(Plan, State), Error> {
        self.without_snapshot().run_hindsight_with(state, options, observer)
    }

    fn run_hindsight_with(
        &self,
        state: &State,
        options: HindsightOptions,
        observer: &mut (impl Observer + ?Sized),
    ) -> Result<(Plan, State), Error> {
        let planner = Planner { semantics: self.semantics.with_quirks(Quirks::NONE), ..*self };
        let state = moves::apply(self, state);
        let run = planner.run(&state, Phase::Hindsight(options));
        let (done, after) =
            without_recording_quirks(|| Walk::new(run, options.scope.cloned(), observer).finish())?;
        Ok((Plan { prior: state, ..done }, after))
    }

    /// Whether the release has a separate refresh pass that could affect this plan.
    fn needs_refresh(&self) -> bool {
        self.semantics.has(Quirk::DataReadInRefresh)
            && (self.semantics.has(Quirk::RefreshKeepsSurplusInstances)
                || self.config.resources().any(|(_, resource)| !resource.is_managed()))
    }
}

/// One pass over the declarations in dependency order, and what it has built so far.
pub(crate) struct Walk<'a, O: ?Sized> {
    run: RunContext<'a>,
    evaluator: Evaluator<'a, O>,
    log: Log,
    /// The state that the walk is building.
    next: State,
    /// Whether the current declaration's value differs from the one in the snapshot.
    is_dirty: bool,
    /// The current resource's instances in the snapshot, if the walk may skip some of them.
    cached: Option<&'a CachedInstances>,
    /// Collects the `each.value` of each instance of the current resource. It is `Some` only while
    /// a snapshot is being taken.
    each_values: Option<Vec<Value>>,
    /// The number of instances so far, which is checked against `limits::INSTANCES`.
    instance_count: usize,
}

/// What a walk does with each instance.
#[derive(Clone, Copy)]
pub(crate) enum Phase<'a> {
    /// Old releases read data sources against the old state before they plan.
    Refresh,
    /// Records a change, with unknowns for what the provider computes.
    Plan,
    /// Carries out the change that this plan has for the instance.
    Apply(&'a Plan),
    /// Hindsight: decides on a change and carries it out at once.
    Hindsight(HindsightOptions<'a>),
}

impl Phase<'_> {
    /// Whether the phase changes managed instances in the state.
    fn writes(self) -> bool {
        matches!(self, Phase::Apply(_) | Phase::Hindsight(_))
    }
}

/// The inputs of a walk, which stay constant while it runs.
#[derive(Clone, Copy)]
pub(crate) struct RunContext<'a> {
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    pub semantics: Semantics,
    pub phase: Phase<'a>,
    pub prior: &'a State,
    pub snapshot: Option<&'a Snapshot>,
    /// Instances whose dependants still see the old values.
    pub muted: Option<&'a BTreeSet<Address>>,
    /// Root variables that are not known until apply.
    pub hidden: &'a [Text],
}
