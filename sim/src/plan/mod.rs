//! Planning: from a configuration, its inputs and a state, to the changes between them.

mod advice;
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
mod resting;
mod scope;
mod side_inputs;
mod snapshot;
mod stored_order;
mod targeting;
mod triggers;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use change::{Action, Cause, Change, Plan, Reason, Uncertainty, Unchecked};
pub use inspect::Inspected;
use log::Log;
use resting::Resting;
pub use scope::Scope;
pub use snapshot::Snapshot;

use crate::address::{Address, Pattern};
use crate::config::{Config, NodeId};
use crate::eval::{Error, Evaluator, Observer, Unobserved};
use crate::semantics::{Quirk, Quirks, Semantics, free_of_quirks};
use crate::source::Span;
use crate::state::State;
use crate::value::{Privacy, Text, Value};

/// What a run is given besides the code.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inputs {
    pub variables: BTreeMap<Text, Value>,
    /// Replacements for literals in the code, for data files and for the results of data sources.
    pub literals: BTreeMap<Text, Value>,
    /// Expressions and conditions that fail on values which we made up, or that stopped a real plan. Each is a gap.
    pub excused: Arc<BTreeSet<Span>>,
    /// `None` is `default`.
    pub workspace: Option<Text>,
    /// The variables that are not public. Whatever value one has here or after an edit is marked so.
    pub privacy: Arc<BTreeMap<Text, Privacy>>,
}

impl Inputs {
    /// Gives variables values that are stronger than those that they have.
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

    pub fn privacy_of(&self, variable: &str) -> Privacy {
        self.privacy.get(variable).copied().unwrap_or_default()
    }
}

/// `-target` and `-destroy`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    pub targets: &'a [Pattern],
    pub destroy: bool,
    /// Instances whose changes are planned, but are hidden from all that depends on them.
    pub muted: Option<&'a BTreeSet<Address>>,
    /// Root variables that are not known until apply, each perhaps with `.member` for a part.
    pub hidden: &'a [Text],
    /// With no targets, the one declaration to plan, together with all that it needs.
    pub only: Option<NodeId>,
}

/// The settings of a run that applies each instance as soon as it is reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Eager<'a> {
    pub scope: Option<&'a Arc<Scope>>,
    /// Whether new ids sort before the old ones, or after.
    pub new_ids_first: bool,
}

#[derive(Clone, Copy)]
pub struct Planner<'a> {
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    pub semantics: Semantics,
    /// It saves work and changes no result. An observer sees a whole walk all the same.
    pub snapshot: Option<&'a Snapshot>,
}

impl<'a> Planner<'a> {
    pub fn new(config: &'a Config, inputs: &'a Inputs, semantics: Semantics) -> Planner<'a> {
        Planner { config, inputs, semantics, snapshot: None }
    }

    fn afresh(&self) -> Planner<'a> {
        Planner { snapshot: None, ..*self }
    }

    pub fn plan(&self, state: &State, request: Request) -> Result<Plan, Error> {
        self.plan_with(state, request, &mut Unobserved)
    }

    pub fn plan_observed(
        &self,
        state: &State,
        request: Request,
        observer: &mut dyn Observer,
    ) -> Result<Plan, Error> {
        self.afresh().plan_with(state, request, observer)
    }

    fn plan_with(
        &self,
        state: &State,
        request: Request,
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
        Request { muted, hidden, .. }: Request,
        observer: &mut (impl Observer + ?Sized),
    ) -> Result<Plan, Error> {
        let refreshed = match self.needs_refresh() {
            true => Some(
                Walk::new(
                    Run { hidden, ..self.run(state, Phase::Refresh) },
                    scope.clone(),
                    &mut Unobserved,
                )
                .finish()?
                .1,
            ),
            false => None,
        };
        let state = refreshed.as_ref().unwrap_or(state);
        let run = Run { muted, hidden, ..self.run(state, Phase::Plan) };
        let (plan, with_reads) = Walk::new(run, scope, observer).finish()?;
        let plan = Plan { prior: with_reads, ..plan };
        if !plan.prior.unmarked.is_empty() && self.semantics.has(Quirk::CreateFirstNotStored) {
            create_first::check_for_cycle(self.config, &plan)?;
        }
        stored_order::check_for_cycle(self, &plan)?;
        Ok(plan)
    }

    /// Carries out the configuration with no plan, so with no unknowns for a quirk to act on.
    /// Gives what was done, and the state after it.
    pub fn carry_out(&self, state: &State, eager: Eager) -> Result<(Plan, State), Error> {
        self.carry_out_with(state, eager, &mut Unobserved)
    }

    pub fn carry_out_observed(
        &self,
        state: &State,
        eager: Eager,
        observer: &mut dyn Observer,
    ) -> Result<(Plan, State), Error> {
        self.afresh().carry_out_with(state, eager, observer)
    }

    fn carry_out_with(
        &self,
        state: &State,
        eager: Eager,
        observer: &mut (impl Observer + ?Sized),
    ) -> Result<(Plan, State), Error> {
        let planner = Planner { semantics: self.semantics.with_quirks(Quirks::NONE), ..*self };
        let state = moves::apply(self, state);
        let run = planner.run(&state, Phase::Eager(eager));
        let (done, after) =
            free_of_quirks(|| Walk::new(run, eager.scope.cloned(), observer).finish())?;
        Ok((Plan { prior: state, ..done }, after))
    }

    fn needs_refresh(&self) -> bool {
        self.semantics.has(Quirk::DataReadInRefresh)
            && (self.semantics.has(Quirk::RefreshKeepsSurplusInstances)
                || self.config.resources().any(|(_, resource)| !resource.is_managed()))
    }
}

pub(crate) struct Walk<'a, O: ?Sized> {
    run: Run<'a>,
    evaluator: Evaluator<'a, O>,
    log: Log,
    next: State,
    /// Whether the declaration in hand has come out otherwise than in the snapshot.
    has_news: bool,
    /// Its instances in the snapshot, if some may be passed over.
    resting: Option<&'a Resting>,
    /// While a snapshot is taken: the `each.value` of each of its instances.
    each_values: Option<Vec<Value>>,
    instance_count: usize,
}

#[derive(Clone, Copy)]
pub(crate) enum Phase<'a> {
    /// Old releases read data sources against the old state before they plan.
    Refresh,
    Plan,
    Apply(&'a Plan),
    Eager(Eager<'a>),
}

impl Phase<'_> {
    fn writes(self) -> bool {
        matches!(self, Phase::Apply(_) | Phase::Eager(_))
    }
}

/// What a walk is given. None of it changes on the way.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub config: &'a Config,
    pub inputs: &'a Inputs,
    pub semantics: Semantics,
    pub phase: Phase<'a>,
    pub prior: &'a State,
    pub snapshot: Option<&'a Snapshot>,
    /// Instances whose changes are hidden from all that depends on them.
    pub muted: Option<&'a BTreeSet<Address>>,
    /// Root variables that are not known until apply.
    pub hidden: &'a [Text],
}
