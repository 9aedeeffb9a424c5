//! The plan that `diff` reports for each root and environment, and its outcome.

use std::path::PathBuf;

use serde::Serialize;
use tfchurn_sim::address::Address;
use tfchurn_sim::plan::Action;
use tfchurn_sim::value::Text;

use super::resource_id::ResourceId;

/// The overall effect of a change, from least to most severe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeOutcome {
    /// The plan is empty for any values of the unknown inputs.
    #[default]
    NoChange,
    /// Something changes or may change, and nothing is destroyed.
    Safe,
    /// Something may be destroyed, or could not be compared.
    Unknown,
    Destroys,
}

/// One root in one environment.
#[derive(Clone, Debug, Default)]
pub struct RootPlan {
    pub folder: PathBuf,
    pub environment: Option<String>,
    pub outcome: ChangeOutcome,
    /// In address order.
    pub changes: Vec<PlannedChange>,
    /// The root's outputs that are added, removed or may change.
    pub outputs: Vec<Text>,
    /// The deleted module calls whose resources cannot be listed, since the module is not installed.
    pub deleted_calls: Vec<ResourceId>,
}

/// What the plan does to one instance.
#[derive(Clone, Debug)]
pub struct PlannedChange {
    pub address: Address,
    pub action: PlannedAction,
    /// The old address, if the instance is moved.
    pub previous: Option<Address>,
    /// The arguments that change, for an update or a replacement.
    pub arguments: Vec<Text>,
    pub certainty: Certainty,
}

/// How sure it is that the real plan has a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The change is not in the simulated plan, but other input values could cause it.
    Possible,
    /// The change is in the simulated plan, but depends on a guess or an assumed fact.
    Undecided,
    Certain,
}

impl Certainty {
    pub(crate) fn of(is_certain: bool) -> Certainty {
        if is_certain { Certainty::Certain } else { Certainty::Undecided }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlannedAction {
    Delete,
    Replace,
    Create,
    Update,
    /// Only its address changes.
    Move,
    Import,
    /// It leaves the state, and is not destroyed.
    Forget,
}

/// The counts in the last line of a Terraform plan. A replacement adds one and destroys one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct PlanCounts {
    pub add: usize,
    pub change: usize,
    pub destroy: usize,
    #[serde(rename = "move")]
    pub moves: usize,
    pub import: usize,
    pub forget: usize,
    /// The changes that are not certain. They are in none of the other counts.
    pub possible: usize,
}

impl PlannedChange {
    pub(crate) fn new(address: &Address, action: PlannedAction) -> PlannedChange {
        PlannedChange {
            address: address.clone(),
            action,
            previous: None,
            arguments: Vec::new(),
            certainty: Certainty::Certain,
        }
    }

    pub fn is_certain(&self) -> bool {
        self.certainty == Certainty::Certain
    }
}

impl PlannedAction {
    /// `None` for a read of a data source, which changes nothing.
    pub(crate) fn of(action: Action) -> Option<PlannedAction> {
        Some(match action {
            Action::Read => return None,
            Action::Create => PlannedAction::Create,
            Action::Update => PlannedAction::Update,
            Action::Forget => PlannedAction::Forget,
            Action::Replace => PlannedAction::Replace,
            Action::Delete => PlannedAction::Delete,
        })
    }

    pub fn destroys(self) -> bool {
        self <= PlannedAction::Replace
    }
}

impl std::fmt::Display for PlannedAction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl PlanCounts {
    pub fn of<'a>(plans: impl IntoIterator<Item = &'a RootPlan>) -> PlanCounts {
        use PlannedAction::*;
        let all = plans.into_iter().flat_map(|it| &it.changes);
        let (certain, possible): (Vec<&PlannedChange>, Vec<_>) =
            all.partition(|it| it.is_certain());
        let count = |actions: &[PlannedAction]| {
            certain.iter().filter(|it| actions.contains(&it.action)).count()
        };
        PlanCounts {
            add: count(&[Create, Replace]),
            change: count(&[Update]),
            destroy: count(&[Delete, Replace]),
            moves: certain.iter().filter(|it| it.previous.is_some()).count(),
            import: count(&[Import]),
            forget: count(&[Forget]),
            possible: possible.len(),
        }
    }
}
